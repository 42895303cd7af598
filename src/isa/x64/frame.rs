//! The prologue and the epilogue. The frame's size is known, and patched in, only at the end.

use std::mem::offset_of;

use super::Assembler;
use super::control::NOPS;
use super::encoding::Cc;
use super::integer::CMP;
use super::registers::{CONTEXT, RAX, RBP, RSP};
use crate::compiler::{
    Address, Destination, Distance, Gpr, Label, MacroAssembler, Operand, Size, Width,
};
use crate::vm::{Context, TrapCode};

/// A larger frame could step over the room below the stack limit, so it is checked first.
const LARGEST_UNCHECKED_FRAME: u32 = 4096;

/// `push rbp; mov rbp, rsp`
const LINK_FRAME: [u8; 4] = [0x55, 0x48, 0x89, 0xe5];
/// `lea rsp, [rbp + disp32]`, without the displacement.
const SET_STACK_POINTER: u32 = u32::from_le_bytes([0x48, 0x8d, 0xa5, 0]);
const SET_STACK_POINTER_BYTES: usize = 7;
const LEAVE: u8 = 0xc9;
pub const RET: u8 = 0xc3;

#[derive(Default)]
pub struct Frame {
    /// The ends of the instructions that set the stack pointer. The first is the prologue's.
    sized: Vec<usize>,
    overflow: Option<Label>,
}

impl Frame {
    pub fn clear(&mut self) {
        self.sized.clear();
        self.overflow = None;
    }
}

impl Assembler<'_> {
    pub(super) fn link_frame(&mut self) {
        self.code.emit(u32::from_le_bytes(LINK_FRAME).into(), LINK_FRAME.len());
    }

    pub(super) fn enter_frame(&mut self, check_stack: bool, end: Distance) {
        self.link_frame();
        self.reset_stack_pointer();
        if check_stack {
            let label = self.overflow_label();
            self.check_stack(Destination { label, distance: end });
        }
    }

    fn overflow_label(&mut self) -> Label {
        let label = self.buffers.frame.overflow.unwrap_or_else(|| self.new_label());
        *self.buffers.frame.overflow.insert(label)
    }

    pub(super) fn reset_stack_pointer(&mut self) {
        self.code.emit(SET_STACK_POINTER.into(), SET_STACK_POINTER_BYTES);
        self.buffers.frame.sized.push(self.code.offset());
    }

    pub(super) fn check_stack(&mut self, overflow: Destination) {
        self.compare_with_limit(RSP, overflow);
    }

    fn compare_with_limit(&mut self, pointer: Gpr, overflow: Destination) {
        let limit = Operand::Memory(Address::new(CONTEXT, offset_of!(Context, stack_limit) as i32));
        self.alu(CMP, Width::W64, pointer, limit);
        self.jump_if(Cc::BELOW, overflow);
    }

    pub(super) fn leave_frame(&mut self) {
        self.byte(LEAVE);
    }

    pub(super) fn return_to_caller(&mut self) {
        self.immediate(i32::from_le_bytes([LEAVE, RET, 0, 0]), Size::B2);
    }

    fn jump_back(&mut self, offset: usize) {
        self.byte(0xe9);
        self.immediate(offset as i32 - (self.offset() + 4) as i32, Size::B4);
    }

    pub(super) fn finish_frame(&mut self, slot_bytes: u32) {
        let lowest = -(slot_bytes as i32);
        for &end in &self.buffers.frame.sized {
            self.code.patch(end - 4, lowest.to_le_bytes());
        }
        let (start, end) = (LINK_FRAME.len(), LINK_FRAME.len() + SET_STACK_POINTER_BYTES);
        if slot_bytes == 0 {
            let [nop @ .., _] = NOPS[SET_STACK_POINTER_BYTES].to_le_bytes();
            self.code.patch(start, nop);
        } else if slot_bytes > LARGEST_UNCHECKED_FRAME {
            // `jmp` to the check in its place, and a two-byte `nop`.
            let [a, b, c, d] = (self.offset() - start as u32 - 5).to_le_bytes();
            self.code.patch(start, [0xe9, a, b, c, d, 0x66, 0x90]);
            let overflow = self.overflow_label();
            self.lea(Width::W64, RAX, Address::new(RBP, lowest));
            self.compare_with_limit(RAX, overflow.near());
            self.mov(Width::W64, RSP, RAX);
            self.jump_back(end);
        }
        if let Some(overflow) = self.buffers.frame.overflow {
            self.bind(overflow);
            if !self.settings.interruptible {
                return self.trap(TrapCode::StackLimit);
            }
            self.call_stub(Address::new(CONTEXT, offset_of!(Context, stubs.check_stack) as i32));
            self.jump_back(start);
        }
    }
}
