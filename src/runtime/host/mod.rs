//! All that depends on the CPU and the kernel that the process runs on.

mod float_mode;
pub mod fork;
pub mod signals;
pub mod stack;
mod two_views;

use std::io;
use std::ops::Range;

pub use float_mode::FloatMode;
pub use two_views::WritableView;

/// Makes new code visible to every core's instruction fetch. x86-64 does that by itself.
pub fn flush_instruction_cache(code: Range<usize>) -> io::Result<()> {
    const RISCV_FLUSH_ICACHE: libc::c_long = 259;
    const ALL_THREADS: usize = 0;
    if cfg!(target_arch = "riscv64")
        // SAFETY: the call neither reads nor writes memory.
        && unsafe { libc::syscall(RISCV_FLUSH_ICACHE, code.start, code.end, ALL_THREADS) } != 0
    {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
