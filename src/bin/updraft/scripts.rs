//! Runs a `.wast` script in a store of its own, and counts its assertions.

use std::fmt;
use std::ops::AddAssign;

use updraft::script::Outcome;
use updraft::{Linker, Trap};

use crate::output;
use crate::shell::Shell;
use crate::stop::Stop;

/// Assertions that held, and assertions or other commands that did not.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub passed: u64,
    pub failed: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)
    }
}

impl Tally {
    /// The line that `--test` prints for one file.
    pub fn report(self, label: &str) {
        let verdict = if self.failed == 0 { "ok  " } else { "FAIL" };
        output::line(format_args!("{verdict} {label} ({self})"));
    }
}

impl Shell {
    pub fn run_script(&mut self, label: &str, source: &str) -> Tally {
        let mut runner = self.watchdog.runner((), Linker::new(&self.compiler.engine));
        if !self.flags.test {
            runner.print_with(|text| output::line(text));
        }
        let mut tally = Tally::default();
        let mut report = |line, outcome| {
            match outcome {
                Outcome::Passed => tally.passed += 1,
                Outcome::Mismatch { expected, actual, .. } => {
                    tally.failed += 1;
                    output::line(format_args!(
                        "{label}:{line}: expected {expected}, actual {actual}"
                    ));
                }
                Outcome::Failed(error) if error.trap() == Some(Trap::Interrupted) => {
                    let message =
                        format!("{label}:{line}: {error}; the rest of the script did not run");
                    return Err(Stop::Trap(message));
                }
                Outcome::Failed(error) => {
                    tally.failed += 1;
                    output::line(format_args!("{label}:{line}: error: {error}"));
                }
                _ => {}
            }
            Ok(())
        };
        let run = |runner: &mut updraft::script::Runner<()>| runner.run(label, source, &mut report);
        if let Err(stop) = self.watchdog.watch(&mut runner, run) {
            tally.failed += 1;
            stop.report();
        }
        tally
    }
}
