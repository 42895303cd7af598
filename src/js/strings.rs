//! The builtins of `wasm:js-string`. They trap on anything but a string, or an index outside it.

use std::slice;

use rquickjs::{Error, Result, Value, qjs};

use super::quickjs;
use super::realm::Realm;
use crate::{
    ArrayRef, ArrayType, Engine, FieldType, Func, FuncType, HeapType, Mutability, RefType,
    StorageType, Val, ValType,
};

pub const MODULE: &str = "wasm:js-string";

/// The type of a string constant, and of most results here.
pub const STRING: ValType = ValType::Ref(RefType::new(false, HeapType::Extern));

type Body = for<'js> fn(&Realm<'js>, &[Val]) -> Result<Val>;

pub struct Builtin {
    pub ty: FuncType,
    body: Body,
}

impl Builtin {
    pub fn named(engine: &Engine, name: &str) -> Option<Self> {
        use ValType::I32;
        const ANY: ValType = ValType::EXTERNREF;
        let units = ArrayType::new(engine, FieldType::new(Mutability::Var, StorageType::I16));
        let units = RefType::new(true, HeapType::ConcreteArray(units)).into();
        let (params, result, body): (Vec<_>, _, Body) = match name {
            "cast" => (vec![ANY], STRING, |realm, p| string(realm, &p[0]).map(|_| p[0].clone())),
            "test" => (vec![ANY], I32, |realm, p| {
                Ok(i32::from(realm.to_js(p[0].clone())?.is_string()).into())
            }),
            "fromCharCodeArray" => (vec![units, I32, I32], STRING, from_char_code_array),
            "intoCharCodeArray" => (vec![ANY, units, I32], I32, into_char_code_array),
            "fromCharCode" => {
                (vec![I32], STRING, |realm, p| from_units(realm, &[index(&p[0]) as u16]))
            }
            "fromCodePoint" => (vec![I32], STRING, from_code_point),
            "charCodeAt" => (vec![ANY, I32], I32, |realm, p| {
                Ok(unit_at(realm, &string(realm, &p[0])?, index(&p[1]))?.into())
            }),
            "codePointAt" => (vec![ANY, I32], I32, code_point_at),
            "length" => (vec![ANY], I32, |realm, p| {
                Ok((quickjs::length(&string(realm, &p[0])?) as i32).into())
            }),
            "concat" => (vec![ANY, ANY], STRING, concat),
            "substring" => (vec![ANY, I32, I32], STRING, substring),
            "equals" => (vec![ANY, ANY], I32, equals),
            "compare" => (vec![ANY, ANY], I32, compare),
            _ => return None,
        };
        Some(Self { ty: FuncType::new(engine, params, [result]), body })
    }

    pub fn into_func(self, realm: &Realm<'_>) -> Func {
        let Self { ty, body } = self;
        realm.host_function(ty, move |realm, _, params, results| {
            results[0] = body(realm, params)?;
            Ok(())
        })
    }
}

fn string<'js>(realm: &Realm<'js>, value: &Val) -> Result<Value<'js>> {
    Some(realm.to_js(value.clone())?)
        .filter(Value::is_string)
        .ok_or_else(|| realm.trap("the value is no string"))
}

fn index(value: &Val) -> u32 {
    value.unwrap_i32().cast_unsigned()
}

/// The array, if it reaches up to `end`.
fn array(realm: &Realm<'_>, value: &Val, end: u64) -> Result<ArrayRef> {
    let array = value.unwrap_anyref().and_then(|any| any.as_array(realm.store()));
    let array = array.ok_or_else(|| realm.trap(crate::Trap::NullArray))?;
    let reaches = end <= array.len(realm.store()).into();
    if reaches { Ok(array) } else { Err(realm.trap(crate::Trap::ArrayOutOfBounds)) }
}

fn from_units(realm: &Realm<'_>, units: &[u16]) -> Result<Val> {
    // SAFETY: the units are copied, and the result is ours.
    let string = unsafe {
        quickjs::own(
            &realm.ctx,
            qjs::JS_NewStringUTF16(quickjs::raw(&realm.ctx), units.as_ptr(), units.len() as _),
        )
    };
    realm.to_wasm(&string?, &STRING)
}

fn to_units(string: &Value<'_>) -> Result<Vec<u16>> {
    let (ctx, mut length) = (quickjs::raw(string.ctx()), 0);
    // SAFETY: QuickJS lends that many units until they are freed.
    unsafe {
        let units = qjs::JS_ToCStringLenUTF16(ctx, &raw mut length, string.as_raw());
        if units.is_null() {
            return Err(Error::Exception);
        }
        let copy = slice::from_raw_parts(units, length as usize).to_vec();
        qjs::JS_FreeCStringUTF16(ctx, units);
        Ok(copy)
    }
}

fn number<'js>(realm: &Realm<'js>, number: u32) -> Value<'js> {
    Value::new_int(realm.ctx.clone(), number.min(i32::MAX as u32) as i32)
}

fn unit_at<'js>(realm: &Realm<'js>, string: &Value<'js>, index: u32) -> Result<i32> {
    let unit = quickjs::call(
        &realm.known("String.prototype.charCodeAt"),
        string,
        &[number(realm, index)],
    )?;
    unit.as_int().ok_or_else(|| realm.trap("the index is outside the string"))
}

fn from_char_code_array(realm: &Realm<'_>, params: &[Val]) -> Result<Val> {
    let (start, end) = (index(&params[1]), index(&params[2]));
    let array = array(realm, &params[0], if start <= end { end.into() } else { u64::MAX })?;
    let unit = |index| Ok(realm.or_raise(array.get(realm.store(), index))?.unwrap_i32() as u16);
    from_units(realm, &(start..end).map(unit).collect::<Result<Vec<_>>>()?)
}

fn into_char_code_array(realm: &Realm<'_>, params: &[Val]) -> Result<Val> {
    let (units, start) = (to_units(&string(realm, &params[0])?)?, index(&params[2]));
    let array = array(realm, &params[1], u64::from(start) + units.len() as u64)?;
    for (&unit, index) in units.iter().zip(start..) {
        realm.or_raise(array.set(realm.store(), index, Val::I32(unit.into())))?;
    }
    Ok(Val::I32(units.len() as i32))
}

fn from_code_point(realm: &Realm<'_>, params: &[Val]) -> Result<Val> {
    match (u16::try_from(index(&params[0])), char::from_u32(index(&params[0]))) {
        (Ok(unit), _) => from_units(realm, &[unit]),
        (_, Some(character)) => from_units(realm, character.encode_utf16(&mut [0; 2])),
        _ => Err(realm.trap("the number is no code point")),
    }
}

fn code_point_at(realm: &Realm<'_>, params: &[Val]) -> Result<Val> {
    let (string, index) = (string(realm, &params[0])?, index(&params[1]));
    let first = unit_at(realm, &string, index)?;
    let has_next = (index as usize + 1) < quickjs::length(&string);
    let second = if has_next { unit_at(realm, &string, index + 1)? } else { 0 };
    let character = char::decode_utf16([first as u16, second as u16]).next().and_then(|c| c.ok());
    Ok(character.map_or(first, |character| character as i32).into())
}

fn concat(realm: &Realm<'_>, params: &[Val]) -> Result<Val> {
    let (first, second) = (string(realm, &params[0])?, string(realm, &params[1])?);
    realm.to_wasm(
        &quickjs::call(&realm.known("String.prototype.concat"), &first, &[second])?,
        &STRING,
    )
}

fn substring(realm: &Realm<'_>, params: &[Val]) -> Result<Val> {
    let (string, start) = (string(realm, &params[0])?, index(&params[1]));
    let range = [start, index(&params[2]).max(start)].map(|index| number(realm, index));
    realm.to_wasm(
        &quickjs::call(&realm.known("String.prototype.substring"), &string, &range)?,
        &STRING,
    )
}

fn equals(realm: &Realm<'_>, params: &[Val]) -> Result<Val> {
    let or_null = |value: &Val| value.unwrap_externref().map(|_| string(realm, value)).transpose();
    let are_equal = match (or_null(&params[0])?, or_null(&params[1])?) {
        (Some(first), Some(second)) => first.strict_eq(&second),
        (first, second) => first.is_none() && second.is_none(),
    };
    Ok(i32::from(are_equal).into())
}

fn compare(realm: &Realm<'_>, params: &[Val]) -> Result<Val> {
    let (first, second) = (string(realm, &params[0])?, string(realm, &params[1])?);
    Ok((to_units(&first)?.cmp(&to_units(&second)?) as i32).into())
}
