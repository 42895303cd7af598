//! An AArch64 host.

use std::arch::{asm, is_aarch64_feature_detected as has};
use std::ffi::c_int;
use std::io;
use std::ops::Range;

use crate::vm::HostCpu;

/// The signals that an access to a guard page can raise.
pub const FAULT_SIGNALS: &[c_int] = &[libc::SIGSEGV];

/// FPCR, with NaNs propagated. The status is in another register.
pub const STANDARD_FLOAT_MODE: u32 = 0;
pub const FLOAT_STATUS: u32 = 0;

/// The kernel reports what every core has.
pub fn describe() -> HostCpu {
    HostCpu::new("aarch64", [("LSE", has!("lse")), ("DotProd", has!("dotprod"))])
}

/// Makes new code visible to every core's instruction fetch.
pub fn publish_code(code: Range<usize>) -> io::Result<()> {
    maintain_caches(code);
    super::membarrier::synchronize_cores()
}

/// Cleans the data caches to the point of unification, and invalidates the instruction caches.
/// Data caches go by physical address, so the code's own serves for what another view wrote.
fn maintain_caches(code: Range<usize>) {
    let cache_type: usize;
    // SAFETY: Linux lets a process read this register, and gives what is safe on every core.
    unsafe { asm!("mrs {}, ctr_el0", out(reg) cache_type, options(nomem, nostack)) };
    let lines = |field: u32| {
        let bytes = 4 << (cache_type >> field & 0xf);
        (code.start / bytes * bytes..code.end).step_by(bytes)
    };
    let (data_is_coherent, fetch_is_coherent) = (cache_type & 1 << 28, cache_type & 1 << 29);
    // SAFETY: the code is readable, and none of this changes what memory holds.
    unsafe {
        if data_is_coherent == 0 {
            lines(16).for_each(|line| asm!("dc cvau, {}", in(reg) line, options(nostack)));
        }
        asm!("dsb ish", options(nostack));
        if fetch_is_coherent == 0 {
            lines(0).for_each(|line| asm!("ic ivau, {}", in(reg) line, options(nostack)));
            asm!("dsb ish", options(nostack));
        }
        asm!("isb", options(nostack));
    }
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[inline(always)]
pub fn float_mode() -> u32 {
    let mode: u64;
    // SAFETY: this only reads a register.
    unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
    mode as u32
}

/// # Safety
/// The mode must be the one that Rust assumes, or one that the host chose itself.
pub unsafe fn set_float_mode(mode: u32) {
    // SAFETY: the caller's promise.
    unsafe { asm!("msr fpcr, {}", in(reg) u64::from(mode), options(nostack)) };
}

/// Where an interrupted thread will go on.
pub fn program_counter(context: &mut libc::mcontext_t) -> *mut usize {
    (&raw mut context.pc).cast()
}

#[cfg(feature = "debug")]
pub const ELF_MACHINE: u16 = 183;
/// The numbers of the frame pointer and of the return address.
#[cfg(feature = "debug")]
pub const DWARF_REGISTERS: (u8, u8) = (29, 30);

/// Those of an interrupted thread.
#[cfg(feature = "debug")]
pub fn frame_and_stack_pointers(context: &libc::mcontext_t) -> (usize, usize) {
    (context.regs[29] as usize, context.sp as usize)
}
