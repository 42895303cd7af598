//! Modules stored with their machine code.

use std::fs;

use updraft::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/wasm-fixtures/stored");

fn source(more: &str) -> Vec<u8> {
    let text = fs::read_to_string(format!("{FOLDER}/module.wat")).unwrap();
    wat::parse_str(text.replace("(@custom", &format!("{more} (@custom"))).unwrap()
}

/// Enough code for several parts, and to be mapped.
fn large_source() -> Vec<u8> {
    let body = "(drop (call $run (i32.const 0x7ffffff0)))".repeat(10);
    source(&format!("(func {body} (loop (br 0)))").repeat(8000))
}

fn store(config: &Config, binary: &[u8]) -> Vec<u8> {
    Module::new(&Engine::new(config).unwrap(), binary).unwrap().serialize().unwrap()
}

fn load(engine: &Engine, bytes: &[u8]) -> Result<Module> {
    // SAFETY: the bytes are from `serialize`, or fail their checksum.
    unsafe { Module::deserialize(engine, bytes) }
}

/// Calls, exceptions, objects, traps, names and custom sections are all there.
fn check(module: &Module) {
    let mut store = Store::new(module.engine(), ());
    _ = store.set_fuel(1000);
    let instance = Instance::new(&mut store, module, &[]).unwrap();
    let run = instance.get_typed_func::<i32, i32>(&mut store, "run").unwrap();
    assert_eq!([2, 7].map(|n| run.call(&mut store, n).unwrap()), [42, 7]);
    let error = run.call(&mut store, 0).unwrap_err();
    let frames = error.backtrace().unwrap().frames();
    assert_eq!(Vec::from_iter(frames.iter().filter_map(Frame::func_name)), ["make", "run"]);
    assert_eq!(error.trap(), Some(Trap::DivisionByZero));
    assert_eq!(Vec::from_iter(module.custom_sections("note")), [b"kept"]);
}

#[test]
fn stored_code_runs_in_another_engine_without_being_compiled() {
    for binary in [source(""), large_source()] {
        let engine = Engine::new(Config::new().stress_gc(true).verify_heap(true)).unwrap();
        let _other_types = Module::new(&engine, "(type (array i8)) (type (array i16))").unwrap();
        let (bytes, file) =
            (store(&Config::new(), &binary), tempfile::NamedTempFile::new().unwrap());
        fs::write(&file, &bytes).unwrap();
        // SAFETY: the file is ours.
        let mapped = unsafe { Module::deserialize_file(&engine, &file) }.unwrap();
        drop(file);
        for module in [mapped, load(&engine, &bytes).unwrap()] {
            check(&module);
            assert!(module.has_stored_code());
        }
        assert_eq!(diagnostics::statistics(&engine).functions_compiled, 0);
    }
}

#[test]
fn the_same_module_gives_the_same_bytes_however_it_was_loaded() {
    let binary = large_source();
    let expected = store(Config::new().compile_threads(1), &binary);
    assert!(store(Config::new().compile_threads(3).lazy_compilation(false), &binary) == expected);
    let engine = Engine::default();
    for module in [Module::from_reader(&engine, &binary[..]), load(&engine, &expected)] {
        assert!(module.unwrap().serialize().unwrap() == expected);
    }
}

#[test]
fn code_for_another_cpu_or_configuration_is_never_run() {
    let (mut configs, binary) = ([(); 5].map(|()| Config::new()), source(""));
    configs[1].consume_fuel(true);
    configs[2].interruptible(true);
    configs[3].canonicalize_nans(true);
    configs[4].wasm_feature(Feature::Simd, false);
    for (written, read) in (0..configs.len()).flat_map(|n| [(n, 0), (0, n), (n, n)]) {
        let engine = Engine::new(&configs[read]).unwrap();
        let module = load(&engine, &store(&configs[written], &binary)).unwrap();
        assert_eq!(module.has_stored_code(), written == read);
        check(&module);
    }
    let host = Engine::default();
    for cpu in ["x86-64-v2", "x86-64-v3", "armv8-a", "armv8.4-a", "rv64gc", "rva23", "armv7ve+simd"]
    {
        let writer = diagnostics::engine_for_target(Config::new().cpu(cpu), None).unwrap();
        let module =
            load(&host, &Module::new(&writer, &binary).unwrap().serialize().unwrap()).unwrap();
        let is_host = diagnostics::describe_target(&writer) == diagnostics::describe_target(&host);
        assert!(is_host || !module.has_stored_code(), "{cpu}");
        check(&module);
    }
}

#[test]
fn a_file_of_each_format_version_opens() {
    let current = store(&Config::new(), &source(""));
    for version in 1..=u32::from_le_bytes(current[8..12].try_into().unwrap()) {
        let path = format!("{FOLDER}/format-{version}.cwasm");
        // SAFETY: a release wrote the file.
        check(&unsafe { Module::deserialize_file(&Engine::default(), path) }.unwrap());
    }
}

#[test]
fn every_truncation_and_every_changed_byte_is_an_error() {
    let (engine, bytes) = (Engine::default(), store(&Config::new(), &source("")));
    let refusal = |bytes: &[u8]| match load(&engine, bytes).unwrap_err().kind() {
        ErrorKind::Module(error) if error.kind() == ModuleErrorKind::Damaged => error.to_string(),
        other => panic!("{other}"),
    };
    for at in 0..bytes.len() {
        assert!(refusal(&bytes[..at]).contains("truncated"));
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(refusal(&changed).contains("damaged"));
    }
    assert!(refusal(&[&bytes[..], &[0]].concat()).contains("damaged"));
    assert!(refusal(&source("")).contains("no stored module"));
    assert!(Module::new(&engine, &bytes).unwrap_err().to_string().contains("only deserializing"));
}

#[test]
fn the_limits_on_loading_hold_for_stored_code() {
    let (binary, mut limited) = (large_source(), [Config::new(), Config::new()]);
    limited[0].max_module_size(binary.len() - 1);
    limited[1].max_code_size(100_000);
    let (bytes, limited) =
        (store(&Config::new(), &binary), limited.map(|c| Engine::new(&c).unwrap()));
    let unstorable = Module::new(&limited[1], &binary).unwrap().serialize().map(drop);
    for outcome in limited.iter().map(|engine| load(engine, &bytes).map(drop)).chain([unstorable]) {
        assert!(outcome.unwrap_err().to_string().contains("over the limit"));
    }
}
