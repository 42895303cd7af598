//! Moves bytes to and from a [`Resource`]. No system call here waits for another process: that is
//! left to the [`Waiter`].

use std::io::{IoSlice, IoSliceMut, Read};
use std::os::fd::BorrowedFd;

use rustix::event::PollFlags;
use rustix::fs::FileType;
use rustix::io::{ReadWriteFlags, preadv2, pwritev2, read, readv, retry_on_intr, write, writev};
use rustix::net::{self, RecvAncillaryBuffer, RecvFlags, RecvMsg, SendAncillaryBuffer, SendFlags};

use super::failure::{Errno, Failure, Outcome};
use super::lock;
use super::resource::{Kind, Resource};
use super::wait::{Waiter, require_ready};

/// The offset with which `preadv2` and `pwritev2` are like `readv` and `writev`.
const CURRENT_POSITION: u64 = u64::MAX;

impl Resource {
    #[inline]
    pub fn read(
        &self,
        waiter: &Waiter,
        buffers: &mut [IoSliceMut<'_>],
        blocking: bool,
    ) -> Outcome<usize> {
        match &self.kind {
            Kind::Bytes(bytes) => Ok(lock(bytes).read_vectored(buffers)?),
            _ if !self.may_wait() => {
                let host = self.host_fd()?;
                // Linux spends less on one buffer than on a list of one.
                Ok(retry_on_intr(|| match buffers {
                    [only] => read(host, &mut **only),
                    _ => readv(host, buffers),
                })?)
            }
            _ if buffers.is_empty() => Ok(0),
            Kind::Reader(reader) => reader.read(waiter, buffers, blocking),
            _ if self.file_type == FileType::Socket => {
                Ok(self.receive(waiter, buffers, blocking, RecvFlags::empty())?.bytes)
            }
            _ => {
                let host = self.host_fd()?;
                waiter.when_ready(host, PollFlags::IN, blocking, || self.read_now(host, buffers))
            }
        }
    }

    fn read_now(
        &self,
        host: BorrowedFd<'_>,
        buffers: &mut [IoSliceMut<'_>],
    ) -> Result<usize, Errno> {
        // A named pipe that the guest opened reads as ended until its first writer comes, and only
        // `poll` knows better.
        if let Kind::Inherited(..) = self.kind {
            match preadv2(host, buffers, CURRENT_POSITION, ReadWriteFlags::NOWAIT) {
                Err(Errno::NOTSUP | Errno::NOSYS) => {}
                result => return result,
            }
        }
        self.if_ready(host, PollFlags::IN, || readv(host, buffers))
    }

    /// Runs `transfer`, which blocks unless `host` is ready, only if it is.
    pub fn if_ready<T>(
        &self,
        host: BorrowedFd<'_>,
        events: PollFlags,
        transfer: impl FnOnce() -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        let _turn = lock(&self.turn);
        require_ready(host, events)?;
        transfer()
    }

    pub fn receive(
        &self,
        waiter: &Waiter,
        buffers: &mut [IoSliceMut<'_>],
        blocking: bool,
        flags: RecvFlags,
    ) -> Outcome<RecvMsg> {
        let (host, flags) = (self.host_fd()?, flags | RecvFlags::DONTWAIT);
        waiter.when_ready(host, PollFlags::IN, blocking, || {
            net::recvmsg(host, buffers, &mut RecvAncillaryBuffer::default(), flags)
        })
    }

    /// Writes all of `buffers`, or as much as goes before an error, which the next write meets.
    #[inline]
    pub fn write(
        &self,
        waiter: &Waiter,
        buffers: &mut [IoSlice<'_>],
        blocking: bool,
    ) -> Outcome<usize> {
        if self.may_wait() {
            return self.write_stream(waiter, buffers, blocking);
        }
        let host = self.host_fd()?;
        Ok(retry_on_intr(|| match &*buffers {
            [only] => write(host, only),
            _ => writev(host, buffers),
        })?)
    }

    fn write_stream(
        &self,
        waiter: &Waiter,
        mut buffers: &mut [IoSlice<'_>],
        blocking: bool,
    ) -> Outcome<usize> {
        if self.has_datagrams {
            // A datagram may be empty, and QEMU sends nothing for an empty list.
            let message = if buffers.is_empty() { &[IoSlice::new(&[])] } else { &*buffers };
            return self.write_some(waiter, message, blocking);
        }
        let mut total = 0;
        while !buffers.is_empty() {
            let written = match self.write_some(waiter, buffers, blocking) {
                Ok(0) => break,
                Err(Failure::Errno(_)) if total != 0 => break,
                outcome => outcome?,
            };
            IoSlice::advance_slices(&mut buffers, written);
            total += written;
            if !buffers.is_empty() {
                waiter.check()?;
            }
        }
        Ok(total)
    }

    fn write_some(
        &self,
        waiter: &Waiter,
        buffers: &[IoSlice<'_>],
        blocking: bool,
    ) -> Outcome<usize> {
        let host = match &self.kind {
            Kind::Captured(output) => return output.write(buffers),
            Kind::Writer(writer) => return writer.write(waiter, buffers),
            Kind::Discarded => return Ok(buffers.iter().map(|buffer| buffer.len()).sum()),
            _ => self.host_fd()?,
        };
        let when_ready = |transfer: &dyn Fn() -> Result<usize, Errno>| {
            waiter.when_ready(host, PollFlags::OUT, blocking, transfer)
        };
        match &self.kind {
            _ if self.file_type == FileType::Socket => when_ready(&|| {
                let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
                net::sendmsg(host, buffers, &mut SendAncillaryBuffer::default(), flags)
            }),
            Kind::Inherited(_, writer) => {
                match when_ready(&|| {
                    pwritev2(host, buffers, CURRENT_POSITION, ReadWriteFlags::NOWAIT)
                }) {
                    Err(Failure::Errno(Errno::NOTSUP | Errno::NOSYS)) => {}
                    outcome => return outcome,
                }
                if self.file_type == FileType::Fifo {
                    return when_ready(&|| {
                        self.if_ready(host, PollFlags::OUT, || write_atom(host, buffers))
                    });
                }
                // A terminal that is ready promises room for one byte, and may block on the next.
                loop {
                    match writer.write(waiter, buffers) {
                        // Some other user of the terminal has made it non-blocking.
                        Err(Failure::Errno(Errno::AGAIN)) => waiter.pause()?,
                        outcome => return outcome,
                    }
                }
            }
            _ => when_ready(&|| writev(host, buffers)),
        }
    }
}

/// Writes up to `PIPE_BUF` bytes, which a pipe that is ready takes without blocking.
fn write_atom(host: BorrowedFd<'_>, buffers: &[IoSlice<'_>]) -> Result<usize, Errno> {
    let mut atom = [0; libc::PIPE_BUF];
    let length = std::io::Write::write_vectored(&mut &mut atom[..], buffers).unwrap_or(0);
    write(host, &atom[..length])
}
