//! Past a limit, a module gets a quick error that names it.

use updraft::ModuleErrorKind;

use super::*;

const HEADER: &[u8] = b"\0asm\x01\0\0\0";

#[test]
fn a_module_over_a_gibibyte_is_refused() {
    // A custom section of zeros, whose pages are never touched.
    let mut binary = vec![0; (1 << 30) + 1];
    let start = [HEADER, &[0], &leb128(binary.len() - 14)].concat();
    binary[..start.len()].copy_from_slice(&start);
    let error = refusal(Module::validate(&Engine::default(), &binary));
    assert_eq!(error.kind(), ModuleErrorKind::Limit);
    assert!(error.message().contains("1073741824 bytes"), "{error}");
}

#[test]
fn a_count_that_the_bytes_cannot_hold_allocates_nothing() {
    let engine = Engine::default();
    for id in [1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13] {
        let binary = [HEADER, &[id], &sized(&leb128(u32::MAX as usize))].concat();
        assert_eq!(refusal(Module::new(&engine, &binary)).kind(), ModuleErrorKind::Invalid);
    }
}

#[test]
fn a_code_section_that_claims_four_gibibytes_is_only_truncated() {
    let mut binary = module_of_bodies(&[vec![0, 0x41, 0, 0x0b]]);
    binary.truncate(binary.len() - 7);
    binary.extend([leb128(u32::MAX as usize), vec![1, 4, 0]].concat());
    let error = refusal(stream(&Engine::default(), &binary, 1));
    assert!(error.message().contains("truncated"), "{error}");
}

#[test]
fn a_function_has_at_most_fifty_thousand_locals() {
    let with_locals = |count| {
        let body =
            [vec![1], leb128(count), vec![0x7f, 0x20], leb128(count - 1), vec![0x0b]].concat();
        Module::new(&Engine::default(), module_of_bodies(&[body]))
    };
    assert_eq!(run(&with_locals(50_000).unwrap()), 0);
    assert!(refusal(with_locals(50_001)).message().contains("too many locals"));
}

#[test]
fn a_body_has_at_most_7_654_321_bytes() {
    let binary = module_of_bodies(&[vec![0; 7_654_322]]);
    let error = refusal(Module::new(&Engine::default(), binary));
    assert!(error.message().contains("limit of 7654321"), "{error}");
}

#[test]
fn a_function_that_outgrows_its_first_room_is_compiled_again_in_more() {
    // Each two-byte call moves 400 values in and out of the transfer area.
    let (types, calls) = ("i32 ".repeat(200), "call $rotate ".repeat(101));
    let gets: String = (1..=200).map(|i| format!("local.get {} ", i % 200)).collect();
    let constants: String = (0..200).map(|i| format!("i32.const {i} ")).collect();
    let wat = format!(
        r#"(module (func $rotate (param {types}) (result {types}) {gets})
             (func (export "run") (result i32) {constants} {calls} return))"#
    );
    for lazy in [true, false] {
        let engine = engine(Config::new().lazy_compilation(lazy));
        assert_eq!(run(&Module::new(&engine, &wat).unwrap()), 100);
    }
}

#[test]
fn a_small_module_cannot_declare_millions_of_locals() {
    let body = [vec![1], leb128(50_000), vec![0x7f, 0x41, 0, 0x0b]].concat();
    let load =
        |count| Module::new(&Engine::default(), module_of_bodies(&vec![body.clone(); count]));
    assert_eq!(run(&load(300).unwrap()), 0);
    let error = refusal(load(400));
    assert_eq!(error.kind(), ModuleErrorKind::Limit);
    assert!(error.message().contains("locals"), "{error}");
}

#[test]
fn calls_cannot_pile_up_millions_of_operands() {
    let (results, calls) = ("i32 ".repeat(1000), "call $many ".repeat(4001));
    let wat = format!("(module (func $many (result {results}) unreachable) (func {calls} return))");
    for lazy in [true, false] {
        let error = refusal(Module::new(&engine(Config::new().lazy_compilation(lazy)), &wat));
        assert_eq!((error.kind(), error.function()), (ModuleErrorKind::Limit, Some(1)));
        assert!(error.message().contains("4000000 values"), "{error}");
    }
}

#[test]
fn a_short_body_with_endless_code_meets_the_limit_on_code() {
    // Each three-byte allocation clears ten thousand fields.
    let (fields, news) =
        ("(field i64) ".repeat(10_000), "struct.new_default 0 drop ".repeat(100_000));
    let wat = format!("(module (type (struct {fields})) (func {news}))");
    let error = refusal(Module::new(&engine(Config::new().lazy_compilation(false)), wat));
    assert_eq!(error.kind(), ModuleErrorKind::Limit);
}
