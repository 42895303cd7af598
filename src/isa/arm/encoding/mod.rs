//! Instructions as constants, in the A32 encoding. Each has the type of its operands' fields, which say
//! where their bits go, and how the disassembler reads them back.

mod core;
#[cfg(any(test, feature = "shell"))]
pub mod disassembler;
mod field;
mod float;
#[cfg(test)]
mod tests;
mod vector;

use std::marker::PhantomData;

pub use self::core::*;
pub use field::Field;
pub use float::*;
pub use vector::*;

pub use crate::isa::arm_conditions::Cond;

/// An instruction that always runs, with all of its fields zero.
pub struct Op<F>(u32, PhantomData<F>);

impl<F> Clone for Op<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Op<F> {}

impl<F: Field> Op<F> {
    #[inline(always)]
    pub fn encode(self, cond: Cond, operands: F::Operand) -> u32 {
        debug_assert!(
            self.0 >> 28 == Cond::ALWAYS.0 || cond == Cond::ALWAYS,
            "NEON has no conditions"
        );
        debug_assert_eq!(F::place(operands) & !F::MASK, 0);
        self.0 ^ (cond.0 ^ Cond::ALWAYS.0) << 28 | F::place(operands)
    }
}

/// Defines instructions as `fields { NAME = bits "text", ... }`, and lists them for the disassembler.
///
/// In the text, `{n}` is piece `n` of what the fields read as, and `{f}` a float instruction's type.
macro_rules! instructions {
    ($list:ident: $($fields:ty { $($name:ident = $bits:literal $text:literal),* $(,)? })*) => {
        $($(pub const $name: super::Op<$fields> = super::Op($bits, std::marker::PhantomData);)*)*

        #[cfg(any(test, feature = "shell"))]
        pub(super) const $list: &[super::disassembler::Description] =
            &[$($(super::disassembler::Description::of($name, $text)),*),*];
    };
}
use instructions;
