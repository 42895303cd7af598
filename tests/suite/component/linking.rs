//! Which definition an import gets, and what is said when it gets none.

use updraft::Module;
use updraft::component::{Resource, ResourceAny, ResourceType};

use super::*;

fn link_error(linker: &Linker<()>, imports: &str) -> Option<String> {
    let component = Component::new(linker.engine(), format!("(component {imports})")).unwrap();
    linker.instantiate_pre(&component).err().map(|error| error.to_string())
}

#[test]
fn a_compatible_version_links_and_anything_else_is_named() {
    let mut linker = linker();
    linker.instance("a:b/c@0.2.5").unwrap().func_wrap("f", |_, (n,): (u8,)| Ok((n,))).unwrap();
    let import = |version, name, ty| {
        link_error(
            &linker,
            &format!(
                r#"(import "a:b/c@{version}" (instance (export "{name}" (func (param "n" {ty}) (result u8)))))"#
            ),
        )
    };
    assert_eq!([import("0.2.0", "f", "u8"), import("0.2.9", "f", "u8")], [None, None]);
    assert_eq!(import("0.3.0", "f", "u8").unwrap(), "the import `a:b/c@0.3.0` is missing");
    assert_eq!(import("0.2.1", "g", "u8").unwrap(), "the import `a:b/c@0.2.1#g` is missing");
    assert!(
        import("0.2.1", "f", "s8")
            .unwrap()
            .contains("`a:b/c@0.2.1#f` has the type func(n: s8) -> u8")
    );
    assert!(linker.instance("a:b/c@0.2.5").unwrap().func_wrap("f", |_, ()| Ok(())).is_err());
}

#[test]
fn an_imported_module_is_checked_and_instantiated() {
    let mut linker = linker();
    let module =
        Module::new(linker.engine(), r#"(func (export "f") (result i32) (i32.const 7))"#).unwrap();
    linker.root().module("m", &module).unwrap();
    assert!(
        link_error(&linker, r#"(import "m" (core module (export "f" (func))))"#)
            .unwrap()
            .contains("no export")
    );
    let text = r#"(component (import "m" (core module $m (export "f" (func (result i32)))))
        (core instance $m (instantiate $m)) (func (export "f") (result u8) (canon lift (core func $m "f"))))"#;
    let (mut store, instance) = instantiate(&linker, (), text);
    assert_eq!(
        instance
            .get_typed_func::<(), (u8,)>(&mut store, "f")
            .unwrap()
            .call(&mut store, ())
            .unwrap(),
        (7,)
    );
}

#[test]
fn a_hosts_resource_is_destroyed_once_by_whoever_owns_it() {
    struct File;
    let mut linker = linker::<Vec<u32>>();
    let note = |mut store: updraft::StoreContextMut<'_, Vec<u32>>, rep| {
        store.data_mut().push(rep);
        Ok(())
    };
    linker.root().resource("file", ResourceType::host::<File>(), note).unwrap();
    let text = r#"(component (import "file" (type $file (sub resource)))
        (core func $drop (canon resource.drop $file))
        (core module $m (func (export "same") (param i32) (result i32) (local.get 0)) (func (export "keep") (param i32)))
        (core instance $m (instantiate $m))
        (func (export "close") (param "f" (own $file)) (canon lift (core func $drop)))
        (func (export "look") (param "f" (borrow $file)) (canon lift (core func $drop)))
        (func (export "keep") (param "f" (borrow $file)) (canon lift (core func $m "keep")))
        (func (export "same") (param "f" (own $file)) (result (own $file)) (canon lift (core func $m "same"))))"#;
    let (mut store, instance) = instantiate(&linker, Vec::new(), text);
    let [close, look, keep] = ["close", "look", "keep"]
        .map(|name| instance.get_typed_func::<(Resource<File>,), ()>(&mut store, name).unwrap());
    let same =
        instance.get_typed_func::<(Resource<File>,), (ResourceAny,)>(&mut store, "same").unwrap();

    close.call(&mut store, (Resource::new_own(1),)).unwrap();
    look.call(&mut store, (Resource::new_borrow(2),)).unwrap();
    let (returned,) = same.call(&mut store, (Resource::new_own(3),)).unwrap();
    returned.resource_drop(&mut store).unwrap();
    assert!(returned.resource_drop(&mut store).is_err());
    assert_eq!(store.data(), &[1, 3]);
    let kept = keep.call(&mut store, (Resource::new_borrow(4),)).unwrap_err();
    assert_eq!(kept.trap(), Some(updraft::Trap::InvalidHandle));
}

#[test]
fn a_host_finds_exported_modules_and_resource_types_and_converts_handles() {
    struct File;
    let mut linker = linker::<Vec<u32>>();
    let note = |mut store: updraft::StoreContextMut<'_, Vec<u32>>, rep| {
        store.data_mut().push(rep);
        Ok(())
    };
    linker.root().resource("file", ResourceType::host::<File>(), note).unwrap();
    linker.root().resource("other", ResourceType::host_dynamic(7), note).unwrap();
    let text = r#"(component (import "file" (type $file (sub resource))) (import "other" (type $other (sub resource)))
        (core module $m (func (export "f"))) (export "m" (core module $m))
        (export "same-file" (type $file)) (export "same-other" (type $other)))"#;
    let (mut store, instance) = instantiate(&linker, Vec::new(), text);
    assert_eq!(instance.get_module(&mut store, "m").unwrap().exports().count(), 1);
    assert!(instance.get_module(&mut store, "same-file").is_none());
    assert_eq!(instance.get_resource(&mut store, "same-file"), Some(ResourceType::host::<File>()));
    assert_eq!(
        instance.get_resource(&mut store, "same-other"),
        Some(ResourceType::host_dynamic(7))
    );
    assert_ne!(ResourceType::host_dynamic(7), ResourceType::host_dynamic(8));

    let any = ResourceAny::try_from_resource(Resource::<File>::new_own(5), &mut store).unwrap();
    assert!(any.try_into_resource::<u8>(&mut store).is_err());
    assert_eq!(any.try_into_resource::<File>(&mut store).unwrap().rep(), 5);
    assert!(ResourceAny::try_from_resource(Resource::<File>::new_borrow(5), &mut store).is_err());
    #[cfg(feature = "async")]
    {
        let any = ResourceAny::new_own(&mut store, ResourceType::host_dynamic(7), 9).unwrap();
        block_on(any.resource_drop_async(&mut store)).unwrap();
        assert_eq!(store.data(), &[9]);
    }
}
