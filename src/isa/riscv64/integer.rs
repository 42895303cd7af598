//! Integer arithmetic. The `w` instructions leave an i32 sign-extended, and bitwise ones keep it so.

use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use super::{Assembler, by_width, cpu};
use crate::compiler::{
    Allocator, Division, Gpr, IntBinary, Operand, Shift, Sign, Size, WideBinary, Width,
};
use crate::vm::TrapCode;

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn int_binary(
        &mut self,
        op: IntBinary,
        width: Width,
        dst: Gpr,
        lhs: Gpr,
        rhs: Operand,
    ) {
        match rhs {
            Operand::Immediate(value) => self.binary_immediate(op, width, dst, lhs, value),
            _ => {
                let rhs = self.in_register(rhs, width, SCRATCH);
                self.binary_register(op, width, (dst, lhs, rhs));
            }
        }
    }

    #[inline]
    fn binary_register(&mut self, op: IntBinary, width: Width, operands: (Gpr, Gpr, Gpr)) {
        match (op, width) {
            (IntBinary::Add, Width::W32) => self.emit(ADDW, operands),
            (IntBinary::Add, Width::W64) => self.emit(ADD, operands),
            (IntBinary::Sub, _) => self.emit(by_width(width, SUBW, SUB), operands),
            (IntBinary::Mul, _) => self.emit_long(by_width(width, MULW, MUL), operands),
            (IntBinary::And, _) => self.emit(AND, operands),
            (IntBinary::Or, _) => self.emit(OR, operands),
            (IntBinary::Xor, _) => self.emit(XOR, operands),
        }
    }

    #[inline]
    fn binary_immediate(&mut self, op: IntBinary, width: Width, dst: Gpr, lhs: Gpr, value: i32) {
        let add = by_width(width, ADDIW, ADDI);
        match op {
            IntBinary::Add if IMM12.fits(value) => self.emit(add, (dst, lhs, value)),
            IntBinary::Sub if IMM12.fits(value.wrapping_neg()) => {
                self.emit(add, (dst, lhs, -value))
            }
            IntBinary::And if IMM12.fits(value) => self.emit(ANDI, (dst, lhs, value)),
            IntBinary::Or if IMM12.fits(value) => self.emit(ORI, (dst, lhs, value)),
            IntBinary::Xor if IMM12.fits(value) => self.emit(XORI, (dst, lhs, value)),
            _ => self.binary_large_immediate(op, width, dst, lhs, value),
        }
    }

    /// The single-bit instructions never get bit 31 here, which in an i32 stands for 33 bits.
    fn binary_large_immediate(
        &mut self,
        op: IntBinary,
        width: Width,
        dst: Gpr,
        lhs: Gpr,
        value: i32,
    ) {
        let single_bit = |bits: i32| bits > 0 && bits & (bits - 1) == 0;
        let bit = |bits: i32| bits.trailing_zeros() as i32;
        let zbs = self.has(cpu::ZBS);
        match op {
            IntBinary::Mul if single_bit(value) => self.shift_left(width, dst, lhs, bit(value)),
            IntBinary::Or if zbs && single_bit(value) => self.emit(BSETI, (dst, lhs, bit(value))),
            IntBinary::Xor if zbs && single_bit(value) => self.emit(BINVI, (dst, lhs, bit(value))),
            IntBinary::And if zbs && single_bit(!value) => {
                self.emit(BCLRI, (dst, lhs, bit(!value)))
            }
            IntBinary::And if value > 0 && value & value.wrapping_add(1) == 0 => {
                self.keep_low_bits(dst, lhs, value.count_ones() as i32);
            }
            _ => {
                self.load_immediate(SCRATCH, value.into());
                self.binary_register(op, width, (dst, lhs, SCRATCH));
            }
        }
    }

    pub(super) fn keep_low_bits(&mut self, dst: Gpr, src: Gpr, bits: i32) {
        match bits {
            ..12 => self.emit(ANDI, (dst, src, (1 << bits) - 1)),
            16 if self.has(cpu::ZBB) => self.emit(ZEXT_H, (dst, src)),
            32 if self.has(cpu::ZBA) => self.emit(ADD_UW, (dst, src, ZERO)),
            32 => self.emit(AND, (dst, src, LOW_WORD)),
            _ => {
                self.emit(SLLI, (dst, src, 64 - bits));
                self.emit(SRLI, (dst, dst, 64 - bits));
            }
        }
    }

    pub(super) fn extend(&mut self, dst: Gpr, src: Gpr, size: Size, sign: Sign, width: Width) {
        let bits = size.bytes() as i32 * 8;
        match (size, sign) {
            (Size::B8, _) => self.mv(dst, src),
            (Size::B4, _) if sign == Sign::Signed || width == Width::W32 => {
                self.emit(ADDIW, (dst, src, 0));
            }
            (_, Sign::Unsigned) => self.keep_low_bits(dst, src, bits),
            _ if self.has(cpu::ZBB) => {
                self.emit(if size == Size::B1 { SEXT_B } else { SEXT_H }, (dst, src));
            }
            _ => {
                self.emit(SLLI, (dst, src, 64 - bits));
                self.emit(SRAI, (dst, dst, 64 - bits));
            }
        }
    }

    #[inline]
    pub(super) fn add_scaled(
        &mut self,
        width: Width,
        dst: Gpr,
        base: Operand,
        index: Gpr,
        scale: Size,
    ) {
        let Operand::Register(base) = base else {
            self.shift_left(width, dst, index, scale as i32);
            if base != Operand::Immediate(0) {
                self.int_binary(IntBinary::Add, width, dst, dst, base);
            }
            return;
        };
        if width == Width::W64 {
            self.add_shifted(dst, base, index, scale as u32, SCRATCH);
        } else if scale == Size::B1 {
            self.emit(ADDW, (dst, base, index));
        } else {
            let scaled = if dst == base { SCRATCH } else { dst };
            self.emit(SLLI, (scaled, index, scale as i32));
            self.emit(ADDW, (dst, scaled, base));
        }
    }

    pub(super) fn and_not(&mut self, _: Width, dst: Gpr, lhs: Gpr, rhs: Gpr) {
        if self.has(cpu::ZBB) {
            return self.emit(ANDN, (dst, lhs, rhs));
        }
        let complement = if dst == lhs { SCRATCH } else { dst };
        self.emit(XORI, (complement, rhs, -1));
        self.emit(AND, (dst, complement, lhs));
    }

    #[inline]
    pub(super) fn shift(&mut self, op: Shift, width: Width, dst: Gpr, value: Gpr, count: Operand) {
        if let Operand::Immediate(count) = count {
            return self.shift_immediate(op, width, dst, value, count & (width.bits() as i32 - 1));
        }
        let count = self.in_register(count, width, SCRATCH2);
        let (left, right) = by_width(width, (SLLW, SRLW), (SLL, SRL));
        let instruction = match op {
            Shift::Left => left,
            Shift::RightUnsigned => right,
            Shift::RightSigned => by_width(width, SRAW, SRA),
            Shift::RotateLeft if self.has(cpu::ZBB) => by_width(width, ROLW, ROL),
            Shift::RotateRight if self.has(cpu::ZBB) => by_width(width, RORW, ROR),
            Shift::RotateLeft | Shift::RotateRight => {
                let (forth, back) =
                    if op == Shift::RotateLeft { (left, right) } else { (right, left) };
                self.emit(SUB, (SCRATCH, ZERO, count));
                self.emit(back, (SCRATCH, value, SCRATCH));
                self.emit(forth, (dst, value, count));
                return self.emit(OR, (dst, dst, SCRATCH));
            }
        };
        self.emit_long(instruction, (dst, value, count));
    }

    #[inline]
    fn shift_immediate(&mut self, op: Shift, width: Width, dst: Gpr, value: Gpr, count: i32) {
        let bits = width.bits() as i32;
        match op {
            Shift::Left => self.shift_left(width, dst, value, count),
            Shift::RightUnsigned => self.shift_right(width, dst, value, count),
            // The copies of the sign above an i32 are what `sraiw` would shift in.
            Shift::RightSigned => self.emit(SRAI, (dst, value, count)),
            Shift::RotateLeft => self.rotate_right(width, dst, value, (bits - count) % bits),
            Shift::RotateRight => self.rotate_right(width, dst, value, count),
        }
    }

    #[inline]
    pub(super) fn shift_left(&mut self, width: Width, dst: Gpr, value: Gpr, count: i32) {
        match width {
            Width::W32 => self.emit(SLLIW, (dst, value, count)),
            Width::W64 => self.emit(SLLI, (dst, value, count)),
        }
    }

    #[inline]
    pub(super) fn shift_right(&mut self, width: Width, dst: Gpr, value: Gpr, count: i32) {
        match width {
            Width::W32 => self.emit(SRLIW, (dst, value, count)),
            Width::W64 => self.emit(SRLI, (dst, value, count)),
        }
    }

    fn rotate_right(&mut self, width: Width, dst: Gpr, value: Gpr, count: i32) {
        match width {
            _ if count == 0 => self.mv(dst, value),
            Width::W32 if self.has(cpu::ZBB) => self.emit(RORIW, (dst, value, count)),
            Width::W64 if self.has(cpu::ZBB) => self.emit(RORI, (dst, value, count)),
            _ => {
                self.shift_right(width, SCRATCH, value, count);
                self.shift_left(width, dst, value, width.bits() as i32 - count);
                self.emit(ADD, (dst, dst, SCRATCH));
            }
        }
    }

    /// The instructions never trap, and the remainder of the overflowing division is zero already.
    pub(super) fn divide(
        &mut self,
        op: (Division, Sign),
        width: Width,
        dst: Gpr,
        [dividend, divisor]: [Gpr; 2],
        allocator: &mut impl Allocator<Self>,
    ) {
        let by_zero = allocator.trap(self, TrapCode::DivisionByZero);
        self.branch_if(Test(BEQ, divisor, ZERO), by_zero);
        if op == (Division::Quotient, Sign::Signed) {
            let overflow = allocator.trap(self, TrapCode::IntegerOverflow);
            self.load_immediate(SCRATCH, -1);
            let safe = self.skip_if(Test(BNE, divisor, SCRATCH));
            self.load_immediate(SCRATCH, -1 << (width.bits() - 1));
            self.branch_if(Test(BEQ, dividend, SCRATCH), overflow);
            self.land(safe);
        }
        let instruction = match op {
            (Division::Quotient, Sign::Signed) => by_width(width, DIVW, DIV),
            (Division::Quotient, Sign::Unsigned) => by_width(width, DIVUW, DIVU),
            (Division::Remainder, Sign::Signed) => by_width(width, REMW, REM),
            (Division::Remainder, Sign::Unsigned) => by_width(width, REMUW, REMU),
        };
        self.emit_long(instruction, (dst, dividend, divisor));
    }

    pub(super) fn multiply_high(&mut self, sign: Sign, dst: Gpr, [lhs, rhs]: [Gpr; 2]) {
        self.emit_long(if sign == Sign::Signed { MULH } else { MULHU }, (dst, lhs, rhs));
    }

    pub(super) fn wide_binary(
        &mut self,
        op: WideBinary,
        dst: [Gpr; 2],
        lhs: [Gpr; 2],
        rhs: [Gpr; 2],
    ) {
        let (instruction, carry) = match op {
            WideBinary::Add => (ADD, (SCRATCH, dst[0], lhs[0])),
            WideBinary::Sub => (SUB, (SCRATCH, lhs[0], rhs[0])),
        };
        self.emit(instruction, (dst[0], lhs[0], rhs[0]));
        self.emit(SLTU, carry);
        self.emit(instruction, (dst[1], lhs[1], rhs[1]));
        self.emit(instruction, (dst[1], dst[1], SCRATCH));
    }
}
