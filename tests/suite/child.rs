//! Gives a test a process of its own.

use std::process::{Command, Output};
use std::{env, thread};

const IS_CHILD: &str = "UPDRAFT_TEST_IS_CHILD";
pub const FINISHED: i32 = 42;

/// Runs the current test again in a new process, in which this function runs `body`.
pub fn in_child(body: impl FnOnce()) -> Output {
    if env::var_os(IS_CHILD).is_some() {
        limit(libc::RLIMIT_CORE, 0);
        body();
        std::process::exit(FINISHED);
    }
    let runner = env::var("CARGO_TARGET_RISCV64GC_UNKNOWN_LINUX_GNU_RUNNER").ok();
    let runner = runner.filter(|_| cfg!(target_arch = "riscv64")).unwrap_or_default();
    let mut command = Command::new("env");
    command.args(runner.split_whitespace()).arg(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env(IS_CHILD, "1").output().unwrap()
}

pub fn passes_in_child(body: impl FnOnce()) {
    let output = in_child(body);
    assert_eq!(output.status.code(), Some(FINISHED), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The C libraries disagree on the type of `resource`.
pub fn limit(resource: impl Into<i64>, value: u64) {
    let resource = resource.into() as _;
    // SAFETY: the pointer is to one `rlimit`.
    let status =
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: value, rlim_max: value }) };
    assert_eq!(status, 0);
}
