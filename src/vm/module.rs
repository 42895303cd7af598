//! The description of a module that compiling a function body needs. It is complete when the code
//! section begins. Every index space lists the imports first.

use wasmparser::{AbstractHeapType, HeapType, ValType};

use super::{ContextLayout, Signature, Storage, StructLayout, TypeId, ValueKind};

/// A module's index spaces.
#[derive(Debug, Default)]
pub struct ModuleInfo {
    pub types: Vec<TypeInfo>,
    /// Each function's type index.
    pub functions: Vec<u32>,
    pub imported_functions: u32,
    pub tables: Vec<TableInfo>,
    pub memories: Vec<MemoryInfo>,
    pub globals: Vec<GlobalInfo>,
    /// Each tag's type index.
    pub tags: Vec<u32>,
    pub layout: ContextLayout,
    /// Whether functions are compiled as they arrive, and so without the bodies after their own.
    pub is_streamed: bool,
}

/// An operator of a function, by its offset in the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub function: u32,
    pub offset: u64,
}

#[derive(Clone, Debug)]
pub struct TypeInfo {
    pub id: TypeId,
    /// The number of supertypes above it.
    pub depth: u32,
    pub is_final: bool,
    pub shape: TypeShape,
}

#[derive(Clone, Debug)]
pub enum TypeShape {
    Function(Signature),
    Struct(StructLayout),
    Array(Storage),
}

#[derive(Clone, Copy, Debug)]
pub struct TableInfo {
    pub element: ValueKind,
    pub is_64: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryInfo {
    pub is_64: bool,
    pub is_shared: bool,
    pub page_size_log2: u8,
    /// It is never shorter. This saturates.
    pub minimum_bytes: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct GlobalInfo {
    pub kind: ValueKind,
    pub is_mutable: bool,
    pub imported: bool,
}

impl ModuleInfo {
    /// The signature at a type index that validation found to be a function type.
    #[inline]
    pub fn signature(&self, type_index: u32) -> &Signature {
        match &self.types[type_index as usize].shape {
            TypeShape::Function(signature) => signature,
            _ => unreachable!("validation admits only function types here"),
        }
    }

    #[inline]
    pub fn function_signature(&self, function: u32) -> &Signature {
        self.signature(self.functions[function as usize])
    }

    /// The kind of a valid type as the module's binary writes it.
    #[inline]
    pub fn kind_of(&self, ty: ValType) -> ValueKind {
        match ty {
            ValType::I32 => ValueKind::I32,
            ValType::I64 => ValueKind::I64,
            ValType::F32 => ValueKind::F32,
            ValType::F64 => ValueKind::F64,
            ValType::V128 => ValueKind::V128,
            ValType::Ref(reference) => self.reference_kind(reference.heap_type()),
        }
    }

    pub fn reference_kind(&self, heap_type: HeapType) -> ValueKind {
        let is_function = match heap_type {
            HeapType::Abstract { ty, .. } => {
                matches!(ty, AbstractHeapType::Func | AbstractHeapType::NoFunc)
            }
            HeapType::Concrete(index) | HeapType::Exact(index) => index
                .as_module_index()
                .is_some_and(|i| matches!(self.types[i as usize].shape, TypeShape::Function(_))),
        };
        if is_function { ValueKind::FuncRef } else { ValueKind::HeapRef }
    }
}
