//! What a binding to another language needs, and the borrow checker cannot vouch for: a store that
//! any of its functions can reach, and calls of numbers with no checks.

use std::ptr::NonNull;
use std::{fmt, slice};

use super::context::{Access, StoreData};
use super::{AsContext, AsContextMut, Caller, Error, Func, Result, StoreContextMut};
use crate::runtime::{self, CodeAddress, FuncType, HostCall, HostFunction};
use crate::vm::RawValue;

/// A pointer to a store, for code that a host function reaches without its [`Caller`].
///
/// ```
/// # use updraft::*;
/// let mut store = Store::new(&Engine::default(), 7);
/// let raw = RawStore::of(&mut store);
/// // SAFETY: the store is alive, and nothing else uses it.
/// assert_eq!(*unsafe { raw.get() }.data(), 7);
/// ```
pub struct RawStore<T: 'static>(NonNull<StoreData<T>>);

impl<T> RawStore<T> {
    /// It stays good when the [`Store`](crate::Store) moves.
    pub fn of(store: impl AsContextMut<Data = T>) -> Self {
        Self(store.store_pointer())
    }

    /// Borrows the store.
    ///
    /// # Safety
    /// The store must be alive. Whenever the result is used, each other borrow of the store must be
    /// idle, with nothing lent from it, or in a call that waits for a host function.
    #[inline]
    pub unsafe fn get<'a>(self) -> StoreContextMut<'a, T> {
        // SAFETY: the caller's promise.
        unsafe { StoreContextMut::new(self.0) }
    }
}

impl<T> Copy for RawStore<T> {}

impl<T> Clone for RawStore<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> fmt::Debug for RawStore<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RawStore").field(&self.0).finish()
    }
}

/// A number whose type is known from elsewhere.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct ValRaw(RawValue);

macro_rules! numbers {
    ($($ty:ident, $get:ident: $bits:ty, $to_bits:path, $from_bits:path;)*) => {
        impl ValRaw {$(
            #[doc = concat!("An `", stringify!($ty), "`.")]
            #[inline]
            pub fn $ty(value: $ty) -> Self {
                Self(RawValue::from_bits($to_bits(value).into()))
            }

            #[doc = concat!("The value, which should be an `", stringify!($ty), "`.")]
            #[inline]
            pub fn $get(&self) -> $ty {
                // SAFETY: only these bytes are read, since generated code writes no others.
                $from_bits(unsafe { std::ptr::from_ref(self).cast::<$bits>().read() })
            }
        )*}
    };
}

numbers! {
    i32, get_i32: u32, i32::cast_unsigned, u32::cast_signed;
    i64, get_i64: u64, i64::cast_unsigned, u64::cast_signed;
    f32, get_f32: u32, f32::to_bits, f32::from_bits;
    f64, get_f64: u64, f64::to_bits, f64::from_bits;
}

/// A function that is called as fast as a [`TypedFunc`](crate::TypedFunc), with a type that is known
/// only at run time.
///
/// ```
/// # use updraft::*;
/// # let mut store = Store::new(&Engine::default(), ());
/// let add = Func::wrap(&mut store, |a: i32, b: i32| a + b).raw(&store)?;
/// let mut values = [ValRaw::i32(1), ValRaw::i32(2)];
/// // SAFETY: these are its parameters, and its result fits.
/// unsafe { add.call(&mut store, values.as_mut_ptr()) }?;
/// assert_eq!(values[0].get_i32(), 3);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct RawFunc {
    func: Func,
    adapter: CodeAddress,
}

impl RawFunc {
    /// Calls the function. The results replace the parameters.
    ///
    /// # Safety
    /// Its type must have only numbers. `values` must hold the parameters, and have room for the results.
    #[inline]
    pub unsafe fn call(&self, store: impl AsContextMut, values: *mut ValRaw) -> Result<()> {
        let (callee, pointer) = (self.func.0.get(store.core())?, store.store_pointer().cast());
        // SAFETY: the callee is of this store, which is ours, and the caller vouches for the values.
        Ok(unsafe { runtime::call(pointer, callee, self.adapter, None, values.cast()) }?)
    }
}

impl fmt::Debug for RawFunc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RawFunc").field(&self.func).finish()
    }
}

impl Func {
    /// See [`RawFunc`].
    pub fn raw(&self, store: impl AsContext) -> Result<RawFunc> {
        let store = store.core();
        self.0.get(store)?;
        Ok(RawFunc { func: *self, adapter: store.engine().entry_adapter(&self.ty_in(store))? })
    }

    /// As [`Func::new`], for a closure that finds its parameters in a slice and puts its results there.
    ///
    /// # Safety
    /// `ty` must have only numbers. The closure may read only parameters, each as its own type, and
    /// must write every result unless it fails.
    ///
    /// # Panics
    /// If `ty` belongs to another engine.
    pub unsafe fn new_unchecked<T: 'static>(
        mut store: impl AsContextMut<Data = T>,
        ty: FuncType,
        func: impl Fn(Caller<'_, T>, &mut [ValRaw]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (store, length) = (store.core_mut(), ty.params().len().max(ty.results().len()));
        assert!(ty.belongs_to(store.engine()), "the type belongs to another engine");
        // SAFETY: the runtime passes this store, which is not borrowed, and an array of that length.
        unsafe {
            let run = move |call: HostCall<'_>| {
                let (store, instance, slots) = call.into_parts();
                let values = slice::from_raw_parts_mut(slots.cast(), length);
                func(Caller::new(store, instance), values).map_err(Error::into_failure)
            };
            Self::from_host(store, HostFunction::new(ty, run))
        }
    }
}
