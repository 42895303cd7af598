//! [`Extern`], and the two smallest things that it can be: globals and tags.

use super::context::{Access, Stored};
use super::{AsContext, AsContextMut, Error, ErrorKind, Func, Memory, Result, Table, Val};
use crate::runtime::{
    self, DefinedType, ExternType, GlobalId, GlobalType, Item, Mutability, TagType,
};

/// Something that a module can import or export.
///
/// ```
/// # use updraft::*;
/// # let mut store = Store::new(&Engine::default(), ());
/// let item = Extern::from(Func::wrap(&mut store, || ()));
/// assert!(item.ty(&store).func().is_some());
/// assert!(item.into_memory().is_none());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Extern {
    /// A function.
    Func(Func),
    /// A linear memory, shared or not.
    Memory(Memory),
    /// A table.
    Table(Table),
    /// A global.
    Global(Global),
    /// An exception tag.
    Tag(Tag),
}

macro_rules! conversions {
    ($($variant:ident $into:ident),*) => {$(
        impl From<$variant> for Extern {
            fn from(item: $variant) -> Self {
                Self::$variant(item)
            }
        }

        impl Extern {
            #[doc = concat!("The [`", stringify!($variant), "`], if this is one.")]
            pub fn $into(self) -> Option<$variant> {
                if let Self::$variant(item) = self { Some(item) } else { None }
            }
        }
    )*};
}
conversions!(Func into_func, Memory into_memory, Table into_table, Global into_global, Tag into_tag);

impl Extern {
    /// The type, in which the minimum of a memory or a table is its current size.
    #[track_caller]
    pub fn ty(&self, store: impl AsContext) -> ExternType {
        match self {
            Self::Func(func) => ExternType::Func(func.ty(store)),
            Self::Memory(memory) => ExternType::Memory(memory.ty(store)),
            Self::Table(table) => ExternType::Table(table.ty(store)),
            Self::Global(global) => ExternType::Global(global.ty(store)),
            Self::Tag(tag) => ExternType::Tag(tag.ty(store)),
        }
    }

    /// `instance` must be one of the store's.
    pub(super) fn exported(
        store: &runtime::Store,
        instance: &runtime::Instance,
        name: &str,
    ) -> Option<Self> {
        Some(Self::from_item(store, instance.item(instance.module.export(name)?)))
    }

    /// `item` must be one of the store's.
    pub(super) fn from_item(store: &runtime::Store, item: Item) -> Self {
        match item {
            Item::Function(func_ref) => Func(Stored::new(store, func_ref)).into(),
            Item::Memory(index) => Memory(Stored::new(store, index)).into(),
            Item::Table(index) => Table(Stored::new(store, index)).into(),
            Item::Global(id) => Global(Stored::new(store, id)).into(),
            Item::Tag(index) => Tag(Stored::new(store, index)).into(),
        }
    }

    pub(super) fn item(&self, store: &runtime::Store) -> Result<Item> {
        match self {
            Self::Func(func) => func.0.get(store).map(Item::Function),
            Self::Memory(memory) => memory.0.get(store).map(Item::Memory),
            Self::Table(table) => table.0.get(store).map(Item::Table),
            Self::Global(global) => global.0.get(store).map(Item::Global),
            Self::Tag(tag) => tag.0.get(store).map(Item::Tag),
        }
    }
}

/// Refuses a type that names a function, struct or array type of another engine.
pub(super) fn check_engine(store: &runtime::Store, ty: Option<&DefinedType>) -> Result<()> {
    let is_foreign = ty.is_some_and(|ty| !ty.belongs_to(&store.engine().types));
    if is_foreign { Err(ErrorKind::WrongEngine.into()) } else { Ok(()) }
}

/// A global variable or constant.
///
/// ```
/// # use updraft::*;
/// # let mut store = Store::new(&Engine::default(), ());
/// let ty = GlobalType::new(ValType::I64, Mutability::Var);
/// let global = Global::new(&mut store, ty, Val::I64(1))?;
/// global.set(&mut store, Val::I64(2))?;
/// assert_eq!(global.get(&mut store).i64(), Some(2));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global(Stored<GlobalId>);

impl Global {
    /// A new global. Fails if `value` is not of its type.
    pub fn new(mut store: impl AsContextMut, ty: GlobalType, value: Val) -> Result<Self> {
        let store = store.core_mut();
        check_engine(store, ty.content().defined())?;
        let value = value.lower(store, ty.content())?;
        // SAFETY: the type and the value have just been checked.
        let id = unsafe { store.new_global(ty, value) };
        Ok(Self(Stored::new(store, id)))
    }

    /// The global's type.
    #[track_caller]
    pub fn ty(&self, store: impl AsContext) -> GlobalType {
        store.core().items().global(self.0.expect(store.core())).0
    }

    /// The current value.
    #[track_caller]
    pub fn get(&self, mut store: impl AsContextMut) -> Val {
        let store = store.core_mut();
        let (ty, place) = store.items().global(self.0.expect(store));
        // SAFETY: a global holds a value of its type.
        unsafe { Val::lift(store, ty.content(), place) }
    }

    /// Changes the value. Fails if the global is constant, or `value` is not of its type.
    pub fn set(&self, mut store: impl AsContextMut, value: Val) -> Result<()> {
        let store = store.core_mut();
        let (ty, place) = store.items().global(self.0.get(store)?);
        if ty.mutability() == Mutability::Const {
            return Err(Error::mismatch("the global is immutable"));
        }
        let value = value.lower(store, ty.content())?;
        // SAFETY: the value is of the global's type, and no guest runs while we have the store.
        unsafe { value.write(ty.content().kind(), place) };
        Ok(())
    }
}

/// What tells one kind of exception from another. Two tags of the same type are still different.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// # let mut store = Store::new(&engine, ());
/// let ty = TagType::new(FuncType::new(&engine, [ValType::I32], []));
/// assert_ne!(Tag::new(&mut store, &ty)?, Tag::new(&mut store, &ty)?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tag(pub(super) Stored<u32>);

impl Tag {
    /// A new tag. Fails if its function type has results.
    pub fn new(mut store: impl AsContextMut, ty: &TagType) -> Result<Self> {
        let store = store.core_mut();
        check_engine(store, Some(&ty.ty().0))?;
        if ty.ty().results().len() != 0 {
            return Err(Error::mismatch("a tag's type cannot have results"));
        }
        // SAFETY: the type has just been checked.
        let index = unsafe { store.new_tag(ty.clone()) };
        Ok(Self(Stored::new(store, index)))
    }

    /// The tag's type.
    #[track_caller]
    pub fn ty(&self, store: impl AsContext) -> TagType {
        store.core().items().tag(self.0.expect(store.core())).clone()
    }
}
