//! The functions that take paths, and listing directories.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use super::*;

const DIRECTORY_TYPE: u64 = 3;
const FILE_TYPE: u64 = 4;
const LINK_TYPE: u64 = 7;

fn file_type(guest: &mut Guest, lookup: u32, path: &str) -> Result<u64, i32> {
    match wasi!(guest.path_filestat_get(ROOT, lookup, path, OUT)) {
        OK => Ok(guest.number(OUT + 16, 1)),
        errno => Err(errno),
    }
}

#[test]
fn opening_fails_as_in_posix() {
    let mut guest = guest();
    assert_eq!(wasi!(guest.path_symlink("self", ROOT, "self")), OK);
    let cases = [
        ("missing", 0, READ_ONLY, NOENT),
        ("", 0, READ_ONLY, NOENT),
        ("missing/new", CREAT, READ_WRITE, NOENT),
        ("file", CREAT | EXCL, READ_WRITE, EXIST),
        ("file", DIRECTORY, READ_ONLY, NOTDIR),
        ("file/", 0, READ_ONLY, NOTDIR),
        ("file/inner", 0, READ_ONLY, NOTDIR),
        ("dir", 0, READ_WRITE, ISDIR),
        ("new/", CREAT, READ_WRITE, ISDIR),
        ("self", 0, READ_ONLY, LOOP),
        ("file\0", 0, READ_ONLY, INVAL),
        ("file", DIRECTORY | TRUNC, READ_ONLY, INVAL),
        ("file", 16, READ_ONLY, INVAL),
        (&"x".repeat(256), CREAT, READ_WRITE, NAMETOOLONG),
        (&"./".repeat(2048), 0, READ_ONLY, NAMETOOLONG),
    ];
    for (path, oflags, rights, errno) in cases {
        assert_eq!(guest.open(path, oflags, rights), Err(errno), "{path} with {oflags}");
    }
    assert_eq!(wasi!(guest.path_open(ROOT, 0, "link", 0, READ_ONLY, 0, 0, OUT)), LOOP);
    assert_eq!(guest.open_at(1, "file", 0, READ_ONLY), Err(NOTDIR));
    assert_eq!(guest.open_at(9, "file", 0, READ_ONLY), Err(BADF));
    assert_eq!(guest.host_text("file"), "0123456789");
}

#[test]
fn opening_creates_truncates_and_follows() {
    let mut guest = guest();
    let fd = guest.open("dir/../new é", CREAT | EXCL, READ_WRITE).unwrap();
    guest.write(fd, "text").unwrap();
    assert_eq!(guest.host_text("new é"), "text");
    assert!(guest.open("empty", CREAT, READ_ONLY).is_ok());
    assert!(guest.open("link", TRUNC, READ_WRITE).is_ok());
    assert_eq!(guest.host_text("empty") + &guest.host_text("file"), "");
}

#[test]
fn making_and_removing_fail_as_in_posix() {
    let mut guest = guest();
    for (path, errno) in
        [("dir", EXIST), ("link", EXIST), (".", EXIST), ("a/b", NOENT), ("new//", OK)]
    {
        assert_eq!(wasi!(guest.path_create_directory(ROOT, path)), errno, "{path}");
    }
    for (path, errno) in
        [("dir", NOTEMPTY), ("file", NOTDIR), ("new/.", INVAL), ("new/", OK), ("new", NOENT)]
    {
        assert_eq!(wasi!(guest.path_remove_directory(ROOT, path)), errno, "{path}");
    }
    for (path, errno) in
        [("dir", ISDIR), ("dir/", ISDIR), ("file/", NOTDIR), ("link", OK), ("link", NOENT)]
    {
        assert_eq!(wasi!(guest.path_unlink_file(ROOT, path)), errno, "{path}");
    }
    assert_eq!(guest.host_text("file"), "0123456789");
}

#[test]
fn renaming_fails_as_in_posix() {
    let mut guest = guest();
    assert_eq!(wasi!(guest.path_create_directory(ROOT, "empty")), OK);
    let cases = [
        ("missing", "new", NOENT),
        ("file", "dir", ISDIR),
        ("dir", "file", NOTDIR),
        ("empty", "dir", NOTEMPTY),
        ("dir", "dir/below", INVAL),
        ("file/", "new", NOTDIR),
        ("file", "new/", NOTDIR),
        ("dir/", "empty/", OK),
        ("file", "empty/inner", OK),
    ];
    for (old, new, errno) in cases {
        assert_eq!(wasi!(guest.path_rename(ROOT, old, ROOT, new)), errno, "{old} to {new}");
    }
    assert_eq!(guest.host_text("empty/inner"), "0123456789");
}

#[test]
fn symbolic_links_are_made_read_and_followed_on_request() {
    let mut guest = guest();
    for (path, errno) in [("file", EXIST), ("new/", NOENT), ("to-dir", OK)] {
        assert_eq!(wasi!(guest.path_symlink("dir", ROOT, path)), errno, "{path}");
    }
    let mut read_link = |path, room: u32| {
        let errno = wasi!(guest.path_readlink(ROOT, path, BUFFER, room, OUT));
        guest.text(errno)
    };
    assert_eq!(read_link("link", 99).unwrap(), "file");
    assert_eq!(read_link("link", 2).unwrap(), "fi");
    assert_eq!(read_link("file", 99), Err(INVAL));
    assert_eq!(read_link("to-dir/", 99), Err(INVAL));

    assert_eq!(file_type(&mut guest, 0, "to-dir"), Ok(LINK_TYPE));
    assert_eq!(file_type(&mut guest, FOLLOW, "to-dir"), Ok(DIRECTORY_TYPE));
    assert_eq!(file_type(&mut guest, 0, "to-dir/"), Ok(DIRECTORY_TYPE));
    assert_eq!(file_type(&mut guest, 0, "to-dir/inner"), Ok(FILE_TYPE));
    assert_eq!(file_type(&mut guest, 0, "file/"), Err(NOTDIR));
    assert_eq!(file_type(&mut guest, 2, "file"), Err(INVAL));
}

#[test]
fn a_hard_link_is_to_the_link_or_to_its_target() {
    let mut guest = guest();
    assert_eq!(wasi!(guest.path_link(ROOT, 0, "link", ROOT, "second-link")), OK);
    assert_eq!(wasi!(guest.path_link(ROOT, FOLLOW, "link", ROOT, "second-file")), OK);
    assert_eq!(file_type(&mut guest, 0, "second-link"), Ok(LINK_TYPE));
    assert_eq!(file_type(&mut guest, 0, "second-file"), Ok(FILE_TYPE));
    assert_eq!(guest.number(OUT + 24, 8), 2);
    assert_eq!(wasi!(guest.path_link(ROOT, 0, "file", ROOT, "link")), EXIST);
    assert_eq!(wasi!(guest.path_link(ROOT, 0, "file", ROOT, "new/")), NOENT);
    assert_eq!(wasi!(guest.path_link(ROOT, 0, "dir", ROOT, "new")), PERM);
}

#[test]
fn attributes_are_the_hosts_and_times_can_be_set() {
    let mut guest = guest();
    let (accessed, modified) = (1_000_000_000_123u64, 2_000_000_000_456u64);
    assert_eq!(wasi!(guest.path_filestat_set_times(ROOT, FOLLOW, "link", accessed, 0, 1)), OK);
    assert_eq!(wasi!(guest.path_filestat_set_times(ROOT, 0, "file", 0, modified, 4)), OK);
    assert_eq!(wasi!(guest.path_filestat_set_times(ROOT, 0, "link", 5, 5, 1 | 4)), OK);
    for flags in [1 | 2, 4 | 8, 16] {
        assert_eq!(wasi!(guest.path_filestat_set_times(ROOT, 0, "file", 0, 0, flags)), INVAL);
    }
    assert_eq!(file_type(&mut guest, 0, "file"), Ok(FILE_TYPE));
    let host = fs::metadata(guest.host_path("file")).unwrap();
    let fields = [0, 8, 24, 32, 40, 48].map(|offset| guest.number(OUT + offset, 8));
    assert_eq!(fields, [host.dev(), host.ino(), 1, 10, accessed, modified]);
}

/// The whole entries that fit in `room` bytes, each as its name, type and next cookie.
fn list(guest: &mut Guest, fd: u32, room: u32, cookie: u64) -> Vec<(String, u64, u64)> {
    assert_eq!(wasi!(guest.fd_readdir(fd, BUFFER, room, cookie, OUT)), OK);
    let (mut entries, mut at, end) = (Vec::new(), BUFFER, BUFFER + guest.number(OUT, 4) as u32);
    while at + 24 <= end && at + 24 + guest.number(at + 16, 4) as u32 <= end {
        let length = guest.number(at + 16, 4) as usize;
        let name = String::from_utf8(guest.bytes(at + 24, length).to_vec()).unwrap();
        entries.push((name, guest.number(at + 20, 1), guest.number(at, 8)));
        at += 24 + length as u32;
    }
    assert!(at == end || end == BUFFER + room, "only a full buffer ends within an entry");
    entries
}

#[test]
fn a_directory_opened_without_the_flag_is_listed() {
    let mut guest = guest();
    let dir = guest.open("dir", 0, READ_ONLY).unwrap();
    let mut entries = list(&mut guest, dir, 999, 0);
    entries.sort();
    let entries: Vec<_> = entries.iter().map(|(name, ty, _)| (name.as_str(), *ty)).collect();
    assert_eq!(entries, [(".", DIRECTORY_TYPE), ("..", DIRECTORY_TYPE), ("inner", FILE_TYPE)]);
    assert_eq!(list(&mut guest, dir, 999, u64::MAX), []);
    assert_eq!(guest.read(dir, 1), Err(ISDIR));
    assert_eq!(wasi!(guest.fd_readdir(1, BUFFER, 999, 0, OUT)), NOTDIR);
}

#[test]
fn cookies_see_each_entry_once_while_entries_are_removed() {
    // More than are read from the host at a time.
    const FILES: usize = 2500;
    let mut guest = guest();
    for index in 0..FILES {
        fs::write(guest.host_path(&format!("dir/{index}")), "").unwrap();
    }
    let dir = guest.open("dir", DIRECTORY, READ_ONLY).unwrap();
    let (mut seen, mut cookie) = (BTreeSet::new(), 0);
    while let entries @ [_, ..] = &list(&mut guest, dir, 70, cookie)[..] {
        for (name, _, next) in entries.iter().filter(|(_, ty, _)| *ty == FILE_TYPE) {
            assert_eq!(wasi!(guest.path_unlink_file(dir, name.as_str())), OK);
            assert!(seen.insert(name.clone()) && *next <= u32::MAX.into());
        }
        cookie = entries[entries.len() - 1].2;
    }
    assert_eq!(seen.len(), FILES + 1);
    assert_eq!(list(&mut guest, dir, 999, 0).len(), 2);
}

#[test]
fn preopens_have_their_guest_names_and_end_with_badf() {
    let other = tempfile::tempdir().unwrap();
    let mut guest = Guest::new(WasiCtxBuilder::new().preopened_dir(&other, ".").unwrap());
    for (fd, name) in [(3, "."), (4, "/sandbox")] {
        assert_eq!(wasi!(guest.fd_prestat_get(fd, OUT)), OK);
        assert_eq!([guest.number(OUT, 1), guest.number(OUT + 4, 4)], [0, name.len() as u64]);
        assert_eq!(wasi!(guest.fd_prestat_dir_name(fd, BUFFER, name.len() - 1)), NAMETOOLONG);
        assert_eq!(wasi!(guest.fd_prestat_dir_name(fd, BUFFER, name.len())), OK);
        assert_eq!(guest.bytes(BUFFER, name.len()), name.as_bytes());
    }
    let dir = guest.open_at(4, "dir", 0, READ_ONLY).unwrap();
    for fd in [0, dir, 99] {
        assert_eq!(wasi!(guest.fd_prestat_get(fd, OUT)), BADF);
    }
    assert!(WasiCtxBuilder::new().preopened_dir(guest.host_path("file"), "/").is_err());
}
