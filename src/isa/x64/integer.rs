//! Integer arithmetic.

use super::Assembler;
use super::control::Flags;
use super::encoding::{Cc, Map, Opcode, Prefix, Rm};
use super::moves::MOV_LOAD;
use super::registers::{RAX, RCX, RDX, scratch};
use crate::compiler::*;
use crate::vm::TrapCode;

use Operand::{Immediate, Register};
use Width::{W32, W64};

/// One of the eight operations that share their encodings, by its number in them.
#[derive(Clone, Copy, PartialEq)]
pub struct Alu(u8);

pub const ADD: Alu = Alu(0);
pub const OR: Alu = Alu(1);
const ADC: Alu = Alu(2);
const SBB: Alu = Alu(3);
pub const AND: Alu = Alu(4);
pub const SUB: Alu = Alu(5);
pub const XOR: Alu = Alu(6);
pub const CMP: Alu = Alu(7);

/// The operations on one operand, by their number under opcode `f7`.
#[derive(Clone, Copy)]
pub enum Unary {
    Not = 2,
    Neg,
    Mul,
    Imul,
    Div,
    Idiv,
}

const DOUBLE_WIDTH: RegList = RegList::of_gp(&[RAX, RDX]);

impl Assembler<'_> {
    /// `dst = dst op src`
    #[inline(always)]
    pub(super) fn alu(&mut self, op: Alu, width: Width, dst: Gpr, src: Operand) {
        let opcode = Opcode::primary(op.0 << 3 | 3).width(width);
        match src {
            Register(src) => self.emit(opcode, dst.0, src),
            Immediate(value) => self.alu_immediate(op, width, dst.into(), value),
            Operand::Memory(address) => self.op(opcode, dst.0, address),
        }
    }

    #[inline(always)]
    pub(super) fn alu_immediate(&mut self, op: Alu, width: Width, dst: Rm, value: i32) {
        self.with_immediate(0x81, width, op.0, dst, value);
    }

    /// An instruction that takes a one-byte immediate if 2 is added to its opcode.
    #[inline(always)]
    fn with_immediate(&mut self, byte: u8, width: Width, reg: u8, rm: Rm, value: i32) {
        let is_short = i8::try_from(value).is_ok();
        self.emit(Opcode::primary(byte + 2 * u8::from(is_short)).width(width), reg, rm);
        self.immediate(value, if is_short { Size::B1 } else { Size::B4 });
    }

    pub(super) fn unary(&mut self, op: Unary, width: Width, operand: Gpr) {
        self.op(Opcode::primary(0xf7).width(width), op as u8, operand);
    }

    #[inline(always)]
    pub(super) fn lea(&mut self, width: Width, dst: Gpr, address: impl Into<Rm>) {
        self.emit(Opcode::primary(0x8d).width(width), dst.0, address);
    }

    #[inline(always)]
    pub(super) fn int_binary(
        &mut self,
        op: IntBinary,
        width: Width,
        dst: Gpr,
        lhs: Gpr,
        rhs: Operand,
    ) {
        match (op, rhs) {
            (IntBinary::Add, _) => self.add(width, dst, lhs, rhs),
            (IntBinary::Sub, Immediate(value)) if value != i32::MIN => {
                self.add(width, dst, lhs, Immediate(-value))
            }
            (IntBinary::Sub, _) if dst != lhs && rhs.reads(dst) => {
                self.start_with_either(width, dst, lhs, rhs, true);
                self.unary(Unary::Neg, width, dst);
                self.add(width, dst, dst, Register(lhs));
            }
            (IntBinary::Mul, _) => self.multiply(width, dst, lhs, rhs),
            (IntBinary::And, Immediate(0xff)) => {
                self.extend(dst, lhs, Size::B1, Sign::Unsigned, width)
            }
            (IntBinary::And, Immediate(0xffff)) => {
                self.extend(dst, lhs, Size::B2, Sign::Unsigned, width)
            }
            (IntBinary::Sub, _) => self.two_address(SUB, width, dst, lhs, rhs),
            (IntBinary::And, _) => self.two_address(AND, width, dst, lhs, rhs),
            (IntBinary::Or, _) => self.two_address(OR, width, dst, lhs, rhs),
            (IntBinary::Xor, _) => self.two_address(XOR, width, dst, lhs, rhs),
        }
    }

    /// If `rhs` reads `dst` and `lhs` is another register, the operation must commute.
    fn two_address(&mut self, op: Alu, width: Width, dst: Gpr, lhs: Gpr, rhs: Operand) {
        let rhs = self.start_with_either(width, dst, lhs, rhs, op != SUB);
        self.alu(op, width, dst, rhs);
        self.flags = Some(Flags { end: self.offset(), register: dst, width });
    }

    /// Brings one of the sources into `dst`, and returns the other.
    #[inline(always)]
    fn start_with_either(
        &mut self,
        width: Width,
        dst: Gpr,
        lhs: Gpr,
        rhs: Operand,
        commutes: bool,
    ) -> Operand {
        match rhs {
            _ if dst == lhs => rhs,
            Register(rhs) if rhs == dst => Register(lhs),
            Operand::Memory(address) if commutes => {
                self.op(MOV_LOAD.width(width), dst.0, address);
                Register(lhs)
            }
            _ => {
                self.mov(width, dst, lhs);
                rhs
            }
        }
    }

    pub(super) fn update(
        &mut self,
        op: IntBinary,
        width: Width,
        target: Address,
        operand: Operand,
    ) {
        let op = match op {
            IntBinary::Add => ADD,
            IntBinary::Sub => SUB,
            IntBinary::And => AND,
            IntBinary::Or => OR,
            IntBinary::Xor => XOR,
            IntBinary::Mul => unreachable!("no multiplication writes memory"),
        };
        self.alu_on_memory(op, width, target, operand);
    }

    pub(super) fn alu_on_memory(&mut self, op: Alu, width: Width, dst: Address, src: Operand) {
        match src {
            Register(src) => self.op(Opcode::primary(op.0 << 3 | 1).width(width), src.0, dst),
            Immediate(value) => self.alu_immediate(op, width, dst.into(), value),
            Operand::Memory(_) => unreachable!("at most one side is in memory"),
        }
    }

    pub(super) fn and_not(&mut self, width: Width, dst: Gpr, lhs: Gpr, rhs: Gpr) {
        if self.is_v3() {
            let andn = Opcode::new(Prefix::None, Map::M0F38, 0xf2).width(width);
            return self.vex(andn, dst.0, rhs.0, lhs.into());
        }
        let scratch = scratch();
        let complement = if dst == lhs { *scratch } else { dst };
        self.mov(width, complement, rhs);
        self.unary(Unary::Not, width, complement);
        self.two_address(AND, width, dst, lhs, Register(complement));
    }

    #[inline(always)]
    fn add(&mut self, width: Width, dst: Gpr, lhs: Gpr, rhs: Operand) {
        match rhs {
            Immediate(value) if dst == lhs => {
                self.alu_immediate(ADD, width, dst.into(), value);
                self.flags = Some(Flags { end: self.offset(), register: dst, width });
            }
            Immediate(value) => self.lea(width, dst, Address::new(lhs, value)),
            Register(rhs) if dst != lhs && dst != rhs => {
                self.lea(width, dst, Address::new(lhs, 0).indexed(rhs, W64, Size::B1))
            }
            _ => self.two_address(ADD, width, dst, lhs, rhs),
        }
    }

    pub(super) fn add_scaled(
        &mut self,
        width: Width,
        dst: Gpr,
        base: Operand,
        index: Gpr,
        scale: Size,
    ) {
        match base {
            Register(base) => {
                self.lea(width, dst, Address::new(base, 0).indexed(index, W64, scale))
            }
            Immediate(0) if dst == index || scale == Size::B2 => {
                self.shift_by(Shift::Left, width, dst, index, scale as u32);
            }
            Immediate(offset) => self.lea_without_base(width, dst, index, scale, offset),
            Operand::Memory(_) => unreachable!("a base is a register or an immediate"),
        }
    }

    fn multiply(&mut self, width: Width, dst: Gpr, lhs: Gpr, rhs: Operand) {
        let imul = Opcode::escaped(0xaf).width(width);
        match rhs {
            Immediate(factor @ (3 | 5 | 9)) => {
                self.add_scaled(width, dst, Register(lhs), lhs, Size::from_log2(factor.ilog2()));
            }
            Immediate(factor) => self.with_immediate(0x69, width, dst.0, lhs.into(), factor),
            _ => match self.start_with_either(width, dst, lhs, rhs, true) {
                Register(other) => self.op(imul, dst.0, other),
                Operand::Memory(other) => self.op(imul, dst.0, other),
                Immediate(_) => unreachable!("an immediate was taken above"),
            },
        }
    }

    pub(super) fn shift(
        &mut self,
        op: Shift,
        width: Width,
        dst: Gpr,
        value: Gpr,
        count: Operand,
        allocator: &mut impl Allocator<Self>,
    ) {
        let count = match count {
            Register(count) => count,
            Immediate(count) => {
                return self.shift_by(op, width, dst, value, count as u32 % width.bits());
            }
            Operand::Memory(..) => unreachable!("a count is a register or an immediate"),
        };
        let without_cl = match op {
            Shift::Left => Some(Prefix::P66),
            Shift::RightSigned => Some(Prefix::PF3),
            Shift::RightUnsigned => Some(Prefix::PF2),
            Shift::RotateLeft | Shift::RotateRight => None,
        };
        if let Some(prefix) = without_cl.filter(|_| self.is_v3()) {
            return self.vex(
                Opcode::new(prefix, Map::M0F38, 0xf7).width(width),
                dst.0,
                count.0,
                value.into(),
            );
        }
        if count != RCX {
            allocator.vacate(self, RCX.into());
        }
        let scratch = scratch();
        let work = if dst == RCX || dst == count { *scratch } else { dst };
        self.mov(width, work, value);
        self.mov(W32, RCX, count);
        self.op(Opcode::primary(0xd3).width(width), shift_number(op), work);
        self.mov(width, dst, work);
    }

    /// `count` is less than the width.
    pub(super) fn shift_by(&mut self, op: Shift, width: Width, dst: Gpr, value: Gpr, count: u32) {
        match op {
            Shift::Left if count == 1 => return self.add(width, dst, value, Register(value)),
            Shift::RotateLeft | Shift::RotateRight if self.is_v3() => {
                self.vex(
                    Opcode::new(Prefix::PF2, Map::M0F3A, 0xf0).width(width),
                    dst.0,
                    0,
                    value.into(),
                );
                let right = if op == Shift::RotateLeft { width.bits() - count } else { count };
                return self.byte((right % width.bits()) as u8);
            }
            _ => self.mov(width, dst, value),
        }
        self.emit(Opcode::primary(0xc1).width(width), shift_number(op), dst);
        self.byte(count as u8);
    }

    pub(super) fn divide(
        &mut self,
        (op, sign): (Division, Sign),
        width: Width,
        dst: Gpr,
        [dividend, mut divisor]: [Gpr; 2],
        allocator: &mut impl Allocator<Self>,
    ) {
        allocator.vacate(self, DOUBLE_WIDTH);
        let scratch = scratch();
        if DOUBLE_WIDTH.overlaps(divisor.into()) {
            self.mov(width, *scratch, divisor);
            divisor = *scratch;
        }
        self.mov(width, RAX, dividend);
        self.test(width, divisor);
        let by_zero = allocator.trap(self, TrapCode::DivisionByZero);
        self.jump_if(Cc::EQUAL, by_zero);

        let done = self.new_label();
        if sign == Sign::Unsigned || op == Division::Remainder {
            self.load_immediate(RDX, 0);
        }
        if sign == Sign::Signed {
            // `idiv` faults on the least integer over -1, even if only the remainder is wanted.
            self.alu(CMP, width, divisor, Immediate(-1));
            if op == Division::Remainder {
                self.jump_if(Cc::EQUAL, done.near());
            } else {
                let safe = self.skip_if(Cc::NOT_EQUAL);
                self.alu(CMP, width, RAX, Immediate(1));
                let overflow = allocator.trap(self, TrapCode::IntegerOverflow);
                self.jump_if(Cc::OVERFLOW, overflow);
                self.bind(safe);
            }
            // `cdq` or `cqo`
            self.emit_in_opcode(0x99, width, RAX);
        }
        self.unary(if sign == Sign::Signed { Unary::Idiv } else { Unary::Div }, width, divisor);
        self.bind(done);
        self.mov(width, dst, if op == Division::Quotient { RAX } else { RDX });
    }

    pub(super) fn int_unary(&mut self, op: IntUnary, width: Width, dst: Gpr, src: Gpr) {
        let counting = |byte| Opcode::new(Prefix::PF3, Map::M0F, byte).width(width);
        let bits = width.bits() as i32;
        match op {
            IntUnary::Extend(size, sign) => self.extend(dst, src, size, sign, width),
            IntUnary::CountOnes => self.op(counting(0xb8), dst.0, src),
            IntUnary::TrailingZeros if self.is_v3() => self.op(counting(0xbc), dst.0, src),
            IntUnary::LeadingZeros if self.is_v3() => self.op(counting(0xbd), dst.0, src),
            IntUnary::TrailingZeros => self.scan_bits(0xbc, width, dst, src, bits),
            IntUnary::LeadingZeros => {
                // The index of the highest one, taken from the top.
                self.scan_bits(0xbd, width, dst, src, 2 * bits - 1);
                self.alu(XOR, W32, dst, Immediate(bits - 1));
            }
        }
    }

    /// `bsf` or `bsr`, which give nothing for zero.
    fn scan_bits(&mut self, byte: u8, width: Width, dst: Gpr, src: Gpr, for_zero: i32) {
        let scratch = scratch();
        self.load_immediate(*scratch, for_zero.into());
        self.op(Opcode::escaped(byte).width(width), dst.0, src);
        self.cmov(Cc::EQUAL, W32, dst, *scratch);
    }

    pub(super) fn multiply_high(
        &mut self,
        sign: Sign,
        dst: Gpr,
        [lhs, rhs]: [Gpr; 2],
        allocator: &mut impl Allocator<Self>,
    ) {
        allocator.vacate(self, DOUBLE_WIDTH);
        let (lhs, rhs) = if rhs == RAX { (rhs, lhs) } else { (lhs, rhs) };
        self.mov(W64, RAX, lhs);
        self.unary(if sign == Sign::Signed { Unary::Imul } else { Unary::Mul }, W64, rhs);
        self.mov(W64, dst, RDX);
    }

    pub(super) fn wide_binary(
        &mut self,
        op: WideBinary,
        dst: [Gpr; 2],
        lhs: [Gpr; 2],
        rhs: [Gpr; 2],
    ) {
        let ops = if op == WideBinary::Add { [ADD, ADC] } else { [SUB, SBB] };
        for half in 0..2 {
            self.two_address(ops[half], W64, dst[half], lhs[half], Register(rhs[half]));
        }
    }
}

fn shift_number(op: Shift) -> u8 {
    match op {
        Shift::RotateLeft => 0,
        Shift::RotateRight => 1,
        Shift::Left => 4,
        Shift::RightUnsigned => 5,
        Shift::RightSigned => 7,
    }
}
