//! SIMD with NEON. Most operators are one instruction. [`T`] and [`U`] are the temporaries.

mod float;
mod integer;
mod lanes;
mod shuffle;

use super::Assembler;
use super::encoding::*;
use super::registers::{FP_SCRATCH as T, FP_SCRATCH2 as U};
use crate::compiler::simd::*;
use crate::compiler::*;

/// No operator [takes](SimdAssembler::takes_operand) another form.
fn register(operand: VectorOperand) -> Fpr {
    let VectorOperand::Register(register) = operand else { unreachable!("it was not taken") };
    register.fp()
}

#[inline(always)]
fn by_sign<I>(sign: Sign, signed: I, unsigned: I) -> I {
    if sign == Sign::Signed { signed } else { unsigned }
}

impl Assembler<'_> {
    /// `dst = ones & mask | zeros & !mask`. There is an instruction to overwrite each of the three.
    pub(super) fn blend(&mut self, dst: Fpr, mask: Fpr, ones: Fpr, zeros: Fpr) {
        if dst == zeros {
            self.emit(BIT, (dst, ones, mask));
        } else if dst == ones {
            self.emit(BIF, (dst, zeros, mask));
        } else {
            self.move_vector(dst, mask);
            self.emit(BSL, (dst, ones, zeros));
        }
    }

    /// Lets `add` add something of the two factors to a register that starts as `addend`.
    fn accumulate(&mut self, dst: Fpr, [a, b, addend]: [Fpr; 3], add: impl FnOnce(&mut Self, Fpr)) {
        let sum = if dst != addend && (dst == a || dst == b) { T } else { dst };
        self.move_vector(sum, addend);
        add(self, sum);
        self.move_vector(dst, sum);
    }

    fn invert(&mut self, dst: Fpr, src: Fpr) {
        self.emit(NOT, (Size::B1, dst, src));
    }
}

impl SimdAssembler for Assembler<'_> {
    fn rotates_lanes(&self, _: Size) -> bool {
        true
    }

    fn simd_constant(&mut self, dst: LiftoffRegister, bits: u128) {
        self.load_vector_constant(dst.fp(), bits);
    }

    fn simd_load(
        &mut self,
        op: VectorLoad,
        dst: LiftoffRegister,
        from: Address,
        _: &mut impl Allocator<Self>,
    ) {
        self.load_lanes(op, dst.fp(), from);
    }

    fn simd_store(&mut self, to: Address, src: LiftoffRegister) {
        self.access_any(Access::STORE_VECTOR, src, to);
    }

    fn simd_load_lane(
        &mut self,
        (size, lane): (Size, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        from: Address,
        _: &mut impl Allocator<Self>,
    ) {
        self.load_lanes(VectorLoad::Zero(size), T, from);
        self.replace_lane((size, lane), dst.fp(), src.fp(), T.into());
    }

    fn simd_store_lane(&mut self, lane: (Size, u8), to: Address, src: LiftoffRegister) {
        self.store_lane(lane, to, src.fp());
    }

    fn simd_splat(&mut self, shape: Shape, dst: LiftoffRegister, scalar: LiftoffRegister) {
        match shape {
            Shape::Int(size) => self.emit(DUP_INT, (size, dst.fp(), scalar.gp())),
            Shape::Float(width) => self.emit(DUP_LANE, (width.size(), dst.fp(), scalar.fp(), 0)),
        }
    }

    fn simd_extract_lane(
        &mut self,
        (shape, lane): (Shape, u8),
        sign: Sign,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        match shape {
            Shape::Int(size) => {
                let extract = if size < Size::B4 { by_sign(sign, SMOV, UMOV) } else { UMOV };
                self.emit(extract, (size, dst.gp(), src.fp(), lane));
            }
            Shape::Float(_) if lane == 0 => self.move_vector(dst.fp(), src.fp()),
            Shape::Float(width) => self.emit(DUP_SCALAR, (width.size(), dst.fp(), src.fp(), lane)),
        }
    }

    fn simd_replace_lane(
        &mut self,
        (shape, lane): (Shape, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        scalar: LiftoffRegister,
        _: &mut impl Allocator<Self>,
    ) {
        self.replace_lane((shape.size(), lane), dst.fp(), src.fp(), scalar);
    }

    fn simd_shuffle(
        &mut self,
        lanes: [u8; 16],
        dst: LiftoffRegister,
        (a, b): (LiftoffRegister, VectorOperand),
        _: &mut impl Allocator<Self>,
    ) {
        self.shuffle(lanes, dst.fp(), a.fp(), register(b));
    }

    fn simd_unary(
        &mut self,
        op: VectorUnary,
        dst: LiftoffRegister,
        src: LiftoffRegister,
        _: &mut impl Allocator<Self>,
    ) {
        let (dst, src) = (dst.fp(), src.fp());
        match op {
            VectorUnary::Not => self.invert(dst, src),
            VectorUnary::Int(op, size) => self.lanes_unary(op, size, dst, src),
            VectorUnary::Float(op, width) => self.float_lanes_unary(op, width, dst, src),
            VectorUnary::IntToFloat(width, sign) => self.lanes_to_float(width, sign, dst, src),
            VectorUnary::FloatToInt(width, sign) | VectorUnary::RelaxedFloatToInt(width, sign) => {
                self.lanes_to_int(width, sign, dst, src);
            }
        }
    }

    fn simd_binary(
        &mut self,
        op: VectorBinary,
        dst: LiftoffRegister,
        lhs: LiftoffRegister,
        rhs: VectorOperand,
        _: &mut impl Allocator<Self>,
    ) {
        let (dst, a, b) = (dst.fp(), lhs.fp(), register(rhs));
        match op {
            VectorBinary::Bitwise(Bitwise::And) => self.emit(AND_V, (dst, a, b)),
            VectorBinary::Bitwise(Bitwise::Or) => self.emit(ORR_V, (dst, a, b)),
            VectorBinary::Bitwise(Bitwise::Xor) => self.emit(EOR_V, (dst, a, b)),
            VectorBinary::Bitwise(Bitwise::AndNot) => self.emit(BIC_V, (dst, a, b)),
            VectorBinary::Int(op, size) => self.lanes_binary(op, size, dst, a, b),
            VectorBinary::IntCompare(op, size) => self.compare_lanes(op, size, dst, a, b),
            VectorBinary::Float(op, width) => self.float_lanes_binary(op, width, dst, a, b),
            VectorBinary::FloatCompare(op, width) => self.compare_float_lanes(op, width, dst, a, b),
            VectorBinary::Swizzle | VectorBinary::RelaxedSwizzle => self.emit(TBL, (dst, a, b)),
        }
    }

    fn simd_ternary(
        &mut self,
        op: VectorTernary,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 3],
        _: &mut impl Allocator<Self>,
    ) {
        let (dst, sources @ [a, b, c]) = (dst.fp(), sources.map(LiftoffRegister::fp));
        match op {
            VectorTernary::Select | VectorTernary::RelaxedSelect(_) => self.blend(dst, c, a, b),
            VectorTernary::MulAdd(width) => {
                self.accumulate(dst, sources, |masm, sum| masm.emit(FMLA, (width, sum, a, b)));
            }
            VectorTernary::NegMulAdd(width) => {
                self.accumulate(dst, sources, |masm, sum| masm.emit(FMLS, (width, sum, a, b)));
            }
            VectorTernary::DotAdd => self.dot_add(dst, sources),
        }
    }

    fn simd_shift(
        &mut self,
        op: (Shift, Size),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        count: Operand,
        _: &mut impl Allocator<Self>,
    ) {
        match count {
            Operand::Immediate(count) => self.shift_lanes_by(op, dst.fp(), src.fp(), count as u32),
            Operand::Register(count) => self.shift_lanes(op, dst.fp(), src.fp(), count),
            Operand::Memory(_) => unreachable!("a count is not in memory"),
        }
    }

    fn simd_bitmask(&mut self, size: Size, dst: Gpr, src: LiftoffRegister) {
        self.bitmask(size, dst, src.fp());
    }
}
