//! Input as people bring it, and the messages for input that is wrong.

use std::io::Write;

use super::{Folder, MATH, SAY_HI, program};

#[test]
fn a_module_works_whatever_its_file_is_called() {
    let text = program("", SAY_HI);
    let binary = wat::parse_str(&text).unwrap();
    for name in ["plain", "a.wat", "a.wasm", "a.wast", "my files/grüße (1).WASM.txt"] {
        Folder::new().with(name, &text).run(&[name]).prints("hi\n");
        Folder::new().with(name, &binary).run(&[name]).prints("hi\n");
    }
    let script = "(assert_invalid (module (func (result i32))) \"\")";
    Folder::new().with("script.txt", script).run(&["script.txt"]).prints("1 passed, 0 failed\n");
}

#[test]
fn text_works_however_it_was_saved() {
    let text = ";; größe\n(module\n  (func (export \"größe\") (result i32) (i32.const 5)))\n";
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1_comment = [b";; gr\xf6\xdfe\n", text.as_bytes()].concat();
    for saved in [text.as_bytes(), marked.as_bytes(), &utf16, &latin1_comment] {
        Folder::new().with("m.wat", saved).run(&["m.wat", "-e", "größe()"]).prints("5\n");
    }
}

#[test]
fn standard_input_takes_a_binary_or_text() {
    let folder = Folder::new();
    folder.pipe(&["-", "-e", "stdin.add(2, 3)"], wat::parse_str(MATH).unwrap()).prints("5\n");
    folder.pipe(&["-", "--invoke=add", "--", "2", "3"], MATH).prints("5\n");
    folder.pipe(&["-"], "").exits(1).says(&["<stdin>", "empty"]);
}

#[test]
fn a_stream_is_refused_before_it_ends() {
    let folder = Folder::new();
    let mut child = folder.command(&["-"]).spawn().unwrap();
    let mut still_open = child.stdin.take().unwrap();
    still_open.write_all(&wat::parse_str("(func (type 9))").unwrap()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("unknown type"), "{output:?}");
}

#[test]
fn a_file_that_is_no_module_gets_its_cause() {
    let cases: [(&[u8], &[&str]); _] = [
        (b"", &["empty"]),
        (b" \n;; nothing\n", &["empty"]),
        (b"\x7fELF\x02\x01\x01\0", &["not a WebAssembly module", "\\x7fELF"]),
        (b"<!DOCTYPE html><title>404</title>", &["not a WebAssembly module", "<!DOCTYPE html>"]),
        (b"\x1f\x8b\x08\0", &["not a WebAssembly module"]),
        (b"\0asm\x0d\0\x01\0\x01", &["invalid component"]),
        (b"(component (type (stream)))", &["WASI 0.3"]),
        (b"(module\n (data \"\xe9\"))", &["line 2", "UTF-8"]),
    ];
    for (contents, cause) in cases {
        let run = Folder::new().with("x.wasm", contents).run(&["x.wasm"]);
        assert_eq!(run.exits(1).says(&["error: x.wasm: "]).says(cause).stderr.lines().count(), 1);
    }
    let folder = Folder::new().with("dir/x", "");
    folder.run(&["dir"]).exits(1).says(&["dir", "is a directory"]);
    folder.run(&["absent.wasm"]).exits(1).says(&["absent.wasm", "No such file"]);
}

#[test]
fn a_truncated_download_is_called_that() {
    let binary = wat::parse_str(MATH).unwrap();
    for length in [2, 6, 12, binary.len() / 2, binary.len() - 1] {
        let folder = Folder::new().with("cut.wasm", &binary[..length]);
        folder.run(&["cut.wasm"]).exits(1).says(&["cut.wasm", "truncated"]);
        folder.pipe(&["-"], &binary[..length]).exits(1).says(&["truncated"]);
    }
}

#[test]
fn a_text_error_shows_its_line_with_a_caret() {
    for (wrong, cause) in [("i32.cnst 1", "unknown operator"), ("i64.eqz", "type mismatch")] {
        let source = format!(
            "(module\n  (import \"a\" \"b\" (func))\n  (func)\n  (func\n    i32.const 1\n    {wrong}))"
        );
        let run = Folder::new().with("m.wat", source).run(&["m.wat"]);
        run.exits(1).says(&[cause, "m.wat:6:5", &format!("|     {wrong}))\n"), "|     ^"]);
    }
}

#[test]
fn folded_try_loads_everywhere_and_its_errors_have_their_place() {
    let module = |value| {
        format!(
            "(module (tag) (func (export \"f\") (result i32)\n\
             (try (result i32) (do (throw 0)) (catch 0 ({value})))))"
        )
    };
    let good = module("i32.const 3");
    let folder = Folder::new().with("good.wat", &good).with("bad.wat", module("i32.eqz"));
    folder.run(&["good.wat", "-e", "f()"]).prints("3\n");
    folder.run(&["--compile-only", "-e", &good]).prints("");
    folder.pipe(&[], format!("{good}\nf()")).prints("3\n");
    folder.run(&["bad.wat"]).exits(1).says(&["type mismatch", "bad.wat:2:44", "(do (throw 0))"]);
}

#[test]
fn an_invalid_binary_gets_its_function_and_offset() {
    let binary = wat::parse_str("(func) (func (result i32) i64.const 0)").unwrap();
    let offset = format!("{:#x}", binary.len() - 1);
    let run = Folder::new().with("m.wasm", binary).run(&["m.wasm"]);
    run.exits(1).says(&["m.wasm", "type mismatch"]).says(&["function 1"]).says(&[&offset]);
}

#[test]
fn a_link_error_lists_every_import_with_both_types() {
    let source = r#"(import "env" "first" (func (param f32))) (import "math" "bump" (func))
        (import "math" "add" (func (param i64))) (import "env" "last" (global f64))"#;
    let run = Folder::new().with("m.wat", source).run(&["math.wat", "m.wat"]);
    run.exits(1)
        .says(&["first", "f32", "add", "last", "f64"])
        .says(&["(param i64)"])
        .says(&["(param i32 i32)"]);
    assert!(!run.stderr.contains("bump"));
}
