//! The shortcut for blocks, branches, indirect calls and exceptions.

use wasmparser::{FrameKind, WasmFeatures};

use super::cursor::Cursor;
use super::operands::Operands;
use super::shortcut::{Shortcut, Step};
use super::types::{Heap, I32, Sequence, Signature, Type};
use crate::compiler::opcode::*;
use crate::compiler::reader::CONTINUES;

/// Longer lists are left to the validator, which has limits.
const TABLE_ENTRIES: u32 = 1 << 16;
const CATCH_CLAUSES: u32 = 1 << 10;

#[derive(Clone, Copy)]
pub struct OpenBlock {
    kind: FrameKind,
    /// Whether the rest of its arm cannot run.
    is_unreachable: bool,
    /// The height of the operands outside it, and that of its floor.
    outer_height: u16,
    floor: u16,
    /// How many first writes came before it.
    first_writes: u16,
    signature: Signature,
}

impl OpenBlock {
    pub fn body(results: Sequence) -> Self {
        Self {
            kind: FrameKind::Block,
            is_unreachable: false,
            outer_height: 0,
            floor: 0,
            first_writes: 0,
            signature: Signature { params: Sequence::Empty, results },
        }
    }
}

impl<'a> Shortcut<'a> {
    #[inline(always)]
    pub fn open(
        &mut self,
        kind: FrameKind,
        cursor: &mut Cursor<'a>,
        operands: Operands<'a>,
    ) -> Step<'a> {
        if cursor.take(EMPTY_BLOCK_TYPE) {
            let signature = Signature { params: Sequence::Empty, results: Sequence::Empty };
            return self.enter(kind, signature, operands);
        }
        cursor.lend(|cursor| self.open_typed(kind, cursor, operands))
    }

    #[inline(never)]
    fn open_typed(
        &mut self,
        kind: FrameKind,
        cursor: &mut Cursor<'a>,
        operands: Operands<'a>,
    ) -> Step<'a> {
        let signature = match cursor.peek()? {
            EMPTY_BLOCK_TYPE..CONTINUES => Signature {
                params: Sequence::Empty,
                results: Sequence::One(self.value_type(cursor)?),
            },
            _ if self.features.multi_value() => *self.types.signature(cursor.signed_index()?)?,
            _ => return None,
        };
        self.enter(kind, signature, operands)
    }

    #[inline(always)]
    fn enter(&mut self, kind: FrameKind, signature: Signature, operands: Operands<'a>) -> Step<'a> {
        let outer = operands.pop_all(&signature.params, self.types)?;
        let inner = outer.with_floor()?;
        self.blocks.push(OpenBlock {
            kind,
            is_unreachable: false,
            outer_height: outer.height as u16,
            floor: inner.height as u16,
            first_writes: self.first_writes.len() as u16,
            signature,
        });
        inner.push_all(&signature.params, self.types)
    }

    /// Ends an arm of the innermost block, and gives the block.
    #[inline(always)]
    fn end_arm(&mut self, operands: Operands<'a>) -> Option<&mut OpenBlock> {
        let block = self.blocks.last_mut()?;
        let floor = usize::from(block.floor);
        if !(block.is_unreachable && operands.height == floor) {
            (operands.pop_all(&block.signature.results, self.types)?.height == floor)
                .then_some(())?;
        }
        while self.first_writes.len() > usize::from(block.first_writes) {
            let ty = &mut self.locals[self.first_writes.pop()? as usize];
            *ty = ty.with_unset(true);
        }
        Some(block)
    }

    #[inline(always)]
    pub fn close(&mut self, operands: Operands<'a>) -> Step<'a> {
        let types = self.types;
        let block = self.end_arm(operands)?;
        let Signature { params, results } = &block.signature;
        // The missing `else` passes the parameters on.
        if !matches!((params, results), (Sequence::Empty, Sequence::Empty))
            && block.kind == FrameKind::If
        {
            types.are_subtypes(types.members(params), types.members(results)).then_some(())?;
        }
        let after = operands.cut_to(block.outer_height.into()).push_all(results, types);
        self.blocks.pop();
        after
    }

    /// Starts another arm of the innermost block, with no operands yet.
    fn next_arm(&mut self, kind: FrameKind, operands: Operands<'a>) -> Step<'a> {
        let block = self.end_arm(operands)?;
        let may_follow = match block.kind {
            FrameKind::If => kind == FrameKind::Else,
            FrameKind::LegacyTry | FrameKind::LegacyCatch => kind != FrameKind::Else,
            _ => false,
        };
        (block.kind, block.is_unreachable) = (kind, false);
        may_follow.then_some(operands.cut_to(block.floor.into()))
    }

    #[inline(always)]
    fn enclosing(&self, depth: u32) -> Option<&OpenBlock> {
        self.blocks.iter().nth_back(depth as usize)
    }

    /// What a branch to the block at `depth` carries.
    #[inline(always)]
    pub fn label(&self, depth: u32) -> Option<&Sequence> {
        let OpenBlock { kind, signature, .. } = self.enclosing(depth)?;
        Some(if *kind == FrameKind::Loop { &signature.params } else { &signature.results })
    }

    /// A branch that may not be taken. What it would carry is left with the label's types.
    #[inline(always)]
    pub fn may_branch(&self, depth: u32, operands: Operands<'a>) -> Step<'a> {
        let label = self.label(depth)?;
        operands.pop_all(label, self.types)?.push_all(label, self.types)
    }

    /// The rest of the innermost block cannot run, and its operands no longer count.
    #[inline(always)]
    pub fn stop(&mut self, operands: Operands<'a>) -> Step<'a> {
        let block = self.blocks.last_mut()?;
        block.is_unreachable = true;
        Some(operands.cut_to(block.floor.into()))
    }

    #[inline(always)]
    pub fn control(
        &mut self,
        opcode: u8,
        cursor: &mut Cursor<'a>,
        operands: Operands<'a>,
    ) -> Step<'a> {
        let (types, features) = (self.types, self.features);
        match opcode {
            UNREACHABLE => self.stop(operands),
            LOOP => self.open(FrameKind::Loop, cursor, operands),
            ELSE => {
                let empty = self.next_arm(FrameKind::Else, operands)?;
                empty.push_all(&self.blocks.last()?.signature.params, types)
            }
            BR_TABLE => self.branch_table(cursor, operands.pop(I32)?),
            RETURN => self.stop(operands.pop_all(&self.blocks.first()?.signature.results, types)?),
            CALL_INDIRECT | CALL_REF => {
                let (callee, arguments) = self.callee(opcode == CALL_REF, cursor, operands)?;
                self.call(callee, arguments)
            }
            RETURN_CALL if features.tail_call() => {
                self.tail_call(self.function(cursor.u32()?)?, operands)
            }
            RETURN_CALL_INDIRECT | RETURN_CALL_REF if features.tail_call() => {
                let (callee, arguments) =
                    self.callee(opcode == RETURN_CALL_REF, cursor, operands)?;
                self.tail_call(callee, arguments)
            }
            THROW if features.exceptions() => {
                self.stop(operands.pop_all(self.tag(cursor)?, types)?)
            }
            THROW_REF if features.exceptions() => {
                self.stop(operands.pop_as(Heap::EXN.reference(true), types)?)
            }
            TRY_TABLE if features.exceptions() => {
                let inner = self.open(FrameKind::TryTable, cursor, operands)?;
                let count = cursor.u32().filter(|&count| count <= CATCH_CLAUSES)?;
                (0..count).try_for_each(|_| self.catch_clause(cursor)).and(Some(inner))
            }
            // The other legacy operators are only accepted inside a `try`.
            TRY if features.legacy_exceptions() => {
                self.open(FrameKind::LegacyTry, cursor, operands)
            }
            CATCH => {
                self.next_arm(FrameKind::LegacyCatch, operands)?.push_all(self.tag(cursor)?, types)
            }
            CATCH_ALL => self.next_arm(FrameKind::LegacyCatchAll, operands),
            DELEGATE if self.blocks.last()?.kind == FrameKind::LegacyTry => {
                let after = self.close(operands)?;
                self.enclosing(cursor.u32()?).and(Some(after))
            }
            RETHROW => match self.enclosing(cursor.u32()?)?.kind {
                FrameKind::LegacyCatch | FrameKind::LegacyCatchAll => self.stop(operands),
                _ => None,
            },
            _ => None,
        }
    }

    fn branch_table(&mut self, cursor: &mut Cursor<'a>, operands: Operands<'a>) -> Step<'a> {
        let count = cursor.u32().filter(|&count| count <= TABLE_ENTRIES)?;
        let below = operands.pop_all(self.label(cursor.u32()?)?, self.types)?.height;
        for _ in 0..count {
            let rest = operands.pop_all(self.label(cursor.u32()?)?, self.types)?;
            (rest.height == below).then_some(())?;
        }
        self.stop(operands)
    }

    /// Pops a callee's reference or its index in a table.
    #[inline(always)]
    fn callee(
        &self,
        is_reference: bool,
        cursor: &mut Cursor<'a>,
        operands: Operands<'a>,
    ) -> Option<(&'a Signature, Operands<'a>)> {
        let index = cursor.u32()?;
        let signature = self.types.signature(index)?;
        if is_reference {
            let rest = operands.pop_as(Heap::defined(index).reference(true), self.types)?;
            return self.has_references().then_some((signature, rest));
        }
        let may_be_long = self.features.contains(WasmFeatures::CALL_INDIRECT_OVERLONG);
        (may_be_long || cursor.peek()? == 0).then_some(())?;
        let (index, element) = self.table(cursor)?;
        self.types.is_subtype(element, Heap::FUNC.reference(true)).then_some(())?;
        Some((signature, operands.pop(index)?))
    }

    fn tail_call(&mut self, callee: &Signature, operands: Operands<'a>) -> Step<'a> {
        let (types, results) = (self.types, self.blocks.first()?.signature.results);
        types.are_subtypes(types.members(&callee.results), types.members(&results)).then_some(())?;
        self.stop(operands.pop_all(&callee.params, types)?)
    }

    /// Reads a tag's index, and gives what its exceptions hold.
    fn tag(&self, cursor: &mut Cursor<'a>) -> Option<&'a Sequence> {
        Some(&self.types.signature(*self.module.tags.get(cursor.u32()? as usize)?)?.params)
    }

    /// A clause of the `try_table` that has just been opened.
    fn catch_clause(&self, cursor: &mut Cursor<'a>) -> Option<()> {
        let (types, form) = (self.types, cursor.byte().filter(|&form| form < 4)?);
        let (has_tag, has_reference) = (form < 2, form % 2 == 1);
        let payload: &[Type] = if has_tag { types.members(self.tag(cursor)?) } else { &[] };
        let mut label = types.members(self.label(cursor.u32()?.checked_add(1)?)?);
        if has_reference {
            types.is_subtype(Heap::EXN.reference(false), *label.split_off_last()?).then_some(())?;
        }
        types.are_subtypes(payload, label).then_some(())
    }
}
