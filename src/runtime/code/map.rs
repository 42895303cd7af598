//! From an address to the code there, among the modules of one store.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::CompiledModule;
use crate::runtime::Instance;

/// The modules that a store has instantiated, by the address of their code, each as its first instance.
#[derive(Default)]
pub struct CodeMap {
    modules: SmallVec<[(Range<usize>, Rc<Instance>); 1]>,
}

impl CodeMap {
    pub fn insert(&mut self, instance: &Rc<Instance>) {
        let range = instance.module.machine_code.range();
        if let Err(position) = self.modules.binary_search_by_key(&range.start, |(r, _)| r.start) {
            self.modules.insert(position, (range, instance.clone()));
        }
    }

    pub fn of<'a>(instances: impl Iterator<Item = &'a Rc<Instance>>) -> Self {
        let entry =
            |instance: &Rc<Instance>| (instance.module.machine_code.range(), instance.clone());
        let mut modules: SmallVec<[_; 1]> = instances.map(entry).collect();
        modules.sort_by_key(|(range, _)| range.start);
        modules.dedup_by_key(|(range, _)| range.start);
        Self { modules }
    }

    /// Whether `pc` is in a function. It neither locks nor allocates, so a signal handler may ask.
    pub fn contains(&self, pc: usize) -> bool {
        self.locate(pc).is_some()
    }

    /// The module and function at `pc`, and how far into the function it is.
    pub fn function_at(&self, pc: usize) -> Option<(&Arc<CompiledModule>, u32, u32)> {
        let (module, offset) = self.locate(pc)?;
        let placed = module.machine_code.index().function_at(offset)?;
        Some((module, placed.function, offset - placed.start))
    }

    /// Where to resume when the call that returns to `return_address` throws.
    pub fn handler(&self, return_address: usize) -> Option<usize> {
        let (module, offset) = self.locate(return_address - 1)?;
        let handler = module.machine_code.index().handler(offset + 1)?;
        Some(module.machine_code.range().start + handler as usize)
    }

    /// Visits the frame offset of each reference that is live across that call.
    pub fn for_each_root(&self, return_address: usize, visit: impl FnMut(i32)) {
        if let Some((module, offset)) = self.locate(return_address - 1) {
            module.machine_code.index().roots(offset + 1).for_each(visit);
        }
    }

    fn locate(&self, pc: usize) -> Option<(&Arc<CompiledModule>, u32)> {
        let after = self.modules.partition_point(|(range, _)| range.start <= pc);
        let (range, instance) = &self.modules[after.checked_sub(1)?];
        range.contains(&pc).then(|| (&instance.module, (pc - range.start) as u32))
    }
}
