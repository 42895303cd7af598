//! Decides which locals stay in registers around a loop.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::compiler::blocks::BlockKind;
use crate::compiler::cache_state::LocalCache;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::hints::{LocalSet, LoopHint, TRACKED, Tracked};
use crate::compiler::register::FILES;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::values::Pinned;
use crate::compiler::*;

/// A number of units for each register file.
type Units = [u32; FILES];

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(never)]
    pub fn loop_(&mut self) {
        let ty = self.reader.block_type();
        self.blocks.loops_seen += 1;
        let hint = &self.hints.loops[self.blocks.loops_seen as usize];
        self.classify_loop_locals(hint.used - self.values.globals);
        self.open_block(BlockKind::Loop, ty);
        let block = self.blocks.at_depth(0);

        self.blocks.merge(block).locals = self.choose_loop_locals(hint);
        let carried = self.blocks.open[block].arity as usize;
        self.choose_value_registers(block, carried);
        self.blocks.open[block].is_reached = true;
        self.plan_edge(block);
        self.values.emit_moves(self.masm);
        if hint.is_innermost && !hint.has_calls {
            self.masm.align_loop(hint.instructions);
        }
        self.enter_label(block);
        self.blocks.loops.push(block);
        self.pin_locals_of(block);
        self.find_dispatcher(block);

        self.meter.require_check();
        self.begin_run();
    }

    pub fn close_loop(&mut self) {
        self.close_dispatcher();
        self.blocks.loops.pop();
        match self.blocks.loops.last() {
            Some(&outer) => self.pin_locals_of(outer),
            None => self.values.pinned = Pinned::default(),
        }
    }

    fn pin_locals_of(&mut self, block: usize) {
        let head = &self.blocks.merge(block).locals;
        self.values.pinned = Pinned { locals: head.cached, units: head.units };
        head.cached.for_each(|local| self.values.set_home(local, head.register(local)));
    }

    /// The state at the head of a loop. The locals that it reads early get registers, as far as
    /// they go. Those that it does not touch keep theirs if it leaves room for them.
    fn choose_loop_locals(&mut self, hint: &LoopHint) -> LocalCache {
        let needs = self.hints.needs_at_label(self.blocks.innermost().number);
        let current = self.values.state.locals;
        let mut budget: Units = std::array::from_fn(|file| {
            let all = self.values.pool.mask(file).count_ones();
            let spare = all.saturating_sub(tuning::LOOP_TEMPORARIES[file]);
            if hint.has_calls { spare.min(tuning::CALLING_LOOP_REGISTERS) } else { spare }
        });

        let candidates = (needs.wanted & hint.used) - self.values.uncachable;
        let mut chosen = self.admit(&mut budget.clone(), candidates);
        if chosen != candidates {
            let counts = self.hints.count_accesses(hint);
            let mut ranking: SmallVec<[Tracked; TRACKED]> = candidates.collect();
            // A local that is written saves a store as well as its loads.
            ranking
                .sort_by_key(|&l| Reverse(counts[l.index()] + u16::from(hint.written.contains(l))));
            chosen = self.admit(&mut budget.clone(), ranking);
        }
        // What the loop will surely not evict need not be stored before it.
        let mut undisturbed = LocalSet::EMPTY;
        if !hint.has_calls {
            let all_fit = self.admit(&mut budget, hint.used) == hint.used;
            let bystanders = self.admit(&mut budget, (current.cached & needs.live) - hint.used);
            chosen |= bystanders;
            undisturbed = bystanders | hint.used.only_if(all_fit);
        }

        let mut head = LocalCache::default();
        let staying =
            (chosen & current.cached).filter(|&l| self.values.pool.covers(current.register(l)));
        staying.for_each(|local| head.insert(local, current.register(local)));
        for local in chosen - head.cached {
            let class = self.class_of_local(local);
            if let Some(register) =
                self.values.choose_for_label(self.masm, class, None, Some(local), head.units)
            {
                head.insert(local, register);
            }
        }
        let written = hint.written - self.values.globals;
        head.dirty = head.cached & (written | (current.dirty & undisturbed));
        head
    }

    /// The class that a local is in, or was in last.
    fn class_of_local(&self, local: Tracked) -> RegClass {
        let kind = self.values.local(self.values.index_of(local)).kind;
        let register = self.values.state.locals.get(local).or(self.values.home(local));
        register.map_or(self.masm.registers().class_of(kind), |register| register.class())
    }

    /// Takes each local's units from the budget, in turn. Returns those for which it had enough.
    fn admit(&self, budget: &mut Units, locals: impl IntoIterator<Item = Tracked>) -> LocalSet {
        let mut admitted = LocalSet::EMPTY;
        for local in locals {
            let class = self.class_of_local(local);
            // A class that has half of its file uses that up as fast as pairs do the whole.
            let has_half = self.values.units_of(class) != self.values.pool.mask(class.file());
            if let Some(rest) =
                budget[class.file()].checked_sub(if class.is_pair() || has_half { 2 } else { 1 })
            {
                budget[class.file()] = rest;
                admitted.insert(local);
            }
        }
        admitted
    }
}
