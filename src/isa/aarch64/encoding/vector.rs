//! NEON instructions, on whole registers. Not every one has every size of lane.

use super::*;
use crate::compiler::simd::Half;
use crate::compiler::{Size, Width};

#[inline(always)]
fn lanes(size: Size) -> u32 {
    (size as u32) << 22
}

#[inline(always)]
fn upper(half: Half) -> u32 {
    (half as u32) << 30
}

/// The lowest bit that is set gives the size, and those above it the lane.
#[inline(always)]
fn element(size: Size, lane: u8) -> u32 {
    (2 * u32::from(lane) + 1) << (size as u32) << 16
}

formats! {
    Vvv(size: Size, d: Fpr, n: Fpr, m: Fpr) -> Fpr = lanes(size) | d.d() | n.n() | m.m(); {
        ADD_V = 0x4e20_8400, SUB_V = 0x6e20_8400, MUL_V = 0x4e20_9c00, URHADD = 0x6e20_1400,
        SQADD = 0x4e20_0c00, UQADD = 0x6e20_0c00, SQSUB = 0x4e20_2c00, UQSUB = 0x6e20_2c00,
        SMIN = 0x4e20_6c00, UMIN = 0x6e20_6c00, SMAX = 0x4e20_6400, UMAX = 0x6e20_6400,
        SQRDMULH = 0x6e20_b400, ADDP = 0x4e20_bc00, UMAXP = 0x6e20_a400,
        CMEQ = 0x6e20_8c00, CMGT = 0x4e20_3400, CMGE = 0x4e20_3c00, CMHI = 0x6e20_3400,
        CMHS = 0x6e20_3c00, SSHL = 0x4e20_4400, USHL = 0x6e20_4400,
        ZIP1 = 0x4e00_3800, ZIP2 = 0x4e00_7800, UZP1 = 0x4e00_1800, UZP2 = 0x4e00_5800,
        TRN1 = 0x4e00_2800, TRN2 = 0x4e00_6800,
    }
    /// From lanes of this size in one half of `n` and `m`.
    Long(half: Half, size: Size, d: Fpr, n: Fpr, m: Fpr) -> Fpr =
        upper(half) | lanes(size) | d.d() | n.n() | m.m(); {
        SMULL = 0x0e20_c000, UMULL = 0x2e20_c000,
    }
    Bytes(d: Fpr, n: Fpr, m: Fpr) -> Fpr = d.d() | n.n() | m.m(); {
        AND_V = 0x4e20_1c00, BIC_V = 0x4e60_1c00, ORR_V = 0x4ea0_1c00, EOR_V = 0x6e20_1c00,
        BSL = 0x6e60_1c00, BIT = 0x6ea0_1c00, BIF = 0x6ee0_1c00,
        TBL = 0x4e00_0000, TBL_TWO = 0x4e00_2000, SDOT = 0x4e80_9400,
    }
    /// Sixteen bytes of `m:n`, from the one at `first`.
    ExtractBytes(d: Fpr, n: Fpr, m: Fpr, first: u8) -> Fpr =
        d.d() | n.n() | m.m() | u32::from(first) << 11; {
        EXT = 0x6e00_0000,
    }
    /// The size is that of `n`'s lanes.
    Vv(size: Size, d: Fpr, n: Fpr) -> Fpr = lanes(size) | d.d() | n.n(); {
        ABS = 0x4e20_b800, NEG = 0x6e20_b800, CNT = 0x4e20_5800, NOT = 0x6e20_5800,
        REV16 = 0x4e20_1800, REV32 = 0x6e20_0800, REV64 = 0x4e20_0800,
        CMEQ_ZERO = 0x4e20_9800, CMLT_ZERO = 0x4e20_a800,
        SADDLP = 0x4e20_2800, UADDLP = 0x6e20_2800, SADALP = 0x4e20_6800,
        ADDV = 0x4e31_b800, UMINV = 0x6e31_a800,
    }
    /// To lanes of this size in one half of `d`. Writing the low half clears the other.
    Narrowing(half: Half, size: Size, d: Fpr, n: Fpr) -> Fpr =
        upper(half) | lanes(size) | d.d() | n.n(); {
        XTN = 0x0e21_2800, SQXTN = 0x0e21_4800, UQXTN = 0x2e21_4800, SQXTUN = 0x2e21_2800,
    }
    /// From lanes of this size in one half of `n`.
    Widening(half: Half, size: Size, d: Fpr, n: Fpr) -> Fpr =
        upper(half) | 8 << (size as u32) << 16 | d.d() | n.n(); {
        SXTL = 0x0f00_a400, UXTL = 0x2f00_a400,
    }
    ShiftLeft(size: Size, d: Fpr, n: Fpr, count: u32) -> Fpr =
        ((8 << size as u32) + count) << 16 | d.d() | n.n(); {
        SHL = 0x4f00_5400,
    }
    /// The count is at least one.
    ShiftRight(size: Size, d: Fpr, n: Fpr, count: u32) -> Fpr =
        ((16 << size as u32) - count) << 16 | d.d() | n.n(); {
        SSHR = 0x4f00_0400, USHR = 0x6f00_0400, SRI = 0x6f00_4400,
    }
    MoveImmediate(d: Fpr, pattern: VectorPattern) -> Fpr = d.d() | pattern.0; {
        MOVI = 0x4f00_0400,
    }

    FloatVvv(width: Width, d: Fpr, n: Fpr, m: Fpr) -> Fpr = float(width) | d.d() | n.n() | m.m(); {
        FADD_V = 0x4e20_d400, FSUB_V = 0x4ea0_d400, FMUL_V = 0x6e20_dc00, FDIV_V = 0x6e20_fc00,
        FMIN_V = 0x4ea0_f400, FMAX_V = 0x4e20_f400, FMLA = 0x4e20_cc00, FMLS = 0x4ea0_cc00,
        FCMEQ = 0x4e20_e400, FCMGE = 0x6e20_e400, FCMGT = 0x6ea0_e400,
    }
    FloatVv(width: Width, d: Fpr, n: Fpr) -> Fpr = float(width) | d.d() | n.n(); {
        FABS_V = 0x4ea0_f800, FNEG_V = 0x6ea0_f800, FSQRT_V = 0x6ea1_f800,
        FRINTN_V = 0x4e21_8800, FRINTM_V = 0x4e21_9800, FRINTP_V = 0x4ea1_8800,
        FRINTZ_V = 0x4ea1_9800, FCVTZS_V = 0x4ea1_b800, FCVTZU_V = 0x6ea1_b800,
        SCVTF_V = 0x4e21_d800, UCVTF_V = 0x6e21_d800,
    }
    /// Between two f64 and the f32 in the low half.
    FloatResize(d: Fpr, n: Fpr) -> Fpr = d.d() | n.n(); {
        FCVTL = 0x0e61_7800, FCVTN = 0x0e61_6800,
    }

    SplatInt(size: Size, d: Fpr, n: Gpr) -> Fpr = element(size, 0) | d.d() | n.n(); {
        DUP_INT = 0x4e00_0c00,
    }
    /// Into every lane, or into lane 0 with the others cleared.
    FromLane(size: Size, d: Fpr, n: Fpr, lane: u8) -> Fpr = element(size, lane) | d.d() | n.n(); {
        DUP_LANE = 0x4e00_0400, DUP_SCALAR = 0x5e00_0400,
    }
    InsertInt(size: Size, d: Fpr, lane: u8, n: Gpr) -> Fpr = element(size, lane) | d.d() | n.n(); {
        INS_INT = 0x4e00_1c00,
    }
    InsertLane(size: Size, d: Fpr, d_lane: u8, n: Fpr, n_lane: u8) -> Fpr =
        element(size, d_lane) | u32::from(n_lane) << (size as u32) << 11 | d.d() | n.n(); {
        INS_LANE = 0x6e00_0400,
    }
    /// To an i32, or from eight bytes to an i64.
    LaneToInt(size: Size, d: Gpr, n: Fpr, lane: u8) -> Gpr =
        u32::from(size == Size::B8) << 30 | element(size, lane) | d.d() | n.n(); {
        UMOV = 0x0e00_3c00, SMOV = 0x0e00_2c00,
    }
}
