//! Moves lanes between vectors, scalars and memory.

use super::*;
use crate::isa::x64::registers::scratch;
use Size::{B1, B2, B4, B8};

fn register_width(size: Size) -> Width {
    if size == B8 { Width::W64 } else { Width::W32 }
}

impl Assembler<'_> {
    pub(super) fn load_vector(&mut self, op: VectorLoad, dst: Fpr, from: Address) {
        match op {
            VectorLoad::Whole => self.load_float(dst, from, ValueKind::V128),
            VectorLoad::Extend(size, sign) => {
                self.vector_unary(PMOVX.of(sign, size.halved()), dst.0, from)
            }
            VectorLoad::Zero(size) => self.load_float(dst, from, register_width(size).float()),
            VectorLoad::Splat(B8) => self.vector_unary(MOVDDUP, dst.0, from),
            VectorLoad::Splat(size) if self.is_v3() => {
                self.vector_unary(VPBROADCAST.of(size), dst.0, from)
            }
            VectorLoad::Splat(B4) => {
                self.load_float(dst, from, ValueKind::F32);
                self.splat_first_lane(B4, dst, dst);
            }
            VectorLoad::Splat(size) => {
                let scratch = scratch();
                self.load_narrow(*scratch, from, size, Sign::Unsigned, Width::W32);
                self.splat_integer(size, dst, *scratch);
            }
        }
    }

    pub(super) fn splat_integer(&mut self, size: Size, dst: Fpr, scalar: Gpr) {
        self.float_from_bits(register_width(size), dst, scalar);
        self.splat_first_lane(size, dst, dst);
    }

    pub(super) fn splat_first_lane(&mut self, size: Size, dst: Fpr, src: Fpr) {
        match size {
            B8 => self.vector_unary(MOVDDUP, dst.0, src),
            B4 => self.unary_with(PSHUFD, dst, src, 0),
            _ if self.is_v3() => self.vector_unary(VPBROADCAST.of(size), dst.0, src),
            B2 => self.with_lanes(PSHUFB, dst, src, (B2, 0x0100)),
            B1 => self.with_lanes(PSHUFB, dst, src, ZEROS),
        }
    }

    pub(super) fn extract_integer(
        &mut self,
        (size, lane): (Size, u8),
        sign: Sign,
        dst: Gpr,
        src: Fpr,
    ) {
        if lane == 0 {
            self.float_to_bits(register_width(size), dst, src);
        } else {
            self.unary_with(PEXTR.of(size), src, dst, lane);
        }
        if size < B4 && (lane == 0 || sign == Sign::Signed) {
            self.extend(dst, dst, size, sign, Width::W32);
        }
    }

    /// A scalar's register may have anything in its other lanes.
    pub(super) fn extract_float(&mut self, (width, lane): (Width, u8), dst: Fpr, src: Fpr) {
        match width {
            _ if lane == 0 => self.move_float(dst, src),
            Width::W32 => self.unary_with(PSHUFD, dst, src, lane),
            Width::W64 => self.unary_with(PSHUFD, dst, src, 0b11_10_11_10),
        }
    }

    /// From memory or a general-purpose register.
    pub(super) fn insert_lane(&mut self, (size, lane): (Size, u8), dst: Fpr, src: Fpr, value: Rm) {
        self.vector_mixed(PINSR.of(size), dst, src, value);
        self.byte(lane);
    }

    pub(super) fn insert_float(
        &mut self,
        (width, lane): (Width, u8),
        dst: Fpr,
        src: Fpr,
        scalar: Fpr,
    ) {
        match (width, lane) {
            (Width::W32, _) => self.vector_with(INSERTPS, dst, src, scalar, lane << 4),
            (Width::W64, 0) => self.vector(MOVSD, dst, src, scalar),
            (Width::W64, _) => self.vector(punpck(Half::Low, B8), dst, src, scalar),
        }
    }
}
