//! The instances, memories, tables, globals and tags of a store, each named by its place in a list.
//!
//! What generated code points at never moves, but for the contents of memories and tables. It is freed
//! with the store, or when the host has found that [nothing leads to it](super::ownership).

use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::interrupt::Pace;
use super::list::List;
use super::pool::{Pool, Start};
use super::{
    Failure, GlobalType, HostFunction, Instance, LinearMemory, MemoryType, Store, StoredMemory,
    Table, TableType, TagType, Trap,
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

pub(super) struct HostGlobal {
    ty: GlobalType,
    value: Rc<UnsafeCell<RawValue>>,
}

#[derive(Default)]
pub struct Items {
    pub(super) instances: List<Rc<Instance>>,
    pub(super) memories: List<StoredMemory>,
    pub(super) tables: List<Table>,
    /// A tag's identity is its place here.
    pub(super) tags: List<TagType>,
    pub(super) host_functions: List<HostFunction>,
    pub(super) host_globals: List<HostGlobal>,
    /// The owners of the host functions that came from linkers. They stay as long as the store.
    pub(super) linked: SmallVec<[Arc<dyn Send + Sync>; 1]>,
    /// The watched memories that have grown, until the host takes them.
    pub(super) grown: Vec<u32>,
}

impl Items {
    pub fn instance(&self, place: u32) -> &Instance {
        &self.instances[place]
    }

    #[inline]
    pub fn memory(&self, place: u32) -> &StoredMemory {
        &self.memories[place]
    }

    pub fn table(&self, place: u32) -> &Table {
        &self.tables[place]
    }

    pub(super) fn table_mut(&mut self, place: u32) -> &mut Table {
        &mut self.tables[place]
    }

    pub(super) fn retire_tables(&mut self, pool: &Pool) {
        self.tables.drain().for_each(|table| table.retire(pool));
    }

    /// Two tables, unless they are the same one.
    pub(super) fn two_tables(&mut self, places: [u32; 2]) -> Option<[&mut Table; 2]> {
        self.tables.two(places)
    }

    pub fn tag(&self, place: u32) -> &TagType {
        &self.tags[place]
    }

    /// A global's type, and where its value is.
    pub fn global(&self, id: GlobalId) -> (GlobalType, *mut u8) {
        match id {
            GlobalId::Defined { instance, index } => {
                let instance = self.instance(instance);
                (instance.module.global_type(index), instance.global(index))
            }
            GlobalId::Host(index) => {
                let global = &self.host_globals[index];
                (global.ty.clone(), global.value.get().cast())
            }
        }
    }

    /// Whether a fault at `address` can be an access that missed a memory. Takes no lock.
    pub(super) fn is_in_guard(&self, address: usize) -> bool {
        self.memories.iter().any(|(_, memory)| memory.guards(address))
    }

    /// The failure of such an access.
    pub(super) fn fault_at(&self, address: usize) -> Option<super::Failure> {
        let bytes = self.memories.iter().find(|(_, memory)| memory.guards(address))?.1.bytes();
        Some(super::MemoryFault::failure((address - bytes.addr()) as u64, bytes.len()))
    }

    /// Visits each heap reference in a global or a segment, once.
    pub(super) fn visit_roots(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        for (_, instance) in self.instances.iter() {
            instance.visit_references(ValueKind::HeapRef, visit);
        }
        for (_, global) in self.host_globals.iter() {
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
        Ok(self.items.memories.add(StoredMemory::private(memory)))
    }

    /// # Safety
    /// The memory must be shared, and made with the settings of this store's engine.
    pub unsafe fn add_shared_memory(&mut self, memory: Arc<LinearMemory>) -> u32 {
        self.items.memories.add(StoredMemory::shared(memory))
    }

    pub fn grow_memory(&mut self, place: u32, delta: u64) -> Result<u64, Failure> {
        let (memory, before) = (self.items.memory(place), self.budget.own());
        // SAFETY: a memory's bytes are lent only together with the store.
        let old_pages = unsafe { memory.grow(delta, &mut self.budget) }?;
        // Other stores may have the memory after this one is gone.
        if memory.private_bytes().is_none() {
            self.budget.disown(before);
        }
        if memory.is_watched.take() {
            self.items.grown.push(place);
        }
        Ok(old_pages)
    }

    #[inline]
    pub fn take_grown_memory(&mut self) -> Option<u32> {
        self.items.grown.pop()
    }

    /// # Safety
    /// `ty` must be valid and of this engine, and `element` a current reference of its elements'.
    pub unsafe fn new_table(&mut self, ty: TableType, element: u64) -> Result<u32, Failure> {
        let mut table = Table::new(ty, &self.engine.pool, &mut self.budget)?;
        // SAFETY: the caller's promise.
        unsafe { table.fill_new(element, Pace::HOST) }?;
        Ok(self.items.tables.add(table))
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
        GlobalId::Host(self.items.host_globals.add(HostGlobal { ty, value: Rc::new(value.into()) }))
    }

    /// # Safety
    /// `ty` must be of this engine.
    pub unsafe fn new_tag(&mut self, ty: TagType) -> u32 {
        self.items.tags.add(ty)
    }
}
