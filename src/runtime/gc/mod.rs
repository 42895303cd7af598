//! Placeholder.
use super::builtins::{Arguments, Outcome};
use super::*;
#[derive(Default)]
pub struct Heap;
#[derive(Clone, Debug)]
pub struct Root;
impl Heap {
    pub fn root(&mut self, _: u64) -> Root {
        todo!()
    }
    pub fn bits(&self, _: &Root) -> Option<u64> {
        todo!()
    }
    pub fn matches(&self, _: u64, _: &HeapType) -> bool {
        todo!()
    }
}
pub fn evaluate(
    _: &mut Store,
    _: &Instance,
    _: &wasmparser::Operator<'_>,
) -> Result<Operand, Failure> {
    todo!()
}
pub unsafe fn throw(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn throw_ref(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn rethrow(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn capture_exception(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn allocate(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn array_new(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn array_new_default(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn array_new_data(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn array_new_elem(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn array_fill(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn array_copy(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn array_init_data(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
pub unsafe fn array_init_elem(_: &mut Store, _: &Instance, _: Arguments) -> Outcome {
    todo!()
}
