//! Types. One from a module keeps the engine's own, which may say more than `wasm.h` can.

use std::marker::PhantomData;
use std::mem;

use updraft::{
    Engine, GlobalType, HeapType, MemoryType, Mutability, RefType, Result, TableType, ValType, bail,
};

use crate::vector::{Bytes, Pointers};

/// The numbers of `wasm_valkind_t`.
pub mod kind {
    pub const I32: u8 = 0;
    pub const I64: u8 = 1;
    pub const F32: u8 = 2;
    pub const F64: u8 = 3;
    pub const V128: u8 = 4;
    pub const EXTERNREF: u8 = 128;
    pub const FUNCREF: u8 = 129;
}

/// Every reference but a function's is opaque, as an `externref` is.
pub fn kind_of(ty: &ValType) -> u8 {
    match ty {
        ValType::I32 => kind::I32,
        ValType::I64 => kind::I64,
        ValType::F32 => kind::F32,
        ValType::F64 => kind::F64,
        ValType::Ref(ty) if ty.heap_type().top() == HeapType::Func => kind::FUNCREF,
        ValType::Ref(_) => kind::EXTERNREF,
        _ => kind::V128,
    }
}

/// The kinds of objects and of types. `Any` stands for `wasm_ref_t` and `wasm_externtype_t`.
pub mod of {
    macro_rules! markers {
        ($($name:ident)*) => {$(
            #[derive(Clone)]
            pub enum $name {}
        )*};
    }
    markers!(Any Extern Func Global Table Memory Instance Module Trap Foreign);
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Limits {
    min: u32,
    max: u32,
}

impl Limits {
    fn new(minimum: u64, maximum: Option<u64>) -> Self {
        let narrow = |number: u64| number.try_into().unwrap_or(u32::MAX);
        Self { min: narrow(minimum), max: maximum.map_or(u32::MAX, narrow) }
    }

    fn maximum(self) -> Option<u32> {
        Some(self.max).filter(|&max| max != u32::MAX)
    }
}

/// In the order of `wasm_externkind_t`.
#[derive(Clone)]
pub enum Description {
    Func { params: Pointers<ValType>, results: Pointers<ValType>, exact: Option<updraft::FuncType> },
    Global(GlobalType),
    Table { exact: TableType, element: ValType, limits: Limits },
    Memory { exact: MemoryType, limits: Limits },
    Tag,
}

/// The type of an item of kind `K`. All kinds have one layout, so a cast is of the pointer.
#[derive(Clone)]
#[repr(transparent)]
pub struct Type<K>(pub Description, PhantomData<K>);

impl<K> Type<K> {
    fn boxed(description: Description) -> Box<Self> {
        Box::new(Self(description, PhantomData))
    }

    pub fn of(ty: updraft::ExternType) -> Result<Box<Self>> {
        use updraft::ExternType as Exact;
        Ok(Self::boxed(match ty {
            Exact::Func(ty) => {
                let (params, results) =
                    (Pointers::boxing(ty.params())?, Pointers::boxing(ty.results())?);
                Description::Func { params, results, exact: Some(ty) }
            }
            Exact::Global(ty) => Description::Global(ty),
            Exact::Table(exact) => {
                let (element, limits) = (
                    ValType::Ref(exact.element().clone()),
                    Limits::new(exact.minimum(), exact.maximum()),
                );
                Description::Table { exact, element, limits }
            }
            Exact::Memory(exact) => {
                Description::Memory { limits: Limits::new(exact.minimum(), exact.maximum()), exact }
            }
            _ => Description::Tag,
        }))
    }

    pub fn kind(&self) -> u8 {
        match self.0 {
            Description::Func { .. } => 0,
            Description::Global(_) => 1,
            Description::Table { .. } => 2,
            Description::Memory { .. } => 3,
            Description::Tag => 4,
        }
    }
}

/// The parts of an object or a type, which C may have cast from another kind.
macro_rules! parts {
    ($whole:expr, $pattern:pat => $parts:expr) => {
        match $whole {
            $pattern => $parts,
            _ => updraft::bail!("the object is of another kind"),
        }
    };
}
pub(crate) use parts;

impl Type<of::Func> {
    pub fn exact(&self, engine: &Engine) -> Result<updraft::FuncType> {
        Ok(
            match parts!(&self.0, Description::Func { params, results, exact } => (params, results, exact))
            {
                (.., Some(exact)) if exact.is_of(engine) => exact.clone(),
                (params, results, _) => updraft::FuncType::new(
                    engine,
                    params.all()?.into_iter().cloned(),
                    results.all()?.into_iter().cloned(),
                ),
            },
        )
    }
}

#[derive(Clone)]
pub struct Import {
    pub module: Bytes,
    pub name: Bytes,
    pub ty: Box<Type<of::Any>>,
}

#[derive(Clone)]
pub struct Export {
    pub name: Bytes,
    pub ty: Box<Type<of::Any>>,
}

macro_rules! types {
    ($($name:ident: $ty:ty,)*) => {$(
        opaque!($ty => [wasm_ $name],);
        vectors!($name: Option<Box<$ty>>,);
        exports! {
            fn [wasm_ $name _copy](ty: &$ty) -> Box<$ty> {
                Ok(Box::new(ty.clone()))
            }
        }
    )*};
}

types! {
    valtype: ValType,
    functype: Type<of::Func>,
    globaltype: Type<of::Global>,
    tabletype: Type<of::Table>,
    memorytype: Type<of::Memory>,
    externtype: Type<of::Any>,
    importtype: Import,
    exporttype: Export,
}

macro_rules! casts {
    ($($name:ident: $kind:ident,)*) => {
        casts!(@as *mut, [], $($name: $kind,)*);
        casts!(@as *const, [_const], $($name: $kind,)*);
    };
    (@as *$how:tt, $suffix:tt, $($name:ident: $kind:ident,)*) => {
        $(casts!(@one *$how, $suffix, $name, $kind);)*
    };
    (@one *$how:tt, [$($suffix:tt)?], $name:ident, $kind:ident) => {
        exports! {
            fn [wasm_ $name _as_externtype $($suffix)?](ty: *$how Type<of::$kind>) -> *$how Type<of::Any> {
                Ok(ty.cast())
            }

            fn [wasm_externtype_as_ $name $($suffix)?](ty: *$how Type<of::Any>) -> *$how Type<of::$kind> {
                // SAFETY: C's promise.
                let fits = matches!(unsafe { ty.as_ref() }, Some(Type(Description::$kind { .. }, _)));
                Ok(if fits { ty.cast() } else { std::ptr::null_mut() })
            }
        }
    };
}

casts! {
    functype: Func,
    globaltype: Global,
    tabletype: Table,
    memorytype: Memory,
}

exports! {
    fn [wasm_valtype_new](kind: u8) -> Box<ValType> {
        Ok(Box::new(match kind {
            kind::I32 => ValType::I32,
            kind::I64 => ValType::I64,
            kind::F32 => ValType::F32,
            kind::F64 => ValType::F64,
            kind::V128 => ValType::V128,
            kind::EXTERNREF => ValType::Ref(RefType::EXTERNREF),
            kind::FUNCREF => ValType::Ref(RefType::FUNCREF),
            _ => bail!("{kind} is no kind of value"),
        }))
    }

    fn [wasm_valtype_kind](ty: &ValType) -> u8 {
        Ok(kind_of(ty))
    }

    fn [wasm_functype_new](params: &mut Pointers<ValType>, results: &mut Pointers<ValType>) -> Box<Type<of::Func>> {
        Ok(Type::boxed(Description::Func { params: mem::take(params), results: mem::take(results), exact: None }))
    }

    fn [wasm_functype_params](ty: &Type<of::Func>) -> *const Pointers<ValType> {
        Ok(parts!(&ty.0, Description::Func { params, .. } => params))
    }

    fn [wasm_functype_results](ty: &Type<of::Func>) -> *const Pointers<ValType> {
        Ok(parts!(&ty.0, Description::Func { results, .. } => results))
    }

    fn [wasm_globaltype_new](content: Box<ValType>, mutability: u8) -> Box<Type<of::Global>> {
        let mutability = if mutability == 0 { Mutability::Const } else { Mutability::Var };
        Type::of(updraft::ExternType::Global(GlobalType::new(*content, mutability)))
    }

    fn [wasm_globaltype_content](ty: &Type<of::Global>) -> *const ValType {
        Ok(parts!(&ty.0, Description::Global(global) => global.content()))
    }

    fn [wasm_globaltype_mutability](ty: &Type<of::Global>) -> u8 {
        Ok(parts!(&ty.0, Description::Global(global) => global.mutability() == Mutability::Var).into())
    }

    fn [wasm_tabletype_new](element: Box<ValType>, limits: &Limits) -> Box<Type<of::Table>> {
        let ValType::Ref(element) = *element else { bail!("a table holds references, and {element} is none") };
        Type::of(updraft::ExternType::Table(TableType::new(element, limits.min, limits.maximum())))
    }

    fn [wasm_tabletype_element](ty: &Type<of::Table>) -> *const ValType {
        Ok(parts!(&ty.0, Description::Table { element, .. } => element))
    }

    fn [wasm_tabletype_limits](ty: &Type<of::Table>) -> *const Limits {
        Ok(parts!(&ty.0, Description::Table { limits, .. } => limits))
    }

    fn [wasm_memorytype_new](limits: &Limits) -> Box<Type<of::Memory>> {
        Type::of(updraft::ExternType::Memory(MemoryType::new(limits.min, limits.maximum())))
    }

    fn [wasm_memorytype_limits](ty: &Type<of::Memory>) -> *const Limits {
        Ok(parts!(&ty.0, Description::Memory { limits, .. } => limits))
    }

    fn [wasm_externtype_kind](ty: &Type<of::Any>) -> u8 {
        Ok(ty.kind())
    }

    fn [wasm_importtype_new](module: &mut Bytes, name: &mut Bytes, ty: Box<Type<of::Any>>) -> Box<Import> {
        Ok(Box::new(Import { module: mem::take(module), name: mem::take(name), ty }))
    }

    fn [wasm_importtype_module](import: &Import) -> *const Bytes {
        Ok(&import.module)
    }

    fn [wasm_importtype_name](import: &Import) -> *const Bytes {
        Ok(&import.name)
    }

    fn [wasm_importtype_type](import: &Import) -> *const Type<of::Any> {
        Ok(&*import.ty)
    }

    fn [wasm_exporttype_new](name: &mut Bytes, ty: Box<Type<of::Any>>) -> Box<Export> {
        Ok(Box::new(Export { name: mem::take(name), ty }))
    }

    fn [wasm_exporttype_name](ty: &Export) -> *const Bytes {
        Ok(&ty.name)
    }

    fn [wasm_exporttype_type](ty: &Export) -> *const Type<of::Any> {
        Ok(&*ty.ty)
    }
}
