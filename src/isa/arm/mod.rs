//! The back end for 32-bit Arm: the A32 instructions of ARMv7-A, with VFPv3, NEON and division where the
//! CPU has them.
//!
//! An i64 is any two registers, and a v128 a Q register as its two D registers. With no FPU the compiler
//! keeps floats in integer registers, and asks for no float operation. What is known about addresses is
//! carried from one lowering to the next, and forgotten at every label and call.

mod address;
mod atomic;
mod calls;
mod constants;
mod control;
mod cpu;
mod encoding;
mod float;
mod frame;
mod integer;
mod labels;
mod masm;
mod moves;
mod pairs;
mod registers;
mod simd;
mod stubs;
#[cfg(all(test, target_arch = "arm"))]
mod tests;

use std::ops::Range;

pub use cpu::ARCHITECTURE;

use crate::compiler::CodeBuffer;
use crate::isa::architecture::Extensions;
use crate::isa::pool::Pool;
use crate::vm::CodeSettings;
use encoding::{Cond, Field, Op};

const INSTRUCTION_BYTES: u32 = 4;

/// What an [`Assembler`] allocates, kept from one function to the next.
#[derive(Default)]
pub struct Buffers {
    labels: labels::Labels,
    pool: Pool,
    data: Vec<Range<u32>>,
    /// The instructions that set `sp` from the frame's size.
    sized: Vec<u32>,
}

impl Buffers {
    fn start_over(&mut self) {
        self.labels.start_over();
        self.pool.clear();
        self.data.clear();
        self.sized.clear();
    }
}

/// Writes one function, one adapter, or the stubs.
pub struct Assembler<'a> {
    code: CodeBuffer<'a>,
    extensions: Extensions,
    settings: CodeSettings,
    addresses: address::KnownAddresses,
    jumps: labels::LatestJumps,
    traps: control::TrapTails,
    frame: frame::Frame,
    /// Set once the pool has been out of the reach of the short form.
    has_far_pool: bool,
    buffers: Buffers,
}

impl<'a> Assembler<'a> {
    pub fn new(
        code: CodeBuffer<'a>,
        extensions: Extensions,
        settings: CodeSettings,
        mut buffers: Buffers,
    ) -> Self {
        buffers.start_over();
        let (addresses, jumps, traps, frame) = Default::default();
        Self {
            code,
            extensions,
            settings,
            addresses,
            jumps,
            traps,
            frame,
            has_far_pool: false,
            buffers,
        }
    }

    pub fn into_buffers(self) -> Buffers {
        self.buffers
    }

    #[inline]
    fn has(&self, extensions: Extensions) -> bool {
        self.extensions.has(extensions)
    }

    #[inline]
    fn offset(&self) -> u32 {
        self.code.offset() as u32
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit<F: Field>(&mut self, op: Op<F>, operands: F::Operand) {
        self.emit_if(Cond::ALWAYS, op, operands);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit_if<F: Field>(&mut self, cond: Cond, op: Op<F>, operands: F::Operand) {
        self.addresses.forget(F::written(operands));
        self.code.emit(op.encode(cond, operands).into(), INSTRUCTION_BYTES as usize);
    }

    fn finish(&mut self, slot_bytes: u32) -> bool {
        let frame_fits = self.finish_frame(slot_bytes);
        self.write_trap_tails();
        self.write_pool();
        // In code that has outgrown its space, even a branch may fall short.
        if self.code.size().is_err() || self.resolve_labels() && frame_fits {
            return true;
        }
        self.code.rewind(0);
        self.buffers.start_over();
        (self.addresses, self.jumps) = Default::default();
        false
    }
}
