//! The back ends, and the choice between them. Both compile on every host.

mod backend;
mod forward;
mod riscv64;
mod target;
mod x64;

pub use backend::Backend;
pub use target::*;

/// No function asks for a larger [`Backend::alignment`].
#[cfg(feature = "serialize")]
pub const LARGEST_ALIGNMENT: usize = x64::CACHE_LINE;
