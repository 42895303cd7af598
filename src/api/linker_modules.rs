//! Whole modules in a linker, by WASI's convention: a *command* exports `_start` and is good for one
//! call, and a *reactor* is anything else.

use super::func::dynamic_host_function;
use super::linker::Definition;
use super::{AsContextMut, Error, Func, Instance, InstancePre, Linker, Module, Result, TypedFunc};
use crate::runtime::{FuncType, HostFunction};

pub(super) fn is_command(module: &Module) -> bool {
    module.get_export("_start").is_some_and(|ty| ty.func().is_some())
}

/// A reactor's `_initialize`, if it has one.
pub(super) fn initializer(
    mut store: impl AsContextMut,
    instance: Instance,
) -> Result<Option<TypedFunc<(), ()>>> {
    instance.get_func(&mut store, "_initialize").map(|func| func.typed(&store)).transpose()
}

/// An export that the module is known to have.
pub(super) fn export(store: impl AsContextMut, instance: Instance, name: &str) -> Func {
    instance.get_func(store, name).expect("the module exports this function")
}

impl<T: 'static> Linker<T> {
    /// Defines the exports of `module` under the name `name`.
    ///
    /// A reactor is instantiated now, and its `_initialize` is called. Of a command only the functions
    /// are defined, and each call of one gets a new instance.
    ///
    /// ```
    /// # use updraft::*;
    /// # let engine = Engine::default();
    /// # let mut store = Store::new(&engine, ());
    /// let module = Module::new(&engine, r#"(module (func (export "_start")))"#)?;
    /// let mut linker = Linker::new(&engine);
    /// linker.module(&mut store, "main", &module)?;
    /// linker.get_default(&mut store, "main")?.typed::<(), ()>(&store)?.call(&mut store, ())?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn module(
        &mut self,
        mut store: impl AsContextMut<Data = T>,
        name: &str,
        module: &Module,
    ) -> Result<&mut Self> {
        let pre = self.resolve_in(&store, module)?;
        if is_command(module) {
            return self.command(name, &pre, |pre, ty, name| {
                dynamic_host_function::<T>(ty, move |mut caller, params, results| {
                    let instance = pre.instantiate(&mut caller)?;
                    export(&mut caller, instance, &name).call(&mut caller, params, results)
                })
            });
        }
        let instance = pre.instantiate(&mut store)?;
        if let Some(initialize) = initializer(&mut store, instance)? {
            initialize.call(&mut store, ())?;
        }
        self.instance(store, name, instance)
    }

    /// Defines each exported function as what `wrap` makes of its type and name.
    pub(super) fn command(
        &mut self,
        name: &str,
        pre: &InstancePre<T>,
        wrap: impl Fn(InstancePre<T>, FuncType, String) -> HostFunction,
    ) -> Result<&mut Self> {
        let functions = pre.module().exports().filter_map(|export| {
            let function = wrap(pre.clone(), export.ty().func()?.clone(), export.name().into());
            Some((export.name().into(), Definition::Host(function)))
        });
        self.insert_all(name, functions.collect())
    }

    /// What runs the module of this name: its export with no name, or else `_start`, or else a
    /// function that does nothing.
    pub fn get_default(
        &self,
        mut store: impl AsContextMut<Data = T>,
        module: &str,
    ) -> Result<Func> {
        match ["", "_start"].iter().find_map(|name| self.get(&mut store, module, name)) {
            Some(found) => found
                .into_func()
                .ok_or_else(|| Error::mismatch("the default export is no function")),
            None => Ok(Func::wrap(store, || ())),
        }
    }
}
