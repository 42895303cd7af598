//! Where the operands of an instruction lie in its word.

use crate::compiler::{Fpr, Gpr, Vr};

/// `(high, low, at)`: bits `high` down to `low` of the operand, with `low` at bit `at` of the word.
type Piece = (u32, u32, u32);

/// What an operand means, which decides its range and how it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Gpr,
    Fpr,
    Vr,
    /// A register in parentheses, after its offset if it has one.
    Base,
    Signed,
    Unsigned,
    /// The upper 20 bits of a 32-bit number.
    Upper,
    /// A distance from the instruction.
    Target,
    Rounding,
    VectorType,
}

/// The place of one operand.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub syntax: Syntax,
    /// From the operand's highest bits to its lowest.
    pieces: &'static [Piece],
}

impl Field {
    pub(super) const fn new(syntax: Syntax, pieces: &'static [Piece]) -> Self {
        Self { syntax, pieces }
    }

    /// Whether the field can hold `value`, in range and in alignment.
    #[inline(always)]
    pub const fn fits(self, value: i32) -> bool {
        let lowest_bit = self.pieces[self.pieces.len() - 1].1;
        self.extend(value) == value && value & ((1 << lowest_bit) - 1) == 0
    }

    /// The bits of the word that hold `value`.
    #[inline(always)]
    pub const fn place(self, value: i32) -> u32 {
        let (mut word, mut pieces) = (0, self.pieces);
        while let [(high, low, at), rest @ ..] = pieces {
            word |= ((value as u32 >> *low) & ((2 << (*high - *low)) - 1)) << *at;
            pieces = rest;
        }
        word
    }

    /// The value that `word` holds in this field.
    #[cfg(feature = "shell")]
    pub fn extract(self, word: u32) -> i32 {
        let piece = |&(high, low, at): &Piece| ((word >> at) & ((2 << (high - low)) - 1)) << low;
        self.extend(self.pieces.iter().map(piece).sum::<u32>() as i32)
    }

    pub const fn mask(self) -> u32 {
        self.place(-1)
    }

    pub(super) const fn is(self, other: Self) -> bool {
        self.syntax as u8 == other.syntax as u8 && self.mask() == other.mask()
    }

    #[inline(always)]
    const fn extend(self, value: i32) -> i32 {
        let unused = 31 - self.pieces[0].0;
        match self.syntax {
            Syntax::Signed | Syntax::Upper | Syntax::Target => (value << unused) >> unused,
            _ => ((value as u32) << unused >> unused) as i32,
        }
    }
}

pub const RD: Field = Field::new(Syntax::Gpr, &[(4, 0, 7)]);
pub const RS1: Field = Field::new(Syntax::Gpr, &[(4, 0, 15)]);
pub const RS2: Field = Field::new(Syntax::Gpr, &[(4, 0, 20)]);
pub const BASE: Field = Field { syntax: Syntax::Base, ..RS1 };
pub const FD: Field = Field { syntax: Syntax::Fpr, ..RD };
pub const FS1: Field = Field { syntax: Syntax::Fpr, ..RS1 };
pub const FS2: Field = Field { syntax: Syntax::Fpr, ..RS2 };
pub const VD: Field = Field { syntax: Syntax::Vr, ..RD };
pub const VS1: Field = Field { syntax: Syntax::Vr, ..RS1 };
pub const VS2: Field = Field { syntax: Syntax::Vr, ..RS2 };

pub const IMM12: Field = Field::new(Syntax::Signed, &[(11, 0, 20)]);
pub const IMM20: Field = Field::new(Syntax::Upper, &[(19, 0, 12)]);
pub const SIMM5: Field = Field { syntax: Syntax::Signed, ..RS1 };
pub const UIMM5: Field = Field { syntax: Syntax::Unsigned, ..RS1 };
pub const SHAMT5: Field = Field::new(Syntax::Unsigned, &[(4, 0, 20)]);
pub const SHAMT6: Field = Field::new(Syntax::Unsigned, &[(5, 0, 20)]);
pub const STORE_OFFSET: Field = Field::new(Syntax::Signed, &[(11, 5, 25), (4, 0, 7)]);
pub const ROUNDING: Field = Field::new(Syntax::Rounding, &[(2, 0, 12)]);
pub const VTYPE: Field = Field::new(Syntax::VectorType, &[(7, 0, 20)]);

pub const BRANCH_TARGET: Field =
    Field::new(Syntax::Target, &[(12, 12, 31), (11, 11, 7), (10, 5, 25), (4, 1, 8)]);
pub const JUMP_TARGET: Field =
    Field::new(Syntax::Target, &[(20, 20, 31), (19, 12, 12), (11, 11, 20), (10, 1, 21)]);
pub const SHORT_BRANCH_TARGET: Field =
    Field::new(Syntax::Target, &[(8, 8, 12), (7, 6, 5), (5, 5, 2), (4, 3, 10), (2, 1, 3)]);
pub const SHORT_JUMP_TARGET: Field = Field::new(
    Syntax::Target,
    &[(11, 11, 12), (10, 10, 8), (9, 8, 9), (7, 7, 6), (6, 6, 7), (5, 5, 2), (4, 4, 11), (3, 1, 3)],
);

/// The rounding modes, as the `rm` field numbers them.
pub mod rounding {
    pub const NEAREST_EVEN: i32 = 0;
    pub const TOWARD_ZERO: i32 = 1;
    pub const DOWN: i32 = 2;
    pub const UP: i32 = 3;
}

/// Splits a number into the operands of `lui` or `auipc` and of the instruction that follows. The
/// low part is signed, so the high part is rounded; it wraps for the last 2 KiB below 2 GiB.
#[inline(always)]
pub const fn split_upper(value: i32) -> (i32, i32) {
    (value.wrapping_add(0x800) >> 12, (value << 20) >> 20)
}

/// A value that goes into a [`Field`].
pub trait Encodable: Copy {
    fn number(self) -> i32;
}

impl Encodable for i32 {
    #[inline(always)]
    fn number(self) -> i32 {
        self
    }
}

impl Encodable for Gpr {
    #[inline(always)]
    fn number(self) -> i32 {
        i32::from(self.0 & 31)
    }
}

impl Encodable for Fpr {
    #[inline(always)]
    fn number(self) -> i32 {
        i32::from(self.0 & 31)
    }
}

impl Encodable for Vr {
    #[inline(always)]
    fn number(self) -> i32 {
        i32::from(self.0 & 31)
    }
}
