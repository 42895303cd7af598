//! Rust types that stand for a component's.

use super::*;

/// A Rust type that can stand for a type of the component model.
///
/// | Rust | WIT |
/// |---|---|
/// | `bool`, `char`, the integers to 64 bits, `f32`, `f64` | the same |
/// | `String`, `&str` | `string` |
/// | `Vec<T>`, `&[T]` | `list<T>` |
/// | tuples, `Option<T>`, `Result<T, E>` | the same, with `()` for no payload |
/// | [`Resource<T>`](crate::component::Resource), [`ResourceAny`](crate::component::ResourceAny) | `own` and `borrow` |
/// | what [`bindgen!`](crate::component::bindgen) defines | records, variants, enums and flags |
pub trait ComponentType {
    #[doc(hidden)]
    fn matches(ty: &Type) -> bool;
}

/// A [`ComponentType`] that a guest can give to the host.
pub trait Lift: ComponentType + Sized {
    #[doc(hidden)]
    fn lift(cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<Self>;

    #[doc(hidden)]
    fn lift_list(cx: &mut Context<'_>, ty: &Type, elements: Elements) -> Result<Vec<Self>> {
        let mut list = Vec::with_capacity(elements.indices.len());
        for at in elements {
            list.push(Self::lift(cx, ty, at)?);
        }
        Ok(list)
    }
}

/// A [`ComponentType`] that the host can give to a guest.
pub trait Lower: ComponentType {
    #[doc(hidden)]
    fn lower(&self, cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<()>;

    #[doc(hidden)]
    fn lower_list(list: &[Self], cx: &mut Context<'_>, ty: &Type, room: Elements) -> Result<()>
    where
        Self: Sized,
    {
        list.iter().zip(room).try_for_each(|(value, at)| value.lower(cx, ty, at))
    }
}

/// A tuple, which stands for a function's parameters or its results.
pub trait ComponentNamedList: ComponentType {}

/// A name, and the test of the type that goes with it.
type Member = (&'static str, fn(&Type) -> bool);

/// Whether a record has just these fields.
pub fn matches_fields(ty: &Type, members: &[Member]) -> bool {
    let mut pairs = ty.fields().iter().zip(members);
    matches!(ty, Type::Record(_))
        && ty.fields().len() == members.len()
        && pairs.all(|(field, (name, matches))| *field.name == **name && matches(&field.ty))
}

/// Whether a variant or an enum has just these cases.
pub fn matches_cases(ty: &Type, members: &[Member]) -> bool {
    let (Type::Variant(cases) | Type::Enum(cases)) = ty else { return false };
    let mut pairs = cases.iter().zip(members).enumerate();
    cases.all().len() == members.len()
        && pairs.all(|(case, ((found, _), (name, matches)))| {
            found == *name && matches(cases.payload(case))
        })
}

macro_rules! numbers {
    ($($rust:ident: $ty:ident, $bits:ident, $to_bits:expr, $from_bits:expr;)*) => {$(
        impl ComponentType for $rust {
            fn matches(ty: &Type) -> bool {
                matches!(ty, Type::$ty)
            }
        }

        impl Lift for $rust {
            #[inline]
            fn lift(cx: &mut Context<'_>, _: &Type, at: Place) -> Result<Self> {
                Ok($from_bits(cx.read(at, size_of::<Self>() as u32)? as $bits))
            }

            fn lift_list(cx: &mut Context<'_>, _: &Type, elements: Elements) -> Result<Vec<Self>> {
                let bytes = cx.bytes(elements.start, elements.byte_length())?;
                Ok(bytes.as_chunks().0.iter().map(|&bytes| Self::from_le_bytes(bytes)).collect())
            }
        }

        impl Lower for $rust {
            #[inline]
            fn lower(&self, cx: &mut Context<'_>, _: &Type, at: Place) -> Result<()> {
                cx.write(at, size_of::<Self>() as u32, $to_bits(*self) as u64)
            }

            fn lower_list(list: &[Self], cx: &mut Context<'_>, _: &Type, room: Elements) -> Result<()> {
                let room = cx.bytes(room.start, room.byte_length())?.as_chunks_mut().0;
                room.iter_mut().zip(list).for_each(|(to, value)| *to = value.to_le_bytes());
                Ok(())
            }
        }
    )*};
}

numbers! {
    i8: S8, i8, i64::from, i8::from;
    u8: U8, u8, u64::from, u8::from;
    i16: S16, i16, i64::from, i16::from;
    u16: U16, u16, u64::from, u16::from;
    i32: S32, i32, i64::from, i32::from;
    u32: U32, u32, u64::from, u32::from;
    i64: S64, i64, i64::from, i64::from;
    u64: U64, u64, u64::from, u64::from;
    f32: Float32, u32, f32::to_bits, f32::from_bits;
    f64: Float64, u64, f64::to_bits, f64::from_bits;
}

impl ComponentType for bool {
    fn matches(ty: &Type) -> bool {
        matches!(ty, Type::Bool)
    }
}

impl Lift for bool {
    #[inline]
    fn lift(cx: &mut Context<'_>, _: &Type, at: Place) -> Result<Self> {
        Ok(cx.read(at, 1)? != 0)
    }
}

impl Lower for bool {
    #[inline]
    fn lower(&self, cx: &mut Context<'_>, _: &Type, at: Place) -> Result<()> {
        cx.write(at, 1, (*self).into())
    }
}

impl ComponentType for char {
    fn matches(ty: &Type) -> bool {
        matches!(ty, Type::Char)
    }
}

impl Lift for char {
    fn lift(cx: &mut Context<'_>, _: &Type, at: Place) -> Result<Self> {
        let bits = cx.read(at, 4)? as u32;
        let invalid =
            || trap(Trap::InvalidValue, format_args!("invalid `char` bit pattern {bits:#x}"));
        Self::from_u32(bits).ok_or_else(invalid)
    }
}

impl Lower for char {
    fn lower(&self, cx: &mut Context<'_>, _: &Type, at: Place) -> Result<()> {
        cx.write(at, 4, (*self).into())
    }
}

impl ComponentType for str {
    fn matches(ty: &Type) -> bool {
        matches!(ty, Type::String)
    }
}

impl Lower for str {
    fn lower(&self, cx: &mut Context<'_>, _: &Type, at: Place) -> Result<()> {
        cx.lower_string(at, self)
    }
}

impl Lift for String {
    fn lift(cx: &mut Context<'_>, _: &Type, at: Place) -> Result<Self> {
        cx.lift_string(at)
    }
}

fn element_of(list: &Type) -> &Type {
    let Type::List(element) = list else { unreachable!("the type was checked") };
    element
}

impl<T: ComponentType> ComponentType for [T] {
    fn matches(ty: &Type) -> bool {
        matches!(ty, Type::List(element) if T::matches(element))
    }
}

impl<T: Lower> Lower for [T] {
    fn lower(&self, cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<()> {
        let room = cx.write_list(element_of(ty), at, self.len())?;
        T::lower_list(self, cx, element_of(ty), room)
    }
}

impl<T: Lift> Lift for Vec<T> {
    fn lift(cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<Self> {
        let elements = cx.read_list(element_of(ty), at)?;
        cx.reserve(elements.indices.len().saturating_mul(size_of::<T>().max(1)))?;
        T::lift_list(cx, element_of(ty), elements)
    }
}

/// Types that are lowered as what they point at.
macro_rules! pointers {
    ($([$($generic:tt)*] $pointer:ty => $target:ty;)*) => {$(
        impl<$($generic)*> ComponentType for $pointer where $target: ComponentType {
            fn matches(ty: &Type) -> bool {
                <$target as ComponentType>::matches(ty)
            }
        }

        impl<$($generic)*> Lower for $pointer where $target: Lower {
            #[inline]
            fn lower(&self, cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<()> {
                <$target>::lower(self, cx, ty, at)
            }
        }
    )*};
}

pointers! {
    [] String => str;
    [T] Vec<T> => [T];
    [T: ?Sized] &T => T;
}

impl<T: ComponentType> ComponentType for Option<T> {
    fn matches(ty: &Type) -> bool {
        matches!(ty, Type::Option(cases) if T::matches(cases.payload(1)))
    }
}

impl<T: Lift> Lift for Option<T> {
    fn lift(cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<Self> {
        (cx.read_case(ty, at)? == 1).then(|| cx.lift_payload(ty, at, 1)).transpose()
    }
}

impl<T: Lower> Lower for Option<T> {
    fn lower(&self, cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<()> {
        match self {
            None => cx.write_case(ty, at, 0),
            Some(value) => cx.lower_case(ty, at, 1, value),
        }
    }
}

impl<T: ComponentType, E: ComponentType> ComponentType for Result<T, E> {
    fn matches(ty: &Type) -> bool {
        matches!(ty, Type::Result(cases) if T::matches(cases.payload(0)) && E::matches(cases.payload(1)))
    }
}

impl<T: Lift, E: Lift> Lift for Result<T, E> {
    fn lift(cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<Self> {
        match cx.read_case(ty, at)? {
            0 => cx.lift_payload(ty, at, 0).map(Ok),
            _ => cx.lift_payload(ty, at, 1).map(Err),
        }
    }
}

impl<T: Lower, E: Lower> Lower for Result<T, E> {
    fn lower(&self, cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<()> {
        match self {
            Ok(value) => cx.lower_case(ty, at, 0, value),
            Err(error) => cx.lower_case(ty, at, 1, error),
        }
    }
}

/// Implements the traits for the tuple of the types in brackets, and for each longer one.
macro_rules! tuples {
    ([$($index:tt $T:ident)*] $($next_index:tt $Next:ident $($rest:tt)*)?) => {
        impl<$($T: ComponentType),*> ComponentNamedList for ($($T,)*) {}

        impl<$($T: ComponentType),*> ComponentType for ($($T,)*) {
            fn matches(ty: &Type) -> bool {
                let tests: &[fn(&Type) -> bool] = &[$($T::matches),*];
                matches!(ty, Type::Tuple(fields) if fields.all().len() == tests.len())
                    && ty.fields().iter().zip(tests).all(|(field, matches)| matches(&field.ty))
            }
        }

        #[allow(unused_variables)]
        impl<$($T: Lift),*> Lift for ($($T,)*) {
            #[inline]
            fn lift(cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<Self> {
                Ok(($(cx.lift_field(ty, at, $index)?,)*))
            }
        }

        #[allow(unused_variables)]
        impl<$($T: Lower),*> Lower for ($($T,)*) {
            #[inline]
            fn lower(&self, cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<()> {
                $(cx.lower_field(ty, at, $index, &self.$index)?;)*
                Ok(())
            }
        }

        tuples!(@longer [$($index $T)*] $($next_index $Next $($rest)*)?);
    };
    (@longer [$($done:tt)*]) => {};
    (@longer [$($done:tt)*] $index:tt $T:ident $($rest:tt)*) => {
        tuples!([$($done)* $index $T] $($rest)*);
    };
}

tuples!([] 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L 12 M 13 N 14 O 15 P 16 Q 17 R 18 S 19 T);
