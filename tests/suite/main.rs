//! Tests that use Updraft from outside, in one binary so that it links once.

#[cfg(feature = "wat")]
mod child;
#[cfg(feature = "shell")]
mod cli;
#[cfg(all(feature = "wat", feature = "wave"))]
mod component;
#[cfg(all(feature = "wat", feature = "wasi"))]
mod differential;
#[cfg(feature = "wat")]
mod embedding;
#[cfg(all(feature = "wat", feature = "wasi"))]
#[path = "../fuzzing/mod.rs"]
mod fuzzing;
#[cfg(feature = "shell")]
mod goldens;
#[cfg(feature = "wat")]
mod heap;
mod imports;
#[cfg(all(feature = "wat", feature = "js"))]
mod js;
#[cfg(feature = "wat")]
mod loading;
#[cfg(feature = "wat")]
mod lowering;
#[cfg(feature = "wat")]
mod script;
#[cfg(all(feature = "wat", feature = "wasi"))]
mod signatures;
#[cfg(all(feature = "wat", feature = "wasi"))]
mod simd;
#[cfg(feature = "wat")]
mod spec;
#[cfg(feature = "wat")]
mod text;
#[cfg(all(feature = "wat", feature = "wasi"))]
mod wasi;
