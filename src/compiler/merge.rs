//! Makes the edges into a label agree on where everything is.
//!
//! The first edge decides, so it usually takes no code. A later edge may still relax a forward
//! label, since nothing after the label exists yet: a local may become dirty there, or, if it was
//! clean on every edge so far, give up its register.

use super::blocks::{Block, BlockKind};
use super::cache_state::LocalCache;
use super::function::FunctionCompiler;
use super::hints::{LocalSet, Needs};
use super::parallel_move::Place;
use super::simd::SimdAssembler;
use super::values::{Reason, Values};
use super::{RegList, tuning};

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Adds the moves of an edge to a block's label to `values.moves`. The state stays as it is, for
    /// the code after a conditional branch.
    #[inline(always)]
    pub fn plan_edge(&mut self, block: usize) {
        let target = &mut self.blocks.open[block];
        let needs = self.hints.needs_at_label(target.number);
        let carried = target.arity as usize;
        target.unchecked = target.unchecked.max(self.meter.unchecked);
        if !std::mem::replace(&mut target.is_reached, true) {
            let current = &self.values.state.locals;
            let locals = &mut self.blocks.merge(block).locals;
            locals.copy_from(current);
            locals.retain((needs.wanted | current.dirty | self.values.pinned.locals) & needs.live);
            if carried == 0 {
                return;
            }
            self.choose_value_registers(block, carried);
        }
        self.plan_locals(block, needs);
        if carried > 0 {
            self.plan_values(block, carried);
        }
    }

    /// Decides which registers a label's last values arrive in, taking them from its locals if it
    /// must.
    #[inline(never)]
    pub fn choose_value_registers(&mut self, block: usize, carried: usize) {
        let (values, merge) = (&mut *self.values, self.blocks.merge(block));
        let first = values.state.height() - carried.min(tuning::MERGED_IN_REGISTERS);
        let mut chosen = RegList::EMPTY;
        for (height, register) in (first..values.state.height()).zip(&mut merge.values) {
            let value = values.state.stack()[height];
            let current = value.register();
            let class = current.map_or(self.masm.registers().class_of(value.kind()), |r| r.class());
            *register = loop {
                let taken = chosen | merge.locals.units;
                match values.choose_for_label(self.masm, class, current, None, taken) {
                    Some(register) => break register,
                    None => {
                        let mut cached = merge.locals.cached;
                        let rival =
                            cached.find(|&l| merge.locals.register(l).file() == class.file());
                        merge.locals.remove(rival.expect("the pool has room for a label's values"));
                    }
                }
            };
            chosen.insert(*register);
        }
    }

    #[inline(always)]
    fn plan_locals(&mut self, block: usize, needs: Needs) {
        let is_forward = self.blocks.open[block].kind != BlockKind::Loop;
        let (values, label) = (&mut *self.values, &mut self.blocks.merge(block).locals);
        let (cached, dirty) = (values.state.locals.cached, values.state.locals.dirty);
        if is_forward {
            // Loading a local here pays only if the code after the label is sure to want it.
            label.retain(cached | label.dirty | (values.pinned.locals & needs.wanted));
            label.dirty |= dirty & label.cached;
            label.in_memory = label.in_memory & cached & values.state.locals.in_memory;
        }
        let stored = (dirty & needs.live) - label.dirty;
        let is_elsewhere = |local| label.register(local) != values.state.locals.register(local);
        if !(stored | (label.cached - cached)).is_empty() || { label.cached }.any(is_elsewhere) {
            move_locals(values, label, stored);
        }
    }

    /// The values that go to slots come first, and no further up than they were, so none of them
    /// overwrites a later one's source.
    #[inline(never)]
    fn plan_values(&mut self, block: usize, carried: usize) {
        let base = self.blocks.open[block].base as usize;
        let (values, merge) = (&mut *self.values, self.blocks.merge(block));
        let first = values.state.height() - carried;
        let in_slots = carried.saturating_sub(tuning::MERGED_IN_REGISTERS);
        for index in 0..carried {
            let value = values.state.stack()[first + index];
            let to: Place = match index.checked_sub(in_slots) {
                Some(register) => merge.values[register].into(),
                None => {
                    let slot = values.frame.operand_slot(base + index, value.kind());
                    values.frame.address(slot).into()
                }
            };
            values.moves.add(to, values.place_of(value), value.kind());
        }
    }

    /// Binds a block's label, and takes on the state that its edges agreed on.
    #[inline(always)]
    pub fn enter_label(&mut self, block: usize) {
        let Block { label, base, arity, unchecked, .. } = self.blocks.open[block];
        self.masm.bind(label);
        self.meter.unchecked = unchecked;
        self.values.state.locals.copy_from(&self.blocks.merge(block).locals);
        if arity > 0 || self.values.state.height() > base as usize {
            self.receive_values(block);
        }
        self.is_reachable = true;
    }

    #[inline(never)]
    fn receive_values(&mut self, block: usize) {
        let target = self.blocks.open[block];
        let (values, merge) = (&mut *self.values, self.blocks.merge(block));
        values.state.truncate(target.base as usize);
        let carried = target.carried(self.module);
        let in_slots = carried.len().saturating_sub(tuning::MERGED_IN_REGISTERS);
        for (index, &kind) in carried.iter().enumerate() {
            match index.checked_sub(in_slots) {
                Some(register) => values.push(kind, merge.values[register]),
                None => _ = values.push_spilled(kind),
            }
        }
    }

    /// Does before a conditional back edge what harms neither way, so that it can be one branch.
    #[inline(never)]
    pub fn anticipate_back_edge(&mut self, block: usize) {
        let live = self.hints.needs_at_label(self.blocks.open[block].number).live;
        let (values, label) = (&mut *self.values, &self.blocks.merge(block).locals);
        values.clean(self.masm, live - label.dirty, Reason::Merge);
        let mut pending = label.cached;
        // One local's move may free the register that another waits for.
        loop {
            let mut placed = LocalSet::EMPTY;
            for local in pending {
                if values.try_to_cache_in(self.masm, local, label.register(local)) {
                    placed.insert(local);
                }
            }
            pending -= placed;
            if placed.is_empty() || pending.is_empty() {
                break;
            }
        }
    }
}

/// Adds the moves that store some locals, and bring the label's into their registers.
#[inline(never)]
fn move_locals(values: &mut Values, label: &LocalCache, stored: LocalSet) {
    let cached = values.state.locals.cached;
    for local in stored {
        let index = values.index_of(local);
        let (slot, kind) = values.local_address(index);
        values.moves.add(slot, values.state.locals.register(local), kind);
        values.log_spill("local", index as usize, Reason::Merge);
    }
    for local in label.cached & cached {
        values.moves.add_registers(label.register(local), values.state.locals.register(local));
    }
    for local in label.cached - cached {
        let (slot, kind) = values.local_address(values.index_of(local));
        values.moves.add(label.register(local), slot, kind);
    }
}
