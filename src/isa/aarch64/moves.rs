//! Moving values between registers and memory.

use super::encoding::*;
use super::registers::*;
use super::{Assembler, INSTRUCTION_BYTES};
use crate::compiler::{
    Address, FloatOperand, Fpr, Gpr, LiftoffRegister, Operand, RegClass, Sign, Size, Width,
};
use crate::vm::ValueKind;

use Width::{W32, W64};

/// A load or a store of a slot, which the next instruction may join to make a pair. Guest memory
/// has no pairs: the first access must count even if the second one faults.
#[derive(Clone, Copy)]
pub struct FrameAccess {
    end: u32,
    offset: i32,
    access: Access,
    register: LiftoffRegister,
    base: Gpr,
}

#[inline(always)]
fn whole(
    of: fn(Size) -> Access,
    vector: Access,
    register: LiftoffRegister,
    kind: ValueKind,
) -> Access {
    let scalar = of(Width::of(kind).size());
    match kind {
        _ if register.is(RegClass::Gp) => scalar,
        ValueKind::V128 => vector,
        _ => scalar.float(),
    }
}

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn mov(&mut self, width: Width, dst: Gpr, src: Gpr) {
        self.emit(ORR, (width, dst, ZERO, src));
    }

    #[inline]
    pub(super) fn move_vector(&mut self, dst: Fpr, src: Fpr) {
        if dst != src {
            self.emit(ORR_V, (dst, src, src));
        }
    }

    #[inline]
    pub(super) fn move_register(&mut self, dst: LiftoffRegister, src: LiftoffRegister) {
        match (dst.is(RegClass::Gp), src.is(RegClass::Gp)) {
            (true, true) if dst == src => {}
            (true, true) => self.mov(W64, dst.gp(), src.gp()),
            (true, false) => self.float_to_bits(W64, dst.gp(), src.fp()),
            (false, true) => self.float_from_bits(W64, dst.fp(), src.gp()),
            (false, false) => self.move_vector(dst.fp(), src.fp()),
        }
    }

    #[inline]
    pub(super) fn load_constant(&mut self, dst: LiftoffRegister, bits: i64, kind: ValueKind) {
        if dst.is(RegClass::Gp) {
            self.load_immediate(Width::of(kind), dst.gp(), bits);
        } else {
            self.load_float(Width::of(kind), dst.fp(), bits as u64);
        }
    }

    /// The register that holds an operand: its own, `ZERO`, or else `scratch`.
    #[inline(always)]
    pub(super) fn in_register(&mut self, operand: Operand, width: Width, scratch: Gpr) -> Gpr {
        match operand {
            Operand::Register(register) => return register,
            Operand::Immediate(0) => return ZERO,
            Operand::Immediate(value) => self.load_immediate(width, scratch, value.into()),
            Operand::Memory(from) => {
                self.access_any(Access::load(width.size()), scratch.into(), from)
            }
        }
        scratch
    }

    /// The operand's own register, or else `FP_SCRATCH`.
    pub(super) fn in_float_register(&mut self, operand: FloatOperand, width: Width) -> Fpr {
        match operand {
            FloatOperand::Register(register) => return register,
            FloatOperand::Constant(bits) => self.load_float(width, FP_SCRATCH, bits),
            FloatOperand::Memory(address) => self.load(FP_SCRATCH.into(), address, width.float()),
        }
        FP_SCRATCH
    }

    #[inline(always)]
    pub(super) fn access(&mut self, access: Access, register: LiftoffRegister, address: Address) {
        let (base, offset) = self.resolve(access, address);
        self.emit(access, (register, base, offset));
    }

    /// [`Self::access`], where it is too rare to inline.
    #[inline(never)]
    pub(super) fn access_any(
        &mut self,
        access: Access,
        register: LiftoffRegister,
        address: Address,
    ) {
        self.access(access, register, address);
    }

    /// An access of at least four bytes, with no extension.
    #[inline(always)]
    fn access_whole(&mut self, access: Access, register: LiftoffRegister, address: Address) {
        if address.index.is_none() && (address.base == SP || address.base == FP) {
            self.access_frame(access, register, address.base, address.offset);
        } else {
            self.access(access, register, address);
        }
    }

    fn access_frame(&mut self, access: Access, register: LiftoffRegister, base: Gpr, offset: i32) {
        let start = self.offset();
        if let Some(last) = self.frame_access
            && (last.end, last.access, last.base) == (start, access, base)
            && last.offset.abs_diff(offset) == 1 << access.log2_bytes()
            && !(access.is_load() && last.register == register)
            && let Some(pair) = access.pair(last.offset.min(offset))
        {
            let (low, high) = if last.offset < offset {
                (last.register, register)
            } else {
                (register, last.register)
            };
            self.replace(start - INSTRUCTION_BYTES, pair, (low, high, base));
            if access.writes_gp() {
                self.addresses.forget_index(register.index());
            }
            self.frame_access = None;
            return;
        }
        self.access(access, register, Address::new(base, offset));
        // If the offset took an instruction of its own, the code does not end there.
        let end = start + INSTRUCTION_BYTES;
        self.frame_access = Some(FrameAccess { end, offset, access, register, base });
    }

    #[inline(always)]
    pub(super) fn load(&mut self, dst: LiftoffRegister, from: Address, kind: ValueKind) {
        self.access_whole(whole(Access::load, Access::LOAD_VECTOR, dst, kind), dst, from);
    }

    #[inline]
    pub(super) fn store(&mut self, to: Address, src: LiftoffRegister, kind: ValueKind) {
        self.access_whole(whole(Access::store, Access::STORE_VECTOR, src, kind), src, to);
    }

    pub(super) fn copy(&mut self, to: Address, from: Address, kind: ValueKind) {
        let scratch = if kind == ValueKind::V128 { FP_SCRATCH.into() } else { SCRATCH2.into() };
        self.load(scratch, from, kind);
        self.store(to, scratch, kind);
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
        self.access(Access::load_extended(size, sign, width), dst.into(), from);
    }

    #[inline(always)]
    pub(super) fn store_int(&mut self, to: Address, src: Operand, size: Size) {
        let value = self.in_register(src, if size == Size::B8 { W64 } else { W32 }, SCRATCH2);
        if size >= Size::B4 {
            self.access_whole(Access::store(size), value.into(), to);
        } else {
            self.access_any(Access::store(size), value.into(), to);
        }
    }
}
