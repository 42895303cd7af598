//! Cheney's algorithm: copies what the roots lead to, breadth first, with the copies as the queue.

use std::ptr;

use super::Object;
use super::space::SLACK_BYTES;
use crate::runtime::TypeRegistry;

/// Set in the header of an object that has been copied; no type's number has this bit. The rest of
/// the header is the copy's address with its halves swapped, which leaves the bit free.
const FORWARDED: u64 = 1 << 31;

pub struct Copier<'a> {
    types: &'a TypeRegistry,
    start: usize,
    /// Where the next copy goes.
    end: usize,
}

impl<'a> Copier<'a> {
    /// # Safety
    /// `start` must begin an empty space with room for every object of the heap, whose types are in
    /// `types`. Every root that the copier is given must hold a current reference.
    pub unsafe fn new(types: &'a TypeRegistry, start: usize) -> Self {
        Self { types, start, end: start }
    }

    /// Points a root at the copy of its object. Seeing a root twice does no harm.
    pub fn root(&mut self, slot: &mut u64) {
        if !(self.start..self.end).contains(&(*slot as usize)) {
            self.forward(slot);
        }
    }

    /// Copies everything that the copies lead to, and returns the size of them all.
    pub fn finish(mut self) -> usize {
        let (types, mut scanned) = (self.types, self.start);
        while scanned < self.end {
            // SAFETY: the copies lie end to end.
            let object = unsafe { Object::at(scanned) };
            scanned += object.size(types);
            object.visit_references(types, |slot| self.forward(slot));
        }
        self.end - self.start
    }

    #[inline(always)]
    fn forward(&mut self, slot: &mut u64) {
        // SAFETY: the slot holds a reference from before this collection.
        let Some(object) = (unsafe { Object::from_bits(*slot) }) else { return };
        *slot = forwarded(object).unwrap_or_else(|| {
            let (from, to, size) = (*slot as *mut u8, self.end as *mut u8, object.size(self.types));
            // SAFETY: the new space has room for the object, both spaces have slack, and the next
            // copy overwrites the excess. The original is not read again but for its header.
            unsafe {
                // Most objects are small, and a copy of a constant size needs no call.
                ptr::copy_nonoverlapping(from, to, SLACK_BYTES);
                if size > SLACK_BYTES {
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
