//! A function's frame: its slots upward from `sp`, where two-byte instructions reach them, and
//! above them the [`FrameLink`](crate::vm::FrameLink) that `s0` points at.
//!
//! The size is known only at the end. The code that depends on it is patched then, and if the size
//! does not fit that code, the function is emitted again.

use std::mem::offset_of;

use super::Assembler;
use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use crate::compiler::{Address, Destination, Distance, Gpr, Label, MacroAssembler};
use crate::vm::{Context, TrapCode};

/// A [`FrameLink`](crate::vm::FrameLink) as this target has it, whatever the host's pointers are.
const LINK: i32 = 16;
const CALLER: i32 = 0;
const RETURN_ADDRESS: i32 = 8;
const PAGE: u32 = 4096;

/// The most slot bytes that two-byte instructions reach past, and that one `addi` makes room for.
const SMALL_SLOTS: u32 = 480;
const MEDIUM_SLOTS: u32 = 2048;

/// A shorter body seldom has more than [`SMALL_SLOTS`], and costs little to emit twice.
const SMALL_BODY: Distance = Distance(8000);

/// Code that depends on the size of the frame.
#[derive(Clone, Copy)]
enum Patch {
    Link,
    Unlink,
    StackPointer,
}

#[derive(Default)]
pub struct Frame {
    /// The size that an earlier attempt found, or zero.
    known_slots: u32,
    /// The most slot bytes that the code allows.
    capacity: u32,
    patches: Vec<(usize, Patch)>,
    overflow: Option<Label>,
    /// Where the check starts, if it is made again after the guest has yielded.
    retry: Option<Destination>,
}

impl Frame {
    pub fn clear(&mut self) {
        self.known_slots = 0;
        self.patches.clear();
        self.overflow = None;
    }
}

fn short<I: Instruction>(instruction: I, operands: I::Operands) -> u64 {
    instruction.compress(I::numbers(operands)).expect("a small frame has two-byte code").into()
}

/// Four two-byte instructions.
fn link_code(slots: i32) -> u64 {
    short(ADDI, (SP, SP, -(slots + LINK)))
        | short(SD, (RA, slots + RETURN_ADDRESS, SP)) << 16
        | short(SD, (FP, slots + CALLER, SP)) << 32
        | short(ADDI, (FP, SP, slots)) << 48
}

/// Three two-byte instructions.
fn unlink_code(slots: i32) -> u64 {
    short(LD, (RA, slots + RETURN_ADDRESS, SP))
        | short(LD, (FP, slots + CALLER, SP)) << 16
        | short(ADDI, (SP, SP, slots + LINK)) << 32
}

impl Assembler<'_> {
    /// Pushes a frame that has no slots yet.
    pub(super) fn link_frame(&mut self) {
        self.code.emit(link_code(0), 8);
    }

    /// Pops a frame, when `sp` is at its link.
    pub(super) fn unlink_frame(&mut self) {
        self.code.emit(unlink_code(0), 6);
    }

    fn will_patch(&mut self, code: Patch) {
        self.frame.patches.push((self.code.offset(), code));
    }

    pub(super) fn enter_frame(&mut self, check_stack: bool, end: Distance) {
        let known = self.frame.known_slots;
        let is_small = known <= SMALL_SLOTS && end <= SMALL_BODY;
        self.frame.capacity = if is_small { SMALL_SLOTS } else { known.max(MEDIUM_SLOTS) };
        if is_small {
            self.will_patch(Patch::Link);
        }
        self.link_frame();
        self.frame.retry = self.settings.interruptible.then(|| {
            let label = self.new_label();
            self.bind(label);
            Destination { label, distance: end }
        });
        if known > PAGE {
            self.subtract_known_slots(SCRATCH2);
            self.check_frame(SCRATCH2, end);
            self.mv(SP, SCRATCH2);
            return;
        }
        if !is_small {
            self.reset_stack_pointer();
        }
        if check_stack {
            self.check_frame(SP, end);
        }
    }

    fn subtract_known_slots(&mut self, dst: Gpr) {
        self.load_immediate(SCRATCH, self.frame.known_slots.into());
        self.emit(SUB, (dst, FP, SCRATCH));
    }

    fn check_frame(&mut self, bottom: Gpr, end: Distance) {
        let label = self.new_label();
        self.frame.overflow = Some(label);
        self.compare_with_limit(bottom, Destination { label, distance: end });
    }

    pub(super) fn compare_with_limit(&mut self, bottom: Gpr, overflow: Destination) {
        self.emit(LD, (SCRATCH, offset_of!(Context, stack_limit) as i32, CONTEXT));
        self.branch_if(Test(BLTU, bottom, SCRATCH), overflow);
    }

    pub(super) fn reset_stack_pointer(&mut self) {
        if self.frame.capacity > MEDIUM_SLOTS {
            self.subtract_known_slots(SP);
        } else {
            self.will_patch(Patch::StackPointer);
            self.emit_long(ADDI, (SP, FP, 0));
        }
    }

    pub(super) fn leave_frame(&mut self) {
        if self.frame.capacity == SMALL_SLOTS {
            self.will_patch(Patch::Unlink);
        } else {
            self.mv(SP, FP);
        }
        self.unlink_frame();
    }

    /// Emits the prologue's trap and patches the size in, or returns false if it does not fit.
    pub(super) fn finish_frame(&mut self, slot_bytes: u32) -> bool {
        if let Some(overflow) = self.frame.overflow.take() {
            self.bind(overflow);
            if let Some(retry) = self.frame.retry {
                self.call_stub(Address::new(
                    CONTEXT,
                    offset_of!(Context, stubs.check_stack) as i32,
                ));
                self.jump(retry);
            } else {
                self.trap(TrapCode::StackLimit);
            }
        }
        self.frame.known_slots = slot_bytes;
        if slot_bytes > self.frame.capacity {
            self.frame.patches.clear();
            return false;
        }
        let slots = slot_bytes as i32;
        for (at, code) in self.frame.patches.drain(..) {
            match code {
                Patch::Link => self.code.patch(at, link_code(slots).to_le_bytes()),
                Patch::Unlink => {
                    let [code @ .., _, _] = unlink_code(slots).to_le_bytes();
                    self.code.patch(at, code);
                }
                Patch::StackPointer => {
                    let word = ADDI.encode(Rri::numbers((SP, FP, -slots)));
                    self.code.patch(at, word.to_le_bytes());
                }
            }
        }
        true
    }
}
