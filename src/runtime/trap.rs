//! The ways in which a call or an instantiation can fail.

use std::any::Any;
use std::io;

use super::gc::Root;
use super::{Backtrace, Limit, ModuleError};
use crate::vm::TrapCode;

/// Why a guest was stopped. The store stays usable after every one of these.
///
/// The messages are those of the WebAssembly test suite, where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Trap {
    /// An `unreachable` instruction ran.
    #[error("unreachable instruction executed")]
    Unreachable,
    /// Calls nested deeper than the stack limit, or the thread's stack, allows.
    #[error("call stack exhausted")]
    StackOverflow,
    /// The store's fuel ran out.
    #[error("all fuel consumed")]
    OutOfFuel,
    /// The host asked for it through an [`InterruptHandle`](crate::InterruptHandle).
    #[error("interrupted")]
    Interrupted,
    /// An access reached past the end of a memory or of a data segment.
    #[error("out of bounds memory access")]
    MemoryOutOfBounds,
    /// The address of an atomic access was not a multiple of its size.
    #[error("unaligned atomic")]
    UnalignedAtomic,
    /// A `memory.atomic.wait` named a memory that is not shared.
    #[error("expected shared memory")]
    WaitOnUnsharedMemory,
    /// An access reached past the end of a table or of an element segment.
    #[error("out of bounds table access")]
    TableOutOfBounds,
    /// The index of an indirect call was past the end of the table.
    #[error("undefined element")]
    UndefinedElement,
    /// An indirect call found a null element.
    #[error("uninitialized element")]
    UninitializedElement,
    /// An indirect call found a function of another type.
    #[error("indirect call type mismatch")]
    BadSignature,
    /// An integer was divided by zero.
    #[error("integer divide by zero")]
    DivisionByZero,
    /// The result of a division or of a conversion does not fit its type.
    #[error("integer overflow")]
    IntegerOverflow,
    /// A NaN was converted to an integer.
    #[error("invalid conversion to integer")]
    InvalidConversion,
    /// `ref.as_non_null` found null.
    #[error("null reference")]
    NullReference,
    /// `call_ref` found null.
    #[error("null function reference")]
    NullFunction,
    /// A struct instruction found null.
    #[error("null structure reference")]
    NullStruct,
    /// An array instruction found null.
    #[error("null array reference")]
    NullArray,
    /// `i31.get_s` or `i31.get_u` found null.
    #[error("null i31 reference")]
    NullI31,
    /// `throw_ref` found null.
    #[error("null exception reference")]
    NullException,
    /// An access reached past the end of an array.
    #[error("out of bounds array access")]
    ArrayOutOfBounds,
    /// `ref.cast` found a value of another type.
    #[error("cast failure")]
    CastFailure,
    /// The garbage-collected heap has no room for an object.
    #[error("heap exhausted")]
    HeapExhausted,
    /// A component instance was called while it was running, or after it had failed.
    #[error("cannot enter component instance")]
    CannotEnterComponent,
    /// A component's `realloc` or `post-return` called out of it.
    #[error("cannot leave component instance")]
    CannotLeaveComponent,
    /// A component gave the address of a value that is not aligned for its type.
    #[error("unaligned pointer")]
    UnalignedPointer,
    /// A component gave the address of a value that reaches past the end of its memory.
    #[error("value out of bounds of memory")]
    ValueOutOfBounds,
    /// A component gave bits that are no value of their type, or an exception in place of a value.
    #[error("invalid value")]
    InvalidValue,
    /// A component used a handle that it does not have, or not in that way.
    #[error("invalid use of a handle")]
    InvalidHandle,
    /// A component's values or handles would take more of the host's memory than its store allows.
    #[error("over the host's limit")]
    HostLimit,
    /// A check added by [`Config::slow_asserts`](crate::Config::slow_asserts) failed. This is a
    /// fault in Updraft, not in the guest.
    #[error("an assertion in generated code failed")]
    FailedAssertion,
}

impl From<TrapCode> for Trap {
    fn from(code: TrapCode) -> Self {
        match code {
            TrapCode::Unreachable => Self::Unreachable,
            TrapCode::StackLimit => Self::StackOverflow,
            TrapCode::OutOfFuel => Self::OutOfFuel,
            TrapCode::MemoryOutOfBounds => Self::MemoryOutOfBounds,
            TrapCode::UnalignedAtomic => Self::UnalignedAtomic,
            TrapCode::TableOutOfBounds => Self::TableOutOfBounds,
            TrapCode::DivisionByZero => Self::DivisionByZero,
            TrapCode::IntegerOverflow => Self::IntegerOverflow,
            TrapCode::InvalidConversion => Self::InvalidConversion,
            TrapCode::NullReference => Self::NullReference,
            TrapCode::NullFunction => Self::NullFunction,
            TrapCode::NullStruct => Self::NullStruct,
            TrapCode::NullArray => Self::NullArray,
            TrapCode::NullI31 => Self::NullI31,
            TrapCode::ArrayOutOfBounds => Self::ArrayOutOfBounds,
            TrapCode::CastFailure => Self::CastFailure,
            TrapCode::FailedAssertion => Self::FailedAssertion,
        }
    }
}

/// An access past the end of a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the access reached address {address:#x}, and the memory has {memory_size:#x} bytes")]
#[non_exhaustive]
pub struct MemoryFault {
    /// An address of the access that is not in the memory.
    pub address: u64,
    /// In bytes.
    pub memory_size: u64,
}

impl MemoryFault {
    /// For an access that starts at `start`.
    #[cold]
    pub(super) fn failure(start: u64, memory_size: usize) -> Failure {
        Failure::MemoryFault(Self {
            address: start.max(memory_size as u64),
            memory_size: memory_size as u64,
        })
    }
}

/// What went wrong in the runtime. The API turns it into an error, or resumes the panic.
pub enum Failure {
    Trap(Trap),
    /// A trap of an indirect call, with the index that it used.
    IndirectCall(Trap, u64),
    /// [`Trap::MemoryOutOfBounds`], where its particulars are known.
    MemoryFault(MemoryFault),
    /// An exception that no guest caught, or that a host function throws.
    Exception(Root),
    /// A host function's error, which the runtime only carries.
    Host(Box<dyn Any + Send>),
    Panic(Box<dyn Any + Send>),
    Compile(Box<ModuleError>),
    Limit(Limit),
    /// A memory or a table would outgrow its type.
    PastMaximum,
    /// The system refused this many bytes.
    OutOfMemory(u64, io::Error),
    /// An async host function was reached by a call that cannot wait for it.
    #[cfg(feature = "async")]
    CannotSuspend,
}

impl Failure {
    /// For a request that the allocator refused, or that no allocator could meet.
    pub fn out_of_memory(bytes: u64) -> Self {
        Self::OutOfMemory(bytes, io::ErrorKind::OutOfMemory.into())
    }

    /// A copy of the reason why something was not grown.
    pub(super) fn refusal(&self) -> Self {
        match *self {
            Self::Limit(limit) => limit.into(),
            Self::Trap(trap) => trap.into(),
            Self::OutOfMemory(bytes, ref cause) => Self::OutOfMemory(bytes, cause.kind().into()),
            _ => Self::PastMaximum,
        }
    }
}

impl From<Trap> for Failure {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl From<ModuleError> for Failure {
    fn from(error: ModuleError) -> Self {
        Self::Compile(Box::new(error))
    }
}

/// A failure that ended a call, with the guest frames that it ended.
pub struct Unwound {
    pub failure: Failure,
    pub backtrace: Backtrace,
}
