//! The host's own say in each growth, beside the store's limits.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::table::ELEMENT_BYTES;
use super::{Budget, Failure, Limit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    /// Counted in bytes.
    Memory,
    /// Counted in elements.
    Table,
}

/// A memory or a table that is to be made or grown.
#[derive(Clone, Copy)]
pub struct Growth {
    pub resource: Resource,
    pub current: usize,
    /// It saturates.
    pub desired: usize,
    /// The one that its type declares.
    pub maximum: Option<usize>,
    pub fits_type: bool,
}

/// How many of each a store has, or may have.
#[derive(Clone, Copy)]
pub struct Counts {
    pub instances: usize,
    pub memories: usize,
    pub tables: usize,
}

pub trait Limiter {
    fn allows(&mut self, growth: Growth) -> Result<bool, Failure>;
    /// Hears why a growth that it allowed did not happen.
    fn failed(&mut self, resource: Resource, failure: Failure) -> Result<(), Failure>;
    fn most(&mut self) -> Counts;
}

impl Budget {
    /// Runs `allocate` if the limiter, the type and the limits all allow the growth.
    pub fn grow<T>(
        &mut self,
        growth: Growth,
        allocate: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if let Some(limiter) = &mut self.limiter
            && !limiter.allows(growth)?
        {
            return Err(Limit::Limiter.into());
        }
        let (most, limit, unit) = match growth.resource {
            Resource::Memory => (self.limits.memory_size, Limit::Memory, 1),
            Resource::Table => (self.limits.table_elements, Limit::Table, ELEMENT_BYTES),
        };
        let outcome = match growth {
            Growth { fits_type: false, .. } => Err(Failure::PastMaximum),
            Growth { desired, .. } if desired > most => Err(limit.into()),
            Growth { current, desired, .. } => {
                self.spend((desired - current).saturating_mul(unit), allocate)
            }
        };
        if let (Err(failure), Some(limiter)) = (&outcome, &mut self.limiter) {
            limiter.failed(growth.resource, failure.refusal())?;
        }
        outcome
    }

    /// The collector asks with the heap half rearranged, so an error or a panic is only a refusal.
    pub fn allows_heap(&mut self, current: usize, desired: usize) -> bool {
        let Some(limiter) = self.limiter.as_mut().filter(|_| desired > current) else {
            return true;
        };
        let growth =
            Growth { resource: Resource::Memory, current, desired, maximum: None, fits_type: true };
        catch_unwind(AssertUnwindSafe(|| matches!(limiter.allows(growth), Ok(true))))
            .unwrap_or(false)
    }

    pub fn check_counts(&mut self, counts: Counts) -> Result<(), Limit> {
        let is_within = |most: Counts| {
            counts.instances <= most.instances
                && counts.memories <= most.memories
                && counts.tables <= most.tables
        };
        let is_allowed = self.limiter.as_mut().is_none_or(|limiter| is_within(limiter.most()));
        if is_allowed { Ok(()) } else { Err(Limit::Limiter) }
    }
}
