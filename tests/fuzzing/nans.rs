//! Makes the NaNs of `promote` and `demote` canonical, which `wasm-smith` does only for arithmetic.
//! The specification leaves their bits open, and x86-64 keeps a payload where RISC-V does not.

use wasm_encoder::{
    CodeSection, ConstExpr, Encode, GlobalSection, GlobalType, Instruction, ValType,
};
use wasmparser::{Operator, Parser, Payload};

use super::sections;

const F32_NAN: i32 = 0x7fc0_0000;
const F64_NAN: i64 = 0x7ff8_0000_0000_0000;

/// `wasm` must have a code section and a global section, and import no globals.
pub fn canonicalize_conversions(wasm: &[u8], has_simd: bool) -> Option<Vec<u8>> {
    // These hold a result while it is compared with itself.
    let mut globals = GlobalSection::new();
    let holders = [
        (ValType::F32, ConstExpr::f32_const(0.0.into())),
        (ValType::F64, ConstExpr::f64_const(0.0.into())),
        (ValType::V128, ConstExpr::v128_const(0)),
    ];
    for (val_type, zero) in holders.into_iter().filter(|(ty, _)| has_simd || *ty != ValType::V128) {
        globals.global(GlobalType { val_type, mutable: true, shared: false }, &zero);
    }
    let (with_globals, first) = sections::append(wasm, &globals)?;

    let mut code = CodeSection::new();
    for payload in Parser::new(0).parse_all(wasm) {
        let Payload::CodeSectionEntry(body) = payload.unwrap() else { continue };
        let mut operators = body.get_operators_reader().unwrap();
        let (mut edited, mut copied) = (Vec::new(), body.range().start as usize);
        while !operators.eof() {
            let operator = operators.read().unwrap();
            let end = operators.original_position() as usize;
            edited.extend(&wasm[std::mem::replace(&mut copied, end)..end]);
            canonicalize(&mut edited, &operator, first);
        }
        code.raw(&edited);
    }
    Some(sections::replace(&with_globals, &code))
}

/// Follows a conversion with `select(x, nan, x == x)`.
fn canonicalize(code: &mut Vec<u8>, operator: &Operator<'_>, first_global: u32) {
    use Instruction::*;
    let (nan32, nan64) = (I32Const(F32_NAN), I64Const(F64_NAN));
    let (global, bits, to_nan, equal, select) = match operator {
        Operator::F32DemoteF64 => (0, nan32, F32ReinterpretI32, F32Eq, Select),
        Operator::F64PromoteF32 => (1, nan64, F64ReinterpretI64, F64Eq, Select),
        Operator::F32x4DemoteF64x2Zero => (2, nan32, I32x4Splat, F32x4Eq, V128Bitselect),
        Operator::F64x2PromoteLowF32x4 => (2, nan64, I64x2Splat, F64x2Eq, V128Bitselect),
        _ => return,
    };
    let (set_x, x) = (GlobalSet(first_global + global), GlobalGet(first_global + global));
    for instruction in [&set_x, &x, &bits, &to_nan, &x, &x, &equal, &select] {
        instruction.encode(code);
    }
}
