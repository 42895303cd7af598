//! Tables by opcode: the class of each operator, and the types of those that only deal in numbers.

use super::types::{ABSENT, F32, F64, I32, I64, Type};
use crate::compiler::opcode::*;

/// Builds an array with `$entry` for each `$index`, at compile time.
macro_rules! table {
    ($length:expr, |$index:ident| $entry:expr) => {{
        let mut $index = 0;
        let mut table = [$entry; $length];
        while $index < $length {
            table[$index] = $entry;
            $index += 1;
        }
        table
    }};
}

/// The common operators. A `match` on this is one jump, where ranges of opcodes would be tested one
/// after another.
#[derive(Clone, Copy)]
pub enum Class {
    LocalGet,
    LocalWrite,
    GlobalGet,
    GlobalSet,
    I32Const,
    I64Const,
    Load,
    Store,
    Unary,
    SignExtension,
    Binary,
    Drop,
    Select,
    Call,
    Block,
    If,
    End,
    Br,
    BrIf,
    Simd,
    Gc,
    Rare,
}

pub static CLASSES: [Class; 256] = table!(256, |opcode| class(opcode as u8));

const fn class(opcode: u8) -> Class {
    match opcode {
        LOCAL_GET => Class::LocalGet,
        LOCAL_SET | LOCAL_TEE => Class::LocalWrite,
        GLOBAL_GET => Class::GlobalGet,
        GLOBAL_SET => Class::GlobalSet,
        I32_CONST => Class::I32Const,
        I64_CONST => Class::I64Const,
        I32_LOAD..=I64_LOAD32_U => Class::Load,
        I32_STORE..=I64_STORE32 => Class::Store,
        I32_EQZ | I64_EQZ | I32_CLZ..=I32_POPCNT | I64_CLZ..=I64_POPCNT => Class::Unary,
        F32_ABS..=F32_SQRT | F64_ABS..=F64_SQRT => Class::Unary,
        I32_WRAP_I64..=F64_REINTERPRET_I64 => Class::Unary,
        I32_EXTEND8_S..=I64_EXTEND32_S => Class::SignExtension,
        I32_EQ..=I32_GE_U | I64_EQ..=F64_GE | I32_ADD..=I32_ROTR => Class::Binary,
        I64_ADD..=I64_ROTR | F32_ADD..=F32_COPYSIGN | F64_ADD..=F64_COPYSIGN => Class::Binary,
        DROP => Class::Drop,
        SELECT => Class::Select,
        CALL => Class::Call,
        BLOCK => Class::Block,
        IF => Class::If,
        END => Class::End,
        BR => Class::Br,
        BR_IF => Class::BrIf,
        SIMD_PREFIX => Class::Simd,
        GC_PREFIX => Class::Gc,
        _ => Class::Rare,
    }
}

/// The type of each operand, and of the result.
pub static NUMERIC: [(Type, Type); 256] = table!(256, |opcode| numeric(opcode as u8));

const fn numeric(opcode: u8) -> (Type, Type) {
    match opcode {
        I32_EQZ..=I32_GE_U | I32_CLZ..=I32_ROTR | I32_EXTEND8_S | I32_EXTEND16_S => (I32, I32),
        I64_EQZ..=I64_GE_U | I32_WRAP_I64 => (I64, I32),
        I64_CLZ..=I64_ROTR | I64_EXTEND8_S..=I64_EXTEND32_S => (I64, I64),
        F32_EQ..=F32_GE | I32_TRUNC_F32_S | I32_TRUNC_F32_U | I32_REINTERPRET_F32 => (F32, I32),
        F32_ABS..=F32_COPYSIGN => (F32, F32),
        F64_EQ..=F64_GE | I32_TRUNC_F64_S | I32_TRUNC_F64_U => (F64, I32),
        F64_ABS..=F64_COPYSIGN => (F64, F64),
        I64_EXTEND_I32_S | I64_EXTEND_I32_U => (I32, I64),
        I64_TRUNC_F32_S | I64_TRUNC_F32_U => (F32, I64),
        I64_TRUNC_F64_S | I64_TRUNC_F64_U | I64_REINTERPRET_F64 => (F64, I64),
        F32_CONVERT_I32_S | F32_CONVERT_I32_U | F32_REINTERPRET_I32 => (I32, F32),
        F32_CONVERT_I64_S | F32_CONVERT_I64_U => (I64, F32),
        F32_DEMOTE_F64 => (F64, F32),
        F64_CONVERT_I32_S | F64_CONVERT_I32_U => (I32, F64),
        F64_CONVERT_I64_S | F64_CONVERT_I64_U | F64_REINTERPRET_I64 => (I64, F64),
        F64_PROMOTE_F32 => (F32, F64),
        _ => (ABSENT, ABSENT),
    }
}

/// The type that each load or store moves, and the logarithm of its size in memory.
pub static ACCESSES: [(Type, u8); 256] = table!(256, |opcode| access(opcode as u8));

const fn access(opcode: u8) -> (Type, u8) {
    match opcode {
        I32_LOAD8_S | I32_LOAD8_U | I32_STORE8 => (I32, 0),
        I32_LOAD16_S | I32_LOAD16_U | I32_STORE16 => (I32, 1),
        I32_LOAD | I32_STORE => (I32, 2),
        I64_LOAD8_S | I64_LOAD8_U | I64_STORE8 => (I64, 0),
        I64_LOAD16_S | I64_LOAD16_U | I64_STORE16 => (I64, 1),
        I64_LOAD32_S | I64_LOAD32_U | I64_STORE32 => (I64, 2),
        I64_LOAD | I64_STORE => (I64, 3),
        F32_LOAD | F32_STORE => (F32, 2),
        F64_LOAD | F64_STORE => (F64, 3),
        _ => (ABSENT, 0),
    }
}

/// The form of a SIMD operator. A number is the logarithm of a size in bytes: of the access, or of a
/// lane.
#[derive(Clone, Copy)]
pub enum Vector {
    Unary,
    Binary,
    Ternary,
    Test,
    Shift,
    Constant,
    Shuffle,
    Splat(Type),
    Extract(Type, u8),
    Replace(Type, u8),
    Load(u8),
    Store,
    LoadLane(u8),
    StoreLane(u8),
    Unassigned,
}

pub const FIRST_RELAXED: u32 = 0x100;

/// By the number that follows the prefix.
pub static VECTOR: [Vector; 0x114] = table!(0x114, |opcode| vector(opcode));

#[rustfmt::skip]
const fn vector(opcode: usize) -> Vector {
    const LANES: [Type; 6] = [I32, I32, I32, I64, F32, F64];
    match opcode {
        0x00 => Vector::Load(4),
        0x01..=0x06 | 0x5d => Vector::Load(3),
        0x07..=0x0a => Vector::Load(opcode as u8 - 0x07),
        0x5c => Vector::Load(2),
        0x0b => Vector::Store,
        0x0c => Vector::Constant,
        0x0d => Vector::Shuffle,
        0x0f..=0x14 => Vector::Splat(LANES[opcode - 0x0f]),
        0x15 | 0x16 => Vector::Extract(I32, 0),
        0x17 => Vector::Replace(I32, 0),
        0x18 | 0x19 => Vector::Extract(I32, 1),
        0x1a => Vector::Replace(I32, 1),
        0x1b => Vector::Extract(I32, 2),
        0x1c => Vector::Replace(I32, 2),
        0x1d => Vector::Extract(I64, 3),
        0x1e => Vector::Replace(I64, 3),
        0x1f => Vector::Extract(F32, 2),
        0x20 => Vector::Replace(F32, 2),
        0x21 => Vector::Extract(F64, 3),
        0x22 => Vector::Replace(F64, 3),
        0x54..=0x57 => Vector::LoadLane(opcode as u8 - 0x54),
        0x58..=0x5b => Vector::StoreLane(opcode as u8 - 0x58),
        0x53 | 0x63 | 0x64 | 0x83 | 0x84 | 0xa3 | 0xa4 | 0xc3 | 0xc4 => Vector::Test,
        0x6b..=0x6d | 0x8b..=0x8d | 0xab..=0xad | 0xcb..=0xcd => Vector::Shift,
        0x4d | 0x5e..=0x62 | 0x67..=0x6a | 0x74 | 0x75 | 0x7a | 0x7c..=0x81 | 0x87..=0x8a | 0x94
        | 0xa0 | 0xa1 | 0xa7..=0xaa | 0xc0 | 0xc1 | 0xc7..=0xca | 0xe0 | 0xe1 | 0xe3 | 0xec | 0xed
        | 0xef | 0xf8..=0xff | 0x101..=0x104 => Vector::Unary,
        0x0e | 0x23..=0x4c | 0x4e..=0x51 | 0x65 | 0x66 | 0x6e..=0x73 | 0x76..=0x79 | 0x7b | 0x82
        | 0x85 | 0x86 | 0x8e..=0x93 | 0x95..=0x99 | 0x9b..=0x9f | 0xae | 0xb1 | 0xb5..=0xba
        | 0xbc..=0xbf | 0xce | 0xd1 | 0xd5..=0xdf | 0xe4..=0xeb | 0xf0..=0xf7 | 0x100
        | 0x10d..=0x112 => Vector::Binary,
        0x52 | 0x105..=0x10c | 0x113 => Vector::Ternary,
        _ => Vector::Unassigned,
    }
}

/// The atomic loads, the stores and each operation come in these types and sizes, in this order.
pub const ATOMIC_ACCESSES: [(Type, u8); 7] =
    [(I32, 2), (I64, 3), (I32, 0), (I32, 1), (I64, 0), (I64, 1), (I64, 2)];
