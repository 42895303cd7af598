//! The public interface.

mod config;
#[doc(hidden)]
pub mod diagnostics;
mod engine;
mod module;
mod stream;

pub use config::{Config, ConfigError};
pub use engine::Engine;
pub use module::{ExportType, ImportType, Module};
pub use stream::ModuleStream;

pub use crate::module::Feature;
pub use crate::runtime::{
    ArrayType, ExternType, FieldType, FuncType, GlobalType, HeapType, MemoryType, ModuleError,
    ModuleErrorKind, Mutability, RefType, StorageType, StructType, TableType, TagType, ValType,
};

/// Any error.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// A result with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
