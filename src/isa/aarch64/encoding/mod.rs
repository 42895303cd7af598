//! Instructions as constants. Each has the type of its format, which says what its operands are, in
//! the order of the assembly language, and where their bits go.

mod immediate;
mod memory;
mod scalar;
#[cfg(test)]
mod tests;
mod vector;

pub use immediate::*;
pub use memory::*;
pub use scalar::*;
pub use vector::*;

use crate::compiler::{Fpr, Gpr};
pub use crate::isa::arm_conditions::Cond;

pub trait Instruction: Copy {
    type Operands;

    fn encode(self, operands: Self::Operands) -> u32;

    /// Whether it writes the general-purpose register in its lowest five bits.
    fn writes_gp(self) -> bool;
}

/// A register in one of the four fields that name one.
trait Field: Copy {
    fn d(self) -> u32;

    #[inline(always)]
    fn n(self) -> u32 {
        self.d() << 5
    }

    #[inline(always)]
    fn a(self) -> u32 {
        self.d() << 10
    }

    #[inline(always)]
    fn m(self) -> u32 {
        self.d() << 16
    }
}

impl Field for Gpr {
    #[inline(always)]
    fn d(self) -> u32 {
        self.0.into()
    }
}

impl Field for Fpr {
    #[inline(always)]
    fn d(self) -> u32 {
        self.0.into()
    }
}

/// Defines formats as `Name(operands) -> what it writes = the operands' bits; { instructions }`.
///
/// An instruction's name is its mnemonic, up to the first underscore.
macro_rules! formats {
    (@writes Gpr) => { true };
    (@writes $other:tt) => { false };
    ($(
        $(#[$doc:meta])*
        $format:ident($($operand:ident: $type:ty),*) -> $result:tt = $bits:expr;
        { $($name:ident = $opcode:literal),* $(,)? }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $format(u32);

        $(pub const $name: $format = $format($opcode);)*

        impl $format {
            #[cfg(test)]
            pub(super) const ALL: &[(&str, Self)] = &[$((stringify!($name), $name)),*];
        }

        #[allow(unused_parens)]
        impl Instruction for $format {
            type Operands = ($($type),*);

            #[inline(always)]
            fn encode(self, ($($operand),*): Self::Operands) -> u32 {
                self.0 | $bits
            }

            #[inline(always)]
            fn writes_gp(self) -> bool {
                formats!(@writes $result)
            }
        }
    )*};
}
use formats;
