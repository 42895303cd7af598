//! The stack limit in each context of a store, which another thread raises to stop the guest or
//! to make it yield.
//!
//! Every write to a limit happens under one lock, so setting the real limit cannot undo a request.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::task::Waker;

use super::host::files;
use super::host::fork::Generation;
use super::mirror::{Mirror, Mirrors};
use super::{Trap, lock};

/// Work in bulk looks for a request after each this many bytes, which take well under a millisecond.
const PIECE_BYTES: usize = 256 << 10;

/// The limits that stand for a request. No stack pointer is as high as either.
pub const STOP: usize = usize::MAX;
pub const YIELD: usize = STOP - 1;

#[derive(Default)]
pub struct Interrupt {
    /// Whether the contexts hold [`STOP`] in place of the real limit. This outlasts a withdrawn
    /// request, so that a guest which saw the raised limit is not said to have overflowed.
    is_raised: AtomicBool,
    is_pending: AtomicBool,
    /// Whether the code comes back from its checks. If not, a raised limit can only end it.
    can_yield: bool,
    state: Mutex<State>,
    /// An eventfd that is readable while a request is pending.
    event: OnceLock<File>,
}

#[derive(Default)]
struct State {
    limits: Mirrors<AtomicUsize>,
    real_limit: usize,
    wants_yield: bool,
    /// Wakes the thread or the task that waits on the guest's behalf.
    waiter: Option<Waker>,
    event_made_in: Option<Generation>,
}

impl Interrupt {
    pub fn new(can_yield: bool) -> Self {
        Self { can_yield, ..Self::default() }
    }

    #[inline]
    pub fn is_raised(&self) -> bool {
        self.is_raised.load(Relaxed)
    }

    pub fn is_pending(&self) -> bool {
        self.is_pending.load(SeqCst)
    }

    #[inline]
    pub fn check(&self) -> Result<(), Trap> {
        if self.is_raised() { Err(Trap::Interrupted) } else { Ok(()) }
    }

    fn limit(&self, state: &State) -> usize {
        match (self.is_raised(), state.wants_yield) {
            (true, _) => STOP,
            (false, true) => YIELD,
            (false, false) => state.real_limit,
        }
    }

    fn write_limits(&self, state: &State) {
        let value = self.limit(state);
        state.limits.update(|limit| limit.store(value, Relaxed));
    }

    /// For a guest that found the stack pointer below its limit: which limit that was. A request to
    /// yield is thereby taken.
    pub fn take_limit(&self) -> usize {
        // The lock orders this after the whole of the request whose limit the guest saw.
        let mut state = lock(&self.state);
        let limit = self.limit(&state);
        if std::mem::take(&mut state.wants_yield) {
            self.write_limits(&state);
        }
        limit
    }

    pub fn request_yield(&self) {
        let mut state = lock(&self.state);
        state.wants_yield = self.can_yield;
        self.write_limits(&state);
    }

    pub fn request(&self) {
        let mut state = lock(&self.state);
        self.is_raised.store(true, Relaxed);
        if !self.is_pending.swap(true, SeqCst)
            && let Ok(Some(mut event)) = self.own_event(&mut state)
        {
            // This fails only if the counter is full, and then it is readable already.
            let _ = event.write(&1u64.to_ne_bytes());
        }
        self.write_limits(&state);
        let waiter = state.waiter.take();
        drop(state);
        waiter.into_iter().for_each(Waker::wake);
    }

    pub fn withdraw(&self) {
        let mut state = lock(&self.state);
        if self.is_pending.swap(false, SeqCst)
            && let Ok(Some(mut event)) = self.own_event(&mut state)
        {
            // This fails only if the host has drained the descriptor itself.
            let _ = event.read(&mut [0; 8]);
        }
    }

    /// Gives every context the real limit, unless a request is pending. No guest may be running.
    pub(super) fn set_stack_limit(&self, limit: usize) {
        let mut state = lock(&self.state);
        state.real_limit = limit;
        self.is_raised.store(self.is_pending(), Relaxed);
        self.write_limits(&state);
    }

    /// The same in the middle of a call, which even a withdrawn request must end: it may have left
    /// a collection unfinished.
    #[cfg(feature = "async")]
    pub(super) fn move_stack_limit(&self, limit: usize) {
        let mut state = lock(&self.state);
        state.real_limit = limit;
        self.write_limits(&state);
    }

    /// Keeps a new context's limit equal to the others'.
    pub(super) fn attach(&self, mirror: Mirror<AtomicUsize>) {
        let mut state = lock(&self.state);
        let value = self.limit(&state);
        state.limits.add(mirror, |limit| limit.store(value, Relaxed));
    }

    /// Has a request wake `waker`, until the result is dropped.
    pub fn wake_on_request(&self, waker: Waker) -> impl Drop {
        struct Registration<'a>(&'a Interrupt);
        impl Drop for Registration<'_> {
            fn drop(&mut self) {
                let waiter = lock(&self.0.state).waiter.take();
                drop(waiter);
            }
        }
        let earlier = lock(&self.state).waiter.replace(waker);
        drop(earlier);
        Registration(self)
    }

    pub fn fd(&self) -> io::Result<BorrowedFd<'_>> {
        let mut state = lock(&self.state);
        if let Some(event) = self.own_event(&mut state)? {
            return Ok(event.as_fd());
        }
        let event = files::event(self.is_pending())?;
        state.event_made_in = Some(Generation::current());
        Ok(self.event.get_or_init(|| event).as_fd())
    }

    /// The eventfd, if there is one. After a fork it is first replaced, under the same number, so
    /// that one process's requests do not wake the other's guest.
    fn own_event(&self, state: &mut State) -> io::Result<Option<&File>> {
        let Some(event) = self.event.get() else { return Ok(None) };
        if state.event_made_in != Some(Generation::current()) {
            files::replace(event, &files::event(self.is_pending())?)?;
            state.event_made_in = Some(Generation::current());
        }
        Ok(Some(event))
    }
}

/// Cuts work whose length a guest chooses into pieces, between which a request ends it.
#[derive(Clone, Copy)]
pub struct Pace<'a> {
    interrupt: Option<&'a Interrupt>,
    is_backward: bool,
}

impl<'a> Pace<'a> {
    /// For the host's own work, which no request ends.
    pub const HOST: Self = Self { interrupt: None, is_backward: false };

    pub fn guest(interrupt: &'a Interrupt) -> Self {
        Self { interrupt: Some(interrupt), is_backward: false }
    }

    /// In the order in which a copy reads each piece before it overwrites it.
    pub fn copying<T: Ord>(self, to: T, from: T) -> Self {
        Self { is_backward: to > from, ..self }
    }

    /// Runs `work` on ranges that together make up `count` items of `item_bytes` each.
    #[inline(always)]
    pub fn run(
        self,
        (count, item_bytes): (usize, usize),
        mut work: impl FnMut(Range<usize>),
    ) -> Result<(), Trap> {
        if count * item_bytes <= PIECE_BYTES {
            work(0..count);
            return Ok(());
        }
        self.run_pieces(count, PIECE_BYTES / item_bytes, work)
    }

    /// `memmove`.
    ///
    /// # Safety
    /// As for [`std::ptr::copy`].
    #[inline(always)]
    pub unsafe fn copy(self, to: *mut u8, from: *const u8, bytes: usize) -> Result<(), Trap> {
        self.copying(to.cast_const(), from).run((bytes, 1), |piece| {
            // SAFETY: the piece lies in both ranges.
            unsafe { to.add(piece.start).copy_from(from.add(piece.start), piece.len()) }
        })
    }

    #[inline(never)]
    fn run_pieces(
        self,
        count: usize,
        step: usize,
        mut work: impl FnMut(Range<usize>),
    ) -> Result<(), Trap> {
        for done in (0..count).step_by(step) {
            self.interrupt.map_or(Ok(()), Interrupt::check)?;
            let next = count.min(done + step);
            work(if self.is_backward { count - next..count - done } else { done..next });
        }
        Ok(())
    }
}
