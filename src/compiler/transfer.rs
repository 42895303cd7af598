//! Addresses the store's transfer area, which carries the values that get no register.

use std::mem::offset_of;

use super::parallel_move::Place;
use super::{Address, LiftoffRegister, MacroAssembler, Scratch};
use crate::vm::{Context, RawValue};

/// Element `index` of the array of raw values at `start`.
pub fn raw_value(start: Address, index: usize) -> Address {
    start.plus((index * size_of::<RawValue>()) as i32)
}

/// Points the scratch register at the transfer area the first time that an element is asked for.
/// It must outlive the moves that use the elements.
#[derive(Default)]
pub struct Transfer {
    area: Option<Scratch>,
}

impl Transfer {
    #[cold]
    pub fn element<M: MacroAssembler>(&mut self, masm: &mut M, index: usize) -> Address {
        let area = self.area.get_or_insert_with(|| {
            let scratch = M::scratch();
            scratch.follow(masm, Address::new(M::CONTEXT, offset_of!(Context, transfer) as i32));
            scratch
        });
        raw_value(Address::new(**area, 0), index)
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
