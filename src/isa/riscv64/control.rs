//! Conditions, and what uses them: branches, comparisons, `select` and jump tables.
//!
//! There are no flags. An i32 is held sign-extended, which keeps both its signed and its unsigned
//! order, so one 64-bit comparison serves both widths.

use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use super::{Assembler, by_width, cpu};
use crate::compiler::{
    Condition, Destination, FloatCompare, Fpr, Gpr, IntBinary, IntCompare, Label, LiftoffRegister,
    Operand, RegClass, Width,
};
use crate::vm::ValueKind;

/// Turns a comparison with 1 or -1 into one with zero, which needs no register, where there is one.
#[inline(always)]
fn toward_zero(compare: IntCompare, rhs: Operand) -> (IntCompare, Operand) {
    use IntCompare::*;
    let compare = match (compare, rhs) {
        (LtS, Operand::Immediate(1)) => LeS,
        (GeS, Operand::Immediate(1)) => GtS,
        (LtU, Operand::Immediate(1)) => Eq,
        (GeU, Operand::Immediate(1)) => Ne,
        (GtS, Operand::Immediate(-1)) => GeS,
        (LeS, Operand::Immediate(-1)) => LtS,
        _ => return (compare, rhs),
    };
    (compare, Operand::Immediate(0))
}

impl Assembler<'_> {
    /// Computes what a branch instruction cannot. The test may name both scratch registers.
    #[inline(always)]
    fn test(&mut self, condition: Condition) -> Test {
        let zero_test = |is_zero, value| Test(if is_zero { BEQ } else { BNE }, value, ZERO);
        match condition {
            Condition::Int { compare, width, lhs, rhs } => {
                let (compare, rhs) = toward_zero(compare, rhs);
                let (a, b) = self.in_registers(width, lhs, rhs);
                match compare {
                    IntCompare::Eq => Test(BEQ, a, b),
                    IntCompare::Ne => Test(BNE, a, b),
                    IntCompare::LtS => Test(BLT, a, b),
                    IntCompare::GeS => Test(BGE, a, b),
                    IntCompare::GtS => Test(BLT, b, a),
                    IntCompare::LeS => Test(BGE, b, a),
                    IntCompare::LtU => Test(BLTU, a, b),
                    IntCompare::GeU => Test(BGEU, a, b),
                    IntCompare::GtU => Test(BLTU, b, a),
                    IntCompare::LeU => Test(BGEU, b, a),
                }
            }
            Condition::Mask { is_zero, width, lhs, rhs } => {
                self.int_binary(IntBinary::And, width, SCRATCH, lhs, rhs);
                zero_test(is_zero, SCRATCH)
            }
            Condition::Float { compare, holds, width, lhs, rhs } => {
                self.compare_floats(compare, width, SCRATCH, [lhs, rhs]);
                zero_test(!holds, SCRATCH)
            }
            Condition::Pair { .. } => unreachable!("an i64 is in one register"),
            Condition::Lanes { test, holds, value } => {
                zero_test(self.test_lanes(test, SCRATCH, value).holds_if_zero == holds, SCRATCH)
            }
        }
    }

    #[inline(always)]
    fn in_registers(&mut self, width: Width, lhs: Operand, rhs: Operand) -> (Gpr, Gpr) {
        (self.in_register(lhs, width, SCRATCH2), self.in_register(rhs, width, SCRATCH))
    }

    fn compare_floats(&mut self, compare: FloatCompare, width: Width, dst: Gpr, [a, b]: [Fpr; 2]) {
        let instruction = match compare {
            FloatCompare::Eq => by_width(width, FEQ_S, FEQ_D),
            FloatCompare::Lt => by_width(width, FLT_S, FLT_D),
            FloatCompare::Le => by_width(width, FLE_S, FLE_D),
        };
        self.emit(instruction, (dst, a, b));
    }

    #[inline]
    pub(super) fn branch(&mut self, condition: Condition, to: Destination) {
        let test = self.test(condition);
        self.branch_if(test, to);
    }

    /// Reduces a condition to a test for zero. A result that is computed goes to `dst`.
    fn evaluate(&mut self, condition: Condition, dst: Gpr) -> Truth {
        let boolean = |holds_if_zero| Truth { value: dst, holds_if_zero, is_boolean: true };
        let (compare, width, lhs, rhs) = match condition {
            Condition::Int { compare, width, lhs, rhs } => (compare, width, lhs, rhs),
            Condition::Mask { is_zero, width, lhs, rhs } => {
                self.int_binary(IntBinary::And, width, dst, lhs, rhs);
                return Truth { is_boolean: rhs == Operand::Immediate(1), ..boolean(is_zero) };
            }
            Condition::Float { compare, holds, width, lhs, rhs } => {
                self.compare_floats(compare, width, dst, [lhs, rhs]);
                return boolean(!holds);
            }
            Condition::Pair { .. } => unreachable!("an i64 is in one register"),
            Condition::Lanes { test, holds, value } => {
                let truth = self.test_lanes(test, dst, value);
                return Truth { holds_if_zero: truth.holds_if_zero == holds, ..truth };
            }
        };
        use IntCompare::*;
        let lhs = self.in_register(lhs, width, SCRATCH2);
        if let Eq | Ne = compare {
            let truth = Truth { is_boolean: false, ..boolean(compare == Eq) };
            if rhs == Operand::Immediate(0) {
                return Truth { value: lhs, ..truth };
            }
            self.int_binary(IntBinary::Xor, width, dst, lhs, rhs);
            return truth;
        }
        let signed = matches!(compare, LtS | GeS | GtS | LeS);
        let (less, less_immediate) = if signed { (SLT, SLTI) } else { (SLTU, SLTIU) };
        let negated = matches!(compare, GeS | GeU | LeS | LeU);
        let swapped = matches!(compare, GtS | GtU | LeS | LeU);
        match rhs {
            Operand::Immediate(limit) if !swapped && IMM12.fits(limit) => {
                self.emit(less_immediate, (dst, lhs, limit));
            }
            // `x <= n` is `x < n + 1`, unless that wraps.
            Operand::Immediate(limit @ 0..2047) if negated => {
                self.emit(less_immediate, (dst, lhs, limit + 1));
                return boolean(false);
            }
            _ => {
                let rhs = self.in_register(rhs, width, SCRATCH);
                self.emit(less, if swapped { (dst, rhs, lhs) } else { (dst, lhs, rhs) });
            }
        }
        boolean(negated)
    }

    pub(super) fn set_if(&mut self, dst: Gpr, condition: Condition) {
        let Truth { value, holds_if_zero, is_boolean } = self.evaluate(condition, dst);
        if holds_if_zero {
            self.emit(SLTIU, (dst, value, 1));
        } else if !is_boolean {
            self.emit(SLTU, (dst, ZERO, value));
        }
    }

    pub(super) fn select(
        &mut self,
        (dst, _): (LiftoffRegister, ValueKind),
        condition: Condition,
        [yes, no]: [LiftoffRegister; 2],
    ) {
        if dst.is(RegClass::Gp)
            && self.select_without_branch(dst.gp(), condition, yes.gp(), no.gp())
        {
            return;
        }
        if dst.is(RegClass::Vec) {
            self.any_shape();
        }
        let test = self.test(condition);
        let (test, first, second) =
            if dst == no { (test.negated(), no, yes) } else { (test, yes, no) };
        let is_needed = |register: LiftoffRegister| dst.overlaps(register);
        let done = if dst == first
            || ![first, second, test.1.into(), test.2.into()].into_iter().any(is_needed)
        {
            self.move_value(dst, first);
            self.skip_if(test)
        } else {
            let otherwise = self.skip_if(test.negated());
            self.move_value(dst, first);
            let done = self.skip();
            self.land(otherwise);
            done
        };
        self.move_value(dst, second);
        self.land(done);
    }

    /// Returns false, having emitted nothing, if the CPU has no way to.
    fn select_without_branch(&mut self, dst: Gpr, condition: Condition, yes: Gpr, no: Gpr) -> bool {
        if let Some(extreme) = minimum_or_maximum(condition, yes, no)
            && self.has(cpu::ZBB)
        {
            self.emit(extreme, (dst, yes, no));
            return true;
        }
        if !self.has(cpu::ZICOND) {
            return false;
        }
        let Truth { value, holds_if_zero, .. } = self.evaluate(condition, SCRATCH2);
        let (if_zero, otherwise) = if holds_if_zero { (yes, no) } else { (no, yes) };
        self.emit(CZERO_NEZ, (SCRATCH, if_zero, value));
        self.emit(CZERO_EQZ, (dst, otherwise, value));
        self.emit(ADD, (dst, dst, SCRATCH));
        true
    }

    /// The table follows the jump, and holds distances from the `auipc`.
    pub(super) fn jump_table(&mut self, index: Gpr, temp: Gpr, targets: &[Label]) {
        let origin = self.offset();
        self.emit(AUIPC, (SCRATCH, 0));
        self.add_shifted(temp, SCRATCH, index, 2, temp);
        let table = (self.offset() + 8).next_multiple_of(4);
        self.emit_long(LW, (temp, (table - origin) as i32, temp));
        self.emit(ADD, (SCRATCH, SCRATCH, temp));
        self.emit(JALR, (ZERO, 0, SCRATCH));
        let data = self.offset();
        self.code.emit(0, (table - data) as usize);
        for &target in targets {
            self.table_entry(target, origin);
        }
        self.data.push(data..self.code.offset() as u32);
    }

    /// A four-byte instruction that straddles two fetch groups costs some cores a cycle as the
    /// target of a branch.
    pub(super) fn align_loop(&mut self) {
        if !self.offset().is_multiple_of(4) {
            self.emit(ADDI, (ZERO, ZERO, 0));
        }
    }
}

/// A condition that depends on whether one register is zero.
#[derive(Clone, Copy)]
pub(super) struct Truth {
    pub value: Gpr,
    pub holds_if_zero: bool,
    /// Whether the register is 0 or 1.
    pub is_boolean: bool,
}

/// The instruction of Zbb that selects between the two values that are compared, if there is one.
fn minimum_or_maximum(condition: Condition, yes: Gpr, no: Gpr) -> Option<Rrr> {
    use IntCompare::*;
    let Condition::Int {
        compare, lhs: Operand::Register(lhs), rhs: Operand::Register(rhs), ..
    } = condition
    else {
        return None;
    };
    let compare = match (yes, no) {
        choices if choices == (lhs, rhs) => compare,
        choices if choices == (rhs, lhs) => compare.swapped(),
        _ => return None,
    };
    match compare {
        LtS | LeS => Some(MIN),
        GtS | GeS => Some(MAX),
        LtU | LeU => Some(MINU),
        GtU | GeU => Some(MAXU),
        Eq | Ne => None,
    }
}
