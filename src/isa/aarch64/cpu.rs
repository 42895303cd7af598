//! The extensions beyond Armv8.0 with NEON that code may use.

use super::encoding::JUMP_REACH;
use crate::compiler::{CODE_ALIGNMENT, MacroAssembler};
use crate::isa::architecture::{Architecture, Extensions, REACH_OF_32_BITS};

pub const LSE: Extensions = Extensions::only(0);
pub const DOT_PRODUCT: Extensions = Extensions::only(1);

pub static ARCHITECTURE: Architecture = Architecture {
    names: &["aarch64", "arm64"],
    pointer: super::Assembler::POINTER,
    looping_alignment: CODE_ALIGNMENT,
    extensions: &["LSE", "DotProd"],
    cpus: &[("armv8-a", Extensions::NONE), ("armv8.1-a", LSE), ("armv8.4-a", Extensions::first(2))],
    mixes_extensions: true,
    needed_for_simd: Extensions::NONE,
    module_reach: REACH_OF_32_BITS,
    function_reach: JUMP_REACH,
    link_call: super::calls::link_call,
    #[cfg(feature = "shell")]
    disassemble: super::disassembler::disassemble,
};
