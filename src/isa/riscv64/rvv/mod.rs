//! SIMD with the vector extension.
//!
//! A v128 is the first 16 bytes of one register, and the rest of the register is garbage. The code
//! is the same for every VLEN: it sets `vl` by the lane count, never forms a register group, and
//! never lets a slide or a gather bring in bytes from past the sixteenth.

mod float;
mod integer;
mod lanes;
mod memory;
mod operators;
mod shuffle;

use super::Assembler;
use super::encoding::*;
use super::registers::ZERO;
use crate::compiler::simd::lane_bits;
use crate::compiler::{Size, Vr};

/// Scratch registers that any lowering may overwrite.
const T0: Vr = Vr(2);
const T1: Vr = Vr(3);
const T2: Vr = Vr(4);
const T3: Vr = Vr(5);

const TAIL_AGNOSTIC: i32 = 1 << 6;
const HALF_REGISTER: i32 = 0b111;

/// Which lanes the instructions act on. Lanes that are masked off always keep their value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Span {
    /// All 16 bytes.
    Whole,
    /// Eight bytes: the narrow side of a widening or narrowing instruction.
    Half,
    /// The same, and the destination keeps its other bytes.
    HalfOnly,
}

/// What the vector unit's control registers are known to hold.
#[derive(Default)]
pub struct VectorState {
    configuration: Option<(Size, Span)>,
    rounds_half_up: bool,
}

const fn lane_count(size: Size) -> i32 {
    16 >> size as i32
}

const fn half_of(size: Size) -> Size {
    Size::from_log2(size as u32 - 1)
}

impl Assembler<'_> {
    fn configure(&mut self, size: Size, span: Span) {
        if self.vector.configuration.replace((size, span)) == Some((size, span)) {
            return;
        }
        let (lanes, policy) = match span {
            Span::Whole => (lane_count(size), TAIL_AGNOSTIC),
            Span::Half => (lane_count(size) / 2, TAIL_AGNOSTIC | HALF_REGISTER),
            Span::HalfOnly => (lane_count(size) / 2, HALF_REGISTER),
        };
        self.emit(VSETIVLI, (ZERO, lanes, (size as i32) << 3 | policy));
    }

    /// Makes the instructions act on a whole v128, in lanes of this size.
    fn shape(&mut self, size: Size) {
        self.configure(size, Span::Whole);
    }

    /// Makes the instructions act on a whole v128, in whichever lanes cost no instruction.
    pub(super) fn any_shape(&mut self) -> Size {
        let size = match self.vector.configuration {
            Some((size, Span::Whole)) => size,
            _ => Size::B4,
        };
        self.shape(size);
        size
    }

    /// Sets the rounding of the fixed-point instructions.
    fn round_half_up(&mut self) {
        if !std::mem::replace(&mut self.vector.rounds_half_up, true) {
            self.emit(CSRWI_VXRM_0, ());
        }
    }

    pub(super) fn move_vector(&mut self, dst: Vr, src: Vr) {
        if dst != src {
            self.any_shape();
            self.emit(VMV_V_V, (dst, src));
        }
    }

    /// Runs a lowering whose destination must not be one of its `sources`, through `T3` if it is.
    /// The result has lanes of `size`.
    fn apart_from(
        &mut self,
        sources: &[Vr],
        dst: Vr,
        size: Size,
        lower: impl FnOnce(&mut Self, Vr),
    ) {
        if sources.contains(&dst) {
            lower(self, T3);
            self.shape(size);
            self.move_vector(dst, T3);
        } else {
            lower(self, dst);
        }
    }

    /// Turns the mask into lanes of all ones and all zeros.
    fn expand_mask(&mut self, dst: Vr) {
        self.emit(VMV_V_I, (dst, 0));
        self.emit(VMERGE_VIM, (dst, dst, -1));
    }
}
