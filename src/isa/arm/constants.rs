//! Constants. Integers and singles are built from immediates. Most doubles and vectors come from a pool
//! at the end of the function.

use super::Assembler;
use super::encoding::*;
use super::labels::Reach;
use super::registers::*;
use crate::compiler::simd::splat_bits;
use crate::compiler::*;
use crate::vm::ValueKind;

/// Immediates that add up to a number, from the lowest.
pub fn pieces(mut rest: u32) -> impl Iterator<Item = Second> {
    std::iter::from_fn(move || {
        let piece = rest & 0xff_u32.checked_shl(rest.trailing_zeros() & !1)?;
        rest -= piece;
        Some(Second::of(piece))
    })
}

impl Assembler<'_> {
    /// Overwrites no register but `dst`, and keeps the flags.
    pub(super) fn load_immediate(&mut self, dst: Gpr, value: i32) {
        if let Some(small) = Second::immediate(value as u32) {
            return self.emit(MOV, (dst, small));
        } else if let Some(complement) = Second::immediate(!value as u32) {
            return self.emit(MVN, (dst, complement));
        }
        self.emit(MOVW, (dst, value as u16));
        if let high @ 1.. = (value >> 16) as u16 {
            self.emit(MOVT, (dst, high));
        }
    }

    /// Likewise. `src` is read once, by the first instruction.
    pub(super) fn add_immediate(&mut self, dst: Gpr, mut src: Gpr, addend: i32) {
        if addend == 0 && dst != src {
            return self.emit(MOV, (dst, src.into()));
        }
        for piece in pieces(addend.unsigned_abs()) {
            self.emit(if addend < 0 { SUB } else { ADD }, (dst, src, piece));
            src = dst;
        }
    }

    /// The number as an operand, in `temp` if it must be.
    #[inline(always)]
    pub(super) fn immediate(&mut self, value: i32, temp: Gpr) -> Second {
        Second::immediate(value as u32).unwrap_or_else(|| {
            self.load_immediate(temp, value);
            temp.into()
        })
    }

    /// Any integer as an operand, in `SCRATCH` if it must be. The flags stay.
    #[inline(always)]
    pub(super) fn second(&mut self, operand: Operand) -> Second {
        match operand {
            Operand::Register(register) => register.into(),
            Operand::Immediate(value) => self.immediate(value, SCRATCH),
            Operand::Memory(from) => {
                self.load_word(SCRATCH, from);
                SCRATCH.into()
            }
        }
    }

    #[inline(always)]
    pub(super) fn load_constant(&mut self, dst: LiftoffRegister, bits: i64, kind: ValueKind) {
        if dst.is(RegClass::Fp) {
            return self.load_float(Scalar::new(Width::of(kind), dst.fp()), bits as u64);
        }
        self.load_immediate(dst.low().gp(), bits as i32);
        if dst.is_pair() {
            self.load_immediate(dst.high().gp(), (bits >> 32) as i32);
        }
    }

    /// May overwrite `SCRATCH`, as may [`Self::load_vector_constant`]. The flags stay.
    pub(super) fn load_float(&mut self, dst: Scalar, bits: u64) {
        if let Some(small) = small_float(bits, dst.width) {
            self.emit(VMOV_SMALL, (dst, small));
        } else if dst.width == Width::W32 || bits == 0 {
            self.load_immediate(SCRATCH, bits as i32);
            self.fill_with_scratch(dst);
        } else {
            self.point_at_constant(bits.into(), 8);
            self.emit(VLDR, (dst, Address::new(SCRATCH, 0)));
        }
    }

    /// Copies `SCRATCH` to each word of a float.
    pub(super) fn fill_with_scratch(&mut self, dst: Scalar) {
        match dst.width {
            Width::W32 => self.emit(VMOV_TO_SINGLE, (dst, SCRATCH)),
            Width::W64 => self.emit(VMOV_TO_DOUBLE, (dst.top_word().1, SCRATCH, SCRATCH)),
        }
    }

    pub(super) fn load_vector_constant(&mut self, dst: Fpr, bits: u128) {
        if bits == splat_bits(Size::B1, bits as u64) {
            self.emit(VMOV_BYTES, (dst, bits as u8));
        } else if bits == splat_bits(Size::B4, bits as u64) {
            self.load_immediate(SCRATCH, bits as i32);
            self.emit(VDUP, (Size::B4, dst, SCRATCH));
        } else {
            self.point_at_constant(bits, 16);
            self.emit(ADD, (SCRATCH, SCRATCH, Second::byte_of_words(0)));
            self.emit(VLD1, (dst, SCRATCH));
        }
    }

    /// Puts a constant's address in `SCRATCH`, less the low byte of its distance in words. That goes into
    /// the next instruction.
    fn point_at_constant(&mut self, bits: u128, bytes: usize) {
        let label = self.buffers.pool.label(bits, bytes, || self.buffers.labels.add());
        let additions = 1 + u32::from(self.has_far_pool);
        self.refer_to(label, Reach::Bytes(additions + 1));
        for (place, base) in (1..=additions).rev().zip([PC, SCRATCH]) {
            self.emit(ADD, (SCRATCH, base, Second::byte_of_words(place)));
        }
    }

    pub(super) fn write_pool(&mut self) {
        let super::Buffers { pool, labels, data, .. } = &mut self.buffers;
        data.extend(pool.write(&mut self.code, 4, |label, offset| labels.place(label, offset)));
    }
}
