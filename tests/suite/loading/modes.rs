//! Lazy, eager, parallel and streamed loading give the same results and the same errors.

use std::collections::HashSet;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

use updraft::{ModuleErrorKind, diagnostics};

use super::*;

const FUNCTIONS: usize = 300;

/// Bodies enough for four threads. Each adds its index to what the next returns, and the order of
/// the calls jumps back and forth through the module.
fn chained_bodies() -> Vec<Vec<u8>> {
    let body = |index: usize| {
        let next = (index + 131) % FUNCTIONS;
        let rest = if next == 0 { vec![0x41, 0] } else { [vec![0x10], leb128(next)].concat() };
        let constant = [0x41, index as u8 | 0x80, (index >> 7) as u8];
        // `f64.const` and `drop` make a body long, and cost little to compile.
        let padding = [[0x44].as_slice(), &[0; 8], &[0x1a]].concat().repeat(90);
        [&[0][..], &padding, &rest, &constant, &[0x6a, 0x0b]].concat()
    };
    (0..FUNCTIONS).map(body).collect()
}

const CHAIN_SUM: i32 = (FUNCTIONS * (FUNCTIONS - 1) / 2) as i32;

fn in_every_mode(binary: &[u8]) -> Vec<Result<Module>> {
    let mut outcomes = Vec::new();
    for threads in [1, 2, 4] {
        let mut config = Config::new();
        let lazy = engine(config.compile_threads(threads));
        outcomes.push(Module::new(&lazy, binary));
        outcomes.push(Module::new(&engine(config.lazy_compilation(false)), binary));
        outcomes.push(stream(&lazy, binary, 50_000 * threads));
    }
    outcomes
}

#[test]
fn calls_are_linked_in_every_mode() {
    for module in in_every_mode(&module_of_bodies(&chained_bodies())) {
        assert_eq!(run(&module.unwrap()), CHAIN_SUM);
    }
}

#[test]
fn the_first_fault_is_reported_in_every_mode() {
    for first in [0, 140, FUNCTIONS - 1] {
        let mut bodies = chained_bodies();
        for body in &mut bodies[first..] {
            *body.iter_mut().nth_back(1).unwrap() = 0x7c; // i64.add
        }
        // A fault that the parser meets before any body has been validated.
        let binary = [module_of_bodies(&bodies), vec![99, 0]].concat();
        let expected = refusal(Module::validate(&Engine::default(), &binary));
        assert_eq!(expected.function(), Some(first as u32));
        assert_eq!(binary[expected.offset().unwrap() as usize], 0x7c);
        assert!(expected.message().contains("type mismatch"), "{expected}");
        for outcome in in_every_mode(&binary) {
            assert_eq!(refusal(outcome), expected);
        }
    }
}

#[test]
fn any_damaged_byte_gets_the_same_verdict_in_every_mode() {
    let (lazy, eager) = (Engine::default(), engine(Config::new().lazy_compilation(false)));
    let intact = binary(EVERY_SECTION);
    let mut refused = 0;
    for offset in 0..intact.len() {
        for change in [0x01, 0x40, 0x80] {
            let mut damaged = intact.clone();
            damaged[offset] ^= change;
            let expected = verdict(Module::validate(&lazy, &damaged));
            assert_eq!(verdict(Module::from_vec(&eager, damaged.clone())), expected, "{offset}");
            assert_eq!(verdict(stream(&lazy, &damaged, 3)), expected, "{offset}");
            refused += usize::from(expected.is_some());
        }
    }
    assert!(refused > intact.len());
}

#[test]
fn a_lazy_module_compiles_only_what_runs_and_only_once() {
    let engine = Engine::default();
    let compiled = || diagnostics::statistics(&engine).functions_compiled;
    let wat = r#"(module (func (export "run") (result i32) (call 2)) (func) (func (result i32) i32.const 5))"#;
    let module = Module::new(&engine, wat).unwrap();
    assert_eq!(compiled(), 0);
    assert_eq!((run(&module), run(&module)), (5, 5));
    assert_eq!(compiled(), 2);
}

#[test]
fn threads_that_race_to_a_lazy_function_compile_it_once() {
    let engine = Engine::default();
    let module = Module::from_vec(&engine, module_of_bodies(&chained_bodies())).unwrap();
    let start = Barrier::new(4);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                assert_eq!(run(&module), CHAIN_SUM);
            });
        }
    });
    assert_eq!(diagnostics::statistics(&engine).functions_compiled, FUNCTIONS as u64);
}

#[test]
fn one_thread_or_a_small_module_compiles_on_the_calling_thread() {
    let large = module_of_bodies(&chained_bodies());
    for (threads, binary) in [(1, large), (8, binary(EVERY_SECTION))] {
        let seen = Arc::new(Mutex::new(HashSet::new()));
        let (mut config, record) = (Config::new(), seen.clone());
        diagnostics::trace_compile_times(&mut config, move |_| {
            record.lock().unwrap().insert(thread::current().id());
        });
        Module::new(&engine(config.lazy_compilation(false).compile_threads(threads)), binary)
            .unwrap();
        assert_eq!(*seen.lock().unwrap(), HashSet::from([thread::current().id()]));
    }
}

#[test]
fn an_owned_binary_is_kept_and_not_copied() {
    let binary = binary(EVERY_SECTION);
    let addresses = binary.as_ptr_range();
    let module = Module::from_vec(&Engine::default(), binary).unwrap();
    let section = module.custom_sections("first").next().unwrap();
    assert_eq!(section, b"one");
    assert!(addresses.contains(&section.as_ptr()));
    assert_eq!(module.name(), Some("sample"));
}

#[test]
fn input_of_another_kind_is_named() {
    let engine = Engine::default();
    for (bytes, kind, cause) in [
        (&b""[..], ModuleErrorKind::Invalid, "empty"),
        (b"\x7fELF\x02\x01\xff", ModuleErrorKind::Invalid, "not a WebAssembly binary"),
        (b"\0asm\x0d\0\x01\0", ModuleErrorKind::Component, "component"),
        (b"\0asm\x02\0\0\0", ModuleErrorKind::Invalid, "version"),
        (b"(module (func i32.frob))", ModuleErrorKind::Text, "1:15"),
    ] {
        let error = refusal(Module::new(&engine, bytes));
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    }
    let error = refusal(Module::from_file(&engine, "/no/such.wasm"));
    assert_eq!(error.kind(), ModuleErrorKind::Io);
    assert!(error.message().contains("/no/such.wasm"), "{error}");
}

#[test]
fn a_name_in_an_error_is_escaped() {
    let wat = r#"(module (func (export "\1b[2J\n") (export "\1b[2J\n")))"#;
    let message = refusal(Module::new(&Engine::default(), wat)).to_string();
    assert!(message.contains(r"\u{1b}[2J\n") && !message.contains(char::is_control), "{message:?}");
}

#[test]
fn a_damaged_name_section_costs_only_the_names() {
    let wat = r#"(module (@custom "name" "\01\05\09\00\ff") (func (export "run") (result i32) i32.const 3))"#;
    let module = Module::new(&Engine::default(), wat).unwrap();
    assert_eq!((run(&module), diagnostics::function_name(&module, 0)), (3, None));
}
