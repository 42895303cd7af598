//! Components as files, at the prompt and in scripts.

use super::*;

const SHAPES: &str = r#"(component
  (core module $m
    (memory (export "memory") 1)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 64))
    (func (export "add") (param i32 i32 i32) (result i32) (i32.add (local.get 0) (local.get 2)))
    (func (export "same") (param i32 i32) (result i32)
      (i32.store (i32.const 0) (local.get 0)) (i32.store (i32.const 4) (local.get 1)) (i32.const 0)))
  (core instance $m (instantiate $m))
  (func (export "add") (param "a" u32) (param "b" (option u32)) (result u32) (canon lift (core func $m "add")))
  (func $same (param "pairs" (list (tuple char bool))) (result (list (tuple char bool)))
    (canon lift (core func $m "same") (memory (core memory $m "memory")) (realloc (core func $m "realloc"))))
  (instance (export "a:b/lists@1.2.0") (export "same" (func $same))))"#;

/// Prints "hi", and returns this result.
fn command(result: u8) -> String {
    format!(
        r#"(component $root
  (import "wasi:io/error@0.2.0" (instance $errors (export "error" (type (sub resource)))))
  (alias export $errors "error" (type $error))
  (import "wasi:io/streams@0.2.0" (instance $streams
    (export "output-stream" (type $stream (sub resource)))
    (alias outer $root $error (type $outer)) (export "error" (type $error (eq $outer)))
    (type $failure (variant (case "last-operation-failed" (own $error)) (case "closed")))
    (export "stream-error" (type $named (eq $failure)))
    (export "[method]output-stream.blocking-write-and-flush"
      (func (param "self" (borrow $stream)) (param "contents" (list u8)) (result (result (error $named)))))))
  (alias export $streams "output-stream" (type $stream))
  (import "wasi:cli/stdout@0.2.3" (instance $stdout
    (alias outer $root $stream (type $outer)) (export "output-stream" (type $stream (eq $outer)))
    (export "get-stdout" (func (result (own $stream))))))
  (core module $libc (memory (export "memory") 1) (data (i32.const 16) "hi\n"))
  (core instance $libc (instantiate $libc))
  (core func $get (canon lower (func $stdout "get-stdout")))
  (core func $write (canon lower (func $streams "[method]output-stream.blocking-write-and-flush")
    (memory (core memory $libc "memory"))))
  (core module $m
    (import "" "get" (func $get (result i32))) (import "" "write" (func $write (param i32 i32 i32 i32)))
    (func (export "run") (result i32)
      (call $write (call $get) (i32.const 16) (i32.const 3) (i32.const 0)) (i32.const {result})))
  (core instance $m (instantiate $m (with "" (instance (export "get" (func $get)) (export "write" (func $write))))))
  (func $run (result (result)) (canon lift (core func $m "run")))
  (instance (export "wasi:cli/run@0.2.6") (export "run" (func $run))))"#
    )
}

#[test]
fn a_command_runs_from_text_from_a_pipe_and_from_stored_code() {
    let folder = Folder::new().with("good.wat", command(0)).with("bad.wat", command(1));
    folder.run(&["good.wat", "good.wat"]).prints("hi\nhi\n");
    folder.run(&["run", "bad.wat", "an-argument"]).exits(1).shows(&["hi"]);
    folder.pipe(&["-"], updraft::text::to_binary(command(0).into(), "").unwrap()).prints("hi\n");
    folder.run(&["compile", "good.wat"]).prints("");
    folder.run(&["good.cwasm"]).exits(1).says(&["--allow-precompiled"]);
    folder.run(&["--allow-precompiled", "good.cwasm"]).prints("hi\n");
}

#[test]
fn values_are_read_and_printed_in_wave() {
    let folder = Folder::new().with("shapes.wat", SHAPES);
    folder.run(&["--invoke", "add(40, some(2))", "shapes.wat"]).prints("42\n");
    folder.run(&["run", "--invoke", "add", "shapes.wat", "7"]).prints("7\n");
    for name in
        ["same", "a:b/lists#same", "a:b/lists@1.2.0#same", "a:b/lists.same@1.2.0", "shapes.same"]
    {
        let pairs = "[(',', true), ('\\u{1b}', false)]";
        folder
            .run(&["shapes.wat", "-e", &format!("{name}({pairs})")])
            .prints(&format!("{pairs}\n"));
    }
    folder
        .run(&["--invoke", "add(-1)", "shapes.wat"])
        .is_refused(&["`a` of add", "not a value of type u32"]);
    folder
        .run(&["--invoke", "sub()", "shapes.wat"])
        .is_refused(&["no function named \"sub\"", "\"add\""]);
    folder
        .pipe(&["--shell", "shapes.wat"], "exports()\nadd()\nadd(1, 2)\n")
        .says(&["takes 2 arguments"])
        .shows(&[
            "add: func(a: u32, b: option<u32>) -> u32",
            "a:b/lists@1.2.0#same: func",
            "\n3\n",
        ]);
}

#[test]
fn a_script_mixes_components_and_modules() {
    let script = format!(
        r#"{SHAPES} (assert_return (invoke "add" (u32.const 1) (option.none)) (u32.const 1))
        (assert_return (invoke "add" (u32.const 1) (option.none)) (u32.const 2))
        (module (func (export "add") (result i32) (i32.const 5))) (assert_return (invoke "add") (i32.const 5))
        (assert_invalid (component (export "f" (func 0))) "")
        (assert_invalid (component) "")
        (assert_unlinkable (component (import "f" (func))) "")"#
    );
    Folder::new().with("a.wast", script).run(&["a.wast"]).exits(1).shows(&["4 passed, 2 failed"]);
}

#[test]
fn a_missing_import_is_named_with_its_version() {
    let folder = Folder::new().with(
        "a.wat",
        r#"(component (import "wasi:keyvalue/store@0.2.0" (instance (export "f" (func)))))"#,
    );
    folder.run(&["a.wat"]).exits(1).says(&["`wasi:keyvalue/store@0.2.0` is missing"]);
    folder.run(&["--unknown-imports-trap", "a.wat"]).prints("");
    folder.run(&["--addr=127.0.0.1:0", "a.wat"]).is_refused(&["updraft serve"]);
    folder.run(&["--allow-connect=example.com", "a.wat"]).is_refused(&["HOST:PORT"]);
}

/// A command that keeps a timer of so many nanoseconds, and exports whether that has run out.
fn timer(nanoseconds: u64) -> String {
    format!(
        r#"(component
  (import "wasi:io/poll@0.2.0" (instance $poll (export "pollable" (type $it (sub resource)))
    (export "[method]pollable.ready" (func (param "self" (borrow $it)) (result bool)))))
  (alias export $poll "pollable" (type $pollable))
  (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock (export "pollable" (type $it (eq $pollable)))
    (export "subscribe-duration" (func (param "when" u64) (result (own $it))))))
  (core func $ready (canon lower (func $poll "[method]pollable.ready")))
  (core func $after (canon lower (func $clock "subscribe-duration")))
  (core module $m
    (import "" "ready" (func $ready (param i32) (result i32))) (import "" "after" (func $after (param i64) (result i32)))
    (global $timer (mut i32) (i32.const 0))
    (func (export "run") (result i32) (global.set $timer (call $after (i64.const {nanoseconds}))) (i32.const 0))
    (func (export "is-over") (result i32) (call $ready (global.get $timer))))
  (core instance $m (instantiate $m (with "" (instance (export "ready" (func $ready)) (export "after" (func $after))))))
  (func $run (result (result)) (canon lift (core func $m "run")))
  (instance (export "wasi:cli/run@0.2.0") (export "run" (func $run)))
  (func (export "is-over") (result bool) (canon lift (core func $m "is-over"))))"#
    )
}

#[test]
fn a_later_program_leaves_a_component_its_resources() {
    let folder = Folder::new()
        .with("long.wat", timer(1 << 50))
        .with("short.wat", timer(0))
        .with("module.wat", program("", ""));
    folder
        .run(&["long.wat", "module.wat", "short.wat", "-e", "long.is-over(); short.is-over()"])
        .prints("false\ntrue\n");
}

#[test]
fn listening_needs_an_address() {
    Folder::new().run(&["--allow-listen=localhost:80", "math.wat"]).is_refused(&["not a name"]);
}

#[cfg(feature = "wasi-http")]
#[test]
fn sets_of_http_fields_are_counted() {
    let hoarder = r#"(component
      (import "wasi:http/types@0.2.0" (instance $http (export "fields" (type $it (sub resource)))
        (export "[constructor]fields" (func (result (own $it))))))
      (core func $new (canon lower (func $http "[constructor]fields")))
      (core module $m (import "" "new" (func $new (result i32))) (func $hoard (loop (drop (call $new)) (br 0))) (start $hoard))
      (core instance (instantiate $m (with "" (instance (export "new" (func $new)))))))"#;
    Folder::new().with("a.wat", hoarder).run(&["a.wat"]).exits(134).says(&["1024 sets"]);
}

#[test]
fn a_call_between_components_pays_for_its_values() {
    let passer = r#"(component
      (component $callee
        (core module $m (memory (export "memory") 2) (func (export "take") (param i32 i32))
          (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 0)))
        (core instance $m (instantiate $m))
        (func (export "take") (param "bits" (list bool))
          (canon lift (core func $m "take") (memory (core memory $m "memory")) (realloc (core func $m "realloc")))))
      (component $caller (import "take" (func $take (param "bits" (list bool))))
        (core module $heap (memory (export "memory") 2)) (core instance $heap (instantiate $heap))
        (core func $take (canon lower (func $take) (memory (core memory $heap "memory"))))
        (core module $m (import "" "take" (func $take (param i32 i32))) (func (export "go") (call $take (i32.const 0) (i32.const 100000))))
        (core instance $m (instantiate $m (with "" (instance (export "take" (func $take))))))
        (func (export "go") (canon lift (core func $m "go"))))
      (instance $callee (instantiate $callee))
      (instance $caller (instantiate $caller (with "take" (func $callee "take"))))
      (export "go" (func $caller "go")))"#;
    let folder = Folder::new().with("a.wat", passer);
    folder.run(&["--fuel=200000", "--invoke=go", "a.wat"]).exits(0);
    folder.run(&["--fuel=50000", "--invoke=go", "a.wat"]).exits(134).says(&["fuel"]);
}
