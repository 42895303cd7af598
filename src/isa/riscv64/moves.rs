//! Moving values between registers and memory.

use super::encoding::*;
use super::registers::*;
use super::{Assembler, by_width};
use crate::compiler::{
    Address, FloatOperand, Fpr, Gpr, LiftoffRegister, Operand, RegClass, Sign, Size, Width,
};
use crate::vm::ValueKind;

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn mv(&mut self, dst: Gpr, src: Gpr) {
        if dst != src {
            self.emit(ADDI, (dst, src, 0));
        }
    }

    #[inline]
    pub(super) fn move_register(&mut self, dst: LiftoffRegister, src: LiftoffRegister) {
        match (dst.class(), src.class()) {
            (RegClass::Gp, RegClass::Gp) => self.mv(dst.gp(), src.gp()),
            (RegClass::Gp, _) => self.emit(FMV_X_D, (dst.gp(), src.fp())),
            (_, RegClass::Gp) => self.emit(FMV_D_X, (dst.fp(), src.gp())),
            // Copying all 64 bits keeps an f32 NaN-boxed.
            (RegClass::Fp, _) => self.emit(FSGNJ_D, (dst.fp(), src.fp(), src.fp())),
            _ => self.move_vector(dst.vec(), src.vec()),
        }
    }

    /// Moves a register of any class. Pairs may overlap in any way.
    pub(super) fn move_value(&mut self, dst: LiftoffRegister, src: LiftoffRegister) {
        if dst != src {
            if dst.is_pair() { self.move_pair(dst, src) } else { self.move_register(dst, src) }
        }
    }

    #[inline]
    pub(super) fn load_constant(&mut self, dst: LiftoffRegister, bits: i64, kind: ValueKind) {
        if dst.is(RegClass::Gp) {
            self.load_immediate(dst.gp(), bits);
        } else {
            self.load_float(dst.fp(), bits, Width::of(kind));
        }
    }

    /// The register that holds an operand: its own, `zero`, or else `scratch`.
    #[inline(always)]
    pub(super) fn in_register(&mut self, operand: Operand, width: Width, scratch: Gpr) -> Gpr {
        match operand {
            Operand::Register(register) => return register,
            Operand::Immediate(0) => return ZERO,
            Operand::Immediate(value) => self.load_immediate(scratch, value.into()),
            Operand::Memory(address) => self.load_operand(scratch, address, width),
        }
        scratch
    }

    #[inline(never)]
    fn load_operand(&mut self, dst: Gpr, from: Address, width: Width) {
        self.load(dst.into(), from, width.int());
    }

    /// The operand's own register, or else `FP_SCRATCH`.
    pub(super) fn in_float_register(&mut self, operand: FloatOperand, width: Width) -> Fpr {
        match operand {
            FloatOperand::Register(register) => return register,
            FloatOperand::Constant(bits) => self.load_float(FP_SCRATCH, bits as i64, width),
            FloatOperand::Memory(address) => self.load(FP_SCRATCH.into(), address, width.float()),
        }
        FP_SCRATCH
    }

    #[inline]
    pub(super) fn load(&mut self, dst: LiftoffRegister, from: Address, kind: ValueKind) {
        if kind == ValueKind::V128 {
            return if dst.is_pair() {
                self.load_pair(dst, from)
            } else {
                self.load_vector(dst.vec(), from)
            };
        }
        let (offset, base) = self.resolve_access(from, kind.size());
        match (dst.is(RegClass::Gp), Width::of(kind)) {
            (true, Width::W32) => self.emit(LW, (dst.gp(), offset, base)),
            (true, Width::W64) => self.emit(LD, (dst.gp(), offset, base)),
            (false, width) => self.emit(by_width(width, FLW, FLD), (dst.fp(), offset, base)),
        }
    }

    #[inline]
    pub(super) fn store(&mut self, to: Address, src: LiftoffRegister, kind: ValueKind) {
        if kind == ValueKind::V128 {
            return if src.is_pair() {
                self.store_pair(to, src)
            } else {
                self.store_vector(to, src.vec())
            };
        }
        let (offset, base) = self.resolve_access(to, kind.size());
        match (src.is(RegClass::Gp), Width::of(kind)) {
            (true, Width::W32) => self.emit(SW, (src.gp(), offset, base)),
            (true, Width::W64) => self.emit(SD, (src.gp(), offset, base)),
            (false, width) => self.emit(by_width(width, FSW, FSD), (src.fp(), offset, base)),
        }
    }

    pub(super) fn copy(&mut self, to: Address, from: Address, kind: ValueKind) {
        let word = Width::of(kind).int();
        for offset in (0..kind.size() as i32).step_by(8) {
            self.load(SCRATCH.into(), from.plus(offset), word);
            self.store(to.plus(offset), SCRATCH.into(), word);
        }
    }

    #[inline]
    pub(super) fn load_narrow(
        &mut self,
        dst: Gpr,
        from: Address,
        size: Size,
        sign: Sign,
        width: Width,
    ) {
        let (offset, base) = self.resolve_access(from, size.bytes());
        self.emit(load_instruction(size, sign, width), (dst, offset, base));
    }

    #[inline]
    pub(super) fn store_int(&mut self, to: Address, src: Operand, size: Size) {
        let width = if size == Size::B8 { Width::W64 } else { Width::W32 };
        // A far operand in memory would need the address register too.
        let src = match src {
            Operand::Memory(..) => Operand::Register(self.in_register(src, width, SCRATCH2)),
            _ => src,
        };
        let (offset, base) = self.resolve_access(to, size.bytes());
        let value = self.in_register(src, width, SCRATCH);
        self.emit([SB, SH, SW, SD][size as usize], (value, offset, base));
    }
}

#[inline(always)]
pub(super) fn load_instruction(size: Size, sign: Sign, width: Width) -> Load {
    match (size, sign) {
        (Size::B1, Sign::Signed) => LB,
        (Size::B1, Sign::Unsigned) => LBU,
        (Size::B2, Sign::Signed) => LH,
        (Size::B2, Sign::Unsigned) => LHU,
        (Size::B4, Sign::Unsigned) if width == Width::W64 => LWU,
        (Size::B4, _) => LW,
        (Size::B8, _) => LD,
    }
}
