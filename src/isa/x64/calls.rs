//! Calls to functions and to the stubs.

use std::mem::offset_of;

use super::Assembler;
use super::control::JUMP_INDIRECT;
use super::encoding::{Cc, Opcode};
use super::integer::CMP;
use super::registers::{CALLEE, CONTEXT, RAX};
use crate::compiler::{Address, Callee, Operand, Size, Width};
use crate::vm::{Context, FuncRef};

pub const CALL_INDIRECT: (Opcode, u8) = (Opcode::primary(0xff), 2);
const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
/// The length of both.
const DIRECT_BYTES: usize = 5;
/// `lea r11, [rip + disp32]`, without the displacement.
const ADDRESS_CELL: u32 = u32::from_le_bytes([0x4c, 0x8d, 0x1d, 0]);

pub fn link_call(code: &mut [u8], site: usize, callee: usize) {
    let displacement = callee.wrapping_sub(site + DIRECT_BYTES) as i32;
    code[1..DIRECT_BYTES].copy_from_slice(&displacement.to_le_bytes());
}

fn in_context(offset: usize) -> Address {
    Address::new(CONTEXT, offset as i32)
}

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn call(&mut self, callee: Callee) -> u32 {
        self.transfer(callee, CALL, CALL_INDIRECT)
    }

    pub(super) fn tail_call(&mut self, callee: Callee) -> u32 {
        self.leave_frame();
        self.transfer(callee, JUMP, JUMP_INDIRECT)
    }

    #[inline(always)]
    fn transfer(&mut self, callee: Callee, direct: u8, (indirect, digit): (Opcode, u8)) -> u32 {
        let start = self.offset();
        match callee {
            Callee::Unlinked { .. } => self.code.emit(direct.into(), DIRECT_BYTES),
            Callee::Cell(cell) => {
                self.code.emit(ADDRESS_CELL.into(), 3);
                self.immediate(cell.wrapping_sub(self.code.address() + 4) as i32, Size::B4);
                self.emit(indirect, digit, Address::new(CALLEE, 0));
            }
            Callee::FuncRef => {
                self.choose_entry();
                self.emit(indirect, digit, RAX);
            }
        }
        start
    }

    /// Leaves in `rax` the code of the `FuncRef`, or the stub if its context is another.
    fn choose_entry(&mut self) {
        self.load_word(RAX, Address::new(CALLEE, offset_of!(FuncRef, code) as i32));
        self.alu(
            CMP,
            Width::W64,
            CONTEXT,
            Operand::Memory(Address::new(CALLEE, offset_of!(FuncRef, context) as i32)),
        );
        self.cmov(
            Cc::NOT_EQUAL,
            Width::W64,
            RAX,
            in_context(offset_of!(Context, stubs.switch_context)),
        );
    }

    /// `mov al, number`
    pub(super) fn pass_number(&mut self, number: u8) {
        self.code.emit(u16::from_le_bytes([0xb0, number]).into(), 2);
    }

    #[inline(always)]
    pub(super) fn call_stub(&mut self, pointer: Address) {
        self.emit(CALL_INDIRECT.0, CALL_INDIRECT.1, pointer);
    }
}
