//! `wasi:sockets`, and what TCP and UDP share.

pub mod lookup;
pub mod rules;
pub mod tcp;
mod tcp_output;
pub mod udp;

use std::net::{IpAddr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use rustix::fs::FileType;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};

use super::bindings::wasi::sockets::network::{
    ErrorCode, HostNetwork, IpAddress, IpAddressFamily, IpSocketAddress, Ipv4SocketAddress,
    Ipv6SocketAddress, Network,
};
use super::bindings::wasi::sockets::{instance_network, network};
use crate::component::{Resource as Handle, ResourceTableError};
use crate::wasi::WasiCtx;
use crate::wasi::failure::Errno;
use crate::wasi::resource::{Access, Kind, Resource};
use crate::{Error, Result};

pub enum SocketFailure {
    Code(ErrorCode),
    /// The call does not return to the guest.
    Stop(Error),
}

type Outcome<T = ()> = Result<T, SocketFailure>;

fn fail<T>(code: ErrorCode) -> Outcome<T> {
    Err(SocketFailure::Code(code))
}

fn require(condition: bool, otherwise: ErrorCode) -> Outcome {
    if condition { Ok(()) } else { fail(otherwise) }
}

impl TryFrom<SocketFailure> for ErrorCode {
    type Error = Error;

    fn try_from(failure: SocketFailure) -> Result<Self> {
        match failure {
            SocketFailure::Code(code) => Ok(code),
            SocketFailure::Stop(error) => Err(error),
        }
    }
}

impl From<ResourceTableError> for SocketFailure {
    fn from(error: ResourceTableError) -> Self {
        Self::Stop(error.into())
    }
}

impl From<Errno> for SocketFailure {
    fn from(errno: Errno) -> Self {
        use ErrorCode::*;
        Self::Code(match errno {
            Errno::ACCESS | Errno::PERM => AccessDenied,
            Errno::AFNOSUPPORT | Errno::NOPROTOOPT | Errno::OPNOTSUPP | Errno::PROTONOSUPPORT => {
                NotSupported
            }
            Errno::DESTADDRREQ | Errno::INVAL => InvalidArgument,
            Errno::NOBUFS | Errno::NOMEM => OutOfMemory,
            Errno::TIMEDOUT => Timeout,
            Errno::ALREADY => ConcurrencyConflict,
            Errno::AGAIN | Errno::INTR => WouldBlock,
            Errno::ISCONN | Errno::NOTCONN => InvalidState,
            Errno::MFILE | Errno::NFILE => NewSocketLimit,
            Errno::ADDRNOTAVAIL => AddressNotBindable,
            Errno::ADDRINUSE => AddressInUse,
            Errno::HOSTDOWN
            | Errno::HOSTUNREACH
            | Errno::NETDOWN
            | Errno::NETUNREACH
            | Errno::NONET => RemoteUnreachable,
            Errno::CONNREFUSED => ConnectionRefused,
            Errno::CONNRESET => ConnectionReset,
            Errno::CONNABORTED => ConnectionAborted,
            Errno::MSGSIZE => DatagramTooLarge,
            _ => Unknown,
        })
    }
}

impl From<IpSocketAddress> for SocketAddr {
    fn from(address: IpSocketAddress) -> Self {
        match address {
            IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address }) => {
                SocketAddrV4::new(<[u8; 4]>::from(address).into(), port).into()
            }
            IpSocketAddress::Ipv6(Ipv6SocketAddress { port, flow_info, address, scope_id }) => {
                SocketAddrV6::new(<[u16; 8]>::from(address).into(), port, flow_info, scope_id)
                    .into()
            }
        }
    }
}

impl From<SocketAddr> for IpSocketAddress {
    fn from(address: SocketAddr) -> Self {
        match address {
            SocketAddr::V4(v4) => {
                Self::Ipv4(Ipv4SocketAddress { port: v4.port(), address: v4.ip().octets().into() })
            }
            SocketAddr::V6(v6) => Self::Ipv6(Ipv6SocketAddress {
                port: v6.port(),
                flow_info: v6.flowinfo(),
                address: v6.ip().segments().into(),
                scope_id: v6.scope_id(),
            }),
        }
    }
}

impl From<IpAddr> for IpAddress {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(v4) => Self::Ipv4(v4.octets().into()),
            IpAddr::V6(v6) => Self::Ipv6(v6.segments().into()),
        }
    }
}

/// A socket of the host's that never blocks.
#[derive(Clone)]
pub(in crate::wasi) struct Socket {
    pub resource: Arc<Resource>,
    family: IpAddressFamily,
}

const FLAGS: SocketFlags = SocketFlags::NONBLOCK.union(SocketFlags::CLOEXEC);

impl Socket {
    pub fn open(family: IpAddressFamily, ty: SocketType) -> Result<Self, Errno> {
        let is_v6 = family == IpAddressFamily::Ipv6;
        let fd = net::socket_with(
            if is_v6 { AddressFamily::INET6 } else { AddressFamily::INET },
            ty,
            FLAGS,
            None,
        )?;
        if is_v6 {
            sockopt::set_ipv6_v6only(&fd, true)?;
        }
        Ok(Self::of(fd, family))
    }

    pub fn of(fd: OwnedFd, family: IpAddressFamily) -> Self {
        Self {
            resource: Resource::new(Kind::File(fd), FileType::Socket, Access::ReadWrite).into(),
            family,
        }
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.resource.host_fd().expect("a socket has one")
    }

    /// Checks that an address is of this socket's family, and does not hide one of the other.
    fn own_address(&self, address: IpSocketAddress) -> Outcome<SocketAddr> {
        let address = SocketAddr::from(address);
        let fits = family_of(address) == self.family && address.ip() == address.ip().to_canonical();
        require(fits, ErrorCode::InvalidArgument).map(|()| address)
    }

    fn peer_address(&self, address: IpSocketAddress) -> Outcome<SocketAddr> {
        let address = self.own_address(address)?;
        require(!address.ip().is_unspecified() && address.port() != 0, ErrorCode::InvalidArgument)
            .map(|()| address)
    }

    fn local_address(&self) -> Outcome<IpSocketAddress> {
        Ok(SocketAddr::try_from(net::getsockname(self.fd())?)?.into())
    }

    fn remote_address(&self) -> Outcome<IpSocketAddress> {
        Ok(SocketAddr::try_from(net::getpeername(self.fd())?.ok_or(Errno::NOTCONN)?)?.into())
    }

    fn hop_limit(&self) -> Outcome<u8> {
        Ok(match self.family {
            IpAddressFamily::Ipv4 => sockopt::ip_ttl(self.fd())? as u8,
            IpAddressFamily::Ipv6 => sockopt::ipv6_unicast_hops(self.fd())?,
        })
    }

    fn set_hop_limit(&self, hops: u8) -> Outcome {
        let hops = within(hops, 255)?;
        Ok(match self.family {
            IpAddressFamily::Ipv4 => sockopt::set_ip_ttl(self.fd(), hops),
            IpAddressFamily::Ipv6 => sockopt::set_ipv6_unicast_hops(self.fd(), Some(hops as u8)),
        }?)
    }
}

pub(in crate::wasi) fn family_of(address: SocketAddr) -> IpAddressFamily {
    if address.is_ipv4() { IpAddressFamily::Ipv4 } else { IpAddressFamily::Ipv6 }
}

/// No option may be zero, and a larger one than Linux takes counts as its largest.
fn within(value: impl Into<u64>, largest: u32) -> Outcome<u32> {
    let value = value.into();
    require(value != 0, ErrorCode::InvalidArgument).map(|()| value.min(largest.into()) as u32)
}

/// The methods that both kinds of socket have. Linux doubles a buffer's size when it is set.
macro_rules! common_methods {
    ($ty:ty) => {
        fn subscribe(&mut self, this: Handle<$ty>) -> Result<Handle<Pollable>> {
            self.p2.subscribe(&this)
        }

        fn address_family(&mut self, this: Handle<$ty>) -> Result<IpAddressFamily> {
            Ok(self.p2.table.get(&this)?.socket.family)
        }

        fn receive_buffer_size(&mut self, this: Handle<$ty>) -> Outcome<u64> {
            Ok(sockopt::socket_recv_buffer_size(self.p2.table.get(&this)?.socket.fd())? as u64 / 2)
        }

        fn set_receive_buffer_size(&mut self, this: Handle<$ty>, bytes: u64) -> Outcome {
            let bytes = within(bytes, i32::MAX as u32)? as usize;
            Ok(sockopt::set_socket_recv_buffer_size(self.p2.table.get(&this)?.socket.fd(), bytes)?)
        }

        fn send_buffer_size(&mut self, this: Handle<$ty>) -> Outcome<u64> {
            Ok(sockopt::socket_send_buffer_size(self.p2.table.get(&this)?.socket.fd())? as u64 / 2)
        }

        fn set_send_buffer_size(&mut self, this: Handle<$ty>, bytes: u64) -> Outcome {
            let bytes = within(bytes, i32::MAX as u32)? as usize;
            Ok(sockopt::set_socket_send_buffer_size(self.p2.table.get(&this)?.socket.fd(), bytes)?)
        }

        plain_drop!($ty);
    };
}
use common_methods;

impl WasiCtx {
    fn open_socket(&self, family: IpAddressFamily, ty: SocketType) -> Outcome<Socket> {
        require(!self.p2.network.is_closed(), ErrorCode::AccessDenied)?;
        Ok(Socket::open(family, ty)?)
    }
}

/// There is one network, so it needs no place in the table.
impl instance_network::Host for WasiCtx {
    fn instance_network(&mut self) -> Result<Handle<Network>> {
        Ok(Handle::new_own(0))
    }
}

impl network::Host for WasiCtx {}

impl HostNetwork for WasiCtx {
    fn drop(&mut self, _: Handle<Network>) -> Result<()> {
        Ok(())
    }
}
