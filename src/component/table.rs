//! A place for the values that the host's resources stand for.

use std::any::Any;
use std::fmt;

use super::resource::Resource;

/// Maps a [`Resource<T>`] to its `T`.
///
/// ```
/// # use updraft::component::ResourceTable;
/// let mut table = ResourceTable::new();
/// let counter = table.push(0_u32)?;
/// *table.get_mut(&counter)? += 1;
/// assert_eq!(table.delete(counter)?, 1);
/// # Ok::<(), updraft::Error>(())
/// ```
pub struct ResourceTable {
    entries: Vec<Option<Entry>>,
    free: Vec<u32>,
    max_capacity: usize,
}

struct Entry {
    value: Box<dyn Any + Send>,
    parent: Option<u32>,
    children: u32,
}

/// Why a [`ResourceTable`] refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ResourceTableError {
    /// It holds as many values as it may.
    #[error("the resource table is full")]
    Full,
    /// It has no value with that number.
    #[error("the resource is not in the table")]
    NotPresent,
    /// The value is of another type.
    #[error("the resource is of another type")]
    WrongType,
    /// The value cannot be deleted before its children.
    #[error("the resource has children")]
    HasChildren,
}

type Result<T> = std::result::Result<T, ResourceTableError>;

impl Default for ResourceTable {
    fn default() -> Self {
        Self { entries: Vec::new(), free: Vec::new(), max_capacity: 1_000_000 }
    }
}

impl ResourceTable {
    /// An empty table, for up to a million values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most values that it holds at once.
    pub fn set_max_capacity(&mut self, count: usize) {
        self.max_capacity = count.min(u32::MAX as usize);
    }

    /// How many values it holds.
    pub fn len(&self) -> usize {
        self.entries.len() - self.free.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a value.
    pub fn push<T: Send + 'static>(&mut self, value: T) -> Result<Resource<T>> {
        self.insert(Box::new(value), None).map(Resource::new_own)
    }

    /// Adds a value that must be deleted before `parent` is.
    pub fn push_child<T: Send + 'static, U>(
        &mut self,
        value: T,
        parent: &Resource<U>,
    ) -> Result<Resource<T>> {
        self.entry(parent.rep())?;
        let child = self.insert(Box::new(value), Some(parent.rep()))?;
        self.entry(parent.rep())?.children += 1;
        Ok(Resource::new_own(child))
    }

    /// The value of a handle.
    pub fn get<T: Any>(&self, key: &Resource<T>) -> Result<&T> {
        let entry = self.entries.get(key.rep() as usize).and_then(Option::as_ref);
        entry
            .ok_or(ResourceTableError::NotPresent)?
            .value
            .downcast_ref()
            .ok_or(ResourceTableError::WrongType)
    }

    /// The value of a handle.
    pub fn get_mut<T: Any>(&mut self, key: &Resource<T>) -> Result<&mut T> {
        self.entry(key.rep())?.value.downcast_mut().ok_or(ResourceTableError::WrongType)
    }

    /// Takes a value out.
    pub fn delete<T: Any>(&mut self, key: Resource<T>) -> Result<T> {
        self.get(&key)?;
        let entry = self.entries[key.rep() as usize].take_if(|entry| entry.children == 0);
        let entry = entry.ok_or(ResourceTableError::HasChildren)?;
        self.free.push(key.rep());
        if let Some(parent) = entry.parent {
            self.entry(parent)?.children -= 1;
        }
        Ok(*entry.value.downcast().expect("`get` has checked the type"))
    }

    fn entry(&mut self, rep: u32) -> Result<&mut Entry> {
        self.entries
            .get_mut(rep as usize)
            .and_then(Option::as_mut)
            .ok_or(ResourceTableError::NotPresent)
    }

    fn insert(&mut self, value: Box<dyn Any + Send>, parent: Option<u32>) -> Result<u32> {
        if self.len() >= self.max_capacity {
            return Err(ResourceTableError::Full);
        }
        let rep = self.free.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() as u32 - 1
        });
        self.entries[rep as usize] = Some(Entry { value, parent, children: 0 });
        Ok(rep)
    }
}

impl fmt::Debug for ResourceTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResourceTable").field("len", &self.len()).finish_non_exhaustive()
    }
}
