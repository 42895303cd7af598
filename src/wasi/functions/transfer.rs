//! Reading, writing and seeking. A call on a regular file is one system call and no allocation.

use std::io::{IoSlice, Read};
use std::os::fd::BorrowedFd;

use rustix::event::PollFlags;
use rustix::fs::{SeekFrom, seek};
use rustix::io::{preadv, pwritev, readv, retry_on_intr, writev};

use crate::Error;
use crate::wasi::abi::rights;
use crate::wasi::call::{Call, Waiter};
use crate::wasi::descriptor::Resource;
use crate::wasi::failure::{BrokenPipe, Errno, Failure, Outcome, fail};
use crate::wasi::memory::Buffers;

const WHENCE_SET: u32 = 0;
const WHENCE_CURRENT: u32 = 1;
const WHENCE_END: u32 = 2;

impl Call<'_> {
    pub fn fd_read(&mut self, fd: u32, iovecs: u32, count: u32, out: u32) -> Outcome {
        let descriptor = self.ctx.table.stream(fd, rights::FD_READ)?;
        self.memory.check(out, 4)?;
        let mut buffers = self.memory.buffers_mut(iovecs, count)?;
        let read = if let Resource::Bytes(bytes) = &mut descriptor.resource {
            bytes.read_vectored(&mut buffers)?
        } else if descriptor.may_wait() && !buffers.is_empty() {
            let (host, blocking) = (descriptor.host_fd()?, descriptor.is_blocking());
            self.waiter.when_ready(host, PollFlags::IN, blocking, || readv(host, &mut buffers))?
        } else {
            let host = descriptor.host_fd()?;
            retry_on_intr(|| readv(host, &mut buffers))?
        };
        drop(buffers);
        self.memory.write_size(out, read)
    }

    pub fn fd_write(&mut self, fd: u32, iovecs: u32, count: u32, out: u32) -> Outcome {
        let descriptor = self.ctx.table.stream(fd, rights::FD_WRITE)?;
        self.memory.check(out, 4)?;
        let mut buffers = self.memory.buffers(iovecs, count)?;
        let written = match &descriptor.resource {
            Resource::Captured(output) => output.write(&buffers)?,
            Resource::Discarded => buffers.iter().map(|buffer| buffer.len()).sum(),
            _ if !descriptor.may_wait() => {
                let host = descriptor.host_fd()?;
                retry_on_intr(|| writev(host, &buffers))?
            }
            // Go makes its output non-blocking, and still counts on every write to complete.
            Resource::Inherited(host) => {
                match write_stream(&self.waiter, *host, true, &mut buffers) {
                    Err(Failure::Errno(Errno::PIPE)) => {
                        return Err(Failure::Stop(Error::new(BrokenPipe)));
                    }
                    outcome => outcome?,
                }
            }
            _ => {
                let blocking = descriptor.is_blocking();
                write_stream(&self.waiter, descriptor.host_fd()?, blocking, &mut buffers)?
            }
        };
        drop(buffers);
        self.memory.write_size(out, written)
    }

    pub fn fd_pread(&mut self, fd: u32, iovecs: u32, count: u32, offset: u64, out: u32) -> Outcome {
        let host = self.ctx.table.seekable(fd, rights::FD_READ | rights::FD_SEEK)?;
        self.memory.check(out, 4)?;
        let read = preadv(host, &mut self.memory.buffers_mut(iovecs, count)?, offset)?;
        self.memory.write_size(out, read)
    }

    pub fn fd_pwrite(
        &mut self,
        fd: u32,
        iovecs: u32,
        count: u32,
        offset: u64,
        out: u32,
    ) -> Outcome {
        let host = self.ctx.table.seekable(fd, rights::FD_WRITE | rights::FD_SEEK)?;
        self.memory.check(out, 4)?;
        let written = pwritev(host, &self.memory.buffers(iovecs, count)?, offset)?;
        self.memory.write_size(out, written)
    }

    pub fn fd_seek(&mut self, fd: u32, offset: i64, whence: u32, out: u32) -> Outcome {
        // Either right allows a seek that moves nothing.
        let only_tells = (offset, whence) == (0, WHENCE_CURRENT)
            && self.ctx.table.get(fd, rights::FD_TELL).is_ok();
        let host = self.ctx.table.seekable(fd, if only_tells { 0 } else { rights::FD_SEEK })?;
        let target = match whence {
            WHENCE_SET => SeekFrom::Start(offset.try_into().or(fail(Errno::INVAL))?),
            WHENCE_CURRENT => SeekFrom::Current(offset),
            WHENCE_END => SeekFrom::End(offset),
            _ => return fail(Errno::INVAL),
        };
        self.memory.check(out, 8)?;
        self.memory.write(out, &seek(host, target)?.to_le_bytes())
    }

    pub fn fd_tell(&mut self, fd: u32, out: u32) -> Outcome {
        self.fd_seek(fd, 0, WHENCE_CURRENT, out)
    }
}

/// Writes to a pipe, terminal or socket. A pipe that is ready takes `PIPE_BUF` bytes without
/// blocking, so pieces of that size keep all waiting in the [`Waiter`].
fn write_stream(
    waiter: &Waiter,
    host: BorrowedFd<'_>,
    blocking: bool,
    mut buffers: &mut [IoSlice<'_>],
) -> Outcome<usize> {
    let mut total = 0;
    while !buffers.is_empty() {
        let piece = first_bytes(buffers, libc::PIPE_BUF);
        let written =
            match waiter.when_ready(host, PollFlags::OUT, blocking, || writev(host, &piece)) {
                Ok(0) => break,
                // The next call reports the error; this one must say what it wrote.
                Err(Failure::Errno(_)) if total != 0 => break,
                outcome => outcome?,
            };
        drop(piece);
        IoSlice::advance_slices(&mut buffers, written);
        total += written;
    }
    Ok(total)
}

fn first_bytes<'a>(buffers: &'a [IoSlice<'_>], mut room: usize) -> Buffers<IoSlice<'a>> {
    let take = |buffer: &'a IoSlice<'_>| {
        let length = buffer.len().min(room);
        room -= length;
        (length != 0).then(|| IoSlice::new(&buffer[..length]))
    };
    buffers.iter().map_while(take).collect()
}
