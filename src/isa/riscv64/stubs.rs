//! What the stubs need beyond the code of functions.

use super::encoding::*;
use super::labels::Test;
use super::registers::{self, *};
use super::{Assembler, cpu};
use crate::compiler::{Gpr, Label, RegList, StubAssembler};

impl StubAssembler for Assembler<'_> {
    const FRAME_POINTER: Gpr = FP;

    fn callee_saved(&self) -> RegList {
        let saved = registers::CALLEE_SAVED;
        RegList::from_masks(saved.mask(0) & !(1 << FP.0), saved.mask(1), 0)
    }

    fn open_frame(&mut self, bytes: i32) {
        self.link_frame();
        if bytes > 0 {
            self.emit(ADDI, (SP, SP, -bytes));
        }
    }

    fn close_frame(&mut self) {
        self.mv(SP, FP);
        self.unlink_frame();
    }

    fn return_without_frame(&mut self) {
        self.jump_to_register(RA);
    }

    fn call_register(&mut self, target: Gpr) {
        self.emit(JALR, (RA, 0, target));
        self.forget_machine_state();
    }

    fn jump_to_register(&mut self, target: Gpr) {
        self.emit(JALR, (ZERO, 0, target));
    }

    fn pretend_call(&mut self, return_address: Gpr) {
        if self.has(cpu::V) {
            // A vector load that faults leaves `vstart` set, and the psABI lets the host assume
            // zero. Configuring the unit clears it.
            self.any_shape();
        }
        self.mv(RA, return_address);
    }

    fn jump_if_returning_to(&mut self, back: Label, to: Label) {
        self.upper_address_of(SCRATCH, back);
        self.emit_long(ADDI, (SCRATCH, SCRATCH, 0));
        self.branch_if(Test(BEQ, RA, SCRATCH), to.near());
    }

    fn load_constant_registers(&mut self) {
        if !self.has(cpu::ZBA) {
            self.load_immediate(LOW_WORD, u32::MAX.into());
        }
    }

    fn finish_stubs(&mut self) {
        assert!(self.resolve_labels(), "a stub is short");
    }
}
