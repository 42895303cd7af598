//! Element and data segments, decoded from sections that are known to be valid.

use wasmparser::{DataKind, DataSectionReader, ElementKind, ElementSectionReader, Result};

use super::{ConstExpr, ModuleInfo, NONE, Span, ValueKind};

#[derive(Clone, Copy, Debug)]
pub enum SegmentMode {
    Passive,
    Declared,
    /// `target` is the index of a table or a memory.
    Active {
        target: u32,
        offset: ConstExpr,
    },
}

#[derive(Debug)]
pub struct ElementSegment {
    pub mode: SegmentMode,
    pub kind: ValueKind,
    pub items: ElementItems,
}

#[derive(Debug)]
pub enum ElementItems {
    /// Function indices, and [`NONE`] for null.
    Functions(Box<[u32]>),
    Expressions(Box<[ConstExpr]>),
}

impl ElementItems {
    pub fn len(&self) -> usize {
        match self {
            Self::Functions(functions) => functions.len(),
            Self::Expressions(expressions) => expressions.len(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct DataSegment {
    pub mode: SegmentMode,
    pub bytes: Span,
}

impl ElementSegment {
    pub fn decode_section(section: Span, module: &[u8], info: &ModuleInfo) -> Result<Box<[Self]>> {
        let segments = ElementSectionReader::new(section.reader(module))?;
        segments.into_iter().map(|segment| Self::decode(segment?, info)).collect()
    }

    fn decode(segment: wasmparser::Element<'_>, info: &ModuleInfo) -> Result<Self> {
        let mode = match segment.kind {
            ElementKind::Passive => SegmentMode::Passive,
            ElementKind::Declared => SegmentMode::Declared,
            ElementKind::Active { table_index, offset_expr } => SegmentMode::Active {
                target: table_index.unwrap_or(0),
                offset: ConstExpr::decode(&offset_expr)?,
            },
        };
        let (kind, items) = match segment.items {
            wasmparser::ElementItems::Functions(functions) => {
                let functions = functions.into_iter().collect::<Result<_>>()?;
                (ValueKind::FuncRef, ElementItems::Functions(functions))
            }
            wasmparser::ElementItems::Expressions(ty, items) => {
                let items = items.into_iter().map(|item| ConstExpr::decode(&item?));
                let items: Box<[_]> = items.collect::<Result<_>>()?;
                let kind = info.reference_kind(ty.heap_type());
                let function = |item: &ConstExpr| match *item {
                    ConstExpr::RefFunc(function) => Some(function),
                    ConstExpr::Bits(0) if kind == ValueKind::FuncRef => Some(NONE),
                    _ => None,
                };
                let functions = items.iter().map(function).collect::<Option<_>>();
                (kind, functions.map_or(ElementItems::Expressions(items), ElementItems::Functions))
            }
        };
        Ok(Self { mode, kind, items })
    }
}

impl DataSegment {
    pub fn decode_section(section: Span, module: &[u8]) -> Result<Box<[Self]>> {
        let segments = DataSectionReader::new(section.reader(module))?;
        segments.into_iter().map(|segment| Self::decode(segment?, module)).collect()
    }

    fn decode(segment: wasmparser::Data<'_>, module: &[u8]) -> Result<Self> {
        let mode = match segment.kind {
            DataKind::Passive => SegmentMode::Passive,
            DataKind::Active { memory_index, offset_expr } => SegmentMode::Active {
                target: memory_index,
                offset: ConstExpr::decode(&offset_expr)?,
            },
        };
        Ok(Self { mode, bytes: Span::locate(segment.data, module) })
    }
}
