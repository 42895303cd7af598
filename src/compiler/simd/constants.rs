//! Remembers which locals hold a `v128.const`. Toolchains put one that is used twice in a local, and
//! a swizzle's indices or a shuffle's zeros are worth knowing.
//!
//! A write reaches every read in the rest of its block, up to the local's next write in the text,
//! unless that next write can come round first by a loop that opens in between.

use super::SimdAssembler;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::hints::NextAccess;
use crate::compiler::opcode::{LOCAL_SET, LOCAL_TEE};
use crate::compiler::tuning;

pub struct ConstantLocal {
    bits: u128,
    local: u32,
    /// The depth of the block that has the write.
    depth: usize,
    /// The position at which that block, or its first arm, ends.
    end: u32,
    next_write: NextAccess,
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Notes the local that the next operator writes this constant to, if it writes one.
    pub(super) fn note_constant(&mut self, bits: u128) {
        if !matches!(self.reader.peek(), LOCAL_SET | LOCAL_TEE) {
            return;
        }
        let depth = self.blocks.open.len() - 1;
        let hint = self.hints.blocks[self.blocks.open[depth].number as usize];
        // A later arm may be one of several handlers, whose ends the hints do not have.
        let end = if hint.alternative == 0 { hint.end } else { hint.alternative };
        let write = self.run.accesses.clone().next().expect("the scan recorded it");
        let (local, mut next_write) = (write.local.into(), write.next);
        while !next_write.writes() {
            next_write = self.hints.accesses[next_write.index() as usize].next;
        }
        let known = &mut self.vectors.constants;
        known.retain(|constant| constant.local != local);
        if known.len() == tuning::CONSTANT_LOCALS {
            known.remove(0);
        }
        known.push(ConstantLocal { bits, local, depth, end, next_write });
    }

    /// The top vector's bits, if it has been read from a local that holds a constant.
    pub(super) fn peek_vector_constant(&self) -> Option<u128> {
        let constant = self.vectors.constants.iter().find(|c| self.values.top_is_local(c.local))?;
        let accesses_passed = self.hints.accesses.len() - self.run.accesses.len();
        let inner_block = self.blocks.open.get(constant.depth + 1);
        let holds = self.reader.position() <= constant.end
            && accesses_passed <= constant.next_write.index() as usize
            && inner_block.is_none_or(|b| !self.hints.may_write(b.number, constant.next_write));
        holds.then_some(constant.bits)
    }
}
