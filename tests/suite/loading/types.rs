//! Types are canonical across the modules of an engine.

use updraft::{
    ExternType, FuncType, GlobalType, HeapType, MemoryType, Mutability, RefType, TableType,
    TagType, ValType,
};

use super::*;

/// What the type `$t` is, after a module's type definitions.
fn defined(engine: &Engine, types: &str) -> HeapType {
    let module =
        Module::new(engine, format!(r#"(module {types} (import "" "" (global (ref $t))))"#));
    let import = module.unwrap().imports().next().unwrap().ty();
    import.global().unwrap().content().as_ref().unwrap().heap_type().clone()
}

#[test]
fn equal_groups_are_one_type_wherever_they_stand() {
    let engine = Engine::default();
    let group =
        "(rec (type $t (struct (field (ref null $u)))) (type $u (struct (field (ref null $t)))))";
    let first = defined(&engine, group);
    assert_eq!(first, defined(&engine, &format!("(type (array i8)) {group}")));
    assert_ne!(first, defined(&Engine::default(), group));

    let HeapType::ConcreteStruct(t) = &first else { panic!("{first}") };
    let u = t.field(0).unwrap().element_type().unpack();
    let u = u.as_ref().unwrap().heap_type();
    assert_ne!(*u, first);
    let renamed = group.replace("$t", "$x").replace("$u", "$t");
    assert_eq!(*u, defined(&engine, &renamed));
}

#[test]
fn finality_supertypes_and_groups_tell_types_apart() {
    let engine = Engine::default();
    let types = [
        "(type $t (struct))",
        "(type $t (sub (struct)))",
        "(type $s (sub (struct))) (type $t (sub $s (struct)))",
        "(rec (type $t (struct)) (type (struct)))",
        "(rec (type (struct)) (type $t (struct)))",
    ];
    let types = types.map(|types| defined(&engine, types));
    for (position, ty) in types.iter().enumerate() {
        assert!(!types[..position].contains(ty), "type {position}");
    }
}

#[test]
fn subtyping_is_the_specifications_lattice() {
    use HeapType::*;
    let engine = Engine::default();
    let base = defined(&engine, "(type $t (sub (struct)))");
    let derived =
        defined(&engine, "(type $s (sub (struct))) (type $t (sub $s (struct (field i8))))");
    let array = defined(&engine, "(type $t (array i8))");
    let function = defined(&engine, "(type $t (func))");
    // Each path from a bottom type to its top.
    let paths = [
        vec![None, derived, base, Struct, Eq, Any],
        vec![None, array, Array, Eq, Any],
        vec![None, I31, Eq, Any],
        vec![NoFunc, function, Func],
        vec![NoExtern, Extern],
        vec![NoExn, Exn],
    ];
    for sub in paths.iter().flatten() {
        for sup in paths.iter().flatten() {
            let lies_above =
                |path: &Vec<_>| path.iter().skip_while(|&t| t != sub).any(|t| t == sup);
            assert_eq!(sub.matches(sup), paths.iter().any(lies_above), "{sub} <: {sup}");
        }
    }
    assert!(RefType::new(false, I31).matches(&RefType::ANYREF));
    assert!(!RefType::new(true, I31).matches(&RefType::new(false, Any)));
}

#[test]
fn a_modules_imports_and_exports_have_the_types_that_a_host_would_make() {
    let engine = Engine::default();
    let wat = r#"(module
        (import "env" "f" (func (param i32 externref) (result v128)))
        (import "env" "t" (table i64 1 2 (ref func)))
        (import "env" "m" (memory 3 4 shared))
        (import "env" "g" (global (mut f64)))
        (import "env" "e" (tag (param i64)))
        (memory (export "bytes") 5 (pagesize 1)))"#;
    let module = Module::new(&engine, wat).unwrap();
    let func = FuncType::new(&engine, [ValType::I32, ValType::EXTERNREF], [ValType::V128]);
    let expected = [
        (ExternType::Func(func), "(func (param i32 externref) (result v128))"),
        (
            ExternType::Table(TableType::new64(RefType::new(false, HeapType::Func), 1, Some(2))),
            "(table i64 1 2 (ref func))",
        ),
        (ExternType::Memory(MemoryType::shared(3, 4)), "(memory 3 4 shared)"),
        (ExternType::Global(GlobalType::new(ValType::F64, Mutability::Var)), "(global (mut f64))"),
        (
            ExternType::Tag(TagType::new(FuncType::new(&engine, [ValType::I64], []))),
            "(tag (param i64))",
        ),
    ];
    assert_eq!(module.imports().len(), expected.len());
    for (import, (ty, text)) in module.imports().zip(expected) {
        assert_eq!((import.module(), import.ty().to_string().as_str()), ("env", text));
        assert_eq!(import.ty(), ty);
    }
    let bytes = ExternType::Memory(MemoryType::new(5, None).with_page_size_log2(0));
    assert_eq!(module.get_export("bytes"), Some(bytes));
    assert_eq!(module.get_export("byte"), None);
}

#[test]
#[should_panic(expected = "another engine")]
fn a_type_cannot_be_built_from_another_engines() {
    let foreign = RefType::new(true, defined(&Engine::default(), "(type $t (struct))"));
    FuncType::new(&Engine::default(), [foreign.into()], []);
}
