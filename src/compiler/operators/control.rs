//! Opens and closes blocks.
//!
//! The operands below an open block are in no register and never move, so every path through the
//! block agrees on them.

use wasmparser::BlockType;

use crate::compiler::blocks::{Block, BlockKind, BlockSignature};
use crate::compiler::cache_state::VarState;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::values::Reason;
use crate::compiler::*;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    pub fn open_function(&mut self) {
        let signature = BlockSignature::Type(self.module.functions[self.job.function as usize]);
        self.push_block(BlockKind::Function, signature, 0, None);
    }

    #[inline(always)]
    fn push_block(
        &mut self,
        kind: BlockKind,
        signature: BlockSignature,
        base: usize,
        handler: Option<u32>,
    ) {
        let mut block = Block {
            kind,
            signature,
            label: self.masm.new_label(),
            is_reached: false,
            number: self.blocks.blocks_seen,
            base: base as u32,
            arity: 0,
            unchecked: 0,
            handler,
            table_label: None,
        };
        block.arity = block.carried(self.module).len() as u32;
        self.blocks.open.push(block);
        self.blocks.blocks_seen += 1;
    }

    #[inline(always)]
    pub fn open_block(&mut self, kind: BlockKind, ty: BlockType) {
        let signature = match ty {
            BlockType::Empty => BlockSignature::Empty,
            BlockType::Type(ty) => BlockSignature::Result(self.module.kind_of(ty)),
            BlockType::FuncType(index) => BlockSignature::Type(index),
        };
        let base = self.values.state.height() - signature.params(self.module).len();
        let Block { base: outer_base, handler, .. } = *self.blocks.innermost();
        if base > outer_base as usize {
            self.settle_operands(outer_base as usize..base, self.blocks.blocks_seen);
        }
        self.push_block(kind, signature, base, handler);
    }

    /// Puts operands where nothing in the block disturbs them.
    #[inline(never)]
    fn settle_operands(&mut self, heights: std::ops::Range<usize>, block: u32) {
        let values = &mut *self.values;
        let borrowing = heights.start..heights.end.min(tuning::BORROWING_OPERANDS);
        let is_safe = |values: &values::Values, local: Option<hints::Tracked>| {
            local.is_some_and(|local| !self.hints.may_write(block, values.next_access(local)))
        };
        for height in borrowing {
            let is_exposed = match values.state.stack()[height] {
                VarState::Borrowed { local, .. } => {
                    !is_safe(values, values.local(local.into()).tracked)
                }
                // Spilling would have it borrow from the local that it shares the register with.
                VarState::Register { register, .. } => {
                    !is_safe(values, values.state.locals.local_in(register))
                }
                _ => false,
            };
            if is_exposed {
                values.move_to_own_slot(self.masm, height, Reason::Block);
            }
        }
        values.spill_below(self.masm, heights.end, Reason::Block);
    }

    #[inline(never)]
    pub fn if_(&mut self, condition: Condition) {
        let ty = self.reader.block_type();
        let hint = self.hints.blocks[self.blocks.blocks_seen as usize];
        self.open_block(BlockKind::Block, ty);
        if hint.alternative == 0 && ty == BlockType::Empty {
            return self.branch_if(condition.negated(), 0);
        }

        // Both arms find the parameters in their slots.
        for height in self.blocks.innermost().base as usize..self.values.state.height() {
            if !matches!(self.values.state.stack()[height], VarState::Spilled { .. }) {
                self.values.move_to_own_slot(self.masm, height, Reason::Block);
            }
        }
        self.blocks.else_locals.push(self.values.state.locals);
        let label = self.masm.new_label();
        let block = self.blocks.innermost();
        (block.kind, block.unchecked) = (BlockKind::If(label), self.meter.unchecked);
        let arm_end = if hint.alternative == 0 { hint.end } else { hint.alternative };
        let distance = Distance(arm_end - self.reader.position() + tuning::MOVE_DISTANCE);
        self.masm.branch(condition.negated(), Destination { label, distance });
        self.begin_run();
    }

    #[inline(never)]
    pub fn else_(&mut self) {
        self.start_second_arm();
        self.begin_run();
    }

    fn start_second_arm(&mut self) {
        let unchecked = self.blocks.innermost().unchecked;
        self.leave_arm();
        self.meter.unchecked = unchecked;
        let block = self.blocks.innermost();
        let BlockKind::If(label) = std::mem::replace(&mut block.kind, BlockKind::Block) else {
            unreachable!("validation admits `else` only after `if`")
        };
        let (base, params) = (block.base as usize, block.signature.params(self.module));
        self.masm.bind(label);
        let state = &mut self.values.state;
        state.locals = self.blocks.else_locals.pop().expect("the `if` saved them");
        state.truncate(base);
        params.iter().for_each(|&kind| _ = self.values.push_spilled(kind));
        self.is_reachable = true;
    }

    /// Ends an arm that other code of the same block follows.
    pub fn leave_arm(&mut self) {
        if std::mem::replace(&mut self.is_reachable, false) {
            self.jump_to_block(self.blocks.at_depth(0));
        }
    }

    #[inline(never)]
    pub fn end(&mut self) {
        match self.blocks.innermost().kind {
            BlockKind::Function => {
                if self.is_reachable {
                    self.emit_return();
                }
                return;
            }
            BlockKind::Block => {}
            BlockKind::Loop => self.close_loop(),
            BlockKind::If(_) => self.start_second_arm(),
            BlockKind::Try => self.close_try(None),
            BlockKind::Catch(next) => self.close_catch(next),
        }
        self.close_block();
    }

    /// Merges the way that falls through with the branches to the innermost block, and closes it.
    #[inline(always)]
    pub fn close_block(&mut self) {
        let block = self.blocks.at_depth(0);
        let Block { is_reached, kind, .. } = self.blocks.open[block];
        if is_reached && kind != BlockKind::Loop {
            if self.is_reachable {
                self.plan_edge(block);
                self.values.emit_moves(self.masm);
            }
            self.enter_label(block);
        }
        self.blocks.open.pop();
        self.continue_if_reachable();
    }

    #[inline(always)]
    pub fn continue_if_reachable(&mut self) {
        if self.is_reachable { self.begin_run() } else { self.skip_unreachable() }
    }
}
