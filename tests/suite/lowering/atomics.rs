//! Narrow atomics change their own bytes only, wherever those lie in a word.

use super::{Program, function};

const BEFORE: u64 = 0x80ff_7f01_fe81_00ff;

/// `model` gives the new value from the old one and the operand `$b`.
fn check(bits: u32, op: &str, operands: &str, model: impl Fn(u64, u64) -> u64) {
    let text = [
        "(memory 1 1 shared)".to_owned(),
        function(
            "update",
            &format!(
                "(i64.store (i32.const 8) (i64.const {BEFORE}))
                 (i64.atomic.rmw{bits}.{op}_u offset=8 (i32.wrap_i64 (local.get $a)) {operands})"
            ),
        ),
        function("read", "(i64.load (i32.const 8))"),
    ];
    let mask = (1 << bits) - 1;
    for mut program in Program::each(&text.concat()) {
        for shift in (0..64).step_by(bits as usize) {
            let old = BEFORE >> shift & mask;
            for operand in [1, u64::MAX, 0x1234_5678_9abc_def0, old, old | !mask] {
                let after =
                    BEFORE & !(mask << shift) | (model(old, operand & mask) & mask) << shift;
                let case = format!("{op} of {bits} bits at {shift} with {operand:#x}");
                assert_eq!(
                    program.call("update", shift / 8, operand as i64),
                    Ok(old as i64),
                    "{case}"
                );
                assert_eq!(program.call("read", 0, 0), Ok(after as i64), "{case}");
            }
        }
    }
}

#[test]
fn narrow_updates_leave_their_neighbours_alone() {
    for bits in [8, 16, 32] {
        let operand = "(local.get $b)";
        check(bits, "add", operand, u64::wrapping_add);
        check(bits, "sub", operand, u64::wrapping_sub);
        check(bits, "and", operand, |old, operand| old & operand);
        check(bits, "or", operand, |old, operand| old | operand);
        check(bits, "xor", operand, |old, operand| old ^ operand);
        check(bits, "xchg", operand, |_, operand| operand);
        check(bits, "cmpxchg", "(local.get $b) (i64.const -91)", |old, expected| {
            if old == expected { -91i64 as u64 } else { old }
        });
    }
}
