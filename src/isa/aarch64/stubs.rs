//! What the stubs need beyond the code of functions.

use super::Assembler;
use super::encoding::*;
use super::labels::{Reach, Test};
use super::registers::*;
use crate::compiler::Width::W64;
use crate::compiler::{Gpr, Label, RegList, StubAssembler};

impl StubAssembler for Assembler<'_> {
    const FRAME_POINTER: Gpr = FP;

    fn callee_saved(&self) -> RegList {
        CALLEE_SAVED
    }

    fn open_frame(&mut self, bytes: i32) {
        self.link_frame();
        if bytes > 0 {
            self.emit(SUB_I, (W64, SP, FP, Addend::of(bytes as u32)));
        }
    }

    fn close_frame(&mut self) {
        self.leave_frame();
    }

    fn return_without_frame(&mut self) {
        self.emit(RET, LR);
    }

    fn call_register(&mut self, target: Gpr) {
        self.emit(BLR, target);
        self.forget_machine_state();
    }

    fn jump_to_register(&mut self, target: Gpr) {
        self.emit(BR, target);
    }

    fn pretend_call(&mut self, return_address: Gpr) {
        self.mov(W64, LR, return_address);
    }

    fn jump_if_returning_to(&mut self, back: Label, to: Label) {
        self.refer_to(back, Reach::Branch(BRANCH_TARGET));
        self.emit(ADR, (SCRATCH, 0));
        self.emit(SUBS, (W64, ZERO, LR, SCRATCH));
        self.branch_if(Test::Flags(Cond::EQ), to.near());
    }

    fn finish_stubs(&mut self) {
        assert!(self.resolve_labels(), "a stub is short");
    }
}
