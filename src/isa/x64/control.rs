//! Conditions, and what depends on them: branches, `select` and jump tables.

use super::Assembler;
use super::encoding::{Cc, Opcode, Rm};
use super::float::scalar;
use super::integer::{ADD, CMP};
use super::registers::{FP_SCRATCH, scratch};
use crate::compiler::*;
use crate::vm::ValueKind;

use Width::{W32, W64};

/// The no-op of each length that Intel's manual recommends.
pub const NOPS: [u64; 9] = [
    0,
    0x90,
    0x9066,
    0x001f0f,
    0x00401f0f,
    0x0000441f0f,
    0x0000441f0f66,
    0x00000000801f0f,
    0x0000000000841f0f,
];

const TEST: Opcode = Opcode::primary(0x85);
pub const JUMP_INDIRECT: (Opcode, u8) = (Opcode::primary(0xff), 4);

#[inline(always)]
fn condition_code(compare: IntCompare) -> Cc {
    match compare {
        IntCompare::Eq => Cc::EQUAL,
        IntCompare::Ne => Cc::NOT_EQUAL,
        IntCompare::LtS => Cc::LESS,
        IntCompare::GeS => Cc::GREATER_OR_EQUAL,
        IntCompare::GtS => Cc::GREATER,
        IntCompare::LeS => Cc::LESS_OR_EQUAL,
        IntCompare::LtU => Cc::BELOW,
        IntCompare::GeU => Cc::ABOVE_OR_EQUAL,
        IntCompare::GtU => Cc::ABOVE,
        IntCompare::LeU => Cc::BELOW_OR_EQUAL,
    }
}

/// A loop runs fastest from the fewest lines of the instruction cache.
pub const CACHE_LINE: usize = 64;
/// In a longer loop, one more line matters less than the padding.
const TIGHT_LOOP_LINES: usize = 2;
const BYTES_PER_INSTRUCTION: usize = 3;

/// An instruction that ends at `end` has set the zero and sign flags by its result.
#[derive(Clone, Copy, PartialEq)]
pub struct Flags {
    pub end: u32,
    pub register: Gpr,
    pub width: Width,
}

impl Assembler<'_> {
    #[inline(always)]
    pub(super) fn test(&mut self, width: Width, value: Gpr) {
        self.emit(TEST.width(width), value.0, value);
    }

    /// Sets the flags, and returns the code that stands for the condition.
    fn evaluate(&mut self, condition: Condition) -> Cc {
        match condition {
            Condition::Int { compare, width, lhs, rhs } => match lhs {
                Operand::Register(lhs) => self.compare(compare, width, lhs, rhs),
                Operand::Memory(lhs) => {
                    self.alu_on_memory(CMP, width, lhs, rhs);
                    condition_code(compare)
                }
                Operand::Immediate(_) => unreachable!("the left side is no immediate"),
            },
            Condition::Mask { is_zero, width, lhs, rhs } => {
                self.test_mask(width, lhs, rhs);
                Cc::NOT_EQUAL.negated_if(is_zero)
            }
            Condition::Float { compare, holds, width, lhs, rhs } => {
                self.evaluate_floats(compare, width, lhs, rhs).negated_if(!holds)
            }
            Condition::Pair { .. } => unreachable!("an i64 is in one register"),
            Condition::Lanes { test, holds, value } => {
                self.test_lanes(test, value.fp()).negated_if(!holds)
            }
        }
    }

    #[inline(always)]
    fn compare(&mut self, compare: IntCompare, width: Width, lhs: Gpr, rhs: Operand) -> Cc {
        if !matches!(rhs, Operand::Immediate(0)) {
            self.alu(CMP, width, lhs, rhs);
            return condition_code(compare);
        }
        if self.flags == Some(Flags { end: self.offset(), register: lhs, width }) {
            match compare {
                IntCompare::Eq | IntCompare::Ne => return condition_code(compare),
                IntCompare::LtS => return Cc::SIGN,
                IntCompare::GeS => return Cc::SIGN.negated(),
                _ => {}
            }
        }
        // `test` sets the flags as a comparison with zero does.
        self.test(width, lhs);
        condition_code(compare)
    }

    fn test_mask(&mut self, width: Width, value: Gpr, mask: Operand) {
        match mask {
            Operand::Register(mask) => self.emit(TEST.width(width), mask.0, value),
            Operand::Memory(mask) => self.op(TEST.width(width), value.0, mask),
            Operand::Immediate(mask) => {
                let (size, bytes) = if mask as u32 <= 0xff {
                    (Size::B1, Size::B1)
                } else {
                    (width.size(), Size::B4)
                };
                self.op(Opcode::primary(0xf7).size(size), 0, value);
                self.immediate(mask, bytes);
            }
        }
    }

    /// An unordered comparison sets the carry flag, so "above" is false for a NaN. No one code means
    /// "equal and ordered", but the all-ones result of `cmpeq` is itself a NaN.
    fn evaluate_floats(&mut self, compare: FloatCompare, width: Width, lhs: Fpr, rhs: Fpr) -> Cc {
        if compare == FloatCompare::Eq {
            self.vector(scalar(0xc2, width), FP_SCRATCH, lhs, rhs);
            self.vector_immediate(0);
            self.ucomis(width, FP_SCRATCH, FP_SCRATCH.into());
            return Cc::PARITY;
        }
        self.ucomis(width, rhs, lhs.into());
        if compare == FloatCompare::Lt { Cc::ABOVE } else { Cc::ABOVE_OR_EQUAL }
    }

    pub(super) fn branch(&mut self, condition: Condition, to: Destination) {
        let cc = match condition {
            Condition::Int { compare, width, lhs: Operand::Register(lhs), rhs } => {
                self.compare(compare, width, lhs, rhs)
            }
            _ => self.evaluate(condition),
        };
        self.emit_jump_if(cc, to);
    }

    pub(super) fn set_if(&mut self, dst: Gpr, condition: Condition) {
        let reads_dst = match condition {
            Condition::Lanes { .. } | Condition::Pair { .. } => false,
            Condition::Int { lhs, rhs, .. } => lhs.reads(dst) || rhs.reads(dst),
            Condition::Mask { lhs, rhs, .. } => lhs == dst || rhs.reads(dst),
            Condition::Float { .. } => false,
        };
        if reads_dst {
            let cc = self.evaluate(condition);
            return self.set_flag(cc, dst);
        }
        // Clearing it first keeps the extension off the path from the operands to the result.
        self.load_immediate(dst, 0);
        let cc = self.evaluate(condition);
        self.emit(Opcode::escaped(0x90 | cc.0).bytewise(), 0, dst);
    }

    pub(super) fn set_flag(&mut self, cc: Cc, dst: Gpr) {
        self.emit(Opcode::escaped(0x90 | cc.0).bytewise(), 0, dst);
        self.extend(dst, dst, Size::B1, Sign::Unsigned, W32);
    }

    pub(super) fn cmov(&mut self, cc: Cc, width: Width, dst: Gpr, src: impl Into<Rm>) {
        self.emit(Opcode::escaped(0x40 | cc.0).width(width), dst.0, src);
    }

    pub(super) fn select(
        &mut self,
        (dst, kind): (LiftoffRegister, ValueKind),
        condition: Condition,
        [if_true, if_false]: [LiftoffRegister; 2],
    ) {
        if let Condition::Float { compare, holds, width, lhs, rhs } = condition
            && kind == width.float()
        {
            let choices = if holds { [if_true, if_false] } else { [if_false, if_true] };
            if self.select_floats(compare, width, dst.fp(), [lhs, rhs], choices.map(|c| c.fp())) {
                return;
            }
        }
        let cc = self.evaluate(condition);
        let (cc, first, second) = if dst == if_true {
            (cc.negated(), if_true, if_false)
        } else {
            (cc, if_false, if_true)
        };
        self.move_register(dst, first);
        if dst.is(RegClass::Gp) {
            self.cmov(cc, W64, dst.gp(), second.gp());
        } else {
            let done = self.skip_if(cc.negated());
            self.move_register(dst, second);
            self.bind(done);
        }
    }

    /// The table follows the jump, and holds each target's distance from the table.
    pub(super) fn jump_table(&mut self, index: Gpr, temp: Gpr, targets: &[Label]) {
        let table = self.new_label();
        let scratch = scratch();
        self.lea(W64, *scratch, Rm::Label(table));
        let entry = Address::new(*scratch, 0).indexed(index, W32, Size::B4);
        self.extend(temp, entry, Size::B4, Sign::Signed, W64);
        self.alu(ADD, W64, temp, Operand::Register(*scratch));
        self.op(JUMP_INDIRECT.0, JUMP_INDIRECT.1, temp);
        // The `int3` keeps the processor from decoding the table as it runs ahead.
        self.byte(0xcc);
        self.align_data(4);
        self.bind(table);
        let start = self.offset();
        for &target in targets {
            self.immediate(0, Size::B4);
            self.refer_from(start, target);
        }
        self.buffers.data.push(start..self.offset());
    }

    pub(super) fn align_loop(&mut self, instructions: u32) {
        let (start, bytes) =
            (self.offset() as usize, instructions as usize * BYTES_PER_INSTRUCTION);
        let aligned = start.next_multiple_of(CODE_ALIGNMENT);
        let lines = |start: usize| (start % CACHE_LINE + bytes).div_ceil(CACHE_LINE);
        let saves_a_line = lines(0) <= TIGHT_LOOP_LINES && lines(aligned) > lines(0);
        let head = if saves_a_line { start.next_multiple_of(CACHE_LINE) } else { aligned };
        for rest in (1..=head - start).rev().step_by(8) {
            self.code.emit(NOPS[rest.min(8)], rest.min(8));
        }
    }
}
