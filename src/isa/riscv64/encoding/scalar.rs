//! The scalar instructions that we emit: of RV64G, Zba, Zbb, Zbs, Zicond and Zfa.

use super::format::*;
use super::instructions;

const LOAD: u32 = 0x03;
const LOAD_FP: u32 = 0x07;
const OP_IMM: u32 = 0x13;
const OP_IMM_32: u32 = 0x1b;
const STORE: u32 = 0x23;
const STORE_FP: u32 = 0x27;
const OP: u32 = 0x33;
const OP_32: u32 = 0x3b;
const BRANCH: u32 = 0x63;

const fn op(opcode: u32, funct3: u32, funct7: u32) -> u32 {
    funct7 << 25 | funct3 << 12 | opcode
}

/// An instruction of one source, which has more of its opcode in place of the second.
const fn unary(bits: u32, rs2: u32) -> u32 {
    bits | rs2 << 20
}

const WORD: u32 = 2;
const DOUBLEWORD: u32 = 3;
const RELEASE: u32 = 1;
const ACQUIRE_RELEASE: u32 = 3;

const fn atomic(funct5: u32, width: u32, ordering: u32) -> u32 {
    op(0x2f, width, funct5 << 2 | ordering)
}

const SINGLE: u32 = 0;
const DOUBLE: u32 = 1;
/// Round as `frm` says: to nearest even, as Rust's own code assumes.
const DYNAMIC: u32 = 7;

const fn float(funct5: u32, precision: u32, funct3: u32) -> u32 {
    op(0x53, funct3, funct5 << 2 | precision)
}

instructions! {
    Plain {
        FENCE_RW_RW = 0x0330_000f,
        FENCE_R_RW = 0x0230_000f,
        FENCE_RW_W = 0x0310_000f,
        CSRWI_VXRM_0 = 0x00a0_5073,
    }
    Upper {
        LUI = 0x37,
        AUIPC = 0x17,
    }
    Jump {
        JAL = 0x6f,
    }
    Branch {
        BEQ = op(BRANCH, 0, 0),
        BNE = op(BRANCH, 1, 0),
        BLT = op(BRANCH, 4, 0),
        BGE = op(BRANCH, 5, 0),
        BLTU = op(BRANCH, 6, 0),
        BGEU = op(BRANCH, 7, 0),
    }
    Load {
        JALR = 0x67,
        LB = op(LOAD, 0, 0),
        LH = op(LOAD, 1, 0),
        LW = op(LOAD, 2, 0),
        LD = op(LOAD, 3, 0),
        LBU = op(LOAD, 4, 0),
        LHU = op(LOAD, 5, 0),
        LWU = op(LOAD, 6, 0),
    }
    Store {
        SB = op(STORE, 0, 0),
        SH = op(STORE, 1, 0),
        SW = op(STORE, 2, 0),
        SD = op(STORE, 3, 0),
    }
    Rri {
        ADDI = op(OP_IMM, 0, 0),
        SLTI = op(OP_IMM, 2, 0),
        SLTIU = op(OP_IMM, 3, 0),
        XORI = op(OP_IMM, 4, 0),
        ORI = op(OP_IMM, 6, 0),
        ANDI = op(OP_IMM, 7, 0),
        ADDIW = op(OP_IMM_32, 0, 0),
    }
    Rru {
        SLLI = op(OP_IMM, 1, 0x00),
        SRLI = op(OP_IMM, 5, 0x00),
        SRAI = op(OP_IMM, 5, 0x20),
        RORI = op(OP_IMM, 5, 0x30),
        BSETI = op(OP_IMM, 1, 0x14),
        BCLRI = op(OP_IMM, 1, 0x24),
        BINVI = op(OP_IMM, 1, 0x34),
    }
    RruWord {
        SLLIW = op(OP_IMM_32, 1, 0x00),
        SRLIW = op(OP_IMM_32, 5, 0x00),
        RORIW = op(OP_IMM_32, 5, 0x30),
    }
    Rr {
        CLZ = unary(op(OP_IMM, 1, 0x30), 0),
        CTZ = unary(op(OP_IMM, 1, 0x30), 1),
        CPOP = unary(op(OP_IMM, 1, 0x30), 2),
        SEXT_B = unary(op(OP_IMM, 1, 0x30), 4),
        SEXT_H = unary(op(OP_IMM, 1, 0x30), 5),
        CLZW = unary(op(OP_IMM_32, 1, 0x30), 0),
        CTZW = unary(op(OP_IMM_32, 1, 0x30), 1),
        CPOPW = unary(op(OP_IMM_32, 1, 0x30), 2),
        ZEXT_H = unary(op(OP_32, 4, 0x04), 0),
    }
    Rrr {
        ADD = op(OP, 0, 0x00),
        SUB = op(OP, 0, 0x20),
        SLL = op(OP, 1, 0x00),
        SLT = op(OP, 2, 0x00),
        SLTU = op(OP, 3, 0x00),
        XOR = op(OP, 4, 0x00),
        SRL = op(OP, 5, 0x00),
        SRA = op(OP, 5, 0x20),
        OR = op(OP, 6, 0x00),
        AND = op(OP, 7, 0x00),
        ADDW = op(OP_32, 0, 0x00),
        SUBW = op(OP_32, 0, 0x20),
        SLLW = op(OP_32, 1, 0x00),
        SRLW = op(OP_32, 5, 0x00),
        SRAW = op(OP_32, 5, 0x20),

        MUL = op(OP, 0, 0x01),
        MULH = op(OP, 1, 0x01),
        MULHU = op(OP, 3, 0x01),
        DIV = op(OP, 4, 0x01),
        DIVU = op(OP, 5, 0x01),
        REM = op(OP, 6, 0x01),
        REMU = op(OP, 7, 0x01),
        MULW = op(OP_32, 0, 0x01),
        DIVW = op(OP_32, 4, 0x01),
        DIVUW = op(OP_32, 5, 0x01),
        REMW = op(OP_32, 6, 0x01),
        REMUW = op(OP_32, 7, 0x01),

        ADD_UW = op(OP_32, 0, 0x04),
        SH1ADD = op(OP, 2, 0x10),
        SH2ADD = op(OP, 4, 0x10),
        SH3ADD = op(OP, 6, 0x10),
        SH1ADD_UW = op(OP_32, 2, 0x10),
        SH2ADD_UW = op(OP_32, 4, 0x10),
        SH3ADD_UW = op(OP_32, 6, 0x10),

        MIN = op(OP, 4, 0x05),
        MINU = op(OP, 5, 0x05),
        MAX = op(OP, 6, 0x05),
        MAXU = op(OP, 7, 0x05),
        ANDN = op(OP, 7, 0x20),
        ROL = op(OP, 1, 0x30),
        ROR = op(OP, 5, 0x30),
        ROLW = op(OP_32, 1, 0x30),
        RORW = op(OP_32, 5, 0x30),

        CZERO_EQZ = op(OP, 5, 0x07),
        CZERO_NEZ = op(OP, 7, 0x07),
    }
    LoadReserved {
        LR_W_AQRL = atomic(0x02, WORD, ACQUIRE_RELEASE),
        LR_D_AQRL = atomic(0x02, DOUBLEWORD, ACQUIRE_RELEASE),
    }
    Atomic {
        SC_W_RL = atomic(0x03, WORD, RELEASE),
        SC_D_RL = atomic(0x03, DOUBLEWORD, RELEASE),
        AMOADD_W_AQRL = atomic(0x00, WORD, ACQUIRE_RELEASE),
        AMOADD_D_AQRL = atomic(0x00, DOUBLEWORD, ACQUIRE_RELEASE),
        AMOSWAP_W_AQRL = atomic(0x01, WORD, ACQUIRE_RELEASE),
        AMOSWAP_D_AQRL = atomic(0x01, DOUBLEWORD, ACQUIRE_RELEASE),
        AMOXOR_W_AQRL = atomic(0x04, WORD, ACQUIRE_RELEASE),
        AMOXOR_D_AQRL = atomic(0x04, DOUBLEWORD, ACQUIRE_RELEASE),
        AMOOR_W_AQRL = atomic(0x08, WORD, ACQUIRE_RELEASE),
        AMOOR_D_AQRL = atomic(0x08, DOUBLEWORD, ACQUIRE_RELEASE),
        AMOAND_W_AQRL = atomic(0x0c, WORD, ACQUIRE_RELEASE),
        AMOAND_D_AQRL = atomic(0x0c, DOUBLEWORD, ACQUIRE_RELEASE),
    }
    FloatLoad {
        FLW = op(LOAD_FP, 2, 0),
        FLD = op(LOAD_FP, 3, 0),
    }
    FloatStore {
        FSW = op(STORE_FP, 2, 0),
        FSD = op(STORE_FP, 3, 0),
    }
    Fff {
        FADD_S = float(0x00, SINGLE, DYNAMIC),
        FADD_D = float(0x00, DOUBLE, DYNAMIC),
        FSUB_S = float(0x01, SINGLE, DYNAMIC),
        FSUB_D = float(0x01, DOUBLE, DYNAMIC),
        FMUL_S = float(0x02, SINGLE, DYNAMIC),
        FMUL_D = float(0x02, DOUBLE, DYNAMIC),
        FDIV_S = float(0x03, SINGLE, DYNAMIC),
        FDIV_D = float(0x03, DOUBLE, DYNAMIC),
        FSGNJ_S = float(0x04, SINGLE, 0),
        FSGNJ_D = float(0x04, DOUBLE, 0),
        FSGNJN_S = float(0x04, SINGLE, 1),
        FSGNJN_D = float(0x04, DOUBLE, 1),
        FSGNJX_S = float(0x04, SINGLE, 2),
        FSGNJX_D = float(0x04, DOUBLE, 2),
        FMIN_S = float(0x05, SINGLE, 0),
        FMIN_D = float(0x05, DOUBLE, 0),
        FMAX_S = float(0x05, SINGLE, 1),
        FMAX_D = float(0x05, DOUBLE, 1),
        FMINM_S = float(0x05, SINGLE, 2),
        FMINM_D = float(0x05, DOUBLE, 2),
        FMAXM_S = float(0x05, SINGLE, 3),
        FMAXM_D = float(0x05, DOUBLE, 3),
    }
    Ff {
        FSQRT_S = float(0x0b, SINGLE, DYNAMIC),
        FSQRT_D = float(0x0b, DOUBLE, DYNAMIC),
        FCVT_S_D = unary(float(0x08, SINGLE, DYNAMIC), 1),
        FCVT_D_S = unary(float(0x08, DOUBLE, 0), 0),
    }
    FfRounded {
        FROUND_S = unary(float(0x08, SINGLE, 0), 4),
        FROUND_D = unary(float(0x08, DOUBLE, 0), 4),
    }
    Rff {
        FLE_S = float(0x14, SINGLE, 0),
        FLE_D = float(0x14, DOUBLE, 0),
        FLT_S = float(0x14, SINGLE, 1),
        FLT_D = float(0x14, DOUBLE, 1),
        FEQ_S = float(0x14, SINGLE, 2),
        FEQ_D = float(0x14, DOUBLE, 2),
    }
    RfRounded {
        FCVT_W_S = unary(float(0x18, SINGLE, 0), 0),
        FCVT_W_D = unary(float(0x18, DOUBLE, 0), 0),
        FCVT_WU_S = unary(float(0x18, SINGLE, 0), 1),
        FCVT_WU_D = unary(float(0x18, DOUBLE, 0), 1),
        FCVT_L_S = unary(float(0x18, SINGLE, 0), 2),
        FCVT_L_D = unary(float(0x18, DOUBLE, 0), 2),
        FCVT_LU_S = unary(float(0x18, SINGLE, 0), 3),
        FCVT_LU_D = unary(float(0x18, DOUBLE, 0), 3),
    }
    Fr {
        FCVT_S_W = unary(float(0x1a, SINGLE, DYNAMIC), 0),
        FCVT_D_W = unary(float(0x1a, DOUBLE, 0), 0),
        FCVT_S_WU = unary(float(0x1a, SINGLE, DYNAMIC), 1),
        FCVT_D_WU = unary(float(0x1a, DOUBLE, 0), 1),
        FCVT_S_L = unary(float(0x1a, SINGLE, DYNAMIC), 2),
        FCVT_D_L = unary(float(0x1a, DOUBLE, DYNAMIC), 2),
        FCVT_S_LU = unary(float(0x1a, SINGLE, DYNAMIC), 3),
        FMV_W_X = float(0x1e, SINGLE, 0),
        FMV_D_X = float(0x1e, DOUBLE, 0),
    }
    FrRounded {
        FCVT_D_LU = unary(float(0x1a, DOUBLE, 0), 3),
    }
    Rf {
        FMV_X_W = float(0x1c, SINGLE, 0),
        FMV_X_D = float(0x1c, DOUBLE, 0),
    }
}

impl Branch {
    /// The branch that is taken exactly when this one is not.
    pub const fn inverse(self) -> Self {
        Self(self.0 ^ 1 << 12)
    }
}
