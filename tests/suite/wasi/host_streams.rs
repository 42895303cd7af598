//! A host's own `Read` and `Write` as standard streams.

use std::io::{self, BufWriter, Read, Write};

use updraft::wasi::BrokenPipe;

use super::waiting::{CLOCK, MONOTONIC, READABLE, poll};
use super::*;

/// A stream that runs a function for every transfer.
struct Scripted<F>(F);

impl<F: FnMut() -> io::Result<usize>> Read for Scripted<F> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0()
    }
}

impl<F: FnMut() -> io::Result<usize>> Write for Scripted<F> {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        self.0()
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn bytes_come_from_a_reader_and_are_flushed_to_a_writer() {
    let (mut screen, output) = io::pipe().unwrap();
    let errors = tempfile::NamedTempFile::new().unwrap();
    let mut guest = Guest::new(
        WasiCtxBuilder::new()
            .stdin_reader(b"abc".chain(&b"de"[..]))
            .stdout_writer(BufWriter::new(output))
            .stderr_writer(errors.reopen().unwrap()),
    );
    assert_eq!([2, 9, 9, 9].map(|length| guest.read(0, length).unwrap()), ["ab", "c", "de", ""]);
    guest.write(1, "seen").unwrap();
    let mut seen = [0; 4];
    screen.read_exact(&mut seen).unwrap();
    assert_eq!(&seen, b"seen");

    guest.set_iovecs(&[[BUFFER, 50_000]; 3]);
    assert_eq!((wasi!(guest.fd_write(2, IOVECS, 3, OUT)), guest.number(OUT, 4)), (OK, 150_000));
    assert!(std::fs::read(&errors).unwrap() == guest.bytes(BUFFER, 50_000).repeat(3));
    drop(guest);
    assert_eq!(io::read_to_string(screen).unwrap(), "", "the writer is dropped with the store");
}

#[test]
fn an_interrupt_ends_a_wait_and_loses_no_input() {
    let ((input, mut keyboard), (_screen, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let mut guest = Guest::new(WasiCtxBuilder::new().stdin_reader(input).stdout_writer(output));
    guest.set_iovecs(&[[BUFFER, 50_000]; 30]);
    guest.assert_interruptible("fd_write", &transfer(1, 30));
    guest.assert_interruptible("fd_write", &transfer(1, 1));
    guest.assert_interruptible("fd_read", &transfer(0, 1));
    keyboard.write_all(b"late").unwrap();
    assert_eq!(guest.read(0, 9).unwrap(), "late");
}

#[test]
fn a_reader_can_be_polled_and_read_without_blocking() {
    let (input, mut keyboard) = io::pipe().unwrap();
    let mut guest = Guest::new(WasiCtxBuilder::new().stdin_reader(input));
    let readable = [READABLE, 0, 0, 0];
    assert_eq!(wasi!(guest.fd_fdstat_set_flags(0, NONBLOCK)), OK);
    assert_eq!(guest.read(0, 9), Err(AGAIN));
    assert_eq!(poll(&mut guest, &[readable, [CLOCK, MONOTONIC, 1000, 0]]), [[1, 0, 0, 0]]);
    keyboard.write_all(b"hi").unwrap();
    assert_eq!(poll(&mut guest, &[readable]), [[0, 0, 2, 0]]);
    assert_eq!(guest.read(0, 9).unwrap(), "hi");
}

#[test]
fn a_streams_errors_reach_the_guest() {
    let mut reads =
        [Err(io::ErrorKind::Interrupted.into()), Err(io::Error::other("no")), Ok(0)].into_iter();
    let mut writes = [Ok(0), Err(io::ErrorKind::BrokenPipe.into())].into_iter();
    let mut guest = Guest::new(
        WasiCtxBuilder::new()
            .stdin_reader(Scripted(move || reads.next().unwrap()))
            .stdout_writer(Scripted(move || writes.next().unwrap()))
            .stderr_writer(Scripted(|| std::panic::resume_unwind(Box::new(())))),
    );
    assert_eq!([guest.read(0, 9), guest.read(0, 9)], [Err(IO), Ok(String::new())]);
    assert_eq!([guest.write(2, "x"), guest.write(2, "x")], [Err(IO), Err(IO)]);
    assert_eq!(guest.write(1, "x"), Err(NOSPC));
    let error = guest.call("fd_write", &transfer(1, 1)).unwrap_err();
    assert_eq!(error.downcast_ref(), Some(&BrokenPipe));
}
