//! Gives a test a process of its own.

use std::ffi::OsStr;
use std::process::{Command, Output};
use std::{env, thread};

const IS_CHILD: &str = "UPDRAFT_TEST_IS_CHILD";
pub const FINISHED: i32 = 42;

/// The command that cargo runs this target's programs with, which is an emulator's.
fn runner() -> Option<String> {
    let architecture =
        env::consts::ARCH.replace("riscv64", "riscv64gc").replace("arm", "armv7").to_uppercase();
    let abi = cfg_select! {
        target_abi = "eabihf" => "GNUEABIHF",
        target_abi = "eabi" => "GNUEABI",
        _ => "GNU",
    };
    env::var(format!("CARGO_TARGET_{architecture}_UNKNOWN_LINUX_{abi}_RUNNER")).ok()
}

pub fn is_emulated() -> bool {
    runner().is_some()
}

/// A program that was built with the tests, under their emulator if there is one.
pub fn command_for(program: impl AsRef<OsStr>) -> Command {
    let runner = runner().unwrap_or_default();
    let mut words = runner.split_whitespace().map(OsStr::new).chain([program.as_ref()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// Runs the current test again in a new process, in which this function runs `body`.
pub fn in_child(body: impl FnOnce()) -> Output {
    if env::var_os(IS_CHILD).is_some() {
        limit(libc::RLIMIT_CORE, 0);
        body();
        std::process::exit(FINISHED);
    }
    let mut command = command_for(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env(IS_CHILD, "1").output().unwrap()
}

pub fn passes_in_child(body: impl FnOnce()) {
    let output = in_child(body);
    assert_eq!(output.status.code(), Some(FINISHED), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The C libraries disagree on the type of `resource`.
pub fn limit(resource: impl Into<i64>, value: u64) {
    let (resource, value) = (resource.into() as _, value as _);
    // SAFETY: the pointer is to one `rlimit`.
    let status =
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: value, rlim_max: value }) };
    assert_eq!(status, 0);
}
