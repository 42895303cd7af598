//! Floating-point arithmetic.

use super::Assembler;
use super::encoding::{Map, Opcode, Prefix, Rm};
use super::labels::Cc;
use super::registers::FP_SCRATCH;
use crate::compiler::*;

pub const ANDPS: Opcode = Opcode::escaped(0x54).commutative();
pub const ORPS: Opcode = Opcode::escaped(0x56).commutative();
pub const XORPS: Opcode = Opcode::escaped(0x57).commutative();

pub const ADD: u8 = 0x58;
pub const SUB: u8 = 0x5c;

/// The `ss` or `sd` form of an instruction.
pub const fn scalar(byte: u8, width: Width) -> Opcode {
    Opcode::new(if matches!(width, Width::W32) { Prefix::PF3 } else { Prefix::PF2 }, Map::M0F, byte)
}

/// The immediate of the `round` instructions, which also keeps them from signalling inexactness.
pub const fn rounding_mode(rounding: Rounding) -> u8 {
    0b1000
        | match rounding {
            Rounding::Nearest => 0,
            Rounding::Down => 1,
            Rounding::Up => 2,
            Rounding::TowardZero => 3,
        }
}

fn sign_bit(width: Width) -> u128 {
    1 << (width.bits() - 1)
}

impl Assembler<'_> {
    pub(super) fn ucomis(&mut self, width: Width, lhs: Fpr, rhs: Rm) {
        let prefix = if width == Width::W32 { Prefix::None } else { Prefix::P66 };
        self.vector_unary(Opcode::new(prefix, Map::M0F, 0x2e), lhs.0, rhs);
    }

    fn with_mask(&mut self, op: Opcode, dst: Fpr, src: Fpr, mask: u128) {
        let mask = self.constant(mask);
        self.vector(op, dst, src, mask);
    }

    pub(super) fn float_binary(
        &mut self,
        op: FloatBinary,
        width: Width,
        dst: Fpr,
        lhs: Fpr,
        rhs: Fpr,
    ) {
        match op {
            FloatBinary::Add => self.vector(scalar(ADD, width).commutative(), dst, lhs, rhs),
            FloatBinary::Sub => self.vector(scalar(SUB, width), dst, lhs, rhs),
            FloatBinary::Mul => self.vector(scalar(0x59, width).commutative(), dst, lhs, rhs),
            FloatBinary::Div => self.vector(scalar(0x5e, width), dst, lhs, rhs),
            FloatBinary::Min => self.extremum((0x5d, ORPS), width, dst, lhs, rhs),
            FloatBinary::Max => self.extremum((0x5f, ANDPS), width, dst, lhs, rhs),
            FloatBinary::CopySign => {
                self.with_mask(ANDPS, FP_SCRATCH, rhs, sign_bit(width));
                self.with_mask(ANDPS, dst, lhs, sign_bit(width) - 1);
                self.vector(ORPS, dst, dst, FP_SCRATCH);
            }
        }
    }

    /// `min` and `max` give their second operand for a NaN and for two zeros. So those are handled
    /// apart: adding passes a NaN on, and `merge_signs` picks the right zero.
    fn extremum(
        &mut self,
        (byte, merge_signs): (u8, Opcode),
        width: Width,
        dst: Fpr,
        lhs: Fpr,
        rhs: Fpr,
    ) {
        let done = self.new_label();
        self.ucomis(width, lhs, rhs.into());
        let distinct = self.skip_if(Cc::NOT_EQUAL);
        let unordered = self.skip_if(Cc::PARITY);
        self.vector(merge_signs, dst, lhs, rhs);
        self.jump(done.near());
        self.bind(unordered);
        self.vector(scalar(ADD, width).commutative(), dst, lhs, rhs);
        self.jump(done.near());
        self.bind(distinct);
        self.vector(scalar(byte, width).commutative(), dst, lhs, rhs);
        self.bind(done);
    }

    /// The scalar instructions keep the upper lanes of an operand. Taking those from the source
    /// avoids waiting for whatever wrote the destination last.
    pub(super) fn float_unary(&mut self, op: FloatUnary, width: Width, dst: Fpr, src: Fpr) {
        match op {
            FloatUnary::Abs => self.with_mask(ANDPS, dst, src, sign_bit(width) - 1),
            FloatUnary::Neg => self.with_mask(XORPS, dst, src, sign_bit(width)),
            FloatUnary::Sqrt => self.vector(scalar(0x51, width), dst, src, src),
            FloatUnary::Round(rounding) => {
                let byte = if width == Width::W32 { 0x0a } else { 0x0b };
                self.vector(Opcode::new(Prefix::P66, Map::M0F3A, byte), dst, src, src);
                self.vector_immediate(rounding_mode(rounding));
            }
            FloatUnary::Convert => {
                let from = if width == Width::W32 { Width::W64 } else { Width::W32 };
                self.vector(scalar(0x5a, from), dst, src, src);
            }
        }
    }

    pub(super) fn float_to_bits(&mut self, width: Width, dst: Gpr, src: Fpr) {
        self.vector_unary(Opcode::new(Prefix::P66, Map::M0F, 0x7e).width(width), src.0, dst);
    }

    pub(super) fn float_from_bits(&mut self, width: Width, dst: Fpr, src: Gpr) {
        self.vector_unary(Opcode::new(Prefix::P66, Map::M0F, 0x6e).width(width), dst.0, src);
    }
}
