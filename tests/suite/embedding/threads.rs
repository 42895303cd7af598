//! Shared memories, and guests on many threads and on small stacks.

use std::sync::Barrier;
use std::thread;

use updraft::*;

use super::{Guest, PAGE, assert_fails, both_bounds_modes, trap_of};

const THREADS: u32 = 4;

/// A little more than the runtime keeps in reserve in a debug build.
const SMALL_STACK: usize = 384 << 10;

fn guest_with(engine: &Engine, wat: &str, shared: &SharedMemory) -> Guest {
    let mut store = Store::new(engine, ());
    let memory = Memory::from_shared(&mut store, shared).unwrap();
    Guest::with_imports(store, wat, &[memory.into()])
}

fn word(shared: &SharedMemory, address: u64) -> u32 {
    let mut bytes = [0; 4];
    shared.read(address as usize, &mut bytes).unwrap();
    u32::from_le_bytes(bytes)
}

#[test]
fn threads_contend_on_a_memory_while_it_grows() {
    const ROUNDS: u32 = 50;
    const STEPS: u32 = 200;
    // Word 0 is a lock that guards the plain counter in word 1. Word 2 is the address of the page
    // that some thread added last, and every thread counts in the first word of that page.
    let wat = r#"(module (import "" "" (memory 1 1000 shared))
        (func $lock
            (loop (if (i32.atomic.rmw.cmpxchg (i32.const 0) (i32.const 0) (i32.const 1)) (then
                (drop (memory.atomic.wait32 (i32.const 0) (i32.const 1) (i64.const -1)))
                (br 1)))))
        (func $unlock
            (i32.atomic.store (i32.const 0) (i32.const 0))
            (drop (memory.atomic.notify (i32.const 0) (i32.const 1))))
        (func (export "round") (param $steps i32)
            (i32.atomic.store (i32.const 8) (i32.shl (memory.grow (i32.const 1)) (i32.const 16)))
            (loop
                (call $lock)
                (i32.store (i32.const 4) (i32.add (i32.load (i32.const 4)) (i32.const 1)))
                (call $unlock)
                (drop (i32.atomic.rmw.add (i32.atomic.load (i32.const 8)) (i32.const 1)))
                (br_if 0 (local.tee $steps (i32.sub (local.get $steps) (i32.const 1)))))))"#;
    for engine in both_bounds_modes() {
        let shared = SharedMemory::new(&engine, MemoryType::shared(1, 1000)).unwrap();
        let start = Barrier::new(THREADS as usize);
        thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| {
                    let mut guest = guest_with(&engine, wat, &shared);
                    start.wait();
                    for _ in 0..ROUNDS {
                        guest.run("round", STEPS).unwrap();
                        // Stores come and go while the others update their contexts.
                        Memory::from_shared(Store::new(&engine, ()), &shared).unwrap();
                    }
                });
            }
        });
        assert_eq!(shared.size(), u64::from(1 + THREADS * ROUNDS));
        let counted: u32 = (1..shared.size()).map(|page| word(&shared, page * PAGE)).sum();
        assert_eq!([word(&shared, 4), counted], [THREADS * ROUNDS * STEPS; 2]);
    }
}

#[test]
fn notify_wakes_no_more_than_it_is_asked_to_and_only_at_its_address() {
    let wat = r#"(module (import "" "" (memory 1 1 shared))
        (func (export "wait") (param i64 i64) (result i32)
            (memory.atomic.wait64 (i32.const 8) (local.get 0) (local.get 1))))"#;
    let engine = Engine::default();
    let shared = SharedMemory::new(&engine, MemoryType::shared(1, 1)).unwrap();
    let wait = |expected: i64, timeout: i64| -> i32 {
        guest_with(&engine, wat, &shared).call("wait", (expected, timeout)).unwrap()
    };
    assert_eq!([wait(1 << 32, -1), wait(0, 0), wait(0, 1000)], [1, 2, 2]);
    thread::scope(|scope| {
        let waiters = [-1, i64::MIN, i64::MAX].map(|timeout| scope.spawn(move || wait(0, timeout)));
        let mut woken = 0;
        while woken < waiters.len() as u32 {
            assert_eq!(shared.atomic_notify(12, u32::MAX).unwrap(), 0);
            assert_eq!(shared.atomic_notify(8, 0).unwrap(), 0);
            let now = shared.atomic_notify(8, 1).unwrap();
            assert!(now <= 1);
            woken += now;
            thread::yield_now();
        }
        assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [0; 3]);
    });
}

const TRAPS: &str = r#"(module (memory 1)
    (func (export "fault") (drop (i32.load (i32.const 65536))))
    (func (export "divide") (drop (i32.div_u (i32.const 1) (i32.load (i32.const 0)))))
    (func $recurse (export "recurse") (call $recurse)))"#;

fn raise_each_trap(guest: &mut Guest) {
    assert_eq!(trap_of(guest.run("fault", ())), Trap::MemoryOutOfBounds);
    assert_eq!(trap_of(guest.run("divide", ())), Trap::DivisionByZero);
    assert_eq!(trap_of(guest.run("recurse", ())), Trap::StackOverflow);
}

fn on_stack<R: Send>(bytes: usize, body: impl FnOnce() -> R + Send) -> R {
    let builder = thread::Builder::new().stack_size(bytes);
    thread::scope(|scope| builder.spawn_scoped(scope, body).unwrap().join().unwrap())
}

#[test]
fn many_threads_trap_at_once_in_one_lazy_module() {
    let engine = Engine::default();
    let module = Module::new(&engine, TRAPS).unwrap();
    let start = Barrier::new(16);
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                let mut store = Store::new(&engine, ());
                let instance = Instance::new(&mut store, &module, &[]).unwrap();
                let mut guest = Guest { store, instance };
                start.wait();
                (0..20).for_each(|_| raise_each_trap(&mut guest));
            });
        }
    });
}

#[test]
fn a_store_moves_between_threads_with_stacks_of_any_size() {
    let mut guest = Guest::new(TRAPS);
    for bytes in [SMALL_STACK, 8 << 20, SMALL_STACK + 4096, 1 << 20] {
        on_stack(bytes, || raise_each_trap(&mut guest));
    }
    // The C library may hand out a larger stack that it has kept, so the guest may or may not start.
    let outcome = on_stack(64 << 10, || guest.run("recurse", ()));
    assert_eq!(trap_of(outcome), Trap::StackOverflow);
}

#[test]
fn the_deepest_frame_can_still_compile_fault_and_call_the_host() {
    let wat = r#"(module (import "" "" (func $host)) (memory 0)
        (func $never_called_before (local $v v128)
            (try_table (catch_all 0) (loop
                (local.set $v (f64x2.min (local.get $v) (v128.load (i32.const 0))))
                (call $dive (i32.trunc_f64_u (f64x2.extract_lane 1 (local.get $v))) (i32.const 0))
                (br_table 0 1 (i8x16.bitmask (local.get $v))))))
        (func $dive (export "dive") (param $depth i32) (param $act i32)
            (if (local.get $depth)
                (then (call $dive (i32.sub (local.get $depth) (i32.const 1)) (local.get $act)))
                (else (if (local.get $act) (then (call $host) (call $never_called_before)))))))"#;
    let mut store = Store::new(&Engine::default(), ());
    let host = Func::wrap(&mut store, || {
        std::hint::black_box(&mut [0u8; 100 << 10]);
    });
    let mut guest = Guest::with_imports(store, wat, &[host.into()]);
    on_stack(SMALL_STACK, || {
        let (mut fits, mut overflows) = (0, 1 << 20);
        while overflows - fits > 1 {
            let depth = (fits + overflows) / 2;
            *if guest.run("dive", (depth, 0)).is_ok() { &mut fits } else { &mut overflows } = depth;
        }
        // The new function is compiled at the very limit, and runs once its own frame fits too.
        let mut traps = (0..=fits).rev().map(|depth| trap_of(guest.run("dive", (depth, 1))));
        assert_eq!(traps.find(|&trap| trap != Trap::StackOverflow), Some(Trap::MemoryOutOfBounds));
    });
}

#[test]
fn a_frame_larger_than_the_stack_does_not_step_over_its_guard() {
    let locals = "v128 ".repeat(40_000);
    let uses: String = (0..40_000).map(|i| format!("(drop (local.get {i}))")).collect();
    let wat = format!(r#"(module (func $f (export "run") (local {locals}) (call $f) {uses}))"#);
    let mut guest = Guest::new(&wat);
    assert_eq!(trap_of(on_stack(SMALL_STACK, || guest.run("run", ()))), Trap::StackOverflow);
}

#[test]
fn a_size_that_one_thread_has_seen_is_valid_in_every_thread() {
    // One thread announces each size that it sees, and the other uses the last byte of that.
    let wat = r#"(module (import "" "" (memory 1 400 shared))
        (func (export "announce") (loop
            (i32.atomic.store (i32.const 0) (memory.size))
            (br_if 0 (i32.ne (i32.atomic.load (i32.const 0)) (i32.const 400)))))
        (func (export "use") (local $pages i32) (loop
            (local.set $pages (i32.atomic.load (i32.const 0)))
            (if (i32.gt_u (local.get $pages) (memory.size)) (then unreachable))
            (memory.fill (i32.shl (local.get $pages) (i32.const 16)) (i32.const 0) (i32.const 0))
            (br_if 0 (i32.ne (local.get $pages) (i32.const 400))))))"#;
    for engine in both_bounds_modes() {
        let shared = SharedMemory::new(&engine, MemoryType::shared(1, 400)).unwrap();
        let mut announcer = guest_with(&engine, wat, &shared);
        // These are told of each growth after the announcer and before the user.
        let mut idle = Store::new(&engine, ());
        let module =
            Module::new(&engine, r#"(module (import "" "" (memory 1 400 shared)))"#).unwrap();
        let memory = Memory::from_shared(&mut idle, &shared).unwrap();
        (0..2000).for_each(|_| _ = Instance::new(&mut idle, &module, &[memory.into()]).unwrap());
        let mut user = guest_with(&engine, wat, &shared);
        thread::scope(|scope| {
            scope.spawn(|| announcer.run("announce", ()).unwrap());
            scope.spawn(|| user.run("use", ()).unwrap());
            (1..400).for_each(|_| _ = shared.grow(1).unwrap());
        });
    }
}

#[test]
fn a_shared_memory_has_a_slice_until_the_host_shares_it() {
    let wat = r#"(module (memory (export "memory") 1 2 shared)
        (func (export "read") (result i32) (i32.load8_u (i32.const 9))))"#;
    for engine in both_bounds_modes() {
        let mut guest = Guest::with_engine(&engine, wat);
        let memory = guest.export("memory").into_memory().unwrap();
        memory.data_mut(&mut guest.store)[8..10].copy_from_slice(&[1, 2]);
        assert_eq!(guest.call::<(), i32>("read", ()).unwrap(), 2);

        let slice = memory.data(&guest.store);
        let shared = memory.shared(&guest.store).unwrap();
        shared.write(9, &[3]).unwrap();
        assert_eq!((&slice[8..10], word(&shared, 8)), (&[1, 2][..], 0x301));
        assert_eq!(guest.call::<(), i32>("read", ()).unwrap(), 3);
        assert_eq!(shared.grow(1).unwrap(), 1);
        assert_fails!(memory.try_data(&guest.store), ErrorKind::MemoryIsShared);
        assert_fails!(memory.try_data_mut(&mut guest.store), ErrorKind::MemoryIsShared);
    }
}
