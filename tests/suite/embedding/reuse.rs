//! Reservations, images and tables go from one instance to the next, and nothing of a guest with them.

use updraft::*;

use super::{PAGE, assert_fails, both_bounds_modes, trap_of};

const DATA_AT: usize = 70_000;

/// A module with its memory as every instance must find it.
struct Subject {
    module: Module,
    expected: Vec<u8>,
}

impl Subject {
    fn new(engine: &Engine, index: &str, pages: usize, (letter, data_bytes): (u8, usize)) -> Self {
        let data = String::from(letter as char).repeat(data_bytes);
        let wat = format!(
            r#"(module (memory (export "memory") {index} {pages})
            (data ({index}.const {DATA_AT}) "{data}") (data ({index}.const {DATA_AT}) "!") (data "passive")
            (func (export "load") (param i64) (drop (i32.load8_u {address})))
            (func (export "init") (memory.init 0 ({index}.const 0) (i32.const 0) (i32.const 1)))
            (func (export "passive") (memory.init 2 ({index}.const 0) (i32.const 0) (i32.const 7))))"#,
            address = if index == "i32" { "(i32.wrap_i64 (local.get 0))" } else { "(local.get 0)" },
        );
        let mut expected = vec![0; pages * PAGE as usize];
        expected[DATA_AT..][..data_bytes].fill(letter);
        expected[DATA_AT] = b'!';
        Self { module: Module::new(engine, wat).unwrap(), expected }
    }

    /// Checks a new instance, and leaves it grown, overwritten and trapped. Returns where it was.
    fn use_once(&self, growth: u64) -> usize {
        let mut store = Store::new(self.module.engine(), ());
        let instance = Instance::new(&mut store, &self.module, &[]).unwrap();
        let memory = instance.get_memory(&mut store, "memory").unwrap();
        assert!(memory.data(&store) == self.expected);
        let load = instance.get_typed_func::<u64, ()>(&mut store, "load").unwrap();
        let end = self.expected.len();
        assert_eq!(trap_of(load.call(&mut store, end as u64)), Trap::MemoryOutOfBounds);
        let mut run =
            |name| instance.get_typed_func::<(), ()>(&mut store, name)?.call(&mut store, ());
        assert_eq!(trap_of(run("init")), Trap::MemoryOutOfBounds);
        run("passive").unwrap();

        memory.grow(&mut store, growth).unwrap();
        assert!(memory.data(&store)[end..] == vec![0; (growth * PAGE) as usize]);
        memory.data_mut(&mut store).fill(0xa5);
        assert_eq!(trap_of(load.call(&mut store, u32::MAX.into())), Trap::MemoryOutOfBounds);
        memory.data(&store).as_ptr().addr()
    }
}

#[test]
fn the_next_guest_sees_nothing_of_the_last() {
    let mut random = fastrand::Rng::with_seed(1);
    for engine in both_bounds_modes() {
        // Zeroed in place, discarded, and two with images at the same addresses.
        let shapes =
            [(2, (b'a', 10)), (20, (b'b', 10)), (20, (b'c', 300_000)), (8, (b'd', 20_000))];
        let subjects = ["i32", "i64"]
            .map(|index| shapes.map(|(pages, data)| Subject::new(&engine, index, pages, data)));
        for _ in 0..200 {
            let subject = random.choice(subjects.as_flattened()).unwrap();
            subject.use_once(random.choice([0, 0, 0, 1, 5, 70]).unwrap());
        }
    }
}

/// Only a guarded memory gets an image.
#[cfg(target_pointer_width = "64")]
mod images {
    use super::*;
    use crate::child::{limit, passes_in_child};

    fn images_mapped() -> usize {
        std::fs::read_to_string("/proc/self/maps").unwrap().matches("updraft-image").count()
    }

    #[test]
    fn a_reservation_is_used_again_and_its_image_goes_with_the_module() {
        passes_in_child(|| {
            let engine = Engine::default();
            let subject = Subject::new(&engine, "i32", 20, (b'a', 300_000));
            let first = subject.use_once(0);
            assert_eq!(images_mapped(), 0);
            assert_eq!([subject.use_once(1), subject.use_once(0)], [first; 2]);
            // Where guard pages do not work, memories move and get no image.
            assert!(images_mapped() == 1 || crate::child::is_emulated());
            drop(subject);
            assert_eq!(images_mapped(), 0);
        });
    }

    /// The limit would allow no image, though a module has one without it.
    fn data_is_copied_under(resource: impl Into<i64>, value: u64) {
        // An emulator writes `/proc/self/maps` to a file, which the limit would forbid.
        let images_open = || {
            let descriptors = std::fs::read_dir("/proc/self/fd").unwrap();
            let files = descriptors.filter_map(|entry| entry.unwrap().path().read_link().ok());
            files.filter(|file| file.to_string_lossy().contains("updraft-image")).count()
        };
        let images_after_use = || {
            let subject = Subject::new(&Engine::default(), "i32", 20, (b'a', 300_000));
            (0..3).for_each(|_| _ = subject.use_once(0));
            images_open()
        };
        passes_in_child(|| {
            assert_eq!(images_after_use(), 1);
            limit(resource, value);
            assert_eq!(images_after_use(), 0);
        });
    }

    #[test]
    fn without_room_for_a_file_the_data_is_copied() {
        data_is_copied_under(libc::RLIMIT_FSIZE, 1000);
    }

    #[test]
    fn with_few_descriptors_the_data_is_copied() {
        data_is_copied_under(libc::RLIMIT_NOFILE, 7);
    }
}

#[test]
fn a_table_starts_as_its_segments_say() {
    let engine = Engine::default();
    let module = |start: u32| {
        let items = "(ref.func $one) (ref.null func)".repeat(500);
        let wat = format!(
            r#"(table (export "table") 2000 funcref) (func $one) (elem (i32.const {start}) funcref {items})
            (func (export "call") (param i32) (call_indirect (local.get 0)))"#
        );
        (Module::new(&engine, wat).unwrap(), start)
    };
    let (modules, mut random) = ([module(0), module(1), module(1000)], fastrand::Rng::with_seed(2));
    for _ in 0..300 {
        let (module, start) = random.choice(&modules).unwrap();
        let mut store = Store::new(&engine, ());
        let instance = Instance::new(&mut store, module, &[]).unwrap();
        let call = instance.get_typed_func::<u32, ()>(&mut store, "call").unwrap();
        for _ in 0..random.choice([5, 5, 200]).unwrap() {
            let index = random.u32(990..1010);
            let is_set = index.checked_sub(*start).is_some_and(|at| at < 1000 && at % 2 == 0);
            assert_eq!(call.call(&mut store, index).is_ok(), is_set, "{index} from {start}");
        }
        if random.u8(..4) == 0 {
            let table = instance.get_table(&mut store, "table").unwrap();
            table.set(&mut store, random.u64(990..1010), call.func().into()).unwrap();
        }
    }
}

#[test]
fn an_instance_pre_serves_threads_and_outlives_its_linker() {
    let engine = Engine::default();
    let module = r#"(import "host" "id" (func $id (result i32))) (func (export "id") (result i32) (call $id))"#;
    let (module, mut linker) = (Module::new(&engine, module).unwrap(), Linker::new(&engine));
    assert_fails!(linker.instantiate_pre(&module), ErrorKind::Link(_));
    linker.func_wrap("host", "id", |caller: Caller<'_, i32>| *caller.data()).unwrap();
    let pre = linker.instantiate_pre(&module).unwrap();
    drop(linker);
    assert_fails!(pre.instantiate(Store::<i32>::default()), ErrorKind::WrongEngine);
    let make = |id| {
        let mut store = Store::new(&engine, id);
        (pre.instantiate(&mut store).unwrap(), store)
    };
    let guests = std::thread::scope(|scope| {
        [1, 2, 3].map(|id| scope.spawn(move || make(id))).map(|thread| thread.join().unwrap())
    });
    drop(pre);
    for (id, (instance, mut store)) in (1..).zip(guests) {
        let func = instance.get_typed_func::<(), i32>(&mut store, "id").unwrap();
        assert_eq!(func.call(&mut store, ()).unwrap(), id);
    }
}

#[test]
fn an_instance_pre_with_an_item_of_a_store_serves_only_that() {
    let mut store = Store::<()>::default();
    let (engine, memory) =
        (store.engine().clone(), Memory::new(&mut store, MemoryType::new(1, None)));
    let mut linker = Linker::new(&engine);
    linker.define(&store, "", "", memory.unwrap()).unwrap();
    let module = Module::new(&engine, r#"(import "" "" (memory 1))"#).unwrap();
    let pre = linker.instantiate_pre(&module).unwrap();
    pre.instantiate(&mut store).unwrap();
    assert_fails!(pre.instantiate(Store::new(&engine, ())), ErrorKind::WrongStore);
}
