//! Where a body's calls are, for inlining.

use std::ops::Range;

use super::{Hints, LoopHint};

/// A call of any kind, or a `throw`.
#[derive(Clone, Copy)]
pub struct CallHint {
    pub position: u32,
    /// The operator that ends the run before its own, or else the first operator.
    pub previous: u32,
    /// How many loops are around it.
    pub depth: u32,
    /// The length of the innermost one, or zero.
    pub loop_bytes: u32,
}

impl Hints {
    /// All the calls, in order.
    pub fn calls(&self) -> impl Iterator<Item = CallHint> {
        self.calls_in(0..self.runs.len() as u32)
    }

    /// The calls in loops of at most so many bytes, in order.
    pub fn calls_in_loops(&self, bytes: u32) -> impl Iterator<Item = CallHint> {
        let mut seen = 0;
        let outermost = self.loops[1..].iter().filter(move |hint| {
            let is_taken =
                hint.has_calls && hint.runs.start >= seen && self.loop_bytes(hint) <= bytes;
            if is_taken {
                seen = hint.runs.end;
            }
            is_taken
        });
        outermost.flat_map(|hint| self.calls_in(hint.runs.clone()))
    }

    fn calls_in(&self, runs: Range<u32>) -> impl Iterator<Item = CallHint> {
        runs.filter(|&index| self.runs[index as usize].calls).map(|index| {
            let run = &self.runs[index as usize];
            let hint = &self.loops[run.innermost_loop as usize];
            CallHint {
                position: run.end,
                previous: self.end_before(index),
                depth: hint.depth,
                loop_bytes: self.loop_bytes(hint),
            }
        })
    }

    fn end_before(&self, run: u32) -> u32 {
        run.checked_sub(1).map_or(self.first_operator, |before| self.runs[before as usize].end)
    }

    fn loop_bytes(&self, hint: &LoopHint) -> u32 {
        self.end_before(hint.runs.end) - self.end_before(hint.runs.start)
    }

    /// Takes operators out of the count of the run that ends at `end`.
    pub fn discount(&mut self, end: u32, operators: u32) {
        let run = self.runs.partition_point(|run| run.end < end);
        self.runs[run].operators -= operators;
    }
}
