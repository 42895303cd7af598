//! The functions that generated code calls. [`Builtin`] lists their arguments.
//!
//! A guest chooses every address, index and length, so each sum is checked in 64 bits. The indices
//! of memories, tables and segments come from the compiler.

mod control;
mod memory;
mod table;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use super::{Failure, Instance, Store, Trap, gc};
use crate::vm::{Builtin, BuiltinFn, BuiltinTable, Context};

pub type Arguments = [u64; 5];
pub type Outcome = Result<u64, Failure>;

/// A bulk operator costs one more unit of fuel for each of these that it writes.
const BYTES_PER_FUEL: u64 = 1024;

pub static TABLE: BuiltinTable = {
    let mut table = [entry_point(Builtin::Trap); Builtin::COUNT];
    let mut index = 0;
    while index < Builtin::COUNT {
        // SAFETY: `Builtin` is a `u8` with the values below `COUNT`.
        table[index] = entry_point(unsafe { std::mem::transmute::<u8, Builtin>(index as u8) });
        index += 1;
    }
    table
};

const fn entry_point(builtin: Builtin) -> BuiltinFn {
    /// Gives a `fn(&mut Store, &Instance, Arguments) -> Outcome` the C calling convention.
    macro_rules! entry {
        ($body:path) => {{
            unsafe extern "C" fn entry(
                a: u64,
                b: u64,
                c: u64,
                d: u64,
                e: u64,
                context: *mut Context,
            ) -> u64 {
                // SAFETY: generated code passes its context and the arguments that `Builtin`
                // lists, and holds no reference to the store.
                unsafe {
                    run(context, |mut store, instance| {
                        $body(store.as_mut(), instance, [a, b, c, d, e])
                    })
                }
            }
            entry
        }};
    }
    match builtin {
        Builtin::Trap => entry!(control::trap),
        Builtin::CompileLazily => entry!(control::compile_lazily),
        Builtin::CallHost => control::call_host,
        Builtin::ResolveIndirect => entry!(control::resolve_indirect),
        Builtin::RefFunc => entry!(control::ref_func),
        Builtin::MemoryGrow => entry!(memory::grow),
        Builtin::MemoryCopy => entry!(memory::copy),
        Builtin::MemoryFill => entry!(memory::fill),
        Builtin::MemoryInit => entry!(memory::init),
        Builtin::DataDrop => entry!(memory::drop_segment),
        Builtin::AtomicNotify => entry!(memory::notify),
        Builtin::AtomicWait32 => entry!(memory::wait32),
        Builtin::AtomicWait64 => entry!(memory::wait64),
        Builtin::TableGet => entry!(table::get),
        Builtin::TableSet => entry!(table::set),
        Builtin::TableGrow => entry!(table::grow),
        Builtin::TableFill => entry!(table::fill),
        Builtin::TableCopy => entry!(table::copy),
        Builtin::TableInit => entry!(table::init),
        Builtin::ElemDrop => entry!(table::drop_segment),
        Builtin::Throw => entry!(gc::throw),
        Builtin::ThrowRef => entry!(gc::throw_ref),
        Builtin::Rethrow => entry!(gc::rethrow),
        Builtin::CaptureException => entry!(gc::capture_exception),
        Builtin::Allocate => entry!(gc::allocate),
        Builtin::ArrayNew => entry!(gc::array_new),
        Builtin::ArrayNewDefault => entry!(gc::array_new_default),
        Builtin::ArrayNewData => entry!(gc::array_new_data),
        Builtin::ArrayNewElem => entry!(gc::array_new_elem),
        Builtin::ArrayFill => entry!(gc::array_fill),
        Builtin::ArrayCopy => entry!(gc::array_copy),
        Builtin::ArrayInitData => entry!(gc::array_init_data),
        Builtin::ArrayInitElem => entry!(gc::array_init_elem),
    }
}

/// Runs a builtin's body. If that fails or panics, the guest unwinds once the builtin has returned.
///
/// # Safety
/// `context` must be that of the guest that called the builtin.
#[inline(always)]
unsafe fn run(
    context: *mut Context,
    body: impl FnOnce(NonNull<Store>, &Instance) -> Outcome,
) -> u64 {
    // SAFETY: a context points at its instance and at its store, which outlive the call.
    let (mut store, instance) = unsafe {
        (NonNull::new_unchecked((*context).store.cast::<Store>()), Instance::of_context(context))
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| match body(store, instance) {
        Ok(result) => result,
        Err(failure) => {
            // SAFETY: the body's borrow of the store has ended.
            unsafe { store.as_mut() }.unwind_to_host(failure);
            0
        }
    }));
    outcome.unwrap_or_else(|panic| {
        // SAFETY: the body's borrow of the store has ended.
        unsafe { store.as_mut() }.unwind_to_host(Failure::Panic(panic));
        0
    })
}

impl Store {
    /// Takes the fuel for writing `bytes`, so that a unit of fuel bounds the work done.
    #[inline]
    pub fn charge_for_bytes(&mut self, bytes: u64) -> Result<(), Trap> {
        if bytes >= BYTES_PER_FUEL && self.engine.settings.fuel {
            self.context.fuel = self.context.fuel.saturating_sub_unsigned(bytes / BYTES_PER_FUEL);
            if self.context.fuel < 0 {
                return Err(Trap::OutOfFuel);
            }
        }
        Ok(())
    }

    /// The result of `memory.grow` or `table.grow`.
    fn growth_outcome(&self, old_size: Outcome) -> Outcome {
        match old_size {
            Err(Failure::Limit(_)) if self.budget.limits.trap_on_grow_failure => old_size,
            _ => old_size.or(Ok(u64::MAX)),
        }
    }
}
