//! The NEON instructions. A Q register is named by its low D register.
//!
//! Their float arithmetic flushes subnormal numbers to zero, so only what is exact anyway is here.

use super::field::*;
use super::float::{Double, Lane};
use super::instructions;
use crate::compiler::{Fpr, Sign, Size};

/// The seven bits that give a shift's lanes and count.
fn shift_bits(code: u32) -> u32 {
    code >> 6 << 7 | (code & 63) << 16
}

/// Those bits, with the size of the lanes.
#[cfg(any(test, feature = "shell"))]
fn read_shift(word: u32) -> Option<(Size, u32)> {
    let code = word >> 1 & 64 | word >> 16 & 63;
    Some((Size::from_log2(code.checked_ilog2()?.checked_sub(3)?), code))
}

fields! {
    Quad<AT, EXTRA>: Fpr = 14 << AT | 1 << EXTRA, |low| Double::<AT, EXTRA>::place(low),
        |word| {
            let low = Double::<AT, EXTRA>::read(word)?.0;
            reads!(low, format!("q{}", low.0 / 2))
        };
    /// A Q register as a list of its halves.
    Halves<AT, EXTRA>: Fpr = 14 << AT | 1 << EXTRA, |low| Double::<AT, EXTRA>::place(low),
        |word| {
            let low = Double::<AT, EXTRA>::read(word)?.0;
            reads!(low, format!("d{}, d{}", low.0, low.0 + 1))
        };
    /// `SIZES` has a bit for each size that the instruction takes. It reads as that size, and twice it.
    Lanes<AT, SIZES>: Size = 3 << AT, |size| (size as u32) << AT,
        |word| {
            let size = Size::from_log2(word >> AT & 3);
            reads!(size, 8 * size.bytes(), 16 * size.bytes()).filter(|_| SIZES >> size as u32 & 1 != 0)
        };
    Signed<AT>: Sign = 1 << AT, |sign| u32::from(sign == Sign::Unsigned) << AT,
        |word| if word >> AT & 1 == 0 { reads!(Sign::Signed, 's') } else { reads!(Sign::Unsigned, 'u') };
    LeftShift: (Size, u32) = 0x3f_0080, |(size, count)| shift_bits(8 * size.bytes() + count),
        |word| {
            let (size, code) = read_shift(word)?;
            reads!((size, code - 8 * size.bytes()), 8 * size.bytes(), code - 8 * size.bytes())
        };
    /// The count is not zero.
    RightShift: (Size, u32) = 0x3f_0080, |(size, count)| shift_bits(16 * size.bytes() - count),
        |word| {
            let (size, code) = read_shift(word)?;
            reads!((size, 16 * size.bytes() - code), 8 * size.bytes(), 16 * size.bytes() - code)
        };
    /// The lanes that `vmovl` reads.
    Widened: Size = 7 << 19, |size| size.bytes() << 19,
        |word| {
            let size = [Size::B1, Size::B2, Size::B4].into_iter().find(|size| size.bytes() == word >> 19 & 7)?;
            reads!(size, 8 * size.bytes())
        };
    /// The lanes that `vdup` fills from a general-purpose register.
    Filled: Size = 1 << 22 | 1 << 5, |size| [1 << 22, 1 << 5, 0][size as usize],
        |word| {
            let size = [Size::B1, Size::B2, Size::B4].into_iter().find(|&size| Self::place(size) == word & Self::MASK)?;
            reads!(size, 8 * size.bytes())
        };
    /// The lane that `vdup` repeats.
    Repeated: Lane = 0xf_002f,
        |Lane(size, register, lane)| u32::from(lane << 1 | 1) << (16 + size as u32) | Double::<0, 5>::place(register),
        |word| {
            let (code, register) = ((word >> 16 & 15) as u8, Double::<0, 5>::read(word)?.0);
            let log2 = Some(code.trailing_zeros()).filter(|&log2| log2 < 3)?;
            let lane = code >> (log2 + 1);
            reads!(Lane(Size::from_log2(log2), register, lane), 8 << log2, format!("d{}[{lane}]", register.0))
        };
    Byte: u8 = 0x0107_000f, |byte| u32::from(byte >> 7) << 24 | u32::from(byte >> 4 & 7) << 16 | u32::from(byte & 15),
        |word| {
            let byte = (word >> 17 & 0x80 | word >> 12 & 0x70 | word & 15) as u8;
            reads!(byte, byte)
        };
}

type Qd = Quad<12, 22>;
type Qn = Quad<16, 7>;
type Qm = Quad<0, 5>;
type Dd = Double<12, 22>;
type Dn = Double<16, 7>;
type Dm = Double<0, 5>;
pub type LookUp = (Dd, Halves<16, 7>, Dm);

instructions! { VECTOR:
    (Qd, Qn, Qm) {
        VAND = 0xf200_0150 "vand {0}, {1}, {2}", VBIC = 0xf210_0150 "vbic {0}, {1}, {2}",
        VORR = 0xf220_0150 "vorr {0}, {1}, {2}", VEOR = 0xf300_0150 "veor {0}, {1}, {2}",
        VBSL = 0xf310_0150 "vbsl {0}, {1}, {2}", VBIT = 0xf320_0150 "vbit {0}, {1}, {2}",
        VBIF = 0xf330_0150 "vbif {0}, {1}, {2}", VQRDMULH = 0xf310_0b40 "vqrdmulh.s16 {0}, {1}, {2}",
    }
    (Lanes<20, 0b1111>, Qd, Qn, Qm) {
        VADD_I = 0xf200_0840 "vadd.i{0} {2}, {3}, {4}", VSUB_I = 0xf300_0840 "vsub.i{0} {2}, {3}, {4}",
    }
    (Lanes<20, 0b111>, Qd, Qn, Qm) {
        VMUL_I = 0xf200_0950 "vmul.i{0} {2}, {3}, {4}", VCEQ = 0xf300_0850 "vceq.i{0} {2}, {3}, {4}",
    }
    (Signed<24>, Lanes<20, 0b1111>, Qd, Qn, Qm) {
        VQADD = 0xf200_0050 "vqadd.{0}{1} {3}, {4}, {5}", VQSUB = 0xf200_0250 "vqsub.{0}{1} {3}, {4}, {5}",
    }
    (Signed<24>, Lanes<20, 0b1111>, Qd, Qm, Qn) { VSHL = 0xf200_0440 "vshl.{0}{1} {3}, {4}, {5}" }
    (Signed<24>, Lanes<20, 0b111>, Qd, Qn, Qm) {
        VMAX = 0xf200_0640 "vmax.{0}{1} {3}, {4}, {5}", VMIN = 0xf200_0650 "vmin.{0}{1} {3}, {4}, {5}",
        VCGT = 0xf200_0340 "vcgt.{0}{1} {3}, {4}, {5}", VCGE = 0xf200_0350 "vcge.{0}{1} {3}, {4}, {5}",
        VRHADD = 0xf200_0140 "vrhadd.{0}{1} {3}, {4}, {5}",
    }
    (Dd, Dn, Dm) {

        VPMAX = 0xf320_0a00 "vpmax.u32 {0}, {1}, {2}", VPMIN = 0xf320_0a10 "vpmin.u32 {0}, {1}, {2}",
    }
    (Signed<24>, Lanes<20, 0b111>, Qd, Dn, Dm) {
        VMULL = 0xf280_0c00 "vmull.{0}{1} {3}, {4}, {5}", VMLAL = 0xf280_0800 "vmlal.{0}{1} {3}, {4}, {5}",
    }

    (Qd, Qm) {
        VMVN = 0xf3b0_05c0 "vmvn {0}, {1}", VCNT = 0xf3b0_0540 "vcnt.8 {0}, {1}",
        VREV64 = 0xf3b8_0040 "vrev64.32 {0}, {1}",
        VABS_LANES = 0xf3b9_0740 "vabs.f32 {0}, {1}", VNEG_LANES = 0xf3b9_07c0 "vneg.f32 {0}, {1}",
    }
    (Signed<7>, Qd, Qm) {
        VCVT_FROM_LANES = 0xf3bb_0640 "vcvt.f32.{0}32 {1}, {2}", VCVT_TO_LANES = 0xf3bb_0740 "vcvt.{0}32.f32 {1}, {2}",
    }
    (Lanes<18, 0b111>, Qd, Qm) {
        VABS_I = 0xf3b1_0340 "vabs.s{0} {2}, {3}", VNEG_I = 0xf3b1_03c0 "vneg.s{0} {2}, {3}",
        VCEQ_ZERO = 0xf3b1_0140 "vceq.i{0} {2}, {3}, #0",
        VZIP = 0xf3b2_01c0 "vzip.{0} {2}, {3}", VUZP = 0xf3b2_0140 "vuzp.{0} {2}, {3}",
    }
    (Signed<7>, Lanes<18, 0b111>, Qd, Qm) { VPADDL = 0xf3b0_0240 "vpaddl.{0}{1} {3}, {4}" }
    (Lanes<18, 0b111>, Dd, Qm) {
        VMOVN = 0xf3b2_0200 "vmovn.i{1} {2}, {3}",
        VQMOVN = 0xf3b2_0280 "vqmovn.s{1} {2}, {3}", VQMOVUN = 0xf3b2_0240 "vqmovun.s{1} {2}, {3}",
    }
    (Signed<24>, Widened, Qd, Dm) { VMOVL = 0xf280_0a10 "vmovl.{0}{1} {2}, {3}" }
    (LeftShift, Qd, Qm) { VSHL_BY = 0xf280_0550 "vshl.i{0} {2}, {3}, #{1}" }
    (RightShift, Qd, Qm) { VSRI = 0xf380_0450 "vsri.{0} {2}, {3}, #{1}", VSRA = 0xf380_0150 "vsra.u{0} {2}, {3}, #{1}" }
    (Signed<24>, RightShift, Qd, Qm) { VSHR = 0xf280_0050 "vshr.{0}{1} {3}, {4}, #{2}" }

    (Qd, Byte) { VMOV_BYTES = 0xf280_0e50 "vmov.i8 {0}, #{1}" }
    (Filled, Qn, In<12>) { VDUP = 0xeea0_0b10 "vdup.{0} {1}, {2}" }
    (Qd, Repeated) { VDUP_LANE = 0xf3b0_0c40 "vdup.{1} {0}, {2}" }
    (Qd, Qn, Qm, Number<8, 4>) { VEXT = 0xf2b0_0040 "vext.8 {0}, {1}, {2}, #{3}" }
    LookUp { VTBL = 0xf3b0_0900 "vtbl.8 {0}, {{1}}, {2}", VTBX = 0xf3b0_0940 "vtbx.8 {0}, {{1}}, {2}" }
    (Dd, In<16>) { VLD1_HALF = 0xf420_070f "vld1.8 {{0}}, [{1}]", VST1_HALF = 0xf400_070f "vst1.8 {{0}}, [{1}]" }
    (Halves<12, 22>, In<16>) { VLD1 = 0xf420_0a0f "vld1.8 {{0}}, [{1}]", VST1 = 0xf400_0a0f "vst1.8 {{0}}, [{1}]" }
}
