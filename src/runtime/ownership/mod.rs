//! What keeps what alive in a store, for a host that frees instances before it drops their store.
//!
//! The [`Graph`] has a *part* for each item, and one for each of the host's handles. Objects are too
//! many for that, so those that one item or handle is the first to reach make up one part. The host
//! joins the graph to its own objects, and says which parts they lead to.

mod trace;

use std::mem;

use foldhash::{HashMap, HashSet};

use super::table::ELEMENT_BYTES;
use super::{CodeMap, DefinedType, GlobalId, Instance, Item, Store};
use crate::vm::FuncRef;

pub struct Graph {
    pub parts: u32,
    /// In order, and each once.
    pub edges: Vec<(u32, u32)>,
    /// The part of each host object that something leads to, and the index of its data.
    pub host_objects: Vec<(u32, u32)>,
    /// The bytes of objects, tables and stack that were read.
    pub traced_bytes: usize,
    first: FirstParts,
    host_functions: HashMap<usize, u32>,
    object_types: HashSet<DefinedType>,
}

/// The parts of the items of one kind are consecutive, in the order of their places.
#[derive(Clone, Copy)]
struct FirstParts {
    handle: u32,
    instance: u32,
    memory: u32,
    table: u32,
    tag: u32,
    host_global: u32,
    host_function: u32,
}

impl Graph {
    /// The calls in progress, and all that the store cannot free.
    pub const ROOT: u32 = 0;

    pub fn part_of_handle(&self, index: usize) -> u32 {
        self.first.handle + index as u32
    }

    /// # Safety
    /// The item must be of the graph's store.
    pub unsafe fn part_of(&self, item: Item) -> u32 {
        match item {
            // SAFETY: the caller's promise.
            Item::Function(function) => unsafe { self.part_of_function(function.as_ref()) },
            Item::Memory(place) => self.first.memory + place,
            Item::Table(place) => self.first.table + place,
            Item::Tag(place) => self.first.tag + place,
            Item::Global(GlobalId::Defined { instance, .. }) => self.first.instance + instance,
            Item::Global(GlobalId::Host(place)) => self.first.host_global + place,
        }
    }

    unsafe fn part_of_function(&self, function: &FuncRef) -> u32 {
        if function.context.is_null() {
            let address = std::ptr::from_ref(function).addr();
            return self.host_functions.get(&address).copied().unwrap_or(Self::ROOT);
        }
        // SAFETY: a function's instance lives as long as its reference.
        self.first.instance + unsafe { Instance::of_context(*function.context) }.index
    }

    /// For each part, whether the root or one of `kept` leads to it.
    fn reachable(&self, mut kept: Vec<u32>) -> Vec<bool> {
        let mut is_reached = vec![false; self.parts as usize];
        kept.push(Self::ROOT);
        while let Some(part) = kept.pop() {
            if !mem::replace(&mut is_reached[part as usize], true) {
                let edges = &self.edges[self.edges.partition_point(|edge| edge.0 < part)..];
                kept.extend(edges.iter().take_while(|edge| edge.0 == part).map(|edge| edge.1));
            }
        }
        is_reached
    }
}

impl Store {
    /// Frees what neither the root nor `kept` leads to.
    ///
    /// # Safety
    /// The store must not have been used since it made the graph. Of the handles that the graph was
    /// made for, those that are not kept must be gone. No place or reference of an item that is not
    /// kept may be used again.
    pub unsafe fn free_all_but(&mut self, graph: Graph, kept: Vec<u32>) {
        let (is_reached, first, items) = (graph.reachable(kept), graph.first, &mut self.items);
        let is_reached = &is_reached;
        let unused = |first: u32| move |place: u32| !is_reached[(first + place) as usize];
        items.grown.retain(|&place| !unused(first.memory)(place));
        let instances = items.instances.remove_where(unused(first.instance));
        let memories = items.memories.remove_where(unused(first.memory));
        let tables = items.tables.remove_where(unused(first.table));
        // Dead objects need their types until the collection has passed over them.
        let others = (
            items.tags.remove_where(unused(first.tag)),
            items.host_globals.remove_where(unused(first.host_global)),
            items.host_functions.remove_where(unused(first.host_function)),
            mem::replace(&mut self.heap.kept_types, graph.object_types),
        );
        self.code = CodeMap::of(items.instances.iter().map(|(_, instance)| instance));

        // A memory that other threads have may outlive the store, so it was never the store's to give back.
        let memory_bytes = memories.iter().filter_map(|memory| Some(memory.private_bytes()?.len()));
        let table_bytes = tables.iter().map(|table| table.size() as usize * ELEMENT_BYTES);
        self.budget.refund(memory_bytes.chain(table_bytes).sum(), instances.len());
        self.collect_garbage();
        tables.into_iter().for_each(|table| table.retire(&self.engine.pool));
        drop((instances, memories, others));
    }
}
