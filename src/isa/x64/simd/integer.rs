//! Arithmetic and comparisons on integer lanes.

use super::*;
use crate::isa::x64::encoding::Cc;
use Size::{B1, B2, B4, B8};

/// The number of ones in each nibble, as a table for `pshufb`.
const ONES_IN_NIBBLE: [u8; 16] = [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];

#[inline]
pub fn single_instruction(op: LaneBinary, size: Size) -> Option<Opcode> {
    Some(match (op, size) {
        (LaneBinary::Add, _) => PADD.of(size),
        (LaneBinary::Sub, _) => PSUB.of(size),
        (LaneBinary::Mul, B2) => PMULLW,
        (LaneBinary::Mul, B4) => PMULLD,
        (LaneBinary::NarrowMul, _) => PMULUDQ,
        (LaneBinary::AddSaturating(sign), _) => PADDS.of(sign, size).commutative(),
        (LaneBinary::SubSaturating(sign), _) => PSUBS.of(sign, size),
        (LaneBinary::Average, _) => PAVG.of(size).commutative(),
        (LaneBinary::Min(sign), _) => PMIN.of(sign, size).commutative(),
        (LaneBinary::Max(sign), _) => PMAX.of(sign, size).commutative(),
        (LaneBinary::RelaxedMulQ15, _) => PMULHRSW,
        (LaneBinary::Narrow(sign), _) => PACK.of(sign, size),
        (LaneBinary::Dot, B4) => PMADDWD,
        _ => return None,
    })
}

/// Whether the comparison's instruction has the operands in the other order.
pub fn is_reversed(compare: IntCompare, size: Size) -> bool {
    compare == IntCompare::LtS || (compare, size) == (IntCompare::GeS, B8)
}

impl Assembler<'_> {
    pub(super) fn lane_unary(
        &mut self,
        op: LaneUnary,
        size: Size,
        dst: Fpr,
        src: Fpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        match (op, size) {
            (LaneUnary::Abs, B8) => {
                self.unary_with(PSHUFD, T, src, 0b11_11_01_01);
                self.shift_lanes((Shift::RightSigned, B4), T, T, 31);
                self.vector(PXOR, dst, src, T);
                self.vector(PSUB.of(B8), dst, dst, T);
            }
            (LaneUnary::Abs, _) => self.vector_unary(PABS.of(size), dst.0, src),
            (LaneUnary::Neg, B8) => {
                self.invert(dst, src);
                self.with_lanes(PSUB.of(B8), dst, dst, ONES);
            }
            (LaneUnary::Neg, _) => self.with_lanes(PSIGN.of(size), dst, src, ONES),
            (LaneUnary::CountOnes, _) => {
                let temp = allocator.temp_fp(self);
                self.count_ones_in_bytes(dst, src, temp);
            }
            (LaneUnary::Extend(half, sign), _) => self.extend_lanes((half, sign), size, dst, src),
            (LaneUnary::AddPairwise(sign), _) => self.add_pairwise(sign, size, dst, src),
        }
    }

    fn count_ones_in_bytes(&mut self, dst: Fpr, src: Fpr, temp: Fpr) {
        let table = u128::from_le_bytes(ONES_IN_NIBBLE);
        self.with_lanes(PAND, T, src, (B1, 0x0f));
        self.load_vector_constant(temp, table);
        self.vector(PSHUFB, temp, temp, T);
        self.shift_by_constant((Shift::RightUnsigned, B1), T, src, 4);
        self.load_vector_constant(dst, table);
        self.vector(PSHUFB, dst, dst, T);
        self.vector(PADD.of(B1), dst, dst, temp);
    }

    fn extend_lanes(&mut self, (half, sign): (Half, Sign), size: Size, dst: Fpr, src: Fpr) {
        let from = size.halved();
        match (half, sign) {
            (Half::Low, _) => self.vector_unary(PMOVX.of(sign, from), dst.0, src),
            (Half::High, Sign::Unsigned) => self.with_lanes(punpck(half, from), dst, src, ZEROS),
            (Half::High, Sign::Signed) => {
                self.unary_with(PSHUFD, dst, src, 0b11_10_11_10);
                self.vector_unary(PMOVX.of(sign, from), dst.0, dst);
            }
        }
    }

    /// A multiply-add by ones, where one has the right signs.
    fn add_pairwise(&mut self, sign: Sign, size: Size, dst: Fpr, src: Fpr) {
        match (size, sign) {
            (B2, Sign::Unsigned) => self.with_lanes(PMADDUBSW, dst, src, (B1, 1)),
            (B2, Sign::Signed) => {
                let sums = if dst == src && !self.is_v3() { T } else { dst };
                self.load_vector_constant(T, splat_bits(B1, 1));
                self.vector(PMADDUBSW, sums, T, src);
                self.move_float(dst, sums);
            }
            (_, Sign::Signed) => self.with_lanes(PMADDWD, dst, src, (B2, 1)),
            (_, Sign::Unsigned) => {
                self.shift_lanes((Shift::RightUnsigned, B4), T, src, 16);
                self.with_lanes(PAND, dst, src, (B4, 0xffff));
                self.vector(PADD.of(B4), dst, dst, T);
            }
        }
    }

    /// The operations that have no [`single_instruction`].
    pub(super) fn lane_binary(
        &mut self,
        op: LaneBinary,
        size: Size,
        dst: Fpr,
        [a, b]: [Fpr; 2],
        allocator: &mut impl Allocator<Self>,
    ) {
        match op {
            LaneBinary::Mul => {
                let temp = allocator.temp_fp(self);
                for (cross, high, low) in [(T, a, b), (temp, b, a)] {
                    self.shift_lanes((Shift::RightUnsigned, B8), cross, high, 32);
                    self.vector(PMULUDQ, cross, cross, low);
                }
                self.vector(PADD.of(B8), T, T, temp);
                self.shift_lanes((Shift::Left, B8), T, T, 32);
                self.vector(PMULUDQ, dst, a, b);
                self.vector(PADD.of(B8), dst, dst, T);
            }
            // Only -1 times -1 gives 0x8000, where it should saturate.
            LaneBinary::MulQ15 => {
                self.vector(PMULHRSW, dst, a, b);
                self.with_lanes(PCMPEQ.of(B2), T, dst, (B2, 0x8000));
                self.vector(PXOR, dst, dst, T);
            }
            LaneBinary::ExtendMul(half, sign) => self.extend_mul((half, sign), size, dst, [a, b]),
            LaneBinary::Dot => self.vector(PMADDUBSW, dst, b, a),
            _ => unreachable!("{op:?} is a single instruction"),
        }
    }

    fn extend_mul(&mut self, (half, sign): (Half, Sign), size: Size, dst: Fpr, [a, b]: [Fpr; 2]) {
        let is_signed = sign == Sign::Signed;
        match size {
            B8 => {
                let spread = if half == Half::Low { 0b01_01_00_00 } else { 0b11_11_10_10 };
                self.unary_with(PSHUFD, T, b, spread);
                self.unary_with(PSHUFD, dst, a, spread);
                self.vector(if is_signed { PMULDQ } else { PMULUDQ }, dst, dst, T);
            }
            B4 => {
                self.vector(if is_signed { PMULHW } else { PMULHUW }, T, a, b);
                self.vector(PMULLW, dst, a, b);
                self.vector(punpck(half, B2), dst, dst, T);
            }
            _ => {
                self.extend_lanes((half, sign), size, T, b);
                self.extend_lanes((half, sign), size, dst, a);
                self.vector(PMULLW, dst, dst, T);
            }
        }
    }

    /// There are only `==` and a signed `>`. But `a <= b` where `a` is the minimum.
    pub(super) fn compare_lanes(
        &mut self,
        compare: IntCompare,
        size: Size,
        dst: Fpr,
        a: Fpr,
        b: Rm,
    ) {
        use IntCompare::*;
        let extremum = match compare {
            Eq => return self.vector(PCMPEQ.of(size), dst, a, b),
            GtS => return self.vector(PCMPGT.of(size), dst, a, b),
            LtS => return self.vector(PCMPGT.of(size), dst, register(b), a),
            LeS if size != B8 => PMIN.of(Sign::Signed, size),
            GeS if size != B8 => PMAX.of(Sign::Signed, size),
            LeU => PMIN.of(Sign::Unsigned, size),
            GeU => PMAX.of(Sign::Unsigned, size),
            Ne | LeS | GeS | LtU | GtU => {
                self.compare_lanes(compare.negated(), size, dst, a, b);
                return self.invert(dst, dst);
            }
        };
        self.vector(extremum, T, a, b);
        self.vector(PCMPEQ.of(size), dst, a, T);
    }

    /// Sets the flags, and returns the code for which the test holds.
    pub(in super::super) fn test_lanes(&mut self, test: LaneTest, src: Fpr) -> Cc {
        let LaneTest::AllTrue(size) = test else {
            self.vector_unary(PTEST, src.0, src);
            return Cc::NOT_EQUAL;
        };
        self.load_vector_constant(T, 0);
        self.vector(PCMPEQ.of(size), T, T, src);
        self.vector_unary(PTEST, T.0, T);
        Cc::EQUAL
    }

    pub(super) fn bitmask(&mut self, size: Size, dst: Gpr, src: Fpr) {
        match size {
            B1 => self.vector_unary(PMOVMSKB, dst.0, src),
            B2 => {
                self.with_lanes(PACK.of(Sign::Signed, B1), T, src, ZEROS);
                self.vector_unary(PMOVMSKB, dst.0, T);
            }
            B4 => self.vector_unary(MOVMSKP.of(Width::W32), dst.0, src),
            B8 => self.vector_unary(MOVMSKP.of(Width::W64), dst.0, src),
        }
    }
}
