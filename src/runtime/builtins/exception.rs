//! Throwing and unwinding, for both forms of exception handling.
//!
//! An exception in flight is its tag in the store's context and its values in the transfer area. It
//! becomes an object only if a guest asks for an `exnref` or it reaches the host, so most throws
//! allocate nothing. One that was thrown as an object is captured as the same one, for the host's sake.

use super::Outcome;
use crate::runtime::gc::{Object, Requester};
use crate::runtime::{Failure, Instance, Store, Trap};
use crate::vm::RawValue;

pub unsafe fn throw(store: &mut Store, instance: &Instance, tag: u32) -> Outcome {
    store.context.exception_tag.0 = instance.tags[tag as usize] as usize;
    store.calls.thrown_object = None;
    // SAFETY: the guest has put the tag's values in the transfer area.
    unsafe { rethrow(store, instance) }
}

pub unsafe fn throw_ref(store: &mut Store, instance: &Instance, exception: u64) -> Outcome {
    // SAFETY: the argument is null or an exception, whose values have the kinds that its tag says.
    unsafe {
        let exception = Object::from_bits(exception).ok_or(Trap::NullException)?;
        let tag = exception.exception_tag().read().index;
        for (index, &kind) in store.items.tag(tag).ty().signature().params.iter().enumerate() {
            store.transfer().add(index).write(exception.exception_value(index, kind).read());
        }
        store.context.exception_tag.0 = tag as usize;
        store.calls.thrown_object = Some(exception.bits());
        rethrow(store, instance)
    }
}

/// Resumes at the innermost handler, or else leaves the guest. To a host function below, the
/// exception comes as an error, which it may return to throw it on.
pub unsafe fn rethrow(store: &mut Store, instance: &Instance) -> Outcome {
    // SAFETY: an exception is in flight. The throwing frame may have no stack map, but it will
    // never run again.
    unsafe {
        if store.unwind_to_handler() {
            return Ok(());
        }
        let exception = capture(store, instance)?;
        Err(Failure::Exception(store.root(exception)))
    }
}

pub unsafe fn capture(store: &mut Store, _: &Instance) -> Outcome<u64> {
    if let Some(exception) = store.calls.thrown_object {
        return Ok(exception);
    }
    let tag = store.context.exception_tag.0 as u32;
    let ty = store.items.tag(tag).ty().clone();
    let kinds = &ty.signature().params;
    // SAFETY: the transfer area holds the tag's values, and they are read after any collection.
    unsafe {
        let exception = store.new_exception(tag, Requester::Guest(kinds))?;
        for (index, &kind) in kinds.iter().enumerate() {
            let value = RawValue::read(kind, store.transfer().add(index).cast());
            exception.exception_value(index, kind).fill(value);
        }
        Ok(exception.bits())
    }
}
