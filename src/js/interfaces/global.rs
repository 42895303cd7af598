//! `Global`.

use rquickjs::{Result, Value};

use super::VALUE_TYPES;
use crate::js::idl::Call;
use crate::js::members::Members;
use crate::{Extern, Global, GlobalType, Mutability};

pub fn define(namespace: &Members<'_, '_>) -> Result<()> {
    let (prototype, _) = namespace.interface("Global", 1, construct)?;
    prototype
        .method("valueOf", 0, get)?
        .attribute(("get value", get), Some(("set value", set)))
        .map(drop)
}

fn this(call: &Call<'_, '_>) -> Result<(Global, GlobalType)> {
    call.collect_if_due();
    let global = call.unwrap_item(&call.this(), "Global", Extern::into_global)?;
    let ty = global.ty(call.store());
    call.check_crosses(ty.content())?;
    Ok((global, ty))
}

fn construct<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    call.collect_if_due();
    let descriptor = call.argument(0);
    let mutability =
        if call.switch(&descriptor, "mutable")? { Mutability::Var } else { Mutability::Const };
    let ty = call.choice(&call.required_member(&descriptor, "value")?, &VALUE_TYPES)?;
    call.check_crosses(&ty)?;
    let value = call
        .optional(1)
        .map_or_else(|| call.default_value(&ty), |value| call.to_wasm(&value, &ty))?;
    let prototype = call.prototype()?;
    let global =
        call.or_raise(Global::new(call.store(), GlobalType::new(ty, mutability), value))?;
    call.wrap_new_item(global.into(), prototype)
}

fn get<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    call.to_js(this(call)?.0.get(call.store()))
}

fn set<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (global, ty) = this(call)?;
    if ty.mutability() == Mutability::Const {
        return Err(call.refuse("the global is immutable"));
    }
    let value = call.to_wasm(&call.argument(0), ty.content())?;
    call.or_raise(global.set(call.store(), value))?;
    Ok(call.undefined())
}
