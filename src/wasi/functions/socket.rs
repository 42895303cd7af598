//! Sockets. Preview 1 cannot make one, so a guest has one only if a standard stream that it
//! inherits is a socket, as under `inetd`.

use std::io::IoSliceMut;

use rustix::event::PollFlags;
use rustix::fs::FileType;
use rustix::net::{self, RecvAncillaryBuffer, RecvFlags, ReturnFlags, SendAncillaryBuffer};
use rustix::net::{SendFlags, Shutdown, SocketFlags};

use crate::wasi::abi::{self, fdflags, rights};
use crate::wasi::call::Call;
use crate::wasi::descriptor::Descriptor;
use crate::wasi::failure::{Errno, Failure, Outcome, fail};

const RECV_PEEK: u32 = 1 << 0;
const RECV_WAITALL: u32 = 1 << 1;

impl Call<'_> {
    pub fn sock_accept(&mut self, fd: u32, flags: u32, out: u32) -> Outcome {
        let listener = self.ctx.table.socket(fd, rights::SOCK_ACCEPT)?;
        abi::check_flags(flags, fdflags::NONBLOCK)?;
        self.memory.check(out, 4)?;
        let (number, host) = (self.ctx.table.vacancy()?, listener.host_fd()?);
        let socket = self.waiter.when_ready(host, PollFlags::IN, listener.is_blocking(), || {
            net::accept_with(host, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK)
        })?;
        let rights = rights::STREAM | rights::FD_READ | rights::FD_WRITE | rights::SOCK_SHUTDOWN;
        let socket = Descriptor::file(socket, FileType::Socket, rights);
        self.ctx.table.place(number, Descriptor { fdflags: flags, ..socket });
        self.memory.write(out, &number.to_le_bytes())
    }

    pub fn sock_recv(
        &mut self,
        fd: u32,
        iovecs: u32,
        count: u32,
        flags: u32,
        size_out: u32,
        flags_out: u32,
    ) -> Outcome {
        let socket = self.ctx.table.socket(fd, rights::FD_READ)?;
        abi::check_flags(flags, RECV_PEEK | RECV_WAITALL)?;
        self.memory.check(size_out, 4)?;
        self.memory.check(flags_out, 2)?;
        let host = socket.host_fd()?;
        let mut host_flags = RecvFlags::DONTWAIT;
        host_flags.set(RecvFlags::PEEK, flags & RECV_PEEK != 0);

        let mut buffers = self.memory.buffers_mut(iovecs, count)?;
        let mut unfilled = &mut buffers[..];
        let (mut total, mut truncated) = (0, false);
        // Waiting for all is a loop here, not the kernel's, so that it can be interrupted.
        while !unfilled.is_empty() {
            let outcome = self.waiter.when_ready(host, PollFlags::IN, socket.is_blocking(), || {
                net::recvmsg(host, unfilled, &mut RecvAncillaryBuffer::default(), host_flags)
            });
            let message = match outcome {
                Err(Failure::Errno(_)) if total != 0 => break,
                outcome => outcome?,
            };
            total += message.bytes;
            truncated |= message.flags.contains(ReturnFlags::TRUNC);
            if message.bytes == 0 || flags != RECV_WAITALL {
                break;
            }
            IoSliceMut::advance_slices(&mut unfilled, message.bytes);
        }
        drop(buffers);
        self.memory.write_size(size_out, total)?;
        self.memory.write(flags_out, &u16::from(truncated).to_le_bytes())
    }

    pub fn sock_send(&mut self, fd: u32, iovecs: u32, count: u32, flags: u32, out: u32) -> Outcome {
        let socket = self.ctx.table.socket(fd, rights::FD_WRITE)?;
        abi::check_flags(flags, 0)?;
        self.memory.check(out, 4)?;
        let (host, buffers) = (socket.host_fd()?, self.memory.buffers(iovecs, count)?);
        let sent = self.waiter.when_ready(host, PollFlags::OUT, socket.is_blocking(), || {
            let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
            net::sendmsg(host, &buffers, &mut SendAncillaryBuffer::default(), flags)
        })?;
        drop(buffers);
        self.memory.write_size(out, sent)
    }

    pub fn sock_shutdown(&mut self, fd: u32, how: u32) -> Outcome {
        let host = self.ctx.table.socket(fd, rights::SOCK_SHUTDOWN)?.host_fd()?;
        let how = match how {
            1 => Shutdown::Read,
            2 => Shutdown::Write,
            3 => Shutdown::Both,
            _ => return fail(Errno::INVAL),
        };
        Ok(net::shutdown(host, how)?)
    }
}
