//! A component as the steps that instantiate it. Each adds an item to one of its index spaces.

use super::names::Named;
use super::types::{Core, FuncType};

/// A component's index spaces, less that of core types, which no step needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sort {
    Module,
    Component,
    Instance,
    Func,
    Type,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum CoreSort {
    Func,
    Table,
    Memory,
    Global,
    Tag,
}

#[derive(Debug)]
pub(super) struct Definition {
    pub steps: Vec<Step>,
    /// How many resource types its types name.
    pub slots: usize,
    pub exports: Named<(Sort, u32)>,
}

#[derive(Debug)]
pub(super) enum Step {
    Import(Sort, String),
    /// By its position in the whole binary, as is a component.
    Module(usize),
    Component(usize),
    /// A type that is no resource.
    Type,
    Resource {
        destructor: Option<u32>,
    },
    CoreInstantiate {
        module: u32,
        arguments: Named<u32>,
    },
    CoreBundle(Named<(CoreSort, u32)>),
    Instantiate {
        component: u32,
        arguments: Named<(Sort, u32)>,
    },
    Bundle(Named<(Sort, u32)>),
    CoreAlias {
        sort: CoreSort,
        instance: u32,
        name: String,
    },
    Alias {
        sort: Sort,
        instance: u32,
        name: String,
    },
    /// An item of the component so many levels out. An export is one of no levels.
    Outer {
        sort: Sort,
        levels: u32,
        index: u32,
    },
    Lift {
        function: u32,
        ty: FuncType,
        options: OptionIndices,
    },
    Lower {
        function: u32,
        ty: FuncType,
        options: OptionIndices,
        signature: Signature,
    },
    /// Each has a type's index.
    ResourceNew(u32),
    ResourceDrop(u32),
    ResourceRep(u32),
    /// Adds no item, but fills a slot with the resource type that a path of exports leads to.
    Bind {
        slot: u32,
        from: (Sort, u32),
        path: Vec<std::sync::Arc<str>>,
    },
}

impl Step {
    /// About how many items it makes or visits.
    pub fn weight(&self) -> usize {
        1 + match self {
            Self::CoreBundle(items) => items.len(),
            Self::Instantiate { arguments: items, .. } | Self::Bundle(items) => items.len(),
            Self::Outer { levels, .. } => *levels as usize,
            _ => 0,
        }
    }
}

/// The canonical options, by their indices.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct OptionIndices {
    pub encoding: Encoding,
    pub memory: Option<u32>,
    pub realloc: Option<u32>,
    pub post_return: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Encoding {
    #[default]
    Utf8,
    Utf16,
    Latin1OrUtf16,
}

/// The most core values that are passed as they are. More go through memory.
pub(super) const MAX_FLAT_PARAMS: u32 = 16;
pub(super) const MAX_FLAT_RESULTS: u32 = 1;

/// The type of a core function that the host gives to a guest.
#[derive(Clone, Debug)]
pub(super) struct Signature {
    pub params: std::sync::Arc<[Core]>,
    pub result: Option<Core>,
    pub ty: crate::FuncType,
}

impl Signature {
    pub fn new(engine: &crate::Engine, params: &[Core], result: Option<Core>) -> Self {
        let value_type = |core| match core {
            Core::I32 => crate::ValType::I32,
            Core::I64 => crate::ValType::I64,
            Core::F32 => crate::ValType::F32,
            Core::F64 => crate::ValType::F64,
        };
        let ty = crate::FuncType::new(
            engine,
            params.iter().copied().map(value_type),
            result.map(value_type),
        );
        Self { params: params.into(), result, ty }
    }

    /// That of a lowered function. Results that go through memory get a last parameter.
    pub fn lowered(engine: &crate::Engine, ty: &FuncType) -> Self {
        let (mut params, mut results) = (Vec::new(), Vec::new());
        if ty.params.layout().flat <= MAX_FLAT_PARAMS {
            ty.params.flatten(&mut params, 0);
        } else {
            params.push(Core::I32);
        }
        if ty.results.layout().flat <= MAX_FLAT_RESULTS {
            ty.results.flatten(&mut results, 0);
        } else {
            params.push(Core::I32);
        }
        Self::new(engine, &params, results.pop())
    }
}
