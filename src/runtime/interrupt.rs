//! The stack limit in each context of a store, which another thread raises to stop the guest.
//!
//! Every write to a limit happens under one lock, so setting the real limit cannot undo a request.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::thread::Thread;

use super::lock;

#[derive(Default)]
pub struct Interrupt {
    /// Whether the contexts hold `usize::MAX` in place of the real limit. This outlasts a withdrawn
    /// request, so that a guest which saw the raised limit is not said to have overflowed.
    is_raised: AtomicBool,
    is_pending: AtomicBool,
    state: Mutex<State>,
    /// An eventfd that is readable while a request is pending.
    event: OnceLock<File>,
}

#[derive(Default)]
struct State {
    /// The address of each context's limit.
    limits: Vec<usize>,
    real_limit: usize,
    parked: Option<Thread>,
}

impl State {
    fn write_limits(&self, value: usize) {
        for &limit in &self.limits {
            // SAFETY: the store calls `detach_all`, under the lock, before it frees its contexts.
            unsafe { &*(limit as *const AtomicUsize) }.store(value, Relaxed);
        }
    }
}

impl Interrupt {
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.is_raised.load(Relaxed)
    }

    pub fn is_pending(&self) -> bool {
        self.is_pending.load(SeqCst)
    }

    /// Whether a guest that found the stack pointer below its limit was stopped by a request.
    pub fn stopped_guest(&self) -> bool {
        // The lock orders this after the whole of the request whose limit the guest saw.
        let _state = lock(&self.state);
        self.is_raised()
    }

    pub fn request(&self) {
        let state = lock(&self.state);
        self.is_raised.store(true, Relaxed);
        if !self.is_pending.swap(true, SeqCst) {
            self.signal_event();
        }
        state.write_limits(usize::MAX);
        if let Some(thread) = &state.parked {
            thread.unpark();
        }
    }

    pub fn withdraw(&self) {
        let _state = lock(&self.state);
        if self.is_pending.swap(false, SeqCst)
            && let Some(mut event) = self.event.get()
        {
            // This fails only if the host has drained the descriptor itself.
            let _ = event.read(&mut [0; 8]);
        }
    }

    /// Gives every context the real limit, unless a request is pending. No guest may be running.
    pub fn set_stack_limit(&self, limit: usize) {
        let mut state = lock(&self.state);
        state.real_limit = limit;
        if !self.is_pending() {
            self.is_raised.store(false, Relaxed);
            state.write_limits(limit);
        }
    }

    /// Keeps a new context's limit equal to the others'.
    ///
    /// # Safety
    /// `limit` must stay where it is until [`Self::detach_all`] is called.
    pub unsafe fn attach(&self, limit: &AtomicUsize) {
        let mut state = lock(&self.state);
        limit.store(if self.is_raised() { usize::MAX } else { state.real_limit }, Relaxed);
        state.limits.push(std::ptr::from_ref(limit) as usize);
    }

    pub fn detach_all(&self) {
        lock(&self.state).limits = Vec::new();
    }

    /// Has a request unpark `thread`, until the result is dropped.
    pub fn unpark_on_request(&self, thread: Thread) -> impl Drop {
        struct Registration<'a>(&'a Interrupt);
        impl Drop for Registration<'_> {
            fn drop(&mut self) {
                lock(&self.0.state).parked = None;
            }
        }
        lock(&self.state).parked = Some(thread);
        Registration(self)
    }

    pub fn fd(&self) -> io::Result<BorrowedFd<'_>> {
        let _state = lock(&self.state);
        if let Some(event) = self.event.get() {
            return Ok(event.as_fd());
        }
        let flags = libc::EFD_CLOEXEC | libc::EFD_NONBLOCK;
        // SAFETY: `eventfd` takes no pointers.
        let fd = unsafe { libc::eventfd(self.is_pending().into(), flags) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        Ok(self.event.get_or_init(|| unsafe { File::from_raw_fd(fd) }).as_fd())
    }

    fn signal_event(&self) {
        if let Some(mut event) = self.event.get() {
            // This fails only if the counter is full, and then it is readable already.
            let _ = event.write(&1u64.to_ne_bytes());
        }
    }
}
