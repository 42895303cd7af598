//! The store side of the API, as a host uses it.

mod bounds;
mod calls;
mod control;
#[cfg(not(target_abi = "eabi"))]
mod floats;
mod items;
mod limiter;
mod linking;
mod metering;
mod porting;
mod process;
mod reuse;
#[cfg(feature = "async")]
mod suspension;
mod tables;
mod threads;

use std::fmt::Debug;

use updraft::{Config, Engine, Extern, Instance, Module, Result, Store, Trap, WasmTyList};

const PAGE: u64 = 1 << 16;

/// One instance in a store of its own.
struct Guest {
    store: Store<()>,
    instance: Instance,
}

impl Guest {
    fn new(wat: &str) -> Self {
        Self::with_engine(&Engine::default(), wat)
    }

    fn with_engine(engine: &Engine, wat: &str) -> Self {
        Self::with_imports(Store::new(engine, ()), wat, &[])
    }

    fn with_imports(mut store: Store<()>, wat: &str, imports: &[Extern]) -> Self {
        let instance = instantiate(&mut store, wat, imports).unwrap();
        Self { store, instance }
    }

    fn call<P: WasmTyList, R: WasmTyList>(&mut self, name: &str, params: P) -> Result<R> {
        let func = self.instance.get_typed_func(&mut self.store, name).unwrap();
        func.call(&mut self.store, params)
    }

    /// Calls a function that has no results.
    fn run<P: WasmTyList>(&mut self, name: &str, params: P) -> Result<()> {
        self.call(name, params)
    }

    fn export(&mut self, name: &str) -> Extern {
        self.instance.get_export(&mut self.store, name).unwrap()
    }
}

fn instantiate<T>(store: &mut Store<T>, wat: &str, imports: &[Extern]) -> Result<Instance> {
    let module = Module::new(store.engine(), wat).unwrap();
    Instance::new(store, &module, imports)
}

fn engine(config: &Config) -> Engine {
    Engine::new(config).unwrap()
}

/// An engine that relies on guard pages, and one that checks every access.
fn both_bounds_modes() -> [Engine; 2] {
    [false, true].map(|explicit| engine(Config::new().explicit_bounds_checks(explicit)))
}

/// Polls a future to its end, and counts how often it was pending.
#[cfg(feature = "async")]
pub fn finish<R>(future: impl Future<Output = R>) -> (R, usize) {
    use std::task::{Context, Poll, Waker};
    let (mut future, mut waits) = (std::pin::pin!(future), 0);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => return (result, waits),
            Poll::Pending => waits += 1,
        }
    }
}

#[track_caller]
fn trap_of<T: Debug>(outcome: Result<T>) -> Trap {
    let error = outcome.expect_err("the call should trap");
    error.trap().unwrap_or_else(|| panic!("not a trap: {error}"))
}

/// Asserts that a result is an error whose kind matches a pattern.
macro_rules! assert_fails {
    ($outcome:expr, $kind:pat) => {{
        let error = $outcome.map(drop).expect_err("this should fail");
        assert!(matches!(error.kind(), $kind), "the wrong error: {error:?}");
    }};
}
use assert_fails;
