//! A RISC-V 64 host.

use std::arch::asm;
use std::ffi::c_int;
use std::io;
use std::ops::Range;

use crate::vm::HostCpu;

/// A fault in a misaligned access that the core left to software is a `SIGBUS`.
pub const FAULT_SIGNALS: &[c_int] = &[libc::SIGSEGV, libc::SIGBUS];

/// `frm`, which has nothing but the rounding.
pub const STANDARD_FLOAT_MODE: u32 = 0;
pub const FLOAT_STATUS: u32 = 0;

const KEY_IMA_EXT_0: u64 = 4;
/// How misaligned scalar accesses are done. It has a newer twin, which kernels before 6.11 lack.
const KEY_CPUPERF_0: u64 = 5;

/// What every hart has.
pub fn describe() -> HostCpu {
    // SAFETY: `getauxval` has no preconditions.
    let hwcap = unsafe { libc::getauxval(libc::AT_HWCAP) };
    reported(probe(KEY_IMA_EXT_0), hwcap, probe(KEY_CPUPERF_0))
}

fn reported(extensions: u64, hwcap: u64, misaligned_performance: u64) -> HostCpu {
    const FAST: u64 = 3;
    let has = |bit: u32| extensions >> bit & 1 != 0;
    let extensions = [
        // Only `riscv_hwprobe` tells version 1.0 from the incompatible draft 0.7.1, and only
        // `AT_HWCAP` tells whether this process may use it.
        ("V", has(2) && hwcap >> (b'V' - b'A') & 1 != 0),
        ("Zba", has(3)),
        ("Zbb", has(4)),
        ("Zbs", has(5)),
        ("Zicond", has(35)),
        ("Zfa", has(32)),
    ];
    // When Linux emulates a misaligned access (`traps_misaligned.c`), it zeroes the saved `pc` before
    // it copies the bytes and does not restore it if that fails. The `SIGBUS` then names no
    // instruction. The kernel's documents allow emulation behind every answer but "fast".
    let reports_guard_faults = misaligned_performance & 7 == FAST;
    HostCpu { reports_guard_faults, ..HostCpu::new("riscv64", extensions) }
}

/// What all online harts share for a key of `riscv_hwprobe`. A kernel that lacks the call or the key
/// leaves the value zero, which means plain RV64GC, or "unknown".
fn probe(key: u64) -> u64 {
    const SYS_RISCV_HWPROBE: libc::c_long = 258;
    let mut key_and_value = [key, 0];
    let (pairs, all_cpus, flags) = (1usize, 0usize, 0usize);
    // SAFETY: the call writes one `struct riscv_hwprobe`, which is two 64-bit words, and reads no
    // CPU set when given an empty one.
    unsafe {
        libc::syscall(SYS_RISCV_HWPROBE, &raw mut key_and_value, pairs, all_cpus, all_cpus, flags)
    };
    key_and_value[1]
}

/// Makes new code visible to every core's instruction fetch.
pub fn publish_code(code: Range<usize>) -> io::Result<()> {
    const RISCV_FLUSH_ICACHE: libc::c_long = 259;
    const ALL_THREADS: usize = 0;
    // SAFETY: the call neither reads nor writes memory.
    match unsafe { libc::syscall(RISCV_FLUSH_ICACHE, code.start, code.end, ALL_THREADS) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe { asm!("mv {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[inline(always)]
pub fn float_mode() -> u32 {
    let mode;
    // SAFETY: this only reads a register.
    unsafe { asm!("frrm {}", out(reg) mode, options(nostack, preserves_flags)) };
    mode
}

/// # Safety
/// The mode must be the one that Rust assumes, or one that the host chose itself.
pub unsafe fn set_float_mode(mode: u32) {
    // SAFETY: the caller's promise.
    unsafe { asm!("fsrm {}", in(reg) mode, options(nostack)) };
}

/// Where an interrupted thread will go on. It takes the place of `x0`.
pub fn program_counter(context: &mut libc::mcontext_t) -> *mut usize {
    (&raw mut context.__gregs[0]).cast()
}

#[cfg(feature = "debug")]
pub const ELF_MACHINE: u16 = 243;
/// The numbers of the frame pointer and of the return address.
#[cfg(feature = "debug")]
pub const DWARF_REGISTERS: (u8, u8) = (8, 1);

/// Those of an interrupted thread.
#[cfg(feature = "debug")]
pub fn frame_and_stack_pointers(context: &libc::mcontext_t) -> (usize, usize) {
    (context.__gregs[8] as usize, context.__gregs[2] as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vectors_need_both_reports() {
        assert_eq!(reported(!0, !0, 0).extensions, ["V", "Zba", "Zbb", "Zbs", "Zicond", "Zfa"]);
        assert_eq!(reported(!0, 0, 0).extensions, ["Zba", "Zbb", "Zbs", "Zicond", "Zfa"]);
        assert!(reported(0, !0, 0).extensions.is_empty());
    }

    #[test]
    fn only_fast_misaligned_accesses_are_known_not_to_be_emulated() {
        // Unknown, emulated, slow, fast and unsupported.
        let reports = [0, 1, 2, 3, 4].map(|answer| reported(0, 0, answer).reports_guard_faults);
        assert_eq!(reports, [false, false, false, true, false]);
    }
}
