//! The constants that instructions can hold.

use crate::compiler::simd::splat_bits;
use crate::compiler::{Size, Width};

/// For an addition: 12 bits, perhaps shifted by 12.
#[derive(Clone, Copy)]
pub struct Addend(pub(super) u32);

impl Addend {
    #[inline(always)]
    pub const fn new(value: u32) -> Option<Self> {
        if value < 1 << 12 {
            Some(Self(value << 10))
        } else if value & !0xff_f000 == 0 {
            Some(Self(1 << 22 | value >> 2))
        } else {
            None
        }
    }

    /// A value that is known to fit.
    #[inline(always)]
    pub const fn of(value: u32) -> Self {
        Self::new(value).expect("it fits an addition")
    }
}

/// For a logical instruction: an element of 2 to 64 bits, repeated, that is one rotated run of ones.
#[derive(Clone, Copy)]
pub struct BitMask(pub(super) u32);

impl BitMask {
    #[inline]
    pub fn new(value: u64, width: Width) -> Option<Self> {
        let value =
            if width == Width::W32 { u64::from(value as u32) * 0x1_0000_0001 } else { value };
        if value == 0 || value == u64::MAX {
            return None;
        }
        // Turned so that a run starts at bit 0, an element is its ones and then its zeros.
        let rotation = (value & value.wrapping_add(1)).trailing_zeros() % 64;
        let turned = value.rotate_right(rotation);
        let ones = turned.trailing_ones();
        let element = ones + turned.leading_zeros();
        (value.rotate_right(element) == value).then(|| {
            let size_and_ones = (!(2 * element - 1) | (ones - 1)) & 0x3f;
            let right = rotation.wrapping_neg() & (element - 1);
            Self((element / 64) << 22 | right << 16 | size_and_ones << 10)
        })
    }
}

/// A float with a sign, three bits of exponent and four of fraction.
#[derive(Clone, Copy)]
pub struct SmallFloat(pub(super) u32);

impl SmallFloat {
    pub fn new(bits: u64, width: Width) -> Option<Self> {
        let (zeros, repeats) = if width == Width::W32 { (19, 5) } else { (48, 8) };
        // The exponent starts with a bit, and then that bit's complement so many times.
        let start = bits >> (zeros + 6) & ((2 << repeats) - 1);
        let fits =
            bits.trailing_zeros() >= zeros && [1 << repeats, (1 << repeats) - 1].contains(&start);
        let sign = bits >> (width.bits() - 1) & 1;
        fits.then_some(Self((sign << 7 | bits >> zeros & 0x7f) as u32))
    }
}

/// What `movi` or `mvni` makes of eight bits.
#[derive(Clone, Copy)]
pub struct VectorPattern(pub(super) u32);

impl VectorPattern {
    pub fn new(bits: u128) -> Option<Self> {
        const COMPLEMENT: u32 = 1 << 29;
        let pattern = |mode: u32, byte: u8| {
            let byte = u32::from(byte);
            Self(mode | (byte >> 5) << 16 | (byte & 0x1f) << 5)
        };
        let repeats = |size| splat_bits(size, bits as u64) == bits;
        let bytes = (bits as u64).to_le_bytes();
        if repeats(Size::B8) && bytes.iter().all(|byte| matches!(byte, 0 | 0xff)) {
            let mask = bytes.iter().rev().fold(0, |mask, byte| mask << 1 | byte & 1);
            return Some(pattern(COMPLEMENT | 0xe000, mask));
        } else if repeats(Size::B1) {
            return Some(pattern(0xe000, bytes[0]));
        }
        // One byte of each lane is free, and the others are all zeros or all ones.
        let (size, mode) =
            [(Size::B2, 0x8000), (Size::B4, 0)].into_iter().find(|l| repeats(l.0))?;
        let lane = |bits: u128| bits as u32 & u32::MAX >> (32 - 8 * size.bytes());
        [(lane(bits), 0), (lane(!bits), COMPLEMENT)].into_iter().find_map(|(lane, complement)| {
            let place = lane.trailing_zeros() / 8;
            let byte = u8::try_from(lane >> (8 * place)).ok()?;
            Some(pattern(complement | mode | place << 13, byte))
        })
    }
}
