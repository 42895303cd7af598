//! Conditions, and what depends on them: `select`, traps and jump tables.

use std::mem::offset_of;

use super::encoding::*;
use super::labels::Reach;
use super::registers::*;
use super::{Assembler, INSTRUCTION_BYTES};
use crate::compiler::*;
use crate::vm::{Context, TrapCode, ValueKind};

/// For each trap that the function raises, the code at its end that goes on to the trap stub.
pub type TrapTails = [Option<Label>; TrapCode::ALL.len()];

impl Assembler<'_> {
    /// Sets the flags, and returns the code that stands for the condition.
    pub(super) fn evaluate(&mut self, condition: Condition) -> Cond {
        match condition {
            Condition::Int { compare, lhs, rhs, .. } => {
                match lhs {
                    Operand::Register(lhs) => self.compare(Cond::ALWAYS, lhs, rhs),
                    _ => self.compare_loaded(lhs, rhs),
                }
                Cond::of_ints(compare)
            }
            Condition::Pair { compare, lhs, rhs } => self.compare_pairs(compare, lhs, rhs),
            Condition::Mask { is_zero, lhs, rhs, .. } => {
                let mask = self.second(rhs);
                self.emit(TST, (lhs, mask));
                Cond::NE.negated_if(is_zero)
            }
            Condition::Float { compare, holds, width, lhs, rhs } => self
                .compare_floats(compare, Scalar::new(width, lhs), Scalar::new(width, rhs))
                .negated_if(!holds),
            Condition::Lanes { test, holds, value } => {
                self.test_lanes(test, value.low().fp()).negated_if(!holds)
            }
        }
    }

    #[inline(always)]
    pub(super) fn compare(&mut self, cond: Cond, lhs: Gpr, rhs: Operand) {
        if let Operand::Immediate(number @ -0x7fff_ffff..0) = rhs
            && let Some(negated) = Second::immediate(number.unsigned_abs())
        {
            return self.emit_if(cond, CMN, (lhs, negated));
        }
        let rhs = self.second(rhs);
        self.emit_if(cond, CMP, (lhs, rhs));
    }

    /// The left side is in memory.
    #[cold]
    fn compare_loaded(&mut self, lhs: Operand, rhs: Operand) {
        let compare = |masm: &mut Self, loaded| {
            masm.load_operand(loaded, lhs);
            masm.compare(Cond::ALWAYS, loaded, rhs);
        };
        match rhs {
            Operand::Immediate(number) if Second::immediate(number as u32).is_none() => {
                self.with_spare(lhs, compare);
            }
            _ => compare(self, SCRATCH),
        }
    }

    pub(super) fn set_if(&mut self, dst: Gpr, condition: Condition) {
        let cond = self.evaluate(condition);
        self.emit(MOV, (dst, Second::ZERO));
        self.emit_if(cond, MOV, (dst, Second::of(1)));
    }

    pub(super) fn select(
        &mut self,
        (dst, _): (LiftoffRegister, ValueKind),
        condition: Condition,
        [yes, no]: [LiftoffRegister; 2],
    ) {
        let cond = self.evaluate(condition);
        self.move_if(cond, dst, yes);
        self.move_if(cond.negated(), dst, no);
    }

    /// A conditional call leaves the place of the trap in `lr`, so a check needs no code of its own
    /// after the body.
    #[inline]
    pub(super) fn trap_if(&mut self, cond: Cond, code: TrapCode) {
        let tail = *self.traps[code as usize].get_or_insert_with(|| self.buffers.labels.add());
        self.refer_to(tail, Reach::Branch);
        self.emit_if(cond, BL, PC_AHEAD);
    }

    pub(super) fn write_trap_tails(&mut self) {
        for (tail, code) in std::mem::take(&mut self.traps).into_iter().zip(TrapCode::ALL) {
            let Some(tail) = tail else { continue };
            self.bind(tail);
            self.pass_number(code as u8);
            self.emit(LDR, (PC, Address::new(CONTEXT, offset_of!(Context, stubs.trap) as i32)));
        }
    }

    /// The table starts where the load reads `pc`, and holds distances from where the addition does.
    pub(super) fn jump_table(&mut self, index: Gpr, temp: Gpr, targets: &[Label]) {
        self.emit(LDR, (temp, Address::new(PC, 0).indexed(index, Width::W32, Size::B4)));
        self.emit(ADD, (PC, PC, temp.into()));
        let table = self.offset();
        for &target in targets {
            self.refer_to(target, Reach::TableEntry(table + INSTRUCTION_BYTES));
            self.code.emit(0, 4);
        }
        self.buffers.data.push(table..self.offset());
    }
}
