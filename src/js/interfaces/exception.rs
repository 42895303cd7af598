//! `Tag`, `JSTag` and `Exception`.

use rquickjs::{IntoJs, Object, Result, Value};

use super::VALUE_TYPES;
use crate::js::idl::Call;
use crate::js::members::Members;
use crate::js::wrapper::Kind;
use crate::{ExnRef, Extern, FuncType, Tag, TagType};

/// As many as a module's own tags can have.
const MOST_PARAMETERS: usize = 1000;

pub fn define(namespace: &Members<'_, '_>) -> Result<()> {
    namespace.interface("Tag", 1, construct_tag)?;
    let realm = namespace.realm;
    realm.make_known("JSTag", Object::from_value(realm.wrap_item(realm.js_tag.into())?)?);
    namespace.attribute(("get JSTag", |call| Ok(call.known("JSTag").into_value())), None)?;
    let (prototype, _) = namespace.interface("Exception", 2, construct)?;
    prototype.method("getArg", 2, get_arg)?.method("is", 1, is)?;
    prototype.attribute(("get stack", |call| Ok(this(call)?.1)), None).map(drop)
}

fn construct_tag<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    call.collect_if_due();
    let names = call.sequence(&call.required_member(&call.argument(0), "parameters")?)?;
    if names.len() > MOST_PARAMETERS {
        return Err(call.refuse(format_args!("a tag has at most {MOST_PARAMETERS} parameters")));
    }
    let params: Vec<_> =
        names.iter().map(|name| call.choice(name, &VALUE_TYPES)).collect::<Result<_>>()?;
    let (ty, prototype) =
        (TagType::new(FuncType::new(&call.engine, params, [])), call.prototype()?);
    call.wrap_new_item(call.or_raise(Tag::new(call.store(), &ty))?.into(), prototype)
}

fn this<'js>(call: &Call<'_, 'js>) -> Result<(ExnRef, Value<'js>)> {
    let pick = |kind| {
        if let Kind::Exception(exception, stack) = kind { Some((exception, stack)) } else { None }
    };
    call.unwrap(&call.this(), "Exception", pick)
}

/// The first argument.
fn tag(call: &Call<'_, '_>) -> Result<Tag> {
    call.unwrap_item(&call.argument(0), "Tag", Extern::into_tag)
}

fn construct<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    call.collect_if_due();
    let (tag, payload) = (tag(call)?, call.sequence(&call.argument(1))?);
    let (traces_stack, ty) = (call.switch(&call.argument(2), "traceStack")?, tag.ty(call.store()));
    if tag == call.js_tag {
        return Err(call.refuse("throw the value itself, in place of an exception with the JSTag"));
    }
    if payload.len() != ty.ty().params().len() {
        return Err(call.refuse(format_args!("the tag has {} parameters", ty.ty().params().len())));
    }
    let values = call.arguments_to_wasm(ty.ty(), &payload)?;
    let stack = match traces_stack {
        true => call.stack_of(call.new_error("Error.prototype", "")?.as_value())?,
        false => call.undefined(),
    };
    let prototype = call.prototype()?;
    call.wrap_exception(call.or_raise(ExnRef::new(call.store(), &tag, &values))?, stack, prototype)
}

fn get_arg<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let ((exception, _), tag) = (this(call)?, tag(call)?);
    let index = call.address(&call.argument(1), false)? as usize;
    if exception.tag(call.store()) != tag {
        return Err(call.refuse("the exception has another tag"));
    }
    let ty = tag.ty(call.store()).ty().params().nth(index);
    call.check_crosses(
        &ty.ok_or_else(|| call.range_error("getArg: the tag has no such parameter"))?,
    )?;
    call.to_js(exception.values(call.store()).swap_remove(index))
}

fn is<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    (this(call)?.0.tag(call.store()) == tag(call)?).into_js(&call.ctx)
}
