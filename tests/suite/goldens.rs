//! The machine code of each file in `wasm-fixtures/goldens`, for every CPU, so that a change to the
//! generated code shows in review. After one, refresh the snapshots and read the difference:
//!
//! ```sh
//! INSTA_UPDATE=always cargo test --test suite goldens
//! ```

use std::fs;
use std::path::Path;

use updraft::{Config, Module, diagnostics};

fn listing(path: &Path, cpu: &str) -> String {
    let engine = diagnostics::engine_for_target(Config::new().cpu(cpu), None).unwrap();
    let module = match Module::from_file(&engine, path) {
        Err(error) if error.to_string().contains("no NEON") => return "refused\n\n".into(),
        module => module.unwrap_or_else(|e| panic!("{}: {e}", path.display())),
    };
    let functions = diagnostics::defined_functions(&module);
    functions.map(|index| diagnostics::listing(&module, index).unwrap() + "\n").collect()
}

/// A file has one snapshot for each architecture, in which CPUs with the same code share a section.
fn check(architecture: &str, cpus: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("wasm-fixtures/goldens");
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let sources: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|e| e == "wat")).collect();
    assert!(!sources.is_empty());

    for path in sources {
        let listings: Vec<_> = cpus.iter().map(|&cpu| (cpu, listing(&path, cpu))).collect();
        let mut snapshot = String::new();
        for same in listings.chunk_by(|a, b| a.1 == b.1) {
            let names: Vec<_> = same.iter().map(|&(cpu, _)| cpu).collect();
            snapshot += &format!("==== {}\n\n{}", names.join(", "), same[0].1);
        }
        let name = path.file_stem().unwrap().to_str().unwrap();
        insta::with_settings!({
            snapshot_path => folder.join(architecture),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, { insta::assert_snapshot!(name, snapshot) });
    }
}

#[test]
fn x86_64() {
    check("x86-64", &["x86-64-v2", "x86-64-v3"]);
}

#[test]
fn aarch64() {
    check("aarch64", &["armv8-a", "armv8.4-a"]);
}

#[test]
fn riscv64() {
    check("riscv64", &["rv64gc", "rv64gcv", "rva23"]);
}

#[test]
fn arm() {
    check("arm", &["armv7-a", "armv7-a+fp", "armv7ve+simd"]);
}
