//! One client's connection. Its thread runs hyper and the guests in turn: while a guest has a request,
//! the connection is one of that guest's tasks.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

use hyper::body::{Body, Incoming};
use hyper::header::{CONNECTION, CONTENT_LENGTH, HOST, HeaderValue};
use hyper::http::uri::Scheme;
use hyper::server::conn::http1;
use hyper::{Response, StatusCode};
use rustix::event::PollFlags;

use super::HANDLE;
use super::fields::{self, Fields};
use super::incoming_body::{IncomingBody, SizeLimit};
use super::messages::{IncomingRequest, OutgoingResponse, Target};
use super::outgoing_body::{BodyReader, Progress};
use super::transport::Transport;
use super::types::{ErrorCode, HostResponseOutparam};
use crate::component::{InstancePre, Resource as Handle};
use crate::wasi::p2::events::{self, Events, Task};
use crate::wasi::p2::plain_drop;
use crate::wasi::p2::sockets::Socket;
use crate::wasi::resource::Resource;
use crate::wasi::{WasiCtx, lock};
use crate::{Error, InterruptHandle, Result, Store, Trap, format_err};

/// How long a connection may go without a request, or take to send the end of a response.
const IDLE_TIME: Duration = Duration::from_secs(30);
/// How long a client may go on sending after the last response, so that a reset does not take that away.
const LINGER_TIME: Duration = Duration::from_secs(2);

/// What the connections of a server share.
pub(super) struct Terms {
    pub max_body_bytes: u64,
    pub timeout: Option<Duration>,
    pub is_stopping: Arc<AtomicBool>,
    /// It becomes readable with that, to wake those who wait.
    pub stop_signal: Arc<Resource>,
}

/// The guest that a connection runs, and when its time is up.
pub(super) type Watch = Mutex<Option<(Instant, InterruptHandle)>>;

#[derive(Default)]
struct Exchange {
    response: Option<Result<Response<BodyReader>, ErrorCode>>,
    /// hyper has the response.
    is_answered: bool,
    body: Progress,
}

/// Where the guest puts its response.
#[derive(Clone, Default)]
pub struct Answer(Arc<Mutex<Exchange>>);

/// The next request. It may come while the guest that has answered the last one still runs.
type Inbox = Arc<Mutex<Option<(hyper::Request<Incoming>, Answer)>>>;

/// `None` once it has closed.
type Connection = Arc<Mutex<Option<Task>>>;

/// A request that waits for its guest. If it is dropped, the client gets status 500.
pub struct Request<'a> {
    request: hyper::Request<Incoming>,
    answer: &'a Answer,
    connection: &'a Connection,
    terms: &'a Terms,
    watch: &'a Watch,
}

pub(super) fn serve(
    socket: Socket,
    terms: &Arc<Terms>,
    watch: &Watch,
    handler: &dyn Fn(Request<'_>),
) {
    let inbox = Inbox::default();
    let connection = Arc::new(Mutex::new(Some(speak_http(
        socket.clone(),
        Arc::clone(&inbox),
        Arc::clone(terms),
    ))));
    let mut events = Events { waiter: None, tasks: vec![share(&connection)], sends: Vec::new() };
    loop {
        let deadline = events::after(IDLE_TIME);
        let next = events.wait(|| {
            let request = lock(&inbox).take();
            Ok((request.is_some() || lock(&connection).is_none() || events::has_passed(deadline))
                .then_some(request))
        });
        let Ok(Some((request, answer))) = next else { break };
        if request.body().size_hint().lower() > terms.max_body_bytes {
            answer.fail(StatusCode::PAYLOAD_TOO_LARGE);
        } else {
            handler(Request { request, answer: &answer, connection: &connection, terms, watch });
            answer.fail(StatusCode::INTERNAL_SERVER_ERROR);
        }
    }
    lock(&connection).take();
    linger(&socket, terms, &mut events);
}

fn linger(socket: &Socket, terms: &Terms, events: &mut Events) {
    let deadline = events::after(LINGER_TIME);
    _ = rustix::net::shutdown(socket.fd(), rustix::net::Shutdown::Write);
    _ = events.wait(|| {
        let has_ended = events::is_ready(&socket.resource, PollFlags::IN) && {
            events::wake();
            !matches!(rustix::io::read(socket.fd(), &mut [0; 16 << 10]), Ok(1..))
        };
        Ok((has_ended || events::has_passed(deadline) || terms.is_stopping.load(Ordering::Acquire))
            .then_some(()))
    });
}

fn speak_http(socket: Socket, inbox: Inbox, terms: Arc<Terms>) -> Task {
    let service = hyper::service::service_fn(move |request| {
        let answer = Answer::default();
        *lock(&inbox) = Some((request, answer.clone()));
        poll_fn(move |_| {
            let mut exchange = lock(&answer.0);
            let Some(Ok(response)) = exchange.response.take_if(|response| response.is_ok()) else {
                return Poll::Pending;
            };
            exchange.is_answered = true;
            Poll::Ready(Ok::<_, Infallible>(response))
        })
    });
    let mut builder = http1::Builder::new();
    let mut connection = builder
        .half_close(true)
        .max_buf_size(fields::MAX_BYTES)
        .serve_connection(Transport::plain(socket), service);
    Box::pin(poll_fn(move |cx| {
        match terms.is_stopping.load(Ordering::Acquire) {
            true => Pin::new(&mut connection).graceful_shutdown(),
            false => events::await_descriptor(&terms.stop_signal, PollFlags::IN),
        }
        // A client that breaks the protocol or goes away has had hyper's answer, and needs no other.
        Pin::new(&mut connection).poll(cx).map(drop)
    }))
}

fn share(connection: &Connection) -> Task {
    let connection = Arc::clone(connection);
    Box::pin(poll_fn(move |cx| {
        let mut task = lock(&connection);
        task.take_if(|task| task.as_mut().poll(cx).is_ready());
        if task.is_some() { Poll::Pending } else { Poll::Ready(()) }
    }))
}

impl Answer {
    /// Gives the client this status, unless the guest has made a whole response or part of one is sent.
    fn fail(&self, status: StatusCode) {
        let mut exchange = lock(&self.0);
        if exchange.is_answered
            || matches!(exchange.response, Some(Ok(_))) && exchange.body.is_whole()
        {
            return;
        }
        let mut response = Response::new(BodyReader::default());
        *response.status_mut() = status;
        if status == StatusCode::PAYLOAD_TOO_LARGE {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response.headers_mut().insert(CONTENT_LENGTH, 0.into());
        (exchange.response, exchange.body) = (Some(Ok(response)), Progress::default());
    }

    fn check_is_given(&self) -> Result<()> {
        match &*lock(&self.0) {
            Exchange { response: Some(Err(code)), .. } => {
                Err(format_err!("the guest answered with the error {code}"))
            }
            Exchange { response: None, is_answered: false, .. } => {
                Err(format_err!("the guest gave no response"))
            }
            Exchange { body, .. } if !body.is_whole() => {
                Err(format_err!("the guest did not finish the response's body"))
            }
            _ => Ok(()),
        }
    }
}

impl Request<'_> {
    /// The method, such as `GET`.
    pub fn method(&self) -> &str {
        self.request.method().as_str()
    }

    /// The path, without the query.
    pub fn path(&self) -> &str {
        self.request.uri().path()
    }

    /// Makes an instance in `store`, has it handle the request, and drops both. `get` finds the
    /// [`WasiCtx`] in the store's data.
    ///
    /// If the guest fails before it has begun to answer, the client gets status 500, or 504 after a
    /// timeout, or 413 if its body was too long. If it fails later, the connection is cut.
    pub fn handle<T>(
        self,
        mut store: Store<T>,
        component: &InstancePre<T>,
        get: impl Fn(&mut T) -> &mut WasiCtx,
    ) -> Result<()> {
        let Self { request, answer, connection, terms, watch } = self;
        let limit =
            Arc::new(SizeLimit { bytes: terms.max_body_bytes, is_passed: AtomicBool::new(false) });
        *lock(watch) = terms
            .timeout
            .and_then(events::after)
            .map(|deadline| (deadline, store.interrupt_handle()));
        let run = || {
            let state = &mut get(store.data_mut()).p2;
            let params = (
                state.table.push(from_hyper(request, Arc::clone(&limit)))?,
                state.table.push(answer.clone())?,
            );
            state.events.tasks.push(share(connection));
            let handle =
                component.instantiate(&mut store)?.get_typed_func::<_, ()>(&mut store, HANDLE)?;
            handle.call(&mut store, params)
        };
        let outcome = run().and_then(|()| answer.check_is_given());
        *lock(watch) = None;
        answer.fail(match outcome.as_ref().err().and_then(Error::trap) {
            _ if limit.is_passed.load(Ordering::Relaxed) => StatusCode::PAYLOAD_TOO_LARGE,
            Some(Trap::Interrupted) => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        });
        outcome
    }
}

fn from_hyper(request: hyper::Request<Incoming>, limit: Arc<SizeLimit>) -> IncomingRequest {
    let (head, body) = request.into_parts();
    let (uri, host) =
        (head.uri.into_parts(), || head.headers.get(HOST)?.as_bytes().try_into().ok());
    let target = Target {
        method: head.method,
        scheme: Some(Scheme::HTTP),
        authority: uri.authority.or_else(host),
        path: uri.path_and_query,
    };
    IncomingRequest {
        target,
        headers: Fields::received(&head.headers),
        body: Some(IncomingBody::new(body, Some(limit), None)),
    }
}

impl HostResponseOutparam for WasiCtx {
    fn set(
        &mut self,
        this: Handle<Answer>,
        response: Result<Handle<OutgoingResponse>, ErrorCode>,
    ) -> Result<()> {
        let answer = self.p2.table.delete(this)?;
        let response = match response {
            Ok(response) => to_hyper(self.p2.table.delete(response)?),
            Err(code) => Err(code),
        };
        // With a body, the head waits for the first flush, so that the two can leave together.
        let body = response.as_ref().map(|response| response.body().progress()).ok();
        let is_whole = body.as_ref().is_some_and(Progress::is_whole);
        let mut exchange = lock(&answer.0);
        (exchange.response, exchange.body) = (Some(response), body.unwrap_or_default());
        drop(exchange);
        if is_whole {
            self.p2.events.look(|| ());
        }
        Ok(())
    }

    plain_drop!(Answer);
}

fn to_hyper(
    OutgoingResponse { status, headers, body }: OutgoingResponse,
) -> Result<Response<BodyReader>, ErrorCode> {
    headers.content_length().or(Err(ErrorCode::HttpResponseBodySize(None)))?;
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers.into_map());
    Ok(response)
}
