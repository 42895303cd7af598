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

pub use constants::ConstantLocal;
pub use family::*;
pub use masm::{SimdAssembler, VectorOperand};
