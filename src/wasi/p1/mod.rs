//! WASI preview 1, for core modules, with its threads.

mod abi;
mod call;
mod crew;
mod descriptor;
mod errno;
mod functions;
mod link;
mod memory;
mod pieces;
mod threads;

pub(super) use descriptor::Table;
pub use link::{MODULE, add_to_linker};
pub use threads::{THREAD_SPAWN, Threads};
