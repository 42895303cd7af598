//! Conversions between integers and floats. The instructions are signed only, and converting to an
//! integer gives the least one for whatever is out of range.

use super::Assembler;
use super::encoding::{Cc, Opcode, Rm};
use super::float::{self, XORPS, scalar};
use super::integer::{CMP, OR, Unary};
use super::registers::{FP_SCRATCH, scratch};
use crate::compiler::*;
use crate::vm::TrapCode;

use Operand::{Immediate, Register};
use Width::{W32, W64};

const TWO_TO_THE_63: f64 = (1u64 << 63) as f64;

impl Assembler<'_> {
    pub(super) fn int_to_float(
        &mut self,
        Conversion { int, sign, float }: Conversion,
        dst: Fpr,
        src: Gpr,
    ) {
        let convert = |assembler: &mut Self, width, src: Gpr| {
            assembler.vector_mixed(scalar(0x2a, float).width(width), dst, dst, src.into());
        };
        // The conversion keeps the upper lanes, and would wait for them.
        self.vector(XORPS, dst, dst, dst);
        if sign == Sign::Signed {
            return convert(self, int, src);
        }
        convert(self, W64, src);
        if int == W64 {
            // Halve it, keeping the lost bit for the rounding, and double the result.
            self.test(W64, src);
            let done = self.skip_if(Cc::SIGN.negated());
            let scratch = scratch();
            self.shift_by(Shift::RightUnsigned, W64, *scratch, src, 1);
            let even = self.skip_if(Cc::BELOW.negated());
            self.alu(OR, W64, *scratch, Immediate(1));
            self.bind(even);
            convert(self, W64, *scratch);
            self.vector(scalar(float::ADD, float), dst, dst, dst);
            self.bind(done);
        }
    }

    pub(super) fn float_to_int(
        &mut self,
        conversion: Conversion,
        out_of_range: OutOfRange,
        dst: Gpr,
        src: Fpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        let Conversion { int, sign, float } = conversion;
        let done = self.truncate_if_ordinary(conversion, dst, src);
        if out_of_range == OutOfRange::Saturate {
            self.saturate(conversion, dst, src, done);
            return self.bind(done);
        }

        let invalid = allocator.trap(self, TrapCode::InvalidConversion);
        let overflow = allocator.trap(self, TrapCode::IntegerOverflow);
        self.compare_with(float, src, 0.0);
        self.jump_if(Cc::PARITY, invalid);
        if sign == Sign::Unsigned {
            self.jump(overflow);
        } else {
            // The least integer may be the true result. Only an f64 has room for a fraction there.
            self.jump_if(Cc::ABOVE, overflow);
            let least = -((1u64 << (int.bits() - 1)) as f64);
            let has_fraction = (int, float) == (W32, W64);
            self.compare_with(float, src, if has_fraction { least - 1.0 } else { least });
            self.jump_if(if has_fraction { Cc::BELOW_OR_EQUAL } else { Cc::BELOW }, overflow);
        }
        self.bind(done);
    }

    /// Jumps to the label that it returns if the result is surely right. Otherwise the float is a
    /// NaN, out of range, or, for a signed conversion, about the least integer.
    fn truncate_if_ordinary(
        &mut self,
        Conversion { int, sign, float }: Conversion,
        dst: Gpr,
        src: Fpr,
    ) -> Label {
        let truncate = |width| scalar(0x2c, float).width(width);
        if sign == Sign::Signed {
            self.vector_unary(truncate(int), dst.0, src);
            self.alu(CMP, int, dst, Immediate(1));
            return self.skip_if(Cc::OVERFLOW.negated());
        }
        self.vector_unary(truncate(W64), dst.0, src);
        if int == W32 {
            let scratch = scratch();
            self.mov(W32, *scratch, dst);
            self.alu(CMP, W64, dst, Register(*scratch));
            return self.skip_if(Cc::EQUAL);
        }
        self.test(W64, dst);
        let done = self.skip_if(Cc::SIGN.negated());
        // From 2^63 up, the difference from it is in range. Anything else makes it negative.
        let top = self.float_constant(float, TWO_TO_THE_63);
        self.vector(scalar(float::SUB, float), FP_SCRATCH, src, top);
        self.vector_unary(truncate(W64), dst.0, FP_SCRATCH);
        // `btc dst, 63`
        self.op(Opcode::escaped(0xba).wide(), 7, dst);
        self.byte(63);
        self.jump_if(Cc::BELOW.negated(), done.near());
        done
    }

    /// The greatest integer of either sign is the complement of the least.
    fn saturate(
        &mut self,
        Conversion { int, sign, float }: Conversion,
        dst: Gpr,
        src: Fpr,
        done: Label,
    ) {
        if sign == Sign::Unsigned {
            self.load_immediate(dst, 0);
        }
        self.compare_with(float, src, 0.0);
        if sign == Sign::Signed {
            let ordered = self.skip_if(Cc::PARITY.negated());
            self.load_immediate(dst, 0);
            self.jump(done.near());
            self.bind(ordered);
        }
        self.jump_if(Cc::BELOW_OR_EQUAL, done.near());
        self.unary(Unary::Not, int, dst);
    }

    fn compare_with(&mut self, width: Width, lhs: Fpr, rhs: f64) {
        let rhs = self.float_constant(width, rhs);
        self.ucomis(width, lhs, rhs);
    }

    fn float_constant(&mut self, width: Width, value: f64) -> Rm {
        self.constant(if width == W32 {
            (value as f32).to_bits().into()
        } else {
            value.to_bits().into()
        })
    }
}
