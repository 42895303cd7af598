//! Cheney's algorithm: copies what the roots lead to, breadth first, with the copies as the queue.
//!
//! It works in steps of bounded length. So a large object at first gets only its place and its first
//! bytes, and the rest is copied, piece by piece, when the scan reaches it.

use std::ptr;

use super::Object;
use super::space::SLACK_BYTES;
use crate::runtime::TypeRegistry;

/// Set in the header of an object that has been copied; no type's number has this bit. The rest of
/// the header is the copy's address with its halves swapped, which leaves the bit free.
const FORWARDED: u64 = 1 << 31;

/// An object up to this size is copied as soon as it is found.
const SMALL_BYTES: usize = 256;

/// About how much of the copies one step scans.
const STEP_BYTES: usize = 8 << 10;

/// Where the unfinished copy of a large object notes the original: past an exception's tag, which
/// the host may read meanwhile.
const ORIGINAL_OFFSET: usize = 16;

pub struct Copier {
    start: usize,
    /// The first copy whose references have not all been followed.
    scanned: usize,
    /// If that is a large one that has been begun: its original, and the bytes that are done.
    begun: Option<(usize, usize)>,
    /// Where the next copy goes.
    end: usize,
}

impl Copier {
    /// # Safety
    /// `start` must begin an empty space with room for every object of the heap, and the copier must
    /// be given the registry of their types.
    pub unsafe fn new(start: usize) -> Self {
        Self { start, scanned: start, begun: None, end: start }
    }

    pub fn copied_bytes(&self) -> usize {
        self.end - self.start
    }

    /// Points a root at the copy of its object.
    ///
    /// # Safety
    /// The root must hold a reference from before this collection, or one to a copy.
    pub unsafe fn root(&mut self, types: &TypeRegistry, slot: &mut u64) {
        if !(self.start..self.end).contains(&(*slot as usize)) {
            self.forward(types, slot);
        }
    }

    /// Copies some of what the copies lead to. Returns false if nothing was left.
    pub fn scan_some(&mut self, types: &TypeRegistry) -> bool {
        let (first, mut next) = (self.scanned, self.scanned);
        while next < self.end.min(first + STEP_BYTES) {
            // SAFETY: the copies lie end to end.
            let object = unsafe { Object::at(next) };
            let size = object.size(types);
            if size <= SMALL_BYTES {
                object.visit_references(types, |slot| self.forward(types, slot));
            } else if !self.continue_large(types, object, size) {
                break;
            }
            next += size;
        }
        self.scanned = next;
        first < self.end
    }

    /// Copies and scans the next piece of a large object. Returns whether that was the last.
    #[inline(never)]
    fn continue_large(&mut self, types: &TypeRegistry, copy: Object, size: usize) -> bool {
        let to = copy.bits() as *mut u8;
        // SAFETY: `forward` noted the original, which is as large and has lost only its header.
        let piece = unsafe {
            let noted = || (to.add(ORIGINAL_OFFSET).cast::<usize>().read(), size_of::<u64>());
            let (original, done) = self.begun.take().unwrap_or_else(noted);
            let piece = done..size.min(done + STEP_BYTES);
            to.add(done).copy_from_nonoverlapping((original + done) as *const u8, piece.len());
            self.begun = (piece.end < size).then_some((original, piece.end));
            piece
        };
        copy.visit_references_in(types, piece, |slot| self.forward(types, slot));
        self.begun.is_none()
    }

    #[inline(always)]
    fn forward(&mut self, types: &TypeRegistry, slot: &mut u64) {
        // SAFETY: the slot holds a reference from before this collection.
        let Some(object) = (unsafe { Object::from_bits(*slot) }) else { return };
        *slot = forwarded(object).unwrap_or_else(|| {
            let (from, to, size) = (*slot as *mut u8, self.end as *mut u8, object.size(types));
            // SAFETY: the new space has room for the object, both spaces have slack, and the next
            // copy overwrites the excess. The original's header is not read as such again.
            unsafe {
                // Most objects are small, and a copy of a constant size needs no call.
                ptr::copy_nonoverlapping(from, to, SLACK_BYTES);
                if size > SMALL_BYTES {
                    to.add(ORIGINAL_OFFSET).cast::<usize>().write(from as usize);
                } else if size > SLACK_BYTES {
                    ptr::copy_nonoverlapping(from, to, size);
                }
                from.cast::<u64>().write((to as u64).rotate_left(32) | FORWARDED);
            }
            self.end += size;
            to as u64
        });
    }
}

/// The reference to an object's copy, if the collection that is under way has made one.
#[inline]
pub fn forwarded(original: Object) -> Option<u64> {
    // SAFETY: every object starts with an aligned header of eight bytes.
    let header = unsafe { (original.bits() as *const u64).read() };
    (header & FORWARDED != 0).then(|| (header ^ FORWARDED).rotate_right(32))
}
