//! The public interface.

mod aggregates;
#[cfg(feature = "async")]
mod asynchronous;
mod config;
mod context;
#[cfg(feature = "debug")]
mod debugging;
#[doc(hidden)]
pub mod diagnostics;
mod engine;
mod error;
mod externals;
mod fuel;
mod func;
mod instance;
mod instance_pre;
mod interrupt;
mod limiter;
mod link_error;
mod linker;
mod linker_modules;
mod memory;
mod module;
mod ownership;
mod raw;
mod refs;
#[cfg(feature = "serialize")]
mod serialize;
mod store;
mod stream;
mod table;
mod typed;
mod val;
mod val_access;

pub use aggregates::{ArrayRef, StructRef};
pub use config::{Config, ConfigError};
pub use context::{AsContext, AsContextMut, StoreContext, StoreContextMut};
pub use engine::Engine;
pub use error::{Error, ErrorKind, Result};
pub use externals::{Extern, Global, Tag};
pub use fuel::SharedFuel;
pub use func::Func;
pub use instance::Instance;
pub use instance_pre::InstancePre;
pub use interrupt::InterruptHandle;
pub use limiter::ResourceLimiter;
pub use link_error::{ImportProblem, LinkError};
pub use linker::Linker;
pub use memory::{Memory, SharedMemory};
pub use module::{ExportType, ImportType, Module};
pub use ownership::Ownership;
pub use raw::{RawFunc, RawStore, ValRaw};
pub use refs::{AnyRef, ExnRef, ExternRef};
pub use store::{Caller, Store};
pub use stream::ModuleStream;
pub use table::Table;
pub use typed::{IntoFunc, TypedFunc, WasmRet, WasmTy, WasmTyList};
pub use val::{Ref, Val};

pub use crate::module::Feature;
#[cfg(feature = "debug")]
pub use crate::runtime::symbols::Symbol;
pub use crate::runtime::{
    ArrayType, Backtrace, ExternType, FieldType, Frame, FuncType, GlobalType, HeapType, Limit,
    MemoryFault, MemoryType, ModuleError, ModuleErrorKind, Mutability, RefType, StorageType,
    StoreLimits, StructType, TableType, TagType, Trap, ValType,
};

/// Runs the programs in the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/embedding.md")]
#[doc = include_str!("../../docs/security.md")]
#[doc = include_str!("../../docs/servers.md")]
mod manual {}
