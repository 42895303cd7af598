//! `Instance` and `instantiate`.
//!
//! The imports are first read, which runs scripts, and only then made into items, which runs none. So no
//! collection can come between an item and the instance that keeps it.

use rquickjs::object::Property;
use rquickjs::{IntoJs, Object, Result, Value, qjs};

use super::module::{self, Source, Supplied};
use crate::js::idl::Call;
use crate::js::members::Members;
use crate::js::quickjs;
use crate::js::wrapper::{Compiled, Kind};
use crate::{Extern, ExternType, Global, GlobalType, ImportType, Instance, Mutability, ValType};

pub fn define(namespace: &Members<'_, '_>) -> Result<()> {
    namespace.method("instantiate", 1, instantiate)?;
    namespace
        .interface("Instance", 1, construct)?
        .0
        .attribute(("get exports", exports), None)
        .map(drop)
}

fn exports<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    call.unwrap(&call.this(), "Instance", |kind| {
        if let Kind::Instance(exports) = kind { Some(exports) } else { None }
    })
}

fn import_object<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let is_fit = |imports: &Value<'js>| imports.is_undefined() || imports.is_object();
    Some(call.argument(1))
        .filter(is_fit)
        .ok_or_else(|| call.refuse("the imports must be an object"))
}

fn construct<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (compiled, imports) = (module::unwrap(call, &call.argument(0))?, import_object(call)?);
    let prototype = call.prototype()?;
    new_instance(call, &compiled, &read_imports(call, &compiled, &imports)?, prototype)
}

fn instantiate<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    /// It has captured the module and the values of its imports.
    fn from_module<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
        let compiled = module::unwrap(call, &call.captured[0])?;
        new_instance(call, &compiled, &call.captured[1..], call.known("Instance"))
    }
    /// It has captured the import object, and is given the module.
    fn from_bytes<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
        let compiled = module::unwrap(call, &call.argument(0))?;
        let values = read_imports(call, &compiled, &call.captured[0])?;
        let instance = new_instance(call, &compiled, &values, call.known("Instance"))?;
        call.record([("module", call.argument(0)), ("instance", instance)])
    }
    call.promised(|| {
        let (first, imports) = (call.argument(0), import_object(call)?);
        let (promise, next) = if let Some(Kind::Module(compiled)) = call.kind_of(&first) {
            let captured = [vec![first], read_imports(call, &compiled, &imports)?].concat();
            (
                quickjs::settled(&call.undefined(), false)?,
                call.native(call.name, 0, from_module, captured)?,
            )
        } else {
            let module = Source::of(call, &call.argument(2))?.promise(call)?;
            (module, call.native(call.name, 1, from_bytes, vec![imports])?)
        };
        quickjs::then(&promise, &next, &call.undefined())
    })
}

fn link_error(
    call: &Call<'_, '_>,
    import: &ImportType<'_>,
    why: impl std::fmt::Display,
) -> rquickjs::Error {
    call.throw("LinkError", format_args!("import {:?}.{:?}: {why}", import.module(), import.name()))
}

/// A value of the right kind for each import. That of a builtin is `undefined`.
fn read_imports<'js>(
    call: &Call<'_, 'js>,
    compiled: &Compiled,
    imports: &Value<'js>,
) -> Result<Vec<Value<'js>>> {
    let read = |import: ImportType<'_>| {
        match compiled.supplied(&import) {
            Some(Supplied::Builtin(_)) => return Ok(call.undefined()),
            Some(Supplied::Constant) => return import.name().into_js(&call.ctx),
            None => {}
        }
        let imports = imports
            .as_object()
            .ok_or_else(|| call.refuse("the module has imports, and none are given"))?;
        let namespace = imports.get::<_, Value<'js>>(import.module())?.into_object();
        let missing =
            || call.refuse(format_args!("the imports have no object {:?}", import.module()));
        let value: Value<'js> = namespace.ok_or_else(missing)?.get(import.name())?;
        let (fits, expected) = match (import.ty(), call.kind_of(&value)) {
            (ExternType::Func(_), kind) => {
                (value.is_function() || matches!(kind, Some(Kind::Suspending(_))), "a function")
            }
            (ExternType::Global(_), Some(Kind::Item(Extern::Global(_)))) => return Ok(value),
            (ExternType::Global(ty), _) => match ty.content() {
                ValType::I64 => (value.is_big_int(), "a BigInt or a WebAssembly.Global"),
                ValType::I32 | ValType::F32 | ValType::F64 => {
                    (value.is_number(), "a number or a WebAssembly.Global")
                }
                ValType::V128 => (false, "a WebAssembly.Global"),
                ValType::Ref(_) => return Ok(value),
            },
            (ExternType::Memory(_), kind) => {
                (matches!(kind, Some(Kind::Item(Extern::Memory(_)))), "a WebAssembly.Memory")
            }
            (ExternType::Table(_), kind) => {
                (matches!(kind, Some(Kind::Item(Extern::Table(_)))), "a WebAssembly.Table")
            }
            (ExternType::Tag(_), kind) => {
                (matches!(kind, Some(Kind::Item(Extern::Tag(_)))), "a WebAssembly.Tag")
            }
        };
        if fits {
            Ok(value)
        } else {
            Err(link_error(call, &import, format_args!("expected {expected}")))
        }
    };
    compiled.module.imports().map(read).collect()
}

fn make_items<'js>(
    call: &Call<'_, 'js>,
    compiled: &Compiled,
    values: &[Value<'js>],
) -> Result<Vec<Extern>> {
    let mut function_indices = 0..;
    let make = |(import, value): (ImportType<'_>, &Value<'js>)| {
        Ok(match (import.ty(), call.kind_of(value)) {
            (ExternType::Func(ty), kind) => {
                let index = function_indices.next().unwrap_or_default();
                match (compiled.supplied(&import), kind) {
                    (Some(Supplied::Builtin(builtin)), _) => {
                        call.hold_import(builtin.into_func(call), value, index)?.into()
                    }
                    (_, Some(Kind::Item(func))) => func,
                    (_, Some(Kind::Suspending(function))) => {
                        call.import_suspending(&function, ty, index)?.into()
                    }
                    _ => call.import(value, ty, index)?.into(),
                }
            }
            (ExternType::Global(ty), kind)
                if !matches!(kind, Some(Kind::Item(Extern::Global(_)))) =>
            {
                let constant = call.to_wasm(value, ty.content()).or_else(|error| {
                    call.catch(error)?;
                    Err(link_error(
                        call,
                        &import,
                        format_args!("expected a value of type {}", ty.content()),
                    ))
                })?;
                let ty = GlobalType::new(ty.content().clone(), Mutability::Const);
                call.or_raise(Global::new(call.store(), ty, constant))?.into()
            }
            _ => call.item_of(value).expect("its kind was checked"),
        })
    };
    compiled.module.imports().zip(values).map(make).collect()
}

fn new_instance<'js>(
    call: &Call<'_, 'js>,
    compiled: &Compiled,
    imports: &[Value<'js>],
    prototype: Object<'js>,
) -> Result<Value<'js>> {
    let make =
        || Ok(Instance::new(call.store(), &compiled.module, &make_items(call, compiled, imports)?));
    let instance = call.allocate(make)?;
    let exports = Object::new_proto(call.ctx.clone(), None)?;
    for (name, item) in instance.exports(call.store()) {
        exports.prop(name, Property::from(call.wrap_item(item)?).enumerable())?;
    }
    // SAFETY: the value is borrowed for the call.
    unsafe { qjs::JS_PreventExtensions(quickjs::raw(&call.ctx), exports.as_raw()) };
    call.new_wrapper(Kind::Instance(exports.into_value()), Some(prototype))
}
