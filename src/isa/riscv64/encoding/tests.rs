//! Checks the encoder and the disassembler against each other and, where `UPDRAFT_LLVM_MC` names
//! LLVM's `llvm-mc`, against that.

use super::disassembler::entries;
use super::field::Syntax;
use super::*;
use crate::compiler::{Fpr, Gpr, Vr};
use crate::isa::llvm_mc::{self, byte_list};

pub(super) fn assemble(instruction: impl Instruction, numbers: Numbers) -> Vec<u8> {
    match instruction.compress(numbers) {
        Some(short) => short.to_le_bytes().into(),
        None => instruction.encode(numbers).to_le_bytes().into(),
    }
}

/// Values that set each bit of a field alone, and that lie on both sides of each two-byte limit.
fn samples(field: Field) -> Vec<i32> {
    let values = match field.syntax {
        Syntax::Gpr | Syntax::Base | Syntax::Fpr => vec![0, 1, 2, 4, 7, 8, 15, 16, 31],
        Syntax::Vr => vec![1, 2, 4, 8, 16, 31],
        Syntax::Rounding => vec![0, 1, 2, 3],
        Syntax::VectorType => vec![0x00, 0x01, 0x08, 0x10, 0x18, 0x47, 0x87, 0xd0],
        _ => (0..21)
            .flat_map(|bit| [-2, -1, 0].map(|d| (1 << bit) + d))
            .flat_map(|v| [v, -v])
            .collect(),
    };
    let mut values: Vec<_> = values.into_iter().filter(|&value| field.fits(value)).collect();
    values.sort_unstable();
    values.dedup();
    values
}

/// Every instruction with every combination of sample operands, and masked if it can be.
fn instructions() -> Vec<Vec<u8>> {
    let mut all = Vec::new();
    for entry in entries() {
        let field = |index: usize| entry.fields.get(index).map_or(vec![0], |&f| samples(f));
        let is_vector =
            |index: usize| entry.fields.get(index).is_some_and(|f| f.syntax == Syntax::Vr);
        let maskable = is_vector(0) && !["MV_", "MERGE"].iter().any(|s| entry.name.contains(s));
        for a in field(0) {
            for b in field(1) {
                for c in field(2) {
                    // Many vector instructions may not overwrite a source, and LLVM knows which.
                    if is_vector(0) && (is_vector(1) && a == b || is_vector(2) && a == c) {
                        continue;
                    }
                    all.push((entry.assemble)(entry.bits, [a, b, c]));
                    if maskable {
                        all.push((entry.assemble)(entry.bits & !UNMASKED, [a, b, c]));
                    }
                }
            }
        }
    }
    all
}

fn short_forms() -> impl Iterator<Item = (u16, u32, Numbers)> {
    let expand = |short| compressed::expand(short).map(|(long, numbers)| (short, long, numbers));
    (0..=u16::MAX).filter(|short| short & 3 != 3).filter_map(expand)
}

/// The text with single spaces, and with numbers in decimal.
fn normalize(text: &str) -> String {
    let decimal = |word: &str| match word.strip_prefix("0x") {
        Some(digits) => (u64::from_str_radix(digits, 16).unwrap() as i64).to_string(),
        None => word.to_owned(),
    };
    text.split_whitespace().map(decimal).collect::<Vec<_>>().join(" ")
}

fn llvm_mc(mode: &str, input: &[String]) -> Vec<String> {
    let extensions = "-mattr=+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbs,+zicond,+zfa";
    llvm_mc::run(&["-triple=riscv64", extensions, mode], input)
}

#[test]
#[ignore = "needs llvm-mc 19; scripts/test-foreign runs it"]
fn llvm_agrees_with_every_encoding() {
    let mut code = instructions();
    code.extend(short_forms().map(|(short, ..)| short.to_le_bytes().into()));
    let ours: Vec<_> = code.iter().map(|bytes| normalize(&disassemble(bytes, 0).text)).collect();
    let lists: Vec<_> = code.iter().map(|bytes| byte_list(bytes)).collect();

    let mut differences = Vec::new();
    for (ours, theirs) in ours.iter().zip(llvm_mc("--disassemble", &lists)) {
        if *ours != normalize(&theirs) {
            differences.push(format!("we print `{ours}`, LLVM `{theirs}`"));
        }
    }
    // LLVM compresses whatever it can, so this also finds a two-byte form that we missed.
    for ((text, bytes), theirs) in ours.iter().zip(&code).zip(llvm_mc("--show-encoding", &ours)) {
        let theirs = llvm_mc::encoding(&theirs);
        let has_two_short_forms = bytes.len() == 2 && text.starts_with("addi sp, sp");
        if theirs != byte_list(bytes) && !has_two_short_forms {
            differences.push(format!("`{text}` is {}, for LLVM {theirs}", byte_list(bytes)));
        }
    }
    assert!(differences.is_empty(), "{:#?}", &differences[..differences.len().min(40)]);
}

#[test]
fn the_encoder_finds_every_short_form() {
    let mut count = 0;
    for (short, long, numbers) in short_forms() {
        let entry = entries().find(|entry| entry.bits == long).unwrap();
        let bytes = (entry.assemble)(long, numbers);
        let again = u16::from_le_bytes(bytes.try_into().expect("two bytes"));
        assert_eq!(compressed::expand(again), Some((long, numbers)), "{short:#06x}");
        count += 1;
    }
    assert!(count > 45_000, "{count}");
}

#[test]
fn operands_go_where_the_assembly_language_has_them() {
    #[track_caller]
    fn check<I: Instruction>(instruction: I, operands: I::Operands, length: usize, text: &str) {
        let printed = disassemble(&assemble(instruction, I::numbers(operands)), 0x1000);
        assert_eq!((printed.text.as_str(), printed.length), (text, length));
    }
    let [zero, sp, a0, a1, t3] = [0, 2, 10, 11, 28].map(Gpr);
    let [fa0, fa1] = [10, 11].map(Fpr);
    let [v1, v2, v3] = [1, 2, 3].map(Vr);
    check(SUB, (a0, a1, t3), 4, "sub a0, a1, t3");
    check(SUB, (a0, a1, a0), 4, "sub a0, a1, a0");
    check(AND, (a0, a1, a0), 2, "and a0, a0, a1");
    check(ADDI, (a0, t3, 0), 2, "mv a0, t3");
    check(LD, (t3, 504, sp), 2, "ld t3, 504(sp)");
    check(SW, (a0, -4, a1), 4, "sw a0, -4(a1)");
    check(BNE, (a0, zero, -256), 2, "bnez a0, 0xf00");
    check(SC_W_RL, (a0, a1, t3), 4, "sc.w.rl a0, a1, (t3)");
    check(FLT_D, (a0, fa0, fa1), 4, "flt.d a0, fa0, fa1");
    check(FCVT_W_S, (a0, fa1, rounding::TOWARD_ZERO), 4, "fcvt.w.s a0, fa1, rtz");
    check(Masked(VSUB_VV), (v1, v2, v3), 4, "vsub.vv v1, v2, v3, v0.t");
    check(VMERGE_VIM, (v1, v2, -1), 4, "vmerge.vim v1, v2, -1, v0");
}

#[test]
fn a_call_is_printed_with_its_target() {
    let (upper, lower) = split_upper(0x1_2844);
    let code = [assemble(AUIPC, [1, upper, 0]), assemble(JALR, [1, lower, 1])].concat();
    let call = disassemble(&code, 0x1000);
    assert_eq!((call.text.as_str(), call.length, call.target), ("call 0x13844", 8, Some(0x13844)));
}

#[test]
fn unknown_and_truncated_code_is_printed_as_bytes() {
    assert_eq!(disassemble(&[0, 0, 0, 0], 0).text, ".byte 0x00, 0x00");
    assert_eq!(disassemble(&[0x13], 0).text, ".byte 0x13");
}
