//! Turns one function body into calls on a macro-assembler.

#![forbid(unsafe_code)]

mod code_buffer;
mod convention;
mod job;
mod masm;
mod operand;
mod operation;
mod reg_list;
mod register;
pub mod simd;

pub use code_buffer::CodeBuffer;
pub use convention::{Passing, RegisterModel};
pub use job::*;
pub use masm::{Allocator, MacroAssembler, SlotBase};
pub use operand::*;
pub use operation::*;
pub use reg_list::RegList;
pub use register::{Fpr, Gpr, LiftoffRegister, RegClass, Vr};
