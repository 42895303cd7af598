//! Memories and globals in the host's hands.

use std::panic::{AssertUnwindSafe, catch_unwind};

use updraft::*;

use super::{Guest, PAGE, assert_fails, both_bounds_modes, instantiate};

#[test]
fn a_memory_keeps_its_bytes_and_adds_zeros_as_it_grows() {
    let bytes = MemoryType::new(3, None).with_page_size_log2(0);
    let types = [MemoryType::new(1, None), MemoryType::new64(1, None), MemoryType::shared(1, 200)];
    for engine in both_bounds_modes() {
        for ty in types.iter().chain([&bytes]) {
            let mut store = Store::new(&engine, ());
            let memory = Memory::new(&mut store, ty.clone()).unwrap();
            for delta in [0, 1, 7, 100] {
                let (pages, end) = (memory.size(&store), memory.data_size(&store));
                memory.write(&mut store, end - 1, &[9]).unwrap();
                assert_fails!(memory.write(&mut store, end - 1, &[1, 1]), ErrorKind::OutOfBounds);
                assert_fails!(memory.read(&store, usize::MAX, &mut [0; 2]), ErrorKind::OutOfBounds);
                assert_eq!(memory.grow(&mut store, delta).unwrap(), pages);

                let mut found = vec![1; 1 + (delta * ty.page_size()) as usize];
                memory.read(&store, end - 1, &mut found).unwrap();
                assert_eq!(found[0], 9, "{ty}");
                assert!(found[1..] == vec![0; found.len() - 1], "{ty}");
            }
            assert_fails!(memory.grow(&mut store, u64::MAX), ErrorKind::PastMaximum);
            assert_eq!(memory.ty(&store).minimum(), ty.minimum() + 108);
        }
    }
}

#[test]
fn every_instance_that_imports_a_memory_sees_it_grow() {
    let wat = r#"(module (import "" "" (memory 1))
        (func (export "grow") (drop (memory.grow (i32.const 100))))
        (func (export "bump") (result i32) (local $last i32)
            (local.set $last (i32.sub (i32.shl (memory.size) (i32.const 16)) (i32.const 4)))
            (i32.store (local.get $last) (i32.add (i32.load (local.get $last)) (i32.const 1)))
            (i32.load (local.get $last))))"#;
    for engine in both_bounds_modes() {
        let mut store = Store::new(&engine, ());
        let memory = Memory::new(&mut store, MemoryType::new(1, None)).unwrap();
        let other = instantiate(&mut store, wat, &[memory.into()]).unwrap();
        let mut guest = Guest::with_imports(store, wat, &[memory.into()]);
        guest.run("grow", ()).unwrap();
        assert_eq!(guest.call::<(), i32>("bump", ()).unwrap(), 1);
        guest.instance = other;
        assert_eq!(guest.call::<(), i32>("bump", ()).unwrap(), 2);
        assert_eq!(memory.data(&guest.store)[101 * PAGE as usize - 4], 2);
    }
}

#[test]
fn a_memory_type_that_no_module_could_declare_is_refused() {
    let mut store = Store::new(&Engine::default(), ());
    for ty in [
        MemoryType::new(2, Some(1)),
        MemoryType::new(65537, None),
        MemoryType::new64(0, Some((1 << 48) + 1)),
        MemoryType::new(1, None).with_shared(true),
        MemoryType::new(1, None).with_page_size_log2(200),
    ] {
        assert_fails!(Memory::new(&mut store, ty), ErrorKind::TypeMismatch(_));
    }
    let unshared = SharedMemory::new(store.engine(), MemoryType::new(1, Some(1)));
    assert_fails!(unshared, ErrorKind::TypeMismatch(_));
}

#[test]
fn a_memory_larger_than_any_machine_is_an_error() {
    let mut store = Store::new(&Engine::default(), ());
    for pages in [1u64 << 45, 1 << 47, 1 << 48] {
        let outcome = instantiate(&mut store, &format!("(module (memory i64 {pages}))"), &[]);
        assert_fails!(outcome, ErrorKind::OutOfMemory { .. });
    }
}

#[test]
fn a_memory_that_has_been_shared_is_never_lent_as_a_slice() {
    let mut store = Store::new(&Engine::default(), ());
    let memory = Memory::new(&mut store, MemoryType::shared(1, 1)).unwrap();
    let shared = memory.shared(&store).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| memory.data(&store).len())).is_err());
    memory.write(&mut store, 5, &[6]).unwrap();
    drop(store);
    assert_eq!(shared.data()[5].load(std::sync::atomic::Ordering::Relaxed), 6);
}

#[test]
fn the_host_and_a_guest_share_globals() {
    let mut store = Store::new(&Engine::default(), ());
    let ty = GlobalType::new(ValType::V128, Mutability::Var);
    let vector = Global::new(&mut store, ty, Val::V128(1 << 100)).unwrap();
    let wat = r#"(module (global $v (import "" "") (mut v128))
        (global $n (export "n") (mut i32) (i32.const 0))
        (global (export "c") i64 (i64.mul (i64.const -3) (i64.const 5)))
        (func (export "run") (result i32)
            (global.set $v (v128.not (global.get $v))) (global.get $n)))"#;
    let mut guest = Guest::with_imports(store, wat, &[vector.into()]);
    let [n, c] = ["n", "c"].map(|name| guest.export(name).into_global().unwrap());
    n.set(&mut guest.store, Val::I32(-8)).unwrap();
    assert_fails!(n.set(&mut guest.store, Val::I64(1)), ErrorKind::TypeMismatch(_));
    assert_fails!(c.set(&mut guest.store, Val::I64(1)), ErrorKind::TypeMismatch(_));
    assert_eq!(guest.call::<(), i32>("run", ()).unwrap(), -8);
    assert_eq!(vector.get(&mut guest.store).v128(), Some(!(1 << 100)));
    assert_eq!(c.get(&mut guest.store).i64(), Some(-15));
}
