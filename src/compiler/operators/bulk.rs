//! `memory.copy` and `memory.fill`. Toolchains use them for every struct, so a short constant length
//! is done inline.
//!
//! The bytes go in equal pieces, of which the last may overlap the one before. It is stored first, so
//! an operator that runs past the end of the memory faults before it has written anything.

use std::mem::offset_of;

use smallvec::SmallVec;

use crate::compiler::cache_state::VarState;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::reader::MemoryOperand;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{Builtin, Context, ValueKind};

const START: MemoryOperand = MemoryOperand { memory: 0, offset: 0 };

/// The offset of each piece, the last first.
fn pieces(length: i32, piece: i32) -> impl Iterator<Item = i32> {
    (0..(length + piece - 1) / piece).rev().map(move |number| (number * piece).min(length - piece))
}

/// The largest integer that fits in `length` bytes and in a register.
fn integer_within<M: MacroAssembler>(length: i32) -> Size {
    Size::from_log2(length.ilog2().min(M::POINTER.size() as u32))
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// The length on top of the stack, if it is short and one check or the memory's guard covers it.
    fn short_length(&self, memory: u32) -> Option<i32> {
        let is_covered =
            memory == 0 && (M::IS_NARROW || self.settings.has_guard(&self.module.memories[0]));
        let is_short = |length: &i32| (1..=M::INLINE_BULK_BYTES).contains(length);
        self.values.peek_constant().filter(|length| is_covered && is_short(length))
    }

    pub fn memory_copy(&mut self, to_memory: u32, from_memory: u32) {
        let memories = to_memory | from_memory;
        if self.short_length(memories).is_some_and(|length| self.copy_inline(length)) {
            return;
        } else if memories != 0 || !(M::IS_NARROW || self.first_memory_is_guarded) {
            return self.builtin(Builtin::MemoryCopy, &[to_memory, from_memory], None);
        }
        self.pass_builtin_arguments(3, Builtin::MemoryCopy.effect());
        self.masm.call_stub(self.in_context(offset_of!(Context, stubs.copy_memory)));
    }

    /// Every piece is loaded before any is stored, since the two ranges may overlap.
    fn copy_inline(&mut self, length: i32) -> bool {
        let vector = ValueKind::V128.size() as i32;
        let size = integer_within::<M>(length);
        let (class, piece) = match self.masm.registers().v128 {
            class @ (RegClass::Fp | RegClass::FpPair)
                if length >= vector && self.masm.registers().has_vectors() =>
            {
                (class, vector)
            }
            _ => (RegClass::Gp, size.bytes() as i32),
        };
        let registers = self.values.units_of(class).count_ones() >> u32::from(class.is_pair());
        let available = registers.div_ceil(2) as usize;
        if pieces(length, piece).count() > available {
            return false;
        }
        self.values.state.pop();
        let from = self.pop_address(START, length as u32);
        let mut loaded = SmallVec::<[_; 8]>::new();
        for offset in pieces(length, piece) {
            let register = self.values.temp(self.masm, class);
            let from = from.plus(offset);
            match class {
                RegClass::Gp => {
                    self.masm.load_narrow(register.gp(), from, size, Sign::Unsigned, M::POINTER)
                }
                _ => self.masm.load(register, from, ValueKind::V128),
            }
            loaded.push((offset, register));
        }
        let to = self.pop_address(START, length as u32);
        self.masm.prepare_store(to.plus(length - piece), piece as u32);
        for (offset, register) in loaded {
            let to = to.plus(offset);
            match class {
                RegClass::Gp => self.masm.store_int(to, Operand::Register(register.gp()), size),
                _ => self.masm.store(to, register, ValueKind::V128),
            }
        }
        true
    }

    pub fn memory_fill(&mut self, memory: u32) {
        let state = &self.values.state;
        let (Some(length @ ..=tuning::INLINE_FILL_BYTES), VarState::Constant { bits, .. }) =
            (self.short_length(memory), state.stack()[state.height() - 2])
        else {
            return self.builtin(Builtin::MemoryFill, &[memory], None);
        };
        self.values.state.truncate(state.height() - 2);
        let (size, pattern) = (integer_within::<M>(length), i64::from_le_bytes([bits as u8; 8]));
        let value = match i32::try_from(pattern) {
            Ok(pattern) => Operand::Immediate(pattern),
            Err(_) if M::IS_NARROW => Operand::Immediate(pattern as i32),
            Err(_) => {
                let register = self.temp_gp();
                self.masm.load_constant(register.into(), pattern, ValueKind::I64);
                Operand::Register(register)
            }
        };
        let (to, piece) = (self.pop_address(START, length as u32), size.bytes() as i32);
        self.masm.prepare_store(to.plus(length - piece), piece as u32);
        pieces(length, piece).for_each(|offset| self.masm.store_int(to.plus(offset), value, size));
    }
}
