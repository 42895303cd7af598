//! The spelling of flags, help, and the choice of target and features.

use updraft::Feature;

use super::{Folder, SAY_HI, program};

const OTHER_TARGET: &str =
    if cfg!(target_arch = "x86_64") { "--target=riscv64" } else { "--target=x86-64" };

#[test]
fn a_switch_has_v8s_spellings_and_the_last_one_wins() {
    let folder = Folder::new().with("trap.wat", r#"(func (export "_start") unreachable)"#);
    for on in ["--compile-only", "--compile_only", "-compile-only", "--compile-only=true"] {
        folder.run(&["--no-compile-only", "trap.wat", on]).prints("");
    }
    for off in
        ["--no-compile-only", "--nocompile-only", "--no_compile_only", "--compile-only=false"]
    {
        folder.run(&["--compile-only", off, "trap.wat"]).exits(134);
    }
    folder
        .run(&["--compile-only=maybe", "trap.wat"])
        .exits(2)
        .says(&["--compile-only", "true or false"]);
}

#[test]
fn an_unknown_flag_is_an_error_and_nothing_runs() {
    let folder = Folder::new().with("hi.wat", program("", SAY_HI));
    for flag in [
        "--ignored",
        "--max-old-space-size=64",
        "--experimental-wasm-stringref",
        "--single-threaded",
        "--no-liftoff",
        "--wasm-tier-up",
        "--memory-bytes=1",
        "-q",
        "---",
    ] {
        let unknown = format!("unknown flag {}", flag.split('=').next().unwrap());
        folder.run(&["hi.wat", flag]).is_refused(&[&unknown, "updraft run FILE ARGS"]);
        folder.run(&["run", flag, "hi.wat"]).is_refused(&[&unknown]);
    }
}

#[test]
fn the_flags_of_d8_that_the_reference_lists_are_ignored() {
    let reference = include_str!("../../../docs/shell.md");
    let list = reference.lines().find(|line| line.contains("--testing-d8-test-runner")).unwrap();
    let flags: Vec<_> = list.split('`').filter(|word| word.starts_with("--")).collect();
    Folder::new().run(&[&flags[..], &["math.wat", "-e", "add(1, 2)"]].concat()).prints("3\n");
}

#[test]
fn a_flag_is_not_swallowed_as_the_value_of_another() {
    let folder = Folder::new().with("hi.wat", program("", SAY_HI));
    for flag in ["--env", "--argv0", "-W"] {
        folder.run(&[flag, "--fuel=1", "hi.wat"]).is_refused(&[flag, "--fuel=1 is a flag"]);
    }
    folder.run(&["--argv0=--fuel=1", "hi.wat"]).prints("hi\n");
}

#[test]
fn a_near_miss_is_an_error_and_nothing_runs() {
    let folder = Folder::new();
    for (typed, meant) in [
        ("--fule=1", "--fuel"),
        ("--Fuel=1", "--fuel"),
        ("--max-fuel=1", "--fuel"),
        ("--timout=1", "--timeout"),
        ("--time=1", "--timeout"),
        ("--timeout_ms=1", "--timeout"),
        ("--stacksize=1", "--stack-size"),
        ("--max-mem-pages=1", "--wasm-max-mem-pages"),
        ("--wasm-max-memory-pages=1", "--wasm-max-mem-pages"),
        ("--max-memory-size=65536", "-W max-memory-size"),
        ("--print-wasm-cod", "--print-wasm-code"),
        ("--no-simd", "--no-wasm-simd"),
        ("--nolazy-compilation", "--no-wasm-lazy-compilation"),
    ] {
        let run = folder.run(&["math.wat", "-e", "add(1, 2)", typed]);
        assert_eq!(run.exits(2).says(&[&format!("did you mean {meant}?")]).stdout, "");
    }
}

#[test]
fn a_bad_value_names_its_flag() {
    let folder = Folder::new();
    for flag in [
        "--fuel=-1",
        "--fuel",
        "--timeout=soon",
        "--timeout=-1",
        "--timeout=nan",
        "--stack-size=0",
        "--compile-threads=x",
        "--no-fuel",
        "--env==x",
        "--dir=.::",
        "--preload=math.wat",
    ] {
        folder.run(&["math.wat", flag]).exits(2).says(&[flag.split('=').next().unwrap()]);
    }
    folder.run(&["math.wat", "--cpu=z80"]).exits(1).says(&["z80", "rva23"]);
    folder.run(&["math.wat", "--target=z80"]).exits(1).says(&["z80", "riscv64"]);
}

#[test]
fn help_is_grouped_and_has_examples() {
    let groups = [
        "Usage:",
        "Running:",
        "--invoke",
        "WASI:",
        "Limits:",
        "--fuel",
        "Looking inside:",
        "relaxed-simd",
        "Examples:",
    ];
    Folder::new().run(&["--help"]).exits(0).shows(&groups);
}

#[test]
fn the_reference_has_every_flag_of_the_help() {
    let reference = include_str!("../../../docs/shell.md");
    let help = Folder::new().run(&["--help"]).stdout;
    let flags = help
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(|word| word.starts_with("--"));
    for name in flags.chain(Feature::ALL.iter().map(|feature| feature.name())) {
        assert!(reference.contains(name), "docs/shell.md lacks {name}");
    }
}

#[test]
fn version_names_the_target_and_its_features() {
    let folder = Folder::new();
    let host = &format!("target: {}", std::env::consts::ARCH.replace('_', "-"));
    folder.run(&["--version"]).exits(0).shows(&[env!("CARGO_PKG_VERSION"), host, "CPU features:"]);
    let features = |cpu| folder.run(&["--version", "--compile-only", cpu]).stdout.to_lowercase();
    assert!(features("--cpu=rva23").contains("zbb") && !features("--cpu=rv64gc").contains("zbb"));
    assert!(
        features("--cpu=x86-64-v3").contains("avx2")
            && !features("--cpu=x86-64-v2").contains("avx2")
    );
}

#[test]
fn the_other_target_compiles_and_does_not_run() {
    let folder = Folder::new();
    folder.run(&[OTHER_TARGET, "--compile-only", "math.wat"]).prints("");
    folder
        .run(&[OTHER_TARGET, "math.wat"])
        .exits(1)
        .says(&["cannot run on this machine", "--compile-only"]);
}

#[test]
fn a_feature_that_is_turned_off_is_refused_by_name() {
    for (name, source) in [
        ("simd", "(func (drop (v128.const i64x2 0 0)))"),
        ("relaxed-simd", "(func (param v128) (drop (i32x4.relaxed_trunc_f32x4_s (local.get 0))))"),
        ("tail-call", "(func (return_call 0))"),
        ("extended-const", "(global i32 (i32.add (i32.const 1) (i32.const 2)))"),
        ("function-references", "(type (func)) (func (param (ref 0)))"),
        ("gc", "(type (struct))"),
        ("multi-memory", "(memory 0) (memory 0)"),
        ("memory64", "(memory i64 0)"),
        ("exceptions", "(func (try_table))"),
        ("legacy-exceptions", "(func try catch_all end)"),
        ("threads", "(memory 1 1 shared)"),
        ("custom-page-sizes", "(memory 1 (pagesize 1))"),
        ("wide-arithmetic", "(func (result i64 i64) (i64.mul_wide_u (i64.const 1) (i64.const 1)))"),
    ] {
        let folder = Folder::new().with("m.wat", source);
        let off = format!("--no-wasm-{name}");
        folder.run(&[&off, "m.wat"]).exits(1).says(&[name]);
        folder.run(&[&off, &format!("--experimental-wasm-{name}"), "m.wat"]).prints("");
    }
}
