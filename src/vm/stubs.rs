//! The fixed routines between generated code and the runtime, generated once for each engine.

use super::{Context, FuncRef, RawValue, Word};

/// How far below the stack limit code may go without checking it: a small frame, an adapter's
/// frame and the stubs' saved registers. Builtins, host functions and lazy compilation need more.
pub const UNCHECKED_STACK_BYTES: usize = 32 << 10;

/// The type of [`Stubs::enter`]. It calls `callee`, a function of the instance `context`, through
/// the entry adapter for its signature. `values` holds the parameters, and then the results.
/// It returns zero if it was left through [`Stubs::unwind_to_host`].
pub type Enter = unsafe extern "C" fn(
    callee: *const FuncRef,
    values: *mut RawValue,
    adapter: usize,
    context: *mut Context,
) -> usize;

/// The stubs' addresses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stubs {
    pub guest: GuestStubs,
    /// See [`Enter`].
    pub enter: usize,
    /// Resuming here, in the entry frame, makes `enter` return zero.
    pub unwind_to_host: usize,
    /// A signal handler that has set `fault_address` continues here, changing no other register.
    /// It traps as if the faulting instruction had called the trap stub.
    pub memory_fault: usize,
    /// What a code cell holds until its function is compiled. It calls
    /// [`Builtin::CompileLazily`](super::Builtin::CompileLazily) and jumps to the result.
    pub compile_lazily: usize,
    /// Calls [`Builtin::Refuel`](super::Builtin::Refuel), keeping every allocatable register.
    pub refuel: usize,
    /// The return address within [`GuestStubs::switch_context`]. A frame that is stopped there has
    /// its caller's context in the pointer below its frame pointer.
    pub switch_back: usize,
}

/// The stubs that function bodies call, copied into every context.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct GuestStubs {
    /// Records the exit frame, calls a builtin, reloads the memory base, and unwinds if asked to.
    pub call_builtin: Word,
    /// Calls [`Builtin::Trap`](super::Builtin::Trap).
    pub trap: Word,
    /// Calls a [`FuncRef`] in its own context, and restores the caller's afterwards. Reached by a
    /// tail call from a function that it called, it reuses that frame, so the stack stays constant.
    pub switch_context: Word,
    /// Calls [`Builtin::ResolveIndirect`](super::Builtin::ResolveIndirect), keeping the arguments.
    pub resolve_indirect: Word,
    /// Does a short `memory.copy` within memory 0 itself, and passes any other to
    /// [`Builtin::MemoryCopy`](super::Builtin::MemoryCopy). It takes that one's first three arguments.
    pub copy_memory: Word,
    /// Calls [`Builtin::CheckStack`](super::Builtin::CheckStack), keeping every allocatable register.
    pub check_stack: Word,
}
