//! The steps of a call into a component and out of one. Sync and async calls share all but the
//! step in the middle, where core code or the host's runs.

use std::sync::Arc;

use super::abi::{Context, Place, Side, transfer};
use super::definition::{MAX_FLAT_PARAMS, MAX_FLAT_RESULTS, Signature};
use super::state::{AnyStore, CoreFunction, Flat, GuestResource, Lifted, Options, call_within};
use super::types::{FuncType, Type};
use crate::{Result, StoreContextMut};

/// A call of a lifted function. If it is dropped before it finishes, its instance stays closed.
pub(super) struct CallIn<'a, T: 'static> {
    pub store: StoreContextMut<'a, T>,
    pub callee: Arc<Lifted>,
    pub side: Side,
    caller: Option<u32>,
    depth: usize,
}

impl<'a, T> CallIn<'a, T> {
    /// Enters the instance, and has `lower` write the parameters.
    #[inline]
    pub fn begin(
        mut store: StoreContextMut<'a, T>,
        callee: Arc<Lifted>,
        caller: Option<u32>,
        lower: impl FnOnce(&mut Context<'_>, &Type, Place) -> Result<()>,
    ) -> Result<Self> {
        store.state().enter(callee.options.instance, caller)?;
        let (depth, side) = (store.state().open_call(), Side::new(callee.options, Flat::default()));
        let mut call = Self { store, callee, side, caller, depth };
        let (cx, ty) =
            (&mut Context { store: &mut call.store, side: &mut call.side }, &call.callee.ty.params);
        let at = cx.place_tuple(ty, MAX_FLAT_PARAMS)?;
        lower(cx, ty, at)?;
        Ok(call)
    }

    #[inline]
    pub fn run(&mut self) -> Result<()> {
        self.callee.function.call(&mut self.store, &mut self.side.flat)
    }

    /// Has `lift` read the results, lets the guest free them, and leaves the instance.
    #[inline]
    pub fn finish<R>(
        &mut self,
        lift: impl FnOnce(&mut Context<'_>, &Type, Place) -> Result<R>,
    ) -> Result<R> {
        let (cx, ty) = (
            &mut Context { store: &mut self.store, side: &mut self.side },
            &self.callee.ty.results,
        );
        cx.store.state().close_call(self.depth)?;
        let at = cx.find_tuple(ty, MAX_FLAT_RESULTS, 0)?;
        let (results, instance) = (lift(cx, ty, at)?, self.callee.options.instance);
        if let Some(post_return) = &self.callee.post_return {
            call_within(&mut self.store, instance, post_return, &mut self.side.flat)?;
        }
        self.store.state().leave(instance, self.caller);
        Ok(results)
    }
}

impl<T> Drop for CallIn<'_, T> {
    #[inline]
    fn drop(&mut self) {
        _ = self.store.state().close_call(self.depth);
    }
}

/// An import, as one instance calls it.
pub(super) struct Lowered {
    pub ty: FuncType,
    pub options: Options,
    pub signature: Signature,
}

/// A call of a lowered function.
pub(super) struct CallOut<'a> {
    pub import: &'a Lowered,
    pub side: Side,
}

impl<'a> CallOut<'a> {
    #[inline]
    pub fn begin(store: &mut dyn AnyStore, import: &'a Lowered, flat: Flat) -> Result<Self> {
        store.state().check_may_leave(import.options.instance)?;
        Ok(Self { import, side: Side::new(import.options, flat) })
    }

    #[inline]
    pub fn read_params<P>(
        &mut self,
        store: &mut dyn AnyStore,
        lift: impl FnOnce(&mut Context<'_>, &Type, Place) -> Result<P>,
    ) -> Result<P> {
        let (cx, ty) = (&mut Context { store, side: &mut self.side }, &self.import.ty.params);
        let at = cx.find_tuple(ty, MAX_FLAT_PARAMS, 0)?;
        lift(cx, ty, at)
    }

    #[inline]
    pub fn write_results(
        &mut self,
        store: &mut dyn AnyStore,
        lower: impl FnOnce(&mut Context<'_>, &Type, Place) -> Result<()>,
    ) -> Result<()> {
        let (cx, ty) = (&mut Context { store, side: &mut self.side }, &self.import.ty.results);
        let at = cx.find_tuple(
            ty,
            MAX_FLAT_RESULTS,
            self.import.signature.params.len().saturating_sub(1),
        )?;
        lower(cx, ty, at)
    }

    /// Begins a call of another component's function, with this call's parameters.
    pub fn forward<'s, T>(
        &mut self,
        store: StoreContextMut<'s, T>,
        callee: &Arc<Lifted>,
    ) -> Result<CallIn<'s, T>> {
        let (from_ty, source) = (&self.import.ty.params, &mut self.side);
        CallIn::begin(
            store,
            Arc::clone(callee),
            Some(self.import.options.instance),
            |cx, ty, to| {
                let from = Context { store: cx.store, side: source }.find_tuple(
                    from_ty,
                    MAX_FLAT_PARAMS,
                    0,
                )?;
                transfer(cx, source, (from_ty, from), (ty, to))
            },
        )
    }

    /// Finishes that call, whose results are this one's.
    pub fn take_results<T>(&mut self, mut call: CallIn<'_, T>) -> Result<()> {
        call.finish(|source, from_ty, from| {
            let Context { store, side } = source;
            self.write_results(*store, |cx, ty, to| transfer(cx, side, (from_ty, from), (ty, to)))
        })
    }

    /// What the guest owes for the lists and strings, at the price of the bulk operators.
    #[inline]
    pub fn fuel(&self) -> u64 {
        self.side.moved / 1024
    }
}

/// The end of a resource that a guest defines.
pub(super) struct Destruction {
    pub resource: GuestResource,
    pub rep: u32,
    pub caller: Option<u32>,
}

impl Destruction {
    pub fn begin(&self, store: &mut dyn AnyStore) -> Result<Option<(CoreFunction, Flat)>> {
        store.state().enter(self.resource.instance, self.caller)?;
        let mut flat = Flat::default();
        flat[0] = self.rep.into();
        Ok(self.resource.destructor.map(|destructor| (destructor, flat)))
    }

    pub fn finish(&self, store: &mut dyn AnyStore) {
        store.state().leave(self.resource.instance, self.caller);
    }

    pub fn run(&self, store: &mut dyn AnyStore) -> Result<()> {
        if let Some((destructor, mut flat)) = self.begin(store)? {
            store.call(&destructor, &mut flat)?;
        }
        self.finish(store);
        Ok(())
    }
}
