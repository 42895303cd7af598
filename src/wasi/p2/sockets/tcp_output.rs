//! The sending half of a connection. What the kernel does not take at once, a task sends later.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::net::{self, SendFlags, Shutdown};

use super::Socket;
use crate::wasi::failure::{Errno, Failure};
use crate::wasi::lock;
use crate::wasi::p2::events::{self, Events};
use crate::wasi::p2::streams::{Flow, PIECE_BYTES, Sink, StreamEnd};

#[derive(Clone)]
pub(super) struct Output(Arc<Mutex<Outbox>>);

struct Outbox {
    socket: Socket,
    unsent: Vec<u8>,
    failure: Option<Errno>,
    is_shut: bool,
}

impl Output {
    pub fn new(socket: Socket) -> Self {
        Self(Arc::new(Mutex::new(Outbox {
            socket,
            unsent: Vec::new(),
            failure: None,
            is_shut: false,
        })))
    }

    /// The peer sees the end after all that was written.
    pub fn shut(&self) {
        let mut outbox = lock(&self.0);
        outbox.is_shut = true;
        // Otherwise the task that has the rest does it.
        if outbox.unsent.is_empty() {
            _ = outbox.send();
        }
    }
}

impl Outbox {
    fn send(&mut self) -> Poll<()> {
        while !self.unsent.is_empty() {
            match net::send(self.socket.fd(), &self.unsent, SendFlags::NOSIGNAL) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                Err(Errno::AGAIN | Errno::INTR) => {
                    events::await_descriptor(&self.socket.resource, PollFlags::OUT);
                    return Poll::Pending;
                }
                Err(errno) => (self.failure, self.unsent) = (Some(errno), Vec::new()),
            }
        }
        if self.is_shut {
            // It fails only if the connection has ended already.
            _ = net::shutdown(self.socket.fd(), Shutdown::Write);
        }
        Poll::Ready(())
    }
}

/// The peer must not take a part for the whole.
impl Drop for Outbox {
    fn drop(&mut self) {
        if !self.unsent.is_empty() {
            _ = net::sockopt::set_socket_linger(self.socket.fd(), Some(Duration::ZERO));
        }
    }
}

impl Sink for Output {
    fn room(&mut self) -> Flow<usize> {
        let outbox = lock(&self.0);
        match outbox.failure {
            Some(errno) if errno != Errno::PIPE => Err(Failure::Errno(errno).into()),
            failure if failure.is_some() || outbox.is_shut => Err(StreamEnd::Closed),
            _ => Ok(if outbox.unsent.is_empty() { PIECE_BYTES } else { 0 }),
        }
    }

    fn write(&mut self, events: &mut Events, bytes: Vec<u8>) -> Flow {
        if bytes.is_empty() {
            return Ok(());
        }
        lock(&self.0).unsent = bytes;
        if events.look(|| lock(&self.0).send()).is_pending() {
            let outbox = Arc::clone(&self.0);
            events.sends.push(Box::pin(poll_fn(move |_| lock(&outbox).send())));
        }
        self.room().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Read};
    use std::net::{TcpListener, TcpStream};

    use super::*;

    /// Writes until bytes are left over. Gives the peer and the count.
    fn overfill(events: &mut Events) -> (TcpStream, usize) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let ours = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        ours.set_nonblocking(true).unwrap();
        let (mut output, mut written) =
            (Output::new(Socket::of(ours.into(), super::super::IpAddressFamily::Ipv4)), 0);
        while let Ok(room @ 1..) = output.room() {
            assert!(output.write(events, vec![0; room]).is_ok());
            written += room;
        }
        output.shut();
        (listener.accept().unwrap().0, written)
    }

    #[test]
    fn unsent_bytes_arrive_or_the_peer_is_told() {
        let mut events = Events::default();
        let (mut peer, written) = overfill(&mut events);
        let reader = std::thread::spawn(move || peer.read_to_end(&mut Vec::new()).unwrap());
        assert!(events.finish_sending(None));
        assert_eq!(reader.join().unwrap(), written);

        let (mut peer, _) = overfill(&mut events);
        drop(events);
        assert_eq!(
            peer.read_to_end(&mut Vec::new()).unwrap_err().kind(),
            io::ErrorKind::ConnectionReset
        );
    }
}
