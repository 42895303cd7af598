//! The speed of generated code on small kernels. wasmi checks each result.

use criterion::Criterion;
use updraft::{Engine, Instance, Module, Store};

use crate::measure;

/// The functions of kernels.wat, in order, with an argument that makes each take about a millisecond.
const KERNELS: [(&str, i32); 6] = [
    ("fibonacci", 27),
    ("sieve", 500_000),
    ("checksum", 100_000),
    ("matrices", 100),
    ("interpreter", 200_000),
    ("vectors", 200),
];

/// A module with `copies` of every kernel, of which the first is exported.
pub fn module_text(copies: usize) -> String {
    let exports =
        (0..).zip(KERNELS).map(|(index, (name, _))| format!(r#"(export "{name}" (func {index}))"#));
    format!(
        "(memory 16) {} {}",
        exports.collect::<String>(),
        include_str!("kernels.wat").repeat(copies)
    )
}

pub fn run(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("kernels");
    let text = module_text(1);
    let module = Module::new(&Engine::default(), &text).unwrap();
    for (name, argument) in KERNELS {
        let mut store = Store::new(module.engine(), ());
        let instance = Instance::new(&mut store, &module, &[]).unwrap();
        let kernel = instance.get_typed_func::<i32, i32>(&mut store, name).unwrap();
        assert_eq!(kernel.call(&mut store, argument).unwrap(), interpret(&text, name, argument));
        measure(&mut group, name, || kernel.call(&mut store, argument).unwrap());
    }
}

fn interpret(text: &str, name: &str, argument: i32) -> i32 {
    let mut store = wasmi::Store::<()>::default();
    let module = wasmi::Module::new(store.engine(), text).unwrap();
    let instance = wasmi::Instance::new(&mut store, &module, &[]).unwrap();
    instance.get_typed_func(&store, name).unwrap().call(&mut store, argument).unwrap()
}
