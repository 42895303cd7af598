//! [`Store`], the [`Caller`] that stands for it in a host function, and their control over guests.

use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::context::{Access, Sealed, StoreData, Stored};
use super::fuel::{get_fuel, set_fuel, share_fuel};
use super::{AsContext, AsContextMut, Engine, Extern, InterruptHandle, Memory, Result, SharedFuel};
use crate::runtime::{self, StoreLimits};

/// Owns instances and all that they use, together with data of the host's own.
///
/// Handles such as [`Func`](crate::Func) and [`Memory`] work only with the store that they came
/// from. Given another, a method fails with [`WrongStore`](crate::ErrorKind::WrongStore), or panics if it has no error
/// to return. Instances, memories and tables are freed when the store is dropped, and no sooner.
///
/// A store runs on one thread at a time, and can be sent to another.
///
/// ```
/// # use updraft::*;
/// let engine = Engine::default();
/// let mut store = Store::new(&engine, 0u32);
/// let count = Func::wrap(&mut store, |mut caller: Caller<'_, u32>| *caller.data_mut() += 1);
/// count.call(&mut store, &[], &mut [])?;
/// assert_eq!(store.into_data(), 1);
/// # Ok::<(), Error>(())
/// ```
pub struct Store<T: 'static> {
    parts: NonNull<StoreData<T>>,
    /// Host functions both read and write the data, so its type must not vary.
    invariant: PhantomData<*mut T>,
}

// SAFETY: the store's pointers and `Rc`s lead only to what it owns, which moves with it. What it
// shares with other threads is `Sync`, and host functions and host data are `Send`.
unsafe impl<T: Send> Send for Store<T> {}

impl<T> Store<T> {
    /// An empty store with the default [`StoreLimits`] and no fuel.
    pub fn new(engine: &Engine, data: T) -> Self {
        let core = runtime::Store::new(engine.0.core.clone());
        let parts = StoreData { core, engine: engine.clone(), extensions: Vec::new(), data };
        Self { parts: Box::leak(Box::new(parts)).into(), invariant: PhantomData }
    }

    /// The host's data.
    pub fn data(&self) -> &T {
        &self.parts().data
    }

    /// The host's data.
    pub fn data_mut(&mut self) -> &mut T {
        &mut self.parts_mut().data
    }

    /// Drops the store, and returns the host's data.
    pub fn into_data(self) -> T {
        // SAFETY: the pointer came from a box, and `drop` will not free it again.
        unsafe { Box::from_raw(ManuallyDrop::new(self).parts.as_ptr()) }.data
    }

    /// The engine that the store was made with.
    pub fn engine(&self) -> &Engine {
        &self.parts().engine
    }

    /// Limits what is created or grown from now on.
    pub fn set_limits(&mut self, limits: StoreLimits) {
        self.core_mut().set_limits(limits);
    }

    /// Takes the limits of `other`, and from now on counts the memory and the instances of both
    /// stores together, as for the threads of one guest. A store that is dropped no longer counts,
    /// but for what it added to a [`SharedMemory`](crate::SharedMemory).
    pub fn share_limits_of(&mut self, other: impl AsContext) {
        self.core_mut().share_limits_of(other.core());
    }

    /// The limits that were set last.
    pub fn limits(&self) -> StoreLimits {
        self.core().limits()
    }

    /// Sets the fuel, to at most `i64::MAX`. Guests use it up as they run, the same amount on every
    /// machine, and trap with [`Trap::OutOfFuel`](crate::Trap::OutOfFuel) when it runs out.
    ///
    /// Fails unless [`Config::consume_fuel`](crate::Config::consume_fuel) is on.
    ///
    /// ```
    /// # use updraft::*;
    /// let engine = Engine::new(Config::new().consume_fuel(true))?;
    /// let module = Module::new(&engine, "(module (func $spin (loop (br 0))) (start $spin))")?;
    /// let mut store = Store::new(&engine, ());
    /// store.set_fuel(10_000)?;
    /// let error = Instance::new(&mut store, &module, &[]).unwrap_err();
    /// assert_eq!(error.trap(), Some(Trap::OutOfFuel));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_fuel(&mut self, fuel: u64) -> Result<()> {
        set_fuel(self.core_mut(), fuel)
    }

    /// The fuel that is left, with that of the store's pool. Fails unless fuel is on.
    pub fn get_fuel(&self) -> Result<u64> {
        get_fuel(self.core())
    }

    /// Makes the store take its fuel from `pool`, in place of what it has, until
    /// [`Self::set_fuel`] is called. Fails unless fuel is on.
    pub fn draw_fuel_from(&mut self, pool: &SharedFuel) -> Result<()> {
        self.get_fuel()?;
        self.core_mut().join_fuel_pool(pool.0.clone());
        Ok(())
    }

    /// The pool that the store draws on, unless fuel is off. If it has none, its fuel becomes one.
    pub fn share_fuel(&mut self) -> Option<SharedFuel> {
        share_fuel(self.core_mut())
    }

    /// A handle with which another thread can stop this store's guest.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        InterruptHandle(self.core().interrupt().clone())
    }
}

impl<T: Default> Default for Store<T> {
    /// A store with an engine of its own, as [`Engine::default`] makes one.
    fn default() -> Self {
        Self::new(&Engine::default(), T::default())
    }
}

impl<T> Drop for Store<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box. No call is in progress, as each borrows the store.
        drop(unsafe { Box::from_raw(self.parts.as_ptr()) });
    }
}

impl<T: fmt::Debug> fmt::Debug for Store<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("data", self.data()).finish_non_exhaustive()
    }
}

impl<T> Sealed for Store<T> {}
impl<T> AsContextMut for Store<T> {}

impl<T> AsContext for Store<T> {
    type Data = T;

    fn store_pointer(&self) -> NonNull<StoreData<T>> {
        self.parts
    }
}

/// A host function's access to its store and to the instance that called it.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// let mut linker = Linker::new(&engine);
/// linker.func_wrap("host", "byte_at", |caller: Caller<'_, ()>, address: u32| {
///     let memory = caller.memory().ok_or_else(|| Error::msg("no memory is exported"))?;
///     let mut byte = [0];
///     memory.read(&caller, address as usize, &mut byte)?;
///     Ok(u32::from(byte[0]))
/// })?;
/// # Ok::<(), Error>(())
/// ```
pub struct Caller<'a, T: 'static> {
    parts: NonNull<StoreData<T>>,
    instance: Option<&'a runtime::Instance>,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: it is a mutable borrow of a store, which the instance is part of.
unsafe impl<T: Send> Send for Caller<'_, T> {}

impl<'a, T> Caller<'a, T> {
    /// # Safety
    /// `store` must be the core of a `Store<T>` that nothing else uses for `'a`.
    #[inline]
    pub(super) unsafe fn new(
        store: NonNull<runtime::Store>,
        instance: Option<&'a runtime::Instance>,
    ) -> Self {
        Self { parts: store.cast(), instance, borrow: PhantomData }
    }

    /// The host's data.
    pub fn data(&self) -> &T {
        &self.parts().data
    }

    /// The host's data.
    pub fn data_mut(&mut self) -> &mut T {
        &mut self.parts_mut().data
    }

    /// The store's engine.
    pub fn engine(&self) -> &Engine {
        &self.parts().engine
    }

    /// An export of the calling instance. There is none if the host made the call itself.
    pub fn get_export(&mut self, name: &str) -> Option<Extern> {
        Extern::exported(self.core(), self.instance?, name)
    }

    /// The memory that the calling instance exports as `memory`, found without a search.
    #[inline]
    pub fn memory(&self) -> Option<Memory> {
        Some(Memory(Stored::new(self.core(), self.instance?.exported_memory()?)))
    }

    /// See [`Store::set_fuel`].
    pub fn set_fuel(&mut self, fuel: u64) -> Result<()> {
        set_fuel(self.core_mut(), fuel)
    }

    /// See [`Store::get_fuel`].
    pub fn get_fuel(&self) -> Result<u64> {
        get_fuel(self.core())
    }

    /// Charges the guest for the host's work, and fails with
    /// [`Trap::OutOfFuel`](crate::Trap::OutOfFuel) if it cannot pay. Does nothing unless fuel is on.
    #[inline]
    pub fn consume_fuel(&mut self, units: u64) -> Result<()> {
        Ok(self.core_mut().consume_fuel(units)?)
    }

    /// See [`Store::share_fuel`].
    pub fn share_fuel(&mut self) -> Option<SharedFuel> {
        share_fuel(self.core_mut())
    }

    /// See [`Store::limits`].
    pub fn limits(&self) -> StoreLimits {
        self.core().limits()
    }

    /// See [`Store::interrupt_handle`]. A host function that blocks should watch it.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        InterruptHandle(self.core().interrupt().clone())
    }
}

impl<T: fmt::Debug> fmt::Debug for Caller<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller").field("data", self.data()).finish_non_exhaustive()
    }
}

impl<T> Sealed for Caller<'_, T> {}
impl<T> AsContextMut for Caller<'_, T> {}

impl<T> AsContext for Caller<'_, T> {
    type Data = T;

    fn store_pointer(&self) -> NonNull<StoreData<T>> {
        self.parts
    }
}
