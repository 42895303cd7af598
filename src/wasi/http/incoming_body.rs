//! A body on its way from hyper to the guest.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

use hyper::body::{Body, Bytes, Incoming};

use super::client::error_code;
use super::fields::Fields;
use super::types::{ErrorCode, HostFutureTrailers, HostIncomingBody};
use crate::Result;
use crate::component::Resource as Handle;
use crate::wasi::p2::poll::{Pollable, Subject};
use crate::wasi::p2::streams::{Cause, Flow, InputStream, Source, StreamEnd};
use crate::wasi::p2::{events, plain_drop};
use crate::wasi::wait::Waiter;
use crate::wasi::{WasiCtx, lock};

/// How long a request's body may be, and whether it has turned out longer.
pub struct SizeLimit {
    pub bytes: u64,
    pub is_passed: AtomicBool,
}

struct Inflow {
    body: Incoming,
    unread: Bytes,
    /// The trailers, or why the body broke off.
    end: Option<Result<Option<Fields>, ErrorCode>>,
    received: u64,
    limit: Option<Arc<SizeLimit>>,
    patience: Option<Duration>,
    /// When the present wait runs out of that.
    deadline: Option<Instant>,
}

pub struct IncomingBody {
    inflow: Arc<Mutex<Inflow>>,
    has_stream: bool,
}

/// `None` once the guest has had them.
pub struct FutureTrailers(Option<Arc<Mutex<Inflow>>>);

impl IncomingBody {
    pub fn new(body: Incoming, limit: Option<Arc<SizeLimit>>, patience: Option<Duration>) -> Self {
        let inflow = Inflow {
            body,
            unread: Bytes::new(),
            end: None,
            received: 0,
            limit,
            patience,
            deadline: None,
        };
        Self { inflow: Arc::new(Mutex::new(inflow)), has_stream: false }
    }
}

impl Inflow {
    /// Whether there are bytes to read, or will be no more.
    fn fill(&mut self) -> bool {
        while self.unread.is_empty() && self.end.is_none() {
            let Poll::Ready(frame) =
                events::with_context(|cx| Pin::new(&mut self.body).poll_frame(cx))
            else {
                self.deadline = self.deadline.or_else(|| events::after(self.patience?));
                self.end = events::has_passed(self.deadline)
                    .then_some(Err(ErrorCode::ConnectionReadTimeout));
                return self.end.is_some();
            };
            self.deadline = None;
            match frame.map(|frame| frame.map(|frame| frame.into_data())) {
                Some(Ok(Ok(bytes))) => self.accept(bytes),
                Some(Ok(Err(frame))) => {
                    self.end = Some(Ok(frame.trailers_ref().map(Fields::received)))
                }
                Some(Err(error)) => self.end = Some(Err(error_code(&error))),
                None => self.end = Some(Ok(None)),
            }
        }
        true
    }

    fn accept(&mut self, bytes: Bytes) {
        self.received += bytes.len() as u64;
        match self.limit.as_ref().filter(|limit| self.received > limit.bytes) {
            Some(limit) => {
                limit.is_passed.store(true, Ordering::Relaxed);
                self.end = Some(Err(ErrorCode::HttpRequestBodySize(Some(self.received))));
            }
            None => self.unread = bytes,
        }
    }
}

impl Source for Arc<Mutex<Inflow>> {
    fn read(&mut self, _: &Waiter, most: usize) -> Flow<Vec<u8>> {
        let mut inflow = lock(self);
        inflow.fill();
        match (inflow.unread.len(), &inflow.end) {
            (0, Some(Ok(_))) => Err(StreamEnd::Closed),
            (0, Some(Err(code))) => Err(StreamEnd::Failed(Cause(code.clone().into()))),
            (length, _) => Ok(inflow.unread.split_to(length.min(most)).into()),
        }
    }

    fn is_ready(&mut self) -> bool {
        lock(self).fill()
    }
}

impl Subject for FutureTrailers {
    /// What the guest has not read of the body is passed over.
    fn is_ready(&mut self) -> bool {
        let Some(mut inflow) = self.0.as_deref().map(lock) else { return true };
        while inflow.end.is_none() && inflow.fill() {
            inflow.unread.clear();
        }
        inflow.end.is_some()
    }
}

impl HostIncomingBody for WasiCtx {
    fn stream(&mut self, this: Handle<IncomingBody>) -> Result<Result<Handle<InputStream>, ()>> {
        let body = self.p2.table.get_mut(&this)?;
        if std::mem::replace(&mut body.has_stream, true) {
            return Ok(Err(()));
        }
        let stream = InputStream::new(Arc::clone(&body.inflow));
        Ok(Ok(self.p2.table.push_child(stream, &this)?))
    }

    fn finish(&mut self, this: Handle<IncomingBody>) -> Result<Handle<FutureTrailers>> {
        let inflow = self.p2.table.delete(this)?.inflow;
        Ok(self.p2.table.push(FutureTrailers(Some(inflow)))?)
    }

    plain_drop!(IncomingBody);
}

impl HostFutureTrailers for WasiCtx {
    fn subscribe(&mut self, this: Handle<FutureTrailers>) -> Result<Handle<Pollable>> {
        self.p2.subscribe(&this)
    }

    fn get(
        &mut self,
        this: Handle<FutureTrailers>,
    ) -> Result<Option<Result<Result<Option<Handle<Fields>>, ErrorCode>, ()>>> {
        let future = self.p2.table.get_mut(&this)?;
        if !self.p2.events.look(|| future.is_ready()) {
            return Ok(None);
        }
        Ok(Some(match future.0.take().and_then(|inflow| lock(&inflow).end.clone()) {
            Some(Ok(trailers)) => {
                Ok(Ok(trailers.map(|fields| self.p2.table.push(fields)).transpose()?))
            }
            Some(Err(code)) => Ok(Err(code)),
            None => Err(()),
        }))
    }

    plain_drop!(FutureTrailers);
}
