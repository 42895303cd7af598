//! The pages behind a linear memory. They read as zero until they are written.

use std::io;

use memmap2::{MmapMut, MmapRaw, RemapOptions};
use region::Protection;

/// From this size on, a memory asks for transparent huge pages. In a smaller one, clearing 2 MiB
/// for a single touched byte costs more than the page faults that it saves.
const HUGE_PAGES_FROM: usize = 4 << 20;

pub struct Mapping {
    pages: Pages,
    /// How many bytes can be read and written: whole pages of the system.
    accessible: usize,
}

enum Pages {
    /// Address space in which everything past the accessible bytes faults.
    Reserved(region::Allocation),
    /// No more address space than is accessible.
    Movable(MmapRaw),
}

// SAFETY: a mapping owns its pages, which belong to no thread.
unsafe impl Send for Mapping {}

impl Mapping {
    /// A mapping that never moves, and can grow to `bytes`.
    pub fn reserved(bytes: usize) -> io::Result<Self> {
        let pages = region::alloc(bytes.max(1), Protection::NONE).map_err(system_error)?;
        Ok(Self { pages: Pages::Reserved(pages), accessible: 0 })
    }

    /// A mapping that may move when it grows.
    pub fn movable() -> io::Result<Self> {
        let accessible = region::page::size();
        Ok(Self { pages: Pages::Movable(MmapMut::map_anon(accessible)?.into()), accessible })
    }

    pub fn base(&self) -> usize {
        match &self.pages {
            Pages::Reserved(pages) => pages.as_ptr::<u8>() as usize,
            Pages::Movable(pages) => pages.as_mut_ptr() as usize,
        }
    }

    /// Makes the first `bytes` accessible, which must be at most `isize::MAX`.
    ///
    /// # Safety
    /// Unless the mapping is reserved, nothing may use the old base afterwards.
    pub unsafe fn grow(&mut self, bytes: usize) -> io::Result<()> {
        let (old, new) = (self.accessible, bytes.next_multiple_of(region::page::size()));
        if new <= old {
            return Ok(());
        }
        let mapped = match &mut self.pages {
            Pages::Reserved(pages) => {
                if new > pages.len() {
                    return Err(io::ErrorKind::OutOfMemory.into());
                }
                let added = pages.as_ptr::<u8>().wrapping_add(old);
                // SAFETY: the range lies in the reservation, and nothing could use it before.
                unsafe { region::protect(added, new - old, Protection::READ_WRITE) }
                    .map_err(system_error)?;
                self.accessible = new;
                pages.len()
            }
            Pages::Movable(pages) => {
                // SAFETY: the mapping is anonymous, and the caller allows it to move.
                let mut remap = |to| unsafe { pages.remap(to, RemapOptions::new().may_move(true)) };
                // Doubling keeps growth in small steps linear, but address space may be short.
                remap(new.max(old * 2)).or_else(|_| remap(new))?;
                self.accessible = pages.len();
                pages.len()
            }
        };
        if old < HUGE_PAGES_FROM && self.accessible >= HUGE_PAGES_FROM {
            // SAFETY: the range is this mapping, and the advice changes no contents. A kernel
            // without huge pages refuses it, which does no harm.
            unsafe { libc::madvise(self.base() as *mut _, mapped, libc::MADV_HUGEPAGE) };
        }
        Ok(())
    }
}

fn system_error(error: region::Error) -> io::Error {
    match error {
        region::Error::SystemCall(code) => io::Error::from_raw_os_error(code),
        other => io::Error::other(other),
    }
}
