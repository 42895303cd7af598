//! An inlined call behaves as a call does, however the module was loaded.
//!
//! Each `SPARE` is an unused local. As a reference it keeps its function from being inlined, and
//! changes no offset and no count of operators.

use updraft::{Caller, Config, Error, Func, Instance, Module, Store, Trap};

use super::{binary, engine, refusal, stream};

const FUEL: u64 = 1 << 30;

const GUEST: &str = r#"
(module
  (import "host" "fail" (func $fail))
  (memory 1)
  (tag $stop)
  (func $throw (throw $stop))
  (func $load (param i32) (result i32) SPARE (i32.load (local.get 0)))
  (func $divide (param i32 i32) (result i32) SPARE (i32.div_u (local.get 0) (local.get 1)))
  (func $nothing SPARE)
  (func $nested (param i32) (result i32) SPARE
    (call $nothing)
    (call $divide (call $load (local.get 0)) (i32.sub (local.get 0) (i32.const 8))))
  (func $check (param i32) SPARE
    (if (i32.eq (local.get 0) (i32.const 3)) (then (call $fail) (unreachable)))
    (if (i32.eq (local.get 0) (i32.const 4)) (then (call $throw) (unreachable)))
    (br_if 0 (i32.ne (local.get 0) (i32.const 5)))
    (unreachable))
  (func $pair (param i32 i64) (result i64 i32) (local i32 f64) SPARE
    (local.set 2 (i32.add (local.get 2) (local.get 0)))
    (local.set 0 (i32.const 77))
    (local.set 3 (f64.add (local.get 3) (f64.const 1)))
    (i32.const 1)
    (if (i32.and (local.get 2) (i32.const 1)) (then (return (local.get 1) (local.get 2))))
    (drop)
    (i64.trunc_f64_s (local.get 3)) (local.get 0))
  (func (export "values") (param i32) (result i32) (local i32)
    (loop
      (local.get 1)
      (call $pair (local.get 0) (i64.const 9))
      (local.set 1) (i32.wrap_i64) (i32.add) (local.get 1) (i32.add)
      (local.set 1 (call $later (local.get 0)))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
    (local.get 1))
  (func (export "traps") (param i32) (result i32)
    (loop (result i32) (call $check (local.get 0)) (call $nested (local.get 0))))
  (func (export "catches") (param i32) (result i32)
    (block (try_table (catch $stop 0) (loop (call $check (local.get 0))) (return (i32.const 1))))
    (i32.const 2))
  (func $fib (export "fib") (param i32) (result i32) SPARE
    (if (i32.lt_u (local.get 0) (i32.const 2)) (then (return (local.get 0))))
    (i32.add (call $fib (i32.sub (local.get 0) (i32.const 1)))
             (call $fib (i32.sub (local.get 0) (i32.const 2)))))
  (func $descend (export "descend") (param i32) (result i32) SPARE
    (drop (call $divide (i32.const 1) (local.get 0)))
    (call $descend (i32.sub (local.get 0) (i32.const 1))))
  (func $later (param i32 i32) (result i32) SPARE
    (i32.sub (i32.mul (local.get 0) (i32.const 3)) (local.get 1))))
"#;

const CALLS: [(&str, &[i32]); 5] = [
    ("values", &[1, 2, 9]),
    ("traps", &[0, 3, 4, 5, 8, 1 << 16]),
    ("catches", &[0, 4]),
    ("fib", &[0, 1, 2, 3, 4, 15]),
    // Around the most frames that a backtrace has.
    ("descend", &[0, 1, 2, 3, 4, 97, 98, 99, 100, 400]),
];

fn guest(is_inlined: bool) -> Vec<u8> {
    binary(&GUEST.replace("SPARE", if is_inlined { "(local f32)" } else { "(local externref)" }))
}

/// Lazy, eager and streamed.
fn load_each_way(config: &mut Config, binary: &[u8]) -> [updraft::Result<Module>; 3] {
    let [lazy, eager] = [true, false].map(|lazy| engine(config.lazy_compilation(lazy)));
    [Module::new(&lazy, binary), Module::new(&eager, binary), stream(&eager, binary, 7)]
}

fn call(module: &Module, name: &str, argument: i32) -> (updraft::Result<i32>, Option<u64>) {
    let mut store = Store::new(module.engine(), ());
    _ = store.set_fuel(FUEL);
    let fail = |_: Caller<'_, ()>| -> updraft::Result<()> { Err(Error::msg("the host failed")) };
    let imports = [Func::wrap(&mut store, fail).into()];
    let instance = Instance::new(&mut store, module, &imports).unwrap();
    let function = instance.get_typed_func(&mut store, name).unwrap();
    (function.call(&mut store, argument), store.get_fuel().ok())
}

/// The result or the error with its backtrace, and the fuel left, of each call.
fn transcript(module: &Module) -> Vec<String> {
    let calls = CALLS.iter().flat_map(|&(name, all)| all.iter().map(move |&one| (name, one)));
    let lines = calls.map(|(name, argument)| {
        let (outcome, fuel) = call(module, name, argument);
        let outcome = outcome.map_err(|error| format!("{error}\n{}", error.backtrace().unwrap()));
        format!("{name}({argument}): {outcome:?}, {fuel:?}")
    });
    lines.collect()
}

#[test]
fn values_traps_backtraces_and_fuel_are_those_of_calls() {
    for is_metered in [false, true] {
        let mut config = Config::new();
        config.consume_fuel(is_metered).interruptible(is_metered);
        let expected = transcript(&Module::new(&engine(&config), guest(false)).unwrap());
        for module in load_each_way(&mut config, &guest(true)) {
            for (line, expected) in transcript(&module.unwrap()).iter().zip(&expected) {
                assert_eq!(line, expected);
            }
        }
    }
}

#[test]
fn an_inlined_recursion_overflows_the_stack() {
    for module in load_each_way(&mut Config::new(), &guest(true)) {
        let error = call(&module.unwrap(), "descend", -1).0.unwrap_err();
        assert_eq!(error.trap(), Some(Trap::StackOverflow));
        assert_eq!(error.backtrace().unwrap().frames().len(), 100);
    }
}

#[cfg(feature = "shell")]
#[test]
fn later_callees_are_inlined_unless_the_module_is_streamed_or_fuel_is_on() {
    use updraft::diagnostics;

    let inlined = |module: updraft::Result<Module>| {
        let module = module.unwrap();
        let functions = diagnostics::defined_functions(&module);
        let text: String = functions.map(|f| diagnostics::listing(&module, f).unwrap()).collect();
        ["load", "divide", "nothing", "nested", "check", "pair", "fib", "descend", "later"]
            .map(|name| text.contains(&format!("<{name}> inlined")))
    };
    let all = [true; 9];
    let earlier = std::array::from_fn(|index| index < 8);
    let mut config = Config::new();
    assert_eq!(load_each_way(&mut config, &guest(false)).map(inlined), [[false; 9]; 3]);
    assert_eq!(load_each_way(&mut config, &guest(true)).map(inlined), [all, all, earlier]);
    assert_eq!(load_each_way(config.consume_fuel(true), &guest(true)).map(inlined), [earlier; 3]);
}

#[test]
fn an_invalid_later_callee_is_reported_in_its_turn() {
    for callee in ["(local.get 9)", "(br 3)", "(call 99)", "(i32.add)", "(i64.const 1)"] {
        for (between, culprit) in [("", 2), ("(drop)", 1)] {
            let binary =
                binary(&format!("(func (loop (call 2))) (func {between}) (func {callee})"));
            let errors = load_each_way(&mut Config::new(), &binary).map(refusal);
            for error in &errors {
                assert_eq!(error.function(), Some(culprit));
                assert_eq!(error.to_string(), errors[0].to_string());
            }
        }
    }
}

#[test]
fn a_caller_with_the_most_locals_can_have_a_call_inlined() {
    let binary = binary(&format!(
        r#"(func $next (param i32) (result i32) (i32.add (local.get 0) (i32.const 1)))
           (func (export "run") (result i32) (local {})
             (loop (result i32) (i32.add (call $next (i32.const 41)) (local.get 49999))))"#,
        "i32 ".repeat(50_000)
    ));
    for module in load_each_way(&mut Config::new(), &binary) {
        assert_eq!(super::run(&module.unwrap()), 42);
    }
}
