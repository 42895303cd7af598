//! What a target says about its registers, and where that puts parameters and results.

use super::register::FILES;
use super::{Fpr, Gpr, LiftoffRegister, RegClass, RegList, Vr};
use crate::vm::ValueKind;

/// A target's registers, as the compiler sees them. A call preserves none of the allocatable ones.
#[derive(Debug)]
pub struct RegisterModel {
    pub allocatable: RegList,
    /// The units to take first, because their encodings are shorter.
    pub preferred: RegList,
    /// The pool under register stress: just enough for the greediest lowering.
    pub minimal: RegList,
    /// What the C convention lets a builtin change.
    pub builtin_clobbers: RegList,
    /// The class that a v128 is in unless an operator wants another.
    pub v128: RegClass,
    /// The first five general-purpose ones also carry a builtin's arguments.
    pub params: Passing,
    /// The first general-purpose one also carries a builtin's result.
    pub results: Passing,
}

/// The allocatable registers that carry values across a call, in the order they are taken.
#[derive(Clone, Copy, Debug)]
pub struct Passing {
    pub gp: &'static [Gpr],
    pub fp: &'static [Fpr],
    pub vec: &'static [Vr],
}

impl RegisterModel {
    /// The class that a value of this kind is loaded into.
    #[inline(always)]
    pub fn class_of(&self, kind: ValueKind) -> RegClass {
        match kind {
            ValueKind::F32 | ValueKind::F64 => RegClass::Fp,
            ValueKind::V128 => self.v128,
            _ => RegClass::Gp,
        }
    }

    #[inline]
    pub fn param_registers(&self) -> Assignment<'_> {
        Assignment { model: self, passing: &self.params, taken: [0; FILES] }
    }

    #[inline]
    pub fn result_registers(&self) -> Assignment<'_> {
        Assignment { model: self, passing: &self.results, taken: [0; FILES] }
    }
}

/// Hands out the registers for a list of parameters or results, from first to last.
pub struct Assignment<'a> {
    model: &'a RegisterModel,
    passing: &'a Passing,
    taken: [usize; FILES],
}

impl Assignment<'_> {
    /// The register of the next value, or `None` if it travels in the transfer area. A pair is
    /// never split: if one register is left, it stays free for a later scalar.
    #[inline(always)]
    pub fn next(&mut self, kind: ValueKind) -> Option<LiftoffRegister> {
        let [gp, fp, vec] = &mut self.taken;
        match self.model.class_of(kind) {
            RegClass::Gp => take(self.passing.gp, gp).map(|&[gp]| gp.into()),
            RegClass::Fp => take(self.passing.fp, fp).map(|&[fp]| fp.into()),
            RegClass::Vec => take(self.passing.vec, vec).map(|&[vec]| vec.into()),
            RegClass::GpPair | RegClass::FpPair => take(self.passing.gp, gp)
                .map(|&[low, high]| LiftoffRegister::from_gp_pair(low, high)),
        }
    }
}

#[inline]
fn take<'a, T, const N: usize>(registers: &'a [T], taken: &mut usize) -> Option<&'a [T; N]> {
    registers.get(*taken..)?.first_chunk().inspect(|_| *taken += N)
}
