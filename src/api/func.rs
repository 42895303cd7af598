//! Functions, and calls whose types are checked as they are made.

use std::ptr::NonNull;

use smallvec::{SmallVec, smallvec};

use super::context::{Access, Stored};
use super::{AsContext, AsContextMut, Caller, Error, IntoFunc, Result, TypedFunc, Val, WasmTyList};
use crate::runtime::{self, CodeAddress, FuncType, HostCall, HostFunction, ValType};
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

    /// The function's index in the module that defines it, unless it is the host's.
    #[track_caller]
    pub fn index(&self, store: impl AsContext) -> Option<u32> {
        // SAFETY: the function is of this store.
        let func_ref = unsafe { self.0.expect(store.core()).as_ref() };
        (!func_ref.context.is_null()).then_some(func_ref.index)
    }

    /// Calls the function. `results` must have one element for each result, of any value.
    pub fn call(
        &self,
        mut store: impl AsContextMut,
        params: &[Val],
        results: &mut [Val],
    ) -> Result<()> {
        let mut call = Prepared::new(store.core(), self, params, results.len())?;
        // SAFETY: the callee is of this store, the values have its types, and the store is ours.
        unsafe {
            let (pointer, values) = (store.store_pointer().cast(), call.values.as_mut_ptr());
            runtime::call(pointer, self.0.get(store.core())?, call.adapter, None, values)?;
            call.finish(store.core_mut(), results);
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
        let func_ref = function.func_ref();
        store.add_host_function(function);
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

/// A call whose arguments have been checked and lowered.
pub(super) struct Prepared {
    ty: FuncType,
    pub adapter: CodeAddress,
    pub values: SmallVec<[RawValue; INLINE_VALUES]>,
}

impl Prepared {
    #[inline]
    pub fn new(
        store: &runtime::Store,
        func: &Func,
        params: &[Val],
        results: usize,
    ) -> Result<Self> {
        func.0.get(store)?;
        let ty = func.ty_in(store);
        if (params.len(), results) != (ty.params().len(), ty.results().len()) {
            let params = params.len();
            return Err(Error::mismatch(format_args!(
                "a function of type {ty} was given {params} arguments and room for {results} results"
            )));
        }
        let adapter = store.engine().entry_adapter(&ty)?;
        let mut values: SmallVec<_> = smallvec![RawValue::default(); params.len().max(results)];
        for ((value, param), ty) in values.iter_mut().zip(params).zip(ty.params()) {
            *value = param.lower(store, &ty)?;
        }
        Ok(Self { ty, adapter, values })
    }

    /// # Safety
    /// The call must just have returned.
    #[inline]
    pub unsafe fn finish(&self, store: &mut runtime::Store, results: &mut [Val]) {
        for ((result, value), ty) in results.iter_mut().zip(&self.values).zip(self.ty.results()) {
            // SAFETY: the callee has written a result of this type.
            *result = unsafe { Val::lift(store, &ty, std::ptr::from_ref(value).cast()) };
        }
    }
}

type Values = SmallVec<[Val; INLINE_VALUES]>;

/// The types of a host function that takes and gives [`Val`]s.
pub(super) struct DynamicTypes {
    params: Vec<ValType>,
    results: Vec<ValType>,
}

impl DynamicTypes {
    pub fn of(ty: &FuncType) -> Self {
        Self { params: ty.params().collect(), results: ty.results().collect() }
    }

    /// The parameters, and blank results.
    ///
    /// # Safety
    /// `slots` must hold parameters of these types in `store`.
    pub unsafe fn lift(
        &self,
        store: &mut runtime::Store,
        slots: *mut RawValue,
    ) -> (Values, Values) {
        // SAFETY: the caller's promise.
        let lift = |(i, ty)| unsafe { Val::lift(store, ty, slots.add(i).cast()) };
        let blank = |ty| Val::default_for_ty(ty).unwrap_or(Val::I32(0));
        (
            self.params.iter().enumerate().map(lift).collect(),
            self.results.iter().map(blank).collect(),
        )
    }

    /// # Safety
    /// `slots` must have room for the results.
    pub unsafe fn lower(
        &self,
        store: &runtime::Store,
        results: &[Val],
        slots: *mut RawValue,
    ) -> Result<()> {
        for (i, (result, ty)) in results.iter().zip(&self.results).enumerate() {
            // SAFETY: the caller's promise.
            unsafe { slots.add(i).write(result.lower(store, ty)?) };
        }
        Ok(())
    }
}

/// The result may be added only to a `Store<T>`.
pub(super) fn dynamic_host_function<T: 'static>(
    ty: FuncType,
    func: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<()> + Send + Sync + 'static,
) -> HostFunction {
    let types = DynamicTypes::of(&ty);
    // SAFETY: the runtime passes the `Store<T>` that the function was added to, which is not
    // borrowed, and an array of parameters with room for the results.
    let run = move |call: HostCall<'_>| unsafe {
        let (mut store, instance, slots) = call.into_parts();
        let (params, mut results) = types.lift(store.as_mut(), slots);
        func(Caller::new(store, instance), &params, &mut results)?;
        types.lower(store.as_ref(), &results, slots)
    };
    // SAFETY: each result is checked against its type.
    unsafe { HostFunction::new(ty, move |call| run(call).map_err(Error::into_failure)) }
}
