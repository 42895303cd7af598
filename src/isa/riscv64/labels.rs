//! Branches that reach any distance.
//!
//! A branch to a bound label takes the shortest form that reaches. A forward branch takes the form
//! that its [`Distance`] suggests, and is completed when the function is. If it then falls short,
//! its label remembers the real distance and the function is emitted again.

use super::Assembler;
use super::encoding::*;
use super::registers::*;
use crate::compiler::{Destination, Distance, Gpr, Label};

const UNBOUND: u32 = u32::MAX;

/// The machine code to expect from a byte of WebAssembly, and the moves at the end of a block.
/// Both are generous: too low a guess costs a second attempt, too high a one a few bytes.
const BYTES_PER_WASM_BYTE: u32 = 3;
const BYTES_OF_MERGE: u32 = 64;

/// A comparison that a branch instruction can make.
#[derive(Clone, Copy)]
pub struct Test(pub Branch, pub Gpr, pub Gpr);

impl Test {
    #[inline]
    pub fn negated(self) -> Self {
        Self(self.0.inverse(), self.1, self.2)
    }

    #[inline]
    fn numbers(self, distance: i32) -> Numbers {
        Branch::numbers((self.1, self.2, distance))
    }
}

/// How an instruction holds the distance to its label.
#[derive(Clone, Copy)]
enum Reach {
    ShortBranch,
    ShortJump,
    Branch,
    Jump,
    /// An `auipc`, and an instruction with a 12-bit immediate.
    Pair,
    /// An entry of a jump table, relative to the given offset.
    TableEntry(u32),
}

struct Fixup {
    at: u32,
    label: Label,
    reach: Reach,
}

#[derive(Clone, Copy)]
struct LabelState {
    offset: u32,
    /// The latest `jal` to the label. A conditional branch that cannot reach the label goes there.
    veneer: u32,
}

#[derive(Default)]
pub struct Labels {
    states: Vec<LabelState>,
    fixups: Vec<Fixup>,
    /// For each label, a distance that an earlier attempt showed to be enough, or zero.
    measured: Vec<u32>,
    /// Wide forms everywhere end a chain of attempts in which each widening causes the next.
    all_far: bool,
}

impl Labels {
    pub fn clear(&mut self) {
        self.states.clear();
        self.fixups.clear();
        self.measured.clear();
        self.all_far = false;
    }

    #[inline(always)]
    fn expected_distance(&self, to: Destination) -> i32 {
        let Distance(wasm_bytes) = to.distance;
        let guess = wasm_bytes.min(1 << 24) * BYTES_PER_WASM_BYTE + BYTES_OF_MERGE;
        let measured = self.measured.get(to.label.0 as usize).copied().unwrap_or(0);
        if self.all_far { 1 << 30 } else { guess.max(measured).next_multiple_of(2) as i32 }
    }
}

/// A branch over a few instructions of one lowering, until [`Assembler::land`] ends it.
#[must_use]
pub struct Skip {
    at: usize,
    reach: Reach,
}

impl Assembler<'_> {
    #[inline]
    pub(super) fn new_label(&mut self) -> Label {
        self.labels.states.push(LabelState { offset: UNBOUND, veneer: UNBOUND });
        Label(self.labels.states.len() as u32 - 1)
    }

    #[inline]
    pub(super) fn bind(&mut self, label: Label) {
        self.labels.states[label.0 as usize].offset = self.offset();
        self.forget_machine_state();
    }

    #[inline]
    pub(super) fn label_offset(&self, label: Label) -> u32 {
        self.labels.states[label.0 as usize].offset
    }

    /// The distance from here to the label: exact if it is bound, and otherwise a guess.
    #[inline(always)]
    fn distance_to(&self, to: Destination) -> i32 {
        match self.label_offset(to.label) {
            UNBOUND => self.labels.expected_distance(to),
            offset => offset.wrapping_sub(self.offset()) as i32,
        }
    }

    #[inline(always)]
    fn refer_to(&mut self, label: Label, reach: Reach) {
        self.labels.fixups.push(Fixup { at: self.offset(), label, reach });
    }

    pub(super) fn jump(&mut self, to: Destination) {
        let distance = self.distance_to(to);
        if SHORT_JUMP_TARGET.fits(distance) {
            self.refer_to(to.label, Reach::ShortJump);
            self.emit(JAL, (ZERO, 0));
            return;
        }
        self.labels.states[to.label.0 as usize].veneer = self.offset();
        if JUMP_TARGET.fits(distance) {
            self.refer_to(to.label, Reach::Jump);
            self.emit_long(JAL, (ZERO, 0));
        } else {
            self.upper_address_of(SCRATCH, to.label);
            self.emit_long(JALR, (ZERO, 0, SCRATCH));
        }
    }

    pub(super) fn branch_if(&mut self, test: Test, to: Destination) {
        let Test(branch, lhs, rhs) = test;
        let distance = self.distance_to(to);
        if branch.compress(test.numbers(distance)).is_some() {
            self.refer_to(to.label, Reach::ShortBranch);
            self.emit(branch, (lhs, rhs, 0));
        } else if BRANCH_TARGET.fits(distance) {
            self.refer_to(to.label, Reach::Branch);
            self.emit_long(branch, (lhs, rhs, 0));
        } else {
            self.branch_far(test, to);
        }
    }

    fn branch_far(&mut self, test: Test, to: Destination) {
        let veneer = self.labels.states[to.label.0 as usize].veneer;
        let back = veneer.wrapping_sub(self.offset()) as i32;
        if veneer != UNBOUND && BRANCH_TARGET.fits(back) {
            self.emit(test.0, (test.1, test.2, back));
        } else {
            let stay = self.skip_if(test.negated());
            self.jump(to);
            self.patch(stay.at, stay.reach, (self.code.offset() - stay.at) as i32);
        }
    }

    /// An `auipc`, which the next instruction must complete: a four-byte `addi`, load or `jalr`.
    pub(super) fn upper_address_of(&mut self, dst: Gpr, label: Label) {
        self.refer_to(label, Reach::Pair);
        self.emit(AUIPC, (dst, 0));
    }

    /// Four bytes that will hold the label's distance from the offset `origin`.
    pub(super) fn table_entry(&mut self, label: Label, origin: u32) {
        self.refer_to(label, Reach::TableEntry(origin));
        self.code.emit(0, 4);
    }

    /// Starts a branch over at most 250 bytes.
    pub(super) fn skip_if(&mut self, Test(branch, lhs, rhs): Test) -> Skip {
        let at = self.code.offset();
        self.emit(branch, (lhs, rhs, 0));
        let short = self.code.offset() == at + 2;
        Skip { at, reach: if short { Reach::ShortBranch } else { Reach::Branch } }
    }

    pub(super) fn skip(&mut self) -> Skip {
        let at = self.code.offset();
        self.emit(JAL, (ZERO, 0));
        Skip { at, reach: Reach::ShortJump }
    }

    /// Unlike a label, this keeps what is known of the address register and of `vtype`, so the
    /// skipped instructions must change neither.
    pub(super) fn land(&mut self, Skip { at, reach }: Skip) {
        let reached = self.patch(at, reach, (self.code.offset() - at) as i32);
        assert!(reached, "a lowering skips too much code");
    }

    /// Puts a distance into an instruction that was emitted with zero, if it fits.
    #[inline]
    fn patch(&mut self, at: usize, reach: Reach, distance: i32) -> bool {
        let mut fill = |at: usize, field: Field, value: i32| {
            let word = u32::from_le_bytes(self.code.read(at)) | field.place(value);
            self.code.patch(at, word.to_le_bytes());
            field.fits(value)
        };
        match reach {
            Reach::ShortBranch => fill(at, SHORT_BRANCH_TARGET, distance),
            Reach::ShortJump => fill(at, SHORT_JUMP_TARGET, distance),
            Reach::Branch => fill(at, BRANCH_TARGET, distance),
            Reach::Jump => fill(at, JUMP_TARGET, distance),
            Reach::Pair => {
                let (upper, lower) = split_upper(distance);
                fill(at, IMM20, upper) && fill(at + 4, IMM12, lower)
            }
            Reach::TableEntry(origin) => {
                let from_origin = distance.wrapping_add((at as u32 - origin) as i32);
                self.code.patch(at, from_origin.to_le_bytes());
                true
            }
        }
    }

    /// Completes every reference to a label, and tells whether all of them reached.
    pub(super) fn resolve_labels(&mut self) -> bool {
        let was_measured = !self.labels.measured.is_empty();
        let mut all_reached = true;
        for index in 0..self.labels.fixups.len() {
            let Fixup { at, label, reach } = self.labels.fixups[index];
            debug_assert_ne!(self.label_offset(label), UNBOUND);
            let distance = self.label_offset(label).wrapping_sub(at) as i32;
            all_reached &= self.patch(at as usize, reach, distance);
        }
        if !all_reached {
            self.labels.all_far = was_measured;
            self.labels.measure();
        }
        all_reached
    }
}

impl Labels {
    /// Records how far each label was from its first branch, with room for the code to grow.
    fn measure(&mut self) {
        self.measured.resize(self.states.len(), 0);
        for &Fixup { at, label: Label(label), .. } in &self.fixups {
            let distance = self.states[label as usize].offset.saturating_sub(at).min(1 << 28);
            let measured = &mut self.measured[label as usize];
            *measured = (distance + distance / 2).max(*measured);
        }
    }

    /// Forgets the labels, but not their measurements.
    pub fn start_over(&mut self) {
        self.states.clear();
        self.fixups.clear();
    }
}
