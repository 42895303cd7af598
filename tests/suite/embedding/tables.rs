//! Tables, whose functions are filled in on first use, against a model that does it at once.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use updraft::*;

use super::{Guest, assert_fails, trap_of};

const SIZE: usize = 24;
const FUNCTIONS: u32 = 40;

/// Two tables, in which each element is the number that its function returns.
type Model = [Vec<Option<u32>>; 2];

#[derive(Clone, Debug)]
enum Step {
    Call {
        table: usize,
        index: usize,
    },
    Fill {
        table: usize,
        start: usize,
        length: usize,
        null: bool,
    },
    Copy {
        to: (usize, usize),
        from: (usize, usize),
        length: usize,
    },
    Grow {
        table: usize,
        null: bool,
    },
    /// Another instance writes an active segment into the table.
    Link {
        table: usize,
        start: usize,
        length: usize,
    },
}

fn steps() -> impl Strategy<Value = Step> {
    let place = || (0..2usize, 0..SIZE + 2);
    prop_oneof![
        place().prop_map(|(table, index)| Step::Call { table, index }),
        (place(), 0..4usize, any::<bool>()).prop_map(|((table, start), length, null)| Step::Fill {
            table,
            start,
            length,
            null
        }),
        (place(), place(), 0..6usize).prop_map(|(to, from, length)| Step::Copy {
            to,
            from,
            length
        }),
        (0..2usize, any::<bool>()).prop_map(|(table, null)| Step::Grow { table, null }),
        (place(), 0..4usize).prop_map(|((table, start), length)| Step::Link {
            table,
            start,
            length
        }),
    ]
}

fn module(segments: &[(usize, usize, Vec<u32>)], model: &mut Model) -> String {
    let mut wat = String::from("(module (type $t (func (result i32)))");
    for function in 0..FUNCTIONS {
        write!(wat, "(func (type $t) (i32.const {function}))").unwrap();
    }
    for t in 0..2 {
        let value = "(select (result funcref) (ref.null func) (ref.func 0) (local.get 0))";
        let copy = |from| {
            format!(
                r#"(func (export "copy{t}{from}") (param i32 i32 i32)
                    (table.copy {t} {from} (local.get 0) (local.get 1) (local.get 2)))"#
            )
        };
        write!(
            wat,
            r#"(table (export "{t}") {SIZE} funcref) {} {}
            (func (export "call{t}") (param i32) (result i32) (call_indirect {t} (type $t) (local.get 0)))
            (func (export "grow{t}") (param i32) (drop (table.grow {t} {value} (i32.const 1))))
            (func (export "fill{t}") (param i32 i32 i32)
                (table.fill {t} (local.get 1) {value} (local.get 2)))"#,
            copy(0),
            copy(1),
        )
        .unwrap();
    }
    for (table, start, functions) in segments {
        write!(wat, "(elem (table {table}) (i32.const {start}) func").unwrap();
        for (index, &function) in (*start..).zip(functions) {
            write!(wat, " {function}").unwrap();
            model[*table][index] = Some(function);
        }
        wat.push(')');
    }
    wat + "(elem declare func 0))"
}

fn apply(guest: &mut Guest, model: &mut Model, step: &Step) {
    let (outcome, expected) = match *step {
        Step::Call { table, index } => {
            let found = guest.call::<u32, u32>(&format!("call{table}"), index as u32);
            let expected = model[table].get(index).ok_or(Trap::UndefinedElement);
            let expected = expected.and_then(|element| element.ok_or(Trap::UninitializedElement));
            return assert_eq!(found.map_err(|error| error.trap().unwrap()), expected);
        }
        Step::Fill { table, start, length, null } => (
            guest.run(&format!("fill{table}"), (u32::from(null), start as u32, length as u32)),
            model[table].get_mut(start..start + length).map(|to| to.fill((!null).then_some(0))),
        ),
        Step::Copy { to: (to_table, to), from: (from_table, from), length } => {
            let source = model[from_table].get(from..from + length).map(<[_]>::to_vec);
            let ranges = model[to_table].get_mut(to..to + length).zip(source);
            let name = format!("copy{to_table}{from_table}");
            let outcome = guest.run(&name, (to as u32, from as u32, length as u32));
            (outcome, ranges.map(|(to, from)| to.copy_from_slice(&from)))
        }
        Step::Grow { table, null } => {
            model[table].push((!null).then_some(0));
            (guest.run(&format!("grow{table}"), u32::from(null)), Some(()))
        }
        Step::Link { table, start, length } => {
            let wat = format!(
                r#"(module (import "" "" (table 0 funcref)) (func (result i32) (i32.const 99))
                    (elem (i32.const {start}) func {}))"#,
                "0 ".repeat(length)
            );
            let import = guest.export(&table.to_string());
            (
                super::instantiate(&mut guest.store, &wat, &[import]).map(drop),
                model[table].get_mut(start..start + length).map(|to| to.fill(Some(99))),
            )
        }
    };
    let outcome = outcome.map_err(|error| error.trap().unwrap());
    assert_eq!(outcome, expected.ok_or(Trap::TableOutOfBounds));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn tables_behave_as_if_their_segments_had_been_copied(
        segments in prop::collection::vec(
            (0..2usize, 0..SIZE - 8, prop::collection::vec(0..FUNCTIONS, 0..8)),
            0..6,
        ),
        steps in prop::collection::vec(steps(), 0..12),
    ) {
        let mut model = [vec![None; SIZE], vec![None; SIZE]];
        let mut guest = Guest::new(&module(&segments, &mut model));
        for step in &steps {
            apply(&mut guest, &mut model, step);
        }
        for table in 0..2 {
            for index in 0..=model[table].len() {
                apply(&mut guest, &mut model, &Step::Call { table, index });
            }
        }
    }
}

#[test]
fn the_host_reads_and_writes_a_guests_table() {
    let mut guest = Guest::new(
        r#"(module (table (export "t") 3 4 funcref) (elem (i32.const 0) $one $one)
            (func $one (export "one") (result i32) (i32.const 1))
            (func (export "call") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))"#,
    );
    let (table, one) = (guest.export("t").into_table().unwrap(), guest.export("one").into_func());
    let store = &mut guest.store;
    assert!(matches!(table.get(&mut *store, 0), Some(Ref::Func(found)) if found == one));
    assert!(table.get(&mut *store, 3).is_none());
    let (two, other) = (Func::wrap(&mut *store, || 2), Func::wrap(&mut *store, || ()));
    table.set(&mut *store, 1, Ref::Func(None)).unwrap();
    table.set(&mut *store, 2, Ref::Func(Some(other))).unwrap();
    assert_eq!(table.grow(&mut *store, 1, Ref::Func(Some(two))).unwrap(), 3);
    assert_fails!(table.grow(&mut *store, 1, Ref::Func(None)), ErrorKind::PastMaximum);
    assert_fails!(table.set(&mut *store, 4, Ref::Func(None)), ErrorKind::OutOfBounds);
    assert_fails!(table.set(&mut *store, 0, Ref::Extern(None)), ErrorKind::TypeMismatch(_));

    let null = guest.call::<i32, i32>("call", 1).unwrap_err();
    assert_eq!(null.to_string(), "uninitialized element 1");
    assert_eq!(trap_of(guest.call::<i32, i32>("call", 2)), Trap::BadSignature);
    assert_eq!(guest.call::<i32, i32>("call", 3).unwrap(), 2);
}

#[test]
fn a_null_in_a_long_segment_leaves_the_rest_of_it_alone() {
    let elements = "0 1 2 ".repeat(5000);
    let mut guest = Guest::new(&format!(
        r#"(module (table 15005 funcref) (elem (i32.const 5) {elements})
        (func (result i32) (i32.const 0)) (func (result i32) (i32.const 1)) (func (result i32) (i32.const 2))
        (func (export "clear") (param i32) (table.set (local.get 0) (ref.null func)))
        (func (export "call") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))"#
    ));
    let cleared = [9000, 4095, 15004];
    cleared.into_iter().for_each(|index| guest.run("clear", index).unwrap());
    for index in 5..15005 {
        let expected = (!cleared.contains(&index)).then_some((index - 5) % 3);
        assert_eq!(guest.call::<i32, i32>("call", index).ok(), expected, "{index}");
    }
}
