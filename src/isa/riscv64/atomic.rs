//! Sequentially consistent atomics, by the mapping in the ISA manual's memory-model appendix. A
//! store also has the trailing fence that the psABI adds, so it composes with either C mapping.
//!
//! The A extension has no bytes or halfwords: those are changed inside the aligned word that holds
//! them. Every LR/SC loop is a constrained one, which the manual guarantees to make progress.

use super::Assembler;
use super::encoding::*;
use super::labels::Test;
use super::moves::load_instruction;
use super::registers::*;
use crate::compiler::{Allocator, AtomicAccess, AtomicUpdate, Gpr, Sign, Size, Width};

/// For a byte or a halfword: the address of its word, and its position and its mask in that word.
const WORD_ADDRESS: Gpr = ADDRESS;
const POSITION: Gpr = SCRATCH2;
const FIELD: Gpr = CALLEE;

impl Assembler<'_> {
    pub(super) fn fence(&mut self) {
        self.emit(FENCE_RW_RW, ());
    }

    pub(super) fn atomic_load(&mut self, access: AtomicAccess, dst: Gpr) {
        let (offset, base) = self.resolve(access.address);
        self.emit(FENCE_RW_RW, ());
        self.emit(load_instruction(access.size, Sign::Unsigned, access.width), (dst, offset, base));
        self.emit(FENCE_R_RW, ());
    }

    pub(super) fn atomic_store(&mut self, access: AtomicAccess, src: Gpr) {
        let (offset, base) = self.resolve(access.address);
        self.emit(FENCE_RW_W, ());
        self.emit([SB, SH, SW, SD][access.size as usize], (src, offset, base));
        self.emit(FENCE_RW_RW, ());
    }

    pub(super) fn atomic_update(
        &mut self,
        op: AtomicUpdate,
        access: AtomicAccess,
        dst: Gpr,
        mut operand: Gpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        if access.size < Size::B4 {
            let shifted = allocator.temp_gp(self);
            return self.update_in_word(op, access, dst, operand, shifted);
        }
        let address = self.resolve_fully(access.address);
        if op == AtomicUpdate::Sub {
            self.emit(SUB, (dst, ZERO, operand));
            operand = dst;
        }
        let (word, doubleword) = match op {
            AtomicUpdate::Add | AtomicUpdate::Sub => (AMOADD_W_AQRL, AMOADD_D_AQRL),
            AtomicUpdate::And => (AMOAND_W_AQRL, AMOAND_D_AQRL),
            AtomicUpdate::Or => (AMOOR_W_AQRL, AMOOR_D_AQRL),
            AtomicUpdate::Xor => (AMOXOR_W_AQRL, AMOXOR_D_AQRL),
            AtomicUpdate::Exchange => (AMOSWAP_W_AQRL, AMOSWAP_D_AQRL),
        };
        self.emit(if access.size == Size::B4 { word } else { doubleword }, (dst, operand, address));
        self.extend_old_word(access, dst);
    }

    fn update_in_word(
        &mut self,
        op: AtomicUpdate,
        access: AtomicAccess,
        dst: Gpr,
        operand: Gpr,
        shifted: Gpr,
    ) {
        self.find_word(access);
        self.put_in_field(shifted, operand);
        match op {
            AtomicUpdate::Or => self.emit(AMOOR_W_AQRL, (dst, shifted, WORD_ADDRESS)),
            AtomicUpdate::Xor => self.emit(AMOXOR_W_AQRL, (dst, shifted, WORD_ADDRESS)),
            AtomicUpdate::And => {
                self.emit(XORI, (SCRATCH, FIELD, -1));
                self.emit(OR, (shifted, shifted, SCRATCH));
                self.emit(AMOAND_W_AQRL, (dst, shifted, WORD_ADDRESS));
            }
            AtomicUpdate::Add | AtomicUpdate::Sub | AtomicUpdate::Exchange => {
                let retry = self.offset();
                self.emit(LR_W_AQRL, (dst, WORD_ADDRESS));
                match op {
                    AtomicUpdate::Add => self.emit(ADD, (SCRATCH, dst, shifted)),
                    AtomicUpdate::Sub => self.emit(SUB, (SCRATCH, dst, shifted)),
                    _ => self.mv(SCRATCH, shifted),
                }
                self.store_field(dst, SCRATCH, retry);
            }
        }
        self.take_from_field(dst);
    }

    pub(super) fn atomic_compare_exchange(
        &mut self,
        access: AtomicAccess,
        dst: Gpr,
        mut expected: Gpr,
        replacement: Gpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        if access.size < Size::B4 {
            let shifted = [allocator.temp_gp(self), allocator.temp_gp(self)];
            return self.compare_exchange_in_word(access, dst, [expected, replacement], shifted);
        }
        if access.size != access.width.size() {
            let low_word = allocator.temp_gp(self);
            self.emit(ADDIW, (low_word, expected, 0));
            expected = low_word;
        }
        let address = self.resolve_fully(access.address);
        let (load, store) =
            if access.size == Size::B4 { (LR_W_AQRL, SC_W_RL) } else { (LR_D_AQRL, SC_D_RL) };
        let retry = self.offset();
        self.emit(load, (dst, address));
        let differs = self.skip_if(Test(BNE, dst, expected));
        self.emit(store, (SCRATCH2, replacement, address));
        self.retry_on_failure(SCRATCH2, retry);
        self.land(differs);
        self.extend_old_word(access, dst);
    }

    fn compare_exchange_in_word(
        &mut self,
        access: AtomicAccess,
        dst: Gpr,
        operands: [Gpr; 2],
        [expected, replacement]: [Gpr; 2],
    ) {
        self.find_word(access);
        self.put_in_field(expected, operands[0]);
        self.put_in_field(replacement, operands[1]);
        let retry = self.offset();
        self.emit(LR_W_AQRL, (dst, WORD_ADDRESS));
        self.emit(AND, (SCRATCH, dst, FIELD));
        let differs = self.skip_if(Test(BNE, SCRATCH, expected));
        self.store_field(dst, replacement, retry);
        self.land(differs);
        self.take_from_field(dst);
    }

    /// The word instructions sign-extend, which is right only for an i32.
    fn extend_old_word(&mut self, access: AtomicAccess, dst: Gpr) {
        if access.size != access.width.size() {
            self.extend(dst, dst, Size::B4, Sign::Unsigned, Width::W64);
        }
    }

    /// Sets `WORD_ADDRESS`, `POSITION` and `FIELD`. The `w` shifts read five bits of the position.
    fn find_word(&mut self, access: AtomicAccess) {
        let address = self.resolve_fully(access.address);
        self.emit(SLLI, (POSITION, address, 3));
        self.emit(ANDI, (WORD_ADDRESS, address, -4));
        self.load_immediate(FIELD, (1 << (8 * access.size.bytes())) - 1);
        self.emit(SLLW, (FIELD, FIELD, POSITION));
    }

    fn put_in_field(&mut self, dst: Gpr, value: Gpr) {
        self.emit(SLLW, (dst, value, POSITION));
        self.emit(AND, (dst, dst, FIELD));
    }

    fn take_from_field(&mut self, word: Gpr) {
        self.emit(AND, (word, word, FIELD));
        self.emit(SRLW, (word, word, POSITION));
    }

    /// Stores the word `old` with its field taken from `new`, and goes back to `retry` if that fails.
    fn store_field(&mut self, old: Gpr, new: Gpr, retry: u32) {
        self.emit(XOR, (SCRATCH, new, old));
        self.emit(AND, (SCRATCH, SCRATCH, FIELD));
        self.emit(XOR, (SCRATCH, SCRATCH, old));
        self.emit(SC_W_RL, (SCRATCH, SCRATCH, WORD_ADDRESS));
        self.retry_on_failure(SCRATCH, retry);
    }

    fn retry_on_failure(&mut self, status: Gpr, retry: u32) {
        self.emit(BNE, (status, ZERO, retry.wrapping_sub(self.offset()) as i32));
    }
}
