//! What a store may use, and the account of what it has used.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Limiter;

/// Caps on what the guests of a [`Store`](crate::Store) may use.
///
/// Past one, creating or growing something from the host fails with
/// [`ErrorKind::Limit`](crate::ErrorKind::Limit), and `memory.grow` and `table.grow` give -1.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// let mut store = Store::new(&engine, ());
/// store.set_limits(StoreLimits::new().memory_size(1 << 20).instances(10));
/// let error = Memory::new(&mut store, MemoryType::new(17, None)).unwrap_err();
/// assert!(matches!(error.kind(), ErrorKind::Limit(Limit::Memory)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct StoreLimits {
    pub(crate) memory_size: usize,
    pub(crate) total_memory: usize,
    pub(crate) table_elements: usize,
    pub(crate) instances: usize,
    pub(crate) trap_on_grow_failure: bool,
}

impl StoreLimits {
    /// The default: ten million elements in a table, and no other limit.
    pub const fn new() -> Self {
        Self {
            memory_size: usize::MAX,
            total_memory: usize::MAX,
            table_elements: 10_000_000,
            instances: usize::MAX,
            trap_on_grow_failure: false,
        }
    }

    /// The most bytes in any one memory.
    pub const fn memory_size(self, bytes: usize) -> Self {
        Self { memory_size: bytes, ..self }
    }

    /// The most bytes in all memories, all tables and the garbage-collected heap together.
    pub const fn total_memory(self, bytes: usize) -> Self {
        Self { total_memory: bytes, ..self }
    }

    /// The most elements in any one table.
    pub const fn table_elements(self, elements: usize) -> Self {
        Self { table_elements: elements, ..self }
    }

    /// The most instances. One that trapped while it was being initialized counts too.
    pub const fn instances(self, count: usize) -> Self {
        Self { instances: count, ..self }
    }

    /// Whether a `memory.grow` or `table.grow` that a limit refuses ends the call with
    /// [`ErrorKind::Limit`](crate::ErrorKind::Limit), in place of giving -1.
    pub const fn trap_on_grow_failure(self, trap: bool) -> Self {
        Self { trap_on_grow_failure: trap, ..self }
    }
}

impl Default for StoreLimits {
    fn default() -> Self {
        Self::new()
    }
}

/// Which of the [`StoreLimits`] was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Limit {
    /// [`StoreLimits::memory_size`]
    #[error("a memory would exceed the store's limit on memory size")]
    Memory,
    /// [`StoreLimits::total_memory`]
    #[error("memories, tables and the heap would exceed the store's limit on total memory")]
    TotalMemory,
    /// [`StoreLimits::table_elements`]
    #[error("a table would exceed the store's limit on table elements")]
    Table,
    /// [`StoreLimits::instances`]
    #[error("the store has reached its limit on instances")]
    Instances,
    /// The store's [`ResourceLimiter`](crate::ResourceLimiter)
    #[error("the store's limiter refused")]
    Limiter,
}

/// What counts against [`StoreLimits::total_memory`] and [`StoreLimits::instances`].
#[derive(Clone, Copy, Default)]
pub struct Usage<Count = usize> {
    bytes: Count,
    instances: Count,
}

/// A store's limits, and what counts against them.
#[derive(Default)]
pub struct Budget {
    pub limits: StoreLimits,
    pub limiter: Option<Box<dyn Limiter>>,
    /// That of all the stores that share their limits.
    total: Arc<Usage<AtomicUsize>>,
    /// The part of the total that goes away with this store.
    own: Usage,
}

impl Budget {
    /// The bytes that would be left if `counted` of this store's were given back.
    pub fn available_beside(&self, counted: usize) -> usize {
        self.limits.total_memory.saturating_sub(self.total.bytes.load(Relaxed) - counted)
    }

    /// Runs `allocate` if `bytes` more are within the limit, and counts them if it succeeds.
    pub fn spend<T, E: From<Limit>>(
        &mut self,
        bytes: usize,
        allocate: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if !take(&self.total.bytes, bytes, self.limits.total_memory) {
            return Err(Limit::TotalMemory.into());
        }
        self.own.bytes += bytes;
        allocate().inspect_err(|_| self.recount(bytes, 0))
    }

    /// Counts `new` bytes in place of `old`, whatever the limit.
    pub fn recount(&mut self, old: usize, new: usize) {
        self.total.bytes.fetch_add(new.wrapping_sub(old), Relaxed);
        self.own.bytes = self.own.bytes - old + new;
    }

    pub fn count_instance(&mut self) -> Result<(), Limit> {
        if !take(&self.total.instances, 1, self.limits.instances) {
            return Err(Limit::Instances);
        }
        self.own.instances += 1;
        Ok(())
    }

    /// Gives back what has been freed.
    pub fn refund(&mut self, bytes: usize, instances: usize) {
        self.roll_back(Usage {
            bytes: self.own.bytes - bytes,
            instances: self.own.instances - instances,
        });
    }

    pub fn own_bytes(&self) -> usize {
        self.own.bytes
    }

    pub fn own(&self) -> Usage {
        self.own
    }

    /// Gives back all that was counted since [`Self::own`] was `earlier`.
    pub fn roll_back(&mut self, earlier: Usage) {
        self.recount(self.own.bytes, earlier.bytes);
        self.total.instances.fetch_sub(self.own.instances - earlier.instances, Relaxed);
        self.own = earlier;
    }

    /// Leaves all that was counted since then in the total, for good.
    pub fn disown(&mut self, earlier: Usage) {
        self.own = earlier;
    }

    /// Takes the limits of `other`, and moves this store's part to its total.
    pub fn join(&mut self, other: &Self) {
        let own = self.own;
        other.total.bytes.fetch_add(own.bytes, Relaxed);
        other.total.instances.fetch_add(own.instances, Relaxed);
        *self = Self {
            limits: other.limits,
            limiter: self.limiter.take(),
            total: other.total.clone(),
            own,
        };
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        self.roll_back(Usage::default());
    }
}

/// Adds `amount` to `count`, unless that is more than is left below `limit`.
fn take(count: &AtomicUsize, amount: usize, limit: usize) -> bool {
    let add = |count: usize| (amount <= limit.saturating_sub(count)).then(|| count + amount);
    count.try_update(Relaxed, Relaxed, add).is_ok()
}
