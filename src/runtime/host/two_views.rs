//! Pages that are executable at one address and writable at another.
//!
//! They are anonymous shared memory, which takes no descriptor and, unlike a `memfd`, is not
//! subject to the limit on file size. Such memory has no name to map a second time. But when
//! `mremap` moves only its first page and makes that longer, the result covers the other pages
//! too, which also stay where they were.

use std::ffi::c_void;
use std::ops::Range;
use std::{io, ptr};

use super::fork::Generation;

/// The writable view. The executable one outlives it.
pub struct WritableView {
    start: *mut u8,
    length: usize,
    made_in: Generation,
}

// SAFETY: the view owns its pages, which belong to no thread.
unsafe impl Send for WritableView {}

fn checked(address: *mut c_void) -> io::Result<*mut u8> {
    if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address.cast()) }
}

impl WritableView {
    /// Replaces `code` with new executable pages, which keep the contents of its first `kept` bytes.
    /// A thread that runs those meanwhile does not notice.
    ///
    /// # Safety
    /// `code` and the page before it must be whole pages of a mapping that the caller owns, in which
    /// nothing but the kept bytes is in use.
    pub unsafe fn map(code: Range<usize>, kept: usize) -> io::Result<Self> {
        let page = region::page::size();
        let whole = page + code.len();
        // SAFETY: a new mapping at no fixed address disturbs nothing. The first page is given up by
        // the move or else unmapped, and the others by `drop`. The caller vouches for `code`.
        unsafe {
            // Executable from the start, since a process may be forbidden to make it so later.
            let protection = libc::PROT_READ | libc::PROT_EXEC;
            let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            let first = checked(libc::mmap(ptr::null_mut(), whole, protection, flags, -1, 0))?;
            let view =
                Self { start: first.add(page), length: code.len(), made_in: Generation::current() };
            let moved = region::protect(view.start, view.length, region::Protection::READ_WRITE)
                .map_err(io::Error::other)
                .and_then(|()| {
                    view.start.copy_from_nonoverlapping(code.start as *const u8, kept);
                    let (flags, to) =
                        (libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, code.start - page);
                    checked(libc::mremap(first.cast(), page, whole, flags, to as *mut c_void))
                });
            if moved.is_err() {
                libc::munmap(first.cast(), page);
            }
            moved.map(|_| view)
        }
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// Whether an ancestor of this process made the pages, and may still add to them.
    pub fn is_inherited(&self) -> bool {
        self.made_in != Generation::current()
    }
}

impl Drop for WritableView {
    fn drop(&mut self) {
        // SAFETY: these are the view's pages, and it lends them only as a pointer.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}
