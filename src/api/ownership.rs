//! Freeing instances before their store, for a host that has a collector of its own.

use std::any::Any;
use std::fmt;

use super::context::Access;
use super::refs::expect_bits;
use super::{Extern, Ref, StoreContextMut};
use crate::runtime::{self, Graph};

/// What keeps what alive in a store, as a graph whose *parts* are numbered from zero.
///
/// A part is an instance with its functions and globals, any other item, an object that the host
/// named, or a group of other objects.
pub struct Ownership<'a> {
    graph: &'a Graph,
    store: &'a runtime::Store,
}

impl Ownership<'_> {
    /// The part that is always kept: the calls in progress, and the handles that the host did not name.
    pub const ROOT: usize = Graph::ROOT as usize;

    /// How many parts there are.
    pub fn parts(&self) -> usize {
        self.graph.parts as usize
    }

    /// The pairs in which the first part keeps the second alive.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.graph.edges.iter().map(|&(from, to)| (from as usize, to as usize))
    }

    /// The part that an item is, or belongs to.
    #[track_caller]
    pub fn part_of(&self, item: Extern) -> usize {
        let item = item.item(self.store).expect("the handle belongs to another store");
        // SAFETY: the item is of this store.
        unsafe { self.graph.part_of(item) as usize }
    }

    /// The part of the object at this index of those that the host named.
    pub fn part_of_object(&self, index: usize) -> usize {
        self.graph.part_of_handle(index) as usize
    }

    /// The data of each [`ExternRef`](crate::ExternRef) that any part leads to, with its part.
    pub fn host_data(&self) -> impl Iterator<Item = (usize, &(dyn Any + Send + Sync))> {
        let data =
            |&(part, index): &(u32, u32)| (part as usize, &**self.store.heap().data_at(index));
        self.graph.host_objects.iter().map(data)
    }

    /// The bytes that were read to make the graph, by which a host can pace its collections.
    pub fn traced_bytes(&self) -> usize {
        self.graph.traced_bytes
    }
}

impl fmt::Debug for Ownership<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ownership").field("parts", &self.parts()).finish_non_exhaustive()
    }
}

impl<T> StoreContextMut<'_, T> {
    /// The bytes of the store's memories, tables and heap, as its limits count them.
    pub fn used_bytes(&self) -> usize {
        self.core().used_bytes()
    }

    /// Frees every instance, item and object that the parts which `keep` returns do not lead to.
    /// The handles in `objects`, and their clones, keep nothing alive by themselves.
    ///
    /// # Safety
    /// No handle to anything that is freed may be used again, and `keep` must drop the clones of
    /// those in `objects`. It must not use the store.
    ///
    /// # Panics
    /// If `objects` has a null, a function or a handle of another store.
    ///
    /// ```
    /// # use updraft::*;
    /// # let mut store = Store::new(&Engine::default(), ());
    /// store.set_limits(StoreLimits::new().total_memory(2 << 16));
    /// let kept = Memory::new(&mut store, MemoryType::new(1, None))?;
    /// for _ in 0..10 {
    ///     Memory::new(&mut store, MemoryType::new(1, None))?;
    ///     let keep = |graph: &Ownership<'_>| vec![graph.part_of(kept.into())];
    ///     // SAFETY: only `kept` is used again.
    ///     unsafe { store.as_context_mut().free_unused(Vec::new(), keep) };
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub unsafe fn free_unused(
        &mut self,
        objects: Vec<Ref>,
        keep: impl FnOnce(&Ownership<'_>) -> Vec<usize>,
    ) {
        let store = self.core_mut();
        let root = |object| {
            let root = match object {
                Ref::Extern(Some(object)) => object.0,
                Ref::Any(Some(object)) => object.0,
                Ref::Exn(Some(object)) => object.0,
                _ => panic!("{object:?} is no object"),
            };
            expect_bits(store, &root);
            root
        };
        let roots: Vec<_> = objects.into_iter().map(root).collect();
        let graph = store.graph(&roots);
        drop(roots);
        let kept = keep(&Ownership { graph: &graph, store });
        // SAFETY: the caller's promise.
        unsafe { store.free_all_but(graph, kept.into_iter().map(|part| part as u32).collect()) };
    }
}
