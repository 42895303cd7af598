//! `poll_oneoff`: sleeping, and waiting for descriptors.

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{FileType, fstat, tell};
use rustix::io::ioctl_fionread;
use rustix::time::{ClockId, clock_gettime};

use crate::wasi::abi::{self, Record, field, rights};
use crate::wasi::call::Call;
use crate::wasi::descriptor::{Descriptor, Resource, Table};
use crate::wasi::failure::{Errno, Failure, Outcome, fail};

const SUBSCRIPTION_BYTES: usize = 48;
const EVENT_BYTES: usize = 32;
/// Two for each possible descriptor and as many clocks again. It bounds what the host allocates.
const MAX_SUBSCRIPTIONS: u32 = 1 << 16;

const CLOCK: u8 = 0;
const READ: u8 = 1;
const WRITE: u8 = 2;

struct Subscription<'a> {
    userdata: [u8; 8],
    kind: u8,
    condition: Condition<'a>,
}

enum Condition<'a> {
    Deadline(ClockId, u64),
    /// The descriptor is ready when the entry at this index of the poll list is.
    Polled(&'a Descriptor, usize),
    /// A stream in memory, which is always ready, with this many bytes to read.
    Ready(u64),
    Failed(u16),
}

impl Call<'_> {
    pub fn poll_oneoff(
        &mut self,
        subscriptions: u32,
        events: u32,
        count: u32,
        out: u32,
    ) -> Outcome {
        if !(1..=MAX_SUBSCRIPTIONS).contains(&count) {
            return fail(Errno::INVAL);
        }
        self.memory.check(events, count as usize * EVENT_BYTES)?;
        self.memory.check(out, 4)?;
        let mut fds = Vec::new();
        let subscriptions = self
            .memory
            .bytes(subscriptions, count as usize * SUBSCRIPTION_BYTES)?
            .chunks_exact(SUBSCRIPTION_BYTES)
            .map(|record| Subscription::decode(record, &self.ctx.table, &mut fds))
            .collect::<Outcome<Vec<_>>>()?;
        fds.push(self.waiter.alarm()?);

        loop {
            let timeout = subscriptions.iter().filter_map(Subscription::time_left).min();
            self.waiter.poll(&mut fds, timeout.map(abi::timespec))?;
            let occurred: Vec<_> = subscriptions.iter().filter_map(|s| s.event(&fds)).collect();
            if !occurred.is_empty() {
                self.memory.write(events, occurred.as_flattened())?;
                return self.memory.write_size(out, occurred.len());
            }
        }
    }
}

impl<'a> Subscription<'a> {
    /// A subscription that cannot be met is no failure of the call: its event carries the error.
    fn decode(record: &[u8], table: &'a Table, fds: &mut Vec<PollFd<'a>>) -> Outcome<Self> {
        let (kind, id) = (record[8], u32::from_le_bytes(field(record, 16)));
        let condition = match kind {
            CLOCK => {
                let timeout = u64::from_le_bytes(field(record, 24));
                deadline(id, timeout, u16::from_le_bytes(field(record, 40)))
            }
            READ => readiness(table, id, rights::FD_READ, PollFlags::IN, fds),
            WRITE => readiness(table, id, rights::FD_WRITE, PollFlags::OUT, fds),
            _ => return fail(Errno::INVAL),
        };
        let condition = condition.or_else(|failure| failure.into_code().map(Condition::Failed));
        Ok(Self { userdata: field(record, 0), kind, condition: condition.map_err(Failure::Stop)? })
    }

    /// Nanoseconds until the event occurs, where that is known.
    fn time_left(&self) -> Option<u64> {
        match self.condition {
            Condition::Deadline(clock, deadline) => Some(deadline.saturating_sub(now(clock))),
            Condition::Polled(..) => None,
            Condition::Ready(_) | Condition::Failed(_) => Some(0),
        }
    }

    fn event(&self, fds: &[PollFd<'_>]) -> Option<[u8; EVENT_BYTES]> {
        let event = Record::new().field(0, self.userdata).field(10, [self.kind]);
        let event = match self.condition {
            Condition::Deadline(clock, deadline) if now(clock) < deadline => return None,
            Condition::Deadline(..) => event,
            Condition::Polled(_, index) if fds[index].revents().is_empty() => return None,
            Condition::Polled(descriptor, index) => {
                let bytes =
                    if self.kind == READ { unread_bytes(descriptor).unwrap_or(0) } else { 0 };
                let hung_up = fds[index].revents().intersects(PollFlags::HUP | PollFlags::ERR);
                event.field(16, bytes.to_le_bytes()).field(24, [u8::from(hung_up)])
            }
            Condition::Ready(bytes) => event.field(16, bytes.to_le_bytes()),
            Condition::Failed(code) => event.field(8, code.to_le_bytes()),
        };
        Some(event.0)
    }
}

fn now(clock: ClockId) -> u64 {
    abi::nanoseconds(clock_gettime(clock))
}

fn deadline<'a>(id: u32, timeout: u64, flags: u16) -> Outcome<Condition<'a>> {
    const ABSOLUTE: u16 = 1;
    match (abi::clock(id)?, flags) {
        // The guest's CPU time stands still while it waits.
        (ClockId::ProcessCPUTime | ClockId::ThreadCPUTime, _) => fail(Errno::NOTSUP),
        (clock, ABSOLUTE) => Ok(Condition::Deadline(clock, timeout)),
        // Setting the time of day does not change the length of a sleep.
        (_, 0) => {
            let clock = ClockId::Monotonic;
            Ok(Condition::Deadline(clock, now(clock).saturating_add(timeout)))
        }
        _ => fail(Errno::INVAL),
    }
}

fn readiness<'a>(
    table: &'a Table,
    fd: u32,
    right: u64,
    events: PollFlags,
    fds: &mut Vec<PollFd<'a>>,
) -> Outcome<Condition<'a>> {
    let descriptor = table.get(fd, right | rights::POLL_FD_READWRITE)?;
    Ok(match &descriptor.resource {
        Resource::Bytes(bytes) => Condition::Ready(bytes.get_ref().len() as u64 - bytes.position()),
        Resource::Captured(_) | Resource::Discarded => Condition::Ready(0),
        _ => {
            fds.push(PollFd::from_borrowed_fd(descriptor.host_fd()?, events));
            Condition::Polled(descriptor, fds.len() - 1)
        }
    })
}

fn unread_bytes(descriptor: &Descriptor) -> Outcome<u64> {
    let host = descriptor.host_fd()?;
    match descriptor.file_type {
        FileType::RegularFile => Ok((fstat(host)?.st_size as u64).saturating_sub(tell(host)?)),
        _ => Ok(ioctl_fionread(host)?),
    }
}
