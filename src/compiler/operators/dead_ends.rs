//! Moves panics out of line, so that the way around them takes no branch.
//!
//! A *dead end* leads straight to an `unreachable`. It never rejoins the body, so it can be compiled
//! after it, from no more than the locals' places at the branch.

use crate::compiler::blocks::BlockKind;
use crate::compiler::cache_state::LocalCache;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;

struct DeadEnd {
    label: Label,
    /// Where the branch is, and where the dead end starts in the body, the runs and the accesses.
    branch: u32,
    position: u32,
    run: usize,
    access: usize,
    locals: LocalCache,
    unchecked: u32,
}

#[derive(Default)]
pub struct DeadEnds {
    waiting: Vec<DeadEnd>,
    /// Whether the body is done, and one of them is being compiled.
    pub is_in_one: bool,
}

impl DeadEnds {
    pub fn reset(&mut self) {
        self.waiting.clear();
        self.is_in_one = false;
    }
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// For a conditional branch with a dead end after it: branches there unless the condition holds,
    /// and goes on to the block. Returns false, having done nothing, if that cannot be done or does
    /// not pay.
    #[inline(never)]
    pub fn branch_over_dead_end(&mut self, condition: Condition, depth: u32) -> bool {
        let innermost = *self.blocks.innermost();
        if self.blocks.open[self.blocks.at_depth(depth)].kind == BlockKind::Loop
            || self.values.state.height() > innermost.base as usize
            || innermost.handler.is_some()
            || self.meter.checks_within_runs()
        {
            return false;
        }
        let label = self.masm.new_label();
        let distance = self.values.traps.distance();
        self.masm.branch(condition.negated(), Destination { label, distance });
        let access = self.hints.accesses.len() - self.run.accesses.len();
        self.detours.dead_ends.waiting.push(DeadEnd {
            label,
            branch: self.values.traps.position,
            position: self.reader.position(),
            run: self.hints.runs.len() - self.run.later.len(),
            access,
            locals: self.values.state.locals,
            unchecked: self.meter.unchecked,
        });

        let last = self.run.later.find(|run| !run.calls).expect("a dead end ends in a trap");
        self.reader.seek(last.end + 1);
        for access in self.run.accesses.by_ref().take(last.end_access as usize - access) {
            self.values.pass(access);
        }
        let falls_into_label =
            depth == 0 && innermost.kind == BlockKind::Block && self.reader.peek() == opcode::END;
        if !falls_into_label {
            self.branch(depth);
        }
        true
    }

    /// After the body: goes back to the start of a dead end, if one is left.
    #[inline(never)]
    pub fn enter_dead_end(&mut self) -> bool {
        let Some(dead_end) = self.detours.dead_ends.waiting.pop() else { return false };
        if self.check_limits().is_err() {
            return false;
        }
        self.detours.dead_ends.is_in_one = true;
        self.values.traps.position = dead_end.branch;
        self.list(CodeRole::OutOfLine, dead_end.branch);
        self.masm.bind(dead_end.label);
        self.reader.seek(dead_end.position);
        self.run.later = self.hints.runs[dead_end.run..].iter();
        self.run.accesses = self.hints.accesses[dead_end.access..].iter();
        self.values.state.reset();
        self.values.state.locals = dead_end.locals;
        self.meter.unchecked = dead_end.unchecked;
        self.is_reachable = true;
        self.begin_run();
        true
    }
}
