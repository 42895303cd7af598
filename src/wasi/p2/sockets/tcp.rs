//! TCP. Binding and listening are done when they start, so their second halves only note that.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rustix::event::PollFlags;

use super::tcp_output::Output;
use super::*;
use crate::wasi::p2::bindings::wasi::sockets::tcp::{HostTcpSocket, ShutdownType};
use crate::wasi::p2::bindings::wasi::sockets::{tcp, tcp_create_socket};
use crate::wasi::p2::poll::{Pollable, Subject};
use crate::wasi::p2::streams::{InputStream, OutputStream};
use crate::wasi::p2::{events, plain_drop};

/// Linux's bounds on the seconds of a keep-alive time, and on the count.
const MAX_KEEP_ALIVE: (u32, u32) = (32767, 127);

pub struct TcpSocket {
    socket: Socket,
    phase: Phase,
    may_listen: bool,
    backlog: i32,
    output: Option<Output>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Unbound,
    Binding,
    Bound,
    StartingToListen,
    Listening,
    Connecting,
    Connected,
    Closed,
}

type This = Handle<TcpSocket>;
type Streams = (Handle<InputStream>, Handle<OutputStream>);

impl TcpSocket {
    fn new(socket: Socket) -> Self {
        Self { socket, phase: Phase::Unbound, may_listen: false, backlog: 128, output: None }
    }

    fn check_may_start(&self, from: &[Phase]) -> Outcome {
        match self.phase {
            Phase::Binding | Phase::StartingToListen | Phase::Connecting => {
                fail(ErrorCode::ConcurrencyConflict)
            }
            phase => require(from.contains(&phase), ErrorCode::InvalidState),
        }
    }

    fn finish(&mut self, from: Phase, to: Phase) -> Outcome {
        require(self.phase == from, ErrorCode::NotInProgress).map(|()| self.phase = to)
    }
}

impl Subject for TcpSocket {
    fn is_ready(&mut self) -> bool {
        match self.phase {
            Phase::Connecting => events::is_ready(&self.socket.resource, PollFlags::OUT),
            Phase::Listening => events::is_ready(&self.socket.resource, PollFlags::IN),
            _ => true,
        }
    }
}

fn unicast(address: SocketAddr) -> Outcome<SocketAddr> {
    let is_many =
        address.ip().is_multicast() || matches!(address.ip(), IpAddr::V4(ip) if ip.is_broadcast());
    require(!is_many, ErrorCode::InvalidArgument).map(|()| address)
}

fn keep_alive_time(nanoseconds: u64) -> Outcome<Duration> {
    Ok(Duration::from_secs(within(nanoseconds.div_ceil(1_000_000_000), MAX_KEEP_ALIVE.0)?.into()))
}

impl WasiCtx {
    fn tcp(&self, this: &This) -> Outcome<&Socket> {
        Ok(&self.p2.table.get(this)?.socket)
    }

    fn connected(&mut self, this: &This) -> Outcome<Streams> {
        let tcp = self.p2.table.get_mut(this)?;
        let (input, output) = (Arc::clone(&tcp.socket.resource), Output::new(tcp.socket.clone()));
        (tcp.phase, tcp.output) = (Phase::Connected, Some(output.clone()));
        Ok((
            self.p2.table.push(InputStream::new(input))?,
            self.p2.table.push(OutputStream::new(output))?,
        ))
    }
}

impl tcp::Host for WasiCtx {}

impl tcp_create_socket::Host for WasiCtx {
    fn create_tcp_socket(&mut self, family: IpAddressFamily) -> Outcome<This> {
        let socket = self.open_socket(family, SocketType::STREAM)?;
        Ok(self.p2.table.push(TcpSocket::new(socket))?)
    }
}

impl HostTcpSocket for WasiCtx {
    common_methods!(TcpSocket);

    fn local_address(&mut self, this: This) -> Outcome<IpSocketAddress> {
        let tcp = self.p2.table.get(&this)?;
        require(
            !matches!(tcp.phase, Phase::Unbound | Phase::Binding | Phase::Closed),
            ErrorCode::InvalidState,
        )?;
        tcp.socket.local_address()
    }

    fn remote_address(&mut self, this: This) -> Outcome<IpSocketAddress> {
        require(self.p2.table.get(&this)?.phase == Phase::Connected, ErrorCode::InvalidState)?;
        self.tcp(&this)?.remote_address()
    }

    fn start_bind(&mut self, this: This, _: Handle<Network>, address: IpSocketAddress) -> Outcome {
        let tcp = self.p2.table.get_mut(&this)?;
        tcp.check_may_start(&[Phase::Unbound])?;
        let address = unicast(tcp.socket.own_address(address)?)?;
        require(self.p2.network.may_bind(address), ErrorCode::AccessDenied)?;
        // The specification lets a server come back to a port whose last connections linger.
        sockopt::set_socket_reuseaddr(tcp.socket.fd(), address.port() != 0)?;
        net::bind(tcp.socket.fd(), &address)?;
        (tcp.phase, tcp.may_listen) = (Phase::Binding, self.p2.network.may_listen(address));
        Ok(())
    }

    fn finish_bind(&mut self, this: This) -> Outcome {
        self.p2.table.get_mut(&this)?.finish(Phase::Binding, Phase::Bound)
    }

    fn start_connect(
        &mut self,
        this: This,
        _: Handle<Network>,
        address: IpSocketAddress,
    ) -> Outcome {
        let tcp = self.p2.table.get_mut(&this)?;
        tcp.check_may_start(&[Phase::Unbound, Phase::Bound])?;
        let address = unicast(tcp.socket.peer_address(address)?)?;
        require(self.p2.network.may_connect(address), ErrorCode::AccessDenied)?;
        let failure = net::connect(tcp.socket.fd(), &address)
            .err()
            .filter(|&errno| errno != Errno::INPROGRESS);
        tcp.phase = if failure.is_none() { Phase::Connecting } else { Phase::Closed };
        failure.map_or(Ok(()), |errno| Err(errno.into()))
    }

    fn finish_connect(&mut self, this: This) -> Outcome<Streams> {
        let tcp = self.p2.table.get_mut(&this)?;
        require(
            self.p2.events.look(|| tcp.phase != Phase::Connecting || tcp.is_ready()),
            ErrorCode::WouldBlock,
        )?;
        tcp.finish(Phase::Connecting, Phase::Closed)?;
        sockopt::socket_error(tcp.socket.fd())??;
        self.connected(&this)
    }

    fn shutdown(&mut self, this: This, how: ShutdownType) -> Outcome {
        let tcp = self.p2.table.get(&this)?;
        let Some(output) = &tcp.output else { return fail(ErrorCode::InvalidState) };
        if how != ShutdownType::Receive {
            self.p2.events.look(|| output.shut());
        }
        if how != ShutdownType::Send {
            // It fails only if the connection has ended already.
            _ = net::shutdown(tcp.socket.fd(), net::Shutdown::Read);
        }
        Ok(())
    }

    fn set_listen_backlog_size(&mut self, this: This, size: u64) -> Outcome {
        let tcp = self.p2.table.get_mut(&this)?;
        tcp.backlog = within(size, i32::MAX as u32)? as i32;
        match tcp.phase {
            Phase::StartingToListen | Phase::Listening => {
                Ok(net::listen(tcp.socket.fd(), tcp.backlog)?)
            }
            Phase::Unbound | Phase::Binding | Phase::Bound => Ok(()),
            Phase::Connecting | Phase::Connected | Phase::Closed => fail(ErrorCode::InvalidState),
        }
    }

    fn start_listen(&mut self, this: This) -> Outcome {
        let tcp = self.p2.table.get_mut(&this)?;
        tcp.check_may_start(&[Phase::Bound])?;
        require(tcp.may_listen, ErrorCode::AccessDenied)?;
        net::listen(tcp.socket.fd(), tcp.backlog)?;
        tcp.phase = Phase::StartingToListen;
        Ok(())
    }

    fn finish_listen(&mut self, this: This) -> Outcome {
        self.p2.table.get_mut(&this)?.finish(Phase::StartingToListen, Phase::Listening)
    }

    fn is_listening(&mut self, this: This) -> Result<bool> {
        Ok(self.p2.table.get(&this)?.phase == Phase::Listening)
    }

    fn accept(&mut self, this: This) -> Outcome<(This, Handle<InputStream>, Handle<OutputStream>)> {
        let tcp = self.p2.table.get(&this)?;
        require(tcp.phase == Phase::Listening, ErrorCode::InvalidState)?;
        let socket = Socket::of(net::accept_with(tcp.socket.fd(), FLAGS)?, tcp.socket.family);
        let accepted = self.p2.table.push(TcpSocket::new(socket))?;
        let (input, output) = self.connected(&accepted)?;
        Ok((accepted, input, output))
    }

    fn hop_limit(&mut self, this: This) -> Outcome<u8> {
        self.tcp(&this)?.hop_limit()
    }

    fn set_hop_limit(&mut self, this: This, hops: u8) -> Outcome {
        self.tcp(&this)?.set_hop_limit(hops)
    }

    fn keep_alive_enabled(&mut self, this: This) -> Outcome<bool> {
        Ok(sockopt::socket_keepalive(self.tcp(&this)?.fd())?)
    }

    fn set_keep_alive_enabled(&mut self, this: This, is_on: bool) -> Outcome {
        Ok(sockopt::set_socket_keepalive(self.tcp(&this)?.fd(), is_on)?)
    }

    fn keep_alive_count(&mut self, this: This) -> Outcome<u32> {
        Ok(sockopt::tcp_keepcnt(self.tcp(&this)?.fd())?)
    }

    fn set_keep_alive_count(&mut self, this: This, count: u32) -> Outcome {
        Ok(sockopt::set_tcp_keepcnt(self.tcp(&this)?.fd(), within(count, MAX_KEEP_ALIVE.1)?)?)
    }

    fn keep_alive_idle_time(&mut self, this: This) -> Outcome<u64> {
        Ok(sockopt::tcp_keepidle(self.tcp(&this)?.fd())?.as_nanos() as u64)
    }

    fn set_keep_alive_idle_time(&mut self, this: This, nanoseconds: u64) -> Outcome {
        Ok(sockopt::set_tcp_keepidle(self.tcp(&this)?.fd(), keep_alive_time(nanoseconds)?)?)
    }

    fn keep_alive_interval(&mut self, this: This) -> Outcome<u64> {
        Ok(sockopt::tcp_keepintvl(self.tcp(&this)?.fd())?.as_nanos() as u64)
    }

    fn set_keep_alive_interval(&mut self, this: This, nanoseconds: u64) -> Outcome {
        Ok(sockopt::set_tcp_keepintvl(self.tcp(&this)?.fd(), keep_alive_time(nanoseconds)?)?)
    }
}
