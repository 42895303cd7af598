//! The stack of open blocks, and what each one's label expects.

use super::cache_state::LocalCache;
use super::{Label, LiftoffRegister, tuning};
use crate::vm::{ModuleInfo, NONE, ValueKind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BlockSignature {
    Empty,
    Result(ValueKind),
    Type(u32),
}

impl BlockSignature {
    #[inline]
    pub fn params(self, module: &ModuleInfo) -> &[ValueKind] {
        if let Self::Type(index) = self { &module.signature(index).params } else { &[] }
    }

    #[inline(always)]
    pub fn results(self, module: &ModuleInfo) -> &[ValueKind] {
        use ValueKind::*;
        match self {
            Self::Empty => &[],
            Self::Result(kind) => {
                std::slice::from_ref(&[I32, I64, F32, F64, V128, FuncRef, HeapRef][kind as usize])
            }
            Self::Type(index) => &module.signature(index).results,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BlockKind {
    Function,
    /// Also an `else`, and an `if` that is a plain branch over its body.
    Block,
    Loop,
    /// The first arm. The label starts the second.
    If(Label),
    /// The body of a `try_table` or of a legacy `try`.
    Try,
    /// A legacy handler. The label, if exceptions can get past it, tests for the next one.
    Catch(Option<Label>),
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub kind: BlockKind,
    pub signature: BlockSignature,
    pub label: Label,
    /// Whether an edge to the label has decided its [`Merge`].
    pub is_reached: bool,
    /// The block's number in the hints.
    pub number: u32,
    /// The height of the operand stack below its parameters.
    pub base: u32,
    /// How many values a branch to it carries.
    pub arity: u32,
    /// The greatest [`Meter::unchecked`](super::metering::Meter::unchecked) on an edge to the
    /// label, or at the start of an `if`.
    pub unchecked: u32,
    /// The entry of [`Blocks::tries`] that catches what is thrown directly inside.
    pub handler: Option<u32>,
    /// Where the `br_table` being compiled sends its entries for this block.
    pub table_label: Option<Label>,
}

impl Block {
    /// The kinds of the values that a branch to it carries.
    #[inline(always)]
    pub fn carried<'m>(&self, module: &'m ModuleInfo) -> &'m [ValueKind] {
        match self.kind {
            BlockKind::Loop => self.signature.params(module),
            _ => self.signature.results(module),
        }
    }
}

/// Where a label expects things. Other locals and values are in their slots.
#[derive(Clone, Copy, Default)]
pub struct Merge {
    pub locals: LocalCache,
    /// The registers of the last values that a branch carries, in their order.
    pub values: [LiftoffRegister; tuning::MERGED_IN_REGISTERS],
}

/// The body of a `try`.
pub struct Try {
    /// Where exceptions land. It is made when something inside may throw.
    pub pad: Option<Label>,
    /// A `try_table`'s clauses.
    pub clauses: Vec<wasmparser::Catch>,
}

/// A loop that starts by opening blocks and branching to one of them by a local.
#[derive(Default)]
pub struct Dispatcher {
    /// [`NONE`] if no such loop is open.
    pub local: u32,
    pub block: usize,
    /// How many blocks it opens.
    pub arms: u32,
    /// The depths in its `br_table`, the default last.
    pub depths: Vec<u32>,
}

#[derive(Default)]
pub struct Blocks {
    /// Outermost first. A block is named by its index here.
    pub open: Vec<Block>,
    /// Parallel to `open`, but never shrunk, so that opening a block writes nothing here.
    merges: Vec<Merge>,
    /// The open blocks that are loops.
    pub loops: Vec<usize>,
    pub tries: Vec<Try>,
    /// For each open `if` in its first arm, the locals that its second starts with.
    pub else_locals: Vec<LocalCache>,
    /// The entries of the `br_table` being compiled, and the blocks that they name.
    pub table_entries: Vec<Label>,
    pub table_blocks: Vec<usize>,
    pub dispatcher: Dispatcher,
    /// How many blocks and loops the body has had so far, unreachable ones included.
    pub blocks_seen: u32,
    pub loops_seen: u32,
}

impl Blocks {
    pub fn reset(&mut self) {
        self.open.clear();
        self.loops.clear();
        self.tries.clear();
        self.else_locals.clear();
        self.dispatcher.local = NONE;
        (self.blocks_seen, self.loops_seen) = (0, 0);
    }

    /// The block at a branch's relative depth.
    #[inline]
    pub fn at_depth(&self, depth: u32) -> usize {
        self.open.len() - 1 - depth as usize
    }

    #[inline]
    pub fn innermost(&mut self) -> &mut Block {
        self.open.last_mut().expect("the function's own block is open")
    }

    #[inline]
    pub fn merge(&mut self, block: usize) -> &mut Merge {
        if block >= self.merges.len() {
            self.add_merges(block);
        }
        &mut self.merges[block]
    }

    #[cold]
    fn add_merges(&mut self, last: usize) {
        self.merges.resize(last + 1, Merge::default());
    }
}
