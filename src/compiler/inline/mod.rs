//! Puts the operators of small callees in place of their calls.
//!
//! It works on bytes, between two scans, so the compiler only ever sees a valid body. The hints of the
//! first scan show the calls, `callees` says which can be inlined, this file chooses among them, and
//! `expansion` writes the new body. Its `origins` lead back to the module.
//!
//! The choice depends on nothing but the job and the settings, so compiling again repeats it.

mod arguments;
mod callees;
mod expansion;
mod origins;

use std::cmp::Reverse;

use super::hints::{CallHint, Hints};
use super::reader::Reader;
use super::{Job, opcode, tuning};
use crate::vm::CodeSettings;
use callees::{Callees, Lookup};
pub use expansion::Expansion;
pub use origins::Origins;

/// The buffers that one function leaves to the next.
#[derive(Default)]
pub struct Inliner {
    callees: Callees,
    sites: Vec<Site>,
    pub expansion: Expansion,
}

/// A call to inline, in the body that is being compiled.
#[derive(Clone, Copy)]
struct Site {
    call: CallHint,
    /// The bytes that inlining it adds.
    size: u32,
}

impl Inliner {
    /// Must come between the jobs of two modules.
    pub fn forget_module(&mut self) {
        self.callees = Callees::default();
    }

    /// Writes [`Inliner::expansion`] if any call of a valid body is worth inlining, or the code is to pause, and says whether
    /// it did. `is_valid` is asked about each other body before that is read.
    #[inline]
    pub fn expand(
        &mut self,
        (job, hints): (&Job<'_>, &Hints),
        settings: &CodeSettings,
        is_valid: &mut dyn FnMut(&Job<'_>) -> bool,
    ) -> bool {
        if settings.can_pause {
            self.expansion.write_with_stops(job, hints.first_operator);
            return true;
        }
        if !hints.has_calls
            || settings.never_inlines
            || job.body.as_bytes().len() > tuning::INLINING_CALLER_BYTES
        {
            return false;
        }
        // Where fuel runs out must not depend on how the module was loaded.
        let sees_later_bodies = !job.is_streamed && !settings.fuel;
        let mut lookup = Lookup { callees: &mut self.callees, job, sees_later_bodies, is_valid };
        self.sites.clear();
        let levels = choose_recursion(&mut lookup, hints, &mut self.sites).unwrap_or_else(|| {
            choose_in_loops(&mut lookup, hints, &mut self.sites);
            0
        });
        if self.sites.is_empty() {
            return false;
        }
        let calls = self.sites.iter().map(|site| site.call);
        self.expansion.write((job, hints), &self.callees, calls, levels, settings.fuel);
        true
    }
}

/// The callee of the operator at `position`, if that is a direct call that is expected to return.
#[inline]
fn returning_call(body: &[u8], position: u32) -> Option<u32> {
    let mut reader = Reader::new(body, position);
    let callee = reader.take(opcode::CALL).then(|| reader.u32())?;
    (reader.peek() != opcode::UNREACHABLE).then_some(callee)
}

/// The most bytes that inlining may add to a body.
fn budget(job: &Job<'_>) -> u32 {
    let share = tuning::INLINED_MODULE_BYTES / job.module.functions.len() as u32;
    (job.body.as_bytes().len() as u32 + share).min(tuning::INLINED_FUNCTION_BYTES)
}

/// If the function is small and calls only itself and what can be inlined, takes all of its calls.
/// Returns how many levels of itself it has room for.
fn choose_recursion(lookup: &mut Lookup<'_>, hints: &Hints, sites: &mut Vec<Site>) -> Option<u32> {
    let job = lookup.job;
    let body = job.body.as_bytes();
    let calls = || hints.calls().filter_map(|c| Some((c, returning_call(body, c.position)?)));
    if body.len() > tuning::INLINED_CALLEE_BYTES as usize
        || !calls().any(|(_, callee)| callee == job.function)
    {
        return None;
    }
    let own = lookup.callee(job.function)?;
    let (mut size, mut branching) = (own.size, 0);
    for &callee in &own.calls {
        match callee == job.function {
            true => branching += 1,
            false => size += lookup.size(callee, 0)?,
        }
    }
    let room = budget(job).min(tuning::INLINED_RECURSION_BYTES);
    let copies = |levels| (1..=levels).map(|level| u32::pow(branching, level)).sum::<u32>();
    let growth = |levels| copies(levels) * size + (size - own.size);
    let levels = (1..=tuning::INLINED_RECURSION_LEVELS).rfind(|&levels| growth(levels) <= room)?;
    sites.extend(calls().map(|(call, _)| Site { call, size }));
    Some(levels)
}

/// Takes the calls that are a large part of their loop's work, as far as the budget goes.
fn choose_in_loops(lookup: &mut Lookup<'_>, hints: &Hints, sites: &mut Vec<Site>) {
    let job = lookup.job;
    let body = job.body.as_bytes();
    let is_small_for =
        |call: &CallHint, size| size * call.loop_bytes <= tuning::INLINED_BYTES_BY_LOOP_BYTES;
    // The lengths of the callees rule out most calls, before any of them is read.
    for call in hints.calls_in_loops(tuning::INLINING_LOOP_BYTES) {
        if let Some(callee) = returning_call(body, call.position)
            && let Some(size) = lookup.length(callee).filter(|&size| is_small_for(&call, size))
        {
            sites.push(Site { call, size });
        }
    }
    if !pays_for_rescan(body, sites) {
        return sites.clear();
    }
    sites.retain_mut(|site| {
        let callee = returning_call(body, site.call.position);
        let size = callee.and_then(|callee| lookup.size(callee, tuning::INLINED_NESTING));
        size.inspect(|&size| site.size = size).is_some_and(|size| is_small_for(&site.call, size))
    });
    sites.sort_unstable_by_key(|site| (Reverse(site.call.depth), site.size, site.call.position));
    let mut room = budget(job);
    sites.retain(|site| room.checked_sub(site.size).map(|rest| room = rest).is_some());
    sites.sort_unstable_by_key(|site| site.call.position);
    if !pays_for_rescan(body, sites) {
        sites.clear();
    }
}

fn pays_for_rescan(body: &[u8], sites: &[Site]) -> bool {
    let worth = |site: &Site| {
        (tuning::RESCANNED_BYTES_BY_LOOP_BYTES / site.call.loop_bytes)
            .min(tuning::RESCANNED_BYTES_PER_CALL)
    };
    body.len() as u32 <= sites.iter().map(worth).sum()
}
