//! The shortcut for memory operands, and for the prefixed operators on numbers and vectors.

use wasmparser::WasmModuleResources;

use super::cursor::Cursor;
use super::effects::{ATOMIC_ACCESSES, FIRST_RELAXED, VECTOR, Vector};
use super::operands::Operands;
use super::shortcut::{Shortcut, Step};
use super::types::{F32, F64, I32, I64, Type, V128};
use crate::compiler::opcode::{atomic, misc};
use crate::compiler::reader::NAMES_MEMORY;

impl<'a> Shortcut<'a> {
    /// Reads a memory's index, and gives the type of its addresses.
    pub fn memory(&self, cursor: &mut Cursor<'a>) -> Option<Type> {
        (self.features.multi_memory() || cursor.peek()? == 0).then_some(())?;
        Some(Type::index(self.module.memories.get(cursor.u32()? as usize)?.is_64))
    }

    /// Reads the immediates of an access of `1 << size` bytes, and gives the type of its address.
    #[inline(always)]
    pub fn memory_operand(&self, cursor: &mut Cursor<'a>, size: u8) -> Option<Type> {
        let start = cursor.clone();
        if cursor.byte()? <= size && cursor.skip_u32().is_some() {
            return Some(self.address);
        }
        *cursor = start;
        cursor.lend(|cursor| self.long_memory_operand(cursor, size))
    }

    #[cold]
    fn long_memory_operand(&self, cursor: &mut Cursor<'a>, size: u8) -> Option<Type> {
        let flags = cursor.byte().filter(|flags| flags & !NAMES_MEMORY <= size)?;
        let address = match flags & NAMES_MEMORY {
            0 => self.address,
            _ => self.memory(cursor).filter(|_| self.features.multi_memory())?,
        };
        if address == I64 { cursor.skip_u64() } else { cursor.skip_u32() }.and(Some(address))
    }

    #[inline(never)]
    pub fn vector(&self, cursor: &mut Cursor<'a>, operands: Operands<'a>) -> Step<'a> {
        let opcode = cursor.u32().filter(|_| self.features.simd())?;
        (opcode < FIRST_RELAXED || self.features.relaxed_simd()).then_some(())?;
        let lane =
            |cursor: &mut Cursor<'_>, size: u8| cursor.byte().filter(|&lane| lane < 16 >> size);
        let rest = match *VECTOR.get(opcode as usize)? {
            Vector::Unary => operands.pop(V128),
            Vector::Binary => operands.pop(V128)?.pop(V128),
            Vector::Ternary => operands.pop(V128)?.pop(V128)?.pop(V128),
            Vector::Test => return operands.pop(V128)?.push(I32),
            Vector::Shift => operands.pop(I32)?.pop(V128),
            Vector::Constant => cursor.bytes::<16>().and(Some(operands)),
            Vector::Shuffle => {
                let all_lanes = cursor.bytes::<16>()?.iter().fold(0, |all, lane| all | lane);
                operands.pop(V128)?.pop(V128).filter(|_| all_lanes < 32)
            }
            Vector::Splat(ty) => operands.pop(ty),
            Vector::Extract(ty, size) => {
                return lane(cursor, size).and(operands.pop(V128))?.push(ty);
            }
            Vector::Replace(ty, size) => lane(cursor, size).and(operands.pop(ty))?.pop(V128),
            Vector::Load(size) => operands.pop(self.memory_operand(cursor, size)?),
            Vector::Store => return operands.pop(V128)?.pop(self.memory_operand(cursor, 4)?),
            Vector::LoadLane(size) => operands
                .pop(V128)?
                .pop(self.memory_operand(cursor, size)?)
                .filter(|_| lane(cursor, size).is_some()),
            Vector::StoreLane(size) => {
                let after = operands.pop(V128)?.pop(self.memory_operand(cursor, size)?);
                return lane(cursor, size).and(after);
            }
            Vector::Unassigned => None,
        };
        rest?.push(V128)
    }

    pub fn atomic(&self, cursor: &mut Cursor<'a>, operands: Operands<'a>) -> Step<'a> {
        let opcode = cursor.byte().filter(|_| self.features.threads())?;
        let (ty, size) = match opcode {
            atomic::FENCE => return cursor.take(0).then_some(operands),
            atomic::NOTIFY | atomic::WAIT32 => (I32, 2),
            atomic::WAIT64 => (I64, 3),
            atomic::LOADS..atomic::END => {
                ATOMIC_ACCESSES[usize::from(opcode - atomic::LOADS) % ATOMIC_ACCESSES.len()]
            }
            _ => return None,
        };
        (cursor.peek()? & !NAMES_MEMORY == size).then_some(())?;
        let address = self.memory_operand(cursor, size)?;
        match opcode {
            atomic::WAIT32 | atomic::WAIT64 => operands.pop(I64)?.pop(ty)?.pop(address)?.push(I32),
            atomic::LOADS..atomic::STORES => operands.pop(address)?.push(ty),
            atomic::STORES..atomic::UPDATES => operands.pop(ty)?.pop(address),
            atomic::COMPARE_EXCHANGES.. => operands.pop(ty)?.pop(ty)?.pop(address)?.push(ty),
            _ => operands.pop(ty)?.pop(address)?.push(ty),
        }
    }

    pub fn miscellaneous(&self, cursor: &mut Cursor<'a>, operands: Operands<'a>) -> Step<'a> {
        let features = self.features;
        match cursor.byte()? {
            opcode @ ..misc::MEMORY_INIT if features.saturating_float_to_int() => {
                let float = if opcode & 2 == 0 { F32 } else { F64 };
                operands.pop(float)?.push(if opcode & 4 == 0 { I32 } else { I64 })
            }
            misc::MEMORY_INIT if features.bulk_memory() => {
                self.data_segment(cursor)?;
                operands.pop(I32)?.pop(I32)?.pop(self.memory(cursor)?)
            }
            misc::DATA_DROP if features.bulk_memory() => {
                self.data_segment(cursor).and(Some(operands))
            }
            misc::MEMORY_COPY if features.bulk_memory() => {
                let (to, from) = (self.memory(cursor)?, self.memory(cursor)?);
                operands.pop(if to == from { to } else { I32 })?.pop(from)?.pop(to)
            }
            misc::MEMORY_FILL if features.bulk_memory() => {
                let address = self.memory(cursor)?;
                operands.pop(address)?.pop(I32)?.pop(address)
            }
            misc::ADD128 | misc::SUB128 if features.wide_arithmetic() => {
                operands.pop(I64)?.pop(I64)?.pop(I64)?.pop(I64)?.push(I64)?.push(I64)
            }
            misc::MUL_WIDE_S | misc::MUL_WIDE_U if features.wide_arithmetic() => {
                operands.pop(I64)?.pop(I64).and(Some(operands))
            }
            _ => None,
        }
    }

    pub fn data_segment(&self, cursor: &mut Cursor<'a>) -> Option<()> {
        (cursor.u32()? < self.resources.data_count()?).then_some(())
    }
}
