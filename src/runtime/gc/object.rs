//! Objects: their sizes, their references and their contents.
//!
//! Beside the structs and arrays that generated code knows, there are two kinds. A host object is a
//! header whose length is an index into the heap's host data. An exception is a header whose length
//! counts its values, an [`ExceptionTag`], and a [`RawValue`] for each value.

use std::ops::Range;
use std::ptr::NonNull;

use crate::runtime::interrupt::Pace;
use crate::runtime::{EXCEPTION_TYPE, HOST_TYPE, Trap, TypeRecord, TypeRegistry, range_within};
use crate::vm::{
    Field, I31_TAG, OBJECT_ALIGNMENT, ObjectHeader, RawValue, Storage, TypeId, TypeShape, ValueKind,
};

const HEADER_BYTES: usize = size_of::<ObjectHeader>();
const EXCEPTION_VALUES_OFFSET: usize = HEADER_BYTES + size_of::<ExceptionTag>();

/// More than it needs, to stand for the host's data, so that collections come in step with that.
pub const HOST_OBJECT_BYTES: usize = 64;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct ExceptionTag {
    /// The tag's place in the store.
    pub index: u32,
    /// The tag's function type, which tells the collector which values are references.
    pub type_id: TypeId,
}

pub fn i31_bits(value: u32) -> u64 {
    u64::from(value << 1) | I31_TAG
}

/// The signed value of a reference that is an `i31`.
pub fn i31_value(bits: u64) -> Option<i32> {
    (bits & I31_TAG != 0).then_some(bits as i32 >> 1)
}

pub fn array_bytes(element: Storage, length: u32) -> usize {
    let bytes = HEADER_BYTES as u64 + u64::from(element.size()) * u64::from(length);
    crate::vm::saturating_usize(bytes.next_multiple_of(OBJECT_ALIGNMENT.into()))
}

pub fn exception_bytes(values: usize) -> usize {
    EXCEPTION_VALUES_OFFSET + values * size_of::<RawValue>()
}

/// An object that has not moved since this was made.
#[derive(Clone, Copy)]
pub struct Object(NonNull<ObjectHeader>);

impl Object {
    /// The object that a reference leads to, unless it is null or an `i31`.
    ///
    /// # Safety
    /// `bits` must be a current reference, and the result must not be used after a collection.
    /// Every method that takes a registry must be given that of the object's engine.
    #[inline]
    pub unsafe fn from_bits(bits: u64) -> Option<Self> {
        NonNull::new(bits as *mut ObjectHeader).filter(|_| bits & I31_TAG == 0).map(Self)
    }

    /// # Safety
    /// As for [`from_bits`](Self::from_bits), and an object must start at `address`.
    #[inline]
    pub unsafe fn at(address: usize) -> Self {
        // SAFETY: no object is at zero.
        Self(unsafe { NonNull::new_unchecked(address as *mut ObjectHeader) })
    }

    #[inline]
    pub fn bits(self) -> u64 {
        self.0.as_ptr() as u64
    }

    #[inline]
    pub fn header(self) -> ObjectHeader {
        // SAFETY: every object starts with a header.
        unsafe { self.0.read() }
    }

    /// # Safety
    /// The header must be true of the object before the next collection.
    #[inline]
    pub unsafe fn set_header(self, type_id: TypeId, length: u32) {
        // SAFETY: every object starts with a header.
        unsafe { self.0.write(ObjectHeader { type_id, length }) }
    }

    #[inline]
    fn offset<T>(self, offset: usize) -> *mut T {
        self.0.as_ptr().wrapping_byte_add(offset).cast()
    }

    #[inline]
    pub fn size(self, types: &TypeRegistry) -> usize {
        let ObjectHeader { type_id, length } = self.header();
        match type_id {
            HOST_TYPE => HOST_OBJECT_BYTES,
            EXCEPTION_TYPE => exception_bytes(length as usize),
            // SAFETY: a store keeps the types of its objects alive.
            _ => match &unsafe { types.record(type_id) }.shape {
                TypeShape::Struct(layout) => layout.size as usize,
                TypeShape::Array(element) => array_bytes(*element, length),
                TypeShape::Function(_) => unreachable!("functions are not in the heap"),
            },
        }
    }

    /// Visits each place in the object that holds a heap reference.
    #[inline]
    pub fn visit_references(self, types: &TypeRegistry, visit: impl FnMut(&mut u64)) {
        self.visit_references_in(types, 0..usize::MAX, visit);
    }

    /// The same, for the places at these offsets, which start at a multiple of a word.
    #[inline(always)]
    pub(super) fn visit_references_in(
        self,
        types: &TypeRegistry,
        offsets: Range<usize>,
        mut visit: impl FnMut(&mut u64),
    ) {
        let ObjectHeader { type_id, length } = self.header();
        let mut visit = |offset: usize| {
            if offsets.contains(&offset) {
                // SAFETY: each offset below is that of an aligned word in the object.
                visit(unsafe { &mut *self.offset(offset) });
            }
        };
        let Some(record) = self.record(types, type_id) else { return };
        match &record.shape {
            TypeShape::Struct(_) => record.references.iter().for_each(|&at| visit(at as usize)),
            TypeShape::Array(Storage::Value(ValueKind::HeapRef)) => {
                let end = offsets.end.min(HEADER_BYTES + length as usize * size_of::<u64>());
                (offsets.start.max(HEADER_BYTES)..end).step_by(size_of::<u64>()).for_each(visit);
            }
            TypeShape::Array(_) => {}
            TypeShape::Function(tag) => {
                let values = tag.params.iter().enumerate();
                let references = values.filter(|&(_, &kind)| kind == ValueKind::HeapRef);
                references.for_each(|(index, _)| visit(exception_bytes(index)));
            }
        }
    }

    /// Visits each reference to a function, which the collector has no need of.
    pub fn visit_functions(self, types: &TypeRegistry, mut visit: impl FnMut(u64)) {
        const FUNCTION: Storage = Storage::Value(ValueKind::FuncRef);
        let ObjectHeader { type_id, length } = self.header();
        // SAFETY: each offset below is that of an aligned word in the object.
        let visit = |offset: usize| visit(unsafe { self.offset::<u64>(offset).read() });
        match self.record(types, type_id).map(|record| &record.shape) {
            Some(TypeShape::Struct(layout)) => {
                let fields = layout.fields.iter().filter(|field| field.storage == FUNCTION);
                fields.map(|field| field.offset as usize).for_each(visit);
            }
            Some(TypeShape::Array(FUNCTION)) => {
                (HEADER_BYTES..array_bytes(FUNCTION, length))
                    .step_by(size_of::<u64>())
                    .for_each(visit);
            }
            Some(TypeShape::Function(tag)) => {
                let values = (0..tag.params.len()).filter(|&i| tag.params[i] == ValueKind::FuncRef);
                values.map(exception_bytes).for_each(visit);
            }
            _ => {}
        }
    }

    /// The type that says what the object holds: its own, or its tag's. A host object has none.
    #[inline(always)]
    fn record(self, types: &TypeRegistry, type_id: TypeId) -> Option<&TypeRecord> {
        let described_by = match type_id {
            HOST_TYPE => return None,
            // SAFETY: it is an exception.
            EXCEPTION_TYPE => unsafe { self.exception_tag().read() }.type_id,
            _ => type_id,
        };
        // SAFETY: a store keeps the types of its objects and of its tags alive.
        Some(unsafe { types.record(described_by) })
    }

    /// # Safety
    /// The object must be a struct that has this field.
    pub unsafe fn field(self, field: Field) -> Place {
        Place { start: self.offset(field.offset as usize), storage: field.storage, count: 1 }
    }

    /// The `count` elements from `start`, if the array has them.
    ///
    /// # Safety
    /// The object must be an array with such elements.
    #[inline]
    pub unsafe fn elements(self, storage: Storage, start: u64, count: u64) -> Result<Place, Trap> {
        let length = self.header().length as usize;
        let range = range_within(start, count, length).ok_or(Trap::ArrayOutOfBounds)?;
        let start = self.offset(HEADER_BYTES + range.start * storage.size() as usize);
        Ok(Place { start, storage, count: range.len() })
    }

    /// Where an exception keeps its tag.
    pub fn exception_tag(self) -> *mut ExceptionTag {
        self.offset(HEADER_BYTES)
    }

    /// # Safety
    /// The object must be an exception that has a value of this kind at this index.
    pub unsafe fn exception_value(self, index: usize, kind: ValueKind) -> Place {
        Place {
            start: self.offset(exception_bytes(index)),
            storage: Storage::Value(kind),
            count: 1,
        }
    }
}

/// A field, or consecutive elements, of an [`Object`].
#[derive(Clone, Copy)]
pub struct Place {
    start: *mut u8,
    storage: Storage,
    count: usize,
}

impl Place {
    pub fn storage(self) -> Storage {
        self.storage
    }

    pub fn bytes(self) -> usize {
        self.count * self.storage.size() as usize
    }

    /// The place of some of the elements.
    #[inline]
    pub fn part(self, range: Range<usize>) -> Self {
        assert!(range.end <= self.count);
        let start = self.start.wrapping_add(range.start * self.storage.size() as usize);
        Self { start, count: range.len(), ..self }
    }

    /// The place of each element.
    pub fn each(self) -> impl DoubleEndedIterator<Item = Self> {
        (0..self.count).map(move |index| self.part(index..index + 1))
    }

    /// The first value, extended with zeros.
    pub fn read(self) -> RawValue {
        let mut value = RawValue::default();
        let size = self.bytes().min(self.storage.size() as usize);
        // SAFETY: the place lies in its object, and no storage is larger than a raw value.
        unsafe { self.start.copy_to_nonoverlapping((&raw mut value).cast(), size) };
        value
    }

    /// Writes `value` to every element.
    ///
    /// # Safety
    /// It must be a current value of the elements' type.
    #[inline]
    pub unsafe fn fill(self, value: RawValue) {
        // SAFETY: each arm writes elements of the storage's size, at its alignment in an object.
        unsafe {
            match self.storage.size() {
                1 => self.fill_with(value.low as u8),
                2 => self.fill_with(value.low as u16),
                4 => self.fill_with(value.low as u32),
                8 => self.fill_with(value.low),
                _ => self.fill_with([value.low, value.high]),
            }
        }
    }

    /// # Safety
    /// As for [`Self::fill`].
    #[inline]
    pub(in crate::runtime) unsafe fn fill_at(
        self,
        pace: Pace<'_>,
        value: RawValue,
    ) -> Result<(), Trap> {
        // SAFETY: the caller's promise.
        let fill = |piece| unsafe { self.part(piece).fill(value) };
        pace.run((self.count, self.storage.size() as usize), fill)
    }

    unsafe fn fill_with<T: Copy>(self, value: T) {
        // SAFETY: the caller chose a `T` that fits the elements.
        unsafe { std::slice::from_raw_parts_mut(self.start.cast(), self.count) }.fill(value);
    }

    pub fn as_ptr(self) -> *mut u8 {
        self.start
    }
}
