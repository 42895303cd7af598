//! `wasi:io/poll`.

use std::time::Instant;

use super::bindings::wasi::io::poll::{Host, HostPollable};
use super::{State, events, plain_drop};
use crate::component::{Resource as Handle, ResourceTable};
use crate::wasi::WasiCtx;
use crate::{Result, bail};

/// What a guest can wait for.
pub trait Subject: Send + 'static {
    /// If it is not, it notes with [`events`] what it waits for.
    fn is_ready(&mut self) -> bool;
}

#[derive(Clone, Copy)]
pub enum Pollable {
    Time(Option<Instant>),
    /// A subject's number in the table, and the test that knows its type.
    Of(u32, fn(&mut ResourceTable, u32) -> Result<bool>),
}

impl State {
    pub fn subscribe<S: Subject>(&mut self, subject: &Handle<S>) -> Result<Handle<Pollable>> {
        let test = |table: &mut ResourceTable, rep| {
            Ok(table.get_mut(&Handle::<S>::new_borrow(rep))?.is_ready())
        };
        Ok(self.table.push_child(Pollable::Of(subject.rep(), test), subject)?)
    }

    pub fn wait_for<S: Subject>(&mut self, subject: &Handle<S>) -> Result<()> {
        self.events.wait(|| Ok(self.table.get_mut(subject)?.is_ready().then_some(())))
    }
}

fn is_ready(table: &mut ResourceTable, pollable: &Handle<Pollable>) -> Result<bool> {
    match *table.get(pollable)? {
        Pollable::Time(deadline) => Ok(events::has_passed(deadline)),
        Pollable::Of(subject, test) => test(table, subject),
    }
}

impl Host for WasiCtx {
    fn poll(&mut self, pollables: Vec<Handle<Pollable>>) -> Result<Vec<u32>> {
        if !(1..=4 * super::MAX_RESOURCES).contains(&pollables.len()) {
            bail!("wasi:io/poll cannot wait for a list of {}", pollables.len());
        }
        self.p2.events.wait(|| {
            let mut ready = Vec::new();
            for (pollable, index) in pollables.iter().zip(0..) {
                ready.extend(is_ready(&mut self.p2.table, pollable)?.then_some(index));
            }
            Ok((!ready.is_empty()).then_some(ready))
        })
    }
}

impl HostPollable for WasiCtx {
    fn block(&mut self, this: Handle<Pollable>) -> Result<()> {
        self.poll(vec![this]).map(drop)
    }

    fn ready(&mut self, this: Handle<Pollable>) -> Result<bool> {
        self.p2.events.look(|| is_ready(&mut self.p2.table, &this))
    }

    plain_drop!(Pollable);
}
