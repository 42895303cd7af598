//! Every constant that trades one cost for another, with its reason.

/// Only this many operands at the bottom of the stack may still be in a local's slot, because a
/// write to a local searches them all. Real expressions are rarely deeper.
pub const BORROWING_OPERANDS: usize = 16;

/// Before operands in registers are searched or listed, all but this many are spilled. That bounds
/// the search, however deep the stack is.
pub const SEARCHED_OPERANDS: usize = 64;

/// A label receives its last values in registers and the others in slots. Toolchains rarely send
/// more than one.
pub const MERGED_IN_REGISTERS: usize = 2;

/// The registers of each file that a loop's locals leave for its temporaries. Addresses take one
/// more of the general-purpose file.
pub const LOOP_TEMPORARIES: [u32; super::register::FILES] = [3, 2, 2];

/// The most registers of each file that a loop with calls keeps locals in. Each one is reloaded on
/// the way back from every call, whether the next round reads it or not.
pub const CALLING_LOOP_REGISTERS: u32 = 6;

/// How many of a loop's accesses are counted to find its busiest locals. The bound keeps nested
/// loops linear.
pub const SAMPLED_ACCESSES: usize = 512;

/// An access counts four times as much for each loop around it, up to this depth.
pub const WEIGHED_LOOP_DEPTH: u32 = 4;

/// How many of a local's next accesses are followed to show that a block does not write it.
pub const FOLLOWED_ACCESSES: usize = 8;

/// More slots than this are cleared by a loop, not by a store each.
pub const UNROLLED_CLEARS: usize = 16;

/// A branch out of a loop keeps its moves out of line, unless there are more than this. That bounds
/// what waits for the end of the function.
pub const DETOUR_MOVES: usize = 24;

/// The bytes of WebAssembly that a move counts as, in the distance that a branch jumps over.
pub const MOVE_DISTANCE: u32 = 4;

/// Slow asserts look at about this many operands for each operator. A deeper stack is checked less
/// often, so that they too take linear time.
pub const ASSERTED_OPERANDS: usize = 256;

/// How far to look for the operator that reads a vector, where that decides its register class.
pub const OPERATORS_TO_CONSUMER: usize = 24;

/// How far to look into a loop for the classes of its vector locals. Both bounds keep time linear.
pub const OPERATORS_INTO_LOOP: usize = 256;

/// How far to look for the multiplication of a vector whose lanes are narrow. Only the other factor
/// comes between.
pub const OPERATORS_TO_MULTIPLICATION: usize = 12;

/// How many locals are remembered to hold a vector constant. An operand is compared with each.
pub const CONSTANT_LOCALS: usize = 16;

/// The bytes of WebAssembly that an entry of a `br_table` counts as, with its share of the stubs.
pub const TABLE_ENTRY_DISTANCE: u32 = 16;

/// With fuel or interruption on, a function runs at most this many operators between two checks.
pub const UNCHECKED_OPERATORS: u32 = 4096;

/// And it returns with at most this many since the last. Small leaves then check nothing more, and
/// a caller can make many calls between its own checks.
pub const UNCHECKED_AT_RETURN: u32 = 128;

/// A callee is inlined only up to this size, with those that are inlined in it. Beyond that, the call
/// is little of its time. A 128-bit multiplication fits.
pub const INLINED_CALLEE_BYTES: u32 = 160;

/// The most locals of an inlined callee, parameters included. More would not stay in registers.
pub const INLINED_LOCALS: usize = 12;

/// The most calls in an inlined callee, and how many levels of them are inlined in turn. Together
/// they bound the work of judging a call.
pub const INLINED_CALLS: usize = 4;
pub const INLINED_NESTING: u32 = 2;

/// Calls are inlined only in loops up to this size. A longer one seldom runs a given call each round.
pub const INLINING_LOOP_BYTES: u32 = 1024;

/// The most that a callee's size times its loop's may be: the longer the loop, the less one call
/// matters, and the less code it is worth.
pub const INLINED_BYTES_BY_LOOP_BYTES: u32 = 32 << 10;

/// A body with an inlined call is scanned twice. Each call pays for so many bytes of that, or for
/// fewer in a long loop, and no longer body than the last figure is looked at.
pub const RESCANNED_BYTES_PER_CALL: u32 = 2048;
pub const RESCANNED_BYTES_BY_LOOP_BYTES: u32 = 256 << 10;
pub const INLINING_CALLER_BYTES: usize = 16 << 10;

/// A body may grow by its own size and an equal share of the first figure, up to the second. So a
/// module's code stays in proportion to the module.
pub const INLINED_MODULE_BYTES: u32 = 2 << 20;
pub const INLINED_FUNCTION_BYTES: u32 = 2048;

/// How many levels of a recursion are inlined, and the most bytes that they may add. Each level
/// saves fewer calls than the last, and costs more.
pub const INLINED_RECURSION_LEVELS: u32 = 2;
pub const INLINED_RECURSION_BYTES: u32 = 400;

/// How many of a function's globals may stay in registers. Toolchains use a few as machine
/// registers: for a stack pointer, say.
pub const CACHED_GLOBALS: usize = 8;

/// A `memory.fill` of a constant length up to this is done by stores, not by a builtin.
pub const INLINE_FILL_BYTES: i32 = 64;

/// What it is worth to evict a local, for each access until its next one. A clean one needs no store.
pub const CLEAN_EVICTION_WEIGHT: u64 = 3;
pub const DIRTY_EVICTION_WEIGHT: u64 = 2;
