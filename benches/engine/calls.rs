//! What a host pays at the boundary, beside wasmi: typed calls in both directions, and making an
//! instance of a small module.

use criterion::{Criterion, Throughput};

use crate::{measure, print_ratio};

const HOST_CALLS: i32 = 1000;

const MODULE: &str = r#"
    (import "host" "add" (func $add (param i32 i32) (result i32)))
    (memory 1) (data (i32.const 0) "some data") (global (mut i32) (i32.const 0))
    (table funcref (elem $sum))
    (func $sum (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
    (func (export "call_host") (param $left i32) (result i32)
      (loop $again (br_if $again (local.tee $left (call $add (local.get $left) (i32.const -1)))))
      (local.get $left))"#;

/// Runs the benchmarks on one engine, whose API has the same names as the other's.
macro_rules! boundary {
    ($criterion:expr, $api:ident, $instantiate:ident) => {{
        let mut group = $criterion.benchmark_group(concat!("calls/", stringify!($api)));
        let engine = $api::Engine::default();
        let module = $api::Module::new(&engine, MODULE).unwrap();
        let mut linker = $api::Linker::new(&engine);
        linker.func_wrap("host", "add", i32::wrapping_add).unwrap();
        let instantiate = || {
            let mut store = $api::Store::new(&engine, ());
            (linker.$instantiate(&mut store, &module).unwrap(), store)
        };

        let (instance, mut store) = instantiate();
        let add = instance.get_typed_func::<(i32, i32), i32>(&mut store, "add").unwrap();
        let call_host = instance.get_typed_func::<i32, i32>(&mut store, "call_host").unwrap();
        [
            measure(&mut group, "instantiate", instantiate),
            measure(&mut group, "host to wasm", || add.call(&mut store, (1, 2)).unwrap()),
            measure(
                group.throughput(Throughput::Elements(HOST_CALLS as u64)),
                "wasm to host",
                || call_host.call(&mut store, HOST_CALLS).unwrap(),
            ),
        ]
    }};
}

pub fn run(criterion: &mut Criterion) {
    let ours = boundary!(criterion, updraft, instantiate);
    let theirs = boundary!(criterion, wasmi, instantiate_and_start);
    for (index, name) in ["instantiate", "host to wasm", "wasm to host"].iter().enumerate() {
        print_ratio(&format!("{name}, times wasmi's speed"), theirs[index], ours[index]);
    }
}
