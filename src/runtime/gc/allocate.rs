//! Makes objects, in the eden.

use super::heap::HostData;
use super::object::{ExceptionTag, HOST_OBJECT_BYTES, array_bytes, exception_bytes};
use super::{Object, Place, Root};
use crate::runtime::{EXCEPTION_TYPE, HOST_TYPE, Instance, Store, Trap};
use crate::vm::{Storage, TypeId, TypeShape, ValueKind};

/// Who waits for an allocation, and so for any collection that it takes.
#[derive(Clone, Copy)]
pub enum Requester<'a> {
    Host,
    /// An interrupt ends the wait. The first values of the transfer area have these kinds, and count
    /// among the roots.
    Guest(&'a [ValueKind]),
}

/// The number and the elements of an array type of the instance's module.
pub fn array_type(instance: &Instance, type_index: u32) -> (TypeId, Storage) {
    let ty = &instance.module.info.types[type_index as usize];
    match ty.shape {
        TypeShape::Array(element) => (ty.id, element),
        _ => unreachable!("validation admits only array types here"),
    }
}

impl Store {
    /// Makes an object, perhaps after a collection.
    ///
    /// # Safety
    /// The store must keep the type alive, and `bytes` must be the size that the header implies.
    /// The caller must write the contents before the next allocation.
    #[inline]
    pub unsafe fn new_object(
        &mut self,
        (type_id, length): (TypeId, u32),
        bytes: usize,
        requester: Requester<'_>,
    ) -> Result<Object, Trap> {
        // SAFETY: the room gets its header here, and the rest from the caller.
        unsafe {
            let object = Object::at(self.take_room(bytes, requester)?);
            object.set_header(type_id, length);
            Ok(object)
        }
    }

    /// Makes an array, unless `write` fails.
    ///
    /// # Safety
    /// The store must keep the type alive, whose elements must be `element`. If `write` succeeds, it
    /// must have written them all.
    #[inline]
    pub unsafe fn new_array(
        &mut self,
        (type_id, element): (TypeId, Storage),
        length: u32,
        requester: Requester<'_>,
        write: impl FnOnce(&Self, Place) -> Result<(), Trap>,
    ) -> Result<Object, Trap> {
        // SAFETY: the caller's promise. An array that is left unwritten is the last, and is undone.
        unsafe {
            let array =
                self.new_object((type_id, length), array_bytes(element, length), requester)?;
            write(self, array.elements(element, 0, length.into())?)
                .inspect_err(|_| self.context.heap_top.0 = array.bits() as usize)?;
            Ok(array)
        }
    }

    /// Makes an exception with a tag of this store.
    ///
    /// # Safety
    /// As for [`Store::new_object`]: the caller must write the values.
    pub unsafe fn new_exception(
        &mut self,
        tag: u32,
        requester: Requester<'_>,
    ) -> Result<Object, Trap> {
        let ty = self.items.tag(tag).ty();
        let (type_id, count) = (ty.id(), ty.signature().params.len());
        let header = (EXCEPTION_TYPE, count as u32);
        // SAFETY: the size is that of such an exception, and the store keeps the tag's type alive.
        unsafe {
            let exception = self.new_object(header, exception_bytes(count), requester)?;
            exception.exception_tag().write(ExceptionTag { index: tag, type_id });
            Ok(exception)
        }
    }

    pub fn new_host_object(&mut self, data: HostData) -> Result<Root, Trap> {
        // SAFETY: a host object has no contents, and its header gets the index before any use.
        unsafe {
            let object = self.new_object((HOST_TYPE, 0), HOST_OBJECT_BYTES, Requester::Host)?;
            object.set_header(HOST_TYPE, self.heap.host_data.len() as u32);
            self.heap.host_data.push((object.bits(), data));
            Ok(self.root(object.bits()))
        }
    }

    /// # Safety
    /// The caller must make an object of the room before the next allocation.
    #[inline]
    pub(in crate::runtime) unsafe fn take_room(
        &mut self,
        bytes: usize,
        requester: Requester<'_>,
    ) -> Result<usize, Trap> {
        if self.context.heap_top.0.saturating_add(bytes) > self.context.heap_limit.0 {
            // SAFETY: a guest that says so has written those values.
            unsafe { self.make_room(bytes, requester) }?;
        }
        self.context.heap_top.0 += bytes;
        Ok(self.context.heap_top.0 - bytes)
    }
}
