//! [`Instance`], how its exports are named, and [`InstancePre`].

use std::fmt;
use std::sync::Arc;

use super::abi::{ComponentNamedList, Lift, Lower};
use super::core_functions::Crossings;
use super::error::mismatch;
use super::func::{Func, TypedFunc};
use super::instantiate::{Instantiation, Progress};
use super::item_type::ComponentItem;
use super::link::Linked;
use super::loaded::Component;
use super::names::Named;
use super::state::{AnyStore, Item, State};
use super::types::ResourceType;
use crate::{AsContextMut, ErrorKind, Module, Result};

/// An instance of a component, in a store.
#[derive(Clone, Copy, Debug)]
pub struct Instance {
    store: u64,
    index: usize,
}

/// Names an export, which may lie within exported instances.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ComponentExportIndex(Vec<String>);

/// Names an export: a string, a [`ComponentExportIndex`], or a path such as
/// `["wasi:cli/run@0.2.0", "run"]`. A name with a version also finds a compatible one.
pub trait ExportLookup {
    #[doc(hidden)]
    fn path(&self) -> impl Iterator<Item = &str>;
}

impl ExportLookup for str {
    fn path(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self)
    }
}

impl ExportLookup for String {
    fn path(&self) -> impl Iterator<Item = &str> {
        self.as_str().path()
    }
}

impl<const N: usize> ExportLookup for [&str; N] {
    fn path(&self) -> impl Iterator<Item = &str> {
        self.iter().copied()
    }
}

impl ExportLookup for ComponentExportIndex {
    fn path(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

impl<L: ExportLookup + ?Sized> ExportLookup for &L {
    fn path(&self) -> impl Iterator<Item = &str> {
        L::path(self)
    }
}

impl ComponentExportIndex {
    fn new(parent: Option<&Self>, name: &str) -> Self {
        Self(parent.iter().flat_map(|parent| parent.path()).chain([name]).map(Into::into).collect())
    }
}

impl Component {
    /// The type of an export.
    pub fn get_export(&self, name: impl ExportLookup) -> Option<&ComponentItem> {
        let mut path = name.path();
        let first = self.0.exports.get_compatible(path.next()?)?;
        path.try_fold(first, |item, name| match item {
            ComponentItem::ComponentInstance(instance) => instance.get_export(name),
            _ => None,
        })
    }

    /// Names an export of this component's instances, or of the instance that they export as `parent`.
    pub fn get_export_index(
        &self,
        parent: Option<&ComponentExportIndex>,
        name: &str,
    ) -> Option<ComponentExportIndex> {
        Some(ComponentExportIndex::new(parent, name))
            .filter(|index| self.get_export(index).is_some())
    }
}

impl Instance {
    pub(super) fn new(state: &mut State, exports: Arc<Named<Item>>) -> Self {
        state.roots.push(exports);
        Self { store: state.id, index: state.roots.len() - 1 }
    }

    fn find(&self, mut store: impl AsContextMut, name: &impl ExportLookup) -> Result<Item> {
        let mut store = store.as_context_mut();
        let state = store.state();
        state.check_id(self.store)?;
        let root = Item::Instance(Arc::clone(&state.roots[self.index]));
        let found = name.path().try_fold(&root, |item, name| match item {
            Item::Instance(exports) => exports.get_compatible(name),
            _ => None,
        });
        found.cloned().ok_or_else(|| missing(name))
    }

    fn find_func(&self, store: impl AsContextMut, name: &impl ExportLookup) -> Result<Func> {
        match self.find(store, name)? {
            Item::GuestFunc(index) => Ok(Func { store: self.store, index }),
            Item::HostFunc(_) => {
                Err(mismatch("the export is a function of the host's, which the host cannot call"))
            }
            _ => Err(missing(name)),
        }
    }

    /// As [`Component::get_export_index`].
    pub fn get_export_index(
        &self,
        store: impl AsContextMut,
        parent: Option<&ComponentExportIndex>,
        name: &str,
    ) -> Option<ComponentExportIndex> {
        Some(ComponentExportIndex::new(parent, name))
            .filter(|index| self.find(store, index).is_ok())
    }

    /// An exported function, unless it is one that the host gave as an import.
    pub fn get_func(&self, store: impl AsContextMut, name: impl ExportLookup) -> Option<Func> {
        self.find_func(store, &name).ok()
    }

    /// An exported function, whose type is checked once.
    pub fn get_typed_func<Params, Results>(
        &self,
        mut store: impl AsContextMut,
        name: impl ExportLookup,
    ) -> Result<TypedFunc<Params, Results>>
    where
        Params: ComponentNamedList + Lower,
        Results: ComponentNamedList + Lift,
    {
        self.find_func(&mut store, &name)?.typed(&store)
    }

    /// An exported core module.
    pub fn get_module(&self, store: impl AsContextMut, name: impl ExportLookup) -> Option<Module> {
        if let Ok(Item::Module(module)) = self.find(store, &name) { Some(module) } else { None }
    }

    /// An exported resource type.
    pub fn get_resource(
        &self,
        store: impl AsContextMut,
        name: impl ExportLookup,
    ) -> Option<ResourceType> {
        if let Ok(Item::Resource(ty)) = self.find(store, &name) { Some(ty) } else { None }
    }
}

fn missing(name: &impl ExportLookup) -> crate::Error {
    ErrorKind::MissingExport(name.path().collect::<Vec<_>>().join("#")).into()
}

/// A component whose imports have been found and checked, from
/// [`Linker::instantiate_pre`](super::Linker::instantiate_pre). It is the fastest way to make many
/// instances, and any thread may use it.
pub struct InstancePre<T: 'static> {
    pub(super) component: Component,
    pub(super) linked: Arc<Linked<T>>,
}

impl<T> InstancePre<T> {
    /// The component.
    pub fn component(&self) -> &Component {
        &self.component
    }

    /// Makes an instance, and runs the start functions of its modules.
    pub fn instantiate(&self, mut store: impl AsContextMut<Data = T>) -> Result<Instance> {
        let store = &mut store.as_context_mut();
        let mut work = Instantiation::new(store, &self.component.0, &self.linked, Crossings::SYNC)?;
        loop {
            match work.advance(store)? {
                Progress::Core(module, imports) => {
                    work.add(crate::Instance::new(&mut *store, &module, &imports)?)
                }
                Progress::Done(instance) => return Ok(instance),
            }
        }
    }
}

impl<T> Clone for InstancePre<T> {
    fn clone(&self) -> Self {
        Self { component: self.component.clone(), linked: Arc::clone(&self.linked) }
    }
}

impl<T> fmt::Debug for InstancePre<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("InstancePre").field(&self.component).finish()
    }
}
