//! What an Arm core needs before it runs code that another has written.

use std::ffi::c_int;
use std::io;
use std::sync::OnceLock;

/// Cache maintenance reaches all cores, but one that has fetched ahead keeps the old bytes until its
/// own context synchronization. This gives one to each core that runs this process.
pub fn synchronize_cores() -> io::Result<()> {
    static COMMAND: OnceLock<c_int> = OnceLock::new();
    let command = *COMMAND.get_or_init(|| {
        if membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE).is_ok() {
            return libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE;
        }
        // The older command interrupts the same cores, and returning from that synchronizes too.
        _ = membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
        libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED
    });
    membarrier(command).map_err(|error| io::Error::other(format!("membarrier: {error}")))
}

fn membarrier(command: c_int) -> io::Result<()> {
    // SAFETY: the call takes no pointers.
    match unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
