//! The types of what a component imports and exports.

use std::sync::Arc;

use super::names::Named;
use super::types::{FuncType, ResourceType, Type};
use crate::{ExternType, Module};

/// The type of an import or an export.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ComponentItem {
    /// A function.
    ComponentFunc(FuncType),
    /// An instance, which is what an interface becomes.
    ComponentInstance(InstanceType),
    /// A resource.
    Resource(ResourceType),
    /// The name of a value's type.
    Type(Type),
    /// A core module.
    Module(ModuleType),
    /// A component.
    Component,
    /// The name of any other type.
    OtherType,
}

/// The exports of an instance.
#[derive(Clone, Debug)]
pub struct InstanceType(pub(super) Arc<Named<ComponentItem>>);

impl InstanceType {
    /// Each name and type.
    pub fn exports(&self) -> impl ExactSizeIterator<Item = (&str, &ComponentItem)> {
        self.0.iter()
    }

    /// The export with this name, or else with a compatible version of it.
    pub fn get_export(&self, name: &str) -> Option<&ComponentItem> {
        self.0.get_compatible(name)
    }
}

/// What a core module may import and must export.
#[derive(Clone, Debug)]
pub struct ModuleType(pub(super) Arc<CoreItems>);

/// An item whose type names a struct, an array or a function type has `None`. Core linking checks it.
#[derive(Debug)]
pub(super) struct CoreItems {
    pub imports: Vec<((String, String), Option<ExternType>)>,
    pub exports: Vec<(String, Option<ExternType>)>,
}

impl ModuleType {
    /// Says why the module is not of this type, if it is not.
    pub(super) fn check(&self, module: &Module) -> Result<(), String> {
        for import in module.imports() {
            let (from, name) = (import.module(), import.name());
            match self
                .0
                .imports
                .iter()
                .find(|(given, _)| (&given.0[..], &given.1[..]) == (from, name))
            {
                Some((_, given)) if given.as_ref().is_none_or(|ty| ty.matches(&import.ty())) => {}
                _ => return Err(format!("the module's import {from:?}.{name:?} would not be met")),
            }
        }
        for (name, wanted) in &self.0.exports {
            match module.get_export(name) {
                Some(found) if wanted.as_ref().is_none_or(|wanted| found.matches(wanted)) => {}
                _ => return Err(format!("the module has no export {name:?} of the right type")),
            }
        }
        Ok(())
    }
}
