//! Imports by name.

use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;

use super::context::Access;
use super::func::dynamic_host_function;
use super::link_error::check_imports;
use super::{
    AsContext, AsContextMut, Caller, Engine, Error, ErrorKind, Extern, Func, ImportProblem,
    Instance, InstancePre, IntoFunc, Module, Result, Val,
};
use crate::runtime::{self, ExternType, FuncType, HostFunction, Item};

/// Definitions by name, from which modules get their imports.
///
/// Its host functions belong to no store, so one linker that holds only those serves any number of
/// stores and threads. Anything else in it works only with the store that it came from.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// let mut linker = Linker::new(&engine);
/// linker.func_wrap("host", "log", |mut caller: Caller<'_, Vec<i32>>, value: i32| {
///     caller.data_mut().push(value);
/// })?;
/// let module = Module::new(&engine, r#"(module
///     (import "host" "log" (func $log (param i32)))
///     (func $main (call $log (i32.const 7))) (start $main))"#)?;
/// let mut store = Store::new(&engine, Vec::new());
/// linker.instantiate(&mut store, &module)?;
/// assert_eq!(store.data(), &[7]);
/// # Ok::<(), Error>(())
/// ```
pub struct Linker<T> {
    engine: Engine,
    modules: HashMap<String, HashMap<String, Definition>>,
    allows_shadowing: bool,
    /// The host functions read and write a `T`, so its type must not vary.
    invariant: PhantomData<fn(T) -> T>,
}

#[derive(Clone)]
pub(super) enum Definition {
    Host(HostFunction),
    /// With the type that it had when it was defined. A memory or a table may have grown since.
    Stored(Extern, ExternType),
}

impl<T: 'static> Linker<T> {
    /// An empty linker.
    pub fn new(engine: &Engine) -> Self {
        let engine = engine.clone();
        Self { engine, modules: HashMap::new(), allows_shadowing: false, invariant: PhantomData }
    }

    /// The engine that the linker was made with.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Whether defining a name again replaces the definition. By default it is an error.
    pub fn allow_shadowing(&mut self, allow: bool) -> &mut Self {
        self.allows_shadowing = allow;
        self
    }

    /// Defines an item of `store`.
    pub fn define(
        &mut self,
        store: impl AsContext<Data = T>,
        module: &str,
        name: &str,
        item: impl Into<Extern>,
    ) -> Result<&mut Self> {
        let item = item.into();
        self.check_engine(&store.parts().engine)?;
        item.item(store.core())?;
        self.insert(module, name, Definition::Stored(item, item.ty(store)))
    }

    /// Defines a host function, as [`Func::wrap`] makes one.
    pub fn func_wrap<Params, Results>(
        &mut self,
        module: &str,
        name: &str,
        func: impl IntoFunc<T, Params, Results>,
    ) -> Result<&mut Self> {
        self.insert(module, name, Definition::Host(func.into_host_function(&self.engine)))
    }

    /// Defines a host function, as [`Func::new`] makes one.
    pub fn func_new(
        &mut self,
        module: &str,
        name: &str,
        ty: FuncType,
        func: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<()> + Send + Sync + 'static,
    ) -> Result<&mut Self> {
        self.check_type(&ty)?;
        self.insert(module, name, Definition::Host(dynamic_host_function(ty, func)))
    }

    /// Defines each export of `instance` under the name `module`: all of them, or none.
    pub fn instance(
        &mut self,
        store: impl AsContext<Data = T>,
        module: &str,
        instance: Instance,
    ) -> Result<&mut Self> {
        self.check_engine(&store.parts().engine)?;
        instance.0.get(store.core())?;
        let exports = instance.exports_in(store.core()).into_iter();
        let exports = exports.map(|(name, item)| (name, Definition::Stored(item, item.ty(&store))));
        self.insert_all(module, exports.collect())
    }

    /// Defines all that is under the name `module` under `as_module` too: all of it, or none.
    pub fn alias_module(&mut self, module: &str, as_module: &str) -> Result<()> {
        let definitions = self.modules.get(module).cloned().unwrap_or_default();
        self.insert_all(as_module, definitions).map(drop)
    }

    /// Defines each function that `module` imports, and that has no definition yet, as one that
    /// stops the guest with an [`ImportProblem`]. Imports of other kinds stay undefined.
    ///
    /// ```
    /// # use updraft::*;
    /// # let engine = Engine::default();
    /// # let mut store = Store::new(&engine, ());
    /// let module = Module::new(&engine, r#"(func (export "fail") (import "env" "abort"))"#)?;
    /// let mut linker = Linker::new(&engine);
    /// linker.define_unknown_imports_as_traps(&module)?;
    /// let instance = linker.instantiate(&mut store, &module)?;
    /// let fail = instance.get_typed_func::<(), ()>(&mut store, "fail")?;
    /// let error = fail.call(&mut store, ()).unwrap_err();
    /// assert_eq!(error.downcast_ref::<ImportProblem>().unwrap().name, "abort");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn define_unknown_imports_as_traps(&mut self, module: &Module) -> Result<()> {
        self.check_engine(module.engine())?;
        for import in module.imports() {
            let (module, name, expected) = (import.module(), import.name(), import.ty());
            if let (Some(ty), None) = (expected.func().cloned(), self.find(module, name)) {
                let problem = ImportProblem {
                    module: module.into(),
                    name: name.into(),
                    expected,
                    found: None,
                };
                self.func_new(module, name, ty, move |_, _, _| Err(Error::new(problem.clone())))?;
            }
        }
        Ok(())
    }

    /// Forgets everything that is defined under the name `module`.
    pub fn remove_module(&mut self, module: &str) -> &mut Self {
        self.modules.remove(module);
        self
    }

    /// The definition of a name, unless there is none that `store` can use.
    pub fn get(
        &self,
        mut store: impl AsContextMut<Data = T>,
        module: &str,
        name: &str,
    ) -> Option<Extern> {
        self.to_extern(self.find(module, name)?, &mut store)
    }

    /// Each definition that `store` can use, with the two parts of its name, in no order.
    pub fn iter(
        &self,
        mut store: impl AsContextMut<Data = T>,
    ) -> impl Iterator<Item = (&str, &str, Extern)> {
        let all = self.modules.iter().flat_map(|(module, names)| {
            names.iter().map(move |(name, definition)| (&**module, &**name, definition))
        });
        all.filter_map(move |(module, name, definition)| {
            Some((module, name, self.to_extern(definition, &mut store)?))
        })
    }

    /// Instantiates `module`, and runs its start function. If imports are missing or have the wrong
    /// type, the error lists them all.
    pub fn instantiate(
        &self,
        store: impl AsContextMut<Data = T>,
        module: &Module,
    ) -> Result<Instance> {
        self.resolve_in(&store, module)?.instantiate(store)
    }

    /// Finds and checks the imports of `module`, for any number of instances. A memory or a table
    /// counts with the size that it had when it was defined.
    pub fn instantiate_pre(&self, module: &Module) -> Result<InstancePre<T>> {
        self.resolve(module, |_, defined| Ok(defined.clone()))
    }

    pub(super) fn resolve_in(
        &self,
        store: impl AsContext,
        module: &Module,
    ) -> Result<InstancePre<T>> {
        self.check_engine(&store.parts().engine)?;
        self.resolve(module, |item, _| item.item(store.core()).map(|_| item.ty(&store)))
    }

    /// `type_of` gives a type that an item of a store has now, or had.
    fn resolve(
        &self,
        module: &Module,
        type_of: impl Fn(&Extern, &ExternType) -> Result<ExternType>,
    ) -> Result<InstancePre<T>> {
        self.check_engine(module.engine())?;
        let compiled = &module.compiled;
        let imports = compiled.declarations.imports.iter();
        let found = imports.map(|i| self.find(compiled.text(i.module), compiled.text(i.name)));
        let found: Vec<_> = found.collect();
        let types = found.iter().map(|found| match found {
            Some(Definition::Host(function)) => Ok(Some(ExternType::Func(function.ty().clone()))),
            Some(Definition::Stored(item, defined)) => type_of(item, defined).map(Some),
            None => Ok(None),
        });
        check_imports(module, types.collect::<Result<Vec<_>>>()?.into_iter())?;
        // SAFETY: the engine and the types have just been checked, and nothing ever shrinks.
        Ok(unsafe { InstancePre::new(module, found.into_iter().flatten().cloned().collect()) })
    }

    fn to_extern(
        &self,
        definition: &Definition,
        mut store: impl AsContextMut<Data = T>,
    ) -> Option<Extern> {
        self.check_engine(&store.parts().engine).ok()?;
        match definition {
            Definition::Host(function) => {
                // SAFETY: the store has the linker's engine and type of data.
                Some(unsafe { Func::from_host(store.core_mut(), function.clone()) }.into())
            }
            Definition::Stored(item, _) => item.item(store.core()).is_ok().then_some(*item),
        }
    }

    fn find(&self, module: &str, name: &str) -> Option<&Definition> {
        self.modules.get(module)?.get(name)
    }

    pub(super) fn insert(
        &mut self,
        module: &str,
        name: &str,
        definition: Definition,
    ) -> Result<&mut Self> {
        self.check_free(module, name)?;
        self.modules.entry(module.into()).or_default().insert(name.into(), definition);
        Ok(self)
    }

    pub(super) fn insert_all(
        &mut self,
        module: &str,
        definitions: HashMap<String, Definition>,
    ) -> Result<&mut Self> {
        let taken = definitions.keys().filter(|name| self.check_free(module, name).is_err());
        taken.min().map_or(Ok(()), |name| self.check_free(module, name))?;
        self.modules.entry(module.into()).or_default().extend(definitions);
        Ok(self)
    }

    pub(super) fn check_type(&self, ty: &FuncType) -> Result<()> {
        if ty.belongs_to(&self.engine.0.core) { Ok(()) } else { Err(ErrorKind::WrongEngine.into()) }
    }

    fn check_free(&self, module: &str, name: &str) -> Result<()> {
        if self.allows_shadowing || self.find(module, name).is_none() {
            return Ok(());
        }
        Err(ErrorKind::DuplicateDefinition { module: module.into(), name: name.into() }.into())
    }

    fn check_engine(&self, engine: &Engine) -> Result<()> {
        if Engine::same(&self.engine, engine) { Ok(()) } else { Err(ErrorKind::WrongEngine.into()) }
    }
}

impl Definition {
    /// A host function is the store's only once that keeps it.
    pub(super) fn item(&self, store: &runtime::Store) -> Result<Item> {
        match self {
            Self::Host(function) => Ok(Item::Function(function.func_ref())),
            Self::Stored(item, _) => item.item(store),
        }
    }
}

impl<T> Clone for Linker<T> {
    fn clone(&self) -> Self {
        Self { engine: self.engine.clone(), modules: self.modules.clone(), ..*self }
    }
}

impl<T> fmt::Debug for Linker<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Linker").field("modules", &self.modules.keys()).finish_non_exhaustive()
    }
}
