//! Turns bytes into a module, and decides when and on which thread each function is compiled.
//!
//! Every mode goes through the one [`Loader`], so whole or streamed, lazy or eager, and on any
//! number of threads, a module gets the same error: the one that comes first in its bytes.

mod audience;
mod bodies;
#[cfg(feature = "shell")]
mod disassembly;
mod eager;
mod feature;
mod generator;
mod limits;
mod listing;
mod loader;
mod operator_text;
mod sections;
mod statistics;
#[cfg(feature = "serialize")]
pub mod stored;
mod threads;
mod tuning;

pub use audience::Audience;
#[cfg(feature = "shell")]
pub use disassembly::disassembly;
pub use feature::{Feature, FeatureSet};
pub use generator::{Generator, GeneratorOptions};
pub use limits::{LoadLimits, Stop};
pub use listing::trace;
#[cfg(feature = "serialize")]
pub use loader::STORED_MAGIC;
pub use loader::{Loader, Timing};
#[cfg(feature = "shell")]
pub use operator_text::operators_by_offset;
pub use statistics::{CompileTime, CompileTimeObserver, Statistics};
pub use tuning::{MAX_MODULE_BYTES, READ_BYTES};
