//! Why there is no module, or no code for one.

use std::{fmt, io};

use crate::vm::Printable;

/// Why a module was refused or could not be compiled, and where in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ModuleErrorKind,
    message: String,
    offset: Option<u64>,
    function: Option<u32>,
}

/// The kinds of [`ModuleError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModuleErrorKind {
    /// The binary is malformed or invalid, or has more of something than validation allows.
    Invalid,
    /// The text is malformed.
    Text,
    /// It is a component, not a module.
    Component,
    /// It uses a feature that is turned off, or one that Updraft does not have.
    Feature,
    /// It, or the code generated for it, is too large.
    Limit,
    /// It could not be read.
    Io,
    /// The system refused memory for its code, or this engine or CPU cannot run that code.
    System,
    /// It is a stored module that is truncated or damaged, or no stored module at all.
    Damaged,
    /// An interrupt ended the loading. An [`Error`](crate::Error) has this as a trap.
    #[doc(hidden)]
    Interrupted,
}

impl ModuleError {
    /// The kind of error.
    pub fn kind(&self) -> ModuleErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The offset of the fault in the binary.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The index of the function with the fault, counting imports.
    pub fn function(&self) -> Option<u32> {
        self.0.function
    }

    pub(crate) fn new(kind: ModuleErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), offset: None, function: None }))
    }

    /// The validator's message can quote a name from the module.
    pub(crate) fn invalid(error: &wasmparser::Error) -> Self {
        Self::new(ModuleErrorKind::Invalid, Printable(error.message())).at(error.offset())
    }

    pub(crate) fn no_code_memory(error: io::Error) -> Self {
        Self::new(ModuleErrorKind::System, format_args!("cannot map memory for code: {error}"))
    }

    pub(crate) fn at(mut self, offset: u64) -> Self {
        self.0.offset = Some(offset);
        self
    }

    pub(crate) fn in_function(mut self, function: u32) -> Self {
        self.0.function = Some(function);
        self
    }

    /// The same place, with a better account of the cause.
    pub(crate) fn explained(mut self, kind: ModuleErrorKind, cause: impl fmt::Display) -> Self {
        self.0.kind = kind;
        self.0.message = format!("{cause}: {}", self.0.message);
        self
    }
}

impl fmt::Display for ModuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.kind == ModuleErrorKind::Invalid {
            f.write_str("invalid module: ")?;
        }
        f.write_str(&self.0.message)?;
        match (self.0.function, self.0.offset) {
            (Some(function), Some(offset)) => {
                write!(f, " (in function {function}, at offset {offset:#x})")
            }
            (Some(function), None) => write!(f, " (in function {function})"),
            (None, Some(offset)) => write!(f, " (at offset {offset:#x})"),
            (None, None) => Ok(()),
        }
    }
}

impl std::error::Error for ModuleError {}
