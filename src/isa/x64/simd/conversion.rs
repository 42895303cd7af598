//! Conversions between i32 lanes and float lanes. The CPU has only signed ones, which do not saturate.

use super::*;
use Size::{B4, B8};
use Width::{W32, W64};

/// In a double of this size, the low bits of the fraction are an integer.
const TWO_TO_52: f64 = (1u64 << 52) as f64;
const TWO_TO_31: f32 = (1u64 << 31) as f32;

fn singles(value: f32) -> (Size, u64) {
    (B4, value.to_bits().into())
}

fn doubles(value: f64) -> (Size, u64) {
    (B8, value.to_bits())
}

impl Assembler<'_> {
    pub(super) fn lanes_to_float(&mut self, width: Width, sign: Sign, dst: Fpr, src: Fpr) {
        match (width, sign) {
            (W32, Sign::Signed) => self.vector_unary(CVTDQ2PS, dst.0, src),
            (W64, Sign::Signed) => self.vector_unary(CVTDQ2PD, dst.0, src),
            // Both halves of a lane convert exactly, so only their sum rounds.
            (W32, Sign::Unsigned) => {
                self.with_lanes(PAND, T, src, (B4, 0xffff));
                self.shift_lanes((Shift::RightUnsigned, B4), dst, src, 16);
                self.vector_unary(CVTDQ2PS, T.0, T);
                self.vector_unary(CVTDQ2PS, dst.0, dst);
                self.with_lanes(MULP.of(W32), dst, dst, singles(65536.0));
                self.vector(ADDP.of(W32), dst, dst, T);
            }
            (W64, Sign::Unsigned) => {
                self.with_lanes(punpck(Half::Low, B4), dst, src, (B4, TWO_TO_52.to_bits() >> 32));
                self.with_lanes(SUBP.of(W64), dst, dst, doubles(TWO_TO_52));
            }
        }
    }

    pub(super) fn truncate_lanes(&mut self, width: Width, dst: Fpr, src: Fpr) {
        self.vector_unary(if width == W32 { CVTTPS2DQ } else { CVTTPD2DQ }, dst.0, src);
    }

    /// All ones in the lanes of `src` that are at least `limit`.
    fn mark_at_least(&mut self, dst: Fpr, src: Fpr, limit: f32) {
        let limit = self.lanes_of(B4, limit.to_bits().into());
        self.compare_with_predicate(Predicate::NotLess, W32, dst, src, limit);
    }

    pub(super) fn lanes_to_int(
        &mut self,
        width: Width,
        sign: Sign,
        dst: Fpr,
        src: Fpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        match (width, sign) {
            // Inverting the result of an overflow gives the largest integer.
            (W32, Sign::Signed) => {
                self.compare_with_predicate(Predicate::Equal, W32, T, src, src.into());
                self.vector(ANDP.of(W32), dst, src, T);
                self.mark_at_least(T, dst, TWO_TO_31);
                self.truncate_lanes(W32, dst, dst);
                self.vector(PXOR, dst, dst, T);
            }
            // From 2^31 up, the conversion gives just the top bit, and that of the excess the rest.
            (W32, Sign::Unsigned) => {
                let too_large = allocator.temp_fp(self);
                self.with_lanes(MAXP.of(W32), dst, src, ZEROS);
                self.mark_at_least(too_large, dst, 2.0 * TWO_TO_31);
                self.with_lanes(SUBP.of(W32), T, dst, singles(TWO_TO_31));
                self.truncate_lanes(W32, T, T);
                self.truncate_lanes(W32, dst, dst);
                self.with_lanes(PMAX.of(Sign::Signed, B4), T, T, ZEROS);
                self.vector(POR, dst, dst, too_large);
                self.vector(POR, dst, dst, T);
            }
            // The upper limit is zero for a NaN, and `minpd` then takes it.
            (W64, Sign::Signed) => {
                self.compare_with_predicate(Predicate::Equal, W64, T, src, src.into());
                self.with_lanes(ANDP.of(W64), T, T, doubles(i32::MAX.into()));
                self.vector(MINP.of(W64), dst, src, T);
                self.truncate_lanes(W64, dst, dst);
            }
            (W64, Sign::Unsigned) => {
                self.with_lanes(MAXP.of(W64), dst, src, ZEROS);
                self.with_lanes(MINP.of(W64), dst, dst, doubles(u32::MAX.into()));
                self.float_lane_unary(FloatUnary::Round(Rounding::TowardZero), W64, dst, dst);
                self.with_lanes(ADDP.of(W64), dst, dst, doubles(TWO_TO_52));
                let zeros = self.constant(0);
                self.vector_with(SHUFPS, dst, dst, zeros, 0b00_00_10_00);
            }
        }
    }
}
