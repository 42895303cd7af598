//! Labels, for every back end but x86-64, which has its own.
//!
//! A branch to a bound label takes the shortest form that reaches. A forward branch takes the form
//! that its [`Distance`] suggests, and is completed when the function is. If it then falls short,
//! its label remembers the real distance and the function is emitted again.

use crate::compiler::{Destination, Distance, Label};

const UNBOUND: u32 = u32::MAX;

/// The code of the moves at the end of a block. Like [`Reach::BYTES_PER_WASM_BYTE`], it is generous:
/// too low a guess costs a second attempt, too high a one a few bytes.
const BYTES_OF_MERGE: u32 = 64;

/// How an instruction holds the distance to its label.
pub trait Reach: Copy {
    /// The machine code to expect from a byte of WebAssembly.
    const BYTES_PER_WASM_BYTE: u32 = 4;
}

struct Fixup<R> {
    at: u32,
    label: Label,
    reach: R,
}

#[derive(Clone, Copy)]
struct LabelState {
    offset: u32,
    /// The latest jump to the label. A conditional branch that cannot reach the label may go there.
    veneer: u32,
}

pub struct Labels<R> {
    states: Vec<LabelState>,
    fixups: Vec<Fixup<R>>,
    /// For each label, a distance that an earlier attempt showed to be enough, or zero.
    measured: Vec<u32>,
    /// Wide forms everywhere end a chain of attempts in which each widening causes the next.
    all_far: bool,
}

impl<R> Default for Labels<R> {
    fn default() -> Self {
        Self { states: Vec::new(), fixups: Vec::new(), measured: Vec::new(), all_far: false }
    }
}

impl<R: Reach> Labels<R> {
    /// Forgets the labels, but not their measurements.
    pub fn start_over(&mut self) {
        self.states.clear();
        self.fixups.clear();
    }

    pub fn clear(&mut self) {
        self.start_over();
        self.measured.clear();
        self.all_far = false;
    }

    #[inline]
    pub fn add(&mut self) -> Label {
        self.states.push(LabelState { offset: UNBOUND, veneer: UNBOUND });
        Label(self.states.len() as u32 - 1)
    }

    #[inline]
    pub fn place(&mut self, label: Label, offset: u32) {
        self.states[label.0 as usize].offset = offset;
    }

    #[inline]
    pub fn offset(&self, label: Label) -> u32 {
        self.states[label.0 as usize].offset
    }

    pub fn set_veneer(&mut self, label: Label, offset: u32) {
        self.states[label.0 as usize].veneer = offset;
    }

    pub fn veneer(&self, label: Label) -> Option<u32> {
        Some(self.states[label.0 as usize].veneer).filter(|&offset| offset != UNBOUND)
    }

    /// The distance from an offset to the label: exact if it is bound, and otherwise a guess.
    #[inline(always)]
    pub fn distance(&self, from: u32, to: Destination) -> i32 {
        match self.offset(to.label) {
            UNBOUND if self.all_far => 1 << 30,
            UNBOUND => {
                let Distance(wasm_bytes) = to.distance;
                let guess = wasm_bytes.min(1 << 24) * R::BYTES_PER_WASM_BYTE + BYTES_OF_MERGE;
                let measured = self.measured.get(to.label.0 as usize).copied().unwrap_or(0);
                guess.max(measured).next_multiple_of(2) as i32
            }
            offset => offset.wrapping_sub(from) as i32,
        }
    }

    /// Notes that the instruction at an offset is to be completed.
    #[inline(always)]
    pub fn refer(&mut self, at: u32, label: Label, reach: R) {
        self.fixups.push(Fixup { at, label, reach });
    }

    /// For an instruction that has been taken back.
    pub fn forget_last_reference(&mut self) {
        self.fixups.pop();
    }

    /// Hands every reference to `patch` with its distance, and tells whether all of them reached.
    #[inline]
    pub fn resolve(&mut self, mut patch: impl FnMut(usize, R, i32) -> bool) -> bool {
        let mut all_reached = true;
        for &Fixup { at, label, reach } in &self.fixups {
            debug_assert_ne!(self.offset(label), UNBOUND);
            all_reached &= patch(at as usize, reach, self.offset(label).wrapping_sub(at) as i32);
        }
        if !all_reached {
            self.all_far = !self.measured.is_empty();
            self.measure();
        }
        all_reached
    }

    /// Records how far each label was from its first branch, with room for the code to grow.
    #[cold]
    fn measure(&mut self) {
        self.measured.resize(self.states.len(), 0);
        for &Fixup { at, label: Label(label), .. } in &self.fixups {
            let distance = self.states[label as usize].offset.saturating_sub(at).min(1 << 28);
            let measured = &mut self.measured[label as usize];
            *measured = (distance + distance / 2).max(*measured);
        }
    }
}
