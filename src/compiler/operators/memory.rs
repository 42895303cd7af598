//! Loads and stores, and the bounds checks that guard pages do not replace.

use std::mem::offset_of;

use crate::compiler::function::FunctionCompiler;
use crate::compiler::reader::MemoryOperand;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{Builtin, Extent, MEMORY_GUARD_BYTES, TrapCode, ValueKind};

use Width::{W32, W64};

/// No access is wider than a v128.
const LARGEST_GUARDED_OFFSET: u64 = MEMORY_GUARD_BYTES - ValueKind::V128.size() as u64;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Pops an index, and gives the address of the `bytes` that it and the operand name. An access
    /// there is in bounds, or faults.
    #[inline(never)]
    pub fn pop_address(&mut self, operand: MemoryOperand, bytes: u32) -> Address {
        if !self.is_guarded_access(operand) {
            return self.pop_unusual_address(operand, bytes);
        }
        let address = Address::new(M::MEMORY_BASE, operand.offset as i32);
        match self.values.peek_constant() {
            // Far enough from the top of the range for a back end to add the halves of an access.
            Some(index @ 0..0x4000_0000) => {
                self.values.state.pop();
                address.plus(index)
            }
            _ => self.pop_guarded_address(operand),
        }
    }

    /// As [`pop_address`](Self::pop_address), for a store, which writes nothing if it faults.
    #[inline]
    pub fn pop_store_address(&mut self, operand: MemoryOperand, bytes: u32) -> Address {
        let to = self.pop_address(operand, bytes);
        if self.relies_on_guard(operand) {
            self.masm.prepare_store(to, bytes);
        }
        to
    }

    fn relies_on_guard(&self, MemoryOperand { memory, offset }: MemoryOperand) -> bool {
        let info = &self.module.memories[memory as usize];
        self.settings.is_guarded(info) && offset <= LARGEST_GUARDED_OFFSET
    }

    #[inline(always)]
    fn is_guarded_access(&self, MemoryOperand { memory, offset }: MemoryOperand) -> bool {
        self.first_memory_is_guarded && memory == 0 && offset <= LARGEST_GUARDED_OFFSET
    }

    #[inline(always)]
    fn pop_guarded_address(&mut self, operand: MemoryOperand) -> Address {
        let index = self.pop_index(W32);
        Address::new(M::MEMORY_BASE, operand.offset as i32).indexed(index, W32, Size::B1)
    }

    /// Whether the address is of the commonest shape. Loads and stores of integers have a path for
    /// that alone, on which the back end sees the shape as a constant.
    #[inline(always)]
    fn is_indexed_access(&self, operand: MemoryOperand) -> bool {
        self.is_guarded_access(operand) && self.values.peek_constant().is_none()
    }

    #[inline(never)]
    fn pop_unusual_address(
        &mut self,
        operand @ MemoryOperand { memory, offset }: MemoryOperand,
        bytes: u32,
    ) -> Address {
        let width = self.memory_index_width(memory);
        let (index, temp) = (self.pop_index(width), self.temp_gp());
        let extent = self.in_context(self.module.layout.memory(memory));
        let base = extent.plus(offset_of!(Extent, base) as i32);
        let is_short = offset <= LARGEST_GUARDED_OFFSET;

        if !self.relies_on_guard(operand) {
            let out_of_bounds = self.values.trap(self.masm, TrapCode::MemoryOutOfBounds);
            // A sum that does not fit is as far out of bounds as the largest that does.
            self.add_unsigned(temp, (index, width), offset.saturating_add(bytes.into()));
            if width == W64 {
                let wrapped = Condition::int(IntCompare::LtU, W64, temp, Operand::Register(index));
                self.masm.branch(wrapped, out_of_bounds);
            }
            let length =
                Operand::Memory(extent.base, extent.offset + offset_of!(Extent, length) as i32);
            self.masm.branch(Condition::int(IntCompare::GtU, W64, temp, length), out_of_bounds);
        }
        if !is_short {
            self.masm.int_binary(
                IntBinary::Add,
                W64,
                temp,
                temp,
                Operand::Memory(base.base, base.offset),
            );
            return Address::new(temp, -(bytes as i32));
        }
        if memory != 0 {
            self.masm.load(temp.into(), base, ValueKind::I64);
        }
        let base = if memory == 0 { M::MEMORY_BASE } else { temp };
        Address::new(base, offset as i32).indexed(index, width, Size::B1)
    }

    /// `dst = index + addend`, in 64 bits. `dst` is another register than `index`.
    pub fn add_unsigned(&mut self, dst: Gpr, (mut index, width): (Gpr, Width), addend: u64) {
        if width == W32 && M::I32_EXTENSION != Sign::Unsigned {
            self.masm.int_unary(
                IntUnary::Extend(Size::B4, Sign::Unsigned),
                W64,
                dst,
                index,
                self.values,
            );
            index = dst;
        }
        let addend = i32::try_from(addend).map_or_else(
            |_| {
                self.masm.load_constant(M::CALLEE.into(), addend as i64, ValueKind::I64);
                Operand::Register(M::CALLEE)
            },
            Operand::Immediate,
        );
        self.masm.int_binary(IntBinary::Add, W64, dst, index, addend);
    }

    /// A register with an i32 as an unsigned 64-bit number.
    pub fn zero_extended(&mut self, value: Gpr) -> Gpr {
        if M::I32_EXTENSION == Sign::Unsigned {
            return value;
        }
        let dst = self.temp_gp();
        self.masm.int_unary(
            IntUnary::Extend(Size::B4, Sign::Unsigned),
            W64,
            dst,
            value,
            self.values,
        );
        dst
    }

    /// Pops an integer whose whole register is about to be relied on.
    #[inline(always)]
    pub fn pop_index(&mut self, width: Width) -> Gpr {
        let index = self.pop_gp();
        self.assert_extended(index, width);
        index
    }

    /// Under slow asserts, checks at run time that an i32 has the upper bits that it should.
    #[inline(always)]
    pub fn assert_extended(&mut self, value: Gpr, width: Width) {
        if self.settings.slow_asserts && width == W32 {
            self.check_extension(value);
        }
    }

    #[cold]
    fn check_extension(&mut self, value: Gpr) {
        let extend = IntUnary::Extend(Size::B4, M::I32_EXTENSION);
        self.masm.int_unary(extend, W64, M::CALLEE, value, self.values);
        let differs = Condition::int(IntCompare::Ne, W64, M::CALLEE, Operand::Register(value));
        self.trap_if(differs, TrapCode::FailedAssertion);
    }

    pub fn memory_index_width(&self, memory: u32) -> Width {
        if self.module.memories[memory as usize].is_64 { W64 } else { W32 }
    }

    #[inline(always)]
    pub fn load_int(&mut self, width: Width) {
        let operand = self.reader.memory_operand();
        if !self.is_indexed_access(operand) {
            return self.load_whole(operand, width.int());
        }
        let from = self.pop_guarded_address(operand);
        let dst = self.result(RegClass::Gp, [None, None]).gp();
        self.masm.load(dst.into(), from, width.int());
        self.values.push(width.int(), dst);
    }

    #[inline(never)]
    pub fn load_float(&mut self, width: Width) {
        let operand = self.reader.memory_operand();
        self.load_whole(operand, width.float());
    }

    #[inline(never)]
    fn load_whole(&mut self, operand: MemoryOperand, kind: ValueKind) {
        let from = self.pop_address(operand, kind.size());
        let dst = self.result_of(kind, None);
        self.masm.load(dst, from, kind);
        self.values.push(kind, dst);
    }

    #[inline(never)]
    pub fn load_narrow(&mut self, width: Width, size: Size, sign: Sign) {
        let operand = self.reader.memory_operand();
        let from = self.pop_address(operand, size.bytes());
        let dst = self.result_gp(None);
        self.masm.load_narrow(dst, from, size, sign, width);
        self.values.push(width.int(), dst);
    }

    #[inline(never)]
    pub fn store_any_int(&mut self, size: Size) {
        self.store_int(size);
    }

    #[inline(always)]
    pub fn store_int(&mut self, size: Size) {
        let operand = self.reader.memory_operand();
        let value = match self.values.pop_constant() {
            Some(bits) => Operand::Immediate(bits),
            None => Operand::Register(self.pop_gp()),
        };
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
        let (operand, value) = (self.reader.memory_operand(), self.pop_fp());
        let to = self.pop_store_address(operand, width.size().bytes());
        self.masm.store(to, value.into(), width.float());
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
        self.masm.load(dst.into(), extent.plus(offset_of!(Extent, length) as i32), ValueKind::I64);
        let log2 = Operand::Immediate(self.module.memories[memory as usize].page_size_log2.into());
        self.masm.shift(Shift::RightUnsigned, W64, dst, dst, log2, self.values);
        if width == W32 {
            self.masm.int_unary(
                IntUnary::Extend(Size::B4, M::I32_EXTENSION),
                W32,
                dst,
                dst,
                self.values,
            );
        }
        self.values.push(width.int(), dst);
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
