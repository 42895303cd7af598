//! How the CPU rounds, and what it does with subnormal numbers and float exceptions.
//!
//! WebAssembly needs the mode that a process starts in. A host may have left it, perhaps only by
//! loading a library that was built with `-ffast-math`.

use super::cpu;

#[derive(Clone, Copy)]
pub struct FloatMode(u32);

impl Default for FloatMode {
    fn default() -> Self {
        Self::STANDARD
    }
}

impl FloatMode {
    /// Round to nearest, keep subnormals, and raise no exception.
    const STANDARD: Self = Self(cpu::STANDARD_FLOAT_MODE);

    /// Switches to the standard mode, and returns the one that the thread was in.
    #[inline(always)]
    pub fn enter_standard() -> Self {
        let mode = Self(cpu::float_mode());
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
        self.0 & !cpu::FLOAT_STATUS == Self::STANDARD.0
    }

    #[cold]
    fn set(self) {
        // SAFETY: the mode is the one that Rust assumes, or the one that the host chose itself.
        unsafe { cpu::set_float_mode(self.0) };
    }
}
