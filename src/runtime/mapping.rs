//! The pages behind a linear memory. They read as zero until they are written.

use std::fs::File;
use std::ops::Range;
use std::{io, slice};

use memmap2::{MmapMut, MmapRaw, RemapOptions};
use region::Protection;

use super::host::pages::{self, Access};

/// From this size on, a memory asks for transparent huge pages. In a smaller one, clearing 2 MiB
/// for a single touched byte costs more than the page faults that it saves.
const HUGE_PAGES_FROM: usize = 2 * HUGE_PAGE;
const HUGE_PAGE: usize = 2 << 20;

/// The address space that a memory needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// How far it can grow without moving. With none, it moves when it must.
    pub room: Option<usize>,
    /// How many bytes past the accessible ones, at least, fault.
    pub guard: usize,
    /// Whether a guest can be running on it while it grows.
    pub is_shared: bool,
}

pub struct Mapping {
    pages: Pages,
    shape: Shape,
    /// How many bytes can be read and written: whole pages of the system.
    accessible: usize,
    has_huge_pages: bool,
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
    /// A mapping with no accessible bytes.
    pub fn new(shape: Shape) -> io::Result<Self> {
        let pages = if let Some(room) = shape.room {
            let bytes = (room + shape.guard).max(1);
            Pages::Reserved(region::alloc(bytes, Protection::NONE).map_err(system_error)?)
        } else {
            let pages: MmapRaw = MmapMut::map_anon(shape.guard.max(region::page::size()))?.into();
            // SAFETY: nothing has seen the pages.
            unsafe { protect(addresses(&pages), Protection::NONE) }?;
            Pages::Movable(pages)
        };
        Ok(Self { pages, shape, accessible: 0, has_huge_pages: false })
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn accessible(&self) -> usize {
        self.accessible
    }

    /// How much address space it takes.
    pub fn span(&self) -> usize {
        match &self.pages {
            Pages::Reserved(pages) => pages.len(),
            Pages::Movable(pages) => pages.len(),
        }
    }

    pub fn has_huge_pages(&self) -> bool {
        self.has_huge_pages
    }

    /// Another mapping with the same room and contents.
    ///
    /// # Safety
    /// Nothing may write to this one meanwhile.
    pub unsafe fn duplicate(&self) -> io::Result<Self> {
        let mut copy = Self::new(self.shape)?;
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

    /// As [`resize`](Self::resize), for a memory that is in use or is expected to be.
    ///
    /// # Safety
    /// Unless the mapping is reserved, nothing may use the old base afterwards.
    pub unsafe fn grow(&mut self, bytes: usize) -> io::Result<()> {
        // SAFETY: the caller's promise, and nothing is taken away.
        unsafe { self.resize(bytes.max(self.accessible)) }?;
        if !self.has_huge_pages && self.accessible >= HUGE_PAGES_FROM {
            self.has_huge_pages = true;
            pages::prefer_huge(self.base()..self.base() + self.span());
        }
        Ok(())
    }

    /// Makes the first `bytes` accessible, which must be at most `isize::MAX`, and no others.
    ///
    /// # Safety
    /// As for [`grow`](Self::grow). Any bytes that it takes away must be unused, and zero.
    pub unsafe fn resize(&mut self, bytes: usize) -> io::Result<()> {
        let (old, new) = (self.accessible, bytes.next_multiple_of(region::page::size()));
        // Rounding up has made it more than a slice, or a check in generated code, can take.
        if new > isize::MAX as usize {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let (base, guard) = (self.base(), self.shape.guard);
        match &mut self.pages {
            // SAFETY: the caller's promise.
            _ if new <= old => unsafe { protect(base + new..base + old, Protection::NONE) }?,
            Pages::Reserved(pages) => {
                if new > pages.len() - guard {
                    return Err(io::ErrorKind::OutOfMemory.into());
                }
                let reservation = pages.as_range();
                let added = reservation.start + old..reservation.start + new;
                // The huge page in which the memory now ends.
                let last = added.end / HUGE_PAGE * HUGE_PAGE..added.end.next_multiple_of(HUGE_PAGE);
                let prefault = !self.shape.is_shared
                    && self.has_huge_pages
                    && added.contains(&last.start)
                    && last.end <= reservation.end;
                // SAFETY: both ranges lie in the reservation, past the bytes in use.
                unsafe {
                    if prefault {
                        prefault_huge_page(last)?;
                    }
                    protect(added, Protection::READ_WRITE)?;
                }
            }
            Pages::Movable(pages) => {
                // SAFETY: the caller allows the mapping to move, and no guest runs on it meanwhile.
                unsafe {
                    if new + guard > pages.len() {
                        lengthen(pages, old, new + guard)?;
                    }
                    let start = addresses(pages).start;
                    protect(start + old..start + new, Protection::READ_WRITE)?;
                }
            }
        }
        self.accessible = new;
        Ok(())
    }

    /// Makes `range` a private copy of the same range of a file, made page by page as it is written.
    ///
    /// # Safety
    /// The range must be whole accessible pages of a reserved mapping that nothing uses, and the file
    /// must have them and never change. After an error, the mapping must be dropped.
    pub unsafe fn overlay(&mut self, range: Range<usize>, file: &File) -> io::Result<()> {
        let pages = self.base() + range.start..self.base() + range.end;
        // SAFETY: the caller's promise.
        unsafe { pages::map_file(pages, Access::Write, file, range.start) }
    }

    /// Undoes every write by giving the pages back, which leaves zeros and any overlay.
    ///
    /// # Safety
    /// Nothing may use the mapping.
    pub unsafe fn discard_pages(&mut self) -> io::Result<()> {
        // SAFETY: the range is in this mapping, which is private.
        unsafe { pages::discard(self.base()..self.base() + self.accessible) }
    }

    /// Makes every byte zero, with no system call.
    ///
    /// # Safety
    /// Nothing may use the mapping.
    pub unsafe fn zero_pages(&mut self) {
        // SAFETY: these bytes are accessible, and ours alone.
        unsafe { (self.base() as *mut u8).write_bytes(0, self.accessible) };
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
        let doubled = length.max(pages.len() * 2).min(isize::MAX as usize);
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
