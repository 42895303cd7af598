//! A connection as hyper wants one, plain or with TLS.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};

use hyper::rt::ReadBufCursor;
use rustix::event::PollFlags;
use rustix::net::{self, SendAncillaryBuffer, SendFlags};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::wasi::failure::Errno;
use crate::wasi::p2::events;
use crate::wasi::p2::sockets::Socket;

/// One record of TLS.
const READ_BYTES: usize = 16 << 10;

/// Notes what it waits for whenever it would block.
struct Plain(Socket);

impl Plain {
    fn noting(&self, events: PollFlags, transfer: Result<usize, Errno>) -> io::Result<usize> {
        if transfer == Err(Errno::AGAIN) {
            events::await_descriptor(&self.0.resource, events);
        }
        Ok(transfer?)
    }
}

impl Read for Plain {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.noting(PollFlags::IN, rustix::io::read(self.0.fd(), buffer))
    }
}

impl Write for Plain {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        let sent = net::sendmsg(
            self.0.fd(),
            pieces,
            &mut SendAncillaryBuffer::default(),
            SendFlags::NOSIGNAL,
        );
        self.noting(PollFlags::OUT, sent)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

trait Stream: Read + Write + Send {}

impl<S: Read + Write + Send> Stream for S {}

pub struct Transport(Box<dyn Stream>);

impl Transport {
    pub(super) fn plain(socket: Socket) -> Self {
        // A head and a body that are flushed apart must not wait for each other's acknowledgement.
        _ = net::sockopt::set_tcp_nodelay(socket.fd(), true);
        Self(Box::new(Plain(socket)))
    }

    /// Starts TLS, as the client of `host`.
    pub fn secure(self, host: ServerName<'static>) -> Result<Self, rustls::Error> {
        static CONFIG: LazyLock<Result<Arc<ClientConfig>, rustls::Error>> = LazyLock::new(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            #[allow(
                deprecated,
                reason = "it has no post-quantum key exchange, but is far smaller to build"
            )]
            let builder = ClientConfig::builder_with_provider(
                rustls::crypto::ring::default_provider().into(),
            );
            Ok(builder
                .with_safe_default_protocol_versions()?
                .with_root_certificates(roots)
                .with_no_client_auth()
                .into())
        });
        Ok(Self(Box::new(StreamOwned::new(ClientConnection::new(CONFIG.clone()?, host)?, self.0))))
    }
}

fn unless_blocked<T>(result: io::Result<T>) -> Poll<io::Result<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Poll::Pending,
        result => Poll::Ready(result),
    }
}

impl hyper::rt::Read for Transport {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        mut room: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let buffer = &mut [0; READ_BYTES][..room.remaining().min(READ_BYTES)];
        unless_blocked(self.0.read(buffer).map(|count| room.put_slice(&buffer[..count])))
    }
}

impl hyper::rt::Write for Transport {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match self.0.write(bytes) {
            // The buffer of TLS is full, and the socket has said that it would block.
            Ok(0) if !bytes.is_empty() => Poll::Pending,
            written => unless_blocked(written),
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        unless_blocked(self.0.flush())
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
