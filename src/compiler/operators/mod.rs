//! Compiles each family of scalar operators, as methods of the function compiler.

mod atomics;
mod branches;
mod builtins;
mod calls;
mod casts;
mod conditions;
mod control;
mod dispatch;
mod division;
mod exceptions;
mod floats;
mod integers;
mod loops;
mod memory;
mod objects;
mod prefixed;
mod tables;
mod unreachable;
mod variables;
