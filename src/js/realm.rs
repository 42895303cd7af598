//! What the binding keeps for one context. It is itself a JavaScript object, so that it goes with
//! the context, whatever cycles lead through it.
//!
//! JavaScript runs only while every guest waits for a host function, and no borrow of the store lasts
//! across a script. That is what lets any native function reach the store.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::pin::Pin;
use std::rc::Rc;

use foldhash::HashMap;
use rquickjs::class::{Trace, Tracer};
use rquickjs::{Class, Ctx, Object, Result, Value, qjs};

use super::quickjs::{self, hidden_class};
use crate::{
    Backtrace, Engine, Extern, Func, FuncType, InterruptHandle, Memory, Module, RawStore, Store,
    StoreContextMut, Tag, TagType, Val, ValType,
};

/// The objects of the language that the binding uses, as they were before any script ran.
const INTRINSICS: [&str; 9] = [
    "BigInt.asIntN",
    "Error",
    "Error.prototype",
    "TypeError.prototype",
    "RangeError.prototype",
    "Function.prototype",
    "String.prototype.charCodeAt",
    "String.prototype.concat",
    "String.prototype.substring",
];

pub struct Realm<'js> {
    pub ctx: Ctx<'js>,
    /// The realm's own object, not counted.
    object: Cell<qjs::JSValue>,
    store: RawStore<()>,
    pub lasting: Rc<Lasting>,
    pub engine: Engine,
    pub interrupt: InterruptHandle,
    pub compile: RefCell<Rc<Compile>>,
    /// The tag with which a JavaScript value travels as an exception.
    pub js_tag: Tag,
    /// A symbol that no script can name. It leads from an object of QuickJS's to its wrapper, and marks
    /// the errors that came from traps.
    pub secret: Value<'js>,
    known: RefCell<HashMap<&'static str, Object<'js>>>,
    pub held: RefCell<Held<'js>>,
    pub loans: RefCell<HashMap<Memory, Rc<Loan>>>,
    pub pace: Pace,
    /// From a guest that suspends to its call: a promise. On the way back: how that has settled.
    pub awaited: RefCell<Option<(Value<'js>, bool)>>,
    /// Where a guest has trapped, for the error that is being made.
    pub trapped_at: Cell<Option<Backtrace>>,
    /// The last value without a stack of its own that was thrown, and its stack.
    pub last_thrown: RefCell<Option<(Value<'js>, Value<'js>)>>,
}

type Compile = dyn Fn(Vec<u8>) -> crate::Result<Module>;

pub type AsyncCall = Pin<Box<dyn Future<Output = crate::Result<Vec<Val>>>>>;

/// What must outlast the realm's objects, which the context finalizes in any order.
pub struct Lasting {
    /// The suspended calls that nothing can resume any more. They go before the store does.
    pub abandoned: RefCell<Vec<AsyncCall>>,
    _store: Store<()>,
}

/// A memory's bytes as QuickJS has them. Each unshared buffer that points at them has a share in this.
pub struct Loan {
    pub bytes: Cell<(*mut u8, usize)>,
    pub is_resizable: Cell<bool>,
    pub _lasting: Rc<Lasting>,
}

/// When to collect.
#[derive(Default)]
pub struct Pace {
    /// An estimate of the bytes made since the last collection that neither heap counts.
    pub debt: Cell<usize>,
    pub due_at: Cell<usize>,
    pub is_collecting: Cell<bool>,
}

/// Why WebAssembly's side holds a JavaScript value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    /// It stands for this item.
    Item(Extern),
    /// It stands for the struct, array or exception with this id.
    Object(u64),
    Buffer(Memory),
    /// This host function calls it.
    Callee(Func),
    /// It is the index under which this host function was first imported.
    ImportIndex(Func),
    Slot(Slot),
}

/// The data of an `externref`: an index into [`Held::slots`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot(pub usize);

#[derive(Default)]
pub struct Held<'js> {
    pub by_key: HashMap<Key, Value<'js>>,
    /// The values of [`Key::Slot`], which come and go too fast for a map.
    pub slots: Vec<Option<Value<'js>>>,
    pub vacant_slots: Vec<usize>,
}

impl<'js> Held<'js> {
    pub fn add_slot(&mut self, value: Value<'js>) -> Slot {
        let slot = self.vacant_slots.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(value);
        Slot(slot)
    }
}

hidden_class!(Realm);

impl<'js> Trace<'js> for Realm<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.ctx.trace(tracer);
        self.secret.trace(tracer);
        trace_cell(&self.awaited, tracer);
        trace_cell(&self.last_thrown, tracer);
        trace_cell(&self.held, tracer);
        self.known
            .try_borrow()
            .iter()
            .flat_map(|known| known.values())
            .for_each(|o| o.trace(tracer));
    }
}

impl<'js> Trace<'js> for Held<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.by_key
            .values()
            .chain(self.slots.iter().flatten())
            .for_each(|value| value.trace(tracer));
    }
}

/// What is being changed is left out, and so counts as alive.
pub fn trace_cell<'js>(cell: &RefCell<impl Trace<'js>>, tracer: Tracer<'_, 'js>) {
    cell.try_borrow().iter().for_each(|contents| contents.trace(tracer));
}

/// Keeps a realm alive.
#[derive(Clone)]
pub struct Handle<'js>(pub Class<'js, Realm<'js>>);

impl<'js> Deref for Handle<'js> {
    type Target = Realm<'js>;

    fn deref(&self) -> &Realm<'js> {
        // SAFETY: the object lives as long as the handle, and its class is never borrowed mutably.
        unsafe { &*std::ptr::from_ref(&*self.0.borrow()) }
    }
}

/// A pointer to a realm, for a function of its store. Those run only within the realm's own calls.
#[derive(Clone, Copy)]
pub struct RealmPointer(*const ());

// SAFETY: the store belongs to the realm, so it is used only by whoever has the context.
unsafe impl Send for RealmPointer {}
// SAFETY: as for `Send`.
unsafe impl Sync for RealmPointer {}

impl RealmPointer {
    /// # Safety
    /// The realm must be alive.
    #[inline]
    pub unsafe fn get<'a, 'js>(self) -> &'a Realm<'js> {
        // SAFETY: the caller's promise.
        unsafe { &*self.0.cast() }
    }
}

impl<'js> Realm<'js> {
    pub fn create(ctx: &Ctx<'js>, mut store: Store<()>) -> Result<Handle<'js>> {
        let engine = store.engine().clone();
        let carries_anything = TagType::new(FuncType::new(&engine, [ValType::EXTERNREF], []));
        let js_tag = Tag::new(&mut store, &carries_anything).expect("the type has no results");
        let intrinsic = |path| Ok((path, quickjs::global(ctx, path)?));
        let compiler = engine.clone();
        let realm = Self {
            ctx: ctx.clone(),
            object: Cell::new(qjs::JS_UNDEFINED),
            store: RawStore::of(&mut store),
            interrupt: store.interrupt_handle(),
            lasting: Rc::new(Lasting { abandoned: RefCell::default(), _store: store }),
            engine,
            compile: RefCell::new(Rc::new(move |binary| Module::from_vec(&compiler, binary))),
            js_tag,
            // SAFETY: the result is ours.
            secret: unsafe {
                quickjs::own(ctx, qjs::JS_NewPrivateSymbol(quickjs::raw(ctx), c"wasm".as_ptr()))
            }?,
            known: RefCell::new(INTRINSICS.into_iter().map(intrinsic).collect::<Result<_>>()?),
            held: RefCell::default(),
            loans: RefCell::default(),
            pace: Pace::default(),
            awaited: RefCell::default(),
            trapped_at: Cell::default(),
            last_thrown: RefCell::default(),
        };
        let realm = Handle(Class::instance(ctx.clone(), realm)?);
        realm.object.set(realm.0.as_raw());
        realm.set_pace(0);
        Ok(realm)
    }

    pub fn handle(&self) -> Handle<'js> {
        // SAFETY: the object is alive, since its contents are borrowed.
        let object = unsafe { quickjs::share(&self.ctx, self.object.get()) };
        Handle(Class::from_value(&object).expect("it is the realm's object"))
    }

    pub fn pointer(&self) -> RealmPointer {
        RealmPointer(std::ptr::from_ref(self).cast())
    }

    #[inline]
    pub fn store(&self) -> StoreContextMut<'static, ()> {
        // SAFETY: see the top of this file. Whatever keeps the result has a share in `lasting`.
        unsafe { self.store.get() }
    }

    /// One of the [`INTRINSICS`], or an object that the binding has defined.
    pub fn known(&self, name: &str) -> Object<'js> {
        self.known.borrow()[name].clone()
    }

    pub fn make_known(&self, name: &'static str, object: Object<'js>) {
        self.known.borrow_mut().insert(name, object);
    }

    pub fn held(&self, key: Key) -> Option<Value<'js>> {
        self.held.borrow().by_key.get(&key).cloned()
    }

    /// Keeps `value` for as long as what `key` names is alive, and returns it.
    pub fn hold(&self, key: Key, value: Value<'js>) -> Value<'js> {
        self.owe(super::collect::HELD_VALUE_BYTES);
        self.held.borrow_mut().by_key.insert(key, value.clone());
        value
    }

    pub fn undefined(&self) -> Value<'js> {
        Value::new_undefined(self.ctx.clone())
    }
}
