//! Handles to structs and arrays. They behave as the others in [`refs`](super::refs) do.

use super::context::Access;
use super::externals::check_engine;
use super::refs::{check_values, expect_bits, read, write_checked};
use super::{AnyRef, AsContext, AsContextMut, Error, ErrorKind, Result, Val};
use crate::runtime::gc::{Object, Place, Requester, Root};
use crate::runtime::{self, ArrayType, FieldType, Mutability, StructType, Trap, ValType};

/// A struct in a store's heap. An `i8` or `i16` field is read as an `i32`, extended with zeros.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// # let mut store = Store::new(&engine, ());
/// let ty = StructType::new(&engine, [FieldType::new(Mutability::Var, ValType::I64.into())]);
/// let counter = StructRef::new(&mut store, &ty, &[Val::I64(1)])?;
/// counter.set_field(&mut store, 0, Val::I64(2))?;
/// assert_eq!(counter.field(&mut store, 0)?.i64(), Some(2));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StructRef {
    pub(super) root: Root,
    pub(super) ty: StructType,
}

impl StructRef {
    /// Makes a struct with a value for each field. It fails with a trap if the heap is full.
    pub fn new(mut store: impl AsContextMut, ty: &StructType, fields: &[Val]) -> Result<Self> {
        let store = store.core_mut();
        check_engine(store, Some(&ty.0))?;
        let types: Vec<ValType> = ty.fields().map(|field| field.element_type().unpack()).collect();
        check_values(store, fields, &types)?;
        store.keep_type(&ty.0);
        let layout = ty.layout();
        // SAFETY: the heap keeps the type, and each field is written with a value of its own type.
        unsafe {
            let object = store.new_object((ty.0.id(), 0), layout.size as usize, Requester::Host)?;
            for ((&field, value), ty) in layout.fields.iter().zip(fields).zip(&types) {
                write_checked(store, object.field(field), value, ty);
            }
            Ok(Self { root: store.root(object.bits()), ty: ty.clone() })
        }
    }

    /// The type that it was made with.
    pub fn ty(&self) -> &StructType {
        &self.ty
    }

    /// The value of a field.
    pub fn field(&self, mut store: impl AsContextMut, index: usize) -> Result<Val> {
        let (place, ty) = self.place(store.core_mut(), index)?;
        // SAFETY: the place was just found, with its type.
        Ok(unsafe { read(store.core_mut(), place, &ty.element_type().unpack()) })
    }

    /// Changes a mutable field.
    pub fn set_field(&self, mut store: impl AsContextMut, index: usize, value: Val) -> Result<()> {
        let (place, ty) = self.place(store.core_mut(), index)?;
        // SAFETY: the place was just found, with its type.
        unsafe { write(store.core(), place, &ty, &value) }
    }

    fn place(&self, store: &mut runtime::Store, index: usize) -> Result<(Place, FieldType)> {
        // SAFETY: the root holds a struct of this type.
        unsafe {
            let object = store.object(&self.root).ok_or(ErrorKind::WrongStore)?;
            let ty = self.ty.field(index).ok_or(ErrorKind::OutOfBounds)?;
            Ok((object.field(self.ty.layout().fields[index]), ty))
        }
    }
}

/// An array in a store's heap. An `i8` or `i16` element is read as an `i32`, extended with zeros.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// # let mut store = Store::new(&engine, ());
/// let ty = ArrayType::new(&engine, FieldType::new(Mutability::Var, StorageType::I8));
/// let bytes = ArrayRef::new(&mut store, &ty, &Val::I32(-1), 3)?;
/// assert_eq!(bytes.len(&store), 3);
/// assert_eq!(bytes.get(&mut store, 2)?.i32(), Some(255));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArrayRef {
    pub(super) root: Root,
    pub(super) ty: ArrayType,
}

impl ArrayRef {
    /// Makes an array of `length` copies of `element`. It fails with a trap if the heap is full.
    pub fn new(
        mut store: impl AsContextMut,
        ty: &ArrayType,
        element: &Val,
        length: u32,
    ) -> Result<Self> {
        let (store, element_type) = (store.core_mut(), ty.element().element_type().unpack());
        element.lower(store, &element_type)?;
        // SAFETY: every element is written with the value that was checked.
        unsafe {
            Self::allocate(store, ty, length, |store, all| {
                write_checked(store, all, element, &element_type);
            })
        }
    }

    /// Makes an array of these elements. It fails with a trap if the heap is full.
    pub fn new_fixed(
        mut store: impl AsContextMut,
        ty: &ArrayType,
        elements: &[Val],
    ) -> Result<Self> {
        let (store, element_type) = (store.core_mut(), ty.element().element_type().unpack());
        let length = u32::try_from(elements.len()).map_err(|_| Trap::HeapExhausted)?;
        elements.iter().try_for_each(|element| element.lower(store, &element_type).map(drop))?;
        // SAFETY: each element is written with a value that was checked.
        unsafe {
            Self::allocate(store, ty, length, |store, places| {
                for (place, element) in places.each().zip(elements) {
                    write_checked(store, place, element, &element_type);
                }
            })
        }
    }

    /// # Safety
    /// `write` must write all the elements.
    unsafe fn allocate(
        store: &mut runtime::Store,
        ty: &ArrayType,
        length: u32,
        write: impl FnOnce(&runtime::Store, Place),
    ) -> Result<Self> {
        check_engine(store, Some(&ty.0))?;
        store.keep_type(&ty.0);
        // SAFETY: the heap keeps the type, and the caller writes the elements.
        unsafe {
            let shape = (ty.0.id(), ty.storage());
            let array = store.new_array(shape, length, Requester::Host, |store, elements| {
                write(store, elements);
                Ok(())
            })?;
            Ok(Self { root: store.root(array.bits()), ty: ty.clone() })
        }
    }

    /// The type that it was made with.
    pub fn ty(&self) -> &ArrayType {
        &self.ty
    }

    /// The number of elements.
    #[track_caller]
    pub fn len(&self, store: impl AsContext) -> u32 {
        let address = expect_bits(store.core(), &self.root) as usize;
        // SAFETY: the root is a current reference to an array.
        unsafe { Object::at(address) }.header().length
    }

    /// The value of an element.
    pub fn get(&self, mut store: impl AsContextMut, index: u32) -> Result<Val> {
        let place = self.place(store.core_mut(), index)?;
        // SAFETY: the place was just found, and is of the elements' type.
        Ok(unsafe { read(store.core_mut(), place, &self.ty.element().element_type().unpack()) })
    }

    /// Changes an element of a mutable array.
    pub fn set(&self, mut store: impl AsContextMut, index: u32, value: Val) -> Result<()> {
        let place = self.place(store.core_mut(), index)?;
        // SAFETY: the place was just found, and is of the elements' type.
        unsafe { write(store.core(), place, &self.ty.element(), &value) }
    }

    fn place(&self, store: &mut runtime::Store, index: u32) -> Result<Place> {
        // SAFETY: the root holds an array of this type.
        let place = unsafe {
            let array = store.object(&self.root).ok_or(ErrorKind::WrongStore)?;
            array.elements(self.ty.storage(), index.into(), 1)
        };
        Ok(place.map_err(|_| ErrorKind::OutOfBounds)?)
    }
}

impl From<StructRef> for AnyRef {
    fn from(reference: StructRef) -> Self {
        Self(reference.root)
    }
}

impl From<ArrayRef> for AnyRef {
    fn from(reference: ArrayRef) -> Self {
        Self(reference.root)
    }
}

/// # Safety
/// `place` must be of type `ty`, in an object of `store`.
unsafe fn write(store: &runtime::Store, place: Place, ty: &FieldType, value: &Val) -> Result<()> {
    if ty.mutability() == Mutability::Const {
        return Err(Error::mismatch("the field is immutable"));
    }
    let value = value.lower(store, &ty.element_type().unpack())?;
    // SAFETY: the value has the place's type.
    unsafe { place.fill(value) };
    Ok(())
}
