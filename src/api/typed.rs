//! Calls in both directions whose types are Rust types, checked once and then never again.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use smallvec::{SmallVec, smallvec};

use super::context::Access;
use super::{
    AnyRef, AsContextMut, Caller, Engine, Error, ErrorKind, ExnRef, ExternRef, Func, Result,
};
use crate::runtime::{
    self, CodeAddress, FuncType, HeapType, HostCall, HostFunction, RefType, ValType,
};
use crate::vm::RawValue;

/// The length of the longest tuple that is a [`WasmTyList`].
pub(super) const MAX_VALUES: usize = 16;

type Types = SmallVec<[ValType; 4]>;

/// A [`Func`] whose type has been checked, which makes it the fastest way to call a guest.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// # let mut store = Store::new(&engine, ());
/// let module = Module::new(&engine, r#"(module
///     (func (export "swap") (param i32 f64) (result f64 i32) (local.get 1) (local.get 0)))"#)?;
/// let instance = Instance::new(&mut store, &module, &[])?;
/// let swap = instance.get_typed_func::<(i32, f64), (f64, i32)>(&mut store, "swap")?;
/// assert_eq!(swap.call(&mut store, (1, 2.5))?, (2.5, 1));
/// # Ok::<(), Error>(())
/// ```
pub struct TypedFunc<Params, Results> {
    func: Func,
    pub(super) adapter: CodeAddress,
    types: PhantomData<fn(Params) -> Results>,
}

impl<Params: WasmTyList, Results: WasmTyList> TypedFunc<Params, Results> {
    pub(super) fn new(store: &runtime::Store, func: Func) -> Result<Self> {
        func.0.get(store)?;
        let ty = func.ty_in(store);
        let (params, results) = (Params::types(), Results::types());
        let fits = (params.len(), results.len()) == (ty.params().len(), ty.results().len())
            && params.iter().zip(ty.params()).all(|(given, taken)| given.matches(&taken))
            && ty.results().zip(&results).all(|(given, taken)| given.matches(taken));
        if !fits {
            let asked = store.engine().types.func_type(params.into_vec(), results.into_vec());
            return Err(Error::mismatch(format_args!("the function's type is {ty}, not {asked}")));
        }
        Ok(Self { func, adapter: store.engine().entry_adapter(&ty)?, types: PhantomData })
    }

    /// Calls the function.
    #[inline]
    pub fn call(&self, mut store: impl AsContextMut, params: Params) -> Result<Results> {
        let callee = self.func.0.get(store.core())?;
        let mut values = MaybeUninit::<[RawValue; MAX_VALUES]>::uninit();
        let values = values.as_mut_ptr().cast();
        // SAFETY: the callee is of this store, `new` checked its type, and the store is ours.
        unsafe {
            params.lower_all(store.core(), values)?;
            runtime::call(store.store_pointer().cast(), callee, self.adapter, None, values)?;
            Ok(Results::lift_all(store.core_mut(), values))
        }
    }

    /// The function, without its type.
    pub fn func(&self) -> Func {
        self.func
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

/// A Rust type that stands for a WebAssembly type. This trait is sealed.
///
/// | Rust | WebAssembly |
/// |---|---|
/// | `i32`, `u32`, `i64`, `u64`, `f32`, `f64` | the number of that size |
/// | `u128` | `v128` |
/// | [`Func`], [`ExternRef`], [`AnyRef`], [`ExnRef`] | `(ref func)`, `(ref extern)` and so on |
/// | an `Option` of one of those four | `funcref`, `externref` and so on |
pub trait WasmTy: Value {}

/// Parameters or results: one [`WasmTy`], or a tuple of up to 16. This trait is sealed.
pub trait WasmTyList: Values {}

/// What a host function may return: a [`WasmTyList`], or a [`Result`] of one. This trait is sealed.
pub trait WasmRet: Returned {}

/// A closure that can be a host function in a `Store<T>`. It takes up to 16 [`WasmTy`]s, perhaps
/// after a [`Caller`], and returns a [`WasmRet`]. This trait is sealed.
pub trait IntoFunc<T, Params, Results>: Closure<T, Params, Results> {}

impl<V: Value> WasmTy for V {}
impl<V: Values> WasmTyList for V {}
impl<R: Returned> WasmRet for R {}
impl<T, Params, Results, F: Closure<T, Params, Results>> IntoFunc<T, Params, Results> for F {}

pub trait Value: Sized + Send + 'static {
    fn ty() -> ValType;

    /// # Safety
    /// `slot` must be writable.
    unsafe fn lower(self, store: &runtime::Store, slot: *mut RawValue) -> Result<()>;

    /// # Safety
    /// `slot` must hold a value of this type in `store`.
    unsafe fn lift(store: &mut runtime::Store, slot: *const RawValue) -> Self;
}

macro_rules! numbers {
    ($($rust:ty => $wasm:ident),*) => {$(
        impl Value for $rust {
            fn ty() -> ValType {
                ValType::$wasm
            }

            #[inline]
            unsafe fn lower(self, _: &runtime::Store, slot: *mut RawValue) -> Result<()> {
                // SAFETY: a slot is large and aligned enough for any number.
                unsafe { slot.cast::<Self>().write(self) };
                Ok(())
            }

            #[inline]
            unsafe fn lift(_: &mut runtime::Store, slot: *const RawValue) -> Self {
                // SAFETY: the slot starts with a number of this size.
                unsafe { slot.cast::<Self>().read() }
            }
        }
    )*};
}
numbers!(i32 => I32, u32 => I32, i64 => I64, u64 => I64, f32 => F32, f64 => F64, u128 => V128);

/// A handle to something that a reference can point at.
pub trait Reference: Sized + Send + 'static {
    const HEAP_TYPE: HeapType;

    fn to_bits(&self, store: &runtime::Store) -> Result<u64>;

    /// # Safety
    /// `bits` must be a reference of this type in `store`, and not null.
    unsafe fn from_bits(store: &mut runtime::Store, bits: u64) -> Self;
}

impl Reference for Func {
    const HEAP_TYPE: HeapType = HeapType::Func;

    fn to_bits(&self, store: &runtime::Store) -> Result<u64> {
        self.lower(store)
    }

    unsafe fn from_bits(store: &mut runtime::Store, bits: u64) -> Self {
        // SAFETY: the caller vouches for the reference.
        unsafe { Self::from_func_ref(store, NonNull::new_unchecked(bits as *mut _)) }
    }
}

macro_rules! heap_references {
    ($($handle:ident => $heap_type:ident),*) => {$(
        impl Reference for $handle {
            const HEAP_TYPE: HeapType = HeapType::$heap_type;

            fn to_bits(&self, store: &runtime::Store) -> Result<u64> {
                Ok(store.heap().bits(&self.0).ok_or(ErrorKind::WrongStore)?)
            }

            unsafe fn from_bits(store: &mut runtime::Store, bits: u64) -> Self {
                // SAFETY: the caller vouches for the reference.
                Self(unsafe { store.root(bits) })
            }
        }
    )*};
}
heap_references!(ExternRef => Extern, AnyRef => Any, ExnRef => Exn);

impl<R: Reference> Value for R {
    fn ty() -> ValType {
        RefType::new(false, R::HEAP_TYPE).into()
    }

    unsafe fn lower(self, store: &runtime::Store, slot: *mut RawValue) -> Result<()> {
        // SAFETY: the caller vouches for the slot.
        unsafe { self.to_bits(store)?.lower(store, slot) }
    }

    unsafe fn lift(store: &mut runtime::Store, slot: *const RawValue) -> Self {
        // SAFETY: the slot holds a reference of this type, which is not nullable.
        unsafe { R::from_bits(store, slot.cast::<u64>().read()) }
    }
}

impl<R: Reference> Value for Option<R> {
    fn ty() -> ValType {
        RefType::new(true, R::HEAP_TYPE).into()
    }

    unsafe fn lower(self, store: &runtime::Store, slot: *mut RawValue) -> Result<()> {
        let bits = self.map_or(Ok(0), |reference| reference.to_bits(store))?;
        // SAFETY: the caller vouches for the slot.
        unsafe { bits.lower(store, slot) }
    }

    unsafe fn lift(store: &mut runtime::Store, slot: *const RawValue) -> Self {
        // SAFETY: the slot holds null or a reference of this type.
        unsafe { (u64::lift(store, slot) != 0).then(|| R::lift(store, slot)) }
    }
}

/// As [`Value`], for as many slots in a row as there are types.
pub trait Values: Sized + Send + 'static {
    fn types() -> Types;

    /// # Safety
    /// See [`Value::lower`].
    unsafe fn lower_all(self, store: &runtime::Store, slots: *mut RawValue) -> Result<()>;

    /// # Safety
    /// See [`Value::lift`].
    unsafe fn lift_all(store: &mut runtime::Store, slots: *const RawValue) -> Self;
}

impl<V: Value> Values for V {
    fn types() -> Types {
        smallvec![V::ty()]
    }

    #[inline]
    unsafe fn lower_all(self, store: &runtime::Store, slots: *mut RawValue) -> Result<()> {
        // SAFETY: the caller vouches for the slot.
        unsafe { self.lower(store, slots) }
    }

    #[inline]
    unsafe fn lift_all(store: &mut runtime::Store, slots: *const RawValue) -> Self {
        // SAFETY: the caller vouches for the slot.
        unsafe { V::lift(store, slots) }
    }
}

pub trait Returned {
    type Results: Values;

    fn into_result(self) -> Result<Self::Results>;
}

impl<V: Values> Returned for V {
    type Results = V;

    #[inline]
    fn into_result(self) -> Result<V> {
        Ok(self)
    }
}

impl<V: Values> Returned for Result<V> {
    type Results = V;

    #[inline]
    fn into_result(self) -> Self {
        self
    }
}

pub trait Closure<T, Params, Results>: Send + Sync + 'static {
    /// The result may be added only to a `Store<T>` of `engine`.
    fn into_host_function(self, engine: &Engine) -> HostFunction;
}

fn typed_host_function<T: 'static, Params: Values, R: Returned>(
    engine: &Engine,
    func: impl Fn(Caller<'_, T>, Params) -> R + Send + Sync + 'static,
) -> HostFunction {
    // SAFETY: the runtime passes the `Store<T>` that the function was added to, which is not
    // borrowed, and an array of parameters with room for the results.
    let callback = move |call: HostCall<'_>| unsafe {
        let (mut store, instance, slots) = call.into_parts();
        let params = Params::lift_all(store.as_mut(), slots);
        let results = func(Caller::new(store, instance), params).into_result();
        results.and_then(|r| r.lower_all(store.as_ref(), slots)).map_err(Error::into_failure)
    };
    let ty = FuncType::new(engine, Params::types(), R::Results::types());
    // SAFETY: the callback writes results of these types.
    unsafe { HostFunction::new(ty, callback) }
}

/// Implements the traits for a tuple of these types, each with its position, and for closures.
macro_rules! tuple {
    ($($V:ident $i:tt)*) => {
        // The empty tuple uses neither its arguments nor `unsafe`.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($V: Value),*> Values for ($($V,)*) {
            fn types() -> Types {
                smallvec![$($V::ty()),*]
            }

            #[inline]
            unsafe fn lower_all(self, store: &runtime::Store, slots: *mut RawValue) -> Result<()> {
                // SAFETY: the caller vouches for the slots.
                unsafe { $(self.$i.lower(store, slots.add($i))?;)* }
                Ok(())
            }

            #[inline]
            unsafe fn lift_all(store: &mut runtime::Store, slots: *const RawValue) -> Self {
                // SAFETY: the caller vouches for the slots.
                unsafe { ($($V::lift(store, slots.add($i)),)*) }
            }
        }

        impl<T: 'static, F, $($V: Value,)* R: Returned> Closure<T, ($($V,)*), R> for F
        where
            F: Fn($($V),*) -> R + Send + Sync + 'static,
        {
            fn into_host_function(self, engine: &Engine) -> HostFunction {
                typed_host_function::<T, _, _>(engine, move |_, _params: ($($V,)*)| {
                    self($(_params.$i),*)
                })
            }
        }

        impl<T, F, $($V: Value,)* R: Returned> Closure<T, (Caller<'static, T>, $($V,)*), R> for F
        where
            F: Fn(Caller<'_, T>, $($V),*) -> R + Send + Sync + 'static,
        {
            fn into_host_function(self, engine: &Engine) -> HostFunction {
                typed_host_function(engine, move |caller, _params: ($($V,)*)| {
                    self(caller, $(_params.$i),*)
                })
            }
        }
    };
}

/// Invokes `tuple!` for the bracketed list, and again each time that one more type has joined it.
macro_rules! tuples {
    ([$($done:tt)*] $($V:ident $i:tt $($rest:tt)*)?) => {
        tuple!($($done)*);
        tuples!(@next [$($done)*] $($V $i $($rest)*)?);
    };
    (@next $done:tt) => {};
    (@next [$($done:tt)*] $V:ident $i:tt $($rest:tt)*) => {
        tuples!([$($done)* $V $i] $($rest)*);
    };
}
tuples!([] A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8 K 9 L 10 M 11 N 12 O 13 P 14 Q 15);
