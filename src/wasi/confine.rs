//! Resolves a guest's path beneath a directory.
//!
//! Every lookup that could follow `..` or a symbolic link is cap-std's, which refuses to leave the
//! directory. What reaches the kernel directly is one name in an open directory, in a call that
//! does not follow it. That keeps the kernel's own error numbers, for trailing slashes too.

use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{OFlags, Stat, fstat};

use super::failure::{Errno, Outcome, fail};

/// A name in an open directory.
pub(super) struct Entry<'a> {
    start: &'a Dir,
    /// The directory that holds the name, unless that is `start`.
    parent: Option<Dir>,
    /// One component, never `..`.
    pub name: PathBuf,
}

impl<'a> Entry<'a> {
    /// For a call that makes, removes or renames the entry itself. Those never follow the name,
    /// so it keeps its trailing slashes.
    pub fn to_change(start: &'a Dir, path: &Path) -> Outcome<Self> {
        let bytes = path.as_os_str().as_bytes();
        if bytes.is_empty() {
            return fail(Errno::NOENT);
        }
        let end = bytes.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1);
        let begin =
            bytes[..end].iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
        let (parent, name) = match &bytes[begin..end] {
            b"" | b".." => (bytes, &b"."[..]),
            _ => bytes.split_at(begin),
        };
        let parent = match parent {
            b"" => None,
            _ => Some(start.open_dir(OsStr::from_bytes(parent))?),
        };
        Ok(Self { start, parent, name: OsStr::from_bytes(name).into() })
    }

    /// For a call that looks at an existing entry and is told not to follow it. The kernel would
    /// follow a name with a trailing slash all the same, so this one has none.
    pub fn to_inspect(start: &'a Dir, path: &Path, follow: bool) -> Outcome<Self> {
        if follow || path.as_os_str().as_bytes().ends_with(b"/") {
            Self::to_change(start, &start.canonicalize(path)?)
        } else {
            Self::to_change(start, path)
        }
    }

    pub fn parent(&self) -> BorrowedFd<'_> {
        self.parent.as_ref().unwrap_or(self.start).as_fd()
    }
}

pub(super) fn stat(start: &Dir, path: &Path, follow: bool) -> Outcome<Stat> {
    Ok(fstat(open(start, path, follow, OFlags::PATH)?)?)
}

/// Opens `path` with `flags`, which include the access mode.
pub(super) fn open(start: &Dir, path: &Path, follow: bool, flags: OFlags) -> Outcome<OwnedFd> {
    let mut options = OpenOptions::new();
    options
        .read(!flags.contains(OFlags::WRONLY))
        .write(flags.intersects(OFlags::WRONLY | OFlags::RDWR))
        .follow(if follow { FollowSymlinks::Yes } else { FollowSymlinks::No })
        .custom_flags(flags.bits() as i32);
    Ok(start.open_with(path, &options)?.into())
}
