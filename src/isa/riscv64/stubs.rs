//! The fixed routines between generated code and the runtime. [`Stubs`] says what each must do.

use std::mem::offset_of;

use super::calls::{BUILTIN_NUMBER, TABLE_INDEX, TYPE_INDEX};
use super::encoding::*;
use super::labels::Test;
use super::registers::*;
use super::{Assembler, Features};
use crate::compiler::{Address, Gpr, LiftoffRegister, RegClass, RegList};
use crate::vm::{
    Builtin, Context, ContextLayout, FuncRef, GuestStubs, StoreContext, Stubs, TrapCode, ValueKind,
};

/// The store's context, from [`Assembler::load_store`] up to the next call.
const STORE: Gpr = SCRATCH2;

/// What `enter` keeps for the host. The frame link has `s0`.
fn host_registers() -> RegList {
    CALLEE_SAVED - FP.into()
}

/// Each register with its place in a block at `sp`, and the size of the block.
fn save_area(registers: RegList) -> (Vec<(LiftoffRegister, Address, ValueKind)>, i32) {
    let mut size = 0;
    let place = |register: LiftoffRegister| {
        let kind = if register.is(RegClass::Vec) { ValueKind::V128 } else { ValueKind::I64 };
        size += kind.size();
        (register, Address::new(SP, (size - kind.size()) as i32), kind)
    };
    (registers.iter().map(place).collect(), size.next_multiple_of(16) as i32)
}

impl Assembler<'_> {
    pub fn write_stubs(&mut self) -> Stubs {
        let (enter, unwind_to_host) = self.enter_stub();
        // Each of these three falls into the next.
        let memory_fault = self.memory_fault_stub();
        let trap = self.start_stub();
        self.load_immediate(BUILTIN_NUMBER, Builtin::Trap as i64);
        let call_builtin = self.call_builtin_stub();
        let guest = GuestStubs {
            call_builtin,
            trap,
            switch_context: self.switch_context_stub(),
            resolve_indirect: self.resolve_indirect_stub(),
            copy_memory: self.copy_memory_stub(),
            check_stack: self.check_stub(Builtin::CheckStack),
        };
        let compile_lazily = self.compile_lazily_stub();
        let refuel = self.check_stub(Builtin::Refuel);
        assert!(self.resolve_labels(), "a stub is short");
        Stubs { guest, enter, unwind_to_host, memory_fault, compile_lazily, refuel }
    }

    fn start_stub(&mut self) -> usize {
        self.forget_machine_state();
        self.code.address()
    }

    fn enter_stub(&mut self) -> (usize, usize) {
        let enter = self.start_stub();
        self.link_frame();
        let saved = self.push(host_registers());
        self.mv(CONTEXT, A3);
        self.load_store();
        self.emit(SD, (FP, offset_of!(StoreContext, entry_frame) as i32, STORE));
        self.load_pinned_registers();
        if !self.registers.allocatable.overlaps(LOW_WORD.into()) {
            self.load_immediate(LOW_WORD, u32::MAX.into());
        }
        self.mv(CALLEE, A0);
        self.mv(CALL_OPERAND, A1);
        self.emit(JALR, (RA, 0, A2));
        self.load_store();
        self.publish_fuel();
        self.load_immediate(A0, 1);
        let leave = self.offset();
        self.pop(host_registers());
        self.return_from_stub();

        let unwind_to_host = self.start_stub();
        self.emit(ADDI, (SP, FP, -saved));
        self.load_immediate(A0, 0);
        self.emit(JAL, (ZERO, leave.wrapping_sub(self.offset()) as i32));
        (enter, unwind_to_host)
    }

    /// Makes up a return address just inside the faulting instruction.
    fn memory_fault_stub(&mut self) -> usize {
        let start = self.start_stub();
        if self.has(Features::V) {
            // A vector load that faults leaves `vstart` set, and the psABI lets the host assume
            // zero. Configuring the unit clears it.
            self.any_shape();
        }
        self.load_store();
        self.emit(LD, (RA, offset_of!(StoreContext, fault_address) as i32, STORE));
        self.emit(ADDI, (RA, RA, 1));
        self.load_immediate(A0, TrapCode::MemoryOutOfBounds as i64);
        start
    }

    fn call_builtin_stub(&mut self) -> usize {
        let start = self.start_stub();
        self.link_frame();
        self.run_builtin();
        self.return_from_stub();
        start
    }

    /// Calls builtin `BUILTIN_NUMBER` from the current frame. Falls through unless that unwinds.
    fn run_builtin(&mut self) {
        self.load_store();
        self.emit(SD, (FP, offset_of!(StoreContext, exit_frame) as i32, STORE));
        self.publish_fuel();
        self.emit(LD, (SCRATCH, offset_of!(StoreContext, builtins) as i32, STORE));
        self.add_shifted(SCRATCH, SCRATCH, BUILTIN_NUMBER, 3, BUILTIN_NUMBER);
        self.emit(LD, (SCRATCH, 0, SCRATCH));
        self.mv(A5, CONTEXT);
        self.emit(JALR, (RA, 0, SCRATCH));
        self.forget_machine_state();

        self.load_store();
        self.load_pinned_registers();
        let resume_address = offset_of!(StoreContext, resume_address) as i32;
        self.emit(LD, (SCRATCH, resume_address, STORE));
        let returned = self.skip_if(Test(BEQ, SCRATCH, ZERO));
        self.emit(SD, (ZERO, resume_address, STORE));
        self.emit(LD, (FP, offset_of!(StoreContext, resume_frame) as i32, STORE));
        self.emit(JALR, (ZERO, 0, SCRATCH));
        self.land(returned);
    }

    /// A tail call from a function that this stub called arrives with `ra` pointing back into it.
    fn switch_context_stub(&mut self) -> usize {
        let start = self.start_stub();
        let (call, back) = (self.new_label(), self.new_label());
        self.upper_address_of(SCRATCH, back);
        self.emit_long(ADDI, (SCRATCH, SCRATCH, 0));
        self.branch_if(Test(BEQ, RA, SCRATCH), call.near());
        self.link_frame();
        self.push(CONTEXT.into());

        self.bind(call);
        self.emit(LD, (SCRATCH, offset_of!(FuncRef, context) as i32, CALLEE));
        let host_function = self.skip_if(Test(BEQ, SCRATCH, ZERO));
        self.mv(CONTEXT, SCRATCH);
        self.load_memory_base();
        self.land(host_function);
        self.emit(LD, (SCRATCH, offset_of!(FuncRef, code) as i32, CALLEE));
        self.emit(JALR, (RA, 0, SCRATCH));

        self.bind(back);
        self.pop(CONTEXT.into());
        self.load_memory_base();
        self.return_from_stub();
        assert!(self.resolve_labels(), "a stub is short");
        start
    }

    fn resolve_indirect_stub(&mut self) -> usize {
        let start = self.start_stub();
        let parameters = self.parameter_registers();
        self.link_frame();
        self.push(parameters);
        self.mv(A0, CALL_OPERAND);
        self.mv(A1, TABLE_INDEX);
        self.mv(A2, TYPE_INDEX);
        self.load_immediate(BUILTIN_NUMBER, Builtin::ResolveIndirect as i64);
        self.run_builtin();
        self.mv(CALLEE, A0);
        self.pop(parameters);
        self.return_from_stub();
        start
    }

    fn copy_memory_stub(&mut self) -> usize {
        let start = self.start_stub();
        crate::compiler::short_copy(self, |masm| masm.emit(JALR, (ZERO, 0, RA)));
        self.load_immediate(BUILTIN_NUMBER, Builtin::MemoryCopy as i64);
        self.emit(LD, (SCRATCH, offset_of!(Context, stubs.call_builtin) as i32, CONTEXT));
        self.emit(JALR, (ZERO, 0, SCRATCH));
        start
    }

    fn compile_lazily_stub(&mut self) -> usize {
        let start = self.start_stub();
        let kept = self.parameter_registers() | CALLEE.into();
        self.link_frame();
        self.push(kept);
        self.mv(A0, CALLEE);
        self.load_immediate(BUILTIN_NUMBER, Builtin::CompileLazily as i64);
        self.run_builtin();
        self.mv(CALL_OPERAND, A0);
        self.pop(kept);
        self.unlink_frame();
        self.emit(JALR, (ZERO, 0, CALL_OPERAND));
        start
    }

    /// With fuel off, the C convention keeps its register.
    fn check_stub(&mut self, builtin: Builtin) -> usize {
        let start = self.start_stub();
        let kept = self.registers.allocatable - FUEL.into();
        self.link_frame();
        self.push(kept);
        self.load_immediate(BUILTIN_NUMBER, builtin as i64);
        self.run_builtin();
        self.pop(kept);
        self.return_from_stub();
        start
    }

    fn parameter_registers(&self) -> RegList {
        let params = self.registers.params;
        let mut list = RegList::of_gp(params.gp);
        params.fp.iter().for_each(|&register| list.insert(register.into()));
        params.vec.iter().for_each(|&register| list.insert(register.into()));
        list
    }

    /// Returns how far `sp` moved.
    fn push(&mut self, registers: RegList) -> i32 {
        let (places, size) = save_area(registers);
        self.emit(ADDI, (SP, SP, -size));
        places.into_iter().for_each(|(register, to, kind)| self.store(to, register, kind));
        size
    }

    fn pop(&mut self, registers: RegList) {
        let (places, size) = save_area(registers);
        places.into_iter().for_each(|(register, from, kind)| self.load(register, from, kind));
        self.emit(ADDI, (SP, SP, size));
    }

    fn return_from_stub(&mut self) {
        self.unlink_frame();
        self.emit(JALR, (ZERO, 0, RA));
    }

    fn load_store(&mut self) {
        self.emit(LD, (STORE, offset_of!(Context, store) as i32, CONTEXT));
    }

    fn load_memory_base(&mut self) {
        self.emit(LD, (MEMORY_BASE, ContextLayout::MEMORY_BASE as i32, CONTEXT));
    }

    /// Loads what the host may have changed.
    fn load_pinned_registers(&mut self) {
        self.load_memory_base();
        if self.settings.fuel {
            self.emit(LD, (FUEL, offset_of!(StoreContext, fuel) as i32, STORE));
        }
    }

    fn publish_fuel(&mut self) {
        if self.settings.fuel {
            self.emit(SD, (FUEL, offset_of!(StoreContext, fuel) as i32, STORE));
        }
    }
}
