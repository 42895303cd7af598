//! What the compiler and the runtime agree on. Nothing here depends on either of them.

mod builtin;
mod context;
mod frame;
mod heap;
mod module;
mod settings;
mod stubs;
mod trap;
mod value;

pub use builtin::*;
pub use context::*;
pub use frame::*;
pub use heap::*;
pub use module::*;
pub use settings::*;
pub use stubs::*;
pub use trap::*;
pub use value::*;
