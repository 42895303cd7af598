//! A host's own rules for how far a store may grow.

use std::ptr::NonNull;

use super::context::Access;
use super::{AsContext, Error, Result, Store};
use crate::runtime::{Counts, Failure, Growth, Limiter, Resource};

const DEFAULT_COUNT: usize = 10_000;

/// Is asked before a memory or a table is made or grown. The [`StoreLimits`](crate::StoreLimits)
/// apply as well.
///
/// `Ok(false)` makes `memory.grow` or `table.grow` give -1, and anything else fail with
/// [`Limit::Limiter`](crate::Limit::Limiter). An error ends the call.
///
/// ```
/// # use updraft::*;
/// struct Quota(usize);
///
/// impl ResourceLimiter for Quota {
///     fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
///         Ok(self.0.checked_sub(desired - current).map(|left| self.0 = left).is_some())
///     }
///
///     fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> Result<bool> {
///         Ok(desired <= 1000)
///     }
/// }
///
/// let mut store = Store::new(&Engine::default(), Quota(3 << 16));
/// store.limiter(|quota| quota);
/// let memory = Memory::new(&mut store, MemoryType::new(2, None))?;
/// assert!(memory.grow(&mut store, 2).is_err());
/// # Ok::<(), Error>(())
/// ```
pub trait ResourceLimiter {
    /// Whether a memory may go from `current` to `desired` bytes. `maximum` is its type's.
    ///
    /// The garbage-collected heap asks too, with no maximum. For it, an error or a panic counts as a
    /// refusal, and a refusal as a full heap. It does not say when it shrinks.
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool>;

    /// Hears why a growth that it allowed did not happen. An error ends the call.
    fn memory_grow_failed(&mut self, error: Error) -> Result<()> {
        drop(error);
        Ok(())
    }

    /// As [`Self::memory_growing`], in elements.
    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool>;

    /// As [`Self::memory_grow_failed`].
    fn table_grow_failed(&mut self, error: Error) -> Result<()> {
        drop(error);
        Ok(())
    }

    /// The most instances that the store may have.
    fn instances(&self) -> usize {
        DEFAULT_COUNT
    }

    /// The most tables that the store may have after an instantiation.
    fn tables(&self) -> usize {
        DEFAULT_COUNT
    }

    /// The most memories that the store may have after an instantiation.
    fn memories(&self) -> usize {
        DEFAULT_COUNT
    }
}

impl<T> Store<T> {
    /// Has the store ask a part of its data before each growth from now on.
    pub fn limiter(
        &mut self,
        find: impl (FnMut(&mut T) -> &mut dyn ResourceLimiter) + Send + Sync + 'static,
    ) {
        // SAFETY: the pointer is to a live store.
        let data =
            unsafe { NonNull::new_unchecked(&raw mut (*self.store_pointer().as_ptr()).data) };
        self.core_mut().set_limiter(Box::new(InData { data, find }));
    }
}

struct InData<T, F> {
    data: NonNull<T>,
    find: F,
}

impl<T, F: FnMut(&mut T) -> &mut dyn ResourceLimiter> InData<T, F> {
    fn get(&mut self) -> &mut dyn ResourceLimiter {
        // SAFETY: the data lies beside the store that asks. Whatever grows has the whole store to
        // itself, and does not use the data.
        (self.find)(unsafe { self.data.as_mut() })
    }
}

impl<T, F: FnMut(&mut T) -> &mut dyn ResourceLimiter> Limiter for InData<T, F> {
    fn allows(&mut self, growth: Growth) -> Result<bool, Failure> {
        let Growth { resource, current, desired, maximum, .. } = growth;
        match resource {
            Resource::Memory => self.get().memory_growing(current, desired, maximum),
            Resource::Table => self.get().table_growing(current, desired, maximum),
        }
        .map_err(Error::into_opaque_failure)
    }

    fn failed(&mut self, resource: Resource, failure: Failure) -> Result<(), Failure> {
        match resource {
            Resource::Memory => self.get().memory_grow_failed(failure.into()),
            Resource::Table => self.get().table_grow_failed(failure.into()),
        }
        .map_err(Error::into_opaque_failure)
    }

    fn most(&mut self) -> Counts {
        let limiter = self.get();
        let (instances, memories) = (limiter.instances(), limiter.memories());
        Counts { instances, memories, tables: limiter.tables() }
    }
}
