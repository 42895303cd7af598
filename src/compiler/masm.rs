//! What the compiler asks of a back end, and what a back end may ask in return.
//!
//! These hold for every method:
//! - A destination may be, or overlap, any of the sources, the registers of an address or a
//!   condition included. Sources are otherwise left as they were.
//! - A register that holds an i32 has the upper bits that [`MacroAssembler::I32_EXTENSION`] states.
//! - Nothing is carried from one method to the next in flags or scratch registers, unless the back
//!   end tracks that itself and forgets it at labels and calls.

use std::mem::offset_of;
use std::ops::Range;

use super::operand::*;
use super::operation::*;
use super::{
    CodeBuffer, Fpr, Gpr, LiftoffRegister, NarrowOp, RegClass, RegList, RegisterModel, Scratch,
};
use crate::vm::{Builtin, Context, TrapCode, ValueKind};

/// Lends registers to the lowering of one operator.
///
/// Taking one may emit a spill, so a lowering asks before its first instruction.
pub trait Allocator<M> {
    /// A register from `candidates` that is none of the operator's sources, destinations or other
    /// temporaries.
    fn temp_among(&mut self, masm: &mut M, class: RegClass, candidates: RegList)
    -> LiftoffRegister;

    /// Moves every value that outlives the operator out of `units`, which keep their contents. The
    /// lowering may then overwrite them, minding its own sources and destinations.
    fn vacate(&mut self, masm: &mut M, units: RegList);

    /// Where to branch to raise a trap. This emits nothing.
    fn trap(&mut self, masm: &mut M, code: TrapCode) -> Destination;

    fn temp(&mut self, masm: &mut M, class: RegClass) -> LiftoffRegister {
        self.temp_among(masm, class, RegList::from_masks(!0, !0, !0))
    }

    fn temp_gp(&mut self, masm: &mut M) -> Gpr {
        self.temp(masm, RegClass::Gp).gp()
    }

    fn temp_fp(&mut self, masm: &mut M) -> Fpr {
        self.temp(masm, RegClass::Fp).fp()
    }
}

/// Which register addresses the frame's slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotBase {
    /// Slots are taken downward from the frame pointer.
    FramePointer(Gpr),
    /// Slots are taken upward from the stack pointer.
    StackPointer(Gpr),
}

/// A back end, writing one function.
pub trait MacroAssembler: Sized {
    /// Points at the instance's [`Context`].
    const CONTEXT: Gpr;
    /// The base of memory 0.
    const MEMORY_BASE: Gpr;
    /// Allocatable unless fuel is on. Then it holds the fuel, and carries no parameter or result. With
    /// none, the fuel stays in the store's context.
    const FUEL: Option<Gpr>;
    /// Points at the code cell or the `FuncRef` that is being called. Between calls, it is the
    /// compiler's [`scratch`](Self::scratch).
    const CALLEE: Gpr;
    /// An allocatable register that carries no parameter or result. It holds the element index of
    /// an indirect call, and the array of values when `enter` calls an entry adapter.
    const CALL_OPERAND: Gpr;
    /// Another that carries no parameter and that a builtin may change, for between the arguments and
    /// the call.
    const CALL_TEMP: Gpr;
    const SLOT_BASE: SlotBase;
    /// The width of an address, a reference and a `Gp`. In memory that the runtime reads, the first two
    /// lie in a [`Word`](crate::vm::Word).
    const POINTER: Width;
    /// Whether an i64 takes two `Gp`s. No method but [`narrow`](Self::narrow) then gets a 64-bit integer
    /// operation, and storing eight bytes from one `Gp` zero-extends it.
    const IS_NARROW: bool = matches!(Self::POINTER, Width::W32);
    /// What the upper 32 bits of a register that holds an i32 are an extension of.
    const I32_EXTENSION: Sign;
    /// Whether an [`Operand::Memory`] is cheaper than a load and a register operand.
    const HAS_MEMORY_OPERANDS: bool;
    /// Whether it ever [takes](Self::takes_term) a [`Term`].
    const HAS_TERMS: bool = false;
    /// The longest `memory.copy` or `memory.fill` that is better done inline.
    const INLINE_BULK_BYTES: i32;

    /// Borrows `CALLEE`. The methods for moving values, additions, extensions and branches do not
    /// need it.
    #[track_caller]
    fn scratch() -> Scratch {
        Scratch::borrow(Self::CALLEE)
    }

    fn registers(&self) -> &'static RegisterModel;
    /// The name of a register that is not a pair.
    fn register_name(register: LiftoffRegister) -> String;
    /// A register of the same file that is not allocatable, and that moves leave alone.
    fn scratch_like(register: LiftoffRegister) -> LiftoffRegister;

    // The function as a whole.

    fn code(&self) -> &CodeBuffer<'_>;
    /// Links the frame, and makes room for its slots. With `check_stack`, and whenever the frame
    /// turns out larger than a page, traps with `StackLimit` if it reaches below the limit; a large
    /// frame is checked before the stack pointer moves. Interruptible code calls the `check_stack`
    /// stub in place of the trap, and then checks again. The function ends `end` from here.
    fn enter_frame(&mut self, check_stack: bool, end: Distance);
    /// Branches to `overflow` if the stack pointer is below the limit.
    fn check_stack(&mut self, overflow: Destination);
    /// Sets the stack pointer from the frame pointer, as it was after `enter_frame`.
    fn reset_stack_pointer(&mut self);
    /// Leaves the frame and returns.
    fn return_to_caller(&mut self);
    /// Completes the function, whose slots take `slot_bytes`, a multiple of 16. Returns false if a
    /// [`Distance`] was misleading. The back end has then forgotten the function, and will encode
    /// it more cautiously when the compiler emits it again.
    #[must_use]
    fn finish(&mut self, slot_bytes: u32) -> bool;
    /// The parts of the finished function that are not instructions.
    fn data_ranges(&self) -> &[Range<u32>];

    // Control.

    fn new_label(&mut self) -> Label;
    fn bind(&mut self, label: Label);
    /// Where a label is in the finished function.
    fn label_offset(&self, label: Label) -> u32;
    /// Pads up to a good place for the head of a hot loop of about so many instructions.
    fn align_loop(&mut self, instructions: u32);
    fn jump(&mut self, to: Destination);
    fn branch(&mut self, condition: Condition, to: Destination);
    /// Jumps to `targets[index]`. The i32 `index` is in range. `temp` is another register.
    fn jump_table(&mut self, index: Gpr, temp: Gpr, targets: &[Label]);

    /// Calls the trap stub.
    fn trap(&mut self, code: TrapCode) {
        self.pass_number(code as u8);
        self.call_stub(Address::new(Self::CONTEXT, offset_of!(Context, stubs.trap) as i32));
    }

    // Calls. The arguments are in place, and the return address is the end of what is emitted.

    /// Returns the offset to give to `link_call`, which matters only for [`Callee::Unlinked`].
    fn call(&mut self, callee: Callee) -> u32;
    /// Leaves the frame and jumps. Returns what `call` does.
    fn tail_call(&mut self, callee: Callee) -> u32;
    /// Calls the stub whose address is in memory, and changes no allocatable register on the way.
    fn call_stub(&mut self, pointer: Address);

    /// Sets at least the low byte of `CALL_TEMP`, which tells a stub what is wanted.
    #[inline]
    fn pass_number(&mut self, number: u8) {
        self.load_constant(Self::CALL_TEMP.into(), number.into(), Self::POINTER.int());
    }

    fn call_builtin(&mut self, builtin: Builtin) {
        self.pass_number(builtin as u8);
        self.call_stub(Address::new(Self::CONTEXT, offset_of!(Context, stubs.call_builtin) as i32));
    }

    /// Calls the `resolve_indirect` stub on the zero-extended index in `CALL_OPERAND`. It leaves
    /// the `FuncRef` in `CALLEE`, and keeps the parameter registers.
    fn resolve_indirect(&mut self, table: u32, type_index: u32) {
        self.load_constant(Self::CALL_TEMP.into(), table.into(), Self::POINTER.int());
        self.load_constant(Self::CALLEE.into(), type_index.into(), Self::POINTER.int());
        let stub = offset_of!(Context, stubs.resolve_indirect);
        self.call_stub(Address::new(Self::CONTEXT, stub as i32));
    }

    // Moving values.

    /// Copies a whole register to another one. Neither is a pair. Between a `Gp` and an `Fp`, it
    /// copies a `Gp`'s width.
    fn move_register(&mut self, dst: LiftoffRegister, src: LiftoffRegister);
    /// Loads a scalar, perhaps into a pair. The bits of an i32 are sign-extended, and those of an f32
    /// zero-extended.
    fn load_constant(&mut self, dst: LiftoffRegister, bits: i64, kind: ValueKind);
    /// Loads a whole value. `dst` may be a pair. A v128 is aligned to 8 bytes, not in guest memory.
    fn load(&mut self, dst: LiftoffRegister, from: Address, kind: ValueKind);
    /// Stores a whole value, likewise.
    fn store(&mut self, to: Address, src: LiftoffRegister, kind: ValueKind);
    /// Copies a value through scratch registers. Neither address has an index.
    fn copy(&mut self, to: Address, from: Address, kind: ValueKind);
    /// Loads fewer bytes than `width` has, and extends them.
    fn load_narrow(&mut self, dst: Gpr, from: Address, size: Size, sign: Sign, width: Width);
    /// Stores the low bytes of a register or an immediate.
    fn store_int(&mut self, to: Address, src: Operand, size: Size);
    /// Comes just before a store that may run into a guard page. If the CPU could write part of it
    /// and then fault, this faults in its place.
    fn prepare_store(&mut self, _to: Address, _bytes: u32) {}

    // Integers.

    fn int_binary(&mut self, op: IntBinary, width: Width, dst: Gpr, lhs: Gpr, rhs: Operand);
    /// Whether `lhs op term` is better done in one, where `lhs` is this constant or else a register.
    fn takes_term(_op: IntBinary, _lhs: Option<i32>, _term: Term) -> bool {
        false
    }
    /// `dst = lhs op term`, if it takes that.
    fn binary_with_term(&mut self, op: IntBinary, _: Width, _dst: Gpr, _lhs: Operand, term: Term) {
        unreachable!("{op:?} does not take {term:?}")
    }
    /// `*target = *target op operand`. `operand` is a register or an immediate, and `op` is not `Mul`.
    fn update(&mut self, op: IntBinary, _: Width, _target: Address, _operand: Operand) {
        unreachable!("{op:?} has no operand in memory")
    }
    /// `dst = base + index * scale`, wrapping at `width`. `base` is a register or an immediate.
    fn add_scaled(&mut self, width: Width, dst: Gpr, base: Operand, index: Gpr, scale: Size);
    /// `dst = lhs & !rhs`
    fn and_not(&mut self, width: Width, dst: Gpr, lhs: Gpr, rhs: Gpr);
    /// `count` is a register or an immediate, of any value.
    fn shift(
        &mut self,
        op: Shift,
        width: Width,
        dst: Gpr,
        value: Gpr,
        count: Operand,
        allocator: &mut impl Allocator<Self>,
    );
    /// Whether the CPU can divide what is in a `Gp`. If not, a helper does.
    fn divides(&self) -> bool {
        true
    }
    /// Traps on a zero divisor, and on a signed quotient that overflows.
    fn divide(
        &mut self,
        op: (Division, Sign),
        width: Width,
        dst: Gpr,
        operands: [Gpr; 2],
        allocator: &mut impl Allocator<Self>,
    );
    fn int_unary(
        &mut self,
        op: IntUnary,
        width: Width,
        dst: Gpr,
        src: Gpr,
        allocator: &mut impl Allocator<Self>,
    );
    /// The upper half of the product of two whole registers.
    fn multiply_high(
        &mut self,
        sign: Sign,
        dst: Gpr,
        operands: [Gpr; 2],
        allocator: &mut impl Allocator<Self>,
    );
    /// Each array is a low and a high half. Here the destinations overlap no source.
    fn wide_binary(&mut self, op: WideBinary, dst: [Gpr; 2], lhs: [Gpr; 2], rhs: [Gpr; 2]);
    /// Sets `dst` to the i32 1 if the condition holds, and to 0 if not.
    fn set_if(&mut self, dst: Gpr, condition: Condition);
    /// `dst = if condition { choices[0] } else { choices[1] }`. All three are of one class.
    fn select(
        &mut self,
        dst: (LiftoffRegister, ValueKind),
        condition: Condition,
        choices: [LiftoffRegister; 2],
        allocator: &mut impl Allocator<Self>,
    );

    /// What only a 32-bit target is asked for.
    fn narrow(&mut self, op: NarrowOp, _: &mut impl Allocator<Self>) {
        unreachable!("{op:?} on a 64-bit target")
    }

    // Floats, where they have registers of their own.

    fn float_binary(
        &mut self,
        op: FloatBinary,
        width: Width,
        dst: Fpr,
        lhs: Fpr,
        rhs: FloatOperand,
    );
    fn float_unary(&mut self, op: FloatUnary, width: Width, dst: Fpr, src: Fpr);
    fn float_to_bits(&mut self, width: Width, dst: Gpr, src: Fpr);
    fn float_from_bits(&mut self, width: Width, dst: Fpr, src: Gpr);
    fn int_to_float(
        &mut self,
        conversion: Conversion,
        dst: Fpr,
        src: Gpr,
        allocator: &mut impl Allocator<Self>,
    );
    fn float_to_int(
        &mut self,
        conversion: Conversion,
        out_of_range: OutOfRange,
        dst: Gpr,
        src: Fpr,
        allocator: &mut impl Allocator<Self>,
    );

    // Atomics. Here a destination overlaps no source.

    fn atomic_load(&mut self, access: AtomicAccess, dst: Gpr);
    fn atomic_store(&mut self, access: AtomicAccess, src: Gpr);
    /// `dst` receives the old value.
    fn atomic_update(
        &mut self,
        op: AtomicUpdate,
        access: AtomicAccess,
        dst: Gpr,
        operand: Gpr,
        allocator: &mut impl Allocator<Self>,
    );
    /// Compares with the low bytes of `expected`. `dst` receives the old value.
    fn atomic_compare_exchange(
        &mut self,
        access: AtomicAccess,
        dst: Gpr,
        expected: Gpr,
        replacement: Gpr,
        allocator: &mut impl Allocator<Self>,
    );
    fn fence(&mut self);
}
