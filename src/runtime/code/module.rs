//! A valid module with its code, shared by all of its instances on every thread.
//!
//! What only some uses need (segments, names, the order of exports) is decoded at its first use.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock, RwLock, RwLockReadGuard};
use std::{fmt, io};

use wasmparser::{Operator, OperatorsReader};

use super::{Binary, CodeCursor, CodeIndex, CodeMemory, EngineCore, ModuleError, PlacedFunction};
use crate::runtime::image::Image;
use crate::runtime::{
    ExternType, FuncType, GlobalType, MemoryType, ModuleTypes, Start, TableType, TagType, lock,
};
use crate::vm::{
    DataSegment, Declarations, ElementSegment, Entity, FrameMetadata, Location, ModuleInfo, Names,
    Printable, Span, TypeId,
};

const VALIDATED: &str = "the module was validated";

pub struct CompiledModule {
    pub engine: Arc<EngineCore>,
    pub info: ModuleInfo,
    pub declarations: Declarations,
    pub binary: Binary,
    pub machine_code: MachineCode,
    types: ModuleTypes,
    elements: OnceLock<Box<[ElementSegment]>>,
    data: OnceLock<Box<[DataSegment]>>,
    names: OnceLock<Names>,
    /// The positions of the exports, sorted by name.
    export_order: OnceLock<Box<[u32]>>,
    type_ids: OnceLock<Box<[TypeId]>>,
    was_instantiated: AtomicBool,
    image: OnceLock<Option<Arc<Image>>>,
    #[cfg(feature = "debug")]
    pub sources: crate::runtime::symbols::Sources,
}

/// A module's code. Its memory has a code cell for each defined function.
pub struct MachineCode {
    memory: Arc<CodeMemory>,
    /// Where lazily compiled functions go, one at a time.
    cursor: Option<Mutex<CodeCursor>>,
    /// It holds every function whose cell has been filled.
    index: RwLock<CodeIndex>,
    /// Whether it was read and not compiled.
    #[cfg(feature = "serialize")]
    pub is_stored: bool,
}

impl MachineCode {
    /// Code that is complete.
    pub fn sealed(memory: Arc<CodeMemory>, index: CodeIndex) -> Self {
        Self {
            memory,
            cursor: None,
            index: index.into(),
            #[cfg(feature = "serialize")]
            is_stored: false,
        }
    }

    #[cfg(feature = "serialize")]
    pub fn stored(memory: Arc<CodeMemory>, index: CodeIndex) -> Self {
        Self { is_stored: true, ..Self::sealed(memory, index) }
    }

    /// Room for the code of so many functions, each of which is still to be compiled.
    pub fn uncompiled(engine: &EngineCore, functions: usize, capacity: usize) -> io::Result<Self> {
        if functions == 0 {
            return Ok(Self::sealed(
                CodeMemory::sealable(0, 0, false)?.into(),
                CodeIndex::default(),
            ));
        }
        let cursor = CodeCursor::appendable(functions, capacity)?;
        let memory = cursor.memory().clone();
        // SAFETY: the cells get the lazy stub.
        for cell in unsafe { memory.cells() } {
            cell.store(engine.stubs.compile_lazily, Relaxed);
        }
        Ok(Self { cursor: Some(cursor.into()), ..Self::sealed(memory, CodeIndex::default()) })
    }

    /// The addresses that can hold code.
    #[cfg(feature = "debug")]
    pub fn memory(&self) -> &CodeMemory {
        &self.memory
    }

    pub fn range(&self) -> Range<usize> {
        self.memory.range()
    }

    /// Where the code cells are, if calls go through them.
    pub fn lazy_cells(&self) -> Option<usize> {
        self.cursor.as_ref().map(|_| self.memory.cell_range().start)
    }

    pub fn index(&self) -> RwLockReadGuard<'_, CodeIndex> {
        self.index.read().expect("nothing panics while it changes the index")
    }
}

impl CompiledModule {
    /// # Safety
    /// The binary must be valid and all the rest must be true of it, for this engine. Nothing in the
    /// result may be changed.
    pub unsafe fn new(
        engine: Arc<EngineCore>,
        binary: Binary,
        info: ModuleInfo,
        declarations: Declarations,
        types: ModuleTypes,
        machine_code: MachineCode,
    ) -> Self {
        Self {
            engine,
            info,
            declarations,
            binary,
            machine_code,
            types,
            elements: OnceLock::new(),
            data: OnceLock::new(),
            names: OnceLock::new(),
            export_order: OnceLock::new(),
            type_ids: OnceLock::new(),
            was_instantiated: false.into(),
            image: OnceLock::new(),
            #[cfg(feature = "debug")]
            sources: Default::default(),
        }
    }

    pub fn bytes(&self, span: Span) -> &[u8] {
        span.of(&self.binary)
    }

    /// A name.
    pub fn text(&self, span: Span) -> &str {
        str::from_utf8(self.bytes(span)).expect(VALIDATED)
    }

    pub fn func_type(&self, function: u32) -> FuncType {
        self.types.func_type(self.info.functions[function as usize])
    }

    pub fn table_type(&self, table: u32) -> TableType {
        self.types.table_type(&self.declarations.tables[table as usize])
    }

    pub fn memory_type(&self, memory: u32) -> MemoryType {
        ModuleTypes::memory_type(&self.declarations.memories[memory as usize])
    }

    pub fn global_type(&self, global: u32) -> GlobalType {
        self.types.global_type(&self.declarations.globals[global as usize])
    }

    pub fn tag_type(&self, tag: u32) -> TagType {
        TagType::new(self.types.func_type(self.info.tags[tag as usize]))
    }

    pub fn extern_type(&self, entity: Entity) -> ExternType {
        match entity {
            Entity::Function(index) => ExternType::Func(self.func_type(index)),
            Entity::Table(index) => ExternType::Table(self.table_type(index)),
            Entity::Memory(index) => ExternType::Memory(self.memory_type(index)),
            Entity::Global(index) => ExternType::Global(self.global_type(index)),
            Entity::Tag(index) => ExternType::Tag(self.tag_type(index)),
        }
    }

    pub fn export(&self, name: &str) -> Option<Entity> {
        Some(self.declarations.exports[self.export_position(name)?].entity)
    }

    pub fn export_position(&self, name: &str) -> Option<usize> {
        let exports = &self.declarations.exports;
        let name_at = |&position: &u32| self.bytes(exports[position as usize].name);
        let order = self.export_order.get_or_init(|| {
            let mut order: Box<[u32]> = (0..exports.len() as u32).collect();
            order.sort_unstable_by_key(name_at);
            order
        });
        Some(order[order.binary_search_by_key(&name.as_bytes(), name_at).ok()?] as usize)
    }

    pub fn elements(&self) -> &[ElementSegment] {
        let Some(section) = self.declarations.element_section else { return &[] };
        self.elements.get_or_init(|| {
            ElementSegment::decode_section(section, &self.binary, &self.info).expect(VALIDATED)
        })
    }

    pub fn data(&self) -> &[DataSegment] {
        let Some(section) = self.declarations.data_section else { return &[] };
        self.data
            .get_or_init(|| DataSegment::decode_section(section, &self.binary).expect(VALIDATED))
    }

    pub fn type_ids(&self) -> &[TypeId] {
        self.type_ids.get_or_init(|| self.info.types.iter().map(|ty| ty.id).collect())
    }

    /// For a new instance's memory 0. An image pays only from the second instance on.
    pub fn start_of_memory(&self) -> Start<'_> {
        if !self.was_instantiated.load(Relaxed) {
            self.was_instantiated.store(true, Relaxed);
            return Start::First;
        }
        Start::Again(self.image.get_or_init(|| Image::of(self).map(Arc::new)).as_ref())
    }

    /// The operators of a [`ConstExpr::Sequence`](crate::vm::ConstExpr::Sequence).
    pub fn operators(&self, span: Span) -> impl Iterator<Item = Operator<'_>> {
        let mut reader = OperatorsReader::new(span.reader(&self.binary));
        std::iter::from_fn(move || (!reader.eof()).then(|| reader.read().expect(VALIDATED)))
    }

    /// The contents of the custom sections of this name.
    pub fn custom_sections(&self, name: &str) -> impl Iterator<Item = Span> {
        let sections = self.declarations.custom_sections.iter();
        sections.filter(move |s| self.bytes(s.name) == name.as_bytes()).map(|s| s.contents)
    }

    pub fn name(&self) -> Option<&str> {
        Some(self.text(self.names().module?))
    }

    pub fn function_name(&self, function: u32) -> Option<&str> {
        Some(self.text(self.names().function(function)?))
    }

    /// The same, demangled if the build can do that.
    pub fn readable_name(&self, function: u32) -> Option<Cow<'_, str>> {
        #[cfg(feature = "debug")]
        return self.function_name(function).map(crate::runtime::symbols::demangle);
        #[cfg(not(feature = "debug"))]
        self.function_name(function).map(Cow::from)
    }

    fn names(&self) -> &Names {
        self.names.get_or_init(|| {
            let section = self.custom_sections("name").next();
            section.map(|section| Names::decode(section, &self.binary)).unwrap_or_default()
        })
    }

    /// What a defined function's code cell holds now.
    pub fn code(&self, function: u32) -> usize {
        let cell = (function - self.info.imported_functions) as usize;
        // SAFETY: the cell is only read.
        (unsafe { self.machine_code.memory.cells() })[cell].load(Acquire)
    }

    /// The function whose code cell is at `address`, if that is one of this module's own.
    pub fn function_of_cell(&self, address: usize) -> Option<u32> {
        let cells = self.machine_code.memory.cell_range();
        let cell =
            cells.contains(&address).then(|| (address - cells.start) / size_of::<usize>())?;
        Some(cell as u32 + self.info.imported_functions)
    }

    /// Returns a defined function's code, and compiles it first if need be.
    pub fn compile_lazily(&self, function: u32) -> Result<usize, ModuleError> {
        let compiled =
            || Some(self.code(function)).filter(|&c| c != self.engine.stubs.compile_lazily);
        if let Some(code) = compiled() {
            return Ok(code);
        }
        let MachineCode { memory, cursor, index, .. } = &self.machine_code;
        let mut cursor = lock(cursor.as_ref().expect("an eager module has all its code"));
        if let Some(code) = compiled() {
            return Ok(code);
        }
        let mut code = 0;
        let mut record = |placed: PlacedFunction, frames: &FrameMetadata| {
            index.write().expect("nothing panics while it changes the index").push(placed, frames);
            code = memory.range().start + placed.start as usize;
        };
        cursor
            .append(|cursor| self.engine.generator.compile(self, function, cursor, &mut record))
            .map_err(ModuleError::no_code_memory)??;
        let cell = (function - self.info.imported_functions) as usize;
        // SAFETY: the generator vouches for the function's code.
        (unsafe { memory.cells() })[cell].store(code, Release);
        Ok(code)
    }

    /// The operator that a function's code came from, then each inlined call around it. It costs as
    /// much as compiling the function.
    pub fn locate(&self, function: u32, code_offset: u32) -> Vec<Location> {
        self.engine.generator.locate(self, function, &[code_offset]).swap_remove(0)
    }
}

/// A function's name from the name section, or else its index.
pub struct FunctionName<'a>(pub &'a CompiledModule, pub u32);

impl fmt::Display for FunctionName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.readable_name(self.1) {
            Some(name) if !name.is_empty() => Printable(&name).fmt(f),
            _ => write!(f, "wasm-function[{}]", self.1),
        }
    }
}
