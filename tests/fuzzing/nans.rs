//! Makes the NaNs of `promote` and `demote` canonical, which `wasm-smith` does only for arithmetic.
//! The specification leaves their bits open, and x86-64 keeps a payload where RISC-V does not.

use wasm_encoder::{CodeSection, InstructionSink, RawSection, SectionId};
use wasmparser::{Operator, Parser, Payload};

use super::sections;

const F32_NAN: u32 = 0x7fc0_0000;
const F64_NAN: u64 = 0x7ff8_0000_0000_0000;

/// `wasm` must have a code section, and a global section with fewer than 125 entries.
pub fn canonicalize_conversions(wasm: &[u8]) -> Option<Vec<u8>> {
    let RawSection { id, data } =
        sections::of(wasm).find(|section| section.id == SectionId::Global as u8)?;
    let (mut globals, first) = (data.to_vec(), data[0].into());
    // A mutable f32, f64 and v128, to hold a result while it is compared with itself.
    globals[0] += 3;
    globals.extend([0x7d, 1]);
    InstructionSink::new(&mut globals).f32_const(0.0.into()).end();
    globals.extend([0x7c, 1]);
    InstructionSink::new(&mut globals).f64_const(0.0.into()).end();
    globals.extend([0x7b, 1]);
    InstructionSink::new(&mut globals).v128_const(0).end();

    let mut code = CodeSection::new();
    for payload in Parser::new(0).parse_all(wasm) {
        let Payload::CodeSectionEntry(body) = payload.unwrap() else { continue };
        let mut operators = body.get_operators_reader().unwrap();
        let (mut edited, mut copied) = (Vec::new(), body.range().start as usize);
        while !operators.eof() {
            let operator = operators.read().unwrap();
            let end = operators.original_position() as usize;
            edited.extend(&wasm[std::mem::replace(&mut copied, end)..end]);
            canonicalize(&mut InstructionSink::new(&mut edited), &operator, first);
        }
        code.raw(&edited);
    }
    Some(sections::replace(&sections::replace(wasm, &code), &RawSection { id, data: &globals }))
}

/// Follows a conversion with `select(x, nan, x == x)`.
fn canonicalize(code: &mut InstructionSink<'_>, operator: &Operator<'_>, first_global: u32) {
    let x = match operator {
        Operator::F32DemoteF64 => first_global,
        Operator::F64PromoteF32 => first_global + 1,
        Operator::F32x4DemoteF64x2Zero | Operator::F64x2PromoteLowF32x4 => first_global + 2,
        _ => return,
    };
    code.global_set(x).global_get(x);
    match operator {
        Operator::F32DemoteF64 => code.i32_const(F32_NAN as i32).f32_reinterpret_i32(),
        Operator::F64PromoteF32 => code.i64_const(F64_NAN as i64).f64_reinterpret_i64(),
        Operator::F32x4DemoteF64x2Zero => code.i32_const(F32_NAN as i32).i32x4_splat(),
        _ => code.i64_const(F64_NAN as i64).i64x2_splat(),
    };
    code.global_get(x).global_get(x);
    match operator {
        Operator::F32DemoteF64 => code.f32_eq().select(),
        Operator::F64PromoteF32 => code.f64_eq().select(),
        Operator::F32x4DemoteF64x2Zero => code.f32x4_eq().v128_bitselect(),
        _ => code.f64x2_eq().v128_bitselect(),
    };
}
