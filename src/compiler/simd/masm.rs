//! What the compiler asks of a back end for SIMD.
//!
//! The rules of [`MacroAssembler`] hold here too: above all, a destination may overlap any source,
//! even by one half of a pair. No address need be aligned.

use super::family::*;
use crate::compiler::{
    Address, Allocator, Gpr, LiftoffRegister, MacroAssembler, Operand, RegClass, Shift, Sign, Size,
};

/// The second input of a binary operation or a shuffle. It is in a register unless the back end
/// [takes](SimdAssembler::takes_operand) another form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorOperand {
    Register(LiftoffRegister),
    Constant(u128),
    /// A frame slot, or guest memory.
    Memory(Address),
}

/// A back end's lowering of each family of [`SimdOp`].
pub trait SimdAssembler: MacroAssembler {
    /// The class that the operator's vector sources must be in. With `None` any class that can hold
    /// a v128 will do, and all of them arrive in the same one. A binary operator must name one.
    fn source_class(&self, _op: &SimdOp) -> Option<RegClass> {
        Some(self.registers().v128)
    }

    /// The class of the operator's vector result. With `None` it is that of the vector sources, or,
    /// if there are none, any class that can hold a v128.
    fn result_class(&self, _op: &SimdOp) -> Option<RegClass> {
        Some(self.registers().v128)
    }

    /// Whether a binary operator, or a shuffle that reads two vectors, wants its second one as it
    /// is, and not in a register.
    fn takes_operand(&self, _op: &SimdOp, _rhs: VectorOperand) -> bool {
        false
    }

    /// Whether such an operator does better with a constant that it takes than with a register that
    /// has the constant already.
    fn gains_from_constant(&self, _op: &SimdOp) -> bool {
        false
    }

    /// Whether [`simd_shift`](Self::simd_shift) can rotate such lanes to the left by an immediate.
    fn rotates_lanes(&self, _size: Size) -> bool {
        false
    }

    fn simd_constant(&mut self, dst: LiftoffRegister, bits: u128);

    fn simd_load(
        &mut self,
        op: VectorLoad,
        dst: LiftoffRegister,
        from: Address,
        allocator: &mut impl Allocator<Self>,
    );

    /// A store that faults must have written nothing.
    fn simd_store(&mut self, to: Address, src: LiftoffRegister);

    fn simd_load_lane(
        &mut self,
        lane: (Size, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        from: Address,
        allocator: &mut impl Allocator<Self>,
    );

    fn simd_store_lane(&mut self, lane: (Size, u8), to: Address, src: LiftoffRegister);

    /// Here and in the two lane operations, the scalar is in the class of its kind.
    fn simd_splat(&mut self, shape: Shape, dst: LiftoffRegister, scalar: LiftoffRegister);

    fn simd_extract_lane(
        &mut self,
        lane: (Shape, u8),
        sign: Sign,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    );

    fn simd_replace_lane(
        &mut self,
        lane: (Shape, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        scalar: LiftoffRegister,
        allocator: &mut impl Allocator<Self>,
    );

    /// If only one vector is read, it is both sources and every lane is below 16. Otherwise the
    /// sources differ, and if both are registers, lane 0 comes from the first.
    fn simd_shuffle(
        &mut self,
        lanes: [u8; 16],
        dst: LiftoffRegister,
        sources: (LiftoffRegister, VectorOperand),
        allocator: &mut impl Allocator<Self>,
    );

    fn simd_unary(
        &mut self,
        op: VectorUnary,
        dst: LiftoffRegister,
        src: LiftoffRegister,
        allocator: &mut impl Allocator<Self>,
    );

    fn simd_binary(
        &mut self,
        op: VectorBinary,
        dst: LiftoffRegister,
        lhs: LiftoffRegister,
        rhs: VectorOperand,
        allocator: &mut impl Allocator<Self>,
    );

    fn simd_ternary(
        &mut self,
        op: VectorTernary,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 3],
        allocator: &mut impl Allocator<Self>,
    );

    /// `count` is a register, to be taken modulo the lane's bits, or an immediate below them.
    fn simd_shift(
        &mut self,
        op: (Shift, Size),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        count: Operand,
        allocator: &mut impl Allocator<Self>,
    );

    fn simd_bitmask(&mut self, size: Size, dst: Gpr, src: LiftoffRegister);
}
