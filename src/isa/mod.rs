//! The back ends, and the choice between them. Both compile on every host.

mod backend;
mod target;

pub use backend::Backend;
pub use target::*;
