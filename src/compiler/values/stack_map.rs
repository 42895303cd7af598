//! Lists the slots that hold heap references, for the collector.
//!
//! A map is a linked list. Each spilled reference adds one node in front of those below it, so a
//! call costs the same however many references are under it. Locals are in every map: their slots
//! start out null, and a dead one keeps a reference that the collector has kept valid.

use crate::compiler::cache_state::VarState;
use crate::compiler::frame::Slot;
use crate::vm::{NONE, StackMapNode, ValueKind};

#[derive(Default)]
pub struct StackMaps {
    /// Until the function is finished, these hold slots, not offsets from the frame pointer.
    pub nodes: Vec<StackMapNode>,
    /// The map of the locals alone.
    locals: u32,
    /// The height of each spilled reference, and the map that starts with it.
    operands: Vec<(usize, u32)>,
}

impl StackMaps {
    pub(super) fn reset(&mut self) {
        self.nodes.clear();
        self.locals = NONE;
        self.operands.clear();
    }

    /// The map with `slot` in front of the map `next`.
    pub fn extend(&mut self, next: u32, slot: Slot) -> u32 {
        self.nodes.push(StackMapNode { frame_offset: slot.0, next });
        self.nodes.len() as u32 - 1
    }

    pub fn add_local(&mut self, slot: Slot) {
        self.locals = self.extend(self.locals, slot);
    }

    /// The map of the locals and of the operands below `height`, which is at most the watermark.
    #[inline(always)]
    pub fn below(&mut self, height: usize) -> u32 {
        if self.operands.is_empty() {
            return self.locals;
        }
        while self.operands.pop_if(|&mut (spilled, _)| spilled >= height).is_some() {}
        self.operands.last().map_or(self.locals, |&(_, map)| map)
    }

    /// Called for each operand as the watermark passes it.
    #[inline(always)]
    pub(super) fn note_operand(&mut self, height: usize, value: VarState) {
        let below = self.below(height);
        if let VarState::Spilled { kind: ValueKind::HeapRef, slot } = value {
            let map = self.extend(below, slot);
            self.operands.push((height, map));
        }
    }
}
