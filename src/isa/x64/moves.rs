//! Moves values between registers, memory and immediates.

use super::Assembler;
use super::encoding::{Map, Opcode, Prefix, Rm};
use super::float::XORPS;
use super::registers::FP_SCRATCH;
use crate::compiler::*;
use crate::vm::ValueKind;

use Width::{W32, W64};

pub const MOV_LOAD: Opcode = Opcode::primary(0x8b);
const MOV_STORE: Opcode = Opcode::primary(0x89);
const MOV_IMMEDIATE: Opcode = Opcode::primary(0xc7);
const MOVAPS: Opcode = Opcode::escaped(0x28);

/// `movss`, `movsd` or `movups`, whichever moves a value of this size.
fn float_move(byte: u8, kind: ValueKind) -> Opcode {
    let prefix = match kind.size() {
        4 => Prefix::PF3,
        8 => Prefix::PF2,
        _ => Prefix::None,
    };
    Opcode::new(prefix, Map::M0F, byte)
}

impl Assembler<'_> {
    /// Emits nothing if the registers are the same.
    #[inline(always)]
    pub(super) fn mov(&mut self, width: Width, dst: Gpr, src: Gpr) {
        if dst != src {
            self.emit(MOV_LOAD.width(width), dst.0, src);
        }
    }

    pub(super) fn move_float(&mut self, dst: Fpr, src: Fpr) {
        if dst != src {
            self.vector_unary(MOVAPS, dst.0, src);
        }
    }

    #[inline(always)]
    pub(super) fn move_register(&mut self, dst: LiftoffRegister, src: LiftoffRegister) {
        match (dst.is(RegClass::Gp), src.is(RegClass::Gp)) {
            (true, true) => self.mov(W64, dst.gp(), src.gp()),
            (true, false) => self.float_to_bits(W64, dst.gp(), src.fp()),
            (false, true) => self.float_from_bits(W64, dst.fp(), src.gp()),
            (false, false) => self.move_float(dst.fp(), src.fp()),
        }
    }

    /// May change the flags.
    #[inline]
    pub(super) fn load_immediate(&mut self, dst: Gpr, value: i64) {
        if value == 0 {
            self.emit(Opcode::primary(0x33), dst.0, dst);
        } else if let Ok(value) = u32::try_from(value) {
            self.emit_in_opcode(0xb8, W32, dst);
            self.immediate(value as i32, Size::B4);
        } else if let Ok(value) = i32::try_from(value) {
            self.emit(MOV_IMMEDIATE.wide(), 0, dst);
            self.immediate(value, Size::B4);
        } else {
            self.emit_in_opcode(0xb8, W64, dst);
            self.code.emit(value as u64, 8);
        }
    }

    #[inline(always)]
    pub(super) fn load_constant(&mut self, dst: LiftoffRegister, bits: i64, kind: ValueKind) {
        if dst.is(RegClass::Gp) {
            self.load_immediate(
                dst.gp(),
                if kind == ValueKind::I32 { (bits as u32).into() } else { bits },
            );
        } else {
            self.load_float_constant(dst.fp(), bits as u64);
        }
    }

    pub(super) fn load_float_constant(&mut self, dst: Fpr, bits: u64) {
        if bits == 0 {
            return self.vector(XORPS, dst, dst, dst);
        }
        let constant = self.constant(bits.into());
        self.vector_unary(MOVAPS, dst.0, constant);
    }

    pub(super) fn load_word(&mut self, dst: Gpr, from: Address) {
        self.emit(MOV_LOAD.wide(), dst.0, from);
    }

    #[inline(always)]
    pub(super) fn load(&mut self, dst: LiftoffRegister, from: Address, kind: ValueKind) {
        if dst.is(RegClass::Gp) {
            self.emit_access(MOV_LOAD.width(Width::of(kind)), dst.gp().0, from);
        } else {
            self.load_float(dst.fp(), from, kind);
        }
    }

    #[inline(always)]
    pub(super) fn store(&mut self, to: Address, src: LiftoffRegister, kind: ValueKind) {
        if src.is(RegClass::Gp) {
            self.emit_access(MOV_STORE.width(Width::of(kind)), src.gp().0, to);
        } else {
            self.store_float(to, src.fp(), kind);
        }
    }

    pub(super) fn load_float(&mut self, dst: Fpr, from: Address, kind: ValueKind) {
        self.vector_unary(float_move(0x10, kind), dst.0, from);
    }

    pub(super) fn store_float(&mut self, to: Address, src: Fpr, kind: ValueKind) {
        self.vector_unary(float_move(0x11, kind), src.0, to);
    }

    pub(super) fn copy(&mut self, to: Address, from: Address, kind: ValueKind) {
        self.load_float(FP_SCRATCH, from, kind);
        self.store_float(to, FP_SCRATCH, kind);
    }

    #[inline(always)]
    pub(super) fn load_narrow(
        &mut self,
        dst: Gpr,
        from: Address,
        size: Size,
        sign: Sign,
        width: Width,
    ) {
        self.extend(dst, from, size, sign, width);
    }

    /// Extends the low `size` bytes of `src` to `width`. Writing 32 bits clears the other 32.
    pub(super) fn extend(
        &mut self,
        dst: Gpr,
        src: impl Into<Rm>,
        size: Size,
        sign: Sign,
        width: Width,
    ) {
        let signed = |op: Opcode| op.width(width);
        let op = match (size, sign, width) {
            (Size::B1, Sign::Unsigned, _) => {
                return self.emit(Opcode::escaped(0xb6).bytewise(), dst.0, src);
            }
            (Size::B1, Sign::Signed, _) => signed(Opcode::escaped(0xbe).bytewise()),
            (Size::B2, Sign::Unsigned, _) => Opcode::escaped(0xb7),
            (Size::B2, Sign::Signed, _) => signed(Opcode::escaped(0xbf)),
            (Size::B4, Sign::Signed, W64) => signed(Opcode::primary(0x63)),
            (Size::B4, ..) => return self.emit(MOV_LOAD, dst.0, src),
            (Size::B8, ..) => MOV_LOAD.wide(),
        };
        self.op(op, dst.0, src);
    }

    #[inline(always)]
    pub(super) fn store_int(&mut self, to: Address, src: Operand, size: Size) {
        match (src, size) {
            (Operand::Register(src), Size::B4) => self.emit_access(MOV_STORE, src.0, to),
            (Operand::Register(src), Size::B8) => self.emit_access(MOV_STORE.wide(), src.0, to),
            (Operand::Immediate(value), Size::B4) => {
                self.emit_access(MOV_IMMEDIATE, 0, to);
                self.immediate(value, Size::B4);
            }
            (Operand::Register(src), _) => self.op(MOV_STORE.size(size), src.0, to),
            (Operand::Immediate(value), _) => {
                self.op(MOV_IMMEDIATE.size(size), 0, to);
                self.immediate(value, size.min(Size::B4));
            }
            (Operand::Memory(..), _) => unreachable!("only registers and immediates are stored"),
        }
    }
}
