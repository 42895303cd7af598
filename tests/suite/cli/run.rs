//! `updraft run`, and the flags that wasmtime's users know.

use std::fs;

use super::{Folder, Run, SAY_HI, print_strings, program};

fn run(folder: &Folder, line: &str) -> Run {
    folder.run(&["run"].into_iter().chain(line.split(' ')).collect::<Vec<_>>())
}

#[test]
fn every_word_after_the_file_is_the_guests() {
    let source = print_strings("args");
    let folder = Folder::new().with("bin/a.wat", &source).with("-a", &source).with("run", &source);
    run(&folder, "bin/a.wat --help -- -W --fuel=0 math.wat run")
        .prints("a.wat\0--help\0--\0-W\0--fuel=0\0math.wat\0run\0");
    run(&folder, "--argv0 b --env A=1 bin/a.wat -- x").prints("b\0--\0x\0");
    run(&folder, "-- -a -b").prints("-a\0-b\0");
    run(&folder, "run").prints("run\0");
    run(&folder, "--invoke add math.wat -1 0x10").prints("15\n");
    run(&folder, "--help").exits(0).shows(&["updraft run", "max-memory-size"]);
}

#[test]
fn a_program_runs_or_is_refused() {
    let named = |name| program("", SAY_HI).replace("_start", name);
    let folder = Folder::new().with("default.wat", named("")).with("main.wat", named("main"));
    run(&folder, "default.wat x").prints("hi\n");
    run(&folder, "main.wat").is_refused(&["no _start", "--invoke main"]);
    run(&folder, "--invoke main main.wat").prints("hi\n");
}

#[test]
fn options_have_each_of_wasmtimes_spellings() {
    let folder = Folder::new();
    for flags in [
        "-W fuel=1000",
        "-Wfuel=1_000",
        "-W=fuel=0x400",
        "--wasm fuel=1000",
        "--wasm=simd=y,fuel=1000,all-proposals",
        "-W timeout=1h -W fuel=1000 -S cli",
    ] {
        run(&folder, &format!("{flags} --invoke spin math.wat")).exits(134).says(&["fuel"]);
    }
    for time in ["20ms", "20000us", "20000000ns"] {
        let line = format!("-W timeout={time} --invoke spin math.wat");
        run(&folder, &line).exits(134).says(&["timeout after 20ms"]);
    }
    run(&folder, "-W simd=n math.wat").exits(1).says(&["simd"]);
    run(&folder, "-W simd=no -W simd math.wat").prints("");
}

#[test]
fn an_option_that_we_lack_or_a_bad_value_is_refused() {
    let folder = Folder::new().with("hi.wat", program("", SAY_HI));
    for option in [
        "-W max-instances=1",
        "-W fuel",
        "-W fuel=-1",
        "-W timeout=soon",
        "-W max-memory-size=1M",
        "-W simd=maybe",
        "-W inherit-env",
        "-S keyvalue",
        "-S cli=n",
    ] {
        run(&folder, &format!("{option} hi.wat")).is_refused(&[option]);
    }
    run(&folder, "-O opt-level=0 hi.wat").is_refused(&["unknown flag -O"]);
}

#[test]
fn limits_are_in_bytes_and_the_last_spelling_wins() {
    let source = r#"(memory 1) (table 1 funcref)
        (func (export "pages") (result i32) (memory.grow (i32.const 1)))
        (func (export "slots") (result i32) (table.grow (ref.null func) (i32.const 1)))
        (func $down (export "down") (param i32)
          (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))"#;
    let folder = Folder::new().with("m.wat", source);
    let grow = |flags| run(&folder, &format!("{flags} --invoke pages m.wat"));
    grow("-W max-memory-size=131071").prints("-1\n");
    grow("-W max-memory-size=131072").prints("1\n");
    grow("-W max-memory-size=131072 --wasm-max-mem-pages=1").prints("-1\n");
    grow("--wasm-max-mem-pages=2 -W max-memory-size=65536").prints("-1\n");
    run(&folder, "-W max-table-elements=1 --invoke slots m.wat").prints("-1\n");
    run(&folder, "-W max-wasm-stack=8192 --invoke down m.wat 6000").exits(134);
    run(&folder, "-W max-wasm-stack=8192 --stack-size=1024 --invoke down m.wat 6000").prints("");
    run(&folder, "-W max-wasm-stack=134217728 --invoke down m.wat 1000000").prints("");
}

#[test]
fn the_environment_is_inherited_on_request() {
    let folder = Folder::new().with("env.wat", print_strings("environ"));
    let home = format!("HOME={}\0", folder.0.path().display());
    for flag in ["-S inherit-env", "--wasi=inherit-env=y", "--inherit-env"] {
        run(&folder, &format!("{flag} env.wat")).exits(0).shows(&[&home]);
    }
    let replaced = run(&folder, "--env HOME=/x -S inherit-env env.wat");
    assert!(!replaced.shows(&["HOME=/x\0"]).stdout.contains(&home));
    run(&folder, "--inherit-env -S inherit-env=n env.wat").prints("");
}

#[test]
fn a_read_only_directory_takes_its_place_in_order_and_cannot_be_changed() {
    let import = r#"(import "wasi_snapshot_preview1" "path_create_directory" (func $make (param i32 i32 i32) (result i32)))"#;
    let body = "(call $exit (i32.ne (i32.const 0) (call $make (i32.const 3) (i32.const 16) (i32.const 2))))";
    let folder =
        Folder::new().with("make.wat", program(import, body)).with("a/x", "").with("b/x", "");
    run(&folder, "--read-only-dir a::/in --dir b make.wat").exits(1);
    run(&folder, "--dir b::/out --read-only-dir a make.wat").exits(0);
    let entries = |name| fs::read_dir(folder.path(name)).unwrap().count();
    assert_eq!((entries("a"), entries("b")), (1, 2));
    run(&folder, "--read-only-dir absent make.wat").exits(1).says(&["--read-only-dir=absent"]);
}

#[test]
fn a_preloaded_module_has_its_name_and_is_initialized_but_not_started() {
    let library = r#"(global $n (export "n") (mut i32) (i32.const 0))
        (func (export "_initialize") (global.set $n (i32.const 5)))
        (func (export "_start") unreachable)"#;
    let user =
        r#"(import "env" "n" (global (mut i32))) (func (export "n") (result i32) (global.get 0))"#;
    let folder = Folder::new().with("a=b.wat", library).with("user.wat", user);
    run(&folder, "--invoke n --preload env=a=b.wat user.wat").prints("5\n");
    let missing = run(&folder, "--invoke n user.wat");
    assert!(!missing.exits(1).says(&["--preload=env=FILE"]).stderr.contains("imports-trap"));
}

#[test]
fn unknown_imports_say_how_to_go_on_and_can_trap() {
    let source = r#"(import "env" "abort" (func $abort (param i32)))
        (func $check (export "check") (param i32) (result i32)
          (if (local.get 0) (then (call $abort (local.get 0)))) (i32.const 7))"#;
    let folder = Folder::new().with("m.wat", source);
    run(&folder, "--invoke check m.wat 0").exits(1).says(&["abort", "--unknown-imports-trap"]);
    for flag in ["--unknown-imports-trap", "-W unknown-imports-trap"] {
        run(&folder, &format!("{flag} --invoke check m.wat 0")).prints("7\n");
        let trap = ["trap: call to unknown import `env`.`abort`", "check"];
        run(&folder, &format!("{flag} --invoke check m.wat 1")).exits(134).says(&trap);
    }
}
