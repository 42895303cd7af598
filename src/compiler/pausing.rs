//! Code that a debugger can stop between any two operators.
//!
//! The body has been written again with a `nop` before each operator, so nothing fuses, and the hints
//! track no local, so all stay in their slots. Here each of those `nop`s spills the operands too, and
//! asks whether to pause.

use std::mem::offset_of;

use super::cache_state::VarState;
use super::frame::Slot;
use super::function::FunctionCompiler;
use super::simd::SimdAssembler;
use super::values::Reason;
use super::*;
use crate::vm::{Builtin, FrameLayout, STOP_ENTRIES, StoreContext, ValueKind, ValuePlace};

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[cold]
    pub fn nop(&mut self) {
        let position = self.reader.position() - 1;
        let Ok(earlier_stops) = self.hints.stops.binary_search(&position) else { return };
        let offset = self.job.body.range().start as u32 + position - earlier_stops as u32;
        self.values.spill_below(self.masm, self.values.state.height(), Reason::Call);
        if self.listing.as_ref().is_some_and(|listing| listing.inspected == Some(offset.into())) {
            self.note_layout();
        }

        let (scratch, passed) = (M::scratch(), self.masm.new_label());
        let table = self.store_context(&scratch).plus(offset_of!(StoreContext, stops) as i32);
        let entry = scratch
            .follow(self.masm, table)
            .plus((offset as usize % STOP_ENTRIES * size_of::<u32>()) as i32);
        self.masm.load((*scratch).into(), entry, ValueKind::I32);
        self.masm.branch(Condition::is_zero(Width::W32, *scratch), passed.near());
        drop(scratch);
        self.builtin(Builtin::Pause, &[self.job.function, offset], None);
        self.masm.bind(passed);
    }

    /// The places hold slots until [`Self::finish_layout`].
    fn note_layout(&mut self) {
        let local = |index| {
            (self.values.local(index).kind, ValuePlace::Slot(self.values.local_slot(index).0))
        };
        let locals = (0..self.hints.local_count as u32).map(local).collect();
        let operand = |value: &VarState| match *value {
            VarState::Constant { kind, bits } => (kind, ValuePlace::Constant(bits)),
            VarState::Spilled { kind, slot } | VarState::Borrowed { kind, slot, .. } => {
                (kind, ValuePlace::Slot(slot.0))
            }
            VarState::Register { .. } => unreachable!("all have been spilled"),
        };
        let layout = FrameLayout {
            locals,
            operands: self.values.state.stack().iter().map(operand).collect(),
        };
        self.listing.as_mut().expect("it asked").layout = Some(layout);
    }

    pub fn finish_layout(&mut self) {
        let Some(Listing { layout: Some(layout), .. }) = &mut self.listing else { return };
        for (_, place) in layout.locals.iter_mut().chain(&mut layout.operands) {
            if let ValuePlace::Slot(offset) = place {
                *offset = self.values.frame.frame_pointer_offset(Slot(*offset));
            }
        }
    }
}
