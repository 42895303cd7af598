//! The collector, the host's handles, and exceptions.

mod collector;
mod exceptions;
mod handles;

use std::sync::Arc;

use updraft::{
    AsContextMut, Config, Engine, Extern, ExternRef, Instance, Module, Result, Store, WasmTyList,
};

fn store(config: &Config) -> Store<()> {
    Store::new(&Engine::new(config).unwrap(), ())
}

/// A store in which every allocation moves every object, and checks them all.
fn stressed_store() -> Store<()> {
    store(Config::new().stress_gc(true).verify_heap(true))
}

/// Stressed stores for each way of compiling that changes where references are kept.
fn stressed_stores() -> [Store<()>; 3] {
    let mut config = Config::new();
    config.stress_gc(true).verify_heap(true);
    [
        store(&config),
        store(config.lazy_compilation(false)),
        store(config.stress_registers(Some(1)).slow_asserts(true)),
    ]
}

fn instantiate(store: &mut Store<()>, wat: &str, imports: &[Extern]) -> Instance {
    let module = Module::new(store.engine(), wat).unwrap();
    Instance::new(store, &module, imports).unwrap()
}

fn call<P: WasmTyList, R: WasmTyList>(
    store: &mut Store<()>,
    instance: Instance,
    name: &str,
    params: P,
) -> Result<R> {
    instance.get_typed_func(&mut *store, name).unwrap().call(store, params)
}

/// Counts the pieces of host data that have not been dropped.
#[derive(Default)]
struct Census(Arc<()>);

impl Census {
    fn add(&self, store: impl AsContextMut) -> ExternRef {
        ExternRef::new(store, self.0.clone()).unwrap()
    }

    fn alive(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}
