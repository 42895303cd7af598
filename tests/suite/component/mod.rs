//! The component model, through its public API.

mod bindings;
mod calls;
mod linking;
mod round_trip;
mod violations;

use updraft::component::{Component, Instance, Linker};
use updraft::{Engine, Store};

/// The fields of a core module with a memory, and a `realloc` that never frees.
const ALLOCATOR: &str = r#"
    (memory (export "memory") 16)
    (global $next (mut i32) (i32.const 1024))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (local $at i32)
        (local.set $at (i32.and (i32.add (global.get $next) (i32.sub (local.get 2) (i32.const 1)))
                                (i32.sub (i32.const 0) (local.get 2))))
        (global.set $next (i32.add (local.get $at) (local.get 3)))
        (local.get $at))"#;

/// The options that name those, in a core instance `$libc`.
const OPTIONS: &str =
    r#"(memory (core memory $libc "memory")) (realloc (core func $libc "realloc"))"#;

fn instantiate<T>(linker: &Linker<T>, data: T, text: &str) -> (Store<T>, Instance) {
    let mut store = Store::new(linker.engine(), data);
    let instance =
        linker.instantiate(&mut store, &Component::new(linker.engine(), text).unwrap()).unwrap();
    (store, instance)
}

fn linker<T>() -> Linker<T> {
    Linker::new(&Engine::default())
}

#[cfg(feature = "async")]
fn block_on<R>(future: impl Future<Output = R>) -> R {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}
