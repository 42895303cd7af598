//! Allocation, and when to collect and how large to grow.
//!
//! Objects are born in the *eden*. When it is full, those that are alive there and among the
//! *survivors* are copied to the *spare* space, which then changes places with the survivors'. The
//! three keep their pages from one collection to the next, so a heap takes twice its live size plus
//! its eden, and pays for no page twice.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;
use std::{io, mem};

use super::copy::{Copier, forwarded};
use super::object::HOST_OBJECT_BYTES;
use super::root::RootSet;
use super::space::Space;
use super::verify::Verifier;
use super::{Object, Root, i31_value};
use crate::runtime::builtins::{Arguments, Outcome};
use crate::runtime::{DefinedType, HOST_TYPE, HeapType, Instance, Store, Trap, TypeRegistry};
use crate::vm::{RawValue, TypeCategory, TypeId, ValueKind};

/// The most bytes of objects in one store, whatever its limits.
const MAX_HEAP_BYTES: usize = 4 << 30;

/// A smaller eden would spend its time on the fixed costs of a collection.
const MIN_EDEN_BYTES: usize = 2 << 20;

/// The eden's size, for this much work in a collection. Copying then costs two thirds of a byte for
/// each byte allocated, and the heap takes three and a half times its live size.
fn eden_bytes(traced_bytes: usize) -> usize {
    (traced_bytes + traced_bytes / 2).max(MIN_EDEN_BYTES)
}

/// With less room than this left, a guest would do little but collect, so it traps instead.
fn least_useful_eden(live_bytes: usize) -> usize {
    live_bytes / 16
}

pub type HostData = Box<dyn Any + Send + Sync>;

#[derive(Default)]
pub struct Heap {
    /// A store that never allocates has none.
    spaces: Option<Spaces>,
    eden_bytes: usize,
    /// What the heap has taken from the store's budget.
    charged: usize,
    roots: RootSet,
    /// Each host object's reference and data, at the index that its header holds.
    host_data: Vec<(u64, HostData)>,
    /// The types of objects that the host made. A module's types live as long as its instance.
    host_types: HashSet<DefinedType>,
}

struct Spaces {
    types: Arc<TypeRegistry>,
    eden: Space,
    survivors: Space,
    spare: Space,
}

impl Heap {
    /// A handle for a current reference other than null.
    pub fn root(&mut self, bits: u64) -> Root {
        self.roots.add(bits)
    }

    /// The reference that a handle holds now, unless it is another store's.
    pub fn bits(&self, root: &Root) -> Option<u64> {
        self.roots.bits(root)
    }

    /// Whether a reference other than null has this type, given that it is of the type's hierarchy.
    ///
    /// # Safety
    /// `bits` must be a current reference of this heap.
    pub unsafe fn matches(&self, bits: u64, expected: &HeapType) -> bool {
        // SAFETY: the caller's promise.
        let actual = unsafe { self.type_of(bits) };
        actual.matches(expected) || *expected == HeapType::Extern && actual.top() == HeapType::Any
    }

    /// The most exact type of a reference other than null. Host data counts as `any`.
    ///
    /// # Safety
    /// `bits` must be a current reference of this heap.
    pub unsafe fn type_of(&self, bits: u64) -> HeapType {
        let (None, Some(Spaces { types, .. })) = (i31_value(bits), &self.spaces) else {
            return HeapType::I31;
        };
        // SAFETY: it is an object, and the store keeps its type alive.
        unsafe {
            let id = Object::at(bits as usize).header().type_id;
            match (**types.rows().add(id.0 as usize)).category {
                TypeCategory::Host => HeapType::Any,
                TypeCategory::Exception => HeapType::Exn,
                _ => types.get(id),
            }
        }
    }

    /// The data of the host object that a handle of this store holds, if it holds one.
    pub fn host_data(&self, root: &Root) -> Option<&HostData> {
        Some(&self.host_data[self.host_index(root)?].1)
    }

    pub fn host_data_mut(&mut self, root: &Root) -> Option<&mut HostData> {
        let index = self.host_index(root)?;
        Some(&mut self.host_data[index].1)
    }

    fn host_index(&self, root: &Root) -> Option<usize> {
        // SAFETY: a root is always current.
        let header = unsafe { Object::from_bits(self.bits(root)?) }?.header();
        (header.type_id == HOST_TYPE).then_some(header.length as usize)
    }

    /// Keeps a type of the store's engine alive, so that the host can make objects of it.
    pub fn keep_type(&mut self, ty: &DefinedType) {
        self.host_types.insert(ty.clone());
    }

    /// Follows the host objects that a collection has copied, and returns the data of the others.
    fn sweep_host_data(&mut self) -> Vec<(u64, HostData)> {
        let mut survivors = 0;
        let is_dead = |(bits, _): &mut (u64, HostData)| {
            // SAFETY: the originals are still there, and the copy of a host object is one too.
            unsafe {
                let Some(copy) = forwarded(Object::at(*bits as usize)) else { return true };
                Object::at(copy as usize).set_header(HOST_TYPE, survivors);
                *bits = copy;
            }
            survivors += 1;
            false
        };
        self.host_data.extract_if(.., is_dead).collect()
    }
}

/// [`Builtin::Allocate`](crate::vm::Builtin::Allocate)
pub fn allocate(store: &mut Store, _: &Instance, [bytes, ..]: Arguments) -> Outcome {
    Ok(store.take_room(bytes as usize, &[])? as u64)
}

impl Store {
    /// Makes an object, perhaps after a collection. `transferred` are the kinds of the first values
    /// of the transfer area, which then counts among the roots.
    ///
    /// # Safety
    /// The store must keep the type alive, and `bytes` must be the size that the header implies.
    /// The caller must write the contents before the next allocation.
    #[inline]
    pub unsafe fn new_object(
        &mut self,
        (type_id, length): (TypeId, u32),
        bytes: usize,
        transferred: &[ValueKind],
    ) -> Result<Object, Trap> {
        let address = self.take_room(bytes, transferred)?;
        // SAFETY: the room is the caller's.
        unsafe {
            let object = Object::at(address);
            object.set_header(type_id, length);
            Ok(object)
        }
    }

    pub fn new_host_object(&mut self, data: HostData) -> Result<Root, Trap> {
        // SAFETY: a host object has no contents, and its header gets the index before any use.
        let object = unsafe {
            let object = self.new_object((HOST_TYPE, 0), HOST_OBJECT_BYTES, &[])?;
            object.set_header(HOST_TYPE, self.heap.host_data.len() as u32);
            object
        };
        self.heap.host_data.push((object.bits(), data));
        Ok(self.heap.root(object.bits()))
    }

    /// Frees all that is unreachable, unless the system has no memory to copy the rest to.
    pub fn collect_garbage(&mut self) {
        if self.heap.spaces.is_some() {
            _ = self.make_room(0, &[]);
        }
    }

    #[inline]
    fn take_room(&mut self, bytes: usize, transferred: &[ValueKind]) -> Result<usize, Trap> {
        if self.context.heap_top + bytes > self.context.heap_limit {
            self.make_room(bytes, transferred)?;
        }
        self.context.heap_top += bytes;
        Ok(self.context.heap_top - bytes)
    }

    #[cold]
    fn make_room(&mut self, bytes: usize, transferred: &[ValueKind]) -> Result<(), Trap> {
        if bytes > MAX_HEAP_BYTES {
            return Err(Trap::HeapExhausted);
        }
        let mut spaces = match self.heap.spaces.take() {
            Some(spaces) => spaces,
            None => self.first_spaces().map_err(|_| Trap::HeapExhausted)?,
        };
        spaces.eden.used = self.context.heap_top - spaces.eden.base();
        let outcome = self.collect(&mut spaces, transferred).map(|(traced_bytes, dead_data)| {
            (self.resize(&mut spaces, traced_bytes, bytes), dead_data)
        });
        self.heap.spaces = Some(spaces);
        // The host's destructors run last, with the heap in order, since they may panic.
        match outcome {
            Ok((true, _dead_data)) => Ok(()),
            _ => Err(Trap::HeapExhausted),
        }
    }

    fn first_spaces(&mut self) -> io::Result<Spaces> {
        let (eden, survivors, spare) = (Space::new()?, Space::new()?, Space::new()?);
        self.context.heap_top = eden.base();
        Ok(Spaces { types: self.engine.types.clone(), eden, survivors, spare })
    }

    /// Empties the eden. Returns how many bytes of objects and roots it read, and dead host data.
    fn collect(
        &mut self,
        spaces: &mut Spaces,
        transferred: &[ValueKind],
    ) -> io::Result<(usize, Vec<(u64, HostData)>)> {
        spaces.spare.reserve(spaces.survivors.used + spaces.eden.used)?;
        self.verify(spaces, transferred);
        // SAFETY: the spare space is empty, and has just been given the room.
        let mut copier = unsafe { Copier::new(&spaces.types, spaces.spare.base()) };
        let mut root_bytes = 0;
        self.visit_all_roots(transferred, &mut |slot| {
            root_bytes += size_of::<u64>();
            copier.root(slot);
        });
        spaces.spare.used = copier.finish();
        let dead_data = self.heap.sweep_host_data();

        let poison = self.engine.options.verify_heap;
        spaces.eden.clear(poison);
        spaces.survivors.clear(poison);
        mem::swap(&mut spaces.survivors, &mut spaces.spare);
        self.verify(spaces, transferred);
        Ok((spaces.survivors.used + root_bytes, dead_data))
    }

    /// Sizes the empty eden, and tells whether an object of `wanted` bytes fits there.
    fn resize(&mut self, spaces: &mut Spaces, traced_bytes: usize, wanted: usize) -> bool {
        // Everything may survive the next collection, and be there twice while it is copied.
        self.budget.used -= self.heap.charged;
        let live = spaces.survivors.used;
        let room = (self.budget.available() / 2).min(MAX_HEAP_BYTES).saturating_sub(live);
        let least = wanted.max(least_useful_eden(live));

        // The live size of a steady program swings, so the eden shrinks only after a steep fall.
        let (ideal, last) = (eden_bytes(traced_bytes), self.heap.eden_bytes);
        let steady = if ideal < last / 4 { ideal } else { ideal.max(last) };
        // Half of the room stays for memories and tables.
        let mut eden = steady.max(wanted + ideal / 2).min(room / 2).max(least);
        let fits = eden <= room && spaces.eden.reserve(eden).is_ok();
        if !fits {
            eden = 0;
        }

        spaces.eden.release_beyond(eden);
        spaces.survivors.release_beyond(live + eden);
        spaces.spare.release_beyond(live + eden);
        self.heap.eden_bytes = eden;
        self.heap.charged = 2 * (live + eden);
        self.budget.used += self.heap.charged;
        self.context.heap_top = spaces.eden.base();
        self.context.heap_limit = match self.engine.options.stress_gc {
            true => 0,
            false => spaces.eden.base() + eden,
        };
        fits
    }

    fn verify(&mut self, spaces: &Spaces, transferred: &[ValueKind]) {
        if self.engine.options.verify_heap {
            let objects = [spaces.eden.objects(), spaces.survivors.objects()];
            // SAFETY: these are the heap's spaces.
            let verifier = unsafe { Verifier::new(&spaces.types, objects) };
            self.visit_all_roots(transferred, &mut |&mut bits| verifier.check(bits, "a root"));
        }
    }

    fn visit_all_roots(&mut self, transferred: &[ValueKind], visit: &mut dyn FnMut(&mut u64)) {
        for frame in self.all_frames() {
            self.code.for_each_root(frame.return_address, |offset| {
                let slot = frame.frame_pointer.wrapping_add_signed(offset as isize);
                // SAFETY: the stack map names an aligned slot of a frame that is stopped.
                visit(unsafe { &mut *(slot as *mut u64) });
            });
        }
        for (index, _) in transferred.iter().enumerate().filter(|&(_, &k)| k == ValueKind::HeapRef)
        {
            let value: *mut RawValue = self.transfer().wrapping_add(index);
            // SAFETY: the sender wrote a reference there.
            visit(unsafe { &mut *value.cast() });
        }
        self.heap.roots.visit(visit);
        self.visit_roots(visit);
    }
}
