//! Loads, stores and atomic instructions.

use super::*;
use crate::compiler::{Index, LiftoffRegister, Sign, Size, Width};

/// What a load or a store moves: its size, its register's file, and any extension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access(u32);

const FLOAT_FILE: u32 = 1 << 26;
const LOAD: u32 = 1 << 22;
/// An integer load extends its sign, and an access to the float file has 16 bytes.
const SPECIAL: u32 = 1 << 23;

/// What is added to an access's base.
#[derive(Clone, Copy)]
pub enum Offset {
    /// Twelve unsigned bits, in units of the access's size.
    Scaled(u32),
    /// Nine signed bits.
    Unscaled(i32),
    /// Its scale is one, or the access's size.
    Index(Index),
}

impl Access {
    pub const LOAD_VECTOR: Self = Self(FLOAT_FILE | SPECIAL | LOAD);
    pub const STORE_VECTOR: Self = Self(FLOAT_FILE | SPECIAL);

    #[inline(always)]
    pub const fn store(size: Size) -> Self {
        Self((size as u32) << 30)
    }

    /// It clears the rest of the register.
    #[inline(always)]
    pub const fn load(size: Size) -> Self {
        Self(Self::store(size).0 | LOAD)
    }

    #[inline(always)]
    pub fn load_extended(size: Size, sign: Sign, width: Width) -> Self {
        match (sign, width) {
            (Sign::Signed, Width::W32) if size < Size::B4 => Self(Self::load(size).0 | SPECIAL),
            (Sign::Signed, Width::W64) if size < Size::B8 => Self(Self::store(size).0 | SPECIAL),
            _ => Self::load(size),
        }
    }

    /// The same with a float register.
    #[inline(always)]
    pub const fn float(self) -> Self {
        Self(self.0 | FLOAT_FILE)
    }

    #[inline(always)]
    pub const fn log2_bytes(self) -> u32 {
        if self.0 & Self::STORE_VECTOR.0 == Self::STORE_VECTOR.0 { 4 } else { self.0 >> 30 }
    }

    #[inline(always)]
    pub const fn is_load(self) -> bool {
        self.0 & LOAD != 0 || self.0 & (SPECIAL | FLOAT_FILE) == SPECIAL
    }

    /// The form that an instruction holds this offset in, if any does.
    #[inline(always)]
    pub fn offset(self, bytes: i32) -> Option<Offset> {
        let units = (bytes as u32).rotate_right(self.log2_bytes());
        if units < 1 << 12 {
            Some(Offset::Scaled(units))
        } else {
            (-256..256).contains(&bytes).then_some(Offset::Unscaled(bytes))
        }
    }

    /// Two of these, of at least four bytes and with no extension, at an offset and right after it.
    #[inline(always)]
    pub fn pair(self, bytes: i32) -> Option<Pair> {
        let (log2, is_float) = (self.log2_bytes(), self.0 & FLOAT_FILE != 0);
        let (units, size) = (bytes >> log2, if is_float { log2 - 2 } else { (log2 - 2) * 2 });
        let fits = units << log2 == bytes && (-64..64).contains(&units);
        fits.then_some(Pair(
            size << 30 | self.0 & (FLOAT_FILE | LOAD) | (units as u32 & 0x7f) << 15,
        ))
    }
}

impl Instruction for Access {
    type Operands = (LiftoffRegister, Gpr, Offset);

    #[inline(always)]
    fn encode(self, (t, base, offset): Self::Operands) -> u32 {
        let offset = match offset {
            Offset::Scaled(units) => 1 << 24 | units << 10,
            Offset::Unscaled(bytes) => (bytes as u32 & 0x1ff) << 12,
            Offset::Index(Index { register, width, scale }) => {
                0x20_4800 | register.m() | (width as u32) << 13 | u32::from(scale != Size::B1) << 12
            }
        };
        0x3800_0000 | self.0 | u32::from(t.index()) | base.n() | offset
    }

    #[inline(always)]
    fn writes_gp(self) -> bool {
        self.is_load() && self.0 & FLOAT_FILE == 0
    }
}

/// An `ldp` or an `stp` with its offset.
#[derive(Clone, Copy)]
pub struct Pair(u32);

impl Instruction for Pair {
    type Operands = (LiftoffRegister, LiftoffRegister, Gpr);

    #[inline(always)]
    fn encode(self, (low, high, base): Self::Operands) -> u32 {
        0x2900_0000 | self.0 | u32::from(low.index()) | u32::from(high.index()) << 10 | base.n()
    }

    fn writes_gp(self) -> bool {
        self.0 & (LOAD | FLOAT_FILE) == LOAD
    }
}

formats! {
    /// `stp fp, lr, [sp, #-16]!` and `ldp fp, lr, [sp], #16`
    Link() -> () = 0; {
        STP_LINK = 0xa9bf_7bfd, LDP_LINK = 0xa8c1_7bfd,
    }
    Literal(t: Fpr, distance: i32) -> Fpr = t.d() | BRANCH_TARGET.place(distance); {
        LDR_S = 0x1c00_0000, LDR_D = 0x5c00_0000, LDR_Q = 0x9c00_0000,
    }
    Ordered(size: Size, t: Gpr, base: Gpr) -> Gpr = (size as u32) << 30 | t.d() | base.n(); {
        LDAR = 0x08df_fc00, LDAXR = 0x085f_fc00, STLR = 0x089f_fc00,
    }
    /// `s` is the operand, and `t` receives the old value. For `casal`, `s` is what is expected and
    /// receives the old value. For `stlxr`, it receives 0 if the store was made.
    Atomic(size: Size, s: Gpr, t: Gpr, base: Gpr) -> Gpr =
        (size as u32) << 30 | s.m() | t.d() | base.n(); {
        LDADDAL = 0x38e0_0000, LDCLRAL = 0x38e0_1000, LDEORAL = 0x38e0_2000, LDSETAL = 0x38e0_3000,
        SWPAL = 0x38e0_8000, CASAL = 0x08e0_fc00, STLXR = 0x0800_fc00,
    }
}
