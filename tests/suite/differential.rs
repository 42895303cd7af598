//! A quick seeded share of each fuzzing target, and the modules that once showed a fault.

use std::{fs, panic};

use updraft::Linker;
use updraft::script::{Outcome, Runner};

use crate::fuzzing::case::{self, Case};
use crate::fuzzing::mode::{MODE_COUNT, Mode};
use crate::fuzzing::{Generator, Target, on_updraft, on_wasmi, seeded_input};

fn run(name: &str, seeds: u64) {
    // An emulator is slow, and runs once for each of several CPUs.
    let share = if crate::child::is_emulated() { 10 } else { 1 };
    for seed in 0..seeds / share {
        let passed = panic::catch_unwind(|| Target::named(name).check(&seeded_input(seed))).is_ok();
        assert!(
            passed,
            "to repeat: cargo run --example campaign -- {name} --from {seed} --count 1"
        );
    }
}

#[test]
fn smith() {
    run("smith", 1000);
}

#[test]
fn smith_extended() {
    run("smith-extended", 500);
}

#[test]
fn pressure() {
    run("pressure", 500);
}

#[test]
fn pressure_extended() {
    run("pressure-extended", 250);
}

#[test]
fn typing() {
    run("typing", 300);
}

#[test]
fn mutation() {
    run("mutation", 500);
}

#[test]
fn operators() {
    run("operators", 200);
}

#[test]
fn streaming() {
    run("streaming", 200);
}

#[test]
fn api_calls() {
    run("api", 100);
}

#[test]
fn wasi_calls() {
    run("wasi", 100);
}

#[test]
fn fixtures_pass_in_every_mode() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/wasm-fixtures/differential");
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        println!("{}", path.display());
        let text = fs::read_to_string(&path).unwrap();
        if path.extension().unwrap() == "wast" {
            (0..MODE_COUNT as u64).for_each(|seed| run_script(&text, Mode::from_seed(seed)));
        } else {
            let wasm = wat::parse_str(text).unwrap();
            let against_wasmi = Generator { pressure: true, extended: false };
            (0..MODE_COUNT as u64)
                .for_each(|seed| against_wasmi.check(&Case::new(wasm.clone(), seed)));
        }
    }
}

fn run_script(text: &str, mode: Mode) {
    let mut runner = Runner::new(mode.store(()), Linker::new(mode.engine()));
    let outcome = runner.run("fixture", text, |line, outcome| match outcome {
        Outcome::Passed | Outcome::Returned(_) => Ok(()),
        failure => Err(format!("line {line} in mode {mode}: {failure:?}")),
    });
    assert_eq!(outcome, Ok(()));
}

#[test]
fn a_difference_in_any_kind_of_state_is_noticed() {
    let case = |body: &str| {
        let text = format!(
            r#"(memory (export "m") 1 2) (global (export "g") (mut i32) (i32.const 0))
               (table (export "t") 2 funcref)
               (func $f (export "f") (result i32) {body} (i32.const 0))"#
        );
        Case::new(wat::parse_str(text).unwrap(), 0)
    };
    let bodies = [
        "",
        "(return (i32.const 1))",
        "(unreachable)",
        "(drop (i32.load (i32.const -1)))",
        "(i32.store8 (i32.const 65535) (i32.const 1))",
        "(i32.store8 (i32.const 65023) (i32.const 1))",
        "(drop (memory.grow (i32.const 1)))",
        "(global.set 0 (i32.const 1))",
        "(table.set (i32.const 1) (ref.func $f))",
    ];
    for ours in bodies {
        let actual = on_updraft::run(&case(ours), Mode(0));
        for theirs in bodies {
            let difference =
                case::first_difference(&case(ours), &actual, &on_wasmi::run(&case(theirs)));
            assert_eq!(difference.is_none(), ours == theirs, "{ours} against {theirs}");
        }
    }
}
