//! A body on its way from the guest to hyper.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use hyper::body::{Body, Bytes, Frame};

use super::fields::Fields;
use super::types::{ErrorCode, HostOutgoingBody};
use crate::component::Resource as Handle;
use crate::wasi::p2::events::Events;
use crate::wasi::p2::plain_drop;
use crate::wasi::p2::streams::{Cause, Flow, OutputStream, Sink, StreamEnd};
use crate::wasi::{WasiCtx, lock};
use crate::{Error, Result, Trap};

/// The most that waits in one body, with [`OVERHEAD`] counted for each write.
const CAPACITY: usize = 1 << 20;
const OVERHEAD: usize = 64;
/// The most bodies that one guest has at once.
const MAX_BODIES: usize = 256;

struct Pipe {
    frames: VecDeque<Frame<Bytes>>,
    waiting: usize,
    written: u64,
    promised: Option<u64>,
    wrong_size: fn(Option<u64>) -> ErrorCode,
    /// Whether the guest has finished it, once the guest has let go.
    is_whole: Option<bool>,
    has_reader: bool,
    _counted: Arc<()>,
}

pub struct OutgoingBody {
    pipe: Arc<Mutex<Pipe>>,
    has_stream: bool,
}

/// What hyper reads. A message whose body the guest never asked for has no pipe.
#[derive(Default)]
pub struct BodyReader(Option<Arc<Mutex<Pipe>>>);

impl BodyReader {
    /// Gives the guest its end, unless it has had that. `wrong_size` is the error for this kind of message.
    pub(super) fn open(
        &mut self,
        bodies: &Arc<()>,
        headers: &Fields,
        wrong_size: fn(Option<u64>) -> ErrorCode,
    ) -> Result<Result<OutgoingBody, ()>> {
        let (None, Ok(promised)) = (&self.0, headers.content_length()) else { return Ok(Err(())) };
        if Arc::strong_count(bodies) > MAX_BODIES {
            return Err(Error::from(Trap::HostLimit)
                .with_detail(format_args!("more than {MAX_BODIES} HTTP bodies")));
        }
        let (frames, _counted) = (VecDeque::new(), Arc::clone(bodies));
        let pipe = Pipe {
            frames,
            waiting: 0,
            written: 0,
            promised,
            wrong_size,
            is_whole: None,
            has_reader: true,
            _counted,
        };
        let pipe = Arc::clone(self.0.insert(Arc::new(Mutex::new(pipe))));
        Ok(Ok(OutgoingBody { pipe, has_stream: false }))
    }

    pub fn progress(&self) -> Progress {
        Progress(self.0.clone())
    }
}

/// Tells of a body even after hyper has taken it.
#[derive(Default)]
pub struct Progress(Option<Arc<Mutex<Pipe>>>);

impl Progress {
    pub fn is_whole(&self) -> bool {
        self.0.as_ref().is_none_or(|pipe| lock(pipe).is_whole == Some(true))
    }
}

impl Body for BodyReader {
    type Data = Bytes;
    type Error = &'static str;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let Some(mut pipe) = self.0.as_deref().map(lock) else { return Poll::Ready(None) };
        if let Some(frame) = pipe.frames.pop_front() {
            pipe.waiting -= frame.data_ref().map_or(0, |bytes| OVERHEAD + bytes.len());
            return Poll::Ready(Some(Ok(frame)));
        }
        match pipe.is_whole {
            // No waker is needed: the guest cannot write without another turn coming.
            None => Poll::Pending,
            Some(true) => Poll::Ready(None),
            Some(false) => Poll::Ready(Some(Err("the guest did not finish the body"))),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_none()
    }
}

impl Drop for BodyReader {
    fn drop(&mut self) {
        self.0.iter().for_each(|pipe| lock(pipe).has_reader = false);
    }
}

impl Drop for OutgoingBody {
    fn drop(&mut self) {
        lock(&self.pipe).is_whole.get_or_insert(false);
    }
}

struct BodyWriter(Arc<Mutex<Pipe>>);

impl Sink for BodyWriter {
    fn room(&mut self) -> Flow<usize> {
        let pipe = lock(&self.0);
        // hyper lets go of a body once it has as much as was promised, and the last flush is still to come.
        match pipe.has_reader || pipe.promised == Some(pipe.written) && pipe.frames.is_empty() {
            true => Ok(CAPACITY.saturating_sub(pipe.waiting)),
            false => Err(StreamEnd::Closed),
        }
    }

    fn write(&mut self, _: &mut Events, bytes: Vec<u8>) -> Flow {
        let mut pipe = lock(&self.0);
        pipe.written += bytes.len() as u64;
        if pipe.promised.is_some_and(|promised| pipe.written > promised) {
            return Err(StreamEnd::Failed(Cause((pipe.wrong_size)(Some(pipe.written)).into())));
        }
        if !bytes.is_empty() {
            pipe.waiting += OVERHEAD + bytes.len();
            pipe.frames.push_back(Frame::data(bytes.into()));
        }
        Ok(())
    }
}

impl HostOutgoingBody for WasiCtx {
    fn write(&mut self, this: Handle<OutgoingBody>) -> Result<Result<Handle<OutputStream>, ()>> {
        let body = self.p2.table.get_mut(&this)?;
        if std::mem::replace(&mut body.has_stream, true) {
            return Ok(Err(()));
        }
        let stream = OutputStream::new(BodyWriter(Arc::clone(&body.pipe)));
        Ok(Ok(self.p2.table.push_child(stream, &this)?))
    }

    fn finish(
        &mut self,
        this: Handle<OutgoingBody>,
        trailers: Option<Handle<Fields>>,
    ) -> Result<Result<(), ErrorCode>> {
        let (body, trailers) =
            (self.p2.table.delete(this)?, trailers.map(|fields| self.p2.table.delete(fields)));
        let mut pipe = lock(&body.pipe);
        if pipe.promised.is_some_and(|promised| pipe.written != promised) {
            return Ok(Err((pipe.wrong_size)(Some(pipe.written))));
        }
        pipe.frames.extend(trailers.transpose()?.map(|fields| Frame::trailers(fields.into_map())));
        pipe.is_whole = Some(true);
        drop(pipe);
        self.p2.events.look(|| Ok(Ok(())))
    }

    plain_drop!(OutgoingBody);
}
