//! Hands out the slots of a frame.
//!
//! A local or an operand gets its slot when it first needs one, so the many that never leave their
//! registers take no room, and offsets stay short.

use super::{Address, Gpr, SlotBase};
use crate::vm::ValueKind;

const STACK_ALIGNMENT: u32 = 16;

/// An offset from the register that addresses slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub i32);

impl Slot {
    /// Not handed out yet.
    pub const NONE: Self = Self(i32::MIN);
}

pub struct Frame {
    base: Gpr,
    grows_down: bool,
    bytes: u32,
    /// For each height of the operand stack, a slot for scalars and one for a v128.
    operands: Vec<[Slot; 2]>,
}

impl Default for Frame {
    fn default() -> Self {
        Self { base: Gpr(0), grows_down: true, bytes: 0, operands: Vec::new() }
    }
}

impl Frame {
    pub fn reset(&mut self, base: SlotBase) {
        (self.base, self.grows_down) = match base {
            SlotBase::FramePointer(base) => (base, true),
            SlotBase::StackPointer(base) => (base, false),
        };
        self.bytes = 0;
        self.operands.clear();
    }

    /// The room that the slots take so far.
    #[inline]
    pub fn size(&self) -> u32 {
        self.bytes.next_multiple_of(STACK_ALIGNMENT)
    }

    #[inline]
    pub fn address(&self, slot: Slot) -> Address {
        Address::new(self.base, slot.0)
    }

    /// Where a slot is from the frame pointer, once the frame is complete.
    pub fn frame_pointer_offset(&self, slot: Slot) -> i32 {
        if self.grows_down { slot.0 } else { slot.0 - self.size() as i32 }
    }

    /// A new slot, aligned to its size or to the stack, whichever is less.
    #[inline]
    pub fn take(&mut self, size: u32) -> Slot {
        let alignment = size.min(STACK_ALIGNMENT);
        let start = (self.bytes + alignment - 1) & !(alignment - 1);
        self.bytes = start + size;
        Slot(if self.grows_down { -(self.bytes as i32) } else { start as i32 })
    }

    /// The slot of an operand of this kind at this height.
    pub fn operand_slot(&mut self, height: usize, kind: ValueKind) -> Slot {
        if height >= self.operands.len() {
            self.operands.resize(height + 1, [Slot::NONE; 2]);
        }
        let which = usize::from(kind == ValueKind::V128);
        if self.operands[height][which] == Slot::NONE {
            self.operands[height][which] = self.take(kind.size().max(8));
        }
        self.operands[height][which]
    }
}
