//! What the native functions of the `host` object have in common.

use std::fmt::Display;
use std::path::Path;

use rquickjs::context::EvalOptions;
use rquickjs::function::IntoJsFunc;
use rquickjs::{
    Coerced, Ctx, Error, Exception, FromJs, Function, Object, Result, TypedArray, Value, qjs,
};

use crate::input;

pub fn define<'js, P>(
    host: &Object<'js>,
    name: &str,
    body: impl IntoJsFunc<'js, P> + 'js,
) -> Result<()> {
    host.set(name, Function::new(host.ctx().clone(), body)?.with_name(name)?)
}

/// Any value as text, with U+FFFD for each lone surrogate.
pub struct Text(pub String);

impl<'js> FromJs<'js> for Text {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let string = value.get::<Coerced<rquickjs::String<'js>>>()?.0.to_cstring()?;
        // A surrogate comes as three bytes that are no UTF-8, of which only the first is this.
        let replacement = |invalid: &[u8]| if invalid == [0xed] { "\u{fffd}" } else { "" };
        let pieces = string.as_bytes().utf8_chunks();
        Ok(Self(pieces.flat_map(|piece| [piece.valid(), replacement(piece.invalid())]).collect()))
    }
}

/// Lends the bytes of an array to `work`, which must run no script.
pub fn with_bytes<R>(array: &TypedArray<'_, u8>, work: impl FnOnce(&mut [u8]) -> R) -> R {
    // SAFETY: the bytes stay until a script runs, and no other thread has them.
    work(array.as_raw().map_or(&mut [], |mut bytes| unsafe { bytes.as_mut() }))
}

pub fn fail(ctx: &Ctx<'_>, place: impl Display, cause: impl Display) -> Error {
    Exception::throw_message(ctx, &format!("{place}: {cause}"))
}

pub fn read_source(ctx: &Ctx<'_>, path: &str) -> Result<String> {
    input::read_text(Path::new(path)).map_err(|error| fail(ctx, path, error))
}

pub fn script<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> Result<Value<'js>> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(name.into()));
    ctx.eval_with_options(source, options)
}

/// Throws what no script can catch.
pub fn stop(ctx: &Ctx<'_>, message: &str) -> Error {
    let throw = |error: Exception<'_>| {
        // SAFETY: the value is borrowed for the call.
        unsafe { qjs::JS_SetUncatchableError(ctx.as_raw().as_ptr(), error.as_raw()) };
        error.throw()
    };
    Exception::from_message(ctx.clone(), message).map_or_else(|error| error, throw)
}
