//! Exceptions between instances, and between guests and the host.

use updraft::{Caller, ErrorKind, ExnRef, Func, StoreLimits, Tag, Trap, Val};

use super::*;

const THROWS: &str = include_str!("../../../wasm-fixtures/throws.wat");

const THROWER: &str = r#"(module
  (memory 1) (data (i32.const 0) "\01")
  (global (mut i32) (i32.const 10))
  (tag $tag (export "tag") (param i64 externref))
  (func (export "throw") (param externref) (throw $tag (i64.const -3) (local.get 0)))
  (func (export "trap") (param externref) unreachable))"#;

/// Returns what it catches, plus a byte of its own memory and a global of its own: 220.
const CATCHER: &str = r#"(module
  (import "" "tag" (tag $tag (param i64 externref)))
  (import "" "callee" (func $callee (param externref)))
  (memory 1) (data (i32.const 0) "\14")
  (global $own (mut i64) (i64.const 200))
  (func (export "catch") (param $data externref) (result i64 externref)
    (block (result i64 externref)
      (try_table (catch $tag 0) (call $callee (local.get $data)))
      (return (i64.const 0) (ref.null extern)))
    (local.set $data)
    (i64.add (i64.add (i64.load8_u (i32.const 0)) (global.get $own)))
    (local.get $data)))"#;

struct Thrower {
    tag: Tag,
    throw: Func,
    trap: Func,
}

fn thrower(store: &mut Store<()>) -> Thrower {
    let instance = instantiate(store, THROWER, &[]);
    Thrower {
        tag: instance.get_tag(&mut *store, "tag").unwrap(),
        throw: instance.get_func(&mut *store, "throw").unwrap(),
        trap: instance.get_func(&mut *store, "trap").unwrap(),
    }
}

/// Has a new catcher call `callee`, and checks that the host's data comes back with the number.
fn catch(store: &mut Store<()>, tag: Tag, callee: Func) -> Result<i64> {
    let catcher = instantiate(store, CATCHER, &[tag.into(), callee.into()]);
    let data = ExternRef::new(&mut *store, "carried").unwrap();
    let (number, data): (i64, Option<ExternRef>) = call(store, catcher, "catch", Some(data))?;
    assert_eq!(data.unwrap().data(store).unwrap().downcast_ref(), Some(&"carried"));
    Ok(number)
}

fn exception_of(error: &updraft::Error) -> &ExnRef {
    let ErrorKind::Exception(exception) = error.kind() else { panic!("not an exception: {error}") };
    exception
}

#[test]
fn a_handler_in_another_instance_runs_with_its_own_memory_and_globals() {
    for mut store in stressed_stores() {
        let Thrower { tag, throw, .. } = thrower(&mut store);
        assert_eq!(catch(&mut store, tag, throw).unwrap(), 217);
    }
}

#[test]
fn an_uncaught_exception_reaches_the_host_with_its_tag_and_values() {
    let mut store = stressed_store();
    // Two instances of one module have different tags.
    let (first, second) = (thrower(&mut store), thrower(&mut store));
    let error = catch(&mut store, first.tag, second.throw).unwrap_err();
    store.gc();
    assert_eq!(exception_of(&error).tag(&store), second.tag);
    let values = exception_of(&error).values(&mut store);
    let [Val::I64(-3), Val::ExternRef(Some(data))] = &values[..] else { panic!("{values:?}") };
    assert_eq!(data.data(&store).unwrap().downcast_ref(), Some(&"carried"));
    assert_eq!(catch(&mut store, first.tag, first.throw).unwrap(), 217);
}

#[test]
fn the_host_throws_and_a_guest_catches() {
    for mut store in stressed_stores() {
        let Thrower { tag, .. } = thrower(&mut store);
        let throw = move |caller: Caller<'_, ()>, data: Option<ExternRef>| -> Result<()> {
            Err(ExnRef::new(caller, &tag, &[Val::I64(5), Val::ExternRef(data)])?.into())
        };
        let throw = Func::wrap(&mut store, throw);
        assert_eq!(catch(&mut store, tag, throw).unwrap(), 225);
    }
}

#[test]
fn an_exception_passes_a_host_function_only_if_that_returns_it() {
    let mut store = stressed_store();
    let Thrower { tag, throw, .. } = thrower(&mut store);
    let relay =
        Func::wrap(&mut store, move |mut caller: Caller<'_, ()>, data: Option<ExternRef>| {
            let params = [Val::ExternRef(data)];
            exception_of(&throw.call(&mut caller, &params, &mut []).unwrap_err());
            throw.call(&mut caller, &params, &mut [])
        });
    assert_eq!(catch(&mut store, tag, relay).unwrap(), 217);
}

#[test]
fn no_guest_catches_a_trap_or_a_hosts_error() {
    let wat = r#"(module (import "" "" (func $callee (param externref)))
      (func (export "modern") (block (try_table (catch_all 0) (call $callee (ref.null extern)))))
      (func (export "legacy") try (call $callee (ref.null extern)) catch_all end))"#;
    let mut store = stressed_store();
    let Thrower { throw, trap, .. } = thrower(&mut store);
    let fail = Func::wrap(&mut store, |_: Option<ExternRef>| -> Result<()> {
        Err(updraft::Error::msg("refused"))
    });
    let trap_message = Trap::Unreachable.to_string();
    for (callee, expected) in [(throw, None), (trap, Some(&*trap_message)), (fail, Some("refused"))]
    {
        let instance = instantiate(&mut store, wat, &[callee.into()]);
        for name in ["modern", "legacy"] {
            let error = call::<_, ()>(&mut store, instance, name, ()).err();
            assert_eq!(error.map(|error| error.to_string()).as_deref(), expected);
        }
    }
}

#[test]
fn an_exception_keeps_its_values_alive_until_it_is_dropped() {
    let (mut store, census) = (stressed_store(), Census::default());
    let Thrower { throw, .. } = thrower(&mut store);
    let data = Val::ExternRef(Some(census.add(&mut store)));
    let error = throw.call(&mut store, &[data], &mut []).unwrap_err();
    store.gc();
    assert_eq!(census.alive(), 1);
    drop(error);
    store.gc();
    assert_eq!(census.alive(), 0);
}

#[test]
fn references_stay_current_in_a_caught_exception_and_in_the_catching_frame() {
    let wat = r#"(module
      (type $box (struct (field i32)))
      (tag $tag (param (ref $box)))
      (func $allocate (drop (struct.new_default $box)))
      (func $throw (throw $tag (struct.new $box (i32.const 1))))
      (func $sum (param (ref $box) (ref $box)) (result i32)
        (i32.add (struct.get $box 0 (local.get 0)) (struct.get $box 0 (local.get 1))))
      (func (export "modern") (result i32)
        (struct.new $box (i32.const 2))
        (block (result (ref $box))
          (try_table (catch $tag 0)
            (block (result (ref $box) exnref) (try_table (catch_ref $tag 0) (call $throw)) unreachable)
            (call $allocate)
            throw_ref)
          unreachable)
        (call $sum))
      (func (export "legacy") (result i32)
        (struct.new $box (i32.const 2))
        try (result (ref $box))
          try (call $throw) catch_all (call $allocate) (rethrow 0) end
          unreachable
        catch $tag (call $allocate)
        end
        (call $sum)))"#;
    for mut store in stressed_stores() {
        let instance = instantiate(&mut store, wat, &[]);
        for name in ["modern", "legacy"] {
            assert_eq!(call::<_, i32>(&mut store, instance, name, ()).unwrap(), 3, "{name}");
        }
    }
}

#[test]
fn throws_need_no_heap_and_captured_ones_are_freed() {
    for (name, limit) in [("catch", 0), ("catch_ref", 16 << 10), ("legacy_rethrow", 16 << 10)] {
        let mut store = store(&Config::new());
        store.set_limits(StoreLimits::new().total_memory(limit));
        let instance = instantiate(&mut store, THROWS, &[]);
        assert_eq!(call::<_, i32>(&mut store, instance, name, 10_000).unwrap(), 50_005_000);
    }
}
