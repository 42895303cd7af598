//! Calls the runtime for what is too long to do inline.

use crate::compiler::cache_state::VarState;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::hints::LocalSet;
use crate::compiler::parallel_move::Place;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::transfer::Transfer;
use crate::compiler::values::Reason;
use crate::compiler::*;
use crate::vm::{Builtin, Effect, ValueKind};

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Calls a builtin whose last arguments are `immediates`. It pops the others.
    pub fn builtin(&mut self, builtin: Builtin, immediates: &[u32], result: Option<ValueKind>) {
        let pad = (builtin.effect() == Effect::Throws).then(|| self.innermost_pad()).flatten();
        self.builtin_with_pad(builtin, immediates, pad);
        if let Some(kind) = result {
            let register = self.first_result(kind);
            if kind == ValueKind::I32 {
                let wrap = IntUnary::Extend(Size::B4, M::I32_EXTENSION);
                self.masm.int_unary(wrap, Width::W32, register.gp(), register.gp(), self.values);
            }
            self.values.push(kind, register);
        }
    }

    /// Where a builtin or a helper leaves a value.
    pub fn first_result(&self, kind: ValueKind) -> LiftoffRegister {
        self.masm.registers().result_registers().next(kind).expect("one result has a register")
    }

    pub fn builtin_with_pad(&mut self, builtin: Builtin, immediates: &[u32], pad: Option<Label>) {
        let operands = builtin.argument_count() - immediates.len();
        self.pass_builtin_arguments(operands, builtin.effect());
        for (&value, &register) in
            immediates.iter().zip(&self.masm.registers().params.gp[operands..])
        {
            self.masm.load_constant(register.into(), value.into(), M::POINTER.int());
        }
        self.masm.call_builtin(builtin);
        if builtin.effect() != Effect::Plain {
            let stack_map = self.current_stack_map();
            self.record_call_site(pad, stack_map);
        }
    }

    /// Saves what a builtin with this effect may change, and pops its first arguments into place.
    pub fn pass_builtin_arguments(&mut self, operands: usize, effect: Effect) {
        let (values, model) = (&mut *self.values, self.masm.registers());
        let clobbered = match effect {
            Effect::Plain => values.locals_in(model.builtin_clobbers),
            Effect::Collects | Effect::Throws => LocalSet::ALL,
        };
        let first = values.state.height() - operands;
        values.clean(self.masm, clobbered, Reason::Call);
        values.spill_below(self.masm, first, Reason::Call);

        let for_operands = &model.params.gp[..operands];
        let is_wide = |value: VarState| M::IS_NARROW && value.kind() == ValueKind::I64;
        let mut transfer = Transfer::default();
        for (index, &register) in for_operands.iter().enumerate() {
            let value = values.state.stack()[first + index];
            if is_wide(value) {
                let whole = transfer.element(self.masm, index);
                parallel_move::store(self.masm, whole, values.place_of(value), ValueKind::I64);
                continue;
            }
            values.moves.add(
                Place::Register(register.into()),
                values.place_of(value),
                value.kind(),
            );
        }
        values.emit_moves(self.masm);
        values.state.locals.retain(LocalSet::ALL - clobbered);
        for (index, &register) in for_operands.iter().enumerate().rev() {
            let value = self.values.state.pop();
            if is_wide(value) {
                let whole = transfer.element(self.masm, index);
                self.load_saturated(register, whole.into());
            }
            self.zero_extend_in_place(register, value.kind());
        }
    }

    /// Pops the top `count` operands into the first elements of the transfer area.
    pub fn pop_to_transfer(&mut self, count: usize) {
        let mut transfer = Transfer::default();
        for index in (0..count).rev() {
            let (from, kind) = self.values.pop_place();
            let to = transfer.element(self.masm, index);
            parallel_move::store(self.masm, to, from, kind);
        }
    }

    /// Makes an i32 an unsigned 64-bit number, in a register that holds no other value.
    pub fn zero_extend_in_place(&mut self, register: Gpr, kind: ValueKind) {
        if kind == ValueKind::I32 && M::I32_EXTENSION != Sign::Unsigned {
            let extend = IntUnary::Extend(Size::B4, Sign::Unsigned);
            self.masm.int_unary(extend, Width::W64, register, register, self.values);
        }
    }
}
