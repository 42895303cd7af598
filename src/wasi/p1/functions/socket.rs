//! Sockets. Preview 1 cannot make one, so a guest has one only if a standard stream that it
//! inherits is a socket, as under `inetd`.

use rustix::event::PollFlags;
use rustix::fs::FileType;
use rustix::net::{self, RecvFlags, ReturnFlags, Shutdown, SocketFlags, sockopt};

use crate::wasi::failure::{Errno, Outcome, fail};
use crate::wasi::p1::abi::{self, fdflags, rights};
use crate::wasi::p1::call::Call;
use crate::wasi::p1::descriptor::Descriptor;
use crate::wasi::p1::pieces::{Until, in_pieces};
use crate::wasi::resource::{Access, Kind, Resource};

const RECV_PEEK: u32 = 1 << 0;
const RECV_WAITALL: u32 = 1 << 1;

impl Call<'_> {
    pub fn sock_accept(&mut self, fd: u32, flags: u32, out: u32) -> Outcome {
        let listener = self.ctx.table.socket(fd, rights::SOCK_ACCEPT)?.into_owned();
        abi::check_flags(flags, fdflags::NONBLOCK)?;
        self.memory.check(out, 4)?;
        self.ctx.table.change(|slots| slots.vacancy())?;
        let host = listener.resource.host_fd()?;
        let accept = || net::accept_with(host, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK);
        let socket = if sockopt::socket_acceptconn(host)? {
            self.waiter.when_ready(host, PollFlags::IN, listener.is_blocking(), || {
                listener.resource.if_ready(host, PollFlags::IN, accept)
            })?
        } else {
            // This fails at once, and says why.
            accept()?
        };
        let rights = rights::STREAM | rights::FD_READ | rights::FD_WRITE | rights::SOCK_SHUTDOWN;
        let socket = Resource::new(Kind::File(socket), FileType::Socket, Access::ReadWrite);
        self.install(Descriptor::new(socket, rights, 0, flags), out)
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
        self.memory.check(flags_out, 2)?;
        let buffers = self.paid_buffers(iovecs, count, size_out)?;
        let host_flags = if flags & RECV_PEEK == 0 { RecvFlags::empty() } else { RecvFlags::PEEK };
        // Waiting for all is a loop here, not the kernel's, so that it can be interrupted.
        let waits_for_all = flags == RECV_WAITALL && !socket.resource.has_datagrams;
        let until = if waits_for_all { Until::Empty } else { Until::First };

        let mut truncated = false;
        let received = in_pieces(&self.waiter, &buffers, until, |piece, _| {
            self.memory.scatter(piece, |slices| {
                let blocking = socket.is_blocking();
                let message =
                    socket.resource.receive(&self.waiter, slices, blocking, host_flags)?;
                truncated |= message.flags.contains(ReturnFlags::TRUNC);
                Ok(message.bytes)
            })
        })?;
        self.memory.write_size(size_out, received)?;
        self.memory.write(flags_out, &u16::from(truncated).to_le_bytes())
    }

    pub fn sock_send(&mut self, fd: u32, iovecs: u32, count: u32, flags: u32, out: u32) -> Outcome {
        let socket = self.ctx.table.socket(fd, rights::FD_WRITE)?;
        abi::check_flags(flags, 0)?;
        let sent = self.write(&socket.resource, socket.is_blocking(), iovecs, count, out)?;
        self.memory.write_size(out, sent)
    }

    pub fn sock_shutdown(&mut self, fd: u32, how: u32) -> Outcome {
        let socket = self.ctx.table.socket(fd, rights::SOCK_SHUTDOWN)?;
        let how = match how {
            1 => Shutdown::Read,
            2 => Shutdown::Write,
            3 => Shutdown::Both,
            _ => return fail(Errno::INVAL),
        };
        Ok(net::shutdown(socket.resource.host_fd()?, how)?)
    }
}
