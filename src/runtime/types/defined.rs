//! Function, struct and array types: the three views of a registered type.

use std::fmt;

use super::{DefinedType, FieldType, ValType};
use crate::runtime::EngineCore;
use crate::vm::{Signature, Storage, StructLayout, TypeId, TypeShape};

/// The type of a function.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FuncType(pub(crate) DefinedType);

impl FuncType {
    /// The types of the parameters.
    pub fn params(&self) -> impl ExactSizeIterator<Item = ValType> + '_ {
        self.values(0..self.signature().params.len())
    }

    /// The types of the results.
    pub fn results(&self) -> impl ExactSizeIterator<Item = ValType> + '_ {
        self.values(self.signature().params.len()..self.0.member_count())
    }

    /// Whether this type is `other` or a declared subtype of it.
    pub fn matches(&self, other: &Self) -> bool {
        self.0.matches(&other.0)
    }

    fn values(&self, members: std::ops::Range<usize>) -> impl ExactSizeIterator<Item = ValType> {
        members.map(|index| self.0.member(index).element_type().unpack())
    }

    pub(crate) fn belongs_to(&self, engine: &EngineCore) -> bool {
        self.0.belongs_to(&engine.types)
    }

    pub(crate) fn id(&self) -> TypeId {
        self.0.id()
    }

    pub(crate) fn signature(&self) -> &Signature {
        match &self.0.record().shape {
            TypeShape::Function(signature) => signature,
            _ => unreachable!("a FuncType is made only from a function type"),
        }
    }
}

/// The type of a struct.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct StructType(pub(crate) DefinedType);

impl StructType {
    /// The types of the fields.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = FieldType> + '_ {
        (0..self.0.member_count()).map(|index| self.0.member(index))
    }

    /// The type of one field, if there is such a field.
    pub fn field(&self, index: usize) -> Option<FieldType> {
        (index < self.0.member_count()).then(|| self.0.member(index))
    }

    /// Whether this type is `other` or a declared subtype of it.
    pub fn matches(&self, other: &Self) -> bool {
        self.0.matches(&other.0)
    }

    pub(crate) fn layout(&self) -> &StructLayout {
        match &self.0.record().shape {
            TypeShape::Struct(layout) => layout,
            _ => unreachable!("a StructType is made only from a struct type"),
        }
    }
}

/// The type of an array.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ArrayType(pub(crate) DefinedType);

impl ArrayType {
    /// The type of the elements.
    pub fn element(&self) -> FieldType {
        self.0.member(0)
    }

    /// Whether this type is `other` or a declared subtype of it.
    pub fn matches(&self, other: &Self) -> bool {
        self.0.matches(&other.0)
    }

    pub(crate) fn storage(&self) -> Storage {
        self.element().element_type().storage()
    }
}

/// Writes ` (keyword a b c)`, or nothing for no types.
pub(super) fn show_list(
    keyword: &str,
    mut types: impl ExactSizeIterator<Item: fmt::Display>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    if types.len() == 0 {
        return Ok(());
    }
    write!(f, " ({keyword}")?;
    types.try_for_each(|ty| write!(f, " {ty}"))?;
    f.write_str(")")
}

impl fmt::Display for FuncType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(func")?;
        show_list("param", self.params(), f)?;
        show_list("result", self.results(), f)?;
        f.write_str(")")
    }
}

impl fmt::Display for StructType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(struct")?;
        show_list("field", self.fields(), f)?;
        f.write_str(")")
    }
}

impl fmt::Display for ArrayType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "(array {})", self.element())
    }
}

impl fmt::Debug for FuncType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for StructType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for ArrayType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
