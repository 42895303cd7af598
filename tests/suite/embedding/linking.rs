//! The linker, and instantiation that fails.

use updraft::*;

use super::{Guest, assert_fails, instantiate, trap_of};

#[test]
fn a_link_error_lists_every_problem_with_both_types() {
    let engine = Engine::default();
    let mut store = Store::new(&engine, ());
    let memory = Memory::new(&mut store, MemoryType::new(1, None)).unwrap();
    let mut linker = Linker::new(&engine);
    linker.func_wrap("env", "fine", || ()).unwrap();
    linker.func_wrap("env", "f", |_: i64| ()).unwrap();
    linker.define(&store, "env", "m", memory).unwrap();
    let wat = r#"(module (import "env" "f" (func (param i32))) (import "env" "fine" (func))
        (import "env" "m" (memory 2)) (import "e\nv" "g" (global (mut f32))))"#;
    let error = linker.instantiate(&mut store, &Module::new(&engine, wat).unwrap()).unwrap_err();
    let expected = r"3 imports cannot be linked:
  incompatible import type for `env`.`f`: expected (func (param i32)), found (func (param i64))
  incompatible import type for `env`.`m`: expected (memory 2), found (memory 1)
  unknown import `e\nv`.`g`: expected (global (mut f32))";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn unknown_functions_can_be_defined_as_traps() {
    let engine = Engine::default();
    let mut store = Store::new(&engine, ());
    let mut linker = Linker::new(&engine);
    linker.func_wrap("env", "known", || 7).unwrap();
    let wat = r#"(func (export "known") (import "env" "known") (result i32))
        (import "env" "abort" (func $abort (result i32))) (import "env" "abort" (func (result i32)))
        (func (export "fail") (result i32) (call $abort))"#;
    let module = Module::new(&engine, wat).unwrap();
    linker.define_unknown_imports_as_traps(&module).unwrap();
    let instance = linker.instantiate(&mut store, &module).unwrap();
    let mut call =
        |name| instance.get_typed_func::<(), i32>(&mut store, name)?.call(&mut store, ());
    let error = call("fail").unwrap_err();
    assert_eq!(error.downcast_ref::<ImportProblem>().unwrap().name, "abort");
    assert_eq!(call("known").unwrap(), 7);

    let wat = r#"(import "env" "known" (func)) (import "env" "memory" (memory 1))"#;
    let module = Module::new(&engine, wat).unwrap();
    linker.define_unknown_imports_as_traps(&module).unwrap();
    let error = linker.instantiate(&mut store, &module).unwrap_err();
    assert!(error.to_string().starts_with("2 imports cannot be linked"), "{error}");

    let error = Linker::<()>::new(&Engine::default()).define_unknown_imports_as_traps(&module);
    assert!(matches!(error.unwrap_err().kind(), ErrorKind::WrongEngine));
}

#[test]
fn imports_by_position_must_be_neither_too_few_nor_too_many() {
    let mut store = Store::new(&Engine::default(), ());
    let func = Func::wrap(&mut store, || ()).into();
    let wat = r#"(module (import "" "" (func)))"#;
    assert_fails!(instantiate(&mut store, wat, &[]), ErrorKind::Link(_));
    assert_fails!(instantiate(&mut store, wat, &[func, func]), ErrorKind::TypeMismatch(_));
}

#[test]
fn a_name_is_defined_once_unless_shadowing_is_allowed() {
    let Guest { mut store, instance } =
        Guest::new(r#"(module (func (export "a")) (func (export "b") (result i32) i32.const 2))"#);
    let mut linker = Linker::new(store.engine());
    linker.func_wrap("m", "b", || 1).unwrap();
    assert_fails!(linker.instance(&store, "m", instance), ErrorKind::DuplicateDefinition { .. });
    assert!(linker.get(&mut store, "m", "a").is_none());

    linker.allow_shadowing(true).instance(&store, "m", instance).unwrap();
    assert_eq!(linker.get(&mut store, "m", "b"), instance.get_export(&mut store, "b"));
    assert!(linker.remove_module("m").get(&mut store, "m", "b").is_none());
}

#[test]
fn nothing_passes_between_engines() {
    let (engine, foreign) = (Engine::default(), Engine::default());
    let mut store = Store::new(&engine, ());
    let module = Module::new(&foreign, "(module)").unwrap();
    assert_fails!(Instance::new(&mut store, &module, &[]), ErrorKind::WrongEngine);
    assert_fails!(Linker::new(&engine).instantiate(&mut store, &module), ErrorKind::WrongEngine);
    assert_fails!(Linker::new(&foreign).instantiate(&mut store, &module), ErrorKind::WrongEngine);

    let ty = FuncType::new(&foreign, [], []);
    let mut linker = Linker::<()>::new(&engine);
    assert_fails!(linker.func_new("", "", ty.clone(), |_, _, _| Ok(())), ErrorKind::WrongEngine);
    assert_fails!(Tag::new(&mut store, &TagType::new(ty.clone())), ErrorKind::WrongEngine);
    let table = TableType::new(RefType::new(true, HeapType::ConcreteFunc(ty)), 1, None);
    assert_fails!(Table::new(&mut store, table, Ref::Func(None)), ErrorKind::WrongEngine);
    let shared = SharedMemory::new(&foreign, MemoryType::shared(1, 1)).unwrap();
    assert_fails!(Memory::from_shared(&mut store, &shared), ErrorKind::WrongEngine);
}

#[test]
fn a_failed_instantiation_leaves_its_earlier_segments_and_their_functions_usable() {
    let mut store = Store::new(&Engine::default(), ());
    let ty = TableType::new(RefType::FUNCREF, 1, None);
    let table = Table::new(&mut store, ty, Ref::Func(None)).unwrap();
    let wat = r#"(module (import "" "" (table 1 funcref)) (memory 1)
        (func $f (result i32) (i32.load8_u (i32.const 0))) (elem (i32.const 0) $f)
        (data (i32.const 0) "\2a") (data (i32.const 65536) "x"))"#;
    assert_eq!(trap_of(instantiate(&mut store, wat, &[table.into()])), Trap::MemoryOutOfBounds);
    let Some(Ref::Func(Some(func))) = table.get(&mut store, 0) else { panic!("no function") };
    assert_eq!(func.typed::<(), i32>(&store).unwrap().call(&mut store, ()).unwrap(), 42);
}

#[test]
fn an_import_that_is_exported_again_is_the_same_item() {
    let mut first = Guest::new(
        r#"(module (func (export "f")) (table (export "t") 0 funcref) (memory (export "m") 0)
            (global (export "g") i32 (i32.const 0)) (tag (export "e")))"#,
    );
    let exports = first.instance.exports(&mut first.store);
    let wat = r#"(module (func (export "f") (import "" "")) (table (export "t") (import "" "") 0 funcref)
        (memory (export "m") (import "" "") 0) (global (export "g") (import "" "") i32)
        (tag (export "e") (import "" "")))"#;
    let items: Vec<Extern> = exports.iter().map(|(_, item)| *item).collect();
    let second = instantiate(&mut first.store, wat, &items).unwrap();
    assert_eq!(second.exports(&mut first.store), exports);
}

#[test]
fn a_host_function_that_is_the_start_function_sees_the_new_instance() {
    let mut store = Store::new(&Engine::default(), 0);
    let start = Func::wrap(&mut store, |mut caller: Caller<'_, u64>| {
        *caller.data_mut() = caller.memory().map_or(0, |memory| memory.size(&caller));
    });
    let wat = r#"(module (import "" "" (func)) (memory (export "memory") 3) (start 0))"#;
    instantiate(&mut store, wat, &[start.into()]).unwrap();
    assert_eq!(*store.data(), 3);
}
