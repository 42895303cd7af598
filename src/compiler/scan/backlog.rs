//! What the shortcut has accepted and the validator has not seen yet.

use wasmparser::FrameKind;

use crate::vm::ValueKind;

#[derive(Clone, Copy)]
pub struct OpenBlock {
    pub kind: FrameKind,
    /// Whether it has neither parameters nor results.
    pub is_plain: bool,
}

const BITS: u32 = 4;
const MASK: u64 = (1 << BITS) - 1;
const NUMBERS: [ValueKind; 4] = [ValueKind::I32, ValueKind::I64, ValueKind::F32, ValueKind::F64];

/// A stack of number types in one word, four bits for each and the top one lowest. No type has the
/// code zero, so popping an empty stack fails as popping a wrong type does.
#[derive(Clone, Copy, PartialEq)]
pub struct Operands(u64);

const fn code(kind: ValueKind) -> u64 {
    kind as u64 + 1
}

impl Operands {
    pub const EMPTY: Self = Self(0);

    /// Fails for a kind that is not a number, and when the word is full.
    #[inline(always)]
    pub fn push(self, kind: ValueKind) -> Option<Self> {
        let fits = code(kind) <= NUMBERS.len() as u64 && self.0 >> (u64::BITS - BITS) == 0;
        fits.then_some(Self(self.0 << BITS | code(kind)))
    }

    #[inline(always)]
    pub fn pop(self, kind: ValueKind) -> Option<Self> {
        (self.0 & MASK == code(kind)).then_some(Self(self.0 >> BITS))
    }

    #[inline(always)]
    pub fn pop_all(self, kinds: &[ValueKind]) -> Option<Self> {
        kinds.iter().rev().try_fold(self, |operands, &kind| operands.pop(kind))
    }

    #[inline(always)]
    pub fn top(self) -> Option<ValueKind> {
        NUMBERS.get((self.0 & MASK).wrapping_sub(1) as usize).copied()
    }

    #[inline(always)]
    pub fn apply(self, effect: Effect) -> Option<Self> {
        let matches = self.0 as u8 & effect.mask == effect.popped;
        matches.then_some(Self(
            (self.0 >> effect.popped_bits) << effect.pushed_bits | u64::from(effect.pushed),
        ))
    }

    pub fn bottom_up(self) -> impl Iterator<Item = ValueKind> {
        let height = (u64::BITS - self.0.leading_zeros()).div_ceil(BITS);
        (0..height).rev().filter_map(move |depth| Self(self.0 >> (depth * BITS)).top())
    }
}

/// What an operator that pops one or two numbers, and pushes at most one, does to [`Operands`].
#[derive(Clone, Copy)]
pub struct Effect {
    mask: u8,
    popped: u8,
    popped_bits: u8,
    pushed: u8,
    pushed_bits: u8,
}

impl Effect {
    pub const fn new(params: &[ValueKind], result: Option<ValueKind>) -> Self {
        let (mask, popped) = match *params {
            [only] => (MASK, code(only)),
            [first, second] => (MASK << BITS | MASK, code(first) << BITS | code(second)),
            _ => panic!("an effect pops one or two operands"),
        };
        let (pushed, pushed_bits) =
            if let Some(kind) = result { (code(kind), BITS) } else { (0, 0) };
        Self {
            mask: mask as u8,
            popped: popped as u8,
            popped_bits: mask.count_ones() as u8,
            pushed: pushed as u8,
            pushed_bits: pushed_bits as u8,
        }
    }
}
