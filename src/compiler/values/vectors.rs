//! What SIMD operators ask about their operands.

use super::Values;
use crate::compiler::cache_state::VarState;
use crate::compiler::parallel_move::Place;
use crate::compiler::{Address, LiftoffRegister, RegClass};

impl Values {
    /// The slot that has the top vector, unless it is in a register or belongs in one. An instruction
    /// reads a slot almost for free, so that is not worth evicting anything.
    #[inline]
    pub fn peek_vector_slot(&self, class: RegClass) -> Option<Address> {
        let value = *self.state.top();
        let Place::Memory(base, offset) = self.place_of(value) else { return None };
        let is_loaded = |local| self.pinned.locals.contains(local) && self.free(class) != 0;
        (!self.worth_caching(value).is_some_and(is_loaded)).then_some(Address::new(base, offset))
    }

    /// The register that a local is cached in.
    #[inline]
    pub fn register_of(&self, local: u32) -> Option<LiftoffRegister> {
        self.state.locals.get(self.local(local).tracked?)
    }

    /// Whether the top operand is known to be the present value of a local.
    #[inline]
    pub fn top_is_local(&self, index: u32) -> bool {
        match *self.state.top() {
            VarState::Borrowed { local, .. } => u32::from(local) == index,
            VarState::Register { register, .. } => self.register_of(index) == Some(register),
            _ => false,
        }
    }
}
