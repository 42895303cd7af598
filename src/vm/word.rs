//! What makes a layout the same whatever the width of a pointer.

use std::ops::{Deref, DerefMut};

/// An address or a length in eight bytes. A narrower one is the first bytes, and the rest mean nothing.
///
/// So the host's offsets in a structure of these are every target's, and it can compile for any of them.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(8))]
pub struct Word<T = usize>(pub T);

impl<T> Deref for Word<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Word<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// A guest's number as a size or an index. What does not fit is as much too large as the largest that does.
#[inline(always)]
pub fn saturating_usize(number: u64) -> usize {
    number.try_into().unwrap_or(usize::MAX)
}
