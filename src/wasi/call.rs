//! What a WASI function works on, and the one way in which it waits.

use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::context::WasiCtx;
use super::failure::{Errno, Failure, Outcome, fail};
use super::memory::GuestMemory;
use crate::{InterruptHandle, Trap};

/// One call from a guest. Each WASI function is a method of it, under the same name.
pub(super) struct Call<'a> {
    pub ctx: &'a mut WasiCtx,
    pub memory: GuestMemory<'a>,
    pub waiter: Waiter,
}

/// Waits in a way that the store's [`InterruptHandle`] can end.
pub(super) struct Waiter(pub InterruptHandle);

impl Waiter {
    /// Polls `fds`, of which the last is [`Self::alarm`]. It may return early with nothing ready.
    pub fn poll(&self, fds: &mut [PollFd<'_>], timeout: Option<Timespec>) -> Outcome {
        match poll(fds, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(errno) => return fail(errno),
        }
        if self.0.is_pending() {
            return Err(Failure::Stop(Trap::Interrupted.into()));
        }
        Ok(())
    }

    /// What becomes ready when the host interrupts the guest.
    pub fn alarm(&self) -> Outcome<PollFd<'_>> {
        Ok(PollFd::from_borrowed_fd(self.0.fd()?, PollFlags::IN))
    }

    /// Runs `transfer` once `fd` is ready for it. Unless `blocking`, it must be ready now.
    pub fn when_ready<T>(
        &self,
        fd: BorrowedFd<'_>,
        events: PollFlags,
        blocking: bool,
        mut transfer: impl FnMut() -> Result<T, Errno>,
    ) -> Outcome<T> {
        loop {
            let mut fds = [PollFd::from_borrowed_fd(fd, events), self.alarm()?];
            self.poll(&mut fds, (!blocking).then(Timespec::default))?;
            let result = if fds[0].revents().is_empty() { Err(Errno::AGAIN) } else { transfer() };
            match result {
                Err(Errno::AGAIN | Errno::INTR) if blocking => {}
                result => return Ok(result?),
            }
        }
    }
}
