//! Globals, tables and memories.

use updraft::{Extern, Global, Memory, Result, StoreContextMut, Table, wasi::WasiCtx};

use crate::boundary::{Out, Shared};
use crate::object::{Handle, Item};
use crate::store::Store;
use crate::types::{Description, Type, of, parts};
use crate::value::{Value, lift_reference, lower_reference};
use crate::vector::Byte;

type Context<'a> = StoreContextMut<'a, WasiCtx>;
type Reference = Handle<of::Any>;

impl<K> Handle<K> {
    pub fn as_extern(&self) -> Result<Extern> {
        Ok(parts!(self.item, Item::Extern(item, _) => item))
    }

    fn extern_type<L>(&self) -> Result<Box<Type<L>>> {
        Type::of(self.as_extern()?.ty(self.home()?.context()?))
    }
}

macro_rules! accessors {
    ($($kind:ident),*) => {$(
        impl Handle<of::$kind> {
            #[inline]
            fn open(&self) -> Result<($kind, Context<'_>)> {
                Ok((parts!(self.item, Item::Extern(Extern::$kind(item), _) => item), self.home()?.context()?))
            }
        }
    )*};
}
accessors!(Global, Table, Memory);

impl Handle<of::Table> {
    fn element(&self, reference: *mut Reference) -> Result<updraft::Ref> {
        let ty = self.open().map(|(table, store)| table.ty(store))?;
        // SAFETY: C's promise.
        lower_reference(self.home()?, unsafe { reference.as_ref() }, ty.element())
    }
}

vectors! {
    extern: Option<Box<Handle<of::Extern>>>,
}

exports! {
    fn [wasm_extern_kind](item: &Handle<of::Extern>) -> u8 {
        Ok(item.extern_type::<of::Any>()?.kind())
    }

    fn [wasm_extern_type](item: &Handle<of::Extern>) -> Box<Type<of::Any>> {
        item.extern_type()
    }

    fn [wasm_global_new](store: Shared<'_, Store>, ty: &Type<of::Global>, value: &Value) -> Box<Handle<of::Global>> {
        let ty = parts!(&ty.0, Description::Global(ty) => ty.clone());
        let value = value.lower(&store.0, ty.content())?;
        Ok(Handle::new(&store.0, Extern::Global(Global::new(store.0.context()?, ty, value)?)))
    }

    fn [wasm_global_type](global: &Handle<of::Global>) -> Box<Type<of::Global>> {
        global.extern_type()
    }

    fn [wasm_global_get](global: &Handle<of::Global>, out: Out<'_, Value>) {
        let value = global.open().map(|(global, store)| global.get(store))?;
        out.set(Value::lift(global.home()?, &value)?)
    }

    fn [wasm_global_set](global: Shared<'_, Handle<of::Global>>, value: &Value) {
        let ty = global.open().map(|(global, store)| global.ty(store))?;
        let value = value.lower(global.home()?, ty.content())?;
        global.open().and_then(|(global, store)| global.set(store, value))
    }

    fn [wasm_table_new](store: Shared<'_, Store>, ty: &Type<of::Table>, init: *mut Reference) -> Box<Handle<of::Table>> {
        let ty = parts!(&ty.0, Description::Table { exact, .. } => exact.clone());
        // SAFETY: C's promise.
        let init = lower_reference(&store.0, unsafe { init.as_ref() }, ty.element())?;
        Ok(Handle::new(&store.0, Extern::Table(Table::new(store.0.context()?, ty, init)?)))
    }

    fn [wasm_table_type](table: &Handle<of::Table>) -> Box<Type<of::Table>> {
        table.extern_type()
    }

    fn [wasm_table_get](table: &Handle<of::Table>, index: u32) -> Option<Box<Reference>> {
        let element = table.open().map(|(table, store)| table.get(store, index.into()))?;
        lift_reference(table.home()?, element.ok_or(updraft::ErrorKind::OutOfBounds)?)
    }

    fn [wasm_table_set](table: Shared<'_, Handle<of::Table>>, index: u32, element: *mut Reference) -> bool {
        let (element, (table, store)) = (table.element(element)?, table.open()?);
        table.set(store, index.into(), element).map(|()| true)
    }

    fn [wasm_table_size](table: &Handle<of::Table>) -> u32 {
        table.open().map(|(table, store)| table.size(store).try_into().unwrap_or(u32::MAX))
    }

    fn [wasm_table_grow](table: Shared<'_, Handle<of::Table>>, delta: u32, init: *mut Reference) -> bool {
        let (init, (table, store)) = (table.element(init)?, table.open()?);
        table.grow(store, delta.into(), init).map(|_| true)
    }

    fn [wasm_memory_new](store: Shared<'_, Store>, ty: &Type<of::Memory>) -> Box<Handle<of::Memory>> {
        let memory = Memory::new(store.0.context()?, parts!(&ty.0, Description::Memory { exact, .. } => exact.clone()))?;
        Ok(Handle::new(&store.0, Extern::Memory(memory)))
    }

    fn [wasm_memory_type](memory: &Handle<of::Memory>) -> Box<Type<of::Memory>> {
        memory.extern_type()
    }

    fn [wasm_memory_data](memory: Shared<'_, Handle<of::Memory>>) -> *mut Byte {
        memory.open().map(|(memory, store)| memory.data_ptr(store).cast())
    }

    fn [wasm_memory_data_size](memory: &Handle<of::Memory>) -> usize {
        memory.open().map(|(memory, store)| memory.data_size(store))
    }

    fn [wasm_memory_size](memory: &Handle<of::Memory>) -> u32 {
        memory.open().map(|(memory, store)| memory.size(store).try_into().unwrap_or(u32::MAX))
    }

    fn [wasm_memory_grow](memory: Shared<'_, Handle<of::Memory>>, delta: u32) -> bool {
        memory.open().and_then(|(memory, store)| memory.grow(store, delta.into())).map(|_| true)
    }
}
