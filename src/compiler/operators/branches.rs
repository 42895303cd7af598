//! Branches and returns.

use crate::compiler::blocks::BlockKind;
use crate::compiler::detours::Detour;
use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::transfer::Transfer;
use crate::compiler::*;

/// The function's own block. A branch to it returns.
const FUNCTION: usize = 0;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(always)]
    fn destination(&self, block: usize) -> Destination {
        let block = &self.blocks.open[block];
        let ahead =
            self.hints.blocks[block.number as usize].end.saturating_sub(self.reader.position());
        Destination { label: block.label, distance: Distance(ahead + tuning::MOVE_DISTANCE) }
    }

    /// Emits an edge to a block. The state stays as it is.
    pub fn jump_to_block(&mut self, block: usize) {
        if block == FUNCTION {
            return self.emit_return();
        }
        self.plan_edge(block);
        self.values.emit_moves(self.masm);
        self.masm.jump(self.destination(block));
    }

    /// Returns the top operands. The state stays as it is.
    pub fn emit_return(&mut self) {
        self.check_before_leaving();
        let results = &self.module.function_signature(self.job.function).results;
        let (values, mut transfer) = (&mut *self.values, Transfer::default());
        let mut registers = self.masm.registers().result_registers();
        let first = values.state.height() - results.len();
        for (index, &kind) in results.iter().enumerate() {
            let to = transfer.place(self.masm, registers.next(kind), index);
            values.moves.add(to, values.place_of(values.state.stack()[first + index]), kind);
        }
        values.emit_moves(self.masm);
        self.masm.return_to_caller();
    }

    #[inline(never)]
    pub fn branch(&mut self, depth: u32) {
        self.jump_to_block(self.blocks.at_depth(depth));
        self.skip_unreachable();
    }

    #[inline(never)]
    pub fn return_(&mut self) {
        self.emit_return();
        self.skip_unreachable();
    }

    #[inline(never)]
    pub fn branch_if(&mut self, condition: Condition, depth: u32) {
        let falls_into_dead_end = self.run.later.as_slice().first().is_some_and(|r| r.is_dead_end);
        if !(falls_into_dead_end && self.branch_over_dead_end(condition, depth)) {
            self.emit_branch_if(condition, self.blocks.at_depth(depth));
            self.begin_run();
        }
    }

    #[inline(always)]
    pub fn emit_branch_if(&mut self, condition: Condition, block: usize) {
        if block != FUNCTION {
            if self.blocks.open[block].kind == BlockKind::Loop {
                self.anticipate_back_edge(block);
            }
            self.plan_edge(block);
            if self.values.moves.is_empty() {
                return self.masm.branch(condition, self.destination(block));
            }
        }
        self.branch_with_moves(condition, block);
    }

    /// A conditional return, or a conditional edge whose moves have been planned.
    #[inline(never)]
    fn branch_with_moves(&mut self, condition: Condition, block: usize) {
        let (target, moves) = (self.destination(block), self.values.moves.len());
        let leaves_loop = self.blocks.loops.last().is_some_and(|&inner| block < inner);
        if block == FUNCTION {
            let over = self.over_edge(FUNCTION);
            self.masm.branch(condition.negated(), over);
            self.emit_return();
            self.masm.bind(over.label);
        } else if leaves_loop && moves <= tuning::DETOUR_MOVES {
            let first = self.detours.moves.len();
            self.values.count_moves();
            self.values.moves.resolve(M::scratch_like, |step| self.detours.moves.push(step));
            let detour = self.detour(Detour::Moves(first..self.detours.moves.len()), target.label);
            self.masm.branch(condition, detour);
        } else {
            let over = self.over_moves(moves);
            self.masm.branch(condition.negated(), over);
            self.values.emit_moves(self.masm);
            self.masm.jump(target);
            self.masm.bind(over.label);
        }
    }

    /// A label to bind after so many moves and a jump.
    pub fn over_moves(&mut self, moves: usize) -> Destination {
        let distance = Distance(moves as u32 * tuning::MOVE_DISTANCE);
        Destination { label: self.masm.new_label(), distance }
    }

    /// A label to bind after [`jump_to_block`](Self::jump_to_block), however many moves it takes.
    pub fn over_edge(&mut self, block: usize) -> Destination {
        let carried = self.blocks.open[block].arity as usize;
        let epilogue = if self.meter.is_on { 3 } else { 1 };
        let others = if block == FUNCTION { epilogue } else { self.values.pool.iter().count() };
        self.over_moves(carried + others)
    }

    #[inline(never)]
    pub fn branch_table(&mut self) {
        let index = self.pop_index(Width::W32);
        let temp = self.temp_gp();
        let count = self.reader.u32();
        self.blocks.table_entries.clear();
        for _ in 0..count {
            let label = self.read_table_entry();
            self.blocks.table_entries.push(label);
        }
        let block = self.blocks.at_depth(self.reader.clone().u32());
        let label = self.read_table_entry();
        // The table lies in between, and perhaps a stub for each block.
        let distance =
            self.destination(block).distance.0 + (count + 1) * tuning::TABLE_ENTRY_DISTANCE;
        let default = Destination { label, distance: Distance(distance) };
        if count == 0 {
            self.masm.jump(default);
        } else {
            let bound = Operand::Immediate(count as i32);
            self.masm.branch(Condition::int(IntCompare::GeU, Width::W32, index, bound), default);
            self.masm.jump_table(index, temp, &self.blocks.table_entries);
        }

        while let Some(block) = self.blocks.table_blocks.pop() {
            let target = &mut self.blocks.open[block];
            let stub = target.table_label.take().filter(|&label| label != target.label);
            if let Some(stub) = stub
                && self.check_limits().is_ok()
            {
                self.masm.bind(stub);
                self.jump_to_block(block);
            }
        }
        self.skip_unreachable();
    }

    /// Where the next entry of a `br_table` jumps: to its block's label if the edge takes no moves,
    /// and otherwise to a stub that follows the table.
    #[inline(always)]
    fn read_table_entry(&mut self) -> Label {
        let block = self.blocks.at_depth(self.reader.u32());
        if let Some(label) = self.blocks.open[block].table_label {
            return label;
        }
        let is_direct = block != FUNCTION && {
            self.plan_edge(block);
            self.values.moves.discard() == 0
        };
        let label = if is_direct { self.blocks.open[block].label } else { self.masm.new_label() };
        self.blocks.open[block].table_label = Some(label);
        self.blocks.table_blocks.push(block);
        label
    }
}
