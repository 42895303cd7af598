//! A guest that breaks the canonical ABI traps, and one that asks for too much is stopped.

use updraft::component::{ComponentError, Val};
use updraft::{Result, Trap};

use super::*;

/// Calls a function that returns the `ty` at `address`, with `data` at address 0.
fn lift(ty: &str, encoding: &str, address: u32, data: &[u32]) -> Result<Val> {
    let data: String = data
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .map(|byte| format!("\\{byte:02x}"))
        .collect();
    let text = format!(
        r#"(component
        (core module $libc {ALLOCATOR} (data (i32.const 0) "{data}") (func (export "f") (result i32) (i32.const {address})))
        (core instance $libc (instantiate $libc))
        (func (export "f") (result {ty}) (canon lift (core func $libc "f") {OPTIONS} string-encoding={encoding})))"#
    );
    let ((mut store, instance), mut results) =
        (instantiate(&linker(), (), &text), [Val::Bool(false)]);
    store.set_hostcall_fuel(100_000);
    let function = instance.get_func(&mut store, "f").unwrap();
    function.call(&mut store, &[], &mut results).map(|()| results[0].clone()).inspect_err(|_| {
        let again = function.call(&mut store, &[], &mut [Val::Bool(false)]);
        assert_eq!(again.unwrap_err().trap(), Some(Trap::CannotEnterComponent));
    })
}

#[test]
fn each_kind_of_bad_value_has_its_trap() {
    const END: u32 = 16 << 16;
    let cases: [(&str, &str, u32, &[u32], Trap); 12] = [
        ("string", "utf8", 2, &[], Trap::UnalignedPointer),
        ("string", "utf16", 0, &[9, 1], Trap::UnalignedPointer),
        ("(list u64)", "utf8", 0, &[4, 0], Trap::UnalignedPointer),
        ("string", "utf8", END - 4, &[], Trap::ValueOutOfBounds),
        ("string", "utf8", 0, &[END - 1, 2], Trap::ValueOutOfBounds),
        ("(list u32)", "utf8", 0, &[8, 1 << 30], Trap::ValueOutOfBounds),
        ("string", "utf8", 0, &[8, 1, 0xff], Trap::InvalidValue),
        ("string", "utf16", 0, &[8, 1, 0xd800], Trap::InvalidValue),
        ("char", "utf8", 0xd800, &[], Trap::InvalidValue),
        ("(option u8)", "utf8", 0, &[2], Trap::InvalidValue),
        ("string", "utf8", 0, &[8, 100_001], Trap::HostLimit),
        ("(list string)", "utf8", 0, &[8, 2, 64, 60_000, 64, 60_000], Trap::HostLimit),
    ];
    for (ty, encoding, address, data, trap) in cases {
        assert_eq!(
            lift(ty, encoding, address, data).unwrap_err().trap(),
            Some(trap),
            "{ty} {data:?}"
        );
    }
    assert_eq!(lift("string", "utf8", 0, &[END, 0]).unwrap(), Val::String(String::new()));
}

#[test]
fn handles_are_checked_and_counted() {
    let text = r#"(component (type $r (resource (rep i32)))
        (core func $new (canon resource.new $r)) (core func $drop (canon resource.drop $r))
        (core module $m (import "" "new" (func $new (param i32) (result i32))) (import "" "drop" (func $drop (param i32)))
            (func (export "twice") (call $drop (call $new (i32.const 7))) (call $drop (i32.const 1)))
            (func (export "hoard") (loop (drop (call $new (i32.const 7))) (br 0))))
        (core instance $m (instantiate $m (with "" (instance (export "new" (func $new)) (export "drop" (func $drop))))))
        (func (export "twice") (canon lift (core func $m "twice")))
        (func (export "hoard") (canon lift (core func $m "hoard"))))"#;
    for (name, trap) in [("twice", Trap::InvalidHandle), ("hoard", Trap::HostLimit)] {
        let (mut store, instance) = instantiate(&linker(), (), text);
        store.set_max_component_handles(100);
        let function = instance.get_typed_func::<(), ()>(&mut store, name).unwrap();
        assert_eq!(function.call(&mut store, ()).unwrap_err().trap(), Some(trap));
    }
}

#[test]
fn nesting_cannot_multiply_instances_without_end() {
    let twice = |inner: String, _| {
        format!("(component {inner} (instance (instantiate 0)) (instance (instantiate 0)))")
    };
    check_is_over_a_limit(&(0..40).fold("(component)".into(), twice));
}

fn check_is_over_a_limit(text: &str) {
    let linker = linker();
    let component = Component::new(linker.engine(), text).unwrap();
    let error = linker.instantiate(Store::new(linker.engine(), ()), &component).unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(ComponentError::Limit(_))), "{error}");
}

#[test]
fn a_long_chain_of_calls_with_no_core_code_in_it_is_refused() {
    let link = |index| {
        format!(
            "(core func $c{index} (canon lower (func {index}))) (func (canon lift (core func $c{index})))"
        )
    };
    let text = format!(
        r#"(component (core module $m (func (export "f"))) (core instance $m (instantiate $m))
        (func (canon lift (core func $m "f"))) {} (export "f" (func 200)))"#,
        (0..200).map(link).collect::<String>()
    );
    check_is_over_a_limit(&text);
}

#[test]
fn the_async_abi_is_refused_by_name() {
    let error = Component::new(&Engine::default(), "(component (type (stream u8)))").unwrap_err();
    assert!(error.to_string().contains("the async ABI of WASI 0.3"), "{error}");
}

#[test]
fn no_damage_to_a_binary_causes_a_panic() {
    let (engine, whole) =
        (Engine::default(), updraft::text::to_binary(super::calls::GREETER.into(), "").unwrap());
    let mut loaded = 0;
    for at in 0..whole.len() {
        for changed in [0, 1, whole[at] ^ 1, whole[at] ^ 2, 0x7f, 0xff] {
            let mut binary = whole.clone();
            binary[at] = changed;
            let Ok(component) = Component::from_vec(&engine, binary) else { continue };
            let mut linker = Linker::new(&engine);
            linker.define_unknown_imports_as_traps(&component).unwrap();
            loaded += usize::from(linker.instantiate(Store::new(&engine, ()), &component).is_ok());
        }
        _ = Component::from_binary(&engine, &whole[..at]);
    }
    assert!(loaded > 100, "{loaded}");
}
