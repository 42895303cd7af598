//! Bitwise and integer lane arithmetic.

use super::memory::{as_immediate, as_splat};
use super::*;
use crate::compiler::simd::{Bitwise, Half, LaneBinary, LaneUnary};
use crate::compiler::{IntCompare, Operand, Shift, Sign, Width};
use crate::isa::riscv64::registers::{MASK, SCRATCH};

/// Byte `i` is the number of ones in `i`.
const NIBBLE_ONES: u128 = u128::from_le_bytes([0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]);

pub(super) fn by_sign<T>(sign: Sign, signed: T, unsigned: T) -> T {
    if sign == Sign::Signed { signed } else { unsigned }
}

/// An operation whose second operand is the same in every lane, and goes in as a scalar.
pub(super) struct WithScalar {
    size: Size,
    value: i64,
    register_form: Vvx,
    immediate_form: Option<Vvi>,
}

impl WithScalar {
    pub fn bitwise(op: Bitwise, bits: u128, current: Option<Size>) -> Option<Self> {
        let (bits, register_form, immediate_form) = match op {
            Bitwise::And => (bits, VAND_VX, VAND_VI),
            Bitwise::AndNot => (!bits, VAND_VX, VAND_VI),
            Bitwise::Or => (bits, VOR_VX, VOR_VI),
            Bitwise::Xor => (bits, VXOR_VX, VXOR_VI),
        };
        let mut sizes = current.into_iter().chain([Size::B1, Size::B2, Size::B4, Size::B8]);
        let (size, value) = sizes.find_map(|size| Some((size, as_splat(bits, size)?)))?;
        Some(Self { size, value, register_form, immediate_form: Some(immediate_form) })
    }

    pub fn lanes(op: LaneBinary, size: Size, bits: u128) -> Option<Self> {
        let value = as_splat(bits, size)?;
        let (value, register_form, immediate_form) = match op {
            LaneBinary::Add => (value, VADD_VX, Some(VADD_VI)),
            LaneBinary::Sub => (value.wrapping_neg(), VADD_VX, Some(VADD_VI)),
            LaneBinary::Mul => (value, VMUL_VX, None),
            LaneBinary::Min(sign) => (value, by_sign(sign, VMIN_VX, VMINU_VX), None),
            LaneBinary::Max(sign) => (value, by_sign(sign, VMAX_VX, VMAXU_VX), None),
            _ => return None,
        };
        Some(Self { size, value, register_form, immediate_form })
    }
}

impl Assembler<'_> {
    pub(super) fn with_scalar(&mut self, op: WithScalar, dst: Vr, lhs: Vr) {
        self.shape(op.size);
        if let Some((instruction, value)) = op.immediate_form.zip(as_immediate(op.value)) {
            self.emit(instruction, (dst, lhs, value));
        } else {
            self.load_immediate(SCRATCH, op.value);
            self.emit(op.register_form, (dst, lhs, SCRATCH));
        }
    }

    pub(super) fn bitwise(&mut self, op: Bitwise, dst: Vr, lhs: Vr, rhs: Vr) {
        self.any_shape();
        match op {
            Bitwise::And => self.emit(VAND_VV, (dst, lhs, rhs)),
            Bitwise::Or => self.emit(VOR_VV, (dst, lhs, rhs)),
            Bitwise::Xor => self.emit(VXOR_VV, (dst, lhs, rhs)),
            Bitwise::AndNot => {
                self.emit(VXOR_VI, (T0, rhs, -1));
                self.emit(VAND_VV, (dst, lhs, T0));
            }
        }
    }

    pub(super) fn select_bits(&mut self, dst: Vr, [ones, zeros, mask]: [Vr; 3]) {
        self.any_shape();
        self.emit(VXOR_VV, (T0, ones, zeros));
        self.emit(VAND_VV, (T0, T0, mask));
        self.emit(VXOR_VV, (dst, T0, zeros));
    }

    pub(super) fn lane_unary(&mut self, op: LaneUnary, size: Size, dst: Vr, src: Vr) {
        self.shape(size);
        match op {
            LaneUnary::Neg => self.emit(VRSUB_VI, (dst, src, 0)),
            LaneUnary::Abs => {
                self.emit(VRSUB_VI, (T0, src, 0));
                self.emit(VMAX_VV, (dst, src, T0));
            }
            LaneUnary::CountOnes => {
                self.load_from_pool(T0, NIBBLE_ONES);
                self.emit(VAND_VI, (T1, src, 15));
                self.emit(VSRL_VI, (T2, src, 4));
                self.emit(VRGATHER_VV, (T3, T0, T1));
                self.emit(VRGATHER_VV, (dst, T0, T2));
                self.emit(VADD_VV, (dst, dst, T3));
            }
            LaneUnary::Extend(half, sign) => {
                let src = self.half_at_front(half, T0, src);
                self.apart_from(&[src], dst, size, |masm, dst| {
                    masm.extend_lanes(size, sign, dst, src)
                });
            }
            LaneUnary::AddPairwise(sign) => {
                let (shift_right, half) = (by_sign(sign, VSRA_VI, VSRL_VI), lane_bits(size) / 2);
                self.emit(VSLL_VI, (T0, src, half));
                self.emit(shift_right, (T0, T0, half));
                self.emit(shift_right, (dst, src, half));
                self.emit(VADD_VV, (dst, dst, T0));
            }
        }
    }

    /// `dst` is not `src`.
    pub(super) fn extend_lanes(&mut self, size: Size, sign: Sign, dst: Vr, src: Vr) {
        self.shape(size);
        self.emit(by_sign(sign, VSEXT_VF2, VZEXT_VF2), (dst, src));
    }

    /// The register whose first eight bytes are this half of `src`: itself, or `temp`.
    fn half_at_front(&mut self, half: Half, temp: Vr, src: Vr) -> Vr {
        if half == Half::Low {
            return src;
        }
        let size = self.any_shape();
        self.emit(VSLIDEDOWN_VI, (temp, src, lane_count(size) / 2));
        temp
    }

    pub(super) fn lane_binary(&mut self, op: LaneBinary, size: Size, dst: Vr, lhs: Vr, rhs: Vr) {
        let instruction = match op {
            LaneBinary::Add => VADD_VV,
            LaneBinary::Sub => VSUB_VV,
            LaneBinary::Mul | LaneBinary::NarrowMul => VMUL_VV,
            LaneBinary::AddSaturating(sign) => by_sign(sign, VSADD_VV, VSADDU_VV),
            LaneBinary::SubSaturating(sign) => by_sign(sign, VSSUB_VV, VSSUBU_VV),
            LaneBinary::Min(sign) => by_sign(sign, VMIN_VV, VMINU_VV),
            LaneBinary::Max(sign) => by_sign(sign, VMAX_VV, VMAXU_VV),
            LaneBinary::Average => {
                self.round_half_up();
                VAADDU_VV
            }
            LaneBinary::MulQ15 | LaneBinary::RelaxedMulQ15 => {
                self.round_half_up();
                VSMUL_VV
            }
            LaneBinary::Narrow(sign) => return self.narrow(sign, size, dst, [lhs, rhs]),
            LaneBinary::ExtendMul(half, sign) => {
                let (a, b) = (self.half_at_front(half, T0, lhs), self.half_at_front(half, T1, rhs));
                self.configure(half_of(size), Span::Half);
                let multiply = by_sign(sign, VWMUL_VV, VWMULU_VV);
                return self
                    .apart_from(&[a, b], dst, size, |masm, dst| masm.emit(multiply, (dst, a, b)));
            }
            LaneBinary::Dot => return self.dot(size, dst, lhs, rhs),
        };
        self.shape(size);
        self.emit(instruction, (dst, lhs, rhs));
    }

    /// `vnclipu` reads its source as unsigned, so negative lanes become zero first.
    fn narrow(&mut self, sign: Sign, size: Size, dst: Vr, [mut low, mut high]: [Vr; 2]) {
        if sign == Sign::Unsigned {
            self.shape(Size::from_log2(size as u32 + 1));
            self.emit(VMAX_VX, (T0, low, ZERO));
            self.emit(VMAX_VX, (T1, high, ZERO));
            (low, high) = (T0, T1);
        }
        let clip = by_sign(sign, VNCLIP_WI, VNCLIPU_WI);
        self.configure(size, Span::Half);
        self.emit(clip, (T2, high, 0));
        self.emit(clip, (dst, low, 0));
        self.shape(size);
        self.emit(VSLIDEUP_VI, (dst, T2, lane_count(size) / 2));
    }

    /// Narrowing shifts pick the even and the odd lanes.
    fn dot(&mut self, size: Size, dst: Vr, lhs: Vr, rhs: Vr) {
        self.configure(half_of(size), Span::Half);
        for (products, shift) in [(T2, 0), (T3, lane_bits(size) / 2)] {
            self.emit(VNSRL_WI, (T0, lhs, shift));
            self.emit(VNSRL_WI, (T1, rhs, shift));
            self.emit(VWMUL_VV, (products, T0, T1));
        }
        self.shape(size);
        self.emit(if size == Size::B2 { VSADD_VV } else { VADD_VV }, (dst, T2, T3));
    }

    pub(super) fn dot_add(&mut self, dst: Vr, [lhs, rhs, addend]: [Vr; 3]) {
        self.dot(Size::B2, T2, lhs, rhs);
        self.lane_unary(LaneUnary::AddPairwise(Sign::Signed), Size::B4, T2, T2);
        self.emit(VADD_VV, (dst, T2, addend));
    }

    pub(super) fn compare_lanes(&mut self, compare: IntCompare, size: Size, dst: Vr, a: Vr, b: Vr) {
        let (instruction, lhs, rhs) = match compare {
            IntCompare::Eq => (VMSEQ_VV, a, b),
            IntCompare::Ne => (VMSNE_VV, a, b),
            IntCompare::LtS => (VMSLT_VV, a, b),
            IntCompare::LeS => (VMSLE_VV, a, b),
            IntCompare::GtS => (VMSLT_VV, b, a),
            IntCompare::GeS => (VMSLE_VV, b, a),
            IntCompare::LtU => (VMSLTU_VV, a, b),
            IntCompare::LeU => (VMSLEU_VV, a, b),
            IntCompare::GtU => (VMSLTU_VV, b, a),
            IntCompare::GeU => (VMSLEU_VV, b, a),
        };
        self.shape(size);
        self.emit(instruction, (MASK, lhs, rhs));
        self.expand_mask(dst);
    }

    /// The instructions take the count modulo the lane's bits, as WebAssembly does.
    pub(in super::super) fn rvv_shift(
        &mut self,
        (op, size): (Shift, Size),
        dst: Vr,
        src: Vr,
        count: Operand,
    ) {
        let (immediate_form, register_form) = match op {
            Shift::Left => (VSLL_VI, VSLL_VX),
            Shift::RightSigned => (VSRA_VI, VSRA_VX),
            _ => (VSRL_VI, VSRL_VX),
        };
        self.shape(size);
        if let Operand::Immediate(count @ 0..32) = count {
            self.emit(immediate_form, (dst, src, count));
        } else {
            let count = self.in_register(count, Width::W32, SCRATCH);
            self.emit(register_form, (dst, src, count));
        }
    }
}
