//! Checks the immediates against their definitions and, where `UPDRAFT_LLVM_MC` names LLVM's
//! `llvm-mc`, every instruction against that.

use std::collections::BTreeSet;

use super::disassembler::Description;
use super::*;
use crate::compiler::Width;
use crate::isa::llvm_mc;

/// Words of an instruction with random operands, and their text. Some operands are left out where the
/// manual calls the result unpredictable: `pc`, `sp`, and one register in two places.
fn samples(instruction: &Description) -> Vec<(u32, String)> {
    let mut random = fastrand::Rng::with_seed(instruction.bits.into());
    let is_plain = |word: u32| {
        let text =
            (instruction.read)(word).map_or_else(String::new, |(pieces, _)| pieces.join(" "));
        let words = text.split(|c: char| !c.is_alphanumeric());
        let registers: Vec<_> =
            words.filter(|word| word.starts_with('r') && *word != "ror" || *word == "lr").collect();
        !text.contains("pc")
            && !text.contains("sp")
            && BTreeSet::from_iter(&registers).len() == registers.len()
    };
    // Sparse bits reach the forms that need most of a field to be zero.
    let operands = |round| (0..=round % 3).fold(instruction.mask, |bits, _| bits & random.u32(..));
    let words =
        (0..3000).map(operands).map(|operands| instruction.bits & !instruction.mask | operands);
    let words: BTreeSet<_> = words.filter(|&word| is_plain(word)).take(400).collect();
    words.into_iter().filter_map(|word| Some((word, instruction.print(word)?))).collect()
}

#[test]
fn operands_go_where_they_are_read_from_and_no_two_instructions_share_a_word() {
    for instruction in Description::all() {
        let samples = samples(instruction);
        assert!(!samples.is_empty(), "{}", instruction.text);
        for (word, text) in samples {
            let (_, placed) = (instruction.read)(word).unwrap();
            assert_eq!(placed, word & instruction.mask & 0x0fff_ffff, "{text}");
            assert_eq!(Description::all().find_map(|other| other.print(word)), Some(text));
        }
    }
}

#[test]
fn a_rotated_immediate_is_found_exactly_when_there_is_one() {
    let all = (0..16).flat_map(|halves| (0..256u32).map(move |byte| byte.rotate_right(2 * halves)));
    let all = BTreeSet::from_iter(all);
    for value in all.iter().flat_map(|value| (0..32).map(move |bit| value ^ 1 << bit)) {
        let found = Second::immediate(value).map(|second| {
            let Second::Immediate(bits) = second else { unreachable!() };
            (bits & 0xff).rotate_right(bits >> 8 << 1)
        });
        assert_eq!(found, all.get(&value).copied());
    }
}

#[test]
fn a_float_immediate_is_found_exactly_when_there_is_one() {
    for code in 0..256 {
        let value: f64 = SmallFloat::read(SmallFloat::place(code)).unwrap().1[0].parse().unwrap();
        for (bits, width) in
            [(value.to_bits(), Width::W64), ((value as f32).to_bits().into(), Width::W32)]
        {
            assert_eq!(small_float(bits, width), Some(code));
            assert_eq!(small_float(bits + 1, width), None);
        }
    }
    for value in [0.0, 0.12109375, 32.0, f64::INFINITY, f64::NAN] {
        assert_eq!(small_float(value.to_bits(), Width::W64), None);
    }
}

#[test]
#[ignore = "needs llvm-mc"]
fn llvm_agrees() {
    let (words, lines): (Vec<_>, Vec<_>) = Description::all().flat_map(samples).unzip();
    let arguments = ["--triple=armv7a", "--mattr=+neon,+hwdiv-arm", "--show-encoding"];
    for ((word, line), answer) in words.iter().zip(&lines).zip(llvm_mc::run(&arguments, &lines)) {
        assert_eq!(llvm_mc::encoding(&answer), llvm_mc::byte_list(&word.to_le_bytes()), "{line}");
    }
}
