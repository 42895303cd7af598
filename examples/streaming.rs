//! Compiles a module while it is still arriving.

use std::io::{self, Write};
use std::thread;

use updraft::{Engine, Instance, Module, ModuleStream, Store};

const GUEST: &str = r#"(module
    (func $square (param i64) (result i64) (i64.mul (local.get 0) (local.get 0)))
    (func (export "fourth") (param i64) (result i64) (call $square (call $square (local.get 0)))))"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let engine = Engine::default();
    let binary = wat::parse_str(GUEST)?;

    // A host that is handed chunks pushes them, whatever their size.
    let mut stream = ModuleStream::new(&engine);
    for chunk in binary.chunks(7) {
        stream.push(chunk)?;
    }
    let pushed = stream.finish()?;

    // A host that has a socket, a pipe or a decompressor hands it over.
    let (reader, mut writer) = io::pipe()?;
    let sender = thread::spawn(move || writer.write_all(&binary));
    let read = Module::from_reader(&engine, reader)?;
    sender.join().expect("the sender does not panic")?;

    let mut store = Store::new(&engine, ());
    for module in [pushed, read] {
        let instance = Instance::new(&mut store, &module, &[])?;
        let result =
            instance.get_typed_func::<i64, i64>(&mut store, "fourth")?.call(&mut store, 3)?;
        println!("fourth(3) = {result}");
        assert_eq!(result, 81);
    }

    // A bad download fails as soon as the bad bytes arrive.
    let error = ModuleStream::new(&engine).push(b"<!DOCTYPE html>").expect_err("not a module");
    println!("refused: {error}");
    Ok(())
}
