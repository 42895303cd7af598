//! What is known of how large an integer operand is.
//!
//! It lets an addition that cannot wrap go into an address, and saves extensions, masks and bounds
//! checks. Nothing is known unless the operator that made the value says so.

use super::{Size, Width};

/// A smaller one says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bound(u8);

impl Bound {
    /// An i64 that a bounds check has shown to be within memory 0, or at most
    /// [`DRIFT`](Self::DRIFT) past its end.
    pub const IN_MEMORY: Self = Self(64);
    pub const UNKNOWN: Self = Self(65);
    pub const DRIFT: u64 = crate::vm::MEMORY_GUARD_BYTES / 2;

    /// Not negative, and less than two to this power.
    #[inline]
    pub const fn bits(bits: u32, width: Width) -> Self {
        if bits < width.bits() { Self(bits as u8) } else { Self::UNKNOWN }
    }

    #[inline]
    pub const fn at_most(largest: u64, width: Width) -> Self {
        Self::bits(u64::BITS - largest.leading_zeros(), width)
    }

    #[inline]
    pub const fn zero_extended(from: Size, width: Width) -> Self {
        Self::bits(from.bytes() * 8, width)
    }

    #[inline]
    pub fn largest(self) -> Option<u64> {
        (self < Self::IN_MEMORY).then(|| (1 << self.0) - 1)
    }

    #[inline]
    pub fn fits(self, bits: u32) -> bool {
        u32::from(self.0) <= bits
    }

    /// After an unsigned shift right by less than the width.
    #[inline]
    pub fn shifted_right(self, count: u32, width: Width) -> Self {
        Self::bits(u32::from(self.0).min(width.bits()).saturating_sub(count), width)
    }

    /// Whether an index this large is within a memory or the first half of its guard.
    pub fn is_near_memory(self) -> bool {
        self == Self::IN_MEMORY || self.fits(Self::DRIFT.ilog2())
    }
}
