//! Values whose type is known only at run time, and their passage into and out of a store.

use std::ptr::NonNull;

use super::{AnyRef, Error, ErrorKind, ExnRef, ExternRef, Func, Result};
use crate::runtime::gc::Root;
use crate::runtime::{self, HeapType, RefType, ValType};
use crate::vm::{FuncRef, RawValue};

/// Any WebAssembly value.
///
/// ```
/// # use updraft::Val;
/// assert_eq!(Val::from(1.5f32).f32(), Some(1.5));
/// assert_eq!(Val::I32(7).i64(), None);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Val {
    /// A 32-bit integer.
    I32(i32),
    /// A 64-bit integer.
    I64(i64),
    /// The bits of a 32-bit float, so that a NaN keeps its payload.
    F32(u32),
    /// The bits of a 64-bit float.
    F64(u64),
    /// A vector, with lane 0 in the lowest bits.
    V128(u128),
    /// A function, or null.
    FuncRef(Option<Func>),
    /// A reference of the `extern` hierarchy, or null.
    ExternRef(Option<ExternRef>),
    /// A reference of the `any` hierarchy, or null.
    AnyRef(Option<AnyRef>),
    /// An exception, or null.
    ExnRef(Option<ExnRef>),
}

/// A reference of any type, or a null of one: what a [`Table`](crate::Table) holds.
///
/// ```
/// # use updraft::{HeapType, Ref};
/// assert!(matches!(Ref::null(&HeapType::Struct), Ref::Any(None)));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Ref {
    /// A function, or null.
    Func(Option<Func>),
    /// A reference of the `extern` hierarchy, or null.
    Extern(Option<ExternRef>),
    /// A reference of the `any` hierarchy, or null.
    Any(Option<AnyRef>),
    /// An exception, or null.
    Exn(Option<ExnRef>),
}

impl Val {
    /// Zero or null. A reference type that is not nullable has no default.
    pub fn default_for_ty(ty: &ValType) -> Option<Self> {
        Some(match ty {
            ValType::I32 => Self::I32(0),
            ValType::I64 => Self::I64(0),
            ValType::F32 => Self::F32(0),
            ValType::F64 => Self::F64(0),
            ValType::V128 => Self::V128(0),
            ValType::Ref(ty) => ty.is_nullable().then(|| Ref::null(ty.heap_type()))?.into(),
        })
    }

    /// The value, if it is a reference.
    pub fn reference(&self) -> Option<Ref> {
        match self {
            Self::FuncRef(func) => Some(Ref::Func(*func)),
            Self::ExternRef(reference) => Some(Ref::Extern(reference.clone())),
            Self::AnyRef(reference) => Some(Ref::Any(reference.clone())),
            Self::ExnRef(reference) => Some(Ref::Exn(reference.clone())),
            _ => None,
        }
    }

    /// The bits that stand for this value in `store`, if it is of that store and of type `ty`.
    /// Those of a heap reference are good until the next collection.
    pub(super) fn lower(&self, store: &runtime::Store, ty: &ValType) -> Result<RawValue> {
        Ok(RawValue::from_bits(match (self, ty) {
            (&Self::I32(value), ValType::I32) => (value as u32).into(),
            (&Self::I64(value), ValType::I64) => value as u64,
            (&Self::F32(bits), ValType::F32) => bits.into(),
            (&Self::F64(bits), ValType::F64) => bits,
            (&Self::V128(bits), ValType::V128) => return Ok(bits.into()),
            _ => match (self.reference(), ty) {
                (Some(reference), ValType::Ref(ty)) => reference.lower(store, ty)?,
                _ => return Err(self.mismatch(ty)),
            },
        }))
    }

    /// # Safety
    /// `place` must hold a value of type `ty` in `store`.
    pub(super) unsafe fn lift(store: &mut runtime::Store, ty: &ValType, place: *const u8) -> Self {
        // SAFETY: the caller vouches for the place and its value.
        unsafe {
            let raw = RawValue::read(ty.kind(), place);
            match ty {
                ValType::I32 => Self::I32(raw.low as i32),
                ValType::I64 => Self::I64(raw.low as i64),
                ValType::F32 => Self::F32(raw.low as u32),
                ValType::F64 => Self::F64(raw.low),
                ValType::V128 => Self::V128(raw.into()),
                ValType::Ref(ty) => Ref::lift(store, ty.heap_type(), raw.low).into(),
            }
        }
    }

    fn mismatch(&self, expected: impl std::fmt::Display) -> Error {
        let found = match self {
            Self::I32(_) => "an i32",
            Self::I64(_) => "an i64",
            Self::F32(_) => "an f32",
            Self::F64(_) => "an f64",
            Self::V128(_) => "a v128",
            Self::FuncRef(Some(_)) => "a funcref",
            Self::ExternRef(Some(_)) => "an externref",
            Self::AnyRef(Some(_)) => "an anyref",
            Self::ExnRef(Some(_)) => "an exnref",
            Self::FuncRef(None) => "a null funcref",
            Self::ExternRef(None) => "a null externref",
            Self::AnyRef(None) => "a null anyref",
            Self::ExnRef(None) => "a null exnref",
        };
        Error::mismatch(format_args!("expected a value of type {expected}, found {found}"))
    }
}

impl Ref {
    /// The null of the hierarchy that `ty` is in.
    pub fn null(ty: &HeapType) -> Self {
        match ty.top() {
            HeapType::Func => Self::Func(None),
            HeapType::Extern => Self::Extern(None),
            HeapType::Exn => Self::Exn(None),
            _ => Self::Any(None),
        }
    }

    /// Whether this is a null.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Func(None) | Self::Extern(None) | Self::Any(None) | Self::Exn(None))
    }

    /// As [`Val::lower`].
    pub(super) fn lower(&self, store: &runtime::Store, ty: &RefType) -> Result<u64> {
        let heap_type = ty.heap_type();
        let lower_root = |root: &Root| -> Result<Option<u64>> {
            let bits = store.heap().bits(root).ok_or(ErrorKind::WrongStore)?;
            // SAFETY: a root is always current.
            Ok(unsafe { store.heap().matches(bits, heap_type) }.then_some(bits))
        };
        let bits = match (self, heap_type.top()) {
            (Self::Func(None), HeapType::Func)
            | (Self::Extern(None), HeapType::Extern)
            | (Self::Any(None), HeapType::Any)
            | (Self::Exn(None), HeapType::Exn) => ty.is_nullable().then_some(0),
            (Self::Func(Some(func)), HeapType::Func) => {
                let bits = func.lower(store)?;
                HeapType::ConcreteFunc(func.ty_in(store)).matches(heap_type).then_some(bits)
            }
            (Self::Extern(Some(reference)), HeapType::Extern) => lower_root(&reference.0)?,
            (Self::Any(Some(reference)), HeapType::Any) => lower_root(&reference.0)?,
            (Self::Exn(Some(reference)), HeapType::Exn) => lower_root(&reference.0)?,
            _ => None,
        };
        bits.ok_or_else(|| Val::from(self.clone()).mismatch(ty))
    }

    /// # Safety
    /// `bits` must be null, or a reference of type `ty` in `store`.
    pub(super) unsafe fn lift(store: &mut runtime::Store, ty: &HeapType, bits: u64) -> Self {
        let Some(address) = NonNull::new(bits as *mut FuncRef) else { return Self::null(ty) };
        // SAFETY: the caller vouches for the reference.
        unsafe {
            match ty.top() {
                HeapType::Func => Self::Func(Some(Func::from_func_ref(store, address))),
                HeapType::Extern => Self::Extern(Some(ExternRef(store.root(bits)))),
                HeapType::Exn => Self::Exn(Some(ExnRef(store.root(bits)))),
                _ => Self::Any(Some(AnyRef(store.root(bits)))),
            }
        }
    }
}
