//! What an engine keeps from one instance for the next: reservations, tables and stacks.
//!
//! A reservation is cleared before it is kept. One that holds a module's [`Image`] is used for no
//! other module, and goes when the image does.

use std::io;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use super::host::by_address_space;
use super::image::Image;
use super::lock;
use super::mapping::{Mapping, Shape};

/// How many things of each kind are kept. It need only cover the swings in how many are in use.
const SPARES: usize = 64;

/// Up to this size, zeroing a memory costs less than a system call and the page
/// faults that follow it.
pub const ZEROED_IN_PLACE_BYTES: usize = 256 << 10;

/// A larger memory could keep megabytes of page tables.
const LARGEST_SPARE_BYTES: usize = 256 << 20;

/// The spares must leave most of the address space free.
const LARGEST_SPARE_SPAN: usize = by_address_space(1 << 40, 2 << 20);

/// Things that are not in use, the latest last.
pub struct Spares<T>(Mutex<Vec<T>>);

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Spares<T> {
    /// The latest that fits, which is the likeliest to be in the cache.
    pub fn take(&self, fits: impl Fn(&T) -> bool) -> Option<T> {
        let mut spares = lock(&self.0);
        spares.iter().rposition(fits).map(|place| spares.remove(place))
    }

    pub fn put(&self, spare: T) {
        let mut spares = lock(&self.0);
        let oldest = (spares.len() == SPARES).then(|| spares.remove(0));
        spares.push(spare);
        drop((spares, oldest));
    }

    fn discard(&self, is_useless: impl Fn(&T) -> bool) {
        let useless: Vec<_> = lock(&self.0).extract_if(.., |spare| is_useless(spare)).collect();
        drop(useless);
    }
}

#[derive(Default)]
pub struct Pool {
    reservations: Spares<Reservation>,
    /// Each is all zeros.
    pub tables: Spares<Vec<u64>>,
    #[cfg(feature = "async")]
    pub stacks: Spares<corosensei::stack::DefaultStack>,
}

struct Reservation {
    mapping: Mapping,
    /// The address of the [`Image`] that it holds, or zero.
    image: usize,
}

/// What a new memory starts as.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// Zeros, for a guest that may well run for long. A large one gets huge pages at once.
    First,
    /// For another instance of a module. It gets huge pages only when it grows, since clearing one
    /// takes longer than many such guests do.
    Again(Option<&'a Arc<Image>>),
}

/// A mapping that goes back to its pool.
pub struct Lease {
    mapping: ManuallyDrop<Mapping>,
    image: Option<Arc<Image>>,
    pool: Arc<Pool>,
}

fn address_of(image: Option<&Arc<Image>>) -> usize {
    image.map_or(0, |image| Arc::as_ptr(image).addr())
}

impl Pool {
    /// A mapping of `bytes`, which must be at most `isize::MAX`. An image must be for such a one.
    pub fn lease(
        self: &Arc<Self>,
        shape: Shape,
        bytes: usize,
        start: Start<'_>,
    ) -> io::Result<Lease> {
        let image = if let Start::Again(image) = start { image } else { None };
        let (wanted, spares) = (address_of(image), &self.reservations);
        let fits =
            |spare: &Reservation, image| spare.image == image && spare.mapping.shape() == shape;
        let spare = spares
            .take(|spare| fits(spare, wanted) && spare.mapping.accessible() == bytes)
            .or_else(|| spares.take(|spare| fits(spare, wanted) || fits(spare, 0)));
        let Reservation { mut mapping, image: held } = match spare {
            Some(spare) => spare,
            None => Reservation { mapping: self.map(shape)?, image: 0 },
        };
        // SAFETY: nothing uses the mapping, and it is zero but for an image, which fits in `bytes`.
        unsafe {
            mapping.resize(bytes)?;
            match image {
                Some(image) if held != wanted => mapping.overlay(image.range(), image.file())?,
                None if matches!(start, Start::First) => mapping.grow(bytes)?,
                _ => {}
            }
        }
        Ok(Lease { mapping: ManuallyDrop::new(mapping), image: image.cloned(), pool: self.clone() })
    }

    /// The spares must not use up address space that a memory needs.
    fn map(&self, shape: Shape) -> io::Result<Mapping> {
        Mapping::new(shape).or_else(|_| {
            self.reservations.discard(|_| true);
            Mapping::new(shape)
        })
    }

    pub(super) fn forget(&self, image: &Image) {
        self.reservations.discard(|spare| spare.image == std::ptr::from_ref(image).addr());
    }
}

impl Lease {
    /// # Safety
    /// As for [`Mapping::duplicate`].
    pub unsafe fn duplicate(&self) -> io::Result<Self> {
        // SAFETY: the caller's promise.
        let mapping = ManuallyDrop::new(unsafe { self.mapping.duplicate() }?);
        Ok(Self { mapping, image: None, pool: self.pool.clone() })
    }
}

impl Deref for Lease {
    type Target = Mapping;

    fn deref(&self) -> &Mapping {
        &self.mapping
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Mapping {
        &mut self.mapping
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // SAFETY: the field is not used again, and the memory that used the pages is gone.
        unsafe {
            let mut mapping = ManuallyDrop::take(&mut self.mapping);
            let is_large =
                mapping.accessible() > LARGEST_SPARE_BYTES || mapping.span() > LARGEST_SPARE_SPAN;
            if is_large || mapping.has_huge_pages() {
                return;
            } else if self.image.is_none() && mapping.accessible() <= ZEROED_IN_PLACE_BYTES {
                mapping.zero_pages();
            } else if mapping.discard_pages().is_err() {
                return;
            }
            let image = address_of(self.image.as_ref());
            self.pool.reservations.put(Reservation { mapping, image });
        }
    }
}
