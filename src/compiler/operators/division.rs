//! Division and remainder. A positive constant divisor becomes a multiplication by its reciprocal,
//! by the methods of Granlund and Montgomery, "Division by Invariant Integers using Multiplication".

use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::ValueKind;

use IntBinary::{Add, And, Mul, Sub};
use Operand::{Immediate, Register};
use Width::{W32, W64};

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(never)]
    pub fn divide(&mut self, op: Division, sign: Sign, width: Width) {
        if Self::is_pair(width) {
            return self.divide_by_helper(op, sign, width);
        } else if let Some(divisor @ 2..) = self.values.peek_constant() {
            self.values.state.pop();
            return self.divide_by_constant(op, sign, width, divisor);
        } else if !self.masm.divides() {
            return self.divide_by_helper(op, sign, width);
        }
        let (divisor, dividend) = (self.pop_gp(), self.pop_gp());
        let dst = self.result_gp(Some(dividend));
        self.masm.divide((op, sign), width, dst, [dividend, divisor], self.values);
        self.values.push(width.int(), dst);
    }

    fn divide_by_constant(&mut self, op: Division, sign: Sign, width: Width, divisor: i32) {
        if sign == Sign::Unsigned && divisor.count_ones() == 1 {
            let dividend = self.pop_gp();
            let dst = self.result_gp(Some(dividend));
            match op {
                Division::Quotient => self.shift_right(sign, width, dst, dividend, divisor.ilog2()),
                Division::Remainder => {
                    self.masm.int_binary(And, width, dst, dividend, Immediate(divisor - 1))
                }
            }
            return self.values.push(width.int(), dst);
        }
        let (quotient, dividend) = match sign {
            Sign::Unsigned if width == M::POINTER => self.unsigned_quotient(width, divisor as u32),
            Sign::Unsigned => self.unsigned_quotient_of_half(divisor as u32),
            Sign::Signed => self.signed_quotient(width, divisor as u32),
        };
        let mut dst = quotient;
        if op == Division::Remainder {
            self.masm.int_binary(Mul, width, quotient, quotient, Immediate(divisor));
            dst = self.result_gp(Some(dividend));
            self.masm.int_binary(Sub, width, dst, dividend, Register(quotient));
        }
        self.values.push(width.int(), dst);
    }

    /// Each of these pops the dividend, and returns the registers of the quotient and the dividend.
    fn unsigned_quotient_of_half(&mut self, divisor: u32) -> (Gpr, Gpr) {
        // With 64 bits of reciprocal, the error never reaches the integer part.
        self.multiply_high_by(Sign::Unsigned, W32, u64::MAX / u64::from(divisor) + 1)
    }

    fn unsigned_quotient(&mut self, width: Width, divisor: u32) -> (Gpr, Gpr) {
        // The reciprocal has one bit too many. Averaging with the dividend adds it without overflow.
        let log2 = divisor.next_power_of_two().ilog2();
        let reciprocal = (1u128 << (width.bits() + log2)) / u128::from(divisor) + 1;
        let (quotient, dividend) = self.multiply_high_by(Sign::Unsigned, width, reciprocal as u64);
        let half = self.temp_gp();
        self.masm.int_binary(Sub, width, half, dividend, Register(quotient));
        self.shift_right(Sign::Unsigned, width, half, half, 1);
        self.masm.int_binary(Add, width, quotient, quotient, Register(half));
        self.shift_right(Sign::Unsigned, width, quotient, quotient, log2 - 1);
        (quotient, dividend)
    }

    fn signed_quotient(&mut self, width: Width, divisor: u32) -> (Gpr, Gpr) {
        let log2 = divisor.next_power_of_two().ilog2();
        let reciprocal = ((1u128 << (width.bits() - 1 + log2)) / u128::from(divisor) + 1) as u64;
        let (quotient, dividend, temp);
        if width != M::POINTER {
            (dividend, quotient, temp) = (self.pop_gp(), self.temp_gp(), self.temp_gp());
            self.masm.int_unary(
                IntUnary::Extend(Size::B4, Sign::Signed),
                W64,
                temp,
                dividend,
                self.values,
            );
            self.masm.load_constant(quotient.into(), reciprocal as i64, ValueKind::I64);
            self.masm.int_binary(Mul, W64, quotient, quotient, Register(temp));
            self.shift_right(Sign::Signed, W64, quotient, quotient, 31 + log2);
        } else {
            // The reciprocal's top bit reads as a sign, which adding the dividend makes up for.
            (quotient, dividend) = self.multiply_high_by(Sign::Signed, width, reciprocal);
            temp = self.temp_gp();
            self.masm.int_binary(Add, width, quotient, quotient, Register(dividend));
            self.shift_right(Sign::Signed, width, quotient, quotient, log2 - 1);
        }
        // So far it is rounded down. For a negative dividend, that is one too low.
        self.shift_right(Sign::Signed, width, temp, dividend, width.bits() - 1);
        self.masm.int_binary(Sub, width, quotient, quotient, Register(temp));
        (quotient, dividend)
    }

    /// The operand stays on the stack meanwhile, since the multiplication may need its register.
    fn multiply_high_by(&mut self, sign: Sign, width: Width, factor: u64) -> (Gpr, Gpr) {
        let (mut operand, product) = (self.peek_gp(), self.temp_gp());
        if width == W32 {
            operand = self.zero_extended(operand);
        }
        self.masm.load_constant(product.into(), factor as i64, M::POINTER.int());
        self.masm.multiply_high(sign, product, [product, operand], self.values);
        (product, self.pop_gp())
    }

    fn shift_right(&mut self, sign: Sign, width: Width, dst: Gpr, src: Gpr, count: u32) {
        let op = if sign == Sign::Signed { Shift::RightSigned } else { Shift::RightUnsigned };
        self.masm.shift(op, width, dst, src, Immediate(count as i32), self.values);
    }
}
