//! Enters a function: its frame, its parameters and the initial values of its locals.

use super::frame::Slot;
use super::function::FunctionCompiler;
use super::hints::NextAccess;
use super::simd::SimdAssembler;
use super::transfer::Transfer;
use super::*;
use crate::vm::ValueKind;

const ZERO: Operand = Operand::Immediate(0);

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(never)]
    pub fn prologue(&mut self) {
        // A leaf's small frame fits in the room below the limit.
        self.masm.enter_frame(self.hints.has_calls, self.values.traps.distance());
        self.begin_run();
        self.check_fuel();
        self.open_function();
        let params = &self.module.function_signature(self.job.function).params;
        self.receive_params(params);
        self.clear_locals(params.len() as u32);
        if self.hints.has_handlers {
            self.context_slot = self.values.frame.take(M::POINTER.size().bytes());
            let slot = self.values.frame.address(self.context_slot);
            self.masm.store(slot, M::CONTEXT.into(), M::POINTER.int());
        }
    }

    /// Whether anything may read the value that a local starts with. The collector reads them all.
    #[inline(always)]
    fn needs_initial_value(&self, index: u32) -> bool {
        let local = self.hints.accesses[index as usize];
        let is_accessed = local.next != NextAccess::NEVER;
        match local.tracked() {
            _ if local.kind == ValueKind::HeapRef => is_accessed,
            Some(tracked) => self.hints.runs[0].needs.live.contains(tracked),
            None => is_accessed,
        }
    }

    fn receive_params(&mut self, params: &[ValueKind]) {
        let mut registers = self.masm.registers().param_registers();
        let mut transfer = Transfer::default();
        for (index, &kind) in (0..).zip(params) {
            let register = registers.next(kind);
            if !self.needs_initial_value(index) {
                continue;
            }
            let wanted = self.values.local(index).tracked.filter(|&l| self.values.is_wanted(l));
            if let (Some(local), Some(register)) = (wanted, register) {
                self.values.cache(local, register);
                if kind != ValueKind::HeapRef {
                    self.values.state.locals.dirty.insert(local);
                    continue;
                }
            }
            let from = transfer.place(self.masm, register, index as usize);
            let (slot, _) = self.values.local_address(index);
            parallel_move::store(self.masm, slot, from, kind);
            self.values.spills += 1;
            self.note_in_stack_maps(index);
        }
    }

    fn note_in_stack_maps(&mut self, index: u32) {
        if self.values.local(index).kind == ValueKind::HeapRef {
            let slot = self.values.local_slot(index);
            self.values.stack_maps.add_local(slot);
        }
    }

    fn clear_locals(&mut self, first: u32) {
        let declared = first..self.hints.local_count as u32;
        let count = declared.clone().filter(|&index| self.needs_initial_value(index)).count();
        if count == 0 {
            return;
        }
        // Slots that are handed out in a row are next to each other.
        let (mut lowest, mut end) = (i32::MAX, i32::MIN);
        for index in declared {
            if !self.needs_initial_value(index) {
                continue;
            }
            let (slot, kind) = self.values.local_address(index);
            self.note_in_stack_maps(index);
            (lowest, end) = (lowest.min(slot.offset), end.max(slot.offset + kind.size() as i32));
            if count <= tuning::UNROLLED_CLEARS {
                self.clear(slot, kind.size() as i32);
            }
        }
        if count > tuning::UNROLLED_CLEARS {
            self.clear_in_a_loop(self.values.frame.address(Slot(lowest)), end - lowest);
        }
    }

    /// Clears a multiple of four bytes.
    pub fn clear(&mut self, start: Address, bytes: i32) {
        for offset in (0..bytes).step_by(8) {
            let size = if bytes - offset < 8 { Size::B4 } else { Size::B8 };
            self.masm.store_int(start.plus(offset), ZERO, size);
        }
    }

    fn clear_in_a_loop(&mut self, start: Address, bytes: i32) {
        const STRIDE: i32 = 32;
        let scratch = M::scratch();
        let (next, end) = (*scratch, M::CALL_OPERAND);
        let add = |masm: &mut M, dst, src, bytes| {
            masm.int_binary(IntBinary::Add, M::POINTER, dst, src, Operand::Immediate(bytes));
        };
        add(self.masm, next, start.base, start.offset);
        add(self.masm, end, next, bytes - bytes % STRIDE);
        let round = self.masm.new_label();
        self.masm.bind(round);
        self.clear(Address::new(next, 0), STRIDE);
        add(self.masm, next, next, STRIDE);
        let more = Condition::int(IntCompare::LtU, M::POINTER, next, Operand::Register(end));
        self.masm.branch(more, round.near());
        self.clear(Address::new(next, 0), bytes % STRIDE);
    }
}
