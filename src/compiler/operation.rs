//! The scalar operations that a back end lowers. Each has WebAssembly's meaning.

use crate::vm::ValueKind;

/// The width of an integer or a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    W32,
    W64,
}

impl Width {
    /// The width of a scalar kind.
    #[inline]
    pub const fn of(kind: ValueKind) -> Self {
        if matches!(kind, ValueKind::I32 | ValueKind::F32) { Self::W32 } else { Self::W64 }
    }

    #[inline]
    pub const fn size(self) -> Size {
        match self {
            Self::W32 => Size::B4,
            Self::W64 => Size::B8,
        }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.size().bytes() * 8
    }

    #[inline]
    pub const fn int(self) -> ValueKind {
        match self {
            Self::W32 => ValueKind::I32,
            Self::W64 => ValueKind::I64,
        }
    }

    #[inline]
    pub const fn float(self) -> ValueKind {
        match self {
            Self::W32 => ValueKind::F32,
            Self::W64 => ValueKind::F64,
        }
    }
}

/// A number of bytes. The discriminant is its logarithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    B1,
    B2,
    B4,
    B8,
}

impl Size {
    #[inline]
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }

    pub const fn halved(self) -> Self {
        Self::from_log2(self as u32 - 1)
    }

    pub const fn from_log2(log2: u32) -> Self {
        [Self::B1, Self::B2, Self::B4, Self::B8][log2 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntBinary {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
}

/// The count is taken modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    RightSigned,
    RightUnsigned,
    RotateLeft,
    RotateRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    Quotient,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntUnary {
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    /// From the low bytes, to the operation's width. Extending four bytes to 32 bits is
    /// `i32.wrap_i64`: it puts any register into the target's form for an i32.
    Extend(Size, Sign),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntCompare {
    Eq,
    Ne,
    LtS,
    GeS,
    GtS,
    LeS,
    LtU,
    GeU,
    GtU,
    LeU,
}

impl IntCompare {
    /// The comparison that holds exactly when this one does not.
    #[inline]
    pub const fn negated(self) -> Self {
        use IntCompare::*;
        [Ne, Eq, GeS, LtS, LeS, GtS, GeU, LtU, LeU, GtU][self as usize]
    }

    /// The same comparison with its operands exchanged.
    #[inline]
    pub const fn swapped(self) -> Self {
        use IntCompare::*;
        [Eq, Ne, GtS, LeS, LtS, GeS, GtU, LeU, LtU, GeU][self as usize]
    }
}

/// The other comparisons are these, negated or with their operands exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatCompare {
    Eq,
    Lt,
    Le,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatBinary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    CopySign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatUnary {
    Abs,
    Neg,
    Sqrt,
    Round(Rounding),
    /// To the operation's width, from the other one.
    Convert,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
}

/// The two sides of a conversion between an integer and a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion {
    pub int: Width,
    pub sign: Sign,
    pub float: Width,
}

/// What converting a NaN, or a float that is out of range, to an integer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutOfRange {
    Trap,
    Saturate,
}

/// An operation on a low and a high half, each a whole register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideBinary {
    Add,
    Sub,
}

/// What an atomic read-modify-write stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicUpdate {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Exchange,
}

/// An aligned, sequentially consistent access to `size` bytes, for a value of `width`. What it
/// reads is zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AtomicAccess {
    pub size: Size,
    pub width: Width,
    pub address: super::Address,
}
