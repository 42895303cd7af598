//! `poll_oneoff`: sleeping, and waiting for descriptors.

use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{FileType, fstat, tell};
use rustix::io::ioctl_fionread;
use rustix::time::{ClockId, clock_gettime};

use crate::wasi::failure::{Errno, Outcome, fail};
use crate::wasi::p1::abi::{self, Record, field, rights};
use crate::wasi::p1::call::Call;
use crate::wasi::p1::descriptor::Table;
use crate::wasi::resource::{Kind, Readiness, Resource};
use crate::wasi::wait::{GLANCE, poll_list};
use crate::wasi::{lock, relay};

const SUBSCRIPTION_BYTES: usize = 48;
const EVENT_BYTES: usize = 32;
/// Two for each possible descriptor and as many clocks again. It bounds what the host allocates.
const MAX_SUBSCRIPTIONS: u32 = 1 << 16;

const CLOCK: u8 = 0;
const READ: u8 = 1;
const WRITE: u8 = 2;

struct Subscription {
    userdata: [u8; 8],
    kind: u8,
    condition: Condition,
}

enum Condition {
    Deadline(ClockId, u64),
    /// The host's descriptor has one of these events.
    Polled(Arc<Resource>, PollFlags),
    /// A file or a stream in memory, which is always ready.
    Ready(Arc<Resource>),
    Relayed(Arc<relay::Reader>),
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
        self.memory.check(subscriptions, count as usize * SUBSCRIPTION_BYTES)?;
        self.pay_for(u64::from(count) * SUBSCRIPTION_BYTES as u64)?;
        let subscriptions = self
            .memory
            .bytes(subscriptions, count as usize * SUBSCRIPTION_BYTES)?
            .chunks_exact(SUBSCRIPTION_BYTES)
            .map(|record| Subscription::decode(record, &self.ctx.table))
            .collect::<Outcome<Vec<_>>>()?;
        let mut fds = poll_list(subscriptions.iter().filter_map(|one| match &one.condition {
            Condition::Polled(resource, events) => Some((resource.host_fd(), *events)),
            _ => None,
        }))?;

        let mut occurred = Vec::new();
        while occurred.is_empty() {
            let timeout = subscriptions.iter().filter_map(Subscription::time_left).min();
            self.waiter.poll(&mut fds, timeout)?;
            for subscription in &subscriptions {
                self.waiter.check()?;
                occurred.extend(subscription.event(&fds));
            }
        }
        self.memory.write(events, occurred.as_flattened())?;
        self.memory.write_size(out, occurred.len())
    }
}

impl Subscription {
    /// A subscription that cannot be met is no failure of the call: its event carries the error.
    fn decode(record: &[u8], table: &Table) -> Outcome<Self> {
        let (kind, id) = (record[8], u32::from_le_bytes(field(record, 16)));
        let condition = match kind {
            CLOCK => {
                let timeout = u64::from_le_bytes(field(record, 24));
                deadline(id, timeout, u16::from_le_bytes(field(record, 40)))
            }
            READ => readiness(table, id, rights::FD_READ, PollFlags::IN),
            WRITE => readiness(table, id, rights::FD_WRITE, PollFlags::OUT),
            _ => return fail(Errno::INVAL),
        };
        let condition = condition.or_else(|failure| failure.into_code().map(Condition::Failed))?;
        Ok(Self { userdata: field(record, 0), kind, condition })
    }

    /// How long the call can wait before it looks at this again, unless `poll` will tell.
    fn time_left(&self) -> Option<Duration> {
        match &self.condition {
            Condition::Deadline(clock, deadline) => {
                Some(Duration::from_nanos(deadline.saturating_sub(now(*clock))))
            }
            Condition::Polled(..) => None,
            Condition::Relayed(reader) if reader.available().is_none() => Some(GLANCE),
            Condition::Relayed(_) | Condition::Ready(_) | Condition::Failed(_) => {
                Some(Duration::ZERO)
            }
        }
    }

    fn event(&self, fds: &[PollFd<'_>]) -> Option<[u8; EVENT_BYTES]> {
        let event = Record::new().field(0, self.userdata).field(10, [self.kind]);
        let bytes =
            |resource| if self.kind == READ { unread_bytes(resource).unwrap_or(0) } else { 0 };
        let event = match &self.condition {
            Condition::Deadline(clock, deadline) if now(*clock) < *deadline => return None,
            Condition::Deadline(..) => event,
            Condition::Polled(resource, events) => {
                let fd = resource.host_fd().ok()?.as_raw_fd();
                let index = fds.binary_search_by_key(&fd, |fd| fd.as_fd().as_raw_fd()).ok()?;
                let (occurred, ended) = (fds[index].revents(), PollFlags::HUP | PollFlags::ERR);
                if !occurred.intersects(*events | ended | PollFlags::NVAL) {
                    return None;
                }
                let hung_up = u8::from(occurred.intersects(ended));
                event.field(16, bytes(resource).to_le_bytes()).field(24, [hung_up])
            }
            Condition::Ready(resource) => event.field(16, bytes(resource).to_le_bytes()),
            Condition::Relayed(reader) => event.field(16, reader.available()?.to_le_bytes()),
            Condition::Failed(code) => event.field(8, code.to_le_bytes()),
        };
        Some(event.0)
    }
}

fn now(clock: ClockId) -> u64 {
    abi::nanoseconds(clock_gettime(clock))
}

fn deadline(id: u32, timeout: u64, flags: u16) -> Outcome<Condition> {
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

fn readiness(table: &Table, fd: u32, right: u64, events: PollFlags) -> Outcome<Condition> {
    let resource = Arc::clone(&table.get(fd, right | rights::POLL_FD_READWRITE)?.resource);
    Ok(match resource.readiness() {
        Readiness::Relayed(reader) => Condition::Relayed(Arc::clone(reader)),
        Readiness::Polled => Condition::Polled(resource, events),
        Readiness::Always => Condition::Ready(resource),
    })
}

fn unread_bytes(resource: &Resource) -> Outcome<u64> {
    if let Kind::Bytes(bytes) = &resource.kind {
        return Ok(relay::unread_bytes(&lock(bytes)));
    }
    let host = resource.host_fd()?;
    match resource.file_type {
        FileType::RegularFile => Ok((fstat(host)?.st_size as u64).saturating_sub(tell(host)?)),
        _ => Ok(ioctl_fionread(host)?),
    }
}
