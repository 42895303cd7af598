//! Encodes instructions: prefixes, opcode, ModRM, SIB and displacement.
//!
//! Each part is put together in a word and stored whole. Where an opcode is a constant, inlining
//! leaves only the arithmetic on the operands.

use super::Assembler;
use super::registers::{FP_SCRATCH, MEMORY_BASE, RAX, RBP, RSP};
use crate::compiler::{Address, Fpr, Gpr, Index, Label, Size, Width};

/// A condition code. The lowest bit negates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cc(pub u8);

impl Cc {
    pub const OVERFLOW: Self = Self(0x0);
    pub const BELOW: Self = Self(0x2);
    pub const ABOVE_OR_EQUAL: Self = Self(0x3);
    pub const EQUAL: Self = Self(0x4);
    pub const NOT_EQUAL: Self = Self(0x5);
    pub const BELOW_OR_EQUAL: Self = Self(0x6);
    pub const ABOVE: Self = Self(0x7);
    pub const SIGN: Self = Self(0x8);
    pub const PARITY: Self = Self(0xa);
    pub const LESS: Self = Self(0xc);
    pub const GREATER_OR_EQUAL: Self = Self(0xd);
    pub const LESS_OR_EQUAL: Self = Self(0xe);
    pub const GREATER: Self = Self(0xf);

    #[inline(always)]
    pub const fn negated(self) -> Self {
        self.negated_if(true)
    }

    #[inline]
    pub const fn negated_if(self, condition: bool) -> Self {
        Self(self.0 ^ condition as u8)
    }
}

/// The operand that the r/m field of ModRM names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    /// Of whichever file the instruction expects.
    Register(u8),
    Memory(Address),
    /// Addressed relative to the instruction.
    Label(Label),
}

impl From<Gpr> for Rm {
    #[inline]
    fn from(register: Gpr) -> Self {
        Self::Register(register.0)
    }
}

impl From<Fpr> for Rm {
    #[inline]
    fn from(register: Fpr) -> Self {
        Self::Register(register.0)
    }
}

impl From<Address> for Rm {
    #[inline]
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

/// A prefix that is part of the opcode. The discriminant is its code in VEX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    None,
    P66,
    PF3,
    PF2,
}

/// The escape bytes before the opcode. The discriminant is their code in VEX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Map {
    Primary,
    M0F,
    M0F38,
    M0F3A,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    prefix: Prefix,
    map: Map,
    byte: u8,
    /// REX.W or VEX.W.
    is_wide: bool,
    /// Registers 4 to 7 then need a REX prefix, or they would be `ah` to `bh`.
    has_byte_registers: bool,
    is_commutative: bool,
}

impl Opcode {
    #[inline]
    pub const fn new(prefix: Prefix, map: Map, byte: u8) -> Self {
        Self { prefix, map, byte, is_wide: false, has_byte_registers: false, is_commutative: false }
    }

    #[inline]
    pub const fn primary(byte: u8) -> Self {
        Self::new(Prefix::None, Map::Primary, byte)
    }

    #[inline]
    pub const fn escaped(byte: u8) -> Self {
        Self::new(Prefix::None, Map::M0F, byte)
    }

    #[inline]
    pub const fn width(self, width: Width) -> Self {
        Self { is_wide: matches!(width, Width::W64), ..self }
    }

    #[inline(always)]
    pub const fn wide(self) -> Self {
        self.width(Width::W64)
    }

    #[inline]
    pub const fn bytewise(self) -> Self {
        Self { has_byte_registers: true, ..self }
    }

    pub const fn commutative(self) -> Self {
        Self { is_commutative: true, ..self }
    }

    /// For an instruction whose form on bytes is the opcode before.
    #[inline(always)]
    pub const fn size(self, size: Size) -> Self {
        match size {
            Size::B1 => Self { byte: self.byte - 1, ..self }.bytewise(),
            Size::B2 => Self { prefix: Prefix::P66, ..self },
            Size::B4 => self,
            Size::B8 => self.wide(),
        }
    }
}

/// Up to eight bytes, lowest first.
#[derive(Clone, Copy)]
struct Bytes {
    word: u64,
    length: usize,
}

impl Bytes {
    #[inline]
    fn new(word: impl Into<u64>, length: usize) -> Self {
        Self { word: word.into(), length }
    }

    #[inline]
    fn then(self, next: Self) -> Self {
        Self::new(self.word | next.word << (self.length * 8), self.length + next.length)
    }

    #[inline]
    fn skip(self, bytes: usize) -> Self {
        Self::new(self.word >> (bytes * 8), self.length - bytes)
    }
}

const REX: u64 = 0x40;
const REX_W: u64 = 0b1000;

/// For each register, the bits that name it in one field of [`layout`]: its fourth bit in REX, and
/// its other three in ModRM or SIB.
const fn field(rex_bit: u32, shift: u32) -> [u32; 32] {
    let (mut bits, mut register) = ([0; 32], 0);
    while register < 16 {
        bits[register as usize] = register >> 3 << rex_bit | (register & 7) << shift;
        register += 1;
    }
    bits
}

const REG: [u32; 32] = field(2, 19);
const RM: [u32; 32] = field(0, 16);
const INDEX: [u32; 32] = field(1, 27);
const BASE: [u32; 32] = field(0, 24);
const MODE_SHIFT: u32 = 22;
const SCALE_SHIFT: u32 = 30;

/// The low bits of REX, a zero for the opcode, ModRM, and then any SIB and displacement. What is past
/// the length is arbitrary.
#[inline(always)]
fn layout(reg: u8, rm: Rm) -> Bytes {
    let name = |field: &[u32; 32], register: u8| field[usize::from(register) % 32];
    let reg = name(&REG, reg);
    let Address { base, index, offset } = match rm {
        Rm::Register(rm) => return Bytes::new(reg | name(&RM, rm) | 0b11 << MODE_SHIFT, 3),
        Rm::Label(_) => return Bytes::new(reg | name(&RM, RBP.0), 7),
        Rm::Memory(address) => address,
    };
    // As a base, rbp's number without a displacement means none, and rsp's means that a SIB follows.
    let is_needed = offset != 0 || base.0 & 7 == RBP.0;
    let is_long = i8::try_from(offset).is_err();
    let mode = u32::from(is_needed) + u32::from(is_long);
    // The three modes have displacements of 0, 1 and 4 bytes.
    let displacement = Bytes::new(offset as u32, (mode * mode) as usize);
    let modrm = reg | mode << MODE_SHIFT;
    let (index, scale) = match index {
        Some(index) => (index.register, index.scale as u32),
        None if base.0 & 7 == RSP.0 => (RSP, 0),
        None => return Bytes::new(modrm | name(&RM, base.0), 3).then(displacement),
    };
    let sib = scale << SCALE_SHIFT | name(&INDEX, index.0) | name(&BASE, base.0);
    Bytes::new(modrm | name(&RM, RSP.0) | sib, 4).then(displacement)
}

impl Assembler<'_> {
    #[inline]
    pub(super) fn byte(&mut self, byte: u8) {
        self.code.emit(byte.into(), 1);
    }

    #[inline]
    pub(super) fn immediate(&mut self, value: i32, size: Size) {
        self.code.emit(i64::from(value) as u64, size.bytes() as usize);
    }

    /// Emits bytes that start with the low bits of a REX prefix, which is dropped if it says nothing.
    #[inline(always)]
    fn emit_with_rex(&mut self, bytes: Bytes, is_forced: bool) {
        let has_rex = bytes.word as u8 != 0 || is_forced;
        let word = if has_rex { bytes.word | REX } else { bytes.word >> 8 };
        self.code.emit(word, bytes.length - usize::from(!has_rex));
    }

    /// Emits the opcode's last byte and all that follows it.
    #[inline(always)]
    fn emit_from_opcode(&mut self, byte: u8, layout: Bytes, rm: Rm) {
        let rest = layout.skip(1);
        self.code.emit(rest.word | u64::from(byte), rest.length);
        if let Rm::Label(label) = rm {
            self.refer_to(label);
        }
    }

    /// An instruction without VEX. `reg` is a register's number, or more bits of the opcode.
    #[inline(always)]
    pub(super) fn emit(&mut self, op: Opcode, reg: u8, rm: impl Into<Rm>) {
        let rm = rm.into();
        if op.prefix != Prefix::None {
            self.byte([0, 0x66, 0xf3, 0xf2][op.prefix as usize]);
        }
        let mut layout = layout(reg, rm);
        layout.word |= u64::from(op.is_wide) * REX_W;
        let is_new_byte = op.has_byte_registers && (reg >= 4 || matches!(rm, Rm::Register(4..)));
        if op.map == Map::Primary && !matches!(rm, Rm::Label(_)) {
            layout.word |= u64::from(op.byte) << 8;
            return self.emit_with_rex(layout, is_new_byte);
        }
        let escape = match op.map {
            Map::Primary => Bytes::new(0u8, 0),
            Map::M0F => Bytes::new(0x0fu8, 1),
            Map::M0F38 => Bytes::new(0x380fu16, 2),
            Map::M0F3A => Bytes::new(0x3a0fu16, 2),
        };
        self.emit_with_rex(Bytes::new(layout.word as u8, 1).then(escape), is_new_byte);
        self.emit_from_opcode(op.byte, layout, rm);
    }

    /// [`emit`](Self::emit) for loads and stores. Nearly all are of a slot or of memory 0, and
    /// knowing the base takes half of the work out of encoding them.
    #[inline(always)]
    pub(super) fn emit_access(&mut self, op: Opcode, reg: u8, address: Address) {
        let Address { base, index, offset } = address;
        match index {
            None if base == RBP => self.emit(op, reg, Address::new(RBP, offset)),
            None => self.emit(op, reg, Address::new(base, offset)),
            Some(Index { register, width, scale: Size::B1 }) if base == MEMORY_BASE => {
                let address = Address::new(MEMORY_BASE, offset).indexed(register, width, Size::B1);
                self.emit(op, reg, address);
            }
            _ => self.op(op, reg, address),
        }
    }

    /// [`emit`](Self::emit), for where speed matters less than size.
    #[inline(never)]
    pub(super) fn op(&mut self, op: Opcode, reg: u8, rm: impl Into<Rm>) {
        self.emit(op, reg, rm);
    }

    /// `lea dst, [index * scale + offset]`. In a SIB without a displacement, rbp's number as the base
    /// stands for four bytes of one and no base.
    pub(super) fn lea_without_base(
        &mut self,
        width: Width,
        dst: Gpr,
        index: Gpr,
        scale: Size,
        offset: i32,
    ) {
        let mut layout = layout(dst.0, Address::new(RAX, 0).indexed(index, width, scale).into());
        layout.word |= u64::from(BASE[usize::from(RBP.0)]) | 0x8d << 8;
        layout.word |= u64::from(width == Width::W64) * REX_W;
        self.emit_with_rex(layout, false);
        self.immediate(offset, Size::B4);
    }

    /// An instruction that has its register in the low bits of its opcode.
    #[inline(always)]
    pub(super) fn emit_in_opcode(&mut self, byte: u8, width: Width, register: Gpr) {
        let rex = (u8::from(width == Width::W64) * REX_W as u8) | (register.0 >> 3);
        self.emit_with_rex(Bytes::new(u16::from_le_bytes([rex, byte | register.0 & 7]), 2), false);
    }

    /// An instruction with VEX, on 128 bits. `vvvv` is zero if there is no such operand.
    pub(super) fn vex(&mut self, op: Opcode, reg: u8, vvvv: u8, rm: Rm) {
        let layout = layout(reg, rm);
        let inverted = !(layout.word as u8) << 5;
        let last = (!vvvv & 0xf) << 3 | op.prefix as u8;
        let prefix = if op.map == Map::M0F && !op.is_wide && inverted & 0x60 == 0x60 {
            Bytes::new(u16::from_le_bytes([0xc5, inverted & 0x80 | last]), 2)
        } else {
            let bytes = [0xc4, inverted | op.map as u8, u8::from(op.is_wide) << 7 | last, 0];
            Bytes::new(u32::from_le_bytes(bytes), 3)
        };
        self.code.emit(prefix.word, prefix.length);
        self.emit_from_opcode(op.byte, layout, rm);
    }

    /// An SSE instruction with two operands, in its AVX form if there is one.
    pub(super) fn vector_unary(&mut self, op: Opcode, reg: u8, rm: impl Into<Rm>) {
        if self.is_v3() { self.vex(op, reg, 0, rm.into()) } else { self.op(op, reg, rm.into()) }
    }

    /// `dst = lhs op rhs`, where `rhs` is not a general-purpose register. Without AVX it may go
    /// through `FP_SCRATCH`, if `dst` is `rhs` and the operator does not commute.
    pub(super) fn vector(&mut self, op: Opcode, dst: Fpr, lhs: Fpr, rhs: impl Into<Rm>) {
        let mut rhs = rhs.into();
        if !self.is_v3() && rhs == dst.into() && dst != lhs {
            if op.is_commutative {
                return self.op(op, dst.0, Rm::from(lhs));
            }
            assert!(lhs != FP_SCRATCH && dst != FP_SCRATCH, "the scratch register is taken");
            self.move_float(FP_SCRATCH, dst);
            rhs = FP_SCRATCH.into();
        }
        self.vector_mixed(op, dst, lhs, rhs);
    }

    /// `dst = lhs op rhs`, where `rhs` is anything but `dst`: a general-purpose register, say.
    pub(super) fn vector_mixed(&mut self, op: Opcode, dst: Fpr, lhs: Fpr, rhs: Rm) {
        if self.is_v3() {
            return self.vex(op, dst.0, lhs.0, rhs);
        }
        self.move_float(dst, lhs);
        self.op(op, dst.0, rhs);
    }

    /// The immediate byte of the vector instruction that has just been emitted.
    pub(super) fn vector_immediate(&mut self, byte: u8) {
        self.extend_referring_instruction();
        self.byte(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::super::registers::*;
    use super::super::{Buffers, Extensions, cpu};
    use super::*;
    use crate::compiler::{CodeBuffer, CodeSpace};

    fn bytes(level: Extensions, emit: impl FnOnce(&mut Assembler<'_>)) -> Vec<u8> {
        let mut space = [0; 64];
        let code = CodeBuffer::new(CodeSpace { bytes: &mut space, address: 0 });
        let mut assembler = Assembler::new(code, level, Default::default(), Buffers::default());
        emit(&mut assembler);
        let size = assembler.code.offset();
        space[..size].to_vec()
    }

    #[test]
    #[rustfmt::skip]
    fn special_registers_and_displacements() {
        let load = |from: Address| bytes(cpu::V3, |a| a.emit(Opcode::primary(0x8b), RAX.0, from));
        assert_eq!(load(Address::new(RCX, 0)), [0x8b, 0x01]);
        assert_eq!(load(Address::new(RSP, 0)), [0x8b, 0x04, 0x24]);
        assert_eq!(load(Address::new(RBP, 0)), [0x8b, 0x45, 0x00]);
        assert_eq!(load(Address::new(R12, 127)), [0x41, 0x8b, 0x44, 0x24, 0x7f]);
        assert_eq!(load(Address::new(R13, 0)), [0x41, 0x8b, 0x45, 0x00]);
        assert_eq!(load(Address::new(RBP, -128)), [0x8b, 0x45, 0x80]);
        assert_eq!(load(Address::new(RBP, 128)), [0x8b, 0x85, 0x80, 0, 0, 0]);
        assert_eq!(load(Address::new(R15, -129).indexed(R12, Width::W32, Size::B8)), [0x43, 0x8b, 0x84, 0xe7, 0x7f, 0xff, 0xff, 0xff]);
    }

    #[test]
    #[rustfmt::skip]
    fn prefixes() {
        let store = |size, src: Gpr| bytes(cpu::V3, |a| a.emit(Opcode::primary(0x89).size(size), src.0, Address::new(RAX, 0)));
        assert_eq!(store(Size::B1, RBX), [0x88, 0x18]);
        assert_eq!(store(Size::B1, RSI), [0x40, 0x88, 0x30]);
        assert_eq!(store(Size::B2, R8), [0x66, 0x44, 0x89, 0x00]);
        assert_eq!(store(Size::B8, RCX), [0x48, 0x89, 0x08]);
        let subsd = |level, dst, lhs, rhs| bytes(level, |a| a.vector(Opcode::new(Prefix::PF2, Map::M0F, 0x5c), Fpr(dst), Fpr(lhs), Fpr(rhs)));
        assert_eq!(subsd(cpu::V3, 8, 1, 2), [0xc5, 0x73, 0x5c, 0xc2]);
        assert_eq!(subsd(cpu::V3, 0, 1, 10), [0xc4, 0xc1, 0x73, 0x5c, 0xc2]);
        assert_eq!(subsd(cpu::V2, 0, 1, 2), [0x0f, 0x28, 0xc1, 0xf2, 0x0f, 0x5c, 0xc2]);
    }
}
