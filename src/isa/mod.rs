//! The back ends, and the choice between them. Both compile on every host.

mod backend;
#[allow(dead_code, unused_imports)] // Until `Backend` uses it.
mod riscv64;
mod target;

pub use backend::Backend;
pub use target::*;
