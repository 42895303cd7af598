//! What the stubs need beyond the code of functions.

use super::Assembler;
use super::encoding::*;
use super::labels::Reach;
use super::registers::*;
use crate::compiler::{Gpr, Label, MacroAssembler, RegList, StubAssembler};

impl StubAssembler for Assembler<'_> {
    const FRAME_POINTER: Gpr = FP;
    const LOWERING_NEEDS_FRAME: bool = true;

    fn callee_saved(&self) -> RegList {
        CALLEE_SAVED & (self.registers().allocatable | RegList::of_gp(&[MEMORY_BASE, CONTEXT]))
    }

    fn open_frame(&mut self, bytes: i32) {
        self.link_frame();
        self.add_immediate(SP, SP, -bytes);
    }

    fn close_frame(&mut self) {
        self.leave_frame();
    }

    fn return_without_frame(&mut self) {
        self.emit(BX, LR);
    }

    fn call_register(&mut self, target: Gpr) {
        self.emit(BLX, target);
        self.addresses.forget_all();
    }

    /// C takes the last two on the stack. Closing the frame drops them.
    fn call_with_six_arguments(&mut self, target: Gpr) {
        self.emit(PUSH, both(Gpr(4), Gpr(5)));
        self.call_register(target);
    }

    fn jump_to_register(&mut self, target: Gpr) {
        self.emit(BX, target);
    }

    fn pretend_call(&mut self, return_address: Gpr) {
        self.mov(LR, return_address);
    }

    fn jump_if_returning_to(&mut self, back: Label, to: Label) {
        self.refer_to(back, Reach::Bytes(1));
        self.emit(ADD, (CALL_TEMP, PC, Second::byte_of_words(0)));
        self.emit(CMP, (LR, CALL_TEMP.into()));
        self.branch_if(Cond::EQ, to);
    }

    fn finish_stubs(&mut self) {
        assert!(self.resolve_labels(), "a stub is short");
    }
}
