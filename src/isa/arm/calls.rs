//! Calls to functions and to stubs.

use std::mem::offset_of;

use super::encoding::*;
use super::registers::*;
use super::{Assembler, INSTRUCTION_BYTES};
use crate::compiler::{Address, Callee, Gpr};
use crate::vm::{Context, FuncRef};

/// The instructions that compute the address of a callee which is out of a `bl`'s reach.
const FAR_CALL_PREFIX: usize = 3;

/// Completes a [`Callee::Unlinked`] call. Where the callee may be far, `nop`s come first, and become
/// the computation of its address if it is.
pub fn link_call(code: &mut [u8], site: usize, callee: usize) {
    let (words, always) = (code.as_chunks_mut::<4>().0, Cond::ALWAYS);
    let last = if words[0] == NOP.encode(always, ()).to_le_bytes() { FAR_CALL_PREFIX } else { 0 };
    let is_tail_call = words[last] == B.encode(always, 0).to_le_bytes();
    let (direct, indirect) = if is_tail_call { (B, BX) } else { (BL, BLX) };
    let distance = callee.wrapping_sub(site + 4 * last) as i32;
    if distance.unsigned_abs() as usize <= JUMP_REACH {
        words[last] = direct.encode(always, distance).to_le_bytes();
        return;
    }
    assert_eq!(last, FAR_CALL_PREFIX, "a call goes no further than its module spans");
    let from_pc = distance + INSTRUCTION_BYTES as i32 - PC_AHEAD;
    let far_call = [
        MOVW.encode(always, (CALLEE, from_pc as u16)),
        MOVT.encode(always, (CALLEE, (from_pc >> 16) as u16)),
        ADD.encode(always, (CALLEE, PC, CALLEE.into())),
        indirect.encode(always, CALLEE),
    ];
    words[..far_call.len()].copy_from_slice(&far_call.map(u32::to_le_bytes));
}

impl Assembler<'_> {
    pub(super) fn call(&mut self, callee: Callee) -> u32 {
        self.compare_contexts(callee);
        let start = self.transfer(callee, BL, SCRATCH);
        if !matches!(callee, Callee::Unlinked { .. }) {
            self.emit(BLX, SCRATCH);
        }
        self.addresses.forget_all();
        start
    }

    pub(super) fn tail_call(&mut self, callee: Callee) -> u32 {
        self.compare_contexts(callee);
        self.leave_frame();
        self.transfer(callee, B, PC)
    }

    /// This comes first, since a tail call has no scratch register once it has left its frame.
    fn compare_contexts(&mut self, callee: Callee) {
        if callee == Callee::FuncRef {
            self.emit(LDR, (SCRATCH, Address::new(CALLEE, offset_of!(FuncRef, context) as i32)));
            self.emit(CMP, (SCRATCH, CONTEXT.into()));
        }
    }

    /// Emits the direct branch, or loads the callee's entry into `entry`.
    #[inline(always)]
    fn transfer(&mut self, callee: Callee, direct: Op<Target>, entry: Gpr) -> u32 {
        let start = self.offset();
        match callee {
            Callee::Unlinked { span } => {
                if span > JUMP_REACH {
                    (0..FAR_CALL_PREFIX).for_each(|_| self.emit(NOP, ()));
                }
                self.emit(direct, 0);
            }
            Callee::Cell(cell) => {
                let from_pc = cell.wrapping_sub(self.code.address()) as i32 - PC_AHEAD;
                let near = from_pc % 0x1000;
                self.add_immediate(CALLEE, PC, from_pc - near);
                self.emit(LDR_ADVANCING, (entry, Address::new(CALLEE, near)));
            }
            Callee::FuncRef => {
                let switch =
                    Address::new(CONTEXT, offset_of!(Context, stubs.switch_context) as i32);
                self.emit_if(
                    Cond::EQ,
                    LDR,
                    (entry, Address::new(CALLEE, offset_of!(FuncRef, code) as i32)),
                );
                self.emit_if(Cond::NE, LDR, (entry, switch));
            }
        }
        start
    }

    pub(super) fn call_stub(&mut self, pointer: Address) {
        self.emit(LDR, (SCRATCH, pointer));
        self.emit(BLX, SCRATCH);
        self.addresses.forget_all();
    }
}
