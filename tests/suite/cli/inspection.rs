//! Seeing what the compiler did.

use std::fs;

use serde_json::Value;

use super::{Folder, MATH, program};

fn stats(folder: &Folder, arguments: &[&str]) -> Value {
    folder.run(&[&["--stats=stats.json"], arguments].concat());
    let json = fs::read_to_string(folder.path("stats.json")).unwrap();
    fs::remove_file(folder.path("stats.json")).unwrap();
    serde_json::from_str(&json).unwrap()
}

#[test]
fn code_is_printed_between_its_operators_for_either_target() {
    let folder = Folder::new();
    for (cpu, division) in [("--cpu=x86-64-v2", "div"), ("--cpu=rv64gc", "divuw")] {
        let run = folder.run(&[cpu, "--print-wasm-code", "math.wat"]);
        run.exits(0).shows(&[
            "add",
            "i32.add",
            "bump",
            "i32.div_u",
            division,
            "invert",
            "call",
            "divide",
        ]);
    }
}

#[test]
fn one_function_can_be_printed() {
    let folder = Folder::new();
    let run = folder.run(&["--print-wasm-code-function-index=2", "math.wat"]);
    assert!(!run.exits(0).shows(&["i32.div_u"]).stdout.contains("i32.add"));
    folder.run(&["--print-wasm-code-function-index=6", "math.wat"]).says(&["function 6", "0 to 5"]);
}

#[test]
fn the_trace_shows_classes_registers_and_spills() {
    let source = "(func $f (param f64 v128) (result f64 v128) (local.get 0) (local.get 1) (call $g)) (func $g)";
    let folder = Folder::new().with("m.wat", source);
    let trace = |cpu| folder.run(&["--trace-liftoff", "--compile-only", cpu, "m.wat"]);
    trace("--cpu=x86-64-v3").exits(0).shows(&["local.get 1", "xmm", "call", "spill"]);
    trace("--cpu=rv64gcv").exits(0).shows(&["local.get 1", "Fp", "Vec", "call", "spill"]);
    trace("--cpu=rv64gc").exits(0).shows(&["local.get 1", "GpPair"]);
}

#[test]
fn register_stress_follows_its_seed() {
    let folder = Folder::new();
    let code = |seed| {
        folder
            .run(&[
                "--print-wasm-code",
                "--stress-registers",
                "--enable-slow-asserts",
                seed,
                "math.wat",
            ])
            .stdout
    };
    assert_eq!(code("--random-seed=1"), code("--random-seed=1"));
    assert_ne!(code("--random-seed=1"), code("--random-seed=2"));
}

#[test]
fn compilation_times_come_as_functions_are_compiled() {
    let run = Folder::new().run(&[
        "--trace-wasm-compilation-times",
        "math.wat",
        "-e",
        "add(1, 2)\ninvert(1)",
    ]);
    run.exits(0).shows(&["function 0 in", "\n3\n", "function 3 in", "function 2 in", "\n1\n"]);
}

#[test]
fn stats_count_what_was_compiled() {
    let folder = Folder::new();
    let compiled = |flags: &[&str]| {
        stats(&folder, &[&["math.wat"], flags].concat())["functions_compiled"].clone()
    };
    assert_eq!(compiled(&["-e", "bump()"]), 2);
    assert_eq!(compiled(&["--compile-only", "--wasm-lazy-compilation"]), 0);
    for eager in
        ["--no-wasm-lazy-compilation", "--compile-only", "--print-wasm-code", "--trace-liftoff"]
    {
        assert_eq!(compiled(&[eager, "--compile-threads=1"]), 6, "{eager}");
    }

    let figures = stats(&folder, &["math.wat", "--compile-only"]);
    let binary = wat::parse_str(MATH).unwrap();
    let code_section =
        wasmparser::Parser::new(0).parse_all(&binary).find_map(|payload| match payload {
            Ok(wasmparser::Payload::CodeSectionStart { unchecked_range: range, .. }) => {
                Some(range.end - range.start)
            }
            _ => None,
        });
    assert_eq!(figures["code_section_bytes"], code_section.unwrap());
    assert_eq!(figures["run_seconds"], 0.0);
    for name in ["compile_seconds", "machine_code_bytes"] {
        assert!(figures[name].as_f64().unwrap() > 0.0, "{figures}");
    }
    let table = [
        "compile_seconds",
        "run_seconds",
        "code_section_bytes",
        "machine_code_bytes",
        "functions_compiled",
        "spills",
        "fills",
    ];
    assert_eq!(folder.run(&["--stats", "math.wat"]).exits(0).says(&table).stdout, "");
}

#[test]
fn stats_are_written_after_an_exit_or_a_trap() {
    let folder = Folder::new()
        .with("exit.wat", program("", "(call $exit (i32.const 3))"))
        .with("trap.wat", program("", "unreachable"));
    for file in ["exit.wat", "trap.wat"] {
        assert!(stats(&folder, &[file])["run_seconds"].as_f64().unwrap() > 0.0);
    }
    folder.run(&["--stats=no/such/folder", "math.wat"]).exits(1).says(&["--stats=no/such/folder"]);
}

/// Each name would clear the screen, start a line of its own and reverse the text after it.
const ODD_NAMES: &str = r#"(module $"m\1b[2J\0aforged"
  (func $"f\1b[2J\c2\9b\0d\u{202e}\0aforged" (export "e\1b[2J\0aforged") (export "go") (call 1))
  (func $"g\07\0aforged" unreachable))"#;

#[test]
fn the_perf_map_has_one_line_for_each_function() {
    let run =
        Folder::new().with("odd.wat", ODD_NAMES).run(&["--perf-basic-prof", "math.wat", "odd.wat"]);
    let path = format!("/tmp/perf-{}.map", run.exits(0).process);
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    for line in map.lines() {
        let fields: Vec<_> = line.splitn(3, ' ').collect();
        assert!(
            fields.len() == 3 && fields[..2].iter().all(|hex| u64::from_str_radix(hex, 16).is_ok()),
            "{line:?}"
        );
        assert!(!line.contains(char::is_control), "{line:?}");
    }
    assert!(map.contains("divide") && map.contains("invert"), "{map}");
    assert_eq!(map.lines().filter(|line| line.contains("forged")).count(), 2, "{map}");
}

#[test]
fn names_from_a_module_stay_text() {
    let folder = Folder::new()
        .with("odd.wat", ODD_NAMES)
        .with("import.wat", r#"(import "\1b[2J\0aforged" "\1b[2J\0aforged" (func))"#)
        .with("twice.wat", r#"(func (export "\1b[2J\0aforged") (export "\1b[2J\0aforged"))"#)
        .with("unknown.wat", r#"(func (call $"\1b[2J\0aforged"))"#)
        .with("source.wat", "(func nonsense) ;; \x1b[2J forged")
        .with(
            "odd.wast",
            format!(
                "{ODD_NAMES} (invoke \"\\1b[2J\\0aforged\") (module (func (call $\"\\0aforged\")))"
            ),
        )
        .with("\x1b[2J\nforged", "");
    for arguments in [
        &["odd.wat", "--print-wasm-code", "--trace-liftoff", "-e", "exports()", "-e", "go()"][..],
        &["odd.wat", "--invoke=absent"],
        &["import.wat"],
        &["twice.wat"],
        &["unknown.wat"],
        &["source.wat"],
        &["odd.wast"],
        &["\x1b[2J\nforged"],
    ] {
        let run = folder.run(arguments);
        let text = run.stdout + &run.stderr;
        assert!(text.contains("forged") && !text.contains("\nforged"), "{text}");
        assert!(
            !text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{text:?}"
        );
    }
}
