//! Streams that can only be used by blocking: a host's `Read` or `Write`, and a terminal's screen.
//!
//! Each is used on a thread of its own, so a guest that waits for one can still be interrupted.

use std::io::{self, BufRead, Cursor, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, process, thread};

use super::failure::{Errno, Outcome, fail};
use super::lock;
use super::wait::{SLICE, Waiter};

/// The most that is read ahead of the guest, or left to be written after an interrupt.
const PARCEL_BYTES: usize = 64 << 10;

type Job = Box<dyn FnOnce() + Send>;

/// A stream, and the thread that uses it. The thread starts on first use and ends with the relay.
struct Relay<S: ?Sized> {
    stream: Arc<Mutex<S>>,
    /// With the process that has the thread, since `fork` does not copy it.
    jobs: Mutex<Option<(u32, Sender<Job>)>>,
}

impl<S: ?Sized + Send + 'static> Relay<S> {
    /// Has the thread do `job` after those before it. If the job panics, no result comes.
    fn start<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut S) -> T + Send + 'static,
    ) -> io::Result<Receiver<T>> {
        let (reply, result) = mpsc::sync_channel(1);
        let stream = Arc::clone(&self.stream);
        let mut job: Job = Box::new(move || {
            let result = job(&mut lock(&stream));
            // First, so that the stream is dropped by the time that its last context is.
            drop(stream);
            // The guest may have been interrupted, and be gone.
            let _ = reply.send(result);
        });
        let mut jobs = lock(&self.jobs);
        loop {
            if let Some((_, jobs)) = jobs.as_ref().filter(|(owner, _)| *owner == process::id()) {
                match jobs.send(job) {
                    Ok(()) => return Ok(result),
                    Err(unsent) => job = unsent.0,
                }
            }
            let (sender, queue) = mpsc::channel::<Job>();
            let serve = move || queue.into_iter().for_each(|job| job());
            thread::Builder::new().name("wasi-stream".into()).spawn(serve)?;
            *jobs = Some((process::id(), sender));
        }
    }
}

/// The result of a job, unless it takes longer than `patience`.
fn collect<T>(job: &Receiver<io::Result<T>>, patience: Duration) -> Option<io::Result<T>> {
    match job.recv_timeout(patience) {
        Ok(result) => Some(result),
        Err(RecvTimeoutError::Timeout) => None,
        Err(RecvTimeoutError::Disconnected) => Some(Err(Errno::IO.into())),
    }
}

pub(super) struct Writer(Relay<dyn Write + Send>);

impl Writer {
    pub fn new(stream: impl Write + Send + 'static) -> Self {
        Self(Relay { stream: Arc::new(Mutex::new(stream)), jobs: Mutex::default() })
    }

    /// Writes and flushes some of `buffers`.
    pub fn write(&self, waiter: &Waiter, buffers: &[IoSlice<'_>]) -> Outcome<usize> {
        let mut parcel = Vec::new();
        for buffer in buffers {
            parcel.extend_from_slice(&buffer[..buffer.len().min(PARCEL_BYTES - parcel.len())]);
        }
        // A parcel that is still in the queue when its guest is interrupted goes no further.
        let parcel = Arc::new(parcel);
        let queued = Arc::downgrade(&parcel);
        let job = self.0.start(move |stream| {
            let Some(parcel) = queued.upgrade() else { return Ok(0) };
            let written = until_uninterrupted(|| stream.write(&parcel))?;
            stream.flush().map(|()| written)
        })?;
        loop {
            match collect(&job, SLICE) {
                Some(Ok(0)) => return fail(Errno::NOSPC),
                Some(written) => return Ok(written?.min(parcel.len())),
                None => waiter.check()?,
            }
        }
    }
}

pub(super) struct Reader {
    relay: Relay<dyn Read + Send>,
    inbox: Mutex<Inbox>,
}

/// A read outlasts an interrupt, so that its bytes are there for the guest's next call.
#[derive(Default)]
struct Inbox {
    awaited: Option<Receiver<io::Result<Vec<u8>>>>,
    /// With no bytes, it is the end of the input.
    arrived: Option<io::Result<Cursor<Vec<u8>>>>,
}

impl Reader {
    pub fn new(stream: impl Read + Send + 'static) -> Self {
        let relay: Relay<dyn Read + Send> =
            Relay { stream: Arc::new(Mutex::new(stream)), jobs: Mutex::default() };
        Self { relay, inbox: Mutex::default() }
    }

    pub fn read(
        &self,
        waiter: &Waiter,
        buffers: &mut [IoSliceMut<'_>],
        blocking: bool,
    ) -> Outcome<usize> {
        loop {
            // A thread that waits for bytes takes the lock again at once. Blocking on it could last for
            // ever, with no look at this thread's interrupt.
            let Ok(mut inbox) = self.inbox.try_lock() else {
                if blocking { waiter.pause() } else { fail(Errno::AGAIN) }?;
                continue;
            };
            self.fetch(&mut inbox, if blocking { SLICE } else { Duration::ZERO });
            if let Some(parcel) = inbox.arrived.take() {
                let mut parcel = parcel?;
                let read = parcel.read_vectored(buffers)?;
                if !parcel.fill_buf()?.is_empty() {
                    inbox.arrived = Some(Ok(parcel));
                }
                return Ok(read);
            }
            drop(inbox);
            if !blocking {
                return fail(Errno::AGAIN);
            }
            waiter.check()?;
        }
    }

    /// How many bytes a read would give, unless it would have to wait.
    pub fn available(&self) -> Option<u64> {
        // Whoever has the lock is waiting for bytes, or taking them.
        let mut inbox = self.inbox.try_lock().ok()?;
        self.fetch(&mut inbox, Duration::ZERO);
        Some(inbox.arrived.as_ref()?.as_ref().map_or(0, unread_bytes))
    }

    fn fetch(&self, inbox: &mut Inbox, patience: Duration) {
        if inbox.arrived.is_some() {
            return;
        }
        let job = inbox.awaited.take().map_or_else(|| self.relay.start(read_parcel), Ok);
        match job.map(|job| (collect(&job, patience), job)) {
            Ok((None, job)) => inbox.awaited = Some(job),
            Ok((Some(parcel), _)) => inbox.arrived = Some(parcel.map(Cursor::new)),
            Err(error) => inbox.arrived = Some(Err(error)),
        }
    }
}

pub(super) fn unread_bytes(bytes: &Cursor<Vec<u8>>) -> u64 {
    bytes.get_ref().len() as u64 - bytes.position()
}

fn read_parcel(stream: &mut (dyn Read + Send + 'static)) -> io::Result<Vec<u8>> {
    let mut parcel = vec![0; PARCEL_BYTES];
    let read = until_uninterrupted(|| stream.read(&mut parcel))?;
    parcel.truncate(read);
    Ok(parcel)
}

fn until_uninterrupted<T>(mut transfer: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match transfer() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").finish_non_exhaustive()
    }
}
