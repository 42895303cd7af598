//! The reasons for which the shell stops what it is doing, with their messages and exit statuses.

use std::fmt::Display;

use updraft::component::ComponentError;
use updraft::wasi::{BrokenPipe, I32Exit};
use updraft::{ErrorKind, ImportProblem, LinkError};

use crate::output;

const TRAP_ADVICE: &str =
    "--unknown-imports-trap runs without the missing functions, until one is called.";

#[derive(Clone, Debug)]
pub enum Stop {
    /// The command line is wrong.
    Usage(String),
    /// An input cannot be read, loaded or linked, or a command is wrong.
    Error(String),
    /// The guest trapped, or threw an exception that nothing caught.
    Trap(String),
    /// The guest called `proc_exit`.
    Exit(i32),
    /// The shell itself is to end, even at the prompt.
    Quit(i32),
}

impl Stop {
    pub fn error(place: impl Display, cause: impl Display) -> Self {
        Self::Error(format!("{place}: {cause}"))
    }

    /// Puts the name of the input that was at fault before the message.
    pub fn at(self, place: impl Display) -> Self {
        match self {
            Self::Error(message) => Self::error(place, message),
            Self::Trap(message) => Self::Trap(format!("{place}: {message}")),
            other => other,
        }
    }

    /// Adds a line to an error's message.
    pub fn advise(self, advice: &str) -> Self {
        match self {
            Self::Error(message) => Self::Error(format!("{message}\n{advice}")),
            other => other,
        }
    }

    /// Blames an error on the command line.
    pub fn into_usage(self) -> Self {
        match self {
            Self::Error(message) => Self::Usage(message),
            other => other,
        }
    }

    /// After `proc_exit(0)` a program is over and all is well, so what comes next still runs.
    pub fn unless_success(self) -> Result<(), Self> {
        if matches!(self, Self::Exit(0)) { Ok(()) } else { Err(self) }
    }

    pub fn report(&self) {
        if let Self::Usage(message) | Self::Error(message) | Self::Trap(message) = self {
            output::message(format_args!("error: {message}"));
        }
    }

    pub fn status(&self) -> i32 {
        match *self {
            Self::Error(_) => 1,
            Self::Usage(_) => 2,
            Self::Trap(_) => 128 + libc::SIGABRT,
            // The system keeps the low byte, which would turn 256 into a success.
            Self::Exit(status) | Self::Quit(status) if status != 0 && status % 256 == 0 => 1,
            Self::Exit(status) | Self::Quit(status) => status,
        }
    }
}

impl From<updraft::Error> for Stop {
    fn from(error: updraft::Error) -> Self {
        if let Some(&I32Exit(status)) = error.downcast_ref() {
            return Self::Exit(status);
        }
        if error.downcast_ref::<BrokenPipe>().is_some() {
            return Self::Quit(output::CLOSED_PIPE_STATUS);
        }
        let backtrace = error.backtrace().map(|frames| format!("\n{frames}")).unwrap_or_default();
        let backtrace = backtrace.trim_end();
        if let Some(ImportProblem { module, name, .. }) = error.downcast_ref() {
            let (module, name) = (output::name(module), output::name(name));
            return Self::Trap(format!(
                "trap: call to unknown import `{module}`.`{name}`{backtrace}"
            ));
        }
        match error.kind() {
            ErrorKind::Link(cause) => Self::Error(format!("{error}{}", link_advice(cause))),
            ErrorKind::Trap(_) => {
                let fault =
                    error.memory_fault().map(|fault| format!(": {fault}")).unwrap_or_default();
                Self::Trap(format!("trap: {error}{fault}{backtrace}"))
            }
            ErrorKind::Exception(_) => Self::Trap(format!("{error}{backtrace}")),
            _ if matches!(error.downcast_ref(), Some(ComponentError::Link(_))) => {
                Self::Error(error.to_string()).advise(TRAP_ADVICE)
            }
            _ => Self::Error(format!("{error}{backtrace}")),
        }
    }
}

/// How to go on when imports are missing.
fn link_advice(error: &LinkError) -> String {
    let mut missing = error.problems().iter().filter(|problem| problem.found.is_none()).peekable();
    let Some(first) = missing.peek() else { return String::new() };
    let preload =
        format!("\n--preload={}=FILE supplies a module's exports.", output::name(&first.module));
    if missing.any(|problem| problem.expected.func().is_some()) {
        format!("{preload}\n{TRAP_ADVICE}")
    } else {
        preload
    }
}
