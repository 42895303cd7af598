//! Between vectors and scalars: splats, single lanes and reductions.

use super::*;
use crate::compiler::{Gpr, LaneTest, LiftoffRegister, RegClass, Sign, Width};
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

    /// Counts the lanes that decide the test: for `any_true` those that are not zero, and for
    /// `all_true` those that are.
    pub(in super::super) fn rvv_count_lanes(&mut self, test: LaneTest, dst: Gpr, src: Vr) {
        if let LaneTest::AllTrue(size) = test {
            self.shape(size);
            self.emit(VMSEQ_VI, (MASK, src, 0));
        } else {
            self.any_shape();
            self.emit(VMSNE_VI, (MASK, src, 0));
        }
        self.emit(VCPOP_M, (dst, MASK));
    }

    pub(in super::super) fn rvv_bitmask(&mut self, size: Size, dst: Gpr, src: Vr) {
        self.shape(size);
        self.emit(VMSLE_VI, (MASK, src, -1));
        self.shape(size.max(Size::B2));
        self.emit(VMV_X_S, (dst, MASK));
        // A mask's bits past the last lane are undefined.
        self.keep_low_bits(dst, dst, lane_count(size));
    }
}
