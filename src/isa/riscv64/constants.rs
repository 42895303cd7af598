//! Constants: built from immediates where that is short, and otherwise loaded from a pool at the
//! end of the function.

use super::encoding::*;
use super::registers::*;
use super::{Assembler, by_width};
use crate::compiler::{Fpr, Gpr, Width};

/// A number as a 32-bit one, and the shift that restores it: to the left if positive, and
/// logically to the right if negative.
fn as_shifted(value: i64) -> Option<(i32, i32)> {
    let (trailing, leading) = (value.trailing_zeros(), value.leading_zeros());
    let ones_shifted_in = value << leading | ((1u64 << leading) - 1) as i64;
    let candidates = [(value >> trailing, trailing as i32), (ones_shifted_in, -(leading as i32))];
    candidates.into_iter().find_map(|(base, shift)| Some((i32::try_from(base).ok()?, shift)))
}

impl Assembler<'_> {
    /// Overwrites no register but `dst`.
    #[inline(always)]
    pub(super) fn load_immediate(&mut self, dst: Gpr, value: i64) {
        match i32::try_from(value) {
            Ok(small) if IMM12.fits(small) => self.emit(ADDI, (dst, ZERO, small)),
            Ok(word) => self.load_word(dst, word),
            Err(_) => self.load_doubleword(dst, value),
        }
    }

    fn load_word(&mut self, dst: Gpr, value: i32) {
        let (upper, lower) = split_upper(value);
        self.emit(LUI, (dst, upper));
        if lower != 0 {
            self.emit(ADDIW, (dst, dst, lower));
        }
    }

    fn load_doubleword(&mut self, dst: Gpr, value: i64) {
        if let Some((base, shift)) = as_shifted(value) {
            self.load_immediate(dst, base.into());
            self.emit(if shift > 0 { SLLI } else { SRLI }, (dst, dst, shift.abs()));
        } else {
            self.upper_address_of_constant(dst, u128::from(value as u64), 8);
            self.emit_long(LD, (dst, 0, dst));
        }
    }

    pub(super) fn load_float(&mut self, dst: Fpr, bits: i64, width: Width) {
        let bits = by_width(width, i64::from(bits as i32), bits);
        let is_short = |bits| as_shifted(bits).is_some_and(|(base, _)| IMM12.fits(base));
        if bits == 0 {
            self.float_from_bits(width, dst, ZERO);
        } else if width == Width::W32 || is_short(bits) {
            self.load_immediate(SCRATCH, bits);
            self.float_from_bits(width, dst, SCRATCH);
        } else {
            self.upper_address_of_constant(SCRATCH, u128::from(bits as u64), 8);
            self.emit_long(FLD, (dst, 0, SCRATCH));
        }
    }

    /// The number is exact in either width.
    pub(super) fn load_number(&mut self, dst: Fpr, number: f64, width: Width) {
        let bits = by_width(width, (number as f32).to_bits().into(), number.to_bits());
        self.load_float(dst, bits as i64, width);
    }

    /// An `auipc` toward a constant in the pool; see [`Self::upper_address_of`].
    pub(super) fn upper_address_of_constant(&mut self, dst: Gpr, bits: u128, size: usize) {
        let label = self.pool.label(bits, size, || self.labels.add());
        self.upper_address_of(dst, label);
    }

    /// Entries are aligned to 8 bytes.
    pub(super) fn write_pool(&mut self) {
        self.data.extend(
            self.pool.write(&mut self.code, 8, |label, offset| self.labels.place(label, offset)),
        );
    }
}
