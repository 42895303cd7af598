//! Where each operator of an expanded body came from.
//!
//! A listing's offsets count on from the start of the function's own body, as if the expanded one
//! stood there. These lead from such a *compiled offset* to offsets in the module.

use std::ops::Range;

use crate::vm::Location;

/// It is empty for a body that was compiled as it is.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    /// The compiled offset of the first operator.
    base: u32,
    /// By ascending position.
    stretches: Vec<Stretch>,
    calls: Vec<InlinedCall>,
}

/// Operators that were next to each other in the module, or those that stand for a call.
#[derive(Clone, Debug)]
pub struct Stretch {
    /// From the first operator.
    position: u32,
    /// The offsets at which its operators start in the module.
    pub offsets: Range<u32>,
    /// The call whose callee has them, or none for the function's own.
    call: Option<u32>,
    /// If it stands for a call: the callee.
    pub inlined: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
struct InlinedCall {
    callee: u32,
    offset: u32,
    outer: Option<u32>,
}

impl Origins {
    pub(super) fn clear(&mut self) {
        self.stretches.clear();
        self.calls.clear();
    }

    pub(super) fn place(&mut self, base: u32) {
        self.base = base;
    }

    pub(super) fn add_copy(&mut self, position: u32, call: Option<u32>, offsets: Range<u32>) {
        if !offsets.is_empty() {
            self.stretches.push(Stretch { position, offsets, call, inlined: None });
        }
    }

    /// Returns the call's number.
    pub(super) fn add_call(
        &mut self,
        position: u32,
        callee: u32,
        outer: Option<u32>,
        offset: u32,
    ) -> u32 {
        let offsets = offset..offset + 1;
        self.stretches.push(Stretch { position, offsets, call: outer, inlined: Some(callee) });
        self.calls.push(InlinedCall { callee, offset, outer });
        self.calls.len() as u32 - 1
    }

    /// Each stretch with its compiled offset.
    pub fn stretches(&self) -> impl Iterator<Item = (u64, &Stretch)> {
        self.stretches.iter().map(|stretch| ((self.base + stretch.position).into(), stretch))
    }

    /// How many inlined calls are around a stretch.
    pub fn depth(&self, stretch: &Stretch) -> usize {
        std::iter::successors(stretch.call, |&call| self.calls[call as usize].outer).count()
    }

    /// The frames that the operator at a compiled offset of `function` would run in if nothing were
    /// inlined, innermost first.
    pub fn locate(&self, function: u32, compiled_offset: u64) -> Vec<Location> {
        let before = self
            .stretches
            .partition_point(|stretch| u64::from(self.base + stretch.position) <= compiled_offset);
        let Some(stretch) = self.stretches[..before].last() else {
            return vec![Location { function, offset: compiled_offset }];
        };
        let within = compiled_offset as u32 - self.base - stretch.position;
        let mut offset = (stretch.offsets.start + within).min(stretch.offsets.end - 1);
        let (mut frames, mut call) = (Vec::new(), stretch.call);
        while let Some(inlined) = call.map(|call| self.calls[call as usize]) {
            frames.push(Location { function: inlined.callee, offset: offset.into() });
            (offset, call) = (inlined.offset, inlined.outer);
        }
        frames.push(Location { function, offset: offset.into() });
        frames
    }
}
