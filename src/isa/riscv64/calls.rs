//! Calls to functions and to stubs.

use std::mem::offset_of;

use super::Assembler;
use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use crate::compiler::{Address, Callee, Gpr};
use crate::vm::{Context, FuncRef};

/// Completes the eight bytes of a [`Callee::Unlinked`] call. A callee within 1 MiB gets a `jal`,
/// which needs no indirect prediction; it comes second, so the return address stays the same.
pub fn link_call(code: &mut [u8], offset: usize, callee: usize) {
    fn word<I: Instruction>(instruction: I, operands: I::Operands) -> u64 {
        instruction.encode(I::numbers(operands)).into()
    }
    let site: &mut [u8; 8] = code.first_chunk_mut().expect("a call is eight bytes");
    let is_tail_call = u64::from_le_bytes(*site) >> 32 == word(JALR, (ZERO, 0, SCRATCH));
    let (link, base) = if is_tail_call { (ZERO, SCRATCH) } else { (RA, RA) };
    let distance = callee.wrapping_sub(offset) as i32;
    let (upper, lower) = split_upper(distance);
    let [first, second] = if JUMP_TARGET.fits(distance - 4) {
        [word(ADDI, (ZERO, ZERO, 0)), word(JAL, (link, distance - 4))]
    } else {
        [word(AUIPC, (base, upper)), word(JALR, (link, lower, base))]
    };
    *site = (second << 32 | first).to_le_bytes();
}

impl Assembler<'_> {
    /// A call if `link` is `ra`, and a jump if it is `zero`. Returns the offset to link.
    #[inline]
    pub(super) fn transfer(&mut self, callee: Callee, link: Gpr) -> u32 {
        let start = self.offset();
        match callee {
            Callee::Unlinked { .. } => {
                let base = if link == RA { RA } else { SCRATCH };
                self.emit_long(AUIPC, (base, 0));
                self.emit_long(JALR, (link, 0, base));
            }
            Callee::Cell(address) => {
                self.load_address(CALLEE, address);
                self.emit_long(LD, (SCRATCH, 0, CALLEE));
                self.emit(JALR, (link, 0, SCRATCH));
            }
            Callee::FuncRef => {
                self.emit(LD, (SCRATCH2, offset_of!(FuncRef, context) as i32, CALLEE));
                self.emit(LD, (SCRATCH, offset_of!(FuncRef, code) as i32, CALLEE));
                let same_context = self.skip_if(Test(BEQ, SCRATCH2, CONTEXT));
                self.emit(LD, (SCRATCH, offset_of!(Context, stubs.switch_context) as i32, CONTEXT));
                self.land(same_context);
                self.emit(JALR, (link, 0, SCRATCH));
            }
        }
        self.forget_machine_state();
        start
    }

    /// Eight bytes whatever the address, which is within 2 GiB.
    #[inline]
    pub(super) fn load_address(&mut self, dst: Gpr, address: usize) {
        let (upper, lower) = split_upper(address.wrapping_sub(self.code.address()) as i32);
        self.emit_long(AUIPC, (dst, upper));
        self.emit_long(ADDI, (dst, dst, lower));
    }

    pub(super) fn call_stub(&mut self, pointer: Address) {
        self.emit(LD, (SCRATCH, pointer.offset, pointer.base));
        self.emit(JALR, (RA, 0, SCRATCH));
        self.forget_machine_state();
    }
}
