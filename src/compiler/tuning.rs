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
pub const DEFERRED_MOVES: usize = 24;

/// The bytes of WebAssembly that a move counts as, in the distance that a branch jumps over.
pub const MOVE_DISTANCE: u32 = 4;

/// Slow asserts look at about this many operands for each operator. A deeper stack is checked less
/// often, so that they too take linear time.
pub const ASSERTED_OPERANDS: usize = 256;

/// How far to look for the operator that reads a vector, where that decides its register class.
pub const OPERATORS_TO_CONSUMER: usize = 24;

/// How far to look into a loop for the classes of its vector locals. Both bounds keep time linear.
pub const OPERATORS_INTO_LOOP: usize = 256;

/// How many locals are remembered to hold a vector constant. An operand is compared with each.
pub const CONSTANT_LOCALS: usize = 16;

/// The bytes of WebAssembly that an entry of a `br_table` counts as, with its share of the stubs.
pub const TABLE_ENTRY_DISTANCE: u32 = 16;

/// With fuel or interruption on, a function runs at most this many operators between two checks.
pub const UNCHECKED_OPERATORS: u32 = 4096;

/// And it returns with at most this many since the last. Small leaves then check nothing more, and
/// a caller can make many calls between its own checks.
pub const UNCHECKED_AT_RETURN: u32 = 128;
