//! Labels. Every branch reaches anywhere in its function, and only the pool can be too far away.

use super::Assembler;
use super::encoding::*;
use crate::compiler::Label;
use crate::isa::labels;

pub type Labels = labels::Labels<Reach>;

#[derive(Clone, Copy)]
pub enum Reach {
    Branch,
    /// So many instructions in a row, each with eight bits of the distance in words. The first has the
    /// highest.
    Bytes(u32),
    /// An entry of a jump table, relative to the given offset.
    TableEntry(u32),
}

impl labels::Reach for Reach {}

pub type LatestJumps = crate::isa::jumps::LatestJumps<Cond>;

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn new_label(&mut self) -> Label {
        self.buffers.labels.add()
    }

    pub(super) fn bind(&mut self, label: Label) {
        if let Some((cond, to)) =
            self.jumps.shorten(label, &mut self.code, &mut self.buffers.labels)
        {
            self.branch_if(cond.negated(), to.label);
        }
        self.jumps = LatestJumps::default();
        self.buffers.labels.place(label, self.offset());
        self.addresses.forget_all();
    }

    /// Binds a new label.
    pub(super) fn here(&mut self) -> Label {
        let label = self.new_label();
        self.bind(label);
        label
    }

    #[inline(always)]
    pub(super) fn refer_to(&mut self, label: Label, reach: Reach) {
        self.buffers.labels.refer(self.offset(), label, reach);
    }

    #[inline]
    pub(super) fn branch_if(&mut self, cond: Cond, to: Label) {
        match cond {
            Cond::ALWAYS => self.jumps.note_jump(&self.code, to.near()),
            _ => self.jumps.note_branch(&self.code, cond, to.near()),
        }
        self.refer_to(to, Reach::Branch);
        self.emit_if(cond, B, PC_AHEAD);
    }

    /// Completes every reference to a label, and tells whether all of them reached.
    pub(super) fn resolve_labels(&mut self) -> bool {
        let code = &mut self.code;
        let mut fill = |at: usize, bits: u32| {
            code.patch(at, (u32::from_le_bytes(code.read(at)) | bits).to_le_bytes())
        };
        let all_reached = self.buffers.labels.resolve(|at, reach, distance| {
            match reach {
                Reach::Branch => fill(at, Target::place(distance)),
                Reach::TableEntry(origin) => {
                    fill(at, (distance as u32).wrapping_add(at as u32).wrapping_sub(origin))
                }
                Reach::Bytes(count) => {
                    let words = (distance - PC_AHEAD) as u32 / 4;
                    let bytes = (0..count).rev().map(|place| words >> (8 * place) & 0xff);
                    (at..).step_by(4).zip(bytes).for_each(|(at, byte)| fill(at, byte));
                    return words >> (8 * count) == 0;
                }
            }
            true
        });
        self.has_far_pool |= !all_reached;
        all_reached
    }
}
