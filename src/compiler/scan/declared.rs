//! The exact types of a module's declarations, and subtyping among them. The rest of the compiler
//! only needs their kinds.

use wasmparser::{CompositeInnerType, FieldType, GlobalType, SubType, TableType, ValType};

use super::types::{Heap, Place, Sequence, Signature, Type};
use crate::vm::{TypeId, TypeInfo};

/// It is given only what the validator has accepted.
#[derive(Default)]
pub struct DeclaredTypes {
    defined: Vec<Defined>,
    /// The members of every [`Sequence::Many`].
    pool: Vec<Type>,
    pub(super) globals: Vec<Place>,
    pub(super) table_elements: Vec<Type>,
}

struct Defined {
    id: TypeId,
    depth: u32,
    supertype: u32,
    shape: Shape,
}

enum Shape {
    Function(Signature),
    Struct(Box<[Place]>),
    Array(Place),
}

impl DeclaredTypes {
    pub fn add_type(&mut self, ty: &SubType, info: &TypeInfo) {
        let place = |field: &FieldType| Place {
            ty: Type::of_storage(field.element_type),
            is_mutable: field.mutable,
        };
        let shape = match &ty.composite_type.inner {
            CompositeInnerType::Func(function) => Shape::Function(Signature {
                params: self.add_sequence(function.params()),
                results: self.add_sequence(function.results()),
            }),
            CompositeInnerType::Struct(ty) => Shape::Struct(ty.fields.iter().map(place).collect()),
            CompositeInnerType::Array(array) => Shape::Array(place(&array.0)),
            CompositeInnerType::Cont(_) => unreachable!("validation admits no continuations"),
        };
        let supertype = ty.supertype_idxs.first().and_then(|index| index.as_module_index());
        let supertype = supertype.unwrap_or(self.defined.len() as u32);
        self.defined.push(Defined { id: info.id, depth: info.depth, supertype, shape });
    }

    pub fn add_global(&mut self, ty: GlobalType) {
        self.globals.push(Place { ty: Type::of(ty.content_type), is_mutable: ty.mutable });
    }

    pub fn add_table(&mut self, ty: TableType) {
        self.table_elements.push(Type::of(ty.element_type.into()));
    }

    fn add_sequence(&mut self, types: &[ValType]) -> Sequence {
        match *types {
            [] => Sequence::Empty,
            [only] => Sequence::One(Type::of(only)),
            _ => {
                let start = self.pool.len() as u32;
                self.pool.extend(types.iter().copied().map(Type::of));
                Sequence::Many { start, length: types.len() as u16 }
            }
        }
    }

    #[inline(always)]
    pub(super) fn members<'a>(&'a self, sequence: &'a Sequence) -> &'a [Type] {
        match sequence {
            Sequence::Empty => &[],
            Sequence::One(only) => std::slice::from_ref(only),
            &Sequence::Many { start, length } => {
                &self.pool[start as usize..start as usize + usize::from(length)]
            }
        }
    }

    #[inline]
    pub(super) fn signature(&self, index: u32) -> Option<&Signature> {
        let Shape::Function(signature) = &self.defined.get(index as usize)?.shape else {
            return None;
        };
        Some(signature)
    }

    #[inline]
    pub(super) fn fields(&self, index: u32) -> Option<&[Place]> {
        let Shape::Struct(fields) = &self.defined.get(index as usize)?.shape else { return None };
        Some(fields)
    }

    #[inline]
    pub(super) fn element(&self, index: u32) -> Option<Place> {
        let Shape::Array(element) = self.defined.get(index as usize)?.shape else { return None };
        Some(element)
    }

    #[inline]
    pub(super) fn is_subtype(&self, actual: Type, expected: Type) -> bool {
        actual == expected || self.is_subreference(actual, expected)
    }

    pub(super) fn are_subtypes(&self, actual: &[Type], expected: &[Type]) -> bool {
        actual.len() == expected.len()
            && actual.iter().zip(expected).all(|(&one, &other)| self.is_subtype(one, other))
    }

    #[inline(never)]
    fn is_subreference(&self, actual: Type, expected: Type) -> bool {
        let (Some(lower), Some(upper)) = (actual.heap(), expected.heap()) else { return false };
        (expected.is_nullable() || !actual.is_nullable())
            && (lower == upper || self.is_below(lower, upper))
    }

    fn is_below(&self, lower: Heap, upper: Heap) -> bool {
        match (self.defined.get(lower.index()), self.defined.get(upper.index())) {
            (Some(mut lower), Some(upper)) => {
                for _ in upper.depth..lower.depth {
                    lower = &self.defined[lower.supertype as usize];
                }
                lower.id == upper.id
            }
            _ => match self.abstracted(lower) {
                Heap::NONE | Heap::NO_FUNC | Heap::NO_EXTERN | Heap::NO_EXN => {
                    self.top(lower) == self.top(upper)
                }
                Heap::I31 | Heap::STRUCT | Heap::ARRAY if upper == Heap::EQ => true,
                lower => upper == lower || upper == self.top(lower),
            },
        }
    }

    /// The least abstract type that includes `heap`.
    fn abstracted(&self, heap: Heap) -> Heap {
        self.defined.get(heap.index()).map_or(heap, |defined| match defined.shape {
            Shape::Function(_) => Heap::FUNC,
            Shape::Struct(_) => Heap::STRUCT,
            Shape::Array(_) => Heap::ARRAY,
        })
    }

    /// The greatest type that includes `heap`.
    pub(super) fn top(&self, heap: Heap) -> Heap {
        match self.abstracted(heap) {
            Heap::FUNC | Heap::NO_FUNC => Heap::FUNC,
            Heap::EXTERN | Heap::NO_EXTERN => Heap::EXTERN,
            Heap::EXN | Heap::NO_EXN => Heap::EXN,
            _ => Heap::ANY,
        }
    }
}
