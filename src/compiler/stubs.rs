//! The fixed routines between generated code and the runtime. [`Stubs`] says what each must do.
//!
//! A stub is told a number in the low byte of `CALL_TEMP`: which builtin, or which trap.

use std::mem::offset_of;

use super::short_copy::short_copy;
use super::*;
use crate::vm::{
    Builtin, CodeSettings, Context, ContextLayout, FuncRef, GuestStubs, StoreContext, Stubs,
    TrapCode, ValueKind, Word,
};

/// What the stubs need of a back end, beyond what functions do.
pub trait StubAssembler: MacroAssembler {
    const FRAME_POINTER: Gpr;
    /// Whether a lowering may overwrite the return address unless a frame has it.
    const LOWERING_NEEDS_FRAME: bool = false;

    /// What the C convention preserves, besides the frame pointer. Of a float register it is 64 bits.
    fn callee_saved(&self) -> RegList;

    /// Links a frame with so many bytes, a multiple of 16, below the frame pointer.
    fn open_frame(&mut self, bytes: i32);
    /// Undoes that, wherever the stack pointer is.
    fn close_frame(&mut self);
    /// Returns from code that has no frame.
    fn return_without_frame(&mut self);
    fn call_register(&mut self, target: Gpr);
    /// Calls a C function on the first six parameter registers.
    fn call_with_six_arguments(&mut self, target: Gpr) {
        self.call_register(target);
    }
    fn jump_to_register(&mut self, target: Gpr);
    /// After a fault, leaves the CPU as a call with this return address would have.
    fn pretend_call(&mut self, return_address: Gpr);
    /// Jumps if the return address is `back`, and forgets that address. May overwrite `CALL_TEMP`.
    fn jump_if_returning_to(&mut self, back: Label, to: Label);
    /// Sets the registers that hold a constant while a guest runs.
    fn load_constant_registers(&mut self) {}
    /// Completes the references to labels, which are all near.
    fn finish_stubs(&mut self);
}

pub fn write_stubs<M: StubAssembler>(masm: &mut M, settings: CodeSettings) -> Stubs {
    let mut writer = Writer { masm, fuel: M::FUEL.filter(|_| settings.fuel) };
    let (enter, unwind_to_host) = writer.enter();
    // Each of these three falls into the next.
    let memory_fault = writer.memory_fault();
    let trap = writer.trap();
    let call_builtin = writer.call_builtin();
    let (switch_context, switch_back) = writer.switch_context();
    let guest = GuestStubs {
        call_builtin: Word(call_builtin),
        trap: Word(trap),
        switch_context: Word(switch_context),
        resolve_indirect: Word(writer.resolve_indirect()),
        copy_memory: Word(writer.copy_memory()),
        check_stack: Word(writer.check(Builtin::CheckStack)),
    };
    let compile_lazily = writer.compile_lazily();
    let refuel = writer.check(Builtin::Refuel);
    masm.finish_stubs();
    Stubs { guest, enter, unwind_to_host, memory_fault, compile_lazily, refuel, switch_back }
}

/// A field of the store's context, after [`Writer::load_store`].
macro_rules! store {
    ($field:ident) => {
        Address::new(M::CALLEE, offset_of!(StoreContext, $field) as i32)
    };
}

/// Registers with their places below the frame pointer.
struct SaveArea(Vec<(LiftoffRegister, Address, ValueKind)>);

struct Writer<'a, M> {
    masm: &'a mut M,
    /// The register, if fuel is on and is kept in one.
    fuel: Option<Gpr>,
}

impl<M: StubAssembler> Writer<'_, M> {
    fn enter(&mut self) -> (usize, usize) {
        let [callee, values, adapter, context] = self.arguments();
        let enter = self.start();
        let saved = self.open(self.masm.callee_saved(), ValueKind::F64);
        self.mov(M::CONTEXT, context);
        self.load_store();
        self.masm.store(store!(entry_frame), M::FRAME_POINTER.into(), M::POINTER.int());
        self.load_pinned_registers();
        self.masm.load_constant_registers();
        self.mov(M::CALLEE, callee);
        self.mov(M::CALL_OPERAND, values);
        self.masm.call_register(adapter);
        self.load_store();
        self.publish_fuel();
        self.masm.load_constant(self.result().into(), 1, M::POINTER.int());
        self.leave(&saved);

        let unwind_to_host = self.start();
        self.masm.load_constant(self.result().into(), 0, M::POINTER.int());
        self.leave(&saved);
        (enter, unwind_to_host)
    }

    /// Makes up a return address just inside the faulting instruction.
    fn memory_fault(&mut self) -> usize {
        let (start, address) = (self.start(), M::CALL_TEMP);
        self.load_store();
        self.load(address, store!(fault_address));
        self.masm.int_binary(IntBinary::Add, M::POINTER, address, address, Operand::Immediate(1));
        self.masm.pretend_call(address);
        self.masm.pass_number(TrapCode::MemoryOutOfBounds as u8);
        start
    }

    fn trap(&mut self) -> usize {
        let (start, [code]) = (self.start(), self.arguments());
        self.take_number(code);
        self.masm.pass_number(Builtin::Trap as u8);
        start
    }

    fn call_builtin(&mut self) -> usize {
        let start = self.start();
        let saved = self.open_for_guest(RegList::EMPTY);
        self.run_builtin();
        self.leave(&saved);
        start
    }

    /// Calls the builtin whose number was passed. Falls through unless that unwinds.
    fn run_builtin(&mut self) {
        let [.., resume, _, context] = self.arguments::<6>();
        self.load_store();
        self.masm.store(store!(exit_frame), M::FRAME_POINTER.into(), M::POINTER.int());
        self.masm.store(store!(exit_context), M::CONTEXT.into(), M::POINTER.int());
        self.publish_fuel();
        self.load(M::CALLEE, store!(builtins));
        self.take_number(M::CALL_TEMP);
        self.load(
            M::CALL_TEMP,
            Address::new(M::CALLEE, 0).indexed(M::CALL_TEMP, M::POINTER, M::POINTER.size()),
        );
        self.mov(context, M::CONTEXT);
        self.masm.call_with_six_arguments(M::CALL_TEMP);

        self.load_store();
        self.load_pinned_registers();
        self.load(resume, store!(resume_address));
        let returned = self.masm.new_label();
        self.masm.branch(Condition::is_zero(M::POINTER, resume), returned.near());
        self.masm.store_int(store!(resume_address), Operand::Immediate(0), M::POINTER.size());
        self.load(M::FRAME_POINTER, store!(resume_frame));
        self.masm.jump_to_register(resume);
        self.masm.bind(returned);
    }

    /// A tail call from a function that this stub called arrives with a return address in it. The
    /// stub then calls again from the frame that it has.
    fn switch_context(&mut self) -> (usize, usize) {
        let start = self.start();
        let [call, has_context, back] = [(); 3].map(|()| self.masm.new_label());
        self.masm.jump_if_returning_to(back, call);
        let saved = self.open_for_guest(M::CONTEXT.into());

        self.masm.bind(call);
        self.load(M::CALL_TEMP, Address::new(M::CALLEE, offset_of!(FuncRef, context) as i32));
        self.masm.branch(Condition::is_zero(M::POINTER, M::CALL_TEMP), has_context.near());
        self.mov(M::CONTEXT, M::CALL_TEMP);
        self.load_memory_base();
        self.masm.bind(has_context);
        self.load(M::CALL_TEMP, Address::new(M::CALLEE, offset_of!(FuncRef, code) as i32));
        self.masm.call_register(M::CALL_TEMP);

        self.masm.bind(back);
        let switch_back = self.masm.code().address();
        self.restore(&saved);
        self.load_memory_base();
        self.leave(&SaveArea(Vec::new()));
        (start, switch_back)
    }

    fn resolve_indirect(&mut self) -> usize {
        let (start, [index, table, type_index]) = (self.start(), self.arguments());
        let saved = self.open_for_guest(self.parameter_registers());
        self.mov(index, M::CALL_OPERAND);
        self.mov(table, M::CALL_TEMP);
        self.mov(type_index, M::CALLEE);
        self.masm.pass_number(Builtin::ResolveIndirect as u8);
        self.run_builtin();
        self.mov(M::CALLEE, self.result());
        self.leave(&saved);
        start
    }

    fn copy_memory(&mut self) -> usize {
        let start = self.start();
        short_copy(self.masm);
        self.masm.pass_number(Builtin::MemoryCopy as u8);
        self.load(
            M::CALLEE,
            Address::new(M::CONTEXT, offset_of!(Context, stubs.call_builtin) as i32),
        );
        self.masm.jump_to_register(M::CALLEE);
        start
    }

    fn compile_lazily(&mut self) -> usize {
        let (start, [cell]) = (self.start(), self.arguments());
        let saved = self.open_for_guest(self.parameter_registers());
        self.mov(cell, M::CALLEE);
        self.masm.pass_number(Builtin::CompileLazily as u8);
        self.run_builtin();
        self.mov(M::CALL_TEMP, self.result());
        self.restore(&saved);
        self.masm.close_frame();
        self.masm.jump_to_register(M::CALL_TEMP);
        start
    }

    /// With fuel off, the C convention keeps its register.
    fn check(&mut self, builtin: Builtin) -> usize {
        let start = self.start();
        let fuel = RegList::of_gp(M::FUEL.as_slice());
        let saved = self.open_for_guest(self.masm.registers().allocatable - fuel);
        self.masm.pass_number(builtin as u8);
        self.run_builtin();
        self.leave(&saved);
        start
    }

    /// The label makes the back end forget what it knew of the registers.
    fn start(&mut self) -> usize {
        let label = self.masm.new_label();
        self.masm.bind(label);
        self.masm.code().address()
    }

    /// The registers of a C function's first arguments.
    fn arguments<const N: usize>(&self) -> [Gpr; N] {
        *self.masm.registers().params.gp.first_chunk().expect("every target has six")
    }

    fn result(&self) -> Gpr {
        self.masm.registers().results.gp[0]
    }

    fn parameter_registers(&self) -> RegList {
        let Passing { gp, fp, vec, fp_pairs } = self.masm.registers().params;
        let others =
            fp.iter().chain(fp_pairs).map(|&fp| fp.into()).chain(vec.iter().map(|&vec| vec.into()));
        others.fold(RegList::of_gp(gp), |list, register: RegList| list | register)
    }

    fn open_for_guest(&mut self, saved: RegList) -> SaveArea {
        let has_vectors = self.masm.registers().v128 == RegClass::Fp;
        self.open(saved, if has_vectors { ValueKind::V128 } else { ValueKind::F64 })
    }

    /// Links a frame with `saved` in it. `float` is as much of a float register as matters.
    fn open(&mut self, saved: RegList, float: ValueKind) -> SaveArea {
        let mut bytes = 0;
        let place = |register: LiftoffRegister| {
            let kind = match register.class() {
                RegClass::Gp => M::POINTER.int(),
                RegClass::Fp => float,
                _ => ValueKind::V128,
            };
            bytes = (bytes + kind.size()).next_multiple_of(kind.size());
            (register, Address::new(M::FRAME_POINTER, -(bytes as i32)), kind)
        };
        let area = SaveArea(saved.iter().map(place).collect());
        self.masm.open_frame(bytes.next_multiple_of(16) as i32);
        area.0.iter().for_each(|&(register, to, kind)| self.masm.store(to, register, kind));
        area
    }

    fn restore(&mut self, saved: &SaveArea) {
        saved.0.iter().for_each(|&(register, from, kind)| self.masm.load(register, from, kind));
    }

    fn leave(&mut self, saved: &SaveArea) {
        self.restore(saved);
        self.masm.close_frame();
        self.masm.return_without_frame();
    }

    fn mov(&mut self, dst: Gpr, src: Gpr) {
        self.masm.move_register(dst.into(), src.into());
    }

    fn load(&mut self, dst: Gpr, from: Address) {
        self.masm.load(dst.into(), from, M::POINTER.int());
    }

    fn take_number(&mut self, dst: Gpr) {
        self.masm.int_binary(
            IntBinary::And,
            M::POINTER,
            dst,
            M::CALL_TEMP,
            Operand::Immediate(0xff),
        );
    }

    fn load_store(&mut self) {
        self.load(M::CALLEE, Address::new(M::CONTEXT, offset_of!(Context, store) as i32));
    }

    fn load_memory_base(&mut self) {
        self.load(M::MEMORY_BASE, Address::new(M::CONTEXT, ContextLayout::MEMORY_BASE as i32));
    }

    /// Loads what the host may have changed.
    fn load_pinned_registers(&mut self) {
        self.load_memory_base();
        if let Some(fuel) = self.fuel {
            self.masm.load(fuel.into(), store!(fuel), ValueKind::I64);
        }
    }

    fn publish_fuel(&mut self) {
        if let Some(fuel) = self.fuel {
            self.masm.store(store!(fuel), fuel.into(), ValueKind::I64);
        }
    }
}
