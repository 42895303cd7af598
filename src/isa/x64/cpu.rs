//! The microarchitecture levels that code is generated for.

use crate::compiler::MacroAssembler;
use crate::isa::architecture::{Architecture, Extensions, REACH_OF_32_BITS};

pub const V2: Extensions = Extensions::first(4);
pub const V3: Extensions = Extensions::first(10);

pub static ARCHITECTURE: Architecture = Architecture {
    names: &["x86-64", "x86_64", "x64"],
    pointer: super::Assembler::POINTER,
    looping_alignment: super::control::CACHE_LINE,
    extensions: &[
        "SSSE3", "SSE4.1", "SSE4.2", "POPCNT", "AVX", "AVX2", "FMA", "BMI1", "BMI2", "LZCNT",
    ],
    cpus: &[("x86-64-v2", V2), ("x86-64-v3", V3)],
    mixes_extensions: false,
    needed_for_simd: Extensions::NONE,
    module_reach: REACH_OF_32_BITS,
    function_reach: REACH_OF_32_BITS,
    link_call: super::calls::link_call,
    #[cfg(feature = "shell")]
    disassemble: super::disassembler::disassemble,
};
