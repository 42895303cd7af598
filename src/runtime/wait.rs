//! `memory.atomic.wait` and `memory.atomic.notify`.
//!
//! A waiter compares the value and joins the queue under the lock that a notifier takes, so no
//! notification falls between the two. Whoever takes a waiter out of the queue decides its outcome.

use std::sync::{Arc, Mutex};
use std::task::Wake;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::{Interrupt, Trap, lock};

/// The results of `memory.atomic.wait`.
pub enum WaitOutcome {
    Woken = 0,
    NotEqual = 1,
    TimedOut = 2,
}

/// The threads that wait on one memory, each with its address, longest waiting first.
#[derive(Default)]
pub struct Waiters(Mutex<Vec<(usize, Thread)>>);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Waiters {
    pub fn wait(
        &self,
        address: usize,
        is_expected: impl FnOnce() -> bool,
        timeout: Option<Duration>,
        interrupt: &Interrupt,
    ) -> Result<WaitOutcome, Trap> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let this_thread = thread::current();
        let _registration = interrupt.wake_on_request(Arc::new(Unpark(this_thread.clone())).into());
        let mut queue = lock(&self.0);
        if !is_expected() {
            return Ok(WaitOutcome::NotEqual);
        }
        queue.push((address, this_thread.clone()));
        while let Some(place) = queue.iter().position(|(_, t)| t.id() == this_thread.id()) {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if interrupt.is_pending() {
                queue.remove(place);
                return Err(Trap::Interrupted);
            }
            if left == Some(Duration::ZERO) {
                queue.remove(place);
                return Ok(WaitOutcome::TimedOut);
            }
            drop(queue);
            left.map_or_else(thread::park, thread::park_timeout);
            queue = lock(&self.0);
        }
        Ok(WaitOutcome::Woken)
    }

    /// Wakes up to `count` of the threads that wait at `address`, and returns how many.
    pub fn notify(&self, address: usize, count: u32) -> u32 {
        let mut queue = lock(&self.0);
        let woken = queue.extract_if(.., |(at, _)| *at == address).take(count as usize);
        woken.map(|(_, thread)| thread.unpark()).count() as u32
    }
}
