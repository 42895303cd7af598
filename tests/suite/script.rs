//! The script runner can fail: for each kind of assertion, the true ones pass and the false do not.

use std::convert::Infallible;

use updraft::script::{Outcome, Runner, format_value, parse_value};
use updraft::{Engine, Linker, Store, ValType};

const MODULE: &str = r#"(module
  (type $pair (struct (field i32))) (type $bytes (array i8)) (tag $tag)
  (global (export "seven") i32 (i32.const 7))
  (func (export "nothing"))
  (func (export "i32") (param i32) (result i32) (local.get 0))
  (func (export "i64") (param i64) (result i64) (local.get 0))
  (func (export "f32") (param f32) (result f32) (local.get 0))
  (func (export "f64") (param f64) (result f64) (local.get 0))
  (func (export "v128") (param v128) (result v128) (local.get 0))
  (func (export "extern") (param externref) (result externref) (local.get 0))
  (func (export "any") (param anyref) (result anyref) (local.get 0))
  (func (export "two") (result i32 i32) (i32.const 1) (i32.const 2))
  (func $f (export "func") (result funcref) (ref.func $f))
  (func (export "i31") (result anyref) (ref.i31 (i32.const 1)))
  (func (export "struct") (result anyref) (struct.new_default $pair))
  (func (export "array") (result anyref) (array.new_default $bytes (i32.const 1)))
  (func $"integer overflow" (export "trap") unreachable)
  (func (export "throw") (throw $tag))
  (func $recurse (export "recurse") (call $recurse)))
  (register "m")"#;

/// One outcome on each line, as `line: what`.
fn run(runner: &mut Runner<()>, script: &str) -> Vec<String> {
    let mut outcomes = Vec::new();
    let Ok(()) = runner.run("test.wast", script, |line, outcome| {
        outcomes.push(match outcome {
            Outcome::Passed => format!("{line}: passed"),
            Outcome::Mismatch { expected, actual, .. } => format!("{line}: {expected} != {actual}"),
            Outcome::Failed(error) => format!("{line}: failed: {error}"),
            other => format!("{line}: {other:?}"),
        });
        Ok::<_, Infallible>(())
    });
    outcomes
}

fn runner() -> Runner<()> {
    let engine = Engine::default();
    let mut runner = Runner::new(Store::new(&engine, ()), Linker::new(&engine));
    assert_eq!(run(&mut runner, MODULE), [""; 0]);
    runner
}

/// Puts each of `holds` and `fails` in the place of the `_` in `template`.
#[track_caller]
fn check(template: &str, holds: &[&str], fails: &[&str]) {
    let mut runner = runner();
    for (parts, should_pass) in [(holds, true), (fails, false)] {
        for part in parts {
            let assertion = template.replace(" _", &format!(" {part}"));
            let outcomes = run(&mut runner, &assertion);
            assert_eq!(outcomes.len(), 1, "{assertion}: {outcomes:?}");
            assert_eq!(outcomes[0] == "1: passed", should_pass, "{assertion}: {outcomes:?}");
            let is_misspelt = outcomes[0].contains("-->") && !part.contains("module quote");
            assert!(!is_misspelt, "the test's own syntax is wrong: {outcomes:?}");
        }
    }
}

#[test]
fn results_must_agree_in_value_type_and_number() {
    check(
        r#"(assert_return (invoke "i32" (i32.const -1)) _)"#,
        &["(i32.const -1)", "(i32.const 0xffffffff)"],
        &[
            "(i32.const 1)",
            "(i64.const -1)",
            "(f32.const -nan:0x7fffff)",
            "",
            "(i32.const -1) (i32.const -1)",
        ],
    );
    check(
        r#"(assert_return (invoke "i64" (i64.const 0x100000001)) _)"#,
        &["(i64.const 0x100000001)"],
        &["(i64.const 1)"],
    );
    check(
        r#"(assert_return (invoke "two") _)"#,
        &["(i32.const 1) (i32.const 2)"],
        &["(i32.const 2) (i32.const 1)", "(i32.const 1)", "(i32.const 1) (i32.const 3)"],
    );
    check(r#"(assert_return (get "seven") _)"#, &["(i32.const 7)"], &["(i32.const 8)"]);
    check(
        "(assert_return (invoke _))",
        &[r#""nothing""#],
        &[r#""trap""#, r#""throw""#, r#""missing""#, r#""two""#, r#""nothing" (i32.const 0)"#],
    );
}

#[test]
fn floats_are_compared_by_bits_and_nans_by_pattern() {
    for (ty, quiet, arithmetic) in
        [("f32", "0x400000", "0x400001"), ("f64", "0x8000000000000", "0x8000000000001")]
    {
        let expect = |pattern| {
            format!(r#"(assert_return (invoke "{ty}" ({ty}.const _)) ({ty}.const {pattern}))"#)
        };
        let (quiet, arithmetic) = (format!("-nan:{quiet}"), format!("nan:{arithmetic}"));
        check(&expect("0"), &["0"], &["-0"]);
        check(&expect("nan:0x1"), &["nan:0x1"], &["-nan:0x1", "nan"]);
        check(&expect("nan:canonical"), &["nan", &quiet], &[&arithmetic, "nan:0x1", "inf", "1.5"]);
        check(&expect("nan:arithmetic"), &["nan", &quiet, &arithmetic], &["nan:0x1", "inf", "1.5"]);
    }
}

#[test]
fn every_lane_of_a_vector_counts() {
    check(
        r#"(assert_return (invoke "v128" (v128.const f32x4 0 nan 1 nan:0x400001)) (v128.const _))"#,
        &["f32x4 0 nan:canonical 1 nan:arithmetic", "i32x4 0 0x7fc00000 0x3f800000 0x7fc00001"],
        &[
            "f32x4 0 nan:canonical 1 nan:canonical",
            "f32x4 nan:arithmetic nan 1 nan:0x400001",
            "f64x2 nan:arithmetic nan:arithmetic",
        ],
    );
    check(
        r#"(assert_return (invoke "v128" (v128.const i64x2 -1 -1)) (v128.const _))"#,
        &[
            "i16x8 -1 -1 -1 -1 -1 -1 -1 65535",
            "i8x16 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1",
        ],
        &[
            "i64x2 -1 0",
            "i16x8 0 -1 -1 -1 -1 -1 -1 -1",
            "i8x16 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 127",
        ],
    );
}

#[test]
fn either_needs_one_of_its_choices() {
    let template =
        r#"(assert_return (invoke "i32" (i32.const _)) (either (i32.const 1) (i32.const 2)))"#;
    check(template, &["1", "2"], &["3"]);
}

#[test]
fn references_must_be_of_the_kind_expected() {
    let kinds = [
        "ref.null",
        "ref.func",
        "ref.func 0",
        "ref.extern",
        "ref.any",
        "ref.eq",
        "ref.i31",
        "ref.struct",
        "ref.array",
        "ref.null any",
        "ref.null extern",
        "ref.extern 1",
        "ref.extern 2",
        "ref.host 1",
        "ref.host 2",
    ];
    let cases: [(&str, &[&str]); _] = [
        (r#""func""#, &["ref.func", "ref.func 0"]),
        (r#""i31""#, &["ref.any", "ref.eq", "ref.i31"]),
        (r#""struct""#, &["ref.any", "ref.eq", "ref.struct"]),
        (r#""array""#, &["ref.any", "ref.eq", "ref.array"]),
        (r#""any" (ref.host 1)"#, &["ref.any", "ref.host 1"]),
        (r#""any" (ref.null none)"#, &["ref.null", "ref.null any"]),
        (r#""extern" (ref.extern 1)"#, &["ref.extern", "ref.extern 1"]),
        (r#""extern" (ref.null extern)"#, &["ref.null", "ref.null extern"]),
    ];
    for (call, holds) in cases {
        let fails: Vec<_> = kinds.into_iter().filter(|kind| !holds.contains(kind)).collect();
        check(&format!("(assert_return (invoke {call}) ( _))"), holds, &fails);
    }
}

#[test]
fn a_trap_needs_a_trap_with_that_message() {
    let others = [
        r#"(invoke "nothing")"#,
        r#"(invoke "throw")"#,
        r#"(invoke "unreachable")"#,
        r#"(invoke "recurse")"#,
        "(module)",
        r#"(module (import "unreachable" "f" (func)))"#,
    ];
    let traps = [r#"(invoke "trap")"#, "(module (func unreachable) (start 0))"];
    check(r#"(assert_trap _ "unreachable")"#, &traps, &others);
    // The function's name, which the backtrace shows, is not part of the message.
    check(r#"(assert_trap (invoke "trap") _)"#, &[], &[r#""integer overflow""#]);
}

#[test]
fn exhaustion_and_exceptions_are_not_any_error() {
    let (trap, throw, recurse, nothing) =
        (r#""trap""#, r#""throw""#, r#""recurse""#, r#""nothing""#);
    check(r#"(assert_exhaustion (invoke _) "")"#, &[recurse], &[trap, throw, nothing]);
    check(
        r#"(assert_exhaustion (invoke "recurse") _)"#,
        &[r#""call stack exhausted""#],
        &[r#""other""#],
    );
    check("(assert_exception (invoke _))", &[throw], &[trap, recurse, nothing, r#""missing""#]);
}

#[test]
fn a_module_must_be_refused_at_the_stage_named() {
    let (valid, invalid) = ("(module (func))", "(module (func (result i32)))");
    let (unparsable, truncated) = (r#"(module quote "(func")"#, r#"(module binary "\00asm")"#);
    let (missing, mistyped) =
        (r#"(module (import "m" "x" (func)))"#, r#"(module (import "m" "seven" (func)))"#);
    let trapping = "(module (func unreachable) (start 0))";
    check(
        r#"(assert_invalid _ "type mismatch")"#,
        &[invalid],
        &[valid, unparsable, missing, trapping],
    );
    // Text where the binary format is due is malformed too.
    let text = r#"(module binary "(module)")"#;
    check(
        r#"(assert_malformed _ "")"#,
        &[unparsable, truncated, text],
        &[valid, r#"(module quote "(func)")"#, missing],
    );
    check(
        r#"(assert_unlinkable _ "unknown import")"#,
        &[missing],
        &[valid, invalid, mistyped, trapping],
    );
    check(r#"(assert_unlinkable _ "incompatible import type")"#, &[mistyped], &[missing]);
}

#[test]
fn a_mismatch_has_its_line_and_both_values() {
    let script = r#"
        (assert_return (invoke "f32" (f32.const nan:0x1)) (f32.const nan:canonical))

        (assert_return (invoke "v128" (v128.const f64x2 1 -0)) (v128.const f64x2 1 0))
        (assert_return (invoke "trap"))
        (assert_trap (invoke "two") "unreachable")"#;
    let outcomes = run(&mut runner(), script);
    assert_eq!(outcomes[0], "2: (f32.const nan:canonical) != (f32.const nan:0x1)");
    assert_eq!(outcomes[1], "4: (v128.const f64x2 1 0) != (v128.const f64x2 1 -0)");
    assert!(
        outcomes[2].starts_with("5: no result != trap \"") && outcomes[2].contains("unreachable")
    );
    assert_eq!(outcomes[3], r#"6: trap "unreachable" != (i32.const 1) (i32.const 2)"#);
}

#[test]
fn assertions_after_a_bad_module_do_not_test_the_one_before() {
    let script = r#"(module $a (func (export "f")))
        (module $a (func (export "f")) (func (result i32)))
        (assert_return (invoke "f"))
        (assert_return (invoke $a "f"))"#;
    let outcomes = run(&mut runner(), script);
    assert_eq!(outcomes.len(), 3);
    assert!(outcomes.iter().all(|outcome| outcome.contains(": failed: ")), "{outcomes:?}");
}

#[test]
fn commands_that_cannot_be_carried_out_fail() {
    let mut runner = runner();
    for command in [
        r#"(invoke "trap")"#,
        r#"(register "x" $nowhere)"#,
        "(module instance $i $nowhere)",
        r#"(assert_suspension (invoke "nothing") "")"#,
        r#"(thread $t (assert_return (invoke "nothing")))"#,
        "(wait $t)",
        "(assert_nonsense)",
        "(module",
    ] {
        let outcomes = run(&mut runner, command);
        assert!(
            outcomes.len() == 1 && outcomes[0].starts_with("1: failed: "),
            "{command}: {outcomes:?}"
        );
    }
}

#[test]
fn a_definition_makes_separate_instances() {
    let script = r#"(module definition $d
          (global $n (export "n") (mut i32) (i32.const 0))
          (func (export "set") (global.set $n (i32.const 1))))
        (module instance $a $d) (module instance $b $d)
        (invoke $a "set") (get $a "n") (get $b "n")"#;
    let expected = ["5: Returned([])", r#"5: Returned(["1"])"#, r#"5: Returned(["0"])"#];
    assert_eq!(run(&mut runner(), script), expected);
}

#[test]
fn registering_again_replaces_every_export() {
    let script = r#"(module) (register "m")
        (assert_unlinkable (module (import "m" "seven" (global i32))) "unknown import")"#;
    assert_eq!(run(&mut runner(), script), ["2: passed"]);
}

#[test]
fn a_name_serves_for_imports_unless_another_module_is_registered_under_it() {
    let script = r#"(module $lib (global (export "n") i32 (i32.const 1)))
        (module $m (global (export "seven") i32 (i32.const 2)))
        (module (global (export "a") (import "lib" "n") i32) (global (export "b") (import "m" "seven") i32))
        (register "both") (module) (get $both "a") (get $both "b") (get $m "seven")"#;
    let expected = [1, 7, 2].map(|value| format!(r#"4: Returned(["{value}"])"#));
    assert_eq!(run(&mut runner(), script), expected);
}

#[test]
fn a_trap_may_be_expected_in_wasmtimes_words() {
    check(
        r#"(assert_trap (invoke "trap") _)"#,
        &[r#""wasm trap: wasm `unreachable` instruction executed""#],
        &[r#""wasm trap: null reference""#],
    );
    check(
        r#"(assert_trap (module (import "wasmtime" "gc" (func)) (start 1)
            (func (call 0) (drop (array.len (ref.null array))))) _)"#,
        &[r#""null reference""#, r#""null array reference""#],
        &[r#""null structure reference""#],
    );
}

#[test]
fn threads_share_memory_and_report_at_their_own_lines() {
    let script = r#"(module $mem (memory (export "a\"b") 1 1 shared) (func (export "f"))
          (func (export "send") (i32.atomic.store (i32.const 0) (i32.const 5))))
        (thread $reader (shared (module $mem))
          (module (memory (import "mem" "a\"b") 1 1 shared)
            (func (export "receive") (result i32)
              (loop (br_if 0 (i32.eqz (i32.atomic.load (i32.const 0))))) (i32.load (i32.const 0))))
          (assert_return (invoke "receive") (i32.const 6)))
        (thread $forgotten (shared (module $mem)) (invoke $mem "f"))
        (assert_return (invoke $mem "send"))
        (wait $reader)
        (wait $reader)"#;
    let mut runner = runner();
    let engine = runner.store_mut().engine().clone();
    runner.allow_threads(move || Ok(Store::new(&engine, ())));
    let expected = [
        "9: passed",
        "7: (i32.const 6) != (i32.const 5)",
        "11: failed: no thread is named $reader",
        r#"8: failed: the module exports no function named "f""#,
    ];
    assert_eq!(run(&mut runner, script), expected);
}

#[test]
fn folded_try_works_in_every_kind_of_module_and_keeps_the_lines() {
    let script = r#"(module (func (export "f") (result i32) (try (result i32) (do (i32.const 1))
          (delegate
            0))))
        (assert_return (invoke "f") (i32.const 1))
        (module quote "(func (export \"f\") (result i32) (try (result i32)" "(do (i32.const 2))))")
        (assert_return (invoke "f") (i32.const 2))
        (assert_malformed (module quote "(func (try (do) (catch_all) (delegate 0)))") "")
        (assert_invalid (module (func (try (result i32) (do)))) "")"#;
    assert_eq!(run(&mut runner(), script), [4, 6, 7, 8].map(|line| format!("{line}: passed")));
}

#[test]
fn values_read_back_as_they_are_written() {
    let mut store = Store::new(&Engine::default(), ());
    let mut again = |ty: &ValType, text| {
        let value = parse_value(&mut store, ty, text).ok()?;
        Some(format_value(&store, &value))
    };
    let vector = "i32x4 0x00000001 0x00000000 0x00000000 0xffffffff";
    let cases: [(_, &[_]); _] = [
        (ValType::I32, &["0", "-2147483648"]),
        (ValType::I64, &["-9223372036854775808"]),
        (ValType::F32, &["-0", "0.1", "3", "1e-45", "3.4028235e38", "-inf", "nan", "-nan:0x1"]),
        (ValType::F64, &["0.30000000000000004", "1e21", "5e-324", "inf", "nan:0x4000000000000"]),
        (ValType::V128, &[vector]),
        (ValType::EXTERNREF, &["ref.extern 7", "ref.null extern"]),
    ];
    for (ty, texts) in cases {
        for text in texts {
            assert_eq!(again(&ty, text).as_deref(), Some(*text));
        }
    }
    assert_eq!(again(&ValType::I32, "(i32.const 0xffff_ffff)").unwrap(), "-1");
    assert_eq!(again(&ValType::V128, "0xffffffff_00000000_00000000_00000001").unwrap(), vector);
    assert_eq!(again(&ValType::FUNCREF, "null").unwrap(), "ref.null func");
    for text in ["4294967296", "1.5", "", "1 2", "i64.const 1", "null"] {
        assert_eq!(again(&ValType::I32, text), None, "{text}");
    }
}
