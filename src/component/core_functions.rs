//! The core functions that a component's modules import: lowered functions, and the built-ins for
//! resources.

use std::sync::Arc;

use super::call::{CallOut, Destruction, Lowered};
use super::definition::Signature;
use super::host::{Body, Destructor};
use super::state::{AnyStore, Flat, GuestResource, Lifted};
use super::types::{Core, ResourceType};
use crate::{AsContextMut, Caller, Func, Result, StoreContextMut, ValRaw};

/// The makers of the functions that call on into guests, which must be async if the guests may wait.
pub(super) struct Crossings<T: 'static> {
    pub call: fn(&mut StoreContextMut<'_, T>, Lowered, Arc<Lifted>) -> Func,
    pub drop: fn(&mut StoreContextMut<'_, T>, Handles, GuestResource) -> Func,
}

impl<T> Crossings<T> {
    pub const SYNC: Self = Self { call: call_guest, drop: drop_of_guest };
}

/// Makes a core function of `body`, which leaves the result in the first core value.
fn define<T>(
    store: &mut StoreContextMut<'_, T>,
    signature: Signature,
    body: impl Fn(&mut Caller<'_, T>, Flat) -> Result<u64> + Send + Sync + 'static,
) -> Func {
    let Signature { params, result, ty } = signature;
    let run = move |mut caller: Caller<'_, T>, values: &mut [ValRaw]| {
        let mut flat = Flat::default();
        for ((bits, value), core) in flat.iter_mut().zip(&*values).zip(&*params) {
            *bits = match core {
                Core::I32 | Core::F32 => (value.get_i32() as u32).into(),
                Core::I64 | Core::F64 => value.get_i64() as u64,
            };
        }
        let bits = body(&mut caller, flat)?;
        match result {
            Some(Core::I32 | Core::F32) => values[0] = ValRaw::i32(bits as i32),
            Some(Core::I64 | Core::F64) => values[0] = ValRaw::i64(bits as i64),
            None => {}
        }
        Ok(())
    };
    // SAFETY: a signature has only numbers. Each is read or written at its own width.
    unsafe { Func::new_unchecked(store, ty, run) }
}

fn lower<T>(
    store: &mut StoreContextMut<'_, T>,
    import: Lowered,
    body: impl Fn(&mut StoreContextMut<'_, T>, &mut CallOut<'_>) -> Result<()> + Send + Sync + 'static,
) -> Func {
    define(store, import.signature.clone(), move |caller, flat| {
        let store = &mut caller.as_context_mut();
        let mut call = CallOut::begin(store, &import, flat)?;
        body(store, &mut call)?;
        caller.consume_fuel(call.fuel())?;
        Ok(call.side.flat[0])
    })
}

pub(super) fn call_host<T>(
    store: &mut StoreContextMut<'_, T>,
    import: Lowered,
    body: &Body<T>,
) -> Func {
    match body {
        Body::Sync(body) => {
            let body = Arc::clone(body);
            lower(store, import, move |store, call| {
                let depth = store.state().open_call();
                let outcome = body(store, call);
                outcome.and(store.state().close_call(depth))
            })
        }
        #[cfg(feature = "async")]
        Body::Async(lower) => lower(store, import),
    }
}

fn call_guest<T>(store: &mut StoreContextMut<'_, T>, import: Lowered, callee: Arc<Lifted>) -> Func {
    lower(store, import, move |store, outer| {
        let mut inner = outer.forward(store.as_context_mut(), &callee)?;
        inner.run()?;
        outer.take_results(inner)
    })
}

/// One instance's handles of one type.
#[derive(Clone, Copy)]
pub(super) struct Handles {
    pub instance: u32,
    pub ty: ResourceType,
}

impl Handles {
    pub fn resource_new<T>(self, store: &mut StoreContextMut<'_, T>) -> Func {
        Func::wrap(store, move |mut caller: Caller<'_, T>, rep: u32| {
            let mut store = caller.as_context_mut();
            store.state().check_may_leave(self.instance)?;
            store.state().lower_own(self.instance, self.ty, rep)
        })
    }

    pub fn resource_rep<T>(self, store: &mut StoreContextMut<'_, T>) -> Func {
        Func::wrap(store, move |mut caller: Caller<'_, T>, index: u32| -> Result<u32> {
            Ok(caller.as_context_mut().state().handle(self.instance, self.ty, index)?.rep)
        })
    }

    /// Removes a handle, and gives the representation if it owned the resource.
    pub fn release(self, store: &mut dyn AnyStore, index: u32) -> Result<Option<u32>> {
        store.state().check_may_leave(self.instance)?;
        let handle = store.state().remove(self.instance, self.ty, index)?;
        Ok(handle.borrowed_for.is_none().then_some(handle.rep))
    }

    pub fn drop_of_host<T>(
        self,
        store: &mut StoreContextMut<'_, T>,
        destructor: Destructor<T>,
    ) -> Func {
        Func::wrap(store, move |mut caller: Caller<'_, T>, index: u32| {
            let mut store = caller.as_context_mut();
            self.release(&mut store, index)?.map_or(Ok(()), |rep| destructor(store, rep))
        })
    }
}

fn drop_of_guest<T>(
    store: &mut StoreContextMut<'_, T>,
    handles: Handles,
    resource: GuestResource,
) -> Func {
    Func::wrap(store, move |mut caller: Caller<'_, T>, index: u32| {
        let store = &mut caller.as_context_mut();
        let Some(rep) = handles.release(store, index)? else { return Ok(()) };
        Destruction { resource, rep, caller: Some(handles.instance) }.run(store)
    })
}
