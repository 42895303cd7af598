//! SIMD on cores without the vector extension, where a v128 is a pair of scalar registers.
//!
//! An `f64x2` operator works on an `FpPair` and every other arithmetic one on a `GpPair`. What only
//! moves whole halves around takes either. Each lowering is written for one half; `halves` orders
//! the two so that neither overwrites what the other still reads.

mod dispatch;
mod float;
mod halves;
mod helpers;
mod integer;
mod lanes;
mod memory;
mod moves;
mod packed;
#[cfg(all(test, target_arch = "riscv64"))]
mod tests;

pub use helpers::{Arithmetic, Helper};

use super::registers::{ADDRESS, CALLEE, SCRATCH, SCRATCH2};
use crate::compiler::simd::*;
use crate::compiler::{FloatUnary, Gpr, RegClass, Size, Width};

/// The value being worked on. Scalar lowerings may have it as their source and destination.
const X: Gpr = SCRATCH2;
/// A second value.
const Y: Gpr = SCRATCH;
/// A constant that both halves use.
const MASK: Gpr = CALLEE;
/// A second such constant, or the lanes of a half that are finished.
const SPARE: Gpr = ADDRESS;

/// The class that an operator's sources must be in, if it matters.
pub fn source_class(op: &SimdOp) -> Option<RegClass> {
    match *op {
        SimdOp::Unary(VectorUnary::Float(FloatUnary::Convert, Width::W32)) => {
            Some(RegClass::FpPair)
        }
        SimdOp::Unary(
            VectorUnary::Float(FloatUnary::Convert, Width::W64) | VectorUnary::IntToFloat(..),
        ) => Some(RegClass::GpPair),
        SimdOp::Unary(
            VectorUnary::FloatToInt(width, _) | VectorUnary::RelaxedFloatToInt(width, _),
        )
        | SimdOp::Binary(VectorBinary::FloatCompare(_, width)) => Some(class_for(width)),
        SimdOp::ExtractLane(shape, ..) if shape.size() == Size::B8 => None,
        _ => result_class(op),
    }
}

/// The class of an operator's result, if it matters.
pub fn result_class(op: &SimdOp) -> Option<RegClass> {
    match *op {
        SimdOp::Constant(_)
        | SimdOp::Load(
            VectorLoad::Whole | VectorLoad::Splat(Size::B8) | VectorLoad::Zero(Size::B8),
            _,
        )
        | SimdOp::Store(_)
        | SimdOp::LoadLane(Size::B8, ..)
        | SimdOp::StoreLane(Size::B8, ..) => None,
        SimdOp::Shuffle(lanes) if lanes::moves_whole_halves(lanes) => None,
        SimdOp::Splat(Shape::Float(width))
        | SimdOp::ReplaceLane(Shape::Float(width), _)
        | SimdOp::Unary(VectorUnary::Float(_, width) | VectorUnary::IntToFloat(width, _))
        | SimdOp::Binary(VectorBinary::Float(_, width))
        | SimdOp::Ternary(VectorTernary::MulAdd(width) | VectorTernary::NegMulAdd(width)) => {
            Some(class_for(width))
        }
        _ => Some(RegClass::GpPair),
    }
}

/// Two f32 lanes share a half, and only integer instructions can take them apart.
fn class_for(lanes: Width) -> RegClass {
    match lanes {
        Width::W32 => RegClass::GpPair,
        Width::W64 => RegClass::FpPair,
    }
}
