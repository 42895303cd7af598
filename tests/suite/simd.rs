//! What the specification's SIMD suite leaves out: operands that are constants, are in memory or
//! share a register, the shuffles that have lowerings of their own, operators that fuse, and
//! canonical NaNs.

use std::array;
use std::fmt::{Display, Write};

use updraft::script::{Outcome, Runner};
use updraft::{Engine, Linker, Store};

use crate::fuzzing::choices::seeded_bytes;
use crate::fuzzing::mode::Mode;

/// With and without register stress, on the newest and on the oldest CPU.
const MODES: [Mode; 4] = [Mode(0), Mode(1), Mode(2), Mode(3)];

/// No lane is a NaN of either width, so no result depends on the order of operands.
const A: u128 = 0x4080_8000_0000_7fff_c1c2_0304_3f10_ff01;
const B: u128 = 0xc00f_8000_1001_0000_4142_fe80_bf05_0b0e;
const C: u128 = 0x3ff0_00ff_40f0_1234_c2aa_5500_4180_7f02;
const CONSTANTS: [u128; 11] = [
    0x8000_0000_0000_0000_8000_0000_8000_0000,
    0x0b0a_0908_0f0e_0d0c_0302_0100_0706_0504,
    0x7f00_ffff_7f00_ffff_7f00_ffff_7f00_ffff,
    B,
    0,
    0x0303_0303_0303_0303_0303_0303_0303_0303,
    0x0010_0010_0010_0010_0010_0010_0010_0010,
    0x0000_000f_0000_000f_0000_000f_0000_000f,
    0x3f80_0000_3f80_0000_3f80_0000_3f80_0000,
    0xc000_0000_0000_0000_c000_0000_0000_0000,
    0x0000_0000_0000_0001_0000_0000_0000_0001,
];

/// The names of the operators without immediates that take this many operands and give a vector.
fn operators(operands: usize) -> Vec<String> {
    macro_rules! list {
        ($(@$proposal:ident $op:ident $({ $($field:tt)* })? => $visit:ident ($($arity:tt)*))*) => {
            [$((stringify!($visit), stringify!($($arity)*), stringify!($($($field)*)?))),*]
        };
    }
    let all = wasmparser::for_each_visit_simd_operator!(list);
    let wanted = format!("arity {operands} -> 1");
    let chosen = all.iter().filter(|(_, arity, fields)| *arity == wanted && fields.is_empty());
    let names: Vec<_> = chosen
        .map(|(visit, ..)| visit["visit_".len()..].replacen('_', ".", 1))
        .filter(|name| !["splat", "true", "bitmask"].iter().any(|end| name.ends_with(end)))
        .collect();
    assert!(!names.is_empty());
    names
}

fn is_shift(name: &str) -> bool {
    name.contains(".sh")
}

fn constant(bits: u128) -> String {
    format!("(v128.const i64x2 {} {})", bits as u64, (bits >> 64) as u64)
}

fn run(store: Store<()>, script: &str) {
    let linker = Linker::new(store.engine());
    let outcome = Runner::new(store, linker).run("simd", script, |line, outcome| match outcome {
        Outcome::Passed | Outcome::Returned(_) => Ok(()),
        failure => Err(format!("{failure:?} from {}", script.lines().nth(line - 1).unwrap())),
    });
    assert_eq!(outcome, Ok(()));
}

/// Checks that both expressions of each pair give the same vector. They may use the locals `$a`,
/// `$b` and `$c`. Memory has `B` at address 1, and `$opaque` and `$count` return their argument.
fn assert_same(pairs: &[(String, String)]) {
    let (mut functions, mut assertions) = (String::new(), String::new());
    let arguments = [A, B, C].map(constant).join(" ");
    for (index, (left, right)) in pairs.iter().enumerate() {
        let signature = "(param $a v128) (param $b v128) (param $c v128)";
        let call =
            |side| format!("(call ${side}{index} (local.get $a) (local.get $b) (local.get $c))");
        writeln!(
            functions,
            r#"(func $left{index} {signature} (result v128) {left})
               (func $right{index} {signature} (result v128) {right})
               (func (export "{index}") {signature} (result v128) (v128.xor {} {}))"#,
            call("left"),
            call("right"),
        )
        .unwrap();
        let zero = constant(0);
        writeln!(assertions, r#"(assert_return (invoke "{index}" {arguments}) {zero}) ;; {left}"#)
            .unwrap();
    }
    let data: String = B.to_le_bytes().map(|byte| format!("\\{byte:02x}")).concat();
    let script = format!(
        r#"(module (memory 1) (data (i32.const 1) "{data}")
             (func $opaque (param v128) (result v128) (local.get 0))
             (func $count (param i32) (result i32) (local.get 0))
             {functions})
           {assertions}"#
    );
    MODES.into_iter().for_each(|mode| run(mode.store(()), &script));
}

/// The operator on values that the compiler knows nothing about.
fn plain(op: &str, operands: &[u128]) -> String {
    apart(op, &operands.iter().map(|&bits| constant(bits)).collect::<Vec<_>>())
}

/// The operator on these expressions, with a call between it and each of them.
fn apart(op: &str, operands: &[impl Display]) -> String {
    let operands: String = operands.iter().map(|text| format!("(call $opaque {text})")).collect();
    format!("({op} {operands})")
}

/// The operator on each choice of locals, with its result in each local while the others live on.
fn on_locals(op: &str, choices: &[&[usize]]) -> Vec<(String, String)> {
    let (names, values) = (["$a", "$b", "$c"], [A, B, C]);
    let mut pairs = Vec::new();
    for (&choice, result) in
        choices.iter().flat_map(|choice| (0..3).map(move |result| (choice, result)))
    {
        let operands: String =
            choice.iter().map(|&i| format!("(local.get {})", names[i])).collect();
        let mix = "(v128.xor (local.get $a) (v128.xor (local.get $b) (local.get $c)))";
        // In a loop, a local keeps its register.
        let left = format!(
            "(loop (local.set {} ({op} {operands})) (br_if 0 (i32.load (i32.const 32)))) {mix}",
            names[result]
        );
        let others = constant(A ^ B ^ C ^ values[result]);
        let expected = plain(op, &choice.iter().map(|&i| values[i]).collect::<Vec<_>>());
        pairs.push((left, format!("(v128.xor {expected} {others})")));
    }
    pairs
}

#[test]
fn a_result_may_share_a_register_with_any_operand() {
    let families: [&[&[usize]]; 3] =
        [&[&[0]], &[&[0, 1], &[0, 0]], &[&[0, 1, 2], &[0, 0, 2], &[0, 1, 0], &[0, 1, 1]]];
    for choices in families {
        let names = operators(choices[0].len()).into_iter().filter(|op| !is_shift(op));
        assert_same(&names.flat_map(|op| on_locals(&op, choices)).collect::<Vec<_>>());
    }
}

#[test]
fn constants_and_memory_give_what_registers_give() {
    let mut pairs = Vec::new();
    let (shifts, binaries): (Vec<_>, Vec<_>) =
        operators(2).into_iter().partition(|op| is_shift(op));
    assert_eq!(shifts.len(), 12);
    for op in binaries {
        for bits in CONSTANTS {
            let (a, bits_text) = ("(local.get $a)", constant(bits));
            let held = format!("(local.set $b {bits_text}) ({op} {a} (local.get $b))");
            pairs.push((format!("({op} {a} {bits_text})"), plain(&op, &[A, bits])));
            pairs.push((format!("({op} {bits_text} {a})"), plain(&op, &[bits, A])));
            pairs.push((held, plain(&op, &[A, bits])));
        }
        let load_first = format!("({op} (v128.load (i32.const 1)) (local.get $a))");
        let slot_first = format!("({op} (local.get $b) (call $opaque (local.get $a)))");
        pairs.extend([load_first, slot_first].map(|form| (form, plain(&op, &[B, A]))));
        let loaded = format!("({op} (local.get $a) (v128.load (i32.const 1)))");
        let spilled =
            format!("(drop (call $count (i32.const 0))) ({op} (local.get $a) (local.get $b))");
        pairs.extend([loaded, spilled].map(|form| (form, plain(&op, &[A, B]))));
    }
    for op in shifts {
        for count in [0, 1, 7, 8, 15, 31, 32, 63, 67, -1] {
            let shift = |count| format!("({op} (local.get $a) {count})");
            pairs.push((
                shift(format!("(i32.const {count})")),
                shift(format!("(call $count (i32.const {count}))")),
            ));
        }
    }
    for (splat, expected) in [
        (
            "(i8x16.splat (i32.const 0x1fe))",
            "i8x16 -2 -2 -2 -2 -2 -2 -2 -2 -2 -2 -2 -2 -2 -2 -2 -2",
        ),
        ("(i16x8.splat (i32.const -2))", "i16x8 -2 -2 -2 -2 -2 -2 -2 -2"),
        ("(i64x2.splat (i64.const -2))", "i64x2 -2 -2"),
        ("(f32x4.splat (f32.const -2))", "f32x4 -2 -2 -2 -2"),
        ("(f64x2.splat (f64.const 0))", "f64x2 0 0"),
    ] {
        pairs.push((splat.to_owned(), format!("(v128.const {expected})")));
    }
    assert_same(&pairs);
}

/// Every pattern that a back end looks for, and random ones of each lane size.
fn shuffle_patterns() -> Vec<[usize; 16]> {
    let mut patterns: Vec<[usize; 16]> =
        (0..32).map(|first| array::from_fn(|i| (first + i) % 32)).collect();
    for size in [1, 2, 4, 8] {
        let count = 16 / size;
        let mut add = |lane: &dyn Fn(usize) -> usize| {
            let bytes = array::from_fn(|i| lane(i / size) * size + i % size);
            patterns.extend([bytes, bytes.map(|byte| byte ^ 16), bytes.map(|byte| byte % 16)]);
        };
        for half in 0..2 {
            add(&|i| i % 2 * count + half * count / 2 + i / 2);
            add(&|i| 2 * i + half);
            add(&|i| if i * 2 / count == half { i ^ (count / 2 - 1) } else { i });
        }
        for seed in 0..8 {
            let random = seeded_bytes(seed, 16);
            let random = |i: usize| usize::from(random[i]);
            add(&|i| random(i) % (2 * count));
            add(&|i| (random(0) + random(i) % count) % (2 * count));
            add(&|i| (random(i % 4) % 8 * count / 4 + random(i) % count.div_ceil(4)) % (2 * count));
            add(&|_| random(0) % (2 * count));
            add(&|i| i + random(i) % 2 * count);
            add(&|i| i * 2 / count * count + random(i) % count);
            add(&|i| if i == random(0) % count { count + random(1) % count } else { i });
        }
    }
    patterns.sort_unstable();
    patterns.dedup();
    patterns
}

#[test]
fn shuffles_pick_the_lanes_that_they_name() {
    let [first, second] =
        [0x40, 0x50].map(|base| u128::from_le_bytes(array::from_fn(|i| base + i as u8)));
    let mut pairs = Vec::new();
    for lanes in shuffle_patterns() {
        let op = format!("i8x16.shuffle {}", lanes.map(|lane| lane.to_string()).join(" "));
        let expected = constant(u128::from_le_bytes(lanes.map(|lane| 0x40 + lane as u8)));
        pairs.push((plain(&op, &[first, second]), expected));
        pairs.extend(on_locals(&op, &[&[0, 1]]).into_iter().take(2));
        for (operand, bits) in
            [(constant(0), 0), (constant(B), B), ("(v128.load (i32.const 1))".to_owned(), B)]
        {
            pairs.push((format!("({op} (local.get $a) {operand})"), plain(&op, &[A, bits])));
        }
    }
    assert_same(&pairs);
}

#[test]
fn only_shifts_that_make_a_rotation_become_one() {
    let mut pairs = Vec::new();
    for (shape, bits) in [("i8x16", 8), ("i16x8", 16), ("i32x4", 32), ("i64x2", 64)] {
        for count in [0, 1, 7, 8, 16, 24, 32, 63] {
            for (first, second, local, extra, join) in [
                ("shl", "shr_u", "$a", 0, "v128.or"),
                ("shr_u", "shl", "$a", 0, "v128.xor"),
                ("shl", "shr_u", "$a", 0, "i16x8.add"),
                ("shl", "shr_s", "$a", 0, "v128.or"),
                ("shl", "shr_u", "$b", 0, "v128.or"),
                ("shl", "shr_u", "$a", 1, "v128.or"),
            ] {
                let left = format!("({shape}.{first} (local.get $a) (i32.const {count}))");
                let rest = bits - count + extra;
                let right = format!("({shape}.{second} (local.get {local}) (i32.const {rest}))");
                pairs.push((format!("({join} {left} {right})"), apart(join, &[&left, &right])));
            }
        }
    }
    assert_same(&pairs);
}

#[test]
fn masks_and_indices_give_the_same_to_the_next_operator_as_to_a_later_one() {
    let mut pairs = Vec::new();
    let (a, b) = ("(local.get $a)", "(local.get $b)");
    let zero = constant(0);
    let mut vectors = vec![a.to_owned(), zero.clone(), constant(1 << 127), constant(1 << 64 | 1)];
    for op in ["i8x16.eq", "i8x16.lt_u", "i16x8.ne", "i64x2.ge_s", "f32x4.gt", "f64x2.le"] {
        vectors.extend([a, b, &zero].map(|other| format!("({op} {a} {other})")));
    }
    for (op, count) in
        [("i32x4.shr_s", 31), ("i32x4.shr_s", 30), ("i8x16.shr_u", 4), ("i8x16.shr_u", 3)]
    {
        vectors.push(format!("({op} {a} (i32.const {count}))"));
    }
    vectors.extend([0x8f, 0x1f].map(|m| format!("(v128.and {b} (i8x16.splat (i32.const {m})))")));
    for vector in vectors.iter().flat_map(|v| [v.clone(), format!("(local.tee $c {v})")]) {
        let select = format!("(v128.bitselect {a} {b} {vector})");
        pairs.push((select, apart("v128.bitselect", &[a, b, &vector])));
        pairs
            .push((format!("(i8x16.swizzle {a} {vector})"), apart("i8x16.swizzle", &[a, &vector])));
        for op in
            ["v128.any_true", "i8x16.all_true", "i16x8.all_true", "i64x2.all_true", "i32x4.bitmask"]
        {
            let expected = format!("(select {a} {b} (call $count {}))", apart(op, &[&vector]));
            let branch = format!("(if (result v128) ({op} {vector}) (then {a}) (else {b}))");
            let negated = format!("(select {b} {a} (i32.eqz ({op} {vector})))");
            pairs.extend([branch, negated].map(|form| (form, expected.clone())));
        }
    }
    assert_same(&pairs);
}

#[test]
fn factors_lose_their_upper_halves_only_if_those_are_zero() {
    let factors = [
        "(local.get $c)",
        "(i64x2.shr_u (local.get $a) (i32.const 32))",
        "(local.tee $c (i64x2.shr_u (local.get $b) (i32.const 33)))",
        "(i64x2.shr_u (local.get $a) (i32.const 31))",
        "(v128.and (local.get $b) (v128.const i32x4 -1 0 -1 0))",
        "(v128.and (local.get $b) (v128.const i32x4 -1 0 -1 1))",
        "(v128.not (i64x2.shr_u (local.get $a) (i32.const 32)))",
        "(i64x2.add (i64x2.shr_u (local.get $a) (i32.const 32)) (local.get $b))",
    ];
    let product = |a, b| (format!("(i64x2.mul {a} {b})"), apart("i64x2.mul", &[a, b]));
    assert_same(&factors.map(|a| factors.map(|b| product(a, b))).concat());
}

#[test]
fn a_local_stands_for_a_constant_only_where_it_must_hold_it() {
    let set = format!("(local.set $b {})", constant(0x0102_0304));
    let read = "(local.set $a (i8x16.swizzle (local.get $a) (local.get $b)))";
    let write = "(local.set $b (v128.not (local.get $b)))";
    let never = "(i32.load (i32.const 32))";
    let twice = "(i32.store (i32.const 48) (i32.eqz (i32.load (i32.const 48))))
                 (br_if 0 (i32.load (i32.const 48)))";
    let bodies = [
        format!("{set} (loop {read} {twice})"),
        format!("{set} (loop {read} {write} {twice})"),
        format!("{set} {write} {read}"),
        format!("(if {never} (then {set})) {read}"),
        format!("(if {never} (then {set}) (else {read}))"),
        format!("(block (br_if 0 (i32.eqz {never})) {set}) {read}"),
    ];
    let pairs = bodies.map(|body| {
        let body = body.replace('\n', " ") + "(v128.xor (local.get $a) (local.get $b))";
        (body.clone(), body.replace("(local.get $b)", "(call $opaque (local.get $b))"))
    });
    assert_same(&pairs);
}

#[test]
fn a_constant_limit_keeps_the_sign_of_zero_and_quiets_a_nan() {
    let mut script = String::new();
    for (op, limit, expected) in [
        ("max", "0", "0 0 0 nan:arithmetic"),
        ("max", "-0", "-0 0 -0 nan:arithmetic"),
        ("min", "0", "-0 0 -1 nan:arithmetic"),
        ("min", "-0", "-0 -0 -1 nan:arithmetic"),
        ("min", "nan", "nan:canonical nan:canonical nan:canonical nan:arithmetic"),
    ] {
        let body = format!("(f32x4.{op} (local.get 0) (f32x4.splat (f32.const {limit})))");
        let call = r#"(invoke "f" (v128.const f32x4 -0 0 -1 nan:0x1))"#;
        writeln!(script, r#"(module (func (export "f") (param v128) (result v128) {body}))"#)
            .unwrap();
        writeln!(script, "(assert_return {call} (v128.const f32x4 {expected})) ;; {body}").unwrap();
    }
    MODES.into_iter().for_each(|mode| run(mode.store(()), &script));
}

#[test]
fn arithmetic_gives_only_the_canonical_nan_when_asked_to() {
    let shapes = [
        ("f32x4", "i32x4 0xffa00001 0x7fc00123 0 0", "i32x4 0x7fc00000 0x7fc00000 0 0"),
        ("f64x2", "i64x2 0xfff4000000000001 0", "i64x2 0x7ff8000000000000 0"),
    ];
    let mut script = String::new();
    let mut case = |op: String, arity: usize, input: &str, expected: &str| {
        let operands = "(local.get 0)".repeat(arity);
        writeln!(
            script,
            r#"(module (func (export "f") (param v128) (result v128) ({op} {operands})))"#
        )
        .unwrap();
        writeln!(
            script,
            r#"(assert_return (invoke "f" (v128.const {input})) (v128.const {expected})) ;; {op}"#
        )
        .unwrap();
    };
    for (shape, input, canonical) in shapes {
        for (op, arity) in [
            ("sqrt", 1),
            ("floor", 1),
            ("add", 2),
            ("mul", 2),
            ("min", 2),
            ("relaxed_max", 2),
            ("relaxed_madd", 3),
        ] {
            case(format!("{shape}.{op}"), arity, input, canonical);
        }
        case(format!("{shape}.pmin"), 2, input, input);
    }
    case("f32x4.demote_f64x2_zero".to_owned(), 1, shapes[1].1, "i32x4 0x7fc00000 0 0 0");
    case(
        "f64x2.promote_low_f32x4".to_owned(),
        1,
        shapes[0].1,
        "i64x2 0x7ff8000000000000 0x7ff8000000000000",
    );
    for mode in MODES {
        let engine = Engine::new(mode.config().canonicalize_nans(true)).unwrap();
        run(Store::new(&engine, ()), &script);
    }
}

/// The mnemonics in the loop of a golden, compiled for a core without a vector unit.
#[cfg(feature = "shell")]
fn loop_in_pairs(golden: &str) -> Vec<String> {
    use updraft::{Config, Module, diagnostics};

    let engine = diagnostics::engine_for_target(Config::new().cpu("rv64gc"), None).unwrap();
    let path = format!("{}/wasm-fixtures/goldens/{golden}.wat", env!("CARGO_MANIFEST_DIR"));
    let listing = diagnostics::listing(&Module::from_file(&engine, path).unwrap(), 0).unwrap();
    let body = listing.split_once("L0:").unwrap().1.split_once("L0").unwrap().0;
    let instructions = body.lines().filter(|line| !line.contains(";;"));
    instructions.filter_map(|line| Some(line.split_whitespace().nth(1)?.to_owned())).collect()
}

#[test]
#[cfg(feature = "shell")]
fn loops_keep_their_vectors_in_one_class_of_pairs() {
    let count = |code: &[String], prefix| code.iter().filter(|m| m.starts_with(prefix)).count();
    let floats = loop_in_pairs("f64x2-loop");
    assert_eq!(
        ["fmv", "fld", "fsd", "fmul"].map(|m| count(&floats, m)),
        [0, 2, 2, 2],
        "{floats:?}"
    );
    let integers = loop_in_pairs("i64x2-loop");
    assert_eq!(["f", "ld", "sd", "xor"].map(|m| count(&integers, m)), [0, 2, 0, 2], "{integers:?}");
}
