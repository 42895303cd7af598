//! What the collector keeps, and what it frees.

use updraft::{Caller, Func, StoreLimits, Trap};

use super::*;

const BINARY_TREES: &str = include_str!("../../../wasm-fixtures/binary-trees.wat");

fn nodes_in_binary_trees(max_depth: u32, rounds: u32) -> u64 {
    let nodes = |depth: u32| (2_u64 << depth) - 1;
    let trees = |depth: u32| u64::from(rounds) << (max_depth - depth);
    nodes(max_depth) + (4..=max_depth).step_by(2).map(|d| trees(d) * nodes(d)).sum::<u64>()
}

#[test]
fn trees_survive_a_collection_at_every_allocation() {
    for mut store in stressed_stores() {
        let instance = instantiate(&mut store, BINARY_TREES, &[]);
        let nodes: u64 = call(&mut store, instance, "run", (4, 3)).unwrap();
        assert_eq!(nodes, nodes_in_binary_trees(4, 3));
    }
}

#[test]
fn a_guest_allocates_far_more_than_its_limit_if_little_stays_alive() {
    let mut store = store(Config::new().verify_heap(true));
    store.set_limits(StoreLimits::new().total_memory(512 << 10));
    let instance = instantiate(&mut store, BINARY_TREES, &[]);
    let nodes: u64 = call(&mut store, instance, "run", (10, 16)).unwrap();
    assert_eq!(nodes, nodes_in_binary_trees(10, 16));
}

#[test]
fn every_kind_of_root_is_found_and_moved() {
    let wat = r#"(module
      (type $box (struct (field i32)))
      (type $boxes (array (mut (ref null $box))))
      (type $mixed (struct (field i8) (field (ref $box)) (field v128) (field funcref) (field (ref $boxes))))
      (import "" "" (func $host))
      (global $global (ref $mixed) (struct.new $mixed
        (i32.const 0) (struct.new $box (i32.const 1)) (v128.const i64x2 -2 -2) (ref.func $host)
        (array.new_fixed $boxes 2 (struct.new $box (i32.const 2)) (struct.new $box (i32.const 4)))))
      (table $table 1 (ref $box) (struct.new $box (i32.const 8)))
      (elem $segment (ref $box) (item (struct.new $box (i32.const 16))))
      (func (export "allocate") (drop (struct.new_default $box)))
      (func $open (param (ref null $box)) (result i32) (call $host) (struct.get $box 0 (local.get 0)))
      (func $at (param (ref $boxes) i32) (result i32) (call $open (array.get $boxes (local.get 0) (local.get 1))))
      (func $second (param (ref $box) i32) (result i32) (i32.add (call $open (local.get 0)) (local.get 1)))
      (func (export "run") (result i32) (local $local (ref $box))
        (local.set $local (struct.new $box (i32.const 32)))
        (call $second (struct.new $box (i32.const 64)) (call $open (struct.get $mixed 1 (global.get $global))))
        (i32.add (call $at (struct.get $mixed 4 (global.get $global)) (i32.const 0)))
        (i32.add (call $at (struct.get $mixed 4 (global.get $global)) (i32.const 1)))
        (i32.add (call $open (table.get $table (i32.const 0))))
        (i32.add (call $at (array.new_elem $boxes $segment (i32.const 0) (i32.const 1)) (i32.const 0)))
        (i32.add (call $at (array.new $boxes (struct.new $box (i32.const 128)) (i32.const 9)) (i32.const 8)))
        (i32.add (call $open (local.get $local)))))"#;
    for mut store in stressed_stores() {
        // The outer call's frames are roots while the inner one allocates.
        let host = Func::wrap(&mut store, |mut caller: Caller<'_, ()>| {
            let allocate = caller.get_export("allocate").and_then(Extern::into_func).unwrap();
            allocate.call(&mut caller, &[], &mut [])
        });
        let instance = instantiate(&mut store, wat, &[host.into()]);
        assert_eq!(call::<_, i32>(&mut store, instance, "run", ()).unwrap(), 255);
    }
}

#[test]
fn references_beyond_the_registers_survive_calls_and_tail_calls() {
    let count = 24;
    let types = "(ref $box) ".repeat(count);
    let boxes: String =
        (0..count).map(|i| format!("(struct.new $box (i32.const {}))", 1 << i)).collect();
    let gets: String = (0..count).map(|i| format!("(local.get {i})")).collect();
    let sum: String =
        (0..count).map(|i| format!("(i32.add (struct.get $box 0 (local.get {i})))")).collect();
    let wat = format!(
        r#"(module (type $box (struct (field i32)))
          (func $allocate (drop (struct.new_default $box)))
          (func $pass (param {types}) (result {types}) {gets} (call $allocate))
          (func $sum (param {types}) (result i32) (call $allocate) (i32.const 0) {sum})
          (func (export "run") (result i32) {boxes} (call $pass) (call $allocate) (return_call $sum)))"#
    );
    for mut store in stressed_stores() {
        let instance = instantiate(&mut store, &wat, &[]);
        assert_eq!(call::<_, i32>(&mut store, instance, "run", ()).unwrap(), (1 << count) - 1);
    }
}

#[test]
fn a_cycle_is_freed_with_the_host_data_that_it_holds() {
    let wat = r#"(module
      (type $link (struct (field (mut (ref null $link))) (field externref)))
      (global $kept (mut (ref null $link)) (ref.null none))
      (func (export "keep") (param externref) (local $first (ref $link))
        (local.set $first (struct.new $link (ref.null none) (local.get 0)))
        (struct.set $link 0 (local.get $first) (struct.new $link (local.get $first) (ref.null extern)))
        (global.set $kept (local.get $first)))
      (func (export "forget") (global.set $kept (ref.null none))))"#;
    let (mut store, census) = (stressed_store(), Census::default());
    let instance = instantiate(&mut store, wat, &[]);
    let data = census.add(&mut store);
    call::<_, ()>(&mut store, instance, "keep", Some(data)).unwrap();
    store.gc();
    assert_eq!(census.alive(), 1);
    call::<_, ()>(&mut store, instance, "forget", ()).unwrap();
    store.gc();
    assert_eq!(census.alive(), 0);
}

const HOARDER: &str = r#"(module
  (type $list (struct (field (ref null $list))))
  (type $vectors (array v128))
  (memory 0)
  (global $list (mut (ref null $list)) (ref.null none))
  (func (export "hoard") (param $count i32)
    (loop
      (global.set $list (struct.new $list (global.get $list)))
      (br_if 0 (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))
  (func (export "take_all") (result i32) (local $length i32)
    (loop
      (global.set $list (struct.get $list 0 (br_on_null 1 (local.get $length) (global.get $list))))
      (local.set $length (i32.add (i32.const 1)))
      (br 0))
    (unreachable))
  (func (export "forget") (global.set $list (ref.null none)))
  (func (export "array") (param i32) (result i32) (array.len (array.new_default $vectors (local.get 0))))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0))))"#;

#[test]
fn a_full_heap_is_a_trap_and_the_store_recovers() {
    let mut store = store(&Config::new());
    store.set_limits(StoreLimits::new().total_memory(1 << 20));
    let instance = instantiate(&mut store, HOARDER, &[]);
    // Objects may take nearly half of the limit, since a collection holds them twice.
    call::<_, ()>(&mut store, instance, "hoard", (450 << 10) / 16).unwrap();
    assert_eq!(call::<_, i32>(&mut store, instance, "grow", 2).unwrap(), -1);
    let error = call::<_, ()>(&mut store, instance, "hoard", (70 << 10) / 16).unwrap_err();
    assert_eq!(error.trap(), Some(Trap::HeapExhausted));

    call::<_, ()>(&mut store, instance, "forget", ()).unwrap();
    assert_eq!(call::<_, i32>(&mut store, instance, "array", 1000).unwrap(), 1000);
    assert_eq!(call::<_, i32>(&mut store, instance, "grow", 2).unwrap(), 0);
}

#[test]
fn an_array_larger_than_any_heap_is_a_trap() {
    let mut store = store(&Config::new());
    let instance = instantiate(&mut store, HOARDER, &[]);
    for length in [u32::MAX, 1 << 31, 1 << 28] {
        let error = call::<_, u32>(&mut store, instance, "array", length).unwrap_err();
        assert_eq!(error.trap(), Some(Trap::HeapExhausted));
    }
    assert_eq!(call::<_, u32>(&mut store, instance, "array", 1 << 18).unwrap(), 1 << 18);
}

#[test]
fn a_long_list_is_collected_without_recursion() {
    let mut store = store(Config::new().verify_heap(true));
    let instance = instantiate(&mut store, HOARDER, &[]);
    call::<_, ()>(&mut store, instance, "hoard", 150_000).unwrap();
    store.gc();
    assert_eq!(call::<_, i32>(&mut store, instance, "take_all", ()).unwrap(), 150_000);
}
