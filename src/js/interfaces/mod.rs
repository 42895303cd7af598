//! The `WebAssembly` namespace, with a file for each of its interfaces.

mod exception;
mod global;
mod instance;
mod memory;
mod module;
mod table;

use rquickjs::{Object, Result, Value};

use super::errors::define_error_classes;
use super::idl::Call;
use super::members::Members;
use super::realm::Realm;
use super::wrapper::Kind;
use crate::{Extern, ValType};

const VALUE_TYPES: [(&str, ValType); 7] = [
    ("i32", ValType::I32),
    ("i64", ValType::I64),
    ("f32", ValType::F32),
    ("f64", ValType::F64),
    ("v128", ValType::V128),
    ("externref", ValType::EXTERNREF),
    ("anyfunc", ValType::FUNCREF),
];

pub fn namespace<'js>(realm: &Realm<'js>) -> Result<Object<'js>> {
    let namespace = Members::tagged(realm, "WebAssembly")?;
    define_error_classes(&namespace)?;
    module::define(&namespace)?;
    instance::define(&namespace)?;
    memory::define(&namespace)?;
    table::define(&namespace)?;
    global::define(&namespace)?;
    exception::define(&namespace)?;
    namespace.interface("Suspending", 1, suspending)?;
    namespace.method("promising", 1, promising)?;
    realm.define_opaque_objects()?;
    Ok(namespace.object)
}

fn suspending<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let function = Some(call.argument(0)).filter(Value::is_function);
    let function = function.ok_or_else(|| call.refuse("expected a function"))?;
    call.new_wrapper(Kind::Suspending(function), Some(call.prototype()?))
}

fn promising<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let func = call.item_of(&call.argument(0)).and_then(Extern::into_func);
    let func =
        func.ok_or_else(|| call.refuse("expected a function that WebAssembly has exported"))?;
    call.export_promising(func, call.argument(0))
}
