//! Core values as their bits, for async calls. Those have no raw form.

use crate::{Val, ValType};

pub(super) fn to_val(ty: &ValType, bits: u64) -> Val {
    match ty {
        ValType::I32 => Val::I32(bits as i32),
        ValType::F32 => Val::F32(bits as u32),
        ValType::F64 => Val::F64(bits),
        _ => Val::I64(bits as i64),
    }
}

pub(super) fn of_val(value: &Val) -> u64 {
    match *value {
        Val::I32(number) => (number as u32).into(),
        Val::F32(bits) => bits.into(),
        Val::F64(bits) => bits,
        Val::I64(number) => number as u64,
        _ => unreachable!("the canonical ABI has only numbers"),
    }
}
