//! Shifts. Bytes have none of their own, and lanes of eight bytes no signed one.
//!
//! Bytes shift as words, with a mask for the bits that cross. A signed shift is an unsigned one,
//! then `(x ^ sign) - sign` with the sign bit where it has landed.

use super::*;
use crate::isa::x64::registers::scratch;
use Size::{B1, B2, B8};

/// The shift that the CPU has in place of `op`, and whether the sign is still to be extended.
fn available((op, size): (Shift, Size)) -> ((Shift, Size), bool) {
    let lacks_sign = op == Shift::RightSigned && matches!(size, B1 | B8);
    ((if lacks_sign { Shift::RightUnsigned } else { op }, size.max(B2)), lacks_sign)
}

impl Assembler<'_> {
    /// One instruction, which must exist.
    pub(super) fn shift_lanes(&mut self, (op, size): (Shift, Size), dst: Fpr, src: Fpr, count: u8) {
        let (_, (opcode, number)) = pshift(op, size);
        if self.is_v3() {
            self.vex(opcode, number, dst.0, src.into());
        } else {
            self.move_float(dst, src);
            self.op(opcode, number, Rm::from(dst));
        }
        self.byte(count);
    }

    pub(super) fn shift_by_constant(
        &mut self,
        (op, size): (Shift, Size),
        dst: Fpr,
        src: Fpr,
        count: u8,
    ) {
        if (op, count) == (Shift::Left, 1) {
            return self.vector(PADD.of(size), dst, src, src);
        }
        let (shift, lacks_sign) = available((op, size));
        self.shift_lanes(shift, dst, src, count);
        if size == B1 {
            let kept = if op == Shift::Left { 0xff << count } else { 0xff >> count };
            self.with_lanes(PAND, dst, dst, (B1, kept));
        }
        if lacks_sign {
            let sign = self.lanes_of(size, 1 << (8 * size.bytes() - 1) >> count);
            self.extend_shifted_sign(size, dst, sign);
        }
    }

    /// To the left. By whole bytes, it is a shuffle.
    pub(super) fn rotate_lanes(&mut self, size: Size, dst: Fpr, src: Fpr, count: u8) {
        if count.is_multiple_of(8) {
            let within = size.bytes() as u8 - 1;
            let source = |byte: u8| byte & !within | byte.wrapping_sub(count / 8) & within;
            return self.permute(std::array::from_fn(|byte| source(byte as u8)), dst, src);
        }
        self.shift_lanes((Shift::RightUnsigned, size), T, src, lane_bits(size) as u8 - count);
        self.shift_by_constant((Shift::Left, size), dst, src, count);
        self.vector(POR, dst, dst, T);
    }

    pub(super) fn shift_by_register(
        &mut self,
        (op, size): (Shift, Size),
        dst: Fpr,
        mut src: Fpr,
        count: Gpr,
        allocator: &mut impl Allocator<Self>,
    ) {
        let ((shift, shifted_size), lacks_sign) = available((op, size));
        let mask = (lacks_sign || size == B1).then(|| allocator.temp_fp(self));
        let limit = Operand::Immediate(8 * size.bytes() as i32 - 1);
        let scratch = scratch();
        self.int_binary(IntBinary::And, Width::W32, *scratch, count, limit);
        self.float_from_bits(Width::W32, T, *scratch);
        let (instruction, _) = pshift(shift, shifted_size);
        let Some(mask) = mask else { return self.vector(instruction, dst, src, T) };

        // For bytes the mask is `0xff >> count`, and otherwise the sign bit.
        self.load_vector_constant(
            mask,
            splat_bits(shifted_size, if size == B1 { 0xff } else { 1 << 63 }),
        );
        self.vector(pshift(Shift::RightUnsigned, shifted_size).0, mask, mask, T);
        if size == B1 {
            self.vector(PACK.of(Sign::Unsigned, B1), mask, mask, mask);
        }
        if op == Shift::Left {
            self.vector(PAND, dst, src, mask);
            src = dst;
        }
        self.vector(instruction, dst, src, T);
        if size == B1 && op != Shift::Left {
            self.vector(PAND, dst, dst, mask);
        }
        if lacks_sign {
            if size == B1 {
                // Its average with zero, rounded up, is its top bit.
                self.with_lanes(PAVG.of(B1), mask, mask, ZEROS);
            }
            self.extend_shifted_sign(size, dst, mask.into());
        }
    }

    fn extend_shifted_sign(&mut self, size: Size, value: Fpr, sign: Rm) {
        self.vector(PXOR, value, value, sign);
        self.vector(PSUB.of(size), value, value, sign);
    }
}
