//! Reads one operator that has not been validated.
//!
//! It reads from a copy of the body with padding after it, so that one check of the bounds serves
//! the whole operator. No opcode, type or number can end in the padding.

use crate::compiler::reader::{CONTINUES, decode_leb128, leb128_length};

const WINDOW: usize = 16;
pub const PADDING: [u8; WINDOW] = [0xff; WINDOW];

pub struct Cursor<'a> {
    window: &'a [u8; WINDOW],
    /// How many bytes have been read.
    pub length: usize,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(padded: &'a [u8], position: u32) -> Option<Self> {
        let window = padded.get(position as usize..position as usize + WINDOW)?;
        Some(Self { window: window.try_into().ok()?, length: 0 })
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Option<u8> {
        self.length += 1;
        self.window.get(self.length - 1).copied()
    }

    /// The next eight bytes, which are left unread.
    #[inline(always)]
    fn word(&self) -> Option<u64> {
        Some(u64::from_le_bytes(*self.window.get(self.length..)?.first_chunk()?))
    }

    /// Fails for a number of more than eight bytes.
    #[inline(always)]
    pub fn skip_i64(&mut self) -> Option<()> {
        self.length += leb128_length(self.word()?)? as usize;
        Some(())
    }

    /// Passes over a number of 32 bits, and gives the word that it starts. A fifth byte has bits to
    /// spare, which `is_last_byte` checks.
    #[inline(always)]
    fn skip_32_bits(&mut self, is_last_byte: impl Fn(u8) -> bool) -> Option<u64> {
        let word = self.word()?;
        let low_word = word | u64::from(u32::MAX) << 32;
        self.length += match leb128_length(low_word) {
            Some(length) => length as usize,
            None => is_last_byte((word >> 32) as u8).then_some(5)?,
        };
        Some(word)
    }

    #[inline(always)]
    pub fn skip_i32(&mut self) -> Option<u64> {
        self.skip_32_bits(|last| matches!(last >> 3, 0 | 0b1111))
    }

    #[inline(always)]
    pub fn skip_u32(&mut self) -> Option<u64> {
        self.skip_32_bits(|last| last >> 4 == 0)
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Option<u32> {
        if let byte @ ..CONTINUES = *self.window.get(self.length)? {
            self.length += 1;
            return Some(byte.into());
        }
        Some(decode_leb128(self.skip_u32()?) as u32)
    }
}
