//! Sends each operator to its family.

use wasmparser::TryTable;

use super::Pending;
use super::calls::CallKind;
use super::conditions::FloatRelation;
use crate::compiler::blocks::BlockKind;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::opcode::*;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{Builtin, ValueKind};

use Sign::{Signed, Unsigned};
use Size::{B1, B2, B4, B8};
use Width::{W32, W64};

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Compiles the operator whose first byte has just been read, and any that fuse with it.
    #[inline(always)]
    pub fn operator(&mut self, opcode: u8) {
        match opcode {
            UNREACHABLE => self.unreachable(),
            NOP => self.nop(),
            BLOCK | TRY => {
                let ty = self.reader.block_type();
                if opcode == BLOCK {
                    self.open_block(BlockKind::Block, ty)
                } else {
                    self.open_try(ty, Vec::new())
                }
            }
            LOOP => self.loop_(),
            IF => {
                let condition = self.pop_truth();
                self.if_(condition);
            }
            ELSE => self.else_(),
            END => self.end(),
            BR => {
                let depth = self.reader.u32();
                self.branch(depth);
            }
            BR_IF => {
                let (condition, depth) = (self.pop_truth(), self.reader.u32());
                self.branch_if(condition, depth);
            }
            BR_TABLE => self.branch_table(),
            RETURN => self.return_(),

            CALL => self.call(),
            RETURN_CALL => self.tail_call(),
            CALL_INDIRECT => self.call_indirect(CallKind::Returning),
            RETURN_CALL_INDIRECT => self.call_indirect(CallKind::Tail),
            CALL_REF => self.call_ref(CallKind::Returning),
            RETURN_CALL_REF => self.call_ref(CallKind::Tail),

            TRY_TABLE => {
                let TryTable { ty, catches } = self.reader.read();
                self.open_try(ty, catches);
            }
            CATCH | CATCH_ALL => {
                let tag = (opcode == CATCH).then(|| self.reader.u32());
                self.catch(tag);
            }
            DELEGATE => self.delegate(),
            THROW => self.throw(),
            THROW_REF => self.throw_ref(),
            RETHROW => self.rethrow(),

            DROP => _ = self.values.state.pop(),
            SELECT | TYPED_SELECT => {
                if opcode == TYPED_SELECT {
                    self.reader.operator();
                }
                let condition = self.pop_truth();
                self.select(condition);
            }
            LOCAL_GET => self.local_get(),
            LOCAL_SET | LOCAL_TEE => self.local_set(opcode == LOCAL_TEE),
            GLOBAL_GET => self.global_get(),
            GLOBAL_SET => self.global_set(),
            TABLE_GET => self.table_get(),
            TABLE_SET => self.table_set(),

            I32_LOAD => self.load_i32(),
            // A range would be tested after the jump table, not be part of it.
            I64_LOAD | F32_LOAD | F64_LOAD | I32_LOAD8_S | I32_LOAD8_U | I32_LOAD16_S
            | I32_LOAD16_U | I64_LOAD8_S | I64_LOAD8_U | I64_LOAD16_S | I64_LOAD16_U
            | I64_LOAD32_S | I64_LOAD32_U => self.load(opcode),
            I32_STORE8 | I64_STORE8 => self.store_any_int(B1),
            I32_STORE16 | I64_STORE16 => self.store_any_int(B2),
            I32_STORE | I64_STORE32 => self.store_int(B4),
            I64_STORE => self.store_any_int(B8),
            F32_STORE => self.store_float(W32),
            F64_STORE => self.store_float(W64),
            MEMORY_SIZE => self.memory_size(),
            MEMORY_GROW => self.memory_grow(),

            I32_CONST => {
                let bits = self.reader.i32().into();
                self.deliver(Pending::Constant { kind: ValueKind::I32, bits });
            }
            I64_CONST => {
                let bits = self.reader.i64();
                self.deliver(Pending::Constant { kind: ValueKind::I64, bits });
            }
            F32_CONST => {
                self.values.push_constant(ValueKind::F32, i32::from_le_bytes(self.reader.bytes()))
            }
            F64_CONST => {
                let bits = i64::from_le_bytes(self.reader.bytes());
                self.deliver(Pending::Constant { kind: ValueKind::F64, bits });
            }

            I32_EQZ => self.equals_zero(W32),
            I32_EQ => self.int_compare(IntCompare::Eq, W32),
            I32_NE => self.int_compare(IntCompare::Ne, W32),
            I32_LT_S => self.int_compare(IntCompare::LtS, W32),
            I32_LT_U => self.int_compare(IntCompare::LtU, W32),
            I32_GT_S => self.int_compare(IntCompare::GtS, W32),
            I32_GT_U => self.int_compare(IntCompare::GtU, W32),
            I32_LE_S => self.int_compare(IntCompare::LeS, W32),
            I32_LE_U => self.int_compare(IntCompare::LeU, W32),
            I32_GE_S => self.int_compare(IntCompare::GeS, W32),
            I32_GE_U => self.int_compare(IntCompare::GeU, W32),
            I32_CLZ => self.int_unary(IntUnary::LeadingZeros, W32),
            I32_CTZ => self.int_unary(IntUnary::TrailingZeros, W32),
            I32_POPCNT => self.int_unary(IntUnary::CountOnes, W32),
            I32_EXTEND8_S => self.int_unary(IntUnary::Extend(B1, Signed), W32),
            I32_EXTEND16_S => self.int_unary(IntUnary::Extend(B2, Signed), W32),
            I32_ADD => self.int_binary(IntBinary::Add, W32),
            I32_SUB => self.int_binary(IntBinary::Sub, W32),
            I32_MUL => self.int_binary(IntBinary::Mul, W32),
            I32_OR => self.int_binary(IntBinary::Or, W32),
            I32_XOR => self.int_binary(IntBinary::Xor, W32),
            I32_AND => self.and(W32),
            I32_DIV_S => self.divide(Division::Quotient, Signed, W32),
            I32_DIV_U => self.divide(Division::Quotient, Unsigned, W32),
            I32_REM_S => self.divide(Division::Remainder, Signed, W32),
            I32_REM_U => self.divide(Division::Remainder, Unsigned, W32),
            I32_SHL => self.shift(Shift::Left, W32),
            I32_SHR_S => self.shift(Shift::RightSigned, W32),
            I32_SHR_U => self.shift(Shift::RightUnsigned, W32),
            I32_ROTL => self.shift(Shift::RotateLeft, W32),
            I32_ROTR => self.shift(Shift::RotateRight, W32),

            I64_EQZ => self.equals_zero(W64),
            I64_EQ => self.int_compare(IntCompare::Eq, W64),
            I64_NE => self.int_compare(IntCompare::Ne, W64),
            I64_LT_S => self.int_compare(IntCompare::LtS, W64),
            I64_LT_U => self.int_compare(IntCompare::LtU, W64),
            I64_GT_S => self.int_compare(IntCompare::GtS, W64),
            I64_GT_U => self.int_compare(IntCompare::GtU, W64),
            I64_LE_S => self.int_compare(IntCompare::LeS, W64),
            I64_LE_U => self.int_compare(IntCompare::LeU, W64),
            I64_GE_S => self.int_compare(IntCompare::GeS, W64),
            I64_GE_U => self.int_compare(IntCompare::GeU, W64),
            I64_CLZ => self.int_unary(IntUnary::LeadingZeros, W64),
            I64_CTZ => self.int_unary(IntUnary::TrailingZeros, W64),
            I64_POPCNT => self.int_unary(IntUnary::CountOnes, W64),
            I64_EXTEND8_S => self.int_unary(IntUnary::Extend(B1, Signed), W64),
            I64_EXTEND16_S => self.int_unary(IntUnary::Extend(B2, Signed), W64),
            I64_EXTEND32_S => self.int_unary(IntUnary::Extend(B4, Signed), W64),
            I64_ADD => self.int_binary(IntBinary::Add, W64),
            I64_SUB => self.int_binary(IntBinary::Sub, W64),
            I64_MUL => self.int_binary(IntBinary::Mul, W64),
            I64_OR => self.int_binary(IntBinary::Or, W64),
            I64_XOR => self.int_binary(IntBinary::Xor, W64),
            I64_AND => self.and(W64),
            I64_DIV_S => self.divide(Division::Quotient, Signed, W64),
            I64_DIV_U => self.divide(Division::Quotient, Unsigned, W64),
            I64_REM_S => self.divide(Division::Remainder, Signed, W64),
            I64_REM_U => self.divide(Division::Remainder, Unsigned, W64),
            I64_SHL => self.shift(Shift::Left, W64),
            I64_SHR_S => self.shift(Shift::RightSigned, W64),
            I64_SHR_U => self.shift(Shift::RightUnsigned, W64),
            I64_ROTL => self.shift(Shift::RotateLeft, W64),
            I64_ROTR => self.shift(Shift::RotateRight, W64),

            F32_EQ => self.float_compare(FloatRelation::Eq, W32),
            F32_NE => self.float_compare(FloatRelation::Ne, W32),
            F32_LT => self.float_compare(FloatRelation::Lt, W32),
            F32_GT => self.float_compare(FloatRelation::Gt, W32),
            F32_LE => self.float_compare(FloatRelation::Le, W32),
            F32_GE => self.float_compare(FloatRelation::Ge, W32),
            F32_ABS => self.float_unary(FloatUnary::Abs, W32),
            F32_NEG => self.float_unary(FloatUnary::Neg, W32),
            F32_SQRT => self.float_unary(FloatUnary::Sqrt, W32),
            F32_CEIL => self.float_unary(FloatUnary::Round(Rounding::Up), W32),
            F32_FLOOR => self.float_unary(FloatUnary::Round(Rounding::Down), W32),
            F32_TRUNC => self.float_unary(FloatUnary::Round(Rounding::TowardZero), W32),
            F32_NEAREST => self.float_unary(FloatUnary::Round(Rounding::Nearest), W32),
            F32_ADD => self.float_binary(FloatBinary::Add, W32),
            F32_SUB => self.float_binary(FloatBinary::Sub, W32),
            F32_MUL => self.float_binary(FloatBinary::Mul, W32),
            F32_DIV => self.float_binary(FloatBinary::Div, W32),
            F32_MIN => self.float_binary(FloatBinary::Min, W32),
            F32_MAX => self.float_binary(FloatBinary::Max, W32),
            F32_COPYSIGN => self.float_binary(FloatBinary::CopySign, W32),

            F64_EQ => self.float_compare(FloatRelation::Eq, W64),
            F64_NE => self.float_compare(FloatRelation::Ne, W64),
            F64_LT => self.float_compare(FloatRelation::Lt, W64),
            F64_GT => self.float_compare(FloatRelation::Gt, W64),
            F64_LE => self.float_compare(FloatRelation::Le, W64),
            F64_GE => self.float_compare(FloatRelation::Ge, W64),
            F64_ABS => self.float_unary(FloatUnary::Abs, W64),
            F64_NEG => self.float_unary(FloatUnary::Neg, W64),
            F64_SQRT => self.float_unary(FloatUnary::Sqrt, W64),
            F64_CEIL => self.float_unary(FloatUnary::Round(Rounding::Up), W64),
            F64_FLOOR => self.float_unary(FloatUnary::Round(Rounding::Down), W64),
            F64_TRUNC => self.float_unary(FloatUnary::Round(Rounding::TowardZero), W64),
            F64_NEAREST => self.float_unary(FloatUnary::Round(Rounding::Nearest), W64),
            F64_ADD => self.float_binary(FloatBinary::Add, W64),
            F64_SUB => self.float_binary(FloatBinary::Sub, W64),
            F64_MUL => self.float_binary(FloatBinary::Mul, W64),
            F64_DIV => self.float_binary(FloatBinary::Div, W64),
            F64_MIN => self.float_binary(FloatBinary::Min, W64),
            F64_MAX => self.float_binary(FloatBinary::Max, W64),
            F64_COPYSIGN => self.float_binary(FloatBinary::CopySign, W64),

            I32_WRAP_I64 => self.wrap(),
            I64_EXTEND_I32_S => self.extend(Signed),
            I64_EXTEND_I32_U => self.extend(Unsigned),
            I32_TRUNC_F32_S => self.float_to_int(W32, W32, Signed, OutOfRange::Trap),
            I32_TRUNC_F32_U => self.float_to_int(W32, W32, Unsigned, OutOfRange::Trap),
            I32_TRUNC_F64_S => self.float_to_int(W32, W64, Signed, OutOfRange::Trap),
            I32_TRUNC_F64_U => self.float_to_int(W32, W64, Unsigned, OutOfRange::Trap),
            I64_TRUNC_F32_S => self.float_to_int(W64, W32, Signed, OutOfRange::Trap),
            I64_TRUNC_F32_U => self.float_to_int(W64, W32, Unsigned, OutOfRange::Trap),
            I64_TRUNC_F64_S => self.float_to_int(W64, W64, Signed, OutOfRange::Trap),
            I64_TRUNC_F64_U => self.float_to_int(W64, W64, Unsigned, OutOfRange::Trap),
            F32_CONVERT_I32_S => self.int_to_float(W32, W32, Signed),
            F32_CONVERT_I32_U => self.int_to_float(W32, W32, Unsigned),
            F32_CONVERT_I64_S => self.int_to_float(W32, W64, Signed),
            F32_CONVERT_I64_U => self.int_to_float(W32, W64, Unsigned),
            F64_CONVERT_I32_S => self.int_to_float(W64, W32, Signed),
            F64_CONVERT_I32_U => self.int_to_float(W64, W32, Unsigned),
            F64_CONVERT_I64_S => self.int_to_float(W64, W64, Signed),
            F64_CONVERT_I64_U => self.int_to_float(W64, W64, Unsigned),
            F32_DEMOTE_F64 => self.float_unary(FloatUnary::Convert, W32),
            F64_PROMOTE_F32 => self.float_unary(FloatUnary::Convert, W64),
            I32_REINTERPRET_F32 => self.float_to_bits(W32),
            F32_REINTERPRET_I32 => self.float_from_bits(W32),
            I64_REINTERPRET_F64 => self.float_to_bits(W64),
            F64_REINTERPRET_I64 => self.float_from_bits(W64),

            REF_NULL => {
                self.values.push_constant(self.module.reference_kind(self.reader.read()), 0)
            }
            REF_FUNC => {
                let function = self.reader.u32();
                self.builtin(Builtin::RefFunc, &[function], Some(ValueKind::FuncRef));
            }
            REF_IS_NULL => self.equals_zero(M::POINTER),
            REF_EQ => self.int_compare(IntCompare::Eq, M::POINTER),
            REF_AS_NON_NULL => self.ref_as_non_null(),
            BR_ON_NULL => self.branch_on_null(),
            BR_ON_NON_NULL => self.branch_on_non_null(),

            ATOMIC_PREFIX => self.atomic(),
            SIMD_PREFIX => self.simd(),
            _ => self.prefixed(opcode),
        }
    }

    #[inline(never)]
    fn prefixed(&mut self, prefix: u8) {
        let operator = self.reader.operator();
        match prefix {
            GC_PREFIX => self.gc(&operator),
            MISC_PREFIX => self.miscellaneous(&operator),
            _ => unreachable!("validation does not admit {operator:?}"),
        }
    }
}
