//! From the types in a valid binary, which name each other by index, to registered types.

use std::sync::Arc;

use wasmparser::{AbstractHeapType, CompositeInnerType, RecGroup, SubType};

use super::{
    Composite, DefinedType, Definition, FieldType, FuncType, GlobalType, HeapType, Limits, Link,
    MAX_TYPES_FOR_MODULES, Member, MemoryType, Mutability, RefType, StorageType, TableType,
    TypeRegistry, ValType,
};

/// A module's types, by type index.
#[derive(Default)]
pub struct ModuleTypes(Vec<DefinedType>);

impl ModuleTypes {
    /// Appends the module's next group and returns its types, unless the engine holds too many.
    pub fn register(
        &mut self,
        registry: &Arc<TypeRegistry>,
        group: &RecGroup,
    ) -> Option<&[DefinedType]> {
        let first = self.0.len();
        let definitions = group.types().map(|ty| self.definition(ty)).collect();
        self.0.extend(registry.register(definitions, MAX_TYPES_FOR_MODULES)?);
        Some(&self.0[first..])
    }

    /// The type at an index that validation found to be a function type.
    pub fn func_type(&self, index: u32) -> FuncType {
        FuncType(self.0[index as usize].clone())
    }

    pub fn table_type(&self, ty: &wasmparser::TableType) -> TableType {
        let limits = Limits { is_64: ty.table64, minimum: ty.initial, maximum: ty.maximum };
        TableType { element: self.ref_type(ty.element_type), limits }
    }

    pub fn global_type(&self, ty: &wasmparser::GlobalType) -> GlobalType {
        GlobalType::new(self.val_type(ty.content_type), mutability(ty.mutable))
    }

    pub fn memory_type(ty: &wasmparser::MemoryType) -> MemoryType {
        let limits = Limits { is_64: ty.memory64, minimum: ty.initial, maximum: ty.maximum };
        let page_size_log2 = ty.page_size_log2.map(|log2| log2 as u8);
        MemoryType::with_limits(limits)
            .with_shared(ty.shared)
            .with_page_size_log2(page_size_log2.unwrap_or(MemoryType::DEFAULT_PAGE_SIZE_LOG2))
    }

    fn definition(&self, ty: &SubType) -> Definition {
        let field = |field: &wasmparser::FieldType| self.member(field.mutable, field.element_type);
        let value =
            |&ty: &wasmparser::ValType| self.member(false, wasmparser::StorageType::Val(ty));
        let (composite, members) = match &ty.composite_type.inner {
            CompositeInnerType::Func(function) => (
                Composite::Function { params: function.params().len() },
                function.params().iter().chain(function.results()).map(value).collect(),
            ),
            CompositeInnerType::Struct(ty) => {
                (Composite::Struct, ty.fields.iter().map(field).collect())
            }
            CompositeInnerType::Array(ty) => (Composite::Array, [field(&ty.0)].into()),
            CompositeInnerType::Cont(_) => unreachable!("validation refuses continuations"),
        };
        let supertype = ty.supertype_idxs.first().map(|index| self.link(index.unpack()));
        Definition { composite, is_final: ty.is_final, supertype, members }
    }

    /// An index beyond the types registered so far lies in the group that is being defined.
    fn link(&self, index: wasmparser::UnpackedIndex) -> Link {
        let index = index.as_module_index().expect("a binary names types by their index");
        match self.0.get(index as usize) {
            Some(ty) => Link::Outer(ty.clone()),
            None => Link::Inner(index - self.0.len() as u32),
        }
    }

    fn member(&self, is_mutable: bool, ty: wasmparser::StorageType) -> Member {
        let mutability = mutability(is_mutable);
        let storage = match ty {
            wasmparser::StorageType::I8 => StorageType::I8,
            wasmparser::StorageType::I16 => StorageType::I16,
            wasmparser::StorageType::Val(ty) => {
                if let wasmparser::ValType::Ref(reference) = ty
                    && let wasmparser::HeapType::Concrete(index) = reference.heap_type()
                    && let Link::Inner(position) = self.link(index)
                {
                    let is_nullable = reference.is_nullable();
                    return Member::Recursive { mutability, is_nullable, position };
                }
                StorageType::Val(self.val_type(ty))
            }
        };
        Member::Closed(FieldType::new(mutability, storage))
    }

    fn val_type(&self, ty: wasmparser::ValType) -> ValType {
        match ty {
            wasmparser::ValType::I32 => ValType::I32,
            wasmparser::ValType::I64 => ValType::I64,
            wasmparser::ValType::F32 => ValType::F32,
            wasmparser::ValType::F64 => ValType::F64,
            wasmparser::ValType::V128 => ValType::V128,
            wasmparser::ValType::Ref(reference) => ValType::Ref(self.ref_type(reference)),
        }
    }

    fn ref_type(&self, ty: wasmparser::RefType) -> RefType {
        let heap_type = match ty.heap_type() {
            wasmparser::HeapType::Abstract { ty, .. } => abstract_type(ty),
            wasmparser::HeapType::Concrete(index) | wasmparser::HeapType::Exact(index) => {
                match self.link(index) {
                    Link::Outer(ty) => ty.into(),
                    Link::Inner(_) => unreachable!("validation refuses an unknown type"),
                }
            }
        };
        RefType::new(ty.is_nullable(), heap_type)
    }
}

fn mutability(is_mutable: bool) -> Mutability {
    if is_mutable { Mutability::Var } else { Mutability::Const }
}

fn abstract_type(ty: AbstractHeapType) -> HeapType {
    match ty {
        AbstractHeapType::Func => HeapType::Func,
        AbstractHeapType::NoFunc => HeapType::NoFunc,
        AbstractHeapType::Extern => HeapType::Extern,
        AbstractHeapType::NoExtern => HeapType::NoExtern,
        AbstractHeapType::Any => HeapType::Any,
        AbstractHeapType::Eq => HeapType::Eq,
        AbstractHeapType::I31 => HeapType::I31,
        AbstractHeapType::Struct => HeapType::Struct,
        AbstractHeapType::Array => HeapType::Array,
        AbstractHeapType::None => HeapType::None,
        AbstractHeapType::Exn => HeapType::Exn,
        AbstractHeapType::NoExn => HeapType::NoExn,
        AbstractHeapType::Cont | AbstractHeapType::NoCont => {
            unreachable!("validation refuses continuations")
        }
    }
}
