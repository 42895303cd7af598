//! Host functions, as the runtime sees them.

use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Failure, FuncType, Instance, ModuleError, Store};
use crate::vm::{FuncRef, RawValue};

/// Takes the store, the calling instance if there is one, and the array that holds the parameters
/// and receives the results.
pub type HostCallback =
    dyn Fn(NonNull<Store>, Option<&Instance>, *mut RawValue) -> Result<(), Failure> + Send + Sync;

/// A host function that belongs to no store yet.
#[derive(Clone)]
pub struct HostFunction {
    pub(crate) ty: FuncType,
    /// Trusts its pointers, so it must not be `pub`: a host can get at this type through a bound.
    pub(crate) callback: Arc<HostCallback>,
}

#[repr(C)]
pub(super) struct StoredHostFunction {
    /// First, so that a pointer to it is a pointer to the whole.
    func_ref: FuncRef,
    function: HostFunction,
}

impl Store {
    /// Adds a function whose type is of this store's engine. It has no code until
    /// [`Self::expose`] is called, so adding it cannot fail.
    pub fn add_host_function(&mut self, function: HostFunction) -> NonNull<FuncRef> {
        let func_ref = FuncRef {
            code: 0.into(),
            context: ptr::null_mut(),
            type_id: function.ty.id(),
            index: self.host_functions.len() as u32,
        };
        let stored = Rc::new(StoredHostFunction { func_ref, function });
        let func_ref = NonNull::from(&*stored).cast();
        self.host_functions.push(stored);
        func_ref
    }

    /// Makes a function of this store ready to be given to a guest.
    pub fn expose(&self, func_ref: &FuncRef) -> Result<(), ModuleError> {
        if func_ref.code.load(Relaxed) == 0 {
            let ty = &self.host_functions[func_ref.index as usize].function.ty;
            func_ref.code.store(self.engine.host_adapter(ty)?, Relaxed);
        }
        Ok(())
    }

    /// The type of a function of this store.
    pub fn func_type(&self, func_ref: &FuncRef) -> FuncType {
        if func_ref.context.is_null() {
            return self.host_functions[func_ref.index as usize].function.ty.clone();
        }
        // SAFETY: a function's context is that of an instance in its store.
        unsafe { Instance::of_context(func_ref.context) }.module.func_type(func_ref.index)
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
    (stored.function.callback)(store, caller, values)
}
