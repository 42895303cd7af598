//! An x86-64 host.

use std::arch::{asm, is_x86_feature_detected as has};
use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;

use crate::vm::HostCpu;

/// The signals that an access to a guard page can raise.
pub const FAULT_SIGNALS: &[c_int] = &[libc::SIGSEGV];

/// MXCSR, with every exception masked.
pub const STANDARD_FLOAT_MODE: u32 = 0x1f80;
/// The flags that record exceptions, which are no part of the mode.
pub const FLOAT_STATUS: u32 = 0x3f;

pub fn describe() -> HostCpu {
    let extensions = [
        ("SSSE3", has!("ssse3")),
        ("SSE4.1", has!("sse4.1")),
        ("SSE4.2", has!("sse4.2")),
        ("POPCNT", has!("popcnt")),
        ("AVX", has!("avx")),
        ("AVX2", has!("avx2")),
        ("FMA", has!("fma")),
        ("BMI1", has!("bmi1")),
        ("BMI2", has!("bmi2")),
        ("LZCNT", has!("lzcnt")),
    ];
    HostCpu::new("x86-64", extensions)
}

/// Makes new code visible to every core's instruction fetch, which x86-64 does by itself.
pub fn publish_code(_: Range<usize>) -> io::Result<()> {
    Ok(())
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[inline(always)]
pub fn float_mode() -> u32 {
    let mut bits = MaybeUninit::<u32>::uninit();
    // SAFETY: the instruction only writes the register's value to `bits`.
    unsafe {
        asm!("stmxcsr [{}]", in(reg) bits.as_mut_ptr(), options(nostack, preserves_flags));
        bits.assume_init()
    }
}

/// # Safety
/// The mode must be the one that Rust assumes, or one that the host chose itself.
pub unsafe fn set_float_mode(mode: u32) {
    // SAFETY: the caller's promise.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
}

/// Where an interrupted thread will go on.
pub fn program_counter(context: &mut libc::mcontext_t) -> *mut usize {
    (&raw mut context.gregs[libc::REG_RIP as usize]).cast()
}

#[cfg(feature = "debug")]
pub const ELF_MACHINE: u16 = 62;
/// The numbers of the frame pointer and of the return address.
#[cfg(feature = "debug")]
pub const DWARF_REGISTERS: (u8, u8) = (6, 16);

/// Those of an interrupted thread.
#[cfg(feature = "debug")]
pub fn frame_and_stack_pointers(context: &libc::mcontext_t) -> (usize, usize) {
    (context.gregs[libc::REG_RBP as usize] as usize, context.gregs[libc::REG_RSP as usize] as usize)
}
