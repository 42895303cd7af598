//! Lifts and lowers a [`Val`].

use super::*;
use crate::component::{ResourceAny, Val};

impl ComponentType for Val {
    fn matches(_: &Type) -> bool {
        true
    }
}

impl Lift for Val {
    fn lift(cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<Self> {
        Ok(match ty {
            Type::Bool => Self::Bool(Lift::lift(cx, ty, at)?),
            Type::S8 => Self::S8(Lift::lift(cx, ty, at)?),
            Type::U8 => Self::U8(Lift::lift(cx, ty, at)?),
            Type::S16 => Self::S16(Lift::lift(cx, ty, at)?),
            Type::U16 => Self::U16(Lift::lift(cx, ty, at)?),
            Type::S32 => Self::S32(Lift::lift(cx, ty, at)?),
            Type::U32 => Self::U32(Lift::lift(cx, ty, at)?),
            Type::S64 => Self::S64(Lift::lift(cx, ty, at)?),
            Type::U64 => Self::U64(Lift::lift(cx, ty, at)?),
            Type::Float32 => Self::Float32(Lift::lift(cx, ty, at)?),
            Type::Float64 => Self::Float64(Lift::lift(cx, ty, at)?),
            Type::Char => Self::Char(Lift::lift(cx, ty, at)?),
            Type::String => Self::String(Lift::lift(cx, ty, at)?),
            Type::List(_) => Self::List(Lift::lift(cx, ty, at)?),
            Type::Own(_) | Type::Borrow(_) => Self::Resource(ResourceAny::lift(cx, ty, at)?),
            Type::Tuple(_) => Self::Tuple(lift_values(cx, ty, at)?),
            Type::Record(fields) => {
                let names = copy_names(cx, fields.iter().map(|(name, _)| name))?;
                Self::Record(names.into_iter().zip(lift_values(cx, ty, at)?).collect())
            }
            Type::Flags(names) => {
                let bits = cx.read_flags(ty, at)?;
                let set = names.iter().zip(0..).filter(|(_, bit)| bits >> bit & 1 != 0);
                Self::Flags(copy_names(cx, set.map(|(name, _)| name.as_str()))?)
            }
            Type::Variant(cases)
            | Type::Enum(cases)
            | Type::Option(cases)
            | Type::Result(cases) => {
                let case = cx.read_case(ty, at)?;
                let (name, payload) = &cases.all()[case];
                cx.reserve(name.len() + size_of::<Self>())?;
                let payload = payload.as_ref().map(|_| cx.lift_payload(ty, at, case).map(Box::new));
                match (ty, payload.transpose()?) {
                    (Type::Variant(_), payload) => Self::Variant(name.to_string(), payload),
                    (Type::Enum(_), _) => Self::Enum(name.to_string()),
                    (Type::Option(_), payload) => Self::Option(payload),
                    (_, payload) => {
                        Self::Result(if case == 0 { Ok(payload) } else { Err(payload) })
                    }
                }
            }
        })
    }
}

fn copy_names<'a>(
    cx: &mut Context<'_>,
    names: impl Iterator<Item = &'a str>,
) -> Result<Vec<String>> {
    names
        .map(|name| cx.reserve(name.len() + size_of::<String>()).map(|()| name.to_owned()))
        .collect()
}

/// The members of a tuple or a record.
pub fn lift_values(cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<Vec<Val>> {
    cx.reserve(ty.fields().len() * size_of::<Val>())?;
    (0..ty.fields().len()).map(|index| cx.lift_field(ty, at, index)).collect()
}

pub fn lower_values(cx: &mut Context<'_>, ty: &Type, at: Place, values: &[Val]) -> Result<()> {
    values.iter().enumerate().try_for_each(|(index, value)| cx.lower_field(ty, at, index, value))
}

/// Checks the host's values for a tuple before a guest sees any, so that a mistake costs no instance.
pub fn check_values(ty: &Type, values: &[Val]) -> Result<()> {
    if values.len() != ty.fields().len() {
        return Err(mismatch(format_args!(
            "expected {} values, found {}",
            ty.fields().len(),
            values.len()
        )));
    }
    values.iter().zip(ty.fields()).try_for_each(|(value, field)| value.check(&field.ty))
}

impl Val {
    /// Checks the outermost level against a type. A variant gives its case's number and its payload.
    pub(in crate::component) fn shape(&self, ty: &Type) -> Result<Option<(usize, Option<&Self>)>> {
        let named = |name: &str| ty.cases()?.iter().position(|(found, _)| found == name);
        let (case, payload) = match (self, ty) {
            (Self::Variant(name, payload), Type::Variant(_)) => (named(name), payload.as_deref()),
            (Self::Enum(name), Type::Enum(_)) => (named(name), None),
            (Self::Option(payload), Type::Option(_)) => {
                (Some(payload.is_some().into()), payload.as_deref())
            }
            (Self::Result(result @ (Ok(payload) | Err(payload))), Type::Result(_)) => {
                (Some(result.is_err().into()), payload.as_deref())
            }
            _ if self.is_plainly_of(ty) => return Ok(None),
            _ => (None, None),
        };
        let has_payload =
            |case: usize| ty.cases().is_some_and(|cases| cases.all()[case].1.is_some());
        match case.filter(|&case| has_payload(case) == payload.is_some()) {
            Some(case) => Ok(Some((case, payload))),
            None => Err(mismatch(format_args!(
                "expected a value of type {ty}, found {:.60}",
                format!("{self:?}")
            ))),
        }
    }

    fn is_plainly_of(&self, ty: &Type) -> bool {
        match (self, ty) {
            (Self::Record(values), Type::Record(fields)) => {
                values.iter().map(|(name, _)| name.as_str()).eq(fields.iter().map(|(name, _)| name))
            }
            (Self::Tuple(values), Type::Tuple(fields)) => values.len() == fields.all().len(),
            (Self::Flags(set), Type::Flags(names)) => set.iter().all(|name| names.contains(name)),
            (Self::Resource(resource), Type::Own(_)) => resource.owned(),
            (Self::Resource(_), Type::Borrow(_))
            | (Self::Bool(_), Type::Bool)
            | (Self::S8(_), Type::S8)
            | (Self::U8(_), Type::U8)
            | (Self::S16(_), Type::S16)
            | (Self::U16(_), Type::U16)
            | (Self::S32(_), Type::S32)
            | (Self::U32(_), Type::U32)
            | (Self::S64(_), Type::S64)
            | (Self::U64(_), Type::U64)
            | (Self::Float32(_), Type::Float32)
            | (Self::Float64(_), Type::Float64)
            | (Self::Char(_), Type::Char)
            | (Self::String(_), Type::String)
            | (Self::List(_), Type::List(_)) => true,
            _ => false,
        }
    }

    fn check(&self, ty: &Type) -> Result<()> {
        match (self.shape(ty)?, self, ty) {
            (Some((case, Some(value))), ..) => value.check(payload(ty, Place::Flat(0), case).0),
            (_, Self::List(values), Type::List(element)) => {
                values.iter().try_for_each(|v| v.check(element))
            }
            (_, Self::Tuple(values), _) => check_values(ty, values),
            (_, Self::Record(values), _) => values
                .iter()
                .zip(ty.fields())
                .try_for_each(|((_, value), field)| value.check(&field.ty)),
            _ => Ok(()),
        }
    }
}

impl Lower for Val {
    fn lower(&self, cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<()> {
        match self.shape(ty)? {
            Some((case, Some(payload))) => return cx.lower_case(ty, at, case, payload),
            Some((case, None)) => return cx.write_case(ty, at, case),
            None => {}
        }
        match (self, ty) {
            (Self::Bool(value), _) => value.lower(cx, ty, at),
            (Self::S8(value), _) => value.lower(cx, ty, at),
            (Self::U8(value), _) => value.lower(cx, ty, at),
            (Self::S16(value), _) => value.lower(cx, ty, at),
            (Self::U16(value), _) => value.lower(cx, ty, at),
            (Self::S32(value), _) => value.lower(cx, ty, at),
            (Self::U32(value), _) => value.lower(cx, ty, at),
            (Self::S64(value), _) => value.lower(cx, ty, at),
            (Self::U64(value), _) => value.lower(cx, ty, at),
            (Self::Float32(value), _) => value.lower(cx, ty, at),
            (Self::Float64(value), _) => value.lower(cx, ty, at),
            (Self::Char(value), _) => value.lower(cx, ty, at),
            (Self::String(value), _) => value.lower(cx, ty, at),
            (Self::List(values), _) => values.lower(cx, ty, at),
            (Self::Resource(value), _) => value.lower(cx, ty, at),
            (Self::Tuple(values), _) => lower_values(cx, ty, at, values),
            (Self::Record(values), _) => (values.iter().enumerate())
                .try_for_each(|(index, (_, v))| cx.lower_field(ty, at, index, v)),
            (Self::Flags(set), Type::Flags(names)) => {
                let bits =
                    names.iter().rfold(0, |bits, name| bits << 1 | u32::from(set.contains(name)));
                cx.write_flags(ty, at, bits)
            }
            _ => unreachable!("the shape has been checked"),
        }
    }
}
