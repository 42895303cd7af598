//! Sends each operator under the GC and miscellaneous prefixes to its family.

use wasmparser::Operator::{self, *};

use super::casts::Cast;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::Builtin;

use Sign::{Signed, Unsigned};
use Width::{W32, W64};

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    pub fn miscellaneous(&mut self, operator: &Operator<'_>) {
        let saturate = OutOfRange::Saturate;
        match *operator {
            I32TruncSatF32S => self.float_to_int(W32, W32, Signed, saturate),
            I32TruncSatF32U => self.float_to_int(W32, W32, Unsigned, saturate),
            I32TruncSatF64S => self.float_to_int(W32, W64, Signed, saturate),
            I32TruncSatF64U => self.float_to_int(W32, W64, Unsigned, saturate),
            I64TruncSatF32S => self.float_to_int(W64, W32, Signed, saturate),
            I64TruncSatF32U => self.float_to_int(W64, W32, Unsigned, saturate),
            I64TruncSatF64S => self.float_to_int(W64, W64, Signed, saturate),
            I64TruncSatF64U => self.float_to_int(W64, W64, Unsigned, saturate),

            MemoryInit { data_index, mem } => {
                self.builtin(Builtin::MemoryInit, &[mem, data_index], None)
            }
            DataDrop { data_index } => self.builtin(Builtin::DataDrop, &[data_index], None),
            MemoryCopy { dst_mem, src_mem } => self.memory_copy(dst_mem, src_mem),
            MemoryFill { mem } => self.memory_fill(mem),

            TableInit { elem_index, table } => {
                self.builtin(Builtin::TableInit, &[table, elem_index], None)
            }
            ElemDrop { elem_index } => self.builtin(Builtin::ElemDrop, &[elem_index], None),
            TableCopy { dst_table, src_table } => {
                self.builtin(Builtin::TableCopy, &[dst_table, src_table], None)
            }
            TableGrow { table } => {
                self.builtin(
                    Builtin::TableGrow,
                    &[table],
                    Some(self.table_index_width(table).int()),
                );
            }
            TableSize { table } => self.table_size(table),
            TableFill { table } => self.builtin(Builtin::TableFill, &[table], None),

            I64Add128 => self.wide_binary(WideBinary::Add),
            I64Sub128 => self.wide_binary(WideBinary::Sub),
            I64MulWideS => self.wide_multiply(Signed),
            I64MulWideU => self.wide_multiply(Unsigned),
            _ => unreachable!("validation does not admit {operator:?}"),
        }
    }

    pub fn gc(&mut self, operator: &Operator<'_>) {
        let cast = |heap_type, is_nullable| Cast { heap_type, is_nullable };
        match *operator {
            StructNew { struct_type_index: ty } => self.struct_new(ty),
            StructNewDefault { struct_type_index: ty } => self.struct_new_default(ty),
            StructGet { struct_type_index: ty, field_index }
            | StructGetU { struct_type_index: ty, field_index } => {
                self.struct_get(ty, field_index, Unsigned)
            }
            StructGetS { struct_type_index: ty, field_index } => {
                self.struct_get(ty, field_index, Signed)
            }
            StructSet { struct_type_index: ty, field_index } => self.struct_set(ty, field_index),

            ArrayNew { array_type_index: ty } => {
                self.transfer_element_value();
                self.array_builtin(Builtin::ArrayNew, &[ty]);
            }
            ArrayNewDefault { array_type_index: ty } => {
                self.array_builtin(Builtin::ArrayNewDefault, &[ty])
            }
            ArrayNewFixed { array_type_index: ty, array_size } => {
                self.array_new_fixed(ty, array_size)
            }
            ArrayNewData { array_type_index: ty, array_data_index: segment } => {
                self.array_builtin(Builtin::ArrayNewData, &[ty, segment]);
            }
            ArrayNewElem { array_type_index: ty, array_elem_index: segment } => {
                self.array_builtin(Builtin::ArrayNewElem, &[ty, segment]);
            }
            ArrayGet { array_type_index: ty } | ArrayGetU { array_type_index: ty } => {
                self.array_get(ty, Unsigned)
            }
            ArrayGetS { array_type_index: ty } => self.array_get(ty, Signed),
            ArraySet { array_type_index: ty } => self.array_set(ty),
            ArrayLen => self.array_len(),
            ArrayFill { .. } => {
                self.transfer_element_value();
                self.builtin(Builtin::ArrayFill, &[], None);
            }
            ArrayCopy { .. } => self.builtin(Builtin::ArrayCopy, &[], None),
            ArrayInitData { array_data_index: segment, .. } => {
                self.builtin(Builtin::ArrayInitData, &[segment], None)
            }
            ArrayInitElem { array_elem_index: segment, .. } => {
                self.builtin(Builtin::ArrayInitElem, &[segment], None)
            }

            RefTestNonNull { hty } => self.ref_test(cast(hty, false)),
            RefTestNullable { hty } => self.ref_test(cast(hty, true)),
            RefCastNonNull { hty } => self.ref_cast(cast(hty, false)),
            RefCastNullable { hty } => self.ref_cast(cast(hty, true)),
            BrOnCast { relative_depth, to_ref_type: to, .. } => {
                self.branch_on_cast(relative_depth, cast(to.heap_type(), to.is_nullable()), true);
            }
            BrOnCastFail { relative_depth, to_ref_type: to, .. } => {
                self.branch_on_cast(relative_depth, cast(to.heap_type(), to.is_nullable()), false);
            }
            // The two hierarchies have the same bits.
            AnyConvertExtern | ExternConvertAny => {}
            RefI31 => self.ref_i31(),
            I31GetS => self.i31_get(Shift::RightSigned),
            I31GetU => self.i31_get(Shift::RightUnsigned),
            _ => unreachable!("validation does not admit {operator:?}"),
        }
        self.stop_at_limits();
    }
}
