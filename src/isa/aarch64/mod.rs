//! The AArch64 back end: Armv8.0 with NEON, and LSE and the dot product where the CPU has them.
//!
//! The upper half of a register that holds an i32 is always zero. Vectors share the float registers.
//! What is known about addresses, and the last access to the frame, are carried from one lowering to
//! the next; both are forgotten at every label and call.

mod address;
mod atomic;
mod calls;
mod constants;
mod control;
mod cpu;
#[cfg(feature = "shell")]
mod disassembler;
mod encoding;
mod float;
mod frame;
mod integer;
mod labels;
mod masm;
mod moves;
mod registers;
mod simd;
mod stubs;

use std::ops::Range;

pub use cpu::ARCHITECTURE;

use crate::compiler::CodeBuffer;
use crate::isa::architecture::Extensions;
use crate::isa::pool::Pool;
use crate::vm::CodeSettings;
use encoding::Instruction;

const INSTRUCTION_BYTES: u32 = 4;

/// What an [`Assembler`] allocates, kept from one function to the next.
#[derive(Default)]
pub struct Buffers {
    labels: labels::Labels,
    frame: frame::Frame,
    pool: Pool,
    data: Vec<Range<u32>>,
}

/// Writes one function, one adapter, or the stubs.
pub struct Assembler<'a> {
    code: CodeBuffer<'a>,
    extensions: Extensions,
    settings: CodeSettings,
    addresses: address::KnownAddresses,
    frame_access: Option<moves::FrameAccess>,
    jumps: labels::LatestJumps,
    /// Set once the pool has been out of reach.
    builds_constants: bool,
    buffers: Buffers,
}

impl<'a> Assembler<'a> {
    pub fn new(
        code: CodeBuffer<'a>,
        extensions: Extensions,
        settings: CodeSettings,
        mut buffers: Buffers,
    ) -> Self {
        buffers.labels.clear();
        buffers.frame.clear();
        buffers.pool.clear();
        buffers.data.clear();
        Self {
            code,
            extensions,
            settings,
            addresses: address::KnownAddresses::default(),
            frame_access: None,
            jumps: labels::LatestJumps::default(),
            builds_constants: false,
            buffers,
        }
    }

    pub fn into_buffers(self) -> Buffers {
        self.buffers
    }

    #[inline]
    fn offset(&self) -> u32 {
        self.code.offset() as u32
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit<I: Instruction>(&mut self, instruction: I, operands: I::Operands) {
        let word = instruction.encode(operands);
        if instruction.writes_gp() {
            self.addresses.forget_index(word as u8);
        }
        self.code.emit(word.into(), INSTRUCTION_BYTES as usize);
    }

    /// Overwrites the instruction at an offset.
    #[inline(always)]
    fn replace<I: Instruction>(&mut self, at: u32, instruction: I, operands: I::Operands) {
        self.code.patch(at as usize, instruction.encode(operands).to_le_bytes());
    }

    #[inline(always)]
    fn forget_machine_state(&mut self) {
        self.addresses.forget_all();
        self.frame_access = None;
    }

    fn finish(&mut self, slot_bytes: u32) -> bool {
        let frame_fits = self.finish_frame(slot_bytes);
        self.write_pool();
        // In code that has outgrown its space, even a jump may fall short.
        if self.code.size().is_err() || self.resolve_labels() && frame_fits {
            return true;
        }
        self.code.rewind(0);
        self.buffers.labels.start_over();
        self.buffers.pool.clear();
        self.buffers.data.clear();
        self.jumps = labels::LatestJumps::default();
        self.forget_machine_state();
        false
    }
}
