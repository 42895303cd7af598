//! The choices that shape generated code. They are the same for every module of an engine.

use super::MemoryInfo;

/// The inaccessible bytes that follow the 4 GiB reserved for a 32-bit memory, and the end of a
/// 64-bit one. An access whose constant offset reaches further is checked explicitly.
pub const MEMORY_GUARD_BYTES: u64 = 32 << 20;

/// Work on bytes in bulk costs one unit of fuel for each of these.
pub const BYTES_PER_FUEL: u64 = 1024;

/// How code is generated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CodeSettings {
    /// Count operators against [`StoreContext::fuel`](super::StoreContext::fuel).
    pub fuel: bool,
    /// Compare with the stack limit wherever fuel would be checked, so that raising it stops any
    /// guest.
    pub interruptible: bool,
    pub explicit_bounds_checks: bool,
    pub canonicalize_nans: bool,
    /// Keep every value in its slot between operators, and look in [`StoreContext::stops`](super::StoreContext::stops)
    /// before each.
    pub can_pause: bool,
    /// Give each call a frame of its own, for a native debugger to find.
    pub never_inlines: bool,
    pub slow_asserts: bool,
    /// Shrink the register pool to its minimum and pick from it with this seed.
    pub stress_registers: Option<u64>,
}

impl CodeSettings {
    /// Whether an access just past the end of `memory` faults.
    pub fn has_guard(&self, memory: &MemoryInfo) -> bool {
        !self.explicit_bounds_checks && memory.page_size_log2 == 16
    }

    /// Whether one with any index does. Such a memory never moves.
    pub fn is_guarded(&self, memory: &MemoryInfo) -> bool {
        self.has_guard(memory) && !memory.is_64
    }
}
