//! The types of the operators that only pop and push numbers.

use super::backlog::Effect;
use crate::compiler::opcode::*;
use crate::vm::MemoryInfo;
use crate::vm::ValueKind::{self, F32, F64, I32, I64};

/// A kind that is never in the backlog, so that an effect which pops it never applies.
const ABSENT: ValueKind = ValueKind::V128;

/// The type of each load, store and numeric operator.
const fn effect(opcode: u8, index: ValueKind) -> Effect {
    let (params, result): (&[ValueKind], _) = match opcode {
        I32_LOAD | I32_LOAD8_S..=I32_LOAD16_U => (&[index], I32),
        I64_LOAD | I64_LOAD8_S..=I64_LOAD32_U => (&[index], I64),
        F32_LOAD => (&[index], F32),
        F64_LOAD => (&[index], F64),
        I32_STORE | I32_STORE8 | I32_STORE16 => return Effect::new(&[index, I32], None),
        I64_STORE | I64_STORE8..=I64_STORE32 => return Effect::new(&[index, I64], None),
        F32_STORE => return Effect::new(&[index, F32], None),
        F64_STORE => return Effect::new(&[index, F64], None),

        I32_EQZ | I32_CLZ..=I32_POPCNT | I32_EXTEND8_S | I32_EXTEND16_S => (&[I32], I32),
        I32_EQ..=I32_GE_U | I32_ADD..=I32_ROTR => (&[I32, I32], I32),
        I64_EQZ | I32_WRAP_I64 => (&[I64], I32),
        I64_EQ..=I64_GE_U => (&[I64, I64], I32),
        I64_CLZ..=I64_POPCNT | I64_EXTEND8_S..=I64_EXTEND32_S => (&[I64], I64),
        I64_ADD..=I64_ROTR => (&[I64, I64], I64),
        F32_EQ..=F32_GE => (&[F32, F32], I32),
        F32_ABS..=F32_SQRT => (&[F32], F32),
        F32_ADD..=F32_COPYSIGN => (&[F32, F32], F32),
        F64_EQ..=F64_GE => (&[F64, F64], I32),
        F64_ABS..=F64_SQRT => (&[F64], F64),
        F64_ADD..=F64_COPYSIGN => (&[F64, F64], F64),

        I32_TRUNC_F32_S | I32_TRUNC_F32_U | I32_REINTERPRET_F32 => (&[F32], I32),
        I32_TRUNC_F64_S | I32_TRUNC_F64_U => (&[F64], I32),
        I64_EXTEND_I32_S | I64_EXTEND_I32_U => (&[I32], I64),
        I64_TRUNC_F32_S | I64_TRUNC_F32_U => (&[F32], I64),
        I64_TRUNC_F64_S | I64_TRUNC_F64_U | I64_REINTERPRET_F64 => (&[F64], I64),
        F32_CONVERT_I32_S | F32_CONVERT_I32_U | F32_REINTERPRET_I32 => (&[I32], F32),
        F32_CONVERT_I64_S | F32_CONVERT_I64_U => (&[I64], F32),
        F32_DEMOTE_F64 => (&[F64], F32),
        F64_CONVERT_I32_S | F64_CONVERT_I32_U => (&[I32], F64),
        F64_CONVERT_I64_S | F64_CONVERT_I64_U | F64_REINTERPRET_I64 => (&[I64], F64),
        F64_PROMOTE_F32 => (&[F32], F64),
        _ => (&[ABSENT], I32),
    };
    Effect::new(params, Some(result))
}

/// By opcode, where memory 0 has indices of this kind.
const fn effects(index: ValueKind) -> [Effect; 256] {
    let mut effects = [effect(NOP, index); 256];
    let mut opcode = I32_LOAD;
    while opcode <= I64_EXTEND32_S {
        effects[opcode as usize] = effect(opcode, index);
        opcode += 1;
    }
    effects
}

pub fn for_memory(memory: Option<&MemoryInfo>) -> &'static [Effect; 256] {
    match memory {
        Some(MemoryInfo { is_64: false, .. }) => const { &effects(I32) },
        Some(MemoryInfo { is_64: true, .. }) => const { &effects(I64) },
        None => const { &effects(ABSENT) },
    }
}

/// The logarithm of the size of each load and store, from `i32.load` on.
pub const NATURAL_ALIGNMENTS: [u8; 23] =
    [2, 3, 2, 3, 0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 2, 3, 2, 3, 0, 1, 0, 1, 2];
