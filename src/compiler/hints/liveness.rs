//! Works out which locals are needed where, backward through the runs.
//!
//! One pass is exact if there are no loops. Otherwise it finds what each loop's head needs along
//! paths that take no back edge. Any other path first goes back to an enclosing head, so adding what
//! those need gives a safe value for every head, and a second pass over each outermost loop carries it
//! along the back edges.

use std::ops::Range;

use super::{Hints, LocalSet, LoopHint, Needs, Point, Run};

impl Run {
    #[inline(always)]
    fn needs_at_end(&self, next: Needs, branch: Needs) -> Needs {
        Needs {
            live: next.live.only_if(self.falls_through) | branch.live,
            wanted: (next.wanted.only_if(self.falls_through) | branch.wanted).only_if(!self.calls),
        }
    }
}

impl Hints {
    pub(super) fn find_needs(&mut self) {
        self.needs.clear();
        self.needs.resize(self.blocks.len() * 2, Needs::default());
        self.propagate_backward(0..self.runs.len());
        for hint in &self.loops[1..] {
            let outer = self.needs_at_label(self.loops[hint.parent as usize].block);
            self.needs[Point::label(hint.block).0 as usize].live |= outer.live;
        }
        for index in (1..self.loops.len()).rev() {
            let LoopHint { parent, runs: Range { start, end }, .. } = self.loops[index];
            if parent == 0 {
                self.propagate_backward(start as usize..end as usize);
                self.summarize_runs(start as usize..end as usize);
            }
        }
        self.summarize_nested_loops();
    }

    fn propagate_backward(&mut self, runs: Range<usize>) {
        let mut needs = self.runs.get(runs.end).map_or(Needs::default(), |next| next.needs);
        for run in self.runs[runs].iter_mut().rev() {
            let after = run.needs_at_end(needs, self.needs[run.branch.0 as usize]);
            let before = |after: LocalSet| run.reads | (after - run.writes);
            needs = Needs { live: before(after.live), wanted: before(after.wanted) };
            (run.needs, run.needs_after) = (needs, after);
            self.needs[run.start.0 as usize] = needs;
        }
    }

    fn summarize_runs(&mut self, runs: Range<usize>) {
        let mut first_access = self.runs[runs.start - 1].end_access;
        for run in &self.runs[runs] {
            let accesses = run.end_access - std::mem::replace(&mut first_access, run.end_access);
            if !run.is_dead_end {
                let hint = &mut self.loops[run.innermost_loop as usize];
                hint.used |= run.reads | run.writes;
                hint.written |= run.writes;
                hint.has_calls |= run.calls;
                hint.instructions += run.operators.saturating_sub(accesses);
            }
        }
    }

    fn summarize_nested_loops(&mut self) {
        for index in (1..self.loops.len()).rev() {
            let inner = self.loops[index].clone();
            let outer = &mut self.loops[inner.parent as usize];
            outer.used |= inner.used;
            outer.written |= inner.written;
            outer.has_calls |= inner.has_calls;
            outer.is_innermost = false;
        }
    }
}
