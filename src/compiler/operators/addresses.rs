//! Where in a memory an access goes, and the bounds checks that guard pages do not replace.
//!
//! A 32-bit memory needs no check. A 64-bit one has a guard after its end, so only the index is
//! checked, and not even that if its [`Bound`] says enough. A 32-bit target has no guards, and its checks
//! are in `narrow`.

use std::mem::offset_of;
use std::ops::Range;

use super::pending::Linear;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::parallel_move::Place;
use crate::compiler::reader::MemoryOperand;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{Extent, MEMORY_GUARD_BYTES, TrapCode, ValueKind};

use Width::{W32, W64};

/// No access is wider than a v128.
const LARGEST_GUARDED_OFFSET: u64 = MEMORY_GUARD_BYTES - ValueKind::V128.size() as u64;

/// Far enough from the top of the range for a back end to add an offset, and the parts of an access.
const FOLDED_CONSTANTS: Range<i32> = 0..0x4000_0000;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Pops an index, and gives the address of the `bytes` that it and the operand name. An access
    /// there is in bounds, or faults.
    #[inline(never)]
    pub fn pop_address(&mut self, operand: MemoryOperand, bytes: u32) -> Address {
        if M::IS_NARROW {
            return self.pop_checked_address(operand, bytes);
        } else if !self.is_guarded_access(operand) {
            return self.pop_unusual_address(operand, bytes);
        }
        let address = Address::new(M::MEMORY_BASE, operand.offset as i32);
        match self.values.peek_constant() {
            Some(index) if FOLDED_CONSTANTS.contains(&index) => {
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
        let drift = if info.is_64 { Bound::DRIFT } else { 0 };
        self.settings.has_guard(info) && offset <= LARGEST_GUARDED_OFFSET - drift
    }

    /// The address that the operand at `height` gives, if it takes no code to find.
    pub fn guarded_address(&self, operand: MemoryOperand, height: usize) -> Option<Address> {
        let address = Address::new(M::MEMORY_BASE, operand.offset as i32);
        match self.values.place_of(self.values.state.stack()[height]) {
            _ if !self.is_guarded_access(operand) => None,
            Place::Register(index) => Some(address.indexed(index.gp(), W32, Size::B1)),
            Place::Constant(index) if FOLDED_CONSTANTS.contains(&index) => {
                Some(address.plus(index))
            }
            _ => None,
        }
    }

    /// The address that a pending index gives, if it neither wraps nor needs a check.
    pub fn table_address(&self, index: Linear, operand: MemoryOperand) -> Option<Address> {
        let largest = index.largest().filter(|_| FOLDED_CONSTANTS.contains(&index.offset))?;
        let is_guarded =
            self.relies_on_guard(operand) && (index.width == W32 || largest <= Bound::DRIFT);
        let is_within = || self.is_always_in_bounds(largest, operand, Size::B8.bytes());
        let is_covered = operand.memory == 0 && (is_guarded || M::IS_NARROW && is_within());
        // The index is not negative, so its register needs no extension.
        let table = Address::new(M::MEMORY_BASE, index.offset.wrapping_add(operand.offset as i32));
        is_covered.then(|| table.indexed(index.index, M::POINTER, index.scale))
    }

    #[inline(always)]
    pub fn is_guarded_access(&self, MemoryOperand { memory, offset }: MemoryOperand) -> bool {
        self.first_memory_is_guarded && memory == 0 && offset <= LARGEST_GUARDED_OFFSET
    }

    #[inline(always)]
    pub fn pop_guarded_address(&mut self, operand: MemoryOperand) -> Address {
        let index = self.pop_index(W32);
        Address::new(M::MEMORY_BASE, operand.offset as i32).indexed(index, W32, Size::B1)
    }

    /// Whether the address is of the commonest shape. Loads and stores of integers have a path for
    /// that alone, on which the back end sees the shape as a constant.
    #[inline(always)]
    pub fn is_indexed_access(&self, operand: MemoryOperand) -> bool {
        self.is_guarded_access(operand) && self.values.peek_constant().is_none()
    }

    #[inline(never)]
    fn pop_unusual_address(
        &mut self,
        operand @ MemoryOperand { memory, offset }: MemoryOperand,
        bytes: u32,
    ) -> Address {
        let width = self.memory_index_width(memory);
        if memory == 0
            && self.relies_on_guard(operand)
            && let Some(index @ 0..) = self.values.peek_constant()
            && index as u64 <= Bound::DRIFT
        {
            self.values.state.pop();
            return Address::new(M::MEMORY_BASE, index + offset as i32);
        }
        let (bound, index) = (self.values.state.top().bound(), self.pop_index(width));
        let extent = self.in_context(self.module.layout.memory(memory));
        let base = extent.plus(offset_of!(Extent, base) as i32);
        let length = Operand::Memory(extent.plus(offset_of!(Extent, length) as i32));

        if !self.relies_on_guard(operand) {
            let end = self.temp_gp();
            let out_of_bounds = self.values.trap(self.masm, TrapCode::MemoryOutOfBounds);
            // A sum that does not fit is as far out of bounds as the largest that does.
            self.add_unsigned(end, (index, width), offset.saturating_add(bytes.into()));
            if width == M::POINTER {
                let wrapped = Condition::int(IntCompare::LtU, width, end, Operand::Register(index));
                self.masm.branch(wrapped, out_of_bounds);
            }
            self.masm
                .branch(Condition::int(IntCompare::GtU, M::POINTER, end, length), out_of_bounds);
            if memory != 0 || offset > LARGEST_GUARDED_OFFSET {
                self.masm.int_binary(IntBinary::Add, M::POINTER, end, end, Operand::Memory(base));
                return Address::new(end, -(bytes as i32));
            }
        } else if width == W64 && !(memory == 0 && bound.is_near_memory()) {
            let beyond = Condition::int(IntCompare::GeU, W64, index, length);
            self.trap_if(beyond, TrapCode::MemoryOutOfBounds);
            if memory == 0 {
                self.values.state.mark_in_memory(index.into());
            }
        }
        let mut start = M::MEMORY_BASE;
        if memory != 0 {
            start = self.temp_gp();
            self.masm.load(start.into(), base, M::POINTER.int());
        }
        Address::new(start, offset as i32).indexed(index, width, Size::B1)
    }

    /// `dst = index + addend`, at the width of a pointer. `dst` is another register than `index`.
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
        let scratch = M::scratch();
        let addend = i32::try_from(addend).map_or_else(
            |_| {
                self.masm.load_constant((*scratch).into(), addend as i64, ValueKind::I64);
                Operand::Register(*scratch)
            },
            Operand::Immediate,
        );
        self.masm.int_binary(IntBinary::Add, M::POINTER, dst, index, addend);
    }

    /// A register with an i32 as an unsigned number that fills it.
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
        if self.settings.slow_asserts && width == W32 && !M::IS_NARROW {
            self.check_extension(value);
        }
    }

    #[cold]
    fn check_extension(&mut self, value: Gpr) {
        let scratch = M::scratch();
        let extend = IntUnary::Extend(Size::B4, M::I32_EXTENSION);
        self.masm.int_unary(extend, W64, *scratch, value, self.values);
        let differs = Condition::int(IntCompare::Ne, W64, *scratch, Operand::Register(value));
        self.trap_if(differs, TrapCode::FailedAssertion);
    }

    pub fn memory_index_width(&self, memory: u32) -> Width {
        if self.module.memories[memory as usize].is_64 { W64 } else { W32 }
    }
}
