//! Floats with VFP. The lowerings on [`Scalar`]s serve the lanes of a vector too.

use super::Assembler;
use super::encoding::*;
use super::registers::*;
use crate::compiler::*;
use crate::vm::TrapCode;

use Width::{W32, W64};

fn bits_of(value: f64, width: Width) -> u64 {
    if width == W32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn from_int(sign: Sign) -> Op<FromInt> {
    if sign == Sign::Signed { VCVT_FROM_SIGNED } else { VCVT_FROM_UNSIGNED }
}

/// It saturates, and makes zero of a NaN.
pub fn to_int(sign: Sign) -> Op<ToInt> {
    if sign == Sign::Signed { VCVT_TO_SIGNED } else { VCVT_TO_UNSIGNED }
}

impl Assembler<'_> {
    /// Sets the flags, and returns the code for the comparison.
    pub(super) fn compare_floats(
        &mut self,
        compare: FloatCompare,
        lhs: Scalar,
        rhs: Scalar,
    ) -> Cond {
        self.emit(VCMP, (lhs, rhs));
        self.emit(VMRS, ());
        Cond::of_floats(compare)
    }

    /// `dst = if cond { yes } else { no }`
    pub(super) fn choose_float(&mut self, cond: Cond, dst: Scalar, [yes, no]: [Scalar; 2]) {
        for (cond, src) in [(cond, yes), (cond.negated(), no)] {
            if dst != src {
                self.emit_if(cond, VMOV, (dst, src));
            }
        }
    }

    /// If `cond` holds, sets the flags so that `MI` holds for a float whose sign bit is set.
    fn test_sign(&mut self, cond: Cond, value: Scalar) {
        self.emit_if(cond, VMOV_FROM_WORD, (SCRATCH, value.top_word()));
        self.emit_if(cond, CMP, (SCRATCH, Second::ZERO));
    }

    pub(super) fn float_binary(
        &mut self,
        op: FloatBinary,
        width: Width,
        dst: Fpr,
        lhs: Fpr,
        rhs: FloatOperand,
    ) {
        let mut second = Scalar::new(width, FP_SCRATCH);
        match rhs {
            FloatOperand::Register(rhs) => second = Scalar::new(width, rhs),
            FloatOperand::Constant(bits) => self.load_float(second, bits),
            FloatOperand::Memory(from) => self.load(FP_SCRATCH.into(), from, width.float()),
        }
        self.scalar_binary(op, Scalar::new(width, dst), Scalar::new(width, lhs), second);
    }

    /// Needs no float scratch register.
    pub(super) fn scalar_binary(&mut self, op: FloatBinary, dst: Scalar, a: Scalar, b: Scalar) {
        match op {
            FloatBinary::Add => self.emit(VADD, (dst, a, b)),
            FloatBinary::Sub => self.emit(VSUB, (dst, a, b)),
            FloatBinary::Mul => self.emit(VMUL, (dst, a, b)),
            FloatBinary::Div => self.emit(VDIV, (dst, a, b)),
            FloatBinary::Min | FloatBinary::Max => {
                let (less, done) = (self.compare_floats(FloatCompare::Lt, a, b), self.new_label());
                self.emit_if(Cond::VS, VADD, (dst, a, b));
                self.branch_if(Cond::VS, done);
                // Of two zeros, the negative one counts as less.
                self.test_sign(Cond::EQ, a);
                self.choose_float(less, dst, if op == FloatBinary::Min { [a, b] } else { [b, a] });
                self.bind(done);
            }
            FloatBinary::CopySign => {
                self.test_sign(Cond::ALWAYS, b);
                self.emit(VABS, (dst, a));
                self.emit_if(Cond::MI, VNEG, (dst, dst));
            }
        }
    }

    pub(super) fn float_unary(&mut self, op: FloatUnary, width: Width, dst: Fpr, src: Fpr) {
        match (op, width) {
            (FloatUnary::Convert, W32) => self.emit(VCVT_DEMOTE, (Scalar::new(W32, dst), src)),
            (FloatUnary::Convert, W64) => self.emit(VCVT_PROMOTE, (dst, Scalar::new(W32, src))),
            _ => self.scalar_unary(op, Scalar::new(width, dst), Scalar::new(width, src)),
        }
    }

    /// For singles, it leaves `FP_SCRATCH` alone.
    pub(super) fn scalar_unary(&mut self, op: FloatUnary, dst: Scalar, src: Scalar) {
        match op {
            FloatUnary::Abs => self.emit(VABS, (dst, src)),
            FloatUnary::Neg => self.emit(VNEG, (dst, src)),
            FloatUnary::Sqrt => self.emit(VSQRT, (dst, src)),
            FloatUnary::Round(rounding) => self.round(rounding, dst, src),
            FloatUnary::Convert => unreachable!("it has two widths"),
        }
    }

    /// ARMv7 has no instruction for this. Adding the least power of two that leaves no fraction rounds
    /// the magnitude to nearest, and the other directions then take back or add one.
    fn round(&mut self, rounding: Rounding, dst: Scalar, src: Scalar) {
        let (whole, other, fraction_bits) = match src.width {
            W32 => (Scalar::single(FP_SCRATCH2, 0), Scalar::single(FP_SCRATCH2, 1), 23),
            W64 => (Scalar::new(W64, FP_SCRATCH), Scalar::new(W64, FP_SCRATCH2), 52),
        };
        self.emit(VABS, (whole, src));
        self.load_float(other, bits_of((1u64 << fraction_bits) as f64, src.width));
        let has_fraction = self.compare_floats(FloatCompare::Lt, whole, other);
        self.emit_if(has_fraction, VADD, (whole, whole, other));
        self.emit_if(has_fraction, VSUB, (whole, whole, other));
        self.emit_if(Cond::VS, VADD, (whole, whole, whole));
        if rounding != Rounding::Nearest {
            if rounding == Rounding::TowardZero {
                self.emit(VABS, (other, src));
            } else {
                self.scalar_binary(FloatBinary::CopySign, whole, whole, src);
            }
            let exact = if rounding == Rounding::TowardZero { other } else { src };
            let (step, lower, higher) =
                if rounding == Rounding::Up { (VADD, whole, exact) } else { (VSUB, exact, whole) };
            let overshot = self.compare_floats(FloatCompare::Lt, lower, higher);
            self.load_float(other, bits_of(1.0, src.width));
            self.emit_if(overshot, step, (whole, whole, other));
        }
        self.scalar_binary(FloatBinary::CopySign, dst, whole, src);
    }

    pub(super) fn float_to_bits(&mut self, _: Width, dst: Gpr, src: Fpr) {
        self.emit(VMOV_FROM_SINGLE, (dst, Scalar::new(W32, src)));
    }

    pub(super) fn float_from_bits(&mut self, _: Width, dst: Fpr, src: Gpr) {
        self.emit(VMOV_TO_SINGLE, (Scalar::new(W32, dst), src));
    }

    pub(super) fn int_to_float(
        &mut self,
        Conversion { sign, float, .. }: Conversion,
        dst: Fpr,
        src: Gpr,
    ) {
        self.float_from_bits(W32, dst, src);
        self.emit(from_int(sign), (Scalar::new(float, dst), Scalar::new(W32, dst)));
    }

    pub(super) fn float_to_int(
        &mut self,
        Conversion { sign, float, .. }: Conversion,
        out_of_range: OutOfRange,
        dst: Gpr,
        src: Fpr,
    ) {
        let (src, limit) = (Scalar::new(float, src), Scalar::new(float, FP_SCRATCH));
        if out_of_range == OutOfRange::Trap {
            // The nearest floats that are out of range.
            let (below, above) = match (sign, float) {
                (Sign::Unsigned, _) => (-1.0, 4_294_967_296.0),
                (Sign::Signed, W32) => (-2_147_483_904.0, 2_147_483_648.0),
                (Sign::Signed, W64) => (-2_147_483_649.0, 2_147_483_648.0),
            };
            self.load_float(limit, bits_of(below, float));
            let too_low = self.compare_floats(FloatCompare::Le, src, limit);
            self.trap_if(Cond::VS, TrapCode::InvalidConversion);
            self.trap_if(too_low, TrapCode::IntegerOverflow);
            self.load_float(limit, bits_of(above, float));
            let too_high = self.compare_floats(FloatCompare::Le, limit, src);
            self.trap_if(too_high, TrapCode::IntegerOverflow);
        }
        self.emit(to_int(sign), (Scalar::new(W32, FP_SCRATCH), src));
        self.float_to_bits(W32, dst, FP_SCRATCH);
    }
}
