//! When to collect, and how large to grow.
//!
//! Objects are born in the *eden*. When it is full, those that are alive there and among the
//! *survivors* are copied to the *spare* space, which then changes places with the survivors'. The
//! three keep their pages from one collection to the next, so a heap takes twice its live size plus
//! its eden, and pays for no page twice.
//!
//! An interrupt may leave a collection unfinished. All roots but those in tables are then current,
//! and so are the first bytes of their objects. No guest runs until it has been finished, since a
//! call does that when it lowers the stack limit again; nor does the host read any further.

use std::sync::Arc;
use std::{io, mem};

use super::Requester;
use super::copy::Copier;
use super::space::Space;
use super::verify::Verifier;
use crate::runtime::host::by_address_space;
use crate::runtime::{Limit, Store, Table, Trap, TypeRegistry};
use crate::vm::{RawValue, ValueKind};

/// The most bytes of objects in one store, whatever its limits.
const MAX_HEAP_BYTES: usize = by_address_space(4 << 30, 512 << 20);

/// A smaller eden would spend its time on the fixed costs of a collection.
const MIN_EDEN_BYTES: usize = 2 << 20;

/// How many of a table's elements one step of a collection takes.
const ELEMENTS_IN_STEP: usize = 512;

/// The eden's size, for this much work in a collection. Copying then costs two thirds of a byte for
/// each byte allocated, and the heap takes three and a half times its live size.
fn eden_bytes(traced_bytes: usize) -> usize {
    (traced_bytes + traced_bytes / 2).max(MIN_EDEN_BYTES)
}

/// With less room than this left, a guest would do little but collect, so it traps instead. That
/// also keeps the work of collecting in proportion to the fuel that allocating has cost.
fn least_useful_eden(traced_bytes: usize) -> usize {
    traced_bytes / 16
}

pub struct Spaces {
    pub types: Arc<TypeRegistry>,
    eden: Space,
    survivors: Space,
    spare: Space,
    eden_bytes: usize,
    /// What the heap has taken from the store's budget.
    charged: usize,
    collection: Option<Collection>,
}

/// A collection that is under way.
struct Collection {
    copier: Copier,
    /// The first table that is not done, and its first element that is not.
    next_element: (u32, usize),
    root_bytes: usize,
}

impl Store {
    /// Frees all that is unreachable, unless the system has no memory to copy the rest to.
    pub fn collect_garbage(&mut self) {
        if self.heap.spaces.is_some() {
            // SAFETY: the host names no transferred values.
            _ = unsafe { self.make_room(0, Requester::Host) };
        }
    }

    /// Finishes the collection that an interrupt has left, if there is one.
    #[inline]
    pub(in crate::runtime) fn settle_heap(&mut self) {
        if self.is_collecting() {
            // SAFETY: as above. A full heap is reported when something is allocated.
            _ = unsafe { self.advance_collection(0, Requester::Host) };
        }
    }

    /// The same before a guest runs, unless another interrupt comes first.
    pub(in crate::runtime) fn finish_collection(&mut self) -> Result<(), Trap> {
        // SAFETY: no transferred values are named.
        let outcome = self
            .is_collecting()
            .then(|| unsafe { self.advance_collection(0, Requester::Guest(&[])) });
        if outcome == Some(Err(Trap::Interrupted)) { Err(Trap::Interrupted) } else { Ok(()) }
    }

    fn is_collecting(&self) -> bool {
        self.heap.spaces.as_ref().is_some_and(|spaces| spaces.collection.is_some())
    }

    /// Collects, so that an object of `bytes` fits in the eden.
    ///
    /// # Safety
    /// The transfer area must hold the values that `requester` names.
    #[cold]
    pub(super) unsafe fn make_room(
        &mut self,
        bytes: usize,
        requester: Requester<'_>,
    ) -> Result<(), Trap> {
        if bytes > MAX_HEAP_BYTES {
            return Err(Trap::HeapExhausted);
        }
        match requester {
            Requester::Host => self.settle_heap(),
            Requester::Guest(_) => self.finish_collection()?,
        }
        let mut spaces = match self.heap.spaces.take() {
            Some(spaces) => spaces,
            None => self.first_spaces().map_err(|_| Trap::HeapExhausted)?,
        };
        // SAFETY: the caller's promise.
        unsafe {
            let started = self.start_collection(&mut spaces, requester);
            self.heap.spaces = Some(spaces);
            started.map_err(|_| Trap::HeapExhausted)?;
            self.advance_collection(bytes, requester)
        }
    }

    fn first_spaces(&mut self) -> io::Result<Box<Spaces>> {
        let (eden, survivors, spare) = (Space::new()?, Space::new()?, Space::new()?);
        self.context.heap_top.0 = eden.base();
        let (types, collection) = (self.engine.types.clone(), None);
        Ok(Box::new(Spaces {
            types,
            eden,
            survivors,
            spare,
            eden_bytes: 0,
            charged: 0,
            collection,
        }))
    }

    /// Closes the eden, and copies the objects of all roots but those in tables.
    unsafe fn start_collection(
        &mut self,
        spaces: &mut Spaces,
        requester: Requester<'_>,
    ) -> io::Result<()> {
        spaces.eden.used = self.context.heap_top.0 - spaces.eden.base();
        spaces.spare.reserve(spaces.survivors.used + spaces.eden.used)?;
        self.context.heap_limit.0 = 0;
        // SAFETY: the spare space is empty, and has just been given the room. Roots are current.
        unsafe {
            self.verify(spaces, requester);
            let (mut copier, mut root_bytes) = (Copier::new(spaces.spare.base()), 0);
            self.visit_roots(requester, &mut |slot| {
                root_bytes += size_of::<u64>();
                copier.root(&spaces.types, slot);
            });
            spaces.collection = Some(Collection { copier, next_element: (0, 0), root_bytes });
        }
        Ok(())
    }

    /// Goes on to the collection's end, and leaves room for an object of `wanted` bytes.
    unsafe fn advance_collection(
        &mut self,
        wanted: usize,
        requester: Requester<'_>,
    ) -> Result<(), Trap> {
        while self.collect_some() {
            if let Requester::Guest(_) = requester {
                self.interrupt.check()?;
            }
        }
        let mut spaces = self.heap.spaces.take().expect("a collection has spaces");
        let Collection { copier, root_bytes, .. } = spaces.collection.take().expect("as it has");
        spaces.spare.used = copier.copied_bytes();
        let dead_data = self.heap.sweep_host_data();
        self.heap.sweep_identities();

        let poison = self.engine.options.verify_heap;
        spaces.eden.clear(poison);
        spaces.survivors.clear(poison);
        mem::swap(&mut spaces.survivors, &mut spaces.spare);
        // SAFETY: the caller's promise.
        unsafe { self.verify(&spaces, requester) };
        let fits = self.resize(&mut spaces, root_bytes, wanted);
        self.heap.spaces = Some(spaces);
        // The host's destructors run last, with the heap in order, since they may panic.
        drop(dead_data);
        if fits { Ok(()) } else { Err(Trap::HeapExhausted) }
    }

    /// Does a bounded amount of the collection. Returns false if nothing was left.
    fn collect_some(&mut self) -> bool {
        let Some(Spaces { types, collection: Some(collection), .. }) =
            self.heap.spaces.as_deref_mut()
        else {
            unreachable!("a collection is under way")
        };
        let (table, start) = collection.next_element;
        if table == self.items.tables.end() {
            return collection.copier.scan_some(types);
        }
        let elements = self.items.tables.get_mut(table).map(Table::heap_references);
        let rest = &mut elements.unwrap_or_default()[start..];
        let count = rest.len().min(ELEMENTS_IN_STEP);
        // SAFETY: an element holds a reference from before the collection, or to a copy.
        rest[..count].iter_mut().for_each(|slot| unsafe { collection.copier.root(types, slot) });
        collection.root_bytes += count * size_of::<u64>();
        collection.next_element =
            if count == rest.len() { (table + 1, 0) } else { (table, start + count) };
        true
    }

    /// Sizes the empty eden, and tells whether an object of `wanted` bytes fits there.
    fn resize(&mut self, spaces: &mut Spaces, root_bytes: usize, wanted: usize) -> bool {
        // Everything may survive the next collection, and be there twice while it is copied.
        let live = spaces.survivors.used;
        let available = self.budget.available_beside(spaces.charged);
        let room = (available / 2).min(MAX_HEAP_BYTES).saturating_sub(live);
        let least = wanted.max(least_useful_eden(live + root_bytes));

        // The live size of a steady program swings, so the eden shrinks only after a steep fall.
        let (ideal, last) = (eden_bytes(live + root_bytes), spaces.eden_bytes);
        let steady = if ideal < last / 4 { ideal } else { ideal.max(last) };
        // Half of the room stays for memories and tables.
        let mut eden = steady.max(wanted + ideal / 2).min(room / 2).max(least);
        let mut is_allowed = |eden| self.budget.allows_heap(spaces.charged, 2 * (live + eden));
        let allowed = [eden, least].into_iter().find(|&eden| eden <= room && is_allowed(eden));
        eden = allowed.unwrap_or(0);
        // A store that shares the budget may have taken the room since we looked.
        let more = (2 * (live + eden)).saturating_sub(spaces.charged);
        let reserve = || spaces.eden.reserve(eden).or(Err(Limit::TotalMemory));
        let fits = allowed.is_some() && self.budget.spend(more, reserve).is_ok();
        spaces.charged += if fits { more } else { 0 };
        if !fits {
            eden = 0;
        }

        spaces.eden.release_beyond(eden);
        spaces.survivors.release_beyond(live + eden);
        spaces.spare.release_beyond(live + eden);
        spaces.eden_bytes = eden;
        let charged = 2 * (live + eden);
        self.budget.recount(mem::replace(&mut spaces.charged, charged), charged);
        self.context.heap_top.0 = spaces.eden.base();
        self.context.heap_limit.0 = match self.engine.options.stress_gc {
            true => 0,
            false => spaces.eden.base() + eden,
        };
        fits
    }

    unsafe fn verify(&mut self, spaces: &Spaces, requester: Requester<'_>) {
        if !self.engine.options.verify_heap {
            return;
        }
        let objects = [spaces.eden.objects(), spaces.survivors.objects()];
        // SAFETY: these are the heap's spaces, and the caller vouches for the requester.
        unsafe {
            let verifier = Verifier::new(&spaces.types, objects);
            self.visit_roots(requester, &mut |&mut bits| verifier.check(bits, "a root"));
            for table in 0..self.items.tables.end() {
                let elements = self.items.tables.get_mut(table).map(Table::heap_references);
                elements
                    .unwrap_or_default()
                    .iter()
                    .for_each(|&bits| verifier.check(bits, "a table"));
            }
        }
    }

    pub(in crate::runtime) fn visit_frame_roots(&self, visit: &mut dyn FnMut(&mut u64)) {
        for frame in self.all_frames() {
            self.code.for_each_root(frame.return_address, |offset| {
                let slot = frame.frame_pointer.wrapping_add_signed(offset as isize);
                // SAFETY: the stack map names an aligned slot of a frame that is stopped.
                visit(unsafe { &mut *(slot as *mut u64) });
            });
        }
    }

    /// Visits every root that is not in a table.
    unsafe fn visit_roots(&mut self, requester: Requester<'_>, visit: &mut dyn FnMut(&mut u64)) {
        self.visit_frame_roots(visit);
        let transferred = if let Requester::Guest(kinds) = requester { kinds } else { &[] };
        for (index, _) in transferred.iter().enumerate().filter(|&(_, &k)| k == ValueKind::HeapRef)
        {
            let value: *mut RawValue = self.transfer().wrapping_add(index);
            // SAFETY: the sender wrote a reference there.
            visit(unsafe { &mut *value.cast() });
        }
        self.heap.roots.visit(visit);
        self.items.visit_roots(visit);
        self.operands.visit_roots(visit);
    }
}
