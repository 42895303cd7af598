//! Compiles each family of scalar operators, as methods of the function compiler.

mod addresses;
mod atomics;
mod branches;
mod builtins;
mod bulk;
mod calls;
mod casts;
mod conditions;
mod control;
mod dead_ends;
mod dispatch;
mod dispatchers;
mod division;
mod exceptions;
mod floats;
mod integers;
mod loops;
mod memory;
mod objects;
mod pending;
mod prefixed;
mod tables;
mod unreachable;
mod variables;

pub use dead_ends::DeadEnds;
pub use pending::Pending;
