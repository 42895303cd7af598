//! Locals and globals.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::hints::Access;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::ValueKind;

impl<'a, M: SimdAssembler> FunctionCompiler<'a, M> {
    /// Moves past the next access to a local, whose hint has its index.
    #[inline(always)]
    fn pass_access(&mut self) -> &'a Access {
        self.reader.skip_number();
        self.run.accesses.next().expect("the scan recorded it")
    }

    #[inline(always)]
    pub fn local_get(&mut self) {
        let access = self.pass_access();
        self.values.get_local(self.masm, access, access.next.needs(&self.run.outlook));
    }

    #[inline(always)]
    pub fn local_set(&mut self, tee: bool) {
        let access = self.pass_access();
        self.values.set_local(self.masm, access, access.next.needs(&self.run.outlook), tee);
    }

    /// Where the next global is. An imported one is reached through `CALLEE`.
    #[inline(always)]
    fn global_address(&mut self, index: u32) -> Address {
        let entry = self.in_context(self.module.layout.global(index));
        if self.module.globals[index as usize].imported { self.follow(entry) } else { entry }
    }

    #[inline(never)]
    pub fn global_get(&mut self) {
        let index = self.reader.u32();
        let kind: ValueKind = self.module.globals[index as usize].kind;
        let dst = self.likely_gp_result(kind);
        let from = self.global_address(index);
        self.masm.load(dst, from, kind);
        self.values.push(kind, dst);
    }

    #[inline(never)]
    pub fn global_set(&mut self) {
        let index = self.reader.u32();
        let (from, kind) = self.values.pop_place();
        let to = self.global_address(index);
        parallel_move::store(self.masm, to, from, kind);
    }
}
