//! What the validating visit learns about a body, for the compiler to look ahead by.
//!
//! The body is cut into *runs* of operators that no label, branch or call interrupts. The hints say
//! which locals are needed at the edges of each run, when each local is accessed next, and what each
//! loop uses. They are linear in the body, and they only ever err toward "needed".

mod liveness;
mod local_set;
mod ranking;
mod recorder;
mod scan;

use std::ops::Range;

pub use local_set::{LocalSet, TRACKED, Tracked};

use super::tuning;
use crate::vm::ValueKind;

/// The hints for one function. The next function reuses the buffers.
#[derive(Default)]
pub struct Hints {
    /// The parameters, then the declared locals.
    pub locals: Vec<LocalHint>,
    /// The position of the first operator in the body.
    pub first_operator: u32,
    /// The function's own block, then the others in the order that they open.
    pub blocks: Vec<BlockHint>,
    /// The function itself, as if it were a loop, then the loops in the order that they open.
    pub loops: Vec<LoopHint>,
    pub runs: Vec<Run>,
    /// A placeholder for each local's initial value, then every `local.get`, `local.set` and
    /// `local.tee`, in order.
    pub accesses: Vec<Access>,
    pub has_calls: bool,
    pub has_handlers: bool,
    /// Indexed by [`Point`].
    needs: Vec<Needs>,
    recorder: recorder::Recorder,
}

#[derive(Clone, Copy, Debug)]
pub struct LocalHint {
    pub kind: ValueKind,
    pub tracked: Option<Tracked>,
    /// The latest access, while the body is being read.
    last_access: u32,
}

/// Which locals the code from some point on needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// Those whose present value may be read.
    pub live: LocalSet,
    /// Those whose present value may be read before the next call, and so are worth a register.
    pub wanted: LocalSet,
}

/// A place that control can jump to. Each block has two: its label, and its `else` or its handler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Point(u32);

impl Point {
    /// The function's own label, where nothing is needed. It stands for "no branch" too.
    const RETURN: Self = Self(0);
    /// Where a run starts if nothing jumps to it.
    const UNNAMED: Self = Self(1);

    #[inline(always)]
    const fn label(block: u32) -> Self {
        Self(block * 2)
    }

    #[inline(always)]
    const fn alternative(block: u32) -> Self {
        Self(block * 2 + 1)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockHint {
    /// The position of its `end`.
    pub end: u32,
    /// The position of its `else` or first `catch`, or zero.
    pub alternative: u32,
    /// The first access after its end.
    end_access: u32,
    /// Whether a legacy `rethrow` names it.
    pub is_rethrown: bool,
}

#[derive(Clone, Debug, Default)]
pub struct LoopHint {
    /// These three count nested loops too.
    pub used: LocalSet,
    pub written: LocalSet,
    pub has_calls: bool,
    pub is_innermost: bool,
    accesses: Range<u32>,
    block: u32,
    parent: u32,
    depth: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    pub needs: Needs,
    /// The locals that it reads before it writes them.
    reads: LocalSet,
    writes: LocalSet,
    /// The position of the operator that ends it.
    pub end: u32,
    /// The first access after it.
    pub end_access: u32,
    pub operators: u32,
    start: Point,
    branch: Point,
    innermost_loop: u32,
    falls_through: bool,
    calls: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub next: NextAccess,
    local: u16,
    writes: bool,
}

/// The next access to the same local in the text of the body. A later one compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NextAccess(u32);

impl NextAccess {
    pub const NEVER: Self = Self(u32::MAX);

    #[inline(always)]
    const fn new(index: u32, writes: bool) -> Self {
        Self(index << 1 | writes as u32)
    }

    #[inline(always)]
    pub const fn index(self) -> u32 {
        self.0 >> 1
    }

    #[inline(always)]
    pub const fn writes(self) -> bool {
        self.0 & 1 != 0
    }
}

impl Hints {
    #[inline(always)]
    pub fn first_access(&self, local: usize) -> NextAccess {
        self.accesses[local].next
    }

    /// What is needed where a branch to the block goes.
    #[inline(always)]
    pub fn needs_at_label(&self, block: u32) -> Needs {
        self.needs[Point::label(block).0 as usize]
    }

    /// What is needed at the end of a run, wherever control goes from there.
    #[inline(always)]
    pub fn needs_after(&self, run: usize) -> Needs {
        let next = self.runs.get(run + 1).map_or(Needs::default(), |next| next.needs);
        let run = &self.runs[run];
        run.needs_at_end(next, self.needs[run.branch.0 as usize])
    }

    /// Whether a block may write the local whose next access is `next`.
    pub fn may_write(&self, block: u32, mut next: NextAccess) -> bool {
        for _ in 0..tuning::FOLLOWED_ACCESSES {
            if next.index() >= self.blocks[block as usize].end_access {
                return false;
            } else if next.writes() {
                break;
            }
            next = self.accesses[next.index() as usize].next;
        }
        true
    }
}
