//! Turns bytes into a module, and decides when and on which thread each function is compiled.
//!
//! Every mode goes through the one [`Loader`], so whole or streamed, lazy or eager, and on any
//! number of threads, a module gets the same error: the one that comes first in its bytes.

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
mod perf_map;
mod sections;
mod statistics;
#[cfg(feature = "serialize")]
pub mod stored;
mod threads;
mod tuning;

#[cfg(feature = "shell")]
pub use disassembly::disassembly;
pub use feature::{Feature, FeatureSet};
pub use generator::{Generator, GeneratorOptions};
pub use limits::{LoadLimits, Stop};
pub use listing::trace;
#[cfg(feature = "serialize")]
pub use loader::STORED_MAGIC;
pub use loader::{Loader, Timing};
pub use statistics::{CompileTime, CompileTimeObserver, Statistics};
pub use tuning::{MAX_MODULE_BYTES, READ_BYTES};
