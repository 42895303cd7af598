//! Instances, with imports by position or by name.

use std::rc::Rc;

use updraft::wasi::WasiCtx;
use updraft::{Instance, Linker, Result, StoreContextMut, format_err};

use crate::boundary::{Out, Shared, Text};
use crate::object::{Handle, Item};
use crate::store::{Home, Store};
use crate::trap::Ending;
use crate::types::{of, parts};
use crate::vector::Pointers;

type This = Handle<of::Instance>;
type Externs = Pointers<Handle<of::Extern>>;
/// Where a failure goes, if the host wants it.
type TrapOut = *mut Option<Box<Handle<of::Trap>>>;

impl This {
    fn instance(&self) -> Result<Instance> {
        Ok(parts!(self.item, Item::Instance(instance) => instance))
    }
}

fn instantiate(
    home: &Rc<Home>,
    trap: TrapOut,
    make: impl FnOnce(StoreContextMut<'_, WasiCtx>) -> Result<Instance>,
) -> Result<Option<Box<This>>> {
    let (home, mut instance) = (Rc::clone(home), None);
    let Ending(failure) = Ending::of(&home, home.run(make).map(|made| instance = Some(made)));
    if !trap.is_null() {
        // SAFETY: C's promise.
        unsafe { trap.write(failure) };
    }
    Ok(instance.map(|instance| Handle::new(&home, Item::Instance(instance))))
}

pub struct NamedImports {
    home: Rc<Home>,
    linker: Linker<WasiCtx>,
}

opaque! {
    NamedImports => [updraft_linker],
}

exports! {
    fn [wasm_instance_new](store: Shared<'_, Store>, module: &Handle<of::Module>, imports: Option<&Externs>, trap: TrapOut) -> Option<Box<This>> {
        instantiate(&store.0, trap, |store| {
            let imports = imports.map_or(Ok(Vec::new()), Externs::all)?;
            let imports = imports.into_iter().map(Handle::as_extern).collect::<Result<Vec<_>>>()?;
            Instance::new(store, &module.module()?.clone(), &imports)
        })
    }

    fn [wasm_instance_exports](instance: &This, out: Out<'_, Externs>) {
        let home = instance.home()?;
        let exports = instance.instance()?.exports(home.context()?);
        out.set(Externs::of(exports.into_iter().map(|(_, item)| Some(Handle::new(home, item))))?)
    }

    /// The export of this name, which the caller deletes, or NULL.
    fn [updraft_instance_export](instance: &This, name: Text) -> Box<Handle<of::Extern>> {
        let (home, name) = (instance.home()?, name.get()?);
        let item = instance.instance()?.get_export(home.context()?, name);
        Ok(Handle::new(home, item.ok_or_else(|| format_err!("nothing is exported as {name:?}"))?))
    }

    /// Makes a list of imports by name, for instances in this store.
    fn [updraft_linker_new](store: &Store) -> Box<NamedImports> {
        Ok(Box::new(NamedImports { linker: Linker::new(store.0.context()?.engine()), home: Rc::clone(&store.0) }))
    }

    /// Defines an import. The item stays the caller's. Fails if the name has been defined.
    fn [updraft_linker_define](linker: &mut NamedImports, module: Text, name: Text, item: &Handle<of::Extern>) -> bool {
        linker.linker.define(linker.home.context()?, module.get()?, name.get()?, item.as_extern()?).map(|_| true)
    }

    /// Defines each export of an instance, under one module name.
    fn [updraft_linker_define_instance](linker: &mut NamedImports, module: Text, instance: &This) -> bool {
        if !Rc::ptr_eq(instance.home()?, &linker.home) {
            return Err(updraft::ErrorKind::WrongStore.into());
        }
        linker.linker.instance(linker.home.context()?, module.get()?, instance.instance()?).map(|_| true)
    }

    /// Defines WASI preview 1. A guest gets what updraft_store_set_wasi has given to the store.
    fn [updraft_linker_define_wasi](linker: &mut NamedImports) -> bool {
        updraft::wasi::add_to_linker(&mut linker.linker, |wasi| wasi).map(|()| true)
    }

    /// As wasm_instance_new, with the linker's imports. A failure names each that is missing.
    fn [updraft_linker_instantiate](linker: &NamedImports, module: &Handle<of::Module>, trap: TrapOut) -> Option<Box<This>> {
        instantiate(&linker.home, trap, |store| linker.linker.instantiate_pre(module.module()?)?.instantiate(store))
    }
}
