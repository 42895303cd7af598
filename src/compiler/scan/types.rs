//! Value types in one word each, so that nearly every check is one comparison.

use wasmparser::{AbstractHeapType, HeapType, StorageType, ValType};

/// A number's type is the byte that the binary has for it. A reference's is its [`Heap`] and flags.
#[derive(Clone, Copy, PartialEq)]
pub struct Type(u32);

pub const I32: Type = Type(0x7f);
pub const I64: Type = Type(0x7e);
pub const F32: Type = Type(0x7d);
pub const F64: Type = Type(0x7c);
pub const V128: Type = Type(0x7b);
const I8: Type = Type(0x78);
const I16: Type = Type(0x77);
/// Lies under the operands of a block. No operator pops it.
pub const FLOOR: Type = Type(0);
/// No operand has this type.
pub const ABSENT: Type = Type(1);

const ABSTRACT: u32 = 1 << 28;
const REFERENCE: u32 = 1 << 29;
const NULLABLE: u32 = 1 << 30;
const UNSET: u32 = 1 << 31;

impl Type {
    /// A type that the validator has accepted, as the binary writes it.
    pub fn of(ty: ValType) -> Self {
        match ty {
            ValType::I32 => I32,
            ValType::I64 => I64,
            ValType::F32 => F32,
            ValType::F64 => F64,
            ValType::V128 => V128,
            ValType::Ref(ty) => Heap::of(ty.heap_type()).reference(ty.is_nullable()),
        }
    }

    pub fn of_storage(ty: StorageType) -> Self {
        match ty {
            StorageType::I8 => I8,
            StorageType::I16 => I16,
            StorageType::Val(ty) => Self::of(ty),
        }
    }

    /// The type that `byte` stands for, if it is a scalar number's.
    #[inline]
    pub fn scalar(byte: u8) -> Option<Self> {
        (F64.0..=I32.0).contains(&byte.into()).then_some(Self(byte.into()))
    }

    #[inline]
    pub fn index(is_64: bool) -> Self {
        if is_64 { I64 } else { I32 }
    }

    #[inline]
    pub fn unpacked(self) -> Self {
        if self == I8 || self == I16 { I32 } else { self }
    }

    /// What it refers to, if it is a reference.
    #[inline]
    pub fn heap(self) -> Option<Heap> {
        (self.0 & REFERENCE != 0).then_some(Heap(self.0 & (REFERENCE - 1)))
    }

    #[inline]
    pub fn is_nullable(self) -> bool {
        self.0 & NULLABLE != 0
    }

    #[inline]
    pub fn has_default(self) -> bool {
        self.0 & (REFERENCE | NULLABLE) != REFERENCE
    }

    /// For a local that must be written before it is read.
    #[inline]
    pub fn with_unset(self, is_unset: bool) -> Self {
        Self(self.0 & !UNSET | if is_unset { UNSET } else { 0 })
    }

    #[inline]
    pub fn is_unset(self) -> bool {
        self.0 & UNSET != 0
    }
}

/// A type's index in the module, or an abstract heap type's byte and a flag.
#[derive(Clone, Copy, PartialEq)]
pub struct Heap(u32);

impl Heap {
    pub const EXN: Self = Self(ABSTRACT | 0x69);
    pub const ARRAY: Self = Self(ABSTRACT | 0x6a);
    pub const STRUCT: Self = Self(ABSTRACT | 0x6b);
    pub const I31: Self = Self(ABSTRACT | 0x6c);
    pub const EQ: Self = Self(ABSTRACT | 0x6d);
    pub const ANY: Self = Self(ABSTRACT | 0x6e);
    pub const EXTERN: Self = Self(ABSTRACT | 0x6f);
    pub const FUNC: Self = Self(ABSTRACT | 0x70);
    pub const NONE: Self = Self(ABSTRACT | 0x71);
    pub const NO_EXTERN: Self = Self(ABSTRACT | 0x72);
    pub const NO_FUNC: Self = Self(ABSTRACT | 0x73);
    pub const NO_EXN: Self = Self(ABSTRACT | 0x74);

    fn of(ty: HeapType) -> Self {
        match ty {
            HeapType::Concrete(index) | HeapType::Exact(index) => {
                Self(index.as_module_index().expect("the binary has the module's indices"))
            }
            HeapType::Abstract { ty, .. } => match ty {
                AbstractHeapType::Exn => Self::EXN,
                AbstractHeapType::Array => Self::ARRAY,
                AbstractHeapType::Struct => Self::STRUCT,
                AbstractHeapType::I31 => Self::I31,
                AbstractHeapType::Eq => Self::EQ,
                AbstractHeapType::Any => Self::ANY,
                AbstractHeapType::Extern => Self::EXTERN,
                AbstractHeapType::Func => Self::FUNC,
                AbstractHeapType::None => Self::NONE,
                AbstractHeapType::NoExtern => Self::NO_EXTERN,
                AbstractHeapType::NoFunc => Self::NO_FUNC,
                AbstractHeapType::NoExn => Self::NO_EXN,
                AbstractHeapType::Cont | AbstractHeapType::NoCont => {
                    unreachable!("validation admits no continuations")
                }
            },
        }
    }

    /// The abstract type that `byte` stands for.
    #[inline]
    pub fn from_byte(byte: u8) -> Option<Self> {
        let code = ABSTRACT | u32::from(byte);
        (Self::EXN.0..=Self::NO_EXN.0).contains(&code).then_some(Self(code))
    }

    /// The module must have a type at `index`.
    #[inline]
    pub fn defined(index: u32) -> Self {
        Self(index)
    }

    /// For an abstract type, this is beyond the types of any module.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn reference(self, is_nullable: bool) -> Type {
        Type(self.0 | REFERENCE | if is_nullable { NULLABLE } else { 0 })
    }
}

/// Parameters or results.
#[derive(Clone, Copy, PartialEq)]
pub enum Sequence {
    Empty,
    One(Type),
    /// In the module's pool of types.
    Many {
        start: u32,
        length: u16,
    },
}

#[derive(Clone, Copy)]
pub struct Signature {
    pub params: Sequence,
    pub results: Sequence,
}

/// A global, a field or an array's element.
#[derive(Clone, Copy)]
pub struct Place {
    pub ty: Type,
    pub is_mutable: bool,
}
