//! Moves values out of registers.

use super::Values;
use super::allocate::Owner;
use crate::compiler::cache_state::VarState;
use crate::compiler::hints::{LocalSet, Tracked};
use crate::compiler::{LiftoffRegister, MacroAssembler, RegClass, RegList, parallel_move, tuning};

/// Why a value is stored, for the trace.
#[derive(Clone, Copy, Debug)]
pub enum Reason {
    Pressure,
    FixedRegister,
    Call,
    Block,
    Merge,
    DeepStack,
    LocalWritten,
    NotWanted,
}

impl Reason {
    fn text(self) -> &'static str {
        match self {
            Self::Pressure => "no register is free",
            Self::FixedRegister => "an instruction needs its register",
            Self::Call => "a call follows",
            Self::Block => "a block opens above it",
            Self::Merge => "a label expects it in its slot",
            Self::DeepStack => "the stack is deep",
            Self::LocalWritten => "its local is about to change",
            Self::NotWanted => "it has no use for a register",
        }
    }
}

impl Values {
    /// Adds a line to the trace, if there is one.
    #[inline(always)]
    pub fn log_spill(&mut self, what: &str, number: usize, reason: Reason) {
        #[cold]
        fn add(log: &mut Vec<String>, what: &str, number: usize, reason: Reason) {
            log.push(format!("spill {what} {number}: {}", reason.text()));
        }
        if let Some(log) = &mut self.log {
            add(log, what, number, reason);
        }
    }

    /// Makes the slots of these locals current. They stay cached.
    #[inline(always)]
    pub fn clean(&mut self, masm: &mut impl MacroAssembler, locals: LocalSet, reason: Reason) {
        for local in self.state.locals.dirty & locals {
            self.store_cached(masm, local, reason);
        }
    }

    fn store_cached(&mut self, masm: &mut impl MacroAssembler, local: Tracked, reason: Reason) {
        let index = self.index_of(local);
        let (address, kind) = self.local_address(index);
        masm.store(address, self.state.locals.register(local), kind);
        self.state.locals.dirty.remove(local);
        self.spills += 1;
        self.log_spill("local", index as usize, reason);
    }

    fn evict(&mut self, masm: &mut impl MacroAssembler, local: Tracked, reason: Reason) {
        self.clean(masm, LocalSet::of(local), reason);
        self.state.locals.remove(local);
    }

    /// The cached locals that overlap `units`.
    pub fn locals_in(&self, units: RegList) -> LocalSet {
        let cache = &self.state.locals;
        let overlapping =
            |local| LocalSet::of(local).only_if(units.overlaps(cache.register(local)));
        cache.cached.fold(LocalSet::EMPTY, |set, local| set | overlapping(local))
    }

    /// A step toward freeing a unit of `allowed`: evicts the local that is missed least, or else
    /// spills the oldest operand.
    #[inline(never)]
    pub(super) fn make_room(
        &mut self,
        masm: &mut impl MacroAssembler,
        class: RegClass,
        allowed: u32,
    ) {
        let cache = &self.state.locals;
        let useful = allowed & self.units_of(class) & !self.state.held().mask(class.file());
        let useful = RegList::in_file(class.file(), useful);
        let frees_a_unit = |&local: &Tracked| useful.overlaps(cache.register(local));
        let now = cache.cached.map(|local| self.next_access(local).index()).min().unwrap_or(0);
        let expendability = |&local: &Tracked| {
            let distance = u64::from(self.next_access(local).index() - now) + 1;
            let weight = if cache.dirty.contains(local) {
                tuning::DIRTY_EVICTION_WEIGHT
            } else {
                tuning::CLEAN_EVICTION_WEIGHT
            };
            (!self.is_wanted(local), distance * weight)
        };
        match cache.cached.filter(frees_a_unit).max_by_key(expendability) {
            Some(local) => self.evict(masm, local, Reason::Pressure),
            None => {
                let oldest = self.state.watermark();
                assert!(oldest < self.state.height(), "an operator needs more than the pool has");
                self.spill_below(masm, oldest + 1, Reason::Pressure);
            }
        }
    }

    /// Takes the operands below `height` out of their registers.
    #[inline(always)]
    pub fn spill_below(&mut self, masm: &mut impl MacroAssembler, height: usize, reason: Reason) {
        while self.state.watermark() < height {
            self.spill_at_watermark(masm, reason);
        }
    }

    fn spill_at_watermark(&mut self, masm: &mut impl MacroAssembler, reason: Reason) {
        let height = self.state.watermark();
        if let VarState::Register { kind, register, .. } = self.state.stack()[height] {
            // A copy of a clean local is in memory already.
            let cache = &self.state.locals;
            let clean =
                cache.local_in(register).filter(|&l| !(cache.dirty | self.globals).contains(l));
            match clean.map(|local| self.index_of(local)) {
                Some(local)
                    if height < tuning::BORROWING_OPERANDS && self.local(local).kind == kind =>
                {
                    let borrowed = self.borrow(local);
                    self.state.replace(height, borrowed);
                }
                _ => self.move_to_own_slot(masm, height, reason),
            }
        }
        self.stack_maps.note_operand(height, self.state.stack()[height]);
        self.state.raise_watermark();
    }

    pub fn move_to_own_slot(
        &mut self,
        masm: &mut impl MacroAssembler,
        height: usize,
        reason: Reason,
    ) {
        let value = self.state.stack()[height];
        let kind = value.kind();
        let slot = self.frame.operand_slot(height, kind);
        parallel_move::store(masm, self.frame.address(slot), self.place_of(value), kind);
        self.state.replace(height, VarState::Spilled { kind, slot });
        self.spills += 1;
        self.log_spill("operand", height, reason);
    }

    /// Spills until the operands above the watermark are few enough to go through.
    pub fn bound_search(&mut self, masm: &mut impl MacroAssembler) {
        let height = self.state.height().saturating_sub(tuning::SEARCHED_OPERANDS);
        self.spill_below(masm, height, Reason::DeepStack);
    }

    /// Moves every value out of `units`: to a register that is free and not locked, or to memory.
    pub(super) fn clear_units(
        &mut self,
        masm: &mut impl MacroAssembler,
        units: RegList,
        reason: Reason,
    ) {
        if !(self.state.locals.units & units).is_empty() {
            for local in self.locals_in(units) {
                let register = self.state.locals.register(local);
                if !self.relocate(masm, register, Owner::Local(local)) {
                    self.evict(masm, local, reason);
                }
            }
        }
        if !(*self.state.held() & units).is_empty() {
            self.bound_search(masm);
            for height in self.state.watermark()..self.state.height() {
                if let Some(register) = self.state.stack()[height].register()
                    && units.overlaps(register)
                    && !self.relocate(masm, register, Owner::Operand)
                {
                    self.spill_below(masm, height + 1, reason);
                }
            }
        }
    }

    /// Moves all that a register holds to a free one, if there is one.
    fn relocate(
        &mut self,
        masm: &mut impl MacroAssembler,
        from: LiftoffRegister,
        owner: Owner,
    ) -> bool {
        let class = from.class();
        let free = self.free(class) & !self.locked.mask(class.file());
        let Some(to) = self.choose(masm, class, free, owner) else { return false };
        self.bound_search(masm);
        parallel_move::load(masm, to, from.into(), crate::vm::ValueKind::I64);
        if let Some(local) = self.state.locals.local_in(from) {
            self.move_cached(local, to);
        }
        for height in self.state.watermark()..self.state.height() {
            let value = self.state.stack()[height];
            if value.register() == Some(from) {
                self.state.replace(height, VarState::in_register(value.kind(), to));
            }
        }
        true
    }
}
