//! What the validating visit learns about a body, for the compiler to look ahead by.
//!
//! The body is cut into *runs* of operators that no label, branch or call interrupts. The hints say
//! which locals are needed at the edges of each run, when each local is accessed next, and what each
//! loop uses. They are linear in the body, and they only ever err toward "needed".

mod calls;
mod liveness;
mod local_set;
mod ranking;
mod recorder;

use std::ops::Range;

pub use calls::CallHint;
pub use local_set::{LocalSet, TRACKED, Tracked};
pub use recorder::Then;

use super::tuning;
use crate::vm::ValueKind;

/// The hints for one function. The next function reuses the buffers.
#[derive(Default)]
pub struct Hints {
    /// Counting the parameters.
    pub local_count: usize,
    /// The first few globals that the body names. Each is analysed as one more local.
    pub globals: Vec<u32>,
    /// The position of the first operator in the body.
    pub first_operator: u32,
    /// The function's own block, then the others in the order that they open.
    pub blocks: Vec<BlockHint>,
    /// The function itself, as if it were a loop, then the loops in the order that they open.
    pub loops: Vec<LoopHint>,
    pub runs: Vec<Run>,
    /// A placeholder for the initial value of each local, and of as many globals as there may be.
    /// Then every access to them, in order.
    pub accesses: Vec<Access>,
    pub has_calls: bool,
    pub has_handlers: bool,
    /// In code that can pause, the position of the `nop` before each operator.
    pub stops: Vec<u32>,
    /// Indexed by [`Point`].
    needs: Vec<Needs>,
    recorder: recorder::Recorder,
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

    #[inline]
    const fn label(block: u32) -> Self {
        Self(block * 2)
    }

    #[inline]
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
    /// These three count nested loops too. A call in a dead end does not count.
    pub used: LocalSet,
    pub written: LocalSet,
    pub has_calls: bool,
    pub is_innermost: bool,
    /// A guess at how many instructions it takes, nested loops aside.
    pub instructions: u32,
    accesses: Range<u32>,
    runs: Range<u32>,
    block: u32,
    parent: u32,
    depth: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    pub needs: Needs,
    /// At its end, wherever control goes from there.
    pub needs_after: Needs,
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
    pub calls: bool,
    /// Whether it leads straight to an `unreachable`, with only calls and no block on the way.
    pub is_dead_end: bool,
    opens_block: bool,
}

/// An access to a local, with all that compiling it takes.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub next: NextAccess,
    pub local: u16,
    pub kind: ValueKind,
    /// The local's number among the tracked ones, or more than any has.
    rank: u8,
}

impl Access {
    #[inline]
    pub fn tracked(&self) -> Option<Tracked> {
        (usize::from(self.rank) < TRACKED).then(|| Tracked::new(self.rank.into()))
    }
}

/// The next access to the same local in the text of the body. A later one compares greater.
///
/// From the top: its index, a bit for whether it is in another run, and one for whether it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NextAccess(u32);

impl NextAccess {
    pub const NEVER: Self = Self(u32::MAX);

    #[inline]
    const fn new(index: u32, is_in_other_run: bool, writes: bool) -> Self {
        Self(index << 2 | (is_in_other_run as u32) << 1 | writes as u32)
    }

    #[inline]
    pub const fn index(self) -> u32 {
        self.0 >> 2
    }

    #[inline]
    pub const fn writes(self) -> bool {
        self.0 & 1 != 0
    }

    /// What is needed after the access that this follows, as far as its own local goes.
    #[inline]
    pub const fn needs(self, outlook: &Outlook) -> &Needs {
        &outlook.0[self.0 as usize % 4]
    }
}

/// What is needed after an access in the current run, for each kind of [`NextAccess`]: a read in the
/// run, a write in it, or either in another. Looking it up takes no branch.
#[derive(Clone, Copy)]
pub struct Outlook([Needs; 4]);

impl Default for Outlook {
    fn default() -> Self {
        let mut needs = [Needs::default(); 4];
        needs[0] = Needs { live: LocalSet::ALL, wanted: LocalSet::ALL };
        Self(needs)
    }
}

impl Outlook {
    #[inline]
    pub fn enter(&mut self, run: &Run) {
        self.0[2..].fill(run.needs_after);
    }
}

impl Hints {
    /// The placeholder of each local, the parameters first, and then of each of the `globals`.
    #[inline]
    pub fn locals(&self) -> &[Access] {
        &self.accesses[..self.local_count + self.globals.len()]
    }

    /// The first access that is no placeholder.
    #[inline]
    pub fn first_access(&self) -> usize {
        self.local_count + tuning::CACHED_GLOBALS
    }

    /// What is needed where a branch to the block goes.
    #[inline]
    pub fn needs_at_label(&self, block: u32) -> Needs {
        self.needs[Point::label(block).0 as usize]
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
