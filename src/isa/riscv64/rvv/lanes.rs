//! Between vectors and scalars: splats, single lanes and reductions.

use super::*;
use crate::compiler::simd::Reduction;
use crate::compiler::{Gpr, LiftoffRegister, RegClass, Sign, Width};
use crate::isa::riscv64::registers::MASK;

impl Assembler<'_> {
    pub(in super::super) fn rvv_splat(&mut self, size: Size, dst: Vr, scalar: LiftoffRegister) {
        self.shape(size);
        if scalar.is(RegClass::Gp) {
            self.emit(VMV_V_X, (dst, scalar.gp()));
        } else {
            self.emit(VFMV_V_F, (dst, scalar.fp()));
        }
    }

    pub(in super::super) fn rvv_extract_lane(
        &mut self,
        (size, lane): (Size, u8),
        sign: Sign,
        dst: LiftoffRegister,
        mut src: Vr,
    ) {
        self.shape(size);
        if lane != 0 {
            self.emit(VSLIDEDOWN_VI, (T0, src, lane.into()));
            src = T0;
        }
        if !dst.is(RegClass::Gp) {
            return self.emit(VFMV_F_S, (dst.fp(), src));
        }
        self.emit(VMV_X_S, (dst.gp(), src));
        if sign == Sign::Unsigned && size < Size::B4 {
            self.extend(dst.gp(), dst.gp(), size, sign, Width::W32);
        }
    }

    /// A merge needs no other `vl`, as a slide would.
    pub(in super::super) fn rvv_replace_lane(
        &mut self,
        (size, lane): (Size, u8),
        dst: Vr,
        src: Vr,
        scalar: LiftoffRegister,
    ) {
        self.shape(size);
        if lane < 4 && size != Size::B1 {
            self.emit(VMV_V_I, (MASK, 1 << lane));
        } else {
            self.emit(VID_V, (T0,));
            self.emit(VMSEQ_VI, (MASK, T0, lane.into()));
        }
        if scalar.is(RegClass::Gp) {
            self.emit(VMERGE_VXM, (dst, src, scalar.gp()));
        } else {
            self.emit(VFMERGE_VFM, (dst, src, scalar.fp()));
        }
    }

    /// In lanes of any size.
    pub(in super::super) fn count_nonzero_lanes(&mut self, dst: Gpr, src: Vr) {
        self.any_shape();
        self.emit(VMSNE_VI, (MASK, src, 0));
        self.emit(VCPOP_M, (dst, MASK));
    }

    pub(in super::super) fn count_zero_lanes(&mut self, size: Size, dst: Gpr, src: Vr) {
        self.shape(size);
        self.emit(VMSEQ_VI, (MASK, src, 0));
        self.emit(VCPOP_M, (dst, MASK));
    }

    pub(in super::super) fn rvv_reduce(&mut self, op: Reduction, dst: Gpr, src: Vr) {
        match op {
            Reduction::AnyTrue => {
                self.count_nonzero_lanes(dst, src);
                self.emit(SLTU, (dst, ZERO, dst));
            }
            Reduction::AllTrue(size) => {
                self.count_zero_lanes(size, dst, src);
                self.emit(SLTIU, (dst, dst, 1));
            }
            Reduction::Bitmask(size) => {
                self.shape(size);
                self.emit(VMSLE_VI, (MASK, src, -1));
                self.shape(size.max(Size::B2));
                self.emit(VMV_X_S, (dst, MASK));
                // A mask's bits past the last lane are undefined.
                self.keep_low_bits(dst, dst, lane_count(size));
            }
        }
    }
}
