//! A directory that the host granted for reading stays as it is, whatever the guest asks for.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::*;

const SET_BOTH_TIMES: u32 = 1 | 4;

#[test]
fn no_function_changes_a_read_only_directory() {
    let host = tempfile::tempdir().unwrap();
    fs::create_dir_all(host.path().join("sub/empty")).unwrap();
    fs::create_dir(host.path().join("empty")).unwrap();
    for name in ["data", "sub/data"] {
        fs::write(host.path().join(name), "kept").unwrap();
    }
    let state = || {
        ["", "data", "empty", "sub", "sub/data", "sub/empty"].map(|name| {
            let metadata = fs::metadata(host.path().join(name)).unwrap();
            (metadata.len(), metadata.nlink(), metadata.ctime(), metadata.ctime_nsec())
        })
    };
    let before = state();
    let mut guest = Guest::new(WasiCtxBuilder::new().preopened_dir_read_only(&host, "/").unwrap());
    let (preopen, writable) = (3, 4);
    let mut reopen = |path| {
        assert_eq!(wasi!(guest.path_open(preopen, 0, path, 0, READ_ONLY, READ_WRITE, 0, OUT)), OK);
        guest.number(OUT, 4) as u32
    };

    for dir in [preopen, reopen("."), reopen("sub")] {
        let file = guest.open_at(dir, "data", 0, READ_ONLY).unwrap();
        assert_eq!(guest.read(file, 9).unwrap(), "kept");
        assert_eq!(wasi!(guest.fd_readdir(dir, BUFFER, 999, 0, OUT)), OK);
        let results = [
            guest.open_at(dir, "data", 0, READ_WRITE).unwrap_err(),
            guest.open_at(dir, "data", 0, FD_WRITE).unwrap_err(),
            guest.open_at(dir, "data", TRUNC, READ_ONLY).unwrap_err(),
            guest.open_at(dir, "new", CREAT, READ_ONLY).unwrap_err(),
            wasi!(guest.path_create_directory(dir, "new")),
            wasi!(guest.path_filestat_set_times(dir, 0, "data", 1, 1, SET_BOTH_TIMES)),
            wasi!(guest.path_link(dir, 0, "data", writable, "new")),
            wasi!(guest.path_link(writable, 0, "file", dir, "new")),
            wasi!(guest.path_remove_directory(dir, "empty")),
            wasi!(guest.path_rename(dir, "data", writable, "new")),
            wasi!(guest.path_rename(writable, "file", dir, "data")),
            wasi!(guest.path_symlink("data", dir, "new")),
            wasi!(guest.path_unlink_file(dir, "data")),
            wasi!(guest.fd_filestat_set_times(dir, 1, 1, SET_BOTH_TIMES)),
            wasi!(guest.fd_filestat_set_times(file, 1, 1, SET_BOTH_TIMES)),
            wasi!(guest.fd_filestat_set_size(file, 0)),
            wasi!(guest.fd_allocate(file, 0, 99)),
        ];
        assert_eq!(results, [ROFS; 17]);
        assert_eq!(wasi!(guest.fd_fdstat_set_rights(file, FD_WRITE, 0)), NOTCAPABLE);
    }
    // The access moves with the descriptor, and does not belong to its number.
    assert_eq!(wasi!(guest.fd_renumber(preopen, writable)), OK);
    assert_eq!(wasi!(guest.path_unlink_file(writable, "data")), ROFS);
    assert_eq!(state(), before);
}
