//! Defines namespaces and interfaces, with the properties that Web IDL gives them.

use rquickjs::atom::PredefinedAtom;
use rquickjs::object::Property;
use rquickjs::{Atom, Object, Result, Value, qjs};

use super::idl::Body;
use super::quickjs;
use super::realm::Realm;

/// An object that gets the members of an interface or a namespace.
pub struct Members<'a, 'js> {
    pub realm: &'a Realm<'js>,
    pub object: Object<'js>,
}

impl<'a, 'js> Members<'a, 'js> {
    pub fn tagged(realm: &'a Realm<'js>, tag: &str) -> Result<Self> {
        let object = Object::new(realm.ctx.clone())?;
        object.prop(PredefinedAtom::SymbolToStringTag, Property::from(tag).configurable())?;
        Ok(Self { realm, object })
    }

    pub fn method(&self, name: &'static str, length: usize, body: Body<'js>) -> Result<&Self> {
        let method = self.realm.native(name, length, body, Vec::new())?;
        self.object.prop(name, Property::from(method).writable().enumerable().configurable())?;
        Ok(self)
    }

    /// The accessors have their names as `get length` has.
    pub fn attribute(
        &self,
        (name, get): (&'static str, Body<'js>),
        set: Option<(&'static str, Body<'js>)>,
    ) -> Result<&Self> {
        let getter = self.realm.native(name, 0, get, Vec::new())?;
        let setter =
            set.map(|(name, set)| self.realm.native(name, 1, set, Vec::new())).transpose()?;
        let name = name.trim_start_matches("get ");
        define_accessor(
            &self.object,
            name,
            [getter, setter.unwrap_or_else(|| self.realm.undefined())],
            true,
        )?;
        Ok(self)
    }

    /// Adds an interface to a namespace. Returns its prototype, and its constructor.
    pub fn interface(
        &self,
        name: &'static str,
        length: usize,
        construct: Body<'js>,
    ) -> Result<(Self, Self)> {
        let prototype = Self::tagged(self.realm, &format!("WebAssembly.{name}"))?;
        let constructor = self.constructor(
            name,
            self.realm.native_constructor(name, length, construct)?,
            &prototype.object,
        )?;
        Ok((prototype, Self { realm: self.realm, object: constructor }))
    }

    /// Makes `function` the constructor of `prototype`, which the realm then knows by `name`.
    pub fn constructor(
        &self,
        name: &'static str,
        function: Value<'js>,
        prototype: &Object<'js>,
    ) -> Result<Object<'js>> {
        let constructor =
            rquickjs::Function::from_value(function)?.with_constructor(true).into_inner();
        constructor.prop(PredefinedAtom::Prototype, Property::from(prototype.clone()))?;
        prototype.prop(
            PredefinedAtom::Constructor,
            Property::from(constructor.clone()).writable().configurable(),
        )?;
        self.object.prop(name, Property::from(constructor.clone()).writable().configurable())?;
        self.realm.make_known(name, prototype.clone());
        Ok(constructor)
    }
}

pub fn define_accessor<'js>(
    object: &Object<'js>,
    name: &str,
    [get, set]: [Value<'js>; 2],
    is_enumerable: bool,
) -> Result<()> {
    let (ctx, name) =
        (quickjs::raw(object.ctx()), Atom::from_str(object.ctx().clone(), name)?.to_value()?);
    let flags = qjs::JS_PROP_CONFIGURABLE | if is_enumerable { qjs::JS_PROP_ENUMERABLE } else { 0 };
    // SAFETY: the call takes the two functions, so it gets shares of its own.
    unsafe {
        let atom = qjs::JS_ValueToAtom(ctx, name.as_raw());
        let [get, set] = [get, set].map(|function| qjs::JS_DupValue(ctx, function.as_raw()));
        let status =
            qjs::JS_DefinePropertyGetSet(ctx, object.as_raw(), atom, get, set, flags as i32);
        qjs::JS_FreeAtom(ctx, atom);
        if status < 0 { Err(rquickjs::Error::Exception) } else { Ok(()) }
    }
}
