//! Calls a [`Helper`], and the divisions and conversions that are one.

use std::mem::offset_of;

use crate::compiler::function::FunctionCompiler;
use crate::compiler::parallel_move::Place;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{Builtin, Helper, NOT_A_NUMBER, OUT_OF_RANGE, StoreContext, TrapCode, ValueKind};

use Sign::{Signed, Unsigned};
use Width::{W32, W64};

/// Whether the integer in a register or a pair is this one.
fn equals(register: LiftoffRegister, bits: i64) -> Condition {
    let compare = IntCompare::Eq;
    if register.is_pair() {
        return Condition::Pair { compare, lhs: register.gp_pair(), rhs: bits.into() };
    }
    Condition::int(compare, W32, register.gp(), Operand::Immediate(bits as i32))
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Pops an operand for each of `positions`, as the argument of that number, and pushes the result.
    /// Values outside the helper's clobbers stay where they are.
    pub fn call_helper(
        &mut self,
        (helper, width): (Helper, Width),
        positions: &[usize],
        result: ValueKind,
    ) {
        let (values, model) = (&mut *self.values, self.masm.registers());
        values.unlock_all();
        for &position in positions.iter().rev() {
            let (from, kind) = values.pop_place();
            if let Place::Register(register) = from {
                values.lock(register);
            }
            let pair = model.params.gp.as_chunks::<2>().0[position];
            let to: LiftoffRegister =
                if Width::of(kind) == W64 { pair.into() } else { pair[0].into() };
            values.moves.add(to, from, kind);
        }
        values.vacate(self.masm, model.scalars.helper_clobbers);
        values.emit_moves(self.masm);

        let scratch = M::scratch();
        let store = self.store_context(&scratch);
        let table =
            scratch.follow(self.masm, store.plus(offset_of!(StoreContext, builtins) as i32));
        let number = Builtin::COUNT + 2 * helper as usize + width as usize;
        self.masm.call_stub(table.plus(number as i32 * M::POINTER.size().bytes() as i32));
        self.values.unlock_all();
        self.values.push(result, self.first_result(result));
    }

    pub fn divide_by_helper(&mut self, op: Division, sign: Sign, width: Width) {
        match self.values.peek_constant() {
            Some(divisor @ 2..) if sign == Unsigned && divisor.count_ones() == 1 => {
                self.values.state.pop_other();
                if op == Division::Remainder {
                    return self.pair_binary_with(IntBinary::And, i64::from(divisor - 1).into());
                }
                self.values.push_constant(ValueKind::I64, divisor.ilog2() as i32);
                return self.pair_shift(Shift::RightUnsigned);
            }
            Some(..-1 | 1..) => {}
            _ => self.check_division(op == Division::Quotient && sign == Signed, width),
        }
        let helper = match (op, sign) {
            (Division::Quotient, Signed) => Helper::SignedQuotient,
            (Division::Quotient, Unsigned) => Helper::UnsignedQuotient,
            (Division::Remainder, Signed) => Helper::SignedRemainder,
            (Division::Remainder, Unsigned) => Helper::UnsignedRemainder,
        };
        self.call_helper((helper, width), &[0, 1], width.int());
    }

    /// Traps where the division of the top operands would. They stay.
    fn check_division(&mut self, may_overflow: bool, width: Width) {
        let (divisor, dividend) = (self.values.pop(self.masm), self.values.pop(self.masm));
        self.trap_if(equals(divisor, 0), TrapCode::DivisionByZero);
        if may_overflow {
            let fits = self.masm.new_label();
            self.masm.branch(equals(divisor, -1).negated(), fits.near());
            self.trap_if(equals(dividend, -1 << (width.bits() - 1)), TrapCode::IntegerOverflow);
            self.masm.bind(fits);
        }
        self.values.push(width.int(), dividend);
        self.values.push(width.int(), divisor);
    }

    pub fn int_to_float_by_helper(&mut self, Conversion { int, sign, float }: Conversion) {
        let helper = match (int, sign) {
            (W32, Signed) => Helper::FromI32,
            (W32, Unsigned) => Helper::FromU32,
            (W64, Signed) => Helper::FromI64,
            (W64, Unsigned) => Helper::FromU64,
        };
        self.call_helper((helper, float), &[0], float.int());
        self.float_from_bits(float);
    }

    pub fn float_to_int_by_helper(
        &mut self,
        Conversion { int, sign, float }: Conversion,
        out_of_range: OutOfRange,
    ) {
        let (saturate, truncate) = match (int, sign) {
            (W32, Signed) => (Helper::SaturateToI32, Helper::TruncateToI32),
            (W32, Unsigned) => (Helper::SaturateToU32, Helper::TruncateToU32),
            (W64, Signed) => (Helper::SaturateToI64, Helper::TruncateToI64),
            (W64, Unsigned) => (Helper::SaturateToU64, Helper::TruncateToU64),
        };
        self.float_to_bits(float);
        if out_of_range == OutOfRange::Saturate {
            return self.call_helper((saturate, float), &[0], int.int());
        }
        self.call_helper((truncate, float), &[0], int.int());
        // The whole result is there, even if only its low half has been pushed.
        let outcome = self.first_result(ValueKind::I64);
        self.trap_if(equals(outcome, NOT_A_NUMBER), TrapCode::InvalidConversion);
        self.trap_if(equals(outcome, OUT_OF_RANGE), TrapCode::IntegerOverflow);
    }
}
