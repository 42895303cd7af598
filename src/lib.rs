//! Updraft is a single-pass WebAssembly JIT for x86-64, AArch64, RISC-V 64 and 32-bit Arm.
//!
//! An [`Engine`] compiles a [`Module`]. A [`Linker`] supplies its imports and makes an [`Instance`]
//! of it in a [`Store`], whose exports the host calls as a [`TypedFunc`] or a [`Func`]. [`Config`]
//! and [`StoreLimits`] bound what a guest may do, and every failure is an [`Error`].
//!
//! The `wat` feature adds the text format and the `script` module, and `wasi` adds the `wasi` module.
//! `async` adds the methods whose names end so, `serialize` stored machine code, and `component` and `js`
//! the modules of those names. `wasi-http` adds `wasi::http`, and `debug` source lines in backtraces.
//! The README, `docs/embedding.md` and `docs/servers.md` have whole programs.

#[cfg(not(all(
    target_os = "linux",
    any(
        target_arch = "x86_64",
        target_arch = "aarch64",
        target_arch = "riscv64",
        target_arch = "arm"
    ),
    target_endian = "little"
)))]
compile_error!("Updraft runs on Linux only, on x86-64, AArch64, RISC-V 64 or ARMv7, little-endian");

// The code that `bindgen!` writes names the crate as any host does.
#[cfg(all(feature = "component", feature = "wasi"))]
extern crate self as updraft;

mod api;
mod compiler;
#[cfg(feature = "component")]
pub mod component;
mod isa;
#[cfg(feature = "js")]
pub mod js;
mod module;
mod runtime;
#[cfg(feature = "wat")]
pub mod script;
#[cfg(feature = "wat")]
#[doc(hidden)]
pub mod text;
mod vm;
#[cfg(feature = "wasi")]
pub mod wasi;

pub use api::*;
