//! Floating-point arithmetic and conversions.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(never)]
    pub fn float_binary(&mut self, op: FloatBinary, width: Width) {
        if self.has_soft_floats() {
            return self.soft_binary(op, width);
        }
        let rhs = if let Some(bits) = self.values.pop_constant() {
            let bits = if width == Width::W32 { (bits as u32).into() } else { bits as u64 };
            FloatOperand::Constant(bits)
        } else if let Some(slot) = self.values.peek_slot().filter(|_| M::HAS_MEMORY_OPERANDS) {
            self.values.state.pop_other();
            FloatOperand::Memory(slot)
        } else {
            FloatOperand::Register(self.pop_fp())
        };
        self.float_binary_with(op, width, rhs);
    }

    pub fn float_binary_with(&mut self, op: FloatBinary, width: Width, rhs: FloatOperand) {
        let lhs = self.pop_fp();
        let dst = self.result_of(width.float(), Some(lhs.into())).fp();
        self.masm.float_binary(op, width, dst, lhs, rhs);
        self.push_float(width, dst, op != FloatBinary::CopySign);
    }

    #[inline(never)]
    pub fn float_unary(&mut self, op: FloatUnary, width: Width) {
        if self.has_soft_floats() {
            return self.soft_unary(op, width);
        }
        let src = self.pop_fp();
        let dst = self.result_of(width.float(), Some(src.into())).fp();
        self.masm.float_unary(op, width, dst, src);
        self.push_float(width, dst, !matches!(op, FloatUnary::Abs | FloatUnary::Neg));
    }

    /// Only arithmetic may give any NaN that it likes; the sign operators keep every other bit.
    fn push_float(&mut self, width: Width, result: Fpr, is_arithmetic: bool) {
        if self.settings.canonicalize_nans && is_arithmetic {
            let done = self.masm.new_label();
            let compare = FloatCompare::Eq;
            let is_number =
                Condition::Float { compare, holds: true, width, lhs: result, rhs: result };
            self.masm.branch(is_number, done.near());
            let nan = if width == Width::W32 { 0x7fc0_0000 } else { 0x7ff8_0000_0000_0000 };
            self.masm.load_constant(result.into(), nan, width.float());
            self.masm.bind(done);
        }
        self.values.push(width.float(), result);
    }

    #[inline(never)]
    pub fn float_to_int(&mut self, int: Width, float: Width, sign: Sign, out_of_range: OutOfRange) {
        let conversion = Conversion { int, sign, float };
        if self.has_soft_floats() || Self::is_pair(int) {
            return self.float_to_int_by_helper(conversion, out_of_range);
        }
        let src = self.pop_fp();
        let dst = self.result_gp(None);
        self.masm.float_to_int(conversion, out_of_range, dst, src, self.values);
        self.values.push(int.int(), dst);
    }

    #[inline(never)]
    pub fn int_to_float(&mut self, float: Width, int: Width, sign: Sign) {
        let conversion = Conversion { int, sign, float };
        if self.has_soft_floats() || Self::is_pair(int) {
            return self.int_to_float_by_helper(conversion);
        }
        let src = self.pop_gp();
        let dst = self.result_of(float.float(), None).fp();
        self.masm.int_to_float(conversion, dst, src, self.values);
        self.values.push(float.float(), dst);
    }

    #[inline(never)]
    pub fn float_to_bits(&mut self, width: Width) {
        if self.has_soft_floats() {
            return self.reinterpret(width.int());
        } else if Self::is_pair(width) {
            return self.double_to_pair();
        }
        let src = self.pop_fp();
        let dst = self.result_gp(None);
        self.masm.float_to_bits(width, dst, src);
        self.values.push(width.int(), dst);
    }

    #[inline(never)]
    pub fn float_from_bits(&mut self, width: Width) {
        if self.has_soft_floats() {
            return self.reinterpret(width.float());
        } else if Self::is_pair(width) {
            return self.double_from_pair();
        }
        let src = self.pop_gp();
        let dst = self.result_of(width.float(), None).fp();
        self.masm.float_from_bits(width, dst, src);
        self.values.push(width.float(), dst);
    }
}
