//! Arguments, the environment, clocks, randomness and exits.

use std::time::SystemTime;

use updraft::wasi::{self, I32Exit};
use updraft::{Engine, Linker, Module, Store};

use super::*;

#[test]
fn arguments_and_variables_are_terminated_strings_with_pointers() {
    let mut builder = WasiCtxBuilder::new();
    builder.arg("guest").args(["", "é"]).env("A", "old").env("AB", "=").env("A", "new");
    let mut guest = Guest::new(&mut builder);

    assert_eq!(wasi!(guest.args_sizes_get(OUT, OUT + 4)), OK);
    assert_eq!([guest.number(OUT, 4), guest.number(OUT + 4, 4)], [3, 10]);
    assert_eq!(wasi!(guest.args_get(OUT, BUFFER)), OK);
    assert_eq!(guest.bytes(BUFFER, 10), "guest\0\0é\0".as_bytes());
    assert_eq!([0, 4, 8].map(|at| guest.number(OUT + at, 4) as u32 - BUFFER), [0, 6, 7]);

    assert_eq!(wasi!(guest.environ_sizes_get(OUT, OUT + 4)), OK);
    assert_eq!([guest.number(OUT, 4), guest.number(OUT + 4, 4)], [2, 11]);
    assert_eq!(wasi!(guest.environ_get(OUT, BUFFER)), OK);
    assert_eq!(guest.bytes(BUFFER, 11), b"AB==\0A=new\0");
}

#[test]
fn arguments_and_variables_can_be_the_hosts() {
    let mut guest = Guest::new(WasiCtxBuilder::new().inherit_args().inherit_env().env("_NEW", ""));
    assert_eq!(wasi!(guest.args_sizes_get(OUT, OUT + 4)), OK);
    let bytes: usize = std::env::args_os().map(|argument| argument.len() + 1).sum();
    assert_eq!(guest.number(OUT + 4, 4), bytes as u64);
    assert_eq!(wasi!(guest.environ_sizes_get(OUT, OUT + 4)), OK);
    assert_eq!(guest.number(OUT, 4), std::env::vars_os().count() as u64 + 1);
}

#[test]
fn there_are_four_clocks() {
    let mut guest = guest();
    for clock in 0..4 {
        assert_eq!(wasi!(guest.clock_res_get(clock, OUT)), OK);
        assert_eq!(wasi!(guest.clock_time_get(clock, 0, OUT + 8)), OK);
        assert!(guest.number(OUT, 8) > 0 && guest.number(OUT + 8, 8) > 0);
    }
    assert_eq!(
        [wasi!(guest.clock_res_get(4, OUT)), wasi!(guest.clock_time_get(4, 0, OUT))],
        [INVAL; 2]
    );

    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    let before = now();
    assert_eq!(wasi!(guest.clock_time_get(0, 0, OUT)), OK);
    assert!((before..=now()).contains(&guest.number(OUT, 8)));
}

#[test]
fn random_bytes_repeat_only_with_a_seed() {
    let draw = |builder: &mut WasiCtxBuilder| {
        let mut guest = Guest::new(builder);
        [(); 2].map(|()| {
            assert_eq!(wasi!(guest.random_get(BUFFER, 21)), OK);
            guest.bytes(BUFFER, 21).to_vec()
        })
    };
    let seeded = |seed| draw(WasiCtxBuilder::new().random_seed(seed));
    assert_eq!(seeded(1), seeded(1));
    assert_ne!(seeded(1), seeded(2));
    assert_ne!(seeded(1)[0], seeded(1)[1]);
    assert_ne!(draw(&mut WasiCtxBuilder::new()), draw(&mut WasiCtxBuilder::new()));
}

#[test]
fn an_exit_or_a_fatal_signal_ends_the_call() {
    let mut guest = guest();
    for (name, argument, status) in [("proc_exit", 7, 7), ("proc_raise", 6, 134)] {
        let error = guest.call(name, &[argument.into()]).unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&I32Exit(status)));
    }
    assert_eq!([27, 18, 31].map(|signal| wasi!(guest.proc_raise(signal))), [OK, NOTSUP, INVAL]);
    assert_eq!(wasi!(guest.sched_yield()), OK);
}

#[test]
fn a_module_must_export_its_memory_which_may_be_shared() {
    let engine = Engine::default();
    let mut linker = Linker::new(&engine);
    wasi::add_to_linker(&mut linker, |context| context).unwrap();
    let start = |memory| {
        let text = format!(
            r#"(import "{}" "random_get" (func $random (param i32 i32) (result i32))) {memory}
               (start $start)
               (func $start (if (call $random (i32.const 0) (i32.const 1)) (then unreachable)))"#,
            wasi::MODULE
        );
        let mut store = Store::new(&engine, WasiCtxBuilder::new().build());
        linker.instantiate(&mut store, &Module::new(&engine, text).unwrap())
    };
    let error = start("(memory 1)").unwrap_err();
    assert!(error.to_string().contains("export its memory"), "{error}");
    start(r#"(memory (export "memory") 1 1 shared)"#).unwrap();
}
