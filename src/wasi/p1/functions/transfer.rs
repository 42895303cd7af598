//! Reading, writing and seeking. A short call on a regular file is one system call and no
//! allocation.

use std::sync::MutexGuard;

use rustix::fs::{SeekFrom, seek};
use rustix::io::{preadv, pwritev};

use crate::Error;
use crate::wasi::failure::{BrokenPipe, Errno, Failure, Outcome, fail};
use crate::wasi::lock;
use crate::wasi::p1::abi::rights;
use crate::wasi::p1::call::Call;
use crate::wasi::p1::memory::{Buffers, MAX_BUFFERS};
use crate::wasi::p1::pieces::{PIECE_BYTES, Until, in_pieces};
use crate::wasi::resource::Resource;

const WHENCE_SET: u32 = 0;
const WHENCE_CURRENT: u32 = 1;
const WHENCE_END: u32 = 2;

impl Call<'_> {
    pub fn fd_read(&mut self, fd: u32, iovecs: u32, count: u32, out: u32) -> Outcome {
        let descriptor = self.ctx.table.stream(fd, rights::FD_READ)?;
        let (resource, buffers) = (&descriptor.resource, self.paid_buffers(iovecs, count, out)?);
        let until = if resource.has_datagrams { Until::First } else { Until::Short };
        let read = in_pieces(&self.waiter, &buffers, until, |piece, before| {
            let blocking = descriptor.is_blocking() && before == 0;
            self.memory.scatter(piece, |slices| resource.read(&self.waiter, slices, blocking))
        })?;
        self.memory.write_size(out, read)
    }

    pub fn fd_write(&mut self, fd: u32, iovecs: u32, count: u32, out: u32) -> Outcome {
        let descriptor = self.ctx.table.stream(fd, rights::FD_WRITE)?;
        let is_hosts = descriptor.resource.is_standard_stream();
        // Go makes its output non-blocking, and still counts on every write to complete.
        let blocking = is_hosts || descriptor.is_blocking();
        let written = match self.write(&descriptor.resource, blocking, iovecs, count, out) {
            Err(Failure::Errno(Errno::PIPE)) if is_hosts => {
                return Err(Failure::Stop(Error::new(BrokenPipe)));
            }
            outcome => outcome?,
        };
        self.memory.write_size(out, written)
    }

    #[inline]
    pub(super) fn write(
        &self,
        resource: &Resource,
        blocking: bool,
        iovecs: u32,
        count: u32,
        out: u32,
    ) -> Outcome<usize> {
        let buffers = self.paid_buffers(iovecs, count, out)?;
        if resource.has_datagrams && (count > MAX_BUFFERS || buffers.bytes() > PIECE_BYTES) {
            return fail(Errno::MSGSIZE);
        }
        let _turn = self.turn_to_write(resource);
        in_pieces(&self.waiter, &buffers, Until::Short, |piece, _| {
            self.memory.gather(piece, |slices| resource.write(&self.waiter, slices, blocking))
        })
    }

    pub fn fd_pread(&mut self, fd: u32, iovecs: u32, count: u32, offset: u64, out: u32) -> Outcome {
        let file = self.ctx.table.seekable(fd, rights::FD_READ | rights::FD_SEEK)?;
        let (host, buffers) = (file.resource.host_fd()?, self.paid_buffers(iovecs, count, out)?);
        let read = in_pieces(&self.waiter, &buffers, Until::Short, |piece, before| {
            self.memory.scatter(piece, |slices| Ok(preadv(host, slices, offset + before as u64)?))
        })?;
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
        let file = self.ctx.table.seekable(fd, rights::FD_WRITE | rights::FD_SEEK)?;
        let (host, buffers) = (file.resource.host_fd()?, self.paid_buffers(iovecs, count, out)?);
        let _turn = self.turn_to_write(&file.resource);
        let written = in_pieces(&self.waiter, &buffers, Until::Short, |piece, before| {
            self.memory.gather(piece, |slices| Ok(pwritev(host, slices, offset + before as u64)?))
        })?;
        self.memory.write_size(out, written)
    }

    pub fn fd_seek(&mut self, fd: u32, offset: i64, whence: u32, out: u32) -> Outcome {
        // Either right allows a seek that moves nothing.
        let only_tells = (offset, whence) == (0, WHENCE_CURRENT)
            && self.ctx.table.get(fd, rights::FD_TELL).is_ok();
        let file = self.ctx.table.seekable(fd, if only_tells { 0 } else { rights::FD_SEEK })?;
        let target = match whence {
            WHENCE_SET => SeekFrom::Start(offset.try_into().or(fail(Errno::INVAL))?),
            WHENCE_CURRENT => SeekFrom::Current(offset),
            WHENCE_END => SeekFrom::End(offset),
            _ => return fail(Errno::INVAL),
        };
        self.memory.check(out, 8)?;
        self.memory.write(out, &seek(file.resource.host_fd()?, target)?.to_le_bytes())
    }

    pub fn fd_tell(&mut self, fd: u32, out: u32) -> Outcome {
        self.fd_seek(fd, 0, WHENCE_CURRENT, out)
    }

    /// The buffers of a transfer whose count will go to `out`. The guest pays for their size and
    /// not for what is moved, so the cost does not depend on the timing of a pipe.
    #[inline]
    pub(super) fn paid_buffers(&self, iovecs: u32, count: u32, out: u32) -> Outcome<Buffers> {
        self.memory.check(out, 4)?;
        let buffers = self.memory.buffers(iovecs, count)?;
        self.pay_for(buffers.bytes() as u64)?;
        Ok(buffers)
    }

    /// Keeps other threads' writes to a file from coming between the pieces of this one.
    #[inline]
    fn turn_to_write<'a>(&self, resource: &'a Resource) -> Option<MutexGuard<'a, ()>> {
        (self.ctx.table.is_shared() && !resource.may_wait()).then(|| lock(&resource.turn))
    }
}
