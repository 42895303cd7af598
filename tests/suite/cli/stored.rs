//! `updraft compile`, and running what it writes.

use std::fs;
use std::os::unix::fs::symlink;

use super::{Folder, SAY_HI, program};

const TRUST: &str = "--allow-precompiled";

fn folder() -> Folder {
    Folder::new().with("hi.wat", program("", SAY_HI))
}

#[test]
fn a_compiled_file_runs_only_when_it_is_trusted() {
    let folder = folder();
    folder.run(&["compile", "hi.wat"]).prints("");
    assert_eq!(folder.run(&["hi.cwasm"]).exits(1).says(&["hi.cwasm", TRUST]).stdout, "");
    folder.run(&["run", TRUST, "hi.cwasm", "x"]).prints("hi\n");
    folder.run(&[TRUST, "hi.cwasm", "--stats"]).says(&["functions_compiled", " 0\n", "spills"]);
    let bytes = fs::read(folder.path("hi.cwasm")).unwrap();
    folder.pipe(&[TRUST, "-"], &bytes).prints("hi\n");
    folder.pipe(&[TRUST, "-"], &bytes[..100]).exits(1).says(&["truncated"]);
}

#[test]
fn a_file_for_another_machine_or_other_flags_is_compiled_again() {
    let folder = folder();
    let foreign = if cfg!(target_arch = "riscv64") { "x86-64" } else { "riscv64" };
    for flag in [&format!("--target={foreign}"), "--fuel=1000"] {
        folder.run(&["compile", flag, "hi.wat", "-o", "out"]).prints("");
        folder.run(&[TRUST, "out"]).exits(0).shows(&["hi"]).says(&["compiled again"]);
    }
    folder.run(&[TRUST, "out", "--fuel=500"]).prints("hi\n");
    folder.run(&["compile", TRUST, "out", "-o", "out"]).prints("");
    folder.run(&[TRUST, "out"]).prints("hi\n");
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let folder = folder().with("out", "old").with("bad.wat", "(module (func (result i32)))");
    symlink("out", folder.path("link")).unwrap();
    folder.run(&["compile", "bad.wat", "-o", "out"]).exits(1);
    folder.run(&["compile", "hi.wat", "-o", "missing/out"]).exits(1).says(&["missing/out"]);
    folder.run(&["compile", "hi.wat", "-o", "./hi.wat"]).is_refused(&["replace the input"]);
    assert_eq!(fs::read(folder.path("out")).unwrap(), b"old");
    folder.run(&["compile", "hi.wat", "-o", "link"]).prints("");
    folder.run(&[TRUST, "out"]).prints("hi\n");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 5);
}

#[test]
fn words_that_compile_has_no_use_for_are_refused() {
    let folder = folder();
    let lines: [&[&str]; _] = [
        &["compile"],
        &["compile", "hi.wat", "math.wat"],
        &["compile", "hi.wat", "-e", "f()"],
        &["compile", "hi.wat", "--invoke", "f"],
        &["compile", "hi.wat", "--", "x"],
        &["hi.wat", "-o", "out"],
    ];
    lines.iter().for_each(|line| folder.run(line).is_refused(&["compile"]));
}
