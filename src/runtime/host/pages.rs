//! The calls on ranges of pages that no library of ours wraps.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::AsRawFd;

use memmap2::MmapOptions;

/// What mapped pages allow besides reading.
#[derive(Clone, Copy)]
pub enum Access {
    Write,
    #[cfg(feature = "serialize")]
    Execute,
}

/// Replaces `pages` with a private copy of a file from `offset` on, made as they are written. The
/// kernel makes executable ones visible to instruction fetch, as it does a program's.
///
/// # Safety
/// They must be whole pages that the caller owns and nothing uses. The file must have them, and never
/// change.
pub unsafe fn map_file(
    pages: Range<usize>,
    access: Access,
    file: &File,
    offset: usize,
) -> io::Result<()> {
    let access = match access {
        Access::Write => libc::PROT_READ | libc::PROT_WRITE,
        #[cfg(feature = "serialize")]
        Access::Execute => libc::PROT_READ | libc::PROT_EXEC,
    };
    let (start, flags) = (pages.start as *mut c_void, libc::MAP_PRIVATE | libc::MAP_FIXED);
    // SAFETY: the caller's promise.
    match unsafe { libc::mmap(start, pages.len(), access, flags, file.as_raw_fd(), offset as _) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Gives private pages back, which leaves zeros or what a mapped file has.
///
/// # Safety
/// They must be whole pages that the caller owns and nothing uses.
pub unsafe fn discard(pages: Range<usize>) -> io::Result<()> {
    // SAFETY: the caller's promise.
    match unsafe { libc::madvise(pages.start as *mut c_void, pages.len(), libc::MADV_DONTNEED) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A kernel without huge pages refuses, which does no harm.
pub fn prefer_huge(pages: Range<usize>) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(pages.start as *mut c_void, pages.len(), libc::MADV_HUGEPAGE) };
}

/// Private writable pages whose end can be given back.
pub struct Reservation(Range<usize>);

impl Reservation {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let pages = ManuallyDrop::new(MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?);
        let start = pages.as_ptr().expose_provenance();
        Ok(Self(start..start + bytes))
    }

    pub fn start(&self) -> usize {
        self.0.start
    }

    /// Not by `mremap`, after which QEMU 10 takes pages from the next mapping of a 32-bit process.
    ///
    /// # Safety
    /// `end` must be at a page, and nothing may use the pages from there on.
    pub unsafe fn shorten_to(&mut self, end: usize) {
        // SAFETY: the caller's promise.
        if end < self.0.end && unsafe { libc::munmap(end as *mut c_void, self.0.end - end) } == 0 {
            self.0.end = end;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the pages are lent only as addresses, by an owner that outlives their use.
        unsafe { self.shorten_to(self.0.start) };
    }
}
