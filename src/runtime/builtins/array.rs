//! The builtins that allocate, and that fill and copy arrays.

use std::ops::Range;

use super::Outcome;
use crate::runtime::gc::{Object, Place, Requester, array_type};
use crate::runtime::interrupt::Pace;
use crate::runtime::{Instance, Store, Trap};
use crate::vm::{RawValue, Storage, TypeId, TypeShape, ValueKind};

impl Store {
    /// Makes an array for a guest, which pays in fuel.
    unsafe fn new_guest_array(
        &mut self,
        ty: (TypeId, Storage),
        length: u32,
        transferred: &[ValueKind],
        write: impl FnOnce(&Self, Place) -> Result<(), Trap>,
    ) -> Outcome<u64> {
        self.charge_for_bytes(u64::from(length) * u64::from(ty.1.size()))?;
        // SAFETY: the caller writes the elements.
        Ok(unsafe { self.new_array(ty, length, Requester::Guest(transferred), write) }?.bits())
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

    /// Writes the first value of the transfer area to every element.
    unsafe fn fill_from_transfer(&self, elements: Place) -> Result<(), Trap> {
        // SAFETY: the caller's guest wrote a value of the elements' type there.
        unsafe {
            let value = RawValue::read(elements.storage().kind(), self.transfer().cast());
            elements.fill_at(Pace::guest(&self.interrupt), value)
        }
    }

    unsafe fn copy_to_elements(&self, elements: Place, from: *const u8) -> Result<(), Trap> {
        // SAFETY: the caller passes as many values of the elements' type.
        unsafe { Pace::guest(&self.interrupt).copy(elements.as_ptr(), from, elements.bytes()) }
    }

    /// The references are read one by one, so they are current even if a collection came before.
    unsafe fn init_elements(
        &self,
        elements: Place,
        (instance, segment): (&Instance, u32),
        from: Range<usize>,
    ) -> Result<(), Trap> {
        Pace::guest(&self.interrupt).run((from.len(), size_of::<u64>()), |piece| {
            for (element, index) in elements.part(piece.clone()).each().zip(piece) {
                let reference = instance.element(segment, from.start + index);
                // SAFETY: the segment's type matches the elements'.
                unsafe { element.fill(RawValue::from_bits(reference)) };
            }
        })
    }
}

pub unsafe fn allocate(store: &mut Store, _: &Instance, bytes: usize) -> Outcome<usize> {
    // SAFETY: generated code makes an object of the room.
    Ok(unsafe { store.take_room(bytes, Requester::Guest(&[])) }?)
}

pub unsafe fn new(store: &mut Store, instance: &Instance, length: u32, ty: u32) -> Outcome<u64> {
    let ty @ (_, element) = array_type(instance, ty);
    // SAFETY: the value has the elements' type, and is read after any collection.
    unsafe {
        store.new_guest_array(ty, length, &[element.kind()], |store, to| {
            store.fill_from_transfer(to)
        })
    }
}

pub unsafe fn new_default(
    store: &mut Store,
    instance: &Instance,
    length: u32,
    ty: u32,
) -> Outcome<u64> {
    // SAFETY: zero is the default of every type that has one.
    unsafe {
        store.new_guest_array(array_type(instance, ty), length, &[], |store, to| {
            to.fill_at(Pace::guest(&store.interrupt), RawValue::default())
        })
    }
}

pub unsafe fn new_data(
    store: &mut Store,
    instance: &Instance,
    from: u64,
    length: u32,
    ty: u32,
    segment: u32,
) -> Outcome<u64> {
    let ty @ (_, element) = array_type(instance, ty);
    let data = instance.data_range(segment, from, u64::from(length) * u64::from(element.size()))?;
    // SAFETY: the elements are numbers, and the data is as long as they are.
    unsafe {
        store
            .new_guest_array(ty, length, &[], |store, to| store.copy_to_elements(to, data.as_ptr()))
    }
}

pub unsafe fn new_elem(
    store: &mut Store,
    instance: &Instance,
    from: u64,
    length: u32,
    ty: u32,
    segment: u32,
) -> Outcome<u64> {
    let from = instance.element_range(segment, from, length.into())?;
    // SAFETY: the segment's type matches the elements'.
    unsafe {
        store.new_guest_array(array_type(instance, ty), length, &[], |store, to| {
            store.init_elements(to, (instance, segment), from)
        })
    }
}

pub unsafe fn fill(store: &mut Store, _: &Instance, array: u64, to: u64, length: u64) -> Outcome {
    // SAFETY: the value has the elements' type.
    unsafe {
        let to = store.elements(array, to, length)?;
        store.charge_for_bytes(to.bytes() as u64)?;
        Ok(store.fill_from_transfer(to)?)
    }
}

pub unsafe fn copy(
    store: &mut Store,
    _: &Instance,
    to_array: u64,
    to: u64,
    from_array: u64,
    from: u64,
    length: u64,
) -> Outcome {
    // A null array comes before a range that is out of bounds.
    if from_array == 0 {
        return Err(Trap::NullArray.into());
    }
    // SAFETY: the source's elements match the destination's, and there are as many of each.
    unsafe {
        let to = store.elements(to_array, to, length)?;
        let from = store.elements(from_array, from, length)?;
        store.charge_for_bytes(to.bytes() as u64)?;
        Ok(store.copy_to_elements(to, from.as_ptr())?)
    }
}

pub unsafe fn init_data(
    store: &mut Store,
    instance: &Instance,
    array: u64,
    to: u64,
    from: u64,
    length: u64,
    segment: u32,
) -> Outcome {
    // SAFETY: the elements are numbers, and the data is as long as they are.
    unsafe {
        let to = store.elements(array, to, length)?;
        let data = instance.data_range(segment, from, to.bytes() as u64)?;
        store.charge_for_bytes(to.bytes() as u64)?;
        Ok(store.copy_to_elements(to, data.as_ptr())?)
    }
}

pub unsafe fn init_elem(
    store: &mut Store,
    instance: &Instance,
    array: u64,
    to: u64,
    from: u64,
    length: u64,
    segment: u32,
) -> Outcome {
    // SAFETY: the segment's type matches the elements'.
    unsafe {
        let to = store.elements(array, to, length)?;
        let from = instance.element_range(segment, from, length)?;
        store.charge_for_bytes(to.bytes() as u64)?;
        Ok(store.init_elements(to, (instance, segment), from)?)
    }
}
