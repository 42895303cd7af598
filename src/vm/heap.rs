//! The layout of garbage-collected objects and of the type information that casts read.
//!
//! A heap reference is zero (null), an `i31` (`value << 1 | 1` in the low 32 bits, zero above), or
//! the address of an [`ObjectHeader`]. `externref` and `anyref` are the same bits. Objects move at
//! a collection, and there are no read or write barriers.

use super::ValueKind;

/// Objects start at, and their sizes are, multiples of this.
pub const OBJECT_ALIGNMENT: u32 = 8;

/// The low bit of an `i31` reference.
pub const I31_TAG: u64 = 1;

/// A type's number, the same for equal types in all modules of an engine. Numbers are dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct TypeId(pub u32);

/// The start of every object. A struct's fields or an array's elements follow it.
#[repr(C)]
pub struct ObjectHeader {
    pub type_id: TypeId,
    /// An array's length. Generated code writes zero for a struct.
    pub length: u32,
}

/// What a type describes. `eq` accepts exactly the values up to `Array`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum TypeCategory {
    Struct,
    Array,
    Function,
    /// Host data behind an `externref`.
    Host,
    Exception,
}

/// What a cast reads about a type.
#[repr(C)]
pub struct TypeRow {
    pub category: TypeCategory,
    /// Element `d` is the type's ancestor at depth `d` (the type itself at its own depth), and
    /// `TypeId(u32::MAX)` beyond. Validation keeps depths below 64.
    pub ancestors: [TypeId; 64],
}

/// How a field or an array element is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    I8,
    I16,
    Value(ValueKind),
}

impl Storage {
    /// The kind of the values that are read from it and written to it.
    pub const fn kind(self) -> ValueKind {
        match self {
            Self::I8 | Self::I16 => ValueKind::I32,
            Self::Value(kind) => kind,
        }
    }

    pub const fn size(self) -> u32 {
        match self {
            Self::I8 => 1,
            Self::I16 => 2,
            Self::Value(kind) => kind.size(),
        }
    }
}

/// A struct's field, at an offset from the object's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub storage: Storage,
    pub offset: u32,
}

/// Where a struct keeps its fields. A subtype's layout extends its supertype's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructLayout {
    pub fields: Box<[Field]>,
    /// With the header and the padding.
    pub size: u32,
}

impl StructLayout {
    pub fn new(fields: impl IntoIterator<Item = Storage>) -> Self {
        let mut end = size_of::<ObjectHeader>() as u32;
        let place = |storage: Storage| {
            let offset = end.next_multiple_of(storage.size().min(OBJECT_ALIGNMENT));
            end = offset + storage.size();
            Field { storage, offset }
        };
        let fields = fields.into_iter().map(place).collect();
        Self { fields, size: end.next_multiple_of(OBJECT_ALIGNMENT) }
    }
}
