//! Integer, branch and scalar float instructions.

use super::*;
use crate::compiler::{Shift, Sign, Size, Width};

/// How far `b` and `bl` reach in either direction.
pub const JUMP_REACH: usize = 128 << 20;

/// The field of a branch or a literal load that holds its distance, in words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DistanceField {
    bits: u32,
    position: u32,
}

pub const JUMP_TARGET: DistanceField = DistanceField { bits: 26, position: 0 };
pub const BRANCH_TARGET: DistanceField = DistanceField { bits: 19, position: 5 };
pub const BIT_TEST_TARGET: DistanceField = DistanceField { bits: 14, position: 5 };

impl DistanceField {
    #[inline(always)]
    pub fn fits(self, distance: i32) -> bool {
        matches!(distance >> (self.bits + 1), -1 | 0)
    }

    #[inline(always)]
    pub fn place(self, distance: i32) -> u32 {
        ((distance >> 2) as u32 & ((1 << self.bits) - 1)) << self.position
    }
}

#[inline(always)]
fn int(width: Width) -> u32 {
    (width as u32) << 31
}

#[inline(always)]
pub(super) fn float(width: Width) -> u32 {
    (width as u32) << 22
}

formats! {
    Rrr(width: Width, d: Gpr, n: Gpr, m: Gpr) -> Gpr = int(width) | d.d() | n.n() | m.m(); {
        ADD = 0x0b00_0000, ADDS = 0x2b00_0000, SUB = 0x4b00_0000, SUBS = 0x6b00_0000,
        AND = 0x0a00_0000, ANDS = 0x6a00_0000, ORR = 0x2a00_0000, EOR = 0x4a00_0000,
        BIC = 0x0a20_0000, ORN = 0x2a20_0000, ADC = 0x1a00_0000, SBC = 0x5a00_0000,
        LSLV = 0x1ac0_2000, LSRV = 0x1ac0_2400, ASRV = 0x1ac0_2800, RORV = 0x1ac0_2c00,
        MUL = 0x1b00_7c00, UDIV = 0x1ac0_0800, SDIV = 0x1ac0_0c00,
    }
    MultiplyHigh(d: Gpr, n: Gpr, m: Gpr) -> Gpr = d.d() | n.n() | m.m(); {
        SMULH = 0x9b40_7c00, UMULH = 0x9bc0_7c00,
    }
    /// `d = a ± n * m`
    MultiplyAdd(width: Width, d: Gpr, n: Gpr, m: Gpr, a: Gpr) -> Gpr =
        int(width) | d.d() | n.n() | m.m() | a.a(); {
        MADD = 0x1b00_0000, MSUB = 0x1b00_8000,
    }
    Rr(width: Width, d: Gpr, n: Gpr) -> Gpr = int(width) | d.d() | n.n(); {
        RBIT = 0x5ac0_0000, CLZ = 0x5ac0_1000,
    }
    AddImmediate(width: Width, d: Gpr, n: Gpr, addend: Addend) -> Gpr =
        int(width) | d.d() | n.n() | addend.0; {
        ADD_I = 0x1100_0000, ADDS_I = 0x3100_0000, SUB_I = 0x5100_0000, SUBS_I = 0x7100_0000,
    }
    LogicalImmediate(width: Width, d: Gpr, n: Gpr, mask: BitMask) -> Gpr =
        int(width) | d.d() | n.n() | mask.0; {
        AND_I = 0x1200_0000, ORR_I = 0x3200_0000, EOR_I = 0x5200_0000, ANDS_I = 0x7200_0000,
    }
    /// Sixteen bits, at a multiple of 16.
    MoveWide(width: Width, d: Gpr, bits: u16, shift: u32) -> Gpr =
        int(width) | d.d() | u32::from(bits) << 5 | shift << 17; {
        MOVN = 0x1280_0000, MOVZ = 0x5280_0000, MOVK = 0x7280_0000,
    }
    /// Takes the bits up to `last`, and rotates them to the right. Shifts and extensions are these.
    Bitfield(width: Width, d: Gpr, n: Gpr, right: u32, last: u32) -> Gpr =
        int(width) | float(width) | d.d() | n.n() | right << 16 | last << 10; {
        SBFM = 0x1300_0000, UBFM = 0x5300_0000,
    }
    /// Shifts the two registers `n:m` to the right.
    Extract(width: Width, d: Gpr, n: Gpr, m: Gpr, right: u32) -> Gpr =
        int(width) | float(width) | d.d() | n.n() | m.m() | right << 10; {
        EXTR = 0x1380_0000,
    }
    Select(width: Width, d: Gpr, n: Gpr, m: Gpr, cond: Cond) -> Gpr =
        int(width) | d.d() | n.n() | m.m() | cond.0 << 12; {
        CSEL = 0x1a80_0000, CSINC = 0x1a80_0400, CSINV = 0x5a80_0000,
    }
    /// Compares if the condition holds, and otherwise clears the flags.
    CompareIf(width: Width, n: Gpr, number: u32, cond: Cond) -> () =
        int(width) | n.n() | number << 16 | cond.0 << 12; {
        CCMP = 0x7a40_0800,
    }

    Jump(distance: i32) -> () = JUMP_TARGET.place(distance); {
        B = 0x1400_0000, BL = 0x9400_0000,
    }
    JumpIf(cond: Cond, distance: i32) -> () = cond.0 | BRANCH_TARGET.place(distance); {
        B_COND = 0x5400_0000,
    }
    ZeroTest(width: Width, t: Gpr, distance: i32) -> () =
        int(width) | t.d() | BRANCH_TARGET.place(distance); {
        CBZ = 0x3400_0000, CBNZ = 0x3500_0000,
    }
    BitTest(t: Gpr, bit: u32, distance: i32) -> () =
        t.d() | (bit >> 5) << 31 | (bit & 31) << 19 | BIT_TEST_TARGET.place(distance); {
        TBZ = 0x3600_0000, TBNZ = 0x3700_0000,
    }
    JumpThrough(n: Gpr) -> () = n.n(); {
        BR = 0xd61f_0000, BLR = 0xd63f_0000, RET = 0xd65f_0000,
    }
    /// The distance has 21 bits. For `adrp` it counts pages of 4 KiB.
    Relative(d: Gpr, distance: i32) -> Gpr =
        d.d() | (distance as u32 & 3) << 29 | BRANCH_TARGET.place(distance); {
        ADR = 0x1000_0000, ADRP = 0x9000_0000,
    }
    Plain() -> () = 0; {
        NOP = 0xd503_201f, DMB_ISH = 0xd503_3bbf,
    }

    Fff(width: Width, d: Fpr, n: Fpr, m: Fpr) -> Fpr = float(width) | d.d() | n.n() | m.m(); {
        FMUL = 0x1e20_0800, FDIV = 0x1e20_1800, FADD = 0x1e20_2800, FSUB = 0x1e20_3800,
        FMAX = 0x1e20_4800, FMIN = 0x1e20_5800,
    }
    Ff(width: Width, d: Fpr, n: Fpr) -> Fpr = float(width) | d.d() | n.n(); {
        FABS = 0x1e20_c000, FNEG = 0x1e21_4000, FSQRT = 0x1e21_c000, FRINTN = 0x1e24_4000,
        FRINTP = 0x1e24_c000, FRINTM = 0x1e25_4000, FRINTZ = 0x1e25_c000,
    }
    /// To this width, from the other.
    FloatToFloat(width: Width, d: Fpr, n: Fpr) -> Fpr =
        (float(width) ^ float(Width::W64)) | (width as u32) << 15 | d.d() | n.n(); {
        FCVT = 0x1e22_4000,
    }
    FloatComparison(width: Width, n: Fpr, m: Fpr) -> () = float(width) | n.n() | m.m(); {
        FCMP = 0x1e20_2000,
    }
    FloatSelect(width: Width, d: Fpr, n: Fpr, m: Fpr, cond: Cond) -> Fpr =
        float(width) | d.d() | n.n() | m.m() | cond.0 << 12; {
        FCSEL = 0x1e20_0c00,
    }
    FloatImmediate(width: Width, d: Fpr, value: SmallFloat) -> Fpr =
        float(width) | d.d() | value.0 << 13; {
        FMOV_I = 0x1e20_1000,
    }
    FromFloat(d_width: Width, d: Gpr, n_width: Width, n: Fpr) -> Gpr =
        int(d_width) | float(n_width) | d.d() | n.n(); {
        FCVTZS = 0x1e38_0000, FCVTZU = 0x1e39_0000, FMOV_TO_INT = 0x1e26_0000,
    }
    FromInt(d_width: Width, d: Fpr, n_width: Width, n: Gpr) -> Fpr =
        float(d_width) | int(n_width) | d.d() | n.n(); {
        SCVTF = 0x1e22_0000, UCVTF = 0x1e23_0000, FMOV_FROM_INT = 0x1e27_0000,
    }
}

impl Rrr {
    /// An addition, a subtraction or a logical instruction that first shifts `m`. Only the last can
    /// rotate, and only to the right.
    #[inline(always)]
    pub fn shifted(self, shift: Shift, count: u32) -> Self {
        let kind = match shift {
            Shift::Left => 0,
            Shift::RightUnsigned => 1,
            Shift::RightSigned => 2,
            Shift::RotateRight => 3,
            Shift::RotateLeft => unreachable!("no operand rotates to the left"),
        };
        Self(self.0 | kind << 22 | count << 10)
    }

    /// An addition or a subtraction that first extends the low bytes of `m`, and scales them.
    #[inline(always)]
    pub fn extended(self, size: Size, sign: Sign, scale: Size) -> Self {
        let option = u32::from(sign == Sign::Signed) << 2 | size as u32;
        Self(self.0 | 1 << 21 | option << 13 | (scale as u32) << 10)
    }
}
