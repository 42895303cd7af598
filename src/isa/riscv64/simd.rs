//! Hands each family of SIMD operators to the vector extension, or else to register pairs.

use super::control::Truth;
use super::pairs::{self, Arithmetic};
use super::{Assembler, cpu};
use crate::compiler::simd::*;
use crate::compiler::{
    Address, Allocator, Gpr, LaneTest, LiftoffRegister, Operand, RegClass, Shift, Sign, Size,
};

impl SimdAssembler for Assembler<'_> {
    fn source_class(&self, op: &SimdOp) -> Option<RegClass> {
        if self.has(cpu::V) { Some(RegClass::Vec) } else { pairs::source_class(op) }
    }

    fn result_class(&self, op: &SimdOp) -> Option<RegClass> {
        if self.has(cpu::V) { Some(RegClass::Vec) } else { pairs::result_class(op) }
    }

    fn takes_operand(&self, op: &SimdOp, rhs: VectorOperand) -> bool {
        self.has(cpu::V) && matches!(*op, SimdOp::Binary(op) if Self::rvv_takes_operand(op, rhs))
    }

    fn simd_constant(&mut self, dst: LiftoffRegister, bits: u128) {
        if !self.has(cpu::V) {
            return self.pair_constant(dst, bits);
        }
        self.rvv_constant(dst.vec(), bits);
    }

    fn simd_load(
        &mut self,
        op: VectorLoad,
        dst: LiftoffRegister,
        from: Address,
        allocator: &mut impl Allocator<Self>,
    ) {
        if !self.has(cpu::V) {
            return self.pair_load(op, dst, from, allocator);
        }
        self.rvv_load(op, dst.vec(), from);
    }

    fn simd_store(&mut self, to: Address, src: LiftoffRegister) {
        if !self.has(cpu::V) {
            return self.store_pair(to, src);
        }
        self.rvv_store(to, src.vec());
    }

    fn simd_load_lane(
        &mut self,
        lane: (Size, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        from: Address,
        _: &mut impl Allocator<Self>,
    ) {
        if !self.has(cpu::V) {
            return self.pair_load_lane(lane, dst, src, from);
        }
        self.rvv_load_lane(lane, dst.vec(), src.vec(), from);
    }

    fn simd_store_lane(&mut self, lane: (Size, u8), to: Address, src: LiftoffRegister) {
        if !self.has(cpu::V) {
            return self.pair_store_lane(lane, to, src);
        }
        self.rvv_store_lane(lane, to, src.vec());
    }

    fn simd_splat(&mut self, shape: Shape, dst: LiftoffRegister, scalar: LiftoffRegister) {
        if !self.has(cpu::V) {
            return self.pair_splat(shape, dst, scalar);
        }
        self.rvv_splat(shape.size(), dst.vec(), scalar);
    }

    fn simd_extract_lane(
        &mut self,
        (shape, lane): (Shape, u8),
        sign: Sign,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        if !self.has(cpu::V) {
            return self.pair_extract_lane((shape, lane), sign, dst, src);
        }
        self.rvv_extract_lane((shape.size(), lane), sign, dst, src.vec());
    }

    fn simd_replace_lane(
        &mut self,
        (shape, lane): (Shape, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        scalar: LiftoffRegister,
        _: &mut impl Allocator<Self>,
    ) {
        if !self.has(cpu::V) {
            return self.pair_replace_lane((shape, lane), dst, src, scalar);
        }
        self.rvv_replace_lane((shape.size(), lane), dst.vec(), src.vec(), scalar);
    }

    fn simd_shuffle(
        &mut self,
        lanes: [u8; 16],
        dst: LiftoffRegister,
        (a, b): (LiftoffRegister, VectorOperand),
        _: &mut impl Allocator<Self>,
    ) {
        let VectorOperand::Register(b) = b else { unreachable!("shuffles take only registers") };
        let sources = [a, b];
        if !self.has(cpu::V) {
            return self.pair_shuffle(lanes, dst, sources);
        }
        self.rvv_shuffle(lanes, dst.vec(), sources.map(LiftoffRegister::vec));
    }

    fn simd_unary(
        &mut self,
        op: VectorUnary,
        dst: LiftoffRegister,
        src: LiftoffRegister,
        allocator: &mut impl Allocator<Self>,
    ) {
        if !self.has(cpu::V) {
            return self.pair_arithmetic(Arithmetic::Unary(op), dst, &[src], allocator);
        }
        self.rvv_unary(op, dst.vec(), src.vec());
    }

    fn simd_binary(
        &mut self,
        op: VectorBinary,
        dst: LiftoffRegister,
        lhs: LiftoffRegister,
        rhs: VectorOperand,
        allocator: &mut impl Allocator<Self>,
    ) {
        if let VectorOperand::Register(rhs) = rhs
            && rhs.is_pair()
        {
            // The two are lowered alike, so they share one helper.
            let op = if op == VectorBinary::RelaxedSwizzle { VectorBinary::Swizzle } else { op };
            return self.pair_arithmetic(Arithmetic::Binary(op), dst, &[lhs, rhs], allocator);
        }
        self.rvv_binary(op, dst.vec(), lhs.vec(), rhs);
    }

    fn simd_ternary(
        &mut self,
        op: VectorTernary,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 3],
        allocator: &mut impl Allocator<Self>,
    ) {
        if !self.has(cpu::V) {
            return self.pair_arithmetic(Arithmetic::Ternary(op), dst, &sources, allocator);
        }
        self.rvv_ternary(op, dst.vec(), sources.map(LiftoffRegister::vec));
    }

    fn simd_shift(
        &mut self,
        op: (Shift, Size),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        count: Operand,
        _: &mut impl Allocator<Self>,
    ) {
        if !self.has(cpu::V) {
            return self.pair_shift(op, dst, src, count);
        }
        self.rvv_shift(op, dst.vec(), src.vec(), count);
    }

    fn simd_bitmask(&mut self, size: Size, dst: Gpr, src: LiftoffRegister) {
        if !self.has(cpu::V) {
            return self.packed_bitmask(size, dst, src.gp_pair());
        }
        self.rvv_bitmask(size, dst, src.vec());
    }
}

impl Assembler<'_> {
    /// `dst` may be a scratch register.
    pub(super) fn test_lanes(&mut self, test: LaneTest, dst: Gpr, src: LiftoffRegister) -> Truth {
        let (is_all, has_vectors) = (test != LaneTest::AnyTrue, self.has(cpu::V));
        if has_vectors {
            self.rvv_count_lanes(test, dst, src.vec());
        } else {
            self.pair_test(test, dst, src.gp_pair());
        }
        Truth {
            value: dst,
            holds_if_zero: is_all && has_vectors,
            is_boolean: is_all && !has_vectors,
        }
    }
}
