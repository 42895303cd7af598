//! Tests that use Updraft from outside, in one binary so that it links once.

#[cfg(feature = "shell")]
mod cli;
mod embedding;
#[cfg(feature = "shell")]
mod goldens;
#[cfg(feature = "wat")]
mod script;
#[cfg(feature = "wat")]
mod spec;
