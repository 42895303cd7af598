//! Runs a WASI command with given input, and captures its output and exit code.

use updraft::wasi::{self, CapturedOutput, I32Exit, WasiCtx, WasiCtxBuilder};
use updraft::{Engine, Linker, Module, Result, Store};

/// Copies up to 100 bytes from standard input to standard output, and exits with code 3.
const GUEST: &str = r#"(module
    (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (memory (export "memory") 1)
    ;; One buffer, at address 16. The count of bytes read replaces its length.
    (data (i32.const 0) "\10\00\00\00" "\64\00\00\00")
    (func (export "_start")
        (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
        (call $exit (i32.const 3))))"#;

fn main() -> Result<()> {
    let engine = Engine::default();
    let module = Module::new(&engine, GUEST)?;
    let mut linker = Linker::new(&engine);
    wasi::add_to_linker(&mut linker, |context: &mut WasiCtx| context)?;

    let output = CapturedOutput::new(1 << 20);
    let context = WasiCtxBuilder::new().arg("echo").stdin("an echo").stdout(output.clone()).build();
    let mut store = Store::new(&engine, context);
    let instance = linker.instantiate(&mut store, &module)?;

    // `proc_exit` ends the call with an error that holds the code.
    let code = match instance.get_typed_func::<(), ()>(&mut store, "_start")?.call(&mut store, ()) {
        Ok(()) => 0,
        Err(error) => error.downcast::<I32Exit>()?.0,
    };
    let output = output.contents();
    println!("the guest wrote {:?} and exited with {code}", String::from_utf8_lossy(&output));
    assert_eq!((output.as_slice(), code), (b"an echo".as_slice(), 3));
    Ok(())
}
