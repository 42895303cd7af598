//! How a handle reaches its store.
//!
//! A guest's builtins borrow the store through a pointer in the middle of a call. So [`Store`] and
//! [`Caller`] hold only a pointer too, and no reference made from it is kept across a call.
//!
//! [`Store`]: super::Store
//! [`Caller`]: super::Caller

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::fuel::{get_fuel, set_fuel};
use super::{Engine, ErrorKind, InterruptHandle, Result};
use crate::runtime::{self, StoreId};

#[repr(C)]
pub struct StoreData<T> {
    /// First, so that the runtime's pointer to it is a pointer to the whole.
    pub(super) core: runtime::Store,
    pub(super) engine: Engine,
    pub(super) extensions: Vec<Box<dyn Any + Send>>,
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

    /// The store, as one type whatever stands for it.
    fn as_context(&self) -> StoreContext<'_, Self::Data> {
        StoreContext(self.store_pointer(), PhantomData)
    }
}

/// Gives write access to a store: a [`Store`](crate::Store), a [`Caller`](crate::Caller), or a
/// mutable reference to either.
///
/// ```
/// # use updraft::*;
/// fn count(mut store: impl AsContextMut<Data = u32>) {
///     *store.as_context_mut().data_mut() += 1;
/// }
/// let mut store = Store::new(&Engine::default(), 0);
/// count(&mut store);
/// assert_eq!(*store.data(), 1);
/// ```
pub trait AsContextMut: AsContext {
    /// The store, as one type whatever stands for it.
    fn as_context_mut(&mut self) -> StoreContextMut<'_, Self::Data> {
        StoreContextMut(self.store_pointer(), PhantomData)
    }
}

/// A borrow of a store, from [`AsContext::as_context`].
pub struct StoreContext<'a, T: 'static>(NonNull<StoreData<T>>, PhantomData<&'a *mut T>);

/// A mutable borrow of a store, from [`AsContextMut::as_context_mut`].
pub struct StoreContextMut<'a, T: 'static>(NonNull<StoreData<T>>, PhantomData<&'a mut T>);

// SAFETY: it is as good as a `&mut Store<T>`.
unsafe impl<T: Send> Send for StoreContextMut<'_, T> {}

impl<'a, T> StoreContext<'a, T> {
    /// The host's data.
    pub fn data(&self) -> &'a T {
        // SAFETY: the store is borrowed for as long.
        &unsafe { self.0.as_ref() }.data
    }

    /// What [`StoreContextMut::extension_mut`] has made, if it has.
    pub fn extension<E: Any>(&self) -> Option<&'a E> {
        // SAFETY: the store is borrowed for as long.
        unsafe { self.0.as_ref() }.extensions.iter().find_map(|extension| extension.downcast_ref())
    }
}

impl<T> StoreContextMut<'_, T> {
    /// # Safety
    /// The store must be the result's to use.
    #[inline]
    pub(super) unsafe fn new(store: NonNull<StoreData<T>>) -> Self {
        Self(store, PhantomData)
    }

    /// The host's data.
    pub fn data(&self) -> &T {
        &self.parts().data
    }

    /// The host's data.
    pub fn data_mut(&mut self) -> &mut T {
        &mut self.parts_mut().data
    }

    /// See [`Store::set_fuel`](crate::Store::set_fuel).
    pub fn set_fuel(&mut self, fuel: u64) -> Result<()> {
        set_fuel(self.core_mut(), fuel)
    }

    /// See [`Caller::consume_fuel`](crate::Caller::consume_fuel).
    pub fn consume_fuel(&mut self, units: u64) -> Result<()> {
        Ok(self.core_mut().consume_fuel(units)?)
    }

    /// See [`Store::interrupt_handle`](crate::Store::interrupt_handle).
    pub fn interrupt_handle(&self) -> InterruptHandle {
        InterruptHandle(self.core().interrupt().clone())
    }

    /// The store's one value of a type, made on first use. A library keeps its state here, whatever
    /// the host's data is.
    ///
    /// ```
    /// # use updraft::*;
    /// #[derive(Default)]
    /// struct Calls(u32);
    /// let mut store = Store::new(&Engine::default(), ());
    /// store.as_context_mut().extension_mut::<Calls>().0 += 1;
    /// assert_eq!(store.as_context().extension::<Calls>().unwrap().0, 1);
    /// ```
    #[inline]
    pub fn extension_mut<E: Any + Default + Send>(&mut self) -> &mut E {
        let extensions = &mut self.parts_mut().extensions;
        let extension = match extensions.iter().position(|extension| extension.is::<E>()) {
            Some(index) => &mut extensions[index],
            None => extensions.push_mut(Box::new(E::default())),
        };
        extension.downcast_mut().expect("it is of that type")
    }
}

impl<T> AsContextMut for StoreContextMut<'_, T> {}

macro_rules! borrowed_stores {
    ($($borrow:ident),*) => {$(
        impl<T> $borrow<'_, T> {
            /// The store's engine.
            pub fn engine(&self) -> &Engine {
                &self.parts().engine
            }

            /// See [`Store::get_fuel`](crate::Store::get_fuel).
            pub fn get_fuel(&self) -> Result<u64> {
                get_fuel(self.core())
            }
        }

        impl<T> Sealed for $borrow<'_, T> {}

        impl<T> AsContext for $borrow<'_, T> {
            type Data = T;

            fn store_pointer(&self) -> NonNull<StoreData<T>> {
                self.0
            }
        }

        impl<T: fmt::Debug> fmt::Debug for $borrow<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($borrow)).field("data", self.data()).finish_non_exhaustive()
            }
        }
    )*};
}
borrowed_stores!(StoreContext, StoreContextMut);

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

    pub fn in_store(store: StoreId, place: P) -> Self {
        Self { store, place }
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
