//! A 32-bit Arm host. The runtime may be built for no FPU and still find one, which guests then use.

use std::arch::asm;
use std::ffi::{c_int, c_long, c_ulong};
use std::io;
use std::ops::Range;
use std::sync::LazyLock;

use crate::vm::HostCpu;

/// There are no guard pages.
pub const FAULT_SIGNALS: &[c_int] = &[];

/// FPSCR, with NaNs propagated and no short vectors.
pub const STANDARD_FLOAT_MODE: u32 = 0;
/// The outcome of a comparison, and the flags that record saturation and exceptions.
pub const FLOAT_STATUS: u32 = 0xf800_009f;

/// The bits of `AT_HWCAP`.
const NEON: c_ulong = 1 << 12;
const VFP_3: c_ulong = 1 << 13;
const DIVISION: c_ulong = 1 << 17;

fn has(capabilities: c_ulong) -> bool {
    // SAFETY: `getauxval` takes no pointers.
    static PRESENT: LazyLock<c_ulong> =
        LazyLock::new(|| unsafe { libc::getauxval(libc::AT_HWCAP) });
    *PRESENT & capabilities == capabilities
}

pub fn describe() -> HostCpu {
    HostCpu::new(
        "arm",
        [("VFPv3", has(VFP_3)), ("NEON", has(VFP_3 | NEON)), ("IDIV", has(DIVISION))],
    )
}

/// Makes new code visible to every core's instruction fetch. Only the kernel may maintain the caches,
/// and it faults in the pages that only the other view has touched.
pub fn publish_code(code: Range<usize>) -> io::Result<()> {
    const CACHE_FLUSH: c_long = 0xf_0002;
    // SAFETY: the call changes nothing that memory holds.
    if unsafe { libc::syscall(CACHE_FLUSH, code.start, code.end, 0) } == -1 {
        return Err(io::Error::last_os_error());
    }
    super::membarrier::synchronize_cores()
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
    let mut mode = STANDARD_FLOAT_MODE;
    if has(VFP_3) {
        // SAFETY: this only reads a register that the CPU has.
        unsafe {
            asm!(".fpu vfpv3-d16", "vmrs {}, fpscr", out(reg) mode, options(nostack, preserves_flags))
        };
    }
    mode
}

/// # Safety
/// The CPU must have an FPU. The mode must be the one that Rust assumes, or one that the host chose itself.
pub unsafe fn set_float_mode(mode: u32) {
    // SAFETY: the caller's promise.
    unsafe { asm!(".fpu vfpv3-d16", "vmsr fpscr, {}", in(reg) mode, options(nostack)) };
}

/// Where an interrupted thread will go on.
pub fn program_counter(context: &mut libc::mcontext_t) -> *mut usize {
    (&raw mut context.arm_pc).cast()
}

#[cfg(feature = "debug")]
pub const ELF_MACHINE: u16 = 40;
/// The numbers of the frame pointer and of the return address.
#[cfg(feature = "debug")]
pub const DWARF_REGISTERS: (u8, u8) = (11, 14);

/// Those of an interrupted thread.
#[cfg(feature = "debug")]
pub fn frame_and_stack_pointers(context: &libc::mcontext_t) -> (usize, usize) {
    (context.arm_fp as usize, context.arm_sp as usize)
}
