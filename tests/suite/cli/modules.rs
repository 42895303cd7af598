//! Running modules: WASI programs, `--invoke`, `-e`, and several files in one context.

use std::io::Read;

use super::{Folder, SAY_HI, print_strings, program, updraft};

#[test]
fn the_fixtures_run_as_their_first_lines_say() {
    let run = |arguments: &[&str]| {
        let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/wasm-fixtures");
        let output = updraft().args(arguments).current_dir(fixtures).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(run(&["hello.wat"]), "Hello from Updraft!\n");
    assert_eq!(run(&["fib.wat", "-e", "fib(20)"]), "6765\n");
    assert_eq!(run(&["vectors.wat", "-e", "dot(f32x4 1 2 3 4, f32x4 5 6 7 8)"]), "70\n");
    assert_eq!(run(&["gcd.wast", "divide.wast"]), "4 passed, 0 failed\n");
}

#[test]
fn the_guest_sets_the_exit_status() {
    let folder = Folder::new()
        .with("zero.wat", program("", &format!("{SAY_HI} (call $exit (i32.const 0)) unreachable")))
        .with("seven.wat", program("", "(call $exit (i32.const 7))"))
        .with("256.wat", program("", "(call $exit (i32.const 256))"));
    folder.run(&["256.wat"]).exits(1);
    folder.run(&["zero.wat"]).prints("hi\n");
    let again = r#"_start(); (invoke "_start") (invoke "_start") _start()"#;
    folder.run(&["zero.wat", "-e", again]).prints(&"hi\n".repeat(5));
    let run = folder.run(&["zero.wat", "seven.wat", "zero.wat"]);
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (Some(7), "hi\n", ""));
}

#[test]
fn a_trap_exits_134_with_a_backtrace() {
    let folder = Folder::new().with("throw.wat", r#"(tag $t) (func (export "_start") (throw $t))"#);
    let trace = ["integer divide by zero", "divide", "invert"];
    folder.run(&["math.wat", "--invoke", "invert", "--", "0"]).exits(134).says(&trace);
    folder.run(&["math.wat", "-e", "invert(0)"]).exits(134).says(&trace);
    folder.run(&["math.wat", "-e", r#"(invoke "invert" (i32.const 0))"#]).exits(134).says(&trace);
    folder.run(&["throw.wat"]).exits(134).says(&["exception"]);
}

#[test]
fn the_guest_gets_its_arguments_and_environment() {
    let folder = Folder::new()
        .with("bin/args.wat", print_strings("args"))
        .with("env.wat", print_strings("environ"));
    folder
        .run(&["bin/args.wat", "--", "--no_flag", "a b", "--"])
        .prints("args.wat\0--no_flag\0a b\0--\0");
    folder
        .run(&["--argv0=x_y", "--invoke", "_start", "bin/args.wat", "--", "1"])
        .prints("x_y\x001\0");
    folder.run(&["env.wat"]).prints("");
    let expected = format!("A_B=c=d\0HOME={}\0", folder.0.path().display());
    folder
        .run(&["env.wat", "--env=A_B=c=d", "--env", "HOME", "--env=NOT_SET_HERE"])
        .prints(&expected);
}

#[test]
fn a_directory_is_opened_under_its_guest_name() {
    let import = r#"(import "wasi_snapshot_preview1" "fd_prestat_dir_name" (func $name (param i32 i32 i32) (result i32)))"#;
    let body = "(drop (call $name (i32.const 3) (i32.const 32) (i32.const 4))) (call $print (i32.const 32) (i32.const 4))";
    let folder = Folder::new().with("name.wat", program(import, body)).with("data/file", "");
    folder.run(&["--dir=data", "name.wat"]).prints("data");
    folder.run(&["--dir=data::/mnt", "name.wat"]).prints("/mnt");
    folder.run(&["--dir=absent", "name.wat"]).exits(1).says(&["--dir=absent", "No such file"]);
}

#[test]
fn the_seed_decides_random_get() {
    let import = r#"(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))"#;
    let body = "(drop (call $random (i32.const 32) (i32.const 64))) (call $print (i32.const 32) (i32.const 64))";
    let folder = Folder::new().with("random.wat", program(import, body));
    let bytes = |flags: &[&str]| folder.command(flags).arg("random.wat").output().unwrap().stdout;
    assert_eq!(bytes(&["--random-seed=-5"]), bytes(&["--random-seed", "-5"]));
    assert_ne!(bytes(&["--random-seed=-5"]), bytes(&["--random-seed=5"]));
    assert_ne!(bytes(&[]), bytes(&[]));
}

#[test]
fn invoke_parses_parameters_and_prints_a_result_on_each_line() {
    let folder = Folder::new();
    folder
        .run(&["--invoke=echo", "math.wat", "--", "-1", "0.1", "-nan:0x1", "i64x2 1 -1"])
        .prints("-1\n0.1\n-nan:0x1\ni32x4 0x00000001 0x00000000 0xffffffff 0xffffffff\n");
    folder.run(&["--invoke=sub", "math.wat"]).exits(1).says(&["\"sub\"", "\"add\""]);
    folder.run(&["--invoke=add"]).exits(2).says(&["needs a file"]);
}

#[test]
fn invoke_follows_initialize_and_replaces_start() {
    let reactor = r#"(global $n (mut i32) (i32.const 0))
        (func (export "_initialize") (global.set $n (i32.add (global.get $n) (i32.const 1))))
        (func (export "_start") unreachable)
        (func (export "") (result i32) (global.get $n))"#;
    Folder::new().with("reactor.wat", reactor).run(&["--invoke", "", "reactor.wat"]).prints("1\n");
}

#[test]
fn later_files_import_from_earlier_ones() {
    let user = r#"(import "math" "bump" (func $bump)) (func (export "add") (result i32) (i32.const 99)) (start $bump)"#;
    let folder = Folder::new().with("user.wat", user);
    folder
        .run(&["math.wat", "user.wat", "-e", "count", "-e", "add()", "-e", "math.add(1, 2)"])
        .prints("1\n99\n3\n");
    folder.run(&["user.wat", "math.wat"]).exits(1).says(&["user.wat", "unknown import", "bump"]);
    folder
        .run(&["-e", r#"(module (func (export "bump"))) (register "math")"#, "user.wat"])
        .prints("");
}

#[test]
fn eval_takes_calls_modules_and_script_commands() {
    let folder = Folder::new();
    let eval = |text| folder.run(&["math.wat", "-e", text]);
    eval("add(0x10, -1);").prints("15\n");
    eval("bump()\nbump() ;; again\ncount").prints("2\n");
    eval("echo(1, inf, 1e300, f32x4 1 0 0 0)")
        .prints("1\ninf\n1e300\ni32x4 0x3f800000 0x00000000 0x00000000 0x00000000\n");
    eval(r#"(invoke $math "add" (i32.const 1) (i32.const 2)) (get "count")"#).prints("3\n0\n");
    eval("(module (func (export \"a b\") (result f64) (f64.const 2.5)))\n\"a b\"()")
        .prints("2.5\n");
    eval(r#"(assert_return (get "count") (i32.const 0))"#).prints("");
    eval(r#"(assert_return (get "count") (i32.const 1))"#)
        .exits(1)
        .shows(&["expected (i32.const 1), actual (i32.const 0)"]);
    eval("invrt(1)").exits(1).says(&["did you mean invert?"]);
    eval("add(1, 2").exits(1).says(&["expected `)`"]);
    eval("bump(); bump();; count\n(invoke \"bump\") count").prints("3\n");
    eval("(module (func\n  i32.eqz))").exits(1).says(&["type mismatch", "-e:2:3", "^"]);
    eval("quit(3)").exits(3);
    folder.run(&["-e", "add(1, 2)", "math.wat"]).prints("3\n");
}

#[test]
fn an_export_may_have_the_name_of_a_command() {
    let clash = r#"(func (export "load") (param i32) (result i32) (local.get 0))"#;
    let folder = Folder::new().with("clash.wat", clash);
    folder
        .run(&["clash.wat", "-e", "load(5)", "-e", r#"load("math.wat")"#, "-e", "add(1, 1)"])
        .prints("5\n2\n");
}

#[test]
fn compile_only_neither_links_nor_runs() {
    let source = r#"(import "no" "such" (func)) (func $f unreachable) (start $f)"#;
    Folder::new().with("m.wat", source).run(&["--compile-only", "m.wat"]).prints("");
}

#[test]
fn a_closed_pipe_ends_the_process_quietly() {
    let folder = Folder::new()
        .with("yes.wat", program("", &format!("(loop {SAY_HI} (br 0))")))
        .with("big.wat", r#"(memory (export "memory") 100)"#);
    for arguments in [&["yes.wat"][..], &["big.wat", "-e", "memory(0, 6000000)"]] {
        let mut child = folder.command(arguments).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 3]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(141), &b""[..]));
    }
}
