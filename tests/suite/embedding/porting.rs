//! What a host that was written for wasmtime relies on.

use std::num::ParseIntError;

use updraft::*;

use super::assert_fails;

fn failure_of(host: impl Fn() -> Result<()> + Send + Sync + 'static) -> Error {
    let mut store = Store::<()>::default();
    let host = Func::wrap(&mut store, host);
    let wat = r#"(import "" "" (func $host)) (func $start (call $host)) (start $start)"#;
    super::instantiate(&mut store, wat, &[host.into()]).unwrap_err()
}

#[test]
fn any_error_passes_through_a_guest_with_its_type() {
    let parsed = failure_of(|| Ok(_ = "x".parse::<u8>()?));
    assert!(parsed.is::<ParseIntError>() && !parsed.is::<Trap>() && parsed.backtrace().is_some());
    let boxed =
        || -> Result<(), Box<dyn std::error::Error + Send + Sync>> { Err(Trap::CastFailure)? };
    assert_eq!(failure_of(move || Ok(boxed()?)).downcast::<Trap>().unwrap(), Trap::CastFailure);
    assert_eq!(failure_of(|| bail!("{} left", 3)).to_string(), "3 left");
}

#[cfg(feature = "anyhow")]
#[test]
fn errors_keep_their_types_through_anyhow() {
    let parse = || -> anyhow::Result<u8> { Ok("x".parse()?) };
    assert!(failure_of(move || Ok(_ = parse()?)).is::<ParseIntError>());
    let trap = || -> anyhow::Result<()> { Err(Error::from(Trap::Unreachable))? };
    assert_eq!(failure_of(move || Ok(trap()?)).trap(), Some(Trap::Unreachable));
    let explained = failure_of(move || Ok(_ = anyhow::Context::context(parse(), "a count")?));
    assert!(format!("{explained:?}").starts_with("a count: invalid digit"), "{explained:?}");
}

#[test]
fn a_command_is_new_at_each_call_and_a_reactor_is_not() {
    let counter = r#"(global $n (mut i32) (i32.const 0))
        (func $next (export "next") (result i32)
            (global.set $n (i32.add (global.get $n) (i32.const 1))) (global.get $n))"#;
    let mut store = Store::<()>::default();
    let mut linker = Linker::new(store.engine());
    for (name, entry, counts) in [("command", "_start", [1, 1]), ("reactor", "_initialize", [2, 3])]
    {
        let wat = format!(r#"{counter} (func (export "{entry}") (drop (call $next)))"#);
        let module = Module::new(store.engine(), wat).unwrap();
        linker.module(&mut store, name, &module).unwrap();
        let next = linker.get(&mut store, name, "next").unwrap().into_func().unwrap();
        let next = next.typed::<(), i32>(&store).unwrap();
        assert_eq!([(); 2].map(|()| next.call(&mut store, ()).unwrap()), counts);
        linker.get_default(&mut store, name).unwrap().call(&mut store, &[], &mut []).unwrap();
    }
    let start = linker.get(&mut store, "command", "_start").unwrap();
    assert_eq!(Extern::from(linker.get_default(&mut store, "command").unwrap()), start);

    linker.alias_module("reactor", "env").unwrap();
    assert_fails!(linker.alias_module("command", "env"), ErrorKind::DuplicateDefinition { .. });
    let mut names: Vec<_> = linker.iter(&mut store).filter(|d| d.0 == "env").map(|d| d.1).collect();
    names.sort();
    assert_eq!(names, ["_initialize", "next"]);
}

#[test]
fn values_convert_and_tell_their_types() {
    let mut store = Store::<()>::default();
    let func = Func::wrap(&mut store, |_: i32| ());
    assert_eq!(Val::from(func).unwrap_funcref(), Some(&func));
    assert_eq!(Ref::from(Some(func)).as_func(), Some(Some(&func)));
    assert!(Val::null_extern_ref().unwrap_externref().is_none() && Val::I32(0).funcref().is_none());
    assert_eq!((Val::from(7).unwrap_i32(), Val::from(0.5f32).unwrap_f32()), (7, 0.5));
    let ty = Val::from(func).ty(store.as_context()).unwrap();
    assert_eq!(ty, RefType::new(false, HeapType::ConcreteFunc(func.ty(&store))).into());
    assert_fails!(Val::from(func).ty(Store::<()>::default()), ErrorKind::WrongStore);
    assert_fails!(Module::from_binary(store.engine(), b"(module)"), ErrorKind::Module(_));
}
