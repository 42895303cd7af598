//! How the CPU rounds, and what it does with subnormal numbers and float exceptions.
//!
//! WebAssembly needs the mode that a process starts in. A host may have left it, perhaps only by
//! loading a library that was built with `-ffast-math`.

use std::arch::asm;

/// MXCSR on x86-64, and `frm` on RISC-V.
#[derive(Clone, Copy)]
pub struct FloatMode(u32);

impl Default for FloatMode {
    fn default() -> Self {
        Self::STANDARD
    }
}

impl FloatMode {
    /// Round to nearest, keep subnormals, and mask every exception.
    const STANDARD: Self = Self(if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 });

    /// The flags that record exceptions, which are no part of the mode.
    const STATUS: u32 = if cfg!(target_arch = "x86_64") { 0x3f } else { 0 };

    /// Switches to the standard mode, and returns the one that the thread was in.
    #[inline(always)]
    pub fn enter_standard() -> Self {
        let mode = Self::current();
        if !mode.is_standard() {
            Self::STANDARD.set();
        }
        mode
    }

    /// Switches back from the standard mode.
    #[inline]
    pub fn restore(self) {
        if !self.is_standard() {
            self.set();
        }
    }

    #[inline]
    fn is_standard(self) -> bool {
        self.0 & !Self::STATUS == Self::STANDARD.0
    }

    #[inline(always)]
    fn current() -> Self {
        let mut bits = std::mem::MaybeUninit::<u32>::uninit();
        // SAFETY: the instructions only write the register's value to `bits`.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("stmxcsr [{}]", in(reg) bits.as_mut_ptr(), options(nostack, preserves_flags));
            #[cfg(target_arch = "riscv64")]
            asm!("frrm {}", out(reg) * bits.as_mut_ptr(), options(nostack, preserves_flags));
            Self(bits.assume_init())
        }
    }

    #[cold]
    fn set(self) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the host chose itself.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("ldmxcsr [{}]", in(reg) &raw const self.0, options(nostack));
            #[cfg(target_arch = "riscv64")]
            asm!("fsrm {}", in(reg) self.0, options(nostack));
        }
    }
}
