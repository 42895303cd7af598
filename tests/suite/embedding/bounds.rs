//! Accesses and builtins at the edges of a memory or a table, of 4 GiB, of the guard and of 64 bits.
//! Whether each should trap is worked out in 128 bits, where nothing wraps.

use std::fmt::Write;

use updraft::*;

use super::{Guest, PAGE, both_bounds_modes};

const GIB4: u64 = 1 << 32;
const GUARD: u64 = 32 << 20;

/// An index type, as the text format names it.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Index(&'static str);

const INDEX_TYPES: [Index; 2] = [Index("i32"), Index("i64")];

impl Index {
    fn largest(self) -> u64 {
        if self.0 == "i32" { u32::MAX.into() } else { u64::MAX }
    }

    /// Those of `values` that the type can hold.
    fn among(self, values: impl IntoIterator<Item = u64>) -> Vec<u64> {
        values.into_iter().filter(|&value| value <= self.largest()).collect()
    }

    /// Parameter `n`, an `i64`, as this type. An `i32` is cut from a word whose top half is set.
    fn param(self, n: u32) -> String {
        match self.0 {
            "i32" => format!("(i32.wrap_i64 (i64.or (local.get {n}) (i64.const -0x100000000)))"),
            _ => format!("(local.get {n})"),
        }
    }

    fn extremes(self, size: u64) -> Vec<u64> {
        let wrapping = [1 << 31, GIB4 - 1, GIB4, GIB4 + 1, 1 << 61, 1 << 63, u64::MAX];
        self.among([0, 1, size, size + 1].into_iter().chain(wrapping))
    }
}

fn fits(start: u64, length: u64, size: u64) -> bool {
    u128::from(start) + u128::from(length) <= u128::from(size)
}

#[track_caller]
fn check(outcome: Result<()>, is_in_bounds: bool, trap: Trap, case: impl std::fmt::Debug) {
    let expected = if is_in_bounds { Ok(()) } else { Err(Some(trap)) };
    assert_eq!(outcome.map_err(|error| error.trap()), expected, "{case:x?}");
}

/// Each access, with `ADDRESS` for its offset and index, and its width.
const ACCESSES: [(&str, u64); 12] = [
    ("(drop (i32.load8_s ADDRESS))", 1),
    ("(drop (i64.load16_u ADDRESS))", 2),
    ("(drop (f32.load ADDRESS))", 4),
    ("(drop (i64.load ADDRESS))", 8),
    ("(drop (v128.load ADDRESS))", 16),
    ("(drop (v128.load32x2_s ADDRESS))", 8),
    ("(drop (v128.load16_splat ADDRESS))", 2),
    ("(i32.store8 ADDRESS (i32.const 1))", 1),
    ("(i32.store ADDRESS (i32.const 1))", 4),
    ("(f64.store ADDRESS (f64.const 1))", 8),
    ("(v128.store ADDRESS (v128.const i64x2 1 1))", 16),
    ("(drop (i32.atomic.rmw8.add_u ADDRESS (i32.const 1)))", 1),
];

fn check_accesses(engine: &Engine, index: Index, limits: &str, size: u64) {
    let near = [0, 1, size - 1, GUARD - 16, GUARD, GUARD + 1];
    let far = [(1 << 31) - 1, 1 << 31, GIB4 - 1, GIB4, u64::MAX - 15, u64::MAX];
    let offsets = index.among(near.into_iter().chain(far));
    let mut wat = format!("(module (memory {} {limits})", index.0);
    for (n, (access, _)) in ACCESSES.iter().enumerate() {
        for (m, offset) in offsets.iter().enumerate() {
            let access = access.replace("ADDRESS", &format!("offset={offset} {}", index.param(0)));
            write!(wat, r#"(func (export "{n} {m}") (param i64) {access})"#).unwrap();
        }
    }
    let mut guest = Guest::with_engine(engine, &(wat + ")"));
    for (n, (access, width)) in ACCESSES.into_iter().enumerate() {
        for (m, &offset) in offsets.iter().enumerate() {
            let last = size.wrapping_sub(offset).wrapping_sub(width);
            // Two of these bring the sum round to zero, in 32 bits or in 64.
            let starts = [0, last, last.wrapping_add(1), 1 << 31, GIB4 - 1, u64::MAX];
            let wrapping = [GIB4.wrapping_sub(offset), offset.wrapping_neg()];
            for start in index.among(starts.into_iter().chain(wrapping)) {
                let fits = start.checked_add(offset).is_some_and(|at| fits(at, width, size));
                let outcome = guest.run(&format!("{n} {m}"), start);
                check(
                    outcome,
                    fits,
                    Trap::MemoryOutOfBounds,
                    (access, index, limits, offset, start),
                );
            }
        }
    }
}

#[test]
fn accesses_trap_exactly_past_the_end() {
    for engine in both_bounds_modes() {
        check_accesses(&engine, INDEX_TYPES[0], "1", PAGE);
        check_accesses(&engine, INDEX_TYPES[1], "1", PAGE);
        let largest = if usize::BITS == 64 { [65536, 65537] } else { [16384; 2] };
        for (index, pages) in INDEX_TYPES.into_iter().zip(largest) {
            check_accesses(&engine, index, &pages.to_string(), pages * PAGE);
        }
    }
    check_accesses(&Engine::default(), INDEX_TYPES[0], "21 (pagesize 1)", 21);
}

/// A 64-bit memory moves as it grows, and its guard must follow.
#[test]
fn a_checked_index_covers_only_what_the_guard_does() {
    let steps = "(local.set 0 (i64.add (local.get 0) (i64.const 65535)))".repeat(600);
    let mut guest = Guest::new(&format!(
        r#"(module (memory i64 1) (func (export "grow") (drop (memory.grow (i64.const 100))))
        (func (export "near") (param i64) (drop (i64.load8_u (local.get 0)))
            (drop (i64.load8_u offset=8 (i64.add (local.get 0) (i64.const 8)))))
        (func (export "far") (param i64) (drop (i64.load8_u (local.get 0)))
            {steps} (drop (i64.load8_u (local.get 0)))))"#
    ));
    for end in (1..1200).step_by(100).map(|pages| pages * PAGE) {
        for (name, reach) in [("near", 17), ("far", 600 * 65535 + 1)] {
            for start in [0, end.saturating_sub(reach), end.saturating_sub(reach) + 1, end - 1] {
                let outcome = guest.run(name, start);
                check(outcome, fits(start, reach, end), Trap::MemoryOutOfBounds, (name, start));
            }
        }
        guest.run("grow", ()).unwrap();
    }
}

/// With the length as a constant, which is done inline, and as a parameter.
#[test]
fn short_copies_and_fills_write_all_or_nothing() {
    const END: usize = PAGE as usize;
    for (index, length) in INDEX_TYPES.into_iter().flat_map(|i| (0..=130).map(move |n| (i, n))) {
        let [to, from, variable] = [0, 1, 2].map(|n| index.param(n));
        let mut wat = format!(r#"(module (memory (export "memory") {} 1)"#, index.0);
        for (n, length) in [format!("({}.const {length})", index.0), variable].iter().enumerate() {
            wat += &format!(
                r#"(func (export "copy {n}") (param i64 i64 i64) (memory.copy {to} {from} {length}))
                (func (export "fill {n}") (param i64 i64 i64)
                    (memory.fill {to} (i32.const 0x1a5) {length}))"#
            );
        }
        let mut guest = Guest::new(&(wat + ")"));
        let memory = guest.export("memory").into_memory().unwrap();
        let mut expected = vec![0; END];
        let last = END - length;
        for name in ["copy 0", "copy 1", "fill 0", "fill 1"] {
            for (to, from) in [(last, last - 3), (last - 3, last), (last + 1, 0), (0, last + 1)] {
                expected[END - 256..].iter_mut().zip(0..=255).for_each(|(byte, n)| *byte = n);
                memory.write(&mut guest.store, 0, &expected).unwrap();
                let is_copy = name.starts_with("copy");
                let fits = to <= last && (from <= last || !is_copy);
                match (fits, is_copy) {
                    (true, true) => expected.copy_within(from..from + length, to),
                    (true, false) => expected[to..to + length].fill(0xa5),
                    (false, _) => {}
                }
                let case = (index, name, to, from, length);
                let outcome = guest.run(name, (to as u64, from as u64, length as u64));
                check(outcome, fits, Trap::MemoryOutOfBounds, case);
                assert!(memory.data(&guest.store) == expected, "{case:?}");
            }
        }
    }
}

#[test]
fn the_end_of_a_memory_follows_each_step_of_its_growth() {
    let wat = r#"(module (memory 0) (func (export "grow") (drop (memory.grow (i32.const 1))))
        (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0))))"#;
    for engine in both_bounds_modes() {
        let mut guest = Guest::with_engine(&engine, wat);
        // Far enough for the memory to take up huge pages.
        for end in (0..200).map(|pages| pages * PAGE as u32) {
            check(
                guest.call::<u32, u32>("load", end).map(drop),
                false,
                Trap::MemoryOutOfBounds,
                end,
            );
            guest.run("grow", ()).unwrap();
            assert_eq!(guest.call::<u32, u32>("load", end).unwrap(), 0);
        }
    }
}

/// Runs `fill`, `copy` and `init` with all combinations of extreme operands.
fn check_bulk(guest: &mut Guest, index: Index, size: u64, segment: u64, trap: Trap) {
    let values = index.extremes(size);
    for &to in &values {
        for &length in &values {
            let fits_to = fits(to, length, size);
            check(guest.run("fill", (to, 0u64, length)), fits_to, trap, ("fill", to, length));
            for &from in &values {
                let (operands, fits_from) = ((to, from, length), |size| fits(from, length, size));
                check(guest.run("copy", operands), fits_to && fits_from(size), trap, operands);
                if from.max(length) < GIB4 {
                    let fits = fits_to && fits_from(segment);
                    check(guest.run("init", operands), fits, trap, ("init", operands));
                }
            }
        }
    }
}

/// The functions that [`check_bulk`] calls, and `grow`, for a memory or a table.
fn bulk_functions(space: &str, index: Index, value: &str, grow_value: &str) -> String {
    let [a, b, c] = [0, 1, 2].map(|n| index.param(n));
    let [narrow_b, narrow_c] = [1, 2].map(|n| INDEX_TYPES[0].param(n));
    let ty = index.0;
    format!(
        r#"(func (export "fill") (param i64 i64 i64) ({space}.fill {a} {value} {c}))
        (func (export "copy") (param i64 i64 i64) ({space}.copy {a} {b} {c}))
        (func (export "init") (param i64 i64 i64) ({space}.init 0 {a} {narrow_b} {narrow_c}))
        (func (export "grow") (param i64) (result i32)
            ({ty}.eq ({space}.grow {grow_value} {a}) ({ty}.const -1)))"#
    )
}

fn check_growth_fails(guest: &mut Guest, index: Index) {
    for delta in index.among([GIB4 - 1, 1 << 48, (1 << 48) + 1, 1 << 61, 1 << 63, u64::MAX]) {
        assert_eq!(guest.call::<u64, i32>("grow", delta).unwrap(), 1, "{delta:#x}");
    }
}

#[test]
fn memory_builtins_check_extreme_operands() {
    for (engine, index) in both_bounds_modes().iter().flat_map(|e| INDEX_TYPES.map(|i| (e, i))) {
        let functions = bulk_functions("memory", index, "(i32.const 0x1ff)", "");
        let wat = format!(r#"(module (memory {} 1) (data "ab") {functions})"#, index.0);
        let mut guest = Guest::with_engine(engine, &wat);
        check_bulk(&mut guest, index, PAGE, 2, Trap::MemoryOutOfBounds);
        check_growth_fails(&mut guest, index);
    }
}

/// There an `i32` address has its sign bit set.
#[test]
#[cfg(target_pointer_width = "64")]
fn memory_builtins_reach_the_upper_half_of_4_gib() {
    let index = INDEX_TYPES[0];
    let functions = bulk_functions("memory", index, "(i32.const 7)", "");
    let wat = format!(
        r#"(module (memory 65536) (data "ab") {functions}
            (func (export "load") (param i32) (result i32) (i32.load (local.get 0))))"#
    );
    for engine in both_bounds_modes() {
        let mut guest = Guest::with_engine(&engine, &wat);
        let (middle, top) = (GIB4 / 2, GIB4 - 4);
        guest.run("fill", (middle, 0u64, 4u64)).unwrap();
        guest.run("init", (middle + 1, 0u64, 2u64)).unwrap();
        guest.run("copy", (top, middle, 4u64)).unwrap();
        let word = guest.call::<u32, u32>("load", top as u32).unwrap();
        assert_eq!(word.to_le_bytes(), [7, b'a', b'b', 7]);
    }
}

#[test]
fn table_builtins_check_extreme_operands() {
    for (index, heap) in INDEX_TYPES.into_iter().flat_map(|i| [(i, "func"), (i, "extern")]) {
        let (null, a) = (format!("(ref.null {heap})"), index.param(0));
        let functions = bulk_functions("table", index, &null, &null);
        let mut guest = Guest::new(&format!(
            r#"(module (table {} 5 {heap}ref) (elem {heap}ref {null} {null}) {functions}
                (func (export "get") (param i64) (drop (table.get {a})))
                (func (export "set") (param i64) (table.set {a} {null})))"#,
            index.0
        ));
        check_bulk(&mut guest, index, 5, 2, Trap::TableOutOfBounds);
        check_growth_fails(&mut guest, index);
        for (name, at) in index.extremes(4).into_iter().flat_map(|at| [("get", at), ("set", at)]) {
            check(guest.run(name, at), at < 5, Trap::TableOutOfBounds, (name, index, at));
        }
    }
}

#[test]
fn indirect_calls_check_extreme_indices() {
    for index in INDEX_TYPES {
        let mut guest = Guest::new(&format!(
            r#"(module (table {} funcref (elem $f $f)) (func $f)
                (func (export "call") (param i64) (call_indirect {})))"#,
            index.0,
            index.param(0)
        ));
        for at in index.extremes(2) {
            check(guest.run("call", at), at < 2, Trap::UndefinedElement, (index, at));
        }
    }
}

#[test]
fn wait_and_notify_check_extreme_addresses() {
    let operators = [
        ("notify", "(i32.const -1)", 4),
        ("wait32", "(i32.const 1) (i64.const -1)", 4),
        ("wait64", "(i64.const 1) (i64.const -1)", 8),
    ];
    for (index, (operator, rest, width)) in
        INDEX_TYPES.iter().flat_map(|i| operators.map(|o| (i, o)))
    {
        let values = index.among([0, 8, PAGE - 8, PAGE, 1 << 31, GIB4 - 8, GIB4, u64::MAX - 7]);
        for &offset in &values {
            let mut guest = Guest::new(&format!(
                r#"(module (memory {} 1 1 shared) (func (export "run") (param i64)
                    (drop (memory.atomic.{operator} offset={offset} {} {rest}))))"#,
                index.0,
                index.param(0)
            ));
            for &at in &values {
                let fits = at.checked_add(offset).is_some_and(|at| fits(at, width, PAGE));
                check(guest.run("run", at), fits, Trap::MemoryOutOfBounds, (operator, offset, at));
            }
            if offset == 0 {
                check(guest.run("run", width / 2), false, Trap::UnalignedAtomic, operator);
            }
        }
    }
}

#[test]
#[cfg(target_pointer_width = "32")]
fn what_the_address_space_cannot_hold_fails_as_a_limit_does() {
    let mut store = Store::new(&Engine::default(), ());
    store.set_limits(StoreLimits::new().table_elements(usize::MAX));
    for item in [
        "memory 32768",
        "memory i64 65537",
        "memory 32768 65536 shared",
        "memory 0x7fff_ffff (pagesize 1)",
        "table 0x1000_0000 funcref",
    ] {
        let outcome = super::instantiate(&mut store, &format!("(module ({item}))"), &[]);
        assert!(matches!(outcome.unwrap_err().kind(), ErrorKind::OutOfMemory { .. }), "{item}");
    }
    let mut guest = Guest::new(
        r#"(module (memory i64 1) (table i64 1 funcref) (type $longs (array i64))
        (func (export "memory") (param i64) (result i64) (memory.grow (local.get 0)))
        (func (export "table") (param i64) (result i64) (table.grow (ref.null func) (local.get 0)))
        (func (export "array") (param i32) (drop (array.new_default $longs (local.get 0)))))"#,
    );
    for name in ["memory", "table"] {
        for delta in [1 << 28, 1 << 32, (1 << 32) + 1, i64::MIN, -1] {
            assert_eq!(guest.call::<i64, i64>(name, delta).unwrap(), -1, "{name} {delta}");
        }
        assert_eq!(guest.call::<i64, i64>(name, 1).unwrap(), 1);
    }
    // The size of each, taken modulo 2^32, is small.
    for length in [1 << 29, (1 << 29) - 1, u32::MAX] {
        assert_eq!(guest.run("array", length).unwrap_err().trap(), Some(Trap::HeapExhausted));
    }
}
