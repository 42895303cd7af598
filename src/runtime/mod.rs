//! What generated code runs in: its memory, its store, its traps and its builtins.

mod code;
mod types;

pub use code::*;
pub use types::*;
