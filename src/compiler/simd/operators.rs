//! Takes each SIMD operator's operands from the stack, in the class that the back end wants.

use super::*;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::opcode::SIMD_PREFIX;
use crate::compiler::*;
use crate::vm::ValueKind::{I32, V128};

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Compiles the operator whose prefix has just been read.
    #[inline(never)]
    pub fn simd(&mut self) {
        let op = &SimdOp::read(&mut self.reader);
        match *op {
            SimdOp::Constant(bits) => self.vector_constant(bits),
            SimdOp::Load(load, operand) => {
                let from = self.pop_address(operand, load.bytes());
                if !(load == VectorLoad::Whole
                    && self.fuse_with_binary(VectorOperand::Memory(from)))
                {
                    let dst = self.vector_result(op, None);
                    self.masm.simd_load(load, dst, from, self.values);
                    self.values.push(V128, dst);
                }
            }
            SimdOp::Store(operand) => {
                let [src] = self.pop_vectors(op);
                let to = self.pop_store_address(operand, V128.size());
                self.masm.simd_store(to, src);
            }
            SimdOp::LoadLane(size, lane, operand) => {
                let [src] = self.pop_vectors(op);
                let from = self.pop_address(operand, size.bytes());
                let dst = self.vector_result(op, Some(src));
                self.masm.simd_load_lane((size, lane), dst, src, from, self.values);
                self.values.push(V128, dst);
            }
            SimdOp::StoreLane(size, lane, operand) => {
                let [src] = self.pop_vectors(op);
                let to = self.pop_store_address(operand, size.bytes());
                self.masm.simd_store_lane((size, lane), to, src);
            }
            SimdOp::Splat(shape) => match self.values.pop_constant() {
                Some(lane) => {
                    self.vector_constant(splat_bits(shape.size(), i64::from(lane) as u64))
                }
                None => {
                    let scalar = self.values.pop(self.masm);
                    let dst = self.vector_result(op, None);
                    self.masm.simd_splat(shape, dst, scalar);
                    self.values.push(V128, dst);
                }
            },
            SimdOp::ExtractLane(shape, lane, sign) => {
                let [src] = self.pop_vectors(op);
                let dst = self.result_of(shape.scalar(), Some(src));
                self.masm.simd_extract_lane((shape, lane), sign, dst, src);
                self.values.push(shape.scalar(), dst);
            }
            SimdOp::ReplaceLane(shape, lane) => {
                let scalar = self.values.pop(self.masm);
                let [src] = self.pop_vectors(op);
                let dst = self.vector_result(op, Some(src));
                self.masm.simd_replace_lane((shape, lane), dst, src, scalar, self.values);
                self.values.push(V128, dst);
            }
            SimdOp::Shuffle(lanes) => self.shuffle(lanes),
            SimdOp::Unary(unary) => {
                let [src] = self.pop_vectors(op);
                let dst = self.vector_result(op, Some(src));
                self.masm.simd_unary(unary, dst, src, self.values);
                self.push_vector(op, dst);
            }
            SimdOp::Binary(binary) => self.vector_binary(binary),
            SimdOp::Ternary(ternary) => self.vector_ternary(ternary),
            SimdOp::Shift(shift, size) => {
                let count = match self.values.pop_constant() {
                    Some(count) => Operand::Immediate(count & (8 * size.bytes() as i32 - 1)),
                    None => Operand::Register(self.pop_gp()),
                };
                let [src] = self.pop_vectors(op);
                let dst = self.vector_result(op, Some(src));
                self.masm.simd_shift((shift, size), dst, src, count, self.values);
                self.values.push(V128, dst);
            }
            SimdOp::Reduce(reduction) => {
                let [src] = self.pop_vectors(op);
                let dst = self.result_gp(None);
                self.masm.simd_reduce(reduction, dst, src, self.values);
                self.values.push(I32, dst);
            }
        }
    }

    fn vector_constant(&mut self, bits: u128) {
        if !self.fuse_with_binary(VectorOperand::Constant(bits)) {
            let dst = self.vector_result(&SimdOp::Constant(bits), None);
            self.masm.simd_constant(dst, bits);
            self.values.push(V128, dst);
        }
    }

    /// Compiles the next operator too, if it is a binary one that takes `rhs` as it is.
    fn fuse_with_binary(&mut self, rhs: VectorOperand) -> bool {
        let mut ahead = self.reader.clone();
        if ahead.take(SIMD_PREFIX)
            && let SimdOp::Binary(binary) = SimdOp::read_opcode(&mut ahead)
            && self.masm.takes_operand(binary, rhs)
        {
            self.reader = ahead;
            self.binary_with(binary, rhs);
            return true;
        }
        false
    }

    fn vector_binary(&mut self, binary: VectorBinary) {
        let in_slot = self.values.peek_slot().map(VectorOperand::Memory);
        let rhs = match in_slot.filter(|&rhs| self.masm.takes_operand(binary, rhs)) {
            Some(rhs) => {
                self.values.state.pop();
                rhs
            }
            None => {
                let [rhs] = self.pop_vectors(&SimdOp::Binary(binary));
                VectorOperand::Register(rhs)
            }
        };
        self.binary_with(binary, rhs);
    }

    fn binary_with(&mut self, binary: VectorBinary, rhs: VectorOperand) {
        let op = &SimdOp::Binary(binary);
        let [lhs] = self.pop_vectors(op);
        let dst = self.vector_result(op, Some(lhs));
        self.masm.simd_binary(binary, dst, lhs, rhs, self.values);
        self.push_vector(op, dst);
    }

    fn vector_ternary(&mut self, ternary: VectorTernary) {
        let op = &SimdOp::Ternary(ternary);
        let sources @ [_, _, accumulator] = self.pop_vectors(op);
        let dst = self.vector_result(op, Some(accumulator));
        self.masm.simd_ternary(ternary, dst, sources, self.values);
        self.push_vector(op, dst);
    }

    /// Leaves back ends half as many patterns to know, and loads no vector that is not read.
    fn shuffle(&mut self, mut lanes: [u8; 16]) {
        let op = &SimdOp::Shuffle(lanes);
        let mut sources = if lanes.iter().all(|&lane| lane < 16) {
            self.values.state.pop();
            let [first] = self.pop_vectors(op);
            [first; 2]
        } else if lanes.iter().all(|&lane| lane >= 16) {
            let [second] = self.pop_vectors(op);
            self.values.state.pop();
            [second; 2]
        } else {
            self.pop_vectors(op)
        };
        if sources[0] == sources[1] {
            lanes = lanes.map(|lane| lane % 16);
        } else if lanes[0] >= 16 {
            lanes = lanes.map(|lane| lane ^ 16);
            sources.reverse();
        }
        let dst = self.vector_result(op, Some(sources[0]));
        self.masm.simd_shuffle(lanes, dst, sources, self.values);
        self.values.push(V128, dst);
    }

    /// Pops the top vectors into registers of one class.
    #[inline]
    fn pop_vectors<const N: usize>(&mut self, op: &SimdOp) -> [LiftoffRegister; N] {
        let last = match self.masm.source_class(op) {
            Some(class) => self.values.pop_to(self.masm, class),
            None => self.values.pop(self.masm),
        };
        let mut sources = [last; N];
        for source in sources.iter_mut().rev().skip(1) {
            *source = self.values.pop_to(self.masm, last.class());
        }
        sources
    }

    #[inline(never)]
    fn vector_result(&mut self, op: &SimdOp, source: Option<LiftoffRegister>) -> LiftoffRegister {
        let class = self.masm.result_class(op).or(source.map(LiftoffRegister::class));
        let class = class.unwrap_or_else(|| self.class_for_consumer());
        self.result(class, [source, None])
    }

    #[inline]
    fn push_vector(&mut self, op: &SimdOp, result: LiftoffRegister) {
        self.values.push(V128, result);
        if self.settings.canonicalize_nans
            && let Some(width) = op.arbitrary_nans()
        {
            self.canonicalize_lanes(width, result);
        }
    }

    /// Replaces `x`, on top of the stack, by `v128.bitselect(x, nan, x == x)`.
    #[cold]
    fn canonicalize_lanes(&mut self, width: Width, x: LiftoffRegister) {
        self.values.unlock_all();
        self.values.lock(x);
        let nan = self.values.temp(self.masm, self.masm.registers().v128);
        let lane = if width == Width::W32 { 0x7fc0_0000 } else { 0x7ff8_0000_0000_0000 };
        self.masm.simd_constant(nan, splat_bits(width.size(), lane));
        for register in [nan, x, x] {
            self.values.push(V128, register);
        }
        self.values.unlock_all();
        self.vector_binary(VectorBinary::FloatCompare(FloatLaneCompare::Eq, width));
        self.values.unlock_all();
        self.vector_ternary(VectorTernary::Select);
    }
}
