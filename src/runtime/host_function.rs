//! Host functions, as the runtime sees them. One reference to each serves every store.

use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::{Failure, FuncType, Instance, ModuleError, Store};
use crate::vm::{FuncRef, RawValue, Word};

/// One call of a host function. Only the runtime can make one, so a callback may trust it.
pub struct HostCall<'a> {
    pub(super) store: NonNull<Store>,
    pub(super) caller: Option<&'a Instance>,
    pub(super) values: *mut RawValue,
}

impl<'a> HostCall<'a> {
    /// The store that the function was added to, which nothing borrows; the calling instance, if
    /// there is one; and the array that holds the parameters and has room for the results.
    #[inline]
    pub fn into_parts(self) -> (NonNull<Store>, Option<&'a Instance>, *mut RawValue) {
        (self.store, self.caller, self.values)
    }
}

pub(super) type SyncCallback = dyn Fn(HostCall<'_>) -> Result<(), Failure> + Send + Sync;

#[cfg(feature = "async")]
pub type HostFuture<'a> = std::pin::Pin<Box<dyn Future<Output = Result<(), Failure>> + 'a>>;

#[cfg(feature = "async")]
pub(super) type AsyncCallback = dyn Fn(HostCall<'_>) -> HostFuture<'_> + Send + Sync;

pub(super) enum Callback {
    Sync(Box<SyncCallback>),
    #[cfg(feature = "async")]
    Async(Box<AsyncCallback>),
}

#[derive(Clone)]
pub struct HostFunction(Arc<Definition>);

#[repr(C)]
pub(super) struct Definition {
    /// First, so that a pointer to it is a pointer to the whole.
    func_ref: FuncRef,
    ty: FuncType,
    pub callback: Callback,
}

// SAFETY: the reference's one pointer is null.
unsafe impl Send for Definition {}
// SAFETY: as for `Send`.
unsafe impl Sync for Definition {}

impl Definition {
    /// # Safety
    /// `func_ref` must be that of a host function which lives for `'a`.
    #[inline]
    pub unsafe fn of<'a>(func_ref: *const FuncRef) -> &'a Self {
        // SAFETY: every host function's reference is the start of its definition.
        unsafe { &*func_ref.cast() }
    }
}

impl HostFunction {
    /// # Safety
    /// Unless it fails, `callback` must leave current values of the results' types in the array.
    pub(crate) unsafe fn new(
        ty: FuncType,
        callback: impl Fn(HostCall<'_>) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Self {
        Self::with_callback(ty, Callback::Sync(Box::new(callback)))
    }

    /// # Safety
    /// As for [`Self::new`]. The future must be fit to go to another thread along with its store.
    #[cfg(feature = "async")]
    pub(crate) unsafe fn new_async(
        ty: FuncType,
        callback: impl Fn(HostCall<'_>) -> HostFuture<'_> + Send + Sync + 'static,
    ) -> Self {
        Self::with_callback(ty, Callback::Async(Box::new(callback)))
    }

    fn with_callback(ty: FuncType, callback: Callback) -> Self {
        let func_ref = FuncRef {
            code: Word::default(),
            context: Word(ptr::null_mut()),
            type_id: ty.id(),
            index: 0,
        };
        Self(Arc::new(Definition { func_ref, ty, callback }))
    }

    pub(crate) fn ty(&self) -> &FuncType {
        &self.0.ty
    }

    /// It is a function of any store that keeps this alive, and has the engine and the data that it
    /// was made for. It has no code until [`Store::expose`] is called.
    pub(crate) fn func_ref(&self) -> NonNull<FuncRef> {
        NonNull::from(&*self.0).cast()
    }
}

impl Store {
    pub fn add_host_function(&mut self, function: HostFunction) {
        self.items.host_functions.add(function);
    }

    /// Adds all the host functions that `owner` has, at the cost of one.
    pub fn keep_host_functions(&mut self, owner: Arc<dyn Send + Sync>) {
        self.items.linked.push(owner);
    }

    /// Makes a function ready to be given to a guest.
    ///
    /// # Safety
    /// It must be a function of this store.
    #[inline]
    pub unsafe fn expose(&self, func_ref: NonNull<FuncRef>) -> Result<(), ModuleError> {
        // SAFETY: a reference lives as long as its store, and only a host function's has no code.
        unsafe {
            let code = &func_ref.as_ref().code;
            if code.load(Acquire) == 0 {
                let adapter = self.engine.host_adapter(&Definition::of(func_ref.as_ptr()).ty)?;
                code.store(adapter.get(), Release);
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Self::expose`].
    pub unsafe fn func_type(&self, func_ref: NonNull<FuncRef>) -> FuncType {
        // SAFETY: a reference lives as long as its store, and so does its context's instance.
        unsafe {
            let &FuncRef { context, index, .. } = func_ref.as_ref();
            match context.is_null() {
                true => Definition::of(func_ref.as_ptr()).ty.clone(),
                false => Instance::of_context(*context).module.func_type(index),
            }
        }
    }
}
