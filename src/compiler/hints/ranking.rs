//! Finds the busiest locals of a function and of a loop.

use std::cmp::Reverse;

use super::{Hints, LocalSet, LoopHint, NextAccess, TRACKED};
use crate::compiler::tuning;

impl Hints {
    /// For a function with too many locals to track them all: picks the busiest, and works out again
    /// what each run reads and writes.
    pub(super) fn track_busiest_locals(&mut self) {
        let mut ranking: Vec<_> = (0..self.locals().len()).map(|local| (0u64, local)).collect();
        let first_access = self.first_access();
        let mut start = first_access;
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
            self.accesses[local].rank = rank.min(TRACKED) as u8;
        }

        let (locals, accesses) = self.accesses.split_at_mut(first_access);
        let mut writes_next: Vec<_> = locals.iter().map(|local| local.next.writes()).collect();
        let mut start = 0;
        for run in &mut self.runs {
            let end = run.end_access as usize - locals.len();
            (run.reads, run.writes) = (LocalSet::EMPTY, LocalSet::EMPTY);
            for access in &mut accesses[start..end] {
                access.rank = locals[usize::from(access.local)].rank;
                let writes = std::mem::replace(
                    &mut writes_next[usize::from(access.local)],
                    access.next.writes(),
                );
                let local = access.tracked().map_or(LocalSet::EMPTY, LocalSet::of);
                run.reads |= local.only_if(!writes) - run.writes;
                run.writes |= local.only_if(writes);
            }
            start = end;
        }
    }

    /// For code that can pause: every local gets its initial value and stays in its slot, and the
    /// operators keep their order.
    pub fn track_nothing(&mut self) {
        self.accesses.iter_mut().for_each(|access| access.rank = TRACKED as u8);
        let unaccessed = self.accesses[..self.local_count]
            .iter_mut()
            .filter(|local| local.next == NextAccess::NEVER);
        unaccessed.for_each(|local| local.next = NextAccess::new(0, true, false));
        for run in &mut self.runs {
            (run.reads, run.writes, run.is_dead_end) = (LocalSet::EMPTY, LocalSet::EMPTY, false);
        }
        for hint in &mut self.loops {
            (hint.used, hint.written) = (LocalSet::EMPTY, LocalSet::EMPTY);
        }
        self.find_needs();
    }

    /// How often a sample of the loop's text accesses each tracked local.
    pub fn count_accesses(&self, hint: &LoopHint) -> [u16; TRACKED] {
        let accesses = &self.accesses[hint.accesses.start as usize..hint.accesses.end as usize];
        let mut counts = [0; TRACKED];
        for access in accesses.iter().step_by(1 + accesses.len() / tuning::SAMPLED_ACCESSES) {
            if let Some(local) = access.tracked() {
                counts[local.index()] += 1;
            }
        }
        counts
    }
}
