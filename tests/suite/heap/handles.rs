//! The host holds, inspects and creates heap values.

use std::panic::{AssertUnwindSafe, catch_unwind};

use updraft::{
    AnyRef, ArrayRef, ArrayType, ErrorKind, FieldType, Mutability, StorageType, StructRef,
    StructType, Val, ValType,
};

use super::*;

fn variable(ty: impl Into<StorageType>) -> FieldType {
    FieldType::new(Mutability::Var, ty.into())
}

fn any(reference: impl Into<AnyRef>) -> Val {
    Val::AnyRef(Some(reference.into()))
}

#[test]
fn host_data_lives_exactly_as_long_as_its_handles() {
    let (mut store, census) = (stressed_store(), Census::default());
    let mut kept = Vec::new();
    for number in 0..20_u32 {
        census.add(&mut store);
        kept.push(ExternRef::new(&mut store, number).unwrap());
    }
    let held = census.add(&mut store).clone();
    store.gc();
    assert_eq!(census.alive(), 1);
    for (number, reference) in (0_u32..).zip(&kept) {
        *reference.data_mut(&mut store).unwrap().downcast_mut::<u32>().unwrap() += 100;
        assert_eq!(reference.data(&store).unwrap().downcast_ref(), Some(&(number + 100)));
    }
    drop(store);
    assert_eq!(census.alive(), 0);
    drop(held);
}

#[test]
fn host_data_is_freed_without_being_asked() {
    let (mut store, census) = (store(&Config::new()), Census::default());
    (0..100_000).for_each(|_| drop(census.add(&mut store)));
    assert!(census.alive() < 40_000, "{}", census.alive());
}

#[test]
fn a_destructor_that_panics_leaves_the_heap_in_order() {
    struct Explosive;
    impl Drop for Explosive {
        fn drop(&mut self) {
            panic!("a destructor's panic");
        }
    }
    let mut store = stressed_store();
    let kept = ExternRef::new(&mut store, 5).unwrap();
    ExternRef::new(&mut store, Explosive).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| store.gc())).is_err());
    store.gc();
    assert_eq!(kept.data(&store).unwrap().downcast_ref(), Some(&5));
}

#[test]
fn a_struct_keeps_a_field_of_every_type_through_collections() {
    let mut store = stressed_store();
    let engine = store.engine().clone();
    let inner = StructRef::new(&mut store, &StructType::new(&engine, []), &[]).unwrap();
    let values = [ValType::V128, ValType::F32, ValType::ANYREF, ValType::I64].map(variable);
    let fields = [StorageType::I8, StorageType::I16].map(variable).into_iter().chain(values);
    let values = [
        Val::I32(-1),
        Val::I32(0x1_8001),
        Val::V128(u128::MAX - 2),
        Val::from(1.5_f32),
        any(inner.clone()),
        Val::I64(-7),
    ];
    let outer = StructRef::new(&mut store, &StructType::new(&engine, fields), &values).unwrap();
    store.gc();
    let mut field = |index| outer.field(&mut store, index).unwrap();
    assert_eq!((field(0).i32(), field(1).i32()), (Some(0xff), Some(0x8001)));
    assert_eq!((field(2).v128(), field(3).f32()), (Some(u128::MAX - 2), Some(1.5)));
    assert_eq!(field(5).i64(), Some(-7));
    let Val::AnyRef(Some(found)) = field(4) else { panic!() };
    assert!(found.ref_eq(&store, &inner.into()));
    assert!(!found.ref_eq(&store, &outer.into()));
}

#[test]
fn a_guest_and_the_host_use_each_others_objects() {
    let wat = r#"(module
      (type $point (struct (field (mut i32))))
      (type $points (array (mut anyref)))
      (func (export "sum") (param anyref) (result i32) (local $points (ref $points))
        (local.set $points (ref.cast (ref $points) (local.get 0)))
        (i32.add
          (struct.get $point 0 (ref.cast (ref $point) (array.get $points (local.get $points) (i32.const 0))))
          (i31.get_s (ref.cast i31ref (array.get $points (local.get $points) (i32.const 1))))))
      (func (export "point") (result anyref) (struct.new $point (i32.const 1))))"#;
    let mut store = stressed_store();
    let instance = instantiate(&mut store, wat, &[]);
    let point: Option<AnyRef> = call(&mut store, instance, "point", ()).unwrap();
    let point = point.unwrap().as_struct(&store).unwrap();
    assert_eq!(*point.ty(), StructType::new(store.engine(), [variable(ValType::I32)]));

    let ty = ArrayType::new(store.engine(), variable(ValType::ANYREF));
    let points = ArrayRef::new_fixed(&mut store, &ty, &[any(point.clone()), Val::AnyRef(None)]);
    let (points, small) = (points.unwrap(), AnyRef::from_i31(&mut store, -8));
    points.set(&mut store, 1, any(small)).unwrap();
    point.set_field(&mut store, 0, Val::I32(50)).unwrap();
    assert_eq!(call::<_, i32>(&mut store, instance, "sum", AnyRef::from(points)).unwrap(), 42);
}

#[test]
fn misuse_is_an_error_and_changes_nothing() {
    let (mut store, mut other) = (stressed_store(), stressed_store());
    let fields = [FieldType::new(Mutability::Const, StorageType::I8), variable(ValType::ANYREF)];
    let ty = StructType::new(store.engine(), fields);
    let object = StructRef::new(&mut store, &ty, &[Val::I32(1), Val::AnyRef(None)]).unwrap();
    let bytes = ArrayType::new(store.engine(), variable(StorageType::I8));
    let array = ArrayRef::new(&mut store, &bytes, &Val::I32(2), 2).unwrap();
    let foreign = any(AnyRef::from_i31(&mut other, 0));

    for outcome in [
        StructRef::new(&mut store, &ty, &[Val::I32(1)]).map(drop),
        StructRef::new(&mut store, &ty, &[Val::I32(1), Val::I64(8)]).map(drop),
        ArrayRef::new(&mut store, &bytes, &Val::I64(0), 0).map(drop),
        object.set_field(&mut store, 0, Val::I32(2)),
        object.set_field(&mut store, 1, Val::ExternRef(None)),
    ] {
        assert!(matches!(outcome.unwrap_err().kind(), ErrorKind::TypeMismatch(_)));
    }
    for outcome in
        [object.field(&mut store, 2), array.get(&mut store, 2), array.get(&mut store, !0)]
    {
        assert!(matches!(outcome.unwrap_err().kind(), ErrorKind::OutOfBounds));
    }
    for outcome in [object.set_field(&mut store, 1, foreign), array.set(&mut other, 0, Val::I32(0))]
    {
        assert!(matches!(outcome.unwrap_err().kind(), ErrorKind::WrongStore));
    }
    let outcome = ArrayRef::new(&mut other, &bytes, &Val::I32(0), 1);
    assert!(matches!(outcome.unwrap_err().kind(), ErrorKind::WrongEngine));

    store.gc();
    assert_eq!(object.field(&mut store, 0).unwrap().i32(), Some(1));
    assert_eq!(array.get(&mut store, 0).unwrap().i32(), Some(2));
}
