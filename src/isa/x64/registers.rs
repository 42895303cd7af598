//! The registers and their roles.

use crate::compiler::{
    Fpr, Gpr, LiftoffRegister, Passing, RegClass, RegList, RegisterModel, ScalarClasses, Scratch,
};

pub const RAX: Gpr = Gpr(0);
pub const RCX: Gpr = Gpr(1);
pub const RDX: Gpr = Gpr(2);
pub const RBX: Gpr = Gpr(3);
pub const RSP: Gpr = Gpr(4);
pub const RBP: Gpr = Gpr(5);
pub const RSI: Gpr = Gpr(6);
pub const RDI: Gpr = Gpr(7);
pub const R8: Gpr = Gpr(8);
pub const R9: Gpr = Gpr(9);
pub const R10: Gpr = Gpr(10);
pub const R11: Gpr = Gpr(11);
pub const R12: Gpr = Gpr(12);
pub const R13: Gpr = Gpr(13);
pub const R14: Gpr = Gpr(14);
pub const R15: Gpr = Gpr(15);

pub const CONTEXT: Gpr = R14;
pub const MEMORY_BASE: Gpr = R15;
pub const FUEL: Gpr = R13;
pub const CALL_OPERAND: Gpr = R12;
pub const CALLEE: Gpr = R11;
pub const FP_SCRATCH: Fpr = Fpr(15);

const FIRST_FLOATS: &[Fpr] = &[Fpr(0), Fpr(1), Fpr(2), Fpr(3), Fpr(4), Fpr(5), Fpr(6), Fpr(7)];
const FLOATS: RegList = RegList::from_masks(0, (1 << FP_SCRATCH.0) - 1, 0);
const CALLER_SAVED: RegList = RegList::of_gp(&[RAX, RCX, RDX, RSI, RDI, R8, R9, R10]).union(FLOATS);
const ALLOCATABLE: RegList = RegList::of_gp(&[RBX, R12, R13]).union(CALLER_SAVED);

pub const MODEL: RegisterModel = RegisterModel {
    allocatable: ALLOCATABLE,
    preferred: ALLOCATABLE,
    minimal: RegList::of_gp(&[RAX, RCX, RDX, RBX, RSI, R12]).union(RegList::from_masks(
        0,
        0b1_0001_1111,
        0,
    )),
    builtin_clobbers: CALLER_SAVED,
    scalars: ScalarClasses::WIDE,
    v128: RegClass::Fp,
    params: Passing {
        gp: &[RDI, RSI, RDX, RCX, R8, R9, RBX, R10],
        fp: FIRST_FLOATS,
        vec: &[],
        fp_pairs: &[],
    },
    results: Passing {
        gp: &[RAX, RDX, RCX, RSI, RDI, R8],
        fp: FIRST_FLOATS,
        vec: &[],
        fp_pairs: &[],
    },
};

pub fn register_name(register: LiftoffRegister) -> String {
    const OLD: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
    match (register.class(), register.index()) {
        (RegClass::Gp, index @ ..8) => OLD[usize::from(index)].to_owned(),
        (RegClass::Gp, index) => format!("r{index}"),
        (_, index) => format!("xmm{index}"),
    }
}

/// With so few registers, the back end shares `CALLEE` with the compiler.
#[track_caller]
pub fn scratch() -> Scratch {
    Scratch::borrow(CALLEE)
}
