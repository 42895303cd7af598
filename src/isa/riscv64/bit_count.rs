//! Counting bits: one instruction with Zbb, and a short sequence without a branch otherwise.

use super::encoding::*;
use super::registers::*;
use super::{Assembler, by_width, cpu};
use crate::compiler::{Gpr, Width};

impl Assembler<'_> {
    /// Without Zbb, reads the position of the top bit from the exponent of a double.
    pub(super) fn leading_zeros(&mut self, width: Width, dst: Gpr, src: Gpr) {
        if self.has(cpu::ZBB) {
            return self.emit(by_width(width, CLZW, CLZ), (dst, src));
        }
        // Zero has no exponent: count for 1, and add one.
        self.emit(SLTIU, (SCRATCH2, src, 1));
        self.emit(ORI, (dst, src, 1));
        match width {
            Width::W32 => self.emit(FCVT_D_WU, (FP_SCRATCH, dst)),
            Width::W64 => self.emit(FCVT_D_LU, (FP_SCRATCH, dst, rounding::TOWARD_ZERO)),
        }
        self.emit(FMV_X_D, (dst, FP_SCRATCH));
        self.emit(SRLI, (dst, dst, 52));
        self.emit(SUB, (dst, SCRATCH2, dst));
        self.emit(ADDI, (dst, dst, 1023 + width.bits() as i32 - 1));
    }

    pub(super) fn trailing_zeros(&mut self, width: Width, dst: Gpr, src: Gpr) {
        if self.has(cpu::ZBB) {
            return self.emit(by_width(width, CTZW, CTZ), (dst, src));
        }
        // `(x - 1) & !x` has ones where `x` has trailing zeros.
        self.emit(by_width(width, ADDIW, ADDI), (SCRATCH, src, -1));
        self.emit(XORI, (dst, src, -1));
        self.emit(AND, (dst, dst, SCRATCH));
        self.leading_zeros(width, dst, dst);
        self.load_immediate(SCRATCH, width.bits().into());
        self.emit(SUB, (dst, SCRATCH, dst));
    }

    /// Without Zbb, adds neighbouring bits, pairs and nibbles, then all bytes by a multiplication.
    pub(super) fn count_ones(&mut self, width: Width, dst: Gpr, src: Gpr) {
        if self.has(cpu::ZBB) {
            return self.emit(by_width(width, CPOPW, CPOP), (dst, src));
        }
        let (mask, shifted) = (SCRATCH2, SCRATCH);
        let every_byte = |byte| i64::from_le_bytes([byte; 8]) >> (64 - width.bits());
        for (value, count, byte) in [(src, 1, 0x55), (dst, 2, 0x33), (dst, 4, 0x0f)] {
            self.load_immediate(mask, every_byte(byte));
            self.emit(SRLI, (shifted, value, count));
            self.emit(AND, (shifted, shifted, mask));
            self.emit(AND, (dst, value, mask));
            self.emit(ADD, (dst, dst, shifted));
        }
        self.load_immediate(mask, every_byte(1));
        self.emit(MUL, (dst, dst, mask));
        self.shift_right(width, dst, dst, width.bits() as i32 - 8);
    }
}
