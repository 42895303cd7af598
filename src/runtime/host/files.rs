//! The files that only Linux has, and the process's limits on files.

use std::ffi::{CStr, c_int};
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;

/// # Safety
/// `descriptor` must be what a call that makes one has just returned.
unsafe fn own(descriptor: c_int) -> io::Result<File> {
    match descriptor {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: nothing else owns a new descriptor.
        _ => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

/// An empty file that has no path.
pub fn in_memory(name: &CStr) -> io::Result<File> {
    // SAFETY: the name is a C string.
    unsafe { own(libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC)) }
}

/// An eventfd that never blocks.
pub fn event(is_set: bool) -> io::Result<File> {
    // SAFETY: `eventfd` takes no pointers.
    unsafe { own(libc::eventfd(is_set.into(), libc::EFD_CLOEXEC | libc::EFD_NONBLOCK)) }
}

/// Makes the descriptor of `old` name what `new` does.
pub fn replace(old: &File, new: &File) -> io::Result<()> {
    // SAFETY: both descriptors are ours, and both stay open.
    match unsafe { libc::dup3(new.as_raw_fd(), old.as_raw_fd(), libc::O_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Opens a file in a directory that anyone can write to, so a link there is not followed.
pub fn append_in_shared_directory(path: &str) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).custom_flags(libc::O_NOFOLLOW).open(path)
}

/// A larger file would cost the process a signal.
pub fn size_limit() -> u64 {
    soft_limit(libc::RLIMIT_FSIZE as _)
}

pub fn descriptor_limit() -> u64 {
    soft_limit(libc::RLIMIT_NOFILE as _)
}

fn soft_limit(resource: u8) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `getrlimit` writes one `rlimit`.
    unsafe { libc::getrlimit(resource.into(), &raw mut limit) };
    limit.rlim_cur as _
}
