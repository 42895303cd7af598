//! Computes a pair half by half and a half lane by lane, however destination and sources overlap.

use super::{SPARE, X};
use crate::compiler::simd::splat_bits;
use crate::compiler::{Gpr, LiftoffRegister, RegClass, RegList, Sign, Size, Width};
use crate::isa::riscv64::Assembler;
use crate::isa::riscv64::encoding::*;
use crate::isa::riscv64::registers::{FP_SCRATCH2, RA};

/// The registers that the low and the high half of a result are computed from.
pub type Reads = [RegList; 2];

/// Half 0 is the low one.
pub fn half(pair: LiftoffRegister, index: usize) -> LiftoffRegister {
    if index == 0 { pair.low() } else { pair.high() }
}

/// What an operation reads if no lane crosses from one half to the other.
pub fn same_half<const N: usize>(sources: [LiftoffRegister; N]) -> Reads {
    [0, 1].map(|index| sources.iter().fold(RegList::EMPTY, |all, &s| all | half(s, index).into()))
}

pub fn lane_bits(size: Size) -> i32 {
    8 << size as i32
}

pub fn lanes_per_half(size: Size) -> usize {
    8 >> size as usize
}

/// The half that has a lane, and the lane's lowest bit in it.
pub fn locate(size: Size, lane: usize) -> (usize, i32) {
    let count = lanes_per_half(size);
    (lane / count, (lane % count) as i32 * lane_bits(size))
}

impl Assembler<'_> {
    /// Calls `compute` with a destination and an index for each half. It must allow that destination
    /// to be among its own `reads`.
    pub(super) fn by_halves(
        &mut self,
        dst: LiftoffRegister,
        reads: Reads,
        mut compute: impl FnMut(&mut Self, LiftoffRegister, usize),
    ) {
        let (low, high) = (dst.low(), dst.high());
        // If each half overwrites a source of the other, one waits in a register that no lowering
        // uses. The return address is in the frame, and a helper's registers never cross.
        let parking = if low.is(RegClass::Gp) { RA.into() } else { FP_SCRATCH2.into() };
        let (order, low_result) = match (reads[1].overlaps(low), reads[0].overlaps(high)) {
            (false, _) => ([0, 1], low),
            (true, false) => ([1, 0], low),
            (true, true) => ([0, 1], parking),
        };
        for index in order {
            compute(self, [low_result, high][index], index);
        }
        self.move_value(low, low_result);
    }

    /// [`Self::by_halves`] for integer pairs, where each half comes from that half of the sources.
    pub(super) fn by_gp_halves<const N: usize>(
        &mut self,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; N],
        mut compute: impl FnMut(&mut Self, Gpr, [Gpr; N]),
    ) {
        self.by_halves(dst, same_half(sources), |asm, dst, index| {
            compute(asm, dst.gp(), sources.map(|source| half(source, index).gp()));
        });
    }

    /// Calls `compute` with the number of each lane. It returns a register that has the lane in its
    /// low bits, and leaves `SPARE` alone.
    pub(super) fn by_lanes(
        &mut self,
        (dst, size): (LiftoffRegister, Size),
        reads: Reads,
        mut compute: impl FnMut(&mut Self, usize) -> Gpr,
    ) {
        let count = lanes_per_half(size);
        self.by_halves(dst, reads, |asm, dst, index| {
            for lane in 0..count {
                let value = compute(asm, index * count + lane);
                asm.append_bits(dst.gp(), lane as i32 * lane_bits(size), value, lane_bits(size));
            }
        });
    }

    /// Shifts the low `bits` of `value` into `SPARE` from the top, where `filled` bits are already.
    /// The piece that completes the word puts it in `dst`. This overwrites `X`.
    pub(super) fn append_bits(&mut self, dst: Gpr, filled: i32, value: Gpr, bits: i32) {
        if bits == 64 {
            self.mv(dst, value);
        } else if filled == 0 {
            self.emit(SLLI, (SPARE, value, 64 - bits));
        } else {
            self.emit(SLLI, (X, value, 64 - bits));
            self.emit(SRLI, (SPARE, SPARE, bits));
            self.emit(ADD, (if filled + bits == 64 { dst } else { SPARE }, SPARE, X));
        }
    }

    /// Extends a lane to 64 bits.
    pub(super) fn read_lane(
        &mut self,
        dst: Gpr,
        pair: LiftoffRegister,
        (size, lane): (Size, usize),
        sign: Sign,
    ) {
        let (index, position) = locate(size, lane);
        let (src, unused) = (half(pair, index).gp(), 64 - lane_bits(size));
        let shift_down = if sign == Sign::Signed { SRAI } else { SRLI };
        if position == 0 {
            self.extend(dst, src, size, sign, Width::W64);
        } else if position == unused {
            self.emit(shift_down, (dst, src, unused));
        } else {
            self.emit(SLLI, (dst, src, unused - position));
            self.emit(shift_down, (dst, dst, unused));
        }
    }

    /// A register with a lane in its low bits and anything above them: the half's own, or `temp`.
    pub(super) fn peek_lane(
        &mut self,
        temp: Gpr,
        pair: LiftoffRegister,
        (size, lane): (Size, usize),
    ) -> Gpr {
        let (index, position) = locate(size, lane);
        if position == 0 {
            return half(pair, index).gp();
        }
        self.emit(SRLI, (temp, half(pair, index).gp(), position));
        temp
    }

    /// Puts a constant in each lane of one register.
    pub(super) fn load_lanes(&mut self, dst: Gpr, size: Size, lane: u64) {
        self.load_immediate(dst, splat_bits(size, lane) as i64);
    }
}
