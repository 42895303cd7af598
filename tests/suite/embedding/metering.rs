//! Fuel and interrupts stop a guest wherever it spends its time. No test here reads a clock: each
//! looks at how much work was done.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;
use std::time::Duration;

use updraft::*;

use super::{Guest, engine, trap_of};

/// The bound that docs/embedding.md states.
const OPERATORS_BETWEEN_CHECKS: u32 = 10_000;

/// Four operators that count in the first word of the memory.
const STEP: &str = "(drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))";
const STEPS_BETWEEN_CHECKS: u32 = OPERATORS_BETWEEN_CHECKS / 4;

/// Modules whose `run` takes more steps than any test allows it, each in another kind of place.
fn busy_modules() -> Vec<(&'static str, String)> {
    let steps = |count: usize| STEP.repeat(count);
    let recursive = |after: String| {
        format!(
            "(func $f (param i32)
               (if (local.get 0) (then (call $f (i32.sub (local.get 0) (i32.const 1))))) {after})
             (func $work (call $f (i32.const 5000)))"
        )
    };
    let skipping = format!("(block {} (br_if 0 (i32.const 1)) {})", steps(500), steps(600));
    let arms = format!("(if (i32.const 0) (then (loop)) (else {}))", steps(500));
    let catching = format!(
        "(func $f (param i32)
           (block (try_table (catch_all 0)
             (if (local.get 0) (then (call $f (i32.sub (local.get 0) (i32.const 1)))))))
           {} (throw $tag))
         (func $work (block (try_table (catch_all 0) (call $f (i32.const 5000)))))",
        steps(20)
    );
    let leaves = format!("(func $f {}) (func $work {})", steps(30), "(call $f)".repeat(3000));
    let cases = [
        ("returning", recursive(steps(20))),
        ("tail calling", recursive(format!("{} (return_call $leaf)", steps(20)))),
        ("catching", catching),
        ("straight", format!("(func $work {})", steps(40_000))),
        ("skipping", format!("(func $work {})", skipping.repeat(40))),
        ("in arms", format!("(func $work {})", arms.repeat(60))),
        ("calling leaves", leaves),
    ];
    let module = |functions| {
        format!(
            r#"(module (import "" "" (memory 1 1 shared)) (tag $tag) (func $leaf) {functions}
                 (func (export "run") (loop (call $work) (br 0))))"#
        )
    };
    cases.into_iter().map(|(name, functions)| (name, module(functions))).collect()
}

/// A guest, and the count of its steps.
fn counting_guest(engine: &Engine, wat: &str) -> (Guest, SharedMemory) {
    let shared = SharedMemory::new(engine, MemoryType::shared(1, 1)).unwrap();
    let mut store = Store::new(engine, ());
    let memory = Memory::from_shared(&mut store, &shared).unwrap();
    (Guest::with_imports(store, wat, &[memory.into()]), shared)
}

fn steps(shared: &SharedMemory) -> u32 {
    // SAFETY: a memory starts at a page, and the guest too treats the word as an atomic.
    unsafe { &*shared.data().as_ptr().cast::<AtomicU32>() }.load(SeqCst)
}

#[test]
fn fuel_is_overdrawn_by_no_more_than_the_bound() {
    let engine = engine(Config::new().consume_fuel(true));
    for (name, wat) in busy_modules() {
        let (mut guest, shared) = counting_guest(&engine, &wat);
        // Enough to reach the bottom of a recursion, and little more.
        guest.store.set_fuel(60_000).unwrap();
        assert_eq!(trap_of(guest.run("run", ())), Trap::OutOfFuel, "{name}");
        let taken = steps(&shared);
        assert!(taken <= 60_000 / 4 + STEPS_BETWEEN_CHECKS, "{name}: {taken}");
    }
}

#[test]
fn an_interrupt_is_noticed_within_the_bound() {
    let engine = engine(Config::new().interruptible(true));
    for (name, wat) in busy_modules() {
        let (mut guest, shared) = counting_guest(&engine, &wat);
        let handle = guest.store.interrupt_handle();
        for _ in 0..10 {
            let start = steps(&shared);
            let at_request = thread::scope(|scope| {
                let interrupter = scope.spawn(|| {
                    while steps(&shared) == start {
                        thread::yield_now();
                    }
                    handle.interrupt();
                    steps(&shared)
                });
                assert_eq!(trap_of(guest.run("run", ())), Trap::Interrupted, "{name}");
                interrupter.join().unwrap()
            });
            let late = steps(&shared).wrapping_sub(at_request);
            assert!(late <= STEPS_BETWEEN_CHECKS, "{name}: {late}");
        }
    }
}

#[test]
fn a_call_that_overdraws_traps_and_reaches_no_host_function() {
    let wat = r#"(module (import "" "" (func $host)) (func $nothing)
        (func (export "return") (call $nothing) nop nop nop nop)
        (func (export "host") (block (br_if 0 (i32.const 0))) nop nop nop nop (call $host)))"#;
    let mut store = Store::new(&engine(Config::new().consume_fuel(true)), ());
    let host =
        Func::wrap(&mut store, |caller: Caller<'_, ()>| assert!(caller.get_fuel().unwrap() > 0));
    let mut guest = Guest::with_imports(store, wat, &[host.into()]);
    for name in ["return", "host"] {
        guest.store.set_fuel(100).unwrap();
        guest.run(name, ()).unwrap();
        let needed = 100 - guest.store.get_fuel().unwrap();
        guest.store.set_fuel(needed).unwrap();
        guest.run(name, ()).unwrap();
        guest.store.set_fuel(needed - 2).unwrap();
        assert_eq!(trap_of(guest.run(name, ())), Trap::OutOfFuel);
    }
}

#[test]
fn bulk_work_and_catch_clauses_cost_fuel() {
    let (fields, clauses) = ("(field i64)".repeat(1280), "(catch $other 0)".repeat(1000));
    let wat = format!(
        r#"(module (type $wide (struct {fields})) (table 0 externref) (tag $thrown) (tag $other)
        (func (export "grow") (drop (table.grow (ref.null extern) (i32.const 128000))))
        (func (export "struct") (drop (struct.new_default $wide)))
        (func (export "catch") (block (try_table {clauses} (catch_all 0) (throw $thrown)))))"#
    );
    let mut guest = Guest::with_engine(&engine(Config::new().consume_fuel(true)), &wat);
    for (name, cost) in [("grow", 1000), ("struct", 10), ("catch", 1000)] {
        guest.store.set_fuel(cost + 10).unwrap();
        guest.run(name, ()).unwrap();
        assert!(guest.store.get_fuel().unwrap() < 10, "{name}");
    }
}

#[test]
fn stores_that_share_fuel_use_it_up_together() {
    // Registers of both files are live through each visit to the pool.
    let wat = r#"(module (func (export "sum") (param $n i64) (result i64 f64 v128)
        (local $sum i64) (local $halves f64) (local $lanes v128)
        (loop
          (local.set $sum (i64.add (local.get $sum) (local.get $n)))
          (local.set $halves (f64.add (local.get $halves) (f64.const 0.5)))
          (local.set $lanes (i64x2.add (local.get $lanes) (v128.const i64x2 1 2)))
          (br_if 0 (i64.ne (local.tee $n (i64.sub (local.get $n) (i64.const 1))) (i64.const 0))))
        (local.get $sum) (local.get $halves) (local.get $lanes)))"#;
    let engine = engine(Config::new().consume_fuel(true));
    let sum = |guest: &mut Guest| guest.call::<i64, (i64, f64, u128)>("sum", 10_000);
    let mut first = Guest::with_engine(&engine, wat);
    first.store.set_fuel(1 << 20).unwrap();
    let expected = sum(&mut first).unwrap();
    assert_eq!(expected, (50_005_000, 5000.0, 20_000 << 64 | 10_000));
    let cost = (1 << 20) - first.store.get_fuel().unwrap();

    first.store.set_fuel(3 * cost + 5).unwrap();
    let pool = first.store.share_fuel().unwrap();
    for _ in 0..2 {
        let mut other = Guest::with_engine(&engine, wat);
        other.store.draw_fuel_from(&pool).unwrap();
        assert_eq!(sum(&mut other).unwrap(), expected);
    }
    assert_eq!(pool.remaining(), cost + 5);
    assert_eq!(sum(&mut first).unwrap(), expected);
    assert_eq!(first.store.get_fuel().unwrap(), 5);
    assert_eq!(trap_of(sum(&mut first)), Trap::OutOfFuel);
}

/// Interrupts `run` at one moment after another, until `was_cut_short` says so.
fn interrupt_until(
    guest: &mut Guest,
    name: &str,
    mut was_cut_short: impl FnMut(&mut Guest) -> bool,
) {
    let handle = guest.store.interrupt_handle();
    let found = (0..200).any(|attempt| {
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_micros(500 + 300 * attempt));
                handle.interrupt();
            });
            assert_eq!(trap_of(guest.run(name, ())), Trap::Interrupted);
        });
        was_cut_short(guest)
    });
    assert!(found, "`{name}` always ran to its end");
}

#[test]
fn an_interrupt_ends_a_bulk_operator_in_the_middle() {
    // Each round writes one value throughout, so the two ends differ only within a round.
    const LAST: u32 = (2 << 20) - 1;
    let wat = format!(
        r#"(module (type $numbers (array (mut i32))) (memory 32) (table {LAST} i31ref)
        (global $n (mut i32) (i32.const 0))
        (global $array (ref $numbers) (array.new_default $numbers (i32.const {LAST})))
        (func $next (result i32) (global.set $n (i32.add (global.get $n) (i32.const 1))) (global.get $n))
        (func (export "memory") (loop (memory.fill (i32.const 0) (call $next) (i32.const {LAST})) (br 0)))
        (func (export "table")
          (loop (table.fill (i32.const 0) (ref.i31 (call $next)) (i32.const {LAST})) (br 0)))
        (func (export "array")
          (loop (array.fill $numbers (global.get $array) (i32.const 0) (call $next) (i32.const {LAST})) (br 0)))
        (func (export "memory differs") (param i32) (result i32)
          (i32.ne (i32.load8_u (i32.const 0)) (i32.load8_u (local.get 0))))
        (func (export "table differs") (param i32) (result i32)
          (i32.eqz (ref.eq (table.get (i32.const 0)) (table.get (local.get 0)))))
        (func (export "array differs") (param i32) (result i32)
          (i32.ne (array.get $numbers (global.get $array) (i32.const 0))
                  (array.get $numbers (global.get $array) (local.get 0)))))"#
    );
    let mut guest = Guest::with_engine(&engine(Config::new().interruptible(true)), &wat);
    for name in ["memory", "table", "array"] {
        let differs = format!("{name} differs");
        interrupt_until(&mut guest, name, |guest| {
            guest.call::<u32, u32>(&differs, LAST - 1).unwrap() == 1
        });
    }
}

#[test]
fn an_overlapping_copy_of_many_pieces_moves_every_byte() {
    let mut guest = Guest::new(
        r#"(module (memory (export "memory") 20) (func (export "copy") (param i32 i32 i32)
             (memory.copy (local.get 0) (local.get 1) (local.get 2))))"#,
    );
    let memory = guest.export("memory").into_memory().unwrap();
    let mut expected: Vec<u8> = (0..20u32 << 16).map(|index| (index % 251) as u8).collect();
    memory.write(&mut guest.store, 0, &expected).unwrap();
    for (to, from) in [(3, 1000), (70_001, 2)] {
        guest.run("copy", (to as u32, from as u32, 1_000_001)).unwrap();
        expected.copy_within(from..from + 1_000_001, to);
        assert!(memory.data(&guest.store) == expected);
    }
}

#[test]
fn an_interrupt_leaves_a_collection_for_whoever_comes_next() {
    const LENGTH: u32 = 50_000;
    let wat = format!(
        r#"(module (type $box (struct (field i32))) (type $boxes (array (mut (ref null $box))))
        (global $all (export "all") (ref $boxes) (array.new_default $boxes (i32.const {LENGTH})))
        (table (export "table") {LENGTH} (ref null $box))
        (func $fill (local $i i32) (loop
          (array.set $boxes (global.get $all) (local.get $i) (struct.new $box (local.get $i)))
          (table.set (local.get $i) (struct.new $box (local.get $i)))
          (br_if 0 (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const {LENGTH})))))
        (start $fill)
        (func (export "churn") (loop (drop (array.new_default $boxes (i32.const 200000))) (br 0)))
        (func (export "last") (result i32)
          (struct.get $box 0 (array.get $boxes (global.get $all) (i32.const {})))))"#,
        LENGTH - 1
    );
    /// Only the end of a collection drops the host's data.
    struct Witness(Arc<AtomicBool>);
    impl Drop for Witness {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    fn unbox(store: &mut Store<()>, boxed: Val) -> Option<i32> {
        let Val::AnyRef(Some(boxed)) = boxed else { return None };
        boxed.as_struct(&*store)?.field(store, 0).unwrap().i32()
    }
    let readers: [fn(&mut Guest) -> Option<i32>; 3] = [
        |guest| guest.call("last", ()).ok(),
        |guest| {
            let all = guest.export("all").into_global()?.get(&mut guest.store);
            let Val::AnyRef(Some(all)) = all else { return None };
            let boxed = all.as_array(&guest.store)?.get(&mut guest.store, LENGTH - 1).unwrap();
            unbox(&mut guest.store, boxed)
        },
        |guest| {
            let table = guest.export("table").into_table()?;
            let boxed = table.get(&mut guest.store, u64::from(LENGTH - 1))?;
            unbox(&mut guest.store, boxed.into())
        },
    ];
    let mut guest = Guest::with_engine(&engine(Config::new().interruptible(true)), &wat);
    for read in readers {
        let is_dropped = Arc::new(AtomicBool::new(false));
        ExternRef::new(&mut guest.store, Witness(is_dropped.clone())).unwrap();
        interrupt_until(&mut guest, "churn", |guest| {
            let was_dropped = is_dropped.load(SeqCst);
            assert_eq!(read(guest), Some(LENGTH as i32 - 1));
            let was_finished_by_reader = !was_dropped && is_dropped.load(SeqCst);
            if is_dropped.swap(false, SeqCst) {
                ExternRef::new(&mut guest.store, Witness(is_dropped.clone())).unwrap();
            }
            was_finished_by_reader
        });
    }
}
