//! A component's function, called with [`Val`]s or with Rust's types.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::abi::{ComponentNamedList, Lift, Lower, check_values, lift_values, lower_values};
use super::call::CallIn;
use super::error::mismatch;
use super::state::{Lifted, State};
use super::types::FuncType;
use super::val::Val;
use crate::{AsContext, AsContextMut, ErrorKind, Result, StoreContextMut};

/// A function that an instance exports.
///
/// A call runs the function's `post-return` too. After a call has failed in the guest, every call
/// of that instance fails with [`Trap::CannotEnterComponent`](crate::Trap::CannotEnterComponent).
#[derive(Clone, Copy, Debug)]
pub struct Func {
    pub(super) store: u64,
    pub(super) index: usize,
}

impl Func {
    #[inline]
    fn state<'a>(&self, store: &'a impl AsContext) -> Result<&'a State> {
        let state = store.as_context().extension::<State>().ok_or(ErrorKind::WrongStore)?;
        state.check_id(self.store).map(|()| state)
    }

    #[inline]
    fn lifted(&self, store: &impl AsContext) -> Result<Arc<Lifted>> {
        Ok(Arc::clone(&self.state(store)?.functions[self.index]))
    }

    fn try_ty(&self, store: &impl AsContext) -> Result<FuncType> {
        let lifted = self.lifted(store)?;
        Ok(lifted
            .ty
            .resolved(&self.state(store)?.instances[lifted.options.instance as usize].slots))
    }

    /// The function's type.
    ///
    /// # Panics
    /// If it belongs to another store.
    #[track_caller]
    pub fn ty(&self, store: impl AsContext) -> FuncType {
        self.try_ty(&store).expect("the handle belongs to another store")
    }

    /// Checks the type once. Both lists are tuples.
    pub fn typed<Params, Results>(
        &self,
        store: impl AsContext,
    ) -> Result<TypedFunc<Params, Results>>
    where
        Params: ComponentNamedList + Lower,
        Results: ComponentNamedList + Lift,
    {
        match self.try_ty(&store)? {
            ty if ty.is::<Params, Results>() => Ok(assume_typed(*self)),
            ty => Err(mismatch(format_args!("the Rust types do not fit {ty}"))),
        }
    }

    /// Calls the function. `results` must have room for just its results.
    pub fn call(
        &self,
        mut store: impl AsContextMut,
        params: &[Val],
        results: &mut [Val],
    ) -> Result<()> {
        let mut call = self.begin(store.as_context_mut(), params, results.len())?;
        call.run()?;
        call.finish(lift_values).map(|mut values| results.swap_with_slice(&mut values))
    }

    pub(super) fn begin<'a, T>(
        &self,
        store: StoreContextMut<'a, T>,
        params: &[Val],
        result_count: usize,
    ) -> Result<CallIn<'a, T>> {
        let callee = self.lifted(&store)?;
        check_values(&callee.ty.params, params)?;
        if callee.ty.results().len() != result_count {
            return Err(mismatch(format_args!(
                "{} does not have {result_count} results",
                callee.ty
            )));
        }
        CallIn::begin(store, callee, None, |cx, ty, at| lower_values(cx, ty, at, params))
    }
}

/// For a function whose type has been checked before. A call with other types may panic.
pub fn assume_typed<Params, Results>(func: Func) -> TypedFunc<Params, Results> {
    TypedFunc { func, types: PhantomData }
}

impl FuncType {
    pub(super) fn is<Params: ComponentNamedList, Results: ComponentNamedList>(&self) -> bool {
        Params::matches(&self.params) && Results::matches(&self.results)
    }
}

/// A [`Func`] whose type is known to be that of two tuples.
pub struct TypedFunc<Params, Results> {
    func: Func,
    types: PhantomData<fn(Params) -> Results>,
}

impl<Params, Results> TypedFunc<Params, Results>
where
    Params: ComponentNamedList + Lower,
    Results: ComponentNamedList + Lift,
{
    /// The function, without its types.
    pub fn func(&self) -> &Func {
        &self.func
    }

    /// Calls the function.
    pub fn call(&self, mut store: impl AsContextMut, params: Params) -> Result<Results> {
        let mut call = self.begin(store.as_context_mut(), params)?;
        call.run()?;
        call.finish(Results::lift)
    }

    #[inline]
    pub(super) fn begin<'a, T>(
        &self,
        store: StoreContextMut<'a, T>,
        params: Params,
    ) -> Result<CallIn<'a, T>> {
        let callee = self.func.lifted(&store)?;
        CallIn::begin(store, callee, None, |cx, ty, at| params.lower(cx, ty, at))
    }
}

impl<Params, Results> Copy for TypedFunc<Params, Results> {}

impl<Params, Results> Clone for TypedFunc<Params, Results> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Params, Results> fmt::Debug for TypedFunc<Params, Results> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TypedFunc").field(&self.func).finish()
    }
}
