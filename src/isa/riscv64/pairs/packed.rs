//! Integer operations on all lanes of a half at once.
//!
//! Carries must not cross from lane to lane, so the lanes' top bits are set aside and put back.

use super::halves::{half, lane_bits, lanes_per_half, same_half};
use super::{MASK, SPARE, X, Y};
use crate::compiler::simd::{Bitwise, LaneBinary};
use crate::compiler::{
    Gpr, IntCompare, LaneTest, LiftoffRegister, Operand, Shift, Sign, Size, Width,
};
use crate::isa::riscv64::Assembler;
use crate::isa::riscv64::encoding::*;
use crate::isa::riscv64::registers::ZERO;

/// The top bit of each lane.
const TOP: Gpr = MASK;
/// All the other bits.
const REST: Gpr = SPARE;

impl Assembler<'_> {
    fn load_top(&mut self, size: Size) {
        self.load_lanes(TOP, size, 1 << (lane_bits(size) - 1));
    }

    /// Lanes as wide as a register need no masks.
    fn load_masks(&mut self, size: Size) {
        if size != Size::B8 {
            self.load_top(size);
            self.emit(XORI, (REST, TOP, -1));
        }
    }

    pub(super) fn packed_not(&mut self, dst: LiftoffRegister, src: LiftoffRegister) {
        self.by_gp_halves(dst, [src], |asm, dst, [a]| asm.emit(XORI, (dst, a, -1)));
    }

    pub(super) fn packed_bitwise(
        &mut self,
        op: Bitwise,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        self.by_gp_halves(dst, sources, |asm, dst, [a, b]| match op {
            Bitwise::And => asm.emit(AND, (dst, a, b)),
            Bitwise::Or => asm.emit(OR, (dst, a, b)),
            Bitwise::Xor => asm.emit(XOR, (dst, a, b)),
            Bitwise::AndNot => {
                asm.emit(XORI, (X, b, -1));
                asm.emit(AND, (dst, a, X));
            }
        });
    }

    pub(super) fn packed_select(&mut self, dst: LiftoffRegister, sources: [LiftoffRegister; 3]) {
        self.by_gp_halves(dst, sources, |asm, dst, [a, b, mask]| asm.blend_half(dst, mask, [a, b]));
    }

    /// Takes the bits that are set in `mask` from `yes`. Only `yes` may be `Y`.
    fn blend_half(&mut self, dst: Gpr, mask: Gpr, [yes, no]: [Gpr; 2]) {
        self.emit(XOR, (Y, yes, no));
        self.emit(AND, (Y, Y, mask));
        self.emit(XOR, (dst, no, Y));
    }

    pub(super) fn packed_add(
        &mut self,
        size: Size,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        self.load_masks(size);
        self.by_gp_halves(dst, sources, |asm, dst, halves| asm.add_half(size, dst, halves));
    }

    fn add_half(&mut self, size: Size, dst: Gpr, [a, b]: [Gpr; 2]) {
        if size == Size::B8 {
            return self.emit(ADD, (dst, a, b));
        }
        self.emit(AND, (X, a, REST));
        self.emit(AND, (Y, b, REST));
        self.emit(ADD, (X, X, Y));
        self.emit(XOR, (Y, a, b));
        self.emit(AND, (Y, Y, TOP));
        self.emit(XOR, (dst, X, Y));
    }

    pub(super) fn packed_sub(
        &mut self,
        size: Size,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        self.load_masks(size);
        self.by_gp_halves(dst, sources, |asm, dst, halves| asm.sub_half(size, dst, halves));
    }

    pub(super) fn packed_neg(&mut self, size: Size, dst: LiftoffRegister, src: LiftoffRegister) {
        self.load_masks(size);
        self.by_gp_halves(dst, [src], |asm, dst, [a]| asm.sub_half(size, dst, [ZERO, a]));
    }

    /// Each lane borrows from its own top bit.
    fn sub_half(&mut self, size: Size, dst: Gpr, [a, b]: [Gpr; 2]) {
        if size == Size::B8 {
            return self.emit(SUB, (dst, a, b));
        }
        self.emit(OR, (X, a, TOP));
        self.emit(AND, (Y, b, REST));
        self.emit(SUB, (X, X, Y));
        self.emit(XOR, (Y, a, b));
        self.emit(AND, (Y, Y, TOP));
        self.emit(XOR, (Y, Y, TOP));
        self.emit(XOR, (dst, X, Y));
    }

    /// `(a | b) - ((a ^ b) >> 1)`
    pub(super) fn packed_average(
        &mut self,
        size: Size,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        self.load_masks(size);
        self.by_gp_halves(dst, sources, |asm, dst, [a, b]| {
            asm.emit(XOR, (X, a, b));
            asm.emit(SRLI, (X, X, 1));
            asm.emit(AND, (X, X, REST));
            asm.emit(OR, (dst, a, b));
            asm.emit(SUB, (dst, dst, X));
        });
    }

    /// Fills each lane with its top bit, and leaves that bit at the bottom of the lane in `Y`.
    fn spread_top(&mut self, size: Size, dst: Gpr, src: Gpr) {
        self.emit(AND, (X, src, TOP));
        self.emit(SRLI, (Y, X, lane_bits(size) - 1));
        self.emit(SLLI, (X, X, 1));
        self.emit(SUB, (dst, X, Y));
    }

    /// Inverting a negative lane clears its top bit, so adding one carries no further.
    pub(super) fn packed_abs(&mut self, size: Size, dst: LiftoffRegister, src: LiftoffRegister) {
        if size == Size::B8 {
            return self.by_gp_halves(dst, [src], |asm, dst, [a]| {
                asm.emit(SRAI, (X, a, 63));
                asm.emit(XOR, (dst, a, X));
                asm.emit(SUB, (dst, dst, X));
            });
        }
        self.load_top(size);
        self.by_gp_halves(dst, [src], |asm, dst, [a]| {
            asm.spread_top(size, X, a);
            asm.emit(XOR, (dst, a, X));
            asm.emit(ADD, (dst, dst, Y));
        });
    }

    /// Sets the top bit of each lane of `X` in which `a` is not zero.
    fn mark_nonzero(&mut self, a: Gpr) {
        self.emit(AND, (Y, a, REST));
        self.emit(ADD, (Y, Y, REST));
        self.emit(OR, (X, a, Y));
    }

    /// Sets the lanes in which `a < b` to all ones, and the others to zero. Unsigned, those are the
    /// lanes in which `!a + b` carries: where the average of the two has its top bit set.
    fn less_half(&mut self, sign: Sign, size: Size, dst: Gpr, [a, b]: [Gpr; 2]) {
        if size == Size::B8 {
            self.emit(SLT, (X, a, b));
            return self.emit(SUB, (dst, ZERO, X));
        }
        self.emit(XOR, (X, a, b));
        self.emit(AND, (Y, X, b));
        self.emit(XORI, (X, X, -1));
        self.emit(SRLI, (X, X, 1));
        self.emit(AND, (X, X, REST));
        self.emit(ADD, (X, X, Y));
        if sign == Sign::Signed {
            // The order is the opposite wherever the top bits differ.
            self.emit(XOR, (X, X, a));
            self.emit(XOR, (X, X, b));
        }
        self.spread_top(size, dst, X);
    }

    fn differ_half(&mut self, size: Size, dst: Gpr, [a, b]: [Gpr; 2]) {
        self.emit(XOR, (X, a, b));
        if size == Size::B8 {
            self.emit(SLTU, (X, ZERO, X));
            self.emit(SUB, (dst, ZERO, X));
        } else {
            self.mark_nonzero(X);
            self.spread_top(size, dst, X);
        }
    }

    pub(super) fn packed_compare(
        &mut self,
        compare: IntCompare,
        size: Size,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        use IntCompare::*;
        self.load_masks(size);
        self.by_gp_halves(dst, sources, |asm, dst, [a, b]| {
            match compare {
                Ne | Eq => asm.differ_half(size, dst, [a, b]),
                LtS | GeS => asm.less_half(Sign::Signed, size, dst, [a, b]),
                GtS | LeS => asm.less_half(Sign::Signed, size, dst, [b, a]),
                LtU | GeU => asm.less_half(Sign::Unsigned, size, dst, [a, b]),
                GtU | LeU => asm.less_half(Sign::Unsigned, size, dst, [b, a]),
            }
            if matches!(compare, Eq | GeS | LeS | GeU | LeU) {
                asm.emit(XORI, (dst, dst, -1));
            }
        });
    }

    /// A minimum or a maximum.
    pub(super) fn packed_extremum(
        &mut self,
        (op, sign): (LaneBinary, Sign),
        size: Size,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        self.load_masks(size);
        self.by_gp_halves(dst, sources, |asm, dst, [a, b]| {
            asm.less_half(sign, size, X, [a, b]);
            asm.blend_half(dst, X, if op == LaneBinary::Min(sign) { [a, b] } else { [b, a] });
        });
    }

    /// A saturating addition or subtraction. In a helper only.
    pub(super) fn packed_saturating(
        &mut self,
        op: LaneBinary,
        size: Size,
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        self.load_masks(size);
        self.by_gp_halves(dst, sources, |asm, result, [a, b]| match op {
            LaneBinary::AddSaturating(Sign::Signed) => {
                asm.add_half(size, result, [a, b]);
                asm.emit(XOR, (Y, b, result));
                asm.saturate_signed(size, result, a);
            }
            LaneBinary::AddSaturating(Sign::Unsigned) => {
                asm.add_half(size, result, [a, b]);
                asm.less_half(Sign::Unsigned, size, X, [result, a]);
                asm.emit(OR, (result, result, X));
            }
            LaneBinary::SubSaturating(Sign::Signed) => {
                asm.sub_half(size, result, [a, b]);
                asm.emit(XOR, (Y, a, b));
                asm.saturate_signed(size, result, a);
            }
            _ => {
                asm.sub_half(size, result, [a, b]);
                asm.less_half(Sign::Unsigned, size, X, [a, b]);
                asm.blend_half(result, X, [ZERO, result]);
            }
        });
    }

    /// A lane has overflowed if its sign is not that of `a` and its top bit in `Y` is set. It then
    /// takes the limit on `a`'s side.
    fn saturate_signed(&mut self, size: Size, result: Gpr, a: Gpr) {
        self.emit(XOR, (X, a, result));
        self.emit(AND, (X, X, Y));
        self.spread_top(size, X, X);
        self.emit(AND, (Y, a, TOP));
        self.emit(SRLI, (Y, Y, lane_bits(size) - 1));
        self.emit(ADD, (Y, Y, REST));
        self.blend_half(result, X, [Y, result]);
    }

    /// Adds neighbouring bits, then pairs, then nibbles.
    pub(super) fn packed_count_ones(&mut self, dst: LiftoffRegister, src: LiftoffRegister) {
        for (sums, bits, mask) in [(src, 1, 0x55), (dst, 2, 0x33), (dst, 4, 0x0f)] {
            self.load_lanes(MASK, Size::B1, mask);
            self.by_gp_halves(dst, [sums], |asm, dst, [a]| {
                asm.emit(SRLI, (X, a, bits));
                asm.emit(AND, (X, X, MASK));
                asm.emit(AND, (dst, a, MASK));
                asm.emit(ADD, (dst, dst, X));
            });
        }
    }

    /// Shifts whole halves, and masks out the bits that cross into another lane.
    pub(in super::super) fn pair_shift(
        &mut self,
        (op, size): (Shift, Size),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        count: Operand,
    ) {
        let shift =
            |asm: &mut Self, op, dst, value, count| asm.shift(op, Width::W64, dst, value, count);
        if size == Size::B8 {
            let reads = match count {
                Operand::Register(count) => same_half([src]).map(|reads| reads | count.into()),
                _ => same_half([src]),
            };
            return self.by_halves(dst, reads, |asm, dst, index| {
                shift(asm, op, dst.gp(), half(src, index).gp(), count);
            });
        }
        let (kept, count) = (SPARE, self.load_kept_bits(op, size, count));
        self.by_gp_halves(dst, [src], |asm, dst, [a]| {
            if op == Shift::Left {
                asm.emit(AND, (dst, a, kept));
                return shift(asm, op, dst, dst, count);
            }
            if op == Shift::RightSigned {
                asm.emit(AND, (X, a, TOP));
            }
            shift(asm, Shift::RightUnsigned, dst, a, count);
            asm.emit(AND, (dst, dst, kept));
            if op == Shift::RightSigned {
                // The copies of the signs are `2 * (signs - (signs >> count))`.
                asm.emit(ADD, (dst, dst, X));
                asm.emit(ADD, (dst, dst, X));
                shift(asm, Shift::RightUnsigned, X, X, count);
                asm.emit(SLLI, (X, X, 1));
                asm.emit(SUB, (dst, dst, X));
            }
        });
    }

    /// Puts in `SPARE` all but the top `count` bits of each lane, and returns the reduced count.
    fn load_kept_bits(&mut self, op: Shift, size: Size, count: Operand) -> Operand {
        let bits = lane_bits(size);
        if let Operand::Immediate(constant) = count {
            if op == Shift::RightSigned {
                self.load_top(size);
            }
            self.load_lanes(SPARE, size, (1 << (bits - constant)) - 1);
            return count;
        }
        let count = self.in_register(count, Width::W32, Y);
        self.emit(ANDI, (Y, count, bits - 1));
        self.load_top(size);
        self.emit(SRL, (SPARE, TOP, Y));
        self.emit(SLLI, (SPARE, SPARE, 1));
        self.emit(SRLI, (X, TOP, bits - 1));
        self.emit(SUB, (SPARE, SPARE, X));
        Operand::Register(Y)
    }

    /// `dst` is zero unless the test holds. For `all_true` it is then 1.
    pub(in super::super) fn pair_test(&mut self, test: LaneTest, dst: Gpr, [low, high]: [Gpr; 2]) {
        match test {
            LaneTest::AnyTrue => self.emit(OR, (dst, low, high)),
            LaneTest::AllTrue(Size::B8) => {
                self.emit(SLTU, (X, ZERO, low));
                self.emit(SLTU, (Y, ZERO, high));
                self.emit(AND, (dst, X, Y));
            }
            LaneTest::AllTrue(size) => {
                self.load_masks(size);
                self.mark_nonzero(low);
                self.emit(AND, (TOP, TOP, X));
                self.mark_nonzero(high);
                self.emit(AND, (X, X, TOP));
                self.emit(OR, (X, X, REST));
                self.emit(ADDI, (X, X, 1));
                self.emit(SLTIU, (dst, X, 1));
            }
        }
    }

    /// One multiplication moves the top bit of every lane up to the top of the word.
    pub(in super::super) fn packed_bitmask(&mut self, size: Size, dst: Gpr, [low, high]: [Gpr; 2]) {
        let lanes = lanes_per_half(size) as i32;
        if size != Size::B8 {
            self.load_top(size);
            self.load_immediate(SPARE, (0..lanes).map(|k| 1 << (k * (lane_bits(size) - 1))).sum());
        }
        for (mask, mut gathered) in [(X, low), (Y, high)] {
            if size != Size::B8 {
                self.emit(AND, (mask, gathered, TOP));
                self.emit(MUL, (mask, mask, SPARE));
                gathered = mask;
            }
            self.emit(SRLI, (mask, gathered, 64 - lanes));
        }
        self.emit(SLLI, (Y, Y, lanes));
        self.emit(ADD, (dst, X, Y));
    }
}
