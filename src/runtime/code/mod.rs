//! Compiled modules: their code, the memory that holds it, and the way back from an address.

mod binary;
mod engine;
mod error;
mod index;
mod map;
mod memory;
mod module;

pub use binary::*;
pub use engine::*;
pub use error::*;
pub use index::*;
pub use map::*;
pub use memory::*;
pub use module::*;
