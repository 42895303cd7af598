//! Values on their way between the two languages.

use rquickjs::{Result, Value, qjs};

use super::collect::HELD_VALUE_BYTES;
use super::quickjs;
use super::realm::{Realm, Slot};
use super::wrapper::Kind;
use crate::{AnyRef, Extern, ExternRef, FuncType, HeapType, Ref, RefType, Val, ValRaw, ValType};

/// A function with more parameters takes the general way.
pub const MOST_NUMBERS: usize = 16;

/// The types whose values cross with no allocation.
#[derive(Clone, Copy)]
pub enum Number {
    I32,
    I64,
    F32,
    F64,
}

/// A type of numbers alone, with at most one result.
pub struct Numeric {
    pub params: Box<[Number]>,
    pub result: Option<Number>,
}

impl Numeric {
    pub fn of(ty: &FuncType) -> Option<Self> {
        let params: Box<_> = ty.params().map(|ty| Number::of(&ty)).collect::<Option<_>>()?;
        let results: Vec<_> = ty.results().map(|ty| Number::of(&ty)).collect::<Option<_>>()?;
        let fits = params.len() <= MOST_NUMBERS && results.len() <= 1;
        fits.then(|| Self { params, result: results.first().copied() })
    }
}

impl Number {
    fn of(ty: &ValType) -> Option<Self> {
        match ty {
            ValType::I32 => Some(Self::I32),
            ValType::I64 => Some(Self::I64),
            ValType::F32 => Some(Self::F32),
            ValType::F64 => Some(Self::F64),
            _ => None,
        }
    }

    /// `None` if the conversion has thrown.
    ///
    /// # Safety
    /// `value` must be a live value of the context's runtime.
    #[inline(always)]
    pub unsafe fn to_wasm(self, ctx: *mut qjs::JSContext, value: qjs::JSValue) -> Option<ValRaw> {
        // SAFETY: the caller's promise.
        unsafe {
            let float = || match qjs::JS_VALUE_GET_NORM_TAG(value) {
                qjs::JS_TAG_INT => Some(qjs::JS_VALUE_GET_INT(value).into()),
                qjs::JS_TAG_FLOAT64 => Some(qjs::JS_VALUE_GET_FLOAT64(value)),
                _ => quickjs::answer(|to| qjs::JS_ToFloat64(ctx, to, value)),
            };
            Some(match self {
                Self::I32 if qjs::JS_IsInt(value) => ValRaw::i32(qjs::JS_VALUE_GET_INT(value)),
                Self::I32 => ValRaw::i32(quickjs::answer(|to| qjs::JS_ToInt32(ctx, to, value))?),
                Self::I64 => ValRaw::i64(quickjs::answer(|to| qjs::JS_ToBigInt64(ctx, to, value))?),
                Self::F32 => ValRaw::f32(float()? as f32),
                Self::F64 => ValRaw::f64(float()?),
            })
        }
    }

    /// The result is the caller's, and an exception if there is no memory for a BigInt.
    ///
    /// # Safety
    /// The context must be alive.
    #[inline(always)]
    pub unsafe fn to_js(self, ctx: *mut qjs::JSContext, value: &ValRaw) -> qjs::JSValue {
        match self {
            Self::I32 => qjs::JS_MKVAL(qjs::JS_TAG_INT, value.get_i32()),
            // SAFETY: the caller's promise.
            Self::I64 => unsafe { qjs::JS_NewBigInt64(ctx, value.get_i64()) },
            Self::F32 => qjs::JS_NewFloat64(value.get_f32().into()),
            Self::F64 => qjs::JS_NewFloat64(value.get_f64()),
        }
    }
}

impl<'js> Realm<'js> {
    /// Throws unless JavaScript can have values of this type.
    pub fn check_crosses(&self, ty: &ValType) -> Result<()> {
        let is_exception = ty.as_ref().is_some_and(|ty| ty.heap_type().top() == HeapType::Exn);
        if is_exception || *ty == ValType::V128 {
            return Err(self.type_error(format_args!(
                "a value of type {ty} cannot pass to or from JavaScript"
            )));
        }
        Ok(())
    }

    pub fn check_all_cross(&self, ty: &FuncType) -> Result<()> {
        ty.params().chain(ty.results()).try_for_each(|ty| self.check_crosses(&ty))
    }

    fn to_number(&self, value: &Value<'js>, ty: Number) -> Result<ValRaw> {
        // SAFETY: the value is borrowed for the call.
        unsafe { ty.to_wasm(quickjs::raw(&self.ctx), value.as_raw()) }
            .ok_or(rquickjs::Error::Exception)
    }

    pub fn to_i64(&self, value: &Value<'js>) -> Result<i64> {
        Ok(self.to_number(value, Number::I64)?.get_i64())
    }

    pub fn to_wasm(&self, value: &Value<'js>, ty: &ValType) -> Result<Val> {
        self.check_crosses(ty)?;
        Ok(match ty {
            ValType::I32 => self.to_number(value, Number::I32)?.get_i32().into(),
            ValType::I64 => self.to_i64(value)?.into(),
            ValType::F32 => self.to_number(value, Number::F32)?.get_f32().into(),
            ValType::Ref(ty) => self.to_reference(value, ty)?.into(),
            _ => self.to_number(value, Number::F64)?.get_f64().into(),
        })
    }

    pub fn to_reference(&self, value: &Value<'js>, ty: &RefType) -> Result<Ref> {
        let (heap_type, store) = (ty.heap_type(), self.store());
        let reference = match heap_type.top() {
            _ if value.is_null() => ty.is_nullable().then(|| Ref::null(heap_type)),
            HeapType::Func => (self.item_of(value).and_then(Extern::into_func))
                .filter(|func| HeapType::ConcreteFunc(func.ty(store)).matches(heap_type))
                .map(Ref::from),
            HeapType::Extern if *heap_type == HeapType::Extern => {
                Some(ExternRef::convert_any(self.to_any(value)?).into())
            }
            HeapType::Any => Some(self.to_any(value)?)
                .filter(|any| any.ty(store).matches(heap_type))
                .map(Ref::from),
            _ => None,
        };
        reference.ok_or_else(|| self.type_error(format_args!("expected a value of type {ty}")))
    }

    fn to_any(&self, value: &Value<'js>) -> Result<AnyRef> {
        // -0 is no i31, or it would come back as 0.
        let is_i31 = |n: &f64| f64::from((*n as i32) << 1 >> 1).to_bits() == n.to_bits();
        if let Some(number) = value.as_number().filter(is_i31) {
            return Ok(AnyRef::from_i31(self.store(), number as i32));
        }
        if value.is_proxy()
            && let Some(Kind::Object(object)) = self.kind_of(value)
        {
            return Ok(object);
        }
        self.owe(HELD_VALUE_BYTES + if value.is_string() { quickjs::length(value) } else { 0 });
        let slot = self.held.borrow_mut().add_slot(value.clone());
        Ok(AnyRef::convert_extern(self.or_raise(ExternRef::new(self.store(), slot))?))
    }

    /// The value of a table or a global that was given none.
    pub fn default_value(&self, ty: &ValType) -> Result<Val> {
        if *ty == ValType::EXTERNREF {
            return self.to_wasm(&self.undefined(), ty);
        }
        Val::default_for_ty(ty)
            .ok_or_else(|| self.type_error(format_args!("a value of type {ty} must be given")))
    }

    /// The value's type must be one that [crosses](Self::check_crosses).
    pub fn to_js(&self, value: Val) -> Result<Value<'js>> {
        let (ty, number) = match value {
            Val::I32(value) => (Number::I32, ValRaw::i32(value)),
            Val::I64(value) => (Number::I64, ValRaw::i64(value)),
            Val::F32(bits) => (Number::F32, ValRaw::f32(f32::from_bits(bits))),
            Val::F64(bits) => (Number::F64, ValRaw::f64(f64::from_bits(bits))),
            Val::FuncRef(Some(func)) => return self.wrap_item(func.into()),
            Val::ExternRef(Some(reference)) => {
                return self.any_to_js(AnyRef::convert_extern(reference));
            }
            Val::AnyRef(Some(reference)) => return self.any_to_js(reference),
            _ => return Ok(Value::new_null(self.ctx.clone())),
        };
        // SAFETY: the result is ours.
        unsafe { quickjs::own(&self.ctx, ty.to_js(quickjs::raw(&self.ctx), &number)) }
    }

    fn any_to_js(&self, reference: AnyRef) -> Result<Value<'js>> {
        let store = self.store();
        if let Some(number) = reference.as_i31(&store) {
            return Ok(Value::new_int(self.ctx.clone(), number));
        }
        let reference = ExternRef::convert_any(reference);
        let Some(&Slot(slot)) = reference.data(&store).and_then(|data| data.downcast_ref()) else {
            return self.wrap_object(AnyRef::convert_extern(reference));
        };
        Ok(self.held.borrow().slots[slot].clone().expect("a slot lives as long as its reference"))
    }

    /// A function's results as one value.
    pub fn results_to_js(&self, results: &[Val]) -> Result<Value<'js>> {
        match results {
            [] => Ok(self.undefined()),
            [only] => self.to_js(only.clone()),
            _ => self.array(results.iter().map(|result| self.to_js(result.clone()))),
        }
    }

    /// The other way.
    pub fn results_to_wasm(
        &self,
        value: &Value<'js>,
        ty: &FuncType,
        results: &mut [Val],
    ) -> Result<()> {
        let several = if results.len() > 1 { self.iterate(value)? } else { Vec::new() };
        if results.len() > 1 && several.len() != results.len() {
            let (expected, found) = (results.len(), several.len());
            return Err(self.type_error(format_args!("expected {expected} results, found {found}")));
        }
        for (index, ty) in ty.results().enumerate() {
            results[index] = self.to_wasm(several.get(index).unwrap_or(value), &ty)?;
        }
        Ok(())
    }
}
