//! Arithmetic on integer lanes.

use super::super::cpu;
use super::super::registers::{SCRATCH, ZERO};
use super::*;
use Half::{High, Low};
use Size::{B1, B2, B4, B8};

impl Assembler<'_> {
    pub(super) fn lanes_unary(&mut self, op: LaneUnary, size: Size, dst: Fpr, src: Fpr) {
        match op {
            LaneUnary::Abs => self.emit(ABS, (size, dst, src)),
            LaneUnary::Neg => self.emit(NEG, (size, dst, src)),
            LaneUnary::CountOnes => self.emit(CNT, (size, dst, src)),
            LaneUnary::Extend(half, sign) => {
                self.emit(by_sign(sign, SXTL, UXTL), (half, size.halved(), dst, src));
            }
            LaneUnary::AddPairwise(sign) => {
                self.emit(by_sign(sign, SADDLP, UADDLP), (size.halved(), dst, src));
            }
        }
    }

    pub(super) fn lanes_binary(&mut self, op: LaneBinary, size: Size, dst: Fpr, a: Fpr, b: Fpr) {
        let instruction = match op {
            LaneBinary::Add => ADD_V,
            LaneBinary::Sub => SUB_V,
            LaneBinary::Mul if size == B8 => return self.multiply_doublewords(dst, a, b),
            LaneBinary::Mul => MUL_V,
            LaneBinary::NarrowMul => return self.multiply_low_halves(dst, a, b),
            LaneBinary::AddSaturating(sign) => by_sign(sign, SQADD, UQADD),
            LaneBinary::SubSaturating(sign) => by_sign(sign, SQSUB, UQSUB),
            LaneBinary::Average => URHADD,
            LaneBinary::Min(sign) => by_sign(sign, SMIN, UMIN),
            LaneBinary::Max(sign) => by_sign(sign, SMAX, UMAX),
            LaneBinary::MulQ15 | LaneBinary::RelaxedMulQ15 => SQRDMULH,
            LaneBinary::Narrow(sign) => return self.narrow(sign, size, dst, a, b),
            LaneBinary::ExtendMul(half, sign) => {
                return self.emit(by_sign(sign, SMULL, UMULL), (half, size.halved(), dst, a, b));
            }
            LaneBinary::Dot => return self.dot(size, dst, a, b),
        };
        self.emit(instruction, (size, dst, a, b));
    }

    /// Leaves `T` alone.
    fn multiply_low_halves(&mut self, dst: Fpr, a: Fpr, b: Fpr) {
        self.emit(XTN, (Low, B4, U, a));
        self.emit(XTN, (Low, B4, dst, b));
        self.emit(UMULL, (Low, B4, dst, dst, U));
    }

    /// The product of the low halves, plus the two products of a low and a high half, shifted.
    fn multiply_doublewords(&mut self, dst: Fpr, a: Fpr, b: Fpr) {
        self.emit(REV64, (B4, T, b));
        self.emit(MUL_V, (B4, T, T, a));
        self.emit(UADDLP, (B4, T, T));
        self.emit(SHL, (B8, T, T, 32));
        self.multiply_low_halves(dst, a, b);
        self.emit(ADD_V, (B8, dst, dst, T));
    }

    fn narrow(&mut self, sign: Sign, size: Size, dst: Fpr, a: Fpr, b: Fpr) {
        let (narrow, both) = (by_sign(sign, SQXTN, SQXTUN), if dst == b { T } else { dst });
        self.emit(narrow, (Low, size, both, a));
        self.emit(narrow, (High, size, both, b));
        self.move_vector(dst, both);
    }

    /// `dst` may be `U`.
    fn dot(&mut self, size: Size, dst: Fpr, a: Fpr, b: Fpr) {
        self.emit(SMULL, (Low, size.halved(), T, a, b));
        self.emit(SMULL, (High, size.halved(), U, a, b));
        if size == B4 {
            return self.emit(ADDP, (size, dst, T, U));
        }
        // Only twice -128 times -128 wraps, to a sum that nothing else gives. Subtracting 1 mends it.
        self.emit(ADDP, (size, U, T, U));
        self.load_vector_constant(T, splat_bits(B2, 0x8000));
        self.emit(CMEQ, (size, T, T, U));
        self.emit(ADD_V, (size, dst, U, T));
    }

    pub(super) fn dot_add(&mut self, dst: Fpr, sources @ [a, b, addend]: [Fpr; 3]) {
        if self.extensions.has(cpu::DOT_PRODUCT) {
            return self.accumulate(dst, sources, |masm, sum| masm.emit(SDOT, (sum, a, b)));
        }
        self.dot(B2, U, a, b);
        self.move_vector(dst, addend);
        self.emit(SADALP, (B2, dst, U));
    }

    pub(super) fn compare_lanes(&mut self, op: IntCompare, size: Size, dst: Fpr, a: Fpr, b: Fpr) {
        let instruction = match op {
            IntCompare::Eq | IntCompare::Ne => CMEQ,
            IntCompare::GtS => CMGT,
            IntCompare::GeS => CMGE,
            IntCompare::GtU => CMHI,
            IntCompare::GeU => CMHS,
            _ => return self.compare_lanes(op.swapped(), size, dst, b, a),
        };
        self.emit(instruction, (size, dst, a, b));
        if op == IntCompare::Ne {
            self.invert(dst, dst);
        }
    }

    pub(super) fn shift_lanes_by(
        &mut self,
        (op, size): (Shift, Size),
        dst: Fpr,
        src: Fpr,
        count: u32,
    ) {
        let rest = lane_bits(size) as u32 - count;
        match op {
            _ if count == 0 => self.move_vector(dst, src),
            Shift::Left => self.emit(SHL, (size, dst, src, count)),
            Shift::RightSigned => self.emit(SSHR, (size, dst, src, count)),
            Shift::RightUnsigned => self.emit(USHR, (size, dst, src, count)),
            _ if count == rest && size > B1 => {
                self.emit([REV16, REV32, REV64][size as usize - 1], (size.halved(), dst, src));
            }
            _ => {
                let both = if dst == src { T } else { dst };
                self.emit(SHL, (size, both, src, count));
                self.emit(SRI, (size, both, src, rest));
                self.move_vector(dst, both);
            }
        }
    }

    /// A negative count shifts to the right.
    pub(super) fn shift_lanes(
        &mut self,
        (op, size): (Shift, Size),
        dst: Fpr,
        src: Fpr,
        count: Gpr,
    ) {
        let mask = Operand::Immediate(lane_bits(size) - 1);
        self.int_binary(IntBinary::And, Width::W32, SCRATCH, count, mask);
        if op != Shift::Left {
            self.emit(SUB, (Width::W32, SCRATCH, ZERO, SCRATCH));
        }
        // Only the low byte of each lane's count is read.
        self.emit(DUP_INT, (B1, T, SCRATCH));
        self.emit(if op == Shift::RightSigned { SSHL } else { USHL }, (size, dst, src, T));
    }
}
