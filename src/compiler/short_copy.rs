//! The first part of the `copy_memory` stub. Most copies are of a few bytes, and the way into the
//! runtime costs more than they do.

use std::mem::offset_of;

use super::*;
use crate::vm::{ContextLayout, Extent};

use IntCompare::{GtU, LtU};
use Operand::{Immediate, Register};

/// Copies within memory 0, whose indices have 32 bits, and returns. It falls through with the arguments of
/// [`Builtin::MemoryCopy`](crate::vm::Builtin::MemoryCopy) in place if the copy is long or out of
/// bounds.
pub fn short_copy<M: StubAssembler>(masm: &mut M) {
    let &[to, from, length, a, b, c, ..] = masm.registers().params.gp else {
        unreachable!("every target passes six arguments in registers")
    };
    let (width, word) = (M::POINTER, M::POINTER.size());
    let close_frame = |masm: &mut M| M::LOWERING_NEEDS_FRAME.then(|| masm.close_frame());
    if M::LOWERING_NEEDS_FRAME {
        masm.open_frame(0);
    }
    let slow = Destination { label: masm.new_label(), distance: Distance(200) };
    masm.branch(Condition::int(GtU, width, length, Immediate(4 * word.bytes() as i32)), slow);
    let size = ContextLayout::FIRST_MEMORY as usize + offset_of!(Extent, length);
    let size = Operand::Memory(Address::new(M::CONTEXT, size as i32));
    for start in [to, from] {
        masm.int_binary(IntBinary::Add, width, a, start, Register(length));
        if M::IS_NARROW {
            // The sum may have wrapped.
            masm.branch(Condition::int(LtU, width, a, Register(start)), slow);
        }
        masm.branch(Condition::int(GtU, width, a, size), slow);
    }
    for start in [to, from] {
        masm.int_binary(IntBinary::Add, width, start, start, Register(M::MEMORY_BASE));
    }

    // Each class of lengths is covered by so many pieces from the front, and as many from the back.
    let single_pieces = (0..=word as u32).rev().map(|log2| (Size::from_log2(log2), 1));
    for (size, pieces) in [(word, 2)].into_iter().chain(single_pieces) {
        let (bytes, shorter) = (size.bytes() as i32, masm.new_label());
        masm.branch(Condition::int(LtU, width, length, Immediate(bytes * pieces)), shorter.near());
        let places = |start| {
            let (front, back) =
                (Address::new(start, 0), Address::new(start, 0).indexed(length, width, Size::B1));
            (0..pieces).flat_map(move |n| [front.plus(n * bytes), back.plus(-(n + 1) * bytes)])
        };
        for (place, register) in places(from).zip([a, b, c, M::CALLEE]) {
            masm.load_narrow(register, place, size, Sign::Unsigned, width);
        }
        for (place, register) in places(to).zip([a, b, c, M::CALLEE]) {
            masm.store_int(place, Register(register), size);
        }
        close_frame(masm);
        masm.return_without_frame();
        masm.bind(shorter);
    }
    close_frame(masm);
    masm.return_without_frame();

    masm.bind(slow.label);
    close_frame(masm);
    for memory in [a, b] {
        masm.load_constant(memory.into(), 0, width.int());
    }
}
