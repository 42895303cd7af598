//! Addresses, and the bounds checks of guest memory.
//!
//! An instruction adds an index or an offset to its base, but not both. The sum of the memory's base and
//! an index therefore goes into `CALLEE`, where it stays for the next access with that index. A check is
//! left out if an earlier one of the same index reached as far: a memory never shrinks.

use super::Assembler;
use super::encoding::*;
use super::registers::*;
use crate::compiler::{Address, Gpr, Index, MacroAssembler, Operand, Shift, Size};
use crate::vm::TrapCode;

/// What an instruction can add to its base.
#[derive(Clone, Copy)]
pub struct Mode {
    /// One more than the largest offset, either way.
    reach: i32,
    largest_scale: Option<Size>,
}

impl Mode {
    pub const WORD: Self = Self { reach: 0x1000, largest_scale: Some(Size::B8) };
    pub const HALF: Self = Self { reach: 0x100, largest_scale: Some(Size::B1) };
    pub const FLOAT: Self = Self { reach: 0x400, largest_scale: None };
    const NOTHING: Self = Self { reach: 1, largest_scale: None };

    /// Whether instructions take the address as it is, and `span` bytes further on.
    #[inline(always)]
    pub fn takes(self, Address { index, offset, .. }: Address, span: i32) -> bool {
        match index {
            Some(index) => (offset, span) == (0, 0) && Some(index.scale) <= self.largest_scale,
            None => -self.reach < offset && offset < self.reach - span,
        }
    }
}

/// An index has passed a check against the length at this place in the context, up to so many bytes
/// past itself.
#[derive(Clone, Copy, Default)]
struct Checked {
    length: i32,
    end: u32,
}

#[derive(Default)]
pub struct KnownAddresses {
    /// A bit for each entry of `checks` whose register has not been written since.
    valid: u16,
    checks: [Checked; 16],
    /// The bits of `CALLEE` and of the index whose sum it has, or zero.
    summed: u16,
    summed_scale: u8,
}

impl KnownAddresses {
    #[inline(always)]
    pub fn forget(&mut self, written: u16) {
        self.valid &= !written;
        self.summed = if self.summed & written == 0 { self.summed } else { 0 };
    }

    #[inline(always)]
    pub fn forget_all(&mut self) {
        self.forget(u16::MAX);
    }

    #[inline(always)]
    fn check_of(&self, Gpr(index): Gpr) -> Option<Checked> {
        (self.valid >> index & 1 != 0).then(|| self.checks[usize::from(index & 15)])
    }

    #[inline(always)]
    fn note(&mut self, Gpr(index): Gpr, check: Checked) {
        self.valid |= 1 << index;
        self.checks[usize::from(index & 15)] = check;
    }
}

impl Assembler<'_> {
    pub(super) fn check_access(&mut self, index: Gpr, end: u32, length: Address, minimum: u32) {
        if self
            .addresses
            .check_of(index)
            .is_some_and(|check| check.length == length.offset && check.end >= end)
        {
            return;
        }
        self.load_word(SCRATCH, length);
        let mut beyond = Cond::LO;
        if end == 1 {
            beyond = Cond::LS;
            self.emit(CMP, (SCRATCH, index.into()));
        } else if end <= minimum {
            self.add_immediate(SCRATCH, SCRATCH, end.wrapping_neg() as i32);
            self.emit(CMP, (SCRATCH, index.into()));
        } else {
            let end = self.immediate(end as i32, *Self::scratch());
            self.emit(SUBS, (SCRATCH, SCRATCH, end));
            self.emit_if(Cond::HS, CMP, (SCRATCH, index.into()));
        }
        self.trap_if(beyond, TrapCode::MemoryOutOfBounds);
        self.addresses.note(index, Checked { length: length.offset, end });
    }

    /// `dst = src + addend`, which keeps what is left of a check of `src`.
    #[inline(always)]
    pub(super) fn advance(&mut self, dst: Gpr, src: Gpr, addend: i32) {
        let check = self.addresses.check_of(src);
        self.add_immediate(dst, src, addend);
        if let Some(Checked { length, end }) = check
            && let Some(end) = end.checked_sub(addend as u32)
        {
            self.addresses.note(dst, Checked { length, end });
        }
    }

    /// The address in a form that `mode` takes, with `span`. That may overwrite `temp`, and for guest
    /// memory `CALLEE`.
    #[inline(always)]
    pub(super) fn resolve(
        &mut self,
        mode: Mode,
        address: Address,
        span: i32,
        temp: Gpr,
    ) -> Address {
        if mode.takes(address, span) {
            return address;
        }
        let base = address.index.map_or(address.base, |index| self.sum(address.base, index, temp));
        let plain = Address::new(base, address.offset);
        if mode.takes(plain, span) {
            return plain;
        }
        let near =
            Some(plain.offset % mode.reach).filter(|&near| near < mode.reach - span).unwrap_or(0);
        self.add_immediate(temp, base, plain.offset - near);
        Address::new(temp, near)
    }

    /// The whole address in one register.
    pub(super) fn resolve_fully(&mut self, address: Address, temp: Gpr) -> Gpr {
        self.resolve(Mode::NOTHING, address, 0, temp).base
    }

    #[inline(always)]
    fn sum(&mut self, base: Gpr, Index { register, scale, .. }: Index, temp: Gpr) -> Gpr {
        let scaled = Second::shifted(register, Shift::Left, scale as u32);
        if base != MEMORY_BASE {
            self.emit(ADD, (temp, base, scaled));
            return temp;
        }
        let wanted = (both(CALLEE, register), scale as u8);
        if (self.addresses.summed, self.addresses.summed_scale) != wanted {
            self.emit(ADD, (*Self::scratch(), base, scaled));
            (self.addresses.summed, self.addresses.summed_scale) = wanted;
        }
        CALLEE
    }

    /// For the few lowerings that need a second register while the compiler may hold its own: lends one
    /// that `kept` does not read, which waits on the stack meanwhile. The flags stay.
    #[cold]
    pub(super) fn with_spare(&mut self, kept: Operand, lower: impl FnOnce(&mut Self, Gpr)) {
        let spare = (0..).map(Gpr).find(|&spare| !kept.reads(spare)).expect("it reads two at most");
        self.emit(PUSH_ONE, spare);
        lower(self, spare);
        self.emit(POP_ONE, spare);
    }
}
