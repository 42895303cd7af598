//! The operators on an i64 in a pair of registers.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::values::Reason;
use crate::compiler::*;
use crate::vm::Helper;
use crate::vm::ValueKind::{F64, I32, I64};

use Width::{W32, W64};

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Whether an integer of this width takes two registers.
    #[inline(always)]
    pub fn is_pair(width: Width) -> bool {
        M::IS_NARROW && width == W64
    }

    pub fn pop_pair(&mut self) -> Pair {
        self.values.pop(self.masm).gp_pair()
    }

    fn pop_pair_operand(&mut self) -> PairOperand {
        match self.values.pop_constant() {
            Some(bits) => i64::from(bits).into(),
            None => PairOperand::Register(self.pop_pair()),
        }
    }

    /// Pops an integer, of which no more than one register's worth is read.
    #[inline(always)]
    pub fn pop_low_word(&mut self) -> Gpr {
        if !(M::IS_NARROW && self.values.state.top().kind() == I64) {
            return self.pop_gp();
        }
        let constant = self.values.peek_constant().map(Operand::Immediate);
        let Some(low) = constant.or(self.values.peek_slot().map(Operand::Memory)) else {
            return self.pop_pair()[0];
        };
        self.values.state.pop_other();
        self.values.in_register(self.masm, low, I32)
    }

    /// Pushes an unsigned number that is in one register, as an integer of this width.
    #[inline(always)]
    pub fn push_word(&mut self, width: Width, word: Gpr) {
        if Self::is_pair(width) {
            self.values.push(I32, word);
            self.values.unlock_all();
            return self.extend(Sign::Unsigned);
        }
        self.values.push(width.int(), word);
    }

    pub fn result_pair(&mut self, source: Option<Pair>) -> Pair {
        self.result_of(I64, source.map(Into::into)).gp_pair()
    }

    fn push_narrow(&mut self, op: NarrowOp, dst: Pair, bound: Bound) {
        self.masm.narrow(op, self.values);
        self.values.push_bounded(I64, dst, bound);
    }

    pub fn pair_binary(&mut self, op: IntBinary) {
        let &[.., lhs, rhs] = self.values.state.stack() else { unreachable!("it is valid") };
        if op == IntBinary::Mul && lhs.bound().fits(32) && rhs.bound().fits(32) {
            let factors = [self.pop_low_word(), self.pop_low_word()];
            let dst = self.result_pair(None);
            return self.push_narrow(NarrowOp::Product { dst, factors }, dst, Bound::UNKNOWN);
        }
        match self.pop_pair_operand() {
            PairOperand::Register(rhs)
                if op != IntBinary::Sub
                    && let Some(bits) = self.values.pop_constant() =>
            {
                self.push_pair_binary(op, rhs, i64::from(bits).into());
            }
            rhs => self.pair_binary_with(op, rhs),
        }
    }

    pub fn pair_binary_with(&mut self, op: IntBinary, rhs: PairOperand) {
        let lhs = self.pop_pair();
        self.push_pair_binary(op, lhs, rhs);
    }

    fn push_pair_binary(&mut self, op: IntBinary, lhs: Pair, rhs: PairOperand) {
        let (other, bound) = match rhs {
            PairOperand::Register(rhs) => (Some(rhs.into()), Bound::UNKNOWN),
            PairOperand::Immediate([mask, 0]) if op == IntBinary::And => {
                (None, Bound::at_most((mask as u32).into(), W64))
            }
            PairOperand::Immediate(_) => (None, Bound::UNKNOWN),
        };
        let dst = self.result(RegClass::GpPair, [Some(lhs.into()), other]).gp_pair();
        self.push_narrow(NarrowOp::Binary { op, dst, lhs, rhs }, dst, bound);
    }

    pub fn pair_shift(&mut self, op: Shift) {
        let count = match self.values.pop_constant() {
            Some(count) => Operand::Immediate(count & 63),
            None => Operand::Register(self.pop_low_word()),
        };
        let bound = match (op, count) {
            (Shift::RightUnsigned, Operand::Immediate(count)) => {
                self.values.state.top().bound().shifted_right(count as u32, W64)
            }
            _ => Bound::UNKNOWN,
        };
        let value = self.pop_pair();
        let dst = self.result_pair(Some(value));
        self.push_narrow(NarrowOp::Shift { op, dst, value, count }, dst, bound);
    }

    pub fn pair_unary(&mut self, op: IntUnary) {
        let src = self.pop_pair();
        let dst = self.result_pair(Some(src));
        if let IntUnary::Extend(_, sign) = op {
            self.masm.int_unary(op, W32, dst[0], src[0], self.values);
            return self.push_extended(dst, sign, Bound::UNKNOWN);
        }
        self.masm.narrow(NarrowOp::Count { op, dst: dst[0], src }, self.values);
        self.push_extended(dst, Sign::Unsigned, Bound::at_most(64, W64));
    }

    pub fn pair_compare(&mut self, compare: IntCompare) {
        let rhs = self.pop_pair_operand();
        let condition = Condition::Pair { compare, lhs: self.pop_pair(), rhs };
        self.deliver_condition(condition);
    }

    /// `i32.wrap_i64`, of an operand with this bound.
    pub fn low_half(&mut self, bound: Bound) {
        let low = self.pop_low_word();
        let dst = self.result_gp(Some(low));
        self.masm.move_register(dst.into(), low.into());
        self.values.push_bounded(I32, dst, if bound.fits(31) { bound } else { Bound::UNKNOWN });
    }

    pub fn extend_to_pair(&mut self, sign: Sign, bound: Bound) {
        let low = self.pop_gp();
        let in_place = self.values.has_unlocked_gp().then(|| [low, self.temp_gp()]);
        let dst = self.result_pair(in_place);
        self.masm.move_register(dst[0].into(), low.into());
        self.push_extended(dst, sign, bound);
    }

    /// Fills the high half from the low one.
    pub fn push_extended(&mut self, pair @ [low, high]: Pair, sign: Sign, bound: Bound) {
        match sign {
            Sign::Unsigned => self.masm.load_constant(high.into(), 0, I32),
            Sign::Signed => {
                self.masm.shift(
                    Shift::RightSigned,
                    W32,
                    high,
                    low,
                    Operand::Immediate(31),
                    self.values,
                );
            }
        }
        self.values.push_bounded(I64, pair, bound);
    }

    pub fn double_to_pair(&mut self) {
        let (src, dst) = (self.pop_fp(), self.result_pair(None));
        self.push_narrow(NarrowOp::DoubleToBits { dst, src }, dst, Bound::UNKNOWN);
    }

    pub fn double_from_pair(&mut self) {
        let (src, dst) = (self.pop_pair(), self.result_of(F64, None).fp());
        self.masm.narrow(NarrowOp::DoubleFromBits { dst, src }, self.values);
        self.values.push(F64, dst);
    }

    /// The four operands and two results are more than the registers, so they wait in their slots.
    pub fn wide_binary_on_pairs(&mut self, op: WideBinary) {
        self.values.spill_below(self.masm, self.values.state.height(), Reason::Pressure);
        let [rhs_high, rhs_low, lhs_high, lhs_low] = [(); 4].map(|()| self.values.state.pop());
        let [low, high, other] =
            [(); 3].map(|()| self.values.temp(self.masm, RegClass::GpPair).gp_pair());
        let load = |this: &mut Self, dst: Pair, value| {
            parallel_move::load(this.masm, dst.into(), this.values.stored_place_of(value), I64);
        };
        load(self, high, lhs_low);
        load(self, other, rhs_low);
        self.masm.wide_binary(op, low, high, other);
        let lhs = if op == WideBinary::Add { low } else { high };
        let carries =
            Condition::Pair { compare: IntCompare::LtU, lhs, rhs: PairOperand::Register(other) };
        self.masm.set_if(other[0], carries);
        self.masm.load_constant(other[1].into(), 0, I32);

        let op = if op == WideBinary::Add { IntBinary::Add } else { IntBinary::Sub };
        let combine =
            NarrowOp::Binary { op, dst: high, lhs: high, rhs: PairOperand::Register(other) };
        load(self, high, lhs_high);
        self.masm.narrow(combine, self.values);
        load(self, other, rhs_high);
        self.values.push(I64, low);
        self.push_narrow(combine, high, Bound::UNKNOWN);
    }

    pub fn wide_multiply_on_pairs(&mut self, sign: Sign) {
        let (rhs, lhs) = (self.pop_pair(), self.pop_pair());
        let dst = self.values.temp(self.masm, RegClass::GpPair).gp_pair();
        let product =
            NarrowOp::Binary { op: IntBinary::Mul, dst, lhs, rhs: PairOperand::Register(rhs) };
        self.push_narrow(product, dst, Bound::UNKNOWN);
        self.values.push(I64, lhs);
        self.values.push(I64, rhs);
        let helper = match sign {
            Sign::Signed => Helper::SignedHighProduct,
            Sign::Unsigned => Helper::UnsignedHighProduct,
        };
        self.call_helper((helper, W64), &[0, 1], I64);
    }
}
