//! Prints instructions, with the `yaxpeax-arm` crate.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand, ShiftStyle};

use crate::compiler::Disassembled;

pub fn disassemble(code: &[u8], address: u64) -> Disassembled {
    let length = code.len().min(4);
    let Ok(instruction) = InstDecoder::default().decode(&mut U8Reader::new(code)) else {
        return Disassembled {
            length,
            text: format!(".byte {:02x?}", &code[..length]),
            target: None,
        };
    };
    let (mut text, mut target) = (instruction.to_string(), None);
    for operand in instruction.operands {
        if let Operand::PCOffset(distance) = operand {
            let origin =
                if instruction.opcode == Opcode::ADRP { address & !0xfff } else { address };
            let absolute = *target.insert(origin.wrapping_add_signed(distance));
            text = text.replace(&operand.to_string(), &format!("{absolute:#x}"));
        } else if matches!(operand, Operand::RegShift(ShiftStyle::UXTW, ..))
            && !text.contains("uxtw")
        {
            // The crate leaves this extension out where nothing is shifted.
            text += ", uxtw";
        }
    }
    Disassembled { length, text, target }
}
