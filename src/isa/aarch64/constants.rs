//! Constants. An integer is built from immediates. A float or a vector that is no immediate comes from
//! a pool at the end of the function, unless that is out of reach.

use super::Assembler;
use super::encoding::*;
use super::labels::Reach;
use super::registers::*;
use crate::compiler::{Fpr, Gpr, Size, Width};

use Width::{W32, W64};

/// The 16-bit pieces of a number that are not zero, each with its shift.
fn pieces(bits: u64) -> impl Iterator<Item = (u16, u32)> {
    let all = [0, 16, 32, 48].into_iter().map(move |shift| ((bits >> shift) as u16, shift));
    all.filter(|&(piece, _)| piece != 0)
}

impl Assembler<'_> {
    /// Overwrites no register but `dst`, and keeps the flags.
    #[inline(always)]
    pub(super) fn load_immediate(&mut self, width: Width, dst: Gpr, value: i64) {
        match u16::try_from(value) {
            Ok(small) => self.emit(MOVZ, (W32, dst, small, 0)),
            Err(_) => self.load_large(width, dst, value as u64),
        }
    }

    fn load_large(&mut self, width: Width, dst: Gpr, value: u64) {
        // Writing 32 bits clears the rest.
        let width = if value >> 32 == 0 { W32 } else { width };
        let mask = u64::MAX >> (64 - width.bits());
        let (value, complement) = (value & mask, !value & mask);
        let (plain, inverted) = (pieces(value).count(), pieces(complement).count());
        if plain.min(inverted) > 1
            && let Some(mask) = BitMask::new(value, width)
        {
            return self.emit(ORR_I, (width, dst, ZERO, mask));
        }
        let (first, changed) = if inverted < plain { (MOVN, complement) } else { (MOVZ, value) };
        let mut pieces = pieces(changed);
        let (piece, shift) = pieces.next().unwrap_or_default();
        self.emit(first, (width, dst, piece, shift));
        pieces.for_each(|(_, shift)| self.emit(MOVK, (width, dst, (value >> shift) as u16, shift)));
    }

    /// May overwrite `SCRATCH`, as may [`Self::load_vector_constant`].
    pub(super) fn load_float(&mut self, width: Width, dst: Fpr, bits: u64) {
        if bits == 0 {
            self.load_vector_constant(dst, 0);
        } else if let Some(small) = SmallFloat::new(bits, width) {
            self.emit(FMOV_I, (width, dst, small));
        } else if pieces(bits).count() == 1 || self.builds_constants {
            self.load_immediate(width, SCRATCH, bits as i64);
            self.float_from_bits(width, dst, SCRATCH);
        } else {
            self.load_literal(if width == W32 { LDR_S } else { LDR_D }, dst, bits.into(), 8);
        }
    }

    pub(super) fn load_vector_constant(&mut self, dst: Fpr, bits: u128) {
        if let Some(pattern) = VectorPattern::new(bits) {
            self.emit(MOVI, (dst, pattern));
        } else if self.builds_constants {
            for lane in 0..2 {
                self.load_immediate(W64, SCRATCH, (bits >> (64 * lane)) as i64);
                self.emit(INS_INT, (Size::B8, dst, lane, SCRATCH));
            }
        } else {
            self.load_literal(LDR_Q, dst, bits, 16);
        }
    }

    fn load_literal(&mut self, load: Literal, dst: Fpr, bits: u128, bytes: usize) {
        let label = self.buffers.pool.label(bits, bytes, || self.buffers.labels.add());
        self.refer_to(label, Reach::Literal);
        self.emit(load, (dst, 0));
    }

    /// Entries are aligned to 8 bytes.
    pub(super) fn write_pool(&mut self) {
        let super::Buffers { pool, labels, data, .. } = &mut self.buffers;
        data.extend(pool.write(&mut self.code, 8, |label, offset| labels.place(label, offset)));
    }
}
