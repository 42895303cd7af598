//! `wasm.h` and `updraft.h`. `docs/c-api.md` is the manual.
//!
//! Each function is written once, in [`exports!`], from which its symbol and its line in a header both
//! come. What C must promise is what the standard says: that a pointer is null or points at a live
//! object of its type, and that one thread at a time uses a store.

#[macro_use]
mod boundary;
#[macro_use]
mod vector;

mod engine;
mod externals;
mod function;
#[cfg(test)]
mod headers;
mod instance;
mod module;
mod object;
mod store;
mod trap;
mod types;
mod value;
mod wasi;
