//! Native functions, and their arguments as Web IDL converts them.

use std::ops::Deref;

use rquickjs::atom::PredefinedAtom;
use rquickjs::class::{ClassKind, JsCell, Trace, Tracer};
use rquickjs::function::Params;
use rquickjs::object::Property;
use rquickjs::{Class, Coerced, Error, IntoJs, Object, Result, Value, qjs};

use super::quickjs::{self, hidden_class};
use super::realm::{Handle, Realm};
use super::wrapper::Kind;
use crate::Extern;

pub type Body<'js> = fn(&Call<'_, 'js>) -> Result<Value<'js>>;

/// A function whose captured values the collector can see, as those of a Rust closure it cannot.
struct Native<'js> {
    realm: Handle<'js>,
    name: &'static str,
    body: Body<'js>,
    captured: Vec<Value<'js>>,
    needs_new: bool,
}

hidden_class! {
    Native,
    const KIND: ClassKind = ClassKind::Callable;

    fn call<'a>(this: &JsCell<'js, Self>, params: Params<'a, 'js>) -> Result<Value<'js>> {
        let Native { realm, name, body, captured, needs_new } = &*this.borrow();
        let call = Call { realm, name, params, captured };
        if *needs_new && !call.params.is_constructor() {
            return Err(call.refuse("it must be called with `new`"));
        }
        body(&call)
    }
}

impl<'js> Trace<'js> for Native<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.realm.0.trace(tracer);
        self.captured.trace(tracer);
    }
}

/// One call of a native function.
pub struct Call<'a, 'js> {
    realm: &'a Realm<'js>,
    pub name: &'static str,
    pub params: Params<'a, 'js>,
    pub captured: &'a [Value<'js>],
}

impl<'js> Deref for Call<'_, 'js> {
    type Target = Realm<'js>;

    fn deref(&self) -> &Realm<'js> {
        self.realm
    }
}

impl<'js> Call<'_, 'js> {
    pub fn this(&self) -> Value<'js> {
        self.params.this()
    }

    pub fn argument(&self, index: usize) -> Value<'js> {
        self.params.arg(index).unwrap_or_else(|| self.undefined())
    }

    pub fn arguments(&self) -> Vec<Value<'js>> {
        (0..self.params.len()).map(|index| self.argument(index)).collect()
    }

    /// An optional argument is missing if it is `undefined`.
    pub fn optional(&self, index: usize) -> Option<Value<'js>> {
        self.params.arg(index).filter(|value| !value.is_undefined())
    }

    pub fn required(&self, index: usize) -> Result<Value<'js>> {
        self.params
            .arg(index)
            .ok_or_else(|| self.refuse(format_args!("argument {} is missing", index + 1)))
    }

    /// A `TypeError` that names the function.
    pub fn refuse(&self, why: impl std::fmt::Display) -> Error {
        self.type_error(format_args!("{}: {why}", self.name))
    }

    /// What `value` wraps, if it is of the interface that `pick` knows.
    pub fn unwrap<R>(
        &self,
        value: &Value<'js>,
        interface: &str,
        pick: impl FnOnce(Kind<'js>) -> Option<R>,
    ) -> Result<R> {
        let found = self.kind_of(value).and_then(pick);
        found.ok_or_else(|| self.refuse(format_args!("expected a WebAssembly.{interface}")))
    }

    pub fn unwrap_item<R>(
        &self,
        value: &Value<'js>,
        interface: &str,
        pick: fn(Extern) -> Option<R>,
    ) -> Result<R> {
        self.unwrap(
            value,
            interface,
            |kind| if let Kind::Item(item) = kind { pick(item) } else { None },
        )
    }

    /// In a constructor: the prototype of the new object, which a subclass chooses.
    pub fn prototype(&self) -> Result<Object<'js>> {
        let chosen: Value<'js> = Object::from_value(self.this())?.get(PredefinedAtom::Prototype)?;
        Ok(chosen.into_object().unwrap_or_else(|| self.known(self.name)))
    }

    /// A member of a dictionary.
    pub fn member(&self, dictionary: &Value<'js>, name: &str) -> Result<Option<Value<'js>>> {
        if dictionary.is_undefined() || dictionary.is_null() {
            return Ok(None);
        }
        let dictionary = dictionary.as_object().ok_or_else(|| self.refuse("expected an object"))?;
        Ok(Some(dictionary.get::<_, Value<'js>>(name)?).filter(|value| !value.is_undefined()))
    }

    pub fn required_member(&self, dictionary: &Value<'js>, name: &str) -> Result<Value<'js>> {
        self.member(dictionary, name)?
            .ok_or_else(|| self.refuse(format_args!("`{name}` is missing")))
    }

    pub fn switch(&self, dictionary: &Value<'js>, name: &str) -> Result<bool> {
        self.member(dictionary, name)?
            .map_or(Ok(false), |value| Ok(value.get::<Coerced<bool>>()?.0))
    }

    /// One of the names of an enumeration.
    pub fn choice<R: Clone>(&self, value: &Value<'js>, choices: &[(&str, R)]) -> Result<R> {
        let name = string(value)?;
        let found = choices.iter().find(|(choice, _)| *choice == name);
        found.map(|(_, chosen)| chosen.clone()).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.refuse(format_args!("{name:?} is not one of {names:?}"))
        })
    }

    /// Whether the `address` of a descriptor is `"i64"`.
    pub fn is_64(&self, descriptor: &Value<'js>) -> Result<bool> {
        let choose = |value| self.choice(&value, &[("i32", false), ("i64", true)]);
        self.member(descriptor, "address")?.map_or(Ok(false), choose)
    }

    /// The `initial` and the `maximum` of a descriptor.
    pub fn limits(&self, descriptor: &Value<'js>, is_64: bool) -> Result<(u64, Option<u64>)> {
        let initial = self.address(&self.required_member(descriptor, "initial")?, is_64)?;
        let maximum = self
            .member(descriptor, "maximum")?
            .map(|value| self.address(&value, is_64))
            .transpose()?;
        if maximum.is_some_and(|maximum| maximum < initial) {
            return Err(
                self.range_error(format_args!("{}: `initial` is above `maximum`", self.name))
            );
        }
        Ok((initial, maximum))
    }

    /// A size or an index: a number in the range of 32 bits, or a BigInt in that of 64.
    pub fn address(&self, value: &Value<'js>, is_64: bool) -> Result<u64> {
        let address = if is_64 {
            let exact = self.big_int(value)?;
            let address = self.to_i64(&exact)?.cast_unsigned();
            exact.strict_eq(&self.address_value(address, true)?).then_some(address)
        } else {
            let number = value.get::<Coerced<f64>>()?.0.trunc();
            (0.0..=u32::MAX.into()).contains(&number).then_some(number as u64)
        };
        let bits = if is_64 { 64 } else { 32 };
        address
            .ok_or_else(|| self.refuse(format_args!("expected an integer from 0 to 2^{bits} - 1")))
    }

    /// `ToBigInt`, which QuickJS offers only within `BigInt.asIntN`. No BigInt has as many bits.
    fn big_int(&self, value: &Value<'js>) -> Result<Value<'js>> {
        let bits = i32::MAX.into_js(&self.ctx)?;
        quickjs::call(&self.known("BigInt.asIntN"), &self.undefined(), &[bits, value.clone()])
    }

    pub fn address_value(&self, address: u64, is_64: bool) -> Result<Value<'js>> {
        match is_64 {
            true => Ok(rquickjs::BigInt::from_u64(self.ctx.clone(), address)?.into_value()),
            false => address.into_js(&self.ctx),
        }
    }

    /// A copy of the bytes of a buffer or a view.
    pub fn bytes(&self, source: &Value<'js>) -> Result<Vec<u8>> {
        let bytes = quickjs::with_bytes(source, quickjs::copy_of);
        let bytes = bytes.ok_or_else(|| self.refuse("expected an ArrayBuffer or a view of one"))?;
        bytes.map_err(|error| self.range_error(error))
    }

    pub fn sequence(&self, value: &Value<'js>) -> Result<Vec<Value<'js>>> {
        if value.is_object() {
            self.iterate(value)
        } else {
            Err(self.refuse("expected a sequence"))
        }
    }

    /// Makes a rejected promise of whatever `work` throws.
    pub fn promised(&self, work: impl FnOnce() -> Result<Value<'js>>) -> Result<Value<'js>> {
        work().or_else(|error| quickjs::settled(&self.catch(error)?, true))
    }
}

pub fn string(value: &Value<'_>) -> Result<String> {
    value.get::<Coerced<rquickjs::String<'_>>>()?.0.to_string_lossy()
}

impl<'js> Realm<'js> {
    pub fn native(
        &self,
        name: &'static str,
        length: usize,
        body: Body<'js>,
        captured: Vec<Value<'js>>,
    ) -> Result<Value<'js>> {
        self.define_native(
            Native { realm: self.handle(), name, body, captured, needs_new: false },
            length,
        )
    }

    pub fn native_constructor(
        &self,
        name: &'static str,
        length: usize,
        body: Body<'js>,
    ) -> Result<Value<'js>> {
        self.define_native(
            Native { realm: self.handle(), name, body, captured: Vec::new(), needs_new: true },
            length,
        )
    }

    fn define_native(&self, native: Native<'js>, length: usize) -> Result<Value<'js>> {
        let name = native.name;
        let function = Class::instance_proto(native, self.known("Function.prototype"))?;
        function.prop(PredefinedAtom::Length, Property::from(length).configurable())?;
        function.prop(PredefinedAtom::Name, Property::from(name).configurable())?;
        Ok(function.into_value())
    }

    /// The values of an iterable.
    pub fn iterate(&self, iterable: &Value<'js>) -> Result<Vec<Value<'js>>> {
        let as_object = |value: Value<'js>| {
            value.into_object().ok_or_else(|| self.type_error("an iterator must give objects"))
        };
        // SAFETY: the value is borrowed for the call, and the result is ours.
        let object = unsafe {
            quickjs::own(&self.ctx, qjs::JS_ToObject(quickjs::raw(&self.ctx), iterable.as_raw()))
        };
        let method: Value<'js> = as_object(object?)?.get(PredefinedAtom::SymbolIterator)?;
        if !method.is_function() {
            return Err(self.type_error("the value is not iterable"));
        }
        let iterator = as_object(quickjs::call(&method, iterable, &[])?)?;
        let (next, mut values) = (iterator.get(PredefinedAtom::Next)?, Vec::new());
        loop {
            let step = as_object(quickjs::call(&next, &iterator, &[])?)?;
            if step.get::<_, Coerced<bool>>(PredefinedAtom::Done)?.0 {
                return Ok(values);
            }
            values.push(step.get(PredefinedAtom::Value)?);
        }
    }

    pub fn array(
        &self,
        values: impl IntoIterator<Item = Result<Value<'js>>>,
    ) -> Result<Value<'js>> {
        let array = rquickjs::Array::new(self.ctx.clone())?.into_object();
        for (index, value) in (0u32..).zip(values) {
            array.prop(index, Property::from(value?).writable().enumerable().configurable())?;
        }
        Ok(array.into_value())
    }

    pub fn record<const N: usize>(&self, members: [(&str, Value<'js>); N]) -> Result<Value<'js>> {
        let record = Object::new(self.ctx.clone())?;
        for (name, value) in members {
            record.prop(name, Property::from(value).writable().enumerable().configurable())?;
        }
        Ok(record.into_value())
    }
}
