//! Programs that start threads.

use super::{Folder, program};

/// A program that starts threads until that fails, and then runs `main` with their number in
/// `$count`. Each runs `thread`.
fn threaded(main: &str, thread: &str) -> String {
    let body = format!(
        r#"(local $count i32)
          (loop (if (i32.gt_s (call $spawn (i32.const 0)) (i32.const 0))
            (then (local.set $count (i32.add (local.get $count) (i32.const 1))) (br 1))))
          {main})
        (func (export "wasi_thread_start") (param i32 i32) {thread}"#
    );
    program(r#"(import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))"#, &body)
        .replace(r#""memory") 1)"#, r#""memory") (import "env" "memory") 1 9 shared)"#)
}

const WAIT: &str = "(drop (memory.atomic.wait32 (i32.const 64) (i32.const 0) (i64.const -1)))";
const SPIN: &str = "(loop (br 0))";

#[test]
fn threads_are_on_and_have_a_cap() {
    let source = threaded("(call $exit (local.get $count))", WAIT);
    let binary = wat::parse_str(&source).unwrap();
    let folder = Folder::new().with("count.wat", source).with("count.wasm", &binary);
    folder.run(&["run", "count.wasm"]).exits(128);
    folder.run(&["--max-threads=0", "count.wat"]).exits(0);
    folder.pipe(&["--max-threads=2", "-"], binary).exits(2);
    let wasmtimes = ["-S", "threads", "-W", "threads=y,shared-memory=y"];
    folder.run(&[&["run", "--max-threads=3"], &wasmtimes[..], &["count.wasm"]].concat()).exits(3);
}

#[test]
fn a_thread_ends_the_program_even_if_the_first_is_in_a_loop() {
    let folder = Folder::new()
        .with("exit.wat", threaded(SPIN, "(call $exit (i32.const 7))"))
        .with("trap.wat", threaded(SPIN, "unreachable"))
        .with("return.wat", threaded("(call $print (i32.const 16) (i32.const 3))", SPIN));
    folder.run(&["exit.wat"]).exits(7);
    folder.run(&["trap.wat"]).exits(134).says(&["trap.wat: trap: unreachable"]);
    folder.run(&["--max-threads=2", "return.wat", "return.wat"]).prints("hi\nhi\n");
}

#[test]
fn the_limits_hold_in_a_programs_threads() {
    let grow = "(loop (br_if 0 (i32.ge_s (memory.grow (i32.const 1)) (i32.const 0))))
        (call $exit (memory.size))";
    let folder =
        Folder::new().with("spin.wat", threaded(WAIT, SPIN)).with("grow.wat", threaded(WAIT, grow));
    for (limit, message) in [("--timeout=50ms", "timeout"), ("--fuel=100000", "fuel")] {
        folder.run(&["--max-threads=2", limit, "spin.wat"]).exits(134).says(&[message]);
    }
    folder.run(&["--wasm-max-mem-pages=4", "grow.wat"]).exits(4);
}

#[test]
fn the_statistics_count_a_program_with_threads() {
    let folder = Folder::new().with("none.wat", threaded("", ""));
    let run = folder.run(&["--max-threads=0", "--stats", "none.wat"]);
    let line = run.exits(0).stderr.lines().find(|line| line.starts_with("functions_compiled"));
    assert_ne!(line.unwrap().split_whitespace().last(), Some("0"));
}
