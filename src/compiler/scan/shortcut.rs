//! Accepts the operators of WebAssembly 1.0 that are plainly valid on the backlog alone.
//!
//! It never rejects anything. Where it is in any doubt it gives `None`, having changed nothing, and
//! the validator takes that operator.

use super::backlog::{Effect, OpenBlock, Operands};
use super::{Scan, block_kind};
use crate::compiler::hints::{Hints, Then};
use crate::compiler::opcode::*;
use crate::compiler::reader::{CONTINUES, short_leb128};
use crate::vm::ValueKind::{self, F32, F64, I32, I64};

/// The type of each load, store and numeric operator.
const fn effect(opcode: u8) -> Effect {
    let (params, result): (&[ValueKind], _) = match opcode {
        I32_LOAD | I32_LOAD8_S..=I32_LOAD16_U => (&[I32], I32),
        I64_LOAD | I64_LOAD8_S..=I64_LOAD32_U => (&[I32], I64),
        F32_LOAD => (&[I32], F32),
        F64_LOAD => (&[I32], F64),
        I32_STORE | I32_STORE8 | I32_STORE16 => return Effect::new(&[I32, I32], None),
        I64_STORE | I64_STORE8..=I64_STORE32 => return Effect::new(&[I32, I64], None),
        F32_STORE => return Effect::new(&[I32, F32], None),
        F64_STORE => return Effect::new(&[I32, F64], None),

        I32_EQZ | I32_CLZ..=I32_POPCNT => (&[I32], I32),
        I32_EQ..=I32_GE_U | I32_ADD..=I32_ROTR => (&[I32, I32], I32),
        I64_EQZ | I32_WRAP_I64 => (&[I64], I32),
        I64_EQ..=I64_GE_U => (&[I64, I64], I32),
        I64_CLZ..=I64_POPCNT => (&[I64], I64),
        I64_ADD..=I64_ROTR => (&[I64, I64], I64),
        F32_EQ..=F32_GE => (&[F32, F32], I32),
        F32_ABS..=F32_SQRT => (&[F32], F32),
        F32_ADD..=F32_COPYSIGN => (&[F32, F32], F32),
        F64_EQ..=F64_GE => (&[F64, F64], I32),
        F64_ABS..=F64_SQRT => (&[F64], F64),
        F64_ADD..=F64_COPYSIGN => (&[F64, F64], F64),

        I32_TRUNC_F32_S | I32_TRUNC_F32_U | I32_REINTERPRET_F32 => (&[F32], I32),
        I32_TRUNC_F64_S | I32_TRUNC_F64_U => (&[F64], I32),
        I64_EXTEND_I32_S | I64_EXTEND_I32_U => (&[I32], I64),
        I64_TRUNC_F32_S | I64_TRUNC_F32_U => (&[F32], I64),
        I64_TRUNC_F64_S | I64_TRUNC_F64_U | I64_REINTERPRET_F64 => (&[F64], I64),
        F32_CONVERT_I32_S | F32_CONVERT_I32_U | F32_REINTERPRET_I32 => (&[I32], F32),
        F32_CONVERT_I64_S | F32_CONVERT_I64_U => (&[I64], F32),
        F32_DEMOTE_F64 => (&[F64], F32),
        F64_CONVERT_I32_S | F64_CONVERT_I32_U => (&[I32], F64),
        F64_CONVERT_I64_S | F64_CONVERT_I64_U | F64_REINTERPRET_I64 => (&[I64], F64),
        F64_PROMOTE_F32 => (&[F32], F64),
        // No v128 is ever in the backlog.
        _ => (&[ValueKind::V128], I32),
    };
    Effect::new(params, Some(result))
}

const EFFECTS: [Effect; 256] = {
    let mut effects = [effect(NOP); 256];
    let mut opcode = I32_LOAD;
    while opcode <= F64_REINTERPRET_I64 {
        effects[opcode as usize] = effect(opcode);
        opcode += 1;
    }
    effects
};

/// The logarithm of the size of each load and store, from `i32.load` on.
const NATURAL_ALIGNMENTS: [u8; 23] =
    [2, 3, 2, 3, 0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 2, 3, 2, 3, 0, 1, 0, 1, 2];

/// Reads bytes that have not been validated.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    body: &'a [u8],
    position: usize,
}

impl Cursor<'_> {
    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        let byte = *self.body.get(self.position)?;
        self.position += 1;
        Some(byte)
    }

    #[inline(always)]
    fn skip(&mut self, bytes: usize) -> Option<()> {
        self.position += bytes;
        (self.position <= self.body.len()).then_some(())
    }

    /// A number of up to eight bytes, and how many it had.
    #[inline(always)]
    fn leb128(&mut self) -> Option<(u64, u32)> {
        let (value, length) = short_leb128(self.body, self.position)?;
        self.position += length as usize;
        Some((value, length))
    }

    #[inline(always)]
    fn u32(&mut self) -> Option<u32> {
        if let byte @ ..CONTINUES = *self.body.get(self.position)? {
            self.position += 1;
            return Some(byte.into());
        }
        let (value, length) = self.leb128()?;
        u32::try_from(value).ok().filter(|_| length <= 5)
    }

    #[inline(always)]
    fn skip_i32(&mut self) -> Option<()> {
        let (value, length) = self.leb128()?;
        // Five bytes have three bits to spare, which must repeat the sign.
        (length < 5 || length == 5 && matches!(value >> 31, 0 | 0b1111)).then_some(())
    }
}

impl Scan<'_> {
    /// Accepts operators from `position` on, and returns the position of the first that it cannot.
    #[inline(always)]
    pub(super) fn take_shortcuts(
        &mut self,
        mut position: usize,
        mut hints: Option<&mut Hints>,
    ) -> usize {
        let (mut operands, mut number) = (self.operands, self.operators);
        loop {
            let mut cursor = Cursor { body: self.body, position };
            number += 1;
            match self.shortcut(&mut cursor, operands, number, hints.as_deref_mut()) {
                Some(after) => (position, operands) = (cursor.position, after),
                None => break,
            }
        }
        (self.operands, self.operators) = (operands, number);
        position
    }

    /// Gives the backlog's operands after the next operator.
    #[inline(always)]
    fn shortcut(
        &mut self,
        cursor: &mut Cursor<'_>,
        operands: Operands,
        number: u32,
        hints: Option<&mut Hints>,
    ) -> Option<Operands> {
        let position = cursor.position as u32;
        // Called once nothing can fail any more.
        macro_rules! record {
            (access $arguments:tt) => { if let Some(hints) = hints { hints.access $arguments } };
            ($($call:tt)*) => { if let Some(hints) = hints { hints.at(position, number).$($call)* } };
        }
        let opcode = cursor.byte()?;
        match opcode {
            LOCAL_GET => {
                let local = cursor.u32()?;
                let after = operands.push(*self.locals.get(local as usize)?)?;
                record!(access(local, false));
                Some(after)
            }
            LOCAL_SET | LOCAL_TEE => {
                let local = cursor.u32()?;
                let popped = operands.pop(*self.locals.get(local as usize)?)?;
                record!(access(local, true));
                Some(if opcode == LOCAL_TEE { operands } else { popped })
            }
            GLOBAL_GET => operands.push(self.module.globals.get(cursor.u32()? as usize)?.kind),
            GLOBAL_SET => {
                let global = self.module.globals.get(cursor.u32()? as usize)?;
                operands.pop(global.kind).filter(|_| global.is_mutable)
            }
            I32_CONST => cursor.skip_i32().and(operands.push(I32)),
            I64_CONST => cursor.leb128().and(operands.push(I64)),
            F32_CONST => cursor.skip(4).and(operands.push(F32)),
            F64_CONST => cursor.skip(8).and(operands.push(F64)),
            I32_LOAD..=I64_STORE32 => {
                let is_aligned =
                    cursor.byte()? <= NATURAL_ALIGNMENTS[usize::from(opcode - I32_LOAD)];
                cursor.u32().filter(|_| is_aligned && self.has_plain_memory)?;
                operands.apply(EFFECTS[usize::from(opcode)])
            }
            I32_EQZ..=F64_REINTERPRET_I64 => operands.apply(EFFECTS[usize::from(opcode)]),
            DROP => operands.pop(operands.top()?),
            SELECT => {
                let choices = operands.pop(I32)?;
                let kind = choices.top()?;
                choices.pop(kind).filter(|rest| rest.top() == Some(kind))
            }
            CALL => {
                let signature =
                    self.module.signature(*self.module.functions.get(cursor.u32()? as usize)?);
                let mut results = signature.results.iter();
                let after = results
                    .try_fold(operands.pop_all(&signature.params)?, |rest, &kind| {
                        rest.push(kind)
                    })?;
                record!(call(Then::Continue));
                Some(after)
            }
            BLOCK | LOOP | IF => {
                let rest = if opcode == IF { operands.pop(I32)? } else { operands };
                (cursor.byte()? == EMPTY_BLOCK_TYPE && rest == Operands::EMPTY).then_some(())?;
                self.blocks.push(OpenBlock { kind: block_kind(opcode), is_plain: true });
                record!(open(block_kind(opcode)));
                Some(rest)
            }
            END => {
                (self.blocks.len() > self.known_blocks && operands == Operands::EMPTY)
                    .then_some(())?;
                self.blocks.pop();
                record!(close(0));
                Some(operands)
            }
            BR_IF => {
                let (depth, after) = (self.plain_label(cursor)?, operands.pop(I32)?);
                record!(branch(depth, Then::Continue));
                Some(after)
            }
            BR => {
                let depth = self.plain_label(cursor)?;
                self.ends_block(*cursor)?;
                record!(branch(depth, Then::Stop));
                Some(Operands::EMPTY)
            }
            RETURN | UNREACHABLE => {
                operands.pop_all(if opcode == RETURN { self.results } else { &[] })?;
                self.ends_block(*cursor)?;
                record!(leave());
                Some(Operands::EMPTY)
            }
            _ => None,
        }
    }

    /// Reads the depth of a label that takes no values.
    #[inline(always)]
    fn plain_label(&self, cursor: &mut Cursor<'_>) -> Option<u32> {
        let depth = cursor.u32()?;
        self.blocks.iter().rev().nth(depth as usize)?.is_plain.then_some(depth)
    }

    /// The backlog cannot say that code is unreachable. It need not, if the `end` of one of its own
    /// blocks comes next.
    #[inline(always)]
    fn ends_block(&self, mut cursor: Cursor<'_>) -> Option<()> {
        (cursor.byte()? == END && self.blocks.len() > self.known_blocks).then_some(())
    }
}
