//! Pushes and pops operands.

use super::Values;
use super::allocate::Owner;
use crate::compiler::cache_state::VarState;
use crate::compiler::parallel_move::{self, Place};
use crate::compiler::{Address, Bound, Gpr, LiftoffRegister, MacroAssembler, Operand, RegClass};
use crate::vm::ValueKind;

impl Values {
    #[inline(always)]
    pub fn push(&mut self, kind: ValueKind, register: impl Into<LiftoffRegister>) {
        self.push_bounded(kind, register, Bound::UNKNOWN);
    }

    #[inline(always)]
    pub fn push_bounded(
        &mut self,
        kind: ValueKind,
        register: impl Into<LiftoffRegister>,
        bound: Bound,
    ) {
        self.state.push(VarState::Register { kind, register: register.into(), bound });
    }

    #[inline(always)]
    pub fn push_constant(&mut self, kind: ValueKind, bits: i32) {
        self.state.push(VarState::Constant { kind, bits });
    }

    /// Pushes an operand that has been, or is about to be, put in the slot that this returns.
    pub fn push_spilled(&mut self, kind: ValueKind) -> Address {
        let slot = self.frame.operand_slot(self.state.height(), kind);
        self.state.push(VarState::Spilled { kind, slot });
        self.frame.address(slot)
    }

    /// The best place to read an operand from.
    #[inline(always)]
    pub fn place_of(&self, value: VarState) -> Place {
        if let VarState::Borrowed { local, .. } = value
            && let Some(local) = self.local(local.into()).tracked
            && let Some(register) = self.state.locals.get(local)
        {
            return Place::Register(register);
        }
        self.stored_place_of(value)
    }

    /// Where an operand is, whether or not its local has been loaded since.
    #[inline(always)]
    pub fn stored_place_of(&self, value: VarState) -> Place {
        match value {
            VarState::Constant { bits, .. } => Place::Constant(bits),
            VarState::Register { register, .. } => Place::Register(register),
            VarState::Spilled { slot, .. } | VarState::Borrowed { slot, .. } => {
                self.frame.address(slot).into()
            }
        }
    }

    /// Pops an operand to be read where it is, before any register is taken.
    #[inline(always)]
    pub fn pop_place(&mut self) -> (Place, ValueKind) {
        let value = self.state.pop();
        (self.place_of(value), value.kind())
    }

    /// The top operand's bits, if it is a constant.
    #[inline(always)]
    pub fn peek_constant(&self) -> Option<i32> {
        if let VarState::Constant { bits, .. } = *self.state.top() { Some(bits) } else { None }
    }

    #[inline(always)]
    pub fn pop_constant(&mut self) -> Option<i32> {
        self.peek_constant().inspect(|_| self.state.pop_other())
    }

    /// The slot that has the top operand, unless it is in a register or is worth loading into one.
    pub fn peek_slot(&self) -> Option<Address> {
        let value = *self.state.top();
        let Place::Memory(base, offset) = self.place_of(value) else { return None };
        self.worth_caching(value).is_none().then_some(Address::new(base, offset))
    }

    /// Pops an operand into a register of the class that it is in, or else of its kind's.
    pub fn pop(&mut self, masm: &mut impl MacroAssembler) -> LiftoffRegister {
        match self.state.pop() {
            VarState::Register { register, .. } => self.lock(register),
            value => self.fill(masm, value, masm.registers().class_of(value.kind())),
        }
    }

    #[inline(always)]
    pub fn pop_gp(&mut self, masm: &mut impl MacroAssembler) -> Gpr {
        match *self.state.top() {
            VarState::Register { register, .. } => self.pop_held_gp(register.gp()),
            _ => self.pop_and_fill_gp(masm),
        }
    }

    #[inline(always)]
    fn pop_held_gp(&mut self, register: Gpr) -> Gpr {
        self.state.pop_register(register.into());
        self.lock(register.into());
        register
    }

    /// Pops an operand into a register of this class, moving it from another class if need be.
    pub fn pop_to(&mut self, masm: &mut impl MacroAssembler, class: RegClass) -> LiftoffRegister {
        let value = self.state.pop();
        let register = match value {
            VarState::Register { register, .. } => self.lock(register),
            _ => self.fill(masm, value, class),
        };
        if register.is(class) {
            return register;
        }
        let converted = self.take_unlocked(masm, class, Owner::Operand);
        parallel_move::load(masm, converted, register.into(), value.kind());
        converted
    }

    /// Pops an integer in whichever form an instruction reads most cheaply.
    #[inline(always)]
    pub fn pop_operand<M: MacroAssembler>(&mut self, masm: &mut M) -> Operand {
        if let VarState::Register { register, .. } = *self.state.top() {
            return Operand::Register(self.pop_held_gp(register.gp()));
        }
        if let Some(bits) = self.pop_constant() {
            return Operand::Immediate(bits);
        }
        if M::HAS_MEMORY_OPERANDS
            && let Some(slot) = self.peek_slot()
        {
            self.state.pop_other();
            return Operand::Memory(slot);
        }
        Operand::Register(self.pop_and_fill_gp(masm))
    }

    /// The register of an operand that [`pop_operand`](Self::pop_operand) gave.
    #[inline(always)]
    pub fn in_register(
        &mut self,
        masm: &mut impl MacroAssembler,
        operand: Operand,
        kind: ValueKind,
    ) -> Gpr {
        let from = match operand {
            Operand::Register(register) => return register,
            Operand::Immediate(bits) => Place::Constant(bits),
            Operand::Memory(slot) => slot.into(),
        };
        self.load_new(masm, RegClass::Gp, from, kind).gp()
    }

    #[inline(never)]
    fn load_new(
        &mut self,
        masm: &mut impl MacroAssembler,
        class: RegClass,
        from: Place,
        kind: ValueKind,
    ) -> LiftoffRegister {
        let register = self.take_unlocked(masm, class, Owner::Operand);
        self.fills += u32::from(matches!(from, Place::Memory(..)));
        parallel_move::load(masm, register, from, kind);
        register
    }

    /// Keeps a register from being taken for the rest of the operator.
    #[inline(always)]
    pub fn lock(&mut self, register: LiftoffRegister) -> LiftoffRegister {
        self.locked.insert(register);
        register
    }

    #[inline(never)]
    fn pop_and_fill_gp(&mut self, masm: &mut impl MacroAssembler) -> Gpr {
        let value = *self.state.top();
        self.state.pop_other();
        self.fill_inline(masm, value, RegClass::Gp).gp()
    }

    #[inline(never)]
    fn fill(
        &mut self,
        masm: &mut impl MacroAssembler,
        value: VarState,
        class: RegClass,
    ) -> LiftoffRegister {
        self.fill_inline(masm, value, class)
    }

    /// Loads a popped operand that was in no register. A local that is wanted again stays cached.
    #[inline(always)]
    fn fill_inline(
        &mut self,
        masm: &mut impl MacroAssembler,
        value: VarState,
        class: RegClass,
    ) -> LiftoffRegister {
        let (slot, local) = match value {
            VarState::Borrowed { slot, local, .. } => (slot, self.local(local.into()).tracked),
            VarState::Spilled { slot, .. } => (slot, None),
            _ => {
                return self
                    .load_new(masm, class, self.stored_place_of(value), value.kind())
                    .known_as(class);
            }
        };
        if let Some(register) = local.and_then(|local| self.state.locals.get(local)) {
            return self.lock(register);
        }
        let register = match local {
            Some(local) if self.is_wanted(local) => {
                let register = self.take_unlocked(masm, class, Owner::Local(local));
                self.cache(local, register);
                register
            }
            _ => self.take_unlocked(masm, class, Owner::Operand),
        };
        self.fills += 1;
        masm.load(register, self.frame.address(slot), value.kind());
        register
    }
}
