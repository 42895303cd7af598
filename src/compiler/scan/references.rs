//! The shortcut for types as immediates, and for references, structs and arrays.

use wasmparser::{WasmFeatures, WasmModuleResources};

use super::cursor::Cursor;
use super::operands::Operands;
use super::shortcut::{Shortcut, Step};
use super::types::{Heap, I32, Place, Sequence, Type, V128};
use crate::compiler::opcode::*;

/// With any of these off, what names a reference type is left to the validator.
const REFERENCE_FEATURES: WasmFeatures = WasmFeatures::REFERENCE_TYPES
    .union(WasmFeatures::FUNCTION_REFERENCES)
    .union(WasmFeatures::GC)
    .union(WasmFeatures::GC_TYPES)
    .union(WasmFeatures::EXCEPTIONS);

impl<'a> Shortcut<'a> {
    #[inline(always)]
    pub fn has_references(&self) -> bool {
        self.features.contains(REFERENCE_FEATURES)
    }

    #[inline]
    pub fn value_type(&self, cursor: &mut Cursor<'a>) -> Option<Type> {
        let byte = cursor.byte()?;
        Type::scalar(byte).or_else(|| match byte {
            V128_TYPE => self.features.simd().then_some(V128),
            _ if !self.has_references() => None,
            REFERENCE_TYPE | NULLABLE_TYPE => {
                Some(self.heap_type(cursor)?.reference(byte == NULLABLE_TYPE))
            }
            _ => Some(Heap::from_byte(byte)?.reference(true)),
        })
    }

    fn heap_type(&self, cursor: &mut Cursor<'a>) -> Option<Heap> {
        if let Some(heap) = Heap::from_byte(cursor.peek()?) {
            return cursor.byte().and(Some(heap));
        }
        cursor
            .signed_index()
            .filter(|&index| (index as usize) < self.module.types.len())
            .map(Heap::defined)
    }

    /// Reads a table's index, and gives the types of its indices and elements.
    #[inline(always)]
    pub fn table(&self, cursor: &mut Cursor<'a>) -> Option<(Type, Type)> {
        let table = cursor.u32()? as usize;
        Some((
            Type::index(self.module.tables.get(table)?.is_64),
            *self.types.table_elements.get(table)?,
        ))
    }

    pub fn reference(
        &self,
        opcode: u8,
        cursor: &mut Cursor<'a>,
        operands: Operands<'a>,
    ) -> Step<'a> {
        let types = self.has_references().then_some(self.types)?;
        match opcode {
            TYPED_SELECT if cursor.take(1) => {
                let ty = self.value_type(cursor)?;
                operands.pop(I32)?.pop_as(ty, types)?.pop_as(ty, types)?.push(ty)
            }
            TABLE_GET => {
                let (index, element) = self.table(cursor)?;
                operands.pop(index)?.push(element)
            }
            TABLE_SET => {
                let (index, element) = self.table(cursor)?;
                operands.pop_as(element, types)?.pop(index)
            }
            REF_NULL => operands.push(self.heap_type(cursor)?.reference(true)),
            REF_IS_NULL => pop_reference(operands)?.0.push(I32),
            REF_FUNC => {
                let function =
                    cursor.u32().filter(|&index| self.resources.is_function_referenced(index))?;
                let ty = *self.module.functions.get(function as usize)?;
                operands.push(Heap::defined(ty).reference(false))
            }
            REF_EQ => {
                let comparable = Heap::EQ.reference(true);
                operands.pop_as(comparable, types)?.pop_as(comparable, types)?.push(I32)
            }
            REF_AS_NON_NULL => pop_reference(operands).and_then(|(rest, ty)| rest.push(ty)),
            BR_ON_NULL => {
                let (rest, ty) = pop_reference(operands)?;
                self.may_branch(cursor.u32()?, rest)?.push(ty)
            }
            BR_ON_NON_NULL => {
                let (rest, ty) = pop_reference(operands)?;
                self.may_branch_with(cursor.u32()?, ty, rest)
            }
            _ => None,
        }
    }

    /// A branch that carries `reference` last if it is taken.
    fn may_branch_with(&self, depth: u32, reference: Type, operands: Operands<'a>) -> Step<'a> {
        (*self.label(depth)? != Sequence::Empty).then_some(())?;
        Some(self.may_branch(depth, operands.push(reference)?)?.pop_any()?.0)
    }

    /// Gives the depth of the branch too.
    #[inline(never)]
    pub fn cast_branch(
        &self,
        opcode: u8,
        cursor: &mut Cursor<'a>,
        operands: Operands<'a>,
    ) -> Option<(Operands<'a>, u32)> {
        let nullable = cursor.byte().filter(|&flags| flags < 4 && self.has_references())?;
        let (depth, source) = (cursor.u32()?, self.heap_type(cursor)?);
        let from = source.reference(nullable & 1 != 0);
        let to = self.heap_type(cursor)?.reference(nullable & 2 != 0);
        let rest = operands.pop_as(from, self.types).filter(|_| self.types.is_subtype(to, from))?;
        let failed = source.reference(from.is_nullable() && !to.is_nullable());
        let (taken, kept) = if opcode == gc::BR_ON_CAST { (to, failed) } else { (failed, to) };
        Some((self.may_branch_with(depth, taken, rest)?.push(kept)?, depth))
    }

    /// The other operators that follow `GC_PREFIX`.
    #[inline(never)]
    pub fn object(&self, opcode: u8, cursor: &mut Cursor<'a>, operands: Operands<'a>) -> Step<'a> {
        let types = self.has_references().then_some(self.types)?;
        let pop = |heap: Heap| operands.pop_as(heap.reference(true), types);
        match opcode {
            gc::STRUCT_NEW..=gc::STRUCT_SET => self.structure(opcode, cursor, operands),
            gc::ARRAY_LEN => pop(Heap::ARRAY)?.push(I32),
            gc::ARRAY_NEW..=gc::ARRAY_INIT_ELEM => self.array(opcode, cursor, operands),
            gc::REF_TEST | gc::REF_TEST_NULL => pop(types.top(self.heap_type(cursor)?))?.push(I32),
            gc::REF_CAST | gc::REF_CAST_NULL => {
                let heap = self.heap_type(cursor)?;
                pop(types.top(heap))?.push(heap.reference(opcode == gc::REF_CAST_NULL))
            }
            gc::ANY_CONVERT_EXTERN => {
                pop(Heap::EXTERN)?.push(Heap::ANY.reference(operands.top()?.is_nullable()))
            }
            gc::EXTERN_CONVERT_ANY => {
                pop(Heap::ANY)?.push(Heap::EXTERN.reference(operands.top()?.is_nullable()))
            }
            gc::REF_I31 => operands.pop(I32)?.push(Heap::I31.reference(false)),
            gc::I31_GET_S | gc::I31_GET_U => pop(Heap::I31)?.push(I32),
            _ => None,
        }
    }

    #[inline(always)]
    fn structure(&self, opcode: u8, cursor: &mut Cursor<'a>, operands: Operands<'a>) -> Step<'a> {
        let (types, index) = (self.types, cursor.u32()?);
        let fields = types.fields(index)?;
        let [created, object] = [false, true].map(|null| Heap::defined(index).reference(null));
        match opcode {
            gc::STRUCT_NEW => {
                let pop =
                    |rest: Operands<'a>, field: &Place| rest.pop_as(field.ty.unpacked(), types);
                fields.iter().try_rfold(operands, pop)?.push(created)
            }
            gc::STRUCT_NEW_DEFAULT => {
                operands.push(created).filter(|_| fields.iter().all(|field| field.ty.has_default()))
            }
            gc::STRUCT_SET => operands
                .pop_as(written(*fields.get(cursor.u32()? as usize)?)?, types)?
                .pop_as(object, types),
            _ => {
                let ty = read(*fields.get(cursor.u32()? as usize)?, opcode != gc::STRUCT_GET)?;
                operands.pop_as(object, types)?.push(ty)
            }
        }
    }

    fn array(&self, opcode: u8, cursor: &mut Cursor<'a>, operands: Operands<'a>) -> Step<'a> {
        let (types, index) = (self.types, cursor.u32()?);
        let element = types.element(index)?;
        let [created, object] = [false, true].map(|null| Heap::defined(index).reference(null));
        let pop_element = |rest: Operands<'a>| rest.pop_as(element.ty.unpacked(), types);
        let pop_place = |rest: Operands<'a>| rest.pop(I32)?.pop_as(object, types);
        match opcode {
            gc::ARRAY_NEW => pop_element(operands.pop(I32)?)?.push(created),
            gc::ARRAY_NEW_DEFAULT if element.ty.has_default() => operands.pop(I32)?.push(created),
            gc::ARRAY_NEW_FIXED => {
                (0..cursor.u32()?).try_fold(operands, |rest, _| pop_element(rest))?.push(created)
            }
            gc::ARRAY_NEW_DATA if element.ty.heap().is_none() => {
                self.data_segment(cursor).and(operands.pop(I32))?.pop(I32)?.push(created)
            }
            gc::ARRAY_GET..=gc::ARRAY_GET_U => {
                pop_place(operands)?.push(read(element, opcode != gc::ARRAY_GET)?)
            }
            gc::ARRAY_SET if element.is_mutable => pop_place(pop_element(operands)?),
            gc::ARRAY_FILL if element.is_mutable => pop_place(pop_element(operands.pop(I32)?)?),
            gc::ARRAY_COPY if element.is_mutable => {
                let source = cursor.u32()?;
                types.is_subtype(types.element(source)?.ty, element.ty).then_some(())?;
                let source = Heap::defined(source).reference(true);
                pop_place(operands.pop(I32)?.pop(I32)?.pop_as(source, types)?)
            }
            _ => None,
        }
    }
}

/// Pops any reference, and gives its type without null.
fn pop_reference(operands: Operands<'_>) -> Option<(Operands<'_>, Type)> {
    let (rest, ty) = operands.pop_any()?;
    Some((rest, ty.heap()?.reference(false)))
}

/// What reading a place gives. Just those that are packed are read with an extension.
fn read(place: Place, is_extended: bool) -> Option<Type> {
    Some(place.ty.unpacked()).filter(|&ty| (ty != place.ty) == is_extended)
}

fn written(place: Place) -> Option<Type> {
    place.is_mutable.then(|| place.ty.unpacked())
}
