//! WebAssembly's types, as the host and the runtime both see them.
//!
//! Function, struct and array types are handles into their engine's registry, so two of them are
//! equal exactly when they are the same entry, whichever modules they came from.

mod convert;
mod defined;
mod external;
mod registry;
mod value;

pub use convert::ModuleTypes;
pub use defined::*;
pub use external::*;
pub use registry::*;
pub use value::*;
