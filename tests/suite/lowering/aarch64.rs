//! What AArch64 code looks like. It is compiled on any host.

use super::listing;

fn instructions(cpu: &str, signature: &str, body: &str) -> Vec<String> {
    super::instructions(cpu, &format!("(memory 1) (func {signature} {body})"), ("ret", 2))
}

#[test]
fn one_instruction_does_what_it_can() {
    let cases: [(&str, &[&str]); 10] = [
        (
            "(i32.xor (local.get 0) (i32.rotl (local.get 1) (i32.const 7)))",
            &["eor w0, w0, w1, ror #25"],
        ),
        (
            "(i32.add (i32.shl (local.get 0) (i32.const 2)) (local.get 1))",
            &["add w0, w1, w0, lsl #2"],
        ),
        ("(i32.sub (local.get 0) (i32.extend8_s (local.get 1)))", &["sub w0, w0, w1, sxtb"]),
        ("(i32.add (i32.mul (local.get 0) (local.get 1)) (local.get 2))", &["madd w0, w0, w1, w2"]),
        (
            "(i32.and (i32.shr_u (local.get 0) (i32.const 8)) (i32.const 255))",
            &["ubfx w0, w0, #0x8, #0x8"],
        ),
        ("(i32.and (local.get 0) (i32.const 0xff00ff00))", &["and w0, w0, #0xff00ff00"]),
        ("(i32.load (local.get 0))", &["ldr w0, [x27, w0, uxtw]"]),
        (
            "(select (local.get 0) (local.get 1) (i32.lt_s (local.get 0) (local.get 1)))",
            &["cmp w0, w1", "csel w0, w0, w1, lt"],
        ),
        (
            "(block (br_if 0 (i32.and (local.get 0) (i32.const 8))) unreachable) (local.get 0)",
            &["tbz w0, #0x3, L0"],
        ),
        ("(block (br_if 0 (local.get 0)) unreachable) (local.get 0)", &["cbz w0, L0"]),
    ];
    for (body, expected) in cases {
        assert_eq!(instructions("armv8-a", "(param i32 i32 i32) (result i32)", body), expected);
    }
}

#[test]
fn neighbouring_slots_move_in_pairs() {
    let body = "(local.get 0) (local.get 1) (call 0) (local.get 0) (local.get 1) (call 0)";
    let code = instructions("armv8-a", "(param i64 i64)", body).join("; ");
    assert!(code.contains("stp x0, x1, [sp]") && code.contains("ldp x0, x1, [sp]"), "{code}");
}

#[test]
fn extensions_are_used_where_the_cpu_has_them() {
    let body = "(drop (i32.atomic.rmw.add (local.get 0) (local.get 0)))
                (i32x4.relaxed_dot_i8x16_i7x16_add_s (local.get 1) (local.get 1) (local.get 1))";
    let uses = |cpu| {
        let code = instructions(cpu, "(param i32 v128) (result v128)", body).join("; ");
        ["ldaxr", "ldaddal", "sdot"].map(|mnemonic| code.contains(mnemonic))
    };
    assert_eq!(uses("armv8-a"), [true, false, false]);
    assert_eq!(uses("armv8.1-a"), [false, true, false]);
    assert_eq!(uses("armv8.4-a"), [false, true, true]);
}

#[test]
fn a_store_that_could_tear_first_loads_its_bytes() {
    let store = |offset| format!("(i64.store offset={offset} (local.get 0) (local.get 1))");
    let cases = [
        (&store(8)[..], 1),
        ("(v128.store (local.get 0) (local.get 2))", 1),
        ("(v128.store16_lane 1 (local.get 0) (local.get 2))", 1),
        ("(i32.store (i32.const 6) (local.get 0))", 1),
        // One byte, an aligned address, and bytes that an earlier access has shown to be there.
        ("(i32.store8 (local.get 0) (local.get 0))", 0),
        ("(i32.store (i32.const 8) (local.get 0))", 0),
        ("(i32.store (local.get 0) (i32.load (local.get 0)))", 0),
        (&[store(8), store(0), store(9)].concat(), 2),
        // That says nothing about the next value in the same register.
        (&[store(8), "(local.set 0 (i32.load (local.get 0)))".into(), store(0)].concat(), 2),
    ];
    for (body, expected) in cases {
        let code = instructions("armv8-a", "(param i32 i64 v128)", body);
        let is_probe = |line: &&String| {
            line.starts_with("ld") && (line.contains("zr, [") || line.contains("q30, ["))
        };
        assert_eq!(code.iter().filter(is_probe).count(), expected, "{code:#?}");
    }
}

#[test]
fn no_code_touches_the_platform_register() {
    let loads: String =
        (0..40).map(|i| format!("(i64.load offset={} (local.get 0))", 8 * i)).collect();
    let code = listing(
        "armv8-a",
        &format!("(memory 1) (func (param i32) (result i64) {loads} {})", "i64.add ".repeat(39)),
    );
    assert!(code.contains("x26") && !code.contains(" x18") && !code.contains("w18"), "{code}");
}
