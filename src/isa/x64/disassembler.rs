//! Prints instructions, in Intel's syntax.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, OpKind};

use crate::compiler::Disassembled;

pub fn disassemble(code: &[u8], address: u64) -> Disassembled {
    let instruction = Decoder::with_ip(64, code, address, DecoderOptions::NONE).decode();
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_signed_immediate_operands(true);
    options.set_space_after_operand_separator(true);
    options.set_small_hex_numbers_in_decimal(false);
    let mut text = String::new();
    formatter.format(&instruction, &mut text);

    let target = if instruction.op0_kind() == OpKind::NearBranch64 {
        Some(instruction.near_branch_target())
    } else {
        instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address())
    };
    Disassembled { length: instruction.len().max(1), text, target }
}
