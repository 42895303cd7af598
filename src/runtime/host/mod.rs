//! All that depends on the CPU and the kernel that the process runs on.
//!
//! Each CPU has a file with the same names in it, and no other CPU compiles.

#[cfg_attr(target_arch = "aarch64", path = "cpu/aarch64.rs")]
#[cfg_attr(target_arch = "arm", path = "cpu/arm.rs")]
#[cfg_attr(target_arch = "riscv64", path = "cpu/riscv64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "cpu/x64.rs")]
mod cpu;
pub mod files;
mod float_mode;
pub mod fork;
#[cfg(any(target_arch = "aarch64", target_arch = "arm"))]
mod membarrier;
#[cfg(feature = "debug")]
pub mod native_debugger;
pub mod pages;
#[cfg(feature = "debug")]
pub mod sampler;
pub mod signals;
pub mod stack;
mod two_views;

#[cfg(feature = "debug")]
pub use cpu::{DWARF_REGISTERS, ELF_MACHINE};
pub use cpu::{describe as describe_cpu, publish_code};
pub use float_mode::FloatMode;
pub use two_views::WritableView;

/// One of two sizes, by whether this process has 64-bit addresses or must be sparing with them.
pub const fn by_address_space(ample: u64, scarce: usize) -> usize {
    if usize::BITS == 64 { ample as usize } else { scarce }
}
