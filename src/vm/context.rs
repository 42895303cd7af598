//! The structures that generated code reads and writes at fixed offsets.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::{BuiltinTable, GlobalInfo, GuestStubs, RawValue, TypeId, TypeRow, Word};

/// The length of [`Context::transfer`]: the most parameters or results that a valid type can have.
pub const TRANSFER_VALUES: usize = 1000;

/// The head of an instance's context; [`ContextLayout`] places what follows it.
///
/// While a function runs, one register points at its instance's context and another holds the base
/// of memory 0. Both survive every call, because the stubs restore them.
#[repr(C, align(16))]
pub struct Context {
    /// The lowest stack pointer that a guest may use, the same in every context of a store. Code
    /// goes up to [`UNCHECKED_STACK_BYTES`](super::UNCHECKED_STACK_BYTES) below it.
    pub stack_limit: Word<AtomicUsize>,
    pub store: Word<*mut StoreContext>,
    pub stubs: GuestStubs,
    /// The store's transfer area. Parameter or result `i` travels in element `i` when no register
    /// is left for it, and so does value `i` of an exception. The receiver copies it out at once.
    pub transfer: Word<*mut RawValue>,
    /// The runtime's own record of the instance.
    pub instance: Word<*mut ()>,
}

/// What all instances of a store share.
#[repr(C)]
pub struct StoreContext {
    /// The frame of the innermost [`Stubs::enter`](super::Stubs::enter), which writes it.
    pub entry_frame: Word,
    /// The frame of the stub that called the running builtin, which writes it.
    pub exit_frame: Word,
    /// The [`Context`] of the code that called that stub, which writes it too.
    pub exit_context: Word,
    /// Zero, unless a builtin wants to unwind: when it returns, its stub clears this field and
    /// jumps there with the frame pointer set to `resume_frame`.
    pub resume_address: Word,
    pub resume_frame: Word,
    /// The instruction that faulted, for [`Stubs::memory_fault`](super::Stubs::memory_fault).
    pub fault_address: Word,
    /// The address that it accessed, until the trap has been made of it.
    pub fault_data_address: Word,
    /// Negative once the fuel has run out. It is current whenever the host or a builtin runs.
    pub fuel: i64,
    /// The identity of the tag of the exception in flight.
    pub exception_tag: Word,
    /// Generated code allocates `n` bytes by adding `n` here, if the sum is at most `heap_limit`.
    pub heap_top: Word,
    pub heap_limit: Word,
    /// Indexed by [`TypeId`]. It covers the type of every object and function in the store.
    pub type_rows: Word<*const *const TypeRow>,
    pub builtins: Word<&'static BuiltinTable>,
    /// [`Stubs::refuel`](super::Stubs::refuel), which too little code calls to earn a place in
    /// every context.
    pub refuel: Word,
    pub stops: Word<*const StopTable>,
}

/// Code that can pause calls [`Builtin::Pause`](super::Builtin::Pause) before an operator unless the
/// entry for its offset in the module, modulo the length, is zero.
pub type StopTable = [AtomicU32; STOP_ENTRIES];
pub const STOP_ENTRIES: usize = 4096;

/// Where a memory or a table is now. Each context that uses one has its own copy, and the runtime
/// updates them all when it grows.
#[repr(C)]
pub struct Extent {
    pub base: Word<AtomicUsize>,
    /// In bytes for a memory, in 8-byte elements for a table. In a table of functions, zero stands
    /// both for null and for an element that is not initialized yet, so only builtins tell which.
    pub length: Word<AtomicUsize>,
}

/// A function as a value.
#[repr(C)]
pub struct FuncRef {
    /// A *code cell*: the function's code, the lazy-compilation stub, or a host function's adapter.
    pub code: Word<AtomicUsize>,
    /// Null for a host function, which runs in its caller's context.
    pub context: Word<*mut Context>,
    pub type_id: TypeId,
    /// A guest function's index in its module.
    pub index: u32,
}

// A field that is neither a `Word` nor of a fixed width would fail these on a 32-bit host.
const _: () = assert!(size_of::<Context>() == 80 && size_of::<StoreContext>() == 120);
const _: () = assert!(size_of::<Extent>() == 16 && size_of::<FuncRef>() == 24);

/// Offsets from the start of a [`Context`]. The most used entries come first, where short
/// displacements reach them: memory 0, table 0, the globals, then the rest.
#[derive(Clone, Debug, Default)]
pub struct ContextLayout {
    globals: Box<[u32]>,
    later_memories: u32,
    later_tables: u32,
    imported_functions: u32,
    tags: u32,
    type_ids: u32,
    size: u32,
}

const EXTENT: u32 = size_of::<Extent>() as u32;
const WORD: u32 = size_of::<Word>() as u32;

impl ContextLayout {
    /// Present, and zero, even when the module has no memory.
    pub const FIRST_MEMORY: u32 = size_of::<Context>() as u32;
    const FIRST_TABLE: u32 = Self::FIRST_MEMORY + EXTENT;
    /// The base of memory 0, at the same offset in every context.
    pub const MEMORY_BASE: u32 = Self::FIRST_MEMORY + offset_of!(Extent, base) as u32;

    pub fn new(
        globals: &[GlobalInfo],
        memories: u32,
        tables: u32,
        imported_functions: u32,
        tags: u32,
        types: u32,
    ) -> Self {
        let mut size = Self::FIRST_TABLE + EXTENT;
        let mut take = |bytes: u32| {
            size += bytes;
            size - bytes
        };
        let global_size = |g: &GlobalInfo| if g.imported { WORD } else { g.kind.size().max(WORD) };
        Self {
            globals: globals.iter().map(|global| take(global_size(global))).collect(),
            later_memories: take(memories.saturating_sub(1) * EXTENT),
            later_tables: take(tables.saturating_sub(1) * EXTENT),
            imported_functions: take(imported_functions * WORD),
            tags: take(tags * WORD),
            type_ids: take(types * size_of::<TypeId>() as u32),
            size,
        }
    }

    /// The memory's [`Extent`].
    pub fn memory(&self, index: u32) -> u32 {
        index.checked_sub(1).map_or(Self::FIRST_MEMORY, |i| self.later_memories + i * EXTENT)
    }

    /// The table's [`Extent`].
    pub fn table(&self, index: u32) -> u32 {
        index.checked_sub(1).map_or(Self::FIRST_TABLE, |i| self.later_tables + i * EXTENT)
    }

    /// The value of a defined global (aligned to 8 bytes), or the address of an imported one's.
    pub fn global(&self, index: u32) -> u32 {
        self.globals[index as usize]
    }

    /// The address of the import's [`FuncRef`].
    pub fn imported_function(&self, index: u32) -> u32 {
        self.imported_functions + index * WORD
    }

    /// A word that is equal for two tags exactly when they are the same tag.
    pub fn tag(&self, index: u32) -> u32 {
        self.tags + index * WORD
    }

    /// A type's [`TypeId`]. Code loads it, so that it can run in any engine.
    pub fn type_id(&self, index: u32) -> u32 {
        self.type_ids + index * size_of::<TypeId>() as u32
    }

    /// The size of the whole context, head included.
    pub fn size(&self) -> u32 {
        self.size
    }
}
