//! Tables, and the element segments that have not been copied into them yet.
//!
//! An active segment of functions is only noted, as a *run*. An element that is zero is null,
//! unless a run covers it: then its first reader fills it in. So no null is ever written under a
//! run; the whole run is filled in first.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;
use std::rc::Rc;

use super::{Budget, Failure, Instance, Limit, TableType, Trap};
use crate::vm::{Extent, ValueKind};

const ELEMENT_BYTES: usize = size_of::<u64>();

pub struct Table {
    ty: TableType,
    elements: Vec<u64>,
    /// Disjoint, and in ascending order.
    runs: Vec<Run>,
    /// No function was written, and no run lies, from here on.
    untouched_from: usize,
    /// The extents in the contexts that use the table. They live as long as the store.
    copies: Vec<NonNull<Extent>>,
}

struct Run {
    range: Range<usize>,
    instance: Rc<Instance>,
    segment: u32,
}

impl Run {
    fn element(&self, index: usize) -> u64 {
        self.instance.element(self.segment, index - self.range.start)
    }
}

/// The `length` indices from `start`, if they are all below `size`.
#[inline]
pub fn range_within(start: u64, length: u64, size: usize) -> Option<Range<usize>> {
    let end = start.checked_add(length).filter(|&end| end <= size as u64)?;
    Some(start as usize..end as usize)
}

impl Table {
    /// A table of nulls, whatever its type. `ty` must be valid.
    pub fn new(ty: TableType, budget: &mut Budget) -> Result<Self, Failure> {
        let size = ty.minimum() as usize;
        let elements = allocate(0, size, budget, || zeroed(size))?;
        Ok(Self { ty, elements, runs: Vec::new(), untouched_from: 0, copies: Vec::new() })
    }

    /// Gives every element of a table that nothing has written its initial value.
    pub fn fill_new(&mut self, value: u64) {
        if value != 0 {
            self.touch(0..self.elements.len()).fill(value);
        }
    }

    /// The type, with the current size as its minimum.
    pub fn ty(&self) -> TableType {
        self.ty.clone().with_minimum(self.size())
    }

    pub fn size(&self) -> u64 {
        self.elements.len() as u64
    }

    /// The elements, for the collector. Only tables of functions have runs.
    pub(super) fn heap_references(&mut self) -> &mut [u64] {
        let is_traced = self.ty.element().kind() == ValueKind::HeapRef;
        if is_traced { &mut self.elements } else { &mut [] }
    }

    /// Keeps `copy` equal to the table's extent.
    ///
    /// # Safety
    /// `copy` must stay where it is for as long as the table can grow.
    pub unsafe fn attach(&mut self, copy: &Extent) {
        copy.set(self.elements.as_mut_ptr() as usize, self.elements.len());
        self.copies.push(copy.into());
    }

    /// Adds `delta` copies of `value`, and returns the old size.
    pub fn grow(&mut self, delta: u64, value: u64, budget: &mut Budget) -> Result<u64, Failure> {
        let old = self.elements.len();
        if delta == 0 {
            return Ok(old as u64);
        }
        let largest = if self.ty.is_64() { u64::MAX } else { u32::MAX.into() };
        let maximum = self.ty.maximum().unwrap_or(largest) as usize;
        let added = range_within(old as u64, delta, maximum).ok_or(Failure::PastMaximum)?;
        allocate(old, added.end, budget, || self.elements.try_reserve(added.len()).ok())?;
        self.elements.resize(added.end, value);
        if value != 0 {
            self.untouched_from = added.end;
        }
        for copy in &self.copies {
            // SAFETY: `attach` was promised that the copy is still there.
            unsafe { copy.as_ref() }.set(self.elements.as_mut_ptr() as usize, added.end);
        }
        Ok(old as u64)
    }

    pub fn get(&mut self, index: u64) -> Option<u64> {
        let index = index as usize;
        let element = self.elements.get_mut(index)?;
        if *element == 0 {
            let next = self.runs.partition_point(|run| run.range.end <= index);
            if let Some(run) = self.runs.get(next).filter(|run| run.range.start <= index) {
                *element = run.element(index);
            }
        }
        Some(*element)
    }

    pub fn fill(&mut self, start: u64, length: u64, value: u64) -> Result<(), Trap> {
        let range = self.range(start, length)?;
        if value == 0 {
            self.settle(&range);
        }
        self.touch(range).fill(value);
        Ok(())
    }

    pub fn copy_within(&mut self, destination: u64, source: u64, length: u64) -> Result<(), Trap> {
        let (to, from) = (self.range(destination, length)?, self.range(source, length)?);
        self.settle(&from);
        self.settle(&to);
        self.touch(to.clone());
        self.elements.copy_within(from, to.start);
        Ok(())
    }

    pub fn copy_from(
        &mut self,
        destination: u64,
        other: &mut Self,
        source: u64,
        length: u64,
    ) -> Result<(), Trap> {
        let (to, from) = (self.range(destination, length)?, other.range(source, length)?);
        other.settle(&from);
        self.settle(&to);
        self.touch(to).copy_from_slice(&other.elements[from]);
        Ok(())
    }

    /// `table.init`.
    pub fn init(
        &mut self,
        destination: u64,
        instance: &Instance,
        segment: u32,
        source: u64,
        length: u64,
    ) -> Result<(), Trap> {
        let to = self.range(destination, length)?;
        let from = range_within(source, length, instance.element_count(segment))
            .ok_or(Trap::TableOutOfBounds)?;
        self.settle(&to);
        for (element, index) in self.touch(to).iter_mut().zip(from) {
            *element = instance.element(segment, index);
        }
        Ok(())
    }

    /// Has the effect of copying in all of a segment of function indices, if possible as a run.
    pub fn init_lazily(
        &mut self,
        destination: u64,
        instance: &Rc<Instance>,
        segment: u32,
    ) -> Result<(), Trap> {
        let length = instance.element_count(segment) as u64;
        let range = self.range(destination, length)?;
        if range.start < self.untouched_from {
            return self.init(destination, instance, segment, 0, length);
        }
        self.untouched_from = range.end;
        self.runs.push(Run { range, instance: instance.clone(), segment });
        Ok(())
    }

    fn range(&self, start: u64, length: u64) -> Result<Range<usize>, Trap> {
        range_within(start, length, self.elements.len()).ok_or(Trap::TableOutOfBounds)
    }

    fn touch(&mut self, range: Range<usize>) -> &mut [u64] {
        self.untouched_from = self.untouched_from.max(range.end);
        &mut self.elements[range]
    }

    /// Fills in and forgets the runs that overlap `range`.
    fn settle(&mut self, range: &Range<usize>) {
        let first = self.runs.partition_point(|run| run.range.end <= range.start);
        let count = self.runs[first..].partition_point(|run| run.range.start < range.end);
        for run in self.runs.drain(first..first + count) {
            for index in run.range.clone() {
                if self.elements[index] == 0 {
                    self.elements[index] = run.element(index);
                }
            }
        }
    }
}

/// Runs `allocate` if the limits let a table go from `old` to `new` elements.
fn allocate<T>(
    old: usize,
    new: usize,
    budget: &mut Budget,
    allocate: impl FnOnce() -> Option<T>,
) -> Result<T, Failure> {
    if new > budget.limits.table_elements {
        return Err(Limit::Table.into());
    }
    let bytes = (new - old).saturating_mul(ELEMENT_BYTES);
    budget.spend(bytes, || allocate().ok_or_else(|| Failure::out_of_memory(bytes as u64)))
}

/// `vec![0; length]`, which leaves a large table's pages untouched, but without aborting on failure.
fn zeroed(length: usize) -> Option<Vec<u64>> {
    if length == 0 {
        return Some(Vec::new());
    }
    let layout = Layout::array::<u64>(length).ok()?;
    // SAFETY: the layout is not empty, and is that of a `Vec<u64>` of this capacity.
    unsafe {
        let elements = NonNull::new(alloc::alloc_zeroed(layout))?;
        Some(Vec::from_raw_parts(elements.as_ptr().cast(), length, length))
    }
}
