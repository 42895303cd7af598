//! A host that passes strings to plug-ins which it does not trust.
//!
//! A plug-in exports `memory`, `allocate(length) -> start` and
//! `transform(start, length) -> (start, length)`. Each call has a budget of fuel, of time and of
//! memory, and a plug-in that breaks one costs the host an error and nothing more.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use updraft::{
    Config, Engine, Error, Instance, Memory, Module, Result, Store, StoreLimits, TypedFunc,
};

const FUEL_PER_CALL: u64 = 1_000_000;
const TIME_PER_CALL: Duration = Duration::from_secs(1);
const MAX_OUTPUT_BYTES: u32 = 1 << 16;
const LIMITS: StoreLimits = StoreLimits::new().total_memory(4 << 20).trap_on_grow_failure(true);

struct Plugin {
    store: Store<()>,
    memory: Memory,
    allocate: TypedFunc<u32, u32>,
    transform: TypedFunc<(u32, u32), (u32, u32)>,
}

impl Plugin {
    fn load(engine: &Engine, source: &str) -> Result<Self> {
        let module = Module::new(engine, source)?;
        let mut store = Store::new(engine, ());
        store.set_limits(LIMITS);
        // A start function is guest code too.
        let instance = with_budget(&mut store, |store| Instance::new(store, &module, &[]))?;
        let memory = instance.get_memory(&mut store, "memory");
        Ok(Self {
            memory: memory.ok_or_else(|| Error::msg("the plug-in exports no memory"))?,
            allocate: instance.get_typed_func(&mut store, "allocate")?,
            transform: instance.get_typed_func(&mut store, "transform")?,
            store,
        })
    }

    fn transform(&mut self, input: &str) -> Result<String> {
        let length = u32::try_from(input.len()).map_err(Error::new)?;
        let (start, length) = with_budget(&mut self.store, |store| {
            let start = self.allocate.call(&mut *store, length)?;
            self.memory.write(&mut *store, start as usize, input.as_bytes())?;
            self.transform.call(store, (start, length))
        })?;
        if length > MAX_OUTPUT_BYTES {
            return Err(Error::msg("the plug-in's output is too long"));
        }
        let mut output = vec![0; length as usize];
        self.memory.read(&self.store, start as usize, &mut output)?;
        String::from_utf8(output).map_err(Error::new)
    }
}

/// Runs `work` with fresh fuel, and interrupts it if it takes too long.
fn with_budget<R>(
    store: &mut Store<()>,
    work: impl FnOnce(&mut Store<()>) -> Result<R>,
) -> Result<R> {
    store.set_fuel(FUEL_PER_CALL)?;
    let interrupt = &store.interrupt_handle();
    let outcome = thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            if done.recv_timeout(TIME_PER_CALL) == Err(RecvTimeoutError::Timeout) {
                interrupt.interrupt();
            }
        });
        work(store)
    });
    // The watchdog may have fired just as the work finished.
    interrupt.clear();
    outcome
}

const UPPER_CASE: &str = "
    (loop (if (i32.lt_u (local.get $i) (local.get $length)) (then
        (local.set $byte (i32.load8_u (local.get $i)))
        (if (i32.lt_u (i32.sub (local.get $byte) (i32.const 97)) (i32.const 26)) (then
            (i32.store8 (local.get $i) (i32.sub (local.get $byte) (i32.const 32)))))
        (local.set $i (i32.add (local.get $i) (i32.const 1)))
        (br 1))))";
const SPIN: &str = "(loop (br 0))";
const SLEEP: &str = "(drop (memory.atomic.wait32 (i32.const 64) (i32.const 0) (i64.const -1)))";
const HOARD: &str = "(loop (drop (memory.grow (i32.const 1))) (br 0))";
const STRAY: &str = "(return (i32.const -1) (i32.const 10))";

/// A plug-in that runs `body` on a string at address 0, and returns the string.
fn plugin_source(body: &str) -> String {
    format!(
        r#"(module (memory (export "memory") 1 65536 shared)
            (func (export "allocate") (param i32) (result i32) (i32.const 0))
            (func (export "transform") (param $start i32) (param $length i32) (result i32 i32)
                (local $i i32) (local $byte i32)
                {body}
                (local.get $start) (local.get $length)))"#
    )
}

fn main() -> Result<()> {
    let engine = Engine::new(Config::new().consume_fuel(true).interruptible(true))?;
    let run = |body| Plugin::load(&engine, &plugin_source(body))?.transform("quiet, please");

    for (name, body) in [("spin", SPIN), ("sleep", SLEEP), ("hoard", HOARD), ("stray", STRAY)] {
        println!("{name}: {}", run(body).expect_err("this plug-in misbehaves"));
    }
    let output = run(UPPER_CASE)?;
    println!("upper case: {output}");
    assert_eq!(output, "QUIET, PLEASE");
    Ok(())
}
