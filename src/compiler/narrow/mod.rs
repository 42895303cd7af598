//! What a 32-bit target does otherwise: an i64 is a pair, every access is checked, and what the CPU
//! cannot compute goes to a helper.
//!
//! Each family in `operators` hands over to here behind a constant, so a 64-bit target pays nothing.

mod accesses;
mod helpers;
mod pairs;
mod soft_floats;

use super::*;

/// What [`MacroAssembler::narrow`] lowers. A destination may overlap a source by either half, or by
/// both in the other order.
#[derive(Clone, Copy, Debug)]
pub enum NarrowOp {
    Binary {
        op: IntBinary,
        dst: Pair,
        lhs: Pair,
        rhs: PairOperand,
    },
    /// `count` is a register of any value, or an immediate below 64.
    Shift {
        op: Shift,
        dst: Pair,
        value: Pair,
        count: Operand,
    },
    /// `op` counts bits.
    Count {
        op: IntUnary,
        dst: Gpr,
        src: Pair,
    },
    /// Of two unsigned halves.
    Product {
        dst: Pair,
        factors: [Gpr; 2],
    },
    DoubleToBits {
        dst: Pair,
        src: Fpr,
    },
    DoubleFromBits {
        dst: Fpr,
        src: Pair,
    },
    /// `dst` receives the old value, and overlaps no source.
    Atomic {
        op: PairAtomic,
        address: Address,
        dst: Pair,
    },
    /// Traps if `index + end` is more than the word at `length`. That word never falls, and is at least
    /// `minimum` and below 2^31.
    CheckAccess {
        index: Gpr,
        end: u32,
        length: Address,
        minimum: u32,
    },
    /// Subtracts from an i64 in memory.
    Spend {
        counter: Address,
        units: u32,
    },
}

/// A sequentially consistent access to eight aligned bytes.
#[derive(Clone, Copy, Debug)]
pub enum PairAtomic {
    Load,
    Update(AtomicUpdate, Pair),
    CompareExchange { expected: Pair, replacement: Pair },
}
