//! Sets of physical registers.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};

use super::register::{FILE_SIZE, FILES};
use super::{Fpr, Gpr, LiftoffRegister, RegClass, Vr};

/// A set of units: one mask for each register file. A pair goes in and out as both of its units.
// The fourth mask is always zero. It lets a two-bit file number index the array unchecked.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RegList([u32; FILES + 1]);

impl RegList {
    pub const EMPTY: Self = Self::from_masks(0, 0, 0);

    /// Bit `i` of a mask stands for register `i` of its file.
    pub const fn from_masks(gp: u32, fp: u32, vec: u32) -> Self {
        Self([gp, fp, vec, 0])
    }

    pub const fn in_file(file: usize, mask: u32) -> Self {
        let mut list = Self::EMPTY;
        list.0[file] = mask;
        list
    }

    pub const fn of_gp(registers: &[Gpr]) -> Self {
        match registers {
            [] => Self::EMPTY,
            [first, rest @ ..] => Self::from_masks(1 << first.0, 0, 0).union(Self::of_gp(rest)),
        }
    }

    pub const fn union(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        Self::from_masks(a[0] | b[0], a[1] | b[1], a[2] | b[2])
    }

    /// The units of one register file.
    #[inline]
    pub const fn mask(&self, file: usize) -> u32 {
        self.0[file]
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0[0] | self.0[1] | self.0[2] == 0
    }

    #[inline]
    fn bits(register: LiftoffRegister) -> u32 {
        let low = 1 << register.index();
        if register.is_pair() { low | 1 << register.high().index() } else { low }
    }

    /// The file and the mask of a register. Most are `Gp`, for which inlining leaves only a shift.
    #[inline(always)]
    fn with_units<T>(register: LiftoffRegister, with: impl FnOnce(usize, u32) -> T) -> T {
        if register.is(RegClass::Gp) {
            return with(RegClass::Gp.file(), 1 << register.index());
        }
        std::hint::cold_path();
        with(register.file(), Self::bits(register))
    }

    #[inline]
    pub fn insert(&mut self, register: LiftoffRegister) {
        Self::with_units(register, |file, units| self.0[file] |= units);
    }

    #[inline]
    pub fn remove(&mut self, register: LiftoffRegister) {
        Self::with_units(register, |file, units| self.0[file] &= !units);
    }

    /// Whether any unit of `register` is in the set.
    #[inline]
    pub fn overlaps(&self, register: LiftoffRegister) -> bool {
        Self::with_units(register, |file, units| self.0[file] & units != 0)
    }

    /// Whether every unit of `register` is in the set.
    #[inline]
    pub fn covers(&self, register: LiftoffRegister) -> bool {
        Self::with_units(register, |file, units| !self.0[file] & units == 0)
    }

    /// The units, each as a register of its own.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = LiftoffRegister> {
        let mask = |file: usize| u128::from(self.0[file]) << (file * FILE_SIZE);
        let mut rest = mask(0) | mask(1) | mask(2);
        std::iter::from_fn(move || {
            let unit = (rest != 0).then(|| rest.trailing_zeros())?;
            rest &= rest - 1;
            Some(LiftoffRegister::from_unit(unit as usize))
        })
    }
}

macro_rules! lists_of_one {
    ($($register:ty),*) => {$(
        impl From<$register> for RegList {
            #[inline]
            fn from(register: $register) -> Self {
                let mut list = Self::EMPTY;
                list.insert(register.into());
                list
            }
        }
    )*};
}
lists_of_one!(LiftoffRegister, Gpr, Fpr, Vr);

impl BitOr for RegList {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitAnd for RegList {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        Self::from_masks(a[0] & b[0], a[1] & b[1], a[2] & b[2])
    }
}

impl Sub for RegList {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        Self::from_masks(a[0] & !b[0], a[1] & !b[1], a[2] & !b[2])
    }
}

impl fmt::Debug for RegList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
