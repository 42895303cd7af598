//! The traps that generated code raises by itself. Builtins raise the others.

/// Why generated code called the trap stub.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum TrapCode {
    Unreachable,
    /// The stack pointer is below [`Context::stack_limit`](super::Context::stack_limit): the stack
    /// is full, or the host raised the limit to interrupt the guest.
    StackLimit,
    OutOfFuel,
    MemoryOutOfBounds,
    UnalignedAtomic,
    TableOutOfBounds,
    DivisionByZero,
    IntegerOverflow,
    InvalidConversion,
    NullReference,
    NullFunction,
    NullStruct,
    NullArray,
    NullI31,
    ArrayOutOfBounds,
    CastFailure,
    /// A check that slow asserts put into generated code failed: a fault in the compiler.
    FailedAssertion,
}

impl TrapCode {
    /// Every code, in the order of their values.
    pub const ALL: [Self; 17] = [
        Self::Unreachable,
        Self::StackLimit,
        Self::OutOfFuel,
        Self::MemoryOutOfBounds,
        Self::UnalignedAtomic,
        Self::TableOutOfBounds,
        Self::DivisionByZero,
        Self::IntegerOverflow,
        Self::InvalidConversion,
        Self::NullReference,
        Self::NullFunction,
        Self::NullStruct,
        Self::NullArray,
        Self::NullI31,
        Self::ArrayOutOfBounds,
        Self::CastFailure,
        Self::FailedAssertion,
    ];
}
