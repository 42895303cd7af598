//! From bytes to a module: modes, streams, features, limits and types.

mod bounds;
mod features;
mod inlining;
mod limits;
mod modes;
#[cfg(feature = "serialize")]
mod stored;
mod streaming;
mod types;

use updraft::{
    Config, Engine, ErrorKind, Instance, Module, ModuleError, ModuleStream, Result, Store,
};

/// A module with every kind of section. `run` returns 1234.
const EVERY_SECTION: &str = r#"
(module $sample
  (@custom "first" (before first) "one")
  (type $unary (func (param i32) (result i32)))
  (table 2 funcref)
  (memory 1)
  (tag $stop (param i32))
  (global $base (mut i32) (i32.const 0))
  (export "run" (func $run))
  (start $start)
  (elem (i32.const 1) $double)
  (func $start (global.set $base (i32.const 1000)))
  (func $run (result i32)
    (memory.init $late (i32.const 4) (i32.const 0) (i32.const 1))
    (call_indirect (type $unary) (i32.load8_u (i32.const 0)) (i32.const 1))
    (i32.add (call $caught (i32.load8_u (i32.const 4))))
    (i32.add (global.get $base)))
  (func $double (type $unary) (i32.add (local.get 0) (local.get 0)))
  (func $caught (type $unary)
    (block (result i32) (try_table (catch $stop 0) (throw $stop (local.get 0))) (i32.const 0)))
  (data (i32.const 0) "\64")
  (data $late "\22"))
"#;

fn engine(config: &Config) -> Engine {
    Engine::new(config).unwrap()
}

fn binary(wat: &str) -> Vec<u8> {
    wat::parse_str(wat).unwrap()
}

fn stream(engine: &Engine, binary: &[u8], chunk_size: usize) -> Result<Module> {
    let mut stream = ModuleStream::new(engine);
    binary.chunks(chunk_size).try_for_each(|chunk| stream.push(chunk))?;
    stream.finish()
}

/// Calls the export `run` of a fresh instance.
fn run(module: &Module) -> i32 {
    let mut store = Store::new(module.engine(), ());
    let instance = Instance::new(&mut store, module, &[]).unwrap();
    instance.get_typed_func(&mut store, "run").unwrap().call(&mut store, ()).unwrap()
}

/// The error of a refused module, if it was refused.
#[track_caller]
fn verdict<T>(outcome: Result<T>) -> Option<ModuleError> {
    match outcome.err()?.kind() {
        ErrorKind::Module(error) => Some(error.clone()),
        other => panic!("not a module's error: {other}"),
    }
}

#[track_caller]
fn refusal<T>(outcome: Result<T>) -> ModuleError {
    verdict(outcome).expect("the module should be refused")
}

fn leb128(mut value: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

/// `contents`, after their length.
fn sized(contents: &[u8]) -> Vec<u8> {
    [&leb128(contents.len()), contents].concat()
}

/// A module of functions of the type `[] -> [i32]`, the first of them exported as `run`.
fn module_of_bodies(bodies: &[Vec<u8>]) -> Vec<u8> {
    let count = leb128(bodies.len());
    let code: Vec<u8> = bodies.iter().flat_map(|body| sized(body)).collect();
    let section = |id: u8, contents: &[u8]| [vec![id], sized(contents)].concat();
    [
        b"\0asm\x01\0\0\0".to_vec(),
        section(1, b"\x01\x60\x00\x01\x7f"),
        section(3, &[count.clone(), vec![0; bodies.len()]].concat()),
        section(7, b"\x01\x03run\x00\x00"),
        section(10, &[count, code].concat()),
    ]
    .concat()
}
