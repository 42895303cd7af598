//! Hands each family of SIMD operators to the vector extension.

use super::Assembler;
use crate::compiler::simd::*;
use crate::compiler::{Address, Allocator, Gpr, LiftoffRegister, Operand, Shift, Sign, Size};

impl SimdAssembler for Assembler<'_> {
    fn takes_operand(&self, op: VectorBinary, rhs: VectorOperand) -> bool {
        Self::rvv_takes_operand(op, rhs)
    }

    fn simd_constant(&mut self, dst: LiftoffRegister, bits: u128) {
        self.rvv_constant(dst.vec(), bits);
    }

    fn simd_load(
        &mut self,
        op: VectorLoad,
        dst: LiftoffRegister,
        from: Address,
        _: &mut impl Allocator<Self>,
    ) {
        self.rvv_load(op, dst.vec(), from);
    }

    fn simd_store(&mut self, to: Address, src: LiftoffRegister) {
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
        self.rvv_load_lane(lane, dst.vec(), src.vec(), from);
    }

    fn simd_store_lane(&mut self, lane: (Size, u8), to: Address, src: LiftoffRegister) {
        self.rvv_store_lane(lane, to, src.vec());
    }

    fn simd_splat(&mut self, shape: Shape, dst: LiftoffRegister, scalar: LiftoffRegister) {
        self.rvv_splat(shape.size(), dst.vec(), scalar);
    }

    fn simd_extract_lane(
        &mut self,
        (shape, lane): (Shape, u8),
        sign: Sign,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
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
        self.rvv_replace_lane((shape.size(), lane), dst.vec(), src.vec(), scalar);
    }

    fn simd_shuffle(
        &mut self,
        lanes: [u8; 16],
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
        _: &mut impl Allocator<Self>,
    ) {
        self.rvv_shuffle(lanes, dst.vec(), sources.map(LiftoffRegister::vec));
    }

    fn simd_unary(
        &mut self,
        op: VectorUnary,
        dst: LiftoffRegister,
        src: LiftoffRegister,
        _: &mut impl Allocator<Self>,
    ) {
        self.rvv_unary(op, dst.vec(), src.vec());
    }

    fn simd_binary(
        &mut self,
        op: VectorBinary,
        dst: LiftoffRegister,
        lhs: LiftoffRegister,
        rhs: VectorOperand,
        _: &mut impl Allocator<Self>,
    ) {
        self.rvv_binary(op, dst.vec(), lhs.vec(), rhs);
    }

    fn simd_ternary(
        &mut self,
        op: VectorTernary,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 3],
        _: &mut impl Allocator<Self>,
    ) {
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
        self.rvv_shift(op, dst.vec(), src.vec(), count);
    }

    fn simd_reduce(
        &mut self,
        op: Reduction,
        dst: Gpr,
        src: LiftoffRegister,
        _: &mut impl Allocator<Self>,
    ) {
        self.rvv_reduce(op, dst, src.vec());
    }
}
