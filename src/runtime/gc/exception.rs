//! Throwing and unwinding, for both forms of exception handling.
//!
//! An exception in flight is its tag in the store's context and its values in the transfer area. It
//! becomes an object only if a guest asks for an `exnref` or it reaches the host, so most throws
//! allocate nothing. A guest cannot compare exceptions, so each capture may make a new object.
//!
//! The builtins are unsafe in the same way: they must be given what a valid module's code would pass.

use super::Object;
use super::object::{ExceptionTag, exception_bytes};
use crate::runtime::builtins::{Arguments, Outcome};
use crate::runtime::{EXCEPTION_TYPE, Failure, Instance, Store, Trap};
use crate::vm::{RawValue, ValueKind};

pub unsafe fn throw(store: &mut Store, instance: &Instance, arguments: Arguments) -> Outcome {
    store.context.exception_tag = instance.tags[arguments[0] as usize] as usize;
    // SAFETY: the guest has put the tag's values in the transfer area.
    unsafe { rethrow(store, instance, arguments) }
}

pub unsafe fn throw_ref(store: &mut Store, instance: &Instance, arguments: Arguments) -> Outcome {
    // SAFETY: the argument is null or an exception, whose values have the kinds that its tag says.
    unsafe {
        let exception = Object::from_bits(arguments[0]).ok_or(Trap::NullException)?;
        let tag = exception.exception_tag().read().index;
        for (index, &kind) in store.value_kinds(tag).iter().enumerate() {
            store.transfer().add(index).write(exception.exception_value(index, kind).read());
        }
        store.context.exception_tag = tag as usize;
        rethrow(store, instance, arguments)
    }
}

/// Resumes at the innermost handler, or else leaves the guest. It never passes a host function: the
/// exception comes to that one as an error, which it may return to throw it on.
pub unsafe fn rethrow(store: &mut Store, instance: &Instance, arguments: Arguments) -> Outcome {
    let handler = store
        .frames()
        .find_map(|frame| Some((store.code.handler(frame.return_address)?, frame.frame_pointer)));
    if let Some((address, frame_pointer)) = handler {
        store.resume_at(address, frame_pointer);
        return Ok(0);
    }
    // SAFETY: an exception is in flight. The throwing frame may have no stack map, but it will
    // never run again.
    let exception = unsafe { capture_exception(store, instance, arguments) }?;
    Err(Failure::Exception(store.heap.root(exception)))
}

pub unsafe fn capture_exception(store: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    let tag = store.context.exception_tag as u32;
    let ty = store.tags[tag as usize].ty().clone();
    let kinds = &ty.signature().params;
    // SAFETY: the transfer area holds the tag's values, and they are read after any collection.
    unsafe {
        let exception = store.new_exception(tag, kinds)?;
        for (index, &kind) in kinds.iter().enumerate() {
            let value = RawValue::read(kind, store.transfer().add(index).cast());
            exception.exception_value(index, kind).fill(value);
        }
        Ok(exception.bits())
    }
}

impl Store {
    /// Makes an exception with a tag of this store.
    ///
    /// # Safety
    /// As for [`Store::new_object`]: the caller must write the values.
    pub unsafe fn new_exception(
        &mut self,
        tag: u32,
        transferred: &[ValueKind],
    ) -> Result<Object, Trap> {
        let (type_id, count) = (self.tags[tag as usize].ty().id(), self.value_kinds(tag).len());
        let header = (EXCEPTION_TYPE, count as u32);
        // SAFETY: the size is that of such an exception, and the store keeps the tag's type alive.
        unsafe {
            let exception = self.new_object(header, exception_bytes(count), transferred)?;
            exception.exception_tag().write(ExceptionTag { index: tag, type_id });
            Ok(exception)
        }
    }

    fn value_kinds(&self, tag: u32) -> &[ValueKind] {
        &self.tags[tag as usize].ty().signature().params
    }
}
