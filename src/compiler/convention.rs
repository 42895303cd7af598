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
    /// What a builtin may change: at least all that the C convention lets it.
    pub builtin_clobbers: RegList,
    pub scalars: ScalarClasses,
    /// The class that a v128 is in unless an operator wants another.
    pub v128: RegClass,
    /// The first five general-purpose ones also carry a builtin's arguments.
    pub params: Passing,
    /// The first also carry a builtin's result.
    pub results: Passing,
}

/// Where the scalars are that do not fit every target's `Gp`.
#[derive(Clone, Copy, Debug)]
pub struct ScalarClasses {
    pub i64: RegClass,
    pub f32: RegClass,
    pub f64: RegClass,
    /// The units of the float file that can be an `Fp`. The others only make pairs.
    pub fp_units: u32,
    /// What a [`Helper`](crate::vm::Helper) may change.
    pub helper_clobbers: RegList,
}

impl ScalarClasses {
    /// Those of a 64-bit target, which calls no helper.
    pub const WIDE: Self = Self {
        i64: RegClass::Gp,
        f32: RegClass::Fp,
        f64: RegClass::Fp,
        fp_units: u32::MAX,
        helper_clobbers: RegList::EMPTY,
    };
}

/// The allocatable registers that carry values across a call, in the order they are taken.
#[derive(Clone, Copy, Debug)]
pub struct Passing {
    pub gp: &'static [Gpr],
    pub fp: &'static [Fpr],
    pub vec: &'static [Vr],
    /// Both halves of each pair.
    pub fp_pairs: &'static [Fpr],
}

impl RegisterModel {
    /// The class that a value of this kind is loaded into.
    #[inline(always)]
    pub fn class_of(&self, kind: ValueKind) -> RegClass {
        match kind {
            ValueKind::I64 => self.scalars.i64,
            ValueKind::F32 => self.scalars.f32,
            ValueKind::F64 => self.scalars.f64,
            ValueKind::V128 => self.v128,
            _ => RegClass::Gp,
        }
    }

    /// Whether the class of a v128 has any registers. If not, modules with SIMD are refused.
    pub fn has_vectors(&self) -> bool {
        self.v128 != RegClass::FpPair || !self.params.fp_pairs.is_empty()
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
            RegClass::GpPair => take::<_, 2>(self.passing.gp, gp).map(|&pair| pair.into()),
            RegClass::FpPair => {
                take(self.passing.fp_pairs, vec).map(|&[low, _]| LiftoffRegister::from_fp_pair(low))
            }
        }
    }
}

#[inline]
fn take<'a, T, const N: usize>(registers: &'a [T], taken: &mut usize) -> Option<&'a [T; N]> {
    registers.get(*taken..)?.first_chunk().inspect(|_| *taken += N)
}
