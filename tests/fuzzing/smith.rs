//! Modules from `wasm-smith`: every section and operator, in arbitrary combinations.

use wasm_encoder::{ExportKind, ExportSection};
use wasm_smith::{Config, InstructionKind, InstructionKinds};
use wasmparser::{Operator, Parser, Payload};

use super::case::{FUEL, FUEL_EXPORT};
use super::choices::Choices;
use super::{nans, sections};

const MEMORY_BYTES: u64 = 2 << 16;

/// `extended` turns on what wasmi lacks (exceptions, GC, threads), and turns off what V8 lacks or
/// cannot pass to JavaScript.
pub fn generate(choices: &mut Choices<'_>, extended: bool, has_simd: bool) -> Option<Vec<u8>> {
    let config = Config {
        allowed_instructions: instruction_kinds(choices),
        disallow_traps: !extended && choices.one_in(2),
        allow_start_export: choices.one_in(8),
        simd_enabled: !extended && choices.one_in(2) && has_simd,
        custom_page_sizes_enabled: !extended && choices.one_in(4),
        wide_arithmetic_enabled: !extended,
        exceptions_enabled: extended,
        gc_enabled: extended && !choices.one_in(4),
        threads_enabled: extended && choices.one_in(4),
        compact_imports_enabled: false,

        // Leave nothing to the engine's choice.
        relaxed_simd_enabled: false,
        canonicalize_nans: true,
        limit_arrays_in_const_exprs: true,
        memory_max_size_required: true,
        max_memory32_bytes: MEMORY_BYTES,
        max_memory64_bytes: MEMORY_BYTES.into(),
        table_max_size_required: true,
        max_table_elements: 40,

        // Spend the input on code, and not on declarations.
        export_everything: true,
        max_imports: 0,
        min_types: 2,
        max_types: 8,
        min_funcs: 1,
        max_funcs: 6,
        max_globals: 8,
        max_tags: 3,
        max_memories: 2,
        max_tables: 2,
        max_data_segments: 2,
        max_element_segments: 2,
        max_elements: 8,
        max_instructions: choices.pick(&[30, 100, 400]),
        ..Config::default()
    };
    let mut module = wasm_smith::Module::new(config, &mut choices.0).ok()?;
    let fuel = module.ensure_termination(FUEL).ok()?;
    let wasm = nans::canonicalize_conversions(&module.to_bytes(), has_simd)?;
    export_fuel(&wasm, fuel).filter(|wasm| !extended || !may_wait(wasm))
}

/// Exports the global that counts down to a trap. Left alone, it would let the first function that
/// loops use up the turns of all the others.
fn export_fuel(wasm: &[u8], global: u32) -> Option<Vec<u8>> {
    let mut exports = ExportSection::new();
    exports.export(FUEL_EXPORT, ExportKind::Global, global);
    sections::append(wasm, &exports).map(|(wasm, _)| wasm)
}

/// Leaving out some kinds lets the rest meet more often. Without control, code runs to its end.
fn instruction_kinds(choices: &mut Choices<'_>) -> InstructionKinds {
    use InstructionKind::*;
    let mut kinds = vec![NumericInt, Parametric, Variable];
    let optional = [Numeric, Vector, Reference, Table, Memory, Control, Aggregate];
    kinds.extend(optional.into_iter().filter(|_| !choices.one_in(4)));
    InstructionKinds::new(&kinds)
}

/// Whether the valid module `wasm` has a `memory.atomic.wait`, which nothing here would wake.
pub fn may_wait(wasm: &[u8]) -> bool {
    Parser::new(0).parse_all(wasm).any(|payload| match payload.unwrap() {
        Payload::CodeSectionEntry(body) => {
            body.get_operators_reader().unwrap().into_iter().any(|operator| {
                matches!(
                    operator.unwrap(),
                    Operator::MemoryAtomicWait32 { .. } | Operator::MemoryAtomicWait64 { .. }
                )
            })
        }
        _ => false,
    })
}
