//! The one error type of the API.

use std::error::Error as StdError;
use std::{fmt, io};

use super::context::Access;
use super::{AsContext, ConfigError, ExnRef, LinkError};
use crate::runtime::{
    Backtrace, Failure, Limit, MemoryFault, ModuleError, ModuleErrorKind, Trap, Unwound,
};
use crate::vm::Printable;

/// A result whose error is an [`Error`] unless it says otherwise.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Anything that can go wrong: see [`ErrorKind`]. If a guest was running, it has a [`Backtrace`],
/// which `{:?}` prints after the message.
///
/// `?` makes one of any other error. So a host function can fail with an error of its own type, and
/// the caller can get it back:
///
/// ```
/// # use updraft::*;
/// # let mut store = Store::new(&Engine::default(), ());
/// let fail = Func::wrap(&mut store, || -> Result<()> { Err(Error::new(std::fmt::Error)) });
/// let error = fail.call(&mut store, &[], &mut []).unwrap_err();
/// assert_eq!(error.downcast_ref(), Some(&std::fmt::Error));
/// ```
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    /// What follows the kind's own message.
    detail: String,
    memory_fault: Option<MemoryFault>,
    backtrace: Option<Backtrace>,
}

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The engine cannot be made as configured.
    #[error(transparent)]
    Config(ConfigError),
    /// A module was refused, or one of its functions could not be compiled.
    #[error(transparent)]
    Module(ModuleError),
    /// Some of a module's imports are missing or of the wrong type.
    #[error(transparent)]
    Link(LinkError),
    /// The guest trapped.
    #[error(transparent)]
    Trap(Trap),
    /// An exception was thrown and no guest caught it. A host function throws by returning this.
    #[error("uncaught exception")]
    Exception(ExnRef),
    /// A host function failed.
    #[error(transparent)]
    Host(Box<dyn StdError + Send + Sync>),
    /// One of the store's limits was reached.
    #[error(transparent)]
    Limit(Limit),
    /// The system refused memory or address space.
    #[error("cannot allocate {bytes} bytes: {cause}")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the request.
        bytes: u64,
        /// The system's answer.
        cause: io::Error,
    },
    /// A memory or a table cannot grow past the maximum of its type.
    #[error("cannot grow past the maximum size")]
    PastMaximum,
    /// The host's access reached past the end of a memory, a table or an array.
    #[error("out of bounds access")]
    OutOfBounds,
    /// The bytes of a memory that other threads can reach were asked for as a slice.
    #[error("a memory that is shared with other threads cannot be borrowed as a slice")]
    MemoryIsShared,
    /// The host gave a value or a type that does not fit. The text says how.
    #[error("{0}")]
    TypeMismatch(String),
    /// The instance exports no function of this name.
    #[error("no function is exported as `{}`", Printable(.0))]
    MissingExport(String),
    /// The linker has this name already, and does not allow shadowing.
    #[error("`{}`.`{}` is defined twice", Printable(.module), Printable(.name))]
    #[non_exhaustive]
    DuplicateDefinition {
        /// The first part of the name.
        module: String,
        /// The second part.
        name: String,
    },
    /// The operation needs this setting of [`Config`](crate::Config), which is off.
    #[error("the engine was configured without `{0}`")]
    Disabled(&'static str),
    /// A handle was used with a store other than its own.
    #[error("the handle belongs to another store")]
    WrongStore,
    /// A module, a linker, a type or a shared memory was used with another engine's store.
    #[error("the object belongs to another engine")]
    WrongEngine,
    /// An async host function was reached by a sync call, which cannot wait for it.
    #[error("an async host function needs `call_async` or `instantiate_async`")]
    CannotSuspend,
}

impl Error {
    /// Wraps an error of the host's own.
    pub fn new(error: impl StdError + Send + Sync + 'static) -> Self {
        ErrorKind::Host(Box::new(error)).into()
    }

    /// A host's error that is only a message.
    pub fn msg(message: impl fmt::Display) -> Self {
        ErrorKind::Host(message.to_string().into()).into()
    }

    /// The same error, with more to say after its message.
    pub fn with_detail(mut self, detail: impl fmt::Display) -> Self {
        self.0.detail += &format!(": {detail}");
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The trap, if this is one.
    pub fn trap(&self) -> Option<Trap> {
        match self.0.kind {
            ErrorKind::Trap(trap) => Some(trap),
            _ => None,
        }
    }

    /// Where a [`Trap::MemoryOutOfBounds`] missed its memory. That is not known if a check in the code
    /// found it, and not a guard page or a bulk operator.
    pub fn memory_fault(&self) -> Option<MemoryFault> {
        self.0.memory_fault
    }

    /// The guest functions that were running, if any were.
    pub fn backtrace(&self) -> Option<&Backtrace> {
        self.0.backtrace.as_ref()
    }

    /// Whether [`Self::downcast_ref`] finds an `E`.
    pub fn is<E: StdError + 'static>(&self) -> bool {
        self.downcast_ref::<E>().is_some()
    }

    /// The host's own error or the [`Trap`], if it is an `E`.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        match &self.0.kind {
            ErrorKind::Host(error) => error.downcast_ref(),
            ErrorKind::Trap(trap) => (trap as &dyn StdError).downcast_ref(),
            _ => None,
        }
    }

    /// Takes out what [`Self::downcast_ref`] finds.
    pub fn downcast<E: StdError + 'static>(self) -> Result<E> {
        let is_found = self.is::<E>();
        let error = match self.0.kind {
            ErrorKind::Host(error) if is_found => error,
            ErrorKind::Trap(trap) if is_found => Box::new(trap),
            _ => return Err(self),
        };
        Ok(*error.downcast().expect("it is of that type"))
    }

    #[cold]
    fn of_kind(kind: ErrorKind) -> Self {
        Self(Box::new(Details { kind, detail: String::new(), memory_fault: None, backtrace: None }))
    }

    /// Our own types keep their meaning, and any other is the host's.
    #[cold]
    fn from_any(error: Box<dyn StdError + Send + Sync>) -> Self {
        let of_module = |error: ModuleError| match error.kind() {
            ModuleErrorKind::Interrupted => ErrorKind::Trap(Trap::Interrupted),
            _ => ErrorKind::Module(error),
        };
        error.downcast().map(|error| *error).unwrap_or_else(|error| {
            let kind = (error.downcast().map(|kind| *kind))
                .or_else(|error| error.downcast().map(|trap| ErrorKind::Trap(*trap)))
                .or_else(|error| error.downcast().map(|error| of_module(*error)))
                .or_else(|error| error.downcast().map(|error| ErrorKind::Config(*error)));
            Self::of_kind(kind.unwrap_or_else(ErrorKind::Host))
        })
    }

    pub(super) fn mismatch(message: impl fmt::Display) -> Self {
        ErrorKind::TypeMismatch(message.to_string()).into()
    }

    /// What the runtime carries when a host function returns this.
    #[cold]
    pub(super) fn into_failure(self) -> Failure {
        match self.0.kind {
            ErrorKind::Exception(exception) => Failure::Exception(exception.0),
            ErrorKind::Trap(Trap::Interrupted) => Trap::Interrupted.into(),
            _ => self.into_opaque_failure(),
        }
    }

    /// What the runtime only carries back to the host, whatever its kind.
    pub(super) fn into_opaque_failure(self) -> Failure {
        Failure::Host(self.0)
    }
}

impl Backtrace {
    /// The guest functions that have called the host code which is running now.
    pub fn capture(store: impl AsContext) -> Self {
        store.core().backtrace()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.kind.fmt(f)?;
        f.write_str(&self.0.detail)
    }
}

/// For people, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")?;
        for cause in std::iter::successors(self.source(), |&cause| cause.source()) {
            write!(f, ": {cause}")?;
        }
        self.memory_fault().map_or(Ok(()), |fault| write!(f, ": {fault}"))?;
        self.backtrace().map_or(Ok(()), |backtrace| write!(f, "\n{backtrace}"))
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.0.kind.source()
    }
}

/// Any error, a boxed one, an `anyhow::Error` or a message.
impl<E: Into<Box<dyn StdError + Send + Sync>> + Unpin + 'static> From<E> for Error {
    #[cold]
    fn from(error: E) -> Self {
        // `into` would hide the type of what an `anyhow::Error` holds.
        #[cfg(feature = "anyhow")]
        if std::any::TypeId::of::<E>() == std::any::TypeId::of::<anyhow::Error>() {
            let error: Box<dyn std::any::Any> = Box::new(error);
            let error = *error.downcast::<anyhow::Error>().expect("it is of that type");
            return Self::from_any(error.reallocate_into_boxed_dyn_error_without_backtrace());
        }
        Self::from_any(error.into())
    }
}

/// That `From` would also take `Error` itself, and clash with the standard library's. So it asks for
/// `Unpin`, which other errors have, and this impl that never applies keeps `Error` from having it.
#[doc(hidden)]
impl<'a> Unpin for Error where &'a Self: Never {}

pub trait Never {}

impl From<ExnRef> for Error {
    fn from(exception: ExnRef) -> Self {
        ErrorKind::Exception(exception).into()
    }
}

/// Resumes the panic, if that is what the failure is.
#[doc(hidden)]
impl From<Failure> for Error {
    #[cold]
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Trap(trap) => trap.into(),
            Failure::IndirectCall(trap, index) => {
                let mut error = Self::from(trap);
                error.0.detail = format!(" {index}");
                error
            }
            Failure::MemoryFault(fault) => {
                let mut error = Self::from(Trap::MemoryOutOfBounds);
                error.0.memory_fault = Some(fault);
                error
            }
            Failure::Exception(root) => ExnRef(root).into(),
            Failure::Host(error) => Self(error.downcast().expect("made by `into_failure`")),
            Failure::Panic(panic) => std::panic::resume_unwind(panic),
            Failure::Compile(error) => (*error).into(),
            Failure::Limit(limit) => ErrorKind::Limit(limit).into(),
            Failure::PastMaximum => ErrorKind::PastMaximum.into(),
            Failure::OutOfMemory(bytes, cause) => ErrorKind::OutOfMemory { bytes, cause }.into(),
            #[cfg(feature = "async")]
            Failure::CannotSuspend => ErrorKind::CannotSuspend.into(),
        }
    }
}

#[doc(hidden)]
impl From<Box<Unwound>> for Error {
    #[cold]
    fn from(unwound: Box<Unwound>) -> Self {
        let Unwound { failure, backtrace } = *unwound;
        let mut error = Self::from(failure);
        // An error from a nested call has these frames already, and deeper ones.
        if error.0.backtrace.is_none() && !backtrace.is_empty() {
            error.0.backtrace = Some(backtrace);
        }
        error
    }
}

/// An [`Error`] with a message, written as for [`format!`].
#[macro_export]
macro_rules! format_err {
    ($($message:tt)+) => { $crate::Error::msg(format_args!($($message)+)) };
}

/// Returns such an error.
///
/// ```
/// # use updraft::*;
/// # let mut store = Store::new(&Engine::default(), ());
/// let halve = Func::wrap(&mut store, |n: i32| match n % 2 {
///     0 => Ok(n / 2),
///     _ => bail!("{n} is odd"),
/// });
/// let error = halve.typed::<i32, i32>(&store)?.call(&mut store, 3).unwrap_err();
/// assert_eq!(error.to_string(), "3 is odd");
/// # Ok::<(), Error>(())
/// ```
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => { return Err($crate::format_err!($($message)+)) };
}
