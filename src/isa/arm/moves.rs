//! Moves, loads and stores.
//!
//! Guest memory may be misaligned, which `ldrd`, `vldr` and their stores do not allow. Every other
//! address is aligned to a word.

use super::address::Mode;
use super::encoding::*;
use super::registers::*;
use super::{Assembler, cpu};
use crate::compiler::*;
use crate::vm::ValueKind;

use Width::{W32, W64};

#[inline(always)]
fn is_aligned(address: Address) -> bool {
    address.base != MEMORY_BASE || address.index.is_none() && address.offset % 4 == 0
}

/// Whether one `ldrd` or `strd` moves the pair.
#[inline(always)]
fn is_doubleword([low, high]: Pair, address: Address) -> bool {
    let is_even_and_odd = low.0.is_multiple_of(2) && high.0 == low.0 + 1;
    is_even_and_odd
        && is_aligned(address)
        && address.index.is_none()
        && Mode::HALF.takes(address, 0)
}

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn mov(&mut self, dst: Gpr, src: Gpr) {
        self.advance(dst, src, 0);
    }

    #[inline(always)]
    pub(super) fn move_register(&mut self, dst: LiftoffRegister, src: LiftoffRegister) {
        match (dst.is(RegClass::Gp), src.is(RegClass::Gp)) {
            (true, true) => self.mov(dst.gp(), src.gp()),
            (true, false) => self.float_to_bits(W32, dst.gp(), src.fp()),
            (false, true) => self.float_from_bits(W32, dst.fp(), src.gp()),
            (false, false) => self.move_if(Cond::ALWAYS, dst, src),
        }
    }

    /// Both are of one class. This keeps the flags, and needs no scratch register.
    pub(super) fn move_if(&mut self, cond: Cond, dst: LiftoffRegister, src: LiftoffRegister) {
        if dst == src {
        } else if dst.is(RegClass::Gp) {
            self.emit_if(cond, MOV, (dst.gp(), src.gp().into()));
        } else if dst.is(RegClass::Fp) {
            self.emit_if(cond, VMOV, (Scalar::new(W64, dst.fp()), Scalar::new(W64, src.fp())));
        } else if dst.low() != src.high() {
            self.move_if(cond, dst.low(), src.low());
            self.move_if(cond, dst.high(), src.high());
        } else if dst.high() != src.low() {
            self.move_if(cond, dst.high(), src.high());
            self.move_if(cond, dst.low(), src.low());
        } else {
            let [low, high] = dst.gp_pair();
            for (changed, other) in [(low, high), (high, low), (low, high)] {
                self.emit_if(cond, EOR, (changed, changed, other.into()));
            }
        }
    }

    #[inline(always)]
    pub(super) fn load(&mut self, dst: LiftoffRegister, from: Address, kind: ValueKind) {
        if dst.is(RegClass::Gp) {
            self.load_word(dst.gp(), from)
        } else {
            self.load_other(dst, from, kind)
        }
    }

    fn load_other(&mut self, dst: LiftoffRegister, from: Address, kind: ValueKind) {
        match dst.class() {
            RegClass::GpPair if is_doubleword(dst.gp_pair(), from) => {
                self.emit(LDRD, (dst.low().gp(), from))
            }
            RegClass::GpPair => {
                let ([low, high], from) =
                    (dst.gp_pair(), self.resolve(Mode::WORD, from, 4, SCRATCH));
                let halves = [(low, from), (high, from.plus(4))];
                let first = usize::from(low == from.base);
                self.emit(LDR, halves[first]);
                self.emit(LDR, halves[1 - first]);
            }
            _ if is_aligned(from) => self.access_aligned(VLDR, dst, from, kind),
            _ if kind == ValueKind::V128 || kind == ValueKind::F64 && self.has(cpu::NEON) => {
                let operands = (dst.low().fp(), self.resolve_fully(from, SCRATCH));
                if dst.is_pair() {
                    self.emit(VLD1, operands)
                } else {
                    self.emit(VLD1_HALF, operands)
                }
            }
            _ => {
                for half in 0..kind.size() as u8 / 4 {
                    self.load_word(SCRATCH, from.plus(4 * i32::from(half)));
                    self.emit(VMOV_TO_SINGLE, (Scalar::single(dst.fp(), half), SCRATCH));
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn store(&mut self, to: Address, src: LiftoffRegister, kind: ValueKind) {
        if src.is(RegClass::Gp) {
            let size = if kind.size() == 4 { Size::B4 } else { Size::B8 };
            return self.store_int(to, Operand::Register(src.gp()), size);
        }
        self.store_other(to, src, kind);
    }

    fn store_other(&mut self, to: Address, src: LiftoffRegister, kind: ValueKind) {
        match src.class() {
            RegClass::GpPair if is_doubleword(src.gp_pair(), to) => {
                self.emit(STRD, (src.low().gp(), to))
            }
            RegClass::GpPair => {
                let ([low, high], to) = (src.gp_pair(), self.resolve(Mode::WORD, to, 4, SCRATCH));
                self.emit(STR, (low, to));
                self.emit(STR, (high, to.plus(4)));
            }
            _ if is_aligned(to) => self.access_aligned(VSTR, src, to, kind),
            _ if kind == ValueKind::V128 || kind == ValueKind::F64 && self.has(cpu::NEON) => {
                let operands = (src.low().fp(), self.resolve_fully(to, SCRATCH));
                if src.is_pair() {
                    self.emit(VST1, operands)
                } else {
                    self.emit(VST1_HALF, operands)
                }
            }
            _ => {
                for half in 0..kind.size() as u8 / 4 {
                    self.emit(VMOV_FROM_SINGLE, (SCRATCH, Scalar::single(src.fp(), half)));
                    self.store_low(to.plus(4 * i32::from(half)), SCRATCH, Size::B4);
                }
            }
        }
    }

    fn access_aligned(
        &mut self,
        op: Op<FloatAccess>,
        value: LiftoffRegister,
        at: Address,
        kind: ValueKind,
    ) {
        let at = self.resolve(Mode::FLOAT, at, if value.is_pair() { 8 } else { 0 }, SCRATCH);
        self.emit(op, (Scalar::new(Width::of(kind), value.low().fp()), at));
        if value.is_pair() {
            self.emit(op, (Scalar::new(W64, value.high().fp()), at.plus(8)));
        }
    }

    pub(super) fn copy(&mut self, to: Address, from: Address, kind: ValueKind) {
        for offset in (0..kind.size() as i32).step_by(4) {
            self.load_word(SCRATCH, from.plus(offset));
            self.store_low(to.plus(offset), SCRATCH, Size::B4);
        }
    }

    #[inline(always)]
    pub(super) fn load_word(&mut self, dst: Gpr, from: Address) {
        let from = self.resolve(Mode::WORD, from, 0, dst);
        self.emit(LDR, (dst, from));
    }

    pub(super) fn load_narrow(
        &mut self,
        dst: Gpr,
        from: Address,
        size: Size,
        sign: Sign,
        _: Width,
    ) {
        let op = match (size, sign) {
            (Size::B1, Sign::Unsigned) => {
                let from = self.resolve(Mode::WORD, from, 0, dst);
                return self.emit(LDRB, (dst, from));
            }
            (Size::B1, Sign::Signed) => LDRSB,
            (Size::B2, Sign::Unsigned) => LDRH,
            (Size::B2, Sign::Signed) => LDRSH,
            _ => return self.load_word(dst, from),
        };
        let from = self.resolve(Mode::HALF, from, 0, dst);
        self.emit(op, (dst, from));
    }

    pub(super) fn load_operand(&mut self, dst: Gpr, src: Operand) {
        match src {
            Operand::Register(src) => self.mov(dst, src),
            Operand::Immediate(bits) => self.load_immediate(dst, bits),
            Operand::Memory(from) => self.load_word(dst, from),
        }
    }

    #[inline(always)]
    pub(super) fn store_int(&mut self, to: Address, src: Operand, size: Size) {
        let low = if let Operand::Register(low) = src { low } else { SCRATCH };
        self.load_operand(low, src);
        self.store_low(to, low, size.min(Size::B4));
        if size == Size::B8 {
            let high = if let Operand::Immediate(bits) = src { bits >> 31 } else { 0 };
            if src != Operand::Immediate(high) {
                self.load_immediate(SCRATCH, high);
            }
            self.store_low(to.plus(4), SCRATCH, Size::B4);
        }
    }

    /// Stores up to four bytes. `src` may be `SCRATCH`, and stays as it is.
    pub(super) fn store_low(&mut self, to: Address, src: Gpr, size: Size) {
        let mode = if size == Size::B2 { Mode::HALF } else { Mode::WORD };
        let store = |masm: &mut Self, temp| {
            let operands = (src, masm.resolve(mode, to, 0, temp));
            match size {
                Size::B1 => masm.emit(STRB, operands),
                Size::B2 => masm.emit(STRH, operands),
                _ => masm.emit(STR, operands),
            }
        };
        if src != SCRATCH || mode.takes(to, 0) {
            store(self, SCRATCH);
        } else if to.base == MEMORY_BASE {
            store(self, CALLEE);
        } else {
            self.with_spare(Operand::Memory(to), store);
        }
    }
}
