//! Names to addresses. The system's resolver blocks, so each look-up has a thread.

use std::net::{IpAddr, ToSocketAddrs};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::{thread, vec};

use super::rules::{self, host_name};
use super::{
    ErrorCode, Handle, IpAddress, Network, Outcome, SocketFailure, WasiCtx, fail, require,
};
use crate::Result;
use crate::wasi::p2::bindings::wasi::sockets::ip_name_lookup::{Host, HostResolveAddressStream};
use crate::wasi::p2::poll::{Pollable, Subject};
use crate::wasi::p2::{events, plain_drop};

/// The most that one guest has in progress.
const MAX_LOOKUPS: usize = 64;

pub struct Lookup {
    /// `None` if the text was an address.
    name: Option<String>,
    progress: Progress,
}

enum Progress {
    Waiting(Receiver<Vec<IpAddr>>),
    Found(vec::IntoIter<IpAddr>),
    Failed(ErrorCode),
}

impl Lookup {
    /// Checks the rules before anything leaves the machine.
    pub(in crate::wasi) fn start(network: &rules::Network, text: &str) -> Result<Self, ErrorCode> {
        let unbracketed =
            text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = unbracketed.parse::<IpAddr>() {
            return Ok(Self {
                name: None,
                progress: Progress::Found(vec![address.to_canonical()].into_iter()),
            });
        }
        let name = host_name(text).ok_or(ErrorCode::InvalidArgument)?;
        network.ports_of(&name).next().ok_or(ErrorCode::AccessDenied)?;
        if Arc::strong_count(&network.lookups) > MAX_LOOKUPS {
            return Err(ErrorCode::TemporaryResolverFailure);
        }
        let ((reply, answer), question, counted) =
            (mpsc::channel(), text.to_owned(), Arc::clone(&network.lookups));
        let resolve = move || {
            let found = (question, 0).to_socket_addrs().into_iter().flatten();
            let found = found
                .map(|address| address.ip().to_canonical())
                .filter(|address| !address.is_unspecified());
            drop(counted);
            // The guest may have lost interest.
            _ = reply.send(found.collect());
        };
        thread::Builder::new()
            .name("wasi-lookup".into())
            .spawn(resolve)
            .or(Err(ErrorCode::TemporaryResolverFailure))?;
        Ok(Self { name: Some(name), progress: Progress::Waiting(answer) })
    }

    pub(in crate::wasi) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(in crate::wasi) fn next_address(&mut self) -> Result<Option<IpAddr>, ErrorCode> {
        match &mut self.progress {
            Progress::Waiting(_) => Err(ErrorCode::WouldBlock),
            Progress::Found(addresses) => Ok(addresses.next()),
            Progress::Failed(code) => Err(*code),
        }
    }
}

impl Subject for Lookup {
    fn is_ready(&mut self) -> bool {
        let Progress::Waiting(answer) = &self.progress else { return true };
        self.progress = match answer.try_recv() {
            Ok(addresses) if !addresses.is_empty() => Progress::Found(addresses.into_iter()),
            Ok(_) | Err(TryRecvError::Disconnected) => {
                Progress::Failed(ErrorCode::NameUnresolvable)
            }
            Err(TryRecvError::Empty) => {
                events::look_again_soon();
                return false;
            }
        };
        true
    }
}

impl Host for WasiCtx {
    fn resolve_addresses(&mut self, _: Handle<Network>, name: String) -> Outcome<Handle<Lookup>> {
        Ok(self
            .p2
            .table
            .push(Lookup::start(&self.p2.network, &name).map_err(SocketFailure::Code)?)?)
    }
}

impl HostResolveAddressStream for WasiCtx {
    fn subscribe(&mut self, this: Handle<Lookup>) -> Result<Handle<Pollable>> {
        self.p2.subscribe(&this)
    }

    fn resolve_next_address(&mut self, this: Handle<Lookup>) -> Outcome<Option<IpAddress>> {
        let lookup = self.p2.table.get_mut(&this)?;
        require(self.p2.events.look(|| lookup.is_ready()), ErrorCode::WouldBlock)?;
        let address = lookup.next_address().or_else(fail)?;
        if let (Some(name), Some(address)) = (lookup.name(), address) {
            self.p2.network.note_address(name, address);
        }
        Ok(address.map(Into::into))
    }

    plain_drop!(Lookup);
}
