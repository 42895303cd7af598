//! Tables of references.

use super::context::{Access, Stored};
use super::externals::check_engine;
use super::{AsContext, AsContextMut, Error, ErrorKind, Ref, Result};
use crate::runtime::{self, TableType};

/// An array of references that can grow, such as the functions that `call_indirect` chooses from.
///
/// ```
/// # use updraft::*;
/// # let mut store = Store::new(&Engine::default(), ());
/// let table = Table::new(&mut store, TableType::new(RefType::FUNCREF, 1, None), Ref::Func(None))?;
/// let func = Func::wrap(&mut store, || 42);
/// assert_eq!(table.grow(&mut store, 2, Ref::Func(Some(func)))?, 1);
/// assert!(matches!(table.get(&mut store, 2), Some(Ref::Func(Some(found))) if found == func));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table(pub(super) Stored<u32>);

impl Table {
    /// A new table of the type's minimum size, filled with `init`.
    pub fn new(mut store: impl AsContextMut, ty: TableType, init: Ref) -> Result<Self> {
        let store = store.core_mut();
        check_engine(store, ty.element().heap_type().defined())?;
        if ty.maximum().is_some_and(|maximum| maximum < ty.minimum()) {
            return Err(Error::mismatch("the table's minimum size is above its maximum"));
        }
        let init = init.lower(store, ty.element())?;
        // SAFETY: the type and the value have just been checked.
        let index = unsafe { store.new_table(ty, init) }?;
        Ok(Self(Stored::new(store, index)))
    }

    /// The table's type, whose minimum is the current size.
    #[track_caller]
    pub fn ty(&self, store: impl AsContext) -> TableType {
        store.core().items().table(self.0.expect(store.core())).ty()
    }

    /// The number of elements.
    #[track_caller]
    pub fn size(&self, store: impl AsContext) -> u64 {
        store.core().items().table(self.0.expect(store.core())).size()
    }

    /// The element at `index`, unless that is past the end.
    #[track_caller]
    pub fn get(&self, mut store: impl AsContextMut, index: u64) -> Option<Ref> {
        let store = store.core_mut();
        let place = self.0.expect(store);
        let (bits, ty) = (store.table_element(place, index)?, store.items().table(place).ty());
        // SAFETY: a table holds references of its element type.
        Some(unsafe { Ref::lift(store, ty.element().heap_type(), bits) })
    }

    /// Replaces the element at `index`.
    pub fn set(&self, mut store: impl AsContextMut, index: u64, value: Ref) -> Result<()> {
        let store = store.core_mut();
        let (place, value) = self.lower(store, &value)?;
        // SAFETY: the value has just been checked.
        unsafe { store.set_element(place, index, value) }.map_err(|_| ErrorKind::OutOfBounds.into())
    }

    /// Adds `delta` copies of `init`, and returns the old size.
    pub fn grow(&self, mut store: impl AsContextMut, delta: u64, init: Ref) -> Result<u64> {
        let store = store.core_mut();
        let (place, init) = self.lower(store, &init)?;
        // SAFETY: the value has just been checked.
        Ok(unsafe { store.grow_table(place, delta, init) }?)
    }

    /// The table's place in the store, and `value` as one of its elements.
    fn lower(&self, store: &runtime::Store, value: &Ref) -> Result<(u32, u64)> {
        let place = self.0.get(store)?;
        Ok((place, value.lower(store, store.items().table(place).ty().element())?))
    }
}
