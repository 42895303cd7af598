//! The back ends, and the choice between them. All compile on every host.

mod aarch64;
mod architecture;
mod arm;
mod arm_conditions;
mod backend;
mod forward;
mod jumps;
mod labels;
#[cfg(test)]
mod llvm_mc;
mod pool;
mod riscv64;
mod target;
mod x64;

pub use backend::Backend;
pub use target::{Target, TargetError};

/// No function asks for a larger [`Backend::alignment`].
#[cfg(feature = "serialize")]
pub const LARGEST_ALIGNMENT: usize = x64::ARCHITECTURE.looping_alignment;
