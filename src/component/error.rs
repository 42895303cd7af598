//! Why a component is refused, and how a guest that breaks the canonical ABI is stopped.

use std::fmt::Display;

use crate::{Error, ErrorKind, Trap};

/// Why a component cannot be loaded or linked. [`Error::downcast_ref`] finds it.
///
/// A fault in one of its core modules is an [`ErrorKind::Module`] instead.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ComponentError {
    /// It is malformed or invalid.
    #[error("invalid component: {0}")]
    Invalid(String),
    /// It needs a proposal that is later than WASI 0.2.
    #[error("{0}")]
    Unsupported(String),
    /// It is too large, or makes too many instances.
    #[error("the component is over the limit of {0}")]
    Limit(String),
    /// It is a stored component that is truncated or damaged, or no stored component at all.
    #[error("the stored component is {0}")]
    Damaged(&'static str),
    /// Imports are missing or of the wrong type. There is a line for each.
    #[error("{}", list_problems(.0))]
    Link(Vec<String>),
}

fn list_problems(problems: &[String]) -> String {
    match problems {
        [only] => only.clone(),
        _ => format!("{} imports cannot be linked:\n  {}", problems.len(), problems.join("\n  ")),
    }
}

/// Text from a component, which may hold any character.
pub(super) fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

#[cold]
pub(super) fn trap(trap: Trap, detail: impl Display) -> Error {
    Error::from(trap).with_detail(detail)
}

/// The host's own mistake.
#[cold]
pub(super) fn mismatch(message: impl Display) -> Error {
    ErrorKind::TypeMismatch(message.to_string()).into()
}

/// No exception leaves a component.
#[cold]
pub(super) fn without_exception(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Exception(_) => trap(Trap::InvalidValue, "an uncaught exception"),
        _ => error,
    }
}
