//! A component's values as a script writes them.

use wast::component::WastVal;
use wast::core::{NanPattern, WastArgCore, WastRetCore};
use wast::{WastArg, WastRet};

use crate::component::Val;
use crate::{Result, bail};

/// A float is written alike for a module and a component, and parses as a module's.
pub fn argument(text: &WastArg<'_>) -> Result<Val> {
    Ok(match text {
        WastArg::Component(text) => value(text)?,
        WastArg::Core(WastArgCore::F32(float)) => Val::Float32(f32::from_bits(float.bits)),
        WastArg::Core(WastArgCore::F64(float)) => Val::Float64(f64::from_bits(float.bits)),
        _ => bail!("a component takes no core values"),
    })
}

pub fn expected(text: &WastRet<'_>) -> Result<Val> {
    Ok(match text {
        WastRet::Component(text) => value(text)?,
        WastRet::Core(WastRetCore::F32(NanPattern::Value(float))) => {
            Val::Float32(f32::from_bits(float.bits))
        }
        WastRet::Core(WastRetCore::F64(NanPattern::Value(float))) => {
            Val::Float64(f64::from_bits(float.bits))
        }
        WastRet::Core(WastRetCore::F32(_)) => Val::Float32(f32::NAN),
        WastRet::Core(WastRetCore::F64(_)) => Val::Float64(f64::NAN),
        _ => bail!("a component gives no core values"),
    })
}

fn value(text: &WastVal<'_>) -> Result<Val> {
    let boxed = |payload: &Option<Box<WastVal<'_>>>| {
        payload.as_deref().map(|text| value(text).map(Box::new)).transpose()
    };
    let all = |texts: &[WastVal<'_>]| texts.iter().map(value).collect::<Result<Vec<_>>>();
    Ok(match text {
        &WastVal::Bool(value) => Val::Bool(value),
        &WastVal::U8(value) => Val::U8(value),
        &WastVal::S8(value) => Val::S8(value),
        &WastVal::U16(value) => Val::U16(value),
        &WastVal::S16(value) => Val::S16(value),
        &WastVal::U32(value) => Val::U32(value),
        &WastVal::S32(value) => Val::S32(value),
        &WastVal::U64(value) => Val::U64(value),
        &WastVal::S64(value) => Val::S64(value),
        &WastVal::Char(value) => Val::Char(value),
        WastVal::F32(float) => Val::Float32(f32::from_bits(float.bits)),
        WastVal::F64(float) => Val::Float64(f64::from_bits(float.bits)),
        WastVal::String(text) => Val::String(text.to_string()),
        WastVal::List(values) => Val::List(all(values)?),
        WastVal::Tuple(values) => Val::Tuple(all(values)?),
        WastVal::Record(fields) => Val::Record(
            fields
                .iter()
                .map(|(name, text)| Ok((name.to_string(), value(text)?)))
                .collect::<Result<_>>()?,
        ),
        WastVal::Variant(case, payload) => Val::Variant(case.to_string(), boxed(payload)?),
        WastVal::Enum(case) => Val::Enum(case.to_string()),
        WastVal::Option(payload) => Val::Option(boxed(payload)?),
        WastVal::Result(Ok(payload)) => Val::Result(Ok(boxed(payload)?)),
        WastVal::Result(Err(payload)) => Val::Result(Err(boxed(payload)?)),
        WastVal::Flags(names) => Val::Flags(names.iter().map(ToString::to_string).collect()),
        WastVal::Map(_) => bail!("a map needs a proposal that is later than WASI 0.2"),
    })
}

pub fn format(value: &Val) -> String {
    #[cfg(feature = "wave")]
    if let Ok(text) = value.to_wave() {
        return text;
    }
    format!("{value:?}")
}

pub fn are_same(a: &[Val], b: &[Val]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
}

/// Unlike `==`: a component has one NaN and two zeros, and flags have no order.
fn is_same(a: &Val, b: &Val) -> bool {
    let payloads = |a: &Option<Box<Val>>, b: &Option<Box<Val>>| match (a, b) {
        (Some(a), Some(b)) => is_same(a, b),
        _ => a == b,
    };
    match (a, b) {
        (Val::Float32(a), Val::Float32(b)) => {
            a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
        }
        (Val::Float64(a), Val::Float64(b)) => {
            a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
        }
        (Val::Flags(a), Val::Flags(b)) => {
            a.iter().all(|name| b.contains(name)) && b.iter().all(|name| a.contains(name))
        }
        (Val::List(a), Val::List(b)) | (Val::Tuple(a), Val::Tuple(b)) => are_same(a, b),
        (Val::Record(a), Val::Record(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && is_same(&a.1, &b.1))
        }
        (Val::Variant(a, x), Val::Variant(b, y)) => a == b && payloads(x, y),
        (Val::Option(a), Val::Option(b))
        | (Val::Result(Ok(a)), Val::Result(Ok(b)))
        | (Val::Result(Err(a)), Val::Result(Err(b))) => payloads(a, b),
        _ => a == b,
    }
}
