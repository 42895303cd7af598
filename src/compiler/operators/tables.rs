//! Reads and writes tables. A table of functions is filled in lazily, so only builtins touch it.

use std::mem::offset_of;

use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{Builtin, Extent, TrapCode, ValueKind};

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    pub fn table_index_width(&self, table: u32) -> Width {
        if self.module.tables[table as usize].is_64 { Width::W64 } else { Width::W32 }
    }

    #[inline(never)]
    pub fn table_get(&mut self) {
        let table = self.reader.u32();
        let kind = self.module.tables[table as usize].element;
        if kind == ValueKind::FuncRef {
            return self.builtin(Builtin::TableGet, &[table], Some(kind));
        }
        let (from, _scratch) = self.pop_table_element(table);
        let dst = self.result_gp(None);
        self.masm.load(dst.into(), from, kind);
        self.values.push(kind, dst);
    }

    #[inline(never)]
    pub fn table_set(&mut self) {
        let table = self.reader.u32();
        let kind = self.module.tables[table as usize].element;
        if kind == ValueKind::FuncRef {
            return self.builtin(Builtin::TableSet, &[table], None);
        }
        let value = self.pop_gp();
        let (to, _scratch) = self.pop_table_element(table);
        self.masm.store(to, value.into(), kind);
    }

    fn pop_table_element(&mut self, table: u32) -> (Address, Scratch) {
        let width = self.table_index_width(table);
        self.narrow_index();
        let index = self.pop_index(width);
        let index = if width == Width::W32 { self.zero_extended(index) } else { index };
        let extent = self.in_context(self.module.layout.table(table));
        let length = Operand::Memory(extent.plus(offset_of!(Extent, length) as i32));
        let beyond = Condition::int(IntCompare::GeU, M::POINTER, index, length);
        self.trap_if(beyond, TrapCode::TableOutOfBounds);
        let scratch = M::scratch();
        let elements = scratch.follow(self.masm, extent.plus(offset_of!(Extent, base) as i32));
        (elements.indexed(index, M::POINTER, Size::B8), scratch)
    }

    pub fn table_size(&mut self, table: u32) {
        let (width, dst) = (self.table_index_width(table), self.result_gp(None));
        let kind = if M::IS_NARROW { ValueKind::I32 } else { width.int() };
        let extent = self.in_context(self.module.layout.table(table));
        self.masm.load(dst.into(), extent.plus(offset_of!(Extent, length) as i32), kind);
        self.push_word(width, dst);
    }
}
