//! Calls to functions and to stubs.

use std::mem::offset_of;

use super::Assembler;
use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use crate::compiler::Width::W64;
use crate::compiler::{Address, Callee, Gpr};
use crate::vm::{Context, FuncRef, ValueKind};

/// The operands of the `adrp` at `from` and of the `add` after it, which together make `to`.
fn page_and_offset(from: usize, to: usize) -> (i32, Addend) {
    ((to >> 12).wrapping_sub(from >> 12) as i32, Addend::of(to as u32 & 0xfff))
}

/// Completes a [`Callee::Unlinked`] call. Where the callee may be out of a `bl`'s reach, two `nop`s
/// come first, and become the computation of its address if it is.
pub fn link_call(code: &mut [u8], site: usize, callee: usize) {
    let words = code.as_chunks_mut().0;
    let last = if u32::from_le_bytes(words[0]) == NOP.encode(()) { 2 } else { 0 };
    let is_tail_call = u32::from_le_bytes(words[last]) == B.encode(0);
    let (direct, indirect) = if is_tail_call { (B, BR) } else { (BL, BLR) };
    let distance = callee.wrapping_sub(site + 4 * last) as i32;
    if JUMP_TARGET.fits(distance) {
        words[last] = direct.encode(distance).to_le_bytes();
        return;
    }
    assert_eq!(last, 2, "a call goes no further than its module spans");
    let (page, offset) = page_and_offset(site, callee);
    words[0] = ADRP.encode((SCRATCH, page)).to_le_bytes();
    words[1] = ADD_I.encode((W64, SCRATCH, SCRATCH, offset)).to_le_bytes();
    words[2] = indirect.encode(SCRATCH).to_le_bytes();
}

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn call(&mut self, callee: Callee) -> u32 {
        self.transfer(callee, BL, BLR)
    }

    pub(super) fn tail_call(&mut self, callee: Callee) -> u32 {
        self.leave_frame();
        self.transfer(callee, B, BR)
    }

    #[inline(always)]
    fn transfer(&mut self, callee: Callee, direct: Jump, indirect: JumpThrough) -> u32 {
        let start = self.offset();
        match callee {
            Callee::Unlinked { span } => {
                if span > JUMP_REACH {
                    self.emit(NOP, ());
                    self.emit(NOP, ());
                }
                self.emit(direct, 0);
            }
            Callee::Cell(cell) => {
                self.load_address(CALLEE, cell);
                self.load_pointer(SCRATCH, CALLEE, 0);
                self.emit(indirect, SCRATCH);
            }
            Callee::FuncRef => {
                self.choose_entry();
                self.emit(indirect, SCRATCH);
            }
        }
        self.forget_machine_state();
        start
    }

    #[inline(always)]
    fn load_address(&mut self, dst: Gpr, address: usize) {
        let distance = address.wrapping_sub(self.code.address()) as i32;
        if BRANCH_TARGET.fits(distance) {
            return self.emit(ADR, (dst, distance));
        }
        let (page, offset) = page_and_offset(self.code.address(), address);
        self.emit(ADRP, (dst, page));
        self.emit(ADD_I, (W64, dst, dst, offset));
    }

    /// Leaves in `SCRATCH` the code of the `FuncRef`, or the stub if its context is another.
    fn choose_entry(&mut self) {
        const { assert!(offset_of!(FuncRef, context) == offset_of!(FuncRef, code) + 8) };
        let pair = Access::load(W64.size()).pair(offset_of!(FuncRef, code) as i32);
        self.emit(pair.expect("the offset is small"), (SCRATCH.into(), SCRATCH2.into(), CALLEE));
        self.emit(SUBS, (W64, ZERO, SCRATCH2, CONTEXT));
        let same_context = self.skip_if(Test::Flags(Cond::EQ));
        self.load_pointer(SCRATCH, CONTEXT, offset_of!(Context, stubs.switch_context));
        self.land(same_context);
    }

    #[inline(always)]
    fn load_pointer(&mut self, dst: Gpr, base: Gpr, offset: usize) {
        self.load(dst.into(), Address::new(base, offset as i32), ValueKind::I64);
    }

    pub(super) fn call_stub(&mut self, pointer: Address) {
        self.load_pointer(SCRATCH, pointer.base, pointer.offset as usize);
        self.emit(BLR, SCRATCH);
        self.forget_machine_state();
    }
}
