//! Waiting, always in a way that the store's [`InterruptHandle`] can end.

use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::failure::{Errno, Failure, Outcome, fail};
use crate::{InterruptHandle, Trap};

/// The longest sleep in a wait that an interrupt cannot wake.
pub(super) const SLICE: Duration = Duration::from_millis(10);

/// How often we look at the work of another thread, which has no descriptor to wait for.
pub(super) const GLANCE: Duration = Duration::from_millis(1);

pub(super) struct Waiter(pub InterruptHandle);

impl Waiter {
    /// Ends the call if the host has interrupted the guest.
    #[inline]
    pub fn check(&self) -> Outcome {
        if self.0.is_pending() { Err(Failure::Stop(Trap::Interrupted.into())) } else { Ok(()) }
    }

    /// Sleeps for a [`SLICE`], before another try at what gives no notice when it is ready.
    pub fn pause(&self) -> Outcome {
        thread::sleep(SLICE);
        self.check()
    }

    /// Polls `fds`, which are distinct. It may return early with nothing ready.
    pub fn poll<'a>(&'a self, fds: &mut Vec<PollFd<'a>>, timeout: Option<Duration>) -> Outcome {
        // The interrupt's own descriptor is made on first use, which fails if none is free.
        if let Ok(alarm) = self.0.fd() {
            fds.push(PollFd::from_borrowed_fd(alarm, PollFlags::IN));
            let outcome = poll_once(fds, timeout);
            fds.pop();
            // Linux refuses a list that is longer than `RLIMIT_NOFILE`.
            if outcome != Err(Errno::INVAL) {
                outcome?;
                return self.check();
            }
        }
        poll_once(fds, Some(timeout.map_or(SLICE, |timeout| timeout.min(SLICE))))?;
        self.check()
    }

    /// Runs `transfer`, which never blocks. If `blocking`, it is run until `fd` is ready for it.
    pub fn when_ready<T>(
        &self,
        fd: BorrowedFd<'_>,
        events: PollFlags,
        blocking: bool,
        mut transfer: impl FnMut() -> Result<T, Errno>,
    ) -> Outcome<T> {
        loop {
            match transfer() {
                Ok(result) => return Ok(result),
                Err(Errno::INTR) => self.check()?,
                Err(Errno::AGAIN) if blocking => {
                    self.poll(&mut vec![PollFd::from_borrowed_fd(fd, events)], None)?;
                }
                Err(errno) => return fail(errno),
            }
        }
    }
}

/// Each of the host's descriptors once, in order: Linux takes no more than a process can open.
pub(super) fn poll_list<'a>(
    interests: impl Iterator<Item = (Outcome<BorrowedFd<'a>>, PollFlags)>,
) -> Outcome<Vec<PollFd<'a>>> {
    let mut wanted = BTreeMap::new();
    for (fd, events) in interests {
        let fd = fd?;
        wanted.entry(fd.as_raw_fd()).or_insert((fd, PollFlags::empty())).1 |= events;
    }
    Ok(wanted.into_values().map(|(fd, events)| PollFd::from_borrowed_fd(fd, events)).collect())
}

/// Fails with `AGAIN` unless `fd` is ready now.
pub(super) fn require_ready(fd: BorrowedFd<'_>, events: PollFlags) -> Result<(), Errno> {
    match poll(&mut [PollFd::from_borrowed_fd(fd, events)], Some(&Timespec::default()))? {
        0 => Err(Errno::AGAIN),
        _ => Ok(()),
    }
}

pub(super) fn poll_once(fds: &mut [PollFd<'_>], timeout: Option<Duration>) -> Result<(), Errno> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    match poll(fds, timeout.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(errno) => Err(errno),
    }
}
