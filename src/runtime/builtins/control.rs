//! The builtins for traps, for checks that can yield, and for reaching a function.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use super::{Outcome, exception, stack_limit};
use crate::runtime::call::as_host;
#[cfg(feature = "async")]
use crate::runtime::fiber::{Request, suspend};
use crate::runtime::host_function::{Callback, Definition};
use crate::runtime::interrupt::{STOP, YIELD};
use crate::runtime::{Failure, HostCall, Instance, Store, Trap};
use crate::vm::{FuncRef, RawValue, TrapCode};

pub fn trap(store: &mut Store, _: &Instance, code: u8) -> Outcome {
    if let Some(fault) =
        store.items.fault_at(std::mem::take(&mut store.context.fault_data_address.0))
    {
        return Err(fault);
    }
    Err(Failure::Trap(match TrapCode::ALL[usize::from(code)] {
        TrapCode::StackLimit if store.interrupt.take_limit() == STOP => Trap::Interrupted,
        code => code.into(),
    }))
}

/// The check that comes before every builtin is all that it takes.
pub fn refuel(_: &mut Store, _: &Instance) -> Outcome {
    Ok(())
}

pub unsafe fn check_stack(store: NonNull<Store>, _: &Instance) -> Outcome {
    // SAFETY: this is a builtin.
    if unsafe { answer_request(store) }? { Ok(()) } else { Err(Trap::StackOverflow.into()) }
}

#[cfg_attr(not(feature = "debug"), expect(unused_variables))]
pub unsafe fn pause(
    store: NonNull<Store>,
    instance: &Instance,
    function: u32,
    offset: u32,
) -> Outcome {
    // SAFETY: this is a builtin.
    #[cfg(feature = "debug")]
    unsafe {
        crate::runtime::debugger::at_operator(
            store,
            instance,
            crate::vm::Location { function, offset: offset.into() },
        )
    }?;
    Ok(())
}

/// Does what a raised stack limit asks for. Returns false if it is not raised.
#[cold]
pub unsafe fn answer_request(store: NonNull<Store>) -> Outcome<bool> {
    // SAFETY: a builtin is running, which has not borrowed the store.
    unsafe {
        match store.as_ref().interrupt.take_limit() {
            STOP => Err(Trap::Interrupted.into()),
            YIELD => give_way(store).map(|()| true),
            _ => Ok(false),
        }
    }
}

#[cold]
pub unsafe fn take_more_fuel(mut store: NonNull<Store>) -> Outcome {
    // SAFETY: as above.
    unsafe {
        store.as_mut().check_fuel()?;
        if store.as_mut().refill() { give_way(store) } else { Ok(()) }
    }
}

/// Lets the executor run other tasks, if the call is async. The future keeps the store to itself
/// meanwhile, so nothing collects, and the check needs no stack map.
unsafe fn give_way(store: NonNull<Store>) -> Outcome {
    // SAFETY: as above.
    unsafe {
        #[cfg(feature = "async")]
        suspend(store, Request::Yield).transpose()?;
        // A request to yield that came meanwhile has had its effect, and must not hold the guest up.
        if store.as_ref().interrupt.take_limit() == STOP {
            Err(Trap::Interrupted.into())
        } else {
            Ok(())
        }
    }
}

pub unsafe fn compile_lazily(_: &mut Store, instance: &Instance, cell: usize) -> Outcome<usize> {
    if let Some(function) = instance.module.function_of_cell(cell) {
        return Ok(instance.module.compile_lazily(function)?);
    }
    // SAFETY: any other cell is a guest function's reference, which lives as long as its store, as
    // its instance does.
    let (func_ref, owner) = unsafe {
        let func_ref = &*(cell as *const FuncRef);
        (func_ref, Instance::of_context(*func_ref.context))
    };
    let code = owner.module.compile_lazily(func_ref.index)?;
    func_ref.code.store(code, Relaxed);
    Ok(code)
}

#[inline(always)]
pub unsafe fn call_host(
    mut store: NonNull<Store>,
    instance: &Instance,
    func_ref: *const FuncRef,
    values: *mut RawValue,
) -> Outcome {
    // SAFETY: a host adapter passes its function and an array for its signature.
    unsafe {
        let call = HostCall { store, caller: Some(&*std::ptr::from_ref(instance)), values };
        let outcome = match &Definition::of(func_ref).callback {
            Callback::Sync(callback) => as_host(store, || callback(call)),
            #[cfg(feature = "async")]
            Callback::Async(callback) => suspend(store, Request::Call((&**callback).into(), call))
                .unwrap_or(Err(Failure::CannotSuspend)),
        };
        match outcome {
            // An interrupt may have ended a nested call in the middle of a collection.
            Ok(()) if stack_limit(instance.context()) == STOP => Err(Trap::Interrupted.into()),
            Ok(()) => Ok(()),
            Err(failure) => throw_or_fail(store.as_mut(), instance, failure),
        }
    }
}

#[cold]
unsafe fn throw_or_fail(store: &mut Store, instance: &Instance, failure: Failure) -> Outcome {
    if let Failure::Exception(root) = &failure
        && let Some(exception) = store.heap.bits(root)
    {
        store.interrupt.check()?;
        // SAFETY: the root is an exception of this store.
        return unsafe { exception::throw_ref(store, instance, exception) };
    }
    Err(failure)
}

pub unsafe fn resolve_indirect(
    store: &mut Store,
    instance: &Instance,
    index: u64,
    table: u32,
    type_index: u32,
) -> Outcome<u64> {
    let element = store.items.table_mut(instance.tables[table as usize]).get(index);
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

pub fn ref_func(_: &mut Store, instance: &Instance, function: u32) -> Outcome<u64> {
    Ok(instance.func_ref(function).as_ptr() as u64)
}
