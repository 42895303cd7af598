//! Keeps globals in registers, as locals whose slots are in the context.
//!
//! Every write goes through to the context, so a global is never dirty, and a trap or a callee finds
//! it current. No operand borrows its slot, since a callee may write that.

use super::Values;
use super::allocate::Owner;
use crate::compiler::frame::Slot;
use crate::compiler::hints::{Access, Hints, LocalSet, Needs, Tracked};
use crate::compiler::{LiftoffRegister, MacroAssembler, RegClass};
use crate::vm::{ModuleInfo, ValueKind};

impl Values {
    #[inline]
    pub(super) fn place_globals<M: MacroAssembler>(&mut self, hints: &Hints, module: &ModuleInfo) {
        (self.globals, self.uncachable) = (LocalSet::EMPTY, LocalSet::EMPTY);
        for (local, &index) in self.locals[hints.local_count..].iter_mut().zip(&hints.globals) {
            let global = &module.globals[index as usize];
            (local.kind, local.base) = (global.kind, M::CONTEXT);
            local.slot = Slot(module.layout.global(index) as i32);
            // Two imports can be one global, and the collector moves what references point at.
            let is_number = matches!(
                global.kind,
                ValueKind::I32 | ValueKind::I64 | ValueKind::F32 | ValueKind::F64
            );
            let tracked = local.tracked.map_or(LocalSet::EMPTY, LocalSet::of);
            self.globals |= tracked;
            self.uncachable |= tracked.only_if(global.imported || !is_number);
        }
    }

    /// Moves past an access to a global. Returns the register that it was in, and the global again
    /// if it is worth a register from here on.
    #[inline]
    pub fn pass_global(
        &mut self,
        access: &Access,
        needs: &Needs,
    ) -> (Option<LiftoffRegister>, Option<Tracked>) {
        let Some(global) = access.tracked() else { return (None, None) };
        self.pass(access);
        let register = self.state.locals.get(global);
        if register.is_some() {
            self.state.locals.remove(global);
        }
        (register, (needs.wanted - self.uncachable).contains(global).then_some(global))
    }

    pub fn take_for_global(
        &mut self,
        masm: &mut impl MacroAssembler,
        class: RegClass,
        global: Tracked,
    ) -> LiftoffRegister {
        self.take_unlocked(masm, class, Owner::Local(global))
    }
}
