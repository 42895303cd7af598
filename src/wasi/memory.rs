//! The guest's memory. Every access is checked, and one out of bounds is `FAULT`.

use std::ffi::OsStr;
use std::io::{IoSlice, IoSliceMut};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use smallvec::{SmallVec, smallvec};

use super::abi::field;
use super::failure::{Errno, Outcome, fail};

/// Linux takes no more buffers than this in one call. A longer list gives a short transfer.
const MAX_BUFFERS: u32 = 1024;
/// Linux moves no more bytes than this in one call, so every count fits the guest's 32 bits.
const MAX_TRANSFER_BYTES: usize = 0x7fff_f000;
/// Linux's `PATH_MAX`, which counts a terminator.
const MAX_PATH_BYTES: u32 = 4096;
const IOVEC_BYTES: usize = 8;

/// C libraries pass one or two buffers, so a list of them is not allocated.
pub(super) type Buffers<T> = SmallVec<[T; 4]>;

pub(super) struct GuestMemory<'a>(pub &'a mut [u8]);

impl GuestMemory<'_> {
    fn range(&self, address: u32, length: usize) -> Outcome<Range<usize>> {
        let range = address as usize..address as usize + length;
        if range.end <= self.0.len() { Ok(range) } else { fail(Errno::FAULT) }
    }

    /// Checks where a result will go, so that a call with a bad pointer fails before it acts.
    pub fn check(&self, address: u32, length: usize) -> Outcome {
        self.range(address, length).map(drop)
    }

    pub fn bytes(&self, address: u32, length: usize) -> Outcome<&[u8]> {
        Ok(&self.0[self.range(address, length)?])
    }

    pub fn bytes_mut(&mut self, address: u32, length: usize) -> Outcome<&mut [u8]> {
        let range = self.range(address, length)?;
        Ok(&mut self.0[range])
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Outcome {
        self.bytes_mut(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn write_size(&mut self, address: u32, size: usize) -> Outcome {
        let size = u32::try_from(size).or(fail(Errno::OVERFLOW))?;
        self.write(address, &size.to_le_bytes())
    }

    /// A path is taken as bytes, so that every name that `fd_readdir` lists can be opened.
    pub fn path(&self, address: u32, length: u32) -> Outcome<&Path> {
        let bytes = self.bytes(address, length as usize)?;
        if length >= MAX_PATH_BYTES {
            return fail(Errno::NAMETOOLONG);
        }
        Ok(Path::new(OsStr::from_bytes(bytes)))
    }

    /// The places of the buffers in an `iovec` array, without the empty ones.
    fn buffer_ranges(&self, iovecs: u32, count: u32) -> Outcome<Buffers<Range<usize>>> {
        let array = self.bytes(iovecs, count.min(MAX_BUFFERS) as usize * IOVEC_BYTES)?;
        let mut ranges = Buffers::new();
        let mut room = MAX_TRANSFER_BYTES;
        for iovec in array.chunks_exact(IOVEC_BYTES) {
            let [address, length] = [0, 4].map(|offset| u32::from_le_bytes(field(iovec, offset)));
            let whole = self.range(address, length as usize)?;
            let length = whole.len().min(room);
            room -= length;
            if length != 0 {
                ranges.push(whole.start..whole.start + length);
            }
        }
        Ok(ranges)
    }

    pub fn buffers(&self, iovecs: u32, count: u32) -> Outcome<Buffers<IoSlice<'_>>> {
        let ranges = self.buffer_ranges(iovecs, count)?;
        Ok(ranges.into_iter().map(|range| IoSlice::new(&self.0[range])).collect())
    }

    /// The buffers to read into. If any two overlap it is only the first, for a short read.
    pub fn buffers_mut(&mut self, iovecs: u32, count: u32) -> Outcome<Buffers<IoSliceMut<'_>>> {
        let ranges = self.buffer_ranges(iovecs, count)?;
        let mut by_address: Buffers<usize> = (0..ranges.len()).collect();
        by_address.sort_unstable_by_key(|&index| ranges[index].start);
        if by_address.windows(2).any(|pair| ranges[pair[0]].end > ranges[pair[1]].start) {
            return Ok(smallvec![IoSliceMut::new(&mut self.0[ranges[0].clone()])]);
        }

        let mut buffers: Buffers<_> = ranges.iter().map(|_| IoSliceMut::new(&mut [])).collect();
        let mut below = &mut *self.0;
        for &index in by_address.iter().rev() {
            let (rest, buffer) = below[..ranges[index].end].split_at_mut(ranges[index].start);
            buffers[index] = IoSliceMut::new(buffer);
            below = rest;
        }
        Ok(buffers)
    }
}

/// Copies as much of `source` as fits, and returns how much that was.
pub(super) fn copy_what_fits(destination: &mut [u8], source: &[u8]) -> usize {
    let length = source.len().min(destination.len());
    destination[..length].copy_from_slice(&source[..length]);
    length
}
