//! A store's garbage-collected heap.
//!
//! The collector is precise and moves every live object. So the bits of a reference are *current*
//! only until the next allocation, unless they are somewhere that it looks: in a frame with a stack
//! map, a global, a table, a segment, a constant expression's operands or a [`Root`].

mod allocate;
mod collect;
mod constant;
mod copy;
mod heap;
mod object;
mod root;
mod space;
mod verify;

pub use allocate::Requester;
pub(super) use allocate::array_type;
pub(super) use constant::evaluate;
pub use heap::Heap;
pub use object::{Object, Place, i31_bits, i31_value};
pub use root::Root;
