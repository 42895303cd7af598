//! What instructions work on: addresses, operands, conditions and labels.

use super::{FloatCompare, Fpr, Gpr, IntCompare, LiftoffRegister, Shift, Sign, Size, Width};

/// `base + (index << shift) + offset`, computed at the width of a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Gpr,
    pub index: Option<Index>,
    pub offset: i32,
}

/// An unsigned index. One of 32 bits is an i32 in the target's form, which may need extending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index {
    pub register: Gpr,
    pub width: Width,
    pub scale: Size,
}

impl Address {
    #[inline]
    pub const fn new(base: Gpr, offset: i32) -> Self {
        Self { base, index: None, offset }
    }

    #[inline]
    pub const fn indexed(self, register: Gpr, width: Width, scale: Size) -> Self {
        Self { index: Some(Index { register, width, scale }), ..self }
    }

    #[inline]
    pub const fn plus(self, bytes: i32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

/// An integer input. A back end takes every form, through its scratch registers if it must.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Gpr),
    /// Sign-extended to the operation's width.
    Immediate(i32),
    /// It has an index, or is in guest memory, only on a target that has memory operands.
    Memory(Address),
}

impl Operand {
    #[inline(always)]
    pub fn reads(self, register: Gpr) -> bool {
        match self {
            Self::Register(own) => own == register,
            Self::Immediate(_) => false,
            Self::Memory(Address { base, index, .. }) => {
                base == register || index.is_some_and(|index| index.register == register)
            }
        }
    }
}

/// An i64 on a 32-bit target: its low and its high half, in any two registers.
pub type Pair = [Gpr; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairOperand {
    Register(Pair),
    /// The low and the high half.
    Immediate([i32; 2]),
}

impl From<i64> for PairOperand {
    fn from(bits: i64) -> Self {
        Self::Immediate([bits as i32, (bits >> 32) as i32])
    }
}

/// An integer that some targets compute within the instruction that reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// By less than the width.
    Shifted(Gpr, Shift, u8),
    /// From the low bytes.
    Extended(Gpr, Size, Sign),
    Product(Gpr, Gpr),
}

/// A float input, with every form taken as for an [`Operand`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOperand {
    Register(Fpr),
    /// The bits of an f32 are zero-extended.
    Constant(u64),
    Memory(Address),
}

/// Something to branch on, select by, or turn into 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// `lhs` is not an immediate, and at most one side is in memory.
    Int { compare: IntCompare, width: Width, lhs: Operand, rhs: Operand },
    /// Only on a 32-bit target.
    Pair { compare: IntCompare, lhs: Pair, rhs: PairOperand },
    /// Whether `lhs & rhs` is zero, or is not.
    Mask { is_zero: bool, width: Width, lhs: Gpr, rhs: Operand },
    /// Whether the comparison holds, or does not. No comparison holds for a NaN.
    Float { compare: FloatCompare, holds: bool, width: Width, lhs: Fpr, rhs: Fpr },
    /// Whether the test holds for a v128, or does not.
    Lanes { test: LaneTest, holds: bool, value: LiftoffRegister },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneTest {
    AnyTrue,
    /// No lane of this size is zero.
    AllTrue(Size),
}

impl Condition {
    #[inline]
    pub const fn int(compare: IntCompare, width: Width, lhs: Gpr, rhs: Operand) -> Self {
        Self::Int { compare, width, lhs: Operand::Register(lhs), rhs }
    }

    #[inline]
    pub const fn is_zero(width: Width, value: Gpr) -> Self {
        Self::int(IntCompare::Eq, width, value, Operand::Immediate(0))
    }

    #[inline(always)]
    pub fn negated(mut self) -> Self {
        match &mut self {
            Self::Int { compare, .. } | Self::Pair { compare, .. } => *compare = compare.negated(),
            Self::Mask { is_zero: flag, .. }
            | Self::Float { holds: flag, .. }
            | Self::Lanes { holds: flag, .. } => *flag = !*flag,
        }
        self
    }
}

/// A place in the function's code. The back end numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

/// Roughly how far ahead a label that is not bound yet will be, in bytes of WebAssembly. A back end
/// may pick a short encoding by it, and [start over](super::MacroAssembler::finish) if it was wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance(pub u32);

impl Distance {
    /// Past a handful of instructions.
    pub const NEAR: Self = Self(0);
}

/// A label, and how far away it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    pub label: Label,
    pub distance: Distance,
}

impl Label {
    /// The label as a destination that is bound already, or a handful of instructions ahead.
    #[inline]
    pub const fn near(self) -> Destination {
        Destination { label: self, distance: Distance::NEAR }
    }
}

/// What a call goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A function of this module, at most `span` bytes away. Linking fills it in.
    Unlinked { span: usize },
    /// The code cell at this address. The address is left in `CALLEE`, for the lazy stub.
    Cell(usize),
    /// The [`FuncRef`](crate::vm::FuncRef) in `CALLEE`: directly if its context is the current one,
    /// and otherwise through the `switch_context` stub.
    FuncRef,
}
