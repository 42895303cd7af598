//! Resolves a guest's path beneath a directory.
//!
//! Every lookup that could follow `..` or a symbolic link is cap-std's, which refuses to leave the
//! directory. What reaches the kernel directly is one name in an open directory, in a call that
//! does not follow it. That keeps the kernel's own error numbers, for trailing slashes too.

use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{OFlags, Stat, fstat};

use super::failure::{Errno, Failure, Outcome, fail};

/// Linux follows no more symbolic links than this in one path.
const MAX_LINKS: usize = 40;

/// A name in an open directory.
pub(super) struct Entry {
    parent: Arc<Dir>,
    /// One component, never `..`.
    pub name: PathBuf,
}

impl Entry {
    /// For a call that makes, removes or renames the entry itself. Those never follow the name,
    /// so it keeps its trailing slashes.
    pub fn to_change(start: Arc<Dir>, path: &Path) -> Outcome<Self> {
        let (parent, name) = split(path)?;
        let parent =
            if parent.as_os_str().is_empty() { start } else { Arc::new(start.open_dir(parent)?) };
        Ok(Self { parent, name: name.into() })
    }

    /// For a call that looks at an existing entry and is told not to follow it. The kernel would
    /// follow a name with a trailing slash all the same, so this one has none.
    pub fn to_inspect(start: Arc<Dir>, path: &Path, follow: bool) -> Outcome<Self> {
        if follow || path.as_os_str().as_bytes().ends_with(b"/") {
            let path = start.canonicalize(path)?;
            Self::to_change(start, &path)
        } else {
            Self::to_change(start, path)
        }
    }

    pub fn parent(&self) -> BorrowedFd<'_> {
        self.parent.as_fd()
    }
}

/// The way to a directory, which may be empty, and a name in it with any trailing slashes.
fn split(path: &Path) -> Outcome<(&Path, &Path)> {
    let bytes = path.as_os_str().as_bytes();
    if bytes.is_empty() {
        return fail(Errno::NOENT);
    }
    let end = bytes.iter().rposition(|&byte| byte != b'/').map_or(0, |last| last + 1);
    let begin = bytes[..end].iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    let (parent, name) = match &bytes[begin..end] {
        b"" | b".." => (bytes, &b"."[..]),
        _ => bytes.split_at(begin),
    };
    Ok((OsStr::from_bytes(parent).as_ref(), OsStr::from_bytes(name).as_ref()))
}

pub(super) fn stat(start: &Dir, path: &Path, follow: bool) -> Outcome<Stat> {
    Ok(fstat(open(start, path, follow, OFlags::PATH)?)?)
}

/// Opens `path` with `flags`, which include the access mode.
pub(super) fn open(start: &Dir, path: &Path, follow: bool, flags: OFlags) -> Outcome<OwnedFd> {
    if flags.contains(OFlags::CREATE) {
        create(start, path, follow, flags)
    } else {
        open_beneath(start, path, follow, flags)
    }
}

/// Where there is no `openat2`, cap-std walks the path itself, and differs from Linux if it is to
/// create what can only be a directory. So it is given no such path, not even by way of a link.
fn create(start: &Dir, path: &Path, follow: bool, flags: OFlags) -> Outcome<OwnedFd> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        let (parent, name) = split(&path)?;
        let is_dot = name == Path::new(".");
        if is_dot || name.as_os_str().as_bytes().ends_with(b"/") {
            start.open_dir(parent.join("."))?;
            return fail(if is_dot && flags.contains(OFlags::EXCL) {
                Errno::EXIST
            } else {
                Errno::ISDIR
            });
        }
        match open_beneath(start, &path, false, flags) {
            // The target is resolved beneath `start` like any other path.
            Err(Failure::Errno(Errno::LOOP)) if follow => {
                path = parent.join(start.read_link(&path)?)
            }
            outcome => return outcome,
        }
    }
    fail(Errno::LOOP)
}

fn open_beneath(start: &Dir, path: &Path, follow: bool, flags: OFlags) -> Outcome<OwnedFd> {
    let mut options = OpenOptions::new();
    options
        .read(!flags.contains(OFlags::WRONLY))
        .write(flags.intersects(OFlags::WRONLY | OFlags::RDWR))
        .follow(if follow { FollowSymlinks::Yes } else { FollowSymlinks::No })
        .custom_flags(flags.bits() as i32);
    Ok(start.open_with(path, &options)?.into())
}
