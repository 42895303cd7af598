//! Single lanes. One of eight bytes is a D register, and the others pass through a general-purpose one.

use super::*;
use Size::{B4, B8};

/// The D register that has a vector's lane, and the lane's place there.
pub fn locate((size, lane): (Size, u8), vector: Fpr) -> Lane {
    let in_half = 8 >> size as u8;
    Lane(size, Fpr(vector.0 + lane / in_half), lane % in_half)
}

impl Assembler<'_> {
    /// Loads into a scratch register, and returns that.
    pub(super) fn load_lane(&mut self, size: Size, from: Address) -> LiftoffRegister {
        if size == B8 {
            self.load(T.into(), from, ValueKind::F64);
            return T.into();
        }
        self.load_narrow(SCRATCH, from, size, Sign::Unsigned, Width::W32);
        SCRATCH.into()
    }

    pub(super) fn store_lane(&mut self, lane @ (size, _): (Size, u8), to: Address, src: Fpr) {
        if size == B8 {
            return self.store(to, locate(lane, src).1.into(), ValueKind::F64);
        }
        self.extract_lane(lane, Sign::Unsigned, SCRATCH.into(), src);
        self.store_low(to, SCRATCH, size);
    }

    pub(super) fn splat(&mut self, size: Size, dst: Fpr, scalar: LiftoffRegister) {
        if size == B8 {
            self.replace_lane((B8, 0), dst, dst, scalar);
            self.move_register(half(dst, Half::High).into(), dst.into());
        } else if scalar.is(RegClass::Gp) {
            self.emit(VDUP, (size, dst, scalar.gp()));
        } else {
            self.emit(VDUP_LANE, (dst, Lane(B4, scalar.fp(), 0)));
        }
    }

    pub(super) fn extract_lane(
        &mut self,
        lane: (Size, u8),
        sign: Sign,
        dst: LiftoffRegister,
        src: Fpr,
    ) {
        let lane @ Lane(size, half, place) = locate(lane, src);
        match (dst.class(), size, sign) {
            (RegClass::GpPair, ..) => {
                self.emit(VMOV_FROM_DOUBLE, (dst.low().gp(), dst.high().gp(), half))
            }
            (RegClass::Fp, ..) => {
                self.move_register(dst, half.into());
                if place == 1 {
                    self.emit(VMOV, (Scalar::single(dst.fp(), 0), Scalar::single(dst.fp(), 1)));
                }
            }
            (_, B4, _) => self.emit(VMOV_FROM_WORD, (dst.gp(), lane)),
            (_, _, Sign::Signed) => self.emit(VMOV_FROM_SIGNED, (dst.gp(), lane)),
            (_, _, Sign::Unsigned) => self.emit(VMOV_FROM_UNSIGNED, (dst.gp(), lane)),
        }
    }

    /// A float is taken out first, since it may be a half of `dst`.
    pub(super) fn replace_lane(
        &mut self,
        lane: (Size, u8),
        dst: Fpr,
        src: Fpr,
        mut scalar: LiftoffRegister,
    ) {
        let lane @ Lane(size, half, _) = locate(lane, dst);
        if scalar.is(RegClass::Fp) && (size == B4 || dst != src) {
            let safe = if size == B4 { SCRATCH.into() } else { T.into() };
            self.move_register(safe, scalar);
            scalar = safe;
        }
        self.move_vector(dst, src);
        match scalar.class() {
            RegClass::Gp => self.emit(VMOV_TO_LANE, (lane, scalar.gp())),
            RegClass::GpPair => {
                self.emit(VMOV_TO_DOUBLE, (half, scalar.low().gp(), scalar.high().gp()))
            }
            _ => self.move_register(half.into(), scalar),
        }
    }
}
