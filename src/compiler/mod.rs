//! Turns one function body into calls on a macro-assembler.

#![forbid(unsafe_code)]

mod job;

pub use job::*;
