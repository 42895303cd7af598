//! Calls in both directions: sync and async, with fuel, and from stored code.

use updraft::component::{TypedFunc, Val};
use updraft::{Config, ErrorKind, Result, Trap};

use super::*;

pub const GREETER: &str = include_str!("../../../wasm-fixtures/stored/component.wat");

fn greet(component: &Component, name: String, fuel: Option<u64>) -> Result<String> {
    let (mut linker, mut store) =
        (Linker::new(component.engine()), Store::new(component.engine(), name));
    linker.root().func_wrap("name", |store, ()| Ok((String::clone(store.data()),)))?;
    fuel.map_or(Ok(()), |fuel| store.set_fuel(fuel))?;
    let greet = linker
        .instantiate(&mut store, component)?
        .get_typed_func::<(), (String,)>(&mut store, "greet")?;
    Ok(greet.call(&mut store, ())?.0)
}

#[test]
fn what_crosses_costs_fuel() {
    let component =
        Component::new(&Engine::new(Config::new().consume_fuel(true)).unwrap(), GREETER).unwrap();
    assert_eq!(greet(&component, "you".into(), Some(50)).unwrap(), "hello, you");
    assert_eq!(
        greet(&component, "y".repeat(60_000), Some(50)).unwrap_err().trap(),
        Some(Trap::OutOfFuel)
    );
}

#[test]
fn a_host_function_cannot_enter_the_instance_that_called_it() {
    let mut linker = linker::<Option<TypedFunc<(), (String,)>>>();
    linker.root().func_wrap("name", |store, ()| store.data().unwrap().call(store, ())).unwrap();
    let (mut store, instance) = instantiate(&linker, None, GREETER);
    let greet = instance.get_typed_func(&mut store, "greet").unwrap();
    *store.data_mut() = Some(greet);
    assert_eq!(greet.call(&mut store, ()).unwrap_err().trap(), Some(Trap::CannotEnterComponent));
}

#[test]
fn the_hosts_mistakes_are_errors_that_leave_the_instance_usable() {
    let mut linker = linker();
    linker.root().func_wrap("name", |_, ()| Ok(("you",))).unwrap();
    let (mut store, instance) = instantiate(&linker, (), GREETER);
    let (greet, mut results) =
        (instance.get_func(&mut store, "greet").unwrap(), [Val::Bool(false)]);
    assert!(greet.typed::<(), (u32,)>(&store).is_err());
    assert!(greet.call(&mut store, &[Val::U8(1)], &mut results).is_err());
    assert!(greet.call(&mut store, &[], &mut []).is_err());
    let elsewhere = greet.call(Store::new(linker.engine(), ()), &[], &mut results).unwrap_err();
    assert!(matches!(elsewhere.kind(), ErrorKind::WrongStore));
    greet.call(&mut store, &[], &mut results).unwrap();
    assert_eq!(results, [Val::String("hello, you".into())]);
}

#[cfg(feature = "async")]
#[test]
fn an_async_call_waits_through_two_components() {
    let relay = r#"(component $relay (import "f" (func $f (param "n" f32) (result f32)))
        (core func $f (canon lower (func $f)))
        (core module $m (import "" "f" (func $f (param f32) (result f32)))
            (func (export "f") (param f32) (result f32) (f32.add (call $f (local.get 0)) (f32.const 1))))
        (core instance $m (instantiate $m (with "" (instance (export "f" (func $f))))))
        (func (export "f") (param "n" f32) (result f32) (canon lift (core func $m "f"))))"#;
    let text = format!(
        r#"(component (import "f" (func $f (param "n" f32) (result f32))) {relay}
        (instance $a (instantiate $relay (with "f" (func $f))))
        (instance $b (instantiate $relay (with "f" (func $a "f"))))
        (export "f" (func $b "f")))"#
    );
    let mut linker = linker();
    let double = |(n,): (f32,)| async move {
        tokio::task::yield_now().await;
        Ok((n * 2.0,))
    };
    linker.root().func_wrap_async("f", move |_, params| Box::new(double(params))).unwrap();
    let (component, mut store) =
        (Component::new(linker.engine(), text).unwrap(), Store::new(linker.engine(), ()));
    let call = async move {
        let instance = linker.instantiate_async(&mut store, &component).await?;
        instance
            .get_typed_func::<(f32,), (f32,)>(&mut store, "f")?
            .call_async(&mut store, (2.5,))
            .await
    };
    // Spawning needs a future that can change threads.
    assert_eq!(block_on(async { tokio::spawn(call).await }).unwrap().unwrap(), (7.0,));
}

#[cfg(feature = "serialize")]
mod stored {
    use super::*;

    fn load(bytes: &[u8]) -> Result<Component> {
        // SAFETY: Updraft wrote the bytes, and damage is found before any code runs.
        unsafe { Component::deserialize(&Engine::default(), bytes) }
    }

    fn current() -> Vec<u8> {
        Component::new(&Engine::default(), GREETER).unwrap().serialize().unwrap()
    }

    #[test]
    fn a_file_of_each_format_version_opens() {
        let current = current();
        assert!(load(&current).unwrap().has_stored_code());
        let versions = 1..=u64::from_le_bytes(current[16..24].try_into().unwrap());
        let path = |version| {
            format!("{}/wasm-fixtures/stored/component-{version}.cwasm", env!("CARGO_MANIFEST_DIR"))
        };
        for bytes in versions.map(|version| std::fs::read(path(version)).unwrap()).chain([current])
        {
            assert_eq!(greet(&load(&bytes).unwrap(), "you".into(), None).unwrap(), "hello, you");
        }
    }

    #[test]
    fn every_truncation_and_every_changed_byte_is_an_error() {
        let whole = current();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 0x10;
            assert!(load(&whole[..at]).is_err() && load(&changed).is_err(), "at {at}");
        }
    }
}
