//! Scratch registers, each held by a scope. In a debug build, borrowing one twice panics.

use std::cell::Cell;
use std::ops::Deref;

use super::{Address, Gpr, MacroAssembler};

thread_local! {
    /// A bit for each register. A thread writes one function at a time.
    static BORROWED: Cell<u32> = const { Cell::new(0) };
}

/// The right to overwrite a register that is not allocatable, and to rely on it until the drop.
pub struct Scratch(Gpr);

impl Scratch {
    #[inline]
    #[track_caller]
    pub fn borrow(register: Gpr) -> Self {
        if cfg!(debug_assertions) {
            let bit = 1 << register.0;
            assert!(BORROWED.replace(BORROWED.get() | bit) & bit == 0, "{register:?} is borrowed");
        }
        Self(register)
    }

    /// Loads a pointer, and returns the address that it points at.
    #[inline]
    pub fn follow<M: MacroAssembler>(&self, masm: &mut M, pointer: Address) -> Address {
        masm.load(self.0.into(), pointer, M::POINTER.int());
        Address::new(self.0, 0)
    }
}

impl Deref for Scratch {
    type Target = Gpr;

    fn deref(&self) -> &Gpr {
        &self.0
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            BORROWED.set(BORROWED.get() & !(1 << self.0.0));
        }
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "is borrowed")]
    fn a_second_borrow_panics() {
        drop(Scratch::borrow(Gpr(11)));
        let _both = (Scratch::borrow(Gpr(11)), Scratch::borrow(Gpr(7)));
        Scratch::borrow(Gpr(11));
    }
}
