//! What the commands of a script have made, by `$name`.

use wast::token::Id;

use crate::{Error, Result};

/// Definitions or instances in the order of their commands. A command that failed leaves a gap, so
/// that the assertions after it fail too, and do not test the module before it.
#[derive(Clone)]
pub struct Named<V>(pub Vec<(Option<String>, Option<V>)>);

impl<V: Clone> Named<V> {
    pub fn push(&mut self, name: Option<Id<'_>>, item: Result<V>) -> Result<V> {
        self.0.push((name.map(|id| id.name().to_owned()), item.as_ref().ok().cloned()));
        item
    }

    /// The newest of that name, or without a name the newest of all.
    pub fn find(&self, wanted: Option<&str>) -> Option<&Option<V>> {
        let entry = self.0.iter().rfind(|(name, _)| wanted.is_none() || name.as_deref() == wanted);
        entry.map(|(_, item)| item)
    }

    pub fn get(&self, wanted: Option<Id<'_>>) -> Result<V> {
        let wanted = wanted.map(|id| id.name());
        match (self.find(wanted), wanted) {
            (Some(Some(item)), _) => Ok(item.clone()),
            (Some(None), _) => Err(Error::msg("the module of this command failed to load")),
            (None, Some(name)) => {
                Err(Error::msg(format_args!("no module is named ${}", name.escape_debug())))
            }
            (None, None) => Err(Error::msg("no module is loaded")),
        }
    }

    pub fn forget_failures(&mut self) {
        self.0.retain(|(_, item)| item.is_some());
    }
}
