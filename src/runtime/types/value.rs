//! The types of values and fields, and subtyping among them.

use std::fmt;

use super::{ArrayType, DefinedType, FuncType, StructType};
use crate::vm::{Storage, ValueKind};

/// The type of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValType {
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// A 32-bit float.
    F32,
    /// A 64-bit float.
    F64,
    /// A 128-bit vector.
    V128,
    /// A reference.
    Ref(RefType),
}

impl ValType {
    /// `funcref`
    pub const FUNCREF: Self = Self::Ref(RefType::FUNCREF);
    /// `externref`
    pub const EXTERNREF: Self = Self::Ref(RefType::EXTERNREF);
    /// `anyref`
    pub const ANYREF: Self = Self::Ref(RefType::ANYREF);
    /// `exnref`
    pub const EXNREF: Self = Self::Ref(RefType::EXNREF);

    /// The reference type, if this is one.
    pub fn as_ref(&self) -> Option<&RefType> {
        match self {
            Self::Ref(reference) => Some(reference),
            _ => None,
        }
    }

    /// Whether this type is `other` or a subtype of it.
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Ref(this), Self::Ref(other)) => this.matches(other),
            _ => self == other,
        }
    }

    pub(crate) fn kind(&self) -> ValueKind {
        match self {
            Self::I32 => ValueKind::I32,
            Self::I64 => ValueKind::I64,
            Self::F32 => ValueKind::F32,
            Self::F64 => ValueKind::F64,
            Self::V128 => ValueKind::V128,
            Self::Ref(reference) => reference.kind(),
        }
    }

    /// The function, struct or array type that this one refers to.
    pub(crate) fn defined(&self) -> Option<&DefinedType> {
        self.as_ref()?.heap_type.defined()
    }
}

impl From<RefType> for ValType {
    fn from(reference: RefType) -> Self {
        Self::Ref(reference)
    }
}

impl fmt::Display for ValType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::V128 => "v128",
            Self::Ref(reference) => return reference.fmt(f),
        })
    }
}

/// The type of a reference.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RefType {
    is_nullable: bool,
    heap_type: HeapType,
}

impl RefType {
    /// `funcref`
    pub const FUNCREF: Self = Self::new(true, HeapType::Func);
    /// `externref`
    pub const EXTERNREF: Self = Self::new(true, HeapType::Extern);
    /// `anyref`
    pub const ANYREF: Self = Self::new(true, HeapType::Any);
    /// `exnref`
    pub const EXNREF: Self = Self::new(true, HeapType::Exn);

    /// A reference to `heap_type`.
    pub const fn new(is_nullable: bool, heap_type: HeapType) -> Self {
        Self { is_nullable, heap_type }
    }

    /// Whether null is a value of this type.
    pub fn is_nullable(&self) -> bool {
        self.is_nullable
    }

    /// What it refers to.
    pub fn heap_type(&self) -> &HeapType {
        &self.heap_type
    }

    /// Whether this type is `other` or a subtype of it.
    pub fn matches(&self, other: &Self) -> bool {
        (other.is_nullable || !self.is_nullable) && self.heap_type.matches(&other.heap_type)
    }

    pub(crate) fn kind(&self) -> ValueKind {
        match self.heap_type.top() {
            HeapType::Func => ValueKind::FuncRef,
            _ => ValueKind::HeapRef,
        }
    }
}

impl fmt::Display for RefType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heap_type = &self.heap_type;
        if !self.is_nullable {
            write!(f, "(ref {heap_type})")
        } else if heap_type.defined().is_some() || heap_type.is_bottom() {
            write!(f, "(ref null {heap_type})")
        } else {
            write!(f, "{heap_type}ref")
        }
    }
}

/// What a reference refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HeapType {
    /// Any function.
    Func,
    /// A function of this type or a subtype.
    ConcreteFunc(FuncType),
    /// No function: only null has this type.
    NoFunc,
    /// Any value from the host.
    Extern,
    /// No value from the host: only null has this type.
    NoExtern,
    /// Any struct, array, `i31` or converted `extern` value.
    Any,
    /// Any struct, array or `i31`.
    Eq,
    /// A 31-bit integer.
    I31,
    /// Any struct.
    Struct,
    /// A struct of this type or a subtype.
    ConcreteStruct(StructType),
    /// Any array.
    Array,
    /// An array of this type or a subtype.
    ConcreteArray(ArrayType),
    /// The subtype of everything under `Any`: only null has this type.
    None,
    /// Any exception.
    Exn,
    /// No exception: only null has this type.
    NoExn,
}

impl HeapType {
    /// The top of this type's hierarchy: `Func`, `Extern`, `Any` or `Exn`.
    pub fn top(&self) -> Self {
        match self {
            Self::Func | Self::ConcreteFunc(_) | Self::NoFunc => Self::Func,
            Self::Extern | Self::NoExtern => Self::Extern,
            Self::Exn | Self::NoExn => Self::Exn,
            _ => Self::Any,
        }
    }

    /// Whether this type is `other` or a subtype of it.
    pub fn matches(&self, other: &Self) -> bool {
        use HeapType::*;
        if let (Some(this), Some(other)) = (self.defined(), other.defined()) {
            return this.matches(other);
        }
        match (self, other) {
            (I31 | Struct | Array | ConcreteStruct(_) | ConcreteArray(_), Eq) => true,
            (ConcreteStruct(_), Struct) | (ConcreteArray(_), Array) => true,
            _ if self.is_bottom() => self.top() == other.top(),
            _ => self == other || self.top() == *other,
        }
    }

    fn is_bottom(&self) -> bool {
        matches!(self, Self::NoFunc | Self::NoExtern | Self::None | Self::NoExn)
    }

    pub(crate) fn defined(&self) -> Option<&DefinedType> {
        match self {
            Self::ConcreteFunc(FuncType(ty))
            | Self::ConcreteStruct(StructType(ty))
            | Self::ConcreteArray(ArrayType(ty)) => Some(ty),
            _ => None,
        }
    }
}

impl fmt::Display for HeapType {
    /// A concrete type appears as its kind and its number in the engine, since it may be recursive.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Func => "func",
            Self::NoFunc => "nofunc",
            Self::Extern => "extern",
            Self::NoExtern => "noextern",
            Self::Any => "any",
            Self::Eq => "eq",
            Self::I31 => "i31",
            Self::Struct => "struct",
            Self::Array => "array",
            Self::None => "none",
            Self::Exn => "exn",
            Self::NoExn => "noexn",
            Self::ConcreteFunc(ty) => return write!(f, "$func{}", ty.0.id().0),
            Self::ConcreteStruct(ty) => return write!(f, "$struct{}", ty.0.id().0),
            Self::ConcreteArray(ty) => return write!(f, "$array{}", ty.0.id().0),
        })
    }
}

/// Whether a global, a field or an array's elements can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mutability {
    /// It cannot.
    Const,
    /// It can.
    Var,
}

impl Mutability {
    /// Writes `ty`, as `(mut ty)` if it can change.
    pub(super) fn show(self, ty: impl fmt::Display, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Const => write!(f, "{ty}"),
            Self::Var => write!(f, "(mut {ty})"),
        }
    }
}

/// What a field or an array element holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StorageType {
    /// An 8-bit integer, read and written as an `i32`.
    I8,
    /// A 16-bit integer, read and written as an `i32`.
    I16,
    /// A value.
    Val(ValType),
}

impl StorageType {
    /// The type of the values that are read from it and written to it.
    pub fn unpack(&self) -> ValType {
        match self {
            Self::I8 | Self::I16 => ValType::I32,
            Self::Val(ty) => ty.clone(),
        }
    }

    pub(crate) fn storage(&self) -> Storage {
        match self {
            Self::I8 => Storage::I8,
            Self::I16 => Storage::I16,
            Self::Val(ty) => Storage::Value(ty.kind()),
        }
    }
}

impl From<ValType> for StorageType {
    fn from(ty: ValType) -> Self {
        Self::Val(ty)
    }
}

impl fmt::Display for StorageType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::I8 => f.write_str("i8"),
            Self::I16 => f.write_str("i16"),
            Self::Val(ty) => ty.fmt(f),
        }
    }
}

/// The type of a struct's field or of an array's elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldType {
    mutability: Mutability,
    element_type: StorageType,
}

impl FieldType {
    /// A field that holds `element_type`.
    pub fn new(mutability: Mutability, element_type: StorageType) -> Self {
        Self { mutability, element_type }
    }

    /// Whether it can change.
    pub fn mutability(&self) -> Mutability {
        self.mutability
    }

    /// What it holds.
    pub fn element_type(&self) -> &StorageType {
        &self.element_type
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mutability.show(&self.element_type, f)
    }
}
