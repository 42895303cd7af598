//! Errors and exceptions on their way between the two languages.
//!
//! What a guest may catch travels through it as an exception. Anything else stays pending in QuickJS
//! while the guest unwinds, as it does for a trap.

use std::fmt::Display;

use rquickjs::atom::PredefinedAtom;
use rquickjs::object::Property;
use rquickjs::{Error, Object, Result, Value, qjs};

use super::idl::Call;
use super::members::Members;
use super::quickjs;
use super::realm::Realm;
use super::wrapper::Kind;
use crate::{ErrorKind, ExnRef, Trap, ValType};

/// Ends a guest while QuickJS has an exception pending.
#[derive(Debug, thiserror::Error)]
#[error("a JavaScript exception is pending")]
struct Pending;

pub fn define_error_classes<'js>(namespace: &Members<'_, 'js>) -> Result<()> {
    fn construct<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
        let target =
            if call.params.is_constructor() { call.this() } else { call.params.function() };
        let arguments = [call.argument(0), call.argument(1)];
        let (ctx, base) = (quickjs::raw(&call.ctx), call.known("Error"));
        let mut raw = arguments.each_ref().map(Value::as_raw);
        // SAFETY: the values are borrowed for the call, and the result is ours.
        unsafe {
            quickjs::own(
                &call.ctx,
                qjs::JS_CallConstructor2(ctx, base.as_raw(), target.as_raw(), 2, raw.as_mut_ptr()),
            )
        }
    }
    let realm = namespace.realm;
    for name in ["CompileError", "LinkError", "RuntimeError", "SuspendError"] {
        let prototype =
            Object::new_proto(realm.ctx.clone(), Some(&realm.known("Error.prototype")))?;
        let constructor = namespace.constructor(
            name,
            realm.native(name, 1, construct, Vec::new())?,
            &prototype,
        )?;
        constructor.set_prototype(Some(&realm.known("Error")))?;
        for (key, text) in [(PredefinedAtom::Name, name), (PredefinedAtom::Message, "")] {
            prototype.prop(key, Property::from(text).writable().configurable())?;
        }
    }
    Ok(())
}

impl<'js> Realm<'js> {
    /// Calls no constructor, so that it works at the very end of the stack.
    pub fn new_error(&self, prototype: &str, message: impl Display) -> Result<Object<'js>> {
        // SAFETY: the result is ours.
        let error = unsafe { quickjs::own(&self.ctx, qjs::JS_NewError(quickjs::raw(&self.ctx))) };
        let error = Object::from_value(error?)?;
        error.set_prototype(Some(&self.known(prototype)))?;
        error.prop(
            PredefinedAtom::Message,
            Property::from(message.to_string()).writable().configurable(),
        )?;
        Ok(error)
    }

    #[cold]
    pub fn throw(&self, prototype: &str, message: impl Display) -> Error {
        self.throw_value(self.new_error(prototype, message).map(Object::into_value))
    }

    fn throw_value(&self, value: Result<Value<'js>>) -> Error {
        value.map_or_else(|error| error, |value| self.ctx.throw(value))
    }

    pub fn type_error(&self, message: impl Display) -> Error {
        self.throw("TypeError.prototype", message)
    }

    pub fn range_error(&self, message: impl Display) -> Error {
        self.throw("RangeError.prototype", message)
    }

    /// Throws a `RuntimeError` that no guest can catch.
    pub fn trap(&self, message: impl Display) -> Error {
        self.throw_value(self.new_trap("RuntimeError", message))
    }

    fn new_trap(&self, prototype: &str, message: impl Display) -> Result<Value<'js>> {
        let error = self.new_error(prototype, message)?;
        error.prop(self.secret.clone(), Property::from(true))?;
        Ok(error.into_value())
    }

    /// Makes sure that QuickJS has `error` pending, as it has not one of `rquickjs`'s own.
    pub fn make_pending(&self, error: Error) {
        if !error.is_exception() {
            self.type_error(error);
        }
    }

    /// Takes what was thrown, unless a script could not catch it.
    pub fn catch(&self, error: Error) -> Result<Value<'js>> {
        self.make_pending(error);
        let thrown = self.ctx.catch();
        if thrown.is_uncatchable_error() { Err(self.ctx.throw(thrown)) } else { Ok(thrown) }
    }

    pub fn or_raise<T>(&self, result: crate::Result<T>) -> Result<T> {
        result.map_err(|error| self.raise(&error))
    }

    /// Throws in JavaScript what has ended a call into the store.
    #[cold]
    pub fn raise(&self, error: &crate::Error) -> Error {
        if error.is::<Pending>() {
            return Error::Exception;
        }
        self.trapped_at.set(error.backtrace().cloned());
        let thrown = match error.kind() {
            ErrorKind::Exception(exception) => self.exception_to_js(exception),
            ErrorKind::Trap(Trap::Interrupted | Trap::OutOfFuel) => self.new_stop(error),
            ErrorKind::Trap(Trap::StackOverflow) => {
                self.new_trap("RangeError.prototype", "Maximum call stack size exceeded")
            }
            ErrorKind::Trap(_) => self.new_trap("RuntimeError", error),
            kind => self.new_error(class_of(kind), error).map(Object::into_value),
        };
        self.trapped_at.take();
        self.throw_value(thrown)
    }

    fn new_stop(&self, error: &crate::Error) -> Result<Value<'js>> {
        // The trap has used the request up, and JavaScript has yet to see it.
        if error.trap() == Some(Trap::Interrupted) {
            self.interrupt.interrupt();
        }
        let stop = self.new_trap("RuntimeError", error)?;
        // SAFETY: the value is borrowed for the call.
        unsafe { qjs::JS_SetUncatchableError(quickjs::raw(&self.ctx), stop.as_raw()) };
        Ok(stop)
    }

    fn exception_to_js(&self, exception: &ExnRef) -> Result<Value<'js>> {
        if exception.tag(self.store()) == self.js_tag {
            return self.to_js(exception.values(self.store()).remove(0));
        }
        self.wrap_exception(exception.clone(), self.undefined(), self.known("Exception"))
    }

    /// What a host function returns when JavaScript has thrown.
    #[cold]
    pub fn to_guest(&self, error: Error) -> crate::Error {
        let Ok(thrown) = self.catch(error) else { return Pending.into() };
        if thrown.is_error() && quickjs::own_property(&thrown, &self.secret).is_some() {
            self.ctx.throw(thrown);
            return Pending.into();
        }
        if let Some(Kind::Exception(exception, _)) = self.kind_of(&thrown) {
            return exception.into();
        }
        match self.to_wasm(&thrown, &ValType::EXTERNREF) {
            Ok(value) => ExnRef::new(self.store(), &self.js_tag, &[value])
                .map_or_else(|error| error, Into::into),
            Err(_) => Pending.into(),
        }
    }
}

fn class_of(kind: &ErrorKind) -> &'static str {
    match kind {
        ErrorKind::Module(_) => "CompileError",
        ErrorKind::Link(_) => "LinkError",
        ErrorKind::CannotSuspend => "SuspendError",
        ErrorKind::Limit(_)
        | ErrorKind::OutOfMemory { .. }
        | ErrorKind::PastMaximum
        | ErrorKind::OutOfBounds => "RangeError.prototype",
        _ => "TypeError.prototype",
    }
}
