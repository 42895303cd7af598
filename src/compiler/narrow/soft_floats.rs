//! Floats with no FPU. Their bits are in integer registers, where the sign can be changed inline. All
//! arithmetic is a helper's.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{Helper, ValueKind};

use Width::W32;

const SIGN: Operand = Operand::Immediate(i32::MIN);

/// The register with a float's sign.
fn top_word(float: LiftoffRegister) -> Gpr {
    if float.is_pair() { float.high().gp() } else { float.gp() }
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(always)]
    pub fn has_soft_floats(&self) -> bool {
        M::IS_NARROW && self.masm.registers().scalars.f32 == RegClass::Gp
    }

    /// Gives the top operand another kind of the same class.
    pub fn reinterpret(&mut self, kind: ValueKind) {
        if let Some(bits) = self.values.pop_constant() {
            return self.values.push_constant(kind, bits);
        }
        let register = self.values.pop(self.masm);
        self.values.push(kind, register);
    }

    pub fn soft_binary(&mut self, op: FloatBinary, width: Width) {
        let helper = match op {
            FloatBinary::Add => Helper::Add,
            FloatBinary::Sub => Helper::Sub,
            FloatBinary::Mul => Helper::Mul,
            FloatBinary::Div => Helper::Div,
            FloatBinary::Min => Helper::Min,
            FloatBinary::Max => Helper::Max,
            FloatBinary::CopySign => return self.copy_sign(width),
        };
        self.call_helper((helper, width), &[0, 1], width.float());
    }

    fn copy_sign(&mut self, width: Width) {
        let (sign, magnitude) = (self.values.pop(self.masm), self.values.pop(self.masm));
        let dst = self.values.temp(self.masm, magnitude.class());
        if dst.is_pair() {
            self.masm.move_register(dst.low(), magnitude.low());
        }
        let (top, old_top) = (top_word(dst), Operand::Register(top_word(magnitude)));
        self.masm.int_binary(IntBinary::Xor, W32, top, top_word(sign), old_top);
        self.masm.int_binary(IntBinary::And, W32, top, top, SIGN);
        self.masm.int_binary(IntBinary::Xor, W32, top, top, old_top);
        self.values.push(width.float(), dst);
    }

    pub fn soft_unary(&mut self, op: FloatUnary, width: Width) {
        let sign = -1 << (width.bits() - 1);
        let helper = match op {
            FloatUnary::Abs => return self.change_sign(IntBinary::And, !sign, width),
            FloatUnary::Neg => return self.change_sign(IntBinary::Xor, sign, width),
            FloatUnary::Sqrt => Helper::Sqrt,
            FloatUnary::Round(Rounding::Nearest) => Helper::Nearest,
            FloatUnary::Round(Rounding::Down) => Helper::Floor,
            FloatUnary::Round(Rounding::Up) => Helper::Ceil,
            FloatUnary::Round(Rounding::TowardZero) => Helper::Trunc,
            FloatUnary::Convert => Helper::FromOtherFloat,
        };
        self.call_helper((helper, width), &[0], width.float());
    }

    fn change_sign(&mut self, op: IntBinary, mask: i64, width: Width) {
        if Self::is_pair(width) {
            self.pair_binary_with(op, mask.into());
        } else {
            let sources = (self.pop_gp(), Operand::Immediate(mask as i32));
            self.push_binary(op, W32, sources, Bound::UNKNOWN);
        }
        self.reinterpret(width.float());
    }

    pub fn soft_compare(
        &mut self,
        (compare, holds, is_swapped): (FloatCompare, bool, bool),
        width: Width,
    ) {
        let helper = match compare {
            FloatCompare::Eq => Helper::Eq,
            FloatCompare::Lt => Helper::Lt,
            FloatCompare::Le => Helper::Le,
        };
        self.call_helper(
            (helper, width),
            if is_swapped { &[1, 0] } else { &[0, 1] },
            ValueKind::I32,
        );
        if !holds {
            self.equals_zero(W32);
        }
    }
}
