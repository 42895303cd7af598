//! The memory that a back end writes instructions into.
//!
//! Writing never fails. Past the end of the space, bytes are counted but dropped, and
//! [`CodeBuffer::size`] reports that once, when the function is finished.

use super::{CodeSpace, CompileError};

/// The most bytes that one write touches.
const WORD: usize = size_of::<u64>();

pub struct CodeBuffer<'a> {
    bytes: &'a mut [u8],
    address: usize,
    offset: usize,
}

impl<'a> CodeBuffer<'a> {
    pub fn new(space: CodeSpace<'a>) -> Self {
        Self { bytes: space.bytes, address: space.address, offset: 0 }
    }

    /// Where the next byte goes, from the start of the function.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Where the next byte will be when it runs.
    #[inline]
    pub fn address(&self) -> usize {
        self.address + self.offset
    }

    /// Appends the low `length` bytes of `word`, lowest first. It stores all eight, which is one
    /// instruction whatever the length.
    #[inline(always)]
    pub fn emit(&mut self, word: u64, length: usize) {
        debug_assert!(length <= WORD);
        // The narrowing shows the optimizer that the sum cannot overflow.
        let start = self.offset as u32 as usize;
        if let Some(room) = self.bytes.get_mut(start..start + WORD) {
            room.copy_from_slice(&word.to_le_bytes());
        }
        self.offset += length;
    }

    /// Overwrites bytes that were emitted before.
    #[inline]
    pub fn patch<const N: usize>(&mut self, offset: usize, bytes: [u8; N]) {
        if let Some(room) = self.bytes.get_mut(offset..offset + N) {
            room.copy_from_slice(&bytes);
        }
    }

    /// Bytes that were emitted before, or zeros if they were dropped.
    #[inline]
    pub fn read<const N: usize>(&self, offset: usize) -> [u8; N] {
        self.bytes.get(offset..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
    }

    /// Forgets the bytes from `offset` on.
    pub fn rewind(&mut self, offset: usize) {
        self.offset = offset;
    }

    /// The number of bytes emitted, if all of them were kept.
    pub fn size(&self) -> Result<usize, CompileError> {
        self.check_room(0).map(|()| self.offset)
    }

    /// Checks that all bytes so far were kept, and that so many more would be.
    #[inline]
    pub fn check_room(&self, bytes: usize) -> Result<(), CompileError> {
        let fits = self.offset + bytes + WORD <= self.bytes.len();
        if fits { Ok(()) } else { Err(CompileError::OutOfRoom) }
    }
}
