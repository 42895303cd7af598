//! What the stubs need beyond the code of functions.

use super::Assembler;
use super::calls::CALL_INDIRECT;
use super::control::JUMP_INDIRECT;
use super::encoding::{Cc, Rm};
use super::frame::RET;
use super::integer::{CMP, SUB};
use super::registers::*;
use crate::compiler::Width::{W32, W64};
use crate::compiler::{Address, Gpr, Label, Operand, RegList, StubAssembler};

const PUSH: u8 = 0x50;
const POP: u8 = 0x58;

impl StubAssembler for Assembler<'_> {
    const FRAME_POINTER: Gpr = RBP;

    fn callee_saved(&self) -> RegList {
        RegList::of_gp(&[RBX, R12, R13, R14, R15])
    }

    fn open_frame(&mut self, bytes: i32) {
        self.link_frame();
        if bytes > 0 {
            self.alu(SUB, W64, RSP, Operand::Immediate(bytes));
        }
    }

    fn close_frame(&mut self) {
        self.leave_frame();
    }

    fn return_without_frame(&mut self) {
        self.byte(RET);
    }

    fn call_register(&mut self, target: Gpr) {
        self.op(CALL_INDIRECT.0, CALL_INDIRECT.1, target);
    }

    fn jump_to_register(&mut self, target: Gpr) {
        self.op(JUMP_INDIRECT.0, JUMP_INDIRECT.1, target);
    }

    fn pretend_call(&mut self, return_address: Gpr) {
        self.emit_in_opcode(PUSH, W32, return_address);
    }

    fn jump_if_returning_to(&mut self, back: Label, to: Label) {
        self.lea(W64, RAX, Rm::Label(back));
        self.alu(CMP, W64, RAX, Operand::Memory(Address::new(RSP, 0)));
        let elsewhere = self.skip_if(Cc::NOT_EQUAL);
        self.emit_in_opcode(POP, W32, RAX);
        self.jump(to.near());
        self.bind(elsewhere);
    }

    fn finish_stubs(&mut self) {
        assert!(self.resolve_labels(), "a stub is short");
    }
}
