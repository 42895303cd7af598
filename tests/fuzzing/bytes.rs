//! Modules with damaged bytes, and modules that arrive in pieces.

use std::sync::{LazyLock, OnceLock};

use updraft::{
    Config, Engine, ErrorKind, Module, ModuleErrorKind, ModuleStream, Result, diagnostics,
};
use wasmparser::Validator;

use super::case::{self, Case, FEATURES, Transcript};
use super::choices::Choices;
use super::mode::Mode;
use super::{Generator, on_updraft, smith};

/// A damaged module may loop for ever.
const FUEL: u64 = 20_000;

/// Updraft accepts just what the validator does. What it accepts compiles for every target, and
/// runs alike with and without register stress.
pub fn check_mutation(choices: &mut Choices<'_>) {
    static TARGETS: LazyLock<[Engine; 7]> = LazyLock::new(|| {
        let targets = [
            ("x86-64", "x86-64-v2"),
            ("x86-64", "x86-64-v3"),
            ("aarch64", "armv8-a"),
            ("aarch64", "armv8.4-a"),
            ("riscv64", "rv64gc"),
            ("riscv64", "rva23"),
            ("arm", "armv7-a+simd"),
        ];
        targets.map(|(architecture, cpu)| {
            let mut config = Config::new();
            config.cpu(cpu).lazy_compilation(false).compile_threads(1).slow_asserts(true);
            diagnostics::engine_for_target(&config, Some(architecture)).unwrap()
        })
    });

    let Some((wasm, seed)) = module(choices, 3) else { return };
    let is_valid = Validator::new_with_features(FEATURES).validate_all(&wasm).is_ok();
    let engines = if is_valid { &TARGETS[..] } else { &TARGETS[..1] };
    for engine in engines.iter().chain([metered(false, true)]) {
        match Module::from_vec(engine, wasm.clone()) {
            Ok(_) => assert!(is_valid, "an invalid module was accepted"),
            Err(error) => match error.kind() {
                ErrorKind::Module(cause) if cause.kind() == ModuleErrorKind::Limit => return,
                _ => assert!(!is_valid, "a valid module was refused: {error}"),
            },
        }
    }
    let load = |engine| Module::from_vec(engine, wasm.clone());
    compare(&wasm, seed, load(metered(true, false)), load(metered(false, true)));
}

/// However its bytes are split, a module gives the same results or the same error.
pub fn check_streaming(choices: &mut Choices<'_>) {
    let sizes: Vec<_> = (0..8).map(|_| choices.pick(&[1, 2, 3, 7, 64, 1000, 0])).collect();
    let mutations = choices.below(2);
    let Some((wasm, seed)) = module(choices, mutations) else { return };
    let engine = metered(false, false);
    let streamed = || {
        let (mut stream, mut rest) = (ModuleStream::new(engine), &wasm[..]);
        for size in sizes.iter().copied().chain([5]).cycle() {
            if rest.is_empty() {
                break;
            }
            stream.push(rest.split_off(..size.min(rest.len())).unwrap())?;
        }
        stream.finish()
    };
    compare(&wasm, seed, streamed(), Module::from_vec(engine, wasm.clone()));
}

/// Engines on which any valid module ends, with results that are the same to the bit.
fn metered(stressed: bool, lazy: bool) -> &'static Engine {
    static ENGINES: [OnceLock<Engine>; 4] = [const { OnceLock::new() }; 4];
    ENGINES[usize::from(stressed) * 2 + usize::from(lazy)].get_or_init(|| {
        let mut config = Mode(0).config();
        config.consume_fuel(true).canonicalize_nans(true).lazy_compilation(lazy).compile_threads(2);
        config.stress_registers(stressed.then_some(1)).explicit_bounds_checks(stressed);
        Engine::new(config.slow_asserts(stressed)).unwrap()
    })
}

fn compare(wasm: &[u8], seed: u64, actual: Result<Module>, expected: Result<Module>) {
    let (actual, expected) = match (actual, expected) {
        (Ok(actual), Ok(expected)) => (actual, expected),
        (actual, expected) => {
            let message = |result: Result<Module>| result.err().map(|error| error.to_string());
            return assert_eq!(message(actual), message(expected));
        }
    };
    if smith::may_wait(wasm) {
        return;
    }
    let case = Case::new(wasm.to_vec(), seed);
    let transcripts = [actual, expected].map(|module| on_updraft::run_module(&case, &module, FUEL));
    // How deep calls can go depends on the size of frames.
    let overflows = |lines: &Transcript| lines.iter().any(|line| line == "trap StackOverflow");
    if !transcripts.iter().any(overflows) {
        assert_eq!(case::first_difference(&case, &transcripts[0], &transcripts[1]), None);
    }
}

/// A generated module with up to `mutations` changes, and the seed for its arguments.
fn module(choices: &mut Choices<'_>, mutations: usize) -> Option<(Vec<u8>, u64)> {
    let edits: Vec<_> = (0..mutations.min(1 + choices.below(3)))
        .map(|_| (choices.below(16), choices.word() as usize, choices.below(256) as u8))
        .collect();
    let generator = Generator { pressure: choices.one_in(4), extended: choices.one_in(2) };
    let Case { mut wasm, seed, .. } = generator.case(choices.0.peek_bytes(choices.0.len())?)?;
    for (kind, place, byte) in edits {
        let at = place.checked_rem(wasm.len())?;
        // A neighbouring opcode or index often leaves the module valid.
        match kind {
            0..6 => wasm[at] = wasm[at].wrapping_add(1),
            6..10 => wasm[at] ^= 1 << (byte % 8),
            10..13 => wasm[at] = byte,
            13 => wasm.insert(at, byte),
            14 => drop(wasm.remove(at)),
            _ => wasm.truncate(at),
        }
    }
    Some((wasm, seed))
}
