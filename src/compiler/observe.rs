//! What is done between operators when someone is looking: listings, the trace and slow asserts.
//! None of it changes the code.

use std::fmt::Write;

use super::cache_state::VarState;
use super::function::FunctionCompiler;
use super::simd::SimdAssembler;
use super::{CodeRole, LiftoffRegister, ListingEntry, RegClass, tuning};
use crate::vm::ValueKind;

/// The most operands that a line of the trace shows.
const TRACED_OPERANDS: usize = 32;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    pub fn start_listing(&mut self) {
        self.values.log = None;
        if let Some(listing) = &mut self.listing {
            listing.entries.clear();
            self.values.log = listing.trace.then(Vec::new);
            self.list(CodeRole::Prologue, 0);
        }
    }

    /// Notes that the code from here on belongs to the operator at `position`.
    #[inline(always)]
    pub fn list(&mut self, role: CodeRole, position: u32) {
        if let Some(listing) = &mut self.listing {
            let wasm_offset = self.job.body.range().start + u64::from(position);
            // The back end may have taken back a jump.
            let code_offset = self.masm.code().offset() as u32;
            let overshot = listing.entries.iter_mut().rev();
            for entry in overshot.take_while(|entry| entry.code_offset > code_offset) {
                entry.code_offset = code_offset;
            }
            listing.entries.push(ListingEntry {
                code_offset,
                wasm_offset,
                wasm_end: wasm_offset + 1,
                role,
                trace: Vec::new(),
            });
        }
    }

    /// Called before each operator, and after the last.
    #[cold]
    pub fn observe(&mut self) {
        let position = self.reader.position();
        self.values.traps.position = position;
        let interval = 1 + self.values.state.height() / tuning::ASSERTED_OPERANDS;
        if self.settings.slow_asserts && (position as usize).is_multiple_of(interval) {
            self.assert_consistent();
        }
        let mut lines = self.values.log.as_mut().map(std::mem::take);
        if let Some(lines) = &mut lines {
            lines.push(self.describe_state());
        }
        if let Some(entry) = self.listing.as_mut().and_then(|list| list.entries.last_mut()) {
            entry.trace = lines.unwrap_or_default();
            if self.is_reachable {
                entry.wasm_end = self.job.body.range().start + u64::from(position);
            }
        }
        if (position as usize) < self.job.body.as_bytes().len() {
            self.list(CodeRole::Operator, position);
        }
    }

    fn assert_consistent(&self) {
        let (values, model) = (&*self.values, self.masm.registers());
        values.state.assert_consistent();
        let cache = &values.state.locals;
        let locals =
            cache.cached.map(|l| (values.local(values.index_of(l)).kind, cache.register(l)));
        let operands = values.state.stack().iter().filter_map(|v| Some((v.kind(), v.register()?)));
        for (kind, register) in locals.chain(operands) {
            let is_other_pair =
                kind == ValueKind::V128 && model.v128.is_pair() && register.is_pair();
            assert!(register.is(model.class_of(kind)) || is_other_pair, "{kind:?} in {register:?}");
            assert!(model.allocatable.covers(register), "{register:?} is not allocatable");
        }
    }

    fn describe_state(&self) -> String {
        let (values, stack) = (&*self.values, self.values.state.stack());
        let hidden = stack.len().saturating_sub(TRACED_OPERANDS);
        let more = (hidden > 0).then(|| format!("{hidden} more"));
        let operands = stack[hidden..].iter().map(|value| {
            let place = match *value {
                VarState::Constant { bits, .. } => format!("const {bits}"),
                VarState::Register { register, .. } => describe_register::<M>(register),
                VarState::Spilled { .. } => "slot".to_owned(),
                VarState::Borrowed { local, .. } => format!("slot of local {local}"),
            };
            format!("{} {place}", format!("{:?}", value.kind()).to_lowercase())
        });
        let operands: Vec<_> = more.into_iter().chain(operands).collect();
        let mut line = format!("stack [{}]", operands.join(", "));
        let cache = &values.state.locals;
        for local in cache.cached {
            let register = describe_register::<M>(cache.register(local));
            let dirty = if cache.dirty.contains(local) { " dirty" } else { "" };
            let index = values.index_of(local) as usize;
            _ = match index.checked_sub(self.hints.local_count) {
                None => write!(line, "; local {index} {register}{dirty}"),
                Some(number) => write!(line, "; global {} {register}", self.hints.globals[number]),
            };
        }
        line
    }
}

fn describe_register<M: SimdAssembler>(register: LiftoffRegister) -> String {
    let low = M::register_name(register.low());
    match register.class() {
        class @ (RegClass::GpPair | RegClass::FpPair) => {
            format!("{class:?}({low}, {})", M::register_name(register.high()))
        }
        class => format!("{class:?}({low})"),
    }
}
