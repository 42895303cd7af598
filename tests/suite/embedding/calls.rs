//! Calls in both directions, and what a failure carries back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use updraft::*;

use super::{Guest, assert_fails, instantiate, trap_of};

/// `run(n)` returns what its import returns for `n`.
const RELAY: &str = r#"(module
    (import "" "" (func $host (param i32) (result i32)))
    (memory (export "memory") 1)
    (func $run (export "run") (param i32) (result i32) (call $host (local.get 0)))
    (func $fail (export "fail") unreachable))"#;

fn relay(host: impl Fn(Caller<'_, ()>, i32) -> Result<i32> + Send + Sync + 'static) -> Guest {
    let mut store = Store::new(&Engine::default(), ());
    let host = Func::wrap(&mut store, host);
    Guest::with_imports(store, RELAY, &[host.into()])
}

fn call_back<P: WasmTyList, R: WasmTyList>(
    caller: &mut Caller<'_, ()>,
    name: &str,
    params: P,
) -> Result<R> {
    let func = caller.get_export(name).unwrap().into_func().unwrap();
    func.typed(&caller)?.call(caller, params)
}

fn names(error: &Error) -> Vec<&str> {
    error.backtrace().unwrap().frames().iter().map(|frame| frame.func_name().unwrap()).collect()
}

#[test]
fn every_number_type_crosses_both_ways_with_its_bits() {
    type Numbers = (i32, u64, f32, f64, u128);
    let mut store = Store::new(&Engine::default(), ());
    let typed = Func::wrap(&mut store, |a: i32, b: u64, c: f32, d: f64, e: u128| (a, b, c, d, e));
    let ty = typed.ty(&store);
    let dynamic = Func::new(&mut store, ty, |_, params, results| {
        results.clone_from_slice(params);
        Ok(())
    });
    let wat = r#"(module
        (type $t (func (param i32 i64 f32 f64 v128) (result i32 i64 f32 f64 v128)))
        (import "" "" (func $host (type $t)))
        (func (export "run") (type $t)
            (call $host (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4))))"#;
    let (nan32, nan64, vector) = (0xffa0_0001, 0x7ff4_0000_0000_0001, u128::MAX / 7);
    for host in [typed, dynamic] {
        let instance = instantiate(&mut store, wat, &[host.into()]).unwrap();
        for func in [host, instance.get_func(&mut store, "run").unwrap()] {
            let given = (-2, u64::MAX - 1, f32::from_bits(nan32), f64::from_bits(nan64), vector);
            let typed = func.typed::<Numbers, Numbers>(&store).unwrap();
            let (a, b, c, d, e) = typed.call(&mut store, given).unwrap();
            assert_eq!((a, b, c.to_bits(), d.to_bits(), e), (-2, given.1, nan32, nan64, vector));

            let given =
                [Val::I32(-2), Val::I64(-3), Val::F32(nan32), Val::F64(nan64), Val::V128(vector)];
            let mut results = [const { Val::I32(0) }; 5];
            func.call(&mut store, &given, &mut results).unwrap();
            assert_eq!(format!("{results:?}"), format!("{given:?}"));
        }
    }
}

#[test]
fn arguments_and_results_of_the_wrong_type_are_errors() {
    let mut store = Store::new(&Engine::default(), ());
    let ty = FuncType::new(store.engine(), [ValType::I32], [ValType::I32]);
    let liar = Func::new(&mut store, ty, |_, _, results| {
        results[0] = Val::F32(0);
        Ok(())
    });
    let Guest { mut store, instance } = Guest::with_imports(store, RELAY, &[liar.into()]);
    let run = instance.get_func(&mut store, "run").unwrap();
    let result = &mut [Val::I32(0)];
    assert_fails!(run.call(&mut store, &[], result), ErrorKind::TypeMismatch(_));
    assert_fails!(run.call(&mut store, &[Val::I32(0)], &mut []), ErrorKind::TypeMismatch(_));
    assert_fails!(run.call(&mut store, &[Val::I64(0)], result), ErrorKind::TypeMismatch(_));
    assert_fails!(run.typed::<i64, i32>(&store), ErrorKind::TypeMismatch(_));
    assert_fails!(run.typed::<i32, ()>(&store), ErrorKind::TypeMismatch(_));
    let missing = instance.get_typed_func::<(), ()>(&mut store, "memory");
    assert_fails!(missing, ErrorKind::MissingExport(_));
    let error = run.call(&mut store, &[Val::I32(0)], result).unwrap_err();
    assert_eq!(error.to_string(), "expected a value of type i32, found an f32");
}

#[test]
fn a_function_reference_must_fit_the_parameter() {
    let mut guest = Guest::new(
        r#"(module (type $t (func (result i32)))
            (func (export "call") (param (ref $t)) (result i32) (call_ref $t (local.get 0))))"#,
    );
    let call = guest.export("call").into_func().unwrap();
    let store = &mut guest.store;
    let (right, wrong) = (Func::wrap(&mut *store, || 7), Func::wrap(&mut *store, || 7i64));
    let result = &mut [Val::I32(0)];
    call.call(&mut *store, &[Val::FuncRef(Some(right))], result).unwrap();
    assert_eq!(result[0].i32(), Some(7));
    for bad in [Val::FuncRef(Some(wrong)), Val::FuncRef(None), Val::ExternRef(None)] {
        assert_fails!(call.call(&mut *store, &[bad], result), ErrorKind::TypeMismatch(_));
    }
    // Any function would pass for a `Func`, so no typed call is safe.
    assert_fails!(call.typed::<Func, i32>(&store), ErrorKind::TypeMismatch(_));
}

#[test]
fn an_externref_carries_host_data_through_a_guest() {
    let mut guest = Guest::new(
        r#"(module (global $kept (mut externref) (ref.null extern))
            (func (export "swap") (param externref) (result externref)
                (global.get $kept) (global.set $kept (local.get 0))))"#,
    );
    let given = ExternRef::new(&mut guest.store, String::from("kept")).unwrap();
    assert!(guest.call::<_, Option<ExternRef>>("swap", given).unwrap().is_none());
    let back: Option<ExternRef> = guest.call("swap", None::<ExternRef>).unwrap();
    let back = back.unwrap();
    assert_eq!(back.data(&guest.store).unwrap().downcast_ref::<String>().unwrap(), "kept");
}

#[test]
fn a_host_error_keeps_its_type_and_gains_a_backtrace() {
    #[derive(Debug, PartialEq, thiserror::Error)]
    #[error("exit {0}")]
    struct Exit(i32);
    let mut guest = relay(|_, n| if n == 0 { Ok(1) } else { Err(Error::new(Exit(n))) });
    let error = guest.call::<i32, i32>("run", 3).unwrap_err();
    assert_eq!((error.to_string().as_str(), names(&error)), ("exit 3", vec!["run"]));
    let error = error.downcast::<std::fmt::Error>().unwrap_err();
    assert_eq!(error.downcast::<Exit>().unwrap(), Exit(3));
    assert_eq!(guest.call::<i32, i32>("run", 0).unwrap(), 1);
}

#[test]
fn a_panic_passes_through_guests_and_drops_every_host_frame() {
    struct CountsDrops(Arc<AtomicU32>);
    impl Drop for CountsDrops {
        fn drop(&mut self) {
            self.0.fetch_add(1, Relaxed);
        }
    }
    let drops = Arc::new(AtomicU32::new(0));
    let counter = drops.clone();
    let mut guest = relay(move |mut caller, n| {
        let _local = CountsDrops(counter.clone());
        match n {
            ..0 => Ok(n),
            0 => std::panic::resume_unwind(Box::new(42u8)),
            _ => call_back(&mut caller, "run", n - 1),
        }
    });
    let panic = catch_unwind(AssertUnwindSafe(|| guest.call::<i32, i32>("run", 3))).unwrap_err();
    assert_eq!((panic.downcast_ref(), drops.load(Relaxed)), (Some(&42u8), 4));
    assert_eq!(guest.call::<i32, i32>("run", -1).unwrap(), -1);
}

#[test]
fn a_nested_trap_stops_at_the_host_function_that_made_the_call() {
    let mut guest = relay(|mut caller, propagate| {
        let error = call_back::<(), ()>(&mut caller, "fail", ()).unwrap_err();
        if propagate == 0 { Ok(9) } else { Err(error) }
    });
    assert_eq!(guest.call::<i32, i32>("run", 0).unwrap(), 9);
    let error = guest.call::<i32, i32>("run", 1).unwrap_err();
    assert_eq!((error.trap(), names(&error)), (Some(Trap::Unreachable), vec!["fail", "run"]));
}

#[test]
fn recursion_through_the_host_overflows_as_a_trap() {
    let mut guest = relay(|mut caller, n| match n {
        0 => Ok(0),
        _ => Ok(call_back::<i32, i32>(&mut caller, "run", n - 1)? + 1),
    });
    assert_eq!(trap_of(guest.call::<i32, i32>("run", i32::MAX)), Trap::StackOverflow);
    assert_eq!(guest.call::<i32, i32>("run", 20).unwrap(), 20);
}

#[test]
fn a_host_function_can_instantiate_and_can_run_another_store() {
    const FAULT: &str =
        r#"(module (memory 0) (func $f (drop (i32.load (i32.const 0)))) (start $f))"#;
    let mut guest = relay(|mut caller, n| {
        let module = Module::new(caller.engine(), FAULT)?;
        let mut other = Store::new(caller.engine(), ());
        assert_eq!(trap_of(Instance::new(&mut other, &module, &[])), Trap::MemoryOutOfBounds);
        assert_eq!(trap_of(Instance::new(&mut caller, &module, &[])), Trap::MemoryOutOfBounds);
        Ok(n)
    });
    assert_eq!(guest.call::<i32, i32>("run", 5).unwrap(), 5);
}

#[test]
fn a_guest_sees_its_memory_after_the_host_has_moved_it() {
    let engine = Engine::new(Config::new().explicit_bounds_checks(true)).unwrap();
    let mut store = Store::new(&engine, ());
    let grow = Func::wrap(&mut store, |mut caller: Caller<'_, ()>| {
        let memory = caller.memory().unwrap();
        memory.grow(&mut caller, 1000)?;
        memory.write(&mut caller, 60_000_000, &[4])
    });
    let wat = r#"(module (import "" "" (func $grow)) (memory (export "memory") 1)
        (func (export "run") (result i32)
            (i32.store (i32.const 0) (i32.const 3))
            (call $grow)
            (i32.add (i32.load (i32.const 0)) (i32.load (i32.const 60_000_000)))))"#;
    let mut guest = Guest::with_imports(store, wat, &[grow.into()]);
    assert_eq!(guest.call::<(), i32>("run", ()).unwrap(), 7);
}

#[test]
fn a_backtrace_names_functions_and_instructions_in_every_mode() {
    let binary = wat::parse_str(
        r#"(module $demo (memory 0)
            (func $inner (@name "in\1b[2Jner") (drop (i32.load (i32.const 0))))
            (func (call $inner))
            (func $outer (export "run") (call 1)))"#,
    )
    .unwrap();
    for (lazy, explicit) in [(true, false), (false, false), (true, true)] {
        let mut config = Config::new();
        let engine = super::engine(config.lazy_compilation(lazy).explicit_bounds_checks(explicit));
        let mut store = Store::new(&engine, ());
        let module = Module::new(&engine, &binary).unwrap();
        let instance = Instance::new(&mut store, &module, &[]).unwrap();
        let error = Guest { store, instance }.run("run", ()).unwrap_err();

        let backtrace = error.backtrace().unwrap();
        let describe = |frame: &Frame| (frame.func_index(), binary[frame.module_offset() as usize]);
        let (load, call) = (0x28, 0x10);
        let frames: Vec<_> = backtrace.frames().iter().map(describe).collect();
        assert_eq!(frames, [(0, load), (1, call), (2, call)]);
        let text = backtrace.to_string();
        assert!(text.contains("2: demo!outer (function 2) at 0x"), "{text}");
        assert!(text.contains("[2Jner") && !text.contains('\x1b'), "{text}");
    }
}

#[test]
fn a_handle_works_only_with_its_own_store() {
    const ITEMS: &str = r#"(module (memory (export "m") 1) (table (export "t") 1 funcref)
        (global (export "g") (mut funcref) (ref.null func))
        (func (export "f") (param funcref externref)))"#;
    let engine = Engine::default();
    let [mut own, mut other] = [(); 2].map(|()| Guest::with_engine(&engine, ITEMS));
    let (memory, table) = (own.export("m").into_memory().unwrap(), own.export("t").into_table());
    let (global, func) = (own.export("g").into_global().unwrap(), own.export("f").into_func());
    let (table, func) = (table.unwrap(), func.unwrap());
    let typed = func.typed::<(Option<Func>, Option<ExternRef>), ()>(&own.store).unwrap();
    let reference = ExternRef::new(&mut own.store, 1).unwrap();

    let passed = other.run("f", (Some(func), None::<ExternRef>));
    assert_fails!(passed, ErrorKind::WrongStore);
    assert_fails!(other.run("f", (None::<Func>, reference)), ErrorKind::WrongStore);
    let others_table = other.export("t").into_table().unwrap();
    drop(own);
    let store = &mut other.store;
    assert_fails!(others_table.set(&mut *store, 0, Ref::Func(Some(func))), ErrorKind::WrongStore);
    assert_fails!(typed.call(&mut *store, (None, None)), ErrorKind::WrongStore);
    assert_fails!(func.call(&mut *store, &[], &mut []), ErrorKind::WrongStore);
    assert_fails!(memory.write(&mut *store, 0, &[1]), ErrorKind::WrongStore);
    assert_fails!(table.grow(&mut *store, 1, Ref::Func(None)), ErrorKind::WrongStore);
    assert_fails!(global.set(&mut *store, Val::FuncRef(None)), ErrorKind::WrongStore);
    let importer = r#"(module (import "" "" (memory 1)))"#;
    assert_fails!(instantiate(store, importer, &[memory.into()]), ErrorKind::WrongStore);
    assert!(catch_unwind(AssertUnwindSafe(|| memory.data(store).len())).is_err());
}

#[test]
fn the_types_cross_threads_as_documented() {
    fn shared<T: Send + Sync>() {}
    fn sent<T: Send>() {}
    shared::<(Engine, Module, Linker<std::rc::Rc<()>>, SharedMemory, InterruptHandle)>();
    shared::<(Error, Val, Extern, Instance, TypedFunc<(), ()>)>();
    sent::<Store<std::cell::Cell<u8>>>();
}
