//! The WebAssembly JavaScript API, for a QuickJS context from [`rquickjs`].
//!
//! ```
//! use updraft::js::{Binding, rquickjs};
//! use updraft::{Engine, Store};
//!
//! let runtime = rquickjs::Runtime::new()?;
//! let bytes: u32 = rquickjs::Context::full(&runtime)?.with(|ctx| {
//!     Binding::install(&ctx, Store::new(&Engine::default(), ()))?;
//!     ctx.eval("new WebAssembly.Memory({ initial: 2 }).buffer.byteLength")
//! })?;
//! assert_eq!(bytes, 2 << 16);
//! # Ok::<(), rquickjs::Error>(())
//! ```
//!
//! To read it, start with `realm.rs`, which has the state of one context. `exported.rs` and
//! `imported.rs` are the two directions of a call, and `collect.rs` joins the two collectors.

mod buffer;
mod collect;
mod errors;
mod exported;
mod idl;
mod imported;
mod interfaces;
mod members;
mod promising;
mod quickjs;
mod realm;
mod stack;
mod strings;
mod values;
mod wrapper;

use std::fmt;
use std::rc::Rc;

pub use rquickjs;
use rquickjs::object::Property;
use rquickjs::{Ctx, JsLifetime, Result, Value};

use crate::{InterruptHandle, Module, Store};
use realm::{Handle, Realm};

/// The `WebAssembly` object of one context. The context keeps it, so this handle may be dropped.
#[derive(Clone)]
pub struct Binding<'js>(Handle<'js>);

// SAFETY: the only lifetime is that of the JavaScript values inside.
unsafe impl<'js> JsLifetime<'js> for Binding<'js> {
    type Changed<'to> = Binding<'to>;
}

impl<'js> Binding<'js> {
    /// Defines `WebAssembly` in a full context, before any script runs there. Every instance lives in
    /// `store`, under its limits, until neither language can reach it.
    ///
    /// This also gives `Error`'s stacks the form of V8's, with the frames of both languages, and keeps
    /// the methods of `ArrayBuffer` from taking a memory's buffer away.
    pub fn install(ctx: &Ctx<'js>, store: Store<()>) -> Result<Self> {
        let realm = Realm::create(ctx, store)?;
        let namespace = interfaces::namespace(&realm)?;
        buffer::guard_methods(&realm)?;
        stack::install(&realm)?;
        ctx.globals().prop("WebAssembly", Property::from(namespace).writable().configurable())?;
        Ok(Self(realm))
    }

    /// Compiles with `compile` in place of [`Module::from_vec`]. It must use the store's engine.
    pub fn compile_with(&self, compile: impl Fn(Vec<u8>) -> crate::Result<Module> + 'static) {
        self.0.compile.replace(Rc::new(compile));
    }

    /// See [`Store::set_fuel`]. Running out throws an error that JavaScript cannot catch.
    pub fn set_fuel(&self, fuel: u64) -> crate::Result<()> {
        self.0.store().set_fuel(fuel)
    }

    /// See [`Store::get_fuel`].
    pub fn get_fuel(&self) -> crate::Result<u64> {
        self.0.store().get_fuel()
    }

    /// Stops WebAssembly with an error that JavaScript cannot catch. A request lasts until it is
    /// [cleared](InterruptHandle::clear), so QuickJS's interrupt handler can look at it too.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        self.0.interrupt.clone()
    }

    /// Collects the garbage of both languages now. The binding also does that by itself.
    pub fn gc(&self) {
        self.0.collect();
    }

    /// The stack of a value that was just thrown, even if it is no `Error`, or else `undefined`.
    pub fn stack_of(&self, thrown: &Value<'js>) -> Result<Value<'js>> {
        self.0.stack_of(thrown)
    }
}

impl fmt::Debug for Binding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binding").finish_non_exhaustive()
    }
}
