//! Fuel, interruption and limits. Each leaves the store usable.

use std::os::fd::AsRawFd;
use std::sync::mpsc;
use std::thread;

use updraft::*;

use super::{Guest, PAGE, assert_fails, engine, instantiate, trap_of};

const WORK: &str = r#"(module (memory 16 16 shared)
    (func (export "count") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
    (func (export "fill") (param i32) (memory.fill (i32.const 0) (i32.const 0) (local.get 0)))
    (func $depth (export "depth") (param i32) (result i32)
        (if (result i32) (local.get 0)
            (then (i32.add (call $depth (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
            (else (i32.const 0)))))"#;

fn fuel_used(guest: &mut Guest, name: &str, argument: i32) -> u64 {
    guest.store.set_fuel(1 << 40).unwrap();
    guest.run(name, argument).unwrap();
    (1 << 40) - guest.store.get_fuel().unwrap()
}

#[test]
fn fuel_is_proportional_to_work_and_runs_out() {
    let mut guest = Guest::with_engine(&engine(Config::new().consume_fuel(true)), WORK);
    let [a, b, c] = [100, 200, 300].map(|rounds| fuel_used(&mut guest, "count", rounds));
    assert!(b - a >= 100 && c - b == b - a, "{a} {b} {c}");
    assert_eq!(fuel_used(&mut guest, "fill", 1 << 20) - fuel_used(&mut guest, "fill", 0), 1024);

    for (name, argument) in [("count", 200), ("fill", 1 << 20)] {
        guest.store.set_fuel(a.min(1000)).unwrap();
        assert_eq!(trap_of(guest.run(name, argument)), Trap::OutOfFuel);
        assert_eq!(guest.store.get_fuel().unwrap(), 0);
    }
    assert_eq!(fuel_used(&mut guest, "count", 100), a);
}

#[test]
fn a_host_function_sees_and_sets_the_fuel() {
    let mut store = Store::new(&engine(Config::new().consume_fuel(true)), ());
    let refuel = Func::wrap(&mut store, |mut caller: Caller<'_, ()>| {
        assert!((1..100).contains(&caller.get_fuel()?));
        caller.set_fuel(99)
    });
    let wat = r#"(module (import "" "" (func $refuel)) (func (export "run") (param i32)
        (loop (call $refuel) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))"#;
    store.set_fuel(99).unwrap();
    Guest::with_imports(store, wat, &[refuel.into()]).run("run", 1000).unwrap();
}

#[test]
fn fuel_must_be_configured() {
    let mut store = Store::new(&Engine::default(), ());
    assert_fails!(store.set_fuel(1), ErrorKind::Disabled("consume_fuel"));
}

#[test]
fn another_thread_stops_a_running_guest() {
    let wat = r#"(module (import "" "" (func $started)) (memory 1 1 shared)
        (func (export "loop") (call $started) (loop (br 0)))
        (func $again (return_call $again))
        (func (export "tail calls") (call $started) (call $again))
        (func (export "wait") (call $started)
            (drop (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const -1))))
        (func $one (result i32) (i32.const 1))
        (func (export "one") (result i32) (call $one)))"#;
    let mut store = Store::new(&engine(Config::new().interruptible(true)), ());
    let (sender, started) = mpsc::channel();
    let signal = Func::wrap(&mut store, move || sender.send(()).unwrap());
    let mut guest = Guest::with_imports(store, wat, &[signal.into()]);
    let handle = guest.store.interrupt_handle();
    let interrupter = thread::spawn(move || started.iter().for_each(|()| handle.interrupt()));
    for name in ["loop", "tail calls", "wait"].repeat(20) {
        assert_eq!(trap_of(guest.run(name, ())), Trap::Interrupted, "{name}");
        assert_eq!(guest.call::<(), i32>("one", ()).unwrap(), 1);
    }
    drop(guest);
    interrupter.join().unwrap();
}

#[test]
fn a_request_waits_for_the_next_call_unless_it_is_cleared() {
    let is_readable = |handle: &InterruptHandle| {
        let fd = handle.fd().unwrap().as_raw_fd();
        // SAFETY: the pointer is to one `pollfd`.
        unsafe { libc::poll(&mut libc::pollfd { fd, events: libc::POLLIN, revents: 0 }, 1, 0) == 1 }
    };
    let mut guest = Guest::new(WORK);
    let handle = guest.store.interrupt_handle();
    handle.interrupt();
    assert!(handle.is_pending() && is_readable(&handle));
    assert_eq!(trap_of(guest.run("count", 1)), Trap::Interrupted);
    assert!(!handle.is_pending() && !is_readable(&handle));

    handle.interrupt();
    assert!(is_readable(&handle));
    handle.clear();
    assert!(!is_readable(&handle));
    assert_eq!(guest.call::<i32, i32>("depth", 5).unwrap(), 5);
    drop(guest);
    handle.interrupt();
}

#[test]
fn a_host_function_cannot_swallow_an_interrupt() {
    let mut store = Store::new(&engine(Config::new().interruptible(true)), ());
    let host = Func::wrap(&mut store, |mut caller: Caller<'_, ()>| {
        caller.interrupt_handle().interrupt();
        let nothing = caller.get_export("nothing").unwrap().into_func().unwrap();
        assert_eq!(trap_of(nothing.call(&mut caller, &[], &mut [])), Trap::Interrupted);
    });
    let wat = r#"(module (import "" "" (func $host)) (func (export "nothing"))
        (func (export "run") (call $host) (loop (br 0))))"#;
    let mut guest = Guest::with_imports(store, wat, &[host.into()]);
    assert_eq!(trap_of(guest.run("run", ())), Trap::Interrupted);
}

#[test]
fn the_stack_limit_decides_how_deep_a_guest_goes() {
    let with_stack = |bytes| Guest::with_engine(&engine(Config::new().max_wasm_stack(bytes)), WORK);
    assert_eq!(with_stack(1 << 20).call::<i32, i32>("depth", 10_000).unwrap(), 10_000);
    let mut guest = with_stack(16 << 10);
    let error = guest.call::<i32, i32>("depth", 10_000).unwrap_err();
    assert_eq!(error.trap(), Some(Trap::StackOverflow));
    assert!(error.backtrace().unwrap().to_string().contains(" times)\n      ... more frames"));
    assert_eq!(guest.call::<i32, i32>("depth", 50).unwrap(), 50);
    // The thread's stack ends first.
    let outcome = with_stack(usize::MAX).call::<i32, i32>("depth", -1);
    assert_eq!(trap_of(outcome), Trap::StackOverflow);
}

const GROWER: &str = r#"(module (memory (export "m") 1) (table 1 funcref)
    (func (export "memory") (param i32) (result i32) (memory.grow (local.get 0)))
    (func (export "table") (param i32) (result i32) (table.grow (ref.null func) (local.get 0))))"#;

#[test]
fn growth_stops_exactly_at_a_limit() {
    let limits = StoreLimits::new().memory_size(3 * PAGE as usize).table_elements(3);
    for (name, limit) in [("memory", Limit::Memory), ("table", Limit::Table)] {
        let mut guest = Guest::new(GROWER);
        guest.store.set_limits(limits);
        let results = [3, 2, 1, 0].map(|delta| guest.call::<i32, i32>(name, delta).unwrap());
        assert_eq!(results, [-1, 1, -1, 3]);
        guest.store.set_limits(limits.trap_on_grow_failure(true));
        let error = guest.call::<i32, i32>(name, 1).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Limit(found) if *found == limit));
    }
}

#[test]
fn an_instantiation_past_a_limit_uses_nothing_up() {
    let mut store = Store::new(&Engine::default(), ());
    store.set_limits(StoreLimits::new().total_memory(4 * PAGE as usize).instances(2));
    for wat in ["(module (memory 2) (memory 3))", "(module (memory 4) (table 1 funcref))"] {
        assert_fails!(instantiate(&mut store, wat, &[]), ErrorKind::Limit(Limit::TotalMemory));
    }
    let huge_table = "(module (table 0xffff_ffff funcref))";
    assert_fails!(instantiate(&mut store, huge_table, &[]), ErrorKind::Limit(Limit::Table));
    instantiate(&mut store, "(module (memory 3))", &[]).unwrap();
    instantiate(&mut store, "(module (memory 1))", &[]).unwrap();
    assert_fails!(instantiate(&mut store, "(module)", &[]), ErrorKind::Limit(Limit::Instances));
    let one_more = Memory::new(&mut store, MemoryType::new(1, None));
    assert_fails!(one_more, ErrorKind::Limit(Limit::TotalMemory));
}
