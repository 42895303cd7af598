//! `wasm_val_t`, and references on their way into a guest and out.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use updraft::{
    AnyRef, ErrorKind, Extern, ExternRef, Ref, RefType, Result, Val, ValRaw, ValType, bail,
};

use crate::boundary::{OfStore, Out};
use crate::object::{Handle, Item};
use crate::store::Home;
use crate::types::{kind, kind_of, of};
use crate::vector::Element;

type Reference = Handle<of::Any>;

/// Only the field that the kind names may be read: C writes no more than that.
#[repr(C)]
union Payload {
    narrow: u32,
    wide: u64,
    reference: ManuallyDrop<Option<Box<Reference>>>,
}

#[repr(C)]
pub struct Value {
    pub kind: u8,
    of: Payload,
}

// SAFETY: zero bytes are an `i32`.
unsafe impl Element for Value {}

impl Value {
    #[inline]
    pub fn zero(kind: u8) -> Self {
        Self { kind, of: Payload { wide: 0 } }
    }

    fn of_reference(kind: u8, reference: Option<Box<Reference>>) -> Self {
        Self { kind, of: Payload { reference: ManuallyDrop::new(reference) } }
    }

    #[inline]
    fn is_reference(&self) -> bool {
        self.kind >= kind::EXTERNREF
    }

    #[inline]
    fn is_narrow(&self) -> bool {
        matches!(self.kind, kind::I32 | kind::F32)
    }

    fn reference(&self) -> Option<&Reference> {
        // SAFETY: the kind names the field.
        self.is_reference().then(|| unsafe { self.of.reference.as_deref() })?
    }

    #[inline]
    pub fn from_raw(kind: u8, raw: &ValRaw) -> Self {
        let mut value = Self::zero(kind);
        if value.is_narrow() {
            value.of.narrow = raw.get_i32() as u32;
        } else {
            value.of.wide = raw.get_i64() as u64;
        }
        value
    }

    /// The bits of a number of this kind.
    #[inline]
    pub fn to_raw(&self, kind: u8) -> Result<ValRaw> {
        if self.kind != kind {
            return Err(self.mismatch(kind));
        }
        // SAFETY: the kind names the field.
        Ok(unsafe {
            if self.is_narrow() {
                ValRaw::i32(self.of.narrow as i32)
            } else {
                ValRaw::i64(self.of.wide as i64)
            }
        })
    }

    #[cold]
    fn mismatch(&self, expected: u8) -> updraft::Error {
        let name = |kind: u8| match kind {
            kind::EXTERNREF.. => "a reference",
            _ => ["an i32", "an i64", "an f32", "an f64"]
                .get(usize::from(kind))
                .unwrap_or(&"no kind of value"),
        };
        ErrorKind::TypeMismatch(format!("expected {}, found {}", name(expected), name(self.kind)))
            .into()
    }

    pub fn lift(home: &Rc<Home>, value: &Val) -> Result<Self> {
        Ok(match *value {
            Val::I32(number) => Self::from_raw(kind::I32, &ValRaw::i32(number)),
            Val::I64(number) => Self::from_raw(kind::I64, &ValRaw::i64(number)),
            Val::F32(bits) => Self::from_raw(kind::F32, &ValRaw::i32(bits as i32)),
            Val::F64(bits) => Self::from_raw(kind::F64, &ValRaw::i64(bits as i64)),
            _ => {
                let Some(reference) = value.reference() else { bail!("{NO_VECTORS}") };
                let kind =
                    if matches!(reference, Ref::Func(_)) { kind::FUNCREF } else { kind::EXTERNREF };
                Self::of_reference(kind, lift_reference(home, reference)?)
            }
        })
    }

    /// A reference may be of either kind. What it points at decides whether it fits.
    pub fn lower(&self, home: &Rc<Home>, ty: &ValType) -> Result<Val> {
        let raw = || self.to_raw(kind_of(ty));
        Ok(match ty {
            ValType::I32 => Val::I32(raw()?.get_i32()),
            ValType::I64 => Val::I64(raw()?.get_i64()),
            ValType::F32 => Val::F32(raw()?.get_i32() as u32),
            ValType::F64 => Val::F64(raw()?.get_i64() as u64),
            ValType::Ref(ty) if self.is_reference() => {
                lower_reference(home, self.reference(), ty)?.into()
            }
            ValType::Ref(_) => return Err(self.mismatch(kind::EXTERNREF)),
            _ => bail!("{NO_VECTORS}"),
        })
    }
}

const NO_VECTORS: &str = "a wasm_val_t cannot hold a v128";

impl Default for Value {
    fn default() -> Self {
        Self::zero(kind::I32)
    }
}

impl Clone for Value {
    fn clone(&self) -> Self {
        match self.is_reference() {
            true => Self::of_reference(self.kind, self.reference().cloned().map(Box::new)),
            // SAFETY: a number has no owner.
            false => unsafe { std::ptr::read(self) },
        }
    }
}

impl Drop for Value {
    #[inline]
    fn drop(&mut self) {
        if self.is_reference() {
            // SAFETY: the kind names the field.
            unsafe { ManuallyDrop::drop(&mut self.of.reference) };
        }
    }
}

/// What an `externref` holds for an object of the host's. It has no handle, which would keep its store.
struct Held {
    item: Item,
    collected: Rc<RefCell<Vec<Item>>>,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.collected.borrow_mut().push(self.item.clone());
    }
}

pub fn lift_reference(home: &Rc<Home>, reference: Ref) -> Result<Option<Box<Reference>>> {
    let object = match &reference {
        _ if reference.is_null() => return Ok(None),
        &Ref::Func(Some(function)) => return Ok(Some(Handle::new(home, Extern::Func(function)))),
        Ref::Extern(object) => object.clone(),
        Ref::Any(object) => object.clone().map(ExternRef::convert_any),
        _ => None,
    };
    let store = home.context()?;
    let held = object.and_then(|object| {
        Some(object.data(&store)?.downcast_ref::<OfStore<Held>>()?.0.item.clone())
    });
    Ok(Some(Handle::new(home, held.unwrap_or(Item::Opaque(reference)))))
}

pub fn lower_reference(
    home: &Rc<Home>,
    reference: Option<&Reference>,
    ty: &RefType,
) -> Result<Ref> {
    let (null, Some(reference)) = (Ref::null(ty.heap_type()), reference) else {
        return Ok(Ref::null(ty.heap_type()));
    };
    if !Rc::ptr_eq(reference.home()?, home) {
        return Err(ErrorKind::WrongStore.into());
    }
    let object = match (&reference.item, &null) {
        (&Item::Extern(Extern::Func(function), _), Ref::Func(_)) => {
            return Ok(Ref::Func(Some(function)));
        }
        (Item::Opaque(exception @ Ref::Exn(_)), Ref::Exn(_)) => return Ok(exception.clone()),
        (_, Ref::Func(_) | Ref::Exn(_)) => bail!("the reference is no {ty}"),
        (Item::Opaque(Ref::Extern(Some(object))), _) => object.clone(),
        (Item::Opaque(Ref::Any(Some(object))), _) => ExternRef::convert_any(object.clone()),
        (item, _) => ExternRef::new(
            home.context()?,
            OfStore(Held { item: item.clone(), collected: Rc::clone(&home.collected) }),
        )?,
    };
    Ok(if matches!(null, Ref::Any(_)) {
        Ref::Any(Some(AnyRef::convert_extern(object)))
    } else {
        Ref::Extern(Some(object))
    })
}

vectors! {
    val: Value,
}

exports! {
    fn [wasm_val_copy](out: Out<'_, Value>, value: &Value) {
        out.set(value.clone())
    }

    fn [wasm_val_delete](value: &mut Value) {
        *value = Value::zero(value.kind);
        Ok(())
    }
}
