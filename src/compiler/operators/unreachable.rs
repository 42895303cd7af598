//! Passes over code that cannot run.

use crate::compiler::function::FunctionCompiler;
use crate::compiler::opcode::*;
use crate::compiler::simd::SimdAssembler;
use crate::vm::TrapCode;

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    pub fn unreachable(&mut self) {
        self.masm.trap(TrapCode::Unreachable);
        if self.detours.dead_ends.is_in_one {
            self.reader.skip_to_end();
        }
        self.skip_unreachable();
    }

    /// Reads up to the operator that ends the current arm of the innermost block.
    #[inline(always)]
    pub fn skip_unreachable(&mut self) {
        self.is_reachable = false;
        if self.reader.peek() != END {
            self.skip_operators();
        }
    }

    fn skip_operators(&mut self) {
        let mut depth = 0;
        while depth > 0 || !matches!(self.reader.peek(), END | ELSE | CATCH | CATCH_ALL | DELEGATE)
        {
            let mut immediates = self.reader.clone();
            let opcode = self.reader.skip_operator();
            match opcode {
                BLOCK | LOOP | IF | TRY | TRY_TABLE => {
                    depth += 1;
                    self.blocks.blocks_seen += 1;
                    self.blocks.loops_seen += u32::from(opcode == LOOP);
                }
                END | DELEGATE => depth -= 1,
                LOCAL_GET | LOCAL_SET | LOCAL_TEE => _ = self.run.accesses.next(),
                GLOBAL_GET | GLOBAL_SET => {
                    immediates.byte();
                    if self.hints.globals.contains(&immediates.u32()) {
                        self.run.accesses.next();
                    }
                }
                _ => {}
            }
        }
    }
}
