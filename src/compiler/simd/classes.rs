//! Looks a few operators ahead for the class that a vector will be wanted in.
//!
//! This matters only where several classes can hold a v128, and only for speed: a vector in the
//! wrong class is moved when it is popped.

use smallvec::SmallVec;

use super::{SimdAssembler, SimdOp};
use crate::compiler::function::FunctionCompiler;
use crate::compiler::hints::LocalSet;
use crate::compiler::opcode::*;
use crate::compiler::{RegClass, tuning};
use crate::vm::ValueKind;

/// Where a vector on the stack came from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// The operator that is being compiled.
    Current,
    Local(u32),
    Other,
}

/// What happens to a vector.
enum Use {
    Read(RegClass),
    WrittenTo(u32),
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// The class for the result of an operator that can produce any.
    pub(super) fn class_for_consumer(&self) -> RegClass {
        let usual = self.masm.registers().v128;
        let (mut followed, mut class, mut local_class) = (Origin::Current, None, None);
        self.follow_vectors(tuning::OPERATORS_TO_CONSUMER, |origin, event| {
            match event {
                _ if origin != followed && origin != Origin::Current => {}
                Use::Read(wanted) => class = Some(wanted),
                Use::WrittenTo(local) => {
                    followed = Origin::Local(local);
                    let home = self.values.local(local).tracked.and_then(|l| self.values.home(l));
                    local_class = home.map(|home| home.class());
                }
            }
            class.is_none()
        });
        class.or(local_class).unwrap_or(usual)
    }

    /// Before a loop, puts each v128 local in the class that the loop first reads it in, so that it
    /// is not moved from one to the other in every round.
    pub fn classify_loop_locals(&mut self, mut used: LocalSet) {
        let is_vector =
            |local| self.values.local(self.values.index_of(local)).kind == ValueKind::V128;
        if !(self.masm.registers().v128 == RegClass::GpPair && used.any(is_vector)) {
            return;
        }
        let mut first_reads = SmallVec::<[_; 16]>::new();
        self.follow_vectors(tuning::OPERATORS_INTO_LOOP, |origin, event| {
            if let (Origin::Local(index), Use::Read(class)) = (origin, event)
                && let Some(local) = self.values.local(index).tracked
                && first_reads.iter().all(|&(seen, _)| seen != local)
            {
                first_reads.push((local, class));
            }
            true
        });
        for (local, class) in first_reads {
            self.values.change_class(self.masm, local, class);
        }
    }

    /// Reports the uses of vectors in the next operators, until `report` returns false. Only SIMD
    /// operators and locals are followed, so a call or a `select` of vectors misleads it.
    fn follow_vectors(&self, operators: usize, mut report: impl FnMut(Origin, Use) -> bool) {
        let mut reader = self.reader.clone();
        let mut stack = SmallVec::<[_; 16]>::from_slice(&[Origin::Current]);
        for _ in 0..operators {
            match reader.next_opcode() {
                None | Some(CATCH | CATCH_ALL | DELEGATE) => return,
                Some(ELSE | END) => {}
                Some(opcode @ (LOCAL_GET | LOCAL_SET | LOCAL_TEE)) => {
                    let local = reader.u32();
                    if self.values.local(local).kind != ValueKind::V128 {
                        continue;
                    }
                    if opcode != LOCAL_GET
                        && let Some(origin) = stack.pop()
                        && !report(origin, Use::WrittenTo(local))
                    {
                        return;
                    }
                    if opcode != LOCAL_SET {
                        stack.push(Origin::Local(local));
                    }
                }
                Some(SIMD_PREFIX) => {
                    let op = SimdOp::read(&mut reader);
                    let (sources, has_result) = op.vector_arity();
                    let class = self.masm.source_class(&op);
                    for origin in stack.drain(stack.len().saturating_sub(sources)..) {
                        if class.is_some_and(|class| !report(origin, Use::Read(class))) {
                            return;
                        }
                    }
                    if has_result {
                        stack.push(Origin::Other);
                    }
                }
                Some(_) => _ = reader.operator(),
            }
        }
    }
}
