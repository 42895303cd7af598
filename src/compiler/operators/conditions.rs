//! Comparisons, and the operators that consume them.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::ValueKind;

pub enum FloatRelation {
    Eq,
    Ne,
    Lt,
    Gt,
    Le,
    Ge,
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    pub fn push_truth(&mut self, condition: Condition) {
        // A register that the condition does not read can be cleared before the comparison.
        let is_apart = M::HAS_MEMORY_OPERANDS && self.values.has_unlocked_gp();
        let dst = if is_apart { self.temp_gp() } else { self.result_gp(None) };
        self.masm.set_if(dst, condition);
        self.values.push_bounded(ValueKind::I32, dst, Bound::bits(1, Width::W32));
    }

    /// Pops an integer, and gives the condition that it compares so with zero.
    #[inline(always)]
    fn pop_against_zero(&mut self, compare: IntCompare, width: Width) -> Condition {
        let lhs = self.pop_comparand(width, Operand::Immediate(0));
        Condition::Int { compare, width, lhs, rhs: Operand::Immediate(0) }
    }

    /// Pops the left side of a comparison, in a form that goes with `rhs`.
    #[inline(always)]
    fn pop_comparand(&mut self, width: Width, rhs: Operand) -> Operand {
        match (self.values.pop_operand(self.masm), rhs) {
            (lhs @ Operand::Immediate(_), _) | (lhs @ Operand::Memory(..), Operand::Memory(..)) => {
                Operand::Register(self.values.in_register(self.masm, lhs, width.int()))
            }
            (lhs, _) => lhs,
        }
    }

    #[inline(always)]
    pub fn pop_truth(&mut self) -> Condition {
        self.pop_against_zero(IntCompare::Ne, Width::W32)
    }

    #[inline(never)]
    pub fn equals_zero(&mut self, width: Width) {
        if Self::is_pair(width) {
            self.values.push_constant(ValueKind::I64, 0);
            return self.pair_compare(IntCompare::Eq);
        }
        let condition = self.pop_against_zero(IntCompare::Eq, width);
        self.deliver_condition(condition);
    }

    #[inline(never)]
    pub fn int_compare(&mut self, compare: IntCompare, width: Width) {
        if Self::is_pair(width) {
            return self.pair_compare(compare);
        }
        let rhs = self.values.pop_operand(self.masm);
        self.compare_with(compare, width, rhs);
    }

    #[inline(always)]
    pub fn compare_with(&mut self, compare: IntCompare, width: Width, rhs: Operand) {
        let condition = match self.values.peek_constant() {
            Some(bits) if !matches!(rhs, Operand::Immediate(_)) => {
                self.values.state.pop();
                Condition::Int {
                    compare: compare.swapped(),
                    width,
                    lhs: rhs,
                    rhs: Operand::Immediate(bits),
                }
            }
            _ => Condition::Int { compare, width, lhs: self.pop_comparand(width, rhs), rhs },
        };
        self.deliver_condition(condition);
    }

    #[inline(never)]
    pub fn float_compare(&mut self, relation: FloatRelation, width: Width) {
        let (compare, holds, is_swapped) = match relation {
            FloatRelation::Eq => (FloatCompare::Eq, true, false),
            FloatRelation::Ne => (FloatCompare::Eq, false, false),
            FloatRelation::Lt => (FloatCompare::Lt, true, false),
            FloatRelation::Gt => (FloatCompare::Lt, true, true),
            FloatRelation::Le => (FloatCompare::Le, true, false),
            FloatRelation::Ge => (FloatCompare::Le, true, true),
        };
        if self.has_soft_floats() {
            return self.soft_compare((compare, holds, is_swapped), width);
        }
        let (second, first) = (self.pop_fp(), self.pop_fp());
        let (lhs, rhs) = if is_swapped { (second, first) } else { (first, second) };
        self.deliver_condition(Condition::Float { compare, holds, width, lhs, rhs });
    }

    #[inline(never)]
    pub fn select(&mut self, condition: Condition) {
        let kind = self.values.state.top().kind();
        let if_false = self.values.pop(self.masm);
        let if_true = self.values.pop_to(self.masm, if_false.class());
        let dst = self.result(if_false.class(), [Some(if_true), Some(if_false)]);
        self.masm.select((dst, kind), condition, [if_true, if_false], self.values);
        self.values.push(kind, dst);
    }
}
