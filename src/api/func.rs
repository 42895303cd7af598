//! Functions, and calls whose types are checked as they are made.

use std::ptr::NonNull;

use smallvec::{SmallVec, smallvec};

use super::context::{Access, Stored};
use super::{AsContext, AsContextMut, Caller, Error, IntoFunc, Result, TypedFunc, Val, WasmTyList};
use crate::runtime::{self, FuncType, HostCall, HostFunction, ValType};
use crate::vm::{FuncRef, RawValue};

/// A call with up to this many parameters and results allocates nothing.
const INLINE_VALUES: usize = 8;

/// A function of a guest or of the host.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// # let mut store = Store::new(&engine, ());
/// let module = Module::new(&engine, r#"(module
///     (func (export "twice") (param i32) (result i32) (i32.add (local.get 0) (local.get 0))))"#)?;
/// let instance = Instance::new(&mut store, &module, &[])?;
/// let twice = instance.get_func(&mut store, "twice").unwrap();
///
/// let mut results = [Val::I32(0)];
/// twice.call(&mut store, &[Val::I32(21)], &mut results)?;
/// assert_eq!(results[0].i32(), Some(42));
/// assert_eq!(twice.typed::<i32, i32>(&store)?.call(&mut store, 4)?, 8);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Func(pub(super) Stored<NonNull<FuncRef>>);

// SAFETY: the pointer is given out only to whoever has the store that it points into.
unsafe impl Send for Func {}
// SAFETY: as for `Send`.
unsafe impl Sync for Func {}

impl Func {
    /// A host function whose type is that of a closure. The closure may take a [`Caller`] first,
    /// and may return a [`Result`]. If it panics, the panic goes on from the call into the guest.
    ///
    /// ```
    /// # use updraft::*;
    /// # let mut store = Store::new(&Engine::default(), ());
    /// let divide = Func::wrap(&mut store, |a: u32, b: u32| match b {
    ///     0 => Err(Error::msg("division by zero")),
    ///     _ => Ok((a / b, a % b)),
    /// });
    /// assert_eq!(divide.ty(&store).results().len(), 2);
    /// ```
    pub fn wrap<T, Params, Results>(
        mut store: impl AsContextMut<Data = T>,
        func: impl IntoFunc<T, Params, Results>,
    ) -> Self {
        let function = func.into_host_function(&store.parts().engine);
        // SAFETY: it has just been made for this engine and a `T`.
        unsafe { Self::from_host(store.core_mut(), function) }
    }

    /// A host function of a type chosen at run time. `func` gets the parameters, and overwrites the
    /// results, which start as zeros and nulls. A result of the wrong type fails the call.
    ///
    /// # Panics
    /// If `ty` belongs to another engine.
    ///
    /// ```
    /// # use updraft::*;
    /// # let engine = Engine::default();
    /// # let mut store = Store::new(&engine, ());
    /// let ty = FuncType::new(&engine, [ValType::F64], [ValType::F64]);
    /// let identity = Func::new(&mut store, ty, |_caller, params, results| {
    ///     results.clone_from_slice(params);
    ///     Ok(())
    /// });
    /// ```
    pub fn new<T: 'static>(
        mut store: impl AsContextMut<Data = T>,
        ty: FuncType,
        func: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let store = store.core_mut();
        assert!(ty.belongs_to(store.engine()), "the type belongs to another engine");
        // SAFETY: the function is made for this engine and a `T`.
        unsafe { Self::from_host(store, dynamic_host_function(ty, func)) }
    }

    /// The function's type.
    #[track_caller]
    pub fn ty(&self, store: impl AsContext) -> FuncType {
        self.ty_in(store.core())
    }

    /// Calls the function. `results` must have one element for each result, of any value.
    pub fn call(
        &self,
        mut store: impl AsContextMut,
        params: &[Val],
        results: &mut [Val],
    ) -> Result<()> {
        let core = store.core();
        let callee = self.0.get(core)?;
        let ty = self.ty_in(core);
        if (params.len(), results.len()) != (ty.params().len(), ty.results().len()) {
            let (params, results) = (params.len(), results.len());
            return Err(Error::mismatch(format_args!(
                "a function of type {ty} was given {params} arguments and room for {results} results"
            )));
        }
        let adapter = core.engine().entry_adapter(&ty)?;
        let mut values: SmallVec<[RawValue; INLINE_VALUES]> =
            smallvec![RawValue::default(); params.len().max(results.len())];
        for ((value, param), ty) in values.iter_mut().zip(params).zip(ty.params()) {
            *value = param.lower(core, &ty)?;
        }
        // SAFETY: the callee is of this store, the values have its types, and the store is ours.
        unsafe {
            let pointer = store.store_pointer().cast();
            runtime::call(pointer, callee, adapter, None, values.as_mut_ptr())?;
            for ((result, value), ty) in results.iter_mut().zip(&values).zip(ty.results()) {
                *result = Val::lift(store.core_mut(), &ty, std::ptr::from_ref(value).cast());
            }
        }
        Ok(())
    }

    /// Checks the function's type once, for calls that need no check. See [`TypedFunc`].
    pub fn typed<Params: WasmTyList, Results: WasmTyList>(
        &self,
        store: impl AsContext,
    ) -> Result<TypedFunc<Params, Results>> {
        TypedFunc::new(store.core(), *self)
    }

    /// # Safety
    /// `function` must have been made for the store's engine and data type.
    pub(super) unsafe fn from_host(store: &mut runtime::Store, function: HostFunction) -> Self {
        // SAFETY: the caller's promise.
        let func_ref = unsafe { store.add_host_function(function) };
        Self(Stored::new(store, func_ref))
    }

    /// # Safety
    /// `func_ref` must be a function of `store`.
    pub(super) unsafe fn from_func_ref(store: &runtime::Store, func_ref: NonNull<FuncRef>) -> Self {
        Self(Stored::new(store, func_ref))
    }

    #[track_caller]
    pub(super) fn ty_in(&self, store: &runtime::Store) -> FuncType {
        // SAFETY: the function is of this store.
        unsafe { store.func_type(self.0.expect(store)) }
    }

    /// The bits that stand for the function in a guest.
    pub(super) fn lower(&self, store: &runtime::Store) -> Result<u64> {
        let func_ref = self.0.get(store)?;
        // SAFETY: the function is of this store.
        unsafe { store.expose(func_ref) }?;
        Ok(func_ref.as_ptr() as u64)
    }
}

/// The result may be added only to a `Store<T>`.
pub(super) fn dynamic_host_function<T: 'static>(
    ty: FuncType,
    func: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<()> + Send + Sync + 'static,
) -> HostFunction {
    type Values = SmallVec<[Val; INLINE_VALUES]>;
    let param_types: Vec<ValType> = ty.params().collect();
    let result_types: Vec<ValType> = ty.results().collect();
    let blank = |ty: &ValType| Val::default_for_ty(ty).unwrap_or(Val::I32(0));
    // SAFETY: the runtime passes the `Store<T>` that the function was added to, which is not
    // borrowed, and an array of parameters with room for the results.
    let run = move |call: HostCall<'_>| unsafe {
        let (mut store, instance, values) = call.into_parts();
        let params = param_types.iter().enumerate();
        let params: Values =
            params.map(|(i, ty)| Val::lift(store.as_mut(), ty, values.add(i).cast())).collect();
        let mut results: Values = result_types.iter().map(blank).collect();
        func(Caller::new(store, instance), &params, &mut results)?;
        for (i, (result, ty)) in results.iter().zip(&result_types).enumerate() {
            values.add(i).write(result.lower(store.as_ref(), ty)?);
        }
        Ok(())
    };
    // SAFETY: each result is checked against its type.
    unsafe { HostFunction::new(ty, move |call| run(call).map_err(Error::into_failure)) }
}
