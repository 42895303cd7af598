//! Rights, as real programs ask for them and as a guest gives them up.

use super::*;

const FD_READDIR: u64 = 1 << 14;
const PATH_OPEN: u64 = 1 << 13;
const PATH_FILESTAT_SET_SIZE: u64 = 1 << 19;
const FD_FILESTAT_SET_TIMES: u64 = 1 << 23;
/// Every right whose name starts with `path`, and `fd_readdir`.
const PATHS: u64 = 0x071f_fe00;

fn open_with(guest: &mut Guest, dir: u32, path: &str, oflags: u32, rights: [u64; 2]) -> u32 {
    let errno = wasi!(guest.path_open(dir, 0, path, oflags, rights[0], rights[1], 0, OUT));
    assert_eq!(errno, OK, "{path} with {rights:x?}");
    guest.number(OUT, 4) as u32
}

#[test]
fn a_program_has_its_files_beneath_a_directory_that_it_opened() {
    let for_reading = READ_ONLY & !PATH_FILESTAT_SET_SIZE;
    let libraries = [
        ("Zig", [PATHS, PATHS]),
        ("Go", [for_reading, READ_WRITE]),
        ("Rust", [for_reading, for_reading]),
        ("wasi-libc, to search", [READ_ONLY & !(FD_READ | FD_READDIR), READ_WRITE]),
        ("none", [0, 0]),
    ];
    for (library, rights) in libraries {
        let mut guest = guest();
        let dir = open_with(&mut guest, ROOT, "dir", DIRECTORY, rights);
        assert_eq!(wasi!(guest.path_create_directory(dir, "deep")), OK, "{library}");
        let deep = open_with(&mut guest, dir, "deep", DIRECTORY, rights);
        assert_eq!(wasi!(guest.fd_readdir(deep, BUFFER, 99, 0, OUT)), OK, "{library}");

        let old = open_with(&mut guest, dir, "inner", 0, [FD_READ, 0]);
        assert_eq!(guest.read(old, 9).unwrap(), "inner");
        let results = [
            wasi!(guest.fd_sync(old)),
            wasi!(guest.fd_fdstat_set_flags(old, NONBLOCK)),
            wasi!(guest.fd_filestat_set_times(old, 0, 0, 2)),
        ];
        assert_eq!(results, [OK; 3], "{library}");
        let new = open_with(&mut guest, deep, "new", CREAT | TRUNC, [FD_WRITE, 0]);
        guest.write(new, "text").unwrap();
        assert_eq!(wasi!(guest.fd_filestat_set_size(new, 3)), OK, "{library}");
        assert_eq!(guest.host_text("dir/deep/new"), "tex");
        assert_eq!([guest.read(new, 1), guest.write(old, "x")], [Err(NOTCAPABLE), Err(NOTCAPABLE)]);
    }
}

#[test]
fn rights_are_enforced_and_only_shrink() {
    let mut guest = guest();
    let fd = guest.open("file", 0, FD_READ | FD_SEEK | FD_TELL).unwrap();
    assert_eq!(guest.write(fd, "x"), Err(NOTCAPABLE));
    assert_eq!(wasi!(guest.fd_filestat_set_size(fd, 0)), NOTCAPABLE);
    assert_eq!(wasi!(guest.fd_fdstat_set_rights(fd, FD_READ | FD_WRITE, 0)), NOTCAPABLE);
    assert_eq!(wasi!(guest.fd_fdstat_set_rights(fd, FD_READ | FD_TELL, 0)), OK);
    assert_eq!(wasi!(guest.fd_seek(fd, 1, 0, OUT)), NOTCAPABLE);
    assert_eq!(wasi!(guest.fd_pread(fd, IOVECS, 1, 0, OUT)), NOTCAPABLE);
    assert_eq!(guest.read(fd, 3).unwrap(), "012");
    assert_eq!((wasi!(guest.fd_tell(fd, OUT)), guest.number(OUT, 8)), (OK, 3));

    assert_eq!(wasi!(guest.fd_fdstat_set_rights(ROOT, PATH_OPEN, FD_READ)), OK);
    assert_eq!(wasi!(guest.fd_fdstat_set_rights(ROOT, PATH_OPEN, FD_WRITE)), NOTCAPABLE);
    assert_eq!(guest.open("file", 0, FD_WRITE), Err(NOTCAPABLE));
    assert_eq!(guest.open("file", TRUNC, FD_READ), Err(NOTCAPABLE));
    assert_eq!(guest.open("new", CREAT, FD_READ), Err(NOTCAPABLE));
    assert_eq!(wasi!(guest.path_unlink_file(ROOT, "file")), NOTCAPABLE);
    assert_eq!(wasi!(guest.fd_readdir(ROOT, BUFFER, 99, 0, OUT)), NOTCAPABLE);
    assert!(guest.open("file", 0, FD_READ).is_ok());
}

#[test]
fn a_right_that_was_given_up_does_not_come_back_unasked() {
    let mut guest = guest();
    let inheriting = READ_ONLY & !FD_FILESTAT_SET_TIMES;
    assert_eq!(wasi!(guest.fd_fdstat_set_rights(ROOT, PATH_OPEN, inheriting)), OK);
    let dir = open_with(&mut guest, ROOT, "dir", DIRECTORY, [0, 0]);
    let file = open_with(&mut guest, dir, "inner", 0, [FD_READ, 0]);
    assert_eq!(wasi!(guest.fd_filestat_set_times(file, 0, 0, 2)), NOTCAPABLE);
    assert_eq!(guest.open_at(dir, "inner", 0, FD_WRITE), Err(NOTCAPABLE));
}
