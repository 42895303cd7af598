//! `.wast` scripts and `--test`.

use super::Folder;

const GOOD: &str = r#"(module (func (export "one") (result i32) (i32.const 1))) (register "m")
(assert_return (invoke "one") (i32.const 1))
(assert_invalid (module (func (result i32))) "type mismatch")"#;

const BAD: &str = r#"(module (func (export "one") (result i32) (i32.const 1)))
(assert_return (invoke "one") (i32.const 2))
(assert_return (invoke "one") (i32.const 1))"#;

#[test]
fn a_failure_has_its_place_and_the_last_line_counts_assertions() {
    let folder = Folder::new().with("good.wast", GOOD).with("bad.wast", BAD);
    folder.run(&["good.wast"]).prints("2 passed, 0 failed\n");
    let run = folder.run(&["bad.wast", "good.wast"]);
    assert_eq!(
        run.exits(1).stdout,
        "bad.wast:2: expected (i32.const 2), actual (i32.const 1)\n3 passed, 1 failed\n"
    );
}

#[test]
fn each_script_starts_fresh() {
    let fresh = r#"(assert_unlinkable (module (import "m" "one" (func (result i32)))) "unknown import")
        (assert_unlinkable (module (import "math" "bump" (func))) "unknown import")
        (module (import "spectest" "print_i32" (func $print (param i32)))
          (import "spectest" "memory" (memory 1))
          (func $f (call $print (memory.grow (i32.const 1)))) (start $f))"#;
    let folder = Folder::new().with("good.wast", GOOD).with("fresh.wast", fresh);
    folder
        .run(&["math.wat", "good.wast", "fresh.wast", "fresh.wast"])
        .prints("1 : i32\n1 : i32\n6 passed, 0 failed\n");
}

#[test]
fn a_script_that_cannot_run_is_a_failure() {
    let folder = Folder::new()
        .with("good.wast", GOOD)
        .with("syntax.wast", "(module)\n(assert_return (invoke))")
        .with("invalid.wast", "(module (func (result i32)))")
        .with("empty.wast", "");
    for (name, cause) in [
        ("syntax.wast", "^"),
        ("invalid.wast", "type mismatch"),
        ("empty.wast", "empty"),
        ("absent.wast", "No such file"),
    ] {
        let run = folder.run(&[name, "good.wast"]);
        assert!(run.exits(1).stdout.ends_with("2 passed, 1 failed\n"), "{run:#?}");
        assert!(super::has_in_order(&(run.stderr + &run.stdout), &[name, cause]));
    }
}

#[test]
fn test_reports_each_script_under_a_directory() {
    let folder = Folder::new()
        .with("all/b/bad.wast", BAD)
        .with("all/a.wast", GOOD)
        .with("all/c.wast", GOOD)
        .with("all/notes.txt", "x")
        .with("none/x", "");
    let expected = "ok   all/a.wast (2 passed, 0 failed)
all/b/bad.wast:2: expected (i32.const 2), actual (i32.const 1)
FAIL all/b/bad.wast (1 passed, 1 failed)
ok   all/c.wast (2 passed, 0 failed)
5 passed, 1 failed
";
    let run = folder.run(&["--test", "all"]);
    assert_eq!((&*run.exits(1).stdout, &*run.stderr), (expected, ""));
    folder.run(&["--test", "none"]).exits(1).says(&["no .wast script"]);
}

#[test]
fn a_line_from_a_v8_bug_report_runs_as_it_stands() {
    let folder = Folder::new().with("good.wast", GOOD);
    for (file, tally) in
        [("good.wast", "2 passed, 0 failed\n"), ("math.wat", "0 passed, 0 failed\n")]
    {
        let line = format!(
            "--test {file} --random-seed=-1764491966 --nohard-abort --enable-slow-asserts --verify-heap --testing-d8-test-runner"
        );
        let run = folder.run(&line.split(' ').collect::<Vec<_>>());
        assert!(run.exits(0).stdout.ends_with(tally), "{run:#?}");
    }
}

#[test]
fn compile_only_compiles_the_modules_of_a_script() {
    let folder = Folder::new()
        .with("bad.wast", BAD)
        .with("invalid.wast", "(module)\n(module (func (result i32)))");
    folder.run(&["--compile-only", "bad.wast"]).prints("");
    folder
        .run(&["--compile-only", "invalid.wast"])
        .exits(1)
        .says(&["invalid.wast:2", "type mismatch"]);
}
