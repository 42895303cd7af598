//! Source lines in traces, the debugger, its remote protocol, and profiles.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

use super::*;

const SUM: &str = r#"(module
  (memory 1)
  (data (i32.const 16) "hello")
  (global $calls (mut i64) (i64.const 7))
  (func $_ZN4calc5twice17h0123456789abcdefE (param i32) (result i32)
    (i32.add (local.get 0) (local.get 0)))
  (func $sum (export "sum") (param i32 f64) (result i32) (local v128)
    i32.const 100
    local.get 0
    call 0
    i32.add)
  (func (export "peek") (param i32) (result i32) (i32.load offset=4 (local.get 0)))
  (func $ping (export "ping") (call $pong))
  (func $pong (call $ping)))"#;

fn folder() -> Folder {
    Folder::new().with("sum.wat", SUM)
}

fn debug(flag: &str, call: &str, commands: &str) -> Run {
    folder().pipe(&[flag, "sum.wat", "-e", call], commands.replace("; ", "\n") + "\n")
}

/// [`SUM`] with DWARF that points into its own text.
fn with_dwarf() -> Vec<u8> {
    wat::Parser::new()
        .generate_dwarf(wat::GenerateDwarf::Full)
        .parse_str(Some("sum.wat".as_ref()), SUM)
        .unwrap()
}

#[test]
fn a_trace_has_lines_and_the_address() {
    let run = folder().with("sum.wasm", with_dwarf()).run(&["sum.wasm", "-e", "peek(70000)"]);
    run.exits(134).says(&["0: function 2", "sum.wat:12:"]);
    // Only a fault gives the address, and a 32-bit process has no guards.
    if usize::BITS == 64 {
        run.says(&["address 0x11174", "0x10000 bytes"]);
    }
}

#[test]
fn damaged_dwarf_stops_no_trace() {
    let binary = with_dwarf();
    let start = binary.windows(7).position(|bytes| bytes == b".debug_").unwrap();
    let engine = updraft::Engine::default();
    let mut traces = 0;
    for (at, byte) in (start..binary.len()).flat_map(|at| [(at, 0), (at, 0x7f), (at, 0xff)]) {
        let mut damaged = binary.clone();
        damaged[at] = byte;
        let Ok(module) = updraft::Module::new(&engine, damaged) else { continue };
        let mut store = updraft::Store::new(&engine, ());
        let instance = updraft::Instance::new(&mut store, &module, &[]).unwrap();
        let error = instance
            .get_typed_func::<i32, i32>(&mut store, "peek")
            .unwrap()
            .call(&mut store, -1)
            .unwrap_err();
        assert!(error.backtrace().unwrap().to_string().contains("function 2"));
        traces += 1;
    }
    assert!(traces > 500);
}

#[test]
fn a_source_map_is_read_only_beside_its_module() {
    let module = |url: &str| {
        format!(
            r#"(module (func (export "f") unreachable) (@custom "sourceMappingURL" "\{:02x}{url}"))"#,
            url.len()
        )
    };
    // The body starts at offset 29, and its operator is on line 5, column 3.
    let map = r#"{"version":3,"sources":["main.ts"],"names":[],"mappings":"8BAIE"}"#;
    let folder = Folder::new().with("in/a.wat", module("./a.map")).with("in/a.map", map);
    folder.run(&["in/a.wat", "-e", "f()"]).exits(134).says(&["at main.ts:5:3"]);
    let run = folder
        .with("in/b.wat", module("../b.map"))
        .with("b.map", map)
        .run(&["in/b.wat", "-e", "f()"]);
    assert!(!run.exits(134).stderr.contains("main.ts"));
}

#[test]
fn a_stack_overflow_is_folded() {
    let run = folder().run(&["sum.wat", "-e", "ping()"]);
    run.exits(134).says(&["(these 2 frames", "more frames", "ping"]);
    assert!(run.stderr.lines().count() < 20, "{}", run.stderr);
}

#[test]
fn a_breakpoint_shows_every_frame() {
    debug("--break=twice", "sum(21, 1.5)", "bt; l; f 1; l; o; g; m 16 5; c").exits(0).shows(&[
        "breakpoint\n   0: calc::twice (function 0)",
        "=> local.get 0",
        "1: sum (function 1)",
        "local 0: i32 21",
        "=> call 0",
        "local 0: i32 21\nlocal 1: f64 1.5\nlocal 2: v128 0x00000000000000000000000000000000\n",
        "operand 0: i32 100",
        "global 0: i64 7",
        "hello",
        "142",
    ]);
}

#[test]
fn steps_go_into_over_and_out_of_calls() {
    let into = debug("--debug", "sum(4, 0)", "s; ; ; si; si; o; finish; o; c");
    into.exits(0).shows(&[
        "=> i32.const 100",
        "=> local.get 0",
        "=> call 0",
        "twice",
        "=> i32.add",
    ]);
    into.shows(&[
        "operand 0: i32 4\noperand 1: i32 4",
        "0: sum",
        "operand 0: i32 100\noperand 1: i32 8",
        "108",
    ]);
    assert!(
        !debug("--debug", "sum(4, 0)", "n; n; n; n; n")
            .shows(&["=> i32.add", "=> end", "108"])
            .stdout
            .contains("twice")
    );
}

#[test]
fn a_line_is_a_place() {
    let folder = folder().with("sum.wasm", with_dwarf());
    let run = folder.pipe(&["--break=sum.wat:10", "sum.wasm", "-e", "sum(1, 0)"], "s\nn\nc\n");
    run.exits(0).shows(&["sum.wat:10:", "=> call 0", "sum.wat:6:", "sum.wat:11:", "102"]);
}

#[test]
fn a_trap_pauses_with_its_frame() {
    let run = debug("--debug", "peek(65533)", "c; l; m 65534 4; frame 9; break nowhere; what; c");
    run.exits(134).shows(&["trap: out of bounds", "=> i32.load", "local 0: i32 65533"]);
    run.says(&[
        "0x10000 is outside",
        "no frame 9",
        "\"nowhere\"",
        "\"what\"",
        "trap: out of bounds",
    ]);
}

#[test]
fn breakpoints_come_and_go() {
    let run = debug("--debug", "sum(1, 0); sum(2, 0)", "b twice; b 0; d 1; c; l; d; c");
    assert_eq!(
        run.exits(0)
            .shows(&["local 0: i32 1", "102", "104"])
            .stdout
            .matches("breakpoint\n")
            .count(),
        1
    );
    debug("--debug", "sum(1, 0)", "q").exits(134).says(&["interrupted"]);
    debug("--break=nowhere", "sum(1, 0)", "").exits(0).says(&["warning: --break=nowhere"]);
}

#[test]
fn calls_are_traced_with_their_values() {
    let run = folder().run(&["--trace-wasm", "sum.wat", "-e", "sum(3, 0.5)"]);
    run.shows(&["   1: sum(3, 0.5) {\n   2:  calc::twice(3) {\n   2:  } -> 6\n   1: } -> 106\n"]);
    let exits = r#"(module (func (export "f") (param i32) (result i32)
        (br_if 0 (i32.const 1) (i32.eq (local.get 0) (i32.const 9))) drop
        (block (result i32) (br_table 0 1 (i32.const 2) (local.get 0))) drop (return_call 0 (i32.const 9))))"#;
    let run = folder().run(&["--trace-wasm", "-e", exits, "-e", "f(5); f(0)"]);
    run.shows(&["(5) {\n   1: } -> 2\n", "(0) {\n   1: } -> tail call\n", "(9) {\n   1: } -> 1\n"]);
}

#[test]
fn a_remote_client_breaks_and_reads() {
    let folder = folder();
    let mut child =
        folder.command(&["--gdb-remote=0", "sum.wat", "-e", "sum(21, 0)"]).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    let stream = TcpStream::connect(line.trim().rsplit_once("//").unwrap().1).unwrap();
    let mut replies = BufReader::new(&stream);
    let mut ask = |packet: &str| {
        write!(&stream, "${packet}#{:02x}", packet.bytes().fold(0, u8::wrapping_add)).unwrap();
        let mut reply = Vec::new();
        replies.skip_until(b'$').and_then(|_| replies.read_until(b'#', &mut reply)).unwrap();
        replies.read_exact(&mut [0; 2]).unwrap();
        // `x*n` repeats `x`.
        let (mut text, mut bytes) = (String::new(), reply[..reply.len() - 1].iter());
        while let Some(&byte) = bytes.next() {
            match byte {
                b'*' => {
                    text += &text[text.len() - 1..].repeat(usize::from(bytes.next().unwrap() - 29))
                }
                _ => text.push(byte.into()),
            }
        }
        text
    };
    assert_eq!(ask("m4000000000000000,4"), "0061736d");
    assert_eq!(ask("m10,5"), "68656c6c6f");
    let start = u64::from_str_radix(&ask("qWasmCallStack:1"), 16).unwrap().swap_bytes();
    // Past a constant, a local and the call.
    assert_eq!(ask(&format!("Z0,{:x},1", start + 7)), "OK");
    assert!(ask("c").starts_with("T05"));
    assert_eq!(
        [ask("qWasmLocal:0;0"), ask("qWasmStackValue:0;1"), ask("qWasmGlobal:0;0")],
        ["15000000", "2a000000", "0700000000000000"]
    );
    assert_eq!(ask("c"), "W00");
    assert!(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().contains("142"));
}

const BUSY: &str = r#"(module
  (func $_ZN4calc4spin17h0123456789abcdefE (loop (br 0)))
  (func $outer (export "outer") (call 0)))"#;

#[test]
fn a_profile_names_the_busy_function_and_its_caller() {
    let folder = Folder::new().with("busy.wat", BUSY);
    let run = folder.run(&["--prof=out.json", "--timeout=1s", "busy.wat", "-e", "outer()"]);
    run.exits(134).says(&["samples", "self", "total", "calc::spin", "outer", "out.json"]);
    let profile: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path("out.json")).unwrap()).unwrap();
    assert!(profile["threads"].to_string().contains("calc::spin"));
    folder.run(&["--prof=no/such.json", "busy.wat"]).exits(1).says(&["--prof=no/such.json"]);
}

#[test]
fn ctrl_c_pauses_a_guest_and_keeps_a_profile() {
    let folder = Folder::new().with("busy.wat", program("", &format!("{SAY_HI} (loop (br 0))")));
    let interrupt = |flag: &str, commands: &str| {
        let mut child = folder.command(&[flag, "busy.wat"]).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(commands.as_bytes()).unwrap();
        assert!(
            BufReader::new(child.stdout.as_mut().unwrap())
                .lines()
                .any(|line| line.unwrap() == "hi")
        );
        let process = rustix::process::Pid::from_child(&child);
        rustix::process::kill_process(process, rustix::process::Signal::INT).unwrap();
        let output = child.wait_with_output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (status, text) = interrupt("--debug", "c\nq\n");
    assert!(status == Some(134) && has_in_order(&text, &["=> ", "interrupted"]), "{text}");
    let (status, text) = interrupt("--prof", "");
    assert!(status == Some(130) && text.contains("updraft-profile.json"), "{text}");
}

#[test]
fn a_jitdump_has_readable_names() {
    let folder = folder();
    let run = folder.run(&["--perf-prof", "--gdbjit", "sum.wat", "-e", "sum(1, 0)"]);
    let dump = fs::read(folder.path(format!("jit-{}.dump", run.exits(0).process))).unwrap();
    assert!(dump.starts_with(b"DTiJ") && String::from_utf8_lossy(&dump).contains("calc::twice"));
}

#[test]
fn a_profile_needs_no_signal_stack_and_outlives_a_closed_pipe() {
    let folder = Folder::new()
        .with("busy.wat", BUSY)
        .with("says.wat", program("", &format!("(loop {SAY_HI} (br 0))")));
    let run = folder.run(&[
        "--prof",
        "--wasm-enforce-bounds-checks",
        "--timeout=0.5s",
        "busy.wat",
        "-e",
        "outer()",
    ]);
    run.exits(134).says(&["calc::spin"]);
    let mut child = folder
        .command(&["--prof=piped.json", "math.wat", "-e", "add(1, 2)", "says.wat"])
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(141));
    assert!(fs::read_to_string(folder.path("piped.json")).unwrap().contains("threads"));
}

#[test]
fn the_debugger_leaves_the_guest_its_input() {
    let read = r#"(import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))"#;
    let echo = "(i64.store (i32.const 0) (i64.const 0x4000000040))
        (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
        (call $print (i32.const 64) (i32.load (i32.const 8)))";
    Folder::new()
        .with("echo.wat", program(read, echo))
        .pipe(&["--debug", "echo.wat"], "c\nhello\n")
        .exits(0)
        .shows(&["hello\n"]);
}

#[test]
fn what_is_not_known_is_not_shown() {
    debug("--debug", "ping()", "c; l").says(&["the locals are not known"]);
    let counts = r#"(module (func (export "f") (local i32) (i32.const 3) (loop (param i32) (br 0 (i32.add (i32.const 1))))))"#;
    let run = folder().pipe(&["--debug", "--fuel=100", "-e", counts, "-e", "f()"], "c\nl\no\n");
    run.shows(&["local 0: i32 0"]).says(&["the operands are not known"]);
}

#[test]
fn finish_leaves_the_chosen_frame() {
    let nested = r#"(module (func $inner) (func $middle (call $inner)) (func $outer (export "f") (call $middle)))"#;
    let run = folder().pipe(&["--break=inner", "-e", nested, "-e", "f()"], "f 1\nfinish\n");
    run.shows(&["1: middle", "0: outer"]);
}

#[test]
fn a_trace_spells_values_and_counts_deep_frames() {
    let module = r#"(module (func (export "odd") (result f32 anyref) (f32.const -nan:0x1) (ref.i31 (i32.const -5)))
        (func $down (export "down") (param i32) (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1)))))))"#;
    let run = folder().run(&["--trace-wasm", "-e", module, "-e", "odd(); down(99)"]);
    run.shows(&["} -> -nan:0x1, i31 -5", " 100: ", "down(0) {\n 100: ", "}\n  99: "]);
}
