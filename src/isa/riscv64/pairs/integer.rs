//! Integer operations that take each lane out of its half: those that multiply, widen or narrow.

use super::halves::{Reads, lane_bits, lanes_per_half, same_half};
use super::{MASK, X, Y};
use crate::compiler::simd::Half;
use crate::compiler::{Gpr, LiftoffRegister, Sign, Size};
use crate::isa::riscv64::Assembler;
use crate::isa::riscv64::encoding::*;
use crate::isa::riscv64::labels::Test;

/// What widening one half of the sources to lanes of `size` reads, and the first lane of that half.
fn widened<const N: usize>(
    which: Half,
    size: Size,
    sources: [LiftoffRegister; N],
) -> (Reads, usize) {
    let index = which as usize;
    ([same_half(sources)[index]; 2], index * lanes_per_half(size.halved()))
}

impl Assembler<'_> {
    pub(super) fn pair_mul(
        &mut self,
        size: Size,
        dst: LiftoffRegister,
        sources @ [a, b]: [LiftoffRegister; 2],
    ) {
        if size == Size::B8 {
            return self.by_gp_halves(dst, sources, |asm, dst, [a, b]| asm.emit(MUL, (dst, a, b)));
        }
        self.by_lanes((dst, size), same_half(sources), |asm, lane| {
            let (a, b) = (asm.peek_lane(X, a, (size, lane)), asm.peek_lane(Y, b, (size, lane)));
            asm.emit(MUL, (X, a, b));
            X
        });
    }

    /// The full product of one lane of each source. This overwrites `Y`.
    fn multiply_lanes(
        &mut self,
        dst: Gpr,
        [a, b]: [LiftoffRegister; 2],
        lane: (Size, usize),
        sign: Sign,
    ) -> Gpr {
        self.read_lane(dst, a, lane, sign);
        self.read_lane(Y, b, lane, sign);
        self.emit(MUL, (dst, dst, Y));
        dst
    }

    /// Replaces `X` by `limit` unless the test holds.
    fn clamp_lane(&mut self, is_within: Test, limit: Gpr) {
        let within = self.skip_if(is_within);
        self.mv(X, limit);
        self.land(within);
    }

    pub(super) fn pair_mul_q15(&mut self, dst: LiftoffRegister, sources: [LiftoffRegister; 2]) {
        self.load_immediate(MASK, i16::MAX.into());
        self.by_lanes((dst, Size::B2), same_half(sources), |asm, lane| {
            asm.multiply_lanes(X, sources, (Size::B2, lane), Sign::Signed);
            asm.emit(SRAI, (X, X, 14));
            asm.emit(ADDI, (X, X, 1));
            asm.emit(SRAI, (X, X, 1));
            asm.clamp_lane(Test(BGE, MASK, X), MASK);
            X
        });
    }

    pub(super) fn pair_dot(
        &mut self,
        size: Size,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        self.by_lanes((dst, size), same_half(sources), |asm, lane| {
            asm.multiply_lanes(X, sources, (size.halved(), 2 * lane), Sign::Signed);
            asm.multiply_lanes(MASK, sources, (size.halved(), 2 * lane + 1), Sign::Signed);
            asm.emit(ADD, (X, X, MASK));
            if size == Size::B2 {
                asm.load_immediate(Y, i16::MAX.into());
                asm.clamp_lane(Test(BGE, Y, X), Y);
            }
            X
        });
    }

    pub(super) fn pair_add_pairwise(
        &mut self,
        sign: Sign,
        size: Size,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        self.by_lanes((dst, size), same_half([src]), |asm, lane| {
            asm.read_lane(X, src, (size.halved(), 2 * lane), sign);
            asm.read_lane(Y, src, (size.halved(), 2 * lane + 1), sign);
            asm.emit(ADD, (X, X, Y));
            X
        });
    }

    pub(super) fn pair_extend(
        &mut self,
        (which, sign): (Half, Sign),
        size: Size,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        let (reads, first) = widened(which, size, [src]);
        if size == Size::B8 {
            return self.by_halves(dst, reads, |asm, dst, lane| {
                asm.read_lane(dst.gp(), src, (Size::B4, first + lane), sign);
            });
        }
        self.by_lanes((dst, size), reads, |asm, lane| {
            asm.read_lane(X, src, (size.halved(), first + lane), sign);
            X
        });
    }

    pub(super) fn pair_extend_mul(
        &mut self,
        (which, sign): (Half, Sign),
        size: Size,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        let (reads, first) = widened(which, size, sources);
        self.by_lanes((dst, size), reads, |asm, lane| {
            asm.multiply_lanes(X, sources, (size.halved(), first + lane), sign)
        });
    }

    pub(super) fn pair_narrow(
        &mut self,
        sign: Sign,
        size: Size,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        let values = 1 << lane_bits(size);
        let lowest = if sign == Sign::Signed { -values / 2 } else { 0 };
        let (floor, ceiling) = (Y, MASK);
        self.load_immediate(floor, lowest);
        self.load_immediate(ceiling, lowest + values - 1);
        let (wide, count) = (Size::from_log2(size as u32 + 1), lanes_per_half(size));
        self.by_lanes((dst, size), sources.map(Into::into), |asm, lane| {
            asm.read_lane(X, sources[lane / count], (wide, lane % count), Sign::Signed);
            asm.clamp_lane(Test(BGE, X, floor), floor);
            asm.clamp_lane(Test(BGE, ceiling, X), ceiling);
            X
        });
    }
}
