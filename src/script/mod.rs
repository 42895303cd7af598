//! Runs `.wast` scripts, the format of the WebAssembly specification's tests.
//!
//! Every command has an [`Outcome`] or succeeds: one that the runner cannot carry out fails, and is
//! never skipped. The module uses the engine through the public API alone.
//!
//! ```
//! use updraft::script::{Outcome, Runner};
//! use updraft::{Engine, Linker, Store};
//!
//! let engine = Engine::default();
//! let mut runner = Runner::new(Store::new(&engine, ()), Linker::new(&engine));
//! let script = r#"
//!     (module (func (export "answer") (result i32) i32.const 42))
//!     (assert_return (invoke "answer") (i32.const 42))"#;
//! runner.run("answer.wast", script, |line, outcome| match outcome {
//!     Outcome::Passed => Ok(()),
//!     other => Err(format!("line {line}: {other:?}")),
//! })?;
//! # Ok::<(), String>(())
//! ```

mod assertion;
#[cfg(feature = "component")]
mod component;
#[cfg(feature = "component")]
mod component_value;
mod named;
mod number;
mod pattern;
mod runner;
mod spectest;
mod syntax;
mod threads;
mod value;

pub use runner::{Outcome, Runner};
pub use value::{format_value, parse_value};
