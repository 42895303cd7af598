//! The instructions of the vector extension, version 1.0, that we emit.

use super::format::*;
use super::instructions;

/// The operand categories: integer, float or "mask and multiply", with a vector, an immediate or a
/// scalar as the last source.
const IVV: u32 = 0;
const FVV: u32 = 1;
const MVV: u32 = 2;
const IVI: u32 = 3;
const IVX: u32 = 4;
const FVF: u32 = 5;
const MVX: u32 = 6;

const fn op(category: u32, funct6: u32) -> u32 {
    funct6 << 26 | UNMASKED | category << 12 | 0x57
}

/// An instruction that has more of its opcode in place of `vs1`.
const fn unary(category: u32, funct6: u32, vs1: u32) -> u32 {
    op(category, funct6) | vs1 << 15
}

const fn merge(category: u32) -> u32 {
    op(category, 0x17) & !UNMASKED
}

const fn memory(opcode: u32, width: u32) -> u32 {
    UNMASKED | width << 12 | opcode
}

instructions! {
    Configure {
        VSETIVLI = 0xc000_7057,
    }
    VectorMemory {
        VLE8_V = memory(0x07, 0),
        VLE16_V = memory(0x07, 5),
        VLE32_V = memory(0x07, 6),
        VLE64_V = memory(0x07, 7),
        VSE8_V = memory(0x27, 0),
        VSE16_V = memory(0x27, 5),
        VSE32_V = memory(0x27, 6),
        VSE64_V = memory(0x27, 7),
    }
    V {
        VID_V = unary(MVV, 0x14, 0x11),
    }
    VectorMove {
        VMV_V_V = op(IVV, 0x17),
    }
    Vx {
        VMV_V_X = op(IVX, 0x17),
        VMV_S_X = op(MVX, 0x10),
    }
    Vf {
        VFMV_V_F = op(FVF, 0x17),
    }
    Vi {
        VMV_V_I = op(IVI, 0x17),
    }
    Rv {
        VMV_X_S = unary(MVV, 0x10, 0x00),
        VCPOP_M = unary(MVV, 0x10, 0x10),
    }
    Fv {
        VFMV_F_S = unary(FVV, 0x10, 0x00),
    }
    Vv {
        VZEXT_VF2 = unary(MVV, 0x12, 0x06),
        VSEXT_VF2 = unary(MVV, 0x12, 0x07),
        VFSQRT_V = unary(FVV, 0x13, 0x00),
        VFCVT_X_F_V = unary(FVV, 0x12, 0x01),
        VFCVT_F_XU_V = unary(FVV, 0x12, 0x02),
        VFCVT_F_X_V = unary(FVV, 0x12, 0x03),
        VFCVT_RTZ_XU_F_V = unary(FVV, 0x12, 0x06),
        VFCVT_RTZ_X_F_V = unary(FVV, 0x12, 0x07),
        VFWCVT_F_XU_V = unary(FVV, 0x12, 0x0a),
        VFWCVT_F_X_V = unary(FVV, 0x12, 0x0b),
        VFWCVT_F_F_V = unary(FVV, 0x12, 0x0c),
        VFNCVT_F_F_W = unary(FVV, 0x12, 0x14),
        VFNCVT_RTZ_XU_F_W = unary(FVV, 0x12, 0x16),
        VFNCVT_RTZ_X_F_W = unary(FVV, 0x12, 0x17),
    }
    Vvv {
        VADD_VV = op(IVV, 0x00),
        VSUB_VV = op(IVV, 0x02),
        VMINU_VV = op(IVV, 0x04),
        VMIN_VV = op(IVV, 0x05),
        VMAXU_VV = op(IVV, 0x06),
        VMAX_VV = op(IVV, 0x07),
        VAND_VV = op(IVV, 0x09),
        VOR_VV = op(IVV, 0x0a),
        VXOR_VV = op(IVV, 0x0b),
        VRGATHER_VV = op(IVV, 0x0c),
        VMERGE_VVM = merge(IVV),
        VMSEQ_VV = op(IVV, 0x18),
        VMSNE_VV = op(IVV, 0x19),
        VMSLTU_VV = op(IVV, 0x1a),
        VMSLT_VV = op(IVV, 0x1b),
        VMSLEU_VV = op(IVV, 0x1c),
        VMSLE_VV = op(IVV, 0x1d),
        VSADDU_VV = op(IVV, 0x20),
        VSADD_VV = op(IVV, 0x21),
        VSSUBU_VV = op(IVV, 0x22),
        VSSUB_VV = op(IVV, 0x23),
        VSMUL_VV = op(IVV, 0x27),

        VAADDU_VV = op(MVV, 0x08),
        VMUL_VV = op(MVV, 0x25),
        VWMULU_VV = op(MVV, 0x38),
        VWMUL_VV = op(MVV, 0x3b),

        VFADD_VV = op(FVV, 0x00),
        VFSUB_VV = op(FVV, 0x02),
        VFMIN_VV = op(FVV, 0x04),
        VFMAX_VV = op(FVV, 0x06),
        VFSGNJ_VV = op(FVV, 0x08),
        VFSGNJN_VV = op(FVV, 0x09),
        VFSGNJX_VV = op(FVV, 0x0a),
        VMFEQ_VV = op(FVV, 0x18),
        VMFLE_VV = op(FVV, 0x19),
        VMFLT_VV = op(FVV, 0x1b),
        VMFNE_VV = op(FVV, 0x1c),
        VFDIV_VV = op(FVV, 0x20),
        VFMUL_VV = op(FVV, 0x24),
    }
    Accumulate {
        VFMADD_VV = op(FVV, 0x28),
        VFNMSUB_VV = op(FVV, 0x2b),
        VFMACC_VV = op(FVV, 0x2c),
        VFNMSAC_VV = op(FVV, 0x2f),
    }
    Vvx {
        VADD_VX = op(IVX, 0x00),
        VMINU_VX = op(IVX, 0x04),
        VMIN_VX = op(IVX, 0x05),
        VMAXU_VX = op(IVX, 0x06),
        VMAX_VX = op(IVX, 0x07),
        VAND_VX = op(IVX, 0x09),
        VOR_VX = op(IVX, 0x0a),
        VXOR_VX = op(IVX, 0x0b),
        VMERGE_VXM = merge(IVX),
        VSLL_VX = op(IVX, 0x25),
        VSRL_VX = op(IVX, 0x28),
        VSRA_VX = op(IVX, 0x29),
        VMUL_VX = op(MVX, 0x25),
    }
    Vvf {
        VFADD_VF = op(FVF, 0x00),
        VFSUB_VF = op(FVF, 0x02),
        VFMERGE_VFM = merge(FVF),
        VMFLT_VF = op(FVF, 0x1b),
        VFDIV_VF = op(FVF, 0x20),
        VFMUL_VF = op(FVF, 0x24),
    }
    Vvi {
        VADD_VI = op(IVI, 0x00),
        VRSUB_VI = op(IVI, 0x03),
        VAND_VI = op(IVI, 0x09),
        VOR_VI = op(IVI, 0x0a),
        VXOR_VI = op(IVI, 0x0b),
        VMERGE_VIM = merge(IVI),
        VMSEQ_VI = op(IVI, 0x18),
        VMSNE_VI = op(IVI, 0x19),
        VMSLE_VI = op(IVI, 0x1d),
        VMSGTU_VI = op(IVI, 0x1e),
    }
    Vvu {
        VRGATHER_VI = op(IVI, 0x0c),
        VSLIDEUP_VI = op(IVI, 0x0e),
        VSLIDEDOWN_VI = op(IVI, 0x0f),
        VSLL_VI = op(IVI, 0x25),
        VSRL_VI = op(IVI, 0x28),
        VSRA_VI = op(IVI, 0x29),
        VNSRL_WI = op(IVI, 0x2c),
        VNCLIPU_WI = op(IVI, 0x2e),
        VNCLIP_WI = op(IVI, 0x2f),
    }
}
