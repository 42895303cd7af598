//! `fetch SCHEME AUTHORITY PATH BYTES` posts so many bytes, and prints the status and the length of the
//! answer, or the error.

use std::io::{Read, Write};

use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme,
};

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [scheme, authority, path, bytes] = &arguments[..] else {
        panic!("expected four arguments")
    };
    let request = OutgoingRequest::new(Fields::new());
    request.set_method(&Method::Post).unwrap();
    request
        .set_scheme(Some(if scheme == "https" { &Scheme::Https } else { &Scheme::Http }))
        .unwrap();
    request.set_authority(Some(authority)).unwrap();
    request.set_path_with_query(Some(path)).unwrap();
    println!("{:?}", fetch(request, bytes.parse().unwrap()));
}

fn fetch(request: OutgoingRequest, bytes: usize) -> Result<(u16, usize), ErrorCode> {
    let (body, options) = (request.body().unwrap(), RequestOptions::new());
    options
        .set_first_byte_timeout(
            request.path_with_query().filter(|path| path == "/hang").map(|_| 1_000_000),
        )
        .unwrap();
    let future = outgoing_handler::handle(request, Some(options))?;
    // If this fails, the response says why.
    _ = body.write().unwrap().write_all(&vec![7; bytes]);
    OutgoingBody::finish(body, None)?;
    future.subscribe().block();
    let (response, mut answer) = (future.get().unwrap().unwrap()?, Vec::new());
    response.consume().unwrap().stream().unwrap().read_to_end(&mut answer).unwrap();
    Ok((response.status(), answer.len()))
}
