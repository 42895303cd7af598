//! Prints the instructions that we emit, as LLVM does. A two-byte form is printed as the
//! instruction that it stands for.

use super::field::{Field, Syntax};
use super::format::{Entry, Instruction, Numbers, UNMASKED};
use super::{AUIPC, compressed, scalar, vector};
use crate::compiler::Disassembled;
use crate::isa::riscv64::registers::{FPR_NAMES, GPR_NAMES};

/// The assembly language's shorthands, first match first. `$n` stands for any text, the same each
/// time.
const ALIASES: &[(&str, &str)] = &[
    ("fence.rw.rw", "fence rw, rw"),
    ("fence.r.rw", "fence r, rw"),
    ("fence.rw.w", "fence rw, w"),
    ("csrwi.vxrm.0", "csrwi vxrm, 0"),
    ("addi zero, zero, 0", "nop"),
    ("addi $1, zero, $2", "li $1, $2"),
    ("addi $1, $2, 0", "mv $1, $2"),
    ("addiw $1, $2, 0", "sext.w $1, $2"),
    ("add.uw $1, $2, zero", "zext.w $1, $2"),
    ("xori $1, $2, -1", "not $1, $2"),
    ("sub $1, zero, $2", "neg $1, $2"),
    ("subw $1, zero, $2", "negw $1, $2"),
    ("sltiu $1, $2, 1", "seqz $1, $2"),
    ("sltu $1, zero, $2", "snez $1, $2"),
    ("slt $1, $2, zero", "sltz $1, $2"),
    ("slt $1, zero, $2", "sgtz $1, $2"),
    ("beq $1, zero, $2", "beqz $1, $2"),
    ("bne $1, zero, $2", "bnez $1, $2"),
    ("bge zero, $1, $2", "blez $1, $2"),
    ("bge $1, zero, $2", "bgez $1, $2"),
    ("blt $1, zero, $2", "bltz $1, $2"),
    ("blt zero, $1, $2", "bgtz $1, $2"),
    ("jal zero, $1", "j $1"),
    ("jal ra, $1", "jal $1"),
    ("jalr zero, 0, (ra)", "ret"),
    ("jalr zero, 0, ($1)", "jr $1"),
    ("jalr ra, 0, ($1)", "jalr $1"),
    ("jalr $1, 0, ($2)", "jalr $1, $2"),
    ("jalr zero, $1, ($2)", "jr $1($2)"),
    ("jalr ra, $1, ($2)", "jalr $1($2)"),
    ("fsgnj.s $1, $2, $2", "fmv.s $1, $2"),
    ("fsgnj.d $1, $2, $2", "fmv.d $1, $2"),
    ("fsgnjn.s $1, $2, $2", "fneg.s $1, $2"),
    ("fsgnjn.d $1, $2, $2", "fneg.d $1, $2"),
    ("fsgnjx.s $1, $2, $2", "fabs.s $1, $2"),
    ("fsgnjx.d $1, $2, $2", "fabs.d $1, $2"),
    ("vxor.vi $1, $2, -1", "vnot.v $1, $2"),
    ("vfsgnjn.vv $1, $2, $2", "vfneg.v $1, $2"),
    ("vfsgnjx.vv $1, $2, $2", "vfabs.v $1, $2"),
];

/// An instruction of the tables with its operands.
struct Decoded {
    entry: &'static Entry,
    numbers: Numbers,
    length: usize,
    masked: bool,
}

pub(super) fn entries() -> impl Iterator<Item = &'static Entry> {
    scalar::TABLE.iter().chain(vector::TABLE)
}

fn decode(code: &[u8]) -> Option<Decoded> {
    let short = u16::from_le_bytes(*code.first_chunk()?);
    if short & 3 != 3 {
        let (bits, numbers) = compressed::expand(short)?;
        let entry = entries().find(|entry| entry.bits == bits)?;
        return Some(Decoded { entry, numbers, length: 2, masked: false });
    }
    let word = u32::from_le_bytes(*code.first_chunk()?);
    let matches = |entry: &Entry, word: u32| {
        entry.fields.iter().fold(word, |rest, field| rest & !field.mask()) == entry.bits
    };
    let plain = entries().find(|entry| matches(entry, word));
    let entry = plain.or_else(|| vector::TABLE.iter().find(|e| matches(e, word | UNMASKED)))?;
    let numbers = std::array::from_fn(|i| entry.fields.get(i).map_or(0, |f| f.extract(word)));
    Some(Decoded { entry, numbers, length: 4, masked: plain.is_none() })
}

/// Decodes the instruction at the start of `code`, which is at `address`. An `auipc` and the
/// instruction that completes its address count as one.
pub fn disassemble(code: &[u8], address: u64) -> Disassembled {
    let Some(decoded) = decode(code) else {
        let length = code.len().min(2);
        let bytes: Vec<_> = code[..length].iter().map(|byte| format!("{byte:#04x}")).collect();
        return Disassembled { length, text: format!(".byte {}", bytes.join(", ")), target: None };
    };
    pc_relative_pair(&decoded, code, address).unwrap_or_else(|| {
        let target = decoded.operands().find(|(field, _)| field.syntax == Syntax::Target);
        let target = target.map(|(_, distance)| address.wrapping_add_signed(distance.into()));
        Disassembled { length: decoded.length, text: decoded.text(address), target }
    })
}

fn pc_relative_pair(first: &Decoded, code: &[u8], address: u64) -> Option<Disassembled> {
    if first.entry.bits != AUIPC.bits() {
        return None;
    }
    let second = decode(&code[first.length..])?;
    let [upper_register, upper, _] = first.numbers;
    let (mnemonic, [rd, offset, base]) = match (second.entry.name, second.numbers) {
        ("ADDI", [rd, base, offset]) => ("lla", [rd, offset, base]),
        ("JALR", numbers) => (if numbers[0] == 0 { "tail" } else { "call" }, numbers),
        ("LD", numbers) => ("ld", numbers),
        _ => return None,
    };
    let target = address.wrapping_add_signed((i64::from(upper) << 12) + i64::from(offset));
    let text = match second.entry.name {
        "JALR" => format!("{mnemonic} {target:#x}"),
        _ => format!("{mnemonic} {}, {target:#x}", GPR_NAMES[rd as usize]),
    };
    let length = first.length + second.length;
    (base == upper_register).then_some(Disassembled { length, text, target: Some(target) })
}

impl Decoded {
    fn operands(&self) -> impl Iterator<Item = (Field, i32)> {
        self.entry.fields.iter().copied().zip(self.numbers)
    }

    fn text(&self, address: u64) -> String {
        let operands: Vec<_> =
            self.operands().map(|(field, value)| operand(field.syntax, value, address)).collect();
        let mnemonic = self.entry.name.to_lowercase().replace('_', ".");
        let full = format!("{mnemonic} {}", operands.join(", "));
        let mut text = match self.numbers {
            // The two-byte move is an `add`, where the four-byte one is an `addi`.
            [_, 0, _] if mnemonic == "add" && self.length == 2 => {
                format!("mv {}, {}", operands[0], operands[2])
            }
            _ => ALIASES.iter().find_map(|alias| rewrite(&full, alias)).unwrap_or(full),
        };
        if matches!(self.entry.fields, [_, offset, _] if offset.syntax == Syntax::Signed) {
            text = text.replace(", (", "(");
        }
        if self.masked {
            text += ", v0.t";
        } else if mnemonic.contains("merge") {
            text += ", v0";
        }
        text.trim_end().to_owned()
    }
}

fn operand(syntax: Syntax, value: i32, address: u64) -> String {
    let index = value as usize;
    match syntax {
        Syntax::Gpr => GPR_NAMES[index].into(),
        Syntax::Fpr => FPR_NAMES[index].into(),
        Syntax::Vr => format!("v{value}"),
        Syntax::Base => format!("({})", GPR_NAMES[index]),
        Syntax::Signed | Syntax::Unsigned => value.to_string(),
        Syntax::Upper => format!("{:#x}", value & 0xf_ffff),
        Syntax::Target => format!("{:#x}", address.wrapping_add_signed(value.into())),
        Syntax::Rounding => ["rne", "rtz", "rdn", "rup", "rmm", "?", "?", "dyn"][index].into(),
        Syntax::VectorType => format!(
            "e{}, {}, {}, {}",
            8 << (value >> 3 & 7),
            ["m1", "m2", "m4", "m8", "?", "mf8", "mf4", "mf2"][index & 7],
            ["tu", "ta"][index >> 6 & 1],
            ["mu", "ma"][index >> 7],
        ),
    }
}

fn rewrite(text: &str, &(pattern, alias): &(&str, &str)) -> Option<String> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split([' ', ',', '(', ')']).filter(|word| !word.is_empty())
    }
    let mut expected = pattern.to_owned();
    let mut alias = alias.to_owned();
    if words(text).next() != words(pattern).next() {
        return None;
    }
    for (variable, word) in words(pattern).zip(words(text)).filter(|(p, _)| p.starts_with('$')) {
        expected = expected.replace(variable, word);
        alias = alias.replace(variable, word);
    }
    (expected == text.trim_end()).then_some(alias)
}
