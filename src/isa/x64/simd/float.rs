//! Arithmetic and comparisons on float lanes.

use super::*;
use crate::isa::x64::float::rounding_mode;

#[inline]
pub fn single_instruction(op: FloatLaneBinary, width: Width) -> Option<Opcode> {
    Some(match op {
        FloatLaneBinary::Add => ADDP.of(width).commutative(),
        FloatLaneBinary::Sub => SUBP.of(width),
        FloatLaneBinary::Mul => MULP.of(width).commutative(),
        FloatLaneBinary::Div => DIVP.of(width),
        FloatLaneBinary::RelaxedMin => MINP.of(width),
        FloatLaneBinary::RelaxedMax => MAXP.of(width),
        _ => return None,
    })
}

impl Assembler<'_> {
    pub(super) fn float_lane_unary(&mut self, op: FloatUnary, width: Width, dst: Fpr, src: Fpr) {
        let (size, sign) = (width.size(), 1 << (width.bits() - 1));
        let is_single = width == Width::W32;
        match op {
            FloatUnary::Abs => self.with_lanes(ANDP.of(width), dst, src, (size, sign - 1)),
            FloatUnary::Neg => self.with_lanes(XORP.of(width), dst, src, (size, sign)),
            FloatUnary::Sqrt => self.vector_unary(SQRTP.of(width), dst.0, src),
            FloatUnary::Round(rounding) => {
                self.unary_with(
                    if is_single { ROUNDPS } else { ROUNDPD },
                    dst,
                    src,
                    rounding_mode(rounding),
                );
            }
            FloatUnary::Convert => {
                self.vector_unary(if is_single { CVTPD2PS } else { CVTPS2PD }, dst.0, src)
            }
        }
    }

    /// The four operations that have no [`single_instruction`].
    pub(super) fn float_extremum(
        &mut self,
        op: FloatLaneBinary,
        width: Width,
        dst: Fpr,
        [a, b]: [Fpr; 2],
    ) {
        let instruction = match op {
            FloatLaneBinary::PseudoMin => return self.vector(MINP.of(width), dst, b, a),
            FloatLaneBinary::PseudoMax => return self.vector(MAXP.of(width), dst, b, a),
            FloatLaneBinary::Min => MINP.of(width),
            _ => MAXP.of(width),
        };
        // The two orders differ only for a NaN and for zeros, where each gives one of the operands.
        let (a, b) = if dst == b { (b, a) } else { (a, b) };
        self.vector(instruction, T, b, a);
        self.vector(instruction, dst, a, b);
        if op == FloatLaneBinary::Min {
            // Merging the bits keeps a NaN and a negative zero. Adding the NaNs' mask makes them quiet.
            self.vector(ORP.of(width), T, T, dst);
            self.compare_with_predicate(Predicate::Unordered, width, dst, T, T.into());
            self.vector(ORP.of(width), T, T, dst);
        } else {
            // Subtracting the bits that differ turns a negative zero positive, and quiets a NaN.
            self.vector(XORP.of(width), dst, dst, T);
            self.vector(ORP.of(width), T, T, dst);
            self.vector(SUBP.of(width), T, T, dst);
            self.compare_with_predicate(Predicate::Unordered, width, dst, T, T.into());
        }
        // A NaN keeps its sign, its exponent and its quiet bit.
        let kept_bits = if width == Width::W32 { 10 } else { 13 };
        self.shift_lanes((Shift::RightUnsigned, width.size()), dst, dst, kept_bits);
        self.vector(ANDNP.of(width), dst, dst, T);
    }

    pub(super) fn compare_with_predicate(
        &mut self,
        predicate: Predicate,
        width: Width,
        dst: Fpr,
        lhs: Fpr,
        rhs: Rm,
    ) {
        self.vector_with(CMPP.of(width), dst, lhs, rhs, predicate as u8);
    }

    pub(super) fn compare_float_lanes(
        &mut self,
        op: FloatLaneCompare,
        width: Width,
        dst: Fpr,
        a: Fpr,
        b: Rm,
    ) {
        let (predicate, lhs, rhs) = match op {
            FloatLaneCompare::Eq => (Predicate::Equal, a, b),
            FloatLaneCompare::Ne => (Predicate::NotEqual, a, b),
            FloatLaneCompare::Lt => (Predicate::Less, a, b),
            FloatLaneCompare::Le => (Predicate::LessOrEqual, a, b),
            FloatLaneCompare::Gt if self.is_v3() => (Predicate::Greater, a, b),
            FloatLaneCompare::Ge if self.is_v3() => (Predicate::GreaterOrEqual, a, b),
            FloatLaneCompare::Gt => (Predicate::Less, register(b), a.into()),
            FloatLaneCompare::Ge => (Predicate::LessOrEqual, register(b), a.into()),
        };
        self.compare_with_predicate(predicate, width, dst, lhs, rhs);
    }

    /// Fused where the CPU can, and otherwise a multiplication and then `accumulate`.
    pub(super) fn mul_add(
        &mut self,
        ([over_factor, over_addend], accumulate): ([Opcode; 2], ByWidth),
        width: Width,
        dst: Fpr,
        [a, b, c]: [Fpr; 3],
    ) {
        if !self.is_v3() {
            self.vector(MULP.of(width), T, a, b);
            self.vector(accumulate.of(width), dst, c, T);
        } else if dst == a || dst == b {
            let other = if dst == a { b } else { a };
            self.vex(over_factor.width(width), dst.0, other.0, c.into());
        } else {
            self.move_float(dst, c);
            self.vex(over_addend.width(width), dst.0, a.0, b.into());
        }
    }
}
