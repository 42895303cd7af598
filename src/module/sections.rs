//! Builds a module's description from sections that the validator has accepted.

use std::sync::Arc;

use wasmparser::{ExternalKind, Payload, TableInit, TypeRef, TypeSectionReader};

use crate::compiler::DeclaredTypes;
use crate::runtime::{
    DefinedType, MAX_TYPES_FOR_MODULES, ModuleError, ModuleErrorKind, ModuleTypes, TypeRegistry,
};
use crate::vm::{
    ConstExpr, ContextLayout, CustomSection, Declarations, Entity, Export, GlobalInfo, Import,
    ModuleInfo, Span, TableInfo,
};

#[derive(Default)]
pub struct Description {
    pub info: ModuleInfo,
    pub declarations: Declarations,
    pub types: ModuleTypes,
    /// Only validating the bodies needs these.
    pub declared: DeclaredTypes,
}

impl Description {
    pub fn add_types(
        &mut self,
        section: TypeSectionReader<'_>,
        registry: &Arc<TypeRegistry>,
    ) -> Result<(), ModuleError> {
        for group in section.into_iter_with_offsets() {
            let (offset, group) = group.map_err(|error| ModuleError::invalid(&error))?;
            let Some(types) = self.types.register(registry, &group) else {
                let message =
                    format!("the engine is at its limit of {MAX_TYPES_FOR_MODULES} types");
                return Err(ModuleError::new(ModuleErrorKind::Limit, message).at(offset));
            };
            for (ty, info) in group.types().zip(types.iter().map(DefinedType::info)) {
                self.declared.add_type(ty, &info);
                self.info.types.push(info);
            }
        }
        Ok(())
    }

    /// Takes what it needs from any section but those of types and code.
    pub fn add_section(&mut self, payload: Payload<'_>, binary: &[u8]) -> wasmparser::Result<()> {
        match payload {
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    self.add_import(import?, binary);
                }
            }
            Payload::FunctionSection(section) => {
                self.info.functions.reserve_exact(section.count() as usize);
                for type_index in section {
                    self.info.functions.push(type_index?);
                }
            }
            Payload::TableSection(section) => {
                for table in section {
                    let table = table?;
                    self.add_table(table.ty);
                    self.declarations.table_initializers.push(match table.init {
                        TableInit::RefNull => ConstExpr::Bits(0),
                        TableInit::Expr(expression) => ConstExpr::decode(&expression)?,
                    });
                }
            }
            Payload::MemorySection(section) => {
                for memory in section {
                    self.add_memory(memory?);
                }
            }
            Payload::TagSection(section) => {
                for tag in section {
                    self.info.tags.push(tag?.func_type_idx);
                }
            }
            Payload::GlobalSection(section) => {
                for global in section {
                    let global = global?;
                    self.add_global(global.ty, false);
                    let initializer = ConstExpr::decode(&global.init_expr)?;
                    self.declarations.global_initializers.push(initializer);
                }
            }
            Payload::ExportSection(section) => {
                for export in section {
                    self.add_export(export?, binary);
                }
            }
            Payload::StartSection { func, .. } => self.declarations.start = Some(func),
            Payload::ElementSection(section) => {
                self.declarations.element_section = Some(section.range().into());
            }
            Payload::DataSection(section) => {
                self.declarations.data_section = Some(section.range().into());
            }
            Payload::CustomSection(section) => {
                let name = Span::locate(section.name(), binary);
                let contents = section.data_range().into();
                self.declarations.custom_sections.push(CustomSection { name, contents });
            }
            _ => {}
        }
        Ok(())
    }

    /// Call it once the index spaces are complete.
    pub fn lay_out_context(&mut self) {
        let info = &mut self.info;
        info.layout = ContextLayout::new(
            &info.globals,
            info.memories.len() as u32,
            info.tables.len() as u32,
            info.imported_functions,
            info.tags.len() as u32,
            info.types.len() as u32,
        );
    }

    fn add_import(&mut self, import: wasmparser::Import<'_>, binary: &[u8]) {
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        let entity = match import.ty {
            TypeRef::Func(type_index) | TypeRef::FuncExact(type_index) => {
                self.info.functions.push(type_index);
                Entity::Function(next(&mut self.info.imported_functions))
            }
            TypeRef::Table(ty) => {
                self.add_table(ty);
                Entity::Table(next(&mut self.declarations.imported_tables))
            }
            TypeRef::Memory(ty) => {
                self.add_memory(ty);
                Entity::Memory(next(&mut self.declarations.imported_memories))
            }
            TypeRef::Global(ty) => {
                self.add_global(ty, true);
                Entity::Global(next(&mut self.declarations.imported_globals))
            }
            TypeRef::Tag(ty) => {
                self.info.tags.push(ty.func_type_idx);
                Entity::Tag(next(&mut self.declarations.imported_tags))
            }
        };
        let (module, name) =
            (Span::locate(import.module, binary), Span::locate(import.name, binary));
        self.declarations.imports.push(Import { module, name, entity });
    }

    fn add_export(&mut self, export: wasmparser::Export<'_>, binary: &[u8]) {
        let entity = match export.kind {
            ExternalKind::Func | ExternalKind::FuncExact => Entity::Function(export.index),
            ExternalKind::Table => Entity::Table(export.index),
            ExternalKind::Memory => Entity::Memory(export.index),
            ExternalKind::Global => Entity::Global(export.index),
            ExternalKind::Tag => Entity::Tag(export.index),
        };
        self.declarations.exports.push(Export { name: Span::locate(export.name, binary), entity });
    }

    fn add_table(&mut self, ty: wasmparser::TableType) {
        let element = self.info.reference_kind(ty.element_type.heap_type());
        self.info.tables.push(TableInfo { element, is_64: ty.table64 });
        self.declared.add_table(ty);
        self.declarations.tables.push(ty);
    }

    fn add_memory(&mut self, ty: wasmparser::MemoryType) {
        self.info.memories.push(ModuleTypes::memory_type(&ty).info());
        self.declarations.memories.push(ty);
    }

    fn add_global(&mut self, ty: wasmparser::GlobalType, imported: bool) {
        self.info.globals.push(GlobalInfo {
            kind: self.info.kind_of(ty.content_type),
            is_mutable: ty.mutable,
            imported,
        });
        self.declared.add_global(ty);
        self.declarations.globals.push(ty);
    }
}
