//! One module on many threads. Each thread has a store of its own, and all share one memory.

use std::thread;

use updraft::{Engine, Instance, Memory, MemoryType, Module, Result, SharedMemory, Store};

/// `count` adds the number of primes in `from..to` to the total at address 0. `from` is at least 2.
const GUEST: &str = r#"(module
    (import "host" "memory" (memory 1 1 shared))
    (func $is_prime (param $n i32) (result i32) (local $d i32)
        (local.set $d (i32.const 1))
        (loop
            (local.set $d (i32.add (local.get $d) (i32.const 1)))
            (if (i32.gt_u (i32.mul (local.get $d) (local.get $d)) (local.get $n))
                (then (return (i32.const 1))))
            (br_if 0 (i32.rem_u (local.get $n) (local.get $d))))
        (i32.const 0))
    (func (export "count") (param $from i32) (param $to i32)
        (loop
            (drop (i32.atomic.rmw.add (i32.const 0) (call $is_prime (local.get $from))))
            (local.set $from (i32.add (local.get $from) (i32.const 1)))
            (br_if 0 (i32.lt_u (local.get $from) (local.get $to))))))"#;

fn count(module: &Module, shared: &SharedMemory, range: (u32, u32)) -> Result<()> {
    let mut store = Store::new(module.engine(), ());
    let memory = Memory::from_shared(&mut store, shared)?;
    let instance = Instance::new(&mut store, module, &[memory.into()])?;
    instance.get_typed_func(&mut store, "count")?.call(&mut store, range)
}

fn main() -> Result<()> {
    let engine = Engine::default();
    // Each function is compiled once, by the thread that calls it first.
    let module = &Module::new(&engine, GUEST)?;
    let shared = &SharedMemory::new(&engine, MemoryType::shared(1, 1))?;

    let ranges = [(2, 25_000), (25_000, 50_000), (50_000, 75_000), (75_000, 100_000)];
    thread::scope(|scope| {
        let workers = ranges.map(|range| scope.spawn(move || count(module, shared, range)));
        workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
    })?;

    let mut total = [0; 4];
    shared.read(0, &mut total)?;
    let total = u32::from_le_bytes(total);
    println!("there are {total} primes below 100,000");
    assert_eq!(total, 9592);
    Ok(())
}
