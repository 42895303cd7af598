//! The async twins of the ways to call, to instantiate and to define a host function.

use std::sync::Arc;

use super::abi::{ComponentNamedList, Lift, Lower, lift_values};
use super::bits::{of_val, to_val};
use super::call::{CallIn, CallOut, Destruction, Lowered};
use super::core_functions::{Crossings, Handles};
use super::host::Body;
use super::instantiate::{Instantiation, Progress};
use super::state::{AnyStore, Flat, GuestResource, Lifted};
use super::{
    Component, Func, FuncType, Instance, InstancePre, Linker, LinkerInstance, ResourceAny,
    TypedFunc, Val,
};
use crate::{AsContextMut, Caller, Result, StoreContextMut};

/// What the closure of an async host function returns.
type Boxed<'a, R> = Box<dyn Future<Output = Result<R>> + Send + 'a>;

impl<T> CallIn<'_, T> {
    async fn run_async(&mut self) -> Result<()> {
        self.callee.function.call_async(&mut self.store, &mut self.side.flat).await
    }
}

impl Destruction {
    async fn run_async<T>(&self, store: &mut StoreContextMut<'_, T>) -> Result<()> {
        if let Some((destructor, mut flat)) = self.begin(store)? {
            destructor.call_async(&mut *store, &mut flat).await?;
        }
        self.finish(store);
        Ok(())
    }
}

impl Func {
    /// As [`Func::call`], but the guest can wait for async host functions, and yield. Dropping the
    /// future cancels the call, which counts as a failure.
    pub async fn call_async(
        &self,
        mut store: impl AsContextMut,
        params: &[Val],
        results: &mut [Val],
    ) -> Result<()> {
        let mut call = self.begin(store.as_context_mut(), params, results.len())?;
        call.run_async().await?;
        call.finish(lift_values).map(|mut values| results.swap_with_slice(&mut values))
    }
}

impl<Params, Results> TypedFunc<Params, Results>
where
    Params: ComponentNamedList + Lower,
    Results: ComponentNamedList + Lift,
{
    /// See [`Func::call_async`].
    pub async fn call_async(
        &self,
        mut store: impl AsContextMut,
        params: Params,
    ) -> Result<Results> {
        let mut call = self.begin(store.as_context_mut(), params)?;
        call.run_async().await?;
        call.finish(Results::lift)
    }
}

impl ResourceAny {
    /// As [`ResourceAny::resource_drop`], with the destructor as an async call.
    pub async fn resource_drop_async(self, mut store: impl AsContextMut) -> Result<()> {
        let store = &mut store.as_context_mut();
        let Some(destruction) = self.release(store)? else { return Ok(()) };
        destruction.run_async(store).await
    }
}

impl<T: Send> InstancePre<T> {
    /// As [`InstancePre::instantiate`], for an instance whose calls will be async. Its start functions
    /// can wait, and so can the calls between the components in it.
    pub async fn instantiate_async(
        &self,
        mut store: impl AsContextMut<Data = T>,
    ) -> Result<Instance> {
        let (store, crossings) =
            (&mut store.as_context_mut(), Crossings { call: call_guest, drop: drop_of_guest });
        let mut work = Instantiation::new(store, &self.component.0, &self.linked, crossings)?;
        loop {
            match work.advance(store)? {
                Progress::Core(module, imports) => {
                    work.add(crate::Instance::new_async(&mut *store, &module, &imports).await?);
                }
                Progress::Done(instance) => return Ok(instance),
            }
        }
    }
}

impl<T: Send> Linker<T> {
    /// See [`InstancePre::instantiate_async`].
    pub async fn instantiate_async(
        &self,
        store: impl AsContextMut<Data = T>,
        component: &Component,
    ) -> Result<Instance> {
        self.instantiate_pre(component)?.instantiate_async(store).await
    }
}

impl<T: Send> LinkerInstance<'_, T> {
    /// As [`LinkerInstance::func_wrap`], for a closure that returns a future.
    pub fn func_wrap_async<Params, Results>(
        &mut self,
        name: &str,
        func: impl Fn(StoreContextMut<'_, T>, Params) -> Boxed<'_, Results> + Send + Sync + 'static,
    ) -> Result<()>
    where
        Params: ComponentNamedList + Lift + 'static,
        Results: ComponentNamedList + Lower + 'static,
    {
        let body = host_body(func, |func, mut store, call| {
            Box::new(async move {
                let params = call.read_params(&mut store, Params::lift);
                let future = Box::into_pin(func(store.as_context_mut(), params?));
                let results = future.await?;
                call.write_results(&mut store, |cx, ty, at| results.lower(cx, ty, at))
            })
        });
        self.func(name, FuncType::is::<Params, Results>, body)
    }

    /// As [`LinkerInstance::func_new`], for a closure that returns a future.
    pub fn func_new_async(
        &mut self,
        name: &str,
        func: impl for<'a> Fn(
            StoreContextMut<'a, T>,
            FuncType,
            &'a [Val],
            &'a mut [Val],
        ) -> Boxed<'a, ()>
        + Send
        + Sync
        + 'static,
    ) -> Result<()> {
        let body = host_body(func, |func, mut store, call| {
            Box::new(async move {
                let (ty, params, mut results) = call.read_values(&mut store)?;
                Box::into_pin(func(store.as_context_mut(), ty, &params, &mut results)).await?;
                call.write_values(&mut store, &results)
            })
        });
        self.func(name, |_| true, body)
    }
}

/// The middle of a lowered function, which works with an `F`.
type Middle<T, F> = for<'a> fn(&'a F, StoreContextMut<'a, T>, &'a mut CallOut<'_>) -> Boxed<'a, ()>;

fn host_body<T: Send, F: Send + Sync + 'static>(func: F, middle: Middle<T, F>) -> Body<T> {
    let func = Arc::new(func);
    Body::Async(Arc::new(move |store: &mut StoreContextMut<'_, T>, import| {
        lower(store, import, Arc::clone(&func), middle)
    }))
}

fn lower<T: Send, F: Send + Sync + 'static>(
    store: &mut StoreContextMut<'_, T>,
    import: Lowered,
    with: Arc<F>,
    middle: Middle<T, F>,
) -> crate::Func {
    let (ty, import) = (import.signature.ty.clone(), Arc::new(import));
    crate::Func::new_async(store, ty, move |mut caller, params, results| {
        let (import, with, mut flat) = (Arc::clone(&import), Arc::clone(&with), Flat::default());
        flat.iter_mut().zip(params).for_each(|(bits, value)| *bits = of_val(value));
        Box::new(async move {
            let mut call = CallOut::begin(&mut caller.as_context_mut(), &import, flat)?;
            let depth = caller.as_context_mut().state().open_call();
            let outcome = Box::into_pin(middle(&with, caller.as_context_mut(), &mut call)).await;
            outcome.and(caller.as_context_mut().state().close_call(depth))?;
            for (result, ty) in results.iter_mut().zip(import.signature.ty.results()) {
                *result = to_val(&ty, call.side.flat[0]);
            }
            caller.consume_fuel(call.fuel())
        })
    })
}

fn call_guest<T: Send>(
    store: &mut StoreContextMut<'_, T>,
    import: Lowered,
    callee: Arc<Lifted>,
) -> crate::Func {
    lower(store, import, Arc::new(callee), |callee, store, outer| {
        Box::new(async move {
            let mut inner = outer.forward(store, callee)?;
            inner.run_async().await?;
            outer.take_results(inner)
        })
    })
}

fn drop_of_guest<T: Send>(
    store: &mut StoreContextMut<'_, T>,
    handles: Handles,
    resource: GuestResource,
) -> crate::Func {
    crate::Func::wrap_async(store, move |mut caller: Caller<'_, T>, (index,): (u32,)| {
        Box::new(async move {
            let store = &mut caller.as_context_mut();
            let Some(rep) = handles.release(store, index)? else { return Ok(()) };
            Destruction { resource, rep, caller: Some(handles.instance) }.run_async(store).await
        })
    })
}
