//! The code between the calling convention and the host's arrays of raw values.

use super::convention::Assignment;
use super::frame::Frame;
use super::parallel_move::{Move, Place};
use super::transfer::{Transfer, raw_value};
use super::*;
use crate::vm::{Builtin, RawValue, Signature, ValueKind};

#[derive(Clone, Copy)]
enum Direction {
    IntoArray,
    OutOfArray,
}

/// Moves parameters or results between where they travel and an array. May overwrite `CALLEE`.
fn exchange(
    masm: &mut impl MacroAssembler,
    (kinds, mut registers): (&[ValueKind], Assignment<'_>),
    direction: Direction,
    array: Address,
) {
    let mut transfer = Transfer::default();
    for (index, &kind) in kinds.iter().enumerate() {
        let travelling = transfer.place(masm, registers.next(kind), index);
        let element = Place::from(raw_value(array, index));
        match direction {
            Direction::IntoArray => Move { to: element, from: travelling, kind }.emit(masm),
            Direction::OutOfArray => Move { to: travelling, from: element, kind }.emit(masm),
        }
    }
}

/// Wraps `body` in a frame. Like a leaf's, it relies on the room below the stack limit.
fn in_frame<M: MacroAssembler>(
    masm: &mut M,
    signature: &Signature,
    body: impl Fn(&mut M, &mut Frame),
) -> Result<usize, CompileError> {
    let values = (signature.params.len() + signature.results.len()) as u32;
    loop {
        let mut frame = Frame::default();
        frame.reset(M::SLOT_BASE);
        masm.enter_frame(false, Distance((values + 8) * tuning::MOVE_DISTANCE));
        body(masm, &mut frame);
        masm.return_to_caller();
        if masm.finish(frame.size()) {
            return masm.code().size();
        }
    }
}

fn save<M: MacroAssembler>(masm: &mut M, frame: &mut Frame, register: Gpr) -> Address {
    let slot = frame.take(M::POINTER.size().bytes());
    masm.store(frame.address(slot), register.into(), M::POINTER.int());
    frame.address(slot)
}

/// Calls the `FuncRef` in `CALLEE` on the array in `CALL_OPERAND`. Returns the code's size.
pub fn entry_adapter<M: MacroAssembler>(
    masm: &mut M,
    signature: &Signature,
) -> Result<usize, CompileError> {
    let (model, array) = (masm.registers(), Address::new(M::CALL_OPERAND, 0));
    in_frame(masm, signature, |masm, frame| {
        let saved_callee = save(masm, frame, M::CALLEE);
        let saved_array = save(masm, frame, array.base);
        exchange(masm, (&signature.params, model.param_registers()), Direction::OutOfArray, array);
        masm.load(M::CALLEE.into(), saved_callee, M::POINTER.int());
        masm.call(Callee::FuncRef);
        masm.load(array.base.into(), saved_array, M::POINTER.int());
        exchange(masm, (&signature.results, model.result_registers()), Direction::IntoArray, array);
    })
}

/// Hands the arguments of the host function in `CALLEE` to the runtime. Returns the code's size.
pub fn host_adapter<M: MacroAssembler>(
    masm: &mut M,
    signature: &Signature,
) -> Result<usize, CompileError> {
    let model = masm.registers();
    let length = signature.params.len().max(signature.results.len()).max(1);
    in_frame(masm, signature, |masm, frame| {
        // They are never loaded again. A search of the stack finds by them what is still running.
        save(masm, frame, M::CALLEE);
        save(masm, frame, M::CONTEXT);
        let slot = frame.take((length * size_of::<RawValue>()) as u32);
        let array = frame.address(slot);
        masm.move_register(M::CALL_OPERAND.into(), M::CALLEE.into());
        exchange(masm, (&signature.params, model.param_registers()), Direction::IntoArray, array);
        masm.move_register(model.params.gp[0].into(), M::CALL_OPERAND.into());
        let offset = Operand::Immediate(array.offset);
        masm.int_binary(IntBinary::Add, M::POINTER, model.params.gp[1], array.base, offset);
        masm.call_builtin(Builtin::CallHost);
        exchange(
            masm,
            (&signature.results, model.result_registers()),
            Direction::OutOfArray,
            array,
        );
    })
}
