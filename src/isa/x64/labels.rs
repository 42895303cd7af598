//! Labels, and the jumps and displacements that refer to them.
//!
//! References are only listed as they are emitted, and all are filled in at the end.

use super::Assembler;
use super::encoding::Cc;
use crate::compiler::{Destination, Distance, Label};

const UNBOUND: u32 = u32::MAX;
const SHORT_JUMP_BYTES: u32 = 2;

/// A forward jump over at most this much WebAssembly tries the two-byte form. Code for so little
/// hardly ever passes 127 bytes, and when it does the function is compiled again.
const SHORT_DISTANCE: Distance = Distance(24);

/// A field that receives the distance from `origin` to a label.
struct Reference {
    field: u32,
    origin: u32,
    label: Label,
}

/// A jump that has been emitted.
#[derive(Clone, Copy)]
struct Jump {
    start: u32,
    end: u32,
    to: Destination,
}

#[derive(Default)]
pub struct Labels {
    /// The latest of each kind since a label was bound.
    jump: Option<Jump>,
    branch: Option<(Cc, Jump)>,
    offsets: Vec<u32>,
    long: Vec<Reference>,
    short: Vec<Reference>,
}

impl Labels {
    pub fn clear(&mut self) {
        (self.jump, self.branch) = (None, None);
        self.offsets.clear();
        self.long.clear();
        self.short.clear();
    }

    #[inline(always)]
    pub fn add(&mut self) -> Label {
        self.offsets.push(UNBOUND);
        Label(self.offsets.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn place(&mut self, label: Label, offset: u32) {
        self.offsets[label.0 as usize] = offset;
    }
}

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn new_label(&mut self) -> Label {
        self.buffers.labels.add()
    }

    #[inline(always)]
    pub(super) fn bind(&mut self, label: Label) {
        if let Some(jump) = self.buffers.labels.jump.take()
            && jump.end == self.offset()
        {
            self.shorten_way_to(label, jump);
        }
        (self.flags, self.buffers.labels.branch) = (None, None);
        self.buffers.labels.place(label, self.offset());
    }

    /// Drops the jump before a label if it goes there, and turns a branch over that jump into one
    /// branch.
    fn shorten_way_to(&mut self, label: Label, jump: Jump) {
        if jump.to.label == label {
            self.take_back(jump);
        } else if let Some((cc, branch)) = self.buffers.labels.branch
            && (branch.end, branch.to.label) == (jump.start, label)
        {
            self.take_back(jump);
            self.take_back(branch);
            self.jump_if(cc.negated(), jump.to);
        }
    }

    fn take_back(&mut self, jump: Jump) {
        let Labels { short, long, .. } = &mut self.buffers.labels;
        if jump.end - jump.start == SHORT_JUMP_BYTES {
            short.pop()
        } else {
            long.pop()
        };
        self.code.rewind(jump.start as usize);
    }

    #[inline]
    pub(super) fn label_offset(&self, label: Label) -> u32 {
        self.buffers.labels.offsets[label.0 as usize]
    }

    /// Makes the last four bytes the distance to a label from the end of the instruction.
    #[inline(always)]
    pub(super) fn refer_to(&mut self, label: Label) {
        self.refer_from(self.offset(), label);
    }

    #[inline(always)]
    pub(super) fn refer_from(&mut self, origin: u32, label: Label) {
        self.buffers.labels.long.push(Reference { field: self.offset() - 4, origin, label });
    }

    /// If the instruction so far ends in a reference, notes that one more byte follows.
    pub(super) fn extend_referring_instruction(&mut self) {
        let end = self.offset();
        if let Some(last) = self.buffers.labels.long.last_mut().filter(|last| last.origin == end) {
            last.origin += 1;
        }
    }

    pub(super) fn jump(&mut self, to: Destination) {
        self.buffers.labels.jump = Some(self.emit_jump(0xeb, (0xe9, 1), to));
    }

    pub(super) fn jump_if(&mut self, cc: Cc, to: Destination) {
        self.emit_jump_if(cc, to);
    }

    #[inline(always)]
    pub(super) fn emit_jump_if(&mut self, cc: Cc, to: Destination) {
        let jump = self.emit_jump(0x70 | cc.0, (u16::from_le_bytes([0x0f, 0x80 | cc.0]), 2), to);
        self.buffers.labels.branch = Some((cc, jump));
    }

    /// A jump over a few instructions, to a label that the caller binds.
    pub(super) fn skip_if(&mut self, cc: Cc) -> Label {
        let label = self.new_label();
        self.jump_if(cc, label.near());
        label
    }

    #[inline(always)]
    fn emit_jump(&mut self, short: u8, (long, length): (u16, usize), to: Destination) -> Jump {
        let start = self.offset();
        let is_short = match self.label_offset(to.label) {
            UNBOUND => to.distance <= SHORT_DISTANCE && !self.long_branches,
            target => self.offset().wrapping_sub(target) + 2 <= 128,
        };
        if is_short {
            self.code.emit(short.into(), 2);
            let origin = self.offset();
            self.buffers.labels.short.push(Reference {
                field: origin - 1,
                origin,
                label: to.label,
            });
        } else {
            self.code.emit(long.into(), length + 4);
            self.refer_to(to.label);
        }
        Jump { start, end: self.offset(), to }
    }

    /// Returns false if a short jump does not reach.
    pub(super) fn resolve_labels(&mut self) -> bool {
        let Labels { offsets, long, short, .. } = &self.buffers.labels;
        let distance = |reference: &Reference| {
            let target = offsets[reference.label.0 as usize];
            debug_assert_ne!(target, UNBOUND);
            target.wrapping_sub(reference.origin) as i32
        };
        let mut all_reach = true;
        for reference in short {
            all_reach &= i8::try_from(distance(reference)).is_ok();
            self.code.patch(reference.field as usize, [distance(reference) as u8]);
        }
        for reference in long {
            self.code.patch(reference.field as usize, distance(reference).to_le_bytes());
        }
        all_reach
    }
}
