//! A shift, an extension or a product together with the operator that reads it, in either order.

use super::{Program, function};

const VALUES: [i64; 6] = [0, 1, -1, 0x80, 0x7fff_8001, 0x8765_4321_fedc_ba98_u64 as i64];

/// Each pair gives what it does with a block between the two, where nothing can fuse.
#[test]
fn fusing_changes_no_result() {
    for (ty, bits) in [("i32", 32), ("i64", 64)] {
        let (narrow, widen) =
            if bits == 32 { ("i32.wrap_i64", "i64.extend_i32_u") } else { ("", "") };
        let [a, b] = ["local.get $x", "local.get $y"];
        let mut terms = vec![
            format!("{a} {b} {ty}.mul"),
            format!("{a} {ty}.extend8_s"),
            format!("{a} {ty}.extend16_s"),
        ];
        if bits == 64 {
            terms.extend(
                ["i64.extend32_s", "i64.const 0xffff_ffff i64.and"].map(|op| format!("{a} {op}")),
            );
        }
        for shift in ["shl", "shr_s", "shr_u", "rotl", "rotr"] {
            terms.extend(
                [0, 2, 13, bits - 1, bits + 5].map(|n| format!("{a} {ty}.const {n} {ty}.{shift}")),
            );
        }
        let mut uses = Vec::new();
        for op in ["add", "sub", "mul", "and", "or", "xor"] {
            uses.extend([format!("{b} TERM {ty}.{op}"), format!("TERM {b} {ty}.{op}")]);
        }
        for mask in [1, 0xff, 0xf0, 0x7fff_ffff, -1] {
            let mask = format!("{ty}.const {mask}");
            uses.extend([format!("{mask} TERM {ty}.and"), format!("TERM {mask} {ty}.and")]);
        }
        let mut text = String::new();
        let cases: Vec<_> =
            terms.iter().flat_map(|term| uses.iter().map(move |u| (term, u))).collect();
        for (index, (term, user)) in cases.iter().enumerate() {
            let fused = user.replace("TERM", term);
            let apart = user.replace("TERM", &format!("block (result {ty}) {term} end"));
            text += &function(
                &index.to_string(),
                &format!(
                    "(local $x {ty}) (local $y {ty})
                 local.get $a {narrow} local.set $x local.get $b {narrow} local.set $y
                 {fused} {widen} {apart} {widen} i64.ne i64.extend_i32_u"
                ),
            );
        }
        let [mut program, _] = Program::each(&text);
        for (index, case) in cases.iter().enumerate() {
            for (a, b) in VALUES.into_iter().zip(VALUES.into_iter().cycle().skip(index % 6)) {
                assert_eq!(program.call(&index.to_string(), a, b), Ok(0), "{case:?} of {a}, {b}");
            }
        }
    }
}
