//! The x86-64 back end, for the levels v2 (SSE4.2) and v3 (AVX2, BMI2).
//!
//! The upper half of a register that holds an i32 is always zero, so an index goes into an address
//! as it is. Vectors share the float registers.

mod atomic;
mod calls;
mod constants;
mod control;
mod conversion;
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
    is_v3: bool,
    settings: CodeSettings,
    /// Set once a short branch has failed to reach.
    long_branches: bool,
    /// What the flags say, if the code still ends where it did then.
    flags: Option<control::Flags>,
    buffers: Buffers,
}

impl<'a> Assembler<'a> {
    pub fn new(
        code: CodeBuffer<'a>,
        extensions: Extensions,
        settings: CodeSettings,
        buffers: Buffers,
    ) -> Self {
        let is_v3 = extensions.has(cpu::V3);
        let mut assembler =
            Self { code, is_v3, settings, long_branches: false, flags: None, buffers };
        assembler.start_over();
        assembler
    }

    pub fn into_buffers(self) -> Buffers {
        self.buffers
    }

    #[inline]
    fn is_v3(&self) -> bool {
        self.is_v3
    }

    #[inline]
    fn offset(&self) -> u32 {
        self.code.offset() as u32
    }

    fn start_over(&mut self) {
        self.code.rewind(0);
        self.flags = None;
        self.buffers.labels.clear();
        self.buffers.frame.clear();
        self.buffers.pool.clear();
        self.buffers.data.clear();
    }

    fn finish(&mut self, slot_bytes: u32) -> bool {
        self.finish_frame(slot_bytes);
        self.write_pool();
        let all_reach = self.resolve_labels();
        if !all_reach {
            self.long_branches = true;
            self.start_over();
        }
        all_reach
    }
}
