//! One request on each engine, set up as its manual advises for many instances.

use crate::{Result, probe};

/// Gives what the probe returned.
pub type Request = Box<dyn Fn() -> Result<i32> + Sync>;

pub fn updraft(binary: &[u8]) -> Result<Request> {
    use updraft::{Engine, Linker, Module, Store};
    let engine = Engine::default();
    let module = Module::from_binary(&engine, binary)?;
    let mut linker = Linker::new(&engine);
    linker.define_unknown_imports_as_traps(&module)?;
    let pre = linker.instantiate_pre(&module)?;
    Ok(Box::new(move || {
        let mut store = Store::new(&engine, ());
        let probe = pre.instantiate(&mut store)?.get_typed_func(&mut store, probe::NAME)?;
        Ok(probe.call(&mut store, ())?)
    }))
}

/// Winch compiles the module, which saves minutes. The runtime is the same with either compiler.
pub fn wasmtime(binary: &[u8]) -> Result<Request> {
    use wasmtime::{Config, Engine, Linker, Module, PoolingAllocationConfig, Store, Strategy};
    let mut pool = PoolingAllocationConfig::new();
    pool.table_elements(1 << 17).max_core_instance_size(16 << 20);
    let mut config = Config::new();
    config.strategy(Strategy::Winch).allocation_strategy(pool).memory_init_cow(true);
    let engine = Engine::new(&config)?;
    let module = Module::from_binary(&engine, binary)?;
    let mut linker = Linker::new(&engine);
    linker.define_unknown_imports_as_traps(&module)?;
    let pre = linker.instantiate_pre(&module)?;
    Ok(Box::new(move || {
        let mut store = Store::new(&engine, ());
        let probe = pre.instantiate(&mut store)?.get_typed_func(&mut store, probe::NAME)?;
        Ok(probe.call(&mut store, ())?)
    }))
}

pub fn wasmi(binary: &[u8]) -> Result<Request> {
    use wasmi::{Engine, Error, Linker, Module, Store};
    let engine = Engine::default();
    let module = Module::new(&engine, binary)?;
    let mut linker = Linker::new(&engine);
    linker.allow_shadowing(true);
    for import in module.imports() {
        let ty = import.ty().func().ok_or("only functions may be imported")?.clone();
        linker
            .func_new(import.module(), import.name(), ty, |_, _, _| Err(Error::new("an import")))?;
    }
    Ok(Box::new(move || {
        let mut store = Store::new(&engine, ());
        let instance = linker.instantiate_and_start(&mut store, &module)?;
        Ok(instance.get_typed_func(&store, probe::NAME)?.call(&mut store, ())?)
    }))
}
