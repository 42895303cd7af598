//! Updraft is a single-pass WebAssembly JIT for x86-64 and RISC-V 64.

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "riscv64"))))]
compile_error!("Updraft runs on Linux only, on x86-64 or RISC-V 64");

mod api;
mod compiler;
mod isa;
mod module;
mod runtime;
#[cfg(feature = "wat")]
pub mod script;
mod vm;
#[cfg(feature = "wasi")]
pub mod wasi;

pub use api::*;
