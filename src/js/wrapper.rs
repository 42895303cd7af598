//! The JavaScript objects that stand for things of WebAssembly's. Each thing has one, which lives as
//! long as either language can reach either.

use std::cell::RefCell;

use rquickjs::class::{Trace, Tracer};
use rquickjs::{Class, Object, Result, Value, qjs};

use super::idl::Call;
use super::quickjs::{self, hidden_class};
use super::realm::{Handle, Key, Realm, trace_cell};
use crate::{AnyRef, ExnRef, Extern, Module};

pub struct Wrapper<'js> {
    realm: Handle<'js>,
    pub kind: Kind<'js>,
    /// During a collection, the part of the store that this keeps alive.
    pub part: RefCell<Option<Object<'js>>>,
}

#[derive(Clone)]
pub enum Kind<'js> {
    Module(Compiled),
    /// An instance is only its exports.
    Instance(Value<'js>),
    Item(Extern),
    /// With its `stack`.
    Exception(ExnRef, Value<'js>),
    /// A struct or an array.
    Object(AnyRef),
    Suspending(Value<'js>),
}

/// A module, with the imports that the binding supplies to it.
#[derive(Clone)]
pub struct Compiled {
    pub module: Module,
    pub has_string_builtins: bool,
    /// The module name under which each import is the string of its own name.
    pub string_constants: Option<String>,
}

hidden_class!(Wrapper);

impl<'js> Trace<'js> for Wrapper<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.realm.0.trace(tracer);
        trace_cell(&self.part, tracer);
        if let Kind::Instance(value) | Kind::Exception(_, value) | Kind::Suspending(value) =
            &self.kind
        {
            value.trace(tracer);
        }
    }
}

impl<'js> Realm<'js> {
    pub fn new_wrapper(
        &self,
        kind: Kind<'js>,
        prototype: Option<Object<'js>>,
    ) -> Result<Value<'js>> {
        let wrapper = Wrapper { realm: self.handle(), kind, part: RefCell::default() };
        let object = match prototype {
            Some(prototype) => Class::instance_proto(wrapper, prototype),
            None => Class::instance(self.ctx.clone(), wrapper),
        };
        Ok(object?.into_value())
    }

    /// The wrapper that `value` is, or that is behind it if it is an exported function, struct or array.
    pub fn wrapper_of(&self, value: &Value<'js>) -> Option<Class<'js, Wrapper<'js>>> {
        let as_wrapper =
            |value: &Value<'js>| Class::<Wrapper<'js>>::from_object(value.as_object()?);
        let wrapper = if let Some(proxy) = value.as_proxy() {
            // Only a revoked proxy has no target.
            let target = proxy.target().inspect_err(|_| drop(self.ctx.catch())).ok()?;
            as_wrapper(&target).filter(|wrapper| matches!(wrapper.borrow().kind, Kind::Object(_)))
        } else if value.is_function() {
            as_wrapper(&quickjs::own_property(value, &self.secret)?)
        } else {
            as_wrapper(value)
        };
        wrapper.filter(|wrapper| std::ptr::eq(&*wrapper.borrow().realm, self))
    }

    pub fn kind_of(&self, value: &Value<'js>) -> Option<Kind<'js>> {
        Some(self.wrapper_of(value)?.borrow().kind.clone())
    }

    pub fn item_of(&self, value: &Value<'js>) -> Option<Extern> {
        if let Kind::Item(item) = self.kind_of(value)? { Some(item) } else { None }
    }

    pub fn wrap_item(&self, item: Extern) -> Result<Value<'js>> {
        if let Some(wrapper) = self.held(Key::Item(item)) {
            return Ok(wrapper);
        }
        let interface = match item {
            Extern::Func(func) => return Ok(self.hold(Key::Item(item), self.export(func)?)),
            Extern::Memory(_) => "Memory",
            Extern::Table(_) => "Table",
            Extern::Global(_) => "Global",
            Extern::Tag(_) => "Tag",
        };
        self.wrap_new_item(item, self.known(interface))
    }

    pub fn wrap_new_item(&self, item: Extern, prototype: Object<'js>) -> Result<Value<'js>> {
        Ok(self.hold(Key::Item(item), self.new_wrapper(Kind::Item(item), Some(prototype))?))
    }

    pub fn wrap_exception(
        &self,
        exception: ExnRef,
        stack: Value<'js>,
        prototype: Object<'js>,
    ) -> Result<Value<'js>> {
        let key = Key::Object(exception.id(self.store()));
        let wrap = || self.new_wrapper(Kind::Exception(exception, stack), Some(prototype));
        self.held(key).map_or_else(|| Ok(self.hold(key, wrap()?)), Ok)
    }

    /// A proxy, since no class of QuickJS's can refuse all that a struct or an array must.
    pub fn wrap_object(&self, object: AnyRef) -> Result<Value<'js>> {
        let key = Key::Object(object.id(self.store()));
        if let Some(proxy) = self.held(key) {
            return Ok(proxy);
        }
        let (ctx, target) =
            (quickjs::raw(&self.ctx), self.new_wrapper(Kind::Object(object), None)?);
        // SAFETY: the values are borrowed for the calls, and the result is ours.
        let proxy = unsafe {
            qjs::JS_PreventExtensions(ctx, target.as_raw());
            quickjs::own(
                &self.ctx,
                qjs::JS_NewProxy(ctx, target.as_raw(), self.known("opaque").as_raw()),
            )
        };
        Ok(self.hold(key, proxy?))
    }

    /// Defines the handler of those proxies.
    pub fn define_opaque_objects(&self) -> Result<()> {
        fn refuse<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
            Ok(Value::new_bool(call.ctx.clone(), false))
        }
        fn throw<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
            Err(call.type_error("a WebAssembly struct or array has no properties"))
        }
        let handler = Object::new_proto(self.ctx.clone(), None)?;
        for trap in ["defineProperty", "preventExtensions", "setPrototypeOf"] {
            handler.set(trap, self.native(trap, 0, refuse, Vec::new())?)?;
        }
        for trap in ["set", "deleteProperty"] {
            handler.set(trap, self.native(trap, 0, throw, Vec::new())?)?;
        }
        self.make_known("opaque", handler);
        Ok(())
    }
}
