//! The extensions beyond RV64GC that code may use.

use crate::compiler::{CODE_ALIGNMENT, MacroAssembler};
use crate::isa::architecture::{Architecture, Extensions, REACH_OF_32_BITS};

pub const V: Extensions = Extensions::only(0);
pub const ZBA: Extensions = Extensions::only(1);
pub const ZBB: Extensions = Extensions::only(2);
pub const ZBS: Extensions = Extensions::only(3);
pub const ZICOND: Extensions = Extensions::only(4);
pub const ZFA: Extensions = Extensions::only(5);

pub static ARCHITECTURE: Architecture = Architecture {
    names: &["riscv64"],
    pointer: super::Assembler::POINTER,
    looping_alignment: CODE_ALIGNMENT,
    extensions: &["V", "Zba", "Zbb", "Zbs", "Zicond", "Zfa"],
    cpus: &[("rv64gc", Extensions::NONE), ("rv64gcv", V), ("rva23", Extensions::first(6))],
    mixes_extensions: true,
    needed_for_simd: Extensions::NONE,
    module_reach: REACH_OF_32_BITS,
    function_reach: REACH_OF_32_BITS,
    link_call: super::calls::link_call,
    #[cfg(feature = "shell")]
    disassemble: super::encoding::disassemble,
};
