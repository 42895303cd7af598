//! Addresses. An instruction takes only a register and a 12-bit offset, so anything more is
//! computed into `ADDRESS`, where it stays for the next access that differs only in its offset.

use super::encoding::*;
use super::registers::*;
use super::{Assembler, cpu};
use crate::compiler::{Address, Gpr, Index, Size, Width};

/// What `ADDRESS` holds, for as long as none of the registers involved is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KnownAddress {
    base: Gpr,
    index: Option<Index>,
    /// The part of the offset that does not fit an instruction, in units of 4 KiB.
    pages: i32,
}

impl KnownAddress {
    pub const NONE: Self = Self { base: ZERO, index: None, pages: 0 };

    #[inline(always)]
    fn registers(self) -> u32 {
        let index = self.index.map_or(self.base, |index| index.register);
        1 << ADDRESS.0 | 1 << (self.base.0 & 31) | 1 << (index.0 & 31)
    }
}

impl Assembler<'_> {
    /// The offset and the base to give a load or a store. Only an address with an index overwrites
    /// `SCRATCH`.
    #[inline(always)]
    pub(super) fn resolve(&mut self, Address { base, index, offset }: Address) -> (i32, Gpr) {
        if index.is_none() && IMM12.fits(offset) {
            return (offset, base);
        }
        let (_, lower) = split_upper(offset);
        let pages = ((i64::from(offset) - i64::from(lower)) >> 12) as i32;
        let wanted = KnownAddress { base, index, pages };
        if self.address != wanted || self.written & wanted.registers() != 0 {
            self.compute(wanted);
        }
        (lower, ADDRESS)
    }

    /// As [`Self::resolve`], for an access of `bytes` that is emitted next.
    #[inline(always)]
    pub(super) fn resolve_access(&mut self, address: Address, bytes: u32) -> (i32, Gpr) {
        let (offset, base) = self.resolve(address);
        if base == ADDRESS {
            self.accessed_up_to = self.accessed_up_to.max(offset + bytes as i32);
        }
        (offset, base)
    }

    /// A core may split a misaligned store, and write the first part before the second faults; a
    /// vector store, its first elements. So the last byte is loaded first, unless an access with the
    /// same index has reached as far: a memory never shrinks.
    #[inline]
    pub(super) fn prepare_store(&mut self, to: Address, bytes: u32) {
        let is_aligned = to.index.is_none() && (to.offset as u32).is_multiple_of(bytes);
        if bytes == 1 || is_aligned {
            return;
        }
        let last = bytes as i32 - 1;
        let (offset, base) = self.resolve(to);
        if base != ADDRESS || offset + last >= self.accessed_up_to {
            let (offset, base) = self.resolve_span(to, last);
            self.emit_long(LB, (ZERO, offset + last, base));
        }
    }

    /// The whole address in one register, for vector and atomic instructions: `SCRATCH`, unless
    /// another one has it.
    pub(super) fn resolve_fully(&mut self, address: Address) -> Gpr {
        let (offset, base) = self.resolve(address);
        if offset == 0 {
            return base;
        }
        self.emit(ADDI, (SCRATCH, base, offset));
        SCRATCH
    }

    /// As [`Self::resolve`], but up to `extra` can be added to the offset. The base may be `SCRATCH`.
    pub(super) fn resolve_span(&mut self, address: Address, extra: i32) -> (i32, Gpr) {
        match self.resolve(address) {
            (offset, base) if IMM12.fits(offset + extra) => (offset, base),
            _ => (0, self.resolve_fully(address)),
        }
    }

    #[inline]
    fn compute(&mut self, address @ KnownAddress { base, index, pages }: KnownAddress) {
        match index {
            Some(index) => {
                self.add_index(base, index);
                if pages != 0 {
                    self.load_immediate(SCRATCH, i64::from(pages) << 12);
                    self.emit(ADD, (ADDRESS, ADDRESS, SCRATCH));
                }
            }
            None => {
                self.load_immediate(ADDRESS, i64::from(pages) << 12);
                self.emit(ADD, (ADDRESS, ADDRESS, base));
            }
        }
        self.address = address;
        (self.accessed_up_to, self.written) = (i32::MIN, 0);
    }

    #[inline(always)]
    fn add_index(&mut self, base: Gpr, Index { register, width, scale }: Index) {
        if width == Width::W64 {
            self.add_shifted(ADDRESS, base, register, scale as u32, ADDRESS);
        } else if self.has(cpu::ZBA) {
            let add = match scale {
                Size::B1 => ADD_UW,
                Size::B2 => SH1ADD_UW,
                Size::B4 => SH2ADD_UW,
                Size::B8 => SH3ADD_UW,
            };
            self.emit_long(add, (ADDRESS, register, base));
        } else {
            self.emit_long(AND, (ADDRESS, register, LOW_WORD));
            self.add_shifted(ADDRESS, base, ADDRESS, scale as u32, ADDRESS);
        }
    }

    /// `dst = base + (index << shift)`, for a shift of at most 3. `temp` is not `base`.
    #[inline]
    pub(super) fn add_shifted(&mut self, dst: Gpr, base: Gpr, index: Gpr, shift: u32, temp: Gpr) {
        if shift == 0 {
            self.emit(ADD, (dst, index, base));
        } else if self.has(cpu::ZBA) {
            self.emit_long([SH1ADD, SH2ADD, SH3ADD][shift as usize - 1], (dst, index, base));
        } else {
            self.emit(SLLI, (temp, index, shift as i32));
            self.emit(ADD, (dst, temp, base));
        }
    }
}
