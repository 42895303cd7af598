//! Sends each arithmetic family to the way it is computed: on all lanes of a half at once, lane by
//! lane, or in float registers.

use crate::compiler::simd::*;
use crate::compiler::{FloatBinary, LiftoffRegister, Sign, Size};
use crate::isa::riscv64::Assembler;

impl Assembler<'_> {
    pub(super) fn pair_unary(
        &mut self,
        op: VectorUnary,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        match op {
            VectorUnary::Not => self.packed_not(dst, src),
            VectorUnary::Int(op, size) => match op {
                LaneUnary::Abs => self.packed_abs(size, dst, src),
                LaneUnary::Neg => self.packed_neg(size, dst, src),
                LaneUnary::CountOnes => self.packed_count_ones(dst, src),
                LaneUnary::Extend(which, sign) => self.pair_extend((which, sign), size, dst, src),
                LaneUnary::AddPairwise(sign) => self.pair_add_pairwise(sign, size, dst, src),
            },
            VectorUnary::Float(op, width) => self.pair_float_unary(op, width, dst, src),
            VectorUnary::IntToFloat(width, sign) => self.pair_int_to_float(width, sign, dst, src),
            VectorUnary::FloatToInt(width, sign) | VectorUnary::RelaxedFloatToInt(width, sign) => {
                self.pair_float_to_int(width, sign, dst, src);
            }
        }
    }

    pub(super) fn pair_binary(
        &mut self,
        op: VectorBinary,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        use LaneBinary::*;
        match op {
            VectorBinary::Bitwise(op) => self.packed_bitwise(op, dst, sources),
            VectorBinary::Int(op, size) => match op {
                Add => self.packed_add(size, dst, sources),
                Sub => self.packed_sub(size, dst, sources),
                AddSaturating(_) | SubSaturating(_) => {
                    self.packed_saturating(op, size, dst, sources)
                }
                Average => self.packed_average(size, dst, sources),
                Min(sign) | Max(sign) => self.packed_extremum((op, sign), size, dst, sources),
                Mul | NarrowMul => self.pair_mul(size, dst, sources),
                MulQ15 | RelaxedMulQ15 => self.pair_mul_q15(dst, sources),
                Narrow(sign) => self.pair_narrow(sign, size, dst, sources),
                ExtendMul(which, sign) => self.pair_extend_mul((which, sign), size, dst, sources),
                Dot => self.pair_dot(size, dst, sources),
            },
            VectorBinary::IntCompare(compare, size) => {
                self.packed_compare(compare, size, dst, sources)
            }
            VectorBinary::Float(op, width) => self.pair_float_binary(op, width, dst, sources),
            VectorBinary::FloatCompare(op, width) => {
                self.pair_float_compare(op, width, dst, sources)
            }
            VectorBinary::Swizzle | VectorBinary::RelaxedSwizzle => self.pair_swizzle(dst, sources),
        }
    }

    pub(super) fn pair_ternary(
        &mut self,
        op: VectorTernary,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 3],
    ) {
        match op {
            VectorTernary::Select | VectorTernary::RelaxedSelect(_) => {
                self.packed_select(dst, sources)
            }
            VectorTernary::MulAdd(width) => {
                self.pair_mul_add(FloatBinary::Add, width, dst, sources)
            }
            VectorTernary::NegMulAdd(width) => {
                self.pair_mul_add(FloatBinary::Sub, width, dst, sources)
            }
            VectorTernary::DotAdd => {
                let [a, b, c] = sources;
                self.pair_dot(Size::B2, dst, [a, b]);
                self.pair_add_pairwise(Sign::Signed, Size::B4, dst, dst);
                self.packed_add(Size::B4, dst, [dst, c]);
            }
        }
    }
}
