//! The component model, as far as WASI 0.2 needs it. `docs/components.md` is the manual.
//!
//! A [`Linker`] supplies the imports of a [`Component`] and makes an [`Instance`] of it, whose exports
//! the host calls as a [`TypedFunc`] or a [`Func`]. [`bindgen!`] writes that code from WIT.
//!
//! ```
//! use updraft::component::{Component, Linker};
//! use updraft::{Engine, Store};
//!
//! let engine = Engine::default();
//! let component = Component::new(&engine, r#"(component
//!     (core module $m (func (export "next") (param i32) (result i32)
//!         (i32.add (local.get 0) (i32.const 1))))
//!     (core instance $i (instantiate $m))
//!     (func (export "next") (param "of" char) (result char) (canon lift (core func $i "next"))))"#)?;
//! let mut store = Store::new(&engine, ());
//! let instance = Linker::new(&engine).instantiate(&mut store, &component)?;
//! let next = instance.get_typed_func::<(char,), (char,)>(&mut store, "next")?;
//! assert_eq!(next.call(&mut store, ('a',))?, ('b',));
//! # Ok::<(), updraft::Error>(())
//! ```

mod abi;
#[cfg(feature = "async")]
mod asynchronous;
#[cfg(feature = "async")]
mod bits;
mod call;
mod convert;
mod core_functions;
mod definition;
mod error;
mod func;
mod handles;
mod host;
mod instance;
mod instantiate;
mod item_type;
mod link;
mod linker;
mod load;
mod loaded;
mod names;
mod resource;
mod state;
#[cfg(feature = "serialize")]
mod stored;
mod table;
mod types;
mod val;
#[cfg(feature = "wave")]
mod wave;

pub use abi::{ComponentNamedList, ComponentType, Lift, Lower};
pub use error::ComponentError;
pub use func::{Func, TypedFunc};
pub use instance::{ComponentExportIndex, ExportLookup, Instance, InstancePre};
pub use item_type::{ComponentItem, InstanceType, ModuleType};
pub use linker::{Linker, LinkerInstance};
pub use loaded::Component;
pub use resource::{Resource, ResourceAny};
pub use table::{ResourceTable, ResourceTableError};
pub use types::{Cases, Fields, FuncType, ResourceType, Type};
pub use updraft_macros::bindgen;
pub use val::Val;

/// What the code from [`bindgen!`] calls.
#[doc(hidden)]
pub mod generated {
    pub use super::abi::{Context, Place, matches_cases, matches_fields};
    pub use super::func::assume_typed;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/components.md")]
mod manual {}
