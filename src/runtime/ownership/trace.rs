//! Finds the edges of a store's [`Graph`].
//!
//! Stack maps list only what the collector moves. So any word in a guest's frames counts as a
//! reference to the function or the instance that it would point at.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::{FirstParts, Graph};
use crate::runtime::gc::{Object, Root};
use crate::runtime::{EXCEPTION_TYPE, GlobalId, HOST_TYPE, Instance, Item, Store, TypeRegistry};
use crate::vm::{FuncRef, RawValue, TypeId, ValueKind};

struct Tracer<'a> {
    graph: Graph,
    types: &'a TypeRegistry,
    edges: HashSet<(u32, u32)>,
    /// The part of each object that has been reached.
    objects: HashMap<u64, u32>,
    type_ids: HashSet<TypeId>,
}

impl Store {
    /// `handles` must be of this store. Any other handle is a root.
    pub fn graph(&mut self, handles: &[Root]) -> Graph {
        self.settle_heap();
        let mut roots = self.heap.roots.all_but(handles);
        self.visit_frame_roots(&mut |bits| roots.push(*bits));
        let handles: Vec<_> = handles.iter().filter_map(|root| self.heap.bits(root)).collect();
        let mut tracer = Tracer {
            graph: self.graph_without_edges(handles.len() as u32),
            types: &self.engine.types,
            edges: HashSet::default(),
            objects: HashMap::default(),
            type_ids: HashSet::default(),
        };
        // SAFETY: every reference comes from the store, and no collection is under way.
        unsafe {
            let heads = tracer.claim_handles(&handles);
            tracer.add_objects(Graph::ROOT, roots);
            tracer.add_calls(self);
            tracer.add_items(self);
            // Last, since they are the shortest lived, and should not stand for what others share.
            for (part, object) in heads {
                let mut references = Vec::new();
                tracer.add_object(part, object, &mut references);
                tracer.add_objects(part, references);
            }
            tracer.finish()
        }
    }

    fn graph_without_edges(&self, handles: u32) -> Graph {
        let (items, mut parts) = (&self.items, Graph::ROOT + 1);
        let mut take = |count: u32| {
            parts += count;
            parts - count
        };
        let first = FirstParts {
            handle: take(handles),
            instance: take(items.instances.end()),
            memory: take(items.memories.end()),
            table: take(items.tables.end()),
            tag: take(items.tags.end()),
            host_global: take(items.host_globals.end()),
            host_function: take(items.host_functions.end()),
        };
        let host_functions = items.host_functions.iter();
        Graph {
            parts,
            edges: Vec::new(),
            host_objects: Vec::new(),
            traced_bytes: 0,
            first,
            host_functions: host_functions
                .map(|(place, function)| {
                    (function.func_ref().addr().get(), first.host_function + place)
                })
                .collect(),
            object_types: HashSet::default(),
        }
    }
}

/// The unsafe methods must be given current references and items of the store.
impl Tracer<'_> {
    fn add_edge(&mut self, from: u32, to: u32) {
        if from != to {
            self.edges.insert((from, to));
        }
    }

    /// Makes each handle's object a part of its own, and returns those.
    unsafe fn claim_handles(&mut self, handles: &[u64]) -> Vec<(u32, Object)> {
        let mut heads = Vec::new();
        for (part, &bits) in (self.graph.first.handle..).zip(handles) {
            let owner = *self.objects.entry(bits).or_insert(part);
            self.add_edge(part, owner);
            self.add_edge(owner, part);
            // SAFETY: the caller's promise.
            let object = unsafe { Object::from_bits(bits) }.filter(|_| owner == part);
            heads.extend(object.map(|object| (part, object)));
        }
        heads
    }

    unsafe fn add_calls(&mut self, store: &Store) {
        if store.all_calls().next().is_none() {
            return;
        }
        let first = self.graph.first.instance;
        let of_instances = store.items.instances.iter().flat_map(|(place, instance)| {
            instance.addresses().map(move |range| (range, first + place))
        });
        let of_hosts = self.graph.host_functions.iter().map(|(&at, &part)| (at..at + 1, part));
        let mut targets: Vec<(Range<usize>, u32)> = of_instances.chain(of_hosts).collect();
        targets.sort_unstable_by_key(|(range, _)| range.start);
        for call in store.all_calls() {
            self.graph.traced_bytes += call.entry_frame - call.exit_frame;
            for slot in (call.exit_frame..call.entry_frame).step_by(size_of::<usize>()) {
                // SAFETY: generated code has this stretch of its stack to itself, and is stopped.
                let word = unsafe { (slot as *const usize).read_volatile() };
                let next = targets.get(targets.partition_point(|(range, _)| range.end <= word));
                if let Some(&(_, part)) = next.filter(|(range, _)| range.start <= word) {
                    self.add_edge(Graph::ROOT, part);
                }
            }
        }
    }

    unsafe fn add_items(&mut self, store: &Store) {
        let (items, first) = (&store.items, self.graph.first);
        // SAFETY: each holds references of its own type.
        unsafe {
            for (place, instance) in items.instances.iter() {
                self.add_instance(first.instance + place, instance);
            }
            for (place, table) in items.tables.iter() {
                let (elements, suppliers) = table.contents();
                let part = first.table + place;
                suppliers.for_each(|instance| self.add_edge(part, first.instance + instance.index));
                self.add_values(part, table.ty().element().kind(), elements);
            }
            for (place, _) in items.host_globals.iter() {
                let (ty, value) = items.global(GlobalId::Host(place));
                let kind = ty.content().kind();
                self.add_values(
                    first.host_global + place,
                    kind,
                    &[RawValue::read(kind, value).low],
                );
            }
        }
    }

    unsafe fn add_instance(&mut self, part: u32, instance: &Instance) {
        if instance.is_starting.get() {
            self.add_edge(Graph::ROOT, part);
        }
        let functions = 0..instance.module.info.imported_functions;
        let items = (functions.map(|index| Item::Function(instance.func_ref(index))))
            .chain(instance.memories.iter().copied().map(Item::Memory))
            .chain(instance.tables.iter().copied().map(Item::Table))
            .chain(instance.tags.iter().copied().map(Item::Tag))
            .chain(instance.imported_globals.iter().copied().map(Item::Global));
        // SAFETY: an instance has only items and references of its store.
        unsafe {
            items.for_each(|item| self.add_edge(part, self.graph.part_of(item)));
            for kind in [ValueKind::FuncRef, ValueKind::HeapRef] {
                let mut references = Vec::new();
                instance.visit_references(kind, &mut |bits| references.push(*bits));
                self.add_values(part, kind, &references);
            }
        }
    }

    unsafe fn add_values(&mut self, part: u32, kind: ValueKind, values: &[u64]) {
        self.graph.traced_bytes += size_of_val(values);
        let values = values.iter().copied().filter(|&bits| bits != 0);
        // SAFETY: the caller's promise.
        unsafe {
            match kind {
                ValueKind::FuncRef => values.for_each(|bits| self.add_function(part, bits)),
                ValueKind::HeapRef => self.add_objects(part, values.collect()),
                _ => {}
            }
        }
    }

    unsafe fn add_function(&mut self, part: u32, bits: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(function) = (bits as *const FuncRef).as_ref() {
                self.add_edge(part, self.graph.part_of_function(function));
            }
        }
    }

    /// Makes one part of all that `holder`'s references are the first to reach.
    unsafe fn add_objects(&mut self, holder: u32, mut pending: Vec<u64>) {
        if pending.is_empty() {
            return;
        }
        let part = self.graph.parts;
        self.graph.parts += 1;
        self.add_edge(holder, part);
        while let Some(bits) = pending.pop() {
            // SAFETY: the caller's promise.
            let Some(object) = (unsafe { Object::from_bits(bits) }) else { continue };
            if let Some(&owner) = self.objects.get(&bits) {
                self.add_edge(part, owner);
            } else {
                self.objects.insert(bits, part);
                // SAFETY: as above.
                unsafe { self.add_object(part, object, &mut pending) };
            }
        }
    }

    unsafe fn add_object(&mut self, part: u32, object: Object, references: &mut Vec<u64>) {
        let (types, header) = (self.types, object.header());
        self.graph.traced_bytes += object.size(types);
        // SAFETY: the caller's promise.
        unsafe {
            match header.type_id {
                HOST_TYPE => self.graph.host_objects.push((part, header.length)),
                EXCEPTION_TYPE => {
                    self.add_edge(part, self.graph.first.tag + object.exception_tag().read().index);
                }
                id => _ = self.type_ids.insert(id),
            }
            object.visit_functions(types, |bits| self.add_function(part, bits));
        }
        object.visit_references(types, |bits| references.push(*bits));
    }

    unsafe fn finish(mut self) -> Graph {
        self.graph.edges.extend(self.edges);
        self.graph.edges.sort_unstable();
        // SAFETY: the store keeps the types of its objects alive.
        let defined = |id| unsafe { self.types.get(id) }.defined().cloned();
        self.graph.object_types.extend(self.type_ids.into_iter().filter_map(defined));
        self.graph
    }
}
