//! The types of what modules import and export, and when one may stand in for another.

use std::fmt;

use super::{FuncType, Mutability, RefType, ValType, show_list};
use crate::vm::MemoryInfo;

/// The type of an import or an export.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExternType {
    /// A function.
    Func(FuncType),
    /// A table.
    Table(TableType),
    /// A memory.
    Memory(MemoryType),
    /// A global.
    Global(GlobalType),
    /// An exception tag.
    Tag(TagType),
}

impl ExternType {
    /// The function type, if this is one.
    pub fn func(&self) -> Option<&FuncType> {
        if let Self::Func(ty) = self { Some(ty) } else { None }
    }

    /// The table type, if this is one.
    pub fn table(&self) -> Option<&TableType> {
        if let Self::Table(ty) = self { Some(ty) } else { None }
    }

    /// The memory type, if this is one.
    pub fn memory(&self) -> Option<&MemoryType> {
        if let Self::Memory(ty) = self { Some(ty) } else { None }
    }

    /// The global type, if this is one.
    pub fn global(&self) -> Option<&GlobalType> {
        if let Self::Global(ty) = self { Some(ty) } else { None }
    }

    /// The tag type, if this is one.
    pub fn tag(&self) -> Option<&TagType> {
        if let Self::Tag(ty) = self { Some(ty) } else { None }
    }

    /// Whether something of this type satisfies an import of the type `expected`.
    pub fn matches(&self, expected: &Self) -> bool {
        match (self, expected) {
            (Self::Func(this), Self::Func(expected)) => this.matches(expected),
            (Self::Table(this), Self::Table(expected)) => {
                this.element == expected.element && this.limits.matches(&expected.limits)
            }
            (Self::Memory(this), Self::Memory(expected)) => {
                this.is_shared == expected.is_shared
                    && this.page_size_log2 == expected.page_size_log2
                    && this.limits.matches(&expected.limits)
            }
            (Self::Global(this), Self::Global(expected)) => {
                match (this.mutability, expected.mutability) {
                    (Mutability::Const, Mutability::Const) => {
                        this.content.matches(&expected.content)
                    }
                    _ => this == expected,
                }
            }
            (Self::Tag(this), Self::Tag(expected)) => this == expected,
            _ => false,
        }
    }
}

impl fmt::Display for ExternType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Func(ty) => ty.fmt(f),
            Self::Table(ty) => ty.fmt(f),
            Self::Memory(ty) => ty.fmt(f),
            Self::Global(ty) => ty.fmt(f),
            Self::Tag(ty) => ty.fmt(f),
        }
    }
}

/// The index type and the size range of a table or a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Limits {
    pub is_64: bool,
    pub minimum: u64,
    pub maximum: Option<u64>,
}

impl Limits {
    fn of_32(minimum: u32, maximum: Option<u32>) -> Self {
        Self { is_64: false, minimum: minimum.into(), maximum: maximum.map(u64::from) }
    }

    fn matches(&self, expected: &Self) -> bool {
        self.is_64 == expected.is_64
            && self.minimum >= expected.minimum
            && expected.maximum.is_none_or(|limit| self.maximum.is_some_and(|own| own <= limit))
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_64 { "i64 " } else { "" }, self.minimum)?;
        self.maximum.map_or(Ok(()), |maximum| write!(f, " {maximum}"))
    }
}

/// The type of a table. Sizes are in elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableType {
    pub(super) element: RefType,
    pub(super) limits: Limits,
}

impl TableType {
    /// A table with 32-bit indices.
    pub fn new(element: RefType, minimum: u32, maximum: Option<u32>) -> Self {
        Self { element, limits: Limits::of_32(minimum, maximum) }
    }

    /// A table with 64-bit indices.
    pub fn new64(element: RefType, minimum: u64, maximum: Option<u64>) -> Self {
        Self { element, limits: Limits { is_64: true, minimum, maximum } }
    }

    /// The type of the elements.
    pub fn element(&self) -> &RefType {
        &self.element
    }

    /// The least size.
    pub fn minimum(&self) -> u64 {
        self.limits.minimum
    }

    /// The size beyond which it cannot grow.
    pub fn maximum(&self) -> Option<u64> {
        self.limits.maximum
    }

    /// Whether indices are `i64`.
    pub fn is_64(&self) -> bool {
        self.limits.is_64
    }

    pub(crate) fn with_minimum(mut self, minimum: u64) -> Self {
        self.limits.minimum = minimum;
        self
    }
}

impl fmt::Display for TableType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "(table {} {})", self.limits, self.element)
    }
}

/// The type of a memory. Sizes are in pages, of 64 KiB unless the type says otherwise.
///
/// Whether the type is valid is checked when a memory is made from it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemoryType {
    limits: Limits,
    is_shared: bool,
    page_size_log2: u8,
}

impl MemoryType {
    pub(crate) const DEFAULT_PAGE_SIZE_LOG2: u8 = 16;

    pub(super) fn with_limits(limits: Limits) -> Self {
        Self { limits, is_shared: false, page_size_log2: Self::DEFAULT_PAGE_SIZE_LOG2 }
    }

    /// A memory with 32-bit addresses.
    pub fn new(minimum: u32, maximum: Option<u32>) -> Self {
        Self::with_limits(Limits::of_32(minimum, maximum))
    }

    /// A memory with 64-bit addresses.
    pub fn new64(minimum: u64, maximum: Option<u64>) -> Self {
        Self::with_limits(Limits { is_64: true, minimum, maximum })
    }

    /// A memory with 32-bit addresses that threads can share.
    pub fn shared(minimum: u32, maximum: u32) -> Self {
        Self::new(minimum, Some(maximum)).with_shared(true)
    }

    /// The same type, shared between threads or not. A shared memory needs a maximum.
    #[must_use]
    pub fn with_shared(self, is_shared: bool) -> Self {
        Self { is_shared, ..self }
    }

    /// The same type with pages of `1 << page_size_log2` bytes. The valid values are 0 and 16.
    #[must_use]
    pub fn with_page_size_log2(self, page_size_log2: u8) -> Self {
        Self { page_size_log2, ..self }
    }

    /// The least size.
    pub fn minimum(&self) -> u64 {
        self.limits.minimum
    }

    /// The size beyond which it cannot grow.
    pub fn maximum(&self) -> Option<u64> {
        self.limits.maximum
    }

    /// Whether addresses are `i64`.
    pub fn is_64(&self) -> bool {
        self.limits.is_64
    }

    /// Whether threads can share it.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// The bytes in a page.
    pub fn page_size(&self) -> u64 {
        2_u64.saturating_pow(self.page_size_log2.into())
    }

    /// The base-2 logarithm of the page size.
    pub fn page_size_log2(&self) -> u8 {
        self.page_size_log2
    }

    pub(crate) fn with_minimum(mut self, minimum: u64) -> Self {
        self.limits.minimum = minimum;
        self
    }

    pub(crate) fn info(&self) -> MemoryInfo {
        let (is_64, is_shared) = (self.limits.is_64, self.is_shared());
        let minimum_bytes =
            self.minimum().saturating_mul(self.page_size()).try_into().unwrap_or(u32::MAX);
        MemoryInfo { is_64, is_shared, page_size_log2: self.page_size_log2, minimum_bytes }
    }
}

impl fmt::Display for MemoryType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "(memory {}{}", self.limits, if self.is_shared { " shared" } else { "" })?;
        if self.page_size_log2 != Self::DEFAULT_PAGE_SIZE_LOG2 {
            write!(f, " (pagesize {})", self.page_size())?;
        }
        f.write_str(")")
    }
}

/// The type of a global.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GlobalType {
    content: ValType,
    mutability: Mutability,
}

impl GlobalType {
    /// A global that holds a `content`.
    pub fn new(content: ValType, mutability: Mutability) -> Self {
        Self { content, mutability }
    }

    /// The type of its value.
    pub fn content(&self) -> &ValType {
        &self.content
    }

    /// Whether its value can change.
    pub fn mutability(&self) -> Mutability {
        self.mutability
    }
}

impl fmt::Display for GlobalType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(global ")?;
        self.mutability.show(&self.content, f)?;
        f.write_str(")")
    }
}

/// The type of an exception tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TagType {
    ty: FuncType,
}

impl TagType {
    /// A tag whose exceptions carry the parameters of `ty`.
    pub fn new(ty: FuncType) -> Self {
        Self { ty }
    }

    /// The function type whose parameters its exceptions carry.
    pub fn ty(&self) -> &FuncType {
        &self.ty
    }
}

impl fmt::Display for TagType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(tag")?;
        show_list("param", self.ty.params(), f)?;
        f.write_str(")")
    }
}
