//! A stretch of pages that holds objects end to end.

use std::io;
use std::ops::Range;

use memmap2::{Advice, MmapOptions, MmapRaw, RemapOptions, UncheckedAdvice};

/// This many bytes can be read or written at any object, however small and wherever it lies.
pub const SLACK_BYTES: usize = 32;

/// A heap that has outgrown this many bytes asks for huge pages. A smaller one may never be filled.
const HUGE_PAGES_BEYOND: usize = 8 << 20;

pub struct Space {
    pages: MmapRaw,
    /// The bytes that hold objects.
    pub used: usize,
    /// The bytes that may have pages behind them.
    touched: usize,
}

impl Space {
    pub fn new() -> io::Result<Self> {
        let pages = MmapOptions::new().len(region::page::size()).no_reserve_swap().map_anon()?;
        Ok(Self { pages: pages.into(), used: 0, touched: 0 })
    }

    pub fn base(&self) -> usize {
        self.pages.as_mut_ptr() as usize
    }

    /// The addresses that hold objects.
    pub fn objects(&self) -> Range<usize> {
        self.base()..self.base() + self.used
    }

    /// Forgets the objects. With `poison`, a reference that still leads here meets no valid type.
    pub fn clear(&mut self, poison: bool) {
        if poison {
            // SAFETY: the range is within the mapping, and nothing may refer to it any more.
            unsafe { self.pages.as_mut_ptr().write_bytes(0x5a, self.used) };
        }
        self.touched = self.touched.max(std::mem::take(&mut self.used));
    }

    /// Gives an empty space room for `bytes`. It keeps its pages, since fresh ones are slow.
    pub fn reserve(&mut self, bytes: usize) -> io::Result<()> {
        assert_eq!(self.used, 0);
        if bytes + SLACK_BYTES > self.pages.len() {
            let length = (bytes + SLACK_BYTES).next_power_of_two();
            // SAFETY: the mapping is anonymous, and holds nothing that anything refers to.
            unsafe { self.pages.remap(length, RemapOptions::new().may_move(true)) }?;
            if length > HUGE_PAGES_BEYOND {
                // Only advice: a kernel without huge pages refuses it, and small ones do as well.
                _ = self.pages.advise(Advice::HugePage);
            }
        }
        Ok(())
    }

    /// Gives the pages beyond the first `bytes` back to the system.
    pub fn release_beyond(&mut self, bytes: usize) {
        let kept = bytes.max(self.used).next_multiple_of(region::page::size());
        if self.touched > kept {
            let length = std::mem::replace(&mut self.touched, kept) - kept;
            // SAFETY: the range holds no object. If the kernel refuses, the pages just stay.
            _ = unsafe {
                self.pages.unchecked_advise_range(UncheckedAdvice::DontNeed, kept, length)
            };
        }
    }
}
