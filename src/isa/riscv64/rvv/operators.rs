//! Which lowering each unary, binary and ternary operator has.

use super::float::scalar_form;
use super::integer::WithScalar;
use super::*;
use crate::compiler::simd::{VectorBinary, VectorOperand, VectorTernary, VectorUnary};

impl Assembler<'_> {
    pub(in super::super) fn rvv_unary(&mut self, op: VectorUnary, dst: Vr, src: Vr) {
        match op {
            VectorUnary::Not => {
                self.any_shape();
                self.emit(VXOR_VI, (dst, src, -1));
            }
            VectorUnary::Int(op, size) => self.lane_unary(op, size, dst, src),
            VectorUnary::Float(op, width) => self.float_lane_unary(op, width, dst, src),
            VectorUnary::IntToFloat(width, sign) => self.lanes_to_float(width, sign, dst, src),
            VectorUnary::FloatToInt(width, sign) | VectorUnary::RelaxedFloatToInt(width, sign) => {
                self.lanes_to_int(width, sign, dst, src);
            }
        }
    }

    /// Whether the operand is a splat that some form of the instruction takes as a scalar.
    pub(in super::super) fn rvv_takes_operand(op: VectorBinary, rhs: VectorOperand) -> bool {
        let VectorOperand::Constant(bits) = rhs else { return false };
        match op {
            VectorBinary::Bitwise(op) => WithScalar::bitwise(op, bits, None).is_some(),
            VectorBinary::Int(op, size) => WithScalar::lanes(op, size, bits).is_some(),
            VectorBinary::Float(op, width) => scalar_form(op, width, bits).is_some(),
            _ => false,
        }
    }

    pub(in super::super) fn rvv_binary(
        &mut self,
        op: VectorBinary,
        dst: Vr,
        lhs: Vr,
        rhs: VectorOperand,
    ) {
        let rhs = match rhs {
            VectorOperand::Register(register) => register.vec(),
            VectorOperand::Constant(bits) => {
                return self.binary_with_splat(op, dst, lhs, bits).expect("the operand was taken");
            }
            VectorOperand::Memory(_) => unreachable!("no instruction takes an operand in memory"),
        };
        match op {
            VectorBinary::Bitwise(op) => self.bitwise(op, dst, lhs, rhs),
            VectorBinary::Int(op, size) => self.lane_binary(op, size, dst, lhs, rhs),
            VectorBinary::IntCompare(op, size) => self.compare_lanes(op, size, dst, lhs, rhs),
            VectorBinary::Float(op, width) => self.float_lane_binary(op, width, dst, lhs, rhs),
            VectorBinary::FloatCompare(op, width) => {
                self.compare_float_lanes(op, width, dst, lhs, rhs)
            }
            VectorBinary::Swizzle | VectorBinary::RelaxedSwizzle => self.swizzle(dst, lhs, rhs),
        }
    }

    fn binary_with_splat(&mut self, op: VectorBinary, dst: Vr, lhs: Vr, bits: u128) -> Option<()> {
        let current = self.vector.configuration.map(|(size, _)| size);
        match op {
            VectorBinary::Bitwise(op) => {
                self.with_scalar(WithScalar::bitwise(op, bits, current)?, dst, lhs)
            }
            VectorBinary::Int(op, size) => {
                self.with_scalar(WithScalar::lanes(op, size, bits)?, dst, lhs)
            }
            VectorBinary::Float(op, width) => {
                self.with_float(scalar_form(op, width, bits)?, width, dst, lhs)
            }
            _ => return None,
        }
        Some(())
    }

    pub(in super::super) fn rvv_ternary(&mut self, op: VectorTernary, dst: Vr, sources: [Vr; 3]) {
        match op {
            VectorTernary::Select | VectorTernary::RelaxedSelect(_) => {
                self.select_bits(dst, sources)
            }
            VectorTernary::MulAdd(width) => self.multiply_add(false, width, dst, sources),
            VectorTernary::NegMulAdd(width) => self.multiply_add(true, width, dst, sources),
            VectorTernary::DotAdd => self.dot_add(dst, sources),
        }
    }
}
