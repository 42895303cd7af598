//! Addresses. An instruction adds an index or an offset to its base, but not both. The sum of the
//! memory's base and an index therefore goes into one of `ADDRESSES`, where it stays for the next
//! access that differs only in its offset.

use super::Assembler;
use super::encoding::*;
use super::registers::*;
use crate::compiler::{Address, Gpr, Index, Shift, Sign, Size, Width};

use Width::{W32, W64};

/// What is known about one register as an index into memory 0.
#[derive(Clone, Copy, Default)]
struct KnownIndex {
    /// How far past it an access has reached without a fault.
    reached: i32,
    /// Which of `ADDRESSES` got its sum, if one did.
    holder: Option<u8>,
}

#[derive(Default)]
pub struct KnownAddresses {
    /// A bit for each entry of `indices` whose register has not been written since.
    valid: u32,
    indices: [KnownIndex; 32],
    /// The index whose sum each of `ADDRESSES` holds, or `ZERO`.
    owners: [u8; ADDRESSES.len()],
    /// The one that was written or read last, and the one before that.
    recent: [u8; 2],
}

impl KnownAddresses {
    /// Only the low five bits of the register count.
    #[inline(always)]
    pub fn forget_index(&mut self, register: u8) {
        self.valid &= !(1 << (register & 31));
    }

    #[inline(always)]
    pub fn forget_all(&mut self) {
        self.valid = 0;
    }

    #[inline(always)]
    fn of(&mut self, Gpr(register): Gpr) -> &mut KnownIndex {
        let (known, bit) = (&mut self.indices[usize::from(register & 31)], 1 << (register & 31));
        if self.valid & bit == 0 {
            (self.valid, *known) = (self.valid | bit, KnownIndex::default());
        }
        known
    }

    /// Takes the register that has gone unused the longest.
    #[inline(always)]
    fn take(&mut self, owner: Gpr) -> u8 {
        let [last, before] = self.recent;
        let holder = if last == before { (last + 1) % 3 } else { 3 - last - before };
        self.recent = [holder, last];
        self.owners[usize::from(holder)] = owner.0;
        holder
    }

    #[inline(always)]
    fn holder_of(&mut self, index: Gpr) -> Option<u8> {
        let holder = self.of(index).holder.filter(|&h| self.owners[usize::from(h)] == index.0)?;
        if holder != self.recent[0] {
            self.recent = [holder, self.recent[0]];
        }
        Some(holder)
    }
}

/// The index, if the address is a plain one into memory 0.
#[inline(always)]
fn memory_index(address: Address) -> Option<Gpr> {
    let index = address.index.filter(|index| index.scale == Size::B1)?;
    (address.base == MEMORY_BASE).then_some(index.register)
}

impl Assembler<'_> {
    /// The base and the offset to give an access that is emitted next. It may overwrite `SCRATCH`.
    #[inline(always)]
    pub(super) fn resolve(&mut self, access: Access, address: Address) -> (Gpr, Offset) {
        let Address { mut base, index, offset } = address;
        if let Some(index) = index {
            if let Some(register) = memory_index(address) {
                let known = self.addresses.of(register);
                known.reached = known.reached.max(offset + (1 << access.log2_bytes()));
            }
            if offset == 0 && (index.scale == Size::B1 || index.scale as u32 == access.log2_bytes())
            {
                return (base, Offset::Index(index));
            }
            base = self.sum(address, index);
        }
        match access.offset(offset) {
            Some(offset) => (base, offset),
            None => self.resolve_far(access, base, offset),
        }
    }

    #[inline(never)]
    fn resolve_far(&mut self, access: Access, base: Gpr, offset: i32) -> (Gpr, Offset) {
        if let (Some(pages), Some(rest)) =
            (Addend::new(offset as u32 & !0xfff), access.offset(offset & 0xfff))
        {
            self.emit(ADD_I, (W64, SCRATCH, base, pages));
            return (SCRATCH, rest);
        }
        self.load_immediate(W64, SCRATCH, offset.into());
        (base, Offset::Index(Index { register: SCRATCH, width: W64, scale: Size::B1 }))
    }

    /// A register with the base plus the index.
    #[inline(always)]
    fn sum(&mut self, address: Address, Index { register, width, scale }: Index) -> Gpr {
        let holder = match memory_index(address) {
            Some(_) if let Some(holder) = self.addresses.holder_of(register) => {
                return ADDRESSES[usize::from(holder)];
            }
            Some(_) => {
                let holder = self.addresses.take(register);
                *self.addresses.of(register).holder.insert(holder)
            }
            None => self.addresses.take(ZERO),
        };
        let add = match width {
            W32 => ADD.extended(Size::B4, Sign::Unsigned, scale),
            W64 => ADD.shifted(Shift::Left, scale as u32),
        };
        self.emit(add, (W64, ADDRESSES[usize::from(holder)], address.base, register));
        ADDRESSES[usize::from(holder)]
    }

    /// The whole address in one register, which is no scratch register.
    pub(super) fn resolve_fully(&mut self, address: Address) -> Gpr {
        let base = address.index.map_or(address.base, |index| self.sum(address, index));
        if address.offset == 0 {
            return base;
        }
        let whole = ADDRESSES[usize::from(self.addresses.take(ZERO))];
        self.add_immediate(W64, whole, base, address.offset.into());
        whole
    }

    /// A core may split a misaligned store, and write the first part before the second faults. So
    /// the bytes are loaded first, unless an access with the same index has reached as far: a memory
    /// never shrinks.
    #[inline(always)]
    pub(super) fn prepare_store(&mut self, to: Address, bytes: u32) {
        let is_safe = match memory_index(to) {
            Some(index) => to.offset + bytes as i32 <= self.addresses.of(index).reached,
            None => to.index.is_none() && (to.offset as u32).is_multiple_of(bytes),
        };
        if bytes > 8 && !is_safe {
            self.access_any(Access::LOAD_VECTOR, FP_SCRATCH.into(), to);
        } else if bytes > 1 && !is_safe {
            self.access(Access::load(Size::from_log2(bytes.ilog2())), ZERO.into(), to);
        }
    }
}
