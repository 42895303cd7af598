//! Lets `wasm-wave` read and write a [`Val`].

use std::borrow::Cow;

use wasm_wave::wasm::{WasmType, WasmTypeKind as Kind, WasmValue, WasmValueError};

use super::{Type, Val};

type List<'a, T> = Box<dyn Iterator<Item = T> + 'a>;
type Made = Result<Val, WasmValueError>;

impl Val {
    /// Reads a value in WAVE, such as `{name: "a", sizes: [1, 2]}`. A resource has no such form.
    pub fn from_wave(ty: &Type, text: &str) -> crate::Result<Self> {
        Ok(wasm_wave::from_str(ty, text)?)
    }

    /// Writes it in WAVE, unless it holds a resource.
    pub fn to_wave(&self) -> crate::Result<String> {
        if self.holds_resource() {
            return Err(super::error::mismatch("a resource cannot be written as text"));
        }
        Ok(wasm_wave::to_string(self)?)
    }

    fn holds_resource(&self) -> bool {
        match self {
            Self::Resource(_) => true,
            Self::List(values) | Self::Tuple(values) => values.iter().any(Self::holds_resource),
            Self::Record(fields) => fields.iter().any(|(_, value)| value.holds_resource()),
            Self::Variant(_, payload)
            | Self::Option(payload)
            | Self::Result(Ok(payload) | Err(payload)) => {
                payload.as_deref().is_some_and(Self::holds_resource)
            }
            _ => false,
        }
    }
}

/// The kind of a type or of a value, whose cases have the same names.
macro_rules! kind {
    ($of:expr) => {
        kind!($of, Bool S8 U8 S16 U16 S32 U32 S64 U64 Char String List Record Tuple Variant Enum Option Result Flags)
    };
    ($of:expr, $($same:ident)*) => {
        match $of {
            $(Self::$same { .. } => Kind::$same,)*
            Self::Float32 { .. } => Kind::F32,
            Self::Float64 { .. } => Kind::F64,
            _ => Kind::Unsupported,
        }
    };
}

impl Type {
    fn payload(&self, case: usize) -> Option<Self> {
        self.cases()?.all().get(case)?.1.clone()
    }
}

impl WasmType for Type {
    fn kind(&self) -> Kind {
        kind!(self)
    }

    fn list_element_type(&self) -> Option<Self> {
        if let Self::List(element) = self { Some(Self::clone(element)) } else { None }
    }

    fn record_fields(&self) -> List<'_, (Cow<'_, str>, Self)> {
        Box::new(self.fields().iter().map(|field| ((*field.name).into(), field.ty.clone())))
    }

    fn tuple_element_types(&self) -> List<'_, Self> {
        Box::new(self.fields().iter().map(|field| field.ty.clone()))
    }

    fn variant_cases(&self) -> List<'_, (Cow<'_, str>, Option<Self>)> {
        Box::new(
            self.cases()
                .into_iter()
                .flat_map(|cases| cases.iter())
                .map(|(name, ty)| (name.into(), ty.cloned())),
        )
    }

    fn enum_cases(&self) -> List<'_, Cow<'_, str>> {
        Box::new(self.variant_cases().map(|(name, _)| name))
    }

    fn option_some_type(&self) -> Option<Self> {
        self.payload(1)
    }

    fn result_types(&self) -> Option<(Option<Self>, Option<Self>)> {
        Some((self.payload(0), self.payload(1)))
    }

    fn flags_names(&self) -> List<'_, Cow<'_, str>> {
        let names = if let Self::Flags(names) = self { &names[..] } else { &[] };
        Box::new(names.iter().map(Cow::from))
    }
}

macro_rules! scalars {
    ($($case:ident($ty:ty): $make:ident, $unwrap:ident;)*) => {$(
        fn $make(value: $ty) -> Self {
            Self::$case(value)
        }

        fn $unwrap(&self) -> $ty {
            *parts!(self, Self::$case(value) => value)
        }
    )*};
}

/// The trait asks for the parts of a value only by its kind.
macro_rules! parts {
    ($value:expr, $pattern:pat => $parts:expr) => {
        if let $pattern = $value { $parts } else { panic!("the value is of another kind") }
    };
}

/// The parser checks payloads and fields, but leaves the names of some cases to us.
fn checked(value: Val, ty: &Type) -> Made {
    match value.shape(ty) {
        Ok(_) => Ok(value),
        Err(error) => Err(WasmValueError::Other(error.to_string())),
    }
}

fn lend(payload: &Option<Box<Val>>) -> Option<Cow<'_, Val>> {
    payload.as_deref().map(Cow::Borrowed)
}

impl WasmValue for Val {
    type Type = Type;

    fn kind(&self) -> Kind {
        kind!(self)
    }

    scalars! {
        Bool(bool): make_bool, unwrap_bool;
        S8(i8): make_s8, unwrap_s8;
        U8(u8): make_u8, unwrap_u8;
        S16(i16): make_s16, unwrap_s16;
        U16(u16): make_u16, unwrap_u16;
        S32(i32): make_s32, unwrap_s32;
        U32(u32): make_u32, unwrap_u32;
        S64(i64): make_s64, unwrap_s64;
        U64(u64): make_u64, unwrap_u64;
        Float32(f32): make_f32, unwrap_f32;
        Float64(f64): make_f64, unwrap_f64;
        Char(char): make_char, unwrap_char;
    }

    fn make_string(text: Cow<'_, str>) -> Self {
        Self::String(text.into())
    }

    fn make_list(_: &Type, values: impl IntoIterator<Item = Self>) -> Made {
        Ok(Self::List(values.into_iter().collect()))
    }

    fn make_record<'a>(ty: &Type, fields: impl IntoIterator<Item = (&'a str, Self)>) -> Made {
        checked(
            Self::Record(fields.into_iter().map(|(name, value)| (name.into(), value)).collect()),
            ty,
        )
    }

    fn make_tuple(ty: &Type, values: impl IntoIterator<Item = Self>) -> Made {
        checked(Self::Tuple(values.into_iter().collect()), ty)
    }

    fn make_variant(ty: &Type, case: &str, payload: Option<Self>) -> Made {
        checked(Self::Variant(case.into(), payload.map(Box::new)), ty)
    }

    fn make_enum(ty: &Type, case: &str) -> Made {
        checked(Self::Enum(case.into()), ty)
    }

    fn make_option(_: &Type, payload: Option<Self>) -> Made {
        Ok(Self::Option(payload.map(Box::new)))
    }

    fn make_result(ty: &Type, result: Result<Option<Self>, Option<Self>>) -> Made {
        checked(
            Self::Result(result.map(|ok| ok.map(Box::new)).map_err(|err| err.map(Box::new))),
            ty,
        )
    }

    fn make_flags<'a>(ty: &Type, names: impl IntoIterator<Item = &'a str>) -> Made {
        checked(Self::Flags(names.into_iter().map(Into::into).collect()), ty)
    }

    fn unwrap_string(&self) -> Cow<'_, str> {
        parts!(self, Self::String(text) => text.into())
    }

    fn unwrap_list(&self) -> List<'_, Cow<'_, Self>> {
        parts!(self, Self::List(values) | Self::Tuple(values) => Box::new(values.iter().map(Cow::Borrowed)))
    }

    fn unwrap_tuple(&self) -> List<'_, Cow<'_, Self>> {
        self.unwrap_list()
    }

    fn unwrap_record(&self) -> List<'_, (Cow<'_, str>, Cow<'_, Self>)> {
        let fields = parts!(self, Self::Record(fields) => fields);
        Box::new(fields.iter().map(|(name, value)| (name.into(), Cow::Borrowed(value))))
    }

    fn unwrap_variant(&self) -> (Cow<'_, str>, Option<Cow<'_, Self>>) {
        parts!(self, Self::Variant(case, payload) => (case.into(), lend(payload)))
    }

    fn unwrap_enum(&self) -> Cow<'_, str> {
        parts!(self, Self::Enum(case) => case.into())
    }

    fn unwrap_option(&self) -> Option<Cow<'_, Self>> {
        parts!(self, Self::Option(payload) => lend(payload))
    }

    fn unwrap_result(&self) -> Result<Option<Cow<'_, Self>>, Option<Cow<'_, Self>>> {
        parts!(self, Self::Result(result) => result.as_ref().map(lend).map_err(lend))
    }

    fn unwrap_flags(&self) -> List<'_, Cow<'_, str>> {
        parts!(self, Self::Flags(names) => Box::new(names.iter().map(Cow::from)))
    }
}
