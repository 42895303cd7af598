//! The guest's memory. Every access is checked, and one out of bounds is `FAULT`.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{IoSlice, IoSliceMut};
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use smallvec::SmallVec;

use super::abi::field;
use crate::SharedMemory;
use crate::wasi::failure::{Errno, Outcome, fail};

/// Linux takes no more buffers than this in one call. A longer list gives a short transfer.
pub(super) const MAX_BUFFERS: u32 = 1024;
/// Linux moves no more bytes than this in one call, so every count fits the guest's 32 bits.
const MAX_TRANSFER_BYTES: usize = 0x7fff_f000;
/// Linux's `PATH_MAX`, which counts a terminator.
const MAX_PATH_BYTES: u32 = 4096;
const IOVEC_BYTES: usize = 8;

/// Places in the guest's memory that are in bounds, and not empty.
#[derive(Default)]
pub(super) struct Buffers {
    /// C libraries pass one or two buffers, so a list of them is not allocated.
    ranges: SmallVec<[Range<usize>; 2]>,
    bytes: usize,
}

impl Buffers {
    /// Their total size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The part that comes after `skipped` bytes, and has up to `room`.
    pub fn part(&self, mut skipped: usize, room: usize) -> Self {
        let mut part = Self::default();
        for range in &self.ranges {
            part.push(range.start + skipped.min(range.len())..range.end, room);
            skipped = skipped.saturating_sub(range.len());
        }
        part
    }

    #[inline]
    fn push(&mut self, range: Range<usize>, most_bytes: usize) {
        let length = range.len().min(most_bytes - self.bytes);
        if length != 0 {
            self.ranges.push(range.start..range.start + length);
            self.bytes += length;
        }
    }
}

pub(super) enum GuestMemory<'a> {
    Own(&'a mut [u8]),
    /// Other threads may change any byte at any time, so we work on copies.
    Shared(SharedMemory),
}

impl GuestMemory<'_> {
    #[inline]
    fn range(&self, address: u32, length: usize) -> Outcome<Range<usize>> {
        let size = match self {
            Self::Own(bytes) => bytes.len(),
            Self::Shared(memory) => memory.data_size(),
        };
        let range = address as usize..length.saturating_add(address as usize);
        if range.end <= size { Ok(range) } else { fail(Errno::FAULT) }
    }

    /// Checks where a result will go, so that a call with a bad pointer fails before it acts.
    #[inline]
    pub fn check(&self, address: u32, length: usize) -> Outcome {
        self.range(address, length).map(drop)
    }

    #[inline]
    pub fn bytes(&self, address: u32, length: usize) -> Outcome<Cow<'_, [u8]>> {
        let range = self.range(address, length)?;
        match self {
            Self::Own(bytes) => Ok(Cow::Borrowed(&bytes[range])),
            Self::Shared(memory) => copy_out(memory, &[range], length).map(Cow::Owned),
        }
    }

    #[inline]
    pub fn write(&mut self, address: u32, source: &[u8]) -> Outcome {
        self.write_at(self.range(address, source.len())?.start, source)
    }

    #[inline]
    fn write_at(&mut self, start: usize, source: &[u8]) -> Outcome {
        match self {
            Self::Own(bytes) => bytes[start..start + source.len()].copy_from_slice(source),
            Self::Shared(memory) => memory.write(start, source).or(fail(Errno::FAULT))?,
        }
        Ok(())
    }

    /// Writes as much of `source` as fits in `room`, and returns how much that was.
    pub fn write_what_fits(&mut self, address: u32, room: usize, source: &[u8]) -> Outcome<usize> {
        let length = source.len().min(room);
        self.write(address, &source[..length]).map(|()| length)
    }

    #[inline]
    pub fn write_size(&mut self, address: u32, size: usize) -> Outcome {
        let size = u32::try_from(size).or(fail(Errno::OVERFLOW))?;
        self.write(address, &size.to_le_bytes())
    }

    /// A path is taken as bytes, so that every name that `fd_readdir` lists can be opened.
    pub fn path(&self, address: u32, length: u32) -> Outcome<PathBuf> {
        self.check(address, length as usize)?;
        if length >= MAX_PATH_BYTES {
            return fail(Errno::NAMETOOLONG);
        }
        Ok(OsString::from_vec(self.bytes(address, length as usize)?.into_owned()).into())
    }

    pub fn buffer(&self, address: u32, length: u32) -> Outcome<Buffers> {
        let mut buffers = Buffers::default();
        buffers.push(self.range(address, length as usize)?, usize::MAX);
        Ok(buffers)
    }

    /// The buffers in an `iovec` array.
    #[inline]
    pub fn buffers(&self, iovecs: u32, count: u32) -> Outcome<Buffers> {
        let array = self.bytes(iovecs, count.min(MAX_BUFFERS) as usize * IOVEC_BYTES)?;
        let mut buffers = Buffers::default();
        for iovec in array.chunks_exact(IOVEC_BYTES) {
            let [address, length] = [0, 4].map(|offset| u32::from_le_bytes(field(iovec, offset)));
            buffers.push(self.range(address, length as usize)?, MAX_TRANSFER_BYTES);
        }
        Ok(buffers)
    }

    /// Hands what is in `buffers` to `write`.
    #[inline]
    pub fn gather(
        &self,
        buffers: &Buffers,
        write: impl FnOnce(&mut [IoSlice<'_>]) -> Outcome<usize>,
    ) -> Outcome<usize> {
        match (self, &buffers.ranges[..]) {
            (_, []) => write(&mut []),
            (Self::Own(bytes), ranges) => {
                let slice = |range: &Range<usize>| IoSlice::new(&bytes[range.clone()]);
                match ranges {
                    [only] => write(&mut [slice(only)]),
                    [first, second] => write(&mut [slice(first), slice(second)]),
                    _ => write(&mut ranges.iter().map(slice).collect::<Vec<_>>()),
                }
            }
            (Self::Shared(memory), _) => {
                write(&mut [IoSlice::new(&copy_out(memory, &buffers.ranges, buffers.bytes)?)])
            }
        }
    }

    /// Has `read` fill `buffers`, in their order. It returns how many bytes it has filled.
    #[inline]
    pub fn scatter(
        &mut self,
        buffers: &Buffers,
        read: impl FnOnce(&mut [IoSliceMut<'_>]) -> Outcome<usize>,
    ) -> Outcome<usize> {
        match (&mut *self, &buffers.ranges[..]) {
            (_, []) => return read(&mut []),
            (Self::Own(bytes), [only]) => {
                return read(&mut [IoSliceMut::new(&mut bytes[only.clone()])]);
            }
            (Self::Own(bytes), [first, second]) => {
                if let Ok(slices) = bytes.get_disjoint_mut([first.clone(), second.clone()]) {
                    return read(&mut slices.map(IoSliceMut::new));
                }
            }
            _ => {}
        }
        self.scatter_copy(buffers, read)
    }

    /// For buffers that cannot be borrowed all at once.
    #[cold]
    fn scatter_copy(
        &mut self,
        buffers: &Buffers,
        read: impl FnOnce(&mut [IoSliceMut<'_>]) -> Outcome<usize>,
    ) -> Outcome<usize> {
        let mut copy = vec![0; buffers.bytes];
        let filled = read(&mut [IoSliceMut::new(&mut copy)])?;
        let mut rest = &copy[..filled];
        for range in &buffers.ranges {
            let (first, others) = rest.split_at(range.len().min(rest.len()));
            self.write_at(range.start, first)?;
            rest = others;
        }
        Ok(filled)
    }
}

fn copy_out(memory: &SharedMemory, ranges: &[Range<usize>], bytes: usize) -> Outcome<Vec<u8>> {
    let (mut copy, mut filled) = (vec![0; bytes], 0);
    for range in ranges {
        memory.read(range.start, &mut copy[filled..][..range.len()]).or(fail(Errno::FAULT))?;
        filled += range.len();
    }
    Ok(copy)
}
