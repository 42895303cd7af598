//! One word that names any place in the register files where a value can be held.
//!
//! ```text
//!  15    13 12         8 7     5 4          0
//! +--------+------------+-------+------------+
//! | 0 0 0  | high index | class | low index  |
//! +--------+------------+-------+------------+
//!
//! class  000 Gp    100 GpPair     The two low bits of a class are its register file, so bits
//!        001 Fp    101 FpPair     6..0 of the word number the (low) unit among all files.
//!        010 Vec                  The high index is zero unless the register is a pair.
//! ```
//!
//! A *unit* is one physical register. A pair covers two, and every other register one.

use std::fmt;

use super::RegList;

/// The most registers in one file.
pub const FILE_SIZE: usize = 32;
pub const FILES: usize = 3;
pub const UNITS: usize = FILES * FILE_SIZE;

const INDEX_MASK: u16 = FILE_SIZE as u16 - 1;
const CLASS_SHIFT: u16 = 5;
const HIGH_SHIFT: u16 = 8;
const FILE_MASK: u8 = 0b011;
const PAIR_FLAG: u8 = 0b100;

/// A general-purpose register, by its number in instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpr(pub u8);

/// A floating-point register, of at least 64 bits. On x86-64 and AArch64 these hold vectors too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fpr(pub u8);

/// A register of an independent vector file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vr(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum RegClass {
    Gp = 0b000,
    Fp = 0b001,
    Vec = 0b010,
    /// Two halves in any two general-purpose registers: of a v128, or on a 32-bit target of an i64 or
    /// an f64.
    GpPair = 0b100,
    /// A v128 as two 64-bit halves in an even floating-point register and the next.
    FpPair = 0b101,
}

impl RegClass {
    /// The register file that the class's units come from.
    #[inline]
    pub const fn file(self) -> usize {
        (self as u8 & FILE_MASK) as usize
    }

    #[inline]
    pub const fn is_pair(self) -> bool {
        self as u8 & PAIR_FLAG != 0
    }
}

/// A register of any class. The module's documentation draws its bits.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct LiftoffRegister(u16);

impl LiftoffRegister {
    #[inline]
    const fn pack(class: RegClass, low: u8, high: u8) -> Self {
        debug_assert!((low as usize) < FILE_SIZE && (high as usize) < FILE_SIZE);
        let (low, high) = (low as u16 & INDEX_MASK, high as u16 & INDEX_MASK);
        Self(high << HIGH_SHIFT | (class as u16) << CLASS_SHIFT | low)
    }

    /// Register `index` of a class that is not a pair.
    #[inline]
    pub const fn single(class: RegClass, index: u8) -> Self {
        debug_assert!(!class.is_pair());
        Self::pack(class, index, 0)
    }

    #[inline]
    pub const fn from_gp_pair(low: Gpr, high: Gpr) -> Self {
        debug_assert!(low.0 != high.0);
        Self::pack(RegClass::GpPair, low.0, high.0)
    }

    /// The pair that starts at an even register.
    #[inline]
    pub const fn from_fp_pair(low: Fpr) -> Self {
        debug_assert!(low.0.is_multiple_of(2));
        Self::pack(RegClass::FpPair, low.0, low.0 + 1)
    }

    /// The same register, in a form that shows its class to the optimizer.
    #[inline]
    pub const fn known_as(self, class: RegClass) -> Self {
        debug_assert!(self.is(class));
        if class.is_pair() { self } else { Self::single(class, self.index()) }
    }

    /// The inverse of [`unit`](Self::unit).
    #[inline]
    pub const fn from_unit(unit: usize) -> Self {
        debug_assert!(unit < UNITS);
        Self(unit as u16)
    }

    #[inline]
    const fn class_bits(self) -> u8 {
        self.0 as u8 >> CLASS_SHIFT
    }

    #[inline]
    pub const fn class(self) -> RegClass {
        match self.class_bits() {
            0b000 => RegClass::Gp,
            0b001 => RegClass::Fp,
            0b010 => RegClass::Vec,
            0b100 => RegClass::GpPair,
            _ => RegClass::FpPair,
        }
    }

    #[inline]
    pub const fn is(self, class: RegClass) -> bool {
        self.0 as u8 & !(INDEX_MASK as u8) == (class as u8) << CLASS_SHIFT
    }

    #[inline]
    pub const fn is_pair(self) -> bool {
        self.class_bits() & PAIR_FLAG != 0
    }

    #[inline]
    pub const fn file(self) -> usize {
        (self.class_bits() & FILE_MASK) as usize
    }

    /// The number of the (low) unit in its file.
    #[inline]
    pub const fn index(self) -> u8 {
        (self.0 & INDEX_MASK) as u8
    }

    /// The number of the (low) unit among all files.
    #[inline]
    pub const fn unit(self) -> usize {
        self.0 as usize % ((FILE_MASK as usize + 1) * FILE_SIZE)
    }

    /// A pair's low unit, or any other register itself.
    #[inline]
    pub const fn low(self) -> Self {
        Self(self.unit() as u16)
    }

    /// A pair's high unit.
    #[inline]
    pub const fn high(self) -> Self {
        debug_assert!(self.is_pair());
        Self(self.low().0 & !INDEX_MASK | self.0 >> HIGH_SHIFT & INDEX_MASK)
    }

    /// Visits each unit. Most registers are `Gp`, and the optimizer is shown that case apart.
    #[inline(always)]
    pub fn for_each_unit(self, mut visit: impl FnMut(Self)) {
        if self.is(RegClass::Gp) {
            return visit(self.known_as(RegClass::Gp));
        }
        std::hint::cold_path();
        visit(self.low());
        if self.is_pair() {
            visit(self.high());
        }
    }

    /// Whether the two share a unit. This is not transitive.
    pub fn overlaps(self, other: Self) -> bool {
        RegList::from(self).overlaps(other)
    }

    #[inline]
    pub const fn gp(self) -> Gpr {
        debug_assert!(self.is(RegClass::Gp));
        Gpr(self.index())
    }

    #[inline]
    pub const fn fp(self) -> Fpr {
        debug_assert!(self.is(RegClass::Fp));
        Fpr(self.index())
    }

    #[inline]
    pub const fn vec(self) -> Vr {
        debug_assert!(self.is(RegClass::Vec));
        Vr(self.index())
    }

    /// The low and the high half.
    #[inline]
    pub const fn gp_pair(self) -> [Gpr; 2] {
        [self.low().gp(), self.high().gp()]
    }

    /// The low and the high half.
    #[inline]
    pub const fn fp_pair(self) -> [Fpr; 2] {
        [self.low().fp(), self.high().fp()]
    }
}

impl From<Gpr> for LiftoffRegister {
    #[inline]
    fn from(register: Gpr) -> Self {
        Self::single(RegClass::Gp, register.0)
    }
}

impl From<[Gpr; 2]> for LiftoffRegister {
    #[inline]
    fn from([low, high]: [Gpr; 2]) -> Self {
        Self::from_gp_pair(low, high)
    }
}

impl From<Fpr> for LiftoffRegister {
    #[inline]
    fn from(register: Fpr) -> Self {
        Self::single(RegClass::Fp, register.0)
    }
}

impl From<Vr> for LiftoffRegister {
    #[inline]
    fn from(register: Vr) -> Self {
        Self::single(RegClass::Vec, register.0)
    }
}

impl fmt::Debug for LiftoffRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({}", self.class(), self.index())?;
        if self.is_pair() {
            write!(f, ", {}", self.high().index())?;
        }
        write!(f, ")")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every register, with its class and the units it should cover.
    fn all() -> Vec<(LiftoffRegister, RegClass, Vec<usize>)> {
        let mut all = Vec::new();
        for i in 0..32u8 {
            let unit = usize::from(i);
            all.push((Gpr(i).into(), RegClass::Gp, vec![unit]));
            all.push((Fpr(i).into(), RegClass::Fp, vec![32 + unit]));
            all.push((Vr(i).into(), RegClass::Vec, vec![64 + unit]));
            for j in (0..32).filter(|&j| j != i) {
                let pair = LiftoffRegister::from_gp_pair(Gpr(i), Gpr(j));
                all.push((pair, RegClass::GpPair, vec![unit, j.into()]));
            }
            if i % 2 == 0 {
                let pair = LiftoffRegister::from_fp_pair(Fpr(i));
                all.push((pair, RegClass::FpPair, vec![32 + unit, 33 + unit]));
            }
        }
        all
    }

    #[test]
    fn every_word_gives_back_what_went_in() {
        assert_eq!(size_of::<LiftoffRegister>(), 2);
        for (register, class, mut units) in all() {
            assert_eq!(register.class(), class);
            let indices = match class {
                RegClass::Gp => vec![register.gp().0],
                RegClass::Fp => vec![register.fp().0],
                RegClass::Vec => vec![register.vec().0],
                RegClass::GpPair => register.gp_pair().map(|r| r.0).to_vec(),
                RegClass::FpPair => register.fp_pair().map(|r| r.0).to_vec(),
            };
            assert_eq!(indices, units.iter().map(|u| (u % 32) as u8).collect::<Vec<_>>());
            units.sort_unstable();
            assert_eq!(RegList::from(register).iter().map(|r| r.unit()).collect::<Vec<_>>(), units);
        }
    }

    #[test]
    fn registers_are_equal_when_their_units_are_and_overlap_when_they_share_one() {
        let all = all();
        for (a, _, a_units) in &all {
            for (b, _, b_units) in &all {
                assert_eq!(a == b, a_units == b_units, "{a:?} {b:?}");
                let shared = a_units.iter().any(|unit| b_units.contains(unit));
                assert_eq!(a.overlaps(*b), shared, "{a:?} {b:?}");
            }
        }
    }
}
