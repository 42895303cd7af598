//! The real binary, driven as a user would drive it.

mod arguments;
mod components;
mod debugging;
mod flags;
mod guests;
mod input;
mod inspection;
#[cfg(feature = "js")]
mod javascript;
mod limits;
mod modules;
mod prompt;
mod run;
mod scripts;
mod stored;
mod streams;
mod terminal;
mod threads;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, thread};

use tempfile::TempDir;

/// The binary, under the emulator that runs the tests if there is one.
pub fn updraft() -> Command {
    crate::child::command_for(env!("CARGO_BIN_EXE_updraft"))
}

const MATH: &str = r#"(module
  (memory (export "memory") 1)
  (data (i32.const 16) "hello")
  (global $count (export "count") (mut i32) (i32.const 0))
  (func $add (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func $bump (export "bump") (global.set $count (call $add (global.get $count) (i32.const 1))))
  (func $divide (param i32) (result i32) (i32.div_u (i32.const 1) (local.get 0)))
  (func $invert (export "invert") (param i32) (result i32) (call $divide (local.get 0)))
  (func (export "spin") (loop (br 0)))
  (func (export "echo") (param i64 f32 f64 v128) (result i64 f32 f64 v128)
    (local.get 0) (local.get 1) (local.get 2) (local.get 3)))"#;

/// A WASI program. `body` can call `$print` with an address and a length, and `$exit`.
fn program(imports: &str, body: &str) -> String {
    format!(
        r#"(module {imports}
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (memory (export "memory") 1)
          (data (i32.const 16) "hi\n")
          (func $print (param i32 i32)
            (i32.store (i32.const 0) (local.get 0))
            (i32.store (i32.const 4) (local.get 1))
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
          (func (export "_start") {body}))"#
    )
}

/// Prints the strings that `args_get` or `environ_get` gives, each followed by a NUL.
fn print_strings(kind: &str) -> String {
    let imports = format!(
        r#"(import "wasi_snapshot_preview1" "{kind}_sizes_get" (func $sizes (param i32 i32) (result i32)))
           (import "wasi_snapshot_preview1" "{kind}_get" (func $get (param i32 i32) (result i32)))"#
    );
    let body = "(drop (call $sizes (i32.const 32) (i32.const 36)))
        (drop (call $get (i32.const 64) (i32.const 8192)))
        (call $print (i32.const 8192) (i32.load (i32.const 36)))";
    program(&imports, body)
}

const SAY_HI: &str = "(call $print (i32.const 16) (i32.const 3))";

/// A working directory, and the home directory too, that holds [`MATH`] as `math.wat`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap()).with("math.wat", MATH)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = updraft();
        command.args(arguments).current_dir(&self.0).env("HOME", self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        self.pipe(arguments, "")
    }

    fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        // The process may end without reading it all.
        thread::spawn(move || drop(stdin.write_all(&input)));
        let process = child.id();
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            process,
        }
    }
}

#[derive(Debug)]
struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
    process: u32,
}

impl Run {
    /// Success, with exactly this output and no message.
    #[track_caller]
    fn prints(&self, stdout: &str) {
        assert_eq!((self.status, &*self.stdout, &*self.stderr), (Some(0), stdout, ""));
    }

    #[track_caller]
    fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// The command line was refused with this message, and nothing has run.
    #[track_caller]
    fn is_refused(&self, parts: &[&str]) {
        assert_eq!(self.exits(2).says(parts).stdout, "");
    }

    /// Standard output has these parts, in this order.
    #[track_caller]
    fn shows(&self, parts: &[&str]) -> &Self {
        assert!(
            has_in_order(&self.stdout, parts),
            "expected {parts:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Standard error has these parts, in this order.
    #[track_caller]
    fn says(&self, parts: &[&str]) -> &Self {
        assert!(has_in_order(&self.stderr, parts), "expected {parts:?} in:\n{}", self.stderr);
        self
    }
}

fn has_in_order(text: &str, parts: &[&str]) -> bool {
    parts.iter().try_fold(text, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}
