//! The threads of one program: how many there are, and how the end of one ends them all.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::wasi::lock;
use crate::wasi::wait::SLICE;
use crate::{Error, InterruptHandle};

/// The highest number that `wasi-threads` lets a thread have. The lowest is 1.
const LAST_ID: i32 = 0x1fff_ffff;

/// How a thread other than the first has ended the program.
pub(super) enum Ending {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

pub(super) struct Crew {
    first: InterruptHandle,
    max_threads: usize,
    state: Mutex<State>,
    departure: Condvar,
}

#[derive(Default)]
struct State {
    running: HashMap<i32, InterruptHandle>,
    last_id: i32,
    is_over: bool,
    ending: Option<Ending>,
}

impl State {
    fn end(&mut self) {
        self.is_over = true;
        self.running.values().for_each(InterruptHandle::interrupt);
    }
}

impl Crew {
    pub fn new(first: InterruptHandle, max_threads: usize) -> Self {
        Self { first, max_threads, state: Mutex::default(), departure: Condvar::new() }
    }

    /// Gives a new thread its number, unless there is no room for it or the program is over.
    pub fn enlist(&self, thread: InterruptHandle) -> Option<i32> {
        let is_full = |state: &mut State| state.running.len() >= self.max_threads;
        // A thread that the guest has just joined may still be on its way out.
        let (mut state, _) = (self.departure)
            .wait_timeout_while(lock(&self.state), 2 * SLICE, is_full)
            .unwrap_or_else(PoisonError::into_inner);
        if state.is_over || is_full(&mut state) {
            return None;
        }
        let mut ids = (state.last_id + 1..=LAST_ID).chain(1..=state.last_id);
        let id = ids.find(|id| !state.running.contains_key(id))?;
        state.last_id = id;
        state.running.insert(id, thread);
        Some(id)
    }

    /// Only the first ending counts: later ones come of it.
    pub fn leave(&self, id: i32, ending: Option<Ending>) {
        let mut state = lock(&self.state);
        state.running.remove(&id);
        if ending.is_some() && !state.is_over {
            state.ending = ending;
            state.end();
            self.first.interrupt();
        }
        self.departure.notify_all();
    }

    /// For the first thread, when it is done. Stops the others and waits for them to leave.
    pub fn dismiss(&self) -> Option<Ending> {
        let mut state = lock(&self.state);
        state.end();
        let state = self.departure.wait_while(state, |state| !state.running.is_empty());
        // The first thread may have returned before it noticed the interrupt.
        state.unwrap_or_else(PoisonError::into_inner).ending.take().inspect(|_| self.first.clear())
    }
}
