//! Accepts the commonest operators where they are plainly valid on the backlog alone.
//!
//! It never rejects anything. Where it is in any doubt it gives `None`, having changed nothing, and
//! the validator takes that operator. In code that cannot run it asks as much as in other code.

use wasmparser::{FrameKind, WasmFeatures};

use super::backlog::{OpenBlock, Operands};
use super::cursor::{Cursor, PADDING};
use super::effects::NATURAL_ALIGNMENTS;
use super::{Scan, block_kind, block_result, record};
use crate::compiler::hints::{Hints, Then};
use crate::compiler::opcode::*;
use crate::compiler::reader::Reader;
use crate::vm::ValueKind::{F32, F64, FuncRef, I32, I64};
use crate::vm::{Signature, TypeShape};

/// These follow `MISC_PREFIX`.
const MEMORY_COPY: u8 = 10;
const MEMORY_FILL: u8 = 11;

/// Longer tables are left to the validator, which has a limit.
const TABLE_ENTRIES: u32 = 1 << 16;

impl Scan<'_> {
    /// Accepts operators from `position` on, and returns the position of the first that it cannot.
    #[inline(always)]
    pub(super) fn take_shortcuts(
        &mut self,
        mut position: u32,
        mut hints: Option<&mut Hints>,
    ) -> u32 {
        let (padded, mut operands, mut number) = (self.padded, self.operands, self.operators);
        while let Some(mut cursor) = Cursor::new(padded, position) {
            number += 1;
            let at = (position, number);
            let Some(after) = self.shortcut(&mut cursor, operands, at, hints.as_deref_mut()) else {
                break;
            };
            (position, operands) = (position + cursor.length as u32, after);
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
        (position, number): (u32, u32),
        hints: Option<&mut Hints>,
    ) -> Option<Operands> {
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
            I32_LOAD..=I64_STORE32 => {
                let is_aligned =
                    cursor.byte()? <= NATURAL_ALIGNMENTS[usize::from(opcode - I32_LOAD)];
                cursor.skip_u32().filter(|_| is_aligned)?;
                operands.apply(self.effects[usize::from(opcode)])
            }
            I32_EQZ..=F64_REINTERPRET_I64 => operands.apply(self.effects[usize::from(opcode)]),
            CALL => {
                let type_index = *self.module.functions.get(cursor.u32()? as usize)?;
                let after = call(operands, self.module.signature(type_index))?;
                record!(call(Then::Continue));
                Some(after)
            }
            BLOCK | LOOP | IF => {
                let below = if opcode == IF { operands.pop(I32)? } else { operands };
                let result = block_result(cursor.byte()?)?;
                self.blocks.push(OpenBlock::new(block_kind(opcode), result, below));
                record!(open(block_kind(opcode)));
                Some(Operands::EMPTY)
            }
            END => {
                let OpenBlock { kind, result, below, .. } = *self.finished_block(operands)?;
                let after = match result.top() {
                    Some(result) => below.push(result).filter(|_| kind != FrameKind::If)?,
                    None => below,
                };
                (self.blocks.len() > 1 || position + 1 == self.length()).then_some(())?;
                self.blocks.pop();
                record!(close(0));
                Some(after)
            }
            BR_IF => {
                let (depth, after) = (cursor.u32()?, operands.pop(I32)?);
                after.ends_with(self.carried(depth)?).then_some(())?;
                record!(branch(depth, Then::Continue));
                Some(after)
            }
            BR => {
                let depth = cursor.u32()?;
                let after = self.leave(operands, self.carried(depth)?)?;
                record!(branch(depth, Then::Stop));
                Some(after)
            }
            I64_CONST => cursor.skip_i64().and(operands.push(I64)),
            DROP => operands.pop(operands.top()?),
            SELECT => {
                let choices = operands.pop(I32)?;
                let kind = choices.top()?;
                choices.pop(kind).filter(|rest| rest.top() == Some(kind))
            }
            _ => {
                let after;
                (after, cursor.length) = self.rare_shortcut(operands, position)?;
                if let Some(hints) = hints {
                    let immediates = Reader::new(self.padded, position + 1);
                    record(hints.at(position, number), opcode, immediates);
                }
                Some(after)
            }
        }
    }

    /// Gives the backlog's operands after the operator at `position`, and its length.
    #[inline(never)]
    fn rare_shortcut(&mut self, operands: Operands, position: u32) -> Option<(Operands, usize)> {
        let mut cursor = Cursor::new(self.padded, position)?;
        let opcode = cursor.byte()?;
        let after = match opcode {
            NOP => operands,
            F32_CONST | F64_CONST => {
                let kind = if opcode == F32_CONST { F32 } else { F64 };
                cursor.length += kind.size() as usize;
                operands.push(kind).filter(|_| position + kind.size() < self.length())?
            }
            I32_EXTEND8_S..=I64_EXTEND32_S if self.features.sign_extension() => {
                operands.apply(self.effects[usize::from(opcode)])?
            }
            UNREACHABLE => self.leave(operands, Operands::EMPTY)?,
            RETURN => self.leave(operands, self.blocks.first()?.result)?,
            ELSE => {
                let block = self.finished_block(operands)?;
                (block.kind == FrameKind::If).then_some(())?;
                *block = OpenBlock::new(FrameKind::Else, block.result, block.below);
                Operands::EMPTY
            }
            BR_TABLE => {
                let (count, choices) =
                    (cursor.u32().filter(|&count| count <= TABLE_ENTRIES)?, operands.pop(I32)?);
                for _ in 0..=count {
                    let mut entry = Cursor::new(self.padded, position + cursor.length as u32)?;
                    (self.carried(entry.u32()?)? == Operands::EMPTY).then_some(())?;
                    cursor.length += entry.length;
                }
                self.leave(choices, Operands::EMPTY)?
            }
            CALL_INDIRECT => {
                let shape = &self.module.types.get(cursor.u32()? as usize)?.shape;
                let TypeShape::Function(signature) = shape else { return None };
                let may_be_padded = self.features.contains(WasmFeatures::CALL_INDIRECT_OVERLONG);
                let table = if may_be_padded { cursor.u32()? } else { cursor.byte()?.into() };
                let first = self.module.tables.first()?;
                (table == 0 && first.element == FuncRef && !first.is_64).then_some(())?;
                call(operands.pop(I32)?, signature)?
            }
            MISC_PREFIX if self.features.bulk_memory() => {
                match (cursor.byte()?, cursor.byte()?) {
                    (MEMORY_COPY, 0) => cursor.byte().filter(|&source| source == 0)?,
                    (MEMORY_FILL, 0) => 0,
                    _ => return None,
                };
                operands
                    .pop_all(&[I32; 3])
                    .filter(|_| self.module.memories.first().is_some_and(|first| !first.is_64))?
            }
            _ => return None,
        };
        Some((after, cursor.length))
    }

    #[inline(always)]
    fn length(&self) -> u32 {
        (self.padded.len() - PADDING.len()) as u32
    }

    #[inline(always)]
    fn carried(&self, depth: u32) -> Option<Operands> {
        self.blocks.iter().rev().nth(depth as usize).map(OpenBlock::carried)
    }

    /// The innermost block, if it is the backlog's and its arm may end here.
    #[inline(always)]
    fn finished_block(&mut self, operands: Operands) -> Option<&mut OpenBlock> {
        let block = self.blocks.get_mut(self.known_blocks..)?.last_mut()?;
        let is_excused = block.is_unreachable && operands == Operands::EMPTY;
        (operands == block.result || is_excused).then_some(block)
    }

    /// Leaves the innermost block with `carried`, after which its operands no longer count.
    #[inline(always)]
    fn leave(&mut self, operands: Operands, carried: Operands) -> Option<Operands> {
        self.blocks.last_mut().filter(|_| operands.ends_with(carried))?.is_unreachable = true;
        Some(Operands::EMPTY)
    }
}

#[inline(always)]
fn call(operands: Operands, signature: &Signature) -> Option<Operands> {
    operands.pop_all(&signature.params)?.push_result(&signature.results)
}
