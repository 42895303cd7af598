//! `i8x16.shuffle` and `i8x16.swizzle`.

use super::*;
use crate::isa::riscv64::registers::{MASK, SCRATCH};

/// The widest lanes that the shuffle moves whole.
fn widest_lanes(bytes: [u8; 16]) -> Size {
    let moves_whole = |size: &Size| {
        let is_whole = |lane: &[u8]| {
            usize::from(lane[0]) % lane.len() == 0 && lane.windows(2).all(|b| b[1] == b[0] + 1)
        };
        bytes.chunks(size.bytes() as usize).all(is_whole)
    };
    [Size::B8, Size::B4, Size::B2].into_iter().find(moves_whole).unwrap_or(Size::B1)
}

impl Assembler<'_> {
    /// A gather reads up to VLMAX, so it gives zero for an index of 16 only where VLEN is 128.
    pub(super) fn swizzle(&mut self, dst: Vr, table: Vr, indices: Vr) {
        self.shape(Size::B1);
        self.emit(VMSGTU_VI, (MASK, indices, 15));
        self.emit(VRGATHER_VV, (T0, table, indices));
        self.emit(VMERGE_VIM, (dst, T0, 0));
    }

    pub(in super::super) fn rvv_shuffle(&mut self, bytes: [u8; 16], dst: Vr, [a, b]: [Vr; 2]) {
        let size = widest_lanes(bytes);
        let count = lane_count(size);
        let source_of = |lane: i32| i32::from(bytes[(lane << size as i32) as usize]) >> size as i32;
        let first = source_of(0);
        let all = |rule: &dyn Fn(i32) -> bool| (0..count).all(rule);
        let wrap = if a == b { count } else { 2 * count };

        if all(&|lane| source_of(lane) == lane) {
            return self.move_vector(dst, a);
        }
        if all(&|lane| source_of(lane) % count == lane) {
            let from_second = (0..count).map(|lane| (source_of(lane) / count) << lane).sum::<i32>();
            return self.blend(size, from_second, dst, [a, b]);
        }
        self.shape(size);
        if all(&|lane| source_of(lane) == first) {
            self.apart_from(&[a], dst, size, |masm, dst| masm.emit(VRGATHER_VI, (dst, a, first)));
        } else if all(&|lane| source_of(lane) == (first + lane) % wrap) {
            // What slides down from past the last lane is overwritten by what slides up.
            self.apart_from(&[b], dst, size, |masm, dst| {
                masm.emit(VSLIDEDOWN_VI, (dst, a, first));
                masm.emit(VSLIDEUP_VI, (dst, b, count - first));
            });
        } else {
            let index = |lane: i32| (source_of(lane) as u128) << (lane * lane_bits(size));
            self.load_from_pool(T0, (0..count).map(index).sum());
            self.apart_from(&[a, b], dst, size, |masm, dst| masm.gather(count, dst, [a, b]));
        }
    }

    fn blend(&mut self, size: Size, from_second: i32, dst: Vr, [a, b]: [Vr; 2]) {
        self.shape(size.max(Size::B2));
        if SIMM5.fits(from_second) {
            self.emit(VMV_V_I, (MASK, from_second));
        } else {
            self.load_immediate(SCRATCH, from_second.into());
            self.emit(VMV_S_X, (MASK, SCRATCH));
        }
        self.shape(size);
        self.emit(VMERGE_VVM, (dst, a, b));
    }

    /// The indices are in `T0`.
    fn gather(&mut self, count: i32, dst: Vr, [a, b]: [Vr; 2]) {
        self.emit(VRGATHER_VV, (dst, a, T0));
        if a != b {
            self.emit(VMSGTU_VI, (MASK, T0, count - 1));
            self.emit(VADD_VI, (T0, T0, -count));
            self.emit(Masked(VRGATHER_VV), (dst, b, T0));
        }
    }
}
