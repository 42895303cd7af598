//! WASI on an awkward system. Each test has a process of its own, since it changes the standard
//! streams, the limits or the signals.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::{UnixDatagram, UnixStream};

use rustix::fs::{OFlags, fcntl_getfl};
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::stdio::{dup2_stdin, dup2_stdout};

use super::waiting::{CLOCK, HOUR, MONOTONIC, READABLE, WRITABLE, pipe, poll, subscribe};
use super::*;
use crate::child::passes_in_child;

/// A guest that inherits `stream` as its input and its output.
fn guest_on(stream: impl AsFd) -> Guest {
    io::stdout().flush().unwrap();
    dup2_stdin(&stream).and_then(|()| dup2_stdout(&stream)).unwrap();
    Guest::new(WasiCtxBuilder::new().inherit_stdin().inherit_stdout())
}

fn limit_descriptors(count: u64) {
    setrlimit(Resource::Nofile, Rlimit { current: Some(count), maximum: Some(count) }).unwrap();
}

#[test]
fn a_write_that_nobody_reads_ends_at_an_interrupt() {
    passes_in_child(|| {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
        let screen = openpt(flags).unwrap();
        unlockpt(&screen).unwrap();
        let terminal = ioctl_tiocgptpeer(&screen, flags).unwrap();
        let ((_peer, socket), (_reader, unnamed)) =
            (UnixStream::pair().unwrap(), io::pipe().unwrap());
        let (_, named) = pipe(&mut guest(), READ_ONLY);

        for stream in [terminal, socket.into(), unnamed.into(), named.into()] {
            let mut guest = guest_on(&stream);
            // A terminal makes two bytes of each of these.
            guest.bytes(BUFFER, 50_000).fill(b'\n');
            guest.set_iovecs(&[[BUFFER, 50_000]; 30]);
            guest.assert_interruptible("fd_write", &transfer(1, 30));
            guest.assert_interruptible("fd_write", &transfer(1, 30));
            assert!(!fcntl_getfl(stream).unwrap().contains(OFlags::NONBLOCK));
        }
    });
}

#[test]
fn writing_and_sleeping_need_no_free_descriptor() {
    passes_in_child(|| {
        let (mut reader, writer) = io::pipe().unwrap();
        let mut guest = guest_on(writer);
        limit_descriptors(32);
        let files: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        assert_eq!(guest.open("file", 0, READ_ONLY), Err(MFILE));

        guest.write(1, "out").unwrap();
        let mut written = [0; 3];
        io::Read::read_exact(&mut reader, &mut written).unwrap();
        assert_eq!(&written, b"out");
        assert_eq!(poll(&mut guest, &[[CLOCK, MONOTONIC, 25_000_000, 0]]), [[0; 4]]);
        let sleep = subscribe(&mut guest, &[[CLOCK, MONOTONIC, HOUR, 0]]);
        guest.assert_interruptible("poll_oneoff", &sleep);
        guest.set_iovecs(&[[BUFFER, 50_000]; 30]);
        guest.assert_interruptible("fd_write", &transfer(1, 30));
        drop(files);
    });
}

#[test]
fn subscriptions_can_outnumber_the_limit_on_descriptors() {
    passes_in_child(|| {
        let mut guest = guest();
        limit_descriptors(100);
        let (_, mut host) = pipe(&mut guest, READ_WRITE);
        host.write_all(b"x").unwrap();
        let fds = (0..70).map(|index| guest.open(["file", "pipe"][index % 2], 0, READ_WRITE));
        let kinds = [READABLE, WRITABLE, READABLE, WRITABLE];
        let subscriptions: Vec<_> =
            fds.flat_map(|fd| kinds.map(|kind| [kind, fd.unwrap().into(), 0, 0])).collect();
        let events = poll(&mut guest, &subscriptions);
        assert_eq!(events.iter().filter(|event| event[1] == 0).count(), 280);
    });
}

/// No local file system fails on `close`, so the host's descriptor is closed beforehand.
#[test]
fn closing_reports_the_hosts_error() {
    passes_in_child(|| {
        let mut guest = guest();
        let next = File::open("/dev/null").unwrap().as_raw_fd();
        let fd = guest.open("file", 0, READ_WRITE).unwrap();
        assert!(fs::read_link(format!("/proc/self/fd/{next}")).unwrap().ends_with("file"));
        // SAFETY: nothing opens a descriptor before its owner is done with this number.
        assert_eq!(unsafe { libc::close(next) }, 0);
        assert_eq!(wasi!(guest.fd_close(fd)), BADF);
        assert_eq!(guest.open("file", 0, READ_WRITE), Ok(fd), "the number is free all the same");
    });
}

#[test]
fn opening_a_leased_file_waits_for_the_lease_to_end() {
    passes_in_child(|| {
        let mut guest = guest();
        let holder = File::open(guest.host_path("file")).unwrap();
        // SAFETY: neither call takes a pointer.
        unsafe {
            libc::signal(libc::SIGIO, libc::SIG_IGN);
            assert_eq!(libc::fcntl(holder.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK), 0);
        }
        assert_eq!(wasi!(guest.path_open(ROOT, 0, "file", 0, FD_WRITE, 0, NONBLOCK, OUT)), AGAIN);
        thread::spawn(move || {
            thread::sleep(Duration::from_millis(50));
            drop(holder);
        });
        assert!(guest.open("file", 0, FD_WRITE).is_ok());
    });
}

#[test]
fn an_inherited_stream_shows_that_it_appends() {
    passes_in_child(|| {
        let log = tempfile::NamedTempFile::new().unwrap();
        for (appends, flags) in [(true, APPEND), (false, 0)] {
            let mut guest =
                guest_on(File::options().write(true).append(appends).open(&log).unwrap());
            assert_eq!(wasi!(guest.fd_fdstat_get(1, OUT)), OK);
            assert_eq!(guest.number(OUT + 2, 2), u64::from(flags));
            assert_eq!(wasi!(guest.fd_fdstat_set_flags(1, flags | NONBLOCK)), OK);
            assert_eq!(wasi!(guest.fd_fdstat_set_flags(1, flags ^ APPEND)), NOTSUP);
        }
    });
}

#[test]
fn a_datagram_socket_says_so_and_keeps_messages_whole() {
    const DATAGRAM_TYPE: u64 = 5;
    const WAITALL: u32 = 2;
    passes_in_child(|| {
        let (peer, socket) = UnixDatagram::pair().unwrap();
        let mut guest = guest_on(socket);
        assert_eq!((wasi!(guest.fd_fdstat_get(1, OUT)), guest.number(OUT, 1)), (OK, DATAGRAM_TYPE));
        assert_eq!(wasi!(guest.fd_filestat_get(1, OUT)), OK);
        assert_eq!(guest.number(OUT + 16, 1), DATAGRAM_TYPE);

        guest.set_iovecs(&[[BUFFER, 10_000]; 30]);
        for count in [2, 0] {
            assert_eq!(wasi!(guest.fd_write(1, IOVECS, count, OUT)), OK);
            assert_eq!(peer.recv(&mut [0; 30_000]).unwrap(), count * 10_000);
        }
        assert_eq!(wasi!(guest.fd_write(1, BUFFER, 2000, OUT)), MSGSIZE);

        peer.send(b"one").and_then(|_| peer.send(b"longer")).unwrap();
        guest.set_iovecs(&[[BUFFER, 4]]);
        for (text, truncated) in [("one", 0), ("long", 1)] {
            let errno = wasi!(guest.sock_recv(0, IOVECS, 1, WAITALL, OUT, OUT + 4));
            assert_eq!((guest.text(errno), guest.number(OUT + 4, 2)), (Ok(text.into()), truncated));
        }
    });
}

/// Makes `openat2` fail as on a kernel before 5.6. An emulator takes no filter, and is left as it is.
fn hide_openat2() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, libc::SYS_openat2 as u32, 1),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: the pointer is to one program, which points to its steps.
    let status = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) };
    assert!(status == 0 || crate::child::is_emulated());
}

#[test]
fn opening_gives_linuxs_results_with_and_without_openat2() {
    let compare = || {
        let names =
            ["file", "dir", "new", "link", "to-dir", "to-new", "to-new-dir", "to-dot", "self"];
        let endings = ["", "/", "//", "/.", "/./", "/../file", "/inner"];
        let modes = [
            (0, READ_ONLY, OFlags::RDONLY),
            (0, READ_WRITE, OFlags::RDWR),
            (CREAT, READ_ONLY, OFlags::CREATE),
            (CREAT, READ_WRITE, OFlags::CREATE | OFlags::RDWR),
            (CREAT | EXCL, READ_WRITE, OFlags::CREATE | OFlags::EXCL | OFlags::RDWR),
        ];
        let mut guest = guest();
        for (target, name) in ["dir", "new", "new/", "dir/.", "self"].into_iter().zip(&names[4..]) {
            assert_eq!(wasi!(guest.path_symlink(target, ROOT, *name)), OK);
        }
        let paths = names.iter().flat_map(|name| endings.map(|ending| format!("{name}{ending}")));
        for path in paths.chain([".", "./", "dir/..", "dir/../"].map(String::from)) {
            for ((oflags, rights, flags), lookup) in
                modes.into_iter().flat_map(|mode| [(mode, 0), (mode, FOLLOW)])
            {
                let flags = if lookup == FOLLOW { flags } else { flags | OFlags::NOFOLLOW };
                let native =
                    rustix::fs::open(guest.host_path(&path), flags, rustix::fs::Mode::RWXU);
                let was_made = fs::remove_file(guest.host_path("new")).is_ok();
                let expected = match native.map_err(|errno| errno.raw_os_error()) {
                    Ok(_) => OK,
                    Err(libc::EEXIST) => EXIST,
                    Err(libc::EISDIR) => ISDIR,
                    Err(libc::ELOOP) => LOOP,
                    Err(libc::ENOENT) => NOENT,
                    Err(libc::ENOTDIR) => NOTDIR,
                    Err(errno) => panic!("{path}: {errno}"),
                };
                let errno = wasi!(guest.path_open(ROOT, lookup, &*path, oflags, rights, 0, 0, OUT));
                let is_made = fs::remove_file(guest.host_path("new")).is_ok();
                assert_eq!((errno, is_made), (expected, was_made), "{path} with {flags:?}");
                if errno == OK {
                    let fd = guest.number(OUT, 4);
                    assert_eq!(wasi!(guest.fd_close(fd)), OK);
                }
            }
        }
    };
    passes_in_child(|| {
        compare();
        hide_openat2();
        compare();
    });
}
