//! Async calls: waiting, yielding, changing threads and being cancelled.

use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use updraft::*;

use super::{assert_fails, engine, finish, trap_of};

const GUEST: &str = r#"(module $guest
    (import "host" "wait" (func $wait (param i32) (result i32)))
    (tag $oops (export "oops")) (memory 1) (type $box (struct (field i32)))
    (func $twice (export "twice") (param i32) (result i32)
        (i32.add (call $wait (local.get 0)) (call $wait (i32.const 100))))
    (func $fault (export "fault") (param i32) (result i32) (i32.load (call $wait (local.get 0))))
    (func $overflow (export "overflow") (param i32) (result i32)
        (i32.add (call $overflow (i32.const 0)) (i32.const 1)))
    (func (export "catch") (param i32) (result i32)
        (block (try_table (catch $oops 0) (return (call $wait (local.get 0))))) (i32.const -1))
    (func (export "box") (param i32) (result i32) (local $box (ref $box))
        (local.set $box (struct.new $box (local.get 0)))
        (i32.add (call $wait (i32.const 0)) (struct.get $box 0 (local.get $box))))
    (func (export "garbage") (param i32) (result i32)
        (struct.get $box 0 (struct.new $box (local.get 0))))
    (func (export "sum") (param $n i32) (result i32) (local $sum f64) (local $lanes v128)
        (loop
            (local.set $sum (f64.add (local.get $sum) (f64.convert_i32_u (local.get $n))))
            (local.set $lanes (i32x4.add (local.get $lanes) (i32x4.splat (local.get $n))))
            (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (i32.add (i32.trunc_f64_u (local.get $sum)) (i32x4.extract_lane 3 (local.get $lanes))))
    (func (export "fill") (param $n i32) (result i32)
        (loop (memory.fill (i32.const 0) (i32.const 0) (i32.const 65536))
            (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (i32.const 0))
    (func $fib (export "fib") (param i32) (result i32)
        (if (i32.lt_u (local.get 0) (i32.const 2)) (then (return (local.get 0))))
        (i32.add (call $fib (i32.sub (local.get 0) (i32.const 1)))
            (call $fib (i32.sub (local.get 0) (i32.const 2))))))"#;

type Waiting<'a> = Box<dyn Future<Output = Result<i32>> + Send + 'a>;

struct Guest {
    store: Store<()>,
    instance: Instance,
}

impl Guest {
    fn new(
        config: &Config,
        wait: impl Fn(Caller<'_, ()>, (i32,)) -> Waiting<'_> + Send + Sync + 'static,
    ) -> Self {
        let engine = engine(config);
        let (mut store, mut linker) = (Store::new(&engine, ()), Linker::new(&engine));
        linker.func_wrap_async("host", "wait", wait).unwrap();
        let module = Module::new(&engine, GUEST).unwrap();
        let instance = finish(linker.instantiate_async(&mut store, &module)).0.unwrap();
        Self { store, instance }
    }

    /// Its host function is pending once, and then gives its argument back.
    fn echoing(config: &Config) -> Self {
        Self::new(config, |_, (n,)| Box::new(async move { pause().await.and(Ok(n)) }))
    }

    async fn call(&mut self, name: &str, argument: i32) -> Result<i32> {
        let func = self.instance.get_typed_func(&mut self.store, name).unwrap();
        func.call_async(&mut self.store, argument).await
    }

    fn call_sync(&mut self, name: &str, argument: i32) -> Result<i32> {
        self.instance.get_typed_func(&mut self.store, name).unwrap().call(&mut self.store, argument)
    }
}

async fn pause() -> Result<()> {
    let mut has_paused = false;
    poll_fn(|_| {
        if std::mem::replace(&mut has_paused, true) { Poll::Ready(Ok(())) } else { Poll::Pending }
    })
    .await
}

fn export(caller: &mut Caller<'_, ()>, name: &str) -> TypedFunc<i32, i32> {
    caller.get_export(name).unwrap().into_func().unwrap().typed(caller).unwrap()
}

fn poll<R>(future: Pin<&mut impl Future<Output = R>>) -> Poll<R> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Polls it on a new thread each time.
fn finish_on_threads<R: Send>(future: impl Future<Output = R> + Send) -> R {
    let mut future = pin!(future);
    loop {
        let polled = thread::scope(|scope| scope.spawn(|| poll(future.as_mut())).join().unwrap());
        if let Poll::Ready(result) = polled {
            return result;
        }
    }
}

#[test]
fn a_guest_waits_and_goes_on_in_another_thread() {
    let mut guest = Guest::echoing(&Config::new());
    let (sum, waits) = finish(guest.call("twice", 5));
    assert_eq!((sum.unwrap(), waits), (105, 2));
    assert_eq!(finish_on_threads(guest.call("twice", 7)).unwrap(), 107);
    let error = finish_on_threads(guest.call("fault", 65536)).unwrap_err();
    assert_eq!(error.trap(), Some(Trap::MemoryOutOfBounds));
    assert_eq!(error.backtrace().unwrap().frames()[0].func_name(), Some("fault"));
    assert_eq!(trap_of(finish_on_threads(guest.call("overflow", 0))), Trap::StackOverflow);
    assert_eq!(trap_of(guest.call_sync("overflow", 0)), Trap::StackOverflow);
}

#[test]
fn a_sync_call_cannot_reach_an_async_function() {
    let mut guest = Guest::new(&Config::new(), |mut caller, (n,)| {
        Box::new(async move { export(&mut caller, "twice").call(&mut caller, n) })
    });
    assert_fails!(guest.call_sync("twice", 1), ErrorKind::CannotSuspend);
    assert_fails!(finish(guest.call("twice", 1)).0, ErrorKind::CannotSuspend);

    // Nor through a sync host function that an async call runs.
    let waiting = Func::wrap_async(&mut guest.store, |_, ()| Box::new(pause()));
    let sync = Func::wrap(&mut guest.store, move |c: Caller<'_, ()>| waiting.call(c, &[], &mut []));
    let wat = r#"(import "" "" (func $f)) (func $start (call $f)) (start $start)"#;
    let module = Module::new(guest.store.engine(), wat).unwrap();
    let mut start =
        |func: Func| finish(Instance::new_async(&mut guest.store, &module, &[func.into()]));
    assert_fails!(start(sync).0, ErrorKind::CannotSuspend);
    assert!(matches!(start(waiting), (Ok(_), 1)));
}

#[test]
fn errors_exceptions_and_panics_cross_a_suspension() {
    let mut guest = Guest::new(&Config::new(), |mut caller, (n,)| {
        Box::new(async move {
            pause().await?;
            let oops = caller.get_export("oops").unwrap().into_tag().unwrap();
            match n {
                0 => Err(ExnRef::new(&mut caller, &oops, &[])?.into()),
                1 => export(&mut caller, "fault").call_async(&mut caller, -1).await,
                2 => panic!("in a future"),
                _ => Ok(n),
            }
        })
    });
    assert_eq!(finish_on_threads(guest.call("catch", 0)).unwrap(), -1);
    let error = finish_on_threads(guest.call("twice", 1)).unwrap_err();
    let frames = error.backtrace().unwrap().frames();
    assert_eq!(Vec::from_iter(frames.iter().filter_map(Frame::func_name)), ["fault", "twice"]);
    assert!(catch_unwind(AssertUnwindSafe(|| finish(guest.call("twice", 2)))).is_err());
    assert_eq!(finish(guest.call("twice", 3)).0.unwrap(), 103);
}

#[test]
fn the_collector_finds_the_roots_of_a_suspended_guest() {
    let mut guest = Guest::new(Config::new().stress_gc(true).verify_heap(true), |mut caller, _| {
        Box::new(async move {
            pause().await?;
            let garbage = export(&mut caller, "garbage");
            Ok(garbage.call(&mut caller, 1)? + garbage.call_async(&mut caller, 2).await?)
        })
    });
    assert_eq!(finish_on_threads(guest.call("box", 40)).unwrap(), 43);
}

#[test]
fn dropping_the_future_cancels_the_call() {
    let held = Arc::new(());
    let shared = held.clone();
    let mut guest = Guest::new(&Config::new(), move |mut caller, (depth,)| {
        let held = shared.clone();
        Box::new(async move {
            let _held = held;
            match depth {
                0 => pending().await,
                1..100 => export(&mut caller, "catch").call_async(&mut caller, depth - 1).await,
                _ => Ok(depth),
            }
        })
    });
    for _ in 0..3 {
        let mut call = Box::pin(guest.call("catch", 3));
        assert!(poll(call.as_mut()).is_pending());
        assert_eq!(Arc::strong_count(&held), 6);
        thread::scope(|scope| _ = scope.spawn(|| drop(call)));
        assert_eq!(Arc::strong_count(&held), 2);
        assert_eq!(finish(guest.call("twice", 200)).0.unwrap(), 300);
        let error = guest.call_sync("fill", 1).and(finish(guest.call("fault", -1)).0).unwrap_err();
        assert_eq!(error.backtrace().unwrap().frames().len(), 1);
    }
}

#[test]
fn recursion_through_an_async_host_ends() {
    let mut guest = Guest::new(&Config::new(), |mut caller, _| {
        Box::new(async move { export(&mut caller, "twice").call_async(&mut caller, 0).await })
    });
    assert_eq!(trap_of(finish(guest.call("twice", 0)).0), Trap::StackOverflow);
}

#[test]
fn a_sync_host_function_cannot_overrun_the_async_stack() {
    let engine = engine(Config::new().async_stack_size(0));
    let deep = "(func $deep (call $deep) (call $deep)) (start $deep)";
    let deep = Module::new(&engine, deep).unwrap();
    let mut store = Store::new(&engine, ());
    // Another store knows nothing of how much of the stack is used.
    let other = Func::wrap(&mut store, move || {
        assert_eq!(
            trap_of(Instance::new(Store::new(deep.engine(), ()), &deep, &[])),
            Trap::StackOverflow
        );
    });
    let wat = r#"(import "" "" (func $other)) (start $start) (func $start (call $down (i32.const 20000)))
        (func $down (param i32) (if (local.get 0)
            (then (call $down (i32.sub (local.get 0) (i32.const 1)))) (else (call $other))))"#;
    let module = Module::new(&engine, wat).unwrap();
    finish(Instance::new_async(&mut store, &module, &[other.into()])).0.unwrap();
}

#[test]
fn yielding_by_fuel_changes_neither_results_nor_the_count() {
    let mut guest = Guest::echoing(Config::new().consume_fuel(true));
    assert!(guest.store.fuel_async_yield_interval(Some(0)).is_err());
    for (name, argument) in [("sum", 10_000), ("fib", 18), ("fill", 2_000)] {
        let mut run = |interval, fuel| {
            guest.store.set_fuel(fuel).unwrap();
            guest.store.fuel_async_yield_interval(interval).unwrap();
            let (result, waits) = finish(guest.call(name, argument));
            (result.map_err(|e| e.trap()), fuel - guest.store.get_fuel().unwrap(), waits as u64)
        };
        let (expected, used, waits) = run(None, 1 << 40);
        let (result, used_again, yields) = run(Some(1000), used);
        assert_eq!((result, used_again, waits), (expected, used, 0));
        assert!((used / 1200..=used / 1000).contains(&yields), "{name}: {yields} in {used}");
        assert_eq!(run(Some(1000), used - 1).0, Err(Some(Trap::OutOfFuel)));
        guest.store.set_fuel(used).unwrap();
        assert_eq!(guest.call_sync(name, argument).ok(), expected.ok());
    }
}

#[test]
fn a_loop_and_a_recursion_yield_on_request() {
    let mut guest = Guest::echoing(Config::new().interruptible(true));
    let handle = guest.store.interrupt_handle();
    for (name, argument, expected, endless) in [("sum", 100, 10_100, 0), ("fib", 12, 144, 90)] {
        // Compiled now, so that the request is met by a check in the code.
        guest.call_sync(name, argument).unwrap();
        // A guest that is asked again before it goes on must still get further.
        let mut call = Box::pin(guest.call(name, argument));
        let asking = poll_fn(|context| {
            handle.request_yield();
            call.as_mut().poll(context)
        });
        assert!(matches!(finish(asking), (Ok(result), 1) if result == expected));
        drop(call);

        let (mut call, is_done) = (pin!(guest.call(name, endless)), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(SeqCst) {
                    handle.request_yield();
                }
            });
            let always_yields = (0..20).all(|_| poll(call.as_mut()).is_pending());
            is_done.store(true, SeqCst);
            assert!(always_yields);
        });
    }
    handle.request_yield();
    assert_eq!(guest.call_sync("fib", 10).unwrap(), 55);
    handle.request_yield();
    let (overflow, yields) = finish(guest.call("overflow", 0));
    assert_eq!((trap_of(overflow), yields), (Trap::StackOverflow, 1));

    // A large frame is checked before the stack pointer moves.
    let (locals, sum) = ("i64 ".repeat(1000), (0..1000).map(|n| format!("local.get {n} i64.add ")));
    let sum: String = sum.collect();
    let large = format!(
        r#"(func (export "f") (param i64) (result i64) (local {locals}) i64.const 1 {sum})"#
    );
    let large = super::instantiate(&mut guest.store, &large, &[]).unwrap();
    let large = large.get_typed_func::<i64, i64>(&mut guest.store, "f").unwrap();
    large.call(&mut guest.store, 0).unwrap();
    handle.request_yield();
    assert!(matches!(finish(large.call_async(&mut guest.store, 5)), (Ok(6), 1)));

    let mut plain = Guest::echoing(&Config::new());
    plain.store.interrupt_handle().request_yield();
    assert!(matches!(finish(plain.call("fib", 10)), (Ok(55), 0)));
}

#[test]
fn an_interrupt_ends_the_wait_for_a_host_function() {
    struct Flag(AtomicBool);
    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, SeqCst);
        }
    }
    let mut guest = Guest::new(&Config::new(), |_, _| Box::new(pending()));
    let (handle, woken) = (guest.store.interrupt_handle(), Arc::new(Flag(false.into())));
    let mut call = Box::pin(guest.call("twice", 0));
    assert!(call.as_mut().poll(&mut Context::from_waker(&woken.clone().into())).is_pending());
    handle.interrupt();
    assert!(woken.0.load(SeqCst));
    assert_eq!(trap_of(finish(call).0), Trap::Interrupted);
    assert!(!handle.is_pending());
    assert_eq!(guest.call_sync("fib", 10).unwrap(), 55);
}

#[test]
fn untyped_functions_and_commands_are_async_too() {
    let mut store = Store::<()>::default();
    let (engine, mut linker) = (store.engine().clone(), Linker::new(store.engine()));
    let ty = FuncType::new(&engine, [ValType::I64], [ValType::I64]);
    let negate = linker.func_new_async("host", "negate", ty, |_, params, results| {
        Box::new(
            async move { pause().await.map(|()| results[0] = (-params[0].unwrap_i64()).into()) },
        )
    });
    negate.unwrap();
    let wat = r#"(import "host" "negate" (func $negate (param i64) (result i64))) (func (export "_start"))
        (func (export "negate") (param i64) (result i64) (call $negate (local.get 0)))"#;
    let module = Module::new(&engine, wat).unwrap();
    finish(linker.module_async(&mut store, "command", &module)).0.unwrap();
    for name in ["host", "command"] {
        let func = linker.get(&mut store, name, "negate").unwrap().into_func().unwrap();
        let mut results = [Val::I32(0)];
        finish_on_threads(func.call_async(&mut store, &[Val::I64(4)], &mut results)).unwrap();
        assert_eq!(results[0].i64(), Some(-4));
    }
}
