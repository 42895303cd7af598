//! `wasi:http`: requests from a component, and a [`Server`] that brings requests to one.
//!
//! Both speak HTTP/1.1. A request goes only where [`allow_connect`](super::WasiCtxBuilder::allow_connect)
//! lets it. TLS trusts the system's certificates, or those that `SSL_CERT_FILE` or `SSL_CERT_DIR` names.

mod client;
mod connection;
mod fields;
mod incoming_body;
mod messages;
mod outgoing_body;
mod server;
mod transport;

pub use connection::Request;
pub use server::{Server, Stopper};

use super::{WasiCtx, p2};
use crate::Result;
use crate::component::Linker;

/// The export that a [`Server`] calls.
pub const HANDLE: [&str; 2] = ["wasi:http/incoming-handler@0.2.0", "handle"];

mod bindings {
    use crate::wasi::p2::bindings::wasi::io;

    crate::component::bindgen!({
        path: "src/wasi/p2/wit",
        world: "proxy",
        imports: { default: trappable },
        with: {
            "wasi:io/error": io::error,
            "wasi:io/poll": io::poll,
            "wasi:io/streams": io::streams,
            "wasi:http/types.fields": super::fields::Fields,
            "wasi:http/types.future-incoming-response": super::client::FutureResponse,
            "wasi:http/types.future-trailers": super::incoming_body::FutureTrailers,
            "wasi:http/types.incoming-body": super::incoming_body::IncomingBody,
            "wasi:http/types.incoming-request": super::messages::IncomingRequest,
            "wasi:http/types.incoming-response": super::messages::IncomingResponse,
            "wasi:http/types.outgoing-body": super::outgoing_body::OutgoingBody,
            "wasi:http/types.outgoing-request": super::messages::OutgoingRequest,
            "wasi:http/types.outgoing-response": super::messages::OutgoingResponse,
            "wasi:http/types.request-options": super::client::Timeouts,
            "wasi:http/types.response-outparam": super::connection::Answer,
        },
    });
}

use bindings::wasi::http::types;

/// Defines `wasi:http`, beside what [`p2::add_to_linker`] defines. `get` finds the [`WasiCtx`] in a
/// store's data.
pub fn add_to_linker<T: 'static>(
    linker: &mut Linker<T>,
    get: impl Fn(&mut T) -> &mut WasiCtx + Copy + Send + Sync + 'static,
) -> Result<()> {
    bindings::Proxy::add_to_linker_with_store(linker, move |store| p2::context(store, get))
}
