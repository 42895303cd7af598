//! The builtins for traps and for reaching a function.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::{Arguments, Outcome, run};
use crate::runtime::{Failure, Instance, Store, Trap, gc, host, signals};
use crate::vm::{Context, FuncRef, TrapCode};

pub fn trap(store: &mut Store, _: &Instance, [code, ..]: Arguments) -> Outcome {
    Err(Failure::Trap(match TrapCode::ALL[code as usize] {
        TrapCode::StackLimit if store.interrupt.stopped_guest() => Trap::Interrupted,
        code => code.into(),
    }))
}

/// # Safety
/// `cell` must be a code cell of the instance's module, or a guest function's reference.
pub unsafe fn compile_lazily(_: &mut Store, instance: &Instance, [cell, ..]: Arguments) -> Outcome {
    if let Some(function) = instance.module.function_of_cell(cell as usize) {
        return Ok(instance.module.compile_lazily(function)? as u64);
    }
    // SAFETY: a reference lives as long as its store, and so does its instance.
    let (func_ref, owner) = unsafe {
        let func_ref = &*(cell as *const FuncRef);
        (func_ref, Instance::of_context(func_ref.context))
    };
    let code = owner.module.compile_lazily(func_ref.index)?;
    func_ref.code.store(code, Relaxed);
    Ok(code as u64)
}

/// Unlike the other builtins, this holds no reference to the store: the host function borrows it.
pub unsafe extern "C" fn call_host(
    func_ref: u64,
    values: u64,
    _: u64,
    _: u64,
    _: u64,
    context: *mut Context,
) -> u64 {
    let running = signals::set_running(ptr::null_mut());
    // SAFETY: a host adapter passes its function, an array for its signature and its context.
    let result = unsafe {
        run(context, |mut store, instance| {
            match host::call(store, func_ref as *const _, Some(instance), values as *mut _) {
                Ok(()) => Ok(0),
                Err(failure) => throw_or_fail(store.as_mut(), instance, failure),
            }
        })
    };
    signals::set_running(running);
    result
}

#[cold]
fn throw_or_fail(store: &mut Store, instance: &Instance, failure: Failure) -> Outcome {
    if let Failure::Exception(root) = &failure
        && let Some(exception) = store.heap.bits(root)
    {
        // SAFETY: the root is an exception of this store.
        return unsafe { gc::throw_ref(store, instance, [exception, 0, 0, 0, 0]) };
    }
    Err(failure)
}

pub fn resolve_indirect(
    store: &mut Store,
    instance: &Instance,
    [index, table, type_index, ..]: Arguments,
) -> Outcome {
    let element = store.table_of(instance, table).get(index);
    let element = element.ok_or(Failure::IndirectCall(Trap::UndefinedElement, index))?;
    if element == 0 {
        return Err(Failure::IndirectCall(Trap::UninitializedElement, index));
    }
    let expected = instance.module.info.types[type_index as usize].id;
    // SAFETY: a table of functions holds references of its store, which keeps their types alive.
    let matches =
        unsafe { store.engine.types.is_subtype((*(element as *const FuncRef)).type_id, expected) };
    if matches { Ok(element) } else { Err(Trap::BadSignature.into()) }
}

pub fn ref_func(_: &mut Store, instance: &Instance, [function, ..]: Arguments) -> Outcome {
    Ok(instance.func_ref(function as u32).as_ptr() as u64)
}
