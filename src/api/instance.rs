//! Instances, and their exports.

use super::context::{Access, Stored};
use super::link_error::check_imports;
use super::{
    AsContext, AsContextMut, Engine, Error, ErrorKind, Extern, Func, Global, Memory, Module,
    Result, Table, Tag, TypedFunc, WasmTyList,
};
use crate::runtime::{self, CodeAddress, Item};
use crate::vm::RawValue;

/// A module that has been given its imports and its own memories, tables and globals.
///
/// A [`Linker`](crate::Linker) finds the imports by name; [`Instance::new`] takes them in order.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// # let mut store = Store::new(&engine, ());
/// let module = Module::new(&engine, r#"(module
///     (import "host" "seed" (func $seed (result i32)))
///     (func (export "next") (result i32) (i32.add (call $seed) (i32.const 1))))"#)?;
/// let seed = Func::wrap(&mut store, || 41);
/// let instance = Instance::new(&mut store, &module, &[seed.into()])?;
/// let next = instance.get_typed_func::<(), i32>(&mut store, "next")?;
/// assert_eq!(next.call(&mut store, ())?, 42);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance(pub(super) Stored<u32>);

impl Instance {
    /// Instantiates `module` with one item for each of its imports, and runs its start function.
    pub fn new(mut store: impl AsContextMut, module: &Module, imports: &[Extern]) -> Result<Self> {
        Self::unstarted(&mut store, module, imports)?.start(store)
    }

    pub(super) fn unstarted(
        store: impl AsContextMut,
        module: &Module,
        imports: &[Extern],
    ) -> Result<Self> {
        if !Engine::same(&store.parts().engine, module.engine()) {
            return Err(ErrorKind::WrongEngine.into());
        }
        let (given, wanted) = (imports.len(), module.compiled.declarations.imports.len());
        if given > wanted {
            let message = format_args!("the module has {wanted} imports, but {given} were given");
            return Err(Error::mismatch(message));
        }
        let items = imports.iter().map(|import| import.item(store.core()));
        let items = items.collect::<Result<Vec<_>>>()?;
        check_imports(module, imports.iter().map(|import| Some(import.ty(&store))))?;
        // SAFETY: the engine, the store and the types have just been checked.
        unsafe { Self::with_items(store, module, &items) }
    }

    /// Does all but run the start function.
    ///
    /// # Safety
    /// `module` must be of the store's engine, and `items` items of the store that match its imports.
    pub(super) unsafe fn with_items(
        store: impl AsContextMut,
        module: &Module,
        items: &[Item],
    ) -> Result<Self> {
        let core = store.store_pointer().cast::<runtime::Store>();
        // SAFETY: the store is boxed and is ours, and the caller vouches for the rest.
        let instance =
            unsafe { runtime::Store::instantiate(core.as_ptr(), &module.compiled, items) }?;
        Ok(Self(Stored::new(store.core(), instance.index)))
    }

    /// The start function, if there is one, with its adapter.
    pub(super) fn start_function(
        self,
        store: &runtime::Store,
    ) -> Result<Option<(Func, CodeAddress)>> {
        let instance = store.items().instance(self.0.get(store)?);
        let Some(start) = instance.module.declarations.start else { return Ok(None) };
        let adapter = store.engine().entry_adapter(&instance.module.func_type(start))?;
        Ok(Some((Func(Stored::new(store, instance.func_ref(start))), adapter)))
    }

    /// It stays where it is while the store lives.
    pub(super) fn address(self, store: &runtime::Store) -> *const runtime::Instance {
        store.items().instance(self.0.expect(store))
    }

    pub(super) fn start(self, store: impl AsContextMut) -> Result<Self> {
        if let Some((start, adapter)) = self.start_function(store.core())? {
            let (core, values) = (store.store_pointer().cast(), &mut RawValue::default());
            let (start, instance) = (start.0.get(store.core())?, self.address(store.core()));
            // SAFETY: a start function has no parameters or results, and the store is ours.
            unsafe {
                (*instance).is_starting.set(true);
                let outcome = runtime::call(core, start, adapter, instance.as_ref(), values);
                (*instance).is_starting.set(false);
                outcome?;
            }
        }
        Ok(self)
    }

    /// The module that this is an instance of.
    #[track_caller]
    pub fn module(&self, store: impl AsContext) -> Module {
        let instance = store.core().items().instance(self.0.expect(store.core()));
        Module { engine: store.parts().engine.clone(), compiled: instance.module.clone() }
    }

    /// Every export with its name, in the module's order.
    #[track_caller]
    pub fn exports(&self, store: impl AsContextMut) -> Vec<(String, Extern)> {
        self.exports_in(store.core())
    }

    /// The export of this name.
    #[track_caller]
    pub fn get_export(&self, store: impl AsContextMut, name: &str) -> Option<Extern> {
        let store = store.core();
        Extern::exported(store, store.items().instance(self.0.expect(store)), name)
    }

    /// The export of this name, if it is a function.
    #[track_caller]
    pub fn get_func(&self, store: impl AsContextMut, name: &str) -> Option<Func> {
        self.get_export(store, name)?.into_func()
    }

    /// The function exported under this name. Fails if there is none, or its type is another.
    pub fn get_typed_func<Params: WasmTyList, Results: WasmTyList>(
        &self,
        mut store: impl AsContextMut,
        name: &str,
    ) -> Result<TypedFunc<Params, Results>> {
        self.0.get(store.core())?;
        let func = self.get_func(&mut store, name);
        func.ok_or_else(|| ErrorKind::MissingExport(name.into()))?.typed(store)
    }

    /// The export of this name, if it is a memory.
    #[track_caller]
    pub fn get_memory(&self, store: impl AsContextMut, name: &str) -> Option<Memory> {
        self.get_export(store, name)?.into_memory()
    }

    /// The export of this name, if it is a table.
    #[track_caller]
    pub fn get_table(&self, store: impl AsContextMut, name: &str) -> Option<Table> {
        self.get_export(store, name)?.into_table()
    }

    /// The export of this name, if it is a global.
    #[track_caller]
    pub fn get_global(&self, store: impl AsContextMut, name: &str) -> Option<Global> {
        self.get_export(store, name)?.into_global()
    }

    /// The export of this name, if it is a tag.
    #[track_caller]
    pub fn get_tag(&self, store: impl AsContextMut, name: &str) -> Option<Tag> {
        self.get_export(store, name)?.into_tag()
    }

    #[track_caller]
    pub(super) fn exports_in(&self, store: &runtime::Store) -> Vec<(String, Extern)> {
        let instance = store.items().instance(self.0.expect(store));
        let exports = instance.module.declarations.exports.iter().map(|export| {
            let name = instance.module.text(export.name).into();
            (name, Extern::from_item(store, instance.item(export.entity)))
        });
        exports.collect()
    }
}

impl runtime::Frame {
    /// The instance whose function it is.
    pub fn instance(&self) -> Instance {
        Instance(Stored::in_store(self.instance.0, self.instance.1))
    }
}
