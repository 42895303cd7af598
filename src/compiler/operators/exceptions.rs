//! Exceptions, with `exnref` and legacy, on one mechanism.
//!
//! A call inside a `try` records the `try`'s *pad*, where the runtime resumes with every local in
//! its slot and the exception's values in the transfer area. The pad tests the tag against each
//! clause, and passes on to the enclosing pad, or to the caller, what none of them catches.

use std::mem::offset_of;

use wasmparser::{BlockType, Catch};

use crate::compiler::blocks::{BlockKind, Try};
use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::transfer::Transfer;
use crate::compiler::values::Reason;
use crate::compiler::*;
use crate::vm::{Builtin, ContextLayout, StoreContext, ValueKind};

impl<'a, M: SimdAssembler> FunctionCompiler<'a, M> {
    #[inline(never)]
    pub fn open_try(&mut self, ty: BlockType, clauses: Vec<Catch>) {
        self.open_block(BlockKind::Try, ty);
        self.blocks.innermost().handler = Some(self.blocks.tries.len() as u32);
        self.blocks.tries.push(Try { pad: None, clauses });
    }

    /// Where an exception thrown here lands, unless it leaves the function.
    #[inline(always)]
    pub fn innermost_pad(&mut self) -> Option<Label> {
        self.pad_inside(self.blocks.at_depth(0))
    }

    #[inline(always)]
    fn pad_inside(&mut self, block: usize) -> Option<Label> {
        let handler = self.blocks.open[block].handler?;
        Some(*self.blocks.tries[handler as usize].pad.get_or_insert_with(|| self.masm.new_label()))
    }

    #[inline(never)]
    pub fn throw(&mut self) {
        let tag = self.reader.u32();
        self.pop_to_transfer(self.tag_params(tag).len());
        self.builtin(Builtin::Throw, &[tag], None);
        self.skip_unreachable();
    }

    #[inline(never)]
    pub fn throw_ref(&mut self) {
        self.builtin(Builtin::ThrowRef, &[], None);
        self.skip_unreachable();
    }

    /// The handler that `rethrow` names keeps its exception under its operands.
    #[inline(never)]
    pub fn rethrow(&mut self) {
        let handler = self.blocks.open[self.blocks.at_depth(self.reader.u32())];
        self.values.state.push(self.values.state.stack()[handler.base as usize]);
        self.throw_ref();
    }

    /// Ends the body of the innermost `try`. If anything in it may throw, binds its pad.
    fn leave_try_body(&mut self) -> Option<Vec<Catch>> {
        let Try { pad, clauses } = self.blocks.tries.pop().expect("a `try` is open");
        self.blocks.innermost().handler = self.blocks.open[self.blocks.at_depth(1)].handler;
        let pad = pad?;
        self.leave_arm();
        self.enter_handler(pad);
        // The exception may have come from another instance.
        self.masm.reset_stack_pointer();
        let context = self.values.frame.address(self.context_slot);
        self.masm.load(M::CONTEXT.into(), context, M::POINTER.int());
        let memory_base = self.in_context(ContextLayout::MEMORY_BASE);
        self.masm.load(M::MEMORY_BASE.into(), memory_base, M::POINTER.int());
        self.meter_unwinding();
        Some(clauses)
    }

    fn enter_handler(&mut self, label: Label) {
        self.masm.bind(label);
        self.values.state.truncate(self.blocks.innermost().base as usize);
        self.values.state.locals.clear();
    }

    /// The `end` of a `try_table`, or of a legacy `try` without handlers, or a `delegate`.
    pub fn close_try(&mut self, delegate: Option<u32>) {
        let Some(clauses) = self.leave_try_body() else { return };
        for clause in clauses {
            let (tag, captures, depth) = match clause {
                Catch::One { tag, label } => (Some(tag), false, label),
                Catch::OneRef { tag, label } => (Some(tag), true, label),
                Catch::All { label } => (None, false, label),
                Catch::AllRef { label } => (None, true, label),
            };
            let next = self.test_tag(tag);
            let exception = captures.then(|| self.capture_exception());
            self.push_payload(tag);
            if let Some(exception) = exception {
                self.values.push(ValueKind::HeapRef, exception);
            }
            self.jump_to_block(self.blocks.at_depth(depth + 1));
            let Some(next) = next else { return };
            self.enter_handler(next);
            if self.check_limits().is_err() {
                return;
            }
        }
        self.pass_on(self.blocks.at_depth(delegate.unwrap_or(0) + 1));
    }

    #[inline(never)]
    pub fn delegate(&mut self) {
        let depth = self.reader.u32();
        self.close_try(Some(depth));
        self.close_block();
    }

    /// A legacy `catch`, or without a tag a `catch_all`.
    #[inline(never)]
    pub fn catch(&mut self, tag: Option<u32>) {
        let is_reached = match self.blocks.innermost().kind {
            BlockKind::Catch(next) => {
                self.leave_arm();
                next.inspect(|&next| self.enter_handler(next)).is_some()
            }
            _ => self.leave_try_body().is_some(),
        };
        if !is_reached {
            self.leave_arm();
            self.blocks.innermost().kind = BlockKind::Catch(None);
            return self.skip_unreachable();
        }
        self.blocks.innermost().kind = BlockKind::Catch(self.test_tag(tag));
        if self.hints.blocks[self.blocks.innermost().number as usize].is_rethrown {
            let exception = self.capture_exception();
            self.values.push(ValueKind::HeapRef, exception);
            self.values.spill_below(self.masm, self.values.state.height(), Reason::Block);
        }
        self.push_payload(tag);
        self.is_reachable = true;
        self.begin_run();
    }

    /// The `end` after the last legacy handler.
    pub fn close_catch(&mut self, next: Option<Label>) {
        self.leave_arm();
        if let Some(next) = next {
            self.enter_handler(next);
            self.pass_on(self.blocks.at_depth(1));
        }
    }

    /// Goes on with the exception in flight as if it had been thrown directly inside `block`.
    fn pass_on(&mut self, block: usize) {
        match self.pad_inside(block) {
            Some(label) => {
                self.masm.jump(Destination { label, distance: self.values.traps.distance() })
            }
            None => self.builtin_with_pad(Builtin::Rethrow, &[], None),
        }
    }

    /// Falls through if the exception has this tag. Returns where the others go.
    fn test_tag(&mut self, tag: Option<u32>) -> Option<Label> {
        let expected = self.in_context(self.module.layout.tag(tag?));
        self.meter_unwinding();
        let scratch = M::scratch();
        let store = self.store_context(&scratch);
        let thrown = scratch
            .follow(self.masm, store.plus(offset_of!(StoreContext, exception_tag) as i32))
            .base;
        let expected = Operand::Memory(expected);
        let next =
            Destination { label: self.masm.new_label(), distance: self.values.traps.distance() };
        self.masm.branch(Condition::int(IntCompare::Ne, M::POINTER, thrown, expected), next);
        Some(next.label)
    }

    fn capture_exception(&mut self) -> Gpr {
        self.builtin(Builtin::CaptureException, &[], None);
        self.masm.registers().results.gp[0]
    }

    fn push_payload(&mut self, tag: Option<u32>) {
        let mut transfer = Transfer::default();
        for (index, &kind) in tag.map_or(&[][..], |tag| self.tag_params(tag)).iter().enumerate() {
            self.push_transferred(&mut transfer, index, kind);
        }
    }

    fn tag_params(&self, tag: u32) -> &'a [ValueKind] {
        &self.module.signature(self.module.tags[tag as usize]).params
    }
}
