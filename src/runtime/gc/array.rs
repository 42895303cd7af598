//! The builtins that make, fill and copy arrays. [`Builtin`](crate::vm::Builtin) lists their
//! arguments.
//!
//! Each is unsafe in the same way: it must be given what a valid module's code would pass.

use super::object::array_bytes;
use super::{Object, Place};
use crate::runtime::builtins::{Arguments, Outcome};
use crate::runtime::{Instance, Store, Trap, range_within};
use crate::vm::{RawValue, Storage, TypeId, TypeShape, ValueKind};

impl Store {
    /// Makes an array, and returns it with the place of all its elements.
    ///
    /// # Safety
    /// As for [`Store::new_object`], and the type's elements must be `element`.
    pub unsafe fn new_array(
        &mut self,
        (type_id, element): (TypeId, Storage),
        length: u32,
        transferred: &[ValueKind],
    ) -> Result<(Object, Place), Trap> {
        // SAFETY: the caller's promise.
        unsafe {
            let array =
                self.new_object((type_id, length), array_bytes(element, length), transferred)?;
            Ok((array, array.elements(element, 0, length.into())?))
        }
    }

    /// As [`Store::new_array`], for a guest, which pays in fuel.
    unsafe fn new_guest_array(
        &mut self,
        ty: (TypeId, Storage),
        length: u64,
        transferred: &[ValueKind],
    ) -> Result<(Object, Place), Trap> {
        self.charge_for_bytes(length * u64::from(ty.1.size()))?;
        // SAFETY: the caller's promise.
        unsafe { self.new_array(ty, length as u32, transferred) }
    }

    /// Elements of a guest's array, which may be null.
    unsafe fn elements(&self, array: u64, start: u64, count: u64) -> Result<Place, Trap> {
        // SAFETY: the caller passes null or an array, whose type the store keeps alive.
        unsafe {
            let array = Object::from_bits(array).ok_or(Trap::NullArray)?;
            match self.engine.types.record(array.header().type_id).shape {
                TypeShape::Array(element) => array.elements(element, start, count),
                _ => unreachable!("validation admits only arrays here"),
            }
        }
    }

    /// The first value of the transfer area, as an element.
    unsafe fn transferred(&self, element: Storage) -> RawValue {
        // SAFETY: the caller's guest wrote such a value there.
        unsafe { RawValue::read(element.kind(), self.transfer().cast()) }
    }
}

/// The number and the elements of an array type of the instance's module.
pub(super) fn array_type(instance: &Instance, type_index: u32) -> (TypeId, Storage) {
    let ty = &instance.module.info.types[type_index as usize];
    match ty.shape {
        TypeShape::Array(element) => (ty.id, element),
        _ => unreachable!("validation admits only array types here"),
    }
}

fn data(instance: &Instance, segment: u64, start: u64, bytes: u64) -> Result<&[u8], Trap> {
    let data = instance.data(segment as u32);
    Ok(&data[range_within(start, bytes, data.len()).ok_or(Trap::MemoryOutOfBounds)?])
}

/// The references are read one by one, so they are current even if a collection came between.
fn references(
    instance: &Instance,
    segment: u64,
    start: u64,
    count: u64,
) -> Result<impl Iterator<Item = RawValue>, Trap> {
    let range = range_within(start, count, instance.element_count(segment as u32));
    let element = move |index| RawValue::from_bits(instance.element(segment as u32, index));
    Ok(range.ok_or(Trap::TableOutOfBounds)?.map(element))
}

pub unsafe fn array_new(store: &mut Store, instance: &Instance, arguments: Arguments) -> Outcome {
    let [length, type_index, ..] = arguments;
    let ty @ (_, element) = array_type(instance, type_index as u32);
    // SAFETY: the value has the elements' type, and is read after any collection.
    unsafe {
        let (array, elements) = store.new_guest_array(ty, length, &[element.kind()])?;
        elements.fill(store.transferred(element));
        Ok(array.bits())
    }
}

pub unsafe fn array_new_default(
    store: &mut Store,
    instance: &Instance,
    [length, type_index, ..]: Arguments,
) -> Outcome {
    let ty = array_type(instance, type_index as u32);
    // SAFETY: zero is the default of every type that has one.
    unsafe {
        let (array, elements) = store.new_guest_array(ty, length, &[])?;
        elements.fill(RawValue::default());
        Ok(array.bits())
    }
}

pub unsafe fn array_new_data(
    store: &mut Store,
    instance: &Instance,
    [source, length, type_index, segment, _]: Arguments,
) -> Outcome {
    let ty @ (_, element) = array_type(instance, type_index as u32);
    let data = data(instance, segment, source, length * u64::from(element.size()))?;
    // SAFETY: the elements are numbers, and the data is as long as they are.
    unsafe {
        let (array, elements) = store.new_guest_array(ty, length, &[])?;
        elements.copy_from(data.as_ptr());
        Ok(array.bits())
    }
}

pub unsafe fn array_new_elem(
    store: &mut Store,
    instance: &Instance,
    [source, length, type_index, segment, _]: Arguments,
) -> Outcome {
    let ty = array_type(instance, type_index as u32);
    let references = references(instance, segment, source, length)?;
    // SAFETY: the segment's type matches the elements'.
    unsafe {
        let (array, elements) = store.new_guest_array(ty, length, &[])?;
        elements.each().zip(references).for_each(|(element, value)| element.fill(value));
        Ok(array.bits())
    }
}

pub unsafe fn array_fill(store: &mut Store, _: &Instance, arguments: Arguments) -> Outcome {
    let [array, destination, length, ..] = arguments;
    // SAFETY: the value has the elements' type.
    unsafe {
        let elements = store.elements(array, destination, length)?;
        store.charge_for_bytes(elements.bytes() as u64)?;
        elements.fill(store.transferred(elements.storage()));
    }
    Ok(0)
}

pub unsafe fn array_copy(store: &mut Store, _: &Instance, arguments: Arguments) -> Outcome {
    let [destination_array, destination, source_array, source, length] = arguments;
    // A null array comes before a range that is out of bounds.
    if source_array == 0 {
        return Err(Trap::NullArray.into());
    }
    // SAFETY: the source's elements match the destination's, and there are as many of each.
    unsafe {
        let to = store.elements(destination_array, destination, length)?;
        let from = store.elements(source_array, source, length)?;
        store.charge_for_bytes(to.bytes() as u64)?;
        to.copy_from(from.as_ptr());
    }
    Ok(0)
}

pub unsafe fn array_init_data(
    store: &mut Store,
    instance: &Instance,
    [array, destination, source, length, segment]: Arguments,
) -> Outcome {
    // SAFETY: the elements are numbers, and the data is as long as they are.
    unsafe {
        let elements = store.elements(array, destination, length)?;
        let data = data(instance, segment, source, elements.bytes() as u64)?;
        store.charge_for_bytes(data.len() as u64)?;
        elements.copy_from(data.as_ptr());
    }
    Ok(0)
}

pub unsafe fn array_init_elem(
    store: &mut Store,
    instance: &Instance,
    [array, destination, source, length, segment]: Arguments,
) -> Outcome {
    // SAFETY: the segment's type matches the elements'.
    unsafe {
        let elements = store.elements(array, destination, length)?;
        let references = references(instance, segment, source, length)?;
        store.charge_for_bytes(elements.bytes() as u64)?;
        elements.each().zip(references).for_each(|(element, value)| element.fill(value));
    }
    Ok(0)
}
