//! Finds the busiest locals of a function and of a loop.

use std::cmp::Reverse;

use super::{Hints, LocalSet, LoopHint, TRACKED, Tracked};
use crate::compiler::tuning;

impl Hints {
    /// For a function with too many locals to track them all: picks the busiest, and works out again
    /// what each run reads and writes.
    pub(super) fn track_busiest_locals(&mut self) {
        let mut ranking: Vec<_> = (0..self.locals.len()).map(|local| (0u64, local)).collect();
        let mut start = self.locals.len();
        for run in &self.runs {
            let depth = self.loops[run.innermost_loop as usize].depth;
            for access in &self.accesses[start..run.end_access as usize] {
                ranking[usize::from(access.local)].0 +=
                    4u64.pow(depth.min(tuning::WEIGHED_LOOP_DEPTH));
            }
            start = run.end_access as usize;
        }
        ranking.select_nth_unstable_by_key(TRACKED, |&(weight, local)| (Reverse(weight), local));
        for (rank, &(_, local)) in ranking.iter().enumerate() {
            self.locals[local].tracked = (rank < TRACKED).then(|| Tracked::new(rank));
        }

        let mut start = self.locals.len();
        for run in &mut self.runs {
            (run.reads, run.writes) = (LocalSet::EMPTY, LocalSet::EMPTY);
            for access in &self.accesses[start..run.end_access as usize] {
                let tracked = self.locals[usize::from(access.local)].tracked;
                let local = tracked.map_or(LocalSet::EMPTY, LocalSet::of);
                run.reads |= local.only_if(!access.writes) - run.writes;
                run.writes |= local.only_if(access.writes);
            }
            start = run.end_access as usize;
        }
    }

    /// How often a sample of the loop's text accesses each tracked local.
    pub fn count_accesses(&self, hint: &LoopHint) -> [u16; TRACKED] {
        let accesses = &self.accesses[hint.accesses.start as usize..hint.accesses.end as usize];
        let mut counts = [0; TRACKED];
        for access in accesses.iter().step_by(1 + accesses.len() / tuning::SAMPLED_ACCESSES) {
            if let Some(local) = self.locals[usize::from(access.local)].tracked {
                counts[local.index()] += 1;
            }
        }
        counts
    }
}
