//! Locals and globals.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::hints::Tracked;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::values::Future;
use crate::compiler::*;
use crate::vm::ValueKind;

impl<'a, M: SimdAssembler> FunctionCompiler<'a, M> {
    /// Moves past an access to a local. The result tells what becomes of the value after it.
    #[inline(always)]
    fn pass_access(&mut self) -> impl FnOnce(Tracked) -> Future + use<M> {
        let next = self.hints.accesses[self.run.next_access as usize].next;
        self.run.next_access += 1;
        let (is_in_run, after) = (next.index() < self.run.end_access, self.run.needs_after);
        let is_read_in_run = is_in_run & !next.writes();
        move |local| Future {
            next,
            is_live: is_read_in_run | (!is_in_run & after.live.contains(local)),
            is_wanted: is_read_in_run | (!is_in_run & after.wanted.contains(local)),
        }
    }

    #[inline(always)]
    pub fn local_get(&mut self) {
        let (index, future) = (self.reader.u32(), self.pass_access());
        self.values.get_local(self.masm, index, future);
    }

    #[inline(always)]
    pub fn local_set(&mut self, tee: bool) {
        let (index, future) = (self.reader.u32(), self.pass_access());
        self.values.set_local(self.masm, index, tee, future);
    }

    /// Where the next global is. An imported one is reached through `CALLEE`.
    #[inline(always)]
    fn global_address(&mut self, index: u32) -> Address {
        let entry = self.in_context(self.module.layout.global(index));
        if self.module.globals[index as usize].imported { self.follow(entry) } else { entry }
    }

    pub fn global_get(&mut self) {
        let index = self.reader.u32();
        let kind: ValueKind = self.module.globals[index as usize].kind;
        let dst = self.result_of(kind, None);
        let from = self.global_address(index);
        self.masm.load(dst, from, kind);
        self.values.push(kind, dst);
    }

    pub fn global_set(&mut self) {
        let index = self.reader.u32();
        let (from, kind) = self.values.pop_place();
        let to = self.global_address(index);
        parallel_move::store(self.masm, to, from, kind);
    }
}
