//! Prints instructions from the tables that define them. No crate without C in it decodes VFP and NEON.

use super::{CORE, Cond, FLOAT, Field, Op, VECTOR};

const CONDITIONS: [&str; 15] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", ""];

pub struct Description {
    pub bits: u32,
    /// The bits that vary, those of a condition included.
    pub mask: u32,
    pub text: &'static str,
    /// The operands' pieces of text, and the bits that placing those operands gives.
    pub read: fn(u32) -> Option<(Vec<String>, u32)>,
}

impl Description {
    pub const fn of<F: Field>(Op(bits, _): Op<F>, text: &'static str) -> Self {
        let condition = if bits >> 28 == Cond::ALWAYS.0 { 15 << 28 } else { 0 };
        let read = |word| F::read(word).map(|(operands, pieces)| (pieces, F::place(operands)));
        Self { bits, mask: F::MASK | condition, text, read }
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        [CORE, FLOAT, VECTOR].into_iter().flatten()
    }

    /// The word as text, if it is this instruction.
    pub fn print(&self, word: u32) -> Option<String> {
        let (pieces, _) = ((word ^ self.bits) & !self.mask == 0).then(|| (self.read)(word))??;
        let mut text = self.text.replace("{f}", if word & 1 << 8 == 0 { "f32" } else { "f64" });
        for (number, piece) in pieces.iter().enumerate() {
            text = text.replace(&format!("{{{number}}}"), piece);
        }
        if self.mask >> 28 != 0 {
            text.insert_str(
                text.find(['.', ' ']).unwrap_or(text.len()),
                CONDITIONS.get(word as usize >> 28)?,
            );
        }
        Some(text)
    }
}

#[cfg(feature = "shell")]
pub fn disassemble(code: &[u8], address: u64) -> crate::compiler::Disassembled {
    let (length, word) = (code.len().min(4), code.first_chunk().copied().map(u32::from_le_bytes));
    let text = word.and_then(|word| Description::all().find_map(|known| known.print(word)));
    let mut text = text.unwrap_or_else(|| format!(".byte {:02x?}", &code[..length]));
    let branch = word.filter(|word| word >> 25 & 7 == 0b101 && word >> 28 != 15);
    let target = branch.and_then(super::Target::read).map(|(distance, pieces)| {
        let target = address.wrapping_add_signed(distance.into());
        text = text.replace(&pieces[0], &format!("{target:#x}"));
        target
    });
    crate::compiler::Disassembled { length, text, target }
}
