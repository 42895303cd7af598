//! What generated code runs in: its memory, its store, its traps and its builtins.
//!
//! The layers above get at a [`Store`] only through methods, and one that trusts an address or the
//! bits of a reference is `unsafe`.

mod backtrace;
mod builtins;
mod call;
mod code;
mod const_expr;
#[cfg(feature = "debug")]
pub mod debugger;
#[cfg(feature = "async")]
mod fiber;
mod fuel;
pub mod gc;
mod helpers;
pub mod host;
mod host_function;
mod image;
mod instance;
mod instantiate;
mod interrupt;
mod items;
mod limiter;
mod limits;
mod list;
mod mapping;
mod memory;
mod mirror;
mod ownership;
mod pool;
#[cfg(feature = "debug")]
mod profiler;
mod store;
mod stored_memory;
#[cfg(feature = "debug")]
pub mod symbols;
mod table;
mod trap;
mod types;
mod wait;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use backtrace::{Backtrace, Frame};
pub use call::call;
pub use code::*;
#[cfg(feature = "async")]
pub use fiber::{call_async, wait_in_host};
pub use fuel::FuelPool;
#[cfg(feature = "async")]
pub use host_function::HostFuture;
pub use host_function::{HostCall, HostFunction};
pub use instance::Instance;
pub use interrupt::Interrupt;
pub use items::{GlobalId, Item};
pub use limiter::{Counts, Growth, Limiter, Resource};
pub use limits::*;
pub use memory::LinearMemory;
pub use ownership::Graph;
pub use pool::Start;
#[cfg(feature = "debug")]
pub use profiler::{Profile, Profiler, Sample};
pub use store::{Store, StoreId};
pub use stored_memory::StoredMemory;
pub use table::{Table, range_within};
pub use trap::*;
pub use types::*;

/// Locks data that is whole at every point where its holder could have panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
