//! The conditions on the flags, which both Arm architectures number alike.

use crate::compiler::{FloatCompare, IntCompare};

/// The lowest bit negates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub(super) u32);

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

    /// After a subtraction of the right side from the left.
    #[inline(always)]
    pub fn of_ints(compare: IntCompare) -> Self {
        match compare {
            IntCompare::Eq => Self::EQ,
            IntCompare::Ne => Self::NE,
            IntCompare::LtS => Self::LT,
            IntCompare::GeS => Self::GE,
            IntCompare::GtS => Self::GT,
            IntCompare::LeS => Self::LE,
            IntCompare::LtU => Self::LO,
            IntCompare::GeU => Self::HS,
            IntCompare::GtU => Self::HI,
            IntCompare::LeU => Self::LS,
        }
    }

    /// A NaN sets only carry and overflow, so none of these holds for one.
    #[inline(always)]
    pub fn of_floats(compare: FloatCompare) -> Self {
        match compare {
            FloatCompare::Eq => Self::EQ,
            FloatCompare::Lt => Self::MI,
            FloatCompare::Le => Self::LS,
        }
    }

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
