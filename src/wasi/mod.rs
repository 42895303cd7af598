//! WASI: files, clocks, randomness and standard streams for a guest. The functions here are preview 1,
//! for modules. With the `component` feature, `p2` has WASI 0.2 on the same [`WasiCtx`].
//!
//! A guest reaches only what its [`WasiCtx`] was given. Nothing it passes, be it a pointer, a path
//! or a descriptor, can harm the host: the worst result is an error number.
//!
//! ```
//! use updraft::wasi::{self, CapturedOutput, WasiCtxBuilder};
//! use updraft::{Engine, Linker, Module, Store};
//!
//! let engine = Engine::default();
//! let module = Module::new(
//!     &engine,
//!     r#"(import "wasi_snapshot_preview1" "fd_write"
//!          (func $write (param i32 i32 i32 i32) (result i32)))
//!        (memory (export "memory") 1)
//!        (data (i32.const 0) "\08\00\00\00\05\00\00\00hello")
//!        (func (export "_start")
//!          (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))))"#,
//! )?;
//! let output = CapturedOutput::new(1024);
//! let mut store = Store::new(&engine, WasiCtxBuilder::new().stdout(output.clone()).build());
//! let mut linker = Linker::new(&engine);
//! wasi::add_to_linker(&mut linker, |ctx| ctx)?;
//!
//! let instance = linker.instantiate(&mut store, &module)?;
//! instance.get_typed_func::<(), ()>(&mut store, "_start")?.call(&mut store, ())?;
//! assert_eq!(output.contents(), b"hello");
//! # Ok::<(), updraft::Error>(())
//! ```

mod capture;
mod confine;
mod context;
mod entries;
mod failure;
#[cfg(feature = "wasi-http")]
pub mod http;
mod listing;
mod p1;
#[cfg(feature = "component")]
pub mod p2;
mod random;
mod relay;
mod resource;
mod stream;
mod wait;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use capture::CapturedOutput;
pub use context::{WasiCtx, WasiCtxBuilder};
pub use failure::{BrokenPipe, I32Exit};
pub use p1::{MODULE, THREAD_SPAWN, Threads, add_to_linker};

/// A panic in a host's code leaves nothing of ours half changed, so poison means nothing here.
fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
