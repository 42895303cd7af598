//! What each register is for. `docs/riscv64.md` has the table.

use super::cpu;
use crate::compiler::{
    Fpr, Gpr, LiftoffRegister, Passing, RegClass, RegList, RegisterModel, ScalarClasses, Vr,
};
use crate::isa::architecture::Extensions;

pub const ZERO: Gpr = Gpr(0);
pub const RA: Gpr = Gpr(1);
pub const SP: Gpr = Gpr(2);
pub const FP: Gpr = Gpr(8);

/// t1. Any lowering may overwrite it.
pub const SCRATCH: Gpr = Gpr(6);
/// t0. Moves, loads and stores leave it alone, because it breaks cycles of moves. Nothing jumps
/// through it: a core would predict that as a return.
pub const SCRATCH2: Gpr = Gpr(5);
/// t2. Atomics use it as a third scratch register, once they have their address.
pub const CALLEE: Gpr = Gpr(7);
/// s1. The last address that was computed, in a register that two-byte loads and stores can name.
pub const ADDRESS: Gpr = Gpr(9);
/// s8. Without Zba it holds `0xffff_ffff`, so that zero-extending takes one instruction, not two.
pub const LOW_WORD: Gpr = Gpr(24);
/// s9
pub const FUEL: Gpr = Gpr(25);
/// s10
pub const MEMORY_BASE: Gpr = Gpr(26);
/// s11
pub const CONTEXT: Gpr = Gpr(27);
/// t5
pub const CALL_TEMP: Gpr = Gpr(30);
/// t6
pub const CALL_OPERAND: Gpr = Gpr(31);

/// ft1. Any lowering may overwrite it.
pub const FP_SCRATCH: Fpr = Fpr(1);
/// ft0. Moves leave it alone.
pub const FP_SCRATCH2: Fpr = Fpr(0);

/// The only register that can mask an instruction.
pub const MASK: Vr = Vr(0);
/// Moves leave it alone.
pub const VEC_SCRATCH2: Vr = Vr(1);

/// Registers `first..=last` of a file, as a mask.
const fn span(first: u32, last: u32) -> u32 {
    (u32::MAX >> (31 - last)) & (u32::MAX << first)
}

/// s0 to s11, and likewise fs0 to fs11: what the C convention preserves.
pub const CALLEE_SAVED: RegList = {
    let saved = span(8, 9) | span(18, 27);
    RegList::from_masks(saved, saved, 0)
};

/// a0 to a7, fa0 to fa7 and v8 to v15.
pub const ARGUMENTS: Passing = Passing {
    gp: &[Gpr(10), Gpr(11), Gpr(12), Gpr(13), Gpr(14), Gpr(15), Gpr(16), Gpr(17)],
    fp: &[Fpr(10), Fpr(11), Fpr(12), Fpr(13), Fpr(14), Fpr(15), Fpr(16), Fpr(17)],
    vec: &[Vr(8), Vr(9), Vr(10), Vr(11), Vr(12), Vr(13), Vr(14), Vr(15)],
    fp_pairs: &[],
};

const fn model(vectors: bool, zba: bool) -> RegisterModel {
    let low_word = if zba { 0 } else { 1 << LOW_WORD.0 };
    let gp = (span(10, FUEL.0 as u32) | span(28, 31)) & !low_word;
    let fp = span(2, 31);
    let vec = if vectors { span(6, 31) } else { 0 };
    let (saved_gp, saved_fp) = (CALLEE_SAVED.mask(0), CALLEE_SAVED.mask(1));
    let minimal_gp = if vectors { span(10, 17) } else { span(10, 21) };
    let passing = Passing { vec: if vectors { ARGUMENTS.vec } else { &[] }, ..ARGUMENTS };
    RegisterModel {
        allocatable: RegList::from_masks(gp, fp, vec),
        preferred: RegList::from_masks(span(10, 15), span(8, 15), vec),
        minimal: RegList::from_masks(minimal_gp, span(10, 17), vec & span(8, 11)),
        builtin_clobbers: RegList::from_masks(gp & !saved_gp, fp & !saved_fp, vec),
        scalars: ScalarClasses::WIDE,
        v128: if vectors { RegClass::Vec } else { RegClass::GpPair },
        params: passing,
        results: passing,
    }
}

pub fn register_model(extensions: Extensions) -> &'static RegisterModel {
    static MODELS: [[RegisterModel; 2]; 2] =
        [[model(false, false), model(false, true)], [model(true, false), model(true, true)]];
    &MODELS[usize::from(extensions.has(cpu::V))][usize::from(extensions.has(cpu::ZBA))]
}

#[rustfmt::skip]
pub const GPR_NAMES: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2",
    "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7",
    "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

#[rustfmt::skip]
pub const FPR_NAMES: [&str; 32] = [
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7",
    "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7",
    "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

pub fn register_name(register: LiftoffRegister) -> String {
    let index = usize::from(register.index());
    match register.class() {
        RegClass::Gp | RegClass::GpPair => GPR_NAMES[index].into(),
        RegClass::Fp | RegClass::FpPair => FPR_NAMES[index].into(),
        RegClass::Vec => format!("v{index}"),
    }
}

pub fn scratch_like(register: LiftoffRegister) -> LiftoffRegister {
    match register.class() {
        RegClass::Gp | RegClass::GpPair => SCRATCH2.into(),
        RegClass::Fp | RegClass::FpPair => FP_SCRATCH2.into(),
        RegClass::Vec => VEC_SCRATCH2.into(),
    }
}
