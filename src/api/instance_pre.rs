//! A module whose imports have been found and checked, once for all its instances.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use smallvec::SmallVec;

use super::context::Access;
use super::linker::Definition;
use super::{AsContextMut, Engine, ErrorKind, Instance, Module, Result};

/// A module with its imports, from [`Linker::instantiate_pre`](crate::Linker::instantiate_pre). It is
/// the fastest way to make many instances, and any thread may use it.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// let module = Module::new(&engine, r#"(func (export "id") (import "host" "id") (result i32))"#)?;
/// let mut linker = Linker::new(&engine);
/// linker.func_wrap("host", "id", |caller: Caller<'_, i32>| *caller.data())?;
/// let pre = linker.instantiate_pre(&module)?;
/// for request in 0..3 {
///     let mut store = Store::new(&engine, request);
///     let id = pre.instantiate(&mut store)?.get_typed_func::<(), i32>(&mut store, "id")?;
///     assert_eq!(id.call(&mut store, ())?, request);
/// }
/// # Ok::<(), Error>(())
/// ```
pub struct InstancePre<T> {
    module: Module,
    imports: Arc<Vec<Definition>>,
    /// The host functions read and write a `T`, so its type must not vary.
    invariant: PhantomData<fn(T) -> T>,
}

impl<T: 'static> InstancePre<T> {
    /// # Safety
    /// `imports` must match the module's, and be made for its engine and for a `T`.
    pub(super) unsafe fn new(module: &Module, imports: Vec<Definition>) -> Self {
        Self { module: module.clone(), imports: imports.into(), invariant: PhantomData }
    }

    /// The module.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Makes an instance, and runs its start function.
    pub fn instantiate(&self, mut store: impl AsContextMut<Data = T>) -> Result<Instance> {
        self.unstarted(&mut store)?.start(store)
    }

    pub(super) fn unstarted(&self, mut store: impl AsContextMut<Data = T>) -> Result<Instance> {
        if !Engine::same(&store.parts().engine, self.module.engine()) {
            return Err(ErrorKind::WrongEngine.into());
        }
        let mut items = SmallVec::<[_; 64]>::new();
        for import in self.imports.iter() {
            items.push(import.item(store.core())?);
        }
        if !items.is_empty() {
            store.core_mut().keep_host_functions(self.imports.clone());
        }
        // SAFETY: the engine has just been checked, and the store has the items, which match.
        unsafe { Instance::with_items(store, &self.module, &items) }
    }
}

impl<T> Clone for InstancePre<T> {
    fn clone(&self) -> Self {
        Self { module: self.module.clone(), imports: self.imports.clone(), ..*self }
    }
}

impl<T> fmt::Debug for InstancePre<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("InstancePre").field(&self.module).finish()
    }
}
