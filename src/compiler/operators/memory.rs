//! Loads and stores, and the size of a memory.

use std::mem::offset_of;

use super::pending::{Linear, Pending};
use crate::compiler::function::FunctionCompiler;
use crate::compiler::opcode::*;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{Builtin, Extent, ValueKind};

use Width::W32;

/// What a load gives, how much it reads, and how it extends that.
fn load_shape(opcode: u8) -> (ValueKind, Size, Sign) {
    use {Sign::*, Size::*, ValueKind::*};
    match opcode {
        I32_LOAD => (I32, B4, Unsigned),
        I64_LOAD => (I64, B8, Unsigned),
        F32_LOAD => (F32, B4, Unsigned),
        F64_LOAD => (F64, B8, Unsigned),
        I32_LOAD8_S => (I32, B1, Signed),
        I32_LOAD8_U => (I32, B1, Unsigned),
        I32_LOAD16_S => (I32, B2, Signed),
        I32_LOAD16_U => (I32, B2, Unsigned),
        I64_LOAD8_S => (I64, B1, Signed),
        I64_LOAD8_U => (I64, B1, Unsigned),
        I64_LOAD16_S => (I64, B2, Signed),
        I64_LOAD16_U => (I64, B2, Unsigned),
        I64_LOAD32_S => (I64, B4, Signed),
        _ => (I64, B4, Unsigned),
    }
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(always)]
    pub fn load_i32(&mut self) {
        let operand = self.reader.memory_operand();
        if self.is_indexed_access(operand) {
            let from = self.pop_guarded_address(operand);
            return self.deliver(Pending::Load { from, kind: ValueKind::I32 });
        }
        let from = self.pop_address(operand, Size::B4.bytes());
        self.load_from(I32_LOAD, from);
    }

    #[inline(never)]
    pub fn load(&mut self, opcode: u8) {
        let operand = self.reader.memory_operand();
        let from = self.pop_address(operand, load_shape(opcode).1.bytes());
        self.load_from(opcode, from);
    }

    /// Compiles the load that comes next with a pending index, if that can go into its address.
    #[inline(never)]
    pub fn load_from_table(&mut self, index: Linear) -> bool {
        let mut ahead = self.reader.clone();
        let opcode = ahead.byte();
        let Some(from) = self.table_address(index, ahead.memory_operand()) else { return false };
        // A fault belongs to the load.
        self.list(CodeRole::Operator, self.reader.position());
        self.reader = ahead;
        self.load_from(opcode, from);
        true
    }

    #[inline(never)]
    fn load_from(&mut self, opcode: u8, from: Address) {
        let (kind, size, sign) = load_shape(opcode);
        if size.bytes() == kind.size() {
            return self.deliver(Pending::Load { from, kind });
        }
        let (width, is_unsigned) = (Width::of(kind), sign == Sign::Unsigned);
        let bound = if is_unsigned { Bound::zero_extended(size, width) } else { Bound::UNKNOWN };
        if Self::is_pair(width) {
            let dst = self.result_pair(None);
            self.masm.load_narrow(dst[0], from, size, sign, W32);
            return self.push_extended(dst, sign, bound);
        }
        let dst = self.result_gp(None);
        self.masm.load_narrow(dst, from, size, sign, width);
        self.values.push_bounded(kind, dst, bound);
    }

    #[inline(always)]
    pub fn push_loaded(&mut self, from: Address, kind: ValueKind) {
        let dst = self.likely_gp_result(kind);
        self.masm.load(dst, from, kind);
        self.values.push(kind, dst);
    }

    /// Combines the top operand with what is at `target`, and compiles the store back to there that
    /// comes next.
    pub fn update(&mut self, op: IntBinary, width: Width, target: Address) {
        let operand = self.pop_stored_int();
        self.reader.skip_operator();
        self.values.state.pop();
        self.masm.update(op, width, target, operand);
    }

    #[inline(always)]
    fn pop_stored_int(&mut self) -> Operand {
        match self.values.pop_constant() {
            Some(bits) => Operand::Immediate(bits),
            None => Operand::Register(self.pop_low_word()),
        }
    }

    #[inline(never)]
    pub fn store_any_int(&mut self, size: Size) {
        if M::IS_NARROW && size == Size::B8 && self.values.peek_constant().is_none() {
            return self.store_whole(ValueKind::I64);
        }
        self.store_int(size);
    }

    #[inline(always)]
    pub fn store_int(&mut self, size: Size) {
        let operand = self.reader.memory_operand();
        let value = self.pop_stored_int();
        if self.is_indexed_access(operand) {
            let to = self.pop_guarded_address(operand);
            self.masm.prepare_store(to, size.bytes());
            return self.masm.store_int(to, value, size);
        }
        let to = self.pop_store_address(operand, size.bytes());
        self.masm.store_int(to, value, size);
    }

    #[inline(never)]
    pub fn store_float(&mut self, width: Width) {
        if self.values.peek_constant().is_some() {
            return self.store_any_int(width.size());
        }
        self.store_whole(width.float());
    }

    #[inline(always)]
    fn store_whole(&mut self, kind: ValueKind) {
        let (operand, value) = (self.reader.memory_operand(), self.values.pop(self.masm));
        let to = self.pop_store_address(operand, kind.size());
        self.masm.store(to, value, kind);
    }

    #[inline(never)]
    pub fn memory_size(&mut self) {
        let memory = self.reader.u32();
        if self.module.memories[memory as usize].is_shared {
            // This context may hear of another thread's growth before a third thread's does.
            self.values.push_constant(ValueKind::I32, 0);
            return self.grow(memory);
        }
        let (width, dst) = (self.memory_index_width(memory), self.result_gp(None));
        let extent = self.in_context(self.module.layout.memory(memory));
        self.masm.load(
            dst.into(),
            extent.plus(offset_of!(Extent, length) as i32),
            M::POINTER.int(),
        );
        let log2 = Operand::Immediate(self.module.memories[memory as usize].page_size_log2.into());
        self.masm.shift(Shift::RightUnsigned, M::POINTER, dst, dst, log2, self.values);
        if width == W32 {
            self.masm.int_unary(
                IntUnary::Extend(Size::B4, M::I32_EXTENSION),
                W32,
                dst,
                dst,
                self.values,
            );
        }
        self.push_word(width, dst);
    }

    #[inline(never)]
    pub fn memory_grow(&mut self) {
        let memory = self.reader.u32();
        self.grow(memory);
    }

    fn grow(&mut self, memory: u32) {
        self.builtin(Builtin::MemoryGrow, &[memory], Some(self.memory_index_width(memory).int()));
    }
}
