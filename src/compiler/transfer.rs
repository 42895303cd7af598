//! Addresses the store's transfer area, which carries the values that get no register.

use std::mem::offset_of;

use super::parallel_move::Place;
use super::{Address, LiftoffRegister, MacroAssembler};
use crate::vm::{Context, RawValue, ValueKind};

/// Element `index` of the array of raw values at `start`.
pub fn raw_value(start: Address, index: usize) -> Address {
    start.plus((index * size_of::<RawValue>()) as i32)
}

/// Points `CALLEE` at the transfer area the first time that an element is asked for.
#[derive(Default)]
pub struct Transfer {
    is_loaded: bool,
}

impl Transfer {
    #[cold]
    pub fn element<M: MacroAssembler>(&mut self, masm: &mut M, index: usize) -> Address {
        if !std::mem::replace(&mut self.is_loaded, true) {
            let pointer = Address::new(M::CONTEXT, offset_of!(Context, transfer) as i32);
            masm.load(M::CALLEE.into(), pointer, ValueKind::I64);
        }
        raw_value(Address::new(M::CALLEE, 0), index)
    }

    /// Where parameter or result `index` travels, given the register that it was assigned.
    #[inline(always)]
    pub fn place(
        &mut self,
        masm: &mut impl MacroAssembler,
        register: Option<LiftoffRegister>,
        index: usize,
    ) -> Place {
        register.map_or_else(|| self.element(masm, index).into(), Place::Register)
    }
}
