//! Loads from and stores to guest memory.

use super::halves::half;
use super::{Arithmetic, X};
use crate::compiler::simd::{Half, LaneUnary, Shape, VectorLoad, VectorUnary};
use crate::compiler::{Address, Allocator, LiftoffRegister, Operand, RegClass, Sign, Size, Width};
use crate::isa::riscv64::Assembler;
use crate::isa::riscv64::registers::{FP_SCRATCH, ZERO};
use crate::vm::ValueKind;

impl Assembler<'_> {
    /// Loads a zero-extended lane. Only one of eight bytes may go to a float register.
    fn load_lane_bits(&mut self, dst: LiftoffRegister, from: Address, size: Size) {
        match size {
            Size::B8 => self.load(dst, from, ValueKind::I64),
            _ => self.load_narrow(dst.gp(), from, size, Sign::Unsigned, Width::W64),
        }
    }

    pub(in super::super) fn pair_load(
        &mut self,
        op: VectorLoad,
        dst: LiftoffRegister,
        from: Address,
        allocator: &mut impl Allocator<Self>,
    ) {
        match op {
            VectorLoad::Whole => self.load_pair(dst, from),
            VectorLoad::Extend(size, sign) => {
                let extend = VectorUnary::Int(LaneUnary::Extend(Half::Low, sign), size);
                self.load_lane_bits(dst.low(), from, Size::B8);
                self.pair_arithmetic(Arithmetic::Unary(extend), dst, &[dst], allocator);
            }
            VectorLoad::Splat(size) => {
                self.load_lane_bits(dst.low(), from, size);
                self.pair_splat(Shape::Int(size), dst, dst.low());
            }
            VectorLoad::Zero(size) => {
                self.load_lane_bits(dst.low(), from, size);
                self.move_register(dst.high(), ZERO.into());
            }
        }
    }

    pub(in super::super) fn pair_load_lane(
        &mut self,
        (size, lane): (Size, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        from: Address,
    ) {
        let is_double = src.is(RegClass::FpPair);
        let scalar = if is_double { FP_SCRATCH.into() } else { X.into() };
        self.load_lane_bits(scalar, from, size);
        self.pair_replace_lane((Shape::Int(size), lane), dst, src, scalar);
    }

    pub(in super::super) fn pair_store_lane(
        &mut self,
        (size, lane): (Size, u8),
        to: Address,
        src: LiftoffRegister,
    ) {
        if size == Size::B8 {
            return self.store(to, half(src, lane.into()), ValueKind::I64);
        }
        let bits = self.peek_lane(X, src, (size, lane.into()));
        self.store_int(to, Operand::Register(bits), size);
    }
}
