//! What each register is for. `docs/aarch64.md` has the table.
//!
//! `x18` is in no set: some platforms keep a shadow stack or a thread's data there.

use crate::compiler::{
    Fpr, Gpr, LiftoffRegister, Passing, RegClass, RegList, RegisterModel, ScalarClasses,
};

pub const CALL_TEMP: Gpr = Gpr(10);
pub const CALL_OPERAND: Gpr = Gpr(11);
pub const CALLEE: Gpr = Gpr(12);
/// The addresses that were computed last.
pub const ADDRESSES: [Gpr; 3] = [Gpr(13), Gpr(14), Gpr(15)];
/// Any lowering may overwrite it, and so may an access with a far offset.
pub const SCRATCH: Gpr = Gpr(16);
/// Addressing leaves it alone.
pub const SCRATCH2: Gpr = Gpr(17);
pub const FUEL: Gpr = Gpr(26);
pub const MEMORY_BASE: Gpr = Gpr(27);
pub const CONTEXT: Gpr = Gpr(28);
pub const FP: Gpr = Gpr(29);
pub const LR: Gpr = Gpr(30);
/// As a base, and as the first two operands of an addition with an immediate or an extension.
pub const SP: Gpr = Gpr(31);
/// Everywhere else.
pub const ZERO: Gpr = Gpr(31);

/// They are neighbours, as the two tables of a `tbl` must be.
pub const FP_SCRATCH: Fpr = Fpr(30);
pub const FP_SCRATCH2: Fpr = Fpr(31);

/// Registers `first..=last` of a file, as a mask.
const fn span(first: u32, last: u32) -> u32 {
    (u32::MAX >> (31 - last)) & (u32::MAX << first)
}

pub const CALLEE_SAVED: RegList = RegList::from_masks(span(19, 28), span(8, 15), 0);

const ARGUMENTS: Passing = Passing {
    gp: &[Gpr(0), Gpr(1), Gpr(2), Gpr(3), Gpr(4), Gpr(5), Gpr(6), Gpr(7)],
    fp: &[Fpr(0), Fpr(1), Fpr(2), Fpr(3), Fpr(4), Fpr(5), Fpr(6), Fpr(7)],
    vec: &[],
    fp_pairs: &[],
};

const ALLOCATABLE: RegList = RegList::from_masks(span(0, 11) | span(19, 26), span(0, 29), 0);

pub const MODEL: RegisterModel = RegisterModel {
    allocatable: ALLOCATABLE,
    preferred: ALLOCATABLE,
    minimal: RegList::from_masks(
        span(0, 3) | span(10, 11) | span(19, 19),
        span(0, 3) | span(8, 9),
        0,
    ),
    // C keeps only the low halves of `v8` to `v15`.
    builtin_clobbers: RegList::from_masks(span(0, 11), span(0, 29), 0),
    scalars: ScalarClasses::WIDE,
    v128: RegClass::Fp,
    params: ARGUMENTS,
    results: ARGUMENTS,
};

pub fn register_name(register: LiftoffRegister) -> String {
    format!("{}{}", if register.is(RegClass::Gp) { 'x' } else { 'v' }, register.index())
}
