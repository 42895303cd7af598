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

/// The condition in an instruction's top four bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(u32);

impl Cond {
    pub const EQ: Self = Self(0);
    pub const NE: Self = Self(1);
    pub const HS: Self = Self(2);
    pub const LO: Self = Self(3);
    pub const MI: Self = Self(4);

    pub const VS: Self = Self(6);
    pub const HI: Self = Self(8);
    pub const LS: Self = Self(9);
    pub const GE: Self = Self(10);
    pub const LT: Self = Self(11);
    pub const GT: Self = Self(12);
    pub const LE: Self = Self(13);
    pub const ALWAYS: Self = Self(14);

    #[inline(always)]
    pub fn negated_if(self, negate: bool) -> Self {
        debug_assert!(self != Self::ALWAYS);
        Self(self.0 ^ u32::from(negate))
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        self.negated_if(true)
    }
}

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
