//! Finds the arguments that are the present values of locals. A callee that does not write such a
//! parameter reads the local instead, which saves a register and a move.

use smallvec::SmallVec;

use crate::compiler::opcode::*;
use crate::compiler::reader::Reader;

/// For each of the top operands, the local that it equals. Nothing is known of those beneath.
#[derive(Default)]
pub struct Arguments(SmallVec<[Option<u32>; 16]>);

impl Arguments {
    /// The operands after a stretch of a body.
    pub fn after(body: &[u8], operators: std::ops::Range<u32>) -> Self {
        let (mut arguments, mut reader) = (Self::default(), Reader::new(body, operators.start));
        while reader.position() < operators.end {
            let mut immediates = Reader::new(body, reader.position() + 1);
            arguments.pass(reader.skip_operator(), || immediates.u32());
        }
        arguments
    }

    /// Follows an operator, which may name a `local`.
    pub fn pass(&mut self, opcode: u8, local: impl FnOnce() -> u32) {
        let popped = match opcode {
            LOCAL_GET => return self.0.push(Some(local())),
            LOCAL_TEE => {
                self.0.clear();
                return self.0.push(Some(local()));
            }
            GLOBAL_GET | I32_CONST..=F64_CONST => 0,
            I32_LOAD..=I64_LOAD32_U | I32_WRAP_I64..=I64_EXTEND32_S => 1,
            I32_ADD..=I32_ROTR | I64_ADD..=I64_ROTR => 2,
            _ => return self.0.clear(),
        };
        self.0.truncate(self.0.len().saturating_sub(popped));
        self.0.push(None);
    }

    /// The local that the operand so far below the top equals.
    pub fn local_at(&self, depth: usize) -> Option<u32> {
        *self.0.iter().nth_back(depth)?
    }
}
