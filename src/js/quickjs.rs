//! What QuickJS has and `rquickjs` does not wrap.

use std::mem::MaybeUninit;
use std::slice;

use rquickjs::{Ctx, Error, Object, Result, Value, qjs};

// Before GCC 13, QuickJS's atomics of one and two bytes are library calls on RISC-V.
#[cfg(target_arch = "riscv64")]
#[link(name = "atomic")]
unsafe extern "C" {}

/// Makes a struct with the one lifetime `'js` a class that scripts cannot name.
macro_rules! hidden_class {
    ($name:ident $(, $($item:item)*)?) => {
        // SAFETY: the only lifetime is that of the JavaScript values inside.
        unsafe impl<'js> rquickjs::JsLifetime<'js> for $name<'js> {
            type Changed<'to> = $name<'to>;
        }

        impl<'js> rquickjs::class::JsClass<'js> for $name<'js> {
            const NAME: &'static str = stringify!($name);
            type Mutable = rquickjs::class::Readable;

            fn prototype(_: &rquickjs::Ctx<'js>) -> rquickjs::Result<Option<rquickjs::Object<'js>>> {
                Ok(None)
            }

            fn constructor(_: &rquickjs::Ctx<'js>) -> rquickjs::Result<Option<rquickjs::Constructor<'js>>> {
                Ok(None)
            }

            $($($item)*)?
        }
    };
}
pub(super) use hidden_class;

#[inline]
pub fn raw(ctx: &Ctx<'_>) -> *mut qjs::JSContext {
    ctx.as_raw().as_ptr()
}

pub fn runtime(ctx: &Ctx<'_>) -> *mut qjs::JSRuntime {
    // SAFETY: the context is alive.
    unsafe { qjs::JS_GetRuntime(raw(ctx)) }
}

/// Takes what a function of QuickJS has returned.
///
/// # Safety
/// `value` must be of the context's runtime, and the caller's to give away.
#[inline]
pub unsafe fn own<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> Result<Value<'js>> {
    // SAFETY: the caller's promise.
    unsafe {
        if qjs::JS_IsException(value) {
            return Err(Error::Exception);
        }
        Ok(Value::from_raw(ctx.clone(), value))
    }
}

/// # Safety
/// `value` must be a live value of the context's runtime.
pub unsafe fn share<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> Value<'js> {
    // SAFETY: the caller's promise.
    unsafe { Value::from_raw(ctx.clone(), qjs::JS_DupValue(raw(ctx), value)) }
}

/// Runs a function of QuickJS that writes its answer, and returns a negative number if it throws.
#[inline]
pub fn answer<T: Default>(ask: impl FnOnce(*mut T) -> i32) -> Option<T> {
    let mut answer = T::default();
    (ask(&raw mut answer) >= 0).then_some(answer)
}

/// The length of a string.
pub fn length(string: &Value<'_>) -> usize {
    // SAFETY: the value is borrowed for the call.
    let length = answer(|to| unsafe { qjs::JS_GetLength(raw(string.ctx()), string.as_raw(), to) });
    length.unwrap_or_default() as usize
}

pub fn call<'js>(
    function: &Value<'js>,
    this: &Value<'js>,
    arguments: &[Value<'js>],
) -> Result<Value<'js>> {
    let mut arguments: smallvec::SmallVec<[_; 8]> = arguments.iter().map(Value::as_raw).collect();
    let (ctx, count) = (function.ctx(), arguments.len() as i32);
    // SAFETY: the values are borrowed for the call.
    unsafe {
        own(
            ctx,
            qjs::JS_Call(raw(ctx), function.as_raw(), this.as_raw(), count, arguments.as_mut_ptr()),
        )
    }
}

/// `Promise.resolve` or `Promise.reject`, whatever a script has done to those.
pub fn settled<'js>(value: &Value<'js>, is_rejected: bool) -> Result<Value<'js>> {
    let ctx = value.ctx();
    // SAFETY: the value is borrowed for the call.
    unsafe { own(ctx, qjs::JS_NewSettledPromise(raw(ctx), is_rejected, value.as_raw())) }
}

/// `then`, in the same way.
pub fn then<'js>(
    promise: &Value<'js>,
    fulfilled: &Value<'js>,
    rejected: &Value<'js>,
) -> Result<Value<'js>> {
    let ctx = promise.ctx();
    // SAFETY: the values are borrowed for the call.
    unsafe {
        own(
            ctx,
            qjs::JS_PromiseThen(raw(ctx), promise.as_raw(), fulfilled.as_raw(), rejected.as_raw()),
        )
    }
}

/// An own data property, found without running any script. A proxy has none.
pub fn own_property<'js>(object: &Value<'js>, key: &Value<'js>) -> Option<Value<'js>> {
    if !object.is_object() || object.is_proxy() {
        return None;
    }
    let (ctx, mut found) = (object.ctx(), MaybeUninit::uninit());
    // SAFETY: the descriptor is filled in if there is a property, and its three values are then ours.
    unsafe {
        let atom = qjs::JS_ValueToAtom(raw(ctx), key.as_raw());
        let status = qjs::JS_GetOwnProperty(raw(ctx), found.as_mut_ptr(), object.as_raw(), atom);
        qjs::JS_FreeAtom(raw(ctx), atom);
        let found = (status > 0).then(|| found.assume_init())?;
        let [value, ..] = [found.value, found.getter, found.setter].map(|value| own(ctx, value));
        value.ok()
    }
}

/// The name of an object's class within QuickJS.
pub fn class_name(value: &Value<'_>) -> Option<String> {
    let ctx = value.as_object()?.ctx();
    // SAFETY: the value is borrowed for the call, and the atom and the string are ours.
    unsafe {
        let atom = qjs::JS_GetClassName(runtime(ctx), qjs::JS_GetClassID(value.as_raw()));
        let name = own(ctx, qjs::JS_AtomToString(raw(ctx), atom));
        qjs::JS_FreeAtom(raw(ctx), atom);
        name.ok()?.get().ok()
    }
}

/// The object at a path such as `Error.prototype`.
pub fn global<'js>(ctx: &Ctx<'js>, path: &str) -> Result<Object<'js>> {
    path.split('.').try_fold(ctx.globals(), |object, name| object.get(name))
}

/// Runs `read` on the bytes of a buffer or of a view of one, of which a detached one has none. It must
/// run no script.
pub fn with_bytes<R>(source: &Value<'_>, read: impl FnOnce(&[u8]) -> R) -> Option<R> {
    let (ctx, object) = (source.ctx(), source.as_object()?);
    let (mut start, mut length, mut size) = (0, qjs::size_t::MAX, 0);
    // SAFETY: the values are borrowed for each call, and the bytes stay until a script runs.
    unsafe {
        let is_known =
            qjs::JS_IsArrayBuffer(source.as_raw()) || qjs::JS_IsDataView(source.as_raw());
        let is_typed = qjs::JS_GetTypedArrayType(source.as_raw()) >= 0;
        let buffer = if is_typed {
            let (start, length) = (&raw mut start, &raw mut length);
            own(
                ctx,
                qjs::JS_GetTypedArrayBuffer(
                    raw(ctx),
                    source.as_raw(),
                    start,
                    length,
                    &raw mut size,
                ),
            )
        } else if qjs::JS_IsDataView(source.as_raw()) {
            object.get("byteOffset").and_then(|offset| {
                (start, length) = (offset, object.get("byteLength")?);
                object.get("buffer")
            })
        } else {
            Ok(source.clone())
        };
        let data = buffer
            .as_ref()
            .map(|buffer| qjs::JS_GetArrayBuffer(raw(ctx), &raw mut size, buffer.as_raw()));
        let Some(data) = data.ok().filter(|data| !data.is_null()) else {
            ctx.catch();
            return (is_known || is_typed).then(|| read(&[]));
        };
        let bytes =
            slice::from_raw_parts(data, size as usize).get(start as usize..).unwrap_or_default();
        Some(read(&bytes[..bytes.len().min(length as usize)]))
    }
}

/// A script chooses the size, which may be most of a 32-bit address space.
pub fn copy_of(bytes: &[u8]) -> std::result::Result<Vec<u8>, std::collections::TryReserveError> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.len())?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}
