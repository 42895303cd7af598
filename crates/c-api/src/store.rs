//! Stores. Deleting one frees all that is in it. A handle that outlives it can only be deleted.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use updraft::wasi::{WasiCtx, WasiCtxBuilder};
use updraft::{
    Engine, Extern, Instance, InterruptHandle, RawStore, Result, StoreContextMut, StoreLimits, bail,
};

use crate::boundary::{HostData, Out, Shared};
use crate::object::Item;

/// What a store knows an object by.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    Extern(Extern),
    Instance(Instance),
    Object(u64),
}

pub struct Home {
    store: RefCell<Option<updraft::Store<WasiCtx>>>,
    /// It works in a callback too. It is `None` from the moment that the host deletes the store.
    raw: Cell<Option<RawStore<WasiCtx>>>,
    /// The calls in progress, which keep a deleted store until they end.
    calls: Cell<usize>,
    pub host_info: RefCell<HashMap<Identity, HostData>>,
    /// What the collector has let go. A finalizer may use the store, so it cannot run in there.
    pub collected: Rc<RefCell<Vec<Item>>>,
}

impl Home {
    /// The store, for as long as no C code runs.
    #[inline]
    pub fn context<'a>(&self) -> Result<StoreContextMut<'a, WasiCtx>> {
        let Some(raw) = self.raw.get() else { bail!("the store has been deleted") };
        // SAFETY: the store lives, only this thread uses it, and no caller keeps a context while it
        // takes another. A guest's call holds none in a callback.
        Ok(unsafe { raw.get() })
    }

    /// Does what may run a guest, and so the host's callbacks.
    #[inline]
    pub fn run<R>(
        &self,
        work: impl FnOnce(StoreContextMut<'_, WasiCtx>) -> Result<R>,
    ) -> Result<R> {
        let store = self.context()?;
        self.calls.set(self.calls.get() + 1);
        let outcome = work(store);
        self.calls.set(self.calls.get() - 1);
        if self.raw.get().is_none() || !self.collected.borrow().is_empty() {
            self.finalize();
        }
        outcome
    }

    #[cold]
    fn finalize(&self) {
        if self.raw.get().is_none() && self.calls.get() == 0 {
            drop((self.store.take(), self.host_info.take()));
        }
        drop(self.collected.take());
    }

    /// For what only the store's owner can do.
    fn owned<R>(&self, work: impl FnOnce(&mut updraft::Store<WasiCtx>) -> R) -> Result<R> {
        match &mut *self.store.borrow_mut() {
            Some(store) if self.calls.get() == 0 => Ok(work(store)),
            _ => bail!("this cannot be done while the store is in a call"),
        }
    }
}

pub struct Store(pub Rc<Home>);

impl Drop for Store {
    fn drop(&mut self) {
        self.0.raw.set(None);
        self.0.finalize();
    }
}

/// Zero leaves a limit as it is by default.
#[repr(C)]
pub struct Limits {
    memory_bytes: usize,
    total_bytes: usize,
    table_elements: usize,
    instances: usize,
}

opaque! {
    Store => [wasm_store],
    InterruptHandle => [updraft_interrupter],
}

exports! {
    fn [wasm_store_new](engine: Shared<'_, Engine>) -> Box<Store> {
        let mut store = updraft::Store::new(&engine, WasiCtxBuilder::new().build());
        let (raw, (calls, host_info, collected)) = (Cell::new(Some(RawStore::of(&mut store))), Default::default());
        Ok(Box::new(Store(Rc::new(Home { store: RefCell::new(Some(store)), raw, calls, host_info, collected }))))
    }

    /// Fails unless the engine consumes fuel. An operator costs one unit.
    fn [updraft_store_set_fuel](store: &Store, fuel: u64) -> bool {
        store.0.context()?.set_fuel(fuel).map(|()| true)
    }

    /// Gives the fuel that is left. Fails unless the engine consumes fuel.
    fn [updraft_store_get_fuel](store: &Store, fuel: Out<'_, u64>) -> bool {
        fuel.set(store.0.context()?.get_fuel()?).map(|()| true)
    }

    /// Bounds what the store's guests can allocate. Fails in a callback.
    fn [updraft_store_set_limits](store: &Store, limits: &Limits) -> bool {
        let settings: [(usize, fn(_, _) -> _); 4] = [
            (limits.memory_bytes, StoreLimits::memory_size),
            (limits.total_bytes, StoreLimits::total_memory),
            (limits.table_elements, StoreLimits::table_elements),
            (limits.instances, StoreLimits::instances),
        ];
        let given = settings.into_iter().filter(|&(value, _)| value != 0);
        let limits = given.fold(StoreLimits::new(), |limits, (value, set)| set(limits, value));
        store.0.owned(|store| store.set_limits(limits)).map(|()| true)
    }

    /// Collects garbage, and runs the finalizers of what only the guests had. Fails in a callback.
    fn [updraft_store_gc](store: &Store) -> bool {
        let home = Rc::clone(&store.0);
        home.owned(updraft::Store::gc)?;
        home.finalize();
        Ok(true)
    }

    /// Makes a handle that any thread may use, also after the store is gone.
    fn [updraft_interrupter_new](store: &Store) -> Box<InterruptHandle> {
        Ok(Box::new(store.0.context()?.interrupt_handle()))
    }

    /// Makes the store's running call, or else its next one, end with a trap.
    fn [updraft_interrupter_interrupt](interrupter: &InterruptHandle) {
        interrupter.interrupt();
        Ok(())
    }
}
