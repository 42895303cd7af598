//! Single lanes, and what all lanes together come to.
//!
//! A lane goes to or from memory through the bottom of a register: such a load or store has every
//! form of address, and one that names a lane has none.

use super::super::registers::SCRATCH;
use super::*;
use Size::{B1, B2, B4, B8};
use Width::W64;

impl Assembler<'_> {
    pub(super) fn load_lanes(&mut self, op: VectorLoad, dst: Fpr, from: Address) {
        let load = match op {
            VectorLoad::Whole => Access::LOAD_VECTOR,
            VectorLoad::Extend(..) => Access::load(B8).float(),
            VectorLoad::Splat(size) | VectorLoad::Zero(size) => Access::load(size).float(),
        };
        self.access_any(load, dst.into(), from);
        match op {
            VectorLoad::Whole | VectorLoad::Zero(_) => {}
            VectorLoad::Splat(size) => self.emit(DUP_LANE, (size, dst, dst, 0)),
            VectorLoad::Extend(size, sign) => {
                self.lanes_unary(LaneUnary::Extend(Half::Low, sign), size, dst, dst);
            }
        }
    }

    pub(super) fn store_lane(&mut self, (size, lane): (Size, u8), to: Address, mut src: Fpr) {
        if lane != 0 {
            self.emit(DUP_SCALAR, (size, T, src, lane));
            src = T;
        }
        self.access_any(Access::store(size).float(), src.into(), to);
    }

    pub(super) fn replace_lane(
        &mut self,
        (size, lane): (Size, u8),
        dst: Fpr,
        src: Fpr,
        scalar: LiftoffRegister,
    ) {
        if scalar.is(RegClass::Gp) {
            self.move_vector(dst, src);
            self.emit(INS_INT, (size, dst, lane, scalar.gp()));
        } else {
            self.copy_lane(size, dst, (src, lane), (scalar.fp(), 0));
        }
    }

    /// `dst` is `vector` with one lane from `source`.
    pub(super) fn copy_lane(
        &mut self,
        size: Size,
        dst: Fpr,
        (vector, lane): (Fpr, u8),
        (source, source_lane): (Fpr, u8),
    ) {
        let result = if dst == source && dst != vector { U } else { dst };
        self.move_vector(result, vector);
        self.emit(INS_LANE, (size, result, lane, source, source_lane));
        self.move_vector(dst, result);
    }

    /// Puts a number in `SCRATCH`, and returns whether the test holds if that is zero, or if it is not.
    pub(in super::super) fn test_lanes(&mut self, test: LaneTest, value: Fpr) -> bool {
        match test {
            LaneTest::AnyTrue => self.emit(UMAXP, (B4, T, value, value)),
            LaneTest::AllTrue(B8) => {
                self.emit(CMEQ_ZERO, (B8, T, value));
                self.emit(UMAXP, (B4, T, T, T));
            }
            LaneTest::AllTrue(size) => self.emit(UMINV, (size, T, value)),
        }
        self.float_to_bits(W64, SCRATCH, T);
        test == LaneTest::AllTrue(B8)
    }

    /// Each negative lane keeps a bit of its own, and the lanes are added.
    pub(super) fn bitmask(&mut self, size: Size, dst: Gpr, src: Fpr) {
        if size == B8 {
            self.emit(UMOV, (B8, SCRATCH, src, 0));
            self.emit(UMOV, (B8, dst, src, 1));
            self.shift_by(Shift::RightUnsigned, W64, dst, dst, 63);
            return self.emit(EXTR, (W64, dst, dst, SCRATCH, 63));
        }
        let bits = lane_bits(size) as usize;
        let weights = (0..128 / bits).map(|lane| 1 << (lane % 8) << (lane * bits)).sum();
        self.load_vector_constant(U, weights);
        self.emit(CMLT_ZERO, (size, T, src));
        self.emit(AND_V, (T, T, U));
        if size == B1 {
            // The upper eight bytes become the upper bytes of eight halfwords.
            self.emit(EXT, (U, T, T, 8));
            self.emit(ZIP1, (B1, T, T, U));
        }
        self.emit(ADDV, (size.max(B2), T, T));
        self.float_to_bits(Width::W32, dst, T);
    }
}
