//! Float lane arithmetic and conversions.

use super::integer::by_sign;
use super::memory::as_splat;
use super::*;
use crate::compiler::simd::{FloatLaneBinary, FloatLaneCompare};
use crate::compiler::{FloatUnary, Rounding, Sign, Width};
use crate::isa::riscv64::by_width;
use crate::isa::riscv64::registers::{FP_SCRATCH, MASK};

/// The form that takes its second operand from a float register, and the bits of that operand.
pub(super) fn scalar_form(op: FloatLaneBinary, width: Width, bits: u128) -> Option<(Vvf, i64)> {
    let instruction = match op {
        FloatLaneBinary::Add => VFADD_VF,
        FloatLaneBinary::Sub => VFSUB_VF,
        FloatLaneBinary::Mul => VFMUL_VF,
        FloatLaneBinary::Div => VFDIV_VF,
        _ => return None,
    };
    Some((instruction, as_splat(bits, width.size())?))
}

impl Assembler<'_> {
    pub(super) fn with_float(
        &mut self,
        (instruction, bits): (Vvf, i64),
        width: Width,
        dst: Vr,
        lhs: Vr,
    ) {
        self.shape(width.size());
        self.load_float(FP_SCRATCH, bits, width);
        self.emit(instruction, (dst, lhs, FP_SCRATCH));
    }

    pub(super) fn float_lane_binary(
        &mut self,
        op: FloatLaneBinary,
        width: Width,
        dst: Vr,
        a: Vr,
        b: Vr,
    ) {
        self.shape(width.size());
        match op {
            FloatLaneBinary::Add => self.emit(VFADD_VV, (dst, a, b)),
            FloatLaneBinary::Sub => self.emit(VFSUB_VV, (dst, a, b)),
            FloatLaneBinary::Mul => self.emit(VFMUL_VV, (dst, a, b)),
            FloatLaneBinary::Div => self.emit(VFDIV_VV, (dst, a, b)),
            FloatLaneBinary::RelaxedMin => self.emit(VFMIN_VV, (dst, a, b)),
            FloatLaneBinary::RelaxedMax => self.emit(VFMAX_VV, (dst, a, b)),
            FloatLaneBinary::Min | FloatLaneBinary::Max => {
                // The instructions give a NaN only for two, so each NaN is copied to the other side.
                self.emit(VMFNE_VV, (MASK, a, a));
                self.emit(VMERGE_VVM, (T0, b, a));
                self.emit(VMFNE_VV, (MASK, b, b));
                self.emit(VMERGE_VVM, (T1, a, b));
                self.emit(
                    if op == FloatLaneBinary::Min { VFMIN_VV } else { VFMAX_VV },
                    (dst, T0, T1),
                );
            }
            FloatLaneBinary::PseudoMin | FloatLaneBinary::PseudoMax => {
                let (lesser, greater) =
                    if op == FloatLaneBinary::PseudoMin { (b, a) } else { (a, b) };
                self.emit(VMFLT_VV, (MASK, lesser, greater));
                self.emit(VMERGE_VVM, (dst, a, b));
            }
        }
    }

    pub(super) fn compare_float_lanes(
        &mut self,
        op: FloatLaneCompare,
        width: Width,
        dst: Vr,
        a: Vr,
        b: Vr,
    ) {
        let (instruction, lhs, rhs) = match op {
            FloatLaneCompare::Eq => (VMFEQ_VV, a, b),
            FloatLaneCompare::Ne => (VMFNE_VV, a, b),
            FloatLaneCompare::Lt => (VMFLT_VV, a, b),
            FloatLaneCompare::Le => (VMFLE_VV, a, b),
            FloatLaneCompare::Gt => (VMFLT_VV, b, a),
            FloatLaneCompare::Ge => (VMFLE_VV, b, a),
        };
        self.shape(width.size());
        self.emit(instruction, (MASK, lhs, rhs));
        self.expand_mask(dst);
    }

    /// Each instruction overwrites a source: the first form the addend, and the second a factor.
    pub(super) fn multiply_add(
        &mut self,
        negated: bool,
        width: Width,
        dst: Vr,
        [a, b, addend]: [Vr; 3],
    ) {
        let (into_addend, into_factor) =
            if negated { (VFNMSAC_VV, VFNMSUB_VV) } else { (VFMACC_VV, VFMADD_VV) };
        self.shape(width.size());
        if dst == a || dst == b {
            self.emit(into_factor, (dst, if dst == a { b } else { a }, addend));
        } else {
            self.move_vector(dst, addend);
            self.emit(into_addend, (dst, a, b));
        }
    }

    pub(super) fn float_lane_unary(&mut self, op: FloatUnary, width: Width, dst: Vr, src: Vr) {
        if op != FloatUnary::Convert {
            self.shape(width.size());
        }
        match (op, width) {
            (FloatUnary::Abs, _) => self.emit(VFSGNJX_VV, (dst, src, src)),
            (FloatUnary::Neg, _) => self.emit(VFSGNJN_VV, (dst, src, src)),
            (FloatUnary::Sqrt, _) => self.emit(VFSQRT_V, (dst, src)),
            (FloatUnary::Round(direction), _) => self.round_lanes(direction, width, dst, src),
            (FloatUnary::Convert, Width::W64) => self.widen_to_doubles(VFWCVT_F_F_V, dst, src),
            (FloatUnary::Convert, Width::W32) => self.narrow_doubles(VFNCVT_F_F_W, dst, src),
        }
    }

    /// Goes through integers, in the lanes that are small enough to have a fraction. Up and down
    /// correct a truncation, because writing `frm` would drain the pipeline.
    fn round_lanes(&mut self, direction: Rounding, width: Width, dst: Vr, src: Vr) {
        self.load_number(FP_SCRATCH, by_width(width, 1u64 << 23, 1 << 52) as f64, width);
        self.emit(VFSGNJX_VV, (T0, src, src));
        self.emit(VMFLT_VF, (MASK, T0, FP_SCRATCH));
        // This copies a number, and quiets a NaN.
        self.emit(VFMIN_VV, (T1, src, src));
        let to_integer = if direction == Rounding::Nearest { VFCVT_X_F_V } else { VFCVT_RTZ_X_F_V };
        self.emit(to_integer, (T0, src));
        self.emit(Masked(VFCVT_F_X_V), (T1, T0));
        if let Rounding::Up | Rounding::Down = direction {
            let is_up = direction == Rounding::Up;
            self.load_number(FP_SCRATCH, if is_up { 1.0 } else { -1.0 }, width);
            self.emit(VMFLT_VV, if is_up { (MASK, T1, src) } else { (MASK, src, T1) });
            self.emit(Masked(VFADD_VF), (T1, T1, FP_SCRATCH));
        }
        self.emit(VFSGNJ_VV, (dst, T1, src));
    }

    pub(super) fn lanes_to_float(&mut self, width: Width, sign: Sign, dst: Vr, src: Vr) {
        if width == Width::W64 {
            return self.widen_to_doubles(by_sign(sign, VFWCVT_F_X_V, VFWCVT_F_XU_V), dst, src);
        }
        self.shape(Size::B4);
        self.emit(by_sign(sign, VFCVT_F_X_V, VFCVT_F_XU_V), (dst, src));
    }

    /// The instructions saturate, but turn a NaN into the largest integer where we want zero.
    pub(super) fn lanes_to_int(&mut self, width: Width, sign: Sign, dst: Vr, src: Vr) {
        self.shape(width.size());
        if width == Width::W64 {
            self.emit(VMFEQ_VV, (MASK, src, src));
            let convert = by_sign(sign, VFNCVT_RTZ_X_F_W, VFNCVT_RTZ_XU_F_W);
            return self.narrow_doubles(Masked(convert), dst, src);
        }
        self.emit(VMFNE_VV, (MASK, src, src));
        self.emit(by_sign(sign, VFCVT_RTZ_X_F_V, VFCVT_RTZ_XU_F_V), (dst, src));
        self.emit(VMERGE_VIM, (dst, dst, 0));
    }

    fn widen_to_doubles(&mut self, convert: Vv, dst: Vr, src: Vr) {
        self.configure(Size::B4, Span::Half);
        self.apart_from(&[src], dst, Size::B8, |masm, dst| masm.emit(convert, (dst, src)));
    }

    /// The lanes that `convert` does not write are zero.
    fn narrow_doubles(&mut self, convert: impl Instruction<Operands = (Vr, Vr)>, dst: Vr, src: Vr) {
        self.apart_from(&[src], dst, Size::B4, |masm, dst| {
            masm.any_shape();
            masm.emit(VMV_V_I, (dst, 0));
            masm.configure(Size::B4, Span::HalfOnly);
            masm.emit(convert, (dst, src));
        });
    }
}
