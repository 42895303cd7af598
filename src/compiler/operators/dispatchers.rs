//! Jumps past the `br_table` of a loop that stands for `goto`.
//!
//! Go writes every function as such a loop, and LLVM irreducible control flow. A jump sets a local to
//! a constant and branches to the loop, whose table then picks the block to leave. If that block is
//! still open, the jump can leave it directly.

use crate::compiler::blocks::Dispatcher;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::hints::Access;
use crate::compiler::opcode::*;
use crate::compiler::simd::SimdAssembler;
use crate::vm::NONE;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Notes the loop that has just been opened, if it dispatches.
    pub fn find_dispatcher(&mut self, block: usize) {
        let (mut reader, mut arms) = (self.reader.clone(), 0);
        while reader.take(BLOCK) {
            if !reader.take(EMPTY_BLOCK_TYPE) {
                return;
            }
            arms += 1;
        }
        // Fuel is charged for the operators that a direct jump would skip.
        if self.settings.fuel || self.blocks.open[block].arity > 0 || !reader.take(LOCAL_GET) {
            return;
        }
        let local = reader.u32();
        if reader.take(BR_TABLE) {
            let mut depths = std::mem::take(&mut self.blocks.dispatcher.depths);
            depths.clear();
            depths.extend((0..=reader.u32()).map(|_| reader.u32()));
            self.blocks.dispatcher = Dispatcher { local, block, arms, depths };
        }
    }

    pub fn close_dispatcher(&mut self) {
        if self.blocks.dispatcher.block == self.blocks.at_depth(0) {
            self.blocks.dispatcher.local = NONE;
        }
    }

    /// At a `local.set` of the dispatcher's local: the block that it and the next operator lead to.
    pub fn dispatched_block(&self) -> Option<usize> {
        let (Dispatcher { block, arms, depths, .. }, mut reader) =
            (&self.blocks.dispatcher, self.reader.clone());
        let entry = self.values.peek_constant()? as u32 as usize;
        (reader.take(BR) && self.blocks.at_depth(reader.u32()) == *block).then_some(())?;
        let arm = arms.checked_sub(*depths.get(entry).or(depths.last())?).filter(|&arm| arm > 0)?;
        let (target, number) = (block + arm as usize, self.blocks.open[*block].number + arm);
        (self.blocks.open.get(target)?.number == number).then_some(target)
    }

    /// Compiles that `local.set` and the branch after it.
    pub fn jump_past_dispatcher(&mut self, access: &Access, block: usize) {
        let needs = self.hints.needs_at_label(self.blocks.open[block].number);
        self.values.set_local(self.masm, access, &needs, false);
        self.reader.skip_operator();
        self.jump_to_block(block);
        self.skip_unreachable();
    }
}
