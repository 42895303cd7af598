//! SIMD operators: a few families, the table that sorts the operators into them, and the trait by
//! which a back end lowers each family.

mod classes;
mod constants;
mod decode;
mod family;
mod look_ahead;
mod masm;
mod operators;
mod table;

pub use family::*;
pub use masm::{SimdAssembler, VectorOperand};

/// What has been learnt about vectors that are read later in the body.
#[derive(Default)]
pub struct KnownVectors {
    constants: Vec<constants::ConstantLocal>,
    /// The position after an `i64x2.mul` whose first factor has lanes below 2^32.
    narrow_first_factor: u32,
}
