//! A limiter of the host's own.

use std::fmt;

use updraft::*;

use super::{assert_fails, instantiate, trap_of};

/// Allows up to `most` of anything, fails at twice that, and notes what it hears.
#[derive(Default)]
struct Recorder {
    most: usize,
    heard: Vec<String>,
}

impl Recorder {
    fn answer(&mut self, what: &str, sizes: (usize, usize, Option<usize>)) -> Result<bool> {
        self.heard.push(format!("{what} {sizes:?}"));
        if sizes.1 == 2 * self.most { Err(fmt::Error.into()) } else { Ok(sizes.1 <= self.most) }
    }
}

impl ResourceLimiter for Recorder {
    fn memory_growing(&mut self, from: usize, to: usize, maximum: Option<usize>) -> Result<bool> {
        self.answer("memory", (from, to, maximum))
    }

    fn table_growing(&mut self, from: usize, to: usize, maximum: Option<usize>) -> Result<bool> {
        self.answer("table", (from, to, maximum))
    }

    fn table_grow_failed(&mut self, error: Error) -> Result<()> {
        self.heard.push(error.to_string());
        Ok(())
    }

    fn tables(&self) -> usize {
        2
    }
}

fn store(most: usize) -> Store<Recorder> {
    let mut store = Store::new(&Engine::default(), Recorder { most, ..Recorder::default() });
    store.limiter(|recorder| recorder);
    store
}

#[test]
fn it_is_asked_before_each_growth() {
    let wat = r#"(memory 1 (pagesize 1)) (table 2 5 funcref)
        (func (export "memory") (param i32) (result i32) (memory.grow (local.get 0)))
        (func (export "table") (param i32) (result i32) (table.grow (ref.null func) (local.get 0)))"#;
    let mut store = store(10);
    let instance = instantiate(&mut store, wat, &[]).unwrap();
    let mut grow = |name, delta| {
        instance.get_typed_func::<i32, i32>(&mut store, name)?.call(&mut store, delta)
    };
    let results = [("memory", 3), ("memory", 7), ("table", 1), ("table", 4)];
    assert_eq!(results.map(|(name, delta)| grow(name, delta).unwrap()), [1, -1, 2, -1]);
    assert!(grow("memory", 16).unwrap_err().is::<fmt::Error>());
    let expected = [
        "memory (0, 1, None)",
        "table (0, 2, Some(5))",
        "memory (1, 4, None)",
        "memory (4, 11, None)",
        "table (2, 3, Some(5))",
        "table (3, 7, Some(5))",
        "cannot grow past the maximum size",
        "memory (4, 20, None)",
    ];
    assert_eq!(store.data().heard, expected);
}

#[test]
fn it_can_refuse_an_instance() {
    let mut store = store(10);
    for wat in ["(memory 1)", "(table 11 funcref)", &"(table 0 funcref)".repeat(3)] {
        assert_fails!(instantiate(&mut store, wat, &[]), ErrorKind::Limit(Limit::Limiter));
    }
    instantiate(&mut store, &"(table 0 funcref)".repeat(2), &[]).unwrap();
}

#[test]
fn it_bounds_the_heap() {
    let wat = r#"(type $bytes (array i8))
        (func (export "new") (param i32) (drop (array.new_default $bytes (local.get 0))))"#;
    let mut store = store(1 << 20);
    let instance = instantiate(&mut store, wat, &[]).unwrap();
    let new = instance.get_typed_func::<u32, ()>(&mut store, "new").unwrap();
    assert_eq!(trap_of(new.call(&mut store, 2 << 20)), Trap::HeapExhausted);
    (0..100).for_each(|_| new.call(&mut store, 100_000).unwrap());
}
