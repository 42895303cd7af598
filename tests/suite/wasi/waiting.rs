//! `poll_oneoff`, pipes, and interrupting a guest that waits.

use std::fs::File;
use std::io::{Read, Write};
use std::time::Instant;

use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::*;

pub const CLOCK: u64 = 0;
pub const READABLE: u64 = 1;
pub const WRITABLE: u64 = 2;
pub const MONOTONIC: u64 = 1;
const ABSOLUTE: u64 = 1;
pub const HOUR: u64 = 3_600_000_000_000;
const SUBSCRIPTIONS: u32 = 0x6000;

/// A subscription's type, clock or descriptor, timeout and flags.
type Subscription = [u64; 4];

/// Writes the subscriptions, each with its index for user data, and returns the call's arguments.
pub fn subscribe(guest: &mut Guest, subscriptions: &[Subscription]) -> [Argument; 4] {
    for (index, &[kind, id, timeout, flags]) in subscriptions.iter().enumerate() {
        let words = [index as u64, kind, id, timeout, 0, flags].map(u64::to_le_bytes);
        guest.bytes(SUBSCRIPTIONS + 48 * index as u32, 48).copy_from_slice(words.as_flattened());
    }
    [SUBSCRIPTIONS, BUFFER, subscriptions.len() as u32, OUT].map(Argument::from)
}

/// Each event's user data, error, byte count and flags.
pub fn poll(guest: &mut Guest, subscriptions: &[Subscription]) -> Vec<[u64; 4]> {
    let arguments = subscribe(guest, subscriptions);
    assert_eq!(guest.call("poll_oneoff", &arguments).unwrap(), OK);
    let events = (0..guest.number(OUT, 4) as u32).map(|index| BUFFER + 32 * index);
    let fields = [(0, 8), (8, 2), (16, 8), (24, 2)];
    events.map(|event| fields.map(|(at, size)| guest.number(event + at, size))).collect()
}

/// A named pipe: the guest's descriptor with `rights`, and the host's for both directions.
pub fn pipe(guest: &mut Guest, rights: u64) -> (u32, File) {
    let path = guest.host_path("pipe");
    mknodat(CWD, &path, FileType::Fifo, Mode::RWXU, 0).unwrap();
    let host = File::options().read(true).write(true).open(path).unwrap();
    (guest.open("pipe", 0, rights).unwrap(), host)
}

#[test]
fn a_sleep_lasts_until_its_earliest_deadline() {
    let mut guest = guest();
    let start = Instant::now();
    let events = poll(&mut guest, &[[CLOCK, MONOTONIC, HOUR, 0], [CLOCK, 0, 5_000_000, 0]]);
    assert_eq!(events, [[1, 0, 0, 0]]);
    assert!(start.elapsed() >= Duration::from_millis(5));

    for clock in [0, MONOTONIC] {
        assert_eq!(wasi!(guest.clock_time_get(clock, 0, OUT)), OK);
        let deadline = guest.number(OUT, 8) + 5_000_000;
        let events =
            poll(&mut guest, &[[CLOCK, clock, deadline, ABSOLUTE], [CLOCK, clock, u64::MAX, 0]]);
        assert_eq!(events, [[0, 0, 0, 0]]);
        assert_eq!(wasi!(guest.clock_time_get(clock, 0, OUT)), OK);
        assert!(guest.number(OUT, 8) >= deadline);
    }
}

#[test]
fn files_are_ready_and_a_bad_subscription_is_an_event() {
    let mut guest = Guest::new(WasiCtxBuilder::new().stdin("abc"));
    let file = guest.open("file", 0, READ_ONLY).unwrap();
    guest.read(file, 4).unwrap();
    let (file, error) = (file.into(), |errno| errno as u64);
    let cases = [
        ([READABLE, 0, 0, 0], 0, 3),
        ([WRITABLE, 1, 0, 0], 0, 0),
        ([READABLE, file, 0, 0], 0, 6),
        ([WRITABLE, file, 0, 0], error(NOTCAPABLE), 0),
        ([READABLE, 99, 0, 0], error(BADF), 0),
        ([CLOCK, 4, 0, 0], error(INVAL), 0),
        ([CLOCK, 2, 1, 0], error(NOTSUP), 0),
    ];
    let expected: Vec<_> =
        (0..).zip(cases).map(|(index, (_, errno, bytes))| [index, errno, bytes, 0]).collect();
    assert_eq!(poll(&mut guest, &cases.map(|case| case.0)), expected);

    for subscriptions in [&[][..], &[[3, 0, 0, 0]]] {
        let arguments = subscribe(&mut guest, subscriptions);
        assert_eq!(guest.call("poll_oneoff", &arguments).unwrap(), INVAL);
    }
}

#[test]
fn a_pipe_is_ready_when_it_has_data_or_no_writer() {
    let mut guest = guest();
    let (fd, mut host) = pipe(&mut guest, READ_ONLY);
    let readable = [READABLE, fd.into(), 0, 0];
    assert_eq!(poll(&mut guest, &[readable, [CLOCK, MONOTONIC, 1000, 0]]), [[1, 0, 0, 0]]);
    assert_eq!(wasi!(guest.fd_fdstat_set_flags(fd, NONBLOCK)), OK);
    assert_eq!(guest.read(fd, 9), Err(AGAIN));
    host.write_all(b"hi").unwrap();
    assert_eq!(poll(&mut guest, &[readable]), [[0, 0, 2, 0]]);
    assert_eq!(guest.read(fd, 9).unwrap(), "hi");
    drop(host);
    assert_eq!(poll(&mut guest, &[readable]), [[0, 0, 0, 1]]);
    assert_eq!(guest.read(fd, 9).unwrap(), "");
}

#[test]
fn a_write_larger_than_a_pipe_completes() {
    let mut guest = guest();
    let (fd, mut host) = pipe(&mut guest, FD_WRITE);
    let text: String = (0..6000).map(|number| format!("{number:7} ")).collect();
    guest.bytes(BUFFER, text.len()).copy_from_slice(text.as_bytes());
    guest.set_iovecs(&[[BUFFER, text.len() as u32]; 5]);
    let mut received = vec![0; 5 * text.len()];
    thread::scope(|scope| {
        scope.spawn(|| host.read_exact(&mut received).unwrap());
        assert_eq!(wasi!(guest.fd_write(fd, IOVECS, 5, OUT)), OK);
    });
    assert_eq!(guest.number(OUT, 4), received.len() as u64);
    assert!(received == text.repeat(5).as_bytes());
}

#[test]
fn an_interrupt_stops_a_guest_that_sleeps_reads_or_writes() {
    let mut guest = guest();
    let (fd, _host) = pipe(&mut guest, READ_WRITE);
    guest.set_iovecs(&[[BUFFER, 50_000]; 30]);
    let sleep = subscribe(&mut guest, &[[CLOCK, MONOTONIC, HOUR, 0]]);
    for (name, arguments) in
        [("poll_oneoff", sleep), ("fd_read", transfer(fd, 1)), ("fd_write", transfer(fd, 30))]
    {
        guest.assert_interruptible(name, &arguments);
        assert_eq!(poll(&mut guest, &[[CLOCK, MONOTONIC, 1000, 0]]).len(), 1, "after {name}");
    }
}

#[test]
fn one_descriptor_is_ready_for_writing_and_not_for_reading() {
    let mut guest = guest();
    let (fd, _host) = pipe(&mut guest, READ_WRITE);
    let [read, write] = [READABLE, WRITABLE].map(|kind| [kind, fd.into(), 0, 0]);
    assert_eq!(poll(&mut guest, &[read, write, read, write]), [[1, 0, 0, 0], [3, 0, 0, 0]]);
}

#[test]
fn opening_a_named_pipe_to_write_waits_for_a_reader() {
    let mut guest = guest();
    let path = guest.host_path("pipe");
    mknodat(CWD, &path, FileType::Fifo, Mode::RWXU, 0).unwrap();
    assert_eq!(wasi!(guest.path_open(ROOT, 0, "pipe", 0, FD_WRITE, 0, NONBLOCK, OUT)), NXIO);
    let mut arguments = [ROOT, 0, 0, 0, FD_WRITE as u32, 0, 0, OUT].map(Argument::from);
    arguments[2] = "pipe".into();
    guest.assert_interruptible("path_open", &arguments);

    let reader = thread::spawn(|| std::fs::read_to_string(path).unwrap());
    let fd = guest.open("pipe", 0, FD_WRITE).unwrap();
    guest.write(fd, "through").unwrap();
    assert_eq!(wasi!(guest.fd_close(fd)), OK);
    assert_eq!(reader.join().unwrap(), "through");
}
