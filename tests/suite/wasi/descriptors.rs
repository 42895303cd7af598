//! Reading, writing and the table of descriptors.

use updraft::wasi::CapturedOutput;

use super::*;
use crate::fuzzing::guest::MEMORY_BYTES;

fn position(guest: &mut Guest, fd: u32) -> u64 {
    assert_eq!(wasi!(guest.fd_tell(fd, OUT)), OK);
    guest.number(OUT, 8)
}

#[test]
fn buffers_are_filled_and_written_in_the_order_of_their_list() {
    let mut guest = guest();
    let fd = guest.open("file", 0, READ_WRITE).unwrap();
    guest.set_iovecs(&[[BUFFER + 5, 2], [0, 0], [BUFFER, 3], [BUFFER + 3, 2]]);
    assert_eq!(wasi!(guest.fd_read(fd, IOVECS, 4, OUT)), OK);
    assert_eq!(guest.text(OK).unwrap(), "2345601");
    assert_eq!(wasi!(guest.fd_write(fd, IOVECS, 4, OUT)), OK);
    assert_eq!(guest.host_text("file"), "01234560123456");
}

#[test]
fn overlapping_buffers_are_filled_in_order() {
    let mut guest = guest();
    let fd = guest.open("file", 0, READ_ONLY).unwrap();
    guest.set_iovecs(&[[BUFFER, 4], [BUFFER + 2, 4]]);
    assert_eq!(wasi!(guest.fd_read(fd, IOVECS, 2, OUT)), OK);
    assert_eq!((guest.number(OUT, 4), &*guest.bytes(BUFFER, 6)), (8, &b"014567"[..]));
    assert_eq!(guest.read(fd, 99).unwrap(), "89");
    assert_eq!(guest.read(fd, 99).unwrap(), "");
}

#[test]
fn seeking_moves_the_position_and_positioned_transfers_do_not() {
    let mut guest = guest();
    let fd = guest.open("file", 0, READ_WRITE).unwrap();
    for (offset, whence, expected) in [(4, 0, 4), (-1, 1, 3), (5, 2, 15), (-2, 2, 8)] {
        assert_eq!(wasi!(guest.fd_seek(fd, offset, whence, OUT)), OK);
        assert_eq!(guest.number(OUT, 8), expected);
    }
    for (offset, whence) in [(-1, 0), (-9, 1), (0, 3)] {
        assert_eq!(wasi!(guest.fd_seek(fd, offset, whence, OUT)), INVAL);
    }
    guest.set_iovecs(&[[BUFFER, 2]]);
    assert_eq!(wasi!(guest.fd_pread(fd, IOVECS, 1, 5, OUT)), OK);
    assert_eq!(wasi!(guest.fd_pwrite(fd, IOVECS, 1, 0, OUT)), OK);
    assert_eq!(wasi!(guest.fd_pread(fd, IOVECS, 1, u64::MAX, OUT)), INVAL);
    assert_eq!((guest.host_text("file").as_str(), position(&mut guest, fd)), ("5623456789", 8));
    assert_eq!(wasi!(guest.fd_seek(0, 0, 0, OUT)), SPIPE);
    assert_eq!(wasi!(guest.fd_seek(ROOT, 0, 0, OUT)), ISDIR);
}

#[test]
fn append_can_be_turned_on_and_off() {
    let mut guest = guest();
    assert_eq!(wasi!(guest.path_open(ROOT, 0, "file", 0, READ_WRITE, 0, APPEND, OUT)), OK);
    let fd = guest.number(OUT, 4) as u32;
    for (text, flags, next_flags) in [("a", APPEND, 0), ("b", 0, APPEND), ("c", APPEND, 0)] {
        assert_eq!(wasi!(guest.fd_fdstat_get(fd, OUT)), OK);
        assert_eq!([guest.number(OUT, 1), guest.number(OUT + 2, 2)], [4, flags.into()]);
        assert_eq!(wasi!(guest.fd_seek(fd, 0, 0, OUT)), OK);
        guest.write(fd, text).unwrap();
        assert_eq!(wasi!(guest.fd_fdstat_set_flags(fd, next_flags)), OK);
    }
    assert_eq!(guest.host_text("file"), "b123456789ac");
    assert_eq!(wasi!(guest.fd_fdstat_set_flags(fd, 16)), NOTSUP);
    assert_eq!(wasi!(guest.fd_fdstat_set_flags(fd, 32)), INVAL);
}

#[test]
fn a_file_is_resized_dated_and_synced() {
    let mut guest = guest();
    let fd = guest.open("file", 0, READ_WRITE).unwrap();
    assert_eq!(wasi!(guest.fd_filestat_set_size(fd, 2)), OK);
    assert_eq!(wasi!(guest.fd_allocate(fd, 1, 3)), OK);
    assert_eq!(guest.host_text("file"), "01\0\0");
    assert_eq!(wasi!(guest.fd_filestat_set_times(fd, 7, 9, 1 | 4)), OK);
    assert_eq!(wasi!(guest.fd_filestat_get(fd, OUT)), OK);
    assert_eq!([32, 40, 48].map(|offset| guest.number(OUT + offset, 8)), [4, 7, 9]);
    assert_eq!(
        [wasi!(guest.fd_advise(fd, 0, 0, 5)), wasi!(guest.fd_advise(fd, 0, 0, 6))],
        [OK, INVAL]
    );
    for fd in [fd, ROOT] {
        assert_eq!([wasi!(guest.fd_sync(fd)), wasi!(guest.fd_datasync(fd))], [OK; 2]);
    }
}

#[test]
fn renumbering_moves_a_descriptor_onto_an_open_one_only() {
    let output = CapturedOutput::new(99);
    let mut guest = Guest::new(WasiCtxBuilder::new().stdout(output.clone()));
    let [fd, spare] = [(); 2].map(|()| guest.open("file", TRUNC, READ_WRITE).unwrap());
    assert_eq!(wasi!(guest.fd_renumber(1, spare)), OK);
    assert_eq!(guest.write(1, "lost"), Err(BADF));
    assert_eq!(wasi!(guest.fd_renumber(fd, 2)), OK);
    assert_eq!(wasi!(guest.fd_renumber(2, 2)), OK);
    for (from, to) in [(fd, 2), (2, fd), (2, 1), (2, 9), (2, u32::MAX)] {
        assert_eq!(wasi!(guest.fd_renumber(from, to)), BADF, "{from} to {to}");
    }
    guest.write(spare, "out").unwrap();
    guest.write(2, "err").unwrap();
    assert_eq!((output.contents(), guest.host_text("file")), (b"out".to_vec(), "err".to_owned()));
    assert_eq!([wasi!(guest.fd_close(2)), wasi!(guest.fd_close(2))], [OK, BADF]);
    assert_eq!(guest.open("file", 0, READ_ONLY), Ok(1));
}

#[test]
fn standard_streams_can_live_in_memory() {
    let errors = CapturedOutput::new(5);
    let mut guest = Guest::new(WasiCtxBuilder::new().stdin("abc").stderr(errors.clone()));
    assert_eq!([2, 2, 2].map(|length| guest.read(0, length).unwrap()), ["ab", "c", ""]);
    assert_eq!(guest.write(1, "discarded").unwrap(), "discarded");
    assert_eq!(guest.write(2, "too long").unwrap(), "too l");
    assert_eq!(guest.write(2, "ong"), Err(NOSPC));
    assert_eq!(errors.contents(), b"too l");
    assert_eq!([guest.write(0, "x"), guest.read(1, 1)], [Err(NOTCAPABLE), Err(NOTCAPABLE)]);
    assert_eq!(wasi!(guest.fd_filestat_get(1, OUT)), OK);
}

#[test]
fn socket_functions_refuse_other_descriptors() {
    let mut guest = guest();
    for (fd, errno) in [(1, NOTSOCK), (9, BADF)] {
        assert_eq!(wasi!(guest.sock_accept(fd, 0, OUT)), errno);
        assert_eq!(wasi!(guest.sock_recv(fd, IOVECS, 0, 0, OUT, OUT)), errno);
        assert_eq!(wasi!(guest.sock_send(fd, IOVECS, 0, 0, OUT)), errno);
        assert_eq!(wasi!(guest.sock_shutdown(fd, 3)), errno);
    }
}

#[test]
fn a_bad_pointer_is_a_fault_and_nothing_happens() {
    let mut guest = Guest::new(WasiCtxBuilder::new().arg("guest"));
    let fd = guest.open("file", 0, READ_WRITE).unwrap();
    for bad in [MEMORY_BYTES - 3, MEMORY_BYTES, u32::MAX - 1] {
        guest.set_iovecs(&[[BUFFER, 4], [bad, 4]]);
        let results = [
            wasi!(guest.fd_read(fd, IOVECS, 1, bad)),
            wasi!(guest.fd_read(fd, IOVECS, 2, OUT)),
            wasi!(guest.fd_write(fd, IOVECS, 1, bad)),
            wasi!(guest.fd_write(fd, IOVECS, 2, OUT)),
            wasi!(guest.fd_write(fd, bad, u32::MAX, OUT)),
            wasi!(guest.fd_seek(fd, 1, 0, bad)),
            wasi!(guest.fd_readdir(ROOT, bad, 99, 0, OUT)),
            wasi!(guest.path_open(ROOT, 0, "new", CREAT, READ_WRITE, 0, 0, bad)),
            wasi!(guest.path_create_directory(ROOT, bad, 4)),
            wasi!(guest.args_get(bad, BUFFER)),
            wasi!(guest.args_get(OUT, bad)),
            wasi!(guest.random_get(bad, u32::MAX)),
            wasi!(guest.poll_oneoff(bad, BUFFER, 1, OUT)),
        ];
        assert_eq!(results, [FAULT; 13]);
    }
    assert_eq!(guest.read(fd, 99).unwrap(), "0123456789");
    assert!(!guest.host_path("new").exists());
}
