//! The folded form of legacy `try` gives the binary that the flat form gives.

use updraft::text::Source;
use updraft::{Engine, Module};

fn module(body: &str) -> String {
    format!("(module (type $t (func)) (tag $e (param i32)) (func\n{body}))")
}

#[track_caller]
fn assert_same(folded: &str, flat: &str) {
    let binary = Source::new("", &module(folded)).assemble().unwrap();
    assert!(binary == wat::parse_str(module(flat)).unwrap(), "{folded:.200}");
    Module::new(&Engine::default(), module(folded)).unwrap();
}

#[test]
fn each_clause_and_header_is_read() {
    assert_same("(try (do))", "try end");
    assert_same(
        "(try(do(nop)nop)(catch $e drop)(catch_all))",
        "try nop nop catch $e drop catch_all end",
    );
    assert_same(
        "(try $l (type $t) (do (br $l)) (catch_all (rethrow $l)))",
        "try $l (type $t) br 0 catch_all rethrow 0 end",
    );
    assert_same(
        "i32.const 1 (drop (try (param i32) (result i32) (do) (catch $e) (catch 0)))",
        "i32.const 1 try (param i32) (result i32) catch $e catch 0 end drop",
    );
    assert_same(
        "(try $\"a b\" (do (try $l (do (try $l (do) (delegate $l))) (delegate $\"a b\"))) (delegate 0))",
        "try $\"a b\" try $l try $l delegate 0 delegate 0 delegate 0",
    );
}

#[test]
fn it_nests_with_every_other_form() {
    let (folded, flat) = (
        "(try (result i32) (do (i32.const 1)) (catch $e))",
        "try (result i32) i32.const 1 catch $e end",
    );
    assert_same(
        &format!("(if $l {folded} (then (try (do) (delegate $l))))"),
        &format!("{flat} if $l try delegate 0 end"),
    );
    assert_same(
        "(if (try (result i32) (do (i32.const 1)) (delegate 0)) (then))",
        "try (result i32) i32.const 1 delegate 0 if end",
    );
    assert_same(
        &format!("try {folded} drop catch_all end"),
        &format!("try {flat} drop catch_all end"),
    );
    assert_same(
        "(try (do (try_table (catch_all 0)) try_table (catch_all 0) end try catch_all end) (catch_all))",
        "try try_table (catch_all 0) end try_table (catch_all 0) end try catch_all end catch_all end",
    );
}

#[test]
fn comments_annotations_and_strings_are_left_alone() {
    assert_same(
        "( ;; (try\n try (; (do ;) (@x (try \")\")) ( do ) (@y) (delegate (;a;) 0 ;; b\n))",
        "try delegate 0",
    );
    let data = r#"(memory 1) (data "(try (do))")"#;
    assert_eq!(Source::new("", data).assemble().unwrap(), wat::parse_str(data).unwrap());
}

#[test]
fn binaryens_pop_is_the_payload() {
    assert_same("(try (do) (catch $e (if (pop i32) (then))))", "try catch $e if end end");
}

#[test]
fn depth_takes_no_stack() {
    let nest = |open: &str, close: &str| open.repeat(30_000) + &close.repeat(30_000);
    assert_same(&nest("(try (do ", ") (delegate 0))"), &nest("try ", "delegate 0 "));
}

/// Each text has a `^` before the place of its error.
#[test]
fn an_error_points_at_the_text_as_it_was_written() {
    for (marked, message) in [
        ("(try ^)", "expected `(do`"),
        ("(try (^nop))", "expected `(do`"),
        ("(try ^nop (do))", "expected `(do`"),
        ("(try (do) (^do))", "expected `(catch`, `(catch_all`, `(delegate` or `)`"),
        ("(try (do) (catch $e) (^delegate 0))", "expected `(catch`, `(catch_all` or `)`"),
        ("(try (do) (catch_all) (^catch $e))", "expected `)`"),
        ("(try (do) (delegate 0) (^catch_all))", "expected `)`"),
        ("(try (do) (delegate^))", "expected a label"),
        ("(try (do) (delegate 0 ^0))", "expected `)`"),
        ("(try (do) (delegate ^$nowhere))", "$nowhere"),
        ("(try (do) (catch ^$nothing))", "$nothing"),
        ("(try (do (try (do) (delegate 0)) (^nip)) (catch_all))", "unknown operator"),
        ("(try (do) (catch_all)) (^pop i32)", "unknown operator"),
        ("(try (do ^\u{1}))", "unexpected character"),
    ] {
        let text = module(&marked.replace('^', ""));
        let error = Module::new(&Engine::default(), text).unwrap_err().to_string();
        let place = format!(":2:{}\n", marked.find('^').unwrap() + 1);
        assert!(error.contains(message) && error.contains(&place), "{marked}: {error}");
    }
}

#[test]
fn text_that_is_cut_short_anywhere_is_an_error() {
    let text = module("(try $l (do (try (do) (delegate $l))) (@é) (catch $e (drop (pop i32))))");
    let engine = Engine::default();
    for (length, _) in text.char_indices() {
        assert!(Module::new(&engine, &text[..length]).is_err(), "{length}");
    }
}
