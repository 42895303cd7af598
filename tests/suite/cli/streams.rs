//! Standard streams that a guest inherits from the process: pipes, files, terminals and sockets.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};

use rustix::fs::{OFlags, fcntl_getfl};

use super::terminal::Terminal;
use super::{Folder, program};

/// A folder with `guest.wat`, which runs `body` and imports `functions`, each a name and parameters.
fn guest(functions: &[(&str, &str)], body: &str) -> Folder {
    let import = |(name, params): &(&str, &str)| {
        format!(
            r#"(import "wasi_snapshot_preview1" "{name}" (func ${name} (param {params}) (result i32)))"#
        )
    };
    Folder::new()
        .with("guest.wat", program(&functions.iter().map(import).collect::<String>(), body))
}

#[test]
fn non_blocking_output_is_still_complete_and_the_hosts_pipe_stays_blocking() {
    let folder = guest(
        &[("fd_fdstat_set_flags", "i32 i32")],
        "(drop (memory.grow (i32.const 16)))
         (call $fd_fdstat_set_flags (i32.const 1) (i32.const 4))
         (call $print (i32.const 0) (i32.const 1000000))
         (call $exit)",
    );
    let (reader, writer) = io::pipe().unwrap();
    let mut child =
        folder.command(&["guest.wat"]).stdout(writer.try_clone().unwrap()).spawn().unwrap();
    assert_eq!(io::copy(&mut reader.take(1_000_000), &mut io::sink()).unwrap(), 1_000_000);
    assert!(child.wait().unwrap().success());
    assert!(!fcntl_getfl(writer).unwrap().contains(OFlags::NONBLOCK));
}

#[test]
fn an_inherited_file_can_be_written_and_not_truncated() {
    let folder = guest(
        &[("fd_filestat_set_size", "i32 i64")],
        "(call $print (i32.const 16) (i32.const 3))
         (call $exit (call $fd_filestat_set_size (i32.const 1) (i64.const 0)))",
    )
    .with("log", "earlier\n");
    let log = File::options().append(true).open(folder.path("log")).unwrap();
    assert_eq!(folder.command(&["guest.wat"]).stdout(log).status().unwrap().code(), Some(76));
    assert_eq!(fs::read_to_string(folder.path("log")).unwrap(), "earlier\nhi\n");
}

/// A C library's `isatty` looks for a character device that has no right to seek.
#[test]
fn only_a_terminal_looks_like_one() {
    let folder = guest(
        &[("fd_fdstat_get", "i32 i32")],
        "(drop (call $fd_fdstat_get (i32.const 0) (i32.const 32)))
         (i32.store8 (i32.const 18) (i32.add (i32.const 48) (i32.and
           (i32.eq (i32.load8_u (i32.const 32)) (i32.const 2))
           (i32.eqz (i32.and (i32.load (i32.const 40)) (i32.const 0x24))))))
         (call $print (i32.const 16) (i32.const 3))",
    );
    Terminal::start(folder.command(&["guest.wat"])).expect("hi1");
    folder.run(&["guest.wat"]).prints("hi0");
    let null = File::open("/dev/null").unwrap();
    assert_eq!(folder.command(&["guest.wat"]).stdin(null).output().unwrap().stdout, b"hi0");
}

#[test]
fn a_guest_serves_a_socket_that_it_inherits() {
    // Accepts, peeks, waits for six bytes, sends them back and shuts down. A failure sets the status.
    let folder = guest(
        &[
            ("sock_accept", "i32 i32 i32"),
            ("sock_recv", "i32 i32 i32 i32 i32 i32"),
            ("sock_send", "i32 i32 i32 i32 i32"),
            ("sock_shutdown", "i32 i32"),
        ],
        "(i64.store (i32.const 0) (i64.const 0x6_0000_0040))
         (call $sock_accept (i32.const 0) (i32.const 0) (i32.const 8))
         (i32.or (call $sock_recv (i32.load (i32.const 8))
           (i32.const 0) (i32.const 1) (i32.const 1) (i32.const 32) (i32.const 36)))
         (call $print (i32.const 64) (i32.const 6))
         (i32.or (call $sock_recv (i32.const 3)
           (i32.const 0) (i32.const 1) (i32.const 2) (i32.const 32) (i32.const 36)))
         (i32.or (call $sock_send (i32.const 3) (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 32)))
         (i32.or (call $sock_shutdown (i32.const 3) (i32.const 2)))
         (call $exit)",
    );
    let listener = OwnedFd::from(UnixListener::bind(folder.path("socket")).unwrap());
    let mut child = folder.command(&["guest.wat"]).stdin(listener).spawn().unwrap();
    let mut client = UnixStream::connect(folder.path("socket")).unwrap();
    client.write_all(b"abc").unwrap();
    let mut peeked = [0; 6];
    child.stdout.as_mut().unwrap().read_exact(&mut peeked).unwrap();
    assert_eq!(&peeked, b"abc\0\0\0");
    client.write_all(b"def").unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    assert_eq!(io::read_to_string(client).unwrap(), "abcdef");
    assert!(child.wait().unwrap().success());
}
