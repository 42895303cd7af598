//! Modules. One can be instantiated in any store of its engine.

use updraft::{Engine, ErrorKind, Module, Result};

use crate::boundary::{Out, Shared};
use crate::object::{Handle, Item, Owned};
use crate::store::Store;
use crate::types::{Export, Import, Type, of, parts};
use crate::vector::{Byte, Bytes, Pointers};

type This = Handle<of::Module>;

impl This {
    pub fn module(&self) -> Result<&Module> {
        Ok(parts!(&self.item, Item::Module(module) => &module.value))
    }
}

fn load(store: &Store, load: impl FnOnce(&Engine) -> Result<Module>) -> Result<Box<This>> {
    Ok(Handle::new(&store.0, Item::Module(Owned::new(load(store.0.context()?.engine())?))))
}

opaque! {
    Module => [wasm_shared_module],
}

exports! {
    fn [wasm_module_new](store: Shared<'_, Store>, binary: &Bytes) -> Box<This> {
        load(&store, |engine| Module::from_binary(engine, binary.bytes()))
    }

    fn [wasm_module_validate](store: Shared<'_, Store>, binary: &Bytes) -> bool {
        Module::validate(store.0.context()?.engine(), binary.bytes()).map(|()| true)
    }

    fn [wasm_module_imports](module: &This, out: Out<'_, Pointers<Import>>) {
        let imports = module.module()?.imports().map(|import| {
            let [module, name] = [import.module(), import.name()].map(|name| Bytes::copied(name.as_bytes()));
            Ok(Import { module: module?, name: name?, ty: Type::of(import.ty())? })
        });
        out.set(Pointers::boxing(imports.collect::<Result<Vec<_>>>()?)?)
    }

    fn [wasm_module_exports](module: &This, out: Out<'_, Pointers<Export>>) {
        let exports = module.module()?.exports();
        let exports = exports.map(|export| Ok(Export { name: Bytes::copied(export.name().as_bytes())?, ty: Type::of(export.ty())? }));
        out.set(Pointers::boxing(exports.collect::<Result<Vec<_>>>()?)?)
    }

    fn [wasm_module_serialize](module: &This, out: Out<'_, Bytes>) {
        out.set(Bytes::copied(&module.module()?.serialize()?)?)
    }

    /// The bytes hold machine code, so whoever made them must be trusted.
    fn [wasm_module_deserialize](store: Shared<'_, Store>, stored: &Bytes) -> Box<This> {
        // SAFETY: C's promise.
        load(&store, |engine| unsafe { Module::deserialize(engine, stored.bytes()) })
    }

    fn [wasm_module_share](module: &This) -> Box<Module> {
        Ok(Box::new(module.module()?.clone()))
    }

    fn [wasm_module_obtain](store: Shared<'_, Store>, shared: &Module) -> Box<This> {
        let is_ours = |engine: &Engine| Engine::same(engine, shared.engine());
        load(&store, |engine| if is_ours(engine) { Ok(shared.clone()) } else { Err(ErrorKind::WrongEngine.into()) })
    }

    /// As wasm_module_new, for a module in the text format or in the binary one.
    fn [updraft_module_new](store: Shared<'_, Store>, source: *const Byte, size: usize) -> Box<This> {
        // SAFETY: C's promise.
        let source = unsafe { Bytes::moved(size, source) }?;
        load(&store, |engine| Module::new(engine, source.bytes()))
    }

    /// Gives the module's binary.
    fn [updraft_module_binary](module: &This, out: Out<'_, Bytes>) {
        out.set(Bytes::copied(module.module()?.binary())?)
    }
}
