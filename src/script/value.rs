//! Values to and from text. The host reference that scripts write as `ref.extern 7` holds a `u32`.

use wast::WastArg;
use wast::core::{AbstractHeapType, HeapType, V128Const, WastArgCore};
use wast::parser::{self, Parse, ParseBuffer};
use wast::token::{F32, F64};

use super::number::{Float, Shape};
use crate::{AnyRef, AsContext, AsContextMut, Error, ExternRef, Result, Val, ValType};

/// Writes a value as the operand of a constant in the text format: `-1`, `0.5`, `nan:0x1`,
/// `i32x4 0x00000001 ...`. A reference reads `ref.null func`, `ref.extern 7`, `ref.struct` and so on.
pub fn format_value(store: impl AsContext, value: &Val) -> String {
    match *value {
        Val::I32(number) => number.to_string(),
        Val::I64(number) => number.to_string(),
        Val::F32(bits) => Float::F32.format(bits.into()),
        Val::F64(bits) => Float::F64.format(bits),
        Val::V128(bits) => Shape::I32x4.format(bits),
        _ => format_reference(&store, value),
    }
}

/// Reads a value of type `ty`, written as [`format_value`] writes it or as a whole constant such
/// as `(i32.const 1)`. A vector may also be one 128-bit number, a null reference `null`, and a host
/// reference its number.
pub fn parse_value(mut store: impl AsContextMut, ty: &ValType, text: &str) -> Result<Val> {
    let constant = text.trim();
    let constant = constant.strip_prefix('(').and_then(|t| t.strip_suffix(')')).unwrap_or(constant);
    let operand = constant.strip_prefix(&format!("{ty}.const ")).unwrap_or(constant).trim();
    let value = match (ty, ParseBuffer::new(operand)) {
        (_, Err(_)) => None,
        (ValType::I32, Ok(buffer)) => parse(&buffer).map(Val::I32),
        (ValType::I64, Ok(buffer)) => parse(&buffer).map(Val::I64),
        (ValType::F32, Ok(buffer)) => parse(&buffer).map(|float: F32| Val::F32(float.bits)),
        (ValType::F64, Ok(buffer)) => parse(&buffer).map(|float: F64| Val::F64(float.bits)),
        (ValType::V128, Ok(buffer)) => parse(&buffer)
            .map(|lanes| vector(&lanes))
            .or_else(|| wide_number(operand))
            .map(Val::V128),
        _ if operand == "null" => Val::default_for_ty(ty),
        (_, Ok(buffer)) => {
            let reference = operand.parse().map(WastArgCore::RefExtern).ok();
            let reference = reference.or_else(|| parse(&buffer));
            reference.map(|text| argument(&mut store, &WastArg::Core(text))).transpose()?
        }
    };
    value.ok_or_else(|| {
        let hint = if *ty == ValType::V128 { ", such as `i32x4 1 2 3 4`" } else { "" };
        Error::msg(format_args!("{text:?} is not a value of type {ty}{hint}"))
    })
}

fn parse<'a, P: Parse<'a>>(buffer: &'a ParseBuffer<'a>) -> Option<P> {
    parser::parse(buffer).ok()
}

fn wide_number(text: &str) -> Option<u128> {
    let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
    u128::from_str_radix(&digits.replace('_', ""), radix).ok()
}

fn vector(lanes: &V128Const) -> u128 {
    u128::from_le_bytes(lanes.to_le_bytes())
}

/// The value that a script passes to a function.
pub(super) fn argument(store: &mut impl AsContextMut, text: &WastArg<'_>) -> Result<Val> {
    let WastArg::Core(text) = text else {
        return Err(Error::msg("component values are not supported"));
    };
    Ok(match text {
        WastArgCore::I32(number) => Val::I32(*number),
        WastArgCore::I64(number) => Val::I64(*number),
        WastArgCore::F32(float) => Val::F32(float.bits),
        WastArgCore::F64(float) => Val::F64(float.bits),
        WastArgCore::V128(lanes) => Val::V128(vector(lanes)),
        WastArgCore::RefNull(heap_type) => null(heap_type)?,
        WastArgCore::RefExtern(number) => Val::ExternRef(Some(ExternRef::new(store, *number)?)),
        WastArgCore::RefHost(number) => {
            Val::AnyRef(Some(AnyRef::convert_extern(ExternRef::new(store, *number)?)))
        }
    })
}

/// The null reference of the hierarchy that `heap_type` is in.
pub(super) fn null(heap_type: &HeapType<'_>) -> Result<Val> {
    use AbstractHeapType as Heap;
    match heap_type {
        HeapType::Abstract { shared: false, ty } => match ty {
            Heap::Func | Heap::NoFunc => Ok(Val::FuncRef(None)),
            Heap::Extern | Heap::NoExtern => Ok(Val::ExternRef(None)),
            Heap::Exn | Heap::NoExn => Ok(Val::ExnRef(None)),
            Heap::Any | Heap::Eq | Heap::I31 | Heap::Struct | Heap::Array | Heap::None => {
                Ok(Val::AnyRef(None))
            }
            Heap::Cont | Heap::NoCont => Err(Error::msg("stack switching is not supported")),
        },
        _ => Err(Error::msg("`ref.null` in a script takes an unshared abstract heap type")),
    }
}

pub(super) fn is_null(value: &Val) -> bool {
    matches!(
        value,
        Val::FuncRef(None) | Val::ExternRef(None) | Val::AnyRef(None) | Val::ExnRef(None)
    )
}

/// The number of a reference that [`argument`] made.
pub(super) fn host_number(store: &impl AsContext, value: &Val) -> Option<u32> {
    let reference = match value {
        Val::ExternRef(Some(reference)) => reference.clone(),
        Val::AnyRef(Some(any)) => ExternRef::convert_any(any.clone()),
        _ => return None,
    };
    reference.data(store)?.downcast_ref().copied()
}

/// A value as a whole constant, a vector in the given shape.
pub(super) fn format_constant(store: &impl AsContext, value: &Val, shape: Option<Shape>) -> String {
    let operator = match value {
        Val::I32(_) => "i32.const ",
        Val::I64(_) => "i64.const ",
        Val::F32(_) => "f32.const ",
        Val::F64(_) => "f64.const ",
        Val::V128(_) => "v128.const ",
        _ => "",
    };
    match (value, shape) {
        (&Val::V128(bits), Some(shape)) => format!("({operator}{})", shape.format(bits)),
        _ => format!("({operator}{})", format_value(store, value)),
    }
}

pub(super) fn format_null(null: &Val) -> &'static str {
    match null {
        Val::FuncRef(_) => "ref.null func",
        Val::ExternRef(_) => "ref.null extern",
        Val::ExnRef(_) => "ref.null exn",
        _ => "ref.null any",
    }
}

fn format_reference(store: &impl AsContext, value: &Val) -> String {
    let kind = match value {
        Val::FuncRef(Some(_)) => "ref.func",
        Val::ExternRef(Some(_)) => "ref.extern",
        Val::ExnRef(Some(_)) => "ref.exn",
        Val::AnyRef(Some(any)) if let Some(number) = any.as_i31(store) => {
            return format!("ref.i31 {number}");
        }
        Val::AnyRef(Some(any)) if any.as_struct(store).is_some() => "ref.struct",
        Val::AnyRef(Some(any)) if any.as_array(store).is_some() => "ref.array",
        Val::AnyRef(Some(_)) => "ref.host",
        null => format_null(null),
    };
    host_number(store, value).map_or_else(|| kind.to_owned(), |number| format!("{kind} {number}"))
}
