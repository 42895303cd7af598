//! `Memory`.

use rquickjs::{Result, Value};

use crate::js::idl::Call;
use crate::js::members::Members;
use crate::{ErrorKind, Extern, Memory, MemoryType};

pub fn define(namespace: &Members<'_, '_>) -> Result<()> {
    let (prototype, _) = namespace.interface("Memory", 1, construct)?;
    prototype.method("grow", 1, grow)?;
    prototype.method("toFixedLengthBuffer", 0, |call| call.buffer(this(call)?, Some(false)))?;
    prototype.method("toResizableBuffer", 0, to_resizable_buffer)?;
    prototype.attribute(("get buffer", |call| call.buffer(this(call)?, None)), None).map(drop)
}

fn this(call: &Call<'_, '_>) -> Result<Memory> {
    call.unwrap_item(&call.this(), "Memory", Extern::into_memory)
}

fn construct<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let descriptor = call.argument(0);
    let is_64 = call.is_64(&descriptor)?;
    let (initial, maximum) = call.limits(&descriptor, is_64)?;
    let is_shared = call.switch(&descriptor, "shared")?;
    if is_shared && maximum.is_none() {
        return Err(call.refuse("a shared memory needs a `maximum`"));
    }
    let ty = match is_64 {
        true => MemoryType::new64(initial, maximum),
        false => MemoryType::new(initial as u32, maximum.map(|pages| pages as u32)),
    };
    let (ty, prototype) = (ty.with_shared(is_shared), call.prototype()?);
    let memory = call.allocate(|| match Memory::new(call.store(), ty.clone()) {
        Err(error) if matches!(error.kind(), ErrorKind::TypeMismatch(_)) => {
            Err(call.range_error(error))
        }
        outcome => Ok(outcome),
    })?;
    call.wrap_new_item(memory.into(), prototype)
}

fn grow<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let memory = this(call)?;
    let is_64 = memory.ty(call.store()).is_64();
    let delta = call.address(&call.argument(0), is_64)?;
    call.address_value(call.allocate(|| Ok(memory.grow(call.store(), delta)))?, is_64)
}

fn to_resizable_buffer<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let memory = this(call)?;
    if memory.ty(call.store()).maximum().is_none() {
        return Err(call.refuse("the memory has no maximum size"));
    }
    call.buffer(memory, Some(true))
}
