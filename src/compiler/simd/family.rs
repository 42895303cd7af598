//! The families of SIMD operators, with lane shape and operation as data.
//!
//! Each operation has WebAssembly's meaning. A [`Size`] is that of the *result's* integer lanes,
//! and a [`Width`] that of the float lanes. A `Relaxed` operation may be lowered as the exact one
//! of the same name, or as anything else that the specification lists for it.

use crate::compiler::reader::MemoryOperand;
use crate::compiler::{FloatUnary, IntCompare, LaneTest, Shift, Sign, Size, Width};
use crate::vm::ValueKind;

/// A SIMD operator, by family.
#[derive(Clone, Copy, Debug)]
pub enum SimdOp {
    Constant(u128),
    Load(VectorLoad, MemoryOperand),
    Store(MemoryOperand),
    LoadLane(Size, u8, MemoryOperand),
    StoreLane(Size, u8, MemoryOperand),
    Splat(Shape),
    /// The sign matters only for lanes of one or two bytes.
    ExtractLane(Shape, u8, Sign),
    ReplaceLane(Shape, u8),
    Shuffle([u8; 16]),
    Unary(VectorUnary),
    Binary(VectorBinary),
    Ternary(VectorTernary),
    /// No operator is a rotation, but three together may be.
    Shift(Shift, Size),
    Test(LaneTest),
    Bitmask(Size),
}

impl SimdOp {
    /// How many vectors the operator pops, and whether it pushes one.
    pub const fn vector_arity(&self) -> (usize, bool) {
        match self {
            Self::Constant(_) | Self::Load(..) | Self::Splat(_) => (0, true),
            Self::Store(_)
            | Self::StoreLane(..)
            | Self::ExtractLane(..)
            | Self::Test(_)
            | Self::Bitmask(_) => (1, false),
            Self::LoadLane(..) | Self::ReplaceLane(..) | Self::Unary(_) | Self::Shift(..) => {
                (1, true)
            }
            Self::Shuffle(_) | Self::Binary(_) => (2, true),
            Self::Ternary(_) => (3, true),
        }
    }

    /// The operator that gives the same result from the same two vectors in the other order.
    #[inline]
    pub fn swapped(&self) -> Option<Self> {
        match *self {
            Self::Shuffle(lanes) => Some(Self::Shuffle(lanes.map(|lane| lane ^ 16))),
            Self::Binary(op) => op.swapped().map(Self::Binary),
            _ => None,
        }
    }

    /// The width of the result's lanes, if the specification leaves the bits of a NaN there open.
    pub const fn arbitrary_nans(&self) -> Option<Width> {
        use FloatLaneBinary::{PseudoMax, PseudoMin};
        match *self {
            Self::Unary(VectorUnary::Float(FloatUnary::Abs | FloatUnary::Neg, _))
            | Self::Binary(VectorBinary::Float(PseudoMin | PseudoMax, _)) => None,
            Self::Unary(VectorUnary::Float(_, width))
            | Self::Binary(VectorBinary::Float(_, width))
            | Self::Ternary(VectorTernary::MulAdd(width) | VectorTernary::NegMulAdd(width)) => {
                Some(width)
            }
            _ => None,
        }
    }
}

/// What a vector's lanes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Int(Size),
    Float(Width),
}

impl Shape {
    pub const fn size(self) -> Size {
        match self {
            Self::Int(size) => size,
            Self::Float(width) => width.size(),
        }
    }

    /// The kind of one lane as a value of its own.
    pub const fn scalar(self) -> ValueKind {
        match self {
            Self::Int(Size::B8) => ValueKind::I64,
            Self::Int(_) => ValueKind::I32,
            Self::Float(width) => width.float(),
        }
    }
}

/// Which lanes a widening operation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorLoad {
    Whole,
    /// Eight bytes, with each lane extended to this size from half of it.
    Extend(Size, Sign),
    Splat(Size),
    /// Lane 0. The others are zero.
    Zero(Size),
}

impl VectorLoad {
    /// How many bytes are read.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Whole => 16,
            Self::Extend(..) => 8,
            Self::Splat(size) | Self::Zero(size) => size.bytes(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorUnary {
    Not,
    Int(LaneUnary, Size),
    /// [`FloatUnary::Convert`] promotes the two low lanes, or demotes into them and zeroes the rest.
    Float(FloatUnary, Width),
    /// From i32 lanes: to f64, the two low ones.
    IntToFloat(Width, Sign),
    /// To i32 lanes, saturating: from f64, into the two low ones, and the rest are zero.
    FloatToInt(Width, Sign),
    RelaxedFloatToInt(Width, Sign),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneUnary {
    Abs,
    Neg,
    /// Of bytes only.
    CountOnes,
    Extend(Half, Sign),
    /// Adds neighbouring lanes of half the size.
    AddPairwise(Sign),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorBinary {
    Bitwise(Bitwise),
    Int(LaneBinary, Size),
    /// Lanes of eight bytes have no unsigned comparisons.
    IntCompare(IntCompare, Size),
    Float(FloatLaneBinary, Width),
    FloatCompare(FloatLaneCompare, Width),
    Swizzle,
    RelaxedSwizzle,
}

impl VectorBinary {
    #[inline]
    fn swapped(self) -> Option<Self> {
        use FloatLaneBinary as Float;
        use FloatLaneCompare::*;
        use LaneBinary::*;
        match self {
            Self::Bitwise(Bitwise::And | Bitwise::Or | Bitwise::Xor)
            | Self::Int(Add | Mul | AddSaturating(_) | Average | Min(_) | Max(_), _)
            | Self::Int(Dot, Size::B4)
            | Self::Float(Float::Add | Float::Mul | Float::Min | Float::Max, _)
            | Self::FloatCompare(Eq | Ne, _) => Some(self),
            Self::IntCompare(compare, size) => Some(Self::IntCompare(compare.swapped(), size)),
            Self::FloatCompare(Lt, width) => Some(Self::FloatCompare(Gt, width)),
            Self::FloatCompare(Gt, width) => Some(Self::FloatCompare(Lt, width)),
            Self::FloatCompare(Le, width) => Some(Self::FloatCompare(Ge, width)),
            Self::FloatCompare(Ge, width) => Some(Self::FloatCompare(Le, width)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bitwise {
    And,
    Or,
    Xor,
    /// `lhs & !rhs`
    AndNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneBinary {
    Add,
    Sub,
    /// Not of bytes.
    Mul,
    /// No operator: a `Mul` of eight bytes whose factors are known to be below 2^32.
    NarrowMul,
    /// Of one or two bytes, like `SubSaturating` and `Average`.
    AddSaturating(Sign),
    SubSaturating(Sign),
    /// Unsigned, rounding up.
    Average,
    /// Not of eight bytes, like `Max`.
    Min(Sign),
    Max(Sign),
    /// Of two bytes only.
    MulQ15,
    RelaxedMulQ15,
    /// From *signed* lanes of twice the size, saturating to the range of this sign.
    Narrow(Sign),
    ExtendMul(Half, Sign),
    /// Multiplies signed lanes of half the size, and adds neighbouring products. To four bytes the
    /// sum wraps. To two bytes it is the relaxed operator, and should saturate.
    Dot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatLaneBinary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    /// `if rhs < lhs { rhs } else { lhs }`
    PseudoMin,
    /// `if lhs < rhs { rhs } else { lhs }`
    PseudoMax,
    RelaxedMin,
    RelaxedMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatLaneCompare {
    Eq,
    Ne,
    Lt,
    Gt,
    Le,
    Ge,
}

/// An operation on three vectors `[a, b, c]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorTernary {
    /// `a & c | b & !c`
    Select,
    RelaxedSelect(Size),
    /// `a * b + c`, fused or not.
    MulAdd(Width),
    /// `-(a * b) + c`, likewise.
    NegMulAdd(Width),
    /// The two-byte [`LaneBinary::Dot`] of `a` and `b`, added pairwise and then to `c`'s i32 lanes.
    DotAdd,
}

/// The vector with the low bytes of `lane` in every lane.
pub const fn splat_bits(size: Size, lane: u64) -> u128 {
    let mask = u64::MAX >> (64 - 8 * size.bytes());
    let half = ((lane & mask) * (u64::MAX / mask)) as u128;
    half << 64 | half
}

/// The lanes of a vector, from the lowest.
pub fn lanes(size: Size, bits: u128) -> impl Iterator<Item = u64> + Clone {
    let mask = u64::MAX >> (64 - lane_bits(size));
    (0..128).step_by(lane_bits(size) as usize).map(move |at| (bits >> at) as u64 & mask)
}

pub const fn lane_bits(size: Size) -> i32 {
    8 << size as i32
}

/// The same shuffle on the widest lanes that it keeps together.
pub fn widest_shuffle(bytes: [u8; 16]) -> (Size, [u8; 16]) {
    let keeps = |&size: &Size| {
        let last = size.bytes() as u8 - 1;
        (0..16).all(|i| bytes[usize::from(i)] == bytes[usize::from(i & !last)] & !last | i & last)
    };
    let size = [Size::B8, Size::B4, Size::B2].into_iter().find(keeps).unwrap_or(Size::B1);
    (size, std::array::from_fn(|place| bytes[(place << size as u32) % 16] >> size as u32))
}
