//! Records the hints of operators that are known to be valid.

use wasmparser::{Catch, FrameKind};

use super::effects::{CLASSES, Class};
use crate::compiler::Job;
use crate::compiler::hints::{Hints, Then};
use crate::compiler::opcode::*;
use crate::compiler::reader::Reader;
use crate::vm::ValueKind;

/// Reads the declarations at the start of a body. `kinds` gets the parameters and then the locals.
#[inline]
pub fn read_locals(job: &Job<'_>, reader: &mut Reader<'_>, kinds: &mut Vec<ValueKind>) {
    kinds.clear();
    kinds.extend_from_slice(&job.module.function_signature(job.function).params);
    for _ in 0..reader.u32() {
        let (count, ty) = (reader.u32(), reader.value_type());
        // The type of no locals at all is not validated.
        if count > 0 {
            kinds.resize(kinds.len() + count as usize, job.module.kind_of(ty));
        }
    }
}

/// Records the rest of a body.
pub fn operators(hints: &mut Hints, mut reader: Reader<'_>) {
    let mut number = 0;
    while let Some(opcode) = reader.next_opcode() {
        number += 1;
        let position = reader.position() - 1;
        match CLASSES[usize::from(opcode)] {
            Class::LocalGet => hints.access(reader.u32(), false),
            Class::LocalWrite => hints.access(reader.u32(), true),
            Class::Unary | Class::SignExtension | Class::Binary | Class::Drop | Class::Select => {}
            Class::GlobalGet => hints.access_global(reader.u32(), false),
            Class::GlobalSet => hints.access_global(reader.u32(), true),
            Class::I32Const | Class::I64Const => reader.skip_number(),
            Class::Load | Class::Store => _ = reader.memory_operand(),
            Class::Call => {
                reader.skip_number();
                hints.at(position, number).call(Then::Continue);
            }
            Class::Block => open(hints.at(position, number), FrameKind::Block, &mut reader),
            Class::If => open(hints.at(position, number), FrameKind::If, &mut reader),
            Class::End => hints.at(position, number).close(0),
            Class::Br => hints.at(position, number).branch(reader.u32(), Then::Stop),
            Class::BrIf => hints.at(position, number).branch(reader.u32(), Then::Continue),
            Class::Simd => reader.skip_immediates(SIMD_PREFIX),
            Class::Gc | Class::Rare => {
                rare_operator(hints.at(position, number), opcode, &mut reader)
            }
        }
    }
}

/// Takes `reader` from the operator's immediates to its end.
#[inline(never)]
pub fn rare_operator(hints: &mut Hints, opcode: u8, reader: &mut Reader<'_>) {
    match opcode {
        LOOP => open(hints, FrameKind::Loop, reader),
        TRY => open(hints, FrameKind::LegacyTry, reader),
        TRY_TABLE => {
            open(hints, FrameKind::TryTable, reader);
            for _ in 0..reader.u32() {
                let (Catch::One { label, .. }
                | Catch::OneRef { label, .. }
                | Catch::All { label }
                | Catch::AllRef { label }) = reader.read();
                hints.catch_clause(label);
            }
        }
        ELSE => hints.alternative(FrameKind::Else),
        CATCH | CATCH_ALL => {
            reader.skip_immediates(opcode);
            hints.alternative(FrameKind::LegacyCatch);
        }
        DELEGATE => hints.close(reader.u32()),
        BR_ON_NULL | BR_ON_NON_NULL => hints.branch(reader.u32(), Then::Continue),
        BR_TABLE => {
            let mut previous = None;
            for _ in 0..reader.u32() {
                let depth = reader.u32();
                if previous.replace(depth) != Some(depth) {
                    hints.branch(depth, Then::Continue);
                }
            }
            hints.branch(reader.u32(), Then::Stop);
        }
        RETHROW => hints.rethrow(reader.u32()),
        GC_PREFIX => {
            let mut immediates = reader.clone();
            if let gc::BR_ON_CAST | gc::BR_ON_CAST_FAIL = immediates.u32() as u8 {
                immediates.byte();
                hints.branch(immediates.u32(), Then::Continue);
            }
            reader.skip_immediates(GC_PREFIX);
        }
        RETURN => hints.leave(),
        UNREACHABLE => hints.unreachable(),
        CALL_REF | CALL_INDIRECT => {
            reader.skip_number();
            if opcode == CALL_INDIRECT {
                reader.skip_number();
            }
            hints.call(Then::Continue);
        }
        RETURN_CALL | RETURN_CALL_INDIRECT | RETURN_CALL_REF => {
            reader.skip_immediates(opcode);
            hints.tail_call();
        }
        THROW | THROW_REF => {
            reader.skip_immediates(opcode);
            hints.call(Then::Stop);
        }
        _ => reader.skip_immediates(opcode),
    }
}

#[inline(always)]
fn open(hints: &mut Hints, kind: FrameKind, reader: &mut Reader<'_>) {
    reader.block_type();
    hints.open(kind);
}
