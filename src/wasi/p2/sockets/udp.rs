//! UDP. A client's socket hears only from those that the guest may send to. One that a rule lets
//! listen hears from anyone, and may answer them.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use rustix::event::PollFlags;
use rustix::net::{RecvFlags, SendFlags};

use super::rules::Recent;
use super::*;
use crate::wasi::lock;
use crate::wasi::p2::bindings::wasi::sockets::udp::{
    HostIncomingDatagramStream, HostOutgoingDatagramStream, HostUdpSocket, IncomingDatagram,
    OutgoingDatagram,
};
use crate::wasi::p2::bindings::wasi::sockets::{udp, udp_create_socket};
use crate::wasi::p2::poll::{Pollable, Subject};
use crate::wasi::p2::{events, plain_drop};

/// The most datagrams in one call.
const BATCH: u64 = 16;
const MAX_DATAGRAM_BYTES: usize = u16::MAX as usize;

pub struct UdpSocket {
    socket: Socket,
    phase: Phase,
    peer: Option<SocketAddr>,
    /// Who has sent to it, if it listens.
    callers: Option<Arc<Mutex<Recent<SocketAddr>>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Unbound,
    Binding,
    Bound,
}

/// Each has the socket as it was when the streams were made.
pub struct Inbound(UdpSocket);
pub struct Outbound(UdpSocket);

type This = Handle<UdpSocket>;

impl UdpSocket {
    fn share(&self) -> Self {
        Self { socket: self.socket.clone(), callers: self.callers.clone(), ..*self }
    }

    fn check_may_send(&self, network: &rules::Network, to: SocketAddr) -> Outcome {
        let has_called =
            self.callers.as_ref().is_some_and(|callers| lock(callers).iter().any(|&one| one == to));
        require(has_called || network.may_connect(to), ErrorCode::AccessDenied)
    }

    fn receive(&self, network: &rules::Network) -> Outcome<Option<IncomingDatagram>> {
        let mut buffer = [MaybeUninit::uninit(); MAX_DATAGRAM_BYTES];
        let ((data, _), _, from) =
            net::recvfrom(self.socket.fd(), &mut buffer, RecvFlags::empty())?;
        let from = SocketAddr::try_from(from.ok_or(Errno::NOTCONN)?)?;
        if let Some(callers) = &self.callers {
            lock(callers).add(from);
        }
        let is_wanted =
            self.peer.is_none_or(|peer| peer == from) && self.check_may_send(network, from).is_ok();
        Ok(is_wanted.then(|| IncomingDatagram { data: data.to_vec(), remote_address: from.into() }))
    }

    fn send(&self, network: &rules::Network, datagram: &OutgoingDatagram) -> Outcome {
        let named =
            datagram.remote_address.map(|address| self.socket.peer_address(address)).transpose()?;
        let to = named.or(self.peer).filter(|&to| self.peer.is_none_or(|peer| peer == to));
        let Some(to) = to else { return fail(ErrorCode::InvalidArgument) };
        self.check_may_send(network, to)?;
        net::sendto(self.socket.fd(), &datagram.data, SendFlags::empty(), &to)?;
        Ok(())
    }
}

/// Does up to `count` transfers. A failure is reported only if it is the first's.
fn each_of_batch<T>(count: u64, mut transfer: impl FnMut(usize) -> Outcome<T>) -> Outcome<Vec<T>> {
    let mut done = Vec::new();
    for index in 0..count.min(BATCH) as usize {
        match transfer(index) {
            Ok(result) => done.push(result),
            Err(SocketFailure::Code(code)) if code == ErrorCode::WouldBlock || index > 0 => break,
            Err(failure) => return Err(failure),
        }
    }
    Ok(done)
}

impl Subject for UdpSocket {
    fn is_ready(&mut self) -> bool {
        true
    }
}

impl Subject for Inbound {
    fn is_ready(&mut self) -> bool {
        events::is_ready(&self.0.socket.resource, PollFlags::IN)
    }
}

impl Subject for Outbound {
    fn is_ready(&mut self) -> bool {
        events::is_ready(&self.0.socket.resource, PollFlags::OUT)
    }
}

impl udp::Host for WasiCtx {}

impl udp_create_socket::Host for WasiCtx {
    fn create_udp_socket(&mut self, family: IpAddressFamily) -> Outcome<This> {
        let socket = self.open_socket(family, SocketType::DGRAM)?;
        Ok(self.p2.table.push(UdpSocket {
            socket,
            phase: Phase::Unbound,
            peer: None,
            callers: None,
        })?)
    }
}

impl HostUdpSocket for WasiCtx {
    common_methods!(UdpSocket);

    fn local_address(&mut self, this: This) -> Outcome<IpSocketAddress> {
        let udp = self.p2.table.get(&this)?;
        require(udp.phase == Phase::Bound, ErrorCode::InvalidState)
            .and_then(|()| udp.socket.local_address())
    }

    fn remote_address(&mut self, this: This) -> Outcome<IpSocketAddress> {
        self.p2.table.get(&this)?.socket.remote_address()
    }

    fn start_bind(&mut self, this: This, _: Handle<Network>, address: IpSocketAddress) -> Outcome {
        let udp = self.p2.table.get_mut(&this)?;
        require(udp.phase != Phase::Binding, ErrorCode::ConcurrencyConflict)?;
        require(udp.phase == Phase::Unbound, ErrorCode::InvalidState)?;
        let address = udp.socket.own_address(address)?;
        require(self.p2.network.may_bind(address), ErrorCode::AccessDenied)?;
        net::bind(udp.socket.fd(), &address)?;
        udp.callers = self.p2.network.may_listen(address).then(|| Arc::new(Recent::new().into()));
        udp.phase = Phase::Binding;
        Ok(())
    }

    fn finish_bind(&mut self, this: This) -> Outcome {
        let udp = self.p2.table.get_mut(&this)?;
        require(udp.phase == Phase::Binding, ErrorCode::NotInProgress)
            .map(|()| udp.phase = Phase::Bound)
    }

    fn stream(
        &mut self,
        this: This,
        peer: Option<IpSocketAddress>,
    ) -> Outcome<(Handle<Inbound>, Handle<Outbound>)> {
        let udp = self.p2.table.get_mut(&this)?;
        require(udp.phase == Phase::Bound, ErrorCode::InvalidState)?;
        let peer = peer.map(|address| udp.socket.peer_address(address)).transpose()?;
        match peer {
            Some(peer) => udp
                .check_may_send(&self.p2.network, peer)
                .map(|()| net::connect(udp.socket.fd(), &peer))??,
            None if udp.peer.is_some() => disconnect(udp.socket.fd())?,
            None => {}
        }
        udp.peer = peer;
        let (inbound, outbound) = (Inbound(udp.share()), Outbound(udp.share()));
        Ok((self.p2.table.push(inbound)?, self.p2.table.push(outbound)?))
    }

    fn unicast_hop_limit(&mut self, this: This) -> Outcome<u8> {
        self.p2.table.get(&this)?.socket.hop_limit()
    }

    fn set_unicast_hop_limit(&mut self, this: This, hops: u8) -> Outcome {
        self.p2.table.get(&this)?.socket.set_hop_limit(hops)
    }
}

/// Linux takes back a port that it picked.
fn disconnect(socket: impl std::os::fd::AsFd + Copy) -> rustix::io::Result<()> {
    let address = || SocketAddr::try_from(net::getsockname(socket)?);
    let port = address()?.port();
    net::connect_unspec(socket)?;
    let after = address()?;
    if after.port() == 0 { net::bind(socket, &SocketAddr::new(after.ip(), port)) } else { Ok(()) }
}

impl HostIncomingDatagramStream for WasiCtx {
    fn subscribe(&mut self, this: Handle<Inbound>) -> Result<Handle<Pollable>> {
        self.p2.subscribe(&this)
    }

    fn receive(&mut self, this: Handle<Inbound>, most: u64) -> Outcome<Vec<IncomingDatagram>> {
        let Inbound(udp) = self.p2.table.get(&this)?;
        Ok(each_of_batch(most, |_| udp.receive(&self.p2.network))?.into_iter().flatten().collect())
    }

    plain_drop!(Inbound);
}

impl HostOutgoingDatagramStream for WasiCtx {
    fn subscribe(&mut self, this: Handle<Outbound>) -> Result<Handle<Pollable>> {
        self.p2.subscribe(&this)
    }

    fn check_send(&mut self, this: Handle<Outbound>) -> Outcome<u64> {
        let outbound = self.p2.table.get_mut(&this)?;
        Ok(if self.p2.events.look(|| outbound.is_ready()) { BATCH } else { 0 })
    }

    fn send(&mut self, this: Handle<Outbound>, datagrams: Vec<OutgoingDatagram>) -> Outcome<u64> {
        let Outbound(udp) = self.p2.table.get(&this)?;
        Ok(each_of_batch(datagrams.len() as u64, |index| {
            udp.send(&self.p2.network, &datagrams[index])
        })?
        .len() as u64)
    }

    plain_drop!(Outbound);
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_socket_that_forgets_its_peer_keeps_its_port() {
        let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let address = socket.local_addr().unwrap();
        socket.connect(address).unwrap();
        super::disconnect(&socket).unwrap();
        assert_eq!((socket.local_addr().unwrap(), socket.peer_addr().is_ok()), (address, false));
    }
}
