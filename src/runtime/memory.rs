//! Linear memories, shared or not.
//!
//! A memory keeps the [`Extent`] in each context that uses it up to date. One that several threads
//! have never moves and its length only rises, so each one's view of it is always safe to use.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::host::{by_address_space, signals};
use super::mapping::Shape;
use super::mirror::{Mirror, Mirrors};
use super::pool::{Lease, Start};
use super::wait::Waiters;
use super::{Budget, EngineCore, Failure, Growth, MemoryType, Resource, Trap, lock};
use crate::vm::{Extent, MEMORY_GUARD_BYTES, Word, saturating_usize};

/// Only a 64-bit process has guarded memories.
const GUARDED_RESERVATION: usize = by_address_space(4 << 30, 0);

/// A shared memory reserves its maximum size, but it may declare more than a process has.
const MAX_SHARED_RESERVATION: usize = by_address_space(16 << 30, 512 << 20);

pub struct LinearMemory {
    ty: MemoryType,
    /// The inaccessible bytes past all that an index reaches: 4 GiB, or with 64 bits the length.
    guard: usize,
    extent: Extent,
    place: Mutex<Place>,
    pub(super) waiters: Waiters,
}

/// Where the bytes are, and who is told when that changes.
struct Place {
    mapping: Lease,
    copies: Mirrors<Extent>,
}

impl LinearMemory {
    /// `ty` must be valid, and an image must be for a memory of that type.
    pub fn new(
        ty: MemoryType,
        start: Start<'_>,
        engine: &EngineCore,
        budget: &mut Budget,
    ) -> Result<Self, Failure> {
        let mut guard = 0;
        if engine.settings.has_guard(&ty.info()) {
            signals::install_handler();
            guard = MEMORY_GUARD_BYTES as usize;
        }
        let room = match engine.settings.is_guarded(&ty.info()) {
            true => Some(GUARDED_RESERVATION),
            false => (ty.is_shared())
                .then(|| bytes_in(&ty, Self::maximum_pages(&ty)).min(MAX_SHARED_RESERVATION)),
        };
        let shape = Shape { room, guard, is_shared: ty.is_shared() };
        let (mapping, bytes) = Self::add_pages(&ty, (0, ty.minimum()), budget, |bytes| {
            let mapping = engine.pool.lease(shape, bytes, start).map_err(|error| {
                let wanted = (room.unwrap_or(0).max(bytes) + guard) as u64;
                let error = if guard > 0 { suggest_explicit_checks(error) } else { error };
                Failure::OutOfMemory(wanted, error)
            })?;
            Ok((mapping, bytes))
        })?;
        Ok(Self {
            ty,
            guard,
            extent: Extent { base: Word(mapping.base().into()), length: Word(bytes.into()) },
            place: Mutex::new(Place { mapping, copies: Mirrors::default() }),
            waiters: Waiters::default(),
        })
    }

    /// Runs `allocate` on the new size in bytes, if the memory may have `delta` more pages.
    fn add_pages<T>(
        ty: &MemoryType,
        (old, delta): (u64, u64),
        budget: &mut Budget,
        allocate: impl FnOnce(usize) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let desired = bytes_in(ty, old.saturating_add(delta));
        let growth = Growth {
            resource: Resource::Memory,
            current: bytes_in(ty, old),
            desired,
            maximum: ty.maximum().map(|pages| bytes_in(ty, pages)),
            fits_type: delta <= Self::maximum_pages(ty) - old,
        };
        budget.grow(growth, || match isize::try_from(desired) {
            Ok(_) => allocate(desired),
            Err(_) => Err(Failure::out_of_memory(
                old.saturating_add(delta).saturating_mul(ty.page_size()),
            )),
        })
    }

    /// The most pages that the type's addresses reach and `memory.size` can report.
    pub fn addressable_pages(ty: &MemoryType) -> u64 {
        let largest = if ty.is_64() { u64::MAX } else { u32::MAX.into() };
        (largest >> ty.page_size_log2()).saturating_add(1).min(largest)
    }

    fn maximum_pages(ty: &MemoryType) -> u64 {
        ty.maximum().unwrap_or(Self::addressable_pages(ty))
    }

    /// The type, with the current size as its minimum.
    pub fn ty(&self) -> MemoryType {
        self.ty.clone().with_minimum(self.pages())
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        self.ty.is_shared()
    }

    #[inline]
    pub fn bytes(&self) -> *mut [u8] {
        let Extent { base, length } = &self.extent;
        std::ptr::slice_from_raw_parts_mut(base.load(Relaxed) as *mut u8, length.load(SeqCst))
    }

    pub fn pages(&self) -> u64 {
        self.extent.length.load(SeqCst) as u64 >> self.ty.page_size_log2()
    }

    /// Whether a fault at `address` can be an access that missed this memory. Takes no lock.
    pub fn guards(&self, address: usize) -> bool {
        let Extent { base, length } = &self.extent;
        let reach = if self.ty.is_64() { length.load(SeqCst) } else { GUARDED_RESERVATION };
        self.guard > 0 && address.wrapping_sub(base.load(Relaxed)) < reach + self.guard
    }

    /// The place of an atomic access of `size` bytes.
    pub(super) fn atomic(&self, address: u64, size: u64) -> Result<*mut u8, Trap> {
        if !address.is_multiple_of(size) {
            return Err(Trap::UnalignedAtomic);
        }
        self.extent.bytes(address, size).ok_or(Trap::MemoryOutOfBounds)
    }

    /// `memory.atomic.notify`.
    pub fn notify(&self, address: u64, count: u32) -> Result<u32, Trap> {
        Ok(self.waiters.notify(self.atomic(address, 4)? as usize, count))
    }

    /// Adds `delta` pages, and returns the old number. That waits for another thread's growth to
    /// reach every context, so even with no pages to add it gives a size that all threads can use.
    ///
    /// # Safety
    /// Unless the memory is shared, none of its bytes may be borrowed: it can move.
    pub unsafe fn grow(&self, delta: u64, budget: &mut Budget) -> Result<u64, Failure> {
        let mut place = lock(&self.place);
        let old_pages = self.pages();
        if delta == 0 {
            return Ok(old_pages);
        }
        Self::add_pages(&self.ty, (old_pages, delta), budget, |bytes| {
            // SAFETY: a shared memory's mapping is reserved, and the caller answers for the others.
            unsafe { place.mapping.grow(bytes) }
                .map_err(|error| Failure::OutOfMemory(bytes as u64, error))?;
            self.publish(&place, bytes);
            Ok(())
        })?;
        Ok(old_pages)
    }

    /// Moves the contents to new pages, and returns the old ones.
    ///
    /// # Safety
    /// No other thread may have the memory, and the old pages must outlast every borrow of them.
    pub(super) unsafe fn move_to_copy(&self) -> io::Result<Lease> {
        let mut place = lock(&self.place);
        // SAFETY: nothing writes the memory meanwhile.
        let copy = unsafe { place.mapping.duplicate() }?;
        let old = std::mem::replace(&mut place.mapping, copy);
        self.publish(&place, self.bytes().len());
        Ok(old)
    }

    fn publish(&self, place: &Place, bytes: usize) {
        let base = place.mapping.base();
        place.copies.update(|copy| copy.set(base, bytes));
        // Last, so that every guest can use a size that the host has seen.
        self.extent.set(base, bytes);
    }

    /// Keeps a context's copy equal to the memory's extent.
    pub(super) fn attach(&self, mirror: Mirror<Extent>) {
        let mut place = lock(&self.place);
        place.copies.add(mirror, |copy| copy.set(self.bytes().addr(), self.bytes().len()));
    }
}

impl Extent {
    pub(super) fn set(&self, base: usize, length: usize) {
        self.base.store(base, Relaxed);
        self.length.store(length, SeqCst);
    }

    /// The address of `length` bytes at `start` of a memory, if they are all within it.
    #[inline]
    pub fn bytes(&self, start: u64, length: u64) -> Option<*mut u8> {
        let fits = start.checked_add(length)? <= self.length.load(SeqCst) as u64;
        fits.then(|| (self.base.load(Relaxed) + start as usize) as *mut u8)
    }
}

/// It saturates.
fn bytes_in(ty: &MemoryType, pages: u64) -> usize {
    saturating_usize(pages.saturating_mul(ty.page_size()))
}

fn suggest_explicit_checks(error: io::Error) -> io::Error {
    let advice = "a memory needs that much address space unless bounds checks are explicit";
    io::Error::new(error.kind(), format!("{error}; {advice}"))
}
