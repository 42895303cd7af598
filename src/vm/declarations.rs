//! The part of a module's description that only linking and instantiation need.
//!
//! Names and contents are spans of the module's bytes, never copies. Types are as the binary writes
//! them, with the module's own type indices.

use wasmparser::{BinaryReader, GlobalType, MemoryType, Operator, OperatorsReader, TableType};

/// A range of a module's bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Where `part` lies within `module`.
    pub fn locate(part: impl AsRef<[u8]>, module: &[u8]) -> Self {
        let part = part.as_ref();
        let start = part.as_ptr().addr() - module.as_ptr().addr();
        Self { start: start as u32, end: (start + part.len()) as u32 }
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    pub fn of(self, module: &[u8]) -> &[u8] {
        &module[self.start as usize..self.end as usize]
    }

    pub fn reader(self, module: &[u8]) -> BinaryReader<'_> {
        BinaryReader::new(self.of(module), self.start.into())
    }
}

impl From<std::ops::Range<u64>> for Span {
    /// The limit on a module's size keeps offsets within 32 bits.
    fn from(range: std::ops::Range<u64>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

/// An index into one of a module's index spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    Function(u32),
    Table(u32),
    Memory(u32),
    Global(u32),
    Tag(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Import {
    pub module: Span,
    pub name: Span,
    pub entity: Entity,
}

#[derive(Clone, Copy, Debug)]
pub struct Export {
    pub name: Span,
    pub entity: Entity,
}

#[derive(Clone, Copy, Debug)]
pub struct CustomSection {
    pub name: Span,
    pub contents: Span,
}

/// What a module declares beyond [`ModuleInfo`](super::ModuleInfo).
#[derive(Debug, Default)]
pub struct Declarations {
    pub imports: Vec<Import>,
    pub exports: Vec<Export>,
    pub tables: Vec<TableType>,
    pub memories: Vec<MemoryType>,
    pub globals: Vec<GlobalType>,
    pub imported_tables: u32,
    pub imported_memories: u32,
    pub imported_globals: u32,
    pub imported_tags: u32,
    /// One for each defined table.
    pub table_initializers: Vec<ConstExpr>,
    /// One for each defined global.
    pub global_initializers: Vec<ConstExpr>,
    pub start: Option<u32>,
    /// One for each defined function.
    pub bodies: Vec<Span>,
    pub code_section_bytes: usize,
    pub element_section: Option<Span>,
    pub data_section: Option<Span>,
    pub custom_sections: Vec<CustomSection>,
}

/// A constant expression. Those of one operator, which are nearly all, need no evaluator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstExpr {
    /// A number, zero-extended, or zero for a null reference.
    Bits(u64),
    RefFunc(u32),
    GlobalGet(u32),
    /// Any other operators, without their `end`.
    Sequence(Span),
}

impl ConstExpr {
    pub fn decode(expression: &wasmparser::ConstExpr<'_>) -> wasmparser::Result<Self> {
        let reader = expression.get_binary_reader();
        let mut span = Span::from(reader.range());
        span.end -= 1;
        let mut operators = OperatorsReader::new(reader);
        let first = operators.read()?;
        if operators.original_position() != u64::from(span.end) {
            return Ok(Self::Sequence(span));
        }
        Ok(match first {
            Operator::I32Const { value } => Self::Bits(value.cast_unsigned().into()),
            Operator::I64Const { value } => Self::Bits(value.cast_unsigned()),
            Operator::F32Const { value } => Self::Bits(value.bits().into()),
            Operator::F64Const { value } => Self::Bits(value.bits()),
            Operator::RefNull { .. } => Self::Bits(0),
            Operator::RefFunc { function_index } => Self::RefFunc(function_index),
            Operator::GlobalGet { global_index } => Self::GlobalGet(global_index),
            _ => Self::Sequence(span),
        })
    }
}
