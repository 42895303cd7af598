//! Vector loads, stores and constants.
//!
//! Guest memory is accessed as bytes, because wider elements may fault when misaligned. Slots and
//! constants are aligned to 8 bytes, so any shape will do for them.

use super::*;
use crate::compiler::simd::{VectorLoad, splat_bits};
use crate::compiler::{Address, Gpr, Operand, Sign, Width};
use crate::isa::riscv64::registers::{SCRATCH, SCRATCH2};

/// The lane, sign-extended, if every lane of this size is the same.
pub(super) fn as_splat(bits: u128, size: Size) -> Option<i64> {
    let unused = 64 - lane_bits(size);
    (splat_bits(size, bits as u64) == bits).then_some((bits as i64) << unused >> unused)
}

/// The value as the immediate of a `.vi` instruction, if it fits.
pub(super) fn as_immediate(value: i64) -> Option<i32> {
    i32::try_from(value).ok().filter(|&value| SIMM5.fits(value))
}

impl Assembler<'_> {
    pub(in super::super) fn load_vector(&mut self, dst: Vr, from: Address) {
        let address = self.resolve_fully(from);
        self.load_aligned(dst, address);
    }

    fn load_aligned(&mut self, dst: Vr, address: Gpr) {
        let size = self.any_shape();
        self.emit([VLE8_V, VLE16_V, VLE32_V, VLE64_V][size as usize], (dst, address));
    }

    pub(in super::super) fn store_vector(&mut self, to: Address, src: Vr) {
        let address = self.resolve_fully(to);
        let size = self.any_shape();
        self.emit([VSE8_V, VSE16_V, VSE32_V, VSE64_V][size as usize], (src, address));
    }

    /// Keeps the current shape if the constant is a splat in it.
    pub(in super::super) fn rvv_constant(&mut self, dst: Vr, bits: u128) {
        let current = self.vector.configuration.map_or(Size::B4, |(size, _)| size);
        let sizes = [current, Size::B1, Size::B2, Size::B4, Size::B8];
        let splat = sizes.into_iter().find_map(|size| Some((size, as_splat(bits, size)?)));
        let Some((size, lane)) = splat else { return self.load_from_pool(dst, bits) };
        self.shape(size);
        if let Some(lane) = as_immediate(lane) {
            self.emit(VMV_V_I, (dst, lane));
        } else {
            self.load_immediate(SCRATCH, lane);
            self.emit(VMV_V_X, (dst, SCRATCH));
        }
    }

    pub(super) fn load_from_pool(&mut self, dst: Vr, bits: u128) {
        self.upper_address_of_constant(SCRATCH, bits, 16);
        self.emit_long(ADDI, (SCRATCH, SCRATCH, 0));
        self.load_aligned(dst, SCRATCH);
    }

    pub(in super::super) fn rvv_load(&mut self, op: VectorLoad, dst: Vr, from: Address) {
        match op {
            VectorLoad::Whole => self.load_bytes(dst, from, Span::Whole),
            VectorLoad::Extend(size, sign) => {
                self.load_bytes(T0, from, Span::Half);
                self.extend_lanes(size, sign, dst, T0);
            }
            VectorLoad::Splat(size) => {
                self.load_narrow(SCRATCH2, from, size, Sign::Signed, Width::W64);
                self.shape(size);
                self.emit(VMV_V_X, (dst, SCRATCH2));
            }
            VectorLoad::Zero(size) => {
                self.shape(size);
                self.emit(VMV_V_I, (T1, 0));
                self.rvv_load_lane((size, 0), dst, T1, from);
            }
        }
    }

    fn load_bytes(&mut self, dst: Vr, from: Address, span: Span) {
        let address = self.resolve_fully(from);
        self.configure(Size::B1, span);
        self.emit(VLE8_V, (dst, address));
    }

    pub(in super::super) fn rvv_store(&mut self, to: Address, src: Vr) {
        let address = self.resolve_fully(to);
        self.shape(Size::B1);
        self.emit(VSE8_V, (src, address));
    }

    pub(in super::super) fn rvv_load_lane(
        &mut self,
        lane: (Size, u8),
        dst: Vr,
        src: Vr,
        from: Address,
    ) {
        self.load_narrow(SCRATCH2, from, lane.0, Sign::Signed, Width::W64);
        self.rvv_replace_lane(lane, dst, src, SCRATCH2.into());
    }

    pub(in super::super) fn rvv_store_lane(&mut self, lane: (Size, u8), to: Address, src: Vr) {
        self.rvv_extract_lane(lane, Sign::Signed, SCRATCH2.into(), src);
        self.store_int(to, Operand::Register(SCRATCH2), lane.0);
    }
}
