//! Values as generated code sees them.

/// A value's type, reduced to what decides where it is kept and whether the collector traces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueKind {
    I32,
    I64,
    F32,
    F64,
    V128,
    /// Null (zero) or the address of a [`FuncRef`](super::FuncRef). Never traced.
    FuncRef,
    /// Null (zero), an `i31` or the address of a heap object: the `any`, `extern` and `exn` types.
    HeapRef,
}

impl ValueKind {
    /// The bytes that a value of this kind takes in memory.
    pub const fn size(self) -> u32 {
        match self {
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::FuncRef | Self::HeapRef => 8,
            Self::V128 => 16,
        }
    }
}

/// Room for a value of any kind. Only the first [`ValueKind::size`] bytes mean anything: generated
/// code neither reads nor writes the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
// A 32-bit stack is aligned only to 8 bytes.
#[cfg_attr(target_pointer_width = "64", repr(align(16)))]
pub struct RawValue {
    pub low: u64,
    pub high: u64,
}

/// The kinds of a function's parameters and results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Box<[ValueKind]>,
    pub results: Box<[ValueKind]>,
}
