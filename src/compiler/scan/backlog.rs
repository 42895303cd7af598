//! What the shortcut has accepted and the validator has not seen yet.

use wasmparser::{BlockType, FrameKind, ValType, VisitOperator};

use crate::vm::ValueKind;

#[derive(Clone, Copy)]
pub struct OpenBlock {
    pub kind: FrameKind,
    /// Whether the validator is still to learn that the rest of the block cannot run.
    pub is_unreachable: bool,
    /// What its `end` expects.
    pub result: Operands,
    /// The backlog's operands in the enclosing block.
    pub below: Operands,
}

impl OpenBlock {
    #[inline(always)]
    pub fn new(kind: FrameKind, result: Operands, below: Operands) -> Self {
        Self { kind, is_unreachable: false, result, below }
    }

    /// What a branch to it carries.
    #[inline(always)]
    pub fn carried(&self) -> Operands {
        let is_plain_loop = self.kind == FrameKind::Loop && self.result != Operands::UNKNOWN;
        if is_plain_loop { Operands::EMPTY } else { self.result }
    }
}

/// Visits operators that take a validator from inside the first block to inside the last, with
/// `operands` on top.
pub fn replay<'a>(
    blocks: &mut [OpenBlock],
    operands: Operands,
    visitor: &mut impl VisitOperator<'a, Output = wasmparser::Result<()>>,
) -> wasmparser::Result<()> {
    for index in 0..blocks.len() {
        if std::mem::take(&mut blocks[index].is_unreachable) {
            visitor.visit_unreachable()?;
        }
        let inner = blocks.get(index + 1);
        for kind in inner.map_or(operands, |inner| inner.below).bottom_up() {
            match kind {
                ValueKind::I32 => visitor.visit_i32_const(0)?,
                ValueKind::I64 => visitor.visit_i64_const(0)?,
                ValueKind::F32 => visitor.visit_f32_const(0f32.into())?,
                _ => visitor.visit_f64_const(0f64.into())?,
            }
        }
        let Some(&OpenBlock { kind, result, .. }) = inner else { break };
        let types = [ValType::I32, ValType::I64, ValType::F32, ValType::F64];
        let ty = result.top().map_or(BlockType::Empty, |top| BlockType::Type(types[top as usize]));
        match kind {
            FrameKind::Block => visitor.visit_block(ty)?,
            FrameKind::Loop => visitor.visit_loop(ty)?,
            _ => {
                visitor.visit_i32_const(0)?;
                visitor.visit_if(ty)?;
                if kind == FrameKind::Else {
                    visitor.visit_unreachable()?;
                    visitor.visit_else()?;
                }
            }
        }
    }
    Ok(())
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
    /// The result of a block whose type is more than one number. No stack ends with it.
    pub const UNKNOWN: Self = Self(MASK);

    /// The result of a block that leaves these.
    #[inline(always)]
    pub fn result(kinds: &[ValueKind]) -> Self {
        Self::EMPTY.push_result(kinds).unwrap_or(Self::UNKNOWN)
    }

    /// Fails for a kind that is not a number, and when the word is full.
    #[inline(always)]
    pub fn push(self, kind: ValueKind) -> Option<Self> {
        let fits = code(kind) <= NUMBERS.len() as u64 && self.0 >> (u64::BITS - BITS) == 0;
        fits.then_some(Self(self.0 << BITS | code(kind)))
    }

    /// Fails for several results too, so that the backlog grows no faster than the body.
    #[inline(always)]
    pub fn push_result(self, kinds: &[ValueKind]) -> Option<Self> {
        match *kinds {
            [] => Some(self),
            [only] => self.push(only),
            _ => None,
        }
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

    /// Whether a block's result is on top.
    #[inline(always)]
    pub fn ends_with(self, result: Self) -> bool {
        result == Self::EMPTY || self.0 & MASK == result.0
    }

    #[inline(always)]
    pub fn apply(self, effect: Effect) -> Option<Self> {
        let rest = self.0 ^ u64::from(effect.popped);
        (rest as u8 & effect.mask == 0)
            .then_some(Self(rest >> effect.lost_bits | u64::from(effect.pushed)))
    }

    fn bottom_up(self) -> impl Iterator<Item = ValueKind> {
        let height = (u64::BITS - self.0.leading_zeros()).div_ceil(BITS);
        (0..height).rev().filter_map(move |depth| Self(self.0 >> (depth * BITS)).top())
    }
}

/// What an operator that pops one or two numbers, and pushes at most one, does to [`Operands`].
#[derive(Clone, Copy)]
pub struct Effect {
    mask: u8,
    popped: u8,
    lost_bits: u8,
    pushed: u8,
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
            lost_bits: (mask.count_ones() - pushed_bits) as u8,
            pushed: pushed as u8,
        }
    }
}
