//! Decodes a function body that has been validated.
//!
//! The common operators are read here, with no checks to repeat and with the next opcode in view,
//! which is how operators fuse. The prefixed ones, and all types, are left to `wasmparser`.

use std::num::NonZero;

use wasmparser::{BinaryReader, BlockType, FromReader, Operator, OperatorsReader, ValType};

use super::opcode::*;

const VALIDATED: &str = "the body has been validated";
/// Set in every byte of a number but its last.
pub const CONTINUES: u8 = 0x80;
/// Set beside the alignment of a memory operand that has a memory's index.
pub const NAMES_MEMORY: u8 = 1 << 6;

/// Which memory an operator accesses, and the constant that it adds to the index.
#[derive(Clone, Copy, Debug)]
pub struct MemoryOperand {
    pub memory: u32,
    pub offset: u64,
}

impl From<wasmparser::MemArg> for MemoryOperand {
    fn from(memarg: wasmparser::MemArg) -> Self {
        let wasmparser::MemArgTarget::Memory(memory) = memarg.target else {
            unreachable!("validation admits no access to an array's bytes")
        };
        Self { memory, offset: memarg.offset }
    }
}

#[derive(Clone)]
pub struct Reader<'a> {
    body: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(body: &'a [u8], position: u32) -> Self {
        Self { body, position: position as usize }
    }

    /// From the start of the body.
    #[inline]
    pub fn position(&self) -> u32 {
        self.position as u32
    }

    pub fn seek(&mut self, position: u32) {
        self.position = position as usize;
    }

    /// The bytes that are still to be read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.body.get(self.position..).unwrap_or_default()
    }

    pub fn skip_to_end(&mut self) {
        self.position = self.body.len();
    }

    #[inline(always)]
    pub fn next_opcode(&mut self) -> Option<u8> {
        let opcode = *self.body.get(self.position)?;
        self.position += 1;
        Some(opcode)
    }

    /// The next byte, which is left unread.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.body.get(self.position).copied().unwrap_or(END)
    }

    /// Reads the next byte if it is `expected`.
    #[inline(always)]
    pub fn take(&mut self, expected: u8) -> bool {
        let found = self.body.get(self.position) == Some(&expected);
        if found {
            self.position += 1;
        }
        found
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u8 {
        let byte = self.body[self.position];
        self.position += 1;
        byte
    }

    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let bytes = *self.body[self.position..].first_chunk().expect(VALIDATED);
        self.position += N;
        bytes
    }

    #[inline(always)]
    pub fn skip_number(&mut self) {
        // With the first byte apart, the common case is not compiled as a loop.
        if self.byte() >= CONTINUES {
            while self.byte() >= CONTINUES {}
        }
    }

    #[inline(always)]
    pub fn u32(&mut self) -> u32 {
        self.u64() as u32
    }

    #[inline(always)]
    pub fn u64(&mut self) -> u64 {
        self.leb128().0
    }

    #[inline(always)]
    pub fn i64(&mut self) -> i64 {
        let (value, length) = self.leb128();
        let unused = u64::BITS.saturating_sub(length * 7);
        (value << unused) as i64 >> unused
    }

    #[inline(always)]
    pub fn i32(&mut self) -> i32 {
        if let byte @ ..CONTINUES = self.body[self.position] {
            self.position += 1;
            return i32::from((byte << 1) as i8 >> 1);
        }
        let (value, length) = self.any_leb128();
        let unused = u64::BITS - length * 7;
        ((value << unused) as i64 >> unused) as i32
    }

    /// A number, and how many bytes it was written with.
    #[inline(always)]
    fn leb128(&mut self) -> (u64, u32) {
        let first = self.body[self.position];
        if first < CONTINUES {
            self.position += 1;
            return (first.into(), 1);
        }
        self.long_leb128()
    }

    #[inline(never)]
    fn long_leb128(&mut self) -> (u64, u32) {
        self.any_leb128()
    }

    #[inline(always)]
    fn any_leb128(&mut self) -> (u64, u32) {
        let bytes = &self.body[self.position..];
        let word = bytes.first_chunk().map_or(ALL_CONTINUE, |&word| u64::from_le_bytes(word));
        let (value, length) = match leb128_length(word) {
            Some(length) => (decode_leb128(word), length),
            None => slow_leb128(bytes),
        };
        self.position += length as usize;
        (value, length)
    }

    #[inline(always)]
    pub fn memory_operand(&mut self) -> MemoryOperand {
        let start = self.position() as usize;
        if let Some(&[..NAMES_MEMORY, offset @ ..CONTINUES]) = self.body.get(start..start + 2) {
            self.position = start + 2;
            return MemoryOperand { memory: 0, offset: offset.into() };
        }
        self.long_memory_operand()
    }

    #[inline(never)]
    fn long_memory_operand(&mut self) -> MemoryOperand {
        let memory = if self.u32() & u32::from(NAMES_MEMORY) != 0 { self.u32() } else { 0 };
        MemoryOperand { memory, offset: self.u64() }
    }

    #[inline(always)]
    pub fn block_type(&mut self) -> BlockType {
        if self.take(EMPTY_BLOCK_TYPE) {
            return BlockType::Empty;
        }
        // A value type starts with a byte that is a negative number by itself.
        match self.peek() {
            EMPTY_BLOCK_TYPE..CONTINUES => BlockType::Type(self.value_type()),
            _ => BlockType::FuncType(self.u32()),
        }
    }

    #[inline]
    pub fn value_type(&mut self) -> ValType {
        const SCALARS: [ValType; 4] = [ValType::I32, ValType::I64, ValType::F32, ValType::F64];
        match SCALARS.get(usize::from(0x7f_u8.wrapping_sub(self.peek()))) {
            Some(&ty) => {
                self.position += 1;
                ty
            }
            None => self.read(),
        }
    }

    pub fn read<T: FromReader<'a>>(&mut self) -> T {
        let mut reader = BinaryReader::new(&self.body[self.position..], 0);
        let item = reader.read().expect(VALIDATED);
        self.position += reader.current_position();
        item
    }

    /// Passes over the next operator, and returns its first byte.
    pub fn skip_operator(&mut self) -> u8 {
        let opcode = self.byte();
        self.skip_immediates(opcode);
        opcode
    }

    /// Passes over the rest of the operator whose first byte has just been read.
    #[inline(always)]
    pub fn skip_immediates(&mut self, opcode: u8) {
        match opcode {
            UNREACHABLE | NOP | END | ELSE | CATCH_ALL | THROW_REF | DROP | SELECT | RETURN => {}
            I32_EQZ..=I64_EXTEND32_S | REF_IS_NULL | REF_EQ | REF_AS_NON_NULL => {}
            CATCH
            | THROW
            | RETHROW
            | DELEGATE
            | BR
            | BR_IF
            | CALL
            | RETURN_CALL
            | REF_NULL
            | LOCAL_GET..=TABLE_SET
            | I32_CONST
            | I64_CONST => self.skip_number(),
            I32_LOAD..=I64_STORE32 => _ = self.memory_operand(),
            F32_CONST => self.position += 4,
            F64_CONST => self.position += 8,
            _ => self.skip_rare_immediates(opcode),
        }
    }

    #[inline(never)]
    fn skip_rare_immediates(&mut self, opcode: u8) {
        let start = self.position;
        let second = if opcode >= GC_PREFIX { self.u32() } else { 0 };
        let numbers = match (opcode, u8::try_from(second).unwrap_or(u8::MAX)) {
            (BLOCK | LOOP | IF | TRY, _) => {
                self.block_type();
                0
            }
            (CALL_INDIRECT | RETURN_CALL_INDIRECT, _) => 2,
            (GC_PREFIX, gc::STRUCT_GET..=gc::STRUCT_SET) => 2,
            (GC_PREFIX, gc::ARRAY_NEW_FIXED..=gc::ARRAY_NEW_ELEM) => 2,
            (GC_PREFIX, gc::ARRAY_COPY..=gc::ARRAY_INIT_ELEM) => 2,
            (GC_PREFIX, gc::ARRAY_LEN | gc::ANY_CONVERT_EXTERN..) => 0,
            (GC_PREFIX, ..gc::BR_ON_CAST) => 1,
            // The SIMD operators that have no immediates, and then the plain loads and stores.
            (SIMD_PREFIX, 0x0e..=0x14 | 0x23..=0x53 | 0x5e..) => 0,
            (SIMD_PREFIX, ..=0x0b) => {
                self.memory_operand();
                0
            }
            _ => {
                self.position = start;
                self.operator();
                0
            }
        };
        (0..numbers).for_each(|_| self.skip_number());
    }

    /// The operator whose first byte has just been read. It must not belong to an enclosing block,
    /// as `else` and `catch` do.
    pub fn operator(&mut self) -> Operator<'a> {
        let start = self.position - 1;
        if self.body[start] == GC_PREFIX
            && let Some(operator) = self.object_operator()
        {
            return operator;
        }
        let mut reader = OperatorsReader::new(BinaryReader::new(&self.body[start..], 0));
        let operator = reader.read().expect(VALIDATED);
        self.position = start + reader.original_position() as usize;
        operator
    }

    /// The commonest operators on structs and arrays, which `wasmparser` takes long to read.
    fn object_operator(&mut self) -> Option<Operator<'a>> {
        Some(match self.byte() {
            gc::STRUCT_NEW => Operator::StructNew { struct_type_index: self.u32() },
            gc::STRUCT_GET => {
                Operator::StructGet { struct_type_index: self.u32(), field_index: self.u32() }
            }
            gc::STRUCT_SET => {
                Operator::StructSet { struct_type_index: self.u32(), field_index: self.u32() }
            }
            gc::ARRAY_GET => Operator::ArrayGet { array_type_index: self.u32() },
            gc::ARRAY_LEN => Operator::ArrayLen,
            _ => return None,
        })
    }
}

const ALL_CONTINUE: u64 = u64::from_le_bytes([CONTINUES; 8]);

/// The length of the number that starts in the lowest byte of `word`, if it ends in the word.
#[inline]
pub fn leb128_length(word: u64) -> Option<u32> {
    NonZero::new(!word & ALL_CONTINUE).map(|last_bytes| last_bytes.trailing_zeros() / 8 + 1)
}

/// The value of that number. It takes no branch.
#[inline(always)]
pub fn decode_leb128(word: u64) -> u64 {
    let last_bytes = !word & ALL_CONTINUE;
    let bytes = word & (last_bytes ^ last_bytes.wrapping_sub(1));
    let pairs = bytes & 0x007f_007f_007f_007f | (bytes & 0x7f00_7f00_7f00_7f00) >> 1;
    let quads = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    quads & 0x0fff_ffff | (quads >> 32) << 28
}

/// The number that `bytes` start with, and its length, one byte at a time.
#[cold]
fn slow_leb128(bytes: &[u8]) -> (u64, u32) {
    let length = 1 + bytes.iter().take_while(|&&byte| byte >= CONTINUES).count();
    let add = |value: u64, byte: &u8| value << 7 | u64::from(byte & !CONTINUES);
    (bytes[..length].iter().rev().fold(0, add), length as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_read_as_wasmparser_reads_them() {
        for length in 1..=10 {
            for (filler, last) in [(0x80, 0), (0xff, 0x7f), (0xa5, 0), (0xda, 0x7f), (0x81, 0x3f)] {
                for trailing in [0, 9] {
                    let mut bytes = vec![filler; length - 1];
                    bytes.push(if length == 10 && last != 0 { 0x7f } else { last });
                    bytes.extend(std::iter::repeat_n(0xff, trailing));
                    let mut reader = Reader::new(&bytes, 0);
                    let expected = BinaryReader::new(&bytes, 0).read_var_i64().unwrap();
                    assert_eq!((reader.i64(), reader.position), (expected, length), "{bytes:x?}");
                }
            }
        }
    }
}
