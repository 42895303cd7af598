//! Turns one function body into calls on a macro-assembler.
//!
//! [`Scanner::scan`] validates the body and looks ahead. [`Workspace::compile`] then reads it once:
//! `operators` and `simd` take each operator's operands from `values`, which keeps them where the
//! `cache_state` says, and `merge` makes the paths into each label agree. `narrow` has what a 32-bit
//! target does otherwise.

#![forbid(unsafe_code)]

mod adapters;
mod blocks;
mod bound;
mod cache_state;
mod code_buffer;
mod convention;
mod detours;
mod frame;
mod function;
mod hints;
mod inline;
mod job;
mod limits;
mod masm;
mod merge;
mod metering;
mod narrow;
mod observe;
mod opcode;
mod operand;
mod operation;
mod operators;
mod parallel_move;
mod pausing;
mod prologue;
mod reader;
mod reg_list;
mod register;
mod scan;
mod scratch;
mod short_copy;
pub mod simd;
mod stubs;
mod transfer;
mod traps;
mod tuning;
mod values;

pub use adapters::{entry_adapter, host_adapter};
use bound::Bound;
pub use code_buffer::CodeBuffer;
pub use convention::{Passing, RegisterModel, ScalarClasses};
pub use function::Workspace;
pub use hints::Hints;
pub use inline::{Inliner, Origins};
pub use job::*;
pub use masm::{Allocator, MacroAssembler, SlotBase};
pub use narrow::{NarrowOp, PairAtomic};
pub use operand::*;
pub use operation::*;
pub use parallel_move::ParallelMove;
pub use reg_list::RegList;
pub use register::{Fpr, Gpr, LiftoffRegister, RegClass, Vr};
pub use scan::{DeclaredTypes, Scanner, Validation, count_locals};
pub use scratch::Scratch;
pub use stubs::{StubAssembler, write_stubs};
