//! Between [`Val`] or [`Ref`] and the Rust values in them.

use super::context::Access;
use super::{AnyRef, AsContext, ErrorKind, ExnRef, ExternRef, Func, Ref, Result, Val};
use crate::runtime::{HeapType, RefType, ValType};

/// For each variant: a method that gives its value if it is the one, another that panics if it is
/// not, and `From`.
macro_rules! numbers {
    ($($variant:ident($rust:ty): $get:ident, $unwrap:ident, $read:path, $write:path;)*) => {$(
        impl Val {
            #[doc = concat!("The value, if it is a `", stringify!($get), "`.")]
            pub fn $get(&self) -> Option<$rust> {
                if let Self::$variant(bits) = *self { Some($read(bits)) } else { None }
            }

            #[doc = concat!("As [`Self::", stringify!($get), "`], but panics if it is of another type.")]
            #[track_caller]
            pub fn $unwrap(&self) -> $rust {
                self.$get().expect(concat!("the value is no ", stringify!($get)))
            }
        }

        impl From<$rust> for Val {
            fn from(value: $rust) -> Self {
                Self::$variant($write(value))
            }
        }
    )*};
}

numbers! {
    I32(i32): i32, unwrap_i32, i32::from, i32::from;
    I64(i64): i64, unwrap_i64, i64::from, i64::from;
    F32(f32): f32, unwrap_f32, f32::from_bits, f32::to_bits;
    F64(f64): f64, unwrap_f64, f64::from_bits, f64::to_bits;
    V128(u128): v128, unwrap_v128, u128::from, u128::from;
}

/// The same for a handle's variants of both types, and its null.
macro_rules! references {
    ($($handle:ident: $val:ident($get:ident, $unwrap:ident, $null:ident), $ref:ident($as:ident, $unwrap_ref:ident);)*) => {$(
        references!(@methods $handle, Val::$val, $get, $unwrap);
        references!(@methods $handle, Ref::$ref, $as, $unwrap_ref);

        impl Val {
            #[doc = concat!("The null `", stringify!($get), "`.")]
            pub const fn $null() -> Self {
                Self::$val(None)
            }
        }
    )*};
    (@methods $handle:ident, $owner:ident::$variant:ident, $get:ident, $unwrap:ident) => {
        impl $owner {
            #[doc = concat!("The [`", stringify!($handle), "`] or the null, if this is of that type.")]
            pub fn $get(&self) -> Option<Option<&$handle>> {
                if let Self::$variant(handle) = self { Some(handle.as_ref()) } else { None }
            }

            #[doc = concat!("As [`Self::", stringify!($get), "`], but panics if it is of another type.")]
            #[track_caller]
            pub fn $unwrap(&self) -> Option<&$handle> {
                self.$get().expect(concat!("the value is no ", stringify!($handle)))
            }
        }

        impl From<Option<$handle>> for $owner {
            fn from(handle: Option<$handle>) -> Self {
                Self::$variant(handle)
            }
        }

        impl From<$handle> for $owner {
            fn from(handle: $handle) -> Self {
                Self::$variant(Some(handle))
            }
        }
    };
}

references! {
    Func: FuncRef(funcref, unwrap_funcref, null_func_ref), Func(as_func, unwrap_func);
    ExternRef: ExternRef(externref, unwrap_externref, null_extern_ref), Extern(as_extern, unwrap_extern);
    AnyRef: AnyRef(anyref, unwrap_anyref, null_any_ref), Any(as_any, unwrap_any);
    ExnRef: ExnRef(exnref, unwrap_exnref, null_exn_ref), Exn(as_exn, unwrap_exn);
}

impl From<Ref> for Val {
    fn from(reference: Ref) -> Self {
        match reference {
            Ref::Func(func) => Self::FuncRef(func),
            Ref::Extern(reference) => Self::ExternRef(reference),
            Ref::Any(reference) => Self::AnyRef(reference),
            Ref::Exn(reference) => Self::ExnRef(reference),
        }
    }
}

impl Val {
    /// The most exact type of the value. Fails if that takes a store other than `store`.
    pub fn ty(&self, store: impl AsContext) -> Result<ValType> {
        let (is_null, heap_type) = match self {
            Self::I32(_) => return Ok(ValType::I32),
            Self::I64(_) => return Ok(ValType::I64),
            Self::F32(_) => return Ok(ValType::F32),
            Self::F64(_) => return Ok(ValType::F64),
            Self::V128(_) => return Ok(ValType::V128),
            Self::FuncRef(None) => (true, HeapType::NoFunc),
            Self::ExternRef(None) => (true, HeapType::NoExtern),
            Self::AnyRef(None) => (true, HeapType::None),
            Self::ExnRef(None) => (true, HeapType::NoExn),
            Self::FuncRef(Some(func)) => {
                func.0.get(store.core())?;
                (false, HeapType::ConcreteFunc(func.ty(store)))
            }
            Self::ExternRef(Some(_)) => (false, HeapType::Extern),
            Self::AnyRef(Some(reference)) => {
                store.core().heap().bits(&reference.0).ok_or(ErrorKind::WrongStore)?;
                (false, reference.ty(store))
            }
            Self::ExnRef(Some(_)) => (false, HeapType::Exn),
        };
        Ok(RefType::new(is_null, heap_type).into())
    }
}
