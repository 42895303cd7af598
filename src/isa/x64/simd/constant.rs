//! Binary operations that take fewer instructions when their right operand is a constant.

use super::*;
use FloatLaneBinary::{Max, Min};
use Size::B8;

fn sign_bit(size: Size) -> u64 {
    1 << (lane_bits(size) - 1)
}

fn is_nan(width: Width, lane: u64) -> bool {
    match width {
        Width::W32 => f32::from_bits(lane as u32).is_nan(),
        Width::W64 => f64::from_bits(lane).is_nan(),
    }
}

/// Whether [`Assembler::binary_with_constant`] knows the operation.
pub fn has_shortcut(op: VectorBinary, bits: u128) -> bool {
    match op {
        VectorBinary::Swizzle
        | VectorBinary::Bitwise(Bitwise::AndNot)
        | VectorBinary::Int(LaneBinary::Mul, B8) => true,
        VectorBinary::IntCompare(IntCompare::LtU, size) => lanes(size, bits).all(|lane| lane != 0),
        VectorBinary::IntCompare(IntCompare::GtU, size) => lanes(size, !bits).all(|lane| lane != 0),
        VectorBinary::Float(op @ (Min | Max), width) => lanes(width.size(), bits)
            .all(|lane| !is_nan(width, lane) && (op, lane) != (Min, sign_bit(width.size()))),
        _ => false,
    }
}

impl Assembler<'_> {
    pub(super) fn binary_with_constant(
        &mut self,
        op: VectorBinary,
        dst: Fpr,
        src: Fpr,
        bits: u128,
        allocator: &mut impl Allocator<Self>,
    ) {
        match op {
            VectorBinary::Swizzle => self.swizzle_by_constant(bits.to_le_bytes(), dst, src),
            VectorBinary::Bitwise(_) => self.with_constant(PAND, dst, src, !bits),
            VectorBinary::Int(..) => self.multiply_by_constant(dst, src, bits, allocator),
            // A comparison that admits equality needs no inversion.
            VectorBinary::IntCompare(compare, size) => {
                let (compare, limit) = match compare {
                    IntCompare::LtU => (IntCompare::LeU, bits - splat_bits(size, 1)),
                    _ => (IntCompare::GeU, bits + splat_bits(size, 1)),
                };
                let limit = self.constant(limit);
                self.compare_lanes(compare, size, dst, src, limit);
            }
            VectorBinary::Float(op, width) => self.clamp(op, width, dst, src, bits),
            _ => unreachable!("{op:?} has no shortcut"),
        }
    }

    fn with_constant(&mut self, op: Opcode, dst: Fpr, lhs: Fpr, bits: u128) {
        let rhs = self.constant(bits);
        self.vector(op, dst, lhs, rhs);
    }

    /// Of the three products of halves, a factor below 2^32 needs two.
    fn multiply_by_constant(
        &mut self,
        dst: Fpr,
        src: Fpr,
        factor: u128,
        allocator: &mut impl Allocator<Self>,
    ) {
        let high = factor >> 32 & splat_bits(B8, u32::MAX.into());
        let temp = (high != 0).then(|| allocator.temp_fp(self));
        self.shift_lanes((Shift::RightUnsigned, B8), T, src, 32);
        self.with_constant(PMULUDQ, T, T, factor);
        if let Some(temp) = temp {
            self.with_constant(PMULUDQ, temp, src, high);
            self.vector(PADD.of(B8), T, T, temp);
        }
        self.shift_lanes((Shift::Left, B8), T, T, 32);
        self.with_constant(PMULUDQ, dst, src, factor);
        self.vector(PADD.of(B8), dst, dst, T);
    }

    /// With the limit on the left, the instruction passes on a NaN, and a zero that meets a zero.
    /// Adding -0 then changes nothing but to quiet the NaN. Adding +0 also makes a zero positive.
    fn clamp(&mut self, op: FloatLaneBinary, width: Width, dst: Fpr, src: Fpr, limit: u128) {
        let size = width.size();
        let addend = |lane| if (op, lane) == (Max, 0) { 0 } else { sign_bit(size) };
        let places = (0..).step_by(lane_bits(size) as usize);
        let addends = lanes(size, limit).zip(places).map(|(l, at)| u128::from(addend(l)) << at);
        self.load_vector_constant(T, limit);
        self.vector(if op == Min { MINP } else { MAXP }.of(width), T, T, src);
        self.with_constant(ADDP.of(width), dst, T, addends.sum());
    }
}
