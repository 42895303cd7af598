//! A guest that greets the world through a host function.

use updraft::{Caller, Engine, Error, Linker, Module, Result, Store};

const GUEST: &str = r#"(module
    (import "host" "print" (func $print (param i32 i32)))
    (memory (export "memory") 1)
    (data (i32.const 0) "Hello, world!")
    (func (export "greet") (call $print (i32.const 0) (i32.const 13))))"#;

/// Prints a string of the guest's, and counts it in the store's data.
fn print(mut caller: Caller<'_, u32>, start: u32, length: u32) -> Result<()> {
    let memory = caller.memory().ok_or_else(|| Error::msg("the guest exports no memory"))?;
    let bytes = memory.data(&caller).get(start as usize..start as usize + length as usize);
    let bytes = bytes.ok_or_else(|| Error::msg("the string is out of bounds"))?;
    println!("{}", str::from_utf8(bytes).map_err(Error::new)?);
    *caller.data_mut() += 1;
    Ok(())
}

fn main() -> Result<()> {
    let engine = Engine::default();
    let module = Module::new(&engine, GUEST)?;
    let mut linker = Linker::new(&engine);
    linker.func_wrap("host", "print", print)?;

    let mut store = Store::new(&engine, 0);
    let instance = linker.instantiate(&mut store, &module)?;
    instance.get_typed_func::<(), ()>(&mut store, "greet")?.call(&mut store, ())?;
    assert_eq!(*store.data(), 1);
    Ok(())
}
