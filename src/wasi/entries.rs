//! What a guest can do with a confined path, in either version of WASI.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::Dir;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Timestamps};

use super::confine::{self, Entry};
use super::failure::{Errno, Failure, Outcome, fail};
use super::resource::{Kind, Resource};
use super::wait::Waiter;

impl Entry {
    pub fn create_directory(&self) -> Outcome {
        Ok(fs::mkdirat(self.parent(), &self.name, Mode::RWXU | Mode::RWXG | Mode::RWXO)?)
    }

    pub fn remove_directory(&self) -> Outcome {
        Ok(fs::unlinkat(self.parent(), &self.name, AtFlags::REMOVEDIR)?)
    }

    pub fn unlink_file(&self) -> Outcome {
        Ok(fs::unlinkat(self.parent(), &self.name, AtFlags::empty())?)
    }

    pub fn rename(&self, new: &Self) -> Outcome {
        Ok(fs::renameat(self.parent(), &self.name, new.parent(), &new.name)?)
    }

    pub fn link(&self, new: &Self) -> Outcome {
        Ok(fs::linkat(self.parent(), &self.name, new.parent(), &new.name, AtFlags::empty())?)
    }

    /// An absolute target is refused: the guest could never follow it, but the host might.
    pub fn symlink(&self, target: &Path) -> Outcome {
        if target.is_absolute() {
            return Err(Failure::NotCapable);
        }
        Ok(fs::symlinkat(target, self.parent(), &self.name)?)
    }

    /// An absolute target is refused, since it tells of the host's directories.
    pub fn read_link(&self) -> Outcome<Vec<u8>> {
        let target = fs::readlinkat(self.parent(), &self.name, Vec::new())?.into_bytes();
        if target.starts_with(b"/") { Err(Failure::NotCapable) } else { Ok(target) }
    }

    pub fn set_times(&self, times: &Timestamps) -> Outcome {
        Ok(fs::utimensat(self.parent(), &self.name, times, AtFlags::SYMLINK_NOFOLLOW)?)
    }
}

impl Resource {
    /// Opens a path beneath this directory. `flags` include the access mode.
    pub fn open(&self, waiter: &Waiter, path: &Path, follow: bool, flags: OFlags) -> Outcome<Self> {
        let only_directory = flags.contains(OFlags::DIRECTORY);
        if only_directory && flags.intersects(OFlags::CREATE | OFlags::TRUNC) {
            return fail(Errno::INVAL);
        }
        let start = &self.as_directory()?.dir;
        if flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC) {
            self.access.require_write()?;
        }
        let file = open_patiently(waiter, start, path, follow, flags - OFlags::DIRECTORY)?;
        let file_type = FileType::from_raw_mode(fs::fstat(&file)?.st_mode);
        let kind = match file_type {
            FileType::Directory => Kind::directory(Arc::new(file.into()), None),
            _ if only_directory => return fail(Errno::NOTDIR),
            _ => Kind::File(file),
        };
        Ok(Self::new(kind, file_type, self.access))
    }
}

/// Linux would wait beyond the reach of an interrupt, for a lease on the file to be given up
/// or for a named pipe to have a reader. So it is told not to, and we try again.
fn open_patiently(
    waiter: &Waiter,
    start: &Dir,
    path: &Path,
    follow: bool,
    flags: OFlags,
) -> Outcome<OwnedFd> {
    let is_pipe = || {
        confine::stat(start, path, follow)
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo)
    };
    loop {
        match confine::open(start, path, follow, flags | OFlags::NONBLOCK | OFlags::NOCTTY) {
            outcome if flags.contains(OFlags::NONBLOCK) => return outcome,
            Err(Failure::Errno(Errno::AGAIN)) => {}
            Err(Failure::Errno(Errno::NXIO)) if is_pipe() => {}
            outcome => return outcome,
        }
        waiter.pause()?;
    }
}
