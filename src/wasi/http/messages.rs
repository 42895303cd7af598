//! The heads of requests and responses.

use hyper::StatusCode;
use hyper::http::uri::{self, Authority, PathAndQuery};

use super::fields::{self, Fields};
use super::incoming_body::IncomingBody;
use super::outgoing_body::{BodyReader, OutgoingBody};
use super::types::{
    ErrorCode, Host, HostIncomingRequest, HostIncomingResponse, HostOutgoingRequest,
    HostOutgoingResponse, Method, Scheme,
};
use crate::Result;
use crate::component::Resource as Handle;
use crate::wasi::WasiCtx;
use crate::wasi::p2::plain_drop;
use crate::wasi::p2::streams::Cause;

/// What a request has before its fields.
#[derive(Default)]
pub struct Target {
    pub method: hyper::Method,
    pub scheme: Option<uri::Scheme>,
    pub authority: Option<Authority>,
    pub path: Option<PathAndQuery>,
}

pub struct IncomingRequest {
    pub target: Target,
    pub headers: Fields,
    pub body: Option<IncomingBody>,
}

pub struct OutgoingRequest {
    pub target: Target,
    pub headers: Fields,
    pub body: BodyReader,
}

pub struct IncomingResponse {
    pub status: StatusCode,
    pub headers: Fields,
    pub body: Option<IncomingBody>,
}

pub struct OutgoingResponse {
    pub status: StatusCode,
    pub headers: Fields,
    pub body: BodyReader,
}

const METHODS: [(Method, &str); 9] = [
    (Method::Get, "GET"),
    (Method::Head, "HEAD"),
    (Method::Post, "POST"),
    (Method::Put, "PUT"),
    (Method::Delete, "DELETE"),
    (Method::Connect, "CONNECT"),
    (Method::Options, "OPTIONS"),
    (Method::Trace, "TRACE"),
    (Method::Patch, "PATCH"),
];

fn method_name(method: &Method) -> &str {
    let Method::Other(name) = method else {
        let is_it = |(known, _): &&(Method, &str)| {
            std::mem::discriminant(known) == std::mem::discriminant(method)
        };
        return METHODS.iter().find(is_it).map_or("", |(_, name)| name);
    };
    name
}

fn scheme_name(scheme: &Scheme) -> &str {
    match scheme {
        Scheme::Http => "http",
        Scheme::Https => "https",
        Scheme::Other(name) => name,
    }
}

type Refusable<T = ()> = Result<Result<T, ()>>;

fn parse<T: std::str::FromStr>(text: &str) -> Result<T, ()> {
    if text.len() > fields::MAX_BYTES { Err(()) } else { text.parse().or(Err(())) }
}

macro_rules! target_getters {
    ($ty:ty) => {
        fn method(&mut self, this: Handle<$ty>) -> Result<Method> {
            let name = self.p2.table.get(&this)?.target.method.as_str();
            let known = METHODS.into_iter().find(|(_, known)| *known == name);
            Ok(known.map_or_else(|| Method::Other(name.into()), |(method, _)| method))
        }

        fn scheme(&mut self, this: Handle<$ty>) -> Result<Option<Scheme>> {
            Ok(self.p2.table.get(&this)?.target.scheme.as_ref().map(|scheme| {
                match scheme.as_str() {
                    "http" => Scheme::Http,
                    "https" => Scheme::Https,
                    other => Scheme::Other(other.into()),
                }
            }))
        }

        fn authority(&mut self, this: Handle<$ty>) -> Result<Option<String>> {
            Ok(self.p2.table.get(&this)?.target.authority.as_ref().map(ToString::to_string))
        }

        fn path_with_query(&mut self, this: Handle<$ty>) -> Result<Option<String>> {
            Ok(self.p2.table.get(&this)?.target.path.as_ref().map(ToString::to_string))
        }
    };
}

/// The other parts of a request line have limits of hyper's.
const MAX_METHOD_BYTES: usize = 256;

macro_rules! common_methods {
    ($ty:ty) => {
        fn headers(&mut self, this: Handle<$ty>) -> Result<Handle<Fields>> {
            let headers = self.p2.table.get(&this)?.headers.clone();
            self.add_fields(headers)
        }

        plain_drop!($ty);
    };
}

impl WasiCtx {
    fn give<T: Send + 'static>(&mut self, item: Result<T, ()>) -> Refusable<Handle<T>> {
        Ok(item.ok().map(|item| self.p2.table.push(item)).transpose()?.ok_or(()))
    }
}

impl Host for WasiCtx {
    fn http_error_code(&mut self, error: Handle<Cause>) -> Result<Option<ErrorCode>> {
        Ok(self.p2.table.get(&error)?.0.downcast_ref().cloned())
    }
}

impl HostIncomingRequest for WasiCtx {
    target_getters!(IncomingRequest);
    common_methods!(IncomingRequest);

    fn consume(&mut self, this: Handle<IncomingRequest>) -> Refusable<Handle<IncomingBody>> {
        let body = self.p2.table.get_mut(&this)?.body.take();
        self.give(body.ok_or(()))
    }
}

impl HostIncomingResponse for WasiCtx {
    common_methods!(IncomingResponse);

    fn status(&mut self, this: Handle<IncomingResponse>) -> Result<u16> {
        Ok(self.p2.table.get(&this)?.status.into())
    }

    fn consume(&mut self, this: Handle<IncomingResponse>) -> Refusable<Handle<IncomingBody>> {
        let body = self.p2.table.get_mut(&this)?.body.take();
        self.give(body.ok_or(()))
    }
}

impl HostOutgoingRequest for WasiCtx {
    target_getters!(OutgoingRequest);
    common_methods!(OutgoingRequest);

    fn new(&mut self, headers: Handle<Fields>) -> Result<Handle<OutgoingRequest>> {
        let headers = self.p2.table.delete(headers)?.frozen();
        Ok(self.p2.table.push(OutgoingRequest {
            target: Target::default(),
            headers,
            body: BodyReader::default(),
        })?)
    }

    fn set_method(&mut self, this: Handle<OutgoingRequest>, method: Method) -> Refusable {
        let target = &mut self.p2.table.get_mut(&this)?.target;
        let name =
            Some(method_name(&method)).filter(|name| name.len() <= MAX_METHOD_BYTES).ok_or(());
        Ok(name.and_then(parse).map(|method| target.method = method))
    }

    fn set_scheme(&mut self, this: Handle<OutgoingRequest>, scheme: Option<Scheme>) -> Refusable {
        let target = &mut self.p2.table.get_mut(&this)?.target;
        Ok(scheme
            .as_ref()
            .map(scheme_name)
            .map(parse)
            .transpose()
            .map(|scheme| target.scheme = scheme))
    }

    fn set_authority(
        &mut self,
        this: Handle<OutgoingRequest>,
        authority: Option<String>,
    ) -> Refusable {
        let target = &mut self.p2.table.get_mut(&this)?.target;
        Ok(authority
            .as_deref()
            .map(parse)
            .transpose()
            .map(|authority| target.authority = authority))
    }

    fn set_path_with_query(
        &mut self,
        this: Handle<OutgoingRequest>,
        path: Option<String>,
    ) -> Refusable {
        let (target, path) =
            (&mut self.p2.table.get_mut(&this)?.target, path.filter(|path| !path.is_empty()));
        Ok(path.as_deref().map(parse).transpose().map(|path| target.path = path))
    }

    fn body(&mut self, this: Handle<OutgoingRequest>) -> Refusable<Handle<OutgoingBody>> {
        let request = self.p2.table.get_mut(&this)?;
        let body =
            request.body.open(&self.p2.bodies, &request.headers, ErrorCode::HttpRequestBodySize)?;
        self.give(body)
    }
}

impl HostOutgoingResponse for WasiCtx {
    common_methods!(OutgoingResponse);

    fn new(&mut self, headers: Handle<Fields>) -> Result<Handle<OutgoingResponse>> {
        let headers = self.p2.table.delete(headers)?.frozen();
        Ok(self.p2.table.push(OutgoingResponse {
            status: StatusCode::OK,
            headers,
            body: BodyReader::default(),
        })?)
    }

    fn status_code(&mut self, this: Handle<OutgoingResponse>) -> Result<u16> {
        Ok(self.p2.table.get(&this)?.status.into())
    }

    fn set_status_code(&mut self, this: Handle<OutgoingResponse>, code: u16) -> Refusable {
        let response = self.p2.table.get_mut(&this)?;
        Ok(StatusCode::from_u16(code).map(|status| response.status = status).or(Err(())))
    }

    fn body(&mut self, this: Handle<OutgoingResponse>) -> Refusable<Handle<OutgoingBody>> {
        let response = self.p2.table.get_mut(&this)?;
        let body = response.body.open(
            &self.p2.bodies,
            &response.headers,
            ErrorCode::HttpResponseBodySize,
        )?;
        self.give(body)
    }
}
