//! How a handle reaches its store.
//!
//! A guest's builtins borrow the store through a pointer in the middle of a call. So [`Store`] and
//! [`Caller`] hold only a pointer too, and no reference made from it is kept across a call.
//!
//! [`Store`]: super::Store
//! [`Caller`]: super::Caller

use std::ptr::NonNull;

use super::{Engine, ErrorKind, Result};
use crate::runtime::{self, StoreId};

#[repr(C)]
pub struct StoreData<T> {
    /// First, so that the runtime's pointer to it is a pointer to the whole.
    pub(super) core: runtime::Store,
    pub(super) engine: Engine,
    pub(super) data: T,
}

pub trait Sealed {}

/// Gives read access to a store: a [`Store`](crate::Store), a [`Caller`](crate::Caller), or a
/// reference to either.
pub trait AsContext: Sealed {
    /// The host's data in the store.
    type Data: 'static;

    #[doc(hidden)]
    fn store_pointer(&self) -> NonNull<StoreData<Self::Data>>;
}

/// Gives write access to a store: a [`Store`](crate::Store), a [`Caller`](crate::Caller), or a
/// mutable reference to either.
pub trait AsContextMut: AsContext {}

impl<S: AsContext> Sealed for &S {}
impl<S: AsContext> Sealed for &mut S {}
impl<S: AsContextMut> AsContextMut for &mut S {}

impl<S: AsContext> AsContext for &S {
    type Data = S::Data;

    fn store_pointer(&self) -> NonNull<StoreData<S::Data>> {
        S::store_pointer(self)
    }
}

impl<S: AsContext> AsContext for &mut S {
    type Data = S::Data;

    fn store_pointer(&self) -> NonNull<StoreData<S::Data>> {
        S::store_pointer(self)
    }
}

/// The references that a borrow of a context justifies.
pub(super) trait Access: AsContext {
    fn parts(&self) -> &StoreData<Self::Data> {
        // SAFETY: every implementor owns or borrows a live store.
        unsafe { self.store_pointer().as_ref() }
    }

    fn parts_mut(&mut self) -> &mut StoreData<Self::Data>
    where
        Self: AsContextMut,
    {
        // SAFETY: every implementor of `AsContextMut` has its store to itself.
        unsafe { self.store_pointer().as_mut() }
    }

    fn core(&self) -> &runtime::Store {
        &self.parts().core
    }

    fn core_mut(&mut self) -> &mut runtime::Store
    where
        Self: AsContextMut,
    {
        &mut self.parts_mut().core
    }
}

impl<S: AsContext> Access for S {}

/// A handle's place in its store, which only that store can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stored<P> {
    store: StoreId,
    place: P,
}

impl<P: Copy> Stored<P> {
    pub fn new(store: &runtime::Store, place: P) -> Self {
        Self { store: store.id(), place }
    }

    #[inline]
    pub fn get(&self, store: &runtime::Store) -> Result<P> {
        if self.store == store.id() { Ok(self.place) } else { Err(ErrorKind::WrongStore.into()) }
    }

    /// For the methods that have no error to return.
    #[inline]
    #[track_caller]
    pub fn expect(&self, store: &runtime::Store) -> P {
        assert!(self.store == store.id(), "the handle belongs to another store");
        self.place
    }
}
