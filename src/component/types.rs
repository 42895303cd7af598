//! The types of values and functions, each with the layout that the canonical ABI gives it.
//!
//! Validation bounds how deep a type is and how large it is when written out, so recursion is safe.

use std::any::TypeId;
use std::fmt;
use std::sync::{Arc, LazyLock};

/// The type of a value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the type of its name in WIT")]
pub enum Type {
    Bool,
    S8,
    U8,
    S16,
    U16,
    S32,
    U32,
    S64,
    U64,
    Float32,
    Float64,
    Char,
    String,
    List(Arc<Type>),
    Record(Fields),
    Tuple(Fields),
    Variant(Cases),
    Enum(Cases),
    /// Its cases are `none` and `some`.
    Option(Cases),
    /// Its cases are `ok` and `err`.
    Result(Cases),
    Flags(Arc<[String]>),
    Own(ResourceType),
    Borrow(ResourceType),
}

/// The members of a record or a tuple, or the parameters of a function.
#[derive(Clone, Debug, PartialEq)]
pub struct Fields(Arc<(Layout, Vec<Field>)>);

#[derive(Debug, PartialEq)]
pub(super) struct Field {
    pub name: Arc<str>,
    pub ty: Type,
    /// Where it starts, in bytes and in core values.
    pub offset: u32,
    pub flat_offset: u32,
}

/// The cases of a variant, an enum, an option or a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Cases(Arc<CaseList>);

#[derive(Debug, PartialEq)]
struct CaseList {
    layout: Layout,
    cases: Vec<(Arc<str>, Option<Type>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Layout {
    pub size: u32,
    pub align: u32,
    /// How many core values stand for it.
    pub flat: u32,
}

/// The type of a resource. Each instance of a component has types of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResourceType(pub(super) Origin);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Host(TypeId),
    HostDynamic(u32),
    /// One of the types that a store's instances have defined.
    Guest {
        store: u64,
        index: u32,
    },
    /// As a component's definition knows it. Each instance fills the slot with another kind.
    Slot(u32),
}

impl ResourceType {
    /// The type of a [`Resource<T>`](super::Resource).
    pub fn host<T: 'static>() -> Self {
        Self(Origin::Host(TypeId::of::<T>()))
    }

    /// A type of the host's that has no Rust type. Equal numbers give the same type.
    pub fn host_dynamic(number: u32) -> Self {
        Self(Origin::HostDynamic(number))
    }

    pub(super) fn is_of_host(self) -> bool {
        matches!(self.0, Origin::Host(_) | Origin::HostDynamic(_))
    }

    /// What this is in an instance with these slots.
    #[inline]
    pub(super) fn resolved(self, slots: &[Option<Self>]) -> Self {
        match self.0 {
            Origin::Slot(slot) => slots[slot as usize].unwrap_or(self),
            _ => self,
        }
    }
}

impl Fields {
    pub(super) fn new(members: impl IntoIterator<Item = (Arc<str>, Type)>) -> Self {
        let mut whole = Layout { size: 0, align: 1, flat: 0 };
        let place = |(name, ty): (Arc<str>, Type)| {
            let Layout { size, align, flat } = ty.layout();
            let (offset, flat_offset) = (whole.size.next_multiple_of(align), whole.flat);
            whole = Layout {
                size: offset + size,
                align: whole.align.max(align),
                flat: whole.flat + flat,
            };
            Field { name, ty, offset, flat_offset }
        };
        let fields = members.into_iter().map(place).collect();
        whole.size = whole.size.next_multiple_of(whole.align);
        Self(Arc::new((whole, fields)))
    }

    /// Each name and type. Those of a tuple have empty names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Type)> {
        self.all().iter().map(|field| (&*field.name, &field.ty))
    }

    #[inline]
    pub(super) fn all(&self) -> &[Field] {
        &self.0.1
    }
}

impl Cases {
    pub(super) fn new(cases: impl IntoIterator<Item = (Arc<str>, Option<Type>)>) -> Self {
        let cases: Vec<_> = cases.into_iter().collect();
        let mut largest = Layout { size: 0, align: tag_bytes(cases.len()), flat: 0 };
        for Layout { size, align, flat } in cases.iter().flat_map(|case| &case.1).map(Type::layout)
        {
            largest.size = largest.size.max(size);
            largest.align = largest.align.max(align);
            largest.flat = largest.flat.max(flat);
        }
        // The payload starts at the alignment, since the tag is no larger.
        let size = (largest.align + largest.size).next_multiple_of(largest.align);
        let layout = Layout { size, align: largest.align, flat: 1 + largest.flat };
        Self(Arc::new(CaseList { layout, cases }))
    }

    /// Each name, with its payload's type if it has one.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Option<&Type>)> {
        self.all().iter().map(|(name, ty)| (&**name, ty.as_ref()))
    }

    #[inline]
    pub(super) fn all(&self) -> &[(Arc<str>, Option<Type>)] {
        &self.0.cases
    }

    /// A case without a payload has the empty tuple.
    #[inline]
    pub(super) fn payload(&self, case: usize) -> &Type {
        static UNIT: LazyLock<Type> = LazyLock::new(|| Type::Tuple(Fields::new([])));
        self.all()[case].1.as_ref().unwrap_or_else(|| &UNIT)
    }
}

#[inline]
pub(super) fn tag_bytes(cases: usize) -> u32 {
    match cases {
        ..=0x100 => 1,
        0x101..=0x1_0000 => 2,
        _ => 4,
    }
}

/// The type of a core value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Core {
    F32,
    I32,
    F64,
    I64,
}

impl Core {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::F32 | Self::I32, Self::F32 | Self::I32) => Self::I32,
            _ => Self::I64,
        }
    }
}

impl Type {
    #[inline]
    pub(super) fn layout(&self) -> Layout {
        let scalar = |size| Layout { size, align: size, flat: 1 };
        match self {
            Self::Bool | Self::S8 | Self::U8 => scalar(1),
            Self::S16 | Self::U16 => scalar(2),
            Self::S32 | Self::U32 | Self::Float32 | Self::Char => scalar(4),
            Self::Own(_) | Self::Borrow(_) => scalar(4),
            Self::S64 | Self::U64 | Self::Float64 => scalar(8),
            Self::Flags(names) => scalar(names.len().div_ceil(8).next_power_of_two() as u32),
            Self::String | Self::List(_) => Layout { size: 8, align: 4, flat: 2 },
            Self::Record(fields) | Self::Tuple(fields) => fields.0.0,
            Self::Variant(cases)
            | Self::Enum(cases)
            | Self::Option(cases)
            | Self::Result(cases) => cases.0.layout,
        }
    }

    /// Empty unless it is a record or a tuple.
    #[inline]
    pub(super) fn fields(&self) -> &[Field] {
        match self {
            Self::Record(fields) | Self::Tuple(fields) => fields.all(),
            _ => &[],
        }
    }

    #[inline]
    pub(super) fn cases(&self) -> Option<&Cases> {
        match self {
            Self::Variant(cases)
            | Self::Enum(cases)
            | Self::Option(cases)
            | Self::Result(cases) => Some(cases),
            _ => None,
        }
    }

    /// Puts its core types in `flat` from `start` on, joined with those of other cases.
    pub(super) fn flatten(&self, flat: &mut Vec<Core>, start: usize) {
        let mut put = |at: usize, core: Core| match flat.get_mut(at) {
            Some(earlier) => *earlier = earlier.join(core),
            None => flat.push(core),
        };
        match self {
            Self::S64 | Self::U64 => put(start, Core::I64),
            Self::Float32 => put(start, Core::F32),
            Self::Float64 => put(start, Core::F64),
            Self::String | Self::List(_) => (start..start + 2).for_each(|at| put(at, Core::I32)),
            Self::Record(_) | Self::Tuple(_) => {}
            _ => put(start, Core::I32),
        }
        for field in self.fields() {
            field.ty.flatten(flat, start + field.flat_offset as usize);
        }
        for payload in self.cases().iter().flat_map(|cases| cases.iter()).flat_map(|case| case.1) {
            payload.flatten(flat, start + 1);
        }
    }

    /// What this is in an instance with these slots.
    pub(super) fn resolved(&self, slots: &[Option<ResourceType>]) -> Self {
        let fields = |of: &Fields| {
            Fields::new(
                of.all().iter().map(|field| (Arc::clone(&field.name), field.ty.resolved(slots))),
            )
        };
        let cases = |of: &Cases| {
            Cases::new(
                of.all()
                    .iter()
                    .map(|(name, ty)| (Arc::clone(name), ty.as_ref().map(|ty| ty.resolved(slots)))),
            )
        };
        match self {
            Self::List(element) => Self::List(element.resolved(slots).into()),
            Self::Record(of) => Self::Record(fields(of)),
            Self::Tuple(of) => Self::Tuple(fields(of)),
            Self::Variant(of) => Self::Variant(cases(of)),
            Self::Option(of) => Self::Option(cases(of)),
            Self::Result(of) => Self::Result(cases(of)),
            Self::Own(resource) => Self::Own(resource.resolved(slots)),
            Self::Borrow(resource) => Self::Borrow(resource.resolved(slots)),
            _ => self.clone(),
        }
    }

    /// Writes it as in WIT, with what lies more than `depth` levels in left out.
    fn write(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        let (open, close, members): (_, _, Vec<(&str, Option<&Type>)>) = match self {
            Self::List(element) => ("list<", ">", vec![("", Some(element))]),
            Self::Tuple(of) => ("tuple<", ">", of.iter().map(|(_, ty)| ("", Some(ty))).collect()),
            Self::Option(of) => ("option<", ">", vec![("", Some(of.payload(1)))]),
            Self::Result(of) => ("result<", ">", of.iter().map(|(_, ty)| ("", ty)).collect()),
            Self::Record(of) => ("record {", "}", of.iter().map(|(n, ty)| (n, Some(ty))).collect()),
            Self::Variant(of) => ("variant {", "}", of.iter().collect()),
            Self::Enum(of) => ("enum {", "}", of.iter().collect()),
            Self::Flags(of) => ("flags {", "}", of.iter().map(|name| (&name[..], None)).collect()),
            Self::Own(_) => return f.write_str("own<resource>"),
            Self::Borrow(_) => return f.write_str("borrow<resource>"),
            _ => return f.write_str(&format!("{self:?}").to_lowercase().replace("float", "f")),
        };
        f.write_str(open)?;
        write_members(f, &members, depth)?;
        f.write_str(close)
    }
}

fn write_members(
    f: &mut fmt::Formatter<'_>,
    members: &[(&str, Option<&Type>)],
    depth: usize,
) -> fmt::Result {
    const SHOWN: usize = 10;
    for (index, &(name, ty)) in members.iter().enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        if depth == 0 || index == SHOWN {
            return f.write_str("...");
        }
        match (name, ty) {
            ("", None) => f.write_str("_"),
            ("", Some(ty)) => ty.write(f, depth - 1),
            (name, None) => f.write_str(name),
            (name, Some(ty)) => write!(f, "{name}: ").and_then(|()| ty.write(f, depth - 1)),
        }?;
    }
    Ok(())
}

const SHOWN_DEPTH: usize = 4;

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, SHOWN_DEPTH)
    }
}

/// The type of a function.
#[derive(Clone, Debug, PartialEq)]
pub struct FuncType {
    /// Both are tuples.
    pub(super) params: Type,
    pub(super) results: Type,
}

impl FuncType {
    /// The name and the type of each parameter.
    pub fn params(&self) -> impl ExactSizeIterator<Item = (&str, &Type)> {
        self.params.fields().iter().map(|field| (&*field.name, &field.ty))
    }

    /// The types of the results, of which there is at most one.
    pub fn results(&self) -> impl ExactSizeIterator<Item = &Type> {
        self.results.fields().iter().map(|field| &field.ty)
    }

    pub(super) fn resolved(&self, slots: &[Option<ResourceType>]) -> Self {
        Self { params: self.params.resolved(slots), results: self.results.resolved(slots) }
    }
}

impl fmt::Display for FuncType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("func(")?;
        write_members(
            f,
            &self.params().map(|(n, ty)| (n, Some(ty))).collect::<Vec<_>>(),
            SHOWN_DEPTH,
        )?;
        f.write_str(")")?;
        self.results().try_for_each(|result| write!(f, " -> {result}"))
    }
}
