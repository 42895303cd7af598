//! Host functions, as the runtime sees them.

use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Failure, FuncType, Instance, ModuleError, Store};
use crate::vm::{FuncRef, RawValue};

/// One call of a host function. Only the runtime can make one, so a callback may trust it.
pub struct HostCall<'a> {
    store: NonNull<Store>,
    caller: Option<&'a Instance>,
    values: *mut RawValue,
}

impl<'a> HostCall<'a> {
    /// The store that the function was added to, which nothing borrows; the calling instance, if
    /// there is one; and the array that holds the parameters and has room for the results.
    #[inline(always)]
    pub fn into_parts(self) -> (NonNull<Store>, Option<&'a Instance>, *mut RawValue) {
        (self.store, self.caller, self.values)
    }
}

type Callback = dyn Fn(HostCall<'_>) -> Result<(), Failure> + Send + Sync;

/// A host function that belongs to no store yet.
#[derive(Clone)]
pub struct HostFunction {
    ty: FuncType,
    callback: Arc<Callback>,
}

impl HostFunction {
    /// # Safety
    /// Unless it fails, `callback` must leave current values of the results' types in the array.
    pub(crate) unsafe fn new(
        ty: FuncType,
        callback: impl Fn(HostCall<'_>) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Self {
        Self { ty, callback: Arc::new(callback) }
    }

    pub(crate) fn ty(&self) -> &FuncType {
        &self.ty
    }
}

#[repr(C)]
pub(super) struct StoredHostFunction {
    /// First, so that a pointer to it is a pointer to the whole.
    func_ref: FuncRef,
    function: HostFunction,
}

impl Store {
    /// Adds a function. It has no code until [`Self::expose`] is called, so this cannot fail.
    ///
    /// # Safety
    /// The function must have been made for this store's engine, and for the data that it has.
    pub unsafe fn add_host_function(&mut self, function: HostFunction) -> NonNull<FuncRef> {
        let func_ref = FuncRef {
            code: 0.into(),
            context: ptr::null_mut(),
            type_id: function.ty.id(),
            index: self.items.host_functions.len() as u32,
        };
        let stored = Rc::new(StoredHostFunction { func_ref, function });
        let func_ref = NonNull::from(&*stored).cast();
        self.items.host_functions.push(stored);
        func_ref
    }

    /// Makes a function ready to be given to a guest.
    ///
    /// # Safety
    /// It must be a function of this store.
    pub unsafe fn expose(&self, func_ref: NonNull<FuncRef>) -> Result<(), ModuleError> {
        // SAFETY: a reference lives as long as its store.
        let func_ref = unsafe { func_ref.as_ref() };
        if func_ref.code.load(Relaxed) == 0 {
            let ty = &self.items.host_functions[func_ref.index as usize].function.ty;
            func_ref.code.store(self.engine.host_adapter(ty)?.get(), Relaxed);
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
                true => self.items.host_functions[index as usize].function.ty.clone(),
                false => Instance::of_context(context).module.func_type(index),
            }
        }
    }
}

/// Runs a host function.
///
/// # Safety
/// `func_ref` must be a host function of `store`, to which there must be no reference. `values`
/// must hold its parameters, and have room for its results.
#[inline]
pub(super) unsafe fn call(
    store: NonNull<Store>,
    func_ref: *const FuncRef,
    caller: Option<&Instance>,
    values: *mut RawValue,
) -> Result<(), Failure> {
    // SAFETY: every host function's reference is the start of a `StoredHostFunction`.
    let stored = unsafe { &*func_ref.cast::<StoredHostFunction>() };
    (stored.function.callback)(HostCall { store, caller, values })
}
