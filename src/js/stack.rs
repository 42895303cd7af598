//! Stacks with the frames of both languages, in V8's form.
//!
//! QuickJS asks `Error.prepareStackTrace` for each error's stack. The answer here only records the
//! frames, since a guest's take long to locate and the stack may be full. Reading `stack` makes the text.

use std::cell::RefCell;
use std::fmt::Write;

use rquickjs::class::{Trace, Tracer};
use rquickjs::object::Property;
use rquickjs::{Class, Function, IntoJs, Object, Result, Value};

use super::idl::{self, Call};
use super::members::define_accessor;
use super::quickjs::{self, hidden_class};
use super::realm::{Realm, trace_cell};
use crate::{Backtrace, Frame};

struct Recorded<'js> {
    /// QuickJS's call sites, and after the first reading the stack.
    value: RefCell<Value<'js>>,
    /// The guests' frames, until then.
    guests: RefCell<Option<Backtrace>>,
}

hidden_class!(Recorded);

impl<'js> Trace<'js> for Recorded<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        trace_cell(&self.value, tracer);
    }
}

pub fn install<'js>(realm: &Realm<'js>) -> Result<()> {
    let (error, prototype) = (realm.known("Error"), realm.known("Error.prototype"));
    let describe = quickjs::global(&realm.ctx, "Object.getOwnPropertyDescriptor")?;
    let describe = Function::from_value(describe.into_value())?;
    let stack: Object<'js> = describe.call((prototype.clone(), "stack"))?;
    let getter = realm.native("get stack", 0, read, vec![stack.get("get")?])?;
    define_accessor(&prototype, "stack", [getter, stack.get("set")?], false)?;
    let limit: Object<'js> = describe.call((error.clone(), "stackTraceLimit"))?;
    let setter = realm.native("set stackTraceLimit", 1, set_limit, vec![limit.get("set")?])?;
    define_accessor(&error, "stackTraceLimit", [limit.get("get")?, setter], false)?;
    let original = error.get("captureStackTrace")?;
    error
        .set("captureStackTrace", realm.native("captureStackTrace", 2, capture, vec![original])?)?;

    // QuickJS keeps the hook to itself, and scripts get a plain property in its place.
    let scripts_hook: Value<'js> = error.get("prepareStackTrace")?;
    error.set("prepareStackTrace", realm.native("", 2, record, Vec::new())?)?;
    error.remove("prepareStackTrace")?;
    error.prop("prepareStackTrace", Property::from(scripts_hook).writable().configurable())
}

/// QuickJS converts the limit for each error, and an object's `valueOf` would be a script that runs
/// where none may.
fn set_limit<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let limit = Some(call.argument(0)).filter(Value::is_number);
    quickjs::call(&call.captured[0], &call.this(), &[limit.unwrap_or_else(|| call.undefined())])
}

fn record<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (thrown, mut guests) = (call.argument(0), call.trapped_at.take());
    if guests.is_none() && !call.pace.is_collecting.get() {
        guests = Some(Backtrace::capture(call.store()));
    }
    let recorded = Recorded {
        value: RefCell::new(call.argument(1)),
        guests: RefCell::new(Some(guests.unwrap_or_default())),
    };
    let recorded = Class::instance(call.ctx.clone(), recorded)?.into_value();
    if thrown.is_error() {
        return Ok(recorded);
    }
    // This one has its stack as a plain property.
    if quickjs::class_name(&thrown).is_some_and(|name| name == "DOMException") {
        return call.text_of(recorded, &thrown);
    }
    call.last_thrown.replace(Some((thrown, recorded.clone())));
    Ok(recorded)
}

fn read<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    call.text_of(quickjs::call(&call.captured[0], &call.this(), &[])?, &call.this())
}

fn capture<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (target, key) = (call.argument(0), "stack".into_js(&call.ctx)?);
    quickjs::call(&call.captured[0], &call.this(), &[target.clone(), call.argument(1)])?;
    call.last_thrown.take();
    if let Some(recorded) = quickjs::own_property(&target, &key) {
        let stack = Property::from(call.text_of(recorded, &target)?).writable().configurable();
        Object::from_value(target)?.prop(key, stack)?;
    }
    Ok(call.undefined())
}

impl<'js> Realm<'js> {
    pub fn stack_of(&self, thrown: &Value<'js>) -> Result<Value<'js>> {
        let last = self.last_thrown.take().filter(|(last, _)| last.same_value(thrown));
        match (last, thrown.as_object()) {
            (Some((_, recorded)), _) => self.text_of(recorded, thrown),
            (None, Some(error)) => error.get("stack"),
            (None, None) => Ok(self.undefined()),
        }
    }

    /// The stack for what `record` has returned. Any other value is one already.
    fn text_of(&self, recorded: Value<'js>, error: &Value<'js>) -> Result<Value<'js>> {
        let Some(class) = recorded.as_object().and_then(Class::<Recorded<'js>>::from_object) else {
            return Ok(recorded);
        };
        let Recorded { value, guests } = &*class.borrow();
        if let Some(guests) = guests.take() {
            let sites = value.replace(self.undefined());
            let hook: Value<'js> = self.known("Error").get("prepareStackTrace")?;
            value.replace(match hook.is_function() {
                true => quickjs::call(&hook, &self.known("Error"), &[error.clone(), sites])?,
                false => {
                    (self.heading(error)? + &self.frames(&sites, &guests)?).into_js(&self.ctx)?
                }
            });
        }
        Ok(value.borrow().clone())
    }

    fn heading(&self, error: &Value<'js>) -> Result<String> {
        let Some(error) = error.as_object() else { return Ok("Error".into()) };
        let text = |key, default: &str| match error.get::<_, Value<'js>>(key)? {
            value if value.is_undefined() => Ok(default.to_owned()),
            value => idl::string(&value),
        };
        let parts = [text("name", "Error")?, text("message", "")?];
        Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "))
    }

    /// The frames of each call into the store stand in place of the function that has made it.
    fn frames(&self, sites: &Value<'js>, guests: &Backtrace) -> Result<String> {
        let limit: Value<'js> = self.known("Error").get("stackTraceLimit")?;
        let limit = limit.as_number().unwrap_or_default() as usize;
        let mut calls = guests.frames().chunk_by(|a, b| a.calls_above() == b.calls_above());
        let lines_of =
            |frames: &[Frame]| frames.iter().take(limit).map(guest_line).collect::<String>();
        let mut text = String::new();
        for site in sites.get::<Vec<Object<'js>>>()? {
            let ask = |method| quickjs::call(&site.get(method)?, &site, &[]);
            let enters_store = quickjs::own_property(&ask("getFunction")?, &self.secret).is_some();
            if enters_store {
                text.extend(calls.next().map(lines_of));
                continue;
            }
            let (name, file) = (ask("getFunctionName")?, ask("getFileName")?);
            let [line, column] = [ask("getLineNumber")?, ask("getColumnNumber")?]
                .map(|n| n.as_int().unwrap_or_default());
            let place = if file.is_string() {
                format!("{}:{line}:{column}", idl::string(&file)?)
            } else {
                "native".into()
            };
            let name = name.as_string().map(|name| name.to_string_lossy()).transpose()?;
            text += &frame_line(name.filter(|name| name != "<eval>").as_deref(), &place);
        }
        text.extend(calls.map(lines_of));
        Ok(text)
    }
}

fn guest_line(frame: &Frame) -> String {
    let text = |name: &str| name.escape_debug().to_string();
    let mut place = format!("wasm://wasm/{}", frame.module_name().map(text).unwrap_or_default());
    _ = write!(place, ":wasm-function[{}]:{:#x}", frame.func_index(), frame.module_offset());
    frame_line(frame.func_name().map(text).as_deref(), &place)
}

fn frame_line(name: Option<&str>, place: &str) -> String {
    name.map_or_else(|| format!("\n    at {place}"), |name| format!("\n    at {name} ({place})"))
}
