//! Floating-point arithmetic and conversions. With the standard FPCR, each instruction has
//! WebAssembly's meaning, for NaNs and signed zeros too.

use super::Assembler;
use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use crate::compiler::*;
use crate::vm::TrapCode;

use Width::{W32, W64};

impl Assembler<'_> {
    pub(super) fn float_binary(
        &mut self,
        op: FloatBinary,
        width: Width,
        dst: Fpr,
        lhs: Fpr,
        rhs: FloatOperand,
    ) {
        let rhs = self.in_float_register(rhs, width);
        let instruction = match op {
            FloatBinary::Add => FADD,
            FloatBinary::Sub => FSUB,
            FloatBinary::Mul => FMUL,
            FloatBinary::Div => FDIV,
            FloatBinary::Min => FMIN,
            FloatBinary::Max => FMAX,
            FloatBinary::CopySign => {
                self.load_vector_constant(FP_SCRATCH2, 0);
                self.emit(FNEG, (width, FP_SCRATCH2, FP_SCRATCH2));
                return self.blend(dst, FP_SCRATCH2, rhs, lhs);
            }
        };
        self.emit(instruction, (width, dst, lhs, rhs));
    }

    pub(super) fn float_unary(&mut self, op: FloatUnary, width: Width, dst: Fpr, src: Fpr) {
        let instruction = match op {
            FloatUnary::Abs => FABS,
            FloatUnary::Neg => FNEG,
            FloatUnary::Sqrt => FSQRT,
            FloatUnary::Round(Rounding::Nearest) => FRINTN,
            FloatUnary::Round(Rounding::Down) => FRINTM,
            FloatUnary::Round(Rounding::Up) => FRINTP,
            FloatUnary::Round(Rounding::TowardZero) => FRINTZ,
            FloatUnary::Convert => return self.emit(FCVT, (width, dst, src)),
        };
        self.emit(instruction, (width, dst, src));
    }

    pub(super) fn float_to_bits(&mut self, width: Width, dst: Gpr, src: Fpr) {
        self.emit(FMOV_TO_INT, (width, dst, width, src));
    }

    pub(super) fn float_from_bits(&mut self, width: Width, dst: Fpr, src: Gpr) {
        self.emit(FMOV_FROM_INT, (width, dst, width, src));
    }

    pub(super) fn int_to_float(
        &mut self,
        Conversion { int, sign, float }: Conversion,
        dst: Fpr,
        src: Gpr,
    ) {
        self.emit(if sign == Sign::Signed { SCVTF } else { UCVTF }, (float, dst, int, src));
    }

    pub(super) fn float_to_int(
        &mut self,
        Conversion { int, sign, float }: Conversion,
        out_of_range: OutOfRange,
        dst: Gpr,
        src: Fpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        let truncate = if sign == Sign::Signed { FCVTZS } else { FCVTZU };
        if out_of_range == OutOfRange::Saturate {
            return self.emit(truncate, (int, dst, float, src));
        }
        let invalid = allocator.trap(self, TrapCode::InvalidConversion);
        let overflow = allocator.trap(self, TrapCode::IntegerOverflow);
        self.emit(FCMP, (float, src, src));
        self.branch_if(Test::Flags(Cond::VS), invalid);

        if int == W32 {
            // Convert to 64 bits, and see whether 32 hold the result.
            self.emit(FCVTZS, (W64, SCRATCH, float, src));
            self.emit(SUBS.extended(Size::B4, sign, Size::B1), (W64, ZERO, SCRATCH, SCRATCH));
            self.branch_if(Test::Flags(Cond::NE), overflow);
            return self.mov(W32, dst, SCRATCH);
        }

        let (bound, too_low, was_largest) = match sign {
            Sign::Signed => (i64::MIN as f64, Cond::MI, Cond::VS),
            Sign::Unsigned => (-1.0, Cond::LS, Cond::EQ),
        };
        let bits = if float == W32 { (bound as f32).to_bits().into() } else { bound.to_bits() };
        self.load_float(float, FP_SCRATCH, bits);
        self.emit(FCMP, (float, src, FP_SCRATCH));
        self.branch_if(Test::Flags(too_low), overflow);
        // No float equals the largest integer, so only saturation gives it, and adding 1 wraps.
        self.emit(truncate, (W64, dst, float, src));
        self.emit(ADDS_I, (W64, ZERO, dst, Addend::of(1)));
        self.branch_if(Test::Flags(was_largest), overflow);
    }
}
