//! Compiles a SIMD operator together with those that follow it. All such patterns are here.
//!
//! Each one is matched on a copy of the reader, and nothing is consumed unless all of it matches.

use super::*;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::opcode::{I32_ADD, I32_CONST, LOCAL_GET, LOCAL_TEE, SIMD_PREFIX};
use crate::compiler::reader::Reader;
use crate::compiler::{LiftoffRegister, Shift, Size, tuning};

/// What an operator's result is sure to be, whatever its sources were.
#[derive(Clone, Copy)]
pub enum Known {
    /// Each lane is all ones or all zeros.
    Mask(Shape),
    /// Each byte is below 16 or has its top bit set, so every kind of swizzle agrees on it.
    Indices,
    /// Each lane of eight bytes is below 2^32.
    Narrow,
}

impl Known {
    #[inline]
    pub fn of_binary(op: VectorBinary, rhs: VectorOperand) -> Option<Self> {
        match (op, rhs) {
            (VectorBinary::IntCompare(_, size), _) => Some(Self::Mask(Shape::Int(size))),
            (VectorBinary::FloatCompare(_, width), _) => Some(Self::Mask(Shape::Float(width))),
            (VectorBinary::Bitwise(Bitwise::And), VectorOperand::Constant(bits)) => {
                let clears = |size, lane| bits & splat_bits(size, lane) == 0;
                if clears(Size::B1, 0x70) {
                    Some(Self::Indices)
                } else {
                    clears(Size::B8, u64::MAX << 32).then_some(Self::Narrow)
                }
            }
            _ => None,
        }
    }

    pub fn of_shift(op: (Shift, Size), count: i32) -> Option<Self> {
        match op {
            (Shift::RightUnsigned, Size::B1) if count >= 4 => Some(Self::Indices),
            (Shift::RightUnsigned, Size::B8) if count >= 32 => Some(Self::Narrow),
            (Shift::RightSigned, size) if count == lane_bits(size) - 1 => {
                Some(Self::Mask(Shape::Int(size)))
            }
            _ => None,
        }
    }
}

#[inline]
fn simd_operator(ahead: &mut Reader<'_>) -> Option<SimdOp> {
    ahead.take(SIMD_PREFIX).then(|| SimdOp::read(ahead))
}

/// The index, if the next operator is this access to a local.
#[inline]
fn access(ahead: &mut Reader<'_>, opcode: u8) -> Option<u32> {
    ahead.take(opcode).then(|| ahead.u32())
}

/// Where the `i64x2.mul` ends that has the top vector as its first factor, if one comes soon.
fn end_of_multiplication(mut ahead: Reader<'_>) -> Option<u32> {
    let mut above = 0usize;
    for _ in 0..tuning::OPERATORS_TO_MULTIPLICATION {
        let pops = match ahead.next_opcode()? {
            opcode @ (LOCAL_GET | LOCAL_TEE | I32_CONST) => {
                ahead.skip_number();
                above += usize::from(opcode != LOCAL_TEE);
                continue;
            }
            I32_ADD => 2,
            SIMD_PREFIX => match SimdOp::read(&mut ahead) {
                SimdOp::Binary(VectorBinary::Int(LaneBinary::Mul, Size::B8)) if above == 1 => {
                    return Some(ahead.position());
                }
                SimdOp::Constant(_) => 0,
                SimdOp::Load(..) | SimdOp::Unary(_) => 1,
                SimdOp::Shift(..) | SimdOp::Shuffle(_) | SimdOp::Binary(_) => 2,
                _ => return None,
            },
            _ => return None,
        };
        above = above.checked_sub(pops)? + 1;
    }
    None
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Compiles the operator that reads a constant or a load, if that comes next, or after one
    /// `local.get`, and takes the operand as it is.
    pub(super) fn fuse_operand(&mut self, operand: VectorOperand) -> bool {
        let mut ahead = self.reader.clone();
        let is_first = access(&mut ahead, LOCAL_GET).is_some();
        let op =
            simd_operator(&mut ahead).and_then(|op| if is_first { op.swapped() } else { Some(op) });
        let Some(op) = op.filter(|op| self.takes_operand(op, operand)) else { return false };
        if is_first {
            self.reader.byte();
            self.local_get();
        }
        self.reader = ahead;
        let [other] = self.pop_vectors(&op);
        let known = self.apply(&op, other, operand);
        self.fuse_known(known);
        true
    }

    /// Compiles the next operator too, or the one after a `local.tee`, if it gains from what is known
    /// about the top vector.
    #[inline]
    pub(super) fn fuse_known(&mut self, known: Option<Known>) {
        if let Some(known) = known {
            self.fuse_reader_of(known);
        }
    }

    fn fuse_reader_of(&mut self, known: Known) {
        use VectorTernary::{RelaxedSelect, Select};
        let mut ahead = self.reader.clone();
        let is_kept = access(&mut ahead, LOCAL_TEE).is_some();
        let op = match (known, simd_operator(&mut ahead)) {
            (Known::Indices, Some(SimdOp::Binary(VectorBinary::Swizzle))) => {
                SimdOp::Binary(VectorBinary::RelaxedSwizzle)
            }
            (Known::Mask(shape), Some(SimdOp::Ternary(Select | RelaxedSelect(Size::B2)))) => {
                let is_float = matches!(shape, Shape::Float(_));
                SimdOp::Ternary(RelaxedSelect(if is_float { shape.size() } else { Size::B1 }))
            }
            (Known::Narrow, Some(SimdOp::Binary(VectorBinary::Int(LaneBinary::Mul, Size::B8))))
                if ahead.position() == self.vectors.narrow_first_factor =>
            {
                SimdOp::Binary(VectorBinary::Int(LaneBinary::NarrowMul, Size::B8))
            }
            (Known::Narrow, _) => {
                if let Some(end) = end_of_multiplication(self.reader.clone()) {
                    self.vectors.narrow_first_factor = end;
                }
                return;
            }
            _ => return,
        };
        self.values.unlock_all();
        if is_kept {
            self.reader.byte();
            self.local_set(true);
            self.values.unlock_all();
        }
        self.reader = ahead;
        self.simd_operator(&op);
    }

    /// After a shift of `src` by a constant, passes over the opposite shift of the same vector and
    /// the operator that joins the two, if they come next. Returns how far they rotate to the left.
    pub(super) fn take_rotation(
        &mut self,
        (shift, size): (Shift, Size),
        src: LiftoffRegister,
        count: i32,
    ) -> Option<i32> {
        let (opposite, left) = match shift {
            Shift::Left => (Shift::RightUnsigned, count),
            Shift::RightUnsigned => (Shift::Left, lane_bits(size) - count),
            _ => return None,
        };
        let mut ahead = self.reader.clone();
        let is_rotation = self.masm.rotates_lanes(size)
            && self.values.register_of(access(&mut ahead, LOCAL_GET)?) == Some(src)
            && ahead.take(I32_CONST)
            && count + (ahead.i32() & (lane_bits(size) - 1)) == lane_bits(size)
            && matches!(simd_operator(&mut ahead)?, SimdOp::Shift(op, of) if (op, of) == (opposite, size))
            && matches!(
                simd_operator(&mut ahead)?,
                SimdOp::Binary(
                    VectorBinary::Bitwise(Bitwise::Or | Bitwise::Xor)
                        | VectorBinary::Int(LaneBinary::Add, _)
                )
            );
        is_rotation.then(|| {
            self.reader.byte();
            self.local_get();
            self.values.state.pop();
            self.reader = ahead;
            left
        })
    }
}
