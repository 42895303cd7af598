//! The RISC-V back end: RV64GC, and V, Zba, Zbb, Zbs, Zicond and Zfa where the CPU has them.
//!
//! An i32 in a register is always sign-extended, and an f32 NaN-boxed. Two facts about the machine
//! are carried from one lowering to the next, the last computed address and the vector
//! configuration; both are forgotten at every label and call.

mod address;
mod atomic;
mod bit_count;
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
mod rvv;
mod simd;
mod stubs;

use std::ops::Range;

pub use cpu::ARCHITECTURE;

use crate::compiler::{CodeBuffer, RegisterModel, Width};
use crate::isa::architecture::Extensions;
use crate::isa::pool::Pool;
use crate::vm::CodeSettings;
use address::KnownAddress;
use encoding::Instruction;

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
    registers: &'static RegisterModel,
    labels: labels::Labels,
    frame: frame::Frame,
    pool: Pool,
    data: Vec<Range<u32>>,
    helpers: Vec<pairs::Helper>,
    address: KnownAddress,
    /// How far past `address` an access has reached without a fault.
    accessed_up_to: i32,
    /// The integer registers written since `address` was computed.
    written: u32,
    vector: rvv::VectorState,
}

impl<'a> Assembler<'a> {
    pub fn new(
        code: CodeBuffer<'a>,
        extensions: Extensions,
        settings: CodeSettings,
        Buffers { mut labels, mut frame, mut pool, mut data }: Buffers,
    ) -> Self {
        labels.clear();
        frame.clear();
        pool.clear();
        data.clear();
        Self {
            code,
            extensions,
            settings,
            registers: registers::register_model(extensions),
            labels,
            frame,
            pool,
            data,
            helpers: Vec::new(),
            address: KnownAddress::NONE,
            accessed_up_to: i32::MIN,
            written: !0,
            vector: rvv::VectorState::default(),
        }
    }

    pub fn into_buffers(self) -> Buffers {
        let Self { labels, frame, pool, data, .. } = self;
        Buffers { labels, frame, pool, data }
    }

    #[inline]
    fn has(&self, extensions: Extensions) -> bool {
        self.extensions.has(extensions)
    }

    #[inline]
    fn offset(&self) -> u32 {
        self.code.offset() as u32
    }

    /// Emits an instruction, in two bytes if it can be.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit<I: Instruction>(&mut self, instruction: I, operands: I::Operands) {
        let numbers = I::numbers(operands);
        self.written |= I::written(numbers);
        let (bits, length) = match instruction.compress(numbers) {
            Some(short) => (short.into(), 2),
            None => (instruction.encode(numbers), 4),
        };
        self.code.emit(bits.into(), length);
    }

    /// Emits an instruction in four bytes: it will be patched, or it has no shorter form.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit_long<I: Instruction>(&mut self, instruction: I, operands: I::Operands) {
        let numbers = I::numbers(operands);
        self.written |= I::written(numbers);
        self.code.emit(instruction.encode(numbers).into(), 4);
    }

    #[inline(always)]
    fn forget_machine_state(&mut self) {
        self.written = !0;
        self.vector = rvv::VectorState::default();
    }

    fn finish(&mut self, slot_bytes: u32) -> bool {
        let frame_fits = self.finish_frame(slot_bytes);
        self.write_helpers();
        self.write_pool();
        if self.resolve_labels() && frame_fits {
            return true;
        }
        self.code.rewind(0);
        self.labels.start_over();
        self.pool.clear();
        self.data.clear();
        self.forget_machine_state();
        false
    }
}

/// The first choice for 32 bits, and the second for 64.
#[inline(always)]
fn by_width<T>(width: Width, narrow: T, wide: T) -> T {
    match width {
        Width::W32 => narrow,
        Width::W64 => wide,
    }
}
