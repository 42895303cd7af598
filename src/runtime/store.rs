//! A store, and the parts that it is made of. Each part's file has the methods that work on it.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::call::Calls;
use super::const_expr::Operands;
use super::fuel::Tank;
use super::gc::Heap;
use super::items::Items;
use super::{Budget, CodeMap, EngineCore, Interrupt, Limiter, StoreLimits, builtins};
use crate::vm::{RawValue, StopTable, StoreContext, TRANSFER_VALUES, Word};

/// Different for every store that a process ever makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StoreId(u64);

/// A store must stay at one address once it has an instance, whose context points at it.
#[repr(C)]
pub struct Store {
    /// First, so that a context's pointer to it is a pointer to the store.
    pub(super) context: StoreContext,
    id: StoreId,
    pub(super) engine: Arc<EngineCore>,
    pub(super) items: Items,
    pub(super) code: CodeMap,
    pub(super) calls: Calls,
    pub(super) heap: Heap,
    pub(super) operands: Operands,
    pub(super) budget: Budget,
    pub(super) tank: Tank,
    pub(super) interrupt: Arc<Interrupt>,
    #[cfg(feature = "debug")]
    pub(super) debugger: Option<Box<super::debugger::Debugger>>,
    transfer: Box<[MaybeUninit<UnsafeCell<RawValue>>]>,
}

impl Store {
    pub fn new(engine: Arc<EngineCore>) -> Self {
        static NO_STOPS: StopTable = [const { AtomicU32::new(0) }; _];
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = StoreId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        Self {
            context: StoreContext {
                entry_frame: Word(0),
                exit_frame: Word(0),
                exit_context: Word(0),
                resume_address: Word(0),
                resume_frame: Word(0),
                fault_address: Word(0),
                fault_data_address: Word(0),
                fuel: 0,
                exception_tag: Word(0),
                heap_top: Word(0),
                heap_limit: Word(0),
                type_rows: Word(engine.types.rows()),
                builtins: Word(&builtins::TABLE),
                refuel: Word(engine.stubs.refuel),
                stops: Word(&NO_STOPS),
            },
            id,
            interrupt: Interrupt::new(engine.settings.interruptible).into(),
            engine,
            items: Items::default(),
            code: CodeMap::default(),
            calls: Calls::default(),
            heap: Heap::new(id),
            operands: Operands::default(),
            budget: Budget::default(),
            tank: Tank::default(),
            #[cfg(feature = "debug")]
            debugger: None,
            transfer: Box::new_uninit_slice(TRANSFER_VALUES),
        }
    }

    #[inline]
    pub fn id(&self) -> StoreId {
        self.id
    }

    #[inline]
    pub fn engine(&self) -> &EngineCore {
        &self.engine
    }

    #[inline]
    pub fn items(&self) -> &Items {
        &self.items
    }

    #[inline]
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    #[inline]
    pub fn interrupt(&self) -> &Arc<Interrupt> {
        &self.interrupt
    }

    pub fn limits(&self) -> StoreLimits {
        self.budget.limits
    }

    pub fn used_bytes(&self) -> usize {
        self.budget.own_bytes()
    }

    pub fn set_limits(&mut self, limits: StoreLimits) {
        self.budget.limits = limits;
    }

    pub fn set_limiter(&mut self, limiter: Box<dyn Limiter>) {
        self.budget.limiter = Some(limiter);
    }

    pub fn share_limits_of(&mut self, other: &Self) {
        self.budget.join(&other.budget);
    }

    /// The transfer area. Only the bytes that a sender wrote are initialized.
    pub(super) fn transfer(&self) -> *mut RawValue {
        UnsafeCell::raw_get(self.transfer.as_ptr().cast())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.leave_fuel_pool();
        self.items.retire_tables(&self.engine.pool);
    }
}
