//! Reads a body that has not been validated. Whatever is malformed, or runs past the end of the
//! body, gives `None`.

use crate::compiler::reader::{CONTINUES, decode_leb128};

/// The top bit of a signed number's last byte.
const SIGN: u8 = 0x40;

#[derive(Clone)]
pub struct Cursor<'a> {
    /// Reading moves one pointer of an iterator, where it would change both halves of a slice.
    bytes: std::slice::Iter<'a, u8>,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(body: &'a [u8]) -> Self {
        Self { bytes: body.iter() }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.as_slice()
    }

    /// Lets a function that is not inlined read on, while this cursor stays in registers.
    #[inline(always)]
    pub fn lend<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = self.clone();
        let result = read(&mut copy);
        *self = copy;
        result
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.bytes.clone().next().copied()
    }

    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.bytes.next().copied()
    }

    /// Reads the next byte if it is `expected`.
    #[inline(always)]
    pub fn take(&mut self, expected: u8) -> bool {
        self.peek() == Some(expected) && self.byte().is_some()
    }

    #[inline(always)]
    pub fn bytes<const N: usize>(&mut self) -> Option<&'a [u8; N]> {
        let bytes = self.rest().first_chunk()?;
        self.bytes.nth(N - 1);
        Some(bytes)
    }

    /// Passes over a number of up to `longest` bytes, and gives the four that it starts. The last of
    /// so many bytes has bits to spare, which `is_last_byte` checks.
    #[inline(always)]
    fn skip_number(&mut self, longest: usize, is_last_byte: impl Fn(u8) -> bool) -> Option<u32> {
        let word = match self.rest().first_chunk() {
            Some(&bytes) => u32::from_le_bytes(bytes),
            None => last_word(self.rest()),
        };
        let last_bytes = !word & u32::from_le_bytes([CONTINUES; 4]);
        if last_bytes != 0 {
            self.bytes.nth(last_bytes.trailing_zeros() as usize / 8)?;
            return Some(word);
        }
        self.bytes::<4>()?;
        for _ in 5..longest {
            if self.byte()? < CONTINUES {
                return Some(word);
            }
        }
        is_last_byte(self.byte()?).then_some(word)
    }

    #[inline(always)]
    pub fn skip_i32(&mut self) -> Option<u32> {
        self.skip_number(5, |last| matches!(last >> 3, 0 | 0b1111))
    }

    #[inline(always)]
    pub fn skip_u32(&mut self) -> Option<u32> {
        self.skip_number(5, |last| last >> 4 == 0)
    }

    #[inline(always)]
    pub fn skip_i64(&mut self) -> Option<u32> {
        self.skip_number(10, |last| matches!(last, 0 | 0x7f))
    }

    pub fn skip_u64(&mut self) -> Option<u32> {
        self.skip_number(10, |last| last <= 1)
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Option<u32> {
        let start = self.clone();
        let first = self.byte()?;
        if first < CONTINUES {
            return Some(first.into());
        }
        let second = self.byte()?;
        if second < CONTINUES {
            return Some(u32::from(first & !CONTINUES) | u32::from(second) << 7);
        }
        let fifth = start.rest().get(4).copied().unwrap_or(0);
        *self = start;
        let word = self.skip_u32()?;
        Some(decode_leb128(u64::from(fifth) << 32 | u64::from(word)) as u32)
    }

    /// A type's index where a type may stand too, and so is written as a signed number.
    #[inline(always)]
    pub fn signed_index(&mut self) -> Option<u32> {
        let start = self.rest();
        self.u32().filter(|_| start[start.len() - self.rest().len() - 1] & SIGN == 0)
    }
}

/// The last bytes of a body, fewer than four, and then bytes in which no number can end.
#[cold]
fn last_word(rest: &[u8]) -> u32 {
    rest.iter().rfold(u32::MAX, |word, &byte| word << 8 | u32::from(byte))
}
