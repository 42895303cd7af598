//! Floating-point arithmetic and conversions. An f32 is NaN-boxed by whatever produces it.

use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use super::{Assembler, by_width, cpu};
use crate::compiler::{
    Allocator, Conversion, FloatBinary, FloatUnary, Fpr, Gpr, OutOfRange, Rounding, Sign, Size,
    Width,
};
use crate::vm::TrapCode;

impl Assembler<'_> {
    pub(super) fn float_binary(
        &mut self,
        op: FloatBinary,
        width: Width,
        dst: Fpr,
        lhs: Fpr,
        rhs: Fpr,
    ) {
        let zfa = self.has(cpu::ZFA);
        let (single, double) = match op {
            FloatBinary::Add => (FADD_S, FADD_D),
            FloatBinary::Sub => (FSUB_S, FSUB_D),
            FloatBinary::Mul => (FMUL_S, FMUL_D),
            FloatBinary::Div => (FDIV_S, FDIV_D),
            FloatBinary::CopySign => (FSGNJ_S, FSGNJ_D),
            FloatBinary::Min if zfa => (FMINM_S, FMINM_D),
            FloatBinary::Max if zfa => (FMAXM_S, FMAXM_D),
            FloatBinary::Min => return self.extreme((FMIN_S, FMIN_D), width, (dst, lhs, rhs)),
            FloatBinary::Max => return self.extreme((FMAX_S, FMAX_D), width, (dst, lhs, rhs)),
        };
        self.emit(by_width(width, single, double), (dst, lhs, rhs));
    }

    /// `fmin` and `fmax` pass over a NaN, so an addition takes their place if there is one.
    fn extreme(&mut self, (single, double): (Fff, Fff), width: Width, operands: (Fpr, Fpr, Fpr)) {
        self.is_number(width, SCRATCH, operands.1);
        self.is_number(width, SCRATCH2, operands.2);
        self.emit(AND, (SCRATCH, SCRATCH, SCRATCH2));
        let numbers = self.skip_if(Test(BNE, SCRATCH, ZERO));
        self.emit(by_width(width, FADD_S, FADD_D), operands);
        let done = self.skip();
        self.land(numbers);
        self.emit(by_width(width, single, double), operands);
        self.land(done);
    }

    fn is_number(&mut self, width: Width, dst: Gpr, value: Fpr) {
        self.emit(by_width(width, FEQ_S, FEQ_D), (dst, value, value));
    }

    pub(super) fn float_unary(&mut self, op: FloatUnary, width: Width, dst: Fpr, src: Fpr) {
        match op {
            FloatUnary::Abs => self.emit(by_width(width, FSGNJX_S, FSGNJX_D), (dst, src, src)),
            FloatUnary::Neg => self.emit(by_width(width, FSGNJN_S, FSGNJN_D), (dst, src, src)),
            FloatUnary::Sqrt => self.emit(by_width(width, FSQRT_S, FSQRT_D), (dst, src)),
            FloatUnary::Convert => self.emit(by_width(width, FCVT_S_D, FCVT_D_S), (dst, src)),
            FloatUnary::Round(direction) => self.round(direction, width, dst, src),
        }
    }

    /// Without Zfa, goes through an integer, unless the number is too large to have a fraction.
    fn round(&mut self, direction: Rounding, width: Width, dst: Fpr, src: Fpr) {
        let mode = match direction {
            Rounding::Nearest => rounding::NEAREST_EVEN,
            Rounding::Down => rounding::DOWN,
            Rounding::Up => rounding::UP,
            Rounding::TowardZero => rounding::TOWARD_ZERO,
        };
        if self.has(cpu::ZFA) {
            return self.emit(by_width(width, FROUND_S, FROUND_D), (dst, src, mode));
        }
        let (exponent_bits, integral_exponent) = by_width(width, (8, 127 + 23), (11, 1023 + 52));
        self.float_to_bits(width, SCRATCH, src);
        self.emit(SLLI, (SCRATCH, SCRATCH, 65 - width.bits() as i32));
        self.emit(SRLI, (SCRATCH, SCRATCH, 64 - exponent_bits));
        self.emit(SLTIU, (SCRATCH, SCRATCH, integral_exponent));
        // This copies a number, and quiets a NaN.
        self.emit(by_width(width, FMIN_S, FMIN_D), (FP_SCRATCH, src, src));
        let integral = self.skip_if(Test(BEQ, SCRATCH, ZERO));
        self.emit(by_width(width, FCVT_L_S, FCVT_L_D), (SCRATCH, src, mode));
        self.emit(by_width(width, FCVT_S_L, FCVT_D_L), (FP_SCRATCH, SCRATCH));
        self.land(integral);
        self.emit(by_width(width, FSGNJ_S, FSGNJ_D), (dst, FP_SCRATCH, src));
    }

    pub(super) fn float_to_bits(&mut self, width: Width, dst: Gpr, src: Fpr) {
        self.emit(by_width(width, FMV_X_W, FMV_X_D), (dst, src));
    }

    pub(super) fn float_from_bits(&mut self, width: Width, dst: Fpr, src: Gpr) {
        self.emit(by_width(width, FMV_W_X, FMV_D_X), (dst, src));
    }

    pub(super) fn int_to_float(
        &mut self,
        Conversion { int, sign, float }: Conversion,
        dst: Fpr,
        src: Gpr,
    ) {
        let instruction = match (int, sign) {
            (Width::W32, Sign::Signed) => by_width(float, FCVT_S_W, FCVT_D_W),
            (Width::W32, Sign::Unsigned) => by_width(float, FCVT_S_WU, FCVT_D_WU),
            (Width::W64, Sign::Signed) => by_width(float, FCVT_S_L, FCVT_D_L),
            (Width::W64, Sign::Unsigned) if float == Width::W32 => FCVT_S_LU,
            (Width::W64, Sign::Unsigned) => {
                return self.emit(FCVT_D_LU, (dst, src, rounding::NEAREST_EVEN));
            }
        };
        self.emit(instruction, (dst, src));
    }

    /// Saturates, and turns a NaN into the largest integer.
    fn truncate(&mut self, Conversion { int, sign, float }: Conversion, dst: Gpr, src: Fpr) {
        let instruction = match (int, sign) {
            (Width::W32, Sign::Signed) => by_width(float, FCVT_W_S, FCVT_W_D),
            (Width::W32, Sign::Unsigned) => by_width(float, FCVT_WU_S, FCVT_WU_D),
            (Width::W64, Sign::Signed) => by_width(float, FCVT_L_S, FCVT_L_D),
            (Width::W64, Sign::Unsigned) => by_width(float, FCVT_LU_S, FCVT_LU_D),
        };
        self.emit(instruction, (dst, src, rounding::TOWARD_ZERO));
    }

    pub(super) fn truncate_saturating(&mut self, conversion: Conversion, dst: Gpr, src: Fpr) {
        self.is_number(conversion.float, SCRATCH, src);
        self.truncate(conversion, dst, src);
        if self.has(cpu::ZICOND) {
            self.emit(CZERO_EQZ, (dst, dst, SCRATCH));
        } else {
            self.emit(SUB, (SCRATCH, ZERO, SCRATCH));
            self.emit(AND, (dst, dst, SCRATCH));
        }
    }

    /// Overflow is found by comparing: reading `fflags` would drain the pipeline.
    pub(super) fn float_to_int(
        &mut self,
        conversion @ Conversion { int, sign, float }: Conversion,
        out_of_range: OutOfRange,
        dst: Gpr,
        src: Fpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        if out_of_range == OutOfRange::Saturate {
            return self.truncate_saturating(conversion, dst, src);
        }
        let invalid = allocator.trap(self, TrapCode::InvalidConversion);
        let overflow = allocator.trap(self, TrapCode::IntegerOverflow);
        self.is_number(float, SCRATCH, src);
        self.branch_if(Test(BEQ, SCRATCH, ZERO), invalid);

        if int == Width::W32 {
            // Convert to 64 bits, and see whether 32 hold the result.
            self.truncate(Conversion { int: Width::W64, sign: Sign::Signed, float }, SCRATCH, src);
            self.emit(ADDIW, (dst, SCRATCH, 0));
            let restored = if sign == Sign::Signed { dst } else { SCRATCH2 };
            if sign == Sign::Unsigned {
                self.extend(restored, dst, Size::B4, sign, Width::W64);
            }
            return self.branch_if(Test(BNE, restored, SCRATCH), overflow);
        }

        let (lower_bound, above) = match sign {
            Sign::Signed => (i64::MIN as f64, by_width(float, FLE_S, FLE_D)),
            Sign::Unsigned => (-1.0, by_width(float, FLT_S, FLT_D)),
        };
        self.load_number(FP_SCRATCH, lower_bound, float);
        self.emit(above, (SCRATCH, FP_SCRATCH, src));
        self.branch_if(Test(BEQ, SCRATCH, ZERO), overflow);
        // No float equals the largest integer, so only saturation gives it, and adding 1 wraps.
        self.truncate(conversion, dst, src);
        self.emit(ADDI, (SCRATCH, dst, 1));
        self.branch_if(Test(if sign == Sign::Signed { BLT } else { BLTU }, SCRATCH, dst), overflow);
    }
}
