//! `wasm_ref_t` and all that can be cast to it: a handle to an object, with the host's own data for it.

use std::cell::RefCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::rc::Rc;

use updraft::{AnyRef, Extern, Instance, Module, Ref, Result, bail};

use crate::boundary::{Finalizer, HostData, Shared};
use crate::function::Callee;
use crate::store::{Home, Identity, Store};
use crate::trap::Trap;
use crate::types::of;

#[derive(Clone)]
pub enum Item {
    Extern(Extern, Callee),
    Instance(Instance),
    /// An object that a guest made.
    Opaque(Ref),
    /// These are the host's own. Each ends with its last handle.
    Module(Rc<Owned<Module>>),
    Trap(Rc<Owned<Trap>>),
    Foreign(Rc<Owned<()>>),
}

pub struct Owned<T> {
    pub value: T,
    host_info: RefCell<Option<HostData>>,
}

impl<T> Owned<T> {
    pub fn new(value: T) -> Rc<Self> {
        Rc::new(Self { value, host_info: RefCell::default() })
    }
}

impl From<Extern> for Item {
    fn from(item: Extern) -> Self {
        Self::Extern(item, Callee::default())
    }
}

/// An object of kind `K`. All kinds have one layout, so a cast is of the pointer.
#[derive(Clone)]
#[repr(C)]
pub struct Handle<K> {
    pub item: Item,
    /// A trap that tells of a bad argument has none.
    pub home: Option<Rc<Home>>,
    kind: PhantomData<K>,
}

/// Where the host's data for an object is.
enum Place<'a> {
    Own(&'a RefCell<Option<HostData>>),
    InStore(&'a Home, Identity),
}

impl<K> Handle<K> {
    pub fn new(home: &Rc<Home>, item: impl Into<Item>) -> Box<Self> {
        Box::new(Self { item: item.into(), home: Some(Rc::clone(home)), kind: PhantomData })
    }

    pub fn homeless(item: Item) -> Box<Self> {
        Box::new(Self { item, home: None, kind: PhantomData })
    }

    #[inline]
    pub fn home(&self) -> Result<&Rc<Home>> {
        let Some(home) = &self.home else { bail!("the object belongs to no store") };
        Ok(home)
    }

    fn place(&self) -> Result<Place<'_>> {
        let identity = match &self.item {
            Item::Module(owned) => return Ok(Place::Own(&owned.host_info)),
            Item::Trap(owned) => return Ok(Place::Own(&owned.host_info)),
            Item::Foreign(owned) => return Ok(Place::Own(&owned.host_info)),
            &Item::Extern(item, _) => Identity::Extern(item),
            &Item::Instance(instance) => Identity::Instance(instance),
            Item::Opaque(object) => {
                let store = self.home()?.context()?;
                Identity::Object(match object.clone() {
                    Ref::Any(Some(object)) => object.id(store),
                    Ref::Extern(Some(object)) => AnyRef::convert_extern(object).id(store),
                    Ref::Exn(Some(exception)) => exception.id(store),
                    _ => bail!("the reference is no object"),
                })
            }
        };
        Ok(Place::InStore(self.home()?, identity))
    }

    fn is_same(&self, other: &Self) -> Result<bool> {
        Ok(match (self.place()?, other.place()?) {
            (Place::Own(a), Place::Own(b)) => ptr::eq(a, b),
            (Place::InStore(a, x), Place::InStore(b, y)) => ptr::eq(a, b) && x == y,
            _ => false,
        })
    }

    fn host_info(&self) -> Result<*mut c_void> {
        let found = match self.place()? {
            Place::Own(info) => info.borrow().as_ref().map(|data| data.0),
            Place::InStore(home, identity) => {
                home.host_info.borrow().get(&identity).map(|data| data.0)
            }
        };
        Ok(found.unwrap_or(ptr::null_mut()))
    }

    fn set_host_info(&self, data: HostData) -> Result<()> {
        let pointer = data.0;
        let mut earlier = match self.place()? {
            Place::Own(info) => info.replace(Some(data)),
            Place::InStore(home, identity) => {
                home.context().map(|_| home.host_info.borrow_mut().insert(identity, data))?
            }
        };
        // To set the same pointer again is not to let it go.
        earlier
            .iter_mut()
            .filter(|earlier| earlier.0 == pointer)
            .for_each(|earlier| earlier.1 = None);
        Ok(())
    }
}

macro_rules! handles {
    ($($name:tt: $kind:ident,)*) => {$(
        opaque!(Handle<of::$kind> => [wasm_ $name],);
        exports! {
            fn [wasm_ $name _copy](object: Option<&Handle<of::$kind>>) -> Option<Box<Handle<of::$kind>>> {
                Ok(object.cloned().map(Box::new))
            }

            fn [wasm_ $name _same](a: Option<&Handle<of::$kind>>, b: Option<&Handle<of::$kind>>) -> bool {
                a.zip(b).map_or(Ok(a.is_none() && b.is_none()), |(a, b)| a.is_same(b))
            }

            fn [wasm_ $name _get_host_info](object: &Handle<of::$kind>) -> *mut c_void {
                object.host_info()
            }

            fn [wasm_ $name _set_host_info](object: Shared<'_, Handle<of::$kind>>, info: *mut c_void) {
                object.set_host_info(HostData(info, None))
            }

            fn [wasm_ $name _set_host_info_with_finalizer](object: Shared<'_, Handle<of::$kind>>, info: *mut c_void, finalizer: Option<Finalizer>) {
                object.set_host_info(HostData(info, finalizer))
            }
        }
    )*};
}

handles! {
    ref: Any,
    extern: Extern,
    func: Func,
    global: Global,
    table: Table,
    memory: Memory,
    instance: Instance,
    module: Module,
    trap: Trap,
    foreign: Foreign,
}

macro_rules! casts {
    ($($name:tt: $kind:ident in $($wide_name:tt: $wide:ident),+ if $pattern:pat,)*) => {$($(
        casts!(@one *mut, [], $name, $kind, $wide_name, $wide, $pattern);
        casts!(@one *const, [_const], $name, $kind, $wide_name, $wide, $pattern);
    )+)*};
    (@one *$how:tt, [$($suffix:tt)?], $name:tt, $kind:ident, $wide_name:tt, $wide:ident, $pattern:pat) => {
        exports! {
            fn [wasm_ $name _as_ $wide_name $($suffix)?](object: *$how Handle<of::$kind>) -> *$how Handle<of::$wide> {
                Ok(object.cast())
            }

            fn [wasm_ $wide_name _as_ $name $($suffix)?](object: *$how Handle<of::$wide>) -> *$how Handle<of::$kind> {
                // SAFETY: C's promise.
                let fits = matches!(unsafe { object.as_ref() }, Some(Handle { item: $pattern, .. }));
                Ok(if fits { object.cast() } else { ptr::null_mut() })
            }
        }
    };
}

casts! {
    extern: Extern in ref: Any if Item::Extern(..),
    func: Func in ref: Any, extern: Extern if Item::Extern(Extern::Func(_), _),
    global: Global in ref: Any, extern: Extern if Item::Extern(Extern::Global(_), _),
    table: Table in ref: Any, extern: Extern if Item::Extern(Extern::Table(_), _),
    memory: Memory in ref: Any, extern: Extern if Item::Extern(Extern::Memory(_), _),
    instance: Instance in ref: Any if Item::Instance(_),
    module: Module in ref: Any if Item::Module(_),
    trap: Trap in ref: Any if Item::Trap(_),
    foreign: Foreign in ref: Any if Item::Foreign(_),
}

exports! {
    fn [wasm_foreign_new](store: Shared<'_, Store>) -> Box<Handle<of::Foreign>> {
        Ok(Handle::new(&store.0, Item::Foreign(Owned::new(()))))
    }
}
