#![allow(unused)]
use super::Assembler;
use crate::compiler::simd::*;
use crate::compiler::*;
impl SimdAssembler for Assembler<'_> {
    fn simd_constant(&mut self, dst: LiftoffRegister, bits: u128) {
        todo!()
    }
    fn simd_load(
        &mut self,
        op: VectorLoad,
        dst: LiftoffRegister,
        from: Address,
        allocator: &mut impl Allocator<Self>,
    ) {
        todo!()
    }
    fn simd_store(&mut self, to: Address, src: LiftoffRegister) {
        todo!()
    }
    fn simd_load_lane(
        &mut self,
        lane: (Size, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        from: Address,
        allocator: &mut impl Allocator<Self>,
    ) {
        todo!()
    }
    fn simd_store_lane(&mut self, lane: (Size, u8), to: Address, src: LiftoffRegister) {
        todo!()
    }
    fn simd_splat(&mut self, shape: Shape, dst: LiftoffRegister, scalar: LiftoffRegister) {
        todo!()
    }
    fn simd_extract_lane(
        &mut self,
        lane: (Shape, u8),
        sign: Sign,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        todo!()
    }
    fn simd_replace_lane(
        &mut self,
        lane: (Shape, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        scalar: LiftoffRegister,
        allocator: &mut impl Allocator<Self>,
    ) {
        todo!()
    }
    fn simd_shuffle(
        &mut self,
        lanes: [u8; 16],
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
        allocator: &mut impl Allocator<Self>,
    ) {
        todo!()
    }
    fn simd_unary(
        &mut self,
        op: VectorUnary,
        dst: LiftoffRegister,
        src: LiftoffRegister,
        allocator: &mut impl Allocator<Self>,
    ) {
        todo!()
    }
    fn simd_binary(
        &mut self,
        op: VectorBinary,
        dst: LiftoffRegister,
        lhs: LiftoffRegister,
        rhs: VectorOperand,
        allocator: &mut impl Allocator<Self>,
    ) {
        todo!()
    }
    fn simd_ternary(
        &mut self,
        op: VectorTernary,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 3],
        allocator: &mut impl Allocator<Self>,
    ) {
        todo!()
    }
    fn simd_shift(
        &mut self,
        op: (Shift, Size),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        count: Operand,
        allocator: &mut impl Allocator<Self>,
    ) {
        todo!()
    }
    fn simd_reduce(
        &mut self,
        op: Reduction,
        dst: Gpr,
        src: LiftoffRegister,
        allocator: &mut impl Allocator<Self>,
    ) {
        todo!()
    }
}
