//! SIMD with NEON. A vector is named by its low D register. [`T`] and [`U`] are the temporaries.

mod float;
mod integer;
mod lanes;
mod shuffle;

use super::Assembler;
use super::encoding::*;
use super::registers::{FP_SCRATCH as T, SCRATCH, VECTOR_SCRATCH as U};
use crate::compiler::simd::*;
use crate::compiler::*;
use crate::vm::ValueKind;

fn quad(vector: LiftoffRegister) -> Fpr {
    vector.fp_pair()[0]
}

/// No operator [takes](SimdAssembler::takes_operand) another form.
fn register(operand: VectorOperand) -> Fpr {
    let VectorOperand::Register(register) = operand else { unreachable!("it was not taken") };
    quad(register)
}

fn halves(vector: Fpr) -> [Fpr; 2] {
    [vector, Fpr(vector.0 + 1)]
}

fn half(vector: Fpr, which: Half) -> Fpr {
    halves(vector)[which as usize]
}

impl Assembler<'_> {
    fn move_vector(&mut self, dst: Fpr, src: Fpr) {
        if dst != src {
            self.emit(VORR, (dst, src, src));
        }
    }

    /// Lets `compute` write a register that is not `source`, and moves that to `dst`.
    fn apart_from(&mut self, source: Fpr, dst: Fpr, compute: impl FnOnce(&mut Self, Fpr)) {
        let result = if dst == source { T } else { dst };
        compute(self, result);
        self.move_vector(dst, result);
    }
}

impl SimdAssembler for Assembler<'_> {
    fn rotates_lanes(&self, _: Size) -> bool {
        true
    }

    fn simd_constant(&mut self, dst: LiftoffRegister, bits: u128) {
        self.load_vector_constant(quad(dst), bits);
    }

    fn simd_load(
        &mut self,
        op: VectorLoad,
        dst: LiftoffRegister,
        from: Address,
        _: &mut impl Allocator<Self>,
    ) {
        match op {
            VectorLoad::Whole => self.load(dst, from, ValueKind::V128),
            VectorLoad::Extend(size, sign) => {
                self.load_lane(Size::B8, from);
                self.emit(VMOVL, (sign, size.halved(), quad(dst), T));
            }
            VectorLoad::Splat(size) => {
                let scalar = self.load_lane(size, from);
                self.splat(size, quad(dst), scalar);
            }
            VectorLoad::Zero(size) => {
                let scalar = self.load_lane(size, from);
                self.emit(VMOV_BYTES, (quad(dst), 0));
                self.replace_lane((size, 0), quad(dst), quad(dst), scalar);
            }
        }
    }

    fn simd_store(&mut self, to: Address, src: LiftoffRegister) {
        self.store(to, src, ValueKind::V128);
    }

    fn simd_load_lane(
        &mut self,
        lane @ (size, _): (Size, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        from: Address,
        _: &mut impl Allocator<Self>,
    ) {
        let scalar = self.load_lane(size, from);
        self.replace_lane(lane, quad(dst), quad(src), scalar);
    }

    fn simd_store_lane(&mut self, lane: (Size, u8), to: Address, src: LiftoffRegister) {
        self.store_lane(lane, to, quad(src));
    }

    fn simd_splat(&mut self, shape: Shape, dst: LiftoffRegister, scalar: LiftoffRegister) {
        self.splat(shape.size(), quad(dst), scalar);
    }

    fn simd_extract_lane(
        &mut self,
        (shape, lane): (Shape, u8),
        sign: Sign,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        self.extract_lane((shape.size(), lane), sign, dst, quad(src));
    }

    fn simd_replace_lane(
        &mut self,
        (shape, lane): (Shape, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        scalar: LiftoffRegister,
        _: &mut impl Allocator<Self>,
    ) {
        self.replace_lane((shape.size(), lane), quad(dst), quad(src), scalar);
    }

    fn simd_shuffle(
        &mut self,
        lanes: [u8; 16],
        dst: LiftoffRegister,
        (a, b): (LiftoffRegister, VectorOperand),
        _: &mut impl Allocator<Self>,
    ) {
        self.shuffle(lanes, quad(dst), quad(a), register(b));
    }

    fn simd_unary(
        &mut self,
        op: VectorUnary,
        dst: LiftoffRegister,
        src: LiftoffRegister,
        _: &mut impl Allocator<Self>,
    ) {
        let (dst, src) = (quad(dst), quad(src));
        match op {
            VectorUnary::Not => self.emit(VMVN, (dst, src)),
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
        let operands @ (dst, a, b) = (quad(dst), quad(lhs), register(rhs));
        match op {
            VectorBinary::Bitwise(Bitwise::And) => self.emit(VAND, operands),
            VectorBinary::Bitwise(Bitwise::Or) => self.emit(VORR, operands),
            VectorBinary::Bitwise(Bitwise::Xor) => self.emit(VEOR, operands),
            VectorBinary::Bitwise(Bitwise::AndNot) => self.emit(VBIC, operands),
            VectorBinary::Int(op, size) => self.lanes_binary(op, size, dst, a, b),
            VectorBinary::IntCompare(op, size) => self.compare_lanes(op, size, dst, a, b),
            VectorBinary::Float(op, width) => self.float_lanes_binary(op, width, dst, [a, b]),
            VectorBinary::FloatCompare(op, width) => {
                self.compare_float_lanes(op, width, dst, [a, b])
            }
            VectorBinary::Swizzle | VectorBinary::RelaxedSwizzle => self.swizzle(dst, a, b),
        }
    }

    fn simd_ternary(
        &mut self,
        op: VectorTernary,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 3],
        _: &mut impl Allocator<Self>,
    ) {
        let (dst, [a, b, c]) = (quad(dst), sources.map(quad));
        match op {
            VectorTernary::Select | VectorTernary::RelaxedSelect(_) if dst == a => {
                self.emit(VBIF, (dst, b, c))
            }
            VectorTernary::Select | VectorTernary::RelaxedSelect(_) if dst == b => {
                self.emit(VBIT, (dst, a, c))
            }
            VectorTernary::Select | VectorTernary::RelaxedSelect(_) => {
                self.move_vector(dst, c);
                self.emit(VBSL, (dst, a, b));
            }
            VectorTernary::MulAdd(width) | VectorTernary::NegMulAdd(width) => {
                let is_added = op == VectorTernary::MulAdd(width);
                let combine = if is_added { FloatLaneBinary::Add } else { FloatLaneBinary::Sub };
                self.float_lanes_binary(FloatLaneBinary::Mul, width, U, [a, b]);
                self.float_lanes_binary(combine, width, dst, [c, U]);
            }
            VectorTernary::DotAdd => {
                self.lanes_binary(LaneBinary::Dot, Size::B2, T, a, b);
                self.emit(VPADDL, (Sign::Signed, Size::B2, T, T));
                self.emit(VADD_I, (Size::B4, dst, T, c));
            }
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
        self.shift_lanes(op, quad(dst), quad(src), count);
    }

    fn simd_bitmask(&mut self, size: Size, dst: Gpr, src: LiftoffRegister) {
        self.bitmask(size, dst, quad(src));
    }
}
