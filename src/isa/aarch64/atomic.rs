//! Sequentially consistent atomics, by the mapping that C compilers use, so they compose with the
//! host's: acquiring loads and releasing stores, which the architecture orders with each other.
//!
//! Without LSE, an update is a loop of exclusive accesses with no other access in it.

use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use super::{Assembler, cpu};
use crate::compiler::{AtomicAccess, AtomicUpdate, Gpr, Sign, Size, Width};

use Width::{W32, W64};

impl Assembler<'_> {
    pub(super) fn fence(&mut self) {
        self.emit(DMB_ISH, ());
    }

    pub(super) fn atomic_load(&mut self, access: AtomicAccess, dst: Gpr) {
        let address = self.resolve_fully(access.address);
        self.emit(LDAR, (access.size, dst, address));
    }

    pub(super) fn atomic_store(&mut self, access: AtomicAccess, src: Gpr) {
        let address = self.resolve_fully(access.address);
        self.emit(STLR, (access.size, src, address));
    }

    pub(super) fn atomic_update(
        &mut self,
        op: AtomicUpdate,
        AtomicAccess { size, address, .. }: AtomicAccess,
        dst: Gpr,
        mut operand: Gpr,
    ) {
        let address = self.resolve_fully(address);
        if self.extensions.has(cpu::LSE) {
            let (instruction, inverse) = match op {
                AtomicUpdate::Add => (LDADDAL, None),
                AtomicUpdate::Sub => (LDADDAL, Some(SUB)),
                AtomicUpdate::And => (LDCLRAL, Some(ORN)),
                AtomicUpdate::Or => (LDSETAL, None),
                AtomicUpdate::Xor => (LDEORAL, None),
                AtomicUpdate::Exchange => (SWPAL, None),
            };
            if let Some(inverse) = inverse {
                self.emit(inverse, (W64, SCRATCH, ZERO, operand));
                operand = SCRATCH;
            }
            return self.emit(instruction, (size, operand, dst, address));
        }
        let retry = self.offset();
        self.emit(LDAXR, (size, dst, address));
        let combine = match op {
            AtomicUpdate::Add => ADD,
            AtomicUpdate::Sub => SUB,
            AtomicUpdate::And => AND,
            AtomicUpdate::Or => ORR,
            AtomicUpdate::Xor => EOR,
            AtomicUpdate::Exchange => return self.store_or_retry(size, operand, address, retry),
        };
        self.emit(combine, (W64, SCRATCH, dst, operand));
        self.store_or_retry(size, SCRATCH, address, retry);
    }

    pub(super) fn atomic_compare_exchange(
        &mut self,
        AtomicAccess { size, address, .. }: AtomicAccess,
        dst: Gpr,
        expected: Gpr,
        replacement: Gpr,
    ) {
        let address = self.resolve_fully(address);
        if self.extensions.has(cpu::LSE) {
            self.mov(W64, dst, expected);
            return self.emit(CASAL, (size, dst, replacement, address));
        }
        let retry = self.offset();
        self.emit(LDAXR, (size, dst, address));
        self.emit(SUBS.extended(size, Sign::Unsigned, Size::B1), (W64, ZERO, dst, expected));
        let differs = self.skip_if(Test::Flags(Cond::NE));
        self.store_or_retry(size, replacement, address, retry);
        self.land(differs);
    }

    fn store_or_retry(&mut self, size: Size, value: Gpr, address: Gpr, retry: u32) {
        self.emit(STLXR, (size, SCRATCH2, value, address));
        self.emit(CBNZ, (W32, SCRATCH2, retry.wrapping_sub(self.offset()) as i32));
    }
}
