//! Conditions, and what depends on them: branches, `select` and jump tables.

use super::encoding::*;
use super::labels::{Reach, Test};
use super::registers::*;
use super::{Assembler, INSTRUCTION_BYTES};
use crate::compiler::*;
use crate::vm::ValueKind;

use Width::{W32, W64};

/// The test that needs no flags, if there is one.
#[inline(always)]
fn direct_test(condition: Condition) -> Option<Test> {
    use IntCompare::*;
    use Operand::{Immediate, Register};
    match condition {
        Condition::Int { compare, width, lhs: Register(value), rhs: Immediate(number) } => {
            let sign = |is_zero| Test::Bit { is_zero, value, bit: width.bits() as u8 - 1 };
            match (compare, number) {
                (Eq | Ne, 0) => Some(Test::Zero { is_zero: compare == Eq, width, value }),
                (LtS, 0) | (LeS, -1) => Some(sign(false)),
                (GeS, 0) | (GtS, -1) => Some(sign(true)),
                _ => None,
            }
        }
        Condition::Mask { is_zero, width, lhs: value, rhs: Immediate(mask) }
            if mask.count_ones() == 1 && (mask > 0 || width == W32) =>
        {
            Some(Test::Bit { is_zero, value, bit: mask.trailing_zeros() as u8 })
        }
        _ => None,
    }
}

impl Assembler<'_> {
    /// Sets the flags, and returns the code that stands for the condition.
    #[inline(always)]
    fn evaluate(&mut self, condition: Condition) -> Cond {
        match condition {
            Condition::Int { compare, width, lhs, rhs } => {
                let lhs = self.in_register(lhs, width, SCRATCH2);
                self.compare(width, lhs, rhs);
                Cond::of_ints(compare)
            }
            _ => self.evaluate_other(condition),
        }
    }

    #[inline(never)]
    fn evaluate_other(&mut self, condition: Condition) -> Cond {
        match condition {
            Condition::Int { .. } => self.evaluate(condition),
            Condition::Mask { is_zero, width, lhs, rhs } => {
                self.logical((ANDS, ANDS_I), width, ZERO, lhs, rhs);
                Cond::NE.negated_if(is_zero)
            }
            Condition::Float { compare, holds, width, lhs, rhs } => {
                self.emit(FCMP, (width, lhs, rhs));
                Cond::of_floats(compare).negated_if(!holds)
            }
            Condition::Pair { .. } => unreachable!("an i64 is in one register"),
            Condition::Lanes { test, holds, value } => {
                let holds_if_zero = self.test_lanes(test, value.fp());
                self.compare(W64, SCRATCH, Operand::Immediate(0));
                Cond::NE.negated_if(holds_if_zero == holds)
            }
        }
    }

    #[inline(always)]
    pub(super) fn compare(&mut self, width: Width, lhs: Gpr, rhs: Operand) {
        if let Operand::Immediate(number) = rhs
            && let Some(addend) = Addend::new(number.unsigned_abs())
        {
            return self.emit(if number < 0 { ADDS_I } else { SUBS_I }, (width, ZERO, lhs, addend));
        }
        let rhs = self.in_register(rhs, width, SCRATCH);
        self.emit(SUBS, (width, ZERO, lhs, rhs));
    }

    pub(super) fn branch(&mut self, condition: Condition, to: Destination) {
        match direct_test(condition) {
            Some(test) => self.branch_if(test, to),
            None => {
                let cond = self.evaluate(condition);
                self.branch_if(Test::Flags(cond), to);
            }
        }
    }

    pub(super) fn set_if(&mut self, dst: Gpr, condition: Condition) {
        let cond = self.evaluate(condition);
        self.emit(CSINC, (W32, dst, ZERO, ZERO, cond.negated()));
    }

    pub(super) fn select(
        &mut self,
        (dst, kind): (LiftoffRegister, ValueKind),
        condition: Condition,
        [yes, no]: [LiftoffRegister; 2],
    ) {
        let (cond, width) = (self.evaluate(condition), Width::of(kind));
        if dst.is(RegClass::Gp) {
            self.emit(CSEL, (width, dst.gp(), yes.gp(), no.gp(), cond));
        } else if kind == ValueKind::V128 {
            self.emit(CSINV, (W64, SCRATCH, ZERO, ZERO, cond.negated()));
            self.emit(DUP_INT, (Size::B8, FP_SCRATCH, SCRATCH));
            self.blend(dst.fp(), FP_SCRATCH, yes.fp(), no.fp());
        } else {
            self.emit(FCSEL, (width, dst.fp(), yes.fp(), no.fp(), cond));
        }
    }

    /// The table follows the jump, and holds each target's distance from the table.
    pub(super) fn jump_table(&mut self, index: Gpr, temp: Gpr, targets: &[Label]) {
        let entry = Offset::Index(Index { register: index, width: W32, scale: Size::B4 });
        self.emit(ADR, (SCRATCH, 4 * INSTRUCTION_BYTES as i32));
        self.emit(
            Access::load_extended(Size::B4, Sign::Signed, W64),
            (temp.into(), SCRATCH, entry),
        );
        self.emit(ADD, (W64, SCRATCH, SCRATCH, temp));
        self.emit(BR, SCRATCH);
        let table = self.offset();
        for &target in targets {
            self.refer_to(target, Reach::TableEntry(table));
            self.code.emit(0, 4);
        }
        self.buffers.data.push(table..self.offset());
    }
}
