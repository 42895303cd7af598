//! SIMD with SSE4.2, in the three-operand forms of AVX where the CPU has them.
//!
//! Lowerings are written once, with three operands. [`T`] is their first temporary. Without AVX,
//! [`Assembler::vector`] needs `T` itself when the destination is the right operand of an
//! instruction that does not commute, so no lowering asks for that while it has a value there.

mod constant;
mod conversion;
mod float;
mod integer;
mod lanes;
mod opcodes;
mod shift;
mod shuffle;

use super::Assembler;
use super::encoding::{Opcode, Rm};
use super::registers::FP_SCRATCH as T;
use crate::compiler::simd::*;
use crate::compiler::*;
use crate::vm::ValueKind;
use opcodes::*;

/// The one instruction that does all of a binary operation, if there is one.
#[inline]
fn single_instruction(op: VectorBinary) -> Option<Opcode> {
    match op {
        VectorBinary::Bitwise(Bitwise::And) => Some(PAND),
        VectorBinary::Bitwise(Bitwise::Or) => Some(POR),
        VectorBinary::Bitwise(Bitwise::Xor) => Some(PXOR),
        VectorBinary::Int(op, size) => integer::single_instruction(op, size),
        VectorBinary::IntCompare(IntCompare::Eq, size) => Some(PCMPEQ.of(size)),
        VectorBinary::IntCompare(IntCompare::GtS, size) => Some(PCMPGT.of(size)),
        VectorBinary::Float(op, width) => float::single_instruction(op, width),
        VectorBinary::RelaxedSwizzle => Some(PSHUFB),
        _ => None,
    }
}

/// An operand that [`SimdAssembler::takes_operand`] leaves no other form.
fn register(operand: Rm) -> Fpr {
    let Rm::Register(number) = operand else { unreachable!("the operand was not taken") };
    Fpr(number)
}

impl Assembler<'_> {
    /// A constant with the same bits in each lane.
    fn lanes_of(&mut self, size: Size, lane: u64) -> Rm {
        self.constant(splat_bits(size, lane))
    }

    /// `dst = lhs op` a constant with the same bits in each lane.
    fn with_lanes(&mut self, op: Opcode, dst: Fpr, lhs: Fpr, (size, lane): (Size, u64)) {
        let rhs = self.lanes_of(size, lane);
        self.vector(op, dst, lhs, rhs);
    }

    fn vector_operand(&mut self, operand: VectorOperand) -> Rm {
        match operand {
            VectorOperand::Register(register) => register.fp().into(),
            VectorOperand::Constant(bits) => self.constant(bits),
            VectorOperand::Memory(address) => address.into(),
        }
    }

    fn invert(&mut self, dst: Fpr, src: Fpr) {
        self.with_lanes(PXOR, dst, src, ONES);
    }

    /// [`Self::vector`], for an instruction that ends in an immediate.
    fn vector_with(&mut self, op: Opcode, dst: Fpr, lhs: Fpr, rhs: impl Into<Rm>, immediate: u8) {
        self.vector(op, dst, lhs, rhs.into());
        self.vector_immediate(immediate);
    }

    /// [`Self::vector_unary`], likewise.
    fn unary_with(&mut self, op: Opcode, register: Fpr, rm: impl Into<Rm>, immediate: u8) {
        self.vector_unary(op, register.0, rm.into());
        self.vector_immediate(immediate);
    }

    fn load_vector_constant(&mut self, dst: Fpr, bits: u128) {
        match bits {
            0 => self.vector(PXOR, dst, dst, dst),
            u128::MAX => self.vector(PCMPEQ.of(Size::B4), dst, dst, dst),
            _ => {
                let constant = self.constant(bits);
                self.vector_unary(MOVAPS, dst.0, constant);
            }
        }
    }
}

const ZEROS: (Size, u64) = (Size::B8, 0);
const ONES: (Size, u64) = (Size::B8, u64::MAX);

impl SimdAssembler for Assembler<'_> {
    /// Without AVX an operand in memory must be aligned, and only the pool's are.
    #[inline]
    fn takes_operand(&self, op: &SimdOp, rhs: VectorOperand) -> bool {
        use FloatLaneCompare::{Ge, Gt};
        match (*op, rhs) {
            (_, VectorOperand::Memory(_)) if !self.is_v3() => false,
            (SimdOp::Shuffle(_), VectorOperand::Constant(_)) => true,
            (SimdOp::Shuffle(lanes), _) => shuffle::takes_memory(lanes),
            (SimdOp::Binary(op), VectorOperand::Constant(bits))
                if constant::has_shortcut(op, bits) =>
            {
                true
            }
            (SimdOp::Binary(VectorBinary::IntCompare(compare, size)), _) => {
                !integer::is_reversed(compare, size)
            }
            (SimdOp::Binary(VectorBinary::FloatCompare(op, _)), _) => {
                self.is_v3() || !matches!(op, Gt | Ge)
            }
            (SimdOp::Binary(op), _) => single_instruction(op).is_some(),
            _ => false,
        }
    }

    /// An `and` gains if a swizzle or a multiplication follows it.
    #[inline]
    fn gains_from_constant(&self, op: &SimdOp) -> bool {
        matches!(
            op,
            SimdOp::Shuffle(_)
                | SimdOp::Binary(
                    VectorBinary::Swizzle
                        | VectorBinary::Bitwise(Bitwise::And)
                        | VectorBinary::Int(LaneBinary::Mul, Size::B8)
                        | VectorBinary::IntCompare(IntCompare::LtU | IntCompare::GtU, _)
                        | VectorBinary::Float(FloatLaneBinary::Min | FloatLaneBinary::Max, _)
                )
        )
    }

    fn rotates_lanes(&self, size: Size) -> bool {
        size != Size::B1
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
        self.load_vector(op, dst.fp(), from);
    }

    fn simd_store(&mut self, to: Address, src: LiftoffRegister) {
        self.store_float(to, src.fp(), ValueKind::V128);
    }

    fn simd_load_lane(
        &mut self,
        lane: (Size, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        from: Address,
        _: &mut impl Allocator<Self>,
    ) {
        self.insert_lane(lane, dst.fp(), src.fp(), from.into());
    }

    fn simd_store_lane(&mut self, (size, lane): (Size, u8), to: Address, src: LiftoffRegister) {
        match (size, lane) {
            (Size::B4, 0) => self.store_float(to, src.fp(), ValueKind::F32),
            (Size::B8, 0) => self.store_float(to, src.fp(), ValueKind::F64),
            (Size::B8, _) => self.vector_unary(MOVHPS_STORE, src.fp().0, to),
            _ => self.unary_with(PEXTR.of(size), src.fp(), to, lane),
        }
    }

    fn simd_splat(&mut self, shape: Shape, dst: LiftoffRegister, scalar: LiftoffRegister) {
        match shape {
            Shape::Int(size) => self.splat_integer(size, dst.fp(), scalar.gp()),
            Shape::Float(width) => self.splat_first_lane(width.size(), dst.fp(), scalar.fp()),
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
            Shape::Int(size) => self.extract_integer((size, lane), sign, dst.gp(), src.fp()),
            Shape::Float(width) => self.extract_float((width, lane), dst.fp(), src.fp()),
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
        match shape {
            Shape::Int(size) => {
                self.insert_lane((size, lane), dst.fp(), src.fp(), scalar.gp().into())
            }
            Shape::Float(width) => {
                self.insert_float((width, lane), dst.fp(), src.fp(), scalar.fp())
            }
        }
    }

    fn simd_shuffle(
        &mut self,
        lanes: [u8; 16],
        dst: LiftoffRegister,
        (a, b): (LiftoffRegister, VectorOperand),
        _: &mut impl Allocator<Self>,
    ) {
        let (dst, a) = (dst.fp(), a.fp());
        match b {
            VectorOperand::Register(b) if b.fp() == a => self.permute(lanes, dst, a),
            VectorOperand::Register(b) => self.shuffle(lanes, dst, [a, b.fp()]),
            VectorOperand::Constant(bits) => self.shuffle_with_constant(lanes, dst, a, bits),
            VectorOperand::Memory(address) => self.shuffle_with_memory(lanes, dst, a, address),
        }
    }

    fn simd_unary(
        &mut self,
        op: VectorUnary,
        dst: LiftoffRegister,
        src: LiftoffRegister,
        allocator: &mut impl Allocator<Self>,
    ) {
        let (dst, src) = (dst.fp(), src.fp());
        match op {
            VectorUnary::Not => self.invert(dst, src),
            VectorUnary::Int(op, size) => self.lane_unary(op, size, dst, src, allocator),
            VectorUnary::Float(op, width) => self.float_lane_unary(op, width, dst, src),
            VectorUnary::IntToFloat(width, sign) => self.lanes_to_float(width, sign, dst, src),
            VectorUnary::RelaxedFloatToInt(width, Sign::Signed) => {
                self.truncate_lanes(width, dst, src)
            }
            VectorUnary::FloatToInt(width, sign) | VectorUnary::RelaxedFloatToInt(width, sign) => {
                self.lanes_to_int(width, sign, dst, src, allocator);
            }
        }
    }

    fn simd_binary(
        &mut self,
        op: VectorBinary,
        dst: LiftoffRegister,
        lhs: LiftoffRegister,
        rhs: VectorOperand,
        allocator: &mut impl Allocator<Self>,
    ) {
        let (dst, a) = (dst.fp(), lhs.fp());
        if let Some(instruction) = single_instruction(op) {
            let rhs = self.vector_operand(rhs);
            return self.vector(instruction, dst, a, rhs);
        }
        if let VectorOperand::Constant(bits) = rhs
            && constant::has_shortcut(op, bits)
        {
            return self.binary_with_constant(op, dst, a, bits, allocator);
        }
        match (op, self.vector_operand(rhs)) {
            (VectorBinary::IntCompare(op, size), b) => self.compare_lanes(op, size, dst, a, b),
            (VectorBinary::FloatCompare(op, width), b) => {
                self.compare_float_lanes(op, width, dst, a, b)
            }
            (VectorBinary::Bitwise(_), b) => self.vector(PANDN, dst, register(b), a),
            (VectorBinary::Int(op, size), b) => {
                self.lane_binary(op, size, dst, [a, register(b)], allocator)
            }
            (VectorBinary::Float(op, width), b) => {
                self.float_extremum(op, width, dst, [a, register(b)])
            }
            (VectorBinary::Swizzle | VectorBinary::RelaxedSwizzle, b) => {
                self.swizzle(dst, [a, register(b)])
            }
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
            VectorTernary::RelaxedSelect(size)
                if self.is_v3()
                    && let Some(blend) = vblendv(size) =>
            {
                self.vector_with(blend, dst, b, a, c.0 << 4)
            }
            VectorTernary::Select | VectorTernary::RelaxedSelect(_) => {
                self.vector(PXOR, T, a, b);
                self.vector(PAND, T, T, c);
                self.vector(PXOR, dst, b, T);
            }
            VectorTernary::MulAdd(width) => self.mul_add((VFMADD, ADDP), width, dst, sources),
            VectorTernary::NegMulAdd(width) => self.mul_add((VFNMADD, SUBP), width, dst, sources),
            VectorTernary::DotAdd => {
                self.vector(PMADDUBSW, T, b, a);
                self.with_lanes(PMADDWD, T, T, (Size::B2, 1));
                self.vector(PADD.of(Size::B4), dst, c, T);
            }
        }
    }

    fn simd_shift(
        &mut self,
        op: (Shift, Size),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        count: Operand,
        allocator: &mut impl Allocator<Self>,
    ) {
        match count {
            Operand::Immediate(count) if op.0 == Shift::RotateLeft => {
                self.rotate_lanes(op.1, dst.fp(), src.fp(), count as u8)
            }
            Operand::Immediate(count) => {
                self.shift_by_constant(op, dst.fp(), src.fp(), count as u8)
            }
            Operand::Register(count) => {
                self.shift_by_register(op, dst.fp(), src.fp(), count, allocator)
            }
            Operand::Memory(..) => unreachable!("a count is a register or an immediate"),
        }
    }

    fn simd_bitmask(&mut self, size: Size, dst: Gpr, src: LiftoffRegister) {
        self.bitmask(size, dst, src.fp());
    }
}
