//! A guest's own requests. Each has a connection, and a task that runs it.

use std::error::Error as _;
use std::future::poll_fn;
use std::io;
use std::iter::successors;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::Poll;
use std::time::Duration;

use hyper::header::{HOST, HeaderValue};
use hyper::http::uri::Scheme;
use rustix::event::PollFlags;
use rustix::net::{self, SocketType, sockopt};
use rustls::pki_types::ServerName;

use super::bindings::wasi::http::outgoing_handler;
use super::fields::{self, Fields};
use super::incoming_body::IncomingBody;
use super::messages::{IncomingResponse, OutgoingRequest, Target};
use super::outgoing_body::BodyReader;
use super::transport::Transport;
use super::types::{DnsFailure, ErrorCode, HostFutureIncomingResponse, HostRequestOptions};
use crate::Result;
use crate::component::Resource as Handle;
use crate::wasi::failure::Errno;
use crate::wasi::p2::bindings::wasi::sockets::network::ErrorCode as SocketError;
use crate::wasi::p2::poll::{Pollable, Subject};
use crate::wasi::p2::sockets::lookup::Lookup;
use crate::wasi::p2::sockets::rules::{Network, host_name};
use crate::wasi::p2::sockets::{Socket, family_of};
use crate::wasi::p2::{events, plain_drop};
use crate::wasi::{WasiCtx, lock};

/// The most that one guest has in progress.
const MAX_REQUESTS: usize = 256;

/// In nanoseconds. With none, the guest waits until it is interrupted.
#[derive(Clone, Copy, Default)]
pub struct Timeouts {
    connect: Option<u64>,
    first_byte: Option<u64>,
    between_bytes: Option<u64>,
}

type Outcome<T> = Result<T, ErrorCode>;
type Slot = Mutex<Option<Outcome<IncomingResponse>>>;

/// `None` once the guest has had the response.
pub struct FutureResponse(Option<Arc<Slot>>);

struct Destination {
    addresses: Lookup,
    port: u16,
    tls_name: Option<ServerName<'static>>,
}

impl Destination {
    fn allowed(network: &Network, target: &Target) -> Outcome<Self> {
        let is_secure = match target.scheme.as_ref().unwrap_or(&Scheme::HTTPS).as_str() {
            "http" => false,
            "https" => true,
            _ => return Err(ErrorCode::HttpProtocolError),
        };
        let authority =
            target.authority.as_ref().filter(|authority| !authority.as_str().contains('@'));
        let (authority, invalid) =
            (authority.ok_or(ErrorCode::HttpRequestUriInvalid)?, ErrorCode::HttpRequestUriInvalid);
        let port = match &authority.as_str()[authority.host().len()..] {
            "" | ":" => {
                if is_secure {
                    443
                } else {
                    80
                }
            }
            _ => authority.port_u16().ok_or(invalid.clone())?,
        };
        let host = authority.host().trim_start_matches('[').trim_end_matches(']');
        let is_allowed = match host.parse() {
            Ok(address) => network.may_connect(SocketAddr::new(address, port)),
            Err(_) => network
                .ports_of(&host_name(host).ok_or(invalid.clone())?)
                .any(|ports| ports.contains(&port)),
        };
        if !is_allowed {
            return Err(ErrorCode::HttpRequestDenied);
        }
        let tls_name = is_secure
            .then(|| ServerName::try_from(host.to_owned()))
            .transpose()
            .or(Err(invalid))?;
        Ok(Self { addresses: Lookup::start(network, host).map_err(unresolved)?, port, tls_name })
    }

    /// Tries each address in turn.
    async fn connect(mut self) -> Outcome<Transport> {
        until(|| self.addresses.is_ready()).await;
        let mut failure = ErrorCode::DestinationNotFound;
        while let Some(address) = self.addresses.next_address().map_err(unresolved)? {
            match (connect_to(SocketAddr::new(address, self.port)).await, self.tls_name.clone()) {
                (Ok(plain), Some(name)) => {
                    return plain.secure(name).or(Err(ErrorCode::ConfigurationError));
                }
                (Ok(plain), None) => return Ok(plain),
                (Err(errno), _) => failure = code_of(errno),
            }
        }
        Err(failure)
    }
}

async fn until(mut is_ready: impl FnMut() -> bool) {
    poll_fn(|_| if is_ready() { Poll::Ready(()) } else { Poll::Pending }).await;
}

async fn connect_to(address: SocketAddr) -> Result<Transport, Errno> {
    let socket = Socket::open(family_of(address), SocketType::STREAM)?;
    match net::connect(socket.fd(), &address) {
        Err(Errno::INPROGRESS) => {
            until(|| events::is_ready(&socket.resource, PollFlags::OUT)).await
        }
        outcome => outcome?,
    }
    sockopt::socket_error(socket.fd())??;
    Ok(Transport::plain(socket))
}

fn unresolved(cause: SocketError) -> ErrorCode {
    ErrorCode::DnsError(DnsFailure { rcode: Some(cause.to_string()), info_code: None })
}

fn code_of(errno: Errno) -> ErrorCode {
    match errno {
        Errno::CONNREFUSED => ErrorCode::ConnectionRefused,
        Errno::TIMEDOUT => ErrorCode::ConnectionTimeout,
        Errno::CONNABORTED | Errno::CONNRESET | Errno::PIPE => ErrorCode::ConnectionTerminated,
        Errno::HOSTUNREACH | Errno::NETUNREACH => ErrorCode::DestinationIpUnroutable,
        Errno::MFILE | Errno::NFILE => ErrorCode::ConnectionLimitReached,
        _ => ErrorCode::InternalError(Some(errno.to_string())),
    }
}

pub fn error_code(error: &hyper::Error) -> ErrorCode {
    // A connection that fails before it has taken its request wraps the cause once more.
    let cause = successors(error.source(), |&cause| cause.source())
        .find_map(|cause| cause.downcast_ref::<io::Error>());
    match cause.and_then(|cause| cause.get_ref()?.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => ErrorCode::TlsCertificateError,
        Some(_) => ErrorCode::TlsProtocolError,
        None if let Some(errno) = cause.and_then(Errno::from_io_error) => code_of(errno),
        None if error.is_incomplete_message() => ErrorCode::HttpResponseIncomplete,
        None => ErrorCode::HttpProtocolError,
    }
}

/// Runs `work` unless it takes too long, or the guest drops the future that it is for.
async fn within<T>(
    slot: &Weak<Slot>,
    nanoseconds: Option<u64>,
    late: ErrorCode,
    work: impl Future<Output = Outcome<T>>,
) -> Outcome<T> {
    let (deadline, mut work) =
        (nanoseconds.map(Duration::from_nanos).and_then(events::after), pin!(work));
    poll_fn(|cx| match work.as_mut().poll(cx) {
        Poll::Pending if slot.strong_count() == 0 || events::has_passed(deadline) => {
            Poll::Ready(Err(late.clone()))
        }
        progress => progress,
    })
    .await
}

async fn exchange(
    destination: Destination,
    request: hyper::Request<BodyReader>,
    timeouts: Timeouts,
    slot: Weak<Slot>,
) {
    let mut rest = None;
    let response = async {
        let transport =
            within(&slot, timeouts.connect, ErrorCode::ConnectionTimeout, destination.connect())
                .await?;
        let handshake = hyper::client::conn::http1::Builder::new()
            .max_buf_size(fields::MAX_BYTES)
            .handshake(transport);
        let (mut sender, connection) = handshake.await.map_err(|error| error_code(&error))?;
        let mut response = pin!(sender.send_request(request));
        rest = Some(Box::pin(connection));
        let mut cause = None;
        let both = poll_fn(|cx| {
            if let Some(Poll::Ready(end)) =
                rest.as_mut().map(|connection| connection.as_mut().poll(cx))
            {
                (rest, cause) = (None, end.err());
            }
            // If the connection fails before it has taken the request, only it can say why.
            response.as_mut().poll(cx).map_err(|error| error_code(cause.as_ref().unwrap_or(&error)))
        });
        let (head, body) =
            within(&slot, timeouts.first_byte, ErrorCode::ConnectionReadTimeout, both)
                .await?
                .into_parts();
        let body = IncomingBody::new(body, None, timeouts.between_bytes.map(Duration::from_nanos));
        Ok(IncomingResponse {
            status: head.status,
            headers: Fields::received(&head.headers),
            body: Some(body),
        })
    };
    let response = response.await;
    let rest = rest.filter(|_| response.is_ok());
    if let Some(slot) = slot.upgrade() {
        *lock(&slot) = Some(response);
    }
    if let Some(connection) = rest {
        _ = connection.await;
    }
}

fn to_hyper(
    OutgoingRequest { target, headers, body }: OutgoingRequest,
) -> Outcome<hyper::Request<BodyReader>> {
    let mut request = hyper::Request::new(body);
    headers.content_length().or(Err(ErrorCode::HttpRequestLengthRequired))?;
    let host =
        target.authority.and_then(|authority| HeaderValue::from_str(authority.as_str()).ok());
    request.headers_mut().extend(host.map(|host| (HOST, host)));
    request.headers_mut().extend(headers.into_map());
    (*request.method_mut(), *request.uri_mut()) =
        (target.method, target.path.map(Into::into).unwrap_or_default());
    Ok(request)
}

impl outgoing_handler::Host for WasiCtx {
    fn handle(
        &mut self,
        request: Handle<OutgoingRequest>,
        options: Option<Handle<Timeouts>>,
    ) -> Result<Outcome<Handle<FutureResponse>>> {
        let request = self.p2.table.delete(request)?;
        let timeouts =
            options.map(|options| self.p2.table.delete(options)).transpose()?.unwrap_or_default();
        if self.p2.events.tasks.len() >= MAX_REQUESTS {
            return Ok(Err(ErrorCode::ConnectionLimitReached));
        }
        let prepared = Destination::allowed(&self.p2.network, &request.target)
            .and_then(|to| Ok((to, to_hyper(request)?)));
        let ((destination, request), slot) = match prepared {
            Ok(prepared) => (prepared, Arc::default()),
            Err(code) => return Ok(Err(code)),
        };
        self.p2.events.tasks.push(Box::pin(exchange(
            destination,
            request,
            timeouts,
            Arc::downgrade(&slot),
        )));
        self.p2.events.look(|| Ok(Ok(self.p2.table.push(FutureResponse(Some(slot)))?)))
    }
}

impl Subject for FutureResponse {
    fn is_ready(&mut self) -> bool {
        self.0.as_ref().is_none_or(|slot| lock(slot).is_some())
    }
}

impl HostFutureIncomingResponse for WasiCtx {
    fn subscribe(&mut self, this: Handle<FutureResponse>) -> Result<Handle<Pollable>> {
        self.p2.subscribe(&this)
    }

    fn get(
        &mut self,
        this: Handle<FutureResponse>,
    ) -> Result<Option<Result<Outcome<Handle<IncomingResponse>>, ()>>> {
        let future = self.p2.table.get_mut(&this)?;
        if !self.p2.events.look(|| future.is_ready()) {
            return Ok(None);
        }
        Ok(Some(match future.0.take().and_then(|slot| lock(&slot).take()) {
            Some(Ok(response)) => Ok(Ok(self.p2.table.push(response)?)),
            Some(Err(code)) => Ok(Err(code)),
            None => Err(()),
        }))
    }

    plain_drop!(FutureResponse);
}

macro_rules! timeouts {
    ($($field:ident: $get:ident, $set:ident;)*) => {$(
        fn $get(&mut self, this: Handle<Timeouts>) -> Result<Option<u64>> {
            Ok(self.p2.table.get(&this)?.$field)
        }

        fn $set(&mut self, this: Handle<Timeouts>, nanoseconds: Option<u64>) -> Result<Result<(), ()>> {
            self.p2.table.get_mut(&this)?.$field = nanoseconds;
            Ok(Ok(()))
        }
    )*};
}

impl HostRequestOptions for WasiCtx {
    fn new(&mut self) -> Result<Handle<Timeouts>> {
        Ok(self.p2.table.push(Timeouts::default())?)
    }

    timeouts! {
        connect: connect_timeout, set_connect_timeout;
        first_byte: first_byte_timeout, set_first_byte_timeout;
        between_bytes: between_bytes_timeout, set_between_bytes_timeout;
    }

    plain_drop!(Timeouts);
}
