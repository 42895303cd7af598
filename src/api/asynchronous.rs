//! The async twins of the ways to call, to instantiate and to define a host function.
//!
//! The futures need no particular executor, and are `Send` when the store is.

use std::sync::Arc;

use super::context::Access;
use super::func::{DynamicTypes, Prepared};
use super::linker::Definition;
use super::linker_modules::{export, initializer, is_command};
use super::typed::{MAX_VALUES, Values};
use super::{
    AsContext, AsContextMut, Caller, Engine, Error, Extern, Func, Instance, InstancePre, Linker,
    Module, Result, Store, StoreContextMut, TypedFunc, Val, WasmRet, WasmTyList,
};
use crate::runtime::{self, CodeAddress, FuncType, HostCall, HostFunction, HostFuture, Unwound};
use crate::vm::RawValue;

/// What the closure of an async host function returns.
type Boxed<'a, R> = Box<dyn Future<Output = R> + Send + 'a>;

/// # Safety
/// As for [`runtime::call`]. The caller must hold `store` until the future is dropped.
unsafe fn call<'a, T>(
    store: &StoreContextMut<'_, T>,
    (func, adapter): (Func, CodeAddress),
    caller: Option<Instance>,
    values: &'a mut [RawValue],
) -> impl Future<Output = Result<(), Box<Unwound>>> + Send + use<'a, T> {
    let (core, values) = (store.store_pointer().cast(), values.as_mut_ptr());
    // SAFETY: the caller's promise. A future that holds the store goes nowhere without it.
    unsafe {
        let caller = caller.map(|instance| &*instance.address(store.core()));
        runtime::call_async(core, func.0.expect(store.core()), adapter, caller, values)
    }
}

impl Func {
    /// As [`Func::call`], but the guest can wait for async host functions, and yield.
    ///
    /// Dropping the future cancels the call: the host function that it waits for is dropped, the guest
    /// unwinds as after a trap, and the store stays usable.
    pub async fn call_async(
        &self,
        mut store: impl AsContextMut,
        params: &[Val],
        results: &mut [Val],
    ) -> Result<()> {
        let mut prepared = Prepared::new(store.core(), self, params, results.len())?;
        // SAFETY: the callee is of this store, the values have its types, and the store is ours.
        unsafe {
            call(&store.as_context_mut(), (*self, prepared.adapter), None, &mut prepared.values)
                .await?;
            prepared.finish(store.core_mut(), results);
        }
        Ok(())
    }

    /// As [`Func::wrap`], for a closure that takes its parameters as one tuple and returns a future.
    /// A sync call that reaches it fails with [`CannotSuspend`](crate::ErrorKind::CannotSuspend).
    pub fn wrap_async<T: 'static, Params: WasmTyList, Results: WasmRet + 'static>(
        mut store: impl AsContextMut<Data = T>,
        func: impl Fn(Caller<'_, T>, Params) -> Boxed<'_, Results> + Send + Sync + 'static,
    ) -> Self {
        let function = typed_host_function(&store.parts().engine, func);
        // SAFETY: it has just been made for this engine and a `T`.
        unsafe { Self::from_host(store.core_mut(), function) }
    }

    /// As [`Func::new`], for a closure that returns a future.
    ///
    /// # Panics
    /// If `ty` belongs to another engine.
    pub fn new_async<T: 'static>(
        mut store: impl AsContextMut<Data = T>,
        ty: FuncType,
        func: impl for<'a> Fn(Caller<'a, T>, &'a [Val], &'a mut [Val]) -> Boxed<'a, Result<()>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        assert!(ty.belongs_to(store.core().engine()), "the type belongs to another engine");
        // SAFETY: the function is made for this engine and a `T`.
        unsafe { Self::from_host(store.core_mut(), dynamic_host_function(ty, func)) }
    }
}

impl<Params: WasmTyList, Results: WasmTyList> TypedFunc<Params, Results> {
    /// See [`Func::call_async`].
    pub async fn call_async(
        &self,
        mut store: impl AsContextMut,
        params: Params,
    ) -> Result<Results> {
        self.func().0.get(store.core())?;
        let mut values = [RawValue::default(); MAX_VALUES];
        // SAFETY: the callee is of this store, its type has been checked, and the store is ours.
        unsafe {
            params.lower_all(store.core(), values.as_mut_ptr())?;
            call(&store.as_context_mut(), (self.func(), self.adapter), None, &mut values).await?;
            Ok(Results::lift_all(store.core_mut(), values.as_ptr()))
        }
    }
}

impl Instance {
    /// As [`Instance::new`], with the start function as an async call.
    pub async fn new_async(
        mut store: impl AsContextMut,
        module: &Module,
        imports: &[Extern],
    ) -> Result<Self> {
        Self::unstarted(&mut store, module, imports)?.start_async(store).await
    }

    async fn start_async(self, mut store: impl AsContextMut) -> Result<Self> {
        let start = self.start_function(store.core())?;
        if let Some(start) = start {
            let values = &mut [RawValue::default()];
            // SAFETY: a start function has no parameters or results, and the store is ours.
            unsafe { call(&store.as_context_mut(), start, Some(self), values) }.await?;
        }
        Ok(self)
    }
}

impl<T: 'static> InstancePre<T> {
    /// As [`InstancePre::instantiate`], with the start function as an async call.
    pub async fn instantiate_async(
        &self,
        mut store: impl AsContextMut<Data = T>,
    ) -> Result<Instance> {
        self.unstarted(&mut store)?.start_async(store).await
    }
}

impl<T: 'static> Linker<T> {
    /// As [`Linker::instantiate`], with the start function as an async call.
    pub async fn instantiate_async(
        &self,
        store: impl AsContextMut<Data = T>,
        module: &Module,
    ) -> Result<Instance> {
        let pre = self.resolve_in(&store, module)?;
        pre.instantiate_async(store).await
    }

    /// Defines a host function, as [`Func::wrap_async`] makes one.
    pub fn func_wrap_async<Params: WasmTyList, Results: WasmRet + 'static>(
        &mut self,
        module: &str,
        name: &str,
        func: impl Fn(Caller<'_, T>, Params) -> Boxed<'_, Results> + Send + Sync + 'static,
    ) -> Result<&mut Self> {
        self.insert(module, name, Definition::Host(typed_host_function(self.engine(), func)))
    }

    /// Defines a host function, as [`Func::new_async`] makes one.
    pub fn func_new_async(
        &mut self,
        module: &str,
        name: &str,
        ty: FuncType,
        func: impl for<'a> Fn(Caller<'a, T>, &'a [Val], &'a mut [Val]) -> Boxed<'a, Result<()>>
        + Send
        + Sync
        + 'static,
    ) -> Result<&mut Self> {
        self.check_type(&ty)?;
        self.insert(module, name, Definition::Host(dynamic_host_function(ty, func)))
    }

    /// As [`Linker::module`], with async calls.
    pub async fn module_async(
        &mut self,
        mut store: impl AsContextMut<Data = T>,
        name: &str,
        module: &Module,
    ) -> Result<&mut Self>
    where
        T: Send,
    {
        let pre = self.resolve_in(&store, module)?;
        if is_command(module) {
            return self.command(name, &pre, |pre, ty, name| {
                dynamic_host_function::<T>(ty, move |mut caller, params, results| {
                    let (pre, name) = (pre.clone(), name.clone());
                    Box::new(async move {
                        let instance = pre.instantiate_async(&mut caller).await?;
                        let func = export(&mut caller, instance, &name);
                        func.call_async(&mut caller, params, results).await
                    })
                })
            });
        }
        let instance = pre.instantiate_async(&mut store).await?;
        if let Some(initialize) = initializer(&mut store, instance)? {
            initialize.call_async(&mut store, ()).await?;
        }
        self.instance(store, name, instance)
    }
}

impl<T> Store<T> {
    /// Makes async calls let their executor run other tasks after every so many units of fuel, or
    /// with `None` never. Fails unless fuel is on, or if the interval is zero.
    pub fn fuel_async_yield_interval(&mut self, interval: Option<u64>) -> Result<()> {
        self.get_fuel()?;
        if interval == Some(0) {
            return Err(Error::mismatch("the interval between yields must be above zero"));
        }
        self.core_mut().set_yield_interval(interval);
        Ok(())
    }
}

impl<T> Caller<'_, T> {
    /// Whether this sync host function runs on the stack of an async call, and so can [wait](Self::wait_for).
    #[inline]
    pub fn can_wait(&self) -> bool {
        self.core().suspender().is_some()
    }

    /// Suspends the async call until `future` is ready. The future is polled on the executor's stack,
    /// so this also gets an interpreter back to the stack whose bounds it knows.
    ///
    /// Fails with [`CannotSuspend`](crate::ErrorKind::CannotSuspend) in a sync call, and with a trap
    /// if the call is interrupted or cancelled.
    ///
    /// # Safety
    /// The call's future must stay on this thread, since the host function's frames wait with it.
    pub unsafe fn wait_for<R>(&mut self, future: impl Future<Output = R>) -> Result<R> {
        let mut output = None;
        {
            let future = std::pin::pin!(async {
                output = Some(future.await);
                Ok(())
            });
            // SAFETY: the caller's promise, and `self` is the only borrow of the store.
            unsafe { runtime::wait_in_host(self.store_pointer().cast(), future) }?;
        }
        Ok(output.expect("the future was ready"))
    }
}

/// The result may be added only to a `Store<T>` of `engine`.
fn typed_host_function<T: 'static, Params: WasmTyList, R: WasmRet + 'static>(
    engine: &Engine,
    func: impl Fn(Caller<'_, T>, Params) -> Boxed<'_, R> + Send + Sync + 'static,
) -> HostFunction {
    let ty = FuncType::new(engine, Params::types(), R::Results::types());
    // SAFETY: the runtime passes the `Store<T>` that the function was added to, which is not borrowed,
    // and an array with room for the results. They are of these types, and the future is `Send`.
    unsafe {
        HostFunction::new_async(ty, move |call: HostCall<'_>| -> HostFuture<'_> {
            let (mut store, instance, slots) = call.into_parts();
            let params = Params::lift_all(store.as_mut(), slots);
            let future = Box::into_pin(func(Caller::new(store, instance), params));
            Box::pin(async move {
                let results = future.await.into_result();
                results
                    .and_then(|r| r.lower_all(store.as_ref(), slots))
                    .map_err(Error::into_failure)
            })
        })
    }
}

/// The result may be added only to a `Store<T>`.
fn dynamic_host_function<T: 'static>(
    ty: FuncType,
    func: impl for<'a> Fn(Caller<'a, T>, &'a [Val], &'a mut [Val]) -> Boxed<'a, Result<()>>
    + Send
    + Sync
    + 'static,
) -> HostFunction {
    let shared = Arc::new((DynamicTypes::of(&ty), func));
    // SAFETY: as above. Each result is checked against its type.
    unsafe {
        HostFunction::new_async(ty, move |call: HostCall<'_>| -> HostFuture<'_> {
            let ((mut store, instance, slots), shared) = (call.into_parts(), shared.clone());
            let (params, mut results) = shared.0.lift(store.as_mut(), slots);
            Box::pin(async move {
                let (types, func) = &*shared;
                let future = func(Caller::new(store, instance), &params, &mut results);
                let outcome = Box::into_pin(future).await;
                let lower = |()| types.lower(store.as_ref(), &results, slots);
                outcome.and_then(lower).map_err(Error::into_failure)
            })
        })
    }
}
