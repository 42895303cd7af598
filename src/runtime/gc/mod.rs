//! A store's garbage-collected heap, and the exceptions and builtins that use it.
//!
//! The collector is precise and moves every live object. So the bits of a reference are good only
//! until the next allocation, unless they are somewhere that it looks: in a frame with a stack map,
//! a global, a table, a segment, a constant expression's operands or a [`Root`].

mod array;
mod constant;
mod copy;
mod exception;
mod heap;
mod object;
mod root;
mod space;
mod verify;

pub use array::*;
pub use constant::evaluate;
pub use exception::*;
pub use heap::{Heap, allocate};
pub use object::{Object, Place, i31_bits, i31_value};
pub use root::Root;
