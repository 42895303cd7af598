//! Finds a definition for each of a component's imports, and checks its type.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::error::{ComponentError, printable};
use super::host::{Destructor, Destructors, HostFunc};
use super::item_type::ComponentItem;
use super::load::Loaded;
use super::names::{Named, newest_compatible};
use super::state::Item;
use super::types::{Origin, ResourceType};
use crate::{Module, Result};

pub(super) type Namespace<T> = BTreeMap<String, Definition<T>>;

pub(super) enum Definition<T: 'static> {
    Instance(Namespace<T>),
    Func(Arc<HostFunc<T>>),
    Resource(ResourceType, Destructor<T>),
    Module(Module),
}

impl<T> Clone for Definition<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Instance(items) => Self::Instance(items.clone()),
            Self::Func(function) => Self::Func(Arc::clone(function)),
            Self::Resource(ty, destructor) => Self::Resource(*ty, Arc::clone(destructor)),
            Self::Module(module) => Self::Module(module.clone()),
        }
    }
}

pub(super) fn find<'a, T>(
    items: &'a Namespace<T>,
    name: &str,
) -> Option<(&'a str, &'a Definition<T>)> {
    let named = |(name, item): (&'a String, &'a Definition<T>)| (name.as_str(), item);
    let exact = items.get_key_value(name).map(named);
    exact.or_else(|| {
        newest_compatible(name, items.iter().map(|entry| (entry.0.as_str(), named(entry))))
    })
}

/// The imports of a component.
pub(super) struct Linked<T: 'static> {
    pub imports: Arc<Named<Item>>,
    pub functions: Vec<Arc<HostFunc<T>>>,
    pub destructors: Arc<Destructors<T>>,
}

struct Linking<T: 'static> {
    functions: Vec<Arc<HostFunc<T>>>,
    destructors: Destructors<T>,
    slots: Vec<Option<ResourceType>>,
    problems: Vec<String>,
}

pub(super) fn link<T>(loaded: &Loaded, root: &Namespace<T>) -> Result<Linked<T>> {
    let slots = vec![None; loaded.definitions.last().map_or(0, |root| root.slots)];
    let (functions, destructors, problems) = Default::default();
    let mut linking = Linking { functions, destructors, slots, problems };
    let imports = linking.instance(&loaded.imports, root, "");
    let Linking { functions, destructors, problems, .. } = linking;
    match problems.is_empty() {
        true => Ok(Linked { imports, functions, destructors: destructors.into() }),
        false => Err(ComponentError::Link(problems).into()),
    }
}

impl<T> Linking<T> {
    fn instance(
        &mut self,
        wanted: &Named<ComponentItem>,
        given: &Namespace<T>,
        prefix: &str,
    ) -> Arc<Named<Item>> {
        Arc::new(wanted.map_with_names(|(name, wanted)| {
            let given = find(given, name).map(|(_, item)| item);
            self.item(wanted, given, (prefix, name)).unwrap_or_else(|problem| {
                self.problems.push(format!(
                    "the import `{}` {problem}",
                    printable(&[prefix, name].concat())
                ));
                Item::Type
            })
        }))
    }

    /// An instance that only names types needs no definition. Types may be shared many times over, so
    /// this copies no name.
    fn undefined_instance(&mut self, wanted: &Named<ComponentItem>) -> Result<Item, String> {
        let mut is_complete = true;
        let items = wanted.map(|wanted| {
            let item = is_complete.then(|| self.item(wanted, None, ("", "")).ok()).flatten();
            is_complete = item.is_some();
            item.unwrap_or(Item::Type)
        });
        is_complete.then(|| Item::Instance(items.into())).ok_or_else(|| "is missing".into())
    }

    fn item(
        &mut self,
        wanted: &ComponentItem,
        given: Option<&Definition<T>>,
        (prefix, name): (&str, &str),
    ) -> Result<Item, String> {
        use ComponentItem as Wanted;
        match (wanted, given) {
            (Wanted::Type(_) | Wanted::OtherType, _) => Ok(Item::Type),
            (Wanted::ComponentInstance(wanted), Some(Definition::Instance(given))) => {
                Ok(Item::Instance(self.instance(&wanted.0, given, &format!("{prefix}{name}#"))))
            }
            (Wanted::ComponentInstance(wanted), None) => self.undefined_instance(&wanted.0),
            (&Wanted::Resource(ResourceType(Origin::Slot(slot))), given) => {
                self.resource(slot as usize, given)
            }
            (Wanted::ComponentFunc(ty), Some(Definition::Func(function))) => {
                if !(function.matches)(&ty.resolved(&self.slots)) {
                    return Err(format!("has the type {ty}, and the host's function has another"));
                }
                self.functions.push(Arc::clone(function));
                Ok(Item::HostFunc(self.functions.len() - 1))
            }
            (Wanted::Module(ty), Some(Definition::Module(module))) => match ty.check(module) {
                Ok(()) => Ok(Item::Module(module.clone())),
                Err(cause) => Err(format!("has another type: {cause}")),
            },
            (Wanted::Component, _) => Err("is a component, which a host cannot supply".into()),
            (_, None) => Err("is missing".into()),
            (_, Some(_)) => Err("is of another kind than the host's definition".into()),
        }
    }

    /// The first import of a type decides it. The others say that they are equal to it.
    fn resource(&mut self, slot: usize, given: Option<&Definition<T>>) -> Result<Item, String> {
        match (self.slots[slot], given) {
            (None, Some(Definition::Resource(ty, destructor))) => {
                self.slots[slot] = Some(*ty);
                self.destructors.entry(*ty).or_insert_with(|| Arc::clone(destructor));
                Ok(Item::Resource(*ty))
            }
            (Some(known), None) => Ok(Item::Resource(known)),
            (Some(known), Some(Definition::Resource(ty, _))) if known == *ty => {
                Ok(Item::Resource(known))
            }
            (None, None) => Err("is missing".into()),
            (_, Some(_)) => {
                Err("is a resource type, and the host's definition is not that one".into())
            }
        }
    }
}
