//! A stream over a file, with a position of its own.

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use rustix::buffer::spare_capacity;
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::{pread, pwrite, retry_on_intr, write};

use crate::wasi::failure::{Errno, Failure, Outcome};
use crate::wasi::p2::events::Events;
use crate::wasi::p2::streams::{FILE_PIECE_BYTES, Flow, Sink, Source, StreamEnd};
use crate::wasi::resource::Resource;
use crate::wasi::wait::Waiter;

pub(super) struct FileStream {
    pub file: Arc<Resource>,
    /// `None` is the end, wherever that is at each write.
    pub position: Option<u64>,
}

pub(super) fn read_at(file: &Resource, most: u64, position: u64) -> Outcome<Vec<u8>> {
    let (host, mut bytes) =
        (file.host_fd()?, Vec::with_capacity(most.min(FILE_PIECE_BYTES as u64) as usize));
    retry_on_intr(|| pread(host, spare_capacity(&mut bytes), position))?;
    Ok(bytes)
}

pub(super) fn write_at(file: &Resource, bytes: &[u8], position: Option<u64>) -> Outcome<usize> {
    let (host, bytes) = (file.host_fd()?, &bytes[..bytes.len().min(FILE_PIECE_BYTES)]);
    Ok(retry_on_intr(|| match position {
        Some(position) => pwrite(host, bytes, position),
        None => append(host, bytes),
    })?)
}

/// `RWF_APPEND` would need Linux 4.16, and QEMU lacks it. Only this guest has the open file, so nothing
/// else sees its flags change.
fn append(host: BorrowedFd<'_>, bytes: &[u8]) -> Result<usize, Errno> {
    let flags = fcntl_getfl(host)?;
    fcntl_setfl(host, flags | OFlags::APPEND)?;
    let written = write(host, bytes);
    fcntl_setfl(host, flags)?;
    written
}

impl Source for FileStream {
    fn read(&mut self, _: &Waiter, most: usize) -> Flow<Vec<u8>> {
        let position = self.position.as_mut().ok_or(StreamEnd::Closed)?;
        let bytes = read_at(&self.file, most as u64, *position)?;
        *position += bytes.len() as u64;
        if bytes.is_empty() { Err(StreamEnd::Closed) } else { Ok(bytes) }
    }

    fn is_ready(&mut self) -> bool {
        true
    }
}

impl Sink for FileStream {
    fn room(&mut self) -> Flow<usize> {
        Ok(FILE_PIECE_BYTES)
    }

    fn write(&mut self, _: &mut Events, bytes: Vec<u8>) -> Flow {
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let written = write_at(&self.file, rest, self.position)?;
            if written == 0 {
                return Err(Failure::Errno(Errno::NOSPC).into());
            }
            self.position = self.position.map(|position| position + written as u64);
            rest = &rest[written..];
        }
        Ok(())
    }
}
