//! The first part of the `copy_memory` stub. Most copies are of a few bytes, and the way into the
//! runtime costs more than they do.

use std::mem::offset_of;

use super::*;
use crate::vm::{ContextLayout, Extent};

use IntCompare::{GtU, LtU};
use Operand::{Immediate, Register};
use Width::W64;

/// Copies within memory 0, which has 32 bits, and returns. It falls through with the arguments of
/// [`Builtin::MemoryCopy`](crate::vm::Builtin::MemoryCopy) in place if the copy is long or out of
/// bounds.
pub fn short_copy<M: StubAssembler>(masm: &mut M) {
    let &[to, from, length, a, b, c, ..] = masm.registers().params.gp else {
        unreachable!("every target passes six arguments in registers")
    };
    let far = |label| Destination { label, distance: Distance(200) };
    let slow = far(masm.new_label());
    masm.branch(Condition::int(GtU, W64, length, Immediate(32)), slow);
    let size = ContextLayout::FIRST_MEMORY as usize + offset_of!(Extent, length);
    for start in [to, from] {
        masm.int_binary(IntBinary::Add, W64, a, start, Register(length));
        let size = Operand::Memory(Address::new(M::CONTEXT, size as i32));
        masm.branch(Condition::int(GtU, W64, a, size), slow);
    }
    for start in [to, from] {
        masm.int_binary(IntBinary::Add, W64, start, start, Register(M::MEMORY_BASE));
    }

    // Each class of lengths is covered by so many pieces from the front, and as many from the back.
    for (size, pieces) in
        [(Size::B8, 2), (Size::B8, 1), (Size::B4, 1), (Size::B2, 1), (Size::B1, 1)]
    {
        let (bytes, shorter) = (size.bytes() as i32, masm.new_label());
        masm.branch(Condition::int(LtU, W64, length, Immediate(bytes * pieces)), shorter.near());
        let places = |start| {
            let (front, back) =
                (Address::new(start, 0), Address::new(start, 0).indexed(length, W64, Size::B1));
            (0..pieces).flat_map(move |n| [front.plus(n * bytes), back.plus(-(n + 1) * bytes)])
        };
        for (place, register) in places(from).zip([a, b, c, M::CALLEE]) {
            masm.load_narrow(register, place, size, Sign::Unsigned, W64);
        }
        for (place, register) in places(to).zip([a, b, c, M::CALLEE]) {
            masm.store_int(place, Register(register), size);
        }
        masm.return_without_frame();
        masm.bind(shorter);
    }
    masm.return_without_frame();

    masm.bind(slow.label);
    for memory in [a, b] {
        masm.load_constant(memory.into(), 0, crate::vm::ValueKind::I64);
    }
}
