//! Sets of the locals that may live in registers.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

/// How many of a function's locals are *tracked*: analysed, and cached in registers. If it has
/// more, the least used ones stay in their slots.
pub const TRACKED: usize = u64::BITS as usize;

/// A local's number among the tracked ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tracked(u8);

impl Tracked {
    #[inline]
    pub const fn new(number: usize) -> Self {
        Self((number % TRACKED) as u8)
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize % TRACKED
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LocalSet(u64);

impl LocalSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    #[inline]
    pub const fn of(local: Tracked) -> Self {
        Self(1 << local.index())
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn contains(self, local: Tracked) -> bool {
        self.0 >> local.index() & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, local: Tracked) {
        *self |= Self::of(local);
    }

    #[inline]
    pub fn remove(&mut self, local: Tracked) {
        *self -= Self::of(local);
    }

    /// The set itself, or the empty one, without a branch.
    #[inline]
    pub const fn only_if(self, condition: bool) -> Self {
        Self(self.0 & (condition as u64).wrapping_neg())
    }
}

impl Iterator for LocalSet {
    type Item = Tracked;

    #[inline]
    fn next(&mut self) -> Option<Tracked> {
        let lowest = (self.0 != 0).then(|| Tracked::new(self.0.trailing_zeros() as usize))?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}

impl BitOr for LocalSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for LocalSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for LocalSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOrAssign for LocalSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl SubAssign for LocalSet {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
