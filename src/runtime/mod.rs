//! What generated code runs in: its memory, its store, its traps and its builtins.

mod backtrace;
mod builtins;
mod call;
mod code;
mod const_expr;
pub mod gc;
mod host;
mod instance;
mod instantiate;
mod interrupt;
mod limits;
mod mapping;
mod memory;
mod signals;
mod stack;
mod store;
mod table;
mod trap;
mod types;
mod wait;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use backtrace::{Backtrace, Frame};
pub use call::call;
pub use code::*;
pub use host::HostFunction;
pub use instance::Instance;
pub use interrupt::Interrupt;
pub use limits::*;
pub use memory::LinearMemory;
pub use store::*;
pub use table::{Table, range_within};
pub use trap::*;
pub use types::*;

/// Locks data that is whole at every point where its holder could have panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
