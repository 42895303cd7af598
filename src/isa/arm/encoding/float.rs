//! The VFP instructions. They follow IEEE 754 in the mode that a process starts in.

use super::core::base_bits;
#[cfg(any(test, feature = "shell"))]
use super::core::read_address;
use super::field::*;
use super::instructions;
use crate::compiler::{Address, Fpr, Size, Width};

/// An S or a D register. `s2n` and `s2n+1` are the halves of `dn`, for the first sixteen only.
#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub width: Width,
    number: u8,
}

impl Scalar {
    /// The float at the start of a D register.
    #[inline(always)]
    pub fn new(width: Width, register: Fpr) -> Self {
        if width == Width::W32 {
            Self::single(register, 0)
        } else {
            Self { width, number: register.0 }
        }
    }

    #[inline(always)]
    pub fn single(Fpr(number): Fpr, half: u8) -> Self {
        debug_assert!(number < 16);
        Self { width: Width::W32, number: 2 * number + half }
    }

    /// The 32 bits that have the sign.
    pub fn top_word(self) -> Lane {
        match self.width {
            Width::W32 => Lane(Size::B4, Fpr(self.number / 2), self.number % 2),
            Width::W64 => Lane(Size::B4, Fpr(self.number), 1),
        }
    }

    /// Four bits go to `at`, and the fifth, which is an S register's lowest, to `extra`.
    #[inline(always)]
    pub(super) fn bits(self, at: u32, extra: u32) -> u32 {
        let number = u32::from(self.number);
        match self.width {
            Width::W32 => number >> 1 << at | (number & 1) << extra,
            Width::W64 => (number & 15) << at | number >> 4 << extra,
        }
    }

    #[cfg(any(test, feature = "shell"))]
    fn read(width: Width, word: u32, at: u32, extra: u32) -> Reading<Self> {
        let (four, fifth) = ((word >> at & 15) as u8, (word >> extra & 1) as u8);
        let (letter, number) =
            if width == Width::W32 { ('s', four << 1 | fifth) } else { ('d', fifth << 4 | four) };
        reads!(Self { width, number }, format!("{letter}{number}"))
    }
}

/// A lane of up to four bytes in a D register. Without NEON it must have four.
#[derive(Clone, Copy)]
pub struct Lane(pub Size, pub Fpr, pub u8);

/// The eight bits that `vmov` makes this float from, if there are any: 1 to 31/16, times 1/8 to 16.
pub fn small_float(bits: u64, width: Width) -> Option<u32> {
    let (fraction, bias) = if width == Width::W32 { (23, 127) } else { (52, 1023) };
    let exponent = (bits >> fraction & (2 * bias + 1)).wrapping_sub(bias - 3);
    let (sign, sixteenths) = (bits >> (width.bits() - 1), bits >> (fraction - 4) & 15);
    let is_small = exponent < 8 && bits.trailing_zeros() >= fraction - 4;
    is_small.then_some((sign << 7 | (exponent & 7 ^ 4) << 4 | sixteenths) as u32)
}

fields! {
    /// Of the instruction's own width.
    Float<AT, EXTRA>: Scalar = 15 << AT | 1 << EXTRA | 1 << 8,
        |scalar| scalar.bits(AT, EXTRA) | (scalar.width as u32) << 8,
        |word| Scalar::read(if word & 1 << 8 == 0 { Width::W32 } else { Width::W64 }, word, AT, EXTRA);
    Single<AT, EXTRA>: Scalar = 15 << AT | 1 << EXTRA, |scalar| scalar.bits(AT, EXTRA),
        |word| Scalar::read(Width::W32, word, AT, EXTRA);
    Double<AT, EXTRA>: Fpr = 15 << AT | 1 << EXTRA, |register| Scalar::new(Width::W64, register).bits(AT, EXTRA),
        |word| Scalar::read(Width::W64, word, AT, EXTRA).map(|(scalar, text)| (Fpr(scalar.number), text));
    /// Eight bits of offset, in words.
    FloatAddress: Address = 0x008f_00ff, |address| base_bits(address) | (address.offset.unsigned_abs() / 4),
        |word| read_address(word, (word & 0xff) * 4, None);
    /// What [`small_float`] gives.
    SmallFloat: u32 = 0xf_000f, |bits| bits >> 4 << 16 | bits & 15,
        |word| {
            let bits = word >> 12 & 0xf0 | word & 15;
            let magnitude = f64::from(16 + (bits & 15)) * 2f64.powi((bits >> 4 & 7 ^ 4) as i32 - 7);
            reads!(bits, format!("{:?}", if bits < 128 { magnitude } else { -magnitude }))
        };
    /// `SIZES` has a bit for each size that the instruction takes.
    Element<SIZES>: Lane = 0x6f_00e0,
        |Lane(size, register, lane)| {
            let code = u32::from([8 | lane, lane << 1 | 1, lane << 2][size as usize]);
            code >> 2 << 21 | (code & 3) << 5 | Double::<16, 7>::place(register)
        },
        |word| {
            let (size, lane) = match (word >> 19 & 12 | word >> 5 & 3) as u8 {
                code @ 8.. => (Size::B1, code & 7),
                code if code & 1 != 0 => (Size::B2, code >> 1),
                code @ (0 | 4) => (Size::B4, code >> 2),
                _ => return None,
            };
            let register = Double::<16, 7>::read(word)?.0;
            reads!(Lane(size, register, lane), 8 * size.bytes(), format!("d{}[{lane}]", register.0))
                .filter(|_| SIZES >> size as u32 & 1 != 0)
        };
}

pub type FromInt = (Float<12, 22>, Single<0, 5>);
pub type ToInt = (Single<12, 22>, Float<0, 5>);
pub type FloatAccess = (Float<12, 22>, FloatAddress);

instructions! { FLOAT:
    (Float<12, 22>, Float<16, 7>, Float<0, 5>) {
        VADD = 0xee30_0a00 "vadd.{f} {0}, {1}, {2}", VSUB = 0xee30_0a40 "vsub.{f} {0}, {1}, {2}",
        VMUL = 0xee20_0a00 "vmul.{f} {0}, {1}, {2}", VDIV = 0xee80_0a00 "vdiv.{f} {0}, {1}, {2}",
    }
    (Float<12, 22>, Float<0, 5>) {
        VMOV = 0xeeb0_0a40 "vmov.{f} {0}, {1}", VABS = 0xeeb0_0ac0 "vabs.{f} {0}, {1}",
        VNEG = 0xeeb1_0a40 "vneg.{f} {0}, {1}", VSQRT = 0xeeb1_0ac0 "vsqrt.{f} {0}, {1}",
        VCMP = 0xeeb4_0a40 "vcmp.{f} {0}, {1}",
    }
    () { VMRS = 0xeef1_fa10 "vmrs APSR_nzcv, fpscr" }
    (Float<12, 22>, SmallFloat) { VMOV_SMALL = 0xeeb0_0a00 "vmov.{f} {0}, #{1}" }
    (Double<12, 22>, Single<0, 5>) { VCVT_PROMOTE = 0xeeb7_0ac0 "vcvt.f64.f32 {0}, {1}" }
    (Single<12, 22>, Double<0, 5>) { VCVT_DEMOTE = 0xeeb7_0bc0 "vcvt.f32.f64 {0}, {1}" }
    FromInt {
        VCVT_FROM_SIGNED = 0xeeb8_0ac0 "vcvt.{f}.s32 {0}, {1}", VCVT_FROM_UNSIGNED = 0xeeb8_0a40 "vcvt.{f}.u32 {0}, {1}",
    }
    ToInt {
        VCVT_TO_SIGNED = 0xeebd_0ac0 "vcvt.s32.{f} {0}, {1}", VCVT_TO_UNSIGNED = 0xeebc_0ac0 "vcvt.u32.{f} {0}, {1}",
    }
    FloatAccess { VLDR = 0xed10_0a00 "vldr {0}, {1}", VSTR = 0xed00_0a00 "vstr {0}, {1}" }

    (Single<16, 7>, In<12>) { VMOV_TO_SINGLE = 0xee00_0a10 "vmov {0}, {1}" }
    (Out<12>, Single<16, 7>) { VMOV_FROM_SINGLE = 0xee10_0a10 "vmov {0}, {1}" }
    (Double<0, 5>, In<12>, In<16>) { VMOV_TO_DOUBLE = 0xec40_0b10 "vmov {0}, {1}, {2}" }
    (Out<12>, Out<16>, Double<0, 5>) { VMOV_FROM_DOUBLE = 0xec50_0b10 "vmov {0}, {1}, {2}" }
    (Element<0b111>, In<12>) { VMOV_TO_LANE = 0xee00_0b10 "vmov.{0} {1}, {2}" }
    (Out<12>, Element<0b100>) { VMOV_FROM_WORD = 0xee10_0b10 "vmov.{1} {0}, {2}" }
    (Out<12>, Element<0b011>) {
        VMOV_FROM_SIGNED = 0xee10_0b10 "vmov.s{1} {0}, {2}", VMOV_FROM_UNSIGNED = 0xee90_0b10 "vmov.u{1} {0}, {2}",
    }
}
