//! The shortcut's stack of operand types.

use std::cell::Cell;

use super::declared::DeclaredTypes;
use super::types::{FLOOR, Sequence, Type};

/// A body with more operands at once is left to the validator.
const CAPACITY: usize = 1024;

pub struct Slots([Cell<Type>; CAPACITY]);

impl Default for Slots {
    fn default() -> Self {
        Self([const { Cell::new(FLOOR) }; CAPACITY])
    }
}

/// It is passed by value, so that it stays in registers. The operands of each block lie on a
/// [`FLOOR`], so popping one too many fails as popping a wrong type does.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    slots: &'a Slots,
    /// The index of the top slot.
    pub height: usize,
}

impl<'a> Operands<'a> {
    pub fn new(slots: &'a Slots) -> Self {
        Self { slots, height: 0 }
    }

    #[inline]
    pub fn cut_to(self, height: usize) -> Self {
        Self { height, ..self }
    }

    /// The innermost block's last operand, or [`FLOOR`].
    #[inline]
    pub fn top(self) -> Option<Type> {
        self.slots.0.get(self.height).map(Cell::get)
    }

    #[inline]
    pub fn push(self, ty: Type) -> Option<Self> {
        self.slots.0.get(self.height.wrapping_add(1))?.set(ty);
        Some(self.cut_to(self.height.wrapping_add(1)))
    }

    /// Pops exactly this type.
    #[inline]
    pub fn pop(self, ty: Type) -> Option<Self> {
        (self.top()? == ty).then_some(self.cut_to(self.height.wrapping_sub(1)))
    }

    #[inline]
    pub fn pop_any(self) -> Option<(Self, Type)> {
        let top = self.top().filter(|&top| top != FLOOR)?;
        Some((self.cut_to(self.height.wrapping_sub(1)), top))
    }

    /// Pops this type or a subtype.
    #[inline]
    pub fn pop_as(self, ty: Type, types: &DeclaredTypes) -> Option<Self> {
        types.is_subtype(self.top()?, ty).then_some(self.cut_to(self.height.wrapping_sub(1)))
    }

    #[inline(always)]
    pub fn pop_all(self, sequence: &Sequence, types: &DeclaredTypes) -> Option<Self> {
        match *sequence {
            Sequence::Empty => Some(self),
            Sequence::One(only) => self.pop_as(only, types),
            _ => types.members(sequence).iter().try_rfold(self, |rest, &ty| rest.pop_as(ty, types)),
        }
    }

    #[inline(always)]
    pub fn push_all(self, sequence: &Sequence, types: &DeclaredTypes) -> Option<Self> {
        match *sequence {
            Sequence::Empty => Some(self),
            Sequence::One(only) => self.push(only),
            _ => types.members(sequence).iter().try_fold(self, |below, &ty| below.push(ty)),
        }
    }

    /// Blocks with no operands between them share a floor, so nesting alone takes no room.
    #[inline]
    pub fn with_floor(self) -> Option<Self> {
        if self.top()? == FLOOR { Some(self) } else { self.push(FLOOR) }
    }
}
