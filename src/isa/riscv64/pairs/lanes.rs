//! Operations that move lanes without changing them.

use super::halves::{half, lane_bits, locate, same_half};
use super::{MASK, X, Y};
use crate::compiler::simd::Shape;
use crate::compiler::{Address, Gpr, LiftoffRegister, RegClass, RegList, Sign, Size, Width};
use crate::isa::riscv64::Assembler;
use crate::isa::riscv64::encoding::*;
use crate::isa::riscv64::registers::{SP, ZERO};
use crate::vm::ValueKind;

/// Splits the lanes of one half of a shuffle into runs of bytes that are neighbours in one register.
fn runs(lanes: &[u8]) -> impl Iterator<Item = &[u8]> {
    lanes.chunk_by(|&lane, &next| next == lane + 1 && next % 8 != 0)
}

pub fn moves_whole_halves(lanes: [u8; 16]) -> bool {
    lanes.chunks(8).all(|lanes| runs(lanes).count() == 1)
}

impl Assembler<'_> {
    pub(in super::super) fn pair_constant(&mut self, dst: LiftoffRegister, bits: u128) {
        let [low, high] = [bits as i64, (bits >> 64) as i64];
        let kind = if dst.is(RegClass::GpPair) { ValueKind::I64 } else { ValueKind::F64 };
        self.load_constant(dst.low(), low, kind);
        if high == low {
            self.move_register(dst.high(), dst.low());
        } else {
            self.load_constant(dst.high(), high, kind);
        }
    }

    /// An integer register with the bits of a scalar of less than eight bytes.
    fn scalar_bits(&mut self, scalar: LiftoffRegister) -> Gpr {
        if scalar.is(RegClass::Gp) {
            return scalar.gp();
        }
        self.emit(FMV_X_W, (X, scalar.fp()));
        X
    }

    pub(in super::super) fn pair_splat(
        &mut self,
        shape: Shape,
        dst: LiftoffRegister,
        scalar: LiftoffRegister,
    ) {
        let size = shape.size();
        if size == Size::B8 {
            self.move_value(dst.low(), scalar);
        } else {
            let bits = self.scalar_bits(scalar);
            self.extend(X, bits, size, Sign::Unsigned, Width::W64);
            if size == Size::B4 {
                self.emit(SLLI, (Y, X, 32));
                self.emit(ADD, (dst.low().gp(), X, Y));
            } else {
                self.load_lanes(Y, size, 1);
                self.emit(MUL, (dst.low().gp(), X, Y));
            }
        }
        self.move_register(dst.high(), dst.low());
    }

    pub(in super::super) fn pair_extract_lane(
        &mut self,
        (shape, lane): (Shape, u8),
        sign: Sign,
        dst: LiftoffRegister,
        src: LiftoffRegister,
    ) {
        let lane = usize::from(lane);
        match shape {
            Shape::Int(Size::B8) | Shape::Float(Width::W64) => {
                self.move_value(dst, half(src, lane))
            }
            Shape::Int(Size::B4) => self.read_lane(dst.gp(), src, (Size::B4, lane), Sign::Signed),
            Shape::Int(size) => self.read_lane(dst.gp(), src, (size, lane), sign),
            Shape::Float(Width::W32) => {
                let bits = self.peek_lane(X, src, (Size::B4, lane));
                self.emit(FMV_W_X, (dst.fp(), bits));
            }
        }
    }

    pub(in super::super) fn pair_replace_lane(
        &mut self,
        (shape, lane): (Shape, u8),
        dst: LiftoffRegister,
        src: LiftoffRegister,
        scalar: LiftoffRegister,
    ) {
        let (size, lane) = (shape.size(), usize::from(lane));
        let (changed, position) = locate(size, lane);
        let mut halves = [src.low(), src.high()];
        if size == Size::B8 {
            halves[changed] = scalar;
            return self.join_halves(dst, halves);
        }
        // Flip the bits of the lane that differ from the scalar's.
        let (new, old) = (self.scalar_bits(scalar), self.peek_lane(Y, src, (size, lane)));
        let unused = 64 - lane_bits(size);
        self.emit(XOR, (X, new, old));
        self.emit(SLLI, (X, X, unused));
        if position != unused {
            self.emit(SRLI, (X, X, unused - position));
        }
        self.by_halves(dst, halves.map(Into::into), |asm, dst, index| {
            if index == changed {
                asm.emit(XOR, (dst.gp(), halves[index].gp(), X));
            } else {
                asm.move_value(dst, halves[index]);
            }
        });
    }

    pub(super) fn join_halves(&mut self, dst: LiftoffRegister, halves: [LiftoffRegister; 2]) {
        self.by_halves(dst, halves.map(Into::into), |asm, dst, index| {
            asm.move_value(dst, halves[index])
        });
    }

    /// Always inline, since no two shuffles need be alike.
    pub(in super::super) fn pair_shuffle(
        &mut self,
        lanes: [u8; 16],
        dst: LiftoffRegister,
        sources: [LiftoffRegister; 2],
    ) {
        let source_of = |lane: u8| sources[usize::from(lane / 16)];
        let half_of = |lane: u8| half(source_of(lane), usize::from(lane / 8 % 2));
        if moves_whole_halves(lanes) {
            return self.join_halves(dst, [half_of(lanes[0]), half_of(lanes[8])]);
        }
        let halves = [&lanes[..8], &lanes[8..]];
        let reads = halves.map(|lanes| {
            lanes.iter().fold(RegList::EMPTY, |all, &lane| all | half_of(lane).into())
        });
        self.by_halves(dst, reads, |asm, dst, index| {
            let mut filled = 0;
            for run in runs(halves[index]) {
                let (first, bits) = (run[0], 8 * run.len() as i32);
                let bytes = asm.peek_lane(X, source_of(first), (Size::B1, usize::from(first % 16)));
                asm.append_bits(dst.gp(), filled, bytes, bits);
                filled += bits;
            }
        });
    }

    /// Looks each byte up in a copy of the table on the stack. In a helper only.
    pub(super) fn pair_swizzle(
        &mut self,
        dst: LiftoffRegister,
        [table, indices]: [LiftoffRegister; 2],
    ) {
        self.emit(ADDI, (SP, SP, -16));
        self.store_pair(Address::new(SP, 0), table);
        self.by_lanes((dst, Size::B1), same_half([indices]), |asm, lane| {
            asm.read_lane(X, indices, (Size::B1, lane), Sign::Unsigned);
            asm.emit(SLTIU, (MASK, X, 16));
            asm.emit(SUB, (MASK, ZERO, MASK));
            asm.emit(AND, (X, X, MASK));
            asm.emit(ADD, (X, X, SP));
            asm.emit(LBU, (X, 0, X));
            asm.emit(AND, (X, X, MASK));
            X
        });
        self.emit(ADDI, (SP, SP, 16));
    }
}
