//! `wasi:io/streams`, over a [`Source`] or a [`Sink`] that never waits.

use std::io::IoSliceMut;
use std::sync::Arc;

use rustix::event::PollFlags;

use super::bindings::wasi::io::error::{self, HostError};
use super::bindings::wasi::io::streams::{self, HostInputStream, HostOutputStream, StreamError};
use super::events::{self, Events};
use super::plain_drop;
use super::poll::{Pollable, Subject};
use crate::component::Resource as Handle;
use crate::wasi::WasiCtx;
use crate::wasi::failure::{Errno, Failure};
use crate::wasi::resource::Resource;
use crate::wasi::wait::Waiter;
use crate::{Error, Result, bail};

/// The most that a file gives or takes at once, and the most that any other stream does.
pub const FILE_PIECE_BYTES: usize = 1 << 20;
pub const PIECE_BYTES: usize = 64 << 10;

/// Why a transfer failed. The interface that made the stream finds its own error in it.
pub struct Cause(pub Box<dyn std::error::Error + Send + Sync>);

pub enum StreamEnd {
    Closed,
    Failed(Cause),
    /// The call does not return to the guest.
    Stop(Error),
}

impl From<Failure> for StreamEnd {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Errno(errno) => Self::Failed(Cause(errno.into())),
            other => Self::Stop(other.into_error()),
        }
    }
}

pub type Flow<T = ()> = Result<T, StreamEnd>;

pub(in crate::wasi) trait Source: Send {
    /// Gives up to `most` bytes, which is not zero. None means that none are there yet.
    fn read(&mut self, waiter: &Waiter, most: usize) -> Flow<Vec<u8>>;
    fn is_ready(&mut self) -> bool;
}

pub(in crate::wasi) trait Sink: Send {
    /// How much a write may have. It is zero until what was written is on its way.
    fn room(&mut self) -> Flow<usize>;
    fn write(&mut self, events: &mut Events, bytes: Vec<u8>) -> Flow;
}

/// Each is `None` once it has ended.
pub struct InputStream(Option<Box<dyn Source>>);

pub struct OutputStream(Option<Box<dyn Sink>>);

impl InputStream {
    pub(in crate::wasi) fn new(source: impl Source + 'static) -> Self {
        Self(Some(Box::new(source)))
    }
}

impl OutputStream {
    pub(in crate::wasi) fn new(sink: impl Sink + 'static) -> Self {
        Self(Some(Box::new(sink)))
    }
}

impl Subject for InputStream {
    fn is_ready(&mut self) -> bool {
        self.0.as_mut().is_none_or(|source| source.is_ready())
    }
}

impl Subject for OutputStream {
    fn is_ready(&mut self) -> bool {
        self.0.as_mut().is_none_or(|sink| !matches!(sink.room(), Ok(0)))
    }
}

/// A standard stream, a pipe or a socket.
impl Source for Arc<Resource> {
    fn read(&mut self, waiter: &Waiter, most: usize) -> Flow<Vec<u8>> {
        let mut bytes = vec![0; most.min(PIECE_BYTES)];
        match Resource::read(self, waiter, &mut [IoSliceMut::new(&mut bytes)], false) {
            Ok(0) => return Err(StreamEnd::Closed),
            Err(Failure::Errno(Errno::AGAIN)) => bytes.clear(),
            count => bytes.truncate(count?),
        }
        Ok(bytes)
    }

    fn is_ready(&mut self) -> bool {
        events::is_ready(self, PollFlags::IN)
    }
}

type Answer<T = ()> = Result<Result<T, StreamError>>;

/// Returns a stream's error to the guest.
macro_rules! flow {
    ($answer:expr) => {
        match $answer? {
            Ok(value) => value,
            Err(error) => return Ok(Err(error)),
        }
    };
}

fn borrow<T>(handle: &Handle<T>) -> Handle<T> {
    Handle::new_borrow(handle.rep())
}

impl WasiCtx {
    fn answer<T>(&mut self, flow: Flow<T>) -> Answer<T> {
        match flow {
            Ok(value) => Ok(Ok(value)),
            Err(StreamEnd::Closed) => Ok(Err(StreamError::Closed)),
            Err(StreamEnd::Failed(cause)) => {
                Ok(Err(StreamError::LastOperationFailed(self.p2.table.push(cause)?)))
            }
            Err(StreamEnd::Stop(error)) => Err(error),
        }
    }

    fn with_sink<T>(
        &mut self,
        this: &Handle<OutputStream>,
        work: impl FnOnce(&mut dyn Sink, &mut Events) -> Flow<T>,
    ) -> Answer<T> {
        let stream = self.p2.table.get_mut(this)?;
        let flow = stream
            .0
            .as_deref_mut()
            .map_or(Err(StreamEnd::Closed), |sink| work(sink, &mut self.p2.events));
        stream.0.take_if(|_| flow.is_err());
        self.answer(flow)
    }

    fn wait_for_room(&mut self, this: &Handle<OutputStream>) -> Answer<u64> {
        loop {
            match flow!(self.check_write(borrow(this))) {
                0 => self.p2.wait_for(this)?,
                room => return Ok(Ok(room)),
            }
        }
    }

    /// Writes so many bytes, which `piece` makes from their range, and waits until they are flushed.
    fn write_all(
        &mut self,
        this: &Handle<OutputStream>,
        count: u64,
        mut piece: impl FnMut(usize, usize) -> Vec<u8>,
    ) -> Answer {
        let mut done = 0;
        loop {
            let length = flow!(self.wait_for_room(this)).min(count - done);
            if length == 0 {
                return Ok(Ok(()));
            }
            self.p2.events.waiter().check().map_err(Failure::into_error)?;
            flow!(self.with_sink(this, |sink, events| {
                sink.write(events, piece(done as usize, length as usize))
            }));
            done += length;
        }
    }

    fn write_permitted(
        &mut self,
        this: &Handle<OutputStream>,
        count: u64,
        bytes: impl FnOnce() -> Vec<u8>,
    ) -> Answer {
        let room = flow!(self.with_sink(this, |sink, _| sink.room()));
        if count > room as u64 {
            bail!("a write of {count} bytes is more than the {room} that `check-write` permits");
        }
        self.with_sink(this, |sink, events| sink.write(events, bytes()))
    }
}

impl streams::Host for WasiCtx {}

impl HostInputStream for WasiCtx {
    fn subscribe(&mut self, this: Handle<InputStream>) -> Result<Handle<Pollable>> {
        self.p2.subscribe(&this)
    }

    fn read(&mut self, this: Handle<InputStream>, most: u64) -> Answer<Vec<u8>> {
        self.p2.events.look(|| ());
        let stream = self.p2.table.get_mut(&this)?;
        let flow = match (&mut stream.0, most.min(FILE_PIECE_BYTES as u64)) {
            (None, _) => Err(StreamEnd::Closed),
            (Some(_), 0) => Ok(Vec::new()),
            (Some(source), most) => source.read(self.p2.events.waiter(), most as usize),
        };
        stream.0.take_if(|_| flow.is_err());
        self.answer(flow)
    }

    fn blocking_read(&mut self, this: Handle<InputStream>, most: u64) -> Answer<Vec<u8>> {
        loop {
            let bytes = flow!(self.read(borrow(&this), most));
            if !bytes.is_empty() || most == 0 {
                return Ok(Ok(bytes));
            }
            self.p2.wait_for(&this)?;
        }
    }

    fn skip(&mut self, this: Handle<InputStream>, most: u64) -> Answer<u64> {
        Ok(self.read(this, most)?.map(|bytes| bytes.len() as u64))
    }

    fn blocking_skip(&mut self, this: Handle<InputStream>, most: u64) -> Answer<u64> {
        Ok(self.blocking_read(this, most)?.map(|bytes| bytes.len() as u64))
    }

    plain_drop!(InputStream);
}

impl HostOutputStream for WasiCtx {
    fn subscribe(&mut self, this: Handle<OutputStream>) -> Result<Handle<Pollable>> {
        self.p2.subscribe(&this)
    }

    fn check_write(&mut self, this: Handle<OutputStream>) -> Answer<u64> {
        self.with_sink(&this, |sink, events| Ok(events.look(|| sink.room())? as u64))
    }

    fn write(&mut self, this: Handle<OutputStream>, bytes: Vec<u8>) -> Answer {
        self.write_permitted(&this, bytes.len() as u64, || bytes)
    }

    fn write_zeroes(&mut self, this: Handle<OutputStream>, count: u64) -> Answer {
        self.write_permitted(&this, count, || vec![0; count as usize])
    }

    fn flush(&mut self, this: Handle<OutputStream>) -> Answer {
        Ok(self.check_write(this)?.map(drop))
    }

    fn splice(
        &mut self,
        this: Handle<OutputStream>,
        source: Handle<InputStream>,
        most: u64,
    ) -> Answer<u64> {
        let room = flow!(self.check_write(borrow(&this)));
        let bytes = flow!(self.read(source, most.min(room)));
        let count = bytes.len() as u64;
        Ok(self.write(this, bytes)?.map(|()| count))
    }

    fn blocking_write_and_flush(
        &mut self,
        this: Handle<OutputStream>,
        mut bytes: Vec<u8>,
    ) -> Answer {
        let whole = bytes.len();
        self.write_all(&this, whole as u64, |start, length| match length == whole {
            true => std::mem::take(&mut bytes),
            false => bytes[start..][..length].to_vec(),
        })
    }

    fn blocking_write_zeroes_and_flush(
        &mut self,
        this: Handle<OutputStream>,
        count: u64,
    ) -> Answer {
        // No fuel is paid for these bytes, so they are bounded. The specification allows only 4096.
        if count > FILE_PIECE_BYTES as u64 {
            bail!("{count} zeroes are too many for one write");
        }
        self.write_all(&this, count, |_, length| vec![0; length])
    }

    fn blocking_flush(&mut self, this: Handle<OutputStream>) -> Answer {
        Ok(self.wait_for_room(&this)?.map(drop))
    }

    fn blocking_splice(
        &mut self,
        this: Handle<OutputStream>,
        source: Handle<InputStream>,
        most: u64,
    ) -> Answer<u64> {
        flow!(self.wait_for_room(&this));
        self.p2.wait_for(&source)?;
        self.splice(this, source, most)
    }

    plain_drop!(OutputStream);
}

impl error::Host for WasiCtx {}

impl HostError for WasiCtx {
    fn to_debug_string(&mut self, this: Handle<Cause>) -> Result<String> {
        Ok(self.p2.table.get(&this)?.0.to_string())
    }

    plain_drop!(Cause);
}
