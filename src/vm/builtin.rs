//! The runtime functions that generated code calls, in one table.
//!
//! The compiler takes each one's arguments and [`Effect`] from it, and the runtime its entry point.

use super::{Context, HelperTable};

/// Every builtin has this type. It ignores the arguments that it does not name.
///
/// Indices, lengths and other `i32` arguments arrive zero-extended, whatever the index type of the
/// memory or table. Of an `i32` result, only the low 32 bits are read. To trap or throw, a builtin
/// sets [`StoreContext::resume_address`](super::StoreContext::resume_address) and returns.
///
/// With 32-bit pointers, an `i64` operand that does not fit arrives as its low half with the top bit
/// set, which is beyond every memory and table. The whole of argument `n` is then in element `n` of the
/// transfer area, and a row that declares it as `i64` gets that.
pub type BuiltinFn = unsafe extern "C" fn(usize, usize, usize, usize, usize, *mut Context) -> u64;

/// Both parts are of pointers, so the target's width gives every offset.
#[repr(C)]
pub struct BuiltinTable {
    /// Indexed by [`Builtin`].
    pub builtins: [BuiltinFn; Builtin::COUNT],
    pub helpers: HelperTable,
}

/// What a builtin may do to its caller's frame. Any of them may also trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It keeps the registers that the C convention keeps, and its call has no stack map.
    Plain,
    /// It may move objects, so every reference must be in a slot of the stack map.
    Collects,
    /// It may also resume at a handler, which expects every local in its slot.
    Throws,
}

/// Hands a macro the rows `Name: Effect = implementation(arguments) -> result;`.
///
/// The implementations are in `runtime::builtins`. Operands come before immediates, and indices are
/// those of the calling instance's module.
macro_rules! builtin_rows {
    ($reader:ident) => { $reader! {
        /// `code` is a [`TrapCode`](super::TrapCode).
        Trap: Plain = control::trap(code: u8);
        /// `cell` is the code cell that was called through: one of the module's own, or the start
        /// of a [`FuncRef`](super::FuncRef). The code's address is stored there too.
        CompileLazily: Plain = control::compile_lazily(cell: usize) -> usize;
        /// Runs a host function on an array of raw values, which receives the results. Nothing
        /// roots them.
        CallHost: Throws = control::call_host(func_ref: *const FuncRef, values: *mut RawValue);
        /// All of `call_indirect`'s checks, for when the element is out of bounds, zero, or not of
        /// exactly the expected type.
        ResolveIndirect: Plain = control::resolve_indirect(index: u64, table: u32, ty: u32) -> u64;
        RefFunc: Plain = control::ref_func(function: u32) -> u64;

        /// Gives the old size, or all ones.
        MemoryGrow: Plain = memory::grow(delta: u64, memory: u32) -> u64;
        MemoryCopy: Plain =
            memory::copy(to: u64, from: u64, length: u64, to_memory: u32, from_memory: u32);
        MemoryFill: Plain = memory::fill(to: u64, byte: u8, length: u64, memory: u32);
        MemoryInit: Plain =
            memory::init(to: u64, from: u64, length: u64, memory: u32, segment: u32);
        DataDrop: Plain = memory::drop_segment(segment: u32);
        /// This checks bounds and alignment, as the waits do.
        AtomicNotify: Plain =
            memory::notify(index: u64, count: u32, offset: u64, memory: u32) -> u32;
        AtomicWait32: Plain =
            memory::wait32(index: u64, expected: u32, timeout: i64, offset: u64, memory: u32) -> u32;
        AtomicWait64: Plain =
            memory::wait64(index: u64, expected: i64, timeout: i64, offset: u64, memory: u32) -> u32;

        /// Generated code reads and writes tables of heap references itself.
        TableGet: Plain = table::get(index: u64, table: u32) -> u64;
        TableSet: Plain = table::set(index: u64, reference: u64, table: u32);
        /// Gives the old size, or all ones.
        TableGrow: Plain = table::grow(reference: u64, delta: u64, table: u32) -> u64;
        TableFill: Plain = table::fill(to: u64, reference: u64, length: u64, table: u32);
        TableCopy: Plain =
            table::copy(to: u64, from: u64, length: u64, to_table: u32, from_table: u32);
        TableInit: Plain = table::init(to: u64, from: u64, length: u64, table: u32, segment: u32);
        ElemDrop: Plain = table::drop_segment(segment: u32);

        /// The values are in the transfer area.
        Throw: Throws = exception::throw(tag: u32);
        /// Puts the values of an exception, which may be null, in the transfer area.
        ThrowRef: Throws = exception::throw_ref(exception: u64);
        /// Goes on unwinding with the exception in flight.
        Rethrow: Throws = exception::rethrow();
        /// The exception in flight as an object. Its values stay in the transfer area, updated if
        /// they moved.
        CaptureException: Collects = exception::capture() -> u64;

        /// Room for an object, when the inline allocation failed. Generated code writes the header
        /// and every field before anything else can collect.
        Allocate: Collects = array::allocate(bytes: usize) -> usize;
        /// Fills the array with the first value of the transfer area.
        ArrayNew: Collects = array::new(length: u32, ty: u32) -> u64;
        ArrayNewDefault: Collects = array::new_default(length: u32, ty: u32) -> u64;
        ArrayNewData: Collects =
            array::new_data(from: u64, length: u32, ty: u32, segment: u32) -> u64;
        ArrayNewElem: Collects =
            array::new_elem(from: u64, length: u32, ty: u32, segment: u32) -> u64;
        /// Writes the first value of the transfer area. Here and below, an array may be null.
        ArrayFill: Plain = array::fill(array: u64, to: u64, length: u64);
        ArrayCopy: Plain =
            array::copy(to_array: u64, to: u64, from_array: u64, from: u64, length: u64);
        ArrayInitData: Plain =
            array::init_data(array: u64, to: u64, from: u64, length: u64, segment: u32);
        ArrayInitElem: Plain =
            array::init_elem(array: u64, to: u64, from: u64, length: u64, segment: u32);

        /// Returns only if the store's fuel is not negative any more.
        Refuel: Plain = control::refuel();
        /// For a stack pointer below the limit. Returns only if the guest was asked to yield.
        CheckStack: Plain = control::check_stack();
        /// Lets a debugger look, before the operator at this offset in the module.
        Pause: Plain = control::pause(function: u32, offset: u32);
    }};
}
pub(crate) use builtin_rows;

macro_rules! define_builtins {
    ($(
        $(#[$doc:meta])*
        $name:ident: $effect:ident = $($path:ident)::+($($argument:ident: $ty:ty),*) $(-> $result:ty)?;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Builtin {
            $($(#[$doc])* $name,)*
        }

        impl Builtin {
            pub const COUNT: usize = [$(Self::$name),*].len();

            pub const fn effect(self) -> Effect {
                [$(Effect::$effect),*][self as usize]
            }

            pub const fn argument_count(self) -> usize {
                let counts = const { [$(<[&str]>::len(&[$(stringify!($argument)),*])),*] };
                counts[self as usize]
            }
        }
    };
}
builtin_rows!(define_builtins);
