//! Accepts connections, gives each a thread, and interrupts the guests whose time is up.

use std::io::{self, PipeWriter};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::fs::FileType;

use super::connection::{self, Request, Terms, Watch};
use crate::wasi::lock;
use crate::wasi::p2::sockets::{Socket, family_of};
use crate::wasi::resource::{Access, Kind, Resource};
use crate::wasi::wait::{SLICE, poll_once};

/// An HTTP/1.1 server that gives each request to a component.
///
/// ```no_run
/// use updraft::component::{Component, Linker};
/// use updraft::wasi::{WasiCtxBuilder, http, p2};
/// use updraft::{Config, Engine, Store};
///
/// let engine = Engine::new(Config::new().interruptible(true))?;
/// let mut linker = Linker::new(&engine);
/// p2::add_to_linker(&mut linker, |ctx| ctx)?;
/// http::add_to_linker(&mut linker, |ctx| ctx)?;
/// let component = linker.instantiate_pre(&Component::from_file(&engine, "app.wasm")?)?;
/// http::Server::new(std::net::TcpListener::bind("127.0.0.1:8080")?)?.run(|request| {
///     let store = Store::new(&engine, WasiCtxBuilder::new().build());
///     if let Err(error) = request.handle(store, &component, |ctx| ctx) {
///         eprintln!("{error}");
///     }
/// });
/// # Ok::<(), updraft::Error>(())
/// ```
pub struct Server {
    listener: TcpListener,
    terms: Terms,
    stopper: Stopper,
    max_connections: usize,
    stack_bytes: usize,
}

/// Ends [`Server::run`], from any thread.
#[derive(Clone, Debug)]
pub struct Stopper {
    is_stopping: Arc<AtomicBool>,
    signal: Arc<Mutex<Option<PipeWriter>>>,
}

impl Stopper {
    /// The server accepts no more, and returns when it has answered the requests in progress.
    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Release);
        lock(&self.signal).take();
    }
}

impl Server {
    /// A server with the default limits.
    pub fn new(listener: TcpListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let (signal, stopper) = io::pipe()?;
        let terms = Terms {
            max_body_bytes: 64 << 20,
            timeout: Some(Duration::from_secs(30)),
            is_stopping: Arc::default(),
            stop_signal: Resource::new(Kind::File(signal.into()), FileType::Fifo, Access::ReadOnly)
                .into(),
        };
        let stopper = Stopper {
            is_stopping: Arc::clone(&terms.is_stopping),
            signal: Arc::new(Mutex::new(Some(stopper))),
        };
        Ok(Self { listener, terms, stopper, max_connections: 256, stack_bytes: 8 << 20 })
    }

    /// Sets how long a guest has for a request. The default is 30 seconds. It stops one that computes
    /// only if the engine is [interruptible](crate::Config::interruptible).
    pub fn timeout(mut self, timeout: Option<Duration>) -> Self {
        self.terms.timeout = timeout;
        self
    }

    /// Sets how long a request's body may be. The default is 64 MiB.
    pub fn max_body_bytes(mut self, bytes: u64) -> Self {
        self.terms.max_body_bytes = bytes;
        self
    }

    /// Sets how many connections are open at once, and so how many instances. Others wait in the
    /// listener's queue. The default is 256.
    pub fn max_connections(self, count: usize) -> Self {
        Self { max_connections: count.max(1), ..self }
    }

    /// Sets the stack of each connection's thread. The default is 8 MiB.
    pub fn stack_size(self, stack_bytes: usize) -> Self {
        Self { stack_bytes, ..self }
    }

    /// What can end [`Self::run`].
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Calls `handler` with each request, on its connection's thread, until it is stopped.
    pub fn run(self, handler: impl Fn(Request<'_>) + Sync) {
        let (terms, mut listener) = (Arc::new(self.terms), Some(self.listener));
        let mut watches: Vec<Weak<Watch>> = Vec::new();
        thread::scope(|scope| {
            loop {
                watches.retain(|watch| watch.strong_count() > 0);
                let patience = interrupt_the_late(&watches).into_iter().chain(terms.timeout).min();
                let Some(open) = listener.as_ref() else {
                    if watches.is_empty() {
                        return;
                    }
                    thread::sleep(SLICE);
                    continue;
                };
                let has_room = watches.len() < self.max_connections;
                let signal = terms.stop_signal.host_fd().expect("a pipe has one");
                let mut fds = [
                    PollFd::from_borrowed_fd(signal, PollFlags::IN),
                    PollFd::new(open, PollFlags::IN),
                ];
                let (watched, patience) = if has_room { (2, patience) } else { (1, Some(SLICE)) };
                if poll_once(&mut fds[..watched], patience).is_err() {
                    thread::sleep(SLICE);
                } else if !fds[0].revents().is_empty() {
                    listener = None;
                } else if !fds[1].revents().is_empty() {
                    let (watch, terms, handler) = (Arc::new(Watch::default()), &terms, &handler);
                    watches.push(Arc::downgrade(&watch));
                    let spawned = open.accept().and_then(|(stream, peer)| {
                        stream.set_nonblocking(true)?;
                        let socket = Socket::of(stream.into(), family_of(peer));
                        let thread = thread::Builder::new()
                            .name("wasi-http".into())
                            .stack_size(self.stack_bytes);
                        thread.spawn_scoped(scope, move || {
                            connection::serve(socket, terms, &watch, handler)
                        })
                    });
                    // The process is out of descriptors or threads, until some connection ends.
                    if spawned.is_err() {
                        thread::sleep(SLICE);
                    }
                }
            }
        });
    }
}

/// Gives the time until the next deadline.
fn interrupt_the_late(watches: &[Weak<Watch>]) -> Option<Duration> {
    let now = Instant::now();
    let time_left = |watch: Arc<Watch>| {
        let mut guest = lock(&watch);
        if let Some((_, late)) = guest.take_if(|(deadline, _)| *deadline <= now) {
            late.interrupt();
        }
        Some(guest.as_ref()?.0 - now)
    };
    watches.iter().filter_map(Weak::upgrade).filter_map(time_left).min()
}
