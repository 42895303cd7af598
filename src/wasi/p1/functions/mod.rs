//! The WASI functions, as methods of [`Call`](super::call::Call), grouped by what they work on.
//!
//! A function checks where its results go before it acts, so a bad pointer loses no data.

// The specification sets the parameter lists.
#![expect(clippy::too_many_arguments)]

mod attributes;
mod directory;
mod open;
mod path;
mod poll;
mod process;
mod socket;
mod transfer;
