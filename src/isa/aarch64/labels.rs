//! Branches that reach anywhere in a function. One that is too short for its label becomes the
//! opposite branch over a jump.

use super::encoding::*;
use super::{Assembler, INSTRUCTION_BYTES};
use crate::compiler::{CodeBuffer, Destination, Gpr, Label, Width};
use crate::isa::labels;

pub type Labels = labels::Labels<Reach>;

/// What one branch instruction can test.
#[derive(Clone, Copy)]
pub enum Test {
    Flags(Cond),
    Zero { is_zero: bool, width: Width, value: Gpr },
    Bit { is_zero: bool, value: Gpr, bit: u8 },
}

impl Test {
    #[inline(always)]
    fn negated(mut self) -> Self {
        match &mut self {
            Self::Flags(cond) => *cond = cond.negated(),
            Self::Zero { is_zero, .. } | Self::Bit { is_zero, .. } => *is_zero = !*is_zero,
        }
        self
    }

    #[inline(always)]
    fn field(self) -> DistanceField {
        if matches!(self, Self::Bit { .. }) { BIT_TEST_TARGET } else { BRANCH_TARGET }
    }
}

#[derive(Clone, Copy)]
pub enum Reach {
    Branch(DistanceField),
    /// A load from the pool.
    Literal,
    /// An entry of a jump table, relative to the given offset.
    TableEntry(u32),
}

impl labels::Reach for Reach {}

pub type LatestJumps = crate::isa::jumps::LatestJumps<Test>;

/// A branch over a few instructions of one lowering, until [`Assembler::land`] ends it.
#[must_use]
pub struct Skip(u32, DistanceField);

/// Puts a distance into an instruction that was emitted with zero, if it fits.
#[inline]
fn fill(code: &mut CodeBuffer<'_>, at: usize, field: DistanceField, distance: i32) -> bool {
    let word = u32::from_le_bytes(code.read(at)) | field.place(distance);
    code.patch(at, word.to_le_bytes());
    field.fits(distance)
}

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn new_label(&mut self) -> Label {
        self.buffers.labels.add()
    }

    #[inline(always)]
    pub(super) fn bind(&mut self, label: Label) {
        if let Some((test, to)) =
            self.jumps.shorten(label, &mut self.code, &mut self.buffers.labels)
        {
            self.branch_if(test.negated(), to);
        }
        self.jumps = LatestJumps::default();
        self.buffers.labels.place(label, self.offset());
        self.forget_machine_state();
    }

    #[inline(always)]
    pub(super) fn refer_to(&mut self, label: Label, reach: Reach) {
        self.buffers.labels.refer(self.offset(), label, reach);
    }

    #[inline]
    pub(super) fn jump(&mut self, to: Destination) {
        self.jumps.note_jump(&self.code, to);
        self.refer_to(to.label, Reach::Branch(JUMP_TARGET));
        self.emit(B, 0);
    }

    #[inline(always)]
    pub(super) fn branch_if(&mut self, test: Test, to: Destination) {
        if !test.field().fits(self.buffers.labels.distance(self.offset(), to)) {
            return self.branch_far(test, to);
        }
        self.jumps.note_branch(&self.code, test, to);
        self.refer_to(to.label, Reach::Branch(test.field()));
        self.emit_branch(test, 0);
    }

    #[cold]
    fn branch_far(&mut self, test: Test, to: Destination) {
        self.emit_branch(test.negated(), 2 * INSTRUCTION_BYTES as i32);
        self.refer_to(to.label, Reach::Branch(JUMP_TARGET));
        self.emit(B, 0);
    }

    #[inline(always)]
    fn emit_branch(&mut self, test: Test, distance: i32) {
        match test {
            Test::Flags(cond) => self.emit(B_COND, (cond, distance)),
            Test::Zero { is_zero, width, value } => {
                self.emit(if is_zero { CBZ } else { CBNZ }, (width, value, distance));
            }
            Test::Bit { is_zero, value, bit } => {
                self.emit(if is_zero { TBZ } else { TBNZ }, (value, bit.into(), distance));
            }
        }
    }

    pub(super) fn skip_if(&mut self, test: Test) -> Skip {
        let skip = Skip(self.offset(), test.field());
        self.emit_branch(test, 0);
        skip
    }

    /// Unlike a label, this keeps what is known of addresses, so the skipped instructions must
    /// compute none.
    pub(super) fn land(&mut self, Skip(at, field): Skip) {
        let distance = self.offset().wrapping_sub(at) as i32;
        fill(&mut self.code, at as usize, field, distance);
    }

    /// Completes every reference to a label, and tells whether all of them reached.
    pub(super) fn resolve_labels(&mut self) -> bool {
        self.buffers.labels.resolve(|at, reach, distance| match reach {
            Reach::Branch(field) => fill(&mut self.code, at, field, distance),
            Reach::Literal => {
                let reaches = fill(&mut self.code, at, BRANCH_TARGET, distance);
                self.builds_constants |= !reaches;
                reaches
            }
            Reach::TableEntry(origin) => {
                let from_origin = distance.wrapping_add((at as u32 - origin) as i32);
                self.code.patch(at, from_origin.to_le_bytes());
                true
            }
        })
    }
}
