//! Takes each SIMD operator's operands from the stack, in the class that the back end wants.

use super::look_ahead::Known;
use super::*;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::*;
use crate::vm::ValueKind::{I32, V128};

/// Which of its two vectors a shuffle reads, if it reads only one.
#[inline]
fn only_source(lanes: [u8; 16]) -> Option<u8> {
    let from_second = splat_bits(Size::B1, 16);
    match u128::from_le_bytes(lanes) & from_second {
        0 => Some(0),
        bits => (bits == from_second).then_some(1),
    }
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Compiles the operator whose prefix has just been read.
    #[inline(never)]
    pub fn simd(&mut self) {
        let op = SimdOp::read(&mut self.reader);
        self.simd_operator(&op);
    }

    pub(super) fn simd_operator(&mut self, op: &SimdOp) {
        match *op {
            SimdOp::Constant(bits) => self.vector_constant(bits),
            SimdOp::Load(load, operand) => {
                let from = self.pop_address(operand, load.bytes());
                if !(load == VectorLoad::Whole && self.fuse_operand(VectorOperand::Memory(from))) {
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
            SimdOp::Shuffle(lanes) if let Some(which) = only_source(lanes) => {
                self.permute(lanes, which)
            }
            SimdOp::Shuffle(_) | SimdOp::Binary(_) => {
                let known = self.on_two_vectors(op);
                self.fuse_known(known);
            }
            SimdOp::Unary(unary) => {
                let [src] = self.pop_vectors(op);
                let dst = self.vector_result(op, Some(src));
                self.masm.simd_unary(unary, dst, src, self.values);
                self.push_vector(op, dst);
            }
            SimdOp::Ternary(ternary) => self.vector_ternary(ternary),
            SimdOp::Shift(shift, size) => self.vector_shift(shift, size),
            SimdOp::Test(test) => {
                let [value] = self.pop_vectors(op);
                self.deliver_condition(Condition::Lanes { test, holds: true, value });
            }
            SimdOp::Bitmask(size) => {
                let [src] = self.pop_vectors(op);
                let dst = self.result_gp(None);
                self.masm.simd_bitmask(size, dst, src);
                self.values.push(I32, dst);
            }
        }
    }

    fn vector_constant(&mut self, bits: u128) {
        if !self.fuse_operand(VectorOperand::Constant(bits)) {
            let dst = self.vector_result(&SimdOp::Constant(bits), None);
            self.masm.simd_constant(dst, bits);
            self.values.push(V128, dst);
            self.note_constant(bits);
        }
    }

    /// Whether the operator reads two vectors, and wants the second as it is.
    #[inline]
    pub(super) fn takes_operand(&self, op: &SimdOp, rhs: VectorOperand) -> bool {
        let reads_two = match *op {
            SimdOp::Shuffle(lanes) => only_source(lanes).is_none(),
            _ => matches!(op, SimdOp::Binary(_)),
        };
        reads_two && self.masm.takes_operand(op, rhs)
    }

    /// A quick test, which most operands fail.
    #[inline]
    fn may_stay_as_it_is(&self) -> bool {
        self.values.state.top().register().is_none() || !self.vectors.constants.is_empty()
    }

    /// Pops the top vector if the operator had better have it as a constant or in its slot.
    fn pop_as_it_is(&mut self, op: &SimdOp) -> Option<VectorOperand> {
        let is_taken = |operand: &VectorOperand| self.masm.takes_operand(op, *operand);
        let mut operand = None;
        if self.masm.gains_from_constant(op) {
            operand = self.peek_vector_constant().map(VectorOperand::Constant).filter(is_taken);
        }
        let in_slot = || self.values.peek_vector_slot(self.masm.registers().v128);
        let operand = operand.or_else(|| in_slot().map(VectorOperand::Memory).filter(is_taken))?;
        self.values.state.pop();
        Some(operand)
    }

    /// A binary operator, or a shuffle that reads both vectors.
    fn on_two_vectors(&mut self, op: &SimdOp) -> Option<Known> {
        if self.may_stay_as_it_is()
            && let Some(rhs) = self.pop_as_it_is(op)
        {
            let [lhs] = self.pop_vectors(op);
            return self.apply(op, lhs, rhs);
        }
        let [rhs] = self.pop_vectors(op);
        if self.may_stay_as_it_is()
            && let Some(swapped) = &op.swapped()
            && let Some(lhs) = self.pop_as_it_is(swapped)
        {
            return self.apply(swapped, rhs, lhs);
        }
        let lhs = self.values.pop_to(self.masm, rhs.class());
        self.apply(op, lhs, VectorOperand::Register(rhs))
    }

    /// Emits such an operator, and pushes its result.
    pub(super) fn apply(
        &mut self,
        op: &SimdOp,
        lhs: LiftoffRegister,
        rhs: VectorOperand,
    ) -> Option<Known> {
        match *op {
            SimdOp::Binary(binary) => {
                let dst = self.vector_result(op, Some(lhs));
                self.masm.simd_binary(binary, dst, lhs, rhs, self.values);
                self.push_vector(op, dst);
                Known::of_binary(binary, rhs)
            }
            SimdOp::Shuffle(lanes) => {
                self.shuffle(lanes, lhs, rhs);
                None
            }
            _ => unreachable!("{op:?} does not read two vectors"),
        }
    }

    fn vector_shift(&mut self, mut shift: Shift, size: Size) {
        let op = &SimdOp::Shift(shift, size);
        let mut count = match self.values.pop_constant() {
            Some(count) => Operand::Immediate(count & (lane_bits(size) - 1)),
            None => Operand::Register(self.pop_gp()),
        };
        let ([src], mut known) = (self.pop_vectors(op), None);
        if let Operand::Immediate(bits) = count {
            match self.take_rotation((shift, size), src, bits) {
                Some(left) => (shift, count) = (Shift::RotateLeft, Operand::Immediate(left)),
                None => known = Known::of_shift((shift, size), bits),
            }
        }
        let dst = self.vector_result(op, Some(src));
        self.masm.simd_shift((shift, size), dst, src, count, self.values);
        self.values.push(V128, dst);
        self.fuse_known(known);
    }

    fn vector_ternary(&mut self, ternary: VectorTernary) {
        let op = &SimdOp::Ternary(ternary);
        let sources @ [_, _, accumulator] = self.pop_vectors(op);
        let dst = self.vector_result(op, Some(accumulator));
        self.masm.simd_ternary(ternary, dst, sources, self.values);
        self.push_vector(op, dst);
    }

    /// A shuffle that reads only one of its vectors. The other is not even loaded.
    fn permute(&mut self, lanes: [u8; 16], which: u8) {
        if which == 0 {
            self.values.state.pop();
        }
        let [src] = self.pop_vectors(&SimdOp::Shuffle(lanes));
        if which == 1 {
            self.values.state.pop();
        }
        self.shuffle(lanes, src, VectorOperand::Register(src));
    }

    /// Leaves back ends half as many patterns to know.
    fn shuffle(&mut self, mut lanes: [u8; 16], mut a: LiftoffRegister, mut b: VectorOperand) {
        let op = &SimdOp::Shuffle(lanes);
        match &mut b {
            VectorOperand::Register(b) if *b == a => lanes = lanes.map(|lane| lane % 16),
            VectorOperand::Register(b) if lanes[0] >= 16 => {
                lanes = lanes.map(|lane| lane ^ 16);
                std::mem::swap(&mut a, b);
            }
            _ => {}
        }
        let dst = self.vector_result(op, Some(a));
        self.masm.simd_shuffle(lanes, dst, (a, b), self.values);
        self.values.push(V128, dst);
    }

    /// Pops the top vectors into registers of one class.
    #[inline]
    pub(super) fn pop_vectors<const N: usize>(&mut self, op: &SimdOp) -> [LiftoffRegister; N] {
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
        self.on_two_vectors(&SimdOp::Binary(VectorBinary::FloatCompare(
            FloatLaneCompare::Eq,
            width,
        )));
        self.values.unlock_all();
        self.vector_ternary(VectorTernary::Select);
    }
}
