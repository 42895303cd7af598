//! The flags that limit a guest.

use super::terminal::Terminal;
use super::{Folder, program};

#[test]
fn fuel_stops_a_guest_and_each_command_gets_its_own() {
    let folder = Folder::new();
    folder.run(&["--fuel=1000", "math.wat", "-e", "spin()"]).exits(134).says(&["fuel"]);
    let run = folder.pipe(&["--fuel=1000", "--shell", "math.wat"], "spin()\nadd(1, 2)\n");
    assert_eq!(run.exits(0).says(&["fuel"]).stdout, "3\n");
}

#[test]
fn the_timeout_stops_a_loop_and_a_guest_that_waits_for_input() {
    let import = r#"(import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))"#;
    let body = "(i32.store (i32.const 4) (i32.const 1)) (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))";
    let folder = Folder::new().with("read.wat", program(import, body));
    folder.run(&["--timeout=50ms", "math.wat", "-e", "spin()"]).exits(134).says(&["timeout"]);
    folder.run(&["--timeout=1h", "math.wat", "-e", "add(1, 2)"]).prints("3\n");

    let mut child = folder.command(&["--timeout=0.05", "read.wat"]).spawn().unwrap();
    let _still_open = child.stdin.take();
    assert_eq!(child.wait().unwrap().code(), Some(134));
}

#[test]
fn the_timeout_ends_the_shell_though_nobody_reads_its_terminal() {
    let body = "(loop (call $print (i32.const 0) (i32.const 60000)) (br 0))";
    let folder = Folder::new().with("flood.wat", program("", body));
    let terminal = Terminal::start(folder.command(&["--timeout=0.5", "flood.wat"]));
    assert_eq!(terminal.ignore(), Some(134));
}

#[test]
fn the_timeout_ends_a_script_and_the_next_one_runs() {
    let spin = r#"(module (func (export "spin") (loop (br 0))))
        (assert_trap (invoke "spin") "") (assert_return (invoke "spin"))"#;
    let folder = Folder::new().with("spin.wast", spin);
    let run = folder.run(&["--timeout=0.2", "spin.wast", "spin.wast"]);
    assert_eq!(run.exits(1).says(&["spin.wast:", "did not run"]).stdout, "0 passed, 2 failed\n");
}

#[test]
fn the_limits_hold_in_the_threads_of_a_script() {
    let spin = r#"(module (func (export "spin") (loop (br 0)))) (invoke "spin") (invoke "spin")"#;
    let folder = Folder::new()
        .with("spin.wast", format!("(thread $a (thread $b {spin}) {spin}) (thread $c {spin})"))
        .with("big.wast", "(thread $a (module (memory 2))) (wait $a)");
    folder.run(&["--timeout=0.1", "spin.wast"]).exits(1).says(&["timeout"]);
    folder.run(&["--fuel=1000", "spin.wast"]).exits(1).shows(&["fuel", "0 passed, 6 failed"]);
    folder.run(&["--wasm-max-mem-pages=1", "big.wast"]).exits(1).shows(&["limit"]);
}

#[test]
fn memories_and_tables_keep_within_their_limits() {
    let source = r#"(memory 2) (table 2 funcref)
        (func (export "pages") (param i32) (result i32) (memory.grow (local.get 0)))
        (func (export "slots") (param i32) (result i32) (table.grow (ref.null func) (local.get 0)))"#;
    let folder = Folder::new().with("m.wat", source);
    folder.run(&["--wasm-max-mem-pages=3", "m.wat", "-e", "pages(2)\npages(1)"]).prints("-1\n2\n");
    folder.run(&["--wasm-max-table-size=3", "m.wat", "-e", "slots(2)\nslots(1)"]).prints("-1\n2\n");
    folder.run(&["--wasm-max-mem-pages=1", "m.wat"]).exits(1).says(&["m.wat", "limit"]);
}

#[test]
fn the_stack_can_be_made_smaller_and_larger_than_the_main_threads() {
    let source = r#"(func $down (export "down") (param i32)
        (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))"#;
    let folder = Folder::new().with("m.wat", source);
    folder.run(&["m.wat", "-e", "down(6000)"]).prints("");
    folder
        .run(&["--stack-size=8", "m.wat", "-e", "down(6000)"])
        .exits(134)
        .says(&["call stack exhausted"]);
    let run = folder.run(&["m.wat", "-e", "down(1000000)"]);
    assert!(run.exits(134).stderr.lines().count() < 200, "the backtrace floods the terminal");
    folder.run(&["--stack-size=131072", "m.wat", "-e", "down(1000000)"]).prints("");
}

#[test]
fn explicit_bounds_checks_are_in_the_code_and_trap() {
    let source =
        r#"(memory 1) (func (export "peek") (param i32) (result i32) (i32.load (local.get 0)))"#;
    let folder = Folder::new().with("m.wat", source);
    let flag = "--wasm-enforce-bounds-checks";
    let run = folder.run(&[flag, "m.wat", "-e", "peek(65532)\npeek(65533)"]);
    assert_eq!(run.exits(134).says(&["out of bounds memory access"]).stdout, "0\n");
    let lines = |flags: &[&str]| {
        folder.run(&[&["--print-wasm-code", "m.wat"], flags].concat()).stdout.lines().count()
    };
    assert!(lines(&["--target=x86-64", flag]) > lines(&["--target=x86-64"]));
}

#[test]
fn nans_can_be_made_canonical() {
    let source = r#"(func (export "double") (param f32) (result f32) (f32.add (local.get 0) (local.get 0)))"#;
    Folder::new()
        .with("m.wat", source)
        .run(&["--canonicalize-nans", "m.wat", "-e", "double(-nan:0x1)"])
        .prints("nan\n");
}

#[test]
fn a_limit_may_be_beyond_what_the_machine_addresses() {
    let folder = Folder::new();
    folder
        .run(&[
            "--wasm-max-table-size=99999999999",
            "--wasm-max-mem-pages=99999999999",
            "math.wat",
            "-e",
            "add(1, 2)",
        ])
        .prints("3\n");
}

/// Each of these would need more than the process has addresses for.
#[test]
#[cfg(all(feature = "js", target_pointer_width = "32"))]
fn a_script_cannot_abort_the_shell_by_a_large_buffer() {
    for call in [
        "new TextDecoder().decode(new Uint8Array(750e6))",
        "new WebAssembly.Module(new Uint8Array(2e9))",
    ] {
        let script = format!("try {{ {call} }} catch (error) {{ print(error instanceof Error) }}");
        Folder::new().with("a.js", script).run(&["a.js"]).prints("true\n");
    }
}
