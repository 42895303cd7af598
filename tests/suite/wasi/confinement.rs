//! A guest cannot leave its directories by `..`, symbolic links or renames.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use super::*;
use crate::fuzzing::guest::SECRET;

const SET_BOTH_TIMES: u32 = 1 | 4;

/// Tries every function that takes a path, where the way to the last name leads outside.
fn assert_unreachable(guest: &mut Guest, dir: u32, path: &str) {
    let results = [
        guest.open_at(dir, path, 0, READ_ONLY).unwrap_err(),
        guest.open_at(dir, path, CREAT | TRUNC, READ_WRITE).unwrap_err(),
        wasi!(guest.path_create_directory(dir, path)),
        wasi!(guest.path_filestat_get(dir, 0, path, OUT)),
        wasi!(guest.path_filestat_get(dir, FOLLOW, path, OUT)),
        wasi!(guest.path_filestat_set_times(dir, 0, path, 1, 1, SET_BOTH_TIMES)),
        wasi!(guest.path_filestat_set_times(dir, FOLLOW, path, 1, 1, SET_BOTH_TIMES)),
        wasi!(guest.path_link(dir, 0, path, ROOT, "new")),
        wasi!(guest.path_link(dir, FOLLOW, path, ROOT, "new")),
        wasi!(guest.path_link(ROOT, 0, "file", dir, path)),
        wasi!(guest.path_readlink(dir, path, BUFFER, 99, OUT)),
        wasi!(guest.path_remove_directory(dir, path)),
        wasi!(guest.path_rename(dir, path, ROOT, "new")),
        wasi!(guest.path_rename(ROOT, "file", dir, path)),
        wasi!(guest.path_symlink("file", dir, path)),
        wasi!(guest.path_unlink_file(dir, path)),
    ];
    assert_eq!(results, [NOTCAPABLE; 16], "{path}");
}

#[test]
fn no_function_follows_a_path_out() {
    let mut guest = guest();
    let outside = guest.outside();
    let absolute = fs::read_link(guest.host_path("absolute")).unwrap();
    let by_dots = ["..", "../", "../secret", "../new", "dir/../../secret", "../root/file"];
    let by_links = ["up/secret", "up/new", "up/.", "up/root/file", "dir/../up/secret"];
    for path in by_dots.into_iter().chain(by_links).chain(absolute.to_str()) {
        assert_unreachable(&mut guest, ROOT, path);
    }
    assert_eq!(guest.outside(), outside);
}

#[test]
fn a_link_that_leads_out_can_be_handled_and_not_followed() {
    let mut guest = guest();
    let outside = guest.outside();
    // A trailing slash follows a link whatever the flags say.
    for (path, lookup) in [("leak", FOLLOW), ("absolute", FOLLOW), ("up", FOLLOW), ("up/", 0)] {
        let results = [
            wasi!(guest.path_open(ROOT, lookup, path, 0, READ_ONLY, 0, 0, OUT)),
            wasi!(guest.path_filestat_get(ROOT, lookup, path, OUT)),
            wasi!(guest.path_filestat_set_times(ROOT, lookup, path, 1, 1, SET_BOTH_TIMES)),
            wasi!(guest.path_link(ROOT, lookup, path, ROOT, "new")),
        ];
        assert_eq!(results, [NOTCAPABLE; 4], "{path}");
    }
    assert_eq!(wasi!(guest.path_readlink(ROOT, "absolute", BUFFER, 99, OUT)), NOTCAPABLE);
    assert_eq!(wasi!(guest.path_rename(ROOT, "up/", ROOT, "new")), NOTDIR);
    assert_eq!(wasi!(guest.path_remove_directory(ROOT, "up/")), NOTDIR);
    assert_eq!(wasi!(guest.path_filestat_set_times(ROOT, 0, "leak", 1, 1, SET_BOTH_TIMES)), OK);
    assert_eq!(wasi!(guest.path_link(ROOT, 0, "leak", ROOT, "copy")), OK);
    assert_eq!(guest.open("copy", 0, READ_ONLY), Err(NOTCAPABLE));
    assert_eq!(wasi!(guest.path_unlink_file(ROOT, "leak")), OK);
    assert_eq!(guest.outside(), outside);
}

#[test]
fn a_guests_own_links_do_not_lead_out() {
    let mut guest = guest();
    let outside = guest.outside();
    let absolute = guest.host_path("file");
    assert_eq!(wasi!(guest.path_symlink(absolute.to_str().unwrap(), ROOT, "new")), NOTCAPABLE);
    assert_eq!(wasi!(guest.path_symlink("../made", ROOT, "dangling")), OK);
    assert_eq!(guest.open("dangling", CREAT, READ_WRITE), Err(NOTCAPABLE));

    // This link stays inside until it is moved up.
    assert_eq!(wasi!(guest.path_symlink("..", ROOT, "dir/parent")), OK);
    assert!(guest.open("dir/parent/file", 0, READ_ONLY).is_ok());
    assert_eq!(wasi!(guest.path_rename(ROOT, "dir/parent", ROOT, "parent")), OK);
    assert_unreachable(&mut guest, ROOT, "parent/secret");
    assert_eq!(guest.outside(), outside);
}

#[test]
fn an_open_directory_is_a_root_wherever_it_is_moved() {
    let mut guest = guest();
    assert_eq!(wasi!(guest.path_create_directory(ROOT, "dir/deep")), OK);
    assert_eq!(wasi!(guest.path_open(ROOT, 0, "dir/deep", 0, READ_ONLY, READ_WRITE, 0, OUT)), OK);
    let deep = guest.number(OUT, 4) as u32;
    assert_unreachable(&mut guest, deep, "../inner");
    assert_eq!(wasi!(guest.path_rename(ROOT, "dir/deep", ROOT, "deep")), OK);
    assert_unreachable(&mut guest, deep, "../../secret");
}

#[test]
fn renames_on_another_thread_open_no_way_out() {
    let mut guest = guest();
    fs::write(guest.host_path("dir/secret"), "public").unwrap();
    let [dir, up, turn] = ["dir", "up", "turn"].map(|name| guest.host_path(name));
    let done = AtomicBool::new(false);
    let mut texts = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            // `turn` is in turn the directory and the link that leads out.
            for from in
                [&dir, &up].into_iter().cycle().take_while(|_| !done.load(Ordering::Relaxed))
            {
                fs::rename(from, &turn).unwrap();
                thread::yield_now();
                fs::rename(&turn, from).unwrap();
            }
        });
        while texts.len() < 200 {
            if let Ok(fd) = guest.open("turn/secret", 0, READ_ONLY) {
                texts.push(guest.read(fd, SECRET.len() as u32));
                wasi!(guest.fd_close(fd));
            }
        }
        done.store(true, Ordering::Relaxed);
    });
    assert!(texts.iter().all(|text| text.as_deref() == Ok("public")), "{texts:?}");
}
