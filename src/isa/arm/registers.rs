//! What each register is for. `docs/arm.md` has the table.

use super::encoding::name;
use crate::compiler::{
    Fpr, Gpr, LiftoffRegister, Passing, RegClass, RegList, RegisterModel, ScalarClasses,
};

pub const CALL_TEMP: Gpr = Gpr(6);
pub const CALL_OPERAND: Gpr = Gpr(7);
pub const MEMORY_BASE: Gpr = Gpr(9);
pub const CONTEXT: Gpr = Gpr(10);
pub const FP: Gpr = Gpr(11);
/// The compiler's scratch register. It is free in arithmetic, and in an access to guest memory.
pub const CALLEE: Gpr = Gpr(12);
pub const SP: Gpr = Gpr(13);
pub const LR: Gpr = Gpr(14);
/// Once a frame has the return address, any lowering may overwrite it.
pub const SCRATCH: Gpr = LR;
pub const PC: Gpr = Gpr(15);

/// Together they are a Q register whose lanes are S registers.
pub const FP_SCRATCH: Fpr = Fpr(6);
pub const FP_SCRATCH2: Fpr = Fpr(7);
pub const VECTOR_SCRATCH: Fpr = Fpr(30);

const GP: u32 = 0x1ff;
/// The allocatable D registers that hold two S registers each, and those that come with NEON.
const LOW_FP: u32 = 0xff3f;
const HIGH_FP: u32 = 0x3fff_0000;

/// What the C convention preserves, besides the frame pointer.
pub const CALLEE_SAVED: RegList = RegList::from_masks(0x7f0, 0xff00, 0);

/// A set of registers for `push` and `pop`.
pub const fn both(a: Gpr, b: Gpr) -> u16 {
    1 << a.0 | 1 << b.0
}

/// The model for a CPU on which these D registers are allocatable.
const fn model(fp: u32) -> RegisterModel {
    let passing = Passing {
        gp: &[Gpr(0), Gpr(1), Gpr(2), Gpr(3), Gpr(4), Gpr(5)],
        fp: if fp == 0 { &[] } else { &[Fpr(0), Fpr(1), Fpr(2), Fpr(3), Fpr(4), Fpr(5)] },
        vec: &[],
        fp_pairs: match fp & HIGH_FP {
            0 => &[],
            _ => &[Fpr(16), Fpr(17), Fpr(18), Fpr(19), Fpr(20), Fpr(21), Fpr(22), Fpr(23)],
        },
    };
    RegisterModel {
        allocatable: RegList::from_masks(GP, fp, 0),
        // Vectors keep out of the only registers that scalars can have.
        preferred: RegList::from_masks(GP, HIGH_FP, 0),
        minimal: RegList::from_masks(0xff, fp & 0x003f_030f, 0),
        // Built for no FPU, the runtime would not keep `d8` to `d15` while a guest is suspended.
        builtin_clobbers: RegList::from_masks(0x7f, fp, 0),
        scalars: ScalarClasses {
            i64: RegClass::GpPair,
            f32: if fp == 0 { RegClass::Gp } else { RegClass::Fp },
            f64: if fp == 0 { RegClass::GpPair } else { RegClass::Fp },
            fp_units: LOW_FP,
            helper_clobbers: RegList::from_masks(0xf, fp & !CALLEE_SAVED.mask(1), 0),
        },
        v128: RegClass::FpPair,
        params: passing,
        results: passing,
    }
}

pub static WITHOUT_FPU: RegisterModel = model(0);
pub static WITH_VFP: RegisterModel = model(LOW_FP);
pub static WITH_NEON: RegisterModel = model(LOW_FP | HIGH_FP);

pub fn register_name(register: LiftoffRegister) -> String {
    if register.is(RegClass::Gp) { name(register.gp()) } else { format!("d{}", register.index()) }
}
