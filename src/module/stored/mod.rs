//! A module stored with its machine code. `docs/servers.md` has the format.
//!
//! The *envelope* holds the module's binary, and is the same in every release. What follows it is read
//! only by the build that wrote it, for an engine with the same [`key`]. Any other goes back to the
//! binary.

mod compile;
mod envelope;
mod read;
mod write;

pub use envelope::Opened;
pub use write::write;

use super::Generator;

/// Code at least this long starts at a multiple of it in the file, so that it can be mapped whatever
/// the size of a page. Less is as quickly copied.
const LARGEST_PAGE: usize = 64 << 10;

/// All that the code depends on, beside its module.
fn key(generator: &Generator) -> String {
    let (target, settings) = (generator.target, generator.options.settings);
    format!(
        "updraft {} {}\n{} {}\n{settings:?}\nfeatures {:#x}\n",
        env!("CARGO_PKG_VERSION"),
        env!("UPDRAFT_SOURCE_HASH"),
        target.architecture().name(),
        target.features().join(" "),
        generator.flags.bits(),
    )
}

/// Where code of this length starts, if the tables before it end at `end`.
fn code_start(end: usize, code_bytes: usize) -> usize {
    if code_bytes < LARGEST_PAGE { end } else { end.next_multiple_of(LARGEST_PAGE) }
}
