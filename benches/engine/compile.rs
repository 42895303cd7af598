//! How fast a module compiles on one thread, and what share that is of the rate at which wasmparser
//! validates it. `UPDRAFT_BENCH_MODULE` names a binary module to use in place of the kernels.

use criterion::{Criterion, Throughput};
use updraft::{Config, Engine, Module};
use wasmparser::{Parser, Payload, Validator, WasmFeatures};

use crate::{ARCHITECTURES, eager_engine, kernels, measure, print_ratio};

/// Enough copies of the kernels for about a megabyte of code.
const COPIES: usize = 1000;

pub fn run(criterion: &mut Criterion) {
    let wasm = match std::env::var_os("UPDRAFT_BENCH_MODULE") {
        Some(path) => std::fs::read(path).expect("UPDRAFT_BENCH_MODULE names a file"),
        None => wat::parse_str(kernels::module_text(COPIES)).unwrap(),
    };
    let body_bytes = Parser::new(0).parse_all(&wasm).filter_map(|payload| match payload.unwrap() {
        Payload::CodeSectionEntry(body) => Some(body.as_bytes().len() as u64),
        _ => None,
    });
    let mut group = criterion.benchmark_group("compile");
    group.throughput(Throughput::BytesDecimal(body_bytes.sum()));

    let validation = measure(&mut group, "wasmparser validates", || {
        Validator::new_with_features(WasmFeatures::all()).validate_all(&wasm).unwrap()
    });
    let lazy = Engine::new(Config::new().compile_threads(1)).unwrap();
    let engines = ARCHITECTURES.map(|architecture| (architecture, eager_engine(architecture)));
    for (name, engine) in engines.into_iter().chain([("lazy", lazy)]) {
        let seconds = measure(&mut group, name, || Module::new(&engine, &wasm).unwrap());
        print_ratio("share of the validation rate", validation, seconds);
    }
}
