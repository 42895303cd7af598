//! A constant operand must act like the same value in a register.

use super::{Program, function};

/// Numbers around each limit of an encoding, and of each shape that has a shortcut.
fn edges() -> Vec<i64> {
    let near = [0, 5, 11, 12, 16, 31, 32, 63].map(|bit| 1i64 << bit).into_iter();
    let near = near.flat_map(|power| [power.wrapping_sub(1), power, power.wrapping_add(1)]);
    let others = [0x7fff_f7ff, 0x7fff_f800, 0xffff_0000, 0x7ff << 40, 0x0123_4567_89ab_cdef];
    near.chain(others).flat_map(|value| [value, value.wrapping_neg()]).collect()
}

/// Compiles `body`, in which `X` and `Y` are of `ty`, with `Y` a parameter and with it constant.
fn check(ty: &str, body: &str) {
    let wrap = if ty == "i32" { "i32.wrap_i64" } else { "" };
    let body = body.replace('X', &format!("local.get $a {wrap}"));
    let edges = edges();
    let mut text = function("variable", &body.replace('Y', &format!("local.get $b {wrap}")));
    for (index, &value) in edges.iter().enumerate() {
        let value = if ty == "i32" { i64::from(value as i32) } else { value };
        text += &function(&index.to_string(), &body.replace('Y', &format!("{ty}.const {value}")));
    }
    for mut program in Program::each(&text) {
        for (index, &y) in edges.iter().enumerate() {
            for x in
                [0, -1, i64::MIN, 0x7654_3210_fedc_ba98, y.wrapping_sub(1), y, y.wrapping_add(1)]
            {
                let expected = program.call("variable", x, y);
                assert_eq!(program.call(&index.to_string(), x, 0), expected, "{body}: {x} {y}");
            }
        }
    }
}

#[test]
fn arithmetic() {
    let operators = "add sub mul and or xor shl shr_s shr_u rotl rotr div_s div_u rem_s rem_u";
    for op in operators.split(' ') {
        check("i32", &format!("X Y i32.{op} i64.extend_i32_s"));
        check("i64", &format!("X Y i64.{op}"));
    }
}

#[test]
fn conditions_as_values_branches_and_selections() {
    for ty in ["i32", "i64"] {
        let mask = format!("and {ty}.eqz");
        for op in "eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u".split(' ').chain([&*mask]) {
            let condition = format!("X Y {ty}.{op}");
            let body = format!(
                "{condition} i64.extend_i32_u
                 {condition} if (result i64) i64.const 2 else i64.const 0 end i64.or
                 i64.const 4 i64.const 0 {condition} select i64.or"
            );
            check(ty, &body);
        }
    }
}

#[test]
fn float_constants_keep_their_bits() {
    let doubles = [0.0, -0.0, 1.0, -2.5, 0.1, 1e300, f64::MIN_POSITIVE, 5e-324, f64::INFINITY];
    for value in doubles {
        let single = value as f32;
        let text = function("f64", &format!("f64.const {value:?} f64.neg i64.reinterpret_f64"))
            + &function(
                "f32",
                &format!("f32.const {single:?} f32.neg i32.reinterpret_f32 i64.extend_i32_u"),
            );
        for mut program in Program::each(&text) {
            assert_eq!(program.call("f64", 0, 0), Ok((-value).to_bits() as i64));
            assert_eq!(program.call("f32", 0, 0), Ok((-single).to_bits().into()));
        }
    }
}

/// Neighbouring accesses may share a computed address, but not once the index has changed.
#[test]
fn offsets() {
    for offset in [0, 120, 248, 2032, 2040, 2047, 2048, 4088, 4096, 6136, 6144, 60_000] {
        let next = offset + 8;
        let body = format!(
            "(local $p i32)
             (local.set $p (i32.wrap_i64 (local.get $a)))
             (v128.store offset={offset} (local.get $p) (i64x2.splat (local.get $b)))
             (i64.store offset={next} (local.get $p) (i64.const 20))
             (local.set $p (i32.add (local.get $p) (i32.const 8)))
             (i64.store offset={next} (local.get $p) (i64.const 300))
             (i64.add (i64.load (i32.const {})) (i64.load offset={offset} (local.get $p)))
             (i64.add (i64x2.extract_lane 1 (v128.load offset={offset} (local.get $p))))",
            offset + 64,
        );
        for mut program in Program::each(&(function("f", &body) + "(memory 1)")) {
            assert_eq!(program.call("f", 64, 1), Ok(321), "{offset}");
            assert_eq!(program.call("f", -8, 1), Err(updraft::Trap::MemoryOutOfBounds), "{offset}");
        }
    }
}
