//! WASI 0.2, for components: `cli`, `io`, `clocks`, `random`, `filesystem` and `sockets`.
//!
//! ```no_run
//! use updraft::component::{Component, Linker};
//! use updraft::wasi::{WasiCtxBuilder, p2};
//! use updraft::{Engine, Store};
//!
//! let engine = Engine::default();
//! let mut linker = Linker::new(&engine);
//! p2::add_to_linker(&mut linker, |ctx| ctx)?;
//! let ctx = WasiCtxBuilder::new().inherit_stdio().allow_connect("localhost:8080".parse()?).build();
//! let mut store = Store::new(&engine, ctx);
//! let instance = linker.instantiate(&mut store, &Component::from_file(&engine, "app.wasm")?)?;
//! let run = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut store, p2::RUN)?;
//! let (has_succeeded,) = run.call(&mut store, ())?;
//! # Ok::<(), updraft::Error>(())
//! ```

mod cli;
mod clocks;
pub(super) mod events;
mod filesystem;
pub(super) mod poll;
mod random;
pub(super) mod sockets;
pub(super) mod streams;

use std::time::{Duration, Instant};

pub(super) use sockets::rules::Rules;
pub use sockets::rules::{NetworkRule, ParseRuleError};

use super::WasiCtx;
use super::failure::Failure;
use super::wait::Waiter;
use crate::component::{Linker, ResourceTable, ResourceTableError};
use crate::{Error, Result, StoreContextMut, Trap};

/// The export with which a command starts. Its type is `func() -> result`.
pub const RUN: [&str; 2] = ["wasi:cli/run@0.2.0", "run"];

/// As many as preview 1 has descriptors.
const MAX_RESOURCES: usize = 1 << 14;

pub(super) mod bindings {
    crate::component::bindgen!({
        path: "src/wasi/p2/wit",
        world: "command",
        imports: { default: trappable },
        with: {
            "wasi:filesystem/types.descriptor": super::filesystem::Descriptor,
            "wasi:filesystem/types.directory-entry-stream": super::filesystem::Entries,
            "wasi:io/error.error": super::streams::Cause,
            "wasi:io/poll.pollable": super::poll::Pollable,
            "wasi:io/streams.input-stream": super::streams::InputStream,
            "wasi:io/streams.output-stream": super::streams::OutputStream,
            "wasi:sockets/ip-name-lookup.resolve-address-stream": super::sockets::lookup::Lookup,
            "wasi:sockets/tcp.tcp-socket": super::sockets::tcp::TcpSocket,
            "wasi:sockets/udp.udp-socket": super::sockets::udp::UdpSocket,
            "wasi:sockets/udp.incoming-datagram-stream": super::sockets::udp::Inbound,
            "wasi:sockets/udp.outgoing-datagram-stream": super::sockets::udp::Outbound,
        },
        trappable_error_type: {
            "wasi:filesystem/types.error-code" => super::Failure,
            "wasi:sockets/network.error-code" => super::sockets::SocketFailure,
        },
    });
}

/// What a [`WasiCtx`] keeps for WASI 0.2.
pub(super) struct State {
    pub table: ResourceTable,
    pub events: events::Events,
    pub network: sockets::rules::Network,
    /// The zero of the monotonic clock.
    start: Instant,
    #[cfg(feature = "wasi-http")]
    pub bodies: std::sync::Arc<()>,
    #[cfg(feature = "wasi-http")]
    pub field_sets: std::sync::Arc<()>,
}

impl State {
    pub fn new(rules: Rules) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        Self {
            table,
            events: events::Events::default(),
            network: sockets::rules::Network::new(rules),
            start: Instant::now(),
            #[cfg(feature = "wasi-http")]
            bodies: Default::default(),
            #[cfg(feature = "wasi-http")]
            field_sets: Default::default(),
        }
    }
}

impl WasiCtx {
    /// Takes the open resources of the components that have used `earlier`. A host that replaces a store's
    /// context must, or their handles would come to mean the resources of later components.
    pub fn take_resources(&mut self, earlier: Self) {
        let State { table, events, start, .. } = earlier.p2;
        (self.p2.table, self.p2.events, self.p2.start) = (table, events, start);
    }

    /// Waits up to `patience` for the system to take what components have written to sockets and not
    /// flushed, and says whether it has. A connection that is dropped with such bytes is reset.
    pub fn finish_sending(&mut self, patience: Duration) -> bool {
        self.p2.events.finish_sending(events::after(patience))
    }
}

/// Defines WASI 0.2, less `wasi:http`. `get` finds the [`WasiCtx`] in a store's data.
///
/// A guest that exits ends the host's call with the error [`I32Exit`](super::I32Exit). The functions
/// block, in an async call too, until they are done or the store is interrupted.
pub fn add_to_linker<T: 'static>(
    linker: &mut Linker<T>,
    get: impl Fn(&mut T) -> &mut WasiCtx + Copy + Send + Sync + 'static,
) -> Result<()> {
    bindings::Command::add_to_linker_with_store(linker, move |store| context(store, get))
}

/// The context, which from now on knows what can end its waits.
pub(super) fn context<'a, T>(
    store: &'a mut StoreContextMut<'_, T>,
    get: impl Fn(&mut T) -> &mut WasiCtx,
) -> &'a mut WasiCtx {
    let waiter = Waiter(store.interrupt_handle());
    let ctx = get(store.data_mut());
    ctx.p2.events.waiter = Some(waiter);
    ctx
}

impl From<ResourceTableError> for Failure {
    fn from(error: ResourceTableError) -> Self {
        Self::Stop(error.into())
    }
}

impl Failure {
    /// For a function that has no error to give to the guest.
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Stop(error) => error,
            Self::Errno(errno) => errno.into(),
            Self::NotCapable => super::failure::Errno::PERM.into(),
            Self::Unpaid(_) => Trap::OutOfFuel.into(),
        }
    }
}

/// The `drop` of a resource that has nothing to do but leave the table.
macro_rules! plain_drop {
    ($ty:ty) => {
        fn drop(&mut self, this: crate::component::Resource<$ty>) -> crate::Result<()> {
            self.p2.table.delete(this)?;
            Ok(())
        }
    };
}
pub(super) use plain_drop;
