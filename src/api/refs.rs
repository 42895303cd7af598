//! Handles to what lives in a store's garbage-collected heap: host data, exceptions, and values of
//! the `any` hierarchy.
//!
//! A handle keeps its object alive and follows it through collections, until its last clone is
//! dropped. With another store, a method that returns a `Result` fails, and any other panics.

use std::any::Any;

use super::context::{Access, Stored};
use super::{ArrayRef, AsContext, AsContextMut, Caller, Error, Result, Store, StructRef, Tag, Val};
use crate::runtime::gc::{Object, Place, Requester, Root, i31_bits, i31_value};
use crate::runtime::{self, HeapType, ValType};

/// An `externref` that is not null: data of the host's, which a guest can hold but not look into.
///
/// The data is dropped by a collection that finds no reference to it, or else with its store. The
/// collector does not look into it either, so a handle inside it keeps its object alive.
///
/// ```
/// # use updraft::*;
/// # let mut store = Store::new(&Engine::default(), ());
/// let reference = ExternRef::new(&mut store, String::from("hello"))?;
/// store.gc();
/// assert_eq!(reference.data(&store).unwrap().downcast_ref::<String>().unwrap(), "hello");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ExternRef(pub(super) Root);

impl ExternRef {
    /// Moves `data` into the store's heap. It fails with a trap if the heap is full.
    pub fn new(mut store: impl AsContextMut, data: impl Any + Send + Sync) -> Result<Self> {
        Ok(Self(store.core_mut().new_host_object(Box::new(data))?))
    }

    /// What `extern.convert_any` gives.
    pub fn convert_any(reference: AnyRef) -> Self {
        Self(reference.0)
    }

    /// The host's data, unless the reference was converted from a struct, an array or an `i31`.
    #[track_caller]
    pub fn data<'a>(&self, store: &'a impl AsContext) -> Option<&'a (dyn Any + Send + Sync)> {
        expect_bits(store.core(), &self.0);
        Some(&**store.core().heap().host_data(&self.0)?)
    }

    /// As [`data`](Self::data), to change it.
    #[track_caller]
    pub fn data_mut<'a>(
        &self,
        store: &'a mut impl AsContextMut,
    ) -> Option<&'a mut (dyn Any + Send + Sync)> {
        expect_bits(store.core(), &self.0);
        Some(&mut **store.core_mut().host_data_mut(&self.0)?)
    }
}

/// An `anyref` that is not null: a struct, an array, an `i31` or a converted [`ExternRef`].
///
/// ```
/// # use updraft::*;
/// # let mut store = Store::new(&Engine::default(), ());
/// let reference = AnyRef::from_i31(&mut store, -5);
/// assert_eq!(reference.as_i31(&store), Some(-5));
/// assert!(reference.as_struct(&store).is_none());
/// ```
#[derive(Clone, Debug)]
pub struct AnyRef(pub(super) Root);

impl AnyRef {
    /// The `i31` with the low 31 bits of `value`.
    pub fn from_i31(mut store: impl AsContextMut, value: i32) -> Self {
        // SAFETY: an `i31` is always current.
        Self(unsafe { store.core_mut().root(i31_bits(value.cast_unsigned())) })
    }

    /// What `any.convert_extern` gives.
    pub fn convert_extern(reference: ExternRef) -> Self {
        Self(reference.0)
    }

    /// Its most exact type: `I31`, a concrete struct or array type, or `Any` for the host's data.
    #[track_caller]
    pub fn ty(&self, store: impl AsContext) -> HeapType {
        // SAFETY: a root is always current.
        unsafe { store.core().heap().type_of(expect_bits(store.core(), &self.0)) }
    }

    /// The value, extended with its sign, if it is an `i31`.
    #[track_caller]
    pub fn as_i31(&self, store: impl AsContext) -> Option<i32> {
        i31_value(expect_bits(store.core(), &self.0))
    }

    /// The struct, if it is one.
    #[track_caller]
    pub fn as_struct(&self, store: impl AsContext) -> Option<StructRef> {
        let HeapType::ConcreteStruct(ty) = self.ty(store) else { return None };
        Some(StructRef { root: self.0.clone(), ty })
    }

    /// The array, if it is one.
    #[track_caller]
    pub fn as_array(&self, store: impl AsContext) -> Option<ArrayRef> {
        let HeapType::ConcreteArray(ty) = self.ty(store) else { return None };
        Some(ArrayRef { root: self.0.clone(), ty })
    }

    /// A number that is equal for two handles exactly when [`Self::ref_eq`] holds. The store never
    /// gives it to another object, an exception included.
    #[track_caller]
    pub fn id(&self, mut store: impl AsContextMut) -> u64 {
        store.core_mut().identity(&self.0).expect("the handle belongs to another store")
    }

    /// Whether both are the same object, or equal `i31`s.
    #[track_caller]
    pub fn ref_eq(&self, store: impl AsContext, other: &Self) -> bool {
        expect_bits(store.core(), &self.0) == expect_bits(store.core(), &other.0)
    }
}

/// An exception: a tag and its values.
///
/// One that no guest catches ends the call with
/// [`ErrorKind::Exception`](crate::ErrorKind::Exception). A host function throws one by returning it as its error.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// # let mut store = Store::new(&engine, ());
/// let tag = Tag::new(&mut store, &TagType::new(FuncType::new(&engine, [ValType::I32], [])))?;
/// let throw = Func::wrap(&mut store, move |caller: Caller<'_, ()>| -> Result<()> {
///     Err(ExnRef::new(caller, &tag, &[Val::I32(7)])?.into())
/// });
/// let error = throw.call(&mut store, &[], &mut []).unwrap_err();
/// let ErrorKind::Exception(exception) = error.kind() else { panic!("{error}") };
/// assert_eq!(exception.tag(&store), tag);
/// assert_eq!(exception.values(&mut store)[0].i32(), Some(7));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ExnRef(pub(super) Root);

impl ExnRef {
    /// Makes an exception. The values must match the tag's parameters.
    pub fn new(mut store: impl AsContextMut, tag: &Tag, values: &[Val]) -> Result<Self> {
        let store = store.core_mut();
        let tag = tag.0.get(store)?;
        let types: Vec<ValType> = store.items().tag(tag).ty().params().collect();
        check_values(store, values, &types)?;
        // SAFETY: the tag is of this store, and each value is written to its own place.
        unsafe {
            let exception = store.new_exception(tag, Requester::Host)?;
            for (index, (value, ty)) in values.iter().zip(&types).enumerate() {
                write_checked(store, exception.exception_value(index, ty.kind()), value, ty);
            }
            Ok(Self(store.root(exception.bits())))
        }
    }

    /// As [`AnyRef::id`]. An exception keeps it when a guest throws it on.
    #[track_caller]
    pub fn id(&self, store: impl AsContextMut) -> u64 {
        AnyRef(self.0.clone()).id(store)
    }

    /// Its tag.
    #[track_caller]
    pub fn tag(&self, store: impl AsContext) -> Tag {
        let bits = expect_bits(store.core(), &self.0);
        // SAFETY: the root is a current reference to an exception.
        let tag = unsafe { Object::at(bits as usize).exception_tag().read() };
        Tag(Stored::new(store.core(), tag.index))
    }

    /// The values that it carries.
    #[track_caller]
    pub fn values(&self, mut store: impl AsContextMut) -> Vec<Val> {
        let tag_type = self.tag(&store).ty(&store);
        let store = store.core_mut();
        // SAFETY: the root holds an exception.
        let exception = unsafe { store.object(&self.0) }.expect("its tag was found");
        // SAFETY: the exception has a value for each of its tag's parameters, and nothing collects.
        let value = |(index, ty): (usize, ValType)| unsafe {
            read(store, exception.exception_value(index, ty.kind()), &ty)
        };
        tag_type.ty().params().enumerate().map(value).collect()
    }
}

impl<T> Store<T> {
    /// Collects garbage now, which drops the host data that nothing refers to. A store also does
    /// that by itself, as its heap fills.
    pub fn gc(&mut self) {
        self.core_mut().collect_garbage();
    }
}

impl<T> Caller<'_, T> {
    /// As [`Store::gc`].
    pub fn gc(&mut self) {
        self.core_mut().collect_garbage();
    }
}

/// The reference that a handle holds now.
#[track_caller]
pub(super) fn expect_bits(store: &runtime::Store, root: &Root) -> u64 {
    store.heap().bits(root).expect("the handle belongs to another store")
}

/// Checks the contents of an object before it is allocated, since it cannot be left half written.
pub(super) fn check_values(
    store: &runtime::Store,
    values: &[Val],
    types: &[ValType],
) -> Result<()> {
    if values.len() != types.len() {
        let (expected, found) = (types.len(), values.len());
        return Err(Error::mismatch(format_args!("expected {expected} values, found {found}")));
    }
    values.iter().zip(types).try_for_each(|(value, ty)| value.lower(store, ty).map(drop))
}

/// Lowers a value again, because allocating its object may have moved what it refers to.
///
/// # Safety
/// `place` must be of type `ty`, in an object of `store`.
pub(super) unsafe fn write_checked(
    store: &runtime::Store,
    place: Place,
    value: &Val,
    ty: &ValType,
) {
    let value = value.lower(store, ty).expect("the value was checked");
    // SAFETY: the value has the place's type.
    unsafe { place.fill(value) }
}

/// # Safety
/// As for [`write_checked`].
pub(super) unsafe fn read(store: &mut runtime::Store, place: Place, ty: &ValType) -> Val {
    // SAFETY: the place holds a value of its type, and a packed one was extended to an `i32`.
    unsafe { Val::lift(store, ty, std::ptr::from_ref(&place.read()).cast()) }
}
