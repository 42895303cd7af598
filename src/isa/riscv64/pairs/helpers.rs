//! Chooses between inline code and a helper.
//!
//! A helper is the same lowering as the inline one, on fixed registers. It follows the body of each
//! function that calls it, so a call needs no table and saves nothing but the registers that the
//! helper [declares](Arithmetic::clobbers).

use crate::compiler::simd::*;
use crate::compiler::{
    Allocator, FloatUnary, Gpr, Label, LiftoffRegister, ParallelMove, RegList, Size, Width,
};
use crate::isa::riscv64::Assembler;
use crate::isa::riscv64::encoding::*;
use crate::isa::riscv64::registers::{RA, ZERO, scratch_like};
use crate::vm::ValueKind;

const fn pair_at(low: u8) -> LiftoffRegister {
    LiftoffRegister::from_gp_pair(Gpr(low), Gpr(low + 1))
}

/// s2 to s7, then a6 and a7. Operands are allocated from one end of the file and locals from the
/// other, so these are the likeliest to be free.
const SOURCES: [LiftoffRegister; 3] = [pair_at(18), pair_at(20), pair_at(16)];
const RESULT: LiftoffRegister = pair_at(22);

/// An operation from vectors to a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Unary(VectorUnary),
    Binary(VectorBinary),
    Ternary(VectorTernary),
}

/// A helper that the current function calls.
pub struct Helper {
    op: Arithmetic,
    label: Label,
}

impl Arithmetic {
    /// Whether the lowering has more than about 32 instructions. All of these work on `GpPair`s.
    fn is_long(self) -> bool {
        use LaneBinary::*;
        match self {
            Self::Unary(op) => matches!(
                op,
                VectorUnary::Int(LaneUnary::CountOnes, _)
                    | VectorUnary::Int(LaneUnary::Extend(..) | LaneUnary::AddPairwise(_), Size::B2)
                    | VectorUnary::Float(FloatUnary::Round(_), Width::W32)
            ),
            Self::Binary(op) => match op {
                VectorBinary::Int(Add | Sub | Average | Min(_) | Max(_), _) => false,
                VectorBinary::Int(Mul | ExtendMul(..), size) => size == Size::B2,
                VectorBinary::Int(..) | VectorBinary::Swizzle | VectorBinary::RelaxedSwizzle => {
                    true
                }
                VectorBinary::Float(op, Width::W32) => {
                    use FloatLaneBinary::*;
                    matches!(op, Min | Max | PseudoMin | PseudoMax)
                }
                _ => false,
            },
            Self::Ternary(op) => matches!(
                op,
                VectorTernary::MulAdd(Width::W32)
                    | VectorTernary::NegMulAdd(Width::W32)
                    | VectorTernary::DotAdd
            ),
        }
    }

    fn sources(self) -> &'static [LiftoffRegister] {
        match self {
            Self::Unary(_) => &SOURCES[..1],
            Self::Binary(_) => &SOURCES[..2],
            Self::Ternary(_) => &SOURCES,
        }
    }

    /// The allocatable registers that a call to the helper overwrites.
    fn clobbers(self) -> RegList {
        self.sources().iter().fold(RESULT.into(), |all, &source| all | source.into())
    }
}

impl Assembler<'_> {
    pub(in super::super) fn pair_arithmetic(
        &mut self,
        op: Arithmetic,
        dst: LiftoffRegister,
        sources: &[LiftoffRegister],
        allocator: &mut impl Allocator<Self>,
    ) {
        if op.is_long() {
            allocator.vacate(self, op.clobbers());
            self.call_helper(op, dst, sources);
        } else {
            self.lower_on_pairs(op, dst, sources);
        }
    }

    fn call_helper(&mut self, op: Arithmetic, dst: LiftoffRegister, sources: &[LiftoffRegister]) {
        let mut moves = ParallelMove::default();
        for (&parameter, &source) in op.sources().iter().zip(sources) {
            moves.add(parameter, source, ValueKind::V128);
        }
        moves.resolve(scratch_like, |step| step.emit(self));

        let known = self.helpers.iter().find(|helper| helper.op == op).map(|helper| helper.label);
        let label = known.unwrap_or_else(|| {
            let label = self.new_label();
            self.helpers.push(Helper { op, label });
            label
        });
        self.upper_address_of(RA, label);
        self.emit_long(JALR, (RA, 0, RA));
        self.forget_machine_state();
        self.move_pair(dst, RESULT);
    }

    /// Emits the helpers that the function has called, and forgets them.
    pub(in super::super) fn write_helpers(&mut self) {
        while let Some(Helper { op, label }) = self.helpers.pop() {
            self.bind(label);
            self.lower_on_pairs(op, RESULT, op.sources());
            self.emit(JALR, (ZERO, 0, RA));
        }
    }

    /// A [long](Arithmetic::is_long) lowering is always in a helper. It may overwrite its sources,
    /// and its destination overlaps none of them.
    fn lower_on_pairs(
        &mut self,
        op: Arithmetic,
        dst: LiftoffRegister,
        sources: &[LiftoffRegister],
    ) {
        match op {
            Arithmetic::Unary(op) => self.pair_unary(op, dst, sources[0]),
            Arithmetic::Binary(op) => self.pair_binary(op, dst, [sources[0], sources[1]]),
            Arithmetic::Ternary(op) => {
                self.pair_ternary(op, dst, [sources[0], sources[1], sources[2]]);
            }
        }
    }
}
