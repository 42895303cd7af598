//! `Table`.

use rquickjs::{Result, Value};

use crate::js::idl::Call;
use crate::js::members::Members;
use crate::{ErrorKind, Extern, Ref, RefType, Table, TableType, ValType};

pub fn define(namespace: &Members<'_, '_>) -> Result<()> {
    let (prototype, _) = namespace.interface("Table", 1, construct)?;
    prototype.method("grow", 1, grow)?.method("get", 1, get)?.method("set", 1, set)?;
    prototype.attribute(("get length", length), None).map(drop)
}

fn this(call: &Call<'_, '_>) -> Result<(Table, TableType)> {
    let table = call.unwrap_item(&call.this(), "Table", Extern::into_table)?;
    Ok((table, table.ty(call.store())))
}

/// The element that was given, or else the default.
fn element<'js>(call: &Call<'_, 'js>, value: Option<Value<'js>>, ty: &RefType) -> Result<Ref> {
    let ty = ValType::from(ty.clone());
    let value = value.map_or_else(|| call.default_value(&ty), |value| call.to_wasm(&value, &ty))?;
    Ok(value.reference().expect("it is of the elements' type"))
}

fn construct<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let descriptor = call.argument(0);
    let kinds = [("externref", RefType::EXTERNREF), ("anyfunc", RefType::FUNCREF)];
    let kind = call.choice(&call.required_member(&descriptor, "element")?, &kinds)?;
    let is_64 = call.is_64(&descriptor)?;
    let (initial, maximum) = call.limits(&descriptor, is_64)?;
    let (first, prototype) = (element(call, call.optional(1), &kind)?, call.prototype()?);
    let ty = match is_64 {
        true => TableType::new64(kind, initial, maximum),
        false => TableType::new(kind, initial as u32, maximum.map(|length| length as u32)),
    };
    let table = call.allocate(|| Ok(Table::new(call.store(), ty.clone(), first.clone())))?;
    call.wrap_new_item(table.into(), prototype)
}

fn length<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (_, ty) = this(call)?;
    call.address_value(ty.minimum(), ty.is_64())
}

fn grow<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (table, ty) = this(call)?;
    let delta = call.address(&call.argument(0), ty.is_64())?;
    let value = element(call, call.params.arg(1), ty.element())?;
    call.address_value(call.or_raise(table.grow(call.store(), delta, value))?, ty.is_64())
}

/// The table, and the index that is the first argument.
fn place(call: &Call<'_, '_>) -> Result<(Table, TableType, u64)> {
    call.collect_if_due();
    let (table, ty) = this(call)?;
    call.check_crosses(&ty.element().clone().into())?;
    let index = call.address(&call.argument(0), ty.is_64())?;
    Ok((table, ty, index))
}

fn get<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (table, _, index) = place(call)?;
    let element = table.get(call.store(), index).ok_or_else(|| ErrorKind::OutOfBounds.into());
    call.to_js(call.or_raise(element)?.into())
}

fn set<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (table, ty, index) = place(call)?;
    let value = element(call, call.params.arg(1), ty.element())?;
    call.or_raise(table.set(call.store(), index, value))?;
    Ok(call.undefined())
}
