//! [`Linker`]: what the host offers to components, by name.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::abi::{ComponentNamedList, Lift, Lower, check_values, lift_values, lower_values};
use super::call::CallOut;
use super::error::{mismatch, printable};
use super::host::{Body, Destructor, HostFunc};
use super::instance::{Instance, InstancePre};
use super::item_type::ComponentItem;
use super::link::{Definition, Namespace, find, link};
use super::loaded::Component;
use super::state::AnyStore;
use super::types::{FuncType, ResourceType};
use super::val::Val;
use crate::{AsContextMut, Engine, Error, ErrorKind, Module, Result, StoreContextMut};

/// Holds the host's functions, resources and modules, and gives each component those that it imports.
///
/// An import such as `wasi:io/poll@0.2.1` gets the definition of that name, or else that of the latest
/// compatible version.
pub struct Linker<T: 'static> {
    engine: Engine,
    root: Namespace<T>,
    allows_shadowing: bool,
}

/// The top level of a [`Linker`], or an instance within it.
pub struct LinkerInstance<'a, T: 'static> {
    name: String,
    items: &'a mut Namespace<T>,
    allows_shadowing: bool,
}

impl<T> Linker<T> {
    /// An empty linker.
    pub fn new(engine: &Engine) -> Self {
        Self { engine: engine.clone(), root: BTreeMap::new(), allows_shadowing: false }
    }

    /// The linker's engine.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Lets a definition replace an earlier one of its name, which is otherwise an error.
    pub fn allow_shadowing(&mut self, allow: bool) -> &mut Self {
        self.allows_shadowing = allow;
        self
    }

    /// Where to define what is imported by a plain name.
    pub fn root(&mut self) -> LinkerInstance<'_, T> {
        LinkerInstance {
            name: String::new(),
            items: &mut self.root,
            allows_shadowing: self.allows_shadowing,
        }
    }

    /// Where to define the items of an interface. It is made if it is new.
    pub fn instance(&mut self, name: &str) -> Result<LinkerInstance<'_, T>> {
        self.root().into_instance(name)
    }

    /// Defines each function and resource that `component` imports and that is missing. The functions
    /// fail when they are called.
    pub fn define_unknown_imports_as_traps(&mut self, component: &Component) -> Result<()> {
        self.root().define_unknown(&mut component.imports(), &mut Vec::new())
    }

    /// Finds and checks the imports, once for any number of instances.
    pub fn instantiate_pre(&self, component: &Component) -> Result<InstancePre<T>> {
        if !Engine::same(&self.engine, component.engine()) {
            return Err(ErrorKind::WrongEngine.into());
        }
        Ok(InstancePre {
            component: component.clone(),
            linked: link(&component.0, &self.root)?.into(),
        })
    }

    /// Makes an instance.
    pub fn instantiate(
        &self,
        store: impl AsContextMut<Data = T>,
        component: &Component,
    ) -> Result<Instance> {
        self.instantiate_pre(component)?.instantiate(store)
    }
}

impl<'a, T> LinkerInstance<'a, T> {
    /// Defines a function. Its parameters are one tuple, and its results another.
    ///
    /// An error ends the guest's call, and the host gets it back. For one that the guest is to see,
    /// the result is a `Result` itself.
    pub fn func_wrap<Params, Results>(
        &mut self,
        name: &str,
        func: impl Fn(StoreContextMut<'_, T>, Params) -> Result<Results> + Send + Sync + 'static,
    ) -> Result<()>
    where
        Params: ComponentNamedList + Lift,
        Results: ComponentNamedList + Lower,
    {
        let body = Body::Sync(Arc::new(
            move |store: &mut StoreContextMut<'_, T>, call: &mut CallOut<'_>| {
                let params = call.read_params(store, Params::lift)?;
                let results = func(store.as_context_mut(), params)?;
                call.write_results(store, |cx, ty, at| results.lower(cx, ty, at))
            },
        ));
        self.func(name, FuncType::is::<Params, Results>, body)
    }

    /// Defines a function that takes any type. It is told the one that it is imported with.
    pub fn func_new(
        &mut self,
        name: &str,
        func: impl Fn(StoreContextMut<'_, T>, FuncType, &[Val], &mut [Val]) -> Result<()>
        + Send
        + Sync
        + 'static,
    ) -> Result<()> {
        let body = Body::Sync(Arc::new(
            move |store: &mut StoreContextMut<'_, T>, call: &mut CallOut<'_>| {
                let (ty, params, mut results) = call.read_values(store)?;
                func(store.as_context_mut(), ty, &params, &mut results)?;
                call.write_values(store, &results)
            },
        ));
        self.func(name, |_| true, body)
    }

    /// Defines a resource type. `destructor` gets the number of each resource whose `own` handle is dropped.
    pub fn resource(
        &mut self,
        name: &str,
        ty: ResourceType,
        destructor: impl Fn(StoreContextMut<'_, T>, u32) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        if !ty.is_of_host() {
            return Err(mismatch("a linker takes only the host's resource types"));
        }
        self.insert(name, Definition::Resource(ty, Arc::new(destructor) as Destructor<T>))
    }

    /// Defines a core module.
    pub fn module(&mut self, name: &str, module: &Module) -> Result<()> {
        self.insert(name, Definition::Module(module.clone()))
    }

    /// Where to define the items of an instance within this one.
    pub fn instance(&mut self, name: &str) -> Result<LinkerInstance<'_, T>> {
        LinkerInstance { name: self.name.clone(), items: self.items, ..*self }.into_instance(name)
    }

    /// The same, for as long as this could have been used.
    pub fn into_instance(mut self, name: &str) -> Result<Self> {
        if !matches!(self.items.get(name), Some(Definition::Instance(_))) {
            self.insert(name, Definition::Instance(BTreeMap::new()))?;
        }
        let Some(Definition::Instance(items)) = self.items.get_mut(name) else {
            unreachable!("it is one by now")
        };
        Ok(Self { name: name.into(), items, allows_shadowing: self.allows_shadowing })
    }

    pub(super) fn func(
        &mut self,
        name: &str,
        matches: fn(&FuncType) -> bool,
        body: Body<T>,
    ) -> Result<()> {
        self.insert(name, Definition::Func(HostFunc { matches, body }.into()))
    }

    fn insert(&mut self, name: &str, definition: Definition<T>) -> Result<()> {
        if !self.allows_shadowing && self.items.contains_key(name) {
            return Err(ErrorKind::DuplicateDefinition {
                module: self.name.clone(),
                name: name.into(),
            }
            .into());
        }
        self.items.insert(name.into(), definition);
        Ok(())
    }

    /// `seen` has the resource types so far. One that is imported again needs no second definition.
    fn define_unknown(
        &mut self,
        imports: &mut dyn Iterator<Item = (&str, &ComponentItem)>,
        seen: &mut Vec<ResourceType>,
    ) -> Result<()> {
        for (name, import) in imports {
            let found = find(self.items, name).map(|(name, _)| name.to_owned());
            match import {
                ComponentItem::ComponentInstance(instance) => {
                    self.instance(found.as_deref().unwrap_or(name))?
                        .define_unknown(&mut instance.exports(), seen)?;
                }
                ComponentItem::ComponentFunc(_) if found.is_none() => {
                    let name_in_full =
                        printable([&self.name[..], name].join("#").trim_start_matches('#'));
                    let message = format!("unknown import: `{name_in_full}` has not been defined");
                    self.func_new(name, move |_, _, _, _| Err(Error::msg(&message)))?;
                }
                ComponentItem::Resource(ty) if !seen.contains(ty) => {
                    struct Unknown;
                    seen.push(*ty);
                    if found.is_none() {
                        self.resource(name, ResourceType::host::<Unknown>(), |_, _| Ok(()))?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl CallOut<'_> {
    /// The function's type, its parameters, and room for its results.
    pub(super) fn read_values(
        &mut self,
        store: &mut dyn AnyStore,
    ) -> Result<(FuncType, Vec<Val>, Vec<Val>)> {
        let ty =
            self.import.ty.resolved(&store.state().instance(self.import.options.instance).slots);
        let results = vec![Val::Bool(false); ty.results().len()];
        Ok((ty, self.read_params(store, lift_values)?, results))
    }

    pub(super) fn write_values(&mut self, store: &mut dyn AnyStore, results: &[Val]) -> Result<()> {
        check_values(&self.import.ty.results, results)?;
        self.write_results(store, |cx, ty, at| lower_values(cx, ty, at, results))
    }
}

impl<T> Clone for Linker<T> {
    fn clone(&self) -> Self {
        Self { engine: self.engine.clone(), root: self.root.clone(), ..*self }
    }
}

impl<T> fmt::Debug for Linker<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Linker").field(&self.root.keys()).finish()
    }
}

impl<T> fmt::Debug for LinkerInstance<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LinkerInstance").field(&self.name).field(&self.items.keys()).finish()
    }
}
