//! The results that `assert_return` expects. Numbers are compared bit for bit, apart from the two
//! NaN patterns.

use std::mem::discriminant;

use wast::WastRet;
use wast::core::{NanPattern, V128Pattern, WastRetCore as Pattern};
use wast::token::{F32, F64};

use super::number::{Float, Shape};
use super::value;
use crate::{AsContext, Error, Result, Val};

/// Refuses a pattern that [`matches`] cannot check.
pub fn checkable<'a>(result: &'a WastRet<'a>) -> Result<&'a Pattern<'a>> {
    fn check(pattern: &Pattern<'_>) -> Result<()> {
        match pattern {
            Pattern::Either(choices) => choices.iter().try_for_each(check),
            Pattern::RefNull(Some(heap_type)) => value::null(heap_type).map(drop),
            Pattern::RefI31Shared => Err(Error::msg("shared references are not supported")),
            _ => Ok(()),
        }
    }
    let WastRet::Core(pattern) = result else {
        return Err(Error::msg("component values are not supported"));
    };
    check(pattern).map(|()| pattern)
}

pub fn matches(store: &impl AsContext, pattern: &Pattern<'_>, actual: &Val) -> bool {
    match (pattern, actual) {
        (Pattern::Either(choices), _) => choices.iter().any(|one| matches(store, one, actual)),
        (Pattern::I32(expected), Val::I32(actual)) => expected == actual,
        (Pattern::I64(expected), Val::I64(actual)) => expected == actual,
        (Pattern::F32(expected), &Val::F32(bits)) => Lane::f32(expected).matches(bits.into()),
        (Pattern::F64(expected), &Val::F64(bits)) => Lane::f64(expected).matches(bits),
        (Pattern::V128(expected), &Val::V128(bits)) => {
            let (shape, lanes) = lanes(expected);
            lanes.iter().zip(shape.split(bits)).all(|(lane, bits)| lane.matches(bits))
        }
        (Pattern::RefNull(heap_type), _) => {
            let same_hierarchy = |null| discriminant(&null) == discriminant(actual);
            value::is_null(actual)
                && heap_type.as_ref().is_none_or(|ty| value::null(ty).is_ok_and(same_hierarchy))
        }
        // A reference can be to any module's function, so an index is not compared.
        (Pattern::RefFunc(_), Val::FuncRef(Some(_)))
        | (Pattern::RefExtern(None), Val::ExternRef(Some(_)))
        | (Pattern::RefAny, Val::AnyRef(Some(_))) => true,
        (Pattern::RefExtern(Some(number)), Val::ExternRef(_))
        | (Pattern::RefHost(number), Val::AnyRef(_)) => {
            value::host_number(store, actual) == Some(*number)
        }
        (Pattern::RefI31, Val::AnyRef(Some(any))) => any.as_i31(store).is_some(),
        (Pattern::RefStruct, Val::AnyRef(Some(any))) => any.as_struct(store).is_some(),
        (Pattern::RefArray, Val::AnyRef(Some(any))) => any.as_array(store).is_some(),
        (Pattern::RefEq, _) => [Pattern::RefI31, Pattern::RefStruct, Pattern::RefArray]
            .iter()
            .any(|kind| matches(store, kind, actual)),
        _ => false,
    }
}

/// The shape in which a vector is best compared with the pattern by eye.
pub fn shape(pattern: &Pattern<'_>) -> Option<Shape> {
    match pattern {
        Pattern::V128(vector) => Some(lanes(vector).0),
        Pattern::Either(choices) => choices.first().and_then(shape),
        _ => None,
    }
}

/// The pattern as a script writes it.
pub fn format(pattern: &Pattern<'_>) -> String {
    let inside = match pattern {
        Pattern::I32(number) => format!("i32.const {number}"),
        Pattern::I64(number) => format!("i64.const {number}"),
        Pattern::F32(float) => format!("f32.const {}", Lane::f32(float).format(Shape::F32x4)),
        Pattern::F64(float) => format!("f64.const {}", Lane::f64(float).format(Shape::F64x2)),
        Pattern::V128(vector) => {
            let (shape, lanes) = lanes(vector);
            let lanes: Vec<_> = lanes.iter().map(|lane| lane.format(shape)).collect();
            format!("v128.const {} {}", shape.name(), lanes.join(" "))
        }
        Pattern::Either(choices) => {
            format!("either {}", choices.iter().map(format).collect::<Vec<_>>().join(" "))
        }
        Pattern::RefNull(heap_type) => match heap_type.as_ref().map(value::null) {
            Some(Ok(null)) => value::format_null(&null).to_owned(),
            _ => "ref.null".to_owned(),
        },
        Pattern::RefExtern(Some(number)) => format!("ref.extern {number}"),
        Pattern::RefHost(number) => format!("ref.host {number}"),
        Pattern::RefExtern(None) => "ref.extern".to_owned(),
        Pattern::RefFunc(_) => "ref.func".to_owned(),
        Pattern::RefAny => "ref.any".to_owned(),
        Pattern::RefEq => "ref.eq".to_owned(),
        Pattern::RefArray => "ref.array".to_owned(),
        Pattern::RefStruct => "ref.struct".to_owned(),
        Pattern::RefI31 | Pattern::RefI31Shared => "ref.i31".to_owned(),
    };
    format!("({inside})")
}

/// What is expected of one float or one lane.
enum Lane {
    Bits(u64),
    /// A NaN of either sign whose payload is the quiet bit alone.
    CanonicalNan(Float),
    /// A NaN of either sign with the quiet bit set.
    ArithmeticNan(Float),
}

impl Lane {
    fn f32(pattern: &NanPattern<F32>) -> Self {
        Self::float(Float::F32, pattern, |float| float.bits.into())
    }

    fn f64(pattern: &NanPattern<F64>) -> Self {
        Self::float(Float::F64, pattern, |float| float.bits)
    }

    fn float<F>(width: Float, pattern: &NanPattern<F>, bits: fn(&F) -> u64) -> Self {
        match pattern {
            NanPattern::Value(float) => Self::Bits(bits(float)),
            NanPattern::CanonicalNan => Self::CanonicalNan(width),
            NanPattern::ArithmeticNan => Self::ArithmeticNan(width),
        }
    }

    fn matches(&self, bits: u64) -> bool {
        match *self {
            Self::Bits(expected) => bits == expected,
            Self::CanonicalNan(width) => width.nan_payload(bits) == Some(width.quiet_bit()),
            Self::ArithmeticNan(width) => {
                width.nan_payload(bits).is_some_and(|payload| payload & width.quiet_bit() != 0)
            }
        }
    }

    fn format(&self, shape: Shape) -> String {
        match *self {
            Self::Bits(bits) => shape.format_lane(bits),
            Self::CanonicalNan(_) => "nan:canonical".to_owned(),
            Self::ArithmeticNan(_) => "nan:arithmetic".to_owned(),
        }
    }
}

fn lanes(pattern: &V128Pattern) -> (Shape, Vec<Lane>) {
    fn integers<I: Copy + Into<i64>>(shape: Shape, lanes: &[I]) -> (Shape, Vec<Lane>) {
        let bits = |&lane: &I| Lane::Bits(lane.into().cast_unsigned() & shape.lane_mask());
        (shape, lanes.iter().map(bits).collect())
    }
    match pattern {
        V128Pattern::I8x16(lanes) => integers(Shape::I8x16, lanes),
        V128Pattern::I16x8(lanes) => integers(Shape::I16x8, lanes),
        V128Pattern::I32x4(lanes) => integers(Shape::I32x4, lanes),
        V128Pattern::I64x2(lanes) => integers(Shape::I64x2, lanes),
        V128Pattern::F32x4(lanes) => (Shape::F32x4, lanes.iter().map(Lane::f32).collect()),
        V128Pattern::F64x2(lanes) => (Shape::F64x2, lanes.iter().map(Lane::f64).collect()),
    }
}
