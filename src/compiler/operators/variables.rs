//! Locals and globals.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::hints::{Access, Tracked};
use crate::compiler::parallel_move::Place;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;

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
        if u32::from(access.local) == self.blocks.dispatcher.local
            && let Some(block) = self.dispatched_block().filter(|_| !tee)
        {
            return self.jump_past_dispatcher(access, block);
        }
        self.values.set_local(self.masm, access, access.next.needs(&self.run.outlook), tee);
    }

    /// Where a global is. An imported one is reached through `scratch`.
    #[inline(always)]
    fn global_address(&mut self, index: u32, scratch: &Scratch) -> Address {
        let entry = self.in_context(self.module.layout.global(index));
        let is_imported = self.module.globals[index as usize].imported;
        if is_imported { scratch.follow(self.masm, entry) } else { entry }
    }

    #[inline(always)]
    fn pass_global(&mut self, index: u32) -> (Option<LiftoffRegister>, Option<Tracked>) {
        if !self.hints.globals.contains(&index) {
            return (None, None);
        }
        let access = self.run.accesses.next().expect("the scan recorded it");
        self.values.pass_global(access, access.next.needs(&self.run.outlook))
    }

    #[inline(never)]
    pub fn global_get(&mut self) {
        let index = self.reader.u32();
        let kind = self.module.globals[index as usize].kind;
        let (cached, wanted) = self.pass_global(index);
        let register = cached.unwrap_or_else(|| {
            let class = self.masm.registers().class_of(kind);
            let dst = match wanted {
                Some(global) => self.values.take_for_global(self.masm, class, global),
                None => self.likely_gp_result(kind),
            };
            let scratch = M::scratch();
            let from = self.global_address(index, &scratch);
            self.masm.load(dst, from, kind);
            dst
        });
        wanted.inspect(|&global| self.values.cache(global, register));
        self.values.push(kind, register);
    }

    #[inline(never)]
    pub fn global_set(&mut self) {
        let index = self.reader.u32();
        let (_, wanted) = self.pass_global(index);
        let (from, kind) = self.values.pop_place();
        let scratch = M::scratch();
        let to = self.global_address(index, &scratch);
        parallel_move::store(self.masm, to, from, kind);
        if let (Some(global), Place::Register(register)) = (wanted, from)
            && !self.values.state.locals.units.overlaps(register)
        {
            self.values.cache(global, register);
        }
    }
}
