//! A module with the steps to take on it, and the transcript in which an engine tells what it saw.
//!
//! A transcript has a line for instantiation and then, if that worked, a line for each step. Two
//! engines agree when their lines do.

use std::fmt;

use wasmparser::types::EntityType;
use wasmparser::{
    AbstractHeapType, HeapType, Parser, ValType, ValidPayload, Validator, WasmFeatures,
};

use super::choices::{Choices, seeded_bytes};

/// All that Updraft accepts.
pub const FEATURES: WasmFeatures = WasmFeatures::WASM3
    .union(WasmFeatures::THREADS)
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES)
    .union(WasmFeatures::WIDE_ARITHMETIC);

/// A module may export a mutable i32 under this name, which is set to [`FUEL`] before each call.
pub const FUEL_EXPORT: &str = "fuel";
pub const FUEL: u32 = 100;

/// How often each exported function is called.
const ROUNDS: u64 = 2;
/// How many elements of a table a transcript shows.
pub const TABLE_ELEMENTS_SHOWN: u64 = 64;

pub struct Case {
    pub wasm: Vec<u8>,
    /// Chooses the arguments, and the mode in which Updraft runs.
    pub seed: u64,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub export: String,
    pub action: Action,
}

pub enum Action {
    Call { arguments: Vec<Value>, results: Vec<Kind> },
    Refuel,
    ReadGlobal(Kind),
    ReadMemory,
    ReadTable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    I32,
    I64,
    F32,
    F64,
    V128,
    Ref,
}

/// A value's bits. Those of a reference say only whether it is not null.
#[derive(Clone, Copy)]
pub struct Value(pub Kind, pub u128);

pub type Transcript = Vec<String>;

impl Case {
    /// Calls every function that the valid module `wasm` exports, then reads its other exports.
    pub fn new(wasm: Vec<u8>, seed: u64) -> Self {
        let mut validator = Validator::new_with_features(FEATURES);
        let types = Parser::new(0)
            .parse_all(&wasm)
            .find_map(|payload| match validator.payload(&payload.unwrap()).unwrap() {
                ValidPayload::End(types) => Some(types),
                _ => None,
            })
            .unwrap();
        let exports: Vec<_> = types.as_ref().core_exports().unwrap().collect();

        let has_fuel = exports.iter().any(|&(name, entity)| {
            matches!(entity, EntityType::Global(global)
                if name == FUEL_EXPORT && global.mutable && global.content_type == ValType::I32)
        });

        let mut steps = Vec::new();
        for round in 0..ROUNDS {
            for &(name, entity) in &exports {
                if let EntityType::Func(id) = entity {
                    steps.extend(has_fuel.then(|| step(FUEL_EXPORT, Action::Refuel)));
                    // By name, so that the arguments stay when shrinking removes another export.
                    let seed = name.bytes().fold(seed ^ round, mix);
                    steps.extend(call(types[id].unwrap_func(), seed).map(|call| step(name, call)));
                }
            }
        }
        steps.extend(exports.iter().filter_map(|&(name, entity)| Some(step(name, read(entity)?))));
        Self { wasm, seed, steps }
    }
}

fn step(export: &str, action: Action) -> Step {
    Step { export: export.to_owned(), action }
}

fn call(ty: &wasmparser::FuncType, seed: u64) -> Option<Action> {
    let bytes = seeded_bytes(seed, 24 * ty.params().len());
    let mut choices = Choices::new(&bytes);
    let arguments = ty.params().iter().map(|ty| argument(ty, &mut choices));
    Some(Action::Call {
        arguments: arguments.collect::<Option<_>>()?,
        results: ty.results().iter().map(kind).collect::<Option<_>>()?,
    })
}

fn read(entity: EntityType) -> Option<Action> {
    match entity {
        EntityType::Global(global) => kind(&global.content_type).map(Action::ReadGlobal),
        EntityType::Memory(_) => Some(Action::ReadMemory),
        EntityType::Table(table) => kind(&table.element_type.into()).map(|_| Action::ReadTable),
        _ => None,
    }
}

/// `None` for an `exnref`, which JavaScript cannot hold.
fn kind(ty: &ValType) -> Option<Kind> {
    Some(match ty {
        ValType::I32 => Kind::I32,
        ValType::I64 => Kind::I64,
        ValType::F32 => Kind::F32,
        ValType::F64 => Kind::F64,
        ValType::V128 => Kind::V128,
        ValType::Ref(reference) => match reference.heap_type() {
            HeapType::Abstract { ty: AbstractHeapType::Exn | AbstractHeapType::NoExn, .. } => {
                return None;
            }
            _ => Kind::Ref,
        },
    })
}

fn argument(ty: &ValType, choices: &mut Choices<'_>) -> Option<Value> {
    let kind = kind(ty).filter(|_| ty.is_defaultable())?;
    let bits = match kind {
        Kind::I32 => (choices.integer() as u32).into(),
        Kind::I64 => (choices.integer() as u64).into(),
        Kind::F32 => (choices.float() as f32).to_bits().into(),
        Kind::F64 => choices.float().to_bits().into(),
        Kind::V128 => u128::from(choices.word()) << 64 | u128::from(choices.word()),
        Kind::Ref => 0,
    };
    Some(Value(kind, bits))
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self(Kind::F32, bits) if f32::from_bits(bits as u32).is_nan() => f.write_str("F32:nan"),
            Self(Kind::F64, bits) if f64::from_bits(bits as u64).is_nan() => f.write_str("F64:nan"),
            Self(kind, bits) => write!(f, "{kind:?}:{bits:x}"),
        }
    }
}

pub fn values_line(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().fold("values".to_owned(), |line, value| format!("{line} {value}"))
}

pub fn table_line(size: u64, mut is_null: impl FnMut(u64) -> bool) -> String {
    let shown = 0..size.min(TABLE_ELEMENTS_SHOWN);
    let elements: String = shown.map(|index| if is_null(index) { '0' } else { '1' }).collect();
    format!("table {size} {elements}")
}

/// The size, and a hash of the place and bytes of each block that is not all zeros.
pub fn memory_line(memory: &[u8]) -> String {
    const ZEROS: [u8; 512] = [0; 512];
    let mut hash = 0;
    for (index, block) in memory.chunks(ZEROS.len()).enumerate() {
        if *block != ZEROS[..block.len()] {
            hash = block.iter().copied().fold(hash ^ index as u64, mix);
        }
    }
    format!("memory {} {:x}", memory.len(), hash as u32)
}

/// A step of the FNV-1a hash, in its low 32 bits.
fn mix(hash: u64, byte: u8) -> u64 {
    (hash ^ u64::from(byte)).wrapping_mul(0x0100_0193)
}

/// The first line on which two transcripts of `case` disagree, as a message. A bare `trap`, from
/// an engine that does not say which, agrees with any.
pub fn first_difference(case: &Case, actual: &Transcript, expected: &Transcript) -> Option<String> {
    let line = |transcript: &Transcript, index| transcript.get(index).cloned().unwrap_or_default();
    (0..actual.len().max(expected.len())).find_map(|index: usize| {
        let (actual, expected): (String, String) = (line(actual, index), line(expected, index));
        if actual == expected || (expected == "trap" && actual.starts_with("trap")) {
            return None;
        }
        let place = match index.checked_sub(1).map(|index| &case.steps[index]) {
            None => "instantiation".to_owned(),
            Some(Step { export, action: Action::Call { arguments, .. } }) => {
                format!("step {index}, {export:?} with {}", values_line(arguments.iter().copied()))
            }
            Some(Step { export, .. }) => format!("step {index}, {export:?}"),
        };
        Some(format!("at {place}\n  expected {expected}\n  actual   {actual}"))
    })
}
