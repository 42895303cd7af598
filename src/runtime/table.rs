//! Tables, and the element segments that have not been copied into them yet.
//!
//! An active segment of functions is only noted, as a *run*. An element that is zero is null,
//! unless a run covers it: then its first reader fills it in. So no null is ever written under a
//! run; that part of the run is filled in first.
//!
//! The methods that write are unsafe in the same way: what they write must be current references
//! of the table's store, and of the type of its elements.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;
use std::rc::Rc;

use super::interrupt::Pace;
use super::mirror::{Mirror, Mirrors};
use super::pool::Pool;
use super::{Budget, Failure, Growth, Instance, Resource, TableType, Trap};
use crate::vm::{Extent, ValueKind, saturating_usize};

pub(super) const ELEMENT_BYTES: usize = size_of::<u64>();

/// Runs are filled in by aligned blocks of this many elements. That bounds the work for one write,
/// and the number of parts that writes can cut a run into.
const SETTLED_TOGETHER: usize = 4096;

/// The elements of tables of these sizes are used again. A smaller one is as quickly cleared.
const REUSED_SIZES: Range<usize> = 512..1 << 20;

/// Once more than one element in this many has been read, clearing them all costs little beside that.
const READ_SHARE: usize = 64;

pub struct Table {
    ty: TableType,
    elements: Vec<u64>,
    /// Disjoint, and in ascending order.
    runs: Vec<Run>,
    /// No function was written, and no run lies, from here on.
    untouched_from: usize,
    /// The only elements that may not be zero, while they are few and nothing has been written.
    filled_in: Option<Vec<usize>>,
    copies: Mirrors<Extent>,
}

#[derive(Clone)]
struct Run {
    range: Range<usize>,
    /// Where the segment's first element goes.
    origin: usize,
    instance: Rc<Instance>,
    segment: u32,
}

impl Run {
    fn element(&self, index: usize) -> u64 {
        self.instance.element(self.segment, index - self.origin)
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
    pub(super) fn new(ty: TableType, pool: &Pool, budget: &mut Budget) -> Result<Self, Failure> {
        let size = saturating_usize(ty.minimum());
        // Generated code writes tables of heap references itself.
        let is_reused = REUSED_SIZES.contains(&size) && ty.element().kind() == ValueKind::FuncRef;
        let elements = budget.grow(growth(&ty, 0, ty.minimum()), || {
            let spare = is_reused.then(|| pool.tables.take(|spare| spare.len() == size));
            spare.flatten().or_else(|| zeroed(size)).ok_or_else(|| no_room_for(size))
        })?;
        let (filled_in, copies) = (is_reused.then(Vec::new), Mirrors::default());
        Ok(Self { ty, elements, runs: Vec::new(), untouched_from: 0, filled_in, copies })
    }

    /// Gives the elements to the pool, if few need clearing.
    pub(super) fn retire(mut self, pool: &Pool) {
        if let Some(filled_in) = self.filled_in {
            filled_in.into_iter().for_each(|index| self.elements[index] = 0);
            pool.tables.put(self.elements);
        }
    }

    /// Gives every element of a table that nothing has written its initial value.
    pub(super) unsafe fn fill_new(&mut self, value: u64, pace: Pace<'_>) -> Result<(), Trap> {
        // SAFETY: the caller's promise.
        if value == 0 { Ok(()) } else { unsafe { self.fill(0, self.size(), value, pace) } }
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

    /// The elements that have been written or filled in, and the instances that supply the others.
    pub(super) fn contents(&self) -> (&[u64], impl Iterator<Item = &Instance>) {
        (&self.elements, self.runs.iter().map(|run| &*run.instance))
    }

    /// Keeps a context's copy equal to the table's extent.
    pub(super) fn attach(&mut self, mirror: Mirror<Extent>) {
        let (base, length) = (self.elements.as_mut_ptr() as usize, self.elements.len());
        self.copies.add(mirror, |copy| copy.set(base, length));
    }

    /// Adds `delta` copies of `value`, and returns the old size.
    pub(super) unsafe fn grow(
        &mut self,
        delta: u64,
        value: u64,
        budget: &mut Budget,
        pace: Pace<'_>,
    ) -> Result<u64, Failure> {
        let old = self.elements.len();
        if delta == 0 {
            return Ok(old as u64);
        }
        let growth = growth(&self.ty, old, delta);
        let added = old..growth.desired;
        self.filled_in = None;
        let grown = budget.grow(growth, || {
            self.elements.try_reserve(added.len()).map_err(|_| no_room_for(added.len()))?;
            let extend = |piece: Range<usize>| self.elements.resize(old + piece.end, value);
            Ok(pace.run((added.len(), ELEMENT_BYTES), extend)?)
        });
        match grown {
            Ok(()) if value != 0 => self.untouched_from = added.end,
            Ok(()) => {}
            Err(_) => self.elements.truncate(old),
        }
        let (base, length) = (self.elements.as_mut_ptr() as usize, self.elements.len());
        self.copies.update(|copy| copy.set(base, length));
        grown.map(|()| old as u64)
    }

    pub(super) fn get(&mut self, index: u64) -> Option<u64> {
        let index = saturating_usize(index);
        let few = self.elements.len() / READ_SHARE;
        let element = self.elements.get_mut(index)?;
        if *element == 0 {
            let next = self.runs.partition_point(|run| run.range.end <= index);
            if let Some(run) = self.runs.get(next).filter(|run| run.range.start <= index) {
                *element = run.element(index);
                self.filled_in.take_if(|filled_in| filled_in.len() == few);
                self.filled_in.iter_mut().for_each(|filled_in| filled_in.push(index));
            }
        }
        Some(*element)
    }

    pub(super) unsafe fn fill(
        &mut self,
        start: u64,
        length: u64,
        value: u64,
        pace: Pace<'_>,
    ) -> Result<(), Trap> {
        let to = self.range(start, length)?;
        pace.run((to.len(), ELEMENT_BYTES), |piece| {
            let to = part(&to, &piece);
            if value == 0 {
                self.settle(&to);
            }
            self.touch(to).fill(value);
        })
    }

    pub(super) fn copy_within(
        &mut self,
        destination: u64,
        source: u64,
        length: u64,
        pace: Pace<'_>,
    ) -> Result<(), Trap> {
        let (to, from) = (self.range(destination, length)?, self.range(source, length)?);
        pace.copying(destination, source).run((to.len(), ELEMENT_BYTES), |piece| {
            let (to, from) = (part(&to, &piece), part(&from, &piece));
            self.settle(&from);
            self.settle(&to);
            self.touch(to.clone());
            self.elements.copy_within(from, to.start);
        })
    }

    pub(super) unsafe fn copy_from(
        &mut self,
        destination: u64,
        (other, source): (&mut Self, u64),
        length: u64,
        pace: Pace<'_>,
    ) -> Result<(), Trap> {
        let (to, from) = (self.range(destination, length)?, other.range(source, length)?);
        pace.run((to.len(), ELEMENT_BYTES), |piece| {
            let (to, from) = (part(&to, &piece), part(&from, &piece));
            other.settle(&from);
            self.settle(&to);
            self.touch(to).copy_from_slice(&other.elements[from]);
        })
    }

    /// `table.init`, with the elements `from` that [`Instance::element_range`] gave.
    pub(super) unsafe fn init(
        &mut self,
        destination: u64,
        (instance, segment): (&Instance, u32),
        from: Range<usize>,
        pace: Pace<'_>,
    ) -> Result<(), Trap> {
        let to = self.range(destination, from.len() as u64)?;
        pace.run((to.len(), ELEMENT_BYTES), |piece| {
            let to = part(&to, &piece);
            self.settle(&to);
            for (element, index) in self.touch(to).iter_mut().zip(part(&from, &piece)) {
                *element = instance.element(segment, index);
            }
        })
    }

    /// Has the effect of copying in a whole segment, if possible as a run.
    pub(super) unsafe fn init_lazily(
        &mut self,
        destination: u64,
        (instance, segment): (&Rc<Instance>, u32),
        pace: Pace<'_>,
    ) -> Result<(), Trap> {
        let length = instance.element_count(segment);
        let range = self.range(destination, length as u64)?;
        if range.start < self.untouched_from || !instance.is_segment_of_functions(segment) {
            // SAFETY: the caller's promise.
            return unsafe { self.init(destination, (instance, segment), 0..length, pace) };
        }
        self.untouched_from = range.end;
        self.runs.push(Run { origin: range.start, range, instance: instance.clone(), segment });
        Ok(())
    }

    pub(super) fn range(&self, start: u64, length: u64) -> Result<Range<usize>, Trap> {
        range_within(start, length, self.elements.len()).ok_or(Trap::TableOutOfBounds)
    }

    fn touch(&mut self, range: Range<usize>) -> &mut [u64] {
        self.filled_in = None;
        self.untouched_from = self.untouched_from.max(range.end);
        &mut self.elements[range]
    }

    /// Fills in what the runs have in and around `range`, and takes that out of them.
    fn settle(&mut self, range: &Range<usize>) {
        self.filled_in = None;
        let start = range.start - range.start % SETTLED_TOGETHER;
        let end = range.end.next_multiple_of(SETTLED_TOGETHER);
        let first = self.runs.partition_point(|run| run.range.end <= start);
        let count = self.runs[first..].partition_point(|run| run.range.start < end);
        let mut rests = Vec::new();
        for run in &self.runs[first..first + count] {
            for index in run.range.start.max(start)..run.range.end.min(end) {
                if self.elements[index] == 0 {
                    self.elements[index] = run.element(index);
                }
            }
            let ends = [run.range.start..start, end..run.range.end].into_iter();
            rests.extend(
                ends.filter(|rest| !rest.is_empty()).map(|range| Run { range, ..run.clone() }),
            );
        }
        self.runs.splice(first..first + count, rests);
    }
}

/// The part of `whole` at the offsets of `piece`.
fn part(whole: &Range<usize>, piece: &Range<usize>) -> Range<usize> {
    whole.start + piece.start..whole.start + piece.end
}

fn growth(ty: &TableType, current: usize, delta: u64) -> Growth {
    let largest = if ty.is_64() { u64::MAX } else { u32::MAX.into() };
    Growth {
        resource: Resource::Table,
        current,
        desired: current.saturating_add(saturating_usize(delta)),
        maximum: ty.maximum().map(saturating_usize),
        fits_type: delta <= ty.maximum().unwrap_or(largest) - current as u64,
    }
}

fn no_room_for(elements: usize) -> Failure {
    Failure::out_of_memory((elements as u64).saturating_mul(ELEMENT_BYTES as u64))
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
