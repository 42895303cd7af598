//! What the compiler and the runtime agree on. Nothing here depends on either of them.

mod builtin;
mod context;
mod declarations;
mod frame;
mod heap;
mod helper;
mod host;
mod module;
mod names;
mod segment;
mod settings;
mod stubs;
mod trap;
mod value;
mod word;

pub use builtin::*;
pub use context::*;
pub use declarations::*;
pub use frame::*;
pub use heap::*;
pub use helper::*;
pub use host::HostCpu;
pub use module::*;
pub use names::*;
pub use segment::*;
pub use settings::*;
pub use stubs::*;
pub use trap::*;
pub use value::*;
pub use word::*;
