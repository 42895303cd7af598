//! Checks each access to a memory, and brings 64-bit indices down to a register.
//!
//! No memory or table reaches 2^31, so an index with that bit is out of bounds whatever the others are.

use std::mem::offset_of;

use crate::compiler::function::FunctionCompiler;
use crate::compiler::parallel_move::Place;
use crate::compiler::reader::MemoryOperand;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::Extent;
use crate::vm::ValueKind::{I32, I64};

use Width::W32;

const BEYOND_ANY_MEMORY: u64 = 1 << 31;

/// Leaves room to add the parts of an access. One whose offset is larger always traps.
const LONGEST_ACCESS: u64 = 1 << 10;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// On a 32-bit target, makes an i32 of a 64-bit index on top of the stack.
    #[inline(always)]
    pub fn narrow_index(&mut self) {
        if !(M::IS_NARROW && self.values.state.top().kind() == I64) {
            return;
        } else if let Some(bits) = self.values.pop_constant() {
            return self.values.push_constant(I32, bits);
        }
        let dst = self.temp_gp();
        let (index, _) = self.values.pop_place();
        self.load_saturated(dst, index);
        self.values.push(I32, dst);
    }

    /// Loads the low half of an i64, and sets its top bit unless the high half is zero. The low bits
    /// stay, since they decide whether an atomic access is aligned.
    pub fn load_saturated(&mut self, dst: Gpr, from: Place) {
        let (low, high) = match from {
            Place::Register(pair) => (pair.low().into(), Operand::Register(pair.high().gp())),
            Place::Memory(base, offset) => (from, Operand::Memory(Address::new(base, offset + 4))),
            Place::Constant(_) => unreachable!("a constant is its own low half"),
        };
        parallel_move::load(self.masm, dst.into(), low, I32);
        let (fits, zero) = (self.masm.new_label(), Operand::Immediate(0));
        self.masm.branch(
            Condition::Int { compare: IntCompare::Eq, width: W32, lhs: high, rhs: zero },
            fits.near(),
        );
        self.masm.int_binary(IntBinary::Or, W32, dst, dst, Operand::Immediate(i32::MIN));
        self.masm.bind(fits);
    }

    /// Whether an access with an index up to `largest` is within what its memory starts with.
    pub fn is_always_in_bounds(&self, largest: u64, operand: MemoryOperand, bytes: u32) -> bool {
        let minimum = self.module.memories[operand.memory as usize].minimum_bytes;
        let end = largest.saturating_add(operand.offset).saturating_add(bytes.into());
        end <= u64::from(minimum).min(BEYOND_ANY_MEMORY - LONGEST_ACCESS)
    }

    /// As [`pop_address`](Self::pop_address). The base is `MEMORY_BASE` for every memory, which tells
    /// the back end that the address may be misaligned.
    pub fn pop_checked_address(&mut self, operand: MemoryOperand, bytes: u32) -> Address {
        self.narrow_index();
        let MemoryOperand { memory, offset } = operand;
        let address =
            Address::new(M::MEMORY_BASE, offset.min(BEYOND_ANY_MEMORY - LONGEST_ACCESS) as i32);
        if let Some(index @ 0..) = self.values.peek_constant()
            && memory == 0
            && self.is_always_in_bounds(index as u64, operand, bytes)
        {
            self.values.state.pop_other();
            return address.plus(index);
        }
        let (bound, mut index) = (self.values.state.top().bound(), self.pop_gp());
        let extent = self.in_context(self.module.layout.memory(memory));
        if !bound.largest().is_some_and(|largest| self.is_always_in_bounds(largest, operand, bytes))
        {
            let is_reachable = offset == address.offset as u64;
            let end =
                if is_reachable { offset + u64::from(bytes) } else { BEYOND_ANY_MEMORY } as u32;
            let length = extent.plus(offset_of!(Extent, length) as i32);
            let minimum = self.module.memories[memory as usize].minimum_bytes;
            self.masm.narrow(NarrowOp::CheckAccess { index, end, length, minimum }, self.values);
        }
        if memory != 0 {
            let (base, moved) = (extent.plus(offset_of!(Extent, base) as i32), self.temp_gp());
            self.masm.int_binary(IntBinary::Add, W32, moved, index, Operand::Memory(base));
            self.masm.int_binary(
                IntBinary::Sub,
                W32,
                moved,
                moved,
                Operand::Register(M::MEMORY_BASE),
            );
            index = moved;
        }
        address.indexed(index, W32, Size::B1)
    }
}
