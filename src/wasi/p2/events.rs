//! Waiting for several things at once, and the work that goes on meanwhile.
//!
//! Nothing here has a thread. Each turn of a wait polls every task and asks every condition again, and
//! whatever is not ready notes what it waits for. The notes belong to the thread, since hyper's
//! futures reach their sockets by no way that could carry them.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use crate::Result;
use crate::wasi::failure::{Errno, Failure, Outcome};
use crate::wasi::resource::{Readiness, Resource};
use crate::wasi::wait::{GLANCE, Waiter, poll_list, poll_once, require_ready};

#[derive(Default)]
struct Notes {
    descriptors: Vec<(Arc<Resource>, PollFlags)>,
    deadline: Option<Instant>,
    /// Something has changed that another task may wait for.
    is_woken: bool,
}

thread_local! {
    static NOTES: RefCell<Notes> = RefCell::default();
    static WAKER: Waker = Arc::new(Wakeup).into();
}

struct Wakeup;

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        wake();
    }
}

/// Asks for another turn.
pub fn wake() {
    // A future that is dropped as its thread ends may still wake another.
    _ = NOTES.try_with(|notes| notes.borrow_mut().is_woken = true);
}

pub fn with_context<R>(poll: impl FnOnce(&mut Context<'_>) -> R) -> R {
    WAKER.with(|waker| poll(&mut Context::from_waker(waker)))
}

pub(in crate::wasi) fn await_descriptor(resource: &Arc<Resource>, events: PollFlags) {
    NOTES.with_borrow_mut(|notes| notes.descriptors.push((Arc::clone(resource), events)));
}

/// Like each test here, it notes what to wait for when it says no. With no deadline that is nothing.
pub fn has_passed(deadline: Option<Instant>) -> bool {
    let Some(deadline) = deadline else { return false };
    NOTES.with_borrow_mut(|notes| {
        notes.deadline = Some(notes.deadline.map_or(deadline, |d| d.min(deadline)))
    });
    Instant::now() >= deadline
}

pub fn after(time: Duration) -> Option<Instant> {
    Instant::now().checked_add(time)
}

/// For what another thread does.
pub fn look_again_soon() {
    has_passed(after(GLANCE));
}

pub(in crate::wasi) fn is_ready(resource: &Arc<Resource>, events: PollFlags) -> bool {
    match resource.readiness() {
        Readiness::Relayed(reader) if reader.available().is_none() => look_again_soon(),
        Readiness::Polled
            if resource
                .host_fd()
                .is_ok_and(|fd| require_ready(fd, events) == Err(Errno::AGAIN)) =>
        {
            await_descriptor(resource, events);
        }
        _ => return true,
    }
    false
}

pub type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

#[derive(Default)]
pub(in crate::wasi) struct Events {
    pub waiter: Option<Waiter>,
    pub tasks: Vec<Task>,
    /// The tasks that only send what the guest has written.
    pub sends: Vec<Task>,
}

impl Events {
    pub fn waiter(&self) -> &Waiter {
        self.waiter.as_ref().expect("each call of a guest's sets it")
    }

    /// Lets the tasks go on for as long as they can, and asks `question`.
    pub fn look<R>(&mut self, question: impl FnOnce() -> R) -> R {
        self.run_tasks();
        let answer = question();
        NOTES.take();
        answer
    }

    fn run_tasks(&mut self) {
        // A peer that is never idle must not keep the guest from running.
        const MAX_ROUNDS: usize = 8;
        for _ in 0..MAX_ROUNDS {
            NOTES.take();
            for tasks in [&mut self.tasks, &mut self.sends] {
                tasks.retain_mut(|task| with_context(|cx| task.as_mut().poll(cx).is_pending()));
            }
            if !NOTES.with_borrow(|notes| notes.is_woken) {
                break;
            }
        }
    }

    /// Waits until `question` has an answer, or the guest is interrupted.
    pub fn wait<R>(&mut self, mut question: impl FnMut() -> Result<Option<R>>) -> Result<R> {
        loop {
            self.run_tasks();
            let (answer, notes) = (question(), NOTES.take());
            if let Some(answer) = answer? {
                return Ok(answer);
            }
            self.sleep(&notes).map_err(Failure::into_error)?;
        }
    }

    pub fn finish_sending(&mut self, deadline: Option<Instant>) -> bool {
        loop {
            self.run_tasks();
            let (is_late, notes) = (has_passed(deadline), NOTES.take());
            if self.sends.is_empty() || is_late || self.sleep(&notes).is_err() {
                return self.sends.is_empty();
            }
        }
    }

    fn sleep(&self, notes: &Notes) -> Outcome {
        if notes.is_woken {
            return self.waiter.as_ref().map_or(Ok(()), Waiter::check);
        }
        let mut fds = poll_list(
            notes.descriptors.iter().map(|(resource, events)| (resource.host_fd(), *events)),
        )?;
        let timeout =
            notes.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        match &self.waiter {
            Some(waiter) => waiter.poll(&mut fds, timeout),
            None => Ok(poll_once(&mut fds, timeout)?),
        }
    }
}
