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
    pub const ONE_PASS: Self = Self { passed: 1, failed: 0 };
    pub const ONE_FAILURE: Self = Self { passed: 0, failed: 1 };

    /// Counts the outcome of the command at `line`, and prints it if it is a failure.
    pub fn count(&mut self, label: &str, line: usize, outcome: Outcome) {
        let failure = match outcome {
            Outcome::Mismatch { expected, actual, .. } => {
                format!("expected {expected}, actual {actual}")
            }
            Outcome::Failed(error) => format!("error: {error}"),
            other => {
                self.passed += u64::from(matches!(other, Outcome::Passed));
                return;
            }
        };
        self.failed += 1;
        output::line(format_args!("{label}:{line}: {failure}"));
    }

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
        let report = |line, outcome| match outcome {
            Outcome::Failed(error) if error.trap() == Some(Trap::Interrupted) => Err(Stop::Trap(
                format!("{label}:{line}: {error}; the rest of the script did not run"),
            )),
            other => {
                tally.count(label, line, other);
                Ok(())
            }
        };
        let result = self.watchdog.watch(&mut runner, |runner| runner.run(label, source, report));
        if let Err(stop) = result {
            tally += Tally::ONE_FAILURE;
            stop.report();
        }
        tally
    }
}
