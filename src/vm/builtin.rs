//! The runtime functions that generated code calls.

use super::Context;

/// Every builtin has this type. It ignores the arguments that it does not name.
///
/// Indices, lengths and other `i32` arguments arrive zero-extended, whatever the index type of the
/// memory or table. Of an `i32` result, only the low 32 bits are read. To trap or throw, a builtin
/// sets [`StoreContext::resume_address`](super::StoreContext::resume_address) and returns.
pub type BuiltinFn = unsafe extern "C" fn(u64, u64, u64, u64, u64, *mut Context) -> u64;

/// Indexed by [`Builtin`].
pub type BuiltinTable = [BuiltinFn; Builtin::COUNT];

/// The builtins, each with its arguments. Indices are those of the calling instance's module.
///
/// Only those marked *collects* may run the collector: the others' call sites have no stack map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Builtin {
    /// `(code)`, a [`TrapCode`](super::TrapCode). Always unwinds.
    Trap,
    /// `(cell) -> code`. `cell` is the address of the code cell that was called through: one of the
    /// module's own, or the start of a [`FuncRef`](super::FuncRef). Stores the result there too.
    CompileLazily,
    /// `(func_ref, values)`: runs a host function on an array of raw values, which receives the
    /// results. Collects, and may throw; nothing roots `values`.
    CallHost,
    /// `(element_index, table, type_index) -> func_ref`: all of `call_indirect`'s checks, for when
    /// the element is out of bounds, zero, or not of exactly the expected type.
    ResolveIndirect,
    /// `(function) -> func_ref`
    RefFunc,

    /// `(delta, memory) -> old_pages`, or all ones.
    MemoryGrow,
    /// `(destination, source, length, destination_memory, source_memory)`
    MemoryCopy,
    /// `(destination, byte, length, memory)`
    MemoryFill,
    /// `(destination, source, length, memory, segment)`
    MemoryInit,
    /// `(segment)`
    DataDrop,
    /// `(index, count, offset, memory) -> woken`. Checks bounds and alignment, as the waits do.
    AtomicNotify,
    /// `(index, expected, timeout, offset, memory) -> outcome`
    AtomicWait32,
    /// `(index, expected, timeout, offset, memory) -> outcome`
    AtomicWait64,

    /// `(index, table) -> reference`. Generated code reads tables of heap references itself.
    TableGet,
    /// `(index, reference, table)`. Generated code writes tables of heap references itself.
    TableSet,
    /// `(reference, delta, table) -> old_size`, or all ones.
    TableGrow,
    /// `(destination, reference, length, table)`
    TableFill,
    /// `(destination, source, length, destination_table, source_table)`
    TableCopy,
    /// `(destination, source, length, table, segment)`
    TableInit,
    /// `(segment)`
    ElemDrop,

    /// `(tag)`, with the values in the transfer area. Sets `exception_tag` and unwinds.
    Throw,
    /// `(exception)`, which may be null. Puts its values in the transfer area, then as `Throw`.
    ThrowRef,
    /// `()`: goes on unwinding with the exception in flight.
    Rethrow,
    /// `() -> exception`: the exception in flight as an object. Its values stay in the transfer
    /// area, updated if they moved. Collects.
    CaptureException,

    /// `(bytes) -> address`: room for an object, when the inline allocation failed. Generated code
    /// writes the header and every field before anything else can collect. Collects.
    Allocate,
    /// `(length, type_index) -> array`, filled with the first value of the transfer area. Collects.
    ArrayNew,
    /// `(length, type_index) -> array`. Collects.
    ArrayNewDefault,
    /// `(source, length, type_index, segment) -> array`. Collects.
    ArrayNewData,
    /// `(source, length, type_index, segment) -> array`. Collects.
    ArrayNewElem,
    /// `(array, destination, length)`, with the first value of the transfer area. Here and below,
    /// an array may be null.
    ArrayFill,
    /// `(destination_array, destination, source_array, source, length)`
    ArrayCopy,
    /// `(array, destination, source, length, segment)`
    ArrayInitData,
    /// `(array, destination, source, length, segment)`
    ArrayInitElem,
}

impl Builtin {
    pub const COUNT: usize = Self::ArrayInitElem as usize + 1;
}
