//! Calls and tail calls.
//!
//! A callee may change every allocatable register. Dirty locals are stored before the call, and
//! each is loaded again when it is next read.

use std::mem::offset_of;

use crate::compiler::detours::Detour;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::hints::LocalSet;
use crate::compiler::parallel_move::Place;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::transfer::Transfer;
use crate::compiler::values::Reason;
use crate::compiler::*;
use crate::vm::{CallSite, Extent, FuncRef, NONE, Signature, TrapCode, ValueKind};

#[derive(Clone, Copy, PartialEq)]
pub enum CallKind {
    Returning,
    Tail,
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(never)]
    pub fn call(&mut self) {
        self.call_direct(CallKind::Returning);
    }

    #[inline(never)]
    pub fn tail_call(&mut self) {
        self.call_direct(CallKind::Tail);
    }

    #[inline(always)]
    fn call_direct(&mut self, call: CallKind) {
        let function = self.reader.u32();
        let signature = self.module.function_signature(function);
        self.pass_arguments(&signature.params, call);
        let callee = match (function.checked_sub(self.module.imported_functions), self.job.linkage)
        {
            (None, _) => {
                let import = self.in_context(self.module.layout.imported_function(function));
                M::scratch().follow(self.masm, import);
                Callee::FuncRef
            }
            (Some(_), Linkage::Direct { span }) => Callee::Unlinked { span },
            (Some(index), Linkage::Cells(cells)) => {
                Callee::Cell(cells + index as usize * M::POINTER.size().bytes() as usize)
            }
        };
        let offset = self.emit_call(callee, call);
        if let Callee::Unlinked { .. } = callee {
            self.output.calls.push(DirectCall { offset, callee: function });
        }
        self.complete_call(signature, call);
    }

    #[inline(never)]
    pub fn call_indirect(&mut self, call: CallKind) {
        let (type_index, table) = (self.reader.u32(), self.reader.u32());
        let signature = self.module.signature(type_index);
        self.narrow_index();
        let (index, kind) = self.pop_call_operand();
        self.pass_arguments(&signature.params, call);
        self.assert_extended(index, Width::of(kind));
        self.zero_extend_in_place(index, kind);

        let checked = self.masm.new_label();
        let slow = self.detour(Detour::ResolveIndirect { table, type_index }, checked);
        let extent = self.in_context(self.module.layout.table(table));
        let length = Operand::Memory(extent.plus(offset_of!(Extent, length) as i32));
        self.masm.branch(Condition::int(IntCompare::GeU, M::POINTER, index, length), slow);
        let scratch = M::scratch();
        let elements = scratch.follow(self.masm, extent.plus(offset_of!(Extent, base) as i32));
        let func_ref = scratch.follow(self.masm, elements.indexed(index, M::POINTER, Size::B8));
        self.masm.branch(Condition::is_zero(M::POINTER, func_ref.base), slow);
        let type_id = func_ref.plus(offset_of!(FuncRef, type_id) as i32);
        let is_same = self.is_exactly(type_id, type_index, M::CALL_TEMP);
        self.masm.branch(is_same.negated(), slow);
        self.masm.bind(checked);
        drop(scratch);

        self.emit_call(Callee::FuncRef, call);
        self.complete_call(signature, call);
    }

    #[inline(never)]
    pub fn call_ref(&mut self, call: CallKind) {
        let signature = self.module.signature(self.reader.u32());
        let (func_ref, _) = self.pop_call_operand();
        self.pass_arguments(&signature.params, call);
        self.trap_if(Condition::is_zero(M::POINTER, func_ref), TrapCode::NullFunction);
        self.masm.move_register((*M::scratch()).into(), func_ref.into());
        self.emit_call(Callee::FuncRef, call);
        self.complete_call(signature, call);
    }

    /// Pops the operand that names the callee. It reaches its register along with the arguments.
    fn pop_call_operand(&mut self) -> (Gpr, ValueKind) {
        let (from, kind) = self.values.pop_place();
        if let Place::Register(register) = from {
            self.values.lock(register);
        }
        self.values.moves.add(Place::Register(M::CALL_OPERAND.into()), from, kind);
        (M::CALL_OPERAND, kind)
    }

    /// Saves what outlives the call, and pops the arguments into place.
    #[inline(always)]
    fn pass_arguments(&mut self, params: &[ValueKind], call: CallKind) {
        if call == CallKind::Tail {
            self.check_before_leaving();
        }
        let values = &mut *self.values;
        let first = values.state.height() - params.len();
        if call == CallKind::Returning {
            values.clean(self.masm, LocalSet::ALL, Reason::Call);
            values.spill_below(self.masm, first, Reason::Call);
        }
        let (mut registers, mut transfer) =
            (self.masm.registers().param_registers(), Transfer::default());
        for (index, &kind) in params.iter().enumerate() {
            let value = values.state.stack()[first + index];
            match registers.next(kind) {
                Some(register) => values.move_soon(self.masm, register, value),
                None => {
                    let (to, from) =
                        (transfer.element(self.masm, index), values.stored_place_of(value));
                    parallel_move::store(self.masm, to, from, kind);
                }
            }
        }
        values.emit_moves(self.masm);
        match call {
            CallKind::Returning => values.state.drop_all_registers(first),
            CallKind::Tail => values.state.truncate(first),
        }
        values.state.locals.clear();
    }

    #[inline(always)]
    fn emit_call(&mut self, callee: Callee, call: CallKind) -> u32 {
        match call {
            CallKind::Returning => self.masm.call(callee),
            CallKind::Tail => self.masm.tail_call(callee),
        }
    }

    #[inline(always)]
    fn complete_call(&mut self, signature: &Signature, call: CallKind) {
        if call == CallKind::Tail {
            return self.skip_unreachable();
        }
        let (pad, stack_map) = (self.innermost_pad(), self.current_stack_map());
        self.record_call_site(pad, stack_map);
        let (mut registers, mut transfer) =
            (self.masm.registers().result_registers(), Transfer::default());
        for (index, &kind) in signature.results.iter().enumerate() {
            match registers.next(kind) {
                Some(register) => self.values.push(kind, register),
                None => self.push_transferred(&mut transfer, index, kind),
            }
        }
        drop(transfer);
        self.meter.count_call();
        self.begin_run();
    }

    /// Pushes an element of the transfer area, without disturbing any allocatable register.
    pub fn push_transferred(&mut self, transfer: &mut Transfer, index: usize, kind: ValueKind) {
        let from = transfer.element(self.masm, index);
        let to = self.values.push_spilled(kind);
        self.masm.copy(to, from, kind);
    }

    /// The stack map for a call with no operand left in a register.
    #[inline(always)]
    pub fn current_stack_map(&mut self) -> u32 {
        self.values.stack_maps.below(self.values.state.height())
    }

    /// Describes the call that has just been emitted. The pad's label becomes an offset at the end.
    #[inline(always)]
    pub fn record_call_site(&mut self, pad: Option<Label>, stack_map: u32) {
        if pad.is_some() || stack_map != NONE {
            self.output.frames.call_sites.push(CallSite {
                return_offset: self.masm.code().offset() as u32,
                handler_offset: pad.map_or(NONE, |pad| pad.0),
                stack_map,
            });
        }
    }
}
