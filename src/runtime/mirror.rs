//! An instance's context as memory, and the copies that it holds of values that change elsewhere.
//!
//! Generated code finds the stack limit and each memory's and table's extent in its own context.
//! Whatever owns such a value keeps [`Mirrors`] of it, which may outlive the contexts.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::vm::{Extent, RawValue};

#[derive(Default)]
#[repr(transparent)]
struct Word(UnsafeCell<RawValue>);

// SAFETY: another thread reaches a context only through a mirror, which is made of atomics.
unsafe impl Sync for Word {}

/// The bytes of a context, zero at first.
pub struct ContextBytes(Arc<[Word]>);

impl ContextBytes {
    pub fn new(size: u32) -> Self {
        let words = (size as usize).div_ceil(size_of::<RawValue>());
        Self((0..words).map(|_| Word::default()).collect())
    }

    #[inline]
    pub fn at<T>(&self, offset: u32) -> *mut T {
        self.0.as_ptr().cast_mut().wrapping_byte_add(offset as usize).cast()
    }

    /// # Safety
    /// The context must have a `T` at `offset`, which from now on is written only as such.
    pub unsafe fn mirror<T: Atomics>(&self, offset: u32) -> Mirror<T> {
        Mirror { context: Arc::downgrade(&self.0), offset, value: PhantomData }
    }
}

/// Types that threads may share, and for which any bits are valid.
pub trait Atomics: Sync {}
impl Atomics for AtomicUsize {}
impl Atomics for Extent {}

/// The place of one copy.
pub struct Mirror<T> {
    context: Weak<[Word]>,
    offset: u32,
    value: PhantomData<fn(&T)>,
}

impl<T> Mirror<T> {
    fn update(&self, write: impl FnOnce(&T)) {
        if let Some(context) = self.context.upgrade().map(ContextBytes) {
            // SAFETY: `ContextBytes::mirror` was promised that there is a `T` here.
            write(unsafe { &*context.at(self.offset) });
        }
    }
}

pub struct Mirrors<T>(SmallVec<[Mirror<T>; 1]>);

impl<T> Default for Mirrors<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T> Mirrors<T> {
    /// Adds a copy, which `write` gives the present value.
    pub fn add(&mut self, mirror: Mirror<T>, write: impl FnOnce(&T)) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|mirror| mirror.context.strong_count() > 0);
            // Leaving as much room as is in use keeps the sweeps linear in all.
            self.0.reserve(self.0.len());
        }
        mirror.update(write);
        self.0.push(mirror);
    }

    pub fn update(&self, write: impl Fn(&T)) {
        self.0.iter().for_each(|mirror| mirror.update(&write));
    }
}
