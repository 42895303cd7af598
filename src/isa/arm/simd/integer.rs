//! Integer lanes. ARMv7 lacks most operations on lanes of eight bytes, so those take a few steps.

use super::*;
use Sign::{Signed, Unsigned};
use Size::{B1, B2, B4, B8};

impl Assembler<'_> {
    pub(super) fn lanes_unary(&mut self, op: LaneUnary, size: Size, dst: Fpr, src: Fpr) {
        match op {
            LaneUnary::Abs if size == B8 => {
                self.emit(VSHR, (Signed, (B8, 63), T, src));
                self.emit(VEOR, (dst, src, T));
                self.emit(VSUB_I, (B8, dst, dst, T));
            }
            LaneUnary::Neg if size == B8 => {
                self.emit(VMOV_BYTES, (T, 0));
                self.emit(VSUB_I, (B8, dst, T, src));
            }
            LaneUnary::Abs => self.emit(VABS_I, (size, dst, src)),
            LaneUnary::Neg => self.emit(VNEG_I, (size, dst, src)),
            LaneUnary::CountOnes => self.emit(VCNT, (dst, src)),
            LaneUnary::Extend(which, sign) => {
                self.emit(VMOVL, (sign, size.halved(), dst, half(src, which)))
            }
            LaneUnary::AddPairwise(sign) => self.emit(VPADDL, (sign, size.halved(), dst, src)),
        }
    }

    pub(super) fn lanes_binary(&mut self, op: LaneBinary, size: Size, dst: Fpr, a: Fpr, b: Fpr) {
        match op {
            LaneBinary::Add => self.emit(VADD_I, (size, dst, a, b)),
            LaneBinary::Sub => self.emit(VSUB_I, (size, dst, a, b)),
            LaneBinary::Mul if size == B8 => {
                // The cross products, and then that of the low words.
                self.emit(VREV64, (T, b));
                self.emit(VMUL_I, (B4, T, T, a));
                self.emit(VPADDL, (Unsigned, B4, T, T));
                let [low_a, low_b] = self.low_words(a, b);
                self.emit(VSHL_BY, ((B8, 32), dst, T));
                self.emit(VMLAL, (Unsigned, B4, dst, low_a, low_b));
            }
            LaneBinary::NarrowMul => {
                let [low_a, low_b] = self.low_words(a, b);
                self.emit(VMULL, (Unsigned, B4, dst, low_a, low_b));
            }
            LaneBinary::Mul => self.emit(VMUL_I, (size, dst, a, b)),
            LaneBinary::AddSaturating(sign) => self.emit(VQADD, (sign, size, dst, a, b)),
            LaneBinary::SubSaturating(sign) => self.emit(VQSUB, (sign, size, dst, a, b)),
            LaneBinary::Average => self.emit(VRHADD, (Unsigned, size, dst, a, b)),
            LaneBinary::Min(sign) => self.emit(VMIN, (sign, size, dst, a, b)),
            LaneBinary::Max(sign) => self.emit(VMAX, (sign, size, dst, a, b)),
            LaneBinary::MulQ15 | LaneBinary::RelaxedMulQ15 => self.emit(VQRDMULH, (dst, a, b)),
            LaneBinary::Narrow(sign) => self.apart_from(b, dst, |masm, result| {
                for (to, from) in halves(result).into_iter().zip([a, b]) {
                    masm.emit(if sign == Signed { VQMOVN } else { VQMOVUN }, (size, to, from));
                }
            }),
            LaneBinary::ExtendMul(which, sign) => {
                self.emit(VMULL, (sign, size.halved(), dst, half(a, which), half(b, which)));
            }
            LaneBinary::Dot => {
                for (products, which) in [(T, Half::Low), (U, Half::High)] {
                    self.emit(
                        VMULL,
                        (Signed, size.halved(), products, half(a, which), half(b, which)),
                    );
                }
                self.emit(VUZP, (size, T, U));
                if size == B2 {
                    self.emit(VQADD, (Signed, size, dst, T, U))
                } else {
                    self.emit(VADD_I, (size, dst, T, U))
                }
            }
        }
    }

    /// The low word of each lane of each vector, in the halves of `U`.
    fn low_words(&mut self, a: Fpr, b: Fpr) -> [Fpr; 2] {
        halves(U).into_iter().zip([a, b]).for_each(|(to, from)| self.emit(VMOVN, (B4, to, from)));
        halves(U)
    }

    pub(super) fn compare_lanes(
        &mut self,
        compare: IntCompare,
        size: Size,
        dst: Fpr,
        a: Fpr,
        b: Fpr,
    ) {
        use IntCompare::*;
        let sign = if matches!(compare, GtU | GeU) { Unsigned } else { Signed };
        match compare {
            LtS | LtU | LeS | LeU => self.compare_lanes(compare.swapped(), size, dst, b, a),
            Ne | GeS if compare == Ne || size == B8 => {
                self.compare_lanes(compare.negated(), size, dst, a, b);
                self.emit(VMVN, (dst, dst));
            }
            Eq if size == B8 => {
                self.emit(VCEQ, (B4, dst, a, b));
                self.emit(VREV64, (T, dst));
                self.emit(VAND, (dst, dst, T));
            }
            GtS if size == B8 => {
                // A difference that saturates keeps its sign.
                self.emit(VQSUB, (Signed, B8, dst, b, a));
                self.emit(VSHR, (Signed, (B8, 63), dst, dst));
            }
            Eq => self.emit(VCEQ, (size, dst, a, b)),
            GtS | GtU => self.emit(VCGT, (sign, size, dst, a, b)),
            _ => self.emit(VCGE, (sign, size, dst, a, b)),
        }
    }

    pub(super) fn shift_lanes(
        &mut self,
        (op, size): (Shift, Size),
        dst: Fpr,
        src: Fpr,
        count: Operand,
    ) {
        let (sign, bits) =
            (if op == Shift::RightSigned { Signed } else { Unsigned }, lane_bits(size) as u32);
        match (op, count) {
            (_, Operand::Immediate(0)) => self.move_vector(dst, src),
            (Shift::Left, Operand::Immediate(count)) => {
                self.emit(VSHL_BY, ((size, count as u32), dst, src))
            }
            (Shift::RotateLeft, Operand::Immediate(count)) => {
                self.apart_from(src, dst, |masm, result| {
                    masm.emit(VSHL_BY, ((size, count as u32), result, src));
                    masm.emit(VSRI, ((size, bits - count as u32), result, src));
                })
            }
            (_, Operand::Immediate(count)) => {
                self.emit(VSHR, (sign, (size, count as u32), dst, src))
            }
            (_, Operand::Register(count)) => {
                // Each lane shifts by its lowest byte, and to the right if that is negative.
                self.emit(AND, (SCRATCH, count, Second::of(bits - 1)));
                if op != Shift::Left {
                    self.emit(RSB, (SCRATCH, SCRATCH, Second::ZERO));
                }
                self.emit(VDUP, (B1, T, SCRATCH));
                self.emit(VSHL, (sign, size, dst, src, T));
            }
            (_, Operand::Memory(_)) => unreachable!("a count is not in memory"),
        }
    }

    /// Each step brings the bits of a lane's upper half next to those of its lower half.
    pub(super) fn bitmask(&mut self, size: Size, dst: Gpr, src: Fpr) {
        self.emit(VSHR, (Unsigned, (size, lane_bits(size) as u32 - 1), T, src));
        let mut gathered = 1;
        for wider in [B2, B4, B8].into_iter().filter(|&wider| wider > size) {
            self.emit(VSRA, ((wider, lane_bits(wider) as u32 / 2 - gathered), T, T));
            gathered *= 2;
        }
        for (to, from) in [dst, SCRATCH].into_iter().zip(halves(T)) {
            self.emit(VMOV_FROM_UNSIGNED, (to, Lane(B1, from, 0)));
        }
        self.emit(ORR, (dst, dst, Second::shifted(SCRATCH, Shift::Left, gathered)));
    }

    /// Sets the flags, and returns the code that stands for the test.
    pub(in super::super) fn test_lanes(&mut self, test: LaneTest, mut value: Fpr) -> Cond {
        let seeks_zeros = matches!(test, LaneTest::AllTrue(B1 | B2 | B4));
        if let (true, LaneTest::AllTrue(size)) = (seeks_zeros, test) {
            self.emit(VCEQ_ZERO, (size, T, value));
            value = T;
        }
        self.emit(VPMAX, (T, value, half(value, Half::High)));
        self.emit(if test == LaneTest::AllTrue(B8) { VPMIN } else { VPMAX }, (T, T, T));
        self.float_to_bits(Width::W32, SCRATCH, T);
        self.emit(CMP, (SCRATCH, Second::ZERO));
        Cond::NE.negated_if(seeks_zeros)
    }
}
