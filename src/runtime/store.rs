//! Everything that a store owns. Nothing in it moves or is freed before the store is dropped, but
//! the contents of memories, tables and the heap.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::backtrace::Activation;
use super::gc::Heap;
use super::host::StoredHostFunction;
use super::{
    Budget, CodeMap, EngineCore, GlobalType, Instance, Interrupt, LinearMemory, Table, TagType,
    Unwound, builtins,
};
use crate::vm::{FuncRef, RawValue, StoreContext, TRANSFER_VALUES, ValueKind};

/// Different for every store that a process ever makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StoreId(u64);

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

/// A value on the stack of a constant expression.
#[derive(Clone, Copy)]
pub struct Operand {
    pub kind: ValueKind,
    pub value: RawValue,
}

/// A store must stay at one address once it has an instance, whose context points at it.
#[repr(C)]
pub struct Store {
    /// First, so that a context's pointer to it is a pointer to the store.
    pub context: StoreContext,
    pub id: StoreId,
    pub engine: Arc<EngineCore>,
    pub code: CodeMap,
    pub heap: Heap,
    pub budget: Budget,
    pub interrupt: Arc<Interrupt>,
    pub instances: Vec<Rc<Instance>>,
    pub memories: Vec<Arc<LinearMemory>>,
    pub tables: Vec<Table>,
    /// A tag's identity is its index here.
    pub tags: Vec<TagType>,
    /// Kept here so that the collector finds the references among them.
    pub operands: Vec<Operand>,
    host_globals: Vec<HostGlobal>,
    pub(super) host_functions: Vec<Rc<StoredHostFunction>>,
    /// The calls that wait for a host function which called in again, outermost first.
    pub(super) outer_activations: Vec<Activation>,
    /// What the contexts hold when no interrupt has raised it.
    pub(super) stack_limit: usize,
    /// Why the guest is unwinding to the host.
    pub(super) unwound: Option<Box<Unwound>>,
    transfer: Box<[MaybeUninit<UnsafeCell<RawValue>>]>,
}

impl Store {
    pub fn new(engine: Arc<EngineCore>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            context: StoreContext {
                entry_frame: 0,
                exit_frame: 0,
                resume_address: 0,
                resume_frame: 0,
                fault_address: 0,
                fuel: 0,
                exception_tag: 0,
                heap_top: 0,
                heap_limit: 0,
                type_rows: engine.types.rows(),
                builtins: &builtins::TABLE,
            },
            id: StoreId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            engine,
            code: CodeMap::default(),
            heap: Heap::default(),
            budget: Budget::default(),
            interrupt: Arc::default(),
            instances: Vec::new(),
            memories: Vec::new(),
            tables: Vec::new(),
            tags: Vec::new(),
            operands: Vec::new(),
            host_globals: Vec::new(),
            host_functions: Vec::new(),
            outer_activations: Vec::new(),
            stack_limit: 0,
            unwound: None,
            transfer: Box::new_uninit_slice(TRANSFER_VALUES),
        }
    }

    /// The transfer area. Only the bytes that a sender wrote are initialized.
    pub fn transfer(&self) -> *mut RawValue {
        UnsafeCell::raw_get(self.transfer.as_ptr().cast())
    }

    pub fn add_global(&mut self, ty: GlobalType, value: RawValue) -> GlobalId {
        let global = HostGlobal { ty, value: Rc::new(value.into()) };
        GlobalId::Host(push(&mut self.host_globals, global))
    }

    /// A global's type, and where its value is.
    pub fn global(&self, id: GlobalId) -> (GlobalType, *mut u8) {
        match id {
            GlobalId::Defined { instance, index } => {
                let instance = &self.instances[instance as usize];
                (instance.module.global_type(index), instance.global(index))
            }
            GlobalId::Host(index) => {
                let global = &self.host_globals[index as usize];
                (global.ty.clone(), global.value.get().cast())
            }
        }
    }

    /// Visits each heap reference in a global, a table, a segment or a constant expression, once.
    pub fn visit_roots(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        for instance in &self.instances {
            instance.visit_roots(visit);
        }
        for table in &mut self.tables {
            table.heap_references().iter_mut().for_each(&mut *visit);
        }
        for global in &self.host_globals {
            if global.ty.content().kind() == ValueKind::HeapRef {
                // SAFETY: no guest runs while the store is borrowed, and no reference is kept.
                visit(unsafe { &mut (*global.value.get()).low });
            }
        }
        for operand in &mut self.operands {
            if operand.kind == ValueKind::HeapRef {
                visit(&mut operand.value.low);
            }
        }
    }
}

impl Drop for Store {
    /// Other threads can reach the contexts through these, so they go first.
    fn drop(&mut self) {
        self.interrupt.detach_all();
        for memory in &self.memories {
            memory.detach(self.id);
        }
    }
}

/// Appends to one of a store's lists, and returns the new index.
pub fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    u32::try_from(list.len() - 1).expect("a store holds fewer than 2^32 things of a kind")
}
