//! Floating-point arithmetic.

use super::Assembler;
use super::encoding::{Cc, Map, Opcode, Prefix, Rm};
use super::registers::FP_SCRATCH;
use crate::compiler::*;

pub const ANDPS: Opcode = Opcode::escaped(0x54).commutative();
pub const ORPS: Opcode = Opcode::escaped(0x56).commutative();
pub const XORPS: Opcode = Opcode::escaped(0x57).commutative();

pub const ADD: u8 = 0x58;
pub const SUB: u8 = 0x5c;
const MIN: u8 = 0x5d;
const MAX: u8 = 0x5f;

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
        rhs: FloatOperand,
    ) {
        let opcode = match op {
            FloatBinary::Add => scalar(ADD, width).commutative(),
            FloatBinary::Sub => scalar(SUB, width),
            FloatBinary::Mul => scalar(0x59, width).commutative(),
            FloatBinary::Div => scalar(0x5e, width),
            FloatBinary::Min => return self.extremum((MIN, ORPS), width, dst, lhs, rhs),
            FloatBinary::Max => return self.extremum((MAX, ANDPS), width, dst, lhs, rhs),
            FloatBinary::CopySign => {
                let rhs = self.in_float_register(rhs, width);
                self.with_mask(ANDPS, FP_SCRATCH, rhs, sign_bit(width));
                self.with_mask(ANDPS, dst, lhs, sign_bit(width) - 1);
                return self.vector(ORPS, dst, dst, FP_SCRATCH);
            }
        };
        let rhs = match rhs {
            FloatOperand::Register(register) => register.into(),
            FloatOperand::Constant(bits) => self.constant(bits.into()),
            FloatOperand::Memory(address) => address.into(),
        };
        self.vector(opcode, dst, lhs, rhs);
    }

    /// The operand's own register, or else `FP_SCRATCH`.
    fn in_float_register(&mut self, operand: FloatOperand, width: Width) -> Fpr {
        match operand {
            FloatOperand::Register(register) => return register,
            FloatOperand::Constant(bits) => self.load_float_constant(FP_SCRATCH, bits),
            FloatOperand::Memory(address) => self.load_float(FP_SCRATCH, address, width.float()),
        }
        FP_SCRATCH
    }

    /// `dst = if lhs compare rhs { yes } else { no }`, without a branch. Returns false, having
    /// emitted nothing, if the CPU has no way to.
    pub(super) fn select_floats(
        &mut self,
        compare: FloatCompare,
        width: Width,
        dst: Fpr,
        [lhs, rhs]: [Fpr; 2],
        [yes, no]: [Fpr; 2],
    ) -> bool {
        if compare == FloatCompare::Lt && [yes, no] == [lhs, rhs] {
            self.vector(scalar(MIN, width), dst, yes, no);
        } else if compare == FloatCompare::Lt && [yes, no] == [rhs, lhs] {
            self.vector(scalar(MAX, width), dst, yes, no);
        } else if self.is_v3() {
            self.vector(scalar(0xc2, width), FP_SCRATCH, lhs, rhs);
            self.vector_immediate(match compare {
                FloatCompare::Eq => 0,
                FloatCompare::Lt => 1,
                FloatCompare::Le => 2,
            });
            // `vblendvps`, which names its mask in an immediate.
            self.vector(Opcode::new(Prefix::P66, Map::M0F3A, 0x4a), dst, no, yes);
            self.vector_immediate(FP_SCRATCH.0 << 4);
        } else {
            return false;
        }
        true
    }

    /// `min` and `max` give their second operand for a NaN and for two zeros. So those are handled
    /// apart: adding passes a NaN on, and `merge_signs` picks the right zero.
    fn extremum(
        &mut self,
        (byte, merge_signs): (u8, Opcode),
        width: Width,
        dst: Fpr,
        lhs: Fpr,
        operand: FloatOperand,
    ) {
        let rhs = self.in_float_register(operand, width);
        let sign = sign_bit(width) as u64;
        let infinity = if width == Width::W32 { 0x7f80_0000 } else { 0x7ff0_0000_0000_0000 };
        if let FloatOperand::Constant(bits) = operand
            && bits & !sign <= infinity
            && bits != sign
        {
            // With a number first, adding a zero quiets a NaN, and the zero's sign settles a tie.
            self.vector(scalar(byte, width), rhs, rhs, lhs);
            let zero = self.constant(if byte == MAX && bits == 0 { 0 } else { sign.into() });
            return self.vector(scalar(ADD, width), dst, rhs, zero);
        }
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
