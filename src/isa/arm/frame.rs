//! A function's frame: the [`FrameLink`](crate::vm::FrameLink) that `r11` points at, and its slots below.
//! Offsets reach as far down as up, and `sp` stays free to save a register for a moment.
//!
//! The size is patched in at the end. If no immediate holds it, the function is emitted again.

use std::mem::offset_of;

use super::Assembler;
use super::encoding::*;
use super::registers::*;
use crate::compiler::{Address, Destination, Distance, Label};
use crate::vm::{Context, TrapCode};

/// Every multiple of 16 up to this is an immediate. A larger frame is checked before `sp` moves.
const SMALL_SLOTS: u32 = 0xff0;

const STACK_LIMIT: Address = Address::new(CONTEXT, offset_of!(Context, stack_limit) as i32);

#[derive(Default)]
pub struct Frame {
    /// The size that an earlier attempt found to be large.
    large_slots: Option<u32>,
    /// In interruptible code: where a failed check goes, and where it starts again.
    recheck: Option<(Label, Label)>,
}

impl Assembler<'_> {
    /// Pushes a frame that has no slots yet.
    pub(super) fn link_frame(&mut self) {
        self.emit(PUSH, both(FP, LR));
        self.mov(FP, SP);
    }

    pub(super) fn leave_frame(&mut self) {
        self.mov(SP, FP);
        self.emit(POP, both(FP, LR));
    }

    pub(super) fn return_to_caller(&mut self) {
        self.mov(SP, FP);
        self.emit(POP, both(FP, PC));
    }

    pub(super) fn enter_frame(&mut self, check_stack: bool, _: Distance) {
        self.link_frame();
        let start = self.here();
        if let Some(slots) = self.frame.large_slots {
            // A stack may lie so low that subtracting the size would wrap.
            self.load_immediate(CALL_TEMP, slots as i32);
            self.emit(LDR, (SCRATCH, STACK_LIMIT));
            self.emit(SUBS, (SCRATCH, FP, SCRATCH.into()));
            self.emit_if(Cond::HS, CMP, (SCRATCH, CALL_TEMP.into()));
            self.overflow_if_lower(start);
            return self.reset_stack_pointer();
        }
        self.reset_stack_pointer();
        if check_stack {
            self.compare_with_limit();
            self.overflow_if_lower(start);
        }
    }

    fn overflow_if_lower(&mut self, start: Label) {
        if !self.settings.interruptible {
            return self.trap_if(Cond::LO, TrapCode::StackLimit);
        }
        let failed = self.new_label();
        self.frame.recheck = Some((failed, start));
        self.branch_if(Cond::LO, failed);
    }

    fn compare_with_limit(&mut self) {
        self.emit(LDR, (SCRATCH, STACK_LIMIT));
        self.emit(CMP, (SP, SCRATCH.into()));
    }

    pub(super) fn check_stack(&mut self, overflow: Destination) {
        self.compare_with_limit();
        self.branch_if(Cond::LO, overflow.label);
    }

    pub(super) fn reset_stack_pointer(&mut self) {
        let size = match self.frame.large_slots {
            Some(slots) => self.immediate(slots as i32, SCRATCH),
            None => {
                self.buffers.sized.push(self.offset());
                Second::ZERO
            }
        };
        self.emit(SUB, (SP, FP, size));
    }

    /// Emits the prologue's slow path and patches the size in, or returns false if it does not fit.
    pub(super) fn finish_frame(&mut self, slot_bytes: u32) -> bool {
        if let Some((failed, start)) = self.frame.recheck.take() {
            self.bind(failed);
            self.call_stub(Address::new(CONTEXT, offset_of!(Context, stubs.check_stack) as i32));
            self.branch_if(Cond::ALWAYS, start);
        }
        if slot_bytes > SMALL_SLOTS {
            return self.frame.large_slots.replace(slot_bytes) == Some(slot_bytes);
        }
        let sized = SUB.encode(Cond::ALWAYS, (SP, FP, Second::of(slot_bytes))).to_le_bytes();
        self.buffers.sized.iter().for_each(|&at| self.code.patch(at as usize, sized));
        true
    }
}
