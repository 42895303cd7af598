//! A function's frame: its slots upward from `sp`, where scaled offsets reach them, and above them the
//! [`FrameLink`](crate::vm::FrameLink) that `x29` points at. `sp` is always a multiple of 16.
//!
//! The size is known only at the end, and is patched in then. If it is too large for an immediate, the
//! function is emitted again.

use std::mem::offset_of;

use super::Assembler;
use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use crate::compiler::Width::W64;
use crate::compiler::{Address, Destination, Distance, Gpr, Label, MacroAssembler, Sign, Size};
use crate::vm::{Context, TrapCode, ValueKind};

/// The most that one `sub` makes room for. A larger frame is checked before `sp` moves.
const SMALL_SLOTS: u32 = 4096;

#[derive(Default)]
pub struct Frame {
    /// The size that an earlier attempt found to be large, or zero.
    large_slots: u32,
    /// The instructions that set `sp` from the size.
    sized: Vec<u32>,
    overflow: Option<Label>,
    /// Where the check starts, if it is made again after the guest has yielded.
    retry: Option<Label>,
}

impl Frame {
    pub fn clear(&mut self) {
        self.large_slots = 0;
        self.sized.clear();
        self.overflow = None;
    }
}

impl Assembler<'_> {
    /// Pushes a frame that has no slots yet.
    pub(super) fn link_frame(&mut self) {
        self.emit(STP_LINK, ());
        self.emit(ADD_I, (W64, FP, SP, Addend::of(0)));
    }

    pub(super) fn leave_frame(&mut self) {
        self.emit(ADD_I, (W64, SP, FP, Addend::of(0)));
        self.emit(LDP_LINK, ());
    }

    pub(super) fn return_to_caller(&mut self) {
        self.leave_frame();
        self.emit(RET, LR);
    }

    pub(super) fn enter_frame(&mut self, check_stack: bool, end: Distance) {
        self.link_frame();
        self.buffers.frame.retry = self.settings.interruptible.then(|| {
            let label = self.new_label();
            self.bind(label);
            label
        });
        if let slots @ 1.. = self.buffers.frame.large_slots {
            self.add_immediate(W64, SCRATCH2, FP, -i64::from(slots));
            self.check_frame(SCRATCH2, end);
            return self.emit(ADD_I, (W64, SP, SCRATCH2, Addend::of(0)));
        }
        self.reset_stack_pointer();
        if check_stack {
            self.check_frame(SP, end);
        }
    }

    fn check_frame(&mut self, bottom: Gpr, end: Distance) {
        let label = self.new_label();
        self.buffers.frame.overflow = Some(label);
        self.compare_with_limit(bottom, Destination { label, distance: end });
    }

    pub(super) fn compare_with_limit(&mut self, bottom: Gpr, overflow: Destination) {
        let limit = Address::new(CONTEXT, offset_of!(Context, stack_limit) as i32);
        self.load(SCRATCH.into(), limit, ValueKind::I64);
        self.emit(SUBS.extended(Size::B8, Sign::Unsigned, Size::B1), (W64, ZERO, bottom, SCRATCH));
        self.branch_if(Test::Flags(Cond::LO), overflow);
    }

    pub(super) fn reset_stack_pointer(&mut self) {
        if let slots @ 1.. = self.buffers.frame.large_slots {
            self.add_immediate(W64, SCRATCH2, FP, -i64::from(slots));
            return self.emit(ADD_I, (W64, SP, SCRATCH2, Addend::of(0)));
        }
        self.buffers.frame.sized.push(self.offset());
        self.emit(NOP, ());
    }

    /// Emits the prologue's trap and patches the size in, or returns false if it does not fit.
    pub(super) fn finish_frame(&mut self, slot_bytes: u32) -> bool {
        if let Some(overflow) = self.buffers.frame.overflow.take() {
            self.bind(overflow);
            if let Some(retry) = self.buffers.frame.retry {
                self.call_stub(Address::new(
                    CONTEXT,
                    offset_of!(Context, stubs.check_stack) as i32,
                ));
                self.jump(retry.near());
            } else {
                self.trap(TrapCode::StackLimit);
            }
        }
        if slot_bytes > SMALL_SLOTS {
            self.buffers.frame.sized.clear();
            return std::mem::replace(&mut self.buffers.frame.large_slots, slot_bytes)
                == slot_bytes;
        }
        while let Some(at) = self.buffers.frame.sized.pop() {
            self.replace(at, SUB_I, (W64, SP, FP, Addend::of(slot_bytes)));
        }
        true
    }
}
