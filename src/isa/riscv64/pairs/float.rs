//! Float lanes, by the scalar lowerings. An f64 lane is a register of an `FpPair`; an f32 lane
//! passes through a scratch register on its way from one `GpPair` to another.

use super::halves::{half, same_half};
use super::{MASK, X, Y};
use crate::compiler::simd::{FloatLaneBinary, FloatLaneCompare};
use crate::compiler::{
    Conversion, FloatBinary, FloatUnary, Fpr, Gpr, LiftoffRegister, Sign, Size, Width,
};
use crate::isa::riscv64::encoding::*;
use crate::isa::riscv64::labels::Test;
use crate::isa::riscv64::registers::{FP_SCRATCH, FP_SCRATCH2, ZERO};
use crate::isa::riscv64::{Assembler, by_width};

/// Where the f32 lanes of the first and second source go. Rounding needs the second for itself.
const LANES: [Fpr; 2] = [FP_SCRATCH2, FP_SCRATCH];

impl Assembler<'_> {
    /// The float registers that hold one lane of each source.
    fn float_lanes<const N: usize>(
        &mut self,
        width: Width,
        sources: [LiftoffRegister; N],
        lane: usize,
    ) -> [Fpr; N] {
        std::array::from_fn(|index| match width {
            Width::W64 => half(sources[index], lane).fp(),
            Width::W32 => {
                let bits = self.peek_lane(X, sources[index], (Size::B4, lane));
                self.emit(FMV_W_X, (LANES[index], bits));
                LANES[index]
            }
        })
    }

    /// Calls `compute` with a destination and the sources for each lane.
    fn by_float_lanes<const N: usize>(
        &mut self,
        (dst, width): (LiftoffRegister, Width),
        sources: [LiftoffRegister; N],
        compute: impl Fn(&mut Self, Fpr, [Fpr; N]),
    ) {
        match width {
            Width::W64 => self.by_halves(dst, same_half(sources), |asm, dst, lane| {
                compute(asm, dst.fp(), sources.map(|source| half(source, lane).fp()));
            }),
            Width::W32 => self.by_lanes((dst, Size::B4), same_half(sources), |asm, lane| {
                let lanes = asm.float_lanes(width, sources, lane);
                compute(asm, LANES[0], lanes);
                asm.f32_bits(LANES[0])
            }),
        }
    }

    fn f32_bits(&mut self, lane: Fpr) -> Gpr {
        self.emit(FMV_X_W, (X, lane));
        X
    }

    /// Fills the low half with a lane from each double, and clears the high one.
    fn pack_doubles(
        &mut self,
        dst: LiftoffRegister,
        src: LiftoffRegister,
        compute: impl Fn(&mut Self, Fpr) -> Gpr,
    ) {
        for (filled, double) in [0, 32].into_iter().zip(src.fp_pair()) {
            let lane = compute(self, double);
            self.append_bits(dst.low().gp(), filled, lane, 32);
        }
        self.load_immediate(dst.high().gp(), 0);
    }

    pub(super) fn pair_float_unary(
        &mut self,
        op: FloatUnary,
        width: Width,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        match (op, width) {
            (FloatUnary::Abs | FloatUnary::Neg, Width::W32) => {
                let (instruction, mask) =
                    if op == FloatUnary::Abs { (AND, i32::MAX) } else { (XOR, i32::MIN) };
                self.load_lanes(MASK, Size::B4, mask as u64);
                self.by_gp_halves(dst, [src], |asm, dst, [a]| {
                    asm.emit(instruction, (dst, a, MASK))
                });
            }
            (FloatUnary::Convert, Width::W32) => self.pack_doubles(dst, src, |asm, double| {
                asm.float_unary(op, width, LANES[0], double);
                asm.f32_bits(LANES[0])
            }),
            (FloatUnary::Convert, Width::W64) => {
                for (lane, double) in dst.fp_pair().into_iter().enumerate() {
                    let [single] = self.float_lanes(Width::W32, [src], lane);
                    self.float_unary(op, width, double, single);
                }
            }
            _ => self.by_float_lanes((dst, width), [src], |asm, dst, [a]| {
                asm.float_unary(op, width, dst, a)
            }),
        }
    }

    pub(super) fn pair_int_to_float(
        &mut self,
        float: Width,
        sign: Sign,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        let convert = |asm: &mut Self, dst, lane| {
            let int = asm.peek_lane(X, src, (Size::B4, lane));
            asm.int_to_float(Conversion { int: Width::W32, sign, float }, dst, int);
        };
        match float {
            Width::W64 => (0..2).for_each(|lane| convert(self, half(dst, lane).fp(), lane)),
            Width::W32 => self.by_lanes((dst, Size::B4), same_half([src]), |asm, lane| {
                convert(asm, LANES[0], lane);
                asm.f32_bits(LANES[0])
            }),
        }
    }

    pub(super) fn pair_float_to_int(
        &mut self,
        float: Width,
        sign: Sign,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        let convert = |asm: &mut Self, lane| {
            asm.truncate_saturating(Conversion { int: Width::W32, sign, float }, X, lane);
            X
        };
        match float {
            Width::W64 => self.pack_doubles(dst, src, convert),
            Width::W32 => self.by_lanes((dst, Size::B4), same_half([src]), |asm, lane| {
                let [single] = asm.float_lanes(float, [src], lane);
                convert(asm, single)
            }),
        }
    }

    pub(super) fn pair_float_binary(
        &mut self,
        op: FloatLaneBinary,
        width: Width,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        use FloatLaneBinary::*;
        self.by_float_lanes((dst, width), sources, |asm, dst, [a, b]| match op {
            Add => asm.float_binary(FloatBinary::Add, width, dst, a, b),
            Sub => asm.float_binary(FloatBinary::Sub, width, dst, a, b),
            Mul => asm.float_binary(FloatBinary::Mul, width, dst, a, b),
            Div => asm.float_binary(FloatBinary::Div, width, dst, a, b),
            Min => asm.float_binary(FloatBinary::Min, width, dst, a, b),
            Max => asm.float_binary(FloatBinary::Max, width, dst, a, b),
            PseudoMin => asm.second_if_less(width, dst, [b, a], [a, b]),
            PseudoMax => asm.second_if_less(width, dst, [a, b], [a, b]),
            RelaxedMin => asm.emit(by_width(width, FMIN_S, FMIN_D), (dst, a, b)),
            RelaxedMax => asm.emit(by_width(width, FMAX_S, FMAX_D), (dst, a, b)),
        });
    }

    /// `dst = if lhs < rhs { second } else { first }`
    fn second_if_less(
        &mut self,
        width: Width,
        dst: Fpr,
        [lhs, rhs]: [Fpr; 2],
        [first, second]: [Fpr; 2],
    ) {
        self.emit(by_width(width, FLT_S, FLT_D), (Y, lhs, rhs));
        let (keeps, kept, other) =
            if dst == second { (BNE, second, first) } else { (BEQ, first, second) };
        self.move_value(dst.into(), kept.into());
        let done = self.skip_if(Test(keeps, Y, ZERO));
        self.move_value(dst.into(), other.into());
        self.land(done);
    }

    pub(super) fn pair_float_compare(
        &mut self,
        op: FloatLaneCompare,
        width: Width,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        use FloatLaneCompare::*;
        let instruction = match op {
            Eq | Ne => by_width(width, FEQ_S, FEQ_D),
            Lt | Gt => by_width(width, FLT_S, FLT_D),
            Le | Ge => by_width(width, FLE_S, FLE_D),
        };
        self.by_lanes((dst, width.size()), same_half(sources), |asm, lane| {
            let [a, b] = asm.float_lanes(width, sources, lane);
            asm.emit(instruction, if matches!(op, Gt | Ge) { (X, b, a) } else { (X, a, b) });
            if op == Ne {
                asm.emit(ADDI, (X, X, -1));
            } else {
                asm.emit(SUB, (X, ZERO, X));
            }
            X
        });
    }

    /// `c + a * b` or `c - a * b`, rounding twice. For f32 lanes, in a helper only.
    pub(super) fn pair_mul_add(
        &mut self,
        op: FloatBinary,
        width: Width,
        dst: LiftoffRegister,
        sources @ [a, b, c]: [LiftoffRegister; 3],
    ) {
        if width == Width::W32 {
            self.pair_float_binary(FloatLaneBinary::Mul, width, dst, [a, b]);
            return self.by_float_lanes((dst, width), [c, dst], |asm, dst, [c, product]| {
                asm.float_binary(op, width, dst, c, product);
            });
        }
        self.by_float_lanes((dst, width), sources, |asm, dst, [a, b, c]| {
            asm.float_binary(FloatBinary::Mul, width, FP_SCRATCH, a, b);
            asm.float_binary(op, width, dst, c, FP_SCRATCH);
        });
    }
}
