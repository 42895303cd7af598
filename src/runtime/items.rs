//! The instances, memories, tables, globals and tags of a store, each named by its place in a list.
//!
//! The lists only grow, and nothing in them moves or is freed before the store is dropped, but the
//! contents of memories and tables. Generated code relies on that.

use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::interrupt::Pace;
use super::pool::{Pool, Start};
use super::{
    Failure, GlobalType, Instance, LinearMemory, MemoryType, Store, StoredMemory, Table, TableType,
    TagType, Trap,
};
use crate::vm::{FuncRef, RawValue, ValueKind};

/// Something that can be imported or exported, by its place in a store.
#[derive(Clone, Copy)]
pub enum Item {
    Function(NonNull<FuncRef>),
    Table(u32),
    Memory(u32),
    Global(GlobalId),
    Tag(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GlobalId {
    Defined { instance: u32, index: u32 },
    Host(u32),
}

struct HostGlobal {
    ty: GlobalType,
    value: Rc<UnsafeCell<RawValue>>,
}

/// A list whose entries keep their numbers. Most stores have one thing of each kind, or none.
pub(super) struct List<T>(SmallVec<[T; 1]>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T> List<T> {
    #[inline]
    pub fn push(&mut self, item: T) -> u32 {
        self.0.push(item);
        u32::try_from(self.0.len() - 1).expect("a store holds fewer than 2^32 things of a kind")
    }

    /// Takes back entries whose numbers nobody has kept.
    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }
}

impl<T> std::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

#[derive(Default)]
pub struct Items {
    pub(super) instances: List<Rc<Instance>>,
    pub(super) memories: List<StoredMemory>,
    pub(super) tables: List<Table>,
    /// A tag's identity is its place here.
    pub(super) tags: List<TagType>,
    /// The owners of the host functions that the store has references to.
    pub(super) host_functions: List<Arc<dyn Send + Sync>>,
    host_globals: List<HostGlobal>,
}

impl Items {
    pub fn instance(&self, place: u32) -> &Instance {
        &self.instances[place as usize]
    }

    #[inline]
    pub fn memory(&self, place: u32) -> &StoredMemory {
        &self.memories[place as usize]
    }

    pub fn table(&self, place: u32) -> &Table {
        &self.tables[place as usize]
    }

    pub(super) fn table_mut(&mut self, place: u32) -> &mut Table {
        &mut self.tables.0[place as usize]
    }

    pub(super) fn retire_tables(&mut self, pool: &Pool) {
        self.tables.0.drain(..).for_each(|table| table.retire(pool));
    }

    /// Two tables, unless they are the same one.
    pub(super) fn two_tables(&mut self, places: [u32; 2]) -> Option<[&mut Table; 2]> {
        self.tables.0.get_disjoint_mut(places.map(|place| place as usize)).ok()
    }

    pub fn tag(&self, place: u32) -> &TagType {
        &self.tags[place as usize]
    }

    /// A global's type, and where its value is.
    pub fn global(&self, id: GlobalId) -> (GlobalType, *mut u8) {
        match id {
            GlobalId::Defined { instance, index } => {
                let instance = self.instance(instance);
                (instance.module.global_type(index), instance.global(index))
            }
            GlobalId::Host(index) => {
                let global = &self.host_globals[index as usize];
                (global.ty.clone(), global.value.get().cast())
            }
        }
    }

    /// Whether a fault at `address` can be an access that missed a memory. Takes no lock.
    pub(super) fn is_in_guard(&self, address: usize) -> bool {
        self.memories.iter().any(|memory| memory.guards(address))
    }

    /// Visits each heap reference in a global or a segment, once.
    pub(super) fn visit_roots(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        for instance in self.instances.iter() {
            instance.visit_roots(visit);
        }
        for global in self.host_globals.iter() {
            if global.ty.content().kind() == ValueKind::HeapRef {
                // SAFETY: no guest runs while the store is borrowed, and no reference is kept.
                visit(unsafe { &mut (*global.value.get()).low });
            }
        }
    }
}

/// What the host does to a store's items.
impl Store {
    /// `ty` must be valid.
    pub fn new_memory(&mut self, ty: MemoryType) -> Result<u32, Failure> {
        let memory = LinearMemory::new(ty, Start::First, &self.engine, &mut self.budget)?;
        Ok(self.items.memories.push(StoredMemory::private(memory)))
    }

    /// # Safety
    /// The memory must be shared, and made with the settings of this store's engine.
    pub unsafe fn add_shared_memory(&mut self, memory: Arc<LinearMemory>) -> u32 {
        self.items.memories.push(StoredMemory::shared(memory))
    }

    pub fn grow_memory(&mut self, place: u32, delta: u64) -> Result<u64, Failure> {
        let (memory, before) = (self.items.memory(place), self.budget.own());
        // SAFETY: a memory's bytes are lent only together with the store.
        let old_pages = unsafe { memory.grow(delta, &mut self.budget) }?;
        // Other stores may have the memory after this one is gone.
        if memory.private_bytes().is_none() {
            self.budget.disown(before);
        }
        Ok(old_pages)
    }

    /// # Safety
    /// `ty` must be valid and of this engine, and `element` a current reference of its elements'.
    pub unsafe fn new_table(&mut self, ty: TableType, element: u64) -> Result<u32, Failure> {
        let mut table = Table::new(ty, &self.engine.pool, &mut self.budget)?;
        // SAFETY: the caller's promise.
        unsafe { table.fill_new(element, Pace::HOST) }?;
        Ok(self.items.tables.push(table))
    }

    pub fn table_element(&mut self, place: u32, index: u64) -> Option<u64> {
        self.settle_heap();
        self.items.table_mut(place).get(index)
    }

    /// # Safety
    /// `element` must be a current reference of the type of the table's elements.
    pub unsafe fn set_element(&mut self, place: u32, index: u64, element: u64) -> Result<(), Trap> {
        // SAFETY: the caller's promise.
        unsafe { self.items.table_mut(place).fill(index, 1, element, Pace::HOST) }
    }

    /// # Safety
    /// As for [`Self::set_element`].
    pub unsafe fn grow_table(
        &mut self,
        place: u32,
        delta: u64,
        element: u64,
    ) -> Result<u64, Failure> {
        // SAFETY: the caller's promise.
        unsafe { self.items.table_mut(place).grow(delta, element, &mut self.budget, Pace::HOST) }
    }

    /// # Safety
    /// `ty` must be of this engine, and `value` a current value of it.
    pub unsafe fn new_global(&mut self, ty: GlobalType, value: RawValue) -> GlobalId {
        GlobalId::Host(
            self.items.host_globals.push(HostGlobal { ty, value: Rc::new(value.into()) }),
        )
    }

    /// # Safety
    /// `ty` must be of this engine.
    pub unsafe fn new_tag(&mut self, ty: TagType) -> u32 {
        self.items.tags.push(ty)
    }
}
