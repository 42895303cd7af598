//! Memory for machine code. No mapping is ever writable and executable at once.
//!
//! A [`CodeMemory`] is one reservation, code cells first, so that everything in it is within reach
//! of a PC-relative operand. An address holds one piece of code for as long as it is mapped: an
//! emulator that has translated it would not notice a write through the other view.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::runtime::host::pages::{Reservation, prefer_huge};
use crate::runtime::host::{WritableView, publish_code};

const HUGE_PAGE: usize = 2 << 20;

pub struct CodeMemory {
    /// First, so that a debugger forgets the code before it is unmapped.
    #[cfg(feature = "debug")]
    pub registration: std::sync::OnceLock<crate::runtime::host::native_debugger::Registration>,
    reservation: Reservation,
    cell_count: usize,
    /// The address of the code.
    start: usize,
    capacity: usize,
    /// The bytes that cursors have taken.
    claimed: AtomicUsize,
    backing: Backing,
}

enum Backing {
    /// Private pages of this size, writable until they are sealed.
    Private { page: usize },
    /// Pages that are executable from the start. Their one cursor has a writable view of them.
    TwoViews,
}

impl CodeMemory {
    /// Memory for code that is all written before any of it runs. Huge pages save most of the page
    /// faults, at the price of rounding the code's size up.
    pub fn sealable(cells: usize, capacity: usize, huge_pages: bool) -> io::Result<Self> {
        let page = if huge_pages { HUGE_PAGE } else { region::page::size() };
        let memory = Self::reserve(cells, capacity, page)?;
        if huge_pages {
            prefer_huge(memory.range());
        }
        Ok(memory)
    }

    /// Sealed memory with a copy of `code`.
    #[cfg(feature = "serialize")]
    pub fn copied(cells: usize, code: &[u8]) -> io::Result<Self> {
        let mut memory = Self::claimed(cells, code.len())?;
        memory.seal(|room, _| room[..code.len()].copy_from_slice(code))?;
        Ok(memory)
    }

    /// Sealed memory whose code is `bytes` of a file, from an offset that must be at a page.
    ///
    /// # Safety
    /// The file must have them, and never change.
    #[cfg(feature = "serialize")]
    pub unsafe fn mapped(
        cells: usize,
        file: &std::fs::File,
        offset: usize,
        bytes: usize,
    ) -> io::Result<Self> {
        use crate::runtime::host::pages::{Access, map_file};
        let memory = Self::claimed(cells, bytes)?;
        // SAFETY: it replaces unused pages of the new reservation.
        unsafe { map_file(memory.range(), Access::Execute, file, offset) }.map(|()| memory)
    }

    /// Memory with room for just so many bytes, which no cursor can have.
    #[cfg(feature = "serialize")]
    fn claimed(cells: usize, bytes: usize) -> io::Result<Self> {
        let page = region::page::size();
        let memory = Self::reserve(cells, bytes.next_multiple_of(page), page)?;
        Ok(Self { claimed: memory.capacity.into(), ..memory })
    }

    fn reserve(cell_count: usize, capacity: usize, page: usize) -> io::Result<Self> {
        let (cell_bytes, capacity) = (cell_count * size_of::<usize>(), capacity - capacity % page);
        let reservation = Reservation::new(cell_bytes + page + capacity)?;
        let start = (reservation.start() + cell_bytes).next_multiple_of(page);
        let (claimed, backing) = (AtomicUsize::new(0), Backing::Private { page });
        Ok(Self {
            #[cfg(feature = "debug")]
            registration: Default::default(),
            reservation,
            cell_count,
            start,
            capacity,
            claimed,
            backing,
        })
    }

    /// The code cells, zero at first.
    ///
    /// # Safety
    /// Once code can run, a cell must hold nothing but its function's code or the lazy stub.
    pub unsafe fn cells(&self) -> &[AtomicUsize] {
        // SAFETY: the reservation starts with room for them, which stays readable and writable.
        unsafe { std::slice::from_raw_parts(self.reservation.start() as *const _, self.cell_count) }
    }

    /// The addresses of the code cells.
    pub fn cell_range(&self) -> Range<usize> {
        let start = self.reservation.start();
        start..start + self.cell_count * size_of::<usize>()
    }

    /// The addresses that can hold code.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.capacity
    }

    pub fn is_appendable(&self) -> bool {
        matches!(self.backing, Backing::TwoViews)
    }

    /// Lets `link` patch the code from the cells, makes it executable and gives the rest back.
    pub fn seal(&mut self, link: impl FnOnce(&mut [u8], &[AtomicUsize])) -> io::Result<()> {
        let Backing::Private { page } = self.backing else {
            unreachable!("appendable memory is executable from the start")
        };
        let length = self.claimed.get_mut().next_multiple_of(page);
        // SAFETY: the range is mapped and still writable, no cursor is left to share it, and none
        // of it can run yet.
        unsafe {
            link(std::slice::from_raw_parts_mut(self.start as *mut u8, length), self.cells())
        };
        self.capacity = length;
        *self.claimed.get_mut() = length;
        if length == 0 {
            return Ok(());
        }

        // SAFETY: the mapping shrinks in place, by pages that nothing refers to, and with no room
        // left to claim, nothing writes to the code again.
        unsafe {
            self.reservation.shorten_to(self.start + length);
            region::protect(self.start as *const u8, length, region::Protection::READ_EXECUTE)
                .map_err(io::Error::other)?;
        }
        publish_code(self.range())
    }
}

/// One thread's chunk of a [`CodeMemory`], filled from the front.
pub struct CodeCursor {
    memory: Arc<CodeMemory>,
    /// The unused part of the chunk, as offsets from the start of the code.
    free: Range<usize>,
    /// The least that it takes at a time.
    step: usize,
    view: Option<WritableView>,
}

impl CodeCursor {
    /// A cursor of a [`sealable`](CodeMemory::sealable) memory.
    pub fn new(memory: Arc<CodeMemory>, step: usize) -> Self {
        assert!(!memory.is_appendable());
        Self { memory, free: 0..0, step, view: None }
    }

    /// The one cursor of a new memory, which takes more code while other threads run what it holds.
    pub fn appendable(cells: usize, capacity: usize) -> io::Result<Self> {
        // The page before the code is the view's to replace.
        let page = region::page::size();
        let mut memory = CodeMemory::reserve(cells, page + capacity, page)?;
        (memory.start, memory.capacity) = (memory.start + page, memory.capacity - page);
        (memory.backing, memory.claimed) = (Backing::TwoViews, memory.capacity.into());
        // SAFETY: these are unused pages of the new reservation.
        let view = Some(unsafe { WritableView::map(memory.range(), 0) }?);
        Ok(Self { free: 0..memory.capacity, step: page, view, memory: memory.into() })
    }

    /// Lets `write` add to an appendable memory, and makes that visible to every core.
    ///
    /// After a fork, the child first takes a copy of the pages. The parent goes on with the old
    /// ones, in which it never changes what the child has seen.
    pub fn append<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        let mut changed_from = self.address();
        if self.view.as_ref().is_some_and(WritableView::is_inherited) {
            // SAFETY: `appendable` set these pages aside, and all their code is kept.
            self.view = Some(unsafe { WritableView::map(self.memory.range(), self.free.start) }?);
            changed_from = self.memory.start;
        }
        let result = write(self);
        publish_code(changed_from..self.address()).map(|()| result)
    }

    pub fn memory(&self) -> &Arc<CodeMemory> {
        &self.memory
    }

    /// Where the next code will run.
    pub fn address(&self) -> usize {
        self.memory.start + self.free.start
    }

    /// The room for the next code.
    pub fn room(&mut self) -> &mut [u8] {
        let base = self.view.as_ref().map_or(self.memory.start as *mut u8, WritableView::start);
        // SAFETY: this cursor alone claimed the range, and nothing runs there yet. The memory is
        // not sealed, since that takes the only reference to it.
        unsafe { std::slice::from_raw_parts_mut(base.add(self.free.start), self.free.len()) }
    }

    /// Keeps the first `size` bytes of the room, and moves on to a multiple of `alignment`.
    pub fn advance(&mut self, size: usize, alignment: usize) {
        self.free.start = (self.free.start + size).next_multiple_of(alignment).min(self.free.end);
    }

    /// Makes the room `bytes` long, or as long as the memory allows. Returns false if it is shorter
    /// than that and could not grow at all.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) -> bool {
        self.free.len() >= bytes || self.claim(bytes)
    }

    #[cold]
    fn claim(&mut self, bytes: usize) -> bool {
        let mut room = 0..0;
        let extend = |claimed: usize| {
            // When no other cursor came between, the old chunk's rest is not lost.
            let start = if claimed == self.free.end { self.free.start } else { claimed };
            let end = claimed + (start + bytes - claimed).next_multiple_of(self.step);
            room = start..end.min(self.memory.capacity);
            (room.len() > self.free.len()).then_some(room.end)
        };
        let has_grown = self.memory.claimed.fetch_update(Relaxed, Relaxed, extend).is_ok();
        if has_grown {
            self.free = room;
        }
        has_grown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn protection_at(address: usize) -> region::Protection {
        region::query(address as *const u8).unwrap().protection()
    }

    #[test]
    fn sealed_code_is_executable_and_takes_no_more() {
        let mut memory = Arc::new(CodeMemory::sealable(3, 1 << 20, false).unwrap());
        let mut cursor = CodeCursor::new(memory.clone(), 4096);
        assert!(cursor.reserve(10));
        cursor.room()[0] = 7;
        let address = cursor.address();
        assert_eq!(protection_at(address), region::Protection::READ_WRITE);
        drop(cursor);
        Arc::get_mut(&mut memory).unwrap().seal(|code, _| assert_eq!(code[0], 7)).unwrap();
        assert_eq!(protection_at(address), region::Protection::READ_EXECUTE);
        assert!(!CodeCursor::new(memory, 4096).reserve(1));
    }

    #[test]
    fn appended_code_is_written_through_another_address() {
        let mut cursor = CodeCursor::appendable(3, 1 << 20).unwrap();
        assert!(cursor.reserve(10));
        cursor.room()[0] = 7;
        assert_eq!(protection_at(cursor.address()), region::Protection::READ_EXECUTE);
        assert_eq!(protection_at(cursor.room().as_ptr().addr()), region::Protection::READ_WRITE);
        // SAFETY: the address is readable, as just checked.
        assert_eq!(unsafe { (cursor.address() as *const u8).read_volatile() }, 7);
    }

    #[test]
    fn cursors_never_share_room() {
        let memory = Arc::new(CodeMemory::sealable(0, 4 << 16, false).unwrap());
        let mut first = CodeCursor::new(memory.clone(), 1 << 16);
        let mut second = CodeCursor::new(memory.clone(), 1 << 16);
        assert!(first.reserve(1) && second.reserve(1) && second.reserve((1 << 16) - 1));
        assert_eq!(second.address(), first.address() + (1 << 16));
        assert!(first.reserve(2 << 16));
        assert_eq!(first.address(), second.address() + (1 << 16));
        assert!(!second.reserve(2 << 16));
    }

    #[test]
    fn a_lone_cursor_can_use_the_whole_memory() {
        let memory = CodeMemory::sealable(0, 5 << 16, false).unwrap();
        let mut cursor = CodeCursor::new(memory.into(), 1 << 16);
        assert!(cursor.reserve(1));
        cursor.advance(10, 16);
        assert!(cursor.reserve(3 << 16) && cursor.reserve(6 << 16));
        assert_eq!(cursor.room().len(), (5 << 16) - 16);
        assert!(!cursor.reserve(6 << 16));
    }
}
