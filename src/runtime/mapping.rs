//! The pages behind a linear memory. They read as zero until they are written.

use std::ops::Range;
use std::{io, slice};

use memmap2::{MmapMut, MmapRaw, RemapOptions};
use region::Protection;

/// From this size on, a memory asks for transparent huge pages. In a smaller one, clearing 2 MiB
/// for a single touched byte costs more than the page faults that it saves.
const HUGE_PAGES_FROM: usize = 2 * HUGE_PAGE;
const HUGE_PAGE: usize = 2 << 20;

pub struct Mapping {
    pages: Pages,
    /// How many bytes can be read and written: whole pages of the system.
    accessible: usize,
    /// How many bytes past those, at least, fault.
    guard: usize,
    /// Whether a guest can be running on it while it grows.
    is_shared: bool,
}

enum Pages {
    /// Address space in which everything past the accessible bytes faults.
    Reserved(region::Allocation),
    /// Address space that grows with the accessible bytes.
    Movable(MmapRaw),
}

// SAFETY: a mapping owns its pages, which belong to no thread.
unsafe impl Send for Mapping {}

impl Mapping {
    /// A mapping that never moves, and can grow to `bytes`.
    pub fn reserved(bytes: usize, guard: usize, is_shared: bool) -> io::Result<Self> {
        let pages =
            region::alloc((bytes + guard).max(1), Protection::NONE).map_err(system_error)?;
        Ok(Self { pages: Pages::Reserved(pages), accessible: 0, guard, is_shared })
    }

    /// A mapping that may move when it grows.
    pub fn movable(guard: usize) -> io::Result<Self> {
        let pages: MmapRaw = MmapMut::map_anon(guard.max(region::page::size()))?.into();
        // SAFETY: nothing has seen the pages.
        unsafe { protect(addresses(&pages), Protection::NONE) }?;
        Ok(Self { pages: Pages::Movable(pages), accessible: 0, guard, is_shared: false })
    }

    /// Another mapping with the same room and contents.
    ///
    /// # Safety
    /// Nothing may write to this one meanwhile.
    pub unsafe fn duplicate(&self) -> io::Result<Self> {
        let mut copy = match &self.pages {
            Pages::Reserved(pages) => {
                Self::reserved(pages.len() - self.guard, self.guard, self.is_shared)?
            }
            Pages::Movable(_) => Self::movable(self.guard)?,
        };
        // SAFETY: nothing has seen the copy's base, and both then have these bytes accessible.
        let (to, from) = unsafe {
            copy.grow(self.accessible)?;
            (
                slice::from_raw_parts_mut(copy.base() as *mut u8, self.accessible),
                slice::from_raw_parts(self.base() as *const u8, self.accessible),
            )
        };
        // Pages that were never written stay without memory behind them.
        let pages = to.chunks_mut(region::page::size()).zip(from.chunks(region::page::size()));
        pages.filter(|(to, from)| to != from).for_each(|(to, from)| to.copy_from_slice(from));
        Ok(copy)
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
                if new > pages.len() - self.guard {
                    return Err(io::ErrorKind::OutOfMemory.into());
                }
                let reservation = pages.as_range();
                let added = reservation.start + old..reservation.start + new;
                // The huge page in which the memory now ends.
                let last = added.end / HUGE_PAGE * HUGE_PAGE..added.end.next_multiple_of(HUGE_PAGE);
                let prefault = !self.is_shared
                    && old >= HUGE_PAGES_FROM
                    && added.contains(&last.start)
                    && last.end <= reservation.end;
                // SAFETY: both ranges lie in the reservation, past the bytes in use.
                unsafe {
                    if prefault {
                        prefault_huge_page(last)?;
                    }
                    protect(added, Protection::READ_WRITE)?;
                }
                pages.len()
            }
            Pages::Movable(pages) => {
                // SAFETY: the caller allows the mapping to move, and no guest runs on it meanwhile.
                unsafe {
                    if new + self.guard > pages.len() {
                        lengthen(pages, old, new + self.guard)?;
                    }
                    let start = addresses(pages).start;
                    protect(start + old..start + new, Protection::READ_WRITE)?;
                }
                pages.len()
            }
        };
        self.accessible = new;
        if old < HUGE_PAGES_FROM && new >= HUGE_PAGES_FROM {
            // SAFETY: the range is this mapping, and the advice changes no contents. A kernel
            // without huge pages refuses it, which does no harm.
            unsafe { libc::madvise(self.base() as *mut _, mapped, libc::MADV_HUGEPAGE) };
        }
        Ok(())
    }
}

fn addresses(pages: &MmapRaw) -> Range<usize> {
    pages.as_ptr().addr()..pages.as_ptr().addr() + pages.len()
}

/// Lengthens a mapping whose first `accessible` bytes are the only accessible ones, and keeps that so.
///
/// # Safety
/// Nothing may use the mapping meanwhile, nor its old address afterwards.
unsafe fn lengthen(pages: &mut MmapRaw, accessible: usize, length: usize) -> io::Result<()> {
    let rest = |pages: &MmapRaw| addresses(pages).start + accessible..addresses(pages).end;
    // SAFETY: the mapping is anonymous, and the caller allows it to move.
    unsafe {
        // `mremap` takes only a range with one protection.
        protect(rest(pages), Protection::READ_WRITE)?;
        let doubled = length.max(pages.len() * 2);
        let mut remap = |to| pages.remap(to, RemapOptions::new().may_move(true));
        // Doubling keeps growth in small steps linear, but address space may be short.
        let outcome = remap(doubled).or_else(|_| remap(length));
        // Without its guard, a guest could reach past the mapping.
        protect(rest(pages), Protection::NONE).unwrap_or_else(|_| std::process::abort());
        outcome
    }
}

/// Backs an inaccessible block with a huge page. The kernel gives one only to a block that is all
/// accessible when it is first touched, and a guest's allocator grows its memory in smaller steps
/// than that. Left alone, it would pay for 512 page faults in place of one.
///
/// # Safety
/// The block must be unused, and no guest may be able to reach it meanwhile.
unsafe fn prefault_huge_page(block: Range<usize>) -> io::Result<()> {
    // SAFETY: the caller vouches for the block, which stays all zeros.
    unsafe {
        protect(block.clone(), Protection::READ_WRITE)?;
        (block.start as *mut u8).write_volatile(0);
        protect(block, Protection::NONE)
    }
}

/// # Safety
/// `range` must be whole pages of a mapping, which nothing uses.
unsafe fn protect(range: Range<usize>, protection: Protection) -> io::Result<()> {
    if range.is_empty() {
        return Ok(());
    }
    // SAFETY: the caller vouches for the range.
    unsafe { region::protect(range.start as *const u8, range.len(), protection) }
        .map_err(system_error)
}

fn system_error(error: region::Error) -> io::Error {
    match error {
        region::Error::SystemCall(code) => io::Error::from_raw_os_error(code),
        other => io::Error::other(other),
    }
}
