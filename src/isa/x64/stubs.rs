//! The fixed routines between generated code and the runtime. [`Stubs`] says what each must do.

use std::mem::offset_of;

use super::Assembler;
use super::calls::CALL_INDIRECT;
use super::control::JUMP_INDIRECT;
use super::encoding::{Opcode, Rm};
use super::frame::RET;
use super::integer::{ADD, CMP, SUB};
use super::labels::Cc;
use super::registers::*;
use crate::compiler::{
    Address, Gpr, LiftoffRegister, Operand, RegClass, RegList, Sign, Size, Width, short_copy,
};
use crate::vm::{
    Builtin, Context, ContextLayout, FuncRef, GuestStubs, StoreContext, Stubs, TrapCode, ValueKind,
};

use Width::{W32, W64};

/// What `enter` keeps for the host, besides `rbp`.
const HOST_REGISTERS: RegList = RegList::of_gp(&[RBX, R12, R13, R14, R15]);

/// A field of the store's context, after [`Assembler::load_store`].
macro_rules! store {
    ($field:ident) => {
        Address::new(CALLEE, offset_of!(StoreContext, $field) as i32)
    };
}

/// Each register with its place below the frame pointer.
fn save_area(registers: RegList) -> impl Iterator<Item = (LiftoffRegister, Address, ValueKind)> {
    registers.iter().zip(1..).map(|(register, number)| {
        let kind = if register.is(RegClass::Gp) { ValueKind::I64 } else { ValueKind::V128 };
        (register, Address::new(RBP, -16 * number), kind)
    })
}

fn parameter_registers() -> RegList {
    MODEL.params.fp.iter().fold(RegList::of_gp(MODEL.params.gp), |list, &fp| list | fp.into())
}

impl Assembler<'_> {
    pub fn write_stubs(&mut self) -> Stubs {
        let (enter, unwind_to_host) = self.enter_stub();
        // Each of these three falls into the next.
        let memory_fault = self.memory_fault_stub();
        let trap = self.trap_stub();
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

    fn enter_stub(&mut self) -> (usize, usize) {
        let enter = self.open_stub(HOST_REGISTERS);
        self.mov(W64, CONTEXT, RCX);
        self.load_store();
        self.store_word(store!(entry_frame), RBP);
        self.load_pinned_registers();
        self.mov(W64, CALLEE, RDI);
        self.mov(W64, CALL_OPERAND, RSI);
        self.call_through(RDX.into());
        self.load_store();
        self.publish_fuel();
        self.load_immediate(RAX, 1);
        self.restore(HOST_REGISTERS);
        self.return_to_caller();

        let unwind_to_host = self.code.address();
        self.load_immediate(RAX, 0);
        self.restore(HOST_REGISTERS);
        self.return_to_caller();
        (enter, unwind_to_host)
    }

    /// Makes up a return address just inside the faulting instruction.
    fn memory_fault_stub(&mut self) -> usize {
        let start = self.code.address();
        self.load_store();
        self.load_word(RAX, store!(fault_address));
        self.alu(ADD, W64, RAX, Operand::Immediate(1));
        // `push rax`
        self.emit_in_opcode(0x50, W32, RAX);
        self.pass_number(TrapCode::MemoryOutOfBounds as u8);
        start
    }

    fn trap_stub(&mut self) -> usize {
        let start = self.code.address();
        self.extend(RDI, RAX, Size::B1, Sign::Unsigned, W32);
        self.pass_number(Builtin::Trap as u8);
        start
    }

    fn call_builtin_stub(&mut self) -> usize {
        let start = self.open_stub(RegList::EMPTY);
        self.run_builtin();
        self.return_to_caller();
        start
    }

    /// Calls the builtin whose number is in `al`. Falls through unless that unwinds.
    fn run_builtin(&mut self) {
        self.load_store();
        self.store_word(store!(exit_frame), RBP);
        self.publish_fuel();
        self.load_word(CALLEE, store!(builtins));
        self.extend(RAX, RAX, Size::B1, Sign::Unsigned, W32);
        self.mov(W64, R9, CONTEXT);
        self.call_through(Address::new(CALLEE, 0).indexed(RAX, W32, Size::B8).into());

        self.load_store();
        self.load_pinned_registers();
        self.load_word(RCX, store!(resume_address));
        self.test(W64, RCX);
        let returned = self.skip_if(Cc::EQUAL);
        self.store_int(store!(resume_address), Operand::Immediate(0), Size::B8);
        self.load_word(RBP, store!(resume_frame));
        self.jump_through(RCX);
        self.bind(returned);
    }

    /// A tail call from a function that this stub called arrives with a return address in it. The
    /// stub drops that, and calls again from the frame that it has.
    fn switch_context_stub(&mut self) -> usize {
        let start = self.code.address();
        let (call, back) = (self.new_label(), self.new_label());
        self.lea(W64, RAX, Rm::Label(back));
        self.alu(CMP, W64, RAX, Operand::Memory(Address::new(RSP, 0)));
        let first_time = self.skip_if(Cc::NOT_EQUAL);
        // `pop rax`
        self.emit_in_opcode(0x58, W32, RAX);
        self.jump(call.near());
        self.bind(first_time);
        self.open_stub(CONTEXT.into());

        self.bind(call);
        self.load_word(RAX, Address::new(CALLEE, offset_of!(FuncRef, context) as i32));
        self.test(W64, RAX);
        self.cmov(Cc::NOT_EQUAL, W64, CONTEXT, RAX);
        self.load_memory_base();
        self.call_through(Address::new(CALLEE, offset_of!(FuncRef, code) as i32).into());

        self.bind(back);
        self.restore(CONTEXT.into());
        self.load_memory_base();
        self.return_to_caller();
        start
    }

    fn resolve_indirect_stub(&mut self) -> usize {
        let start = self.open_stub(parameter_registers());
        self.mov(W64, RDI, CALL_OPERAND);
        self.mov(W64, RSI, RAX);
        self.mov(W64, RDX, CALLEE);
        self.pass_number(Builtin::ResolveIndirect as u8);
        self.run_builtin();
        self.mov(W64, CALLEE, RAX);
        self.restore(parameter_registers());
        self.return_to_caller();
        start
    }

    fn copy_memory_stub(&mut self) -> usize {
        let start = self.code.address();
        short_copy(self, |masm| masm.byte(RET));
        self.pass_number(Builtin::MemoryCopy as u8);
        let call_builtin = Address::new(CONTEXT, offset_of!(Context, stubs.call_builtin) as i32);
        self.indirect(JUMP_INDIRECT, call_builtin.into());
        start
    }

    fn compile_lazily_stub(&mut self) -> usize {
        let start = self.open_stub(parameter_registers());
        self.mov(W64, RDI, CALLEE);
        self.pass_number(Builtin::CompileLazily as u8);
        self.run_builtin();
        self.restore(parameter_registers());
        self.leave_frame();
        self.jump_through(RAX);
        start
    }

    /// With fuel off, the C convention keeps its register.
    fn check_stub(&mut self, builtin: Builtin) -> usize {
        let kept = MODEL.allocatable - FUEL.into();
        let start = self.open_stub(kept);
        self.pass_number(builtin as u8);
        self.run_builtin();
        self.restore(kept);
        self.return_to_caller();
        start
    }

    /// Links a frame with `saved` in it. Returns where that starts.
    fn open_stub(&mut self, saved: RegList) -> usize {
        let start = self.code.address();
        self.link_frame();
        if let Some((_, lowest, _)) = save_area(saved).last() {
            self.alu(SUB, W64, RSP, Operand::Immediate(-lowest.offset));
        }
        save_area(saved).for_each(|(register, to, kind)| self.store(to, register, kind));
        start
    }

    fn restore(&mut self, saved: RegList) {
        save_area(saved).for_each(|(register, from, kind)| self.load(register, from, kind));
    }

    fn call_through(&mut self, target: Rm) {
        self.indirect(CALL_INDIRECT, target);
    }

    fn jump_through(&mut self, target: Gpr) {
        self.indirect(JUMP_INDIRECT, target.into());
    }

    fn indirect(&mut self, (op, digit): (Opcode, u8), target: Rm) {
        self.op(op, digit, target);
    }

    fn load_store(&mut self) {
        self.load_word(CALLEE, Address::new(CONTEXT, offset_of!(Context, store) as i32));
    }

    fn load_memory_base(&mut self) {
        self.load_word(MEMORY_BASE, Address::new(CONTEXT, ContextLayout::MEMORY_BASE as i32));
    }

    /// Loads what the host may have changed.
    fn load_pinned_registers(&mut self) {
        self.load_memory_base();
        if self.settings.fuel {
            self.load_word(FUEL, store!(fuel));
        }
    }

    fn publish_fuel(&mut self) {
        if self.settings.fuel {
            self.store_word(store!(fuel), FUEL);
        }
    }
}
