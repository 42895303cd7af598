//! Branches that reach any distance.

use super::Assembler;
use super::encoding::*;
use super::registers::*;
use crate::compiler::{CodeBuffer, Destination, Gpr, Label};
use crate::isa::labels;

pub type Labels = labels::Labels<Reach>;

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

#[derive(Clone, Copy)]
pub enum Reach {
    ShortBranch,
    ShortJump,
    Branch,
    Jump,
    /// An `auipc`, and an instruction with a 12-bit immediate.
    Pair,
    /// An entry of a jump table, relative to the given offset.
    TableEntry(u32),
}

impl labels::Reach for Reach {
    const BYTES_PER_WASM_BYTE: u32 = 3;
}

/// Puts a distance into an instruction that was emitted with zero, if it fits.
#[inline]
fn patch(code: &mut CodeBuffer<'_>, at: usize, reach: Reach, distance: i32) -> bool {
    let mut fill = |at: usize, field: Field, value: i32| {
        let word = u32::from_le_bytes(code.read(at)) | field.place(value);
        code.patch(at, word.to_le_bytes());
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
            code.patch(at, from_origin.to_le_bytes());
            true
        }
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
        self.labels.add()
    }

    #[inline]
    pub(super) fn bind(&mut self, label: Label) {
        self.labels.place(label, self.offset());
        self.forget_machine_state();
    }

    #[inline(always)]
    fn refer_to(&mut self, label: Label, reach: Reach) {
        self.labels.refer(self.offset(), label, reach);
    }

    pub(super) fn jump(&mut self, to: Destination) {
        let distance = self.labels.distance(self.offset(), to);
        if SHORT_JUMP_TARGET.fits(distance) {
            self.refer_to(to.label, Reach::ShortJump);
            self.emit(JAL, (ZERO, 0));
            return;
        }
        self.labels.set_veneer(to.label, self.offset());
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
        let distance = self.labels.distance(self.offset(), to);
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
        let back = self.labels.veneer(to.label).map(|at| at.wrapping_sub(self.offset()) as i32);
        if let Some(back) = back.filter(|&back| BRANCH_TARGET.fits(back)) {
            self.emit(test.0, (test.1, test.2, back));
        } else {
            let stay = self.skip_if(test.negated());
            self.jump(to);
            self.land(stay);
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
        let distance = (self.code.offset() - at) as i32;
        let reached = patch(&mut self.code, at, reach, distance);
        assert!(reached, "a lowering skips too much code");
    }

    /// Completes every reference to a label, and tells whether all of them reached.
    pub(super) fn resolve_labels(&mut self) -> bool {
        self.labels.resolve(|at, reach, distance| patch(&mut self.code, at, reach, distance))
    }
}
