//! Structs, arrays and `i31`: allocation's fast path, and access to fields and elements.

use std::mem::offset_of;

use crate::compiler::detours::Detour;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::parallel_move::{Move, Place};
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{
    Builtin, I31_TAG, OBJECT_ALIGNMENT, ObjectHeader, Storage, StoreContext, StructLayout,
    TrapCode, TypeShape, ValueKind,
};

use Operand::Immediate;
use Width::W32;

const HEADER_BYTES: u32 = size_of::<ObjectHeader>() as u32;

/// No heap lies this near the end of the address space, since a system call gives errors as those numbers.
const UNMAPPED_TOP_BYTES: u32 = 4095;

impl<'a, M: SimdAssembler> FunctionCompiler<'a, M> {
    fn struct_layout(&self, type_index: u32) -> &'a StructLayout {
        match &self.module.types[type_index as usize].shape {
            TypeShape::Struct(layout) => layout,
            _ => unreachable!("validation admits only struct types here"),
        }
    }

    fn array_storage(&self, type_index: u32) -> Storage {
        match self.module.types[type_index as usize].shape {
            TypeShape::Array(storage) => storage,
            _ => unreachable!("validation admits only array types here"),
        }
    }

    /// Takes room for an object and writes its header. The operands stay on the stack, where the
    /// collector finds them.
    fn allocate(&mut self, type_index: u32, length: u32, bytes: u32) -> Gpr {
        self.meter_bytes(bytes);
        self.values.bound_search(self.masm);
        let (object, end) = (self.temp_gp(), self.temp_gp());
        let (saves, stack_map) = self.plan_saves();
        let allocated = self.masm.new_label();
        let collect = self.detour(Detour::Allocate { bytes, object, saves, stack_map }, allocated);

        let scratch = M::scratch();
        let store = self.store_context(&scratch);
        let top = store.plus(offset_of!(StoreContext, heap_top) as i32);
        let limit = Operand::Memory(store.plus(offset_of!(StoreContext, heap_limit) as i32));
        self.masm.load(object.into(), top, M::POINTER.int());
        self.masm.int_binary(IntBinary::Add, M::POINTER, end, object, Immediate(bytes as i32));
        if M::IS_NARROW && bytes > UNMAPPED_TOP_BYTES {
            let wrapped = Condition::int(IntCompare::LtU, W32, end, Operand::Register(object));
            self.masm.branch(wrapped, collect);
        }
        self.masm.branch(Condition::int(IntCompare::GtU, M::POINTER, end, limit), collect);
        self.masm.store(top, end.into(), M::POINTER.int());
        self.masm.bind(allocated);
        drop(scratch);

        let header = |offset: usize| Address::new(object, offset as i32);
        self.load_type_id(end, type_index);
        let type_id = Operand::Register(end);
        if length == 0 {
            self.masm.store_int(header(0), type_id, Size::B8);
        } else {
            self.masm.store_int(header(offset_of!(ObjectHeader, type_id)), type_id, Size::B4);
            self.masm.store_int(
                header(offset_of!(ObjectHeader, length)),
                Immediate(length as i32),
                Size::B4,
            );
        }
        object
    }

    /// The stores that put every value that is in a register into its slot, and the stack map
    /// after them.
    fn plan_saves(&mut self) -> (std::ops::Range<usize>, u32) {
        let (values, saves) = (&mut *self.values, &mut self.detours.moves);
        let first = saves.len();
        let mut stack_map = values.stack_maps.below(values.state.watermark());
        for height in values.state.watermark()..values.state.height() {
            let value = values.state.stack()[height];
            let (kind, slot) = (
                value.kind(),
                match value {
                    cache_state::VarState::Spilled { slot, .. } => slot,
                    cache_state::VarState::Register { kind, register, .. } => {
                        let slot = values.frame.operand_slot(height, kind);
                        saves.push(Move {
                            to: values.frame.address(slot).into(),
                            from: register.into(),
                            kind,
                        });
                        slot
                    }
                    _ => continue,
                },
            );
            if kind == ValueKind::HeapRef {
                stack_map = values.stack_maps.extend(stack_map, slot);
            }
        }
        for local in values.state.locals.cached {
            let (slot, kind) = values.local_address(values.index_of(local));
            saves.push(Move {
                to: slot.into(),
                from: values.state.locals.register(local).into(),
                kind,
            });
        }
        (first..saves.len(), stack_map)
    }

    fn write_field(&mut self, to: Address, storage: Storage, from: Place) {
        let size = if storage == Storage::I8 { Size::B1 } else { Size::B2 };
        match (storage, from) {
            (Storage::Value(kind), _) => parallel_move::store(self.masm, to, from, kind),
            (_, Place::Constant(bits)) => self.masm.store_int(to, Immediate(bits), size),
            (_, Place::Register(src)) => self.masm.store_int(to, Operand::Register(src.gp()), size),
            (_, Place::Memory(..)) => {
                let scratch = M::scratch();
                parallel_move::load(self.masm, (*scratch).into(), from, ValueKind::I32);
                self.masm.store_int(to, Operand::Register(*scratch), size);
            }
        }
    }

    fn read_field(&mut self, from: Address, storage: Storage, sign: Sign) {
        let kind = if let Storage::Value(kind) = storage { kind } else { ValueKind::I32 };
        let dst = self.result_of(kind, None);
        match storage {
            Storage::I8 => self.masm.load_narrow(dst.gp(), from, Size::B1, sign, W32),
            Storage::I16 => self.masm.load_narrow(dst.gp(), from, Size::B2, sign, W32),
            Storage::Value(kind) => self.masm.load(dst, from, kind),
        }
        self.values.push(kind, dst);
    }

    /// Pops a value that is stored after other operands have been popped.
    fn pop_field_value(&mut self) -> Place {
        self.values
            .pop_constant()
            .map_or_else(|| self.values.pop(self.masm).into(), Place::Constant)
    }

    fn pop_non_null(&mut self, trap: TrapCode) -> Gpr {
        let reference = self.pop_gp();
        self.trap_if(Condition::is_zero(M::POINTER, reference), trap);
        reference
    }

    pub fn struct_new(&mut self, type_index: u32) {
        let layout = self.struct_layout(type_index);
        let object = self.allocate(type_index, 0, layout.size);
        for field in layout.fields.iter().rev() {
            let (from, _) = self.values.pop_place();
            self.write_field(Address::new(object, field.offset as i32), field.storage, from);
        }
        self.values.push(ValueKind::HeapRef, object);
    }

    pub fn struct_new_default(&mut self, type_index: u32) {
        let bytes = self.struct_layout(type_index).size;
        let object = self.allocate(type_index, 0, bytes);
        self.clear(Address::new(object, HEADER_BYTES as i32), (bytes - HEADER_BYTES) as i32);
        self.values.push(ValueKind::HeapRef, object);
    }

    pub fn struct_get(&mut self, type_index: u32, field: u32, sign: Sign) {
        let field = self.struct_layout(type_index).fields[field as usize];
        let object = self.pop_non_null(TrapCode::NullStruct);
        self.read_field(Address::new(object, field.offset as i32), field.storage, sign);
    }

    pub fn struct_set(&mut self, type_index: u32, field: u32) {
        let field = self.struct_layout(type_index).fields[field as usize];
        let value = self.pop_field_value();
        let object = self.pop_non_null(TrapCode::NullStruct);
        self.write_field(Address::new(object, field.offset as i32), field.storage, value);
    }

    pub fn array_new_fixed(&mut self, type_index: u32, length: u32) {
        let storage = self.array_storage(type_index);
        let offset = |index: u32| HEADER_BYTES + index * storage.size();
        let object =
            self.allocate(type_index, length, offset(length).next_multiple_of(OBJECT_ALIGNMENT));
        for index in (0..length).rev() {
            let (from, _) = self.values.pop_place();
            self.write_field(Address::new(object, offset(index) as i32), storage, from);
        }
        self.values.push(ValueKind::HeapRef, object);
    }

    /// For `array.new` and `array.fill`: sends the value under the top operand to the transfer area.
    pub fn transfer_element_value(&mut self) {
        let length = self.pop_gp();
        self.pop_to_transfer(1);
        self.values.push(ValueKind::I32, length);
    }

    pub fn array_builtin(&mut self, builtin: Builtin, immediates: &[u32]) {
        self.builtin(builtin, immediates, Some(ValueKind::HeapRef));
    }

    pub fn array_len(&mut self) {
        let array = self.pop_non_null(TrapCode::NullArray);
        let length = Address::new(array, offset_of!(ObjectHeader, length) as i32);
        self.read_field(length, Storage::Value(ValueKind::I32), Sign::Unsigned);
    }

    /// Pops an array and an index.
    fn pop_array_element(&mut self, storage: Storage) -> Address {
        let index = self.pop_index(W32);
        let array = self.pop_non_null(TrapCode::NullArray);
        let length = Operand::Memory(Address::new(array, offset_of!(ObjectHeader, length) as i32));
        self.trap_if(
            Condition::int(IntCompare::GeU, W32, index, length),
            TrapCode::ArrayOutOfBounds,
        );
        let elements = Address::new(array, HEADER_BYTES as i32);
        if storage != Storage::Value(ValueKind::V128) {
            return elements.indexed(index, W32, Size::from_log2(storage.size().ilog2()));
        }
        let doubled = self.temp_gp();
        self.add_unsigned(doubled, (index, W32), 0);
        self.masm.int_binary(
            IntBinary::Add,
            M::POINTER,
            doubled,
            doubled,
            Operand::Register(doubled),
        );
        elements.indexed(doubled, M::POINTER, Size::B8)
    }

    pub fn array_get(&mut self, type_index: u32, sign: Sign) {
        let storage = self.array_storage(type_index);
        let from = self.pop_array_element(storage);
        self.read_field(from, storage, sign);
    }

    pub fn array_set(&mut self, type_index: u32) {
        let (storage, value) = (self.array_storage(type_index), self.pop_field_value());
        let to = self.pop_array_element(storage);
        self.write_field(to, storage, value);
    }

    pub fn ref_i31(&mut self) {
        let value = self.pop_gp();
        let dst = self.result_gp(Some(value));
        self.masm.int_binary(IntBinary::Add, W32, dst, value, Operand::Register(value));
        self.masm.int_binary(IntBinary::Or, W32, dst, dst, Immediate(I31_TAG as i32));
        self.zero_extend_in_place(dst, ValueKind::I32);
        self.values.push(ValueKind::HeapRef, dst);
    }

    pub fn i31_get(&mut self, shift: Shift) {
        let reference = self.pop_non_null(TrapCode::NullI31);
        let dst = self.result_gp(Some(reference));
        self.masm.int_unary(
            IntUnary::Extend(Size::B4, M::I32_EXTENSION),
            W32,
            dst,
            reference,
            self.values,
        );
        self.masm.shift(shift, W32, dst, dst, Immediate(1), self.values);
        self.values.push(ValueKind::I32, dst);
    }
}
