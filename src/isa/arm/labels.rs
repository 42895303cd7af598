//! Labels. Every branch reaches anywhere in its function, and only the pool can be too far away.

use super::encoding::*;
use super::{Assembler, INSTRUCTION_BYTES};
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

impl labels::Reach for Reach {
    const BYTES_PER_WASM_BYTE: u32 = 4;
}

#[derive(Clone, Copy)]
pub struct Branch {
    end: u32,
    cond: Cond,
    to: Label,
}

/// The last two since a label was bound.
pub type LatestBranches = [Option<Branch>; 2];

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn new_label(&mut self) -> Label {
        self.buffers.labels.add()
    }

    /// Drops a branch to here that comes just before, and makes one branch of a branch over a jump.
    pub(super) fn bind(&mut self, label: Label) {
        match self.branches {
            [_, Some(last)] if last.end != self.offset() => {}
            [_, Some(last)] if last.to == label => self.take_back(),
            [Some(over), Some(Branch { end, cond: Cond::ALWAYS, to })]
                if (over.end + INSTRUCTION_BYTES, over.to) == (end, label)
                    && over.cond != Cond::ALWAYS =>
            {
                self.take_back();
                self.take_back();
                self.branch_if(over.cond.negated(), to);
            }
            _ => {}
        }
        self.buffers.labels.place(label, self.offset());
        self.branches = [None; 2];
        self.addresses.forget_all();
    }

    /// Binds a new label.
    pub(super) fn here(&mut self) -> Label {
        let label = self.new_label();
        self.bind(label);
        label
    }

    fn take_back(&mut self) {
        self.buffers.labels.forget_last_reference();
        self.code.rewind((self.offset() - INSTRUCTION_BYTES) as usize);
    }

    #[inline(always)]
    pub(super) fn refer_to(&mut self, label: Label, reach: Reach) {
        self.buffers.labels.refer(self.offset(), label, reach);
    }

    #[inline]
    pub(super) fn branch_if(&mut self, cond: Cond, to: Label) {
        self.refer_to(to, Reach::Branch);
        self.emit_if(cond, B, PC_AHEAD);
        self.branches = [self.branches[1], Some(Branch { end: self.offset(), cond, to })];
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
