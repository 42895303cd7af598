//! Calls to functions and to stubs.

use std::mem::offset_of;

use super::Assembler;
use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use crate::compiler::{Address, Callee, Gpr};
use crate::vm::{Builtin, Context, FuncRef, TrapCode};

/// Where the `call_builtin` stub finds the builtin's number.
pub const BUILTIN_NUMBER: Gpr = CALLEE;
/// Where the `resolve_indirect` stub finds the table's and the type's index.
pub const TABLE_INDEX: Gpr = SCRATCH2;
pub const TYPE_INDEX: Gpr = CALLEE;

fn in_context(offset: usize) -> Address {
    Address::new(CONTEXT, offset as i32)
}

/// Completes the eight bytes of a [`Callee::Unlinked`] call. A callee within 1 MiB gets a `jal`,
/// which needs no indirect prediction; it comes second, so the return address stays the same.
pub fn link_call(code: &mut [u8], distance: isize) {
    fn word<I: Instruction>(instruction: I, operands: I::Operands) -> u64 {
        instruction.encode(I::numbers(operands)).into()
    }
    let site: &mut [u8; 8] = code.first_chunk_mut().expect("a call is eight bytes");
    let is_tail_call = u64::from_le_bytes(*site) >> 32 == word(JALR, (ZERO, 0, SCRATCH));
    let (link, base) = if is_tail_call { (ZERO, SCRATCH) } else { (RA, RA) };
    let distance = i32::try_from(distance).expect("a module's code is within reach of itself");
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
            Callee::Unlinked => {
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

    pub(super) fn call_builtin(&mut self, builtin: Builtin) {
        self.load_immediate(BUILTIN_NUMBER, builtin as i64);
        self.call_stub(in_context(offset_of!(Context, stubs.call_builtin)));
    }

    pub(super) fn trap(&mut self, code: TrapCode) {
        self.load_immediate(A0, code as i64);
        self.call_stub(in_context(offset_of!(Context, stubs.trap)));
    }

    pub(super) fn resolve_indirect(&mut self, table: u32, type_index: u32) {
        self.load_immediate(TABLE_INDEX, table.into());
        self.load_immediate(TYPE_INDEX, type_index.into());
        self.call_stub(in_context(offset_of!(Context, stubs.resolve_indirect)));
    }
}
