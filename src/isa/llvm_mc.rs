//! Runs the `llvm-mc` that `UPDRAFT_LLVM_MC` names, for the tests of encodings.

use std::io::{Seek, Write};
use std::process::Command;

/// Returns its line for each line of input.
pub fn run(arguments: &[&str], input: &[String]) -> Vec<String> {
    let program = std::env::var("UPDRAFT_LLVM_MC").expect("UPDRAFT_LLVM_MC names llvm-mc");
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.join("\n").as_bytes()).unwrap();
    file.rewind().unwrap();
    let output = Command::new(program).args(arguments).stdin(file).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.is_empty(), "{}", errors.lines().take(30).collect::<Vec<_>>().join("\n"));
    let text = String::from_utf8(output.stdout).unwrap();
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['.', '/']));
    let lines: Vec<_> = lines.map(str::to_owned).collect();
    assert_eq!(lines.len(), input.len());
    lines
}

/// Bytes as it reads and writes them.
pub fn byte_list(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(",")
}

/// The list of bytes in a line of `--show-encoding`.
pub fn encoding(line: &str) -> &str {
    line.rsplit(['[', ']']).nth(1).unwrap()
}
