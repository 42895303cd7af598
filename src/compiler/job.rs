//! What goes into the compiler and what comes out.

use wasmparser::{BinaryReader, FunctionBody};

use super::Origins;
use crate::vm::{FrameLayout, FrameMetadata, ModuleInfo, Span};

/// Functions and adapters start at multiples of this, at least.
pub const CODE_ALIGNMENT: usize = 16;

/// One function to compile. The same job at the same address always gives the same code.
#[derive(Clone)]
pub struct Job<'a> {
    pub module: &'a ModuleInfo,
    /// The function's index, counting imports.
    pub function: u32,
    pub body: FunctionBody<'a>,
    pub linkage: Linkage,
    /// The module's bytes, and where the bodies that have arrived are in them.
    pub binary: &'a [u8],
    pub bodies: &'a [Span],
    /// Whether it is compiled as it arrives, and so without the bodies after its own.
    pub is_streamed: bool,
}

impl Job<'_> {
    /// Where a function's body is, if it has one and that has arrived.
    #[inline]
    pub fn span_of(&self, function: u32) -> Option<Span> {
        self.bodies.get(function.checked_sub(self.module.imported_functions)? as usize).copied()
    }

    /// The job for another function whose body has arrived.
    pub fn for_function(&self, function: u32) -> Self {
        let span = self.span_of(function).expect("the body has arrived");
        let features = self.body.get_binary_reader().features();
        let reader = BinaryReader::new_features(span.of(self.binary), span.start.into(), features);
        Self { function, body: FunctionBody::new(reader), ..*self }
    }
}

/// How a function reaches the other functions of its module.
#[derive(Clone, Copy, Debug)]
pub enum Linkage {
    /// By direct calls, which are listed in [`Output::calls`] and linked before any code runs.
    /// No two functions are more than `span` bytes apart.
    Direct { span: usize },
    /// Through the array of code cells at this address, one for each defined function.
    Cells(usize),
}

/// Room to write code into.
pub struct CodeSpace<'a> {
    pub bytes: &'a mut [u8],
    /// Where `bytes` will be when they run.
    pub address: usize,
}

/// A direct call or tail call that is still to be linked.
#[derive(Clone, Copy, Debug)]
pub struct DirectCall {
    /// From the start of the function.
    pub offset: u32,
    /// The callee's index, counting imports.
    pub callee: u32,
}

impl DirectCall {
    /// The same call, counted from so many bytes earlier.
    pub fn moved(self, bytes: u32) -> Self {
        Self { offset: bytes + self.offset, ..self }
    }
}

/// What compiling a function gave. The next function reuses it.
#[derive(Debug, Default)]
pub struct Output {
    /// The bytes written, jump tables and constants included.
    pub size: usize,
    pub calls: Vec<DirectCall>,
    pub frames: FrameMetadata,
    pub spills: u32,
    pub fills: u32,
}

/// What the compiler did, operator by operator. Asking for it does not change the code.
#[derive(Debug, Default)]
pub struct Listing {
    /// Whether to fill in [`ListingEntry::trace`].
    pub trace: bool,
    /// By ascending code offset.
    pub entries: Vec<ListingEntry>,
    /// The ranges of the function that hold jump tables or constants, not instructions.
    pub data: Vec<std::ops::Range<u32>>,
    /// What the entries' offsets are in the module.
    pub origins: Origins,
    /// In code that can pause: the offset of the operator before which to fill in `layout`.
    pub inspected: Option<u64>,
    pub layout: Option<FrameLayout>,
}

/// The code from `code_offset` up to the next entry's.
#[derive(Debug)]
pub struct ListingEntry {
    pub code_offset: u32,
    /// The operator's offset, as [`Origins`] takes it; for the prologue, the body's.
    pub wasm_offset: u64,
    /// The end of the operators that fused with it. It may fall short if none did.
    pub wasm_end: u64,
    pub role: CodeRole,
    /// A line for each spill with its reason, then one with the value stack after the operator.
    pub trace: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeRole {
    Prologue,
    Operator,
    /// A trap, slow path or handler of the operator, placed after the body.
    OutOfLine,
}

/// Why a body was not accepted.
#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    #[error(transparent)]
    Invalid(#[from] wasmparser::Error),
    #[error("the operand stack is over the limit of {} values", super::limits::OPERANDS)]
    TooManyOperands,
}

/// Why a valid function was not compiled.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// Compile the function again in a larger space.
    #[error("the code does not fit its space")]
    OutOfRoom,
    #[error("{what} is over the limit of {limit} bytes")]
    Limit { what: &'static str, limit: usize },
}

/// One instruction as text.
#[cfg(feature = "shell")]
#[derive(Debug)]
pub struct Disassembled {
    pub length: usize,
    /// With `target`, if there is one, written as `{:#x}`, so that a name can replace it.
    pub text: String,
    /// The address that a branch, a call or a PC-relative operand refers to.
    pub target: Option<u64>,
}
