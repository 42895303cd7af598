//! Float lanes. NEON has no doubles and flushes subnormal singles to zero, so VFP takes each lane in turn.

use super::*;
use crate::isa::arm::float::{from_int, to_int};
use Width::{W32, W64};

impl Assembler<'_> {
    /// Calls `lower` on each lane of the destination and of one or two sources. Singles have names only
    /// in the first sixteen D registers, so the other halves pass through `T`.
    fn each_lane<const N: usize>(
        &mut self,
        width: Width,
        dst: Fpr,
        sources: [Fpr; N],
        lower: impl Fn(&mut Self, Scalar, [Scalar; N]),
    ) {
        let named = |register: Fpr, spare: Fpr| if register.0 < 16 { register } else { spare };
        for which in [Half::Low, Half::High] {
            let (dst, sources) = (half(dst, which), sources.map(|source| half(source, which)));
            if width == W64 {
                lower(self, Scalar::new(W64, dst), sources.map(|source| Scalar::new(W64, source)));
                continue;
            }
            let inputs: [Fpr; N] =
                std::array::from_fn(|number| named(sources[number], halves(T)[number]));
            inputs
                .into_iter()
                .zip(sources)
                .for_each(|(to, from)| self.move_register(to.into(), from.into()));
            for lane in 0..2 {
                lower(
                    self,
                    Scalar::single(named(dst, T), lane),
                    inputs.map(|input| Scalar::single(input, lane)),
                );
            }
            self.move_register(dst.into(), named(dst, T).into());
        }
    }

    /// Makes a double of each of the two low lanes.
    fn widen_lanes(&mut self, dst: Fpr, src: Fpr, convert: impl Fn(&mut Self, Fpr, Scalar)) {
        self.move_register(T.into(), src.into());
        (0..).zip(halves(dst)).for_each(|(lane, to)| convert(self, to, Scalar::single(T, lane)));
    }

    /// Makes the two low lanes of the two doubles, and clears the others.
    fn narrow_lanes(&mut self, dst: Fpr, src: Fpr, convert: impl Fn(&mut Self, Scalar, Fpr)) {
        self.emit(VMOV_BYTES, (T, 0));
        (0..)
            .zip(halves(src))
            .for_each(|(lane, from)| convert(self, Scalar::single(T, lane), from));
        self.move_vector(dst, T);
    }

    pub(super) fn float_lanes_unary(&mut self, op: FloatUnary, width: Width, dst: Fpr, src: Fpr) {
        match (op, width) {
            (FloatUnary::Abs, W32) => self.emit(VABS_LANES, (dst, src)),
            (FloatUnary::Neg, W32) => self.emit(VNEG_LANES, (dst, src)),
            (FloatUnary::Convert, W32) => {
                self.narrow_lanes(dst, src, |masm, to, from| masm.emit(VCVT_DEMOTE, (to, from)))
            }
            (FloatUnary::Convert, W64) => {
                self.widen_lanes(dst, src, |masm, to, from| masm.emit(VCVT_PROMOTE, (to, from)))
            }
            _ => self
                .each_lane(width, dst, [src], |masm, to, [from]| masm.scalar_unary(op, to, from)),
        }
    }

    pub(super) fn lanes_to_float(&mut self, width: Width, sign: Sign, dst: Fpr, src: Fpr) {
        match width {
            W32 => self.emit(VCVT_FROM_LANES, (sign, dst, src)),
            W64 => self.widen_lanes(dst, src, |masm, to, from| {
                masm.emit(from_int(sign), (Scalar::new(W64, to), from))
            }),
        }
    }

    pub(super) fn lanes_to_int(&mut self, width: Width, sign: Sign, dst: Fpr, src: Fpr) {
        match width {
            W32 => self.emit(VCVT_TO_LANES, (sign, dst, src)),
            W64 => self.narrow_lanes(dst, src, |masm, to, from| {
                masm.emit(to_int(sign), (to, Scalar::new(W64, from)))
            }),
        }
    }

    pub(super) fn float_lanes_binary(
        &mut self,
        op: FloatLaneBinary,
        width: Width,
        dst: Fpr,
        sources: [Fpr; 2],
    ) {
        use FloatLaneBinary::*;
        self.each_lane(width, dst, sources, |masm, to, [a, b]| match op {
            Add => masm.scalar_binary(FloatBinary::Add, to, a, b),
            Sub => masm.scalar_binary(FloatBinary::Sub, to, a, b),
            Mul => masm.scalar_binary(FloatBinary::Mul, to, a, b),
            Div => masm.scalar_binary(FloatBinary::Div, to, a, b),
            Min | RelaxedMin => masm.scalar_binary(FloatBinary::Min, to, a, b),
            Max | RelaxedMax => masm.scalar_binary(FloatBinary::Max, to, a, b),
            PseudoMin | PseudoMax => {
                let (lhs, rhs) = if op == PseudoMin { (b, a) } else { (a, b) };
                let takes_b = masm.compare_floats(FloatCompare::Lt, lhs, rhs);
                masm.choose_float(takes_b, to, [b, a]);
            }
        });
    }

    pub(super) fn compare_float_lanes(
        &mut self,
        op: FloatLaneCompare,
        width: Width,
        dst: Fpr,
        [a, b]: [Fpr; 2],
    ) {
        use FloatLaneCompare::*;
        let (compare, sources) = match op {
            Eq | Ne => (FloatCompare::Eq, [a, b]),
            Lt => (FloatCompare::Lt, [a, b]),
            Gt => (FloatCompare::Lt, [b, a]),
            Le => (FloatCompare::Le, [a, b]),
            Ge => (FloatCompare::Le, [b, a]),
        };
        self.each_lane(width, dst, sources, |masm, to, [lhs, rhs]| {
            let holds = masm.compare_floats(compare, lhs, rhs).negated_if(op == Ne);
            masm.emit(MOV, (SCRATCH, Second::ZERO));
            masm.emit_if(holds, MVN, (SCRATCH, Second::ZERO));
            masm.fill_with_scratch(to);
        });
    }
}
