//! Reads and writes locals.

use std::hint::select_unpredictable;

use super::allocate::Owner;
use super::{Local, Reason, Values};
use crate::compiler::cache_state::VarState;
use crate::compiler::frame::Slot;
use crate::compiler::hints::{Access, Needs, NextAccess, Tracked};
use crate::compiler::parallel_move::{self, Place};
use crate::compiler::{Address, Bound, LiftoffRegister, MacroAssembler, RegClass, tuning};
use crate::vm::ValueKind;

impl Values {
    #[inline(always)]
    pub fn local(&self, index: u32) -> &Local {
        &self.locals[index as usize]
    }

    #[inline(always)]
    pub fn index_of(&self, local: Tracked) -> u32 {
        self.preferences[local.index()].local.into()
    }

    #[inline(always)]
    pub fn next_access(&self, local: Tracked) -> NextAccess {
        self.preferences[local.index()].next
    }

    #[inline(always)]
    pub fn home(&self, local: Tracked) -> Option<LiftoffRegister> {
        self.preferences[local.index()].home
    }

    /// Notes an access that emits nothing here.
    #[inline(always)]
    pub fn pass(&mut self, access: &Access) {
        if let Some(local) = access.tracked() {
            self.preferences[local.index()].next = access.next;
        }
    }

    pub fn set_home(&mut self, local: Tracked, register: LiftoffRegister) {
        self.preferences[local.index()].home = Some(register);
    }

    #[inline(always)]
    pub fn local_slot(&mut self, index: u32) -> Slot {
        let local = &mut self.locals[index as usize];
        if local.slot == Slot::NONE {
            local.slot = self.frame.take(local.kind.size());
        }
        local.slot
    }

    #[inline(always)]
    pub fn local_address(&mut self, index: u32) -> (Address, ValueKind) {
        let slot = self.local_slot(index);
        let local = self.local(index);
        (Address::new(local.base, slot.0), local.kind)
    }

    /// An operand that stands for what a local's slot holds.
    #[inline(always)]
    pub(super) fn borrow(&mut self, index: u32) -> VarState {
        let slot = self.local_slot(index);
        VarState::Borrowed { kind: self.local(index).kind, local: index as u16, slot }
    }

    /// The local that an operand is borrowed from, if that is wanted again.
    #[inline(always)]
    pub(super) fn worth_caching(&self, value: VarState) -> Option<Tracked> {
        let VarState::Borrowed { local, .. } = value else { return None };
        self.local(local.into()).tracked.filter(|&local| self.is_wanted(local))
    }

    /// Whether a local may be read again before the next call.
    #[inline(always)]
    pub fn is_wanted(&self, local: Tracked) -> bool {
        let (next, (end, wanted_after)) = (self.next_access(local), self.run_end);
        select_unpredictable(next.index() < end, !next.writes(), wanted_after.contains(local))
    }

    /// Notes that a register holds what a local's slot does.
    #[inline(always)]
    pub fn cache(&mut self, local: Tracked, register: LiftoffRegister) {
        self.state.locals.insert(local, register);
        if !self.pinned.locals.contains(local) {
            self.set_home(local, register);
        }
    }

    /// Notes that a cached local is now in another register.
    pub fn move_cached(&mut self, local: Tracked, register: LiftoffRegister) {
        let dirty = self.state.locals.dirty;
        self.state.locals.remove(local);
        self.cache(local, register);
        self.state.locals.dirty = dirty;
    }

    /// Moves a v128 local to a register of this class, or has its next load go to one.
    pub fn change_class(
        &mut self,
        masm: &mut impl MacroAssembler,
        local: Tracked,
        class: RegClass,
    ) {
        match self.state.locals.get(local) {
            Some(from) if !from.is(class) => {
                let to = self.take_unlocked(masm, class, Owner::Local(local));
                parallel_move::load(masm, to, from.into(), ValueKind::V128);
                // Making room for one class evicts nothing of another.
                self.move_cached(local, to);
                self.unlock_all();
            }
            None if !self.home(local).is_some_and(|home| home.is(class)) => {
                let home = self.choose(masm, class, self.units_of(class), Owner::Local(local));
                self.preferences[local.index()].home = home;
            }
            _ => {}
        }
    }

    /// Brings a local into a register if that is free. Returns whether it is there now.
    pub fn try_to_cache_in(
        &mut self,
        masm: &mut impl MacroAssembler,
        local: Tracked,
        register: LiftoffRegister,
    ) -> bool {
        let current = self.state.locals.get(local);
        if (*self.state.held() | self.state.locals.units | self.locked).overlaps(register) {
            return current == Some(register);
        }
        let index = self.index_of(local);
        match current {
            Some(current) => {
                parallel_move::load(masm, register, current.into(), self.local(index).kind);
                self.move_cached(local, register);
            }
            None => {
                let (slot, kind) = self.local_address(index);
                masm.load(register, slot, kind);
                self.fills += 1;
                self.cache(local, register);
            }
        }
        true
    }

    /// Pushes a local's value. A cached local shares its register, and gives it up if it is not
    /// needed there again; any other is loaded only when the operand is used.
    #[inline(always)]
    pub fn get_local(&mut self, masm: &mut impl MacroAssembler, access: &Access, needs: &Needs) {
        if let Some(local) = access.tracked() {
            self.preferences[local.index()].next = access.next;
            let cache = &mut self.state.locals;
            if let Some(register) = cache.get(local) {
                if !(needs.wanted | (needs.live & cache.dirty)).contains(local) {
                    cache.remove(local);
                }
                let is_in_memory = cache.in_memory.contains(local);
                let bound = select_unpredictable(is_in_memory, Bound::IN_MEMORY, Bound::UNKNOWN);
                return self.push_bounded(access.kind, register, bound);
            }
        }
        let borrowed = self.borrow(access.local.into());
        self.state.push(borrowed);
        if self.state.height() > tuning::BORROWING_OPERANDS {
            self.load_top(masm);
        }
    }

    #[inline(never)]
    fn load_top(&mut self, masm: &mut impl MacroAssembler) {
        let kind = self.state.top().kind();
        let register = self.pop(masm);
        self.push(kind, register);
    }

    /// Writes the top operand to a local, and leaves it on the stack if `tee`.
    #[inline(always)]
    pub fn set_local(
        &mut self,
        masm: &mut impl MacroAssembler,
        access: &Access,
        needs: &Needs,
        tee: bool,
    ) {
        let index = access.local.into();
        if self.state.height() > 1 {
            self.return_borrowed(masm, index);
        }
        let Some(local) = access.tracked() else {
            return self.set_slot(masm, index, tee);
        };
        if self.state.locals.cached.contains(local) {
            self.state.locals.remove(local);
        }
        self.preferences[local.index()].next = access.next;
        if !needs.wanted.contains(local) {
            if needs.live.contains(local) {
                self.set_slot(masm, index, tee);
            } else if !tee {
                self.state.pop();
            }
            return;
        }
        let register = match self.state.top().register() {
            Some(register) if !self.state.locals.units.overlaps(register) => register,
            _ => self.copy_top_for(masm, local),
        };
        self.cache(local, register);
        self.state.locals.dirty.insert(local);
        if self.state.top().bound() == Bound::IN_MEMORY {
            self.state.locals.in_memory.insert(local);
        }
        if !tee {
            self.state.pop_register(register);
        }
    }

    /// Moves the top operand to a register that can be the local's own.
    #[inline(never)]
    fn copy_top_for(&mut self, masm: &mut impl MacroAssembler, local: Tracked) -> LiftoffRegister {
        let (from, kind) = self.pop_place();
        let class = match from {
            Place::Register(register) => self.lock(register).class(),
            _ => masm.registers().class_of(kind),
        };
        let register = self.take_unlocked(masm, class, Owner::Local(local));
        self.fills += u32::from(matches!(from, Place::Memory(..)));
        parallel_move::load(masm, register, from, kind);
        self.push(kind, register);
        register
    }

    /// Writes a local that will not be read before a call would store it anyway.
    #[inline(never)]
    fn set_slot(&mut self, masm: &mut impl MacroAssembler, index: u32, tee: bool) {
        if let Place::Memory(..) = self.place_of(*self.state.top()) {
            self.load_top(masm);
        }
        let (address, kind) = self.local_address(index);
        parallel_move::store(masm, address, self.place_of(*self.state.top()), kind);
        self.spills += 1;
        self.log_spill("local", index as usize, Reason::NotWanted);
        if !tee {
            self.state.pop();
        }
    }

    /// Gives the operands below the top that borrow a local's slot a place of their own.
    #[inline(always)]
    fn return_borrowed(&mut self, masm: &mut impl MacroAssembler, index: u32) {
        for height in 0..(self.state.height() - 1).min(tuning::BORROWING_OPERANDS) {
            let value = self.state.stack()[height];
            if matches!(value, VarState::Borrowed { local, .. } if u32::from(local) == index) {
                self.stop_borrowing(masm, height);
            }
        }
    }

    #[inline(never)]
    fn stop_borrowing(&mut self, masm: &mut impl MacroAssembler, height: usize) {
        let value = self.state.stack()[height];
        let (from, kind) = (self.place_of(value), value.kind());
        let class = masm.registers().class_of(kind);
        let register = match from {
            Place::Register(register) => register,
            _ => match self.choose(masm, class, self.free(class), Owner::Operand) {
                Some(register) => {
                    self.fills += 1;
                    parallel_move::load(masm, register, from, kind);
                    register
                }
                None => return self.move_to_own_slot(masm, height, Reason::LocalWritten),
            },
        };
        self.state.replace(height, VarState::in_register(kind, register));
    }
}
