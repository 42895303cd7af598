//! Sequences of calls to the public API, from the host and from within a host function, checked
//! against a model of a memory, a table and a global that several instances share.

use std::sync::OnceLock;

use updraft::{
    AsContextMut, Caller, Error, ErrorKind, Extern, ExternRef, Func, Global, GlobalType, Instance,
    Memory, MemoryType, Module, Mutability, Ref, RefType, Result, Store, Table, TableType, Trap,
    Val, ValType,
};

use super::choices::Choices;
use super::mode::{MODE_COUNT, Mode};

const STEPS: usize = 60;
const PAGE_BYTES: usize = 1 << 16;
const MAX_PAGES: usize = 4;
const MAX_ELEMENTS: usize = 12;

const GUEST: &str = r#"
    (import "" "memory" (memory 1)) (import "" "table" (table 1 externref))
    (import "" "global" (global (mut i64))) (import "" "host" (func $host))
    (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0)))
    (func (export "store") (param i32 i32) (i32.store8 (local.get 0) (local.get 1)))
    (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
    (func (export "get") (param i32) (result externref) (table.get (local.get 0)))
    (func (export "set") (param i32 externref) (table.set (local.get 0) (local.get 1)))
    (func (export "add") (param i64) (global.set 0 (i64.add (global.get 0) (local.get 0))))
    (func $recurse (export "recurse") (call $recurse))
    ;; The host may grow the memory and collect garbage while this frame holds on to both.
    (func (export "around") (param i32 externref) (result i32 externref)
      (drop (i32.load8_u (i32.const 0))) (call $host) (i32.load8_u (local.get 0)) (local.get 1))"#;

/// The objects of the store, and what they should hold.
struct World {
    input: Vec<u8>,
    steps_left: usize,
    module: Module,
    imports: Vec<Extern>,
    instances: Vec<Instance>,
    memory: Vec<u8>,
    table: Vec<Option<u64>>,
    global: i64,
}

#[derive(Debug, thiserror::Error)]
#[error("the host function failed")]
struct HostFailed;

pub fn check(choices: &mut Choices<'_>) {
    static MODULES: [OnceLock<Module>; MODE_COUNT] = [const { OnceLock::new() }; MODE_COUNT];
    let mode = Mode::from_seed(choices.word());
    let module =
        MODULES[usize::from(mode.0)].get_or_init(|| Module::new(mode.engine(), GUEST).unwrap());
    let mut store = mode.store(None::<World>);

    let memory = Memory::new(&mut store, MemoryType::new(1, Some(MAX_PAGES as u32))).unwrap();
    let table_type = TableType::new(RefType::EXTERNREF, 1, Some(MAX_ELEMENTS as u32));
    let table = Table::new(&mut store, table_type, Ref::Extern(None)).unwrap();
    let global_type = GlobalType::new(ValType::I64, Mutability::Var);
    let global = Global::new(&mut store, global_type, Val::I64(0)).unwrap();
    let host = Func::wrap(&mut store, |mut caller: Caller<'_, Option<World>>| -> Result<()> {
        let mut world = caller.data_mut().take().unwrap();
        for _ in 0..3 {
            world = world.step(&mut caller);
        }
        let fails = world.global % 4 == 1;
        *caller.data_mut() = Some(world);
        if fails { Err(Error::new(HostFailed)) } else { Ok(()) }
    });

    let imports = vec![memory.into(), table.into(), global.into(), host.into()];
    let mut world = World {
        input: choices.0.peek_bytes(choices.0.len()).unwrap().to_vec(),
        steps_left: STEPS,
        module: module.clone(),
        instances: vec![Instance::new(&mut store, module, &imports).unwrap()],
        imports,
        memory: vec![0; PAGE_BYTES],
        table: vec![None],
        global: 0,
    };
    while world.steps_left != 0 {
        world = world.step(&mut store);
    }
    assert!(memory.data(&store) == world.memory, "the memory differs from the model");
}

/// A store or a caller, whose data holds the world while the guest runs.
trait Context: AsContextMut<Data = Option<World>> {
    fn slot(&mut self) -> &mut Option<World>;
}

impl Context for Store<Option<World>> {
    fn slot(&mut self) -> &mut Option<World> {
        self.data_mut()
    }
}

impl Context for Caller<'_, Option<World>> {
    fn slot(&mut self) -> &mut Option<World> {
        self.data_mut()
    }
}

impl World {
    fn step(mut self, store: &mut impl Context) -> Self {
        let Some(steps_left) = self.steps_left.checked_sub(1) else { return self };
        self.steps_left = steps_left;
        let input: Vec<_> = self.input.drain(..self.input.len().min(32)).collect();
        let choices = &mut Choices::new(&input);
        let instance = choices.pick(&self.instances);
        match choices.below(10) {
            0..3 => self.use_memory(store, instance, choices),
            3..6 => self.use_table(store, instance, choices),
            6 => self.use_global(store, instance, choices),
            7 => self.misuse(store, instance, choices),
            8 => self.instances.push(Instance::new(store, &self.module, &self.imports).unwrap()),
            _ => return self.reenter(store, instance, choices),
        }
        self
    }

    /// An address near the edge of a page, which may be past the memory's end.
    fn address(choices: &mut Choices<'_>) -> usize {
        (choices.below(MAX_PAGES + 1) * PAGE_BYTES + choices.below(4)).saturating_sub(2)
    }

    fn use_memory(
        &mut self,
        store: &mut impl Context,
        instance: Instance,
        choices: &mut Choices<'_>,
    ) {
        let memory = self.imports[0].into_memory().unwrap();
        let (address, byte) = (Self::address(choices), choices.below(256) as u8);
        let (by_guest, expected) = (choices.one_in(2), self.memory.get(address).copied());
        match choices.below(5) {
            0 | 1 if by_guest => {
                let loaded = call::<u32, u32>(store, instance, "load", address as u32);
                assert_eq!(or_trap(loaded, Trap::MemoryOutOfBounds), expected.map(u32::from));
            }
            0 | 1 => {
                let mut read = [0];
                assert_eq!(
                    memory.read(&*store, address, &mut read).ok().map(|()| read[0]),
                    expected
                );
            }
            2 | 3 => {
                let stored = if by_guest {
                    let result = call(store, instance, "store", (address as u32, u32::from(byte)));
                    or_trap::<()>(result, Trap::MemoryOutOfBounds)
                } else {
                    memory.write(store, address, &[byte]).ok()
                };
                assert_eq!(stored, self.memory.get_mut(address).map(|slot| *slot = byte));
            }
            _ => {
                let (pages, delta) =
                    (self.memory.len() / PAGE_BYTES, choices.pick(&[1, 0, 2, 65536]));
                let before = if by_guest {
                    call::<i32, i32>(store, instance, "grow", delta as i32).unwrap().try_into().ok()
                } else {
                    memory.grow(store, delta as u64).ok()
                };
                assert_eq!(before, (pages + delta <= MAX_PAGES).then_some(pages as u64));
                before.inspect(|_| self.memory.resize((pages + delta) * PAGE_BYTES, 0));
            }
        }
    }

    fn use_table(
        &mut self,
        store: &mut impl Context,
        instance: Instance,
        choices: &mut Choices<'_>,
    ) {
        let table = self.imports[1].into_table().unwrap();
        let (index, by_guest) = (choices.below(self.table.len() + 1), choices.one_in(2));
        let data = (!choices.one_in(4)).then(|| choices.word());
        let reference = data.map(|data| ExternRef::new(&mut *store, data).unwrap());
        match choices.below(5) {
            0 | 1 => {
                let element = if by_guest {
                    or_trap(call(store, instance, "get", index as u32), Trap::TableOutOfBounds)
                } else {
                    table.get(&mut *store, index as u64).map(|element| match element {
                        Ref::Extern(reference) => reference,
                        other => panic!("{other:?} in a table of externrefs"),
                    })
                };
                assert_eq!(
                    element.map(|element| data_of(store, element)),
                    self.table.get(index).copied()
                );
            }
            2 | 3 => {
                let set = if by_guest {
                    let result = call(store, instance, "set", (index as u32, reference));
                    or_trap::<()>(result, Trap::TableOutOfBounds)
                } else {
                    table.set(store, index as u64, Ref::Extern(reference)).ok()
                };
                assert_eq!(set, self.table.get_mut(index).map(|slot| *slot = data));
            }
            _ => {
                let (size, delta) = (self.table.len(), choices.pick(&[1, 0, 5, u32::MAX as usize]));
                let before = table.grow(store, delta as u64, Ref::Extern(reference)).ok();
                assert_eq!(
                    before,
                    (size.saturating_add(delta) <= MAX_ELEMENTS).then_some(size as u64)
                );
                before.inspect(|_| self.table.resize(size + delta, data));
            }
        }
    }

    fn use_global(
        &mut self,
        store: &mut impl Context,
        instance: Instance,
        choices: &mut Choices<'_>,
    ) {
        let (global, addend) = (self.imports[2].into_global().unwrap(), choices.integer());
        self.global = self.global.wrapping_add(addend);
        if choices.one_in(2) {
            call::<i64, ()>(store, instance, "add", addend).unwrap();
        } else {
            global.set(&mut *store, Val::I64(self.global)).unwrap();
        }
        assert_eq!(global.get(store).i64(), Some(self.global));
    }

    /// Each of these is an error that changes nothing.
    fn misuse(&self, store: &mut impl Context, instance: Instance, choices: &mut Choices<'_>) {
        let (table, global) =
            (self.imports[1].into_table().unwrap(), self.imports[2].into_global().unwrap());
        let add = instance.get_func(&mut *store, "add").unwrap();
        let mut other = Store::new(self.module.engine(), ());
        let foreign = ExternRef::new(&mut other, 0u64).unwrap();
        let (result, is_foreign) = match choices.below(8) {
            0 => (add.call(store, &[Val::I32(1)], &mut []), false),
            1 => (add.call(store, &[Val::I64(1)], &mut [Val::I64(0)]), false),
            2 => (global.set(store, Val::F64(1)), false),
            3 => (table.set(store, 0, Ref::Func(Some(add))), false),
            4 => (add.call(&mut other, &[Val::I64(1)], &mut []), true),
            5 => (table.set(store, 0, Ref::Extern(Some(foreign))), true),
            6 => (Instance::new(&mut other, &self.module, &self.imports).map(drop), true),
            _ => {
                let result = call::<(), ()>(store, instance, "recurse", ());
                return assert_eq!(or_trap(result, Trap::StackOverflow), None);
            }
        };
        match result.unwrap_err().kind() {
            ErrorKind::WrongStore if is_foreign => {}
            ErrorKind::TypeMismatch(_) if !is_foreign => {}
            kind => panic!("{kind:?}"),
        }
    }

    /// Calls the guest, which calls the host, which takes more steps.
    fn reenter(
        self,
        store: &mut impl Context,
        instance: Instance,
        choices: &mut Choices<'_>,
    ) -> Self {
        let (address, data) = (Self::address(choices), choices.word());
        let reference = ExternRef::new(&mut *store, data).unwrap();
        *store.slot() = Some(self);
        let result: Result<(u32, _)> =
            call(store, instance, "around", (address as u32, Some(reference)));
        let world = store.slot().take().unwrap();
        if world.global % 4 == 1 {
            assert!(result.unwrap_err().downcast_ref::<HostFailed>().is_some());
        } else {
            let seen = or_trap(result, Trap::MemoryOutOfBounds);
            let seen = seen.map(|(byte, reference)| (byte as u8, data_of(store, reference)));
            assert_eq!(seen, world.memory.get(address).map(|&byte| (byte, Some(data))));
        }
        world
    }
}

fn call<P: updraft::WasmTyList, R: updraft::WasmTyList>(
    store: &mut impl Context,
    instance: Instance,
    name: &str,
    params: P,
) -> Result<R> {
    instance.get_typed_func::<P, R>(&mut *store, name)?.call(store, params)
}

/// `None` if the call ended with `trap`, which is the only error that it may have.
fn or_trap<T>(result: Result<T>, trap: Trap) -> Option<T> {
    result.inspect_err(|error| assert_eq!(error.trap(), Some(trap), "{error}")).ok()
}

fn data_of(store: &impl Context, reference: Option<ExternRef>) -> Option<u64> {
    reference.map(|reference| *reference.data(store).unwrap().downcast_ref().unwrap())
}
