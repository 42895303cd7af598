//! The extensions beyond ARMv7-A that code may use. The CPUs have the names that GCC gives them.

use super::encoding::JUMP_REACH;
use crate::compiler::{CODE_ALIGNMENT, MacroAssembler};
use crate::isa::architecture::{Architecture, Extensions};

/// With sixteen D registers.
pub const VFP: Extensions = Extensions::only(0);
/// It comes with sixteen more, and is used only beside VFP.
pub const NEON: Extensions = Extensions::first(2);
pub const DIVISION: Extensions = Extensions::only(2);

pub static ARCHITECTURE: Architecture = Architecture {
    names: &["arm", "armv7"],
    pointer: super::Assembler::POINTER,
    looping_alignment: CODE_ALIGNMENT,
    extensions: &["VFPv3", "NEON", "IDIV"],
    cpus: &[
        ("armv7-a", Extensions::NONE),
        ("armv7-a+fp", VFP),
        ("armv7-a+simd", NEON),
        ("armv7ve+simd", Extensions::first(3)),
    ],
    mixes_extensions: true,
    needed_for_simd: NEON,
    // Calls reach any address. This leaves most of them to memories.
    module_reach: 384 << 20,
    function_reach: JUMP_REACH,
    link_call: super::calls::link_call,
    #[cfg(feature = "shell")]
    disassemble: super::encoding::disassembler::disassemble,
};
