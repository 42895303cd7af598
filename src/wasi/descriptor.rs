//! The guest's file descriptors: what each stands for, and what it may be used to do.

use std::io::{Cursor, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use cap_std::fs::Dir;
use rustix::fs::{FileType, fstat};

use super::abi::{fdflags, rights};
use super::capture::CapturedOutput;
use super::failure::{Errno, Failure, Outcome, fail};

/// Descriptor numbers stay below this.
const MAX_DESCRIPTORS: usize = 1 << 14;

/// What the host granted. It passes to all that is opened beneath, and the guest has no say in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    ReadOnly,
    ReadWrite,
}

impl Access {
    pub fn require_write(self) -> Outcome {
        if self == Self::ReadWrite { Ok(()) } else { fail(Errno::ROFS) }
    }
}

pub(super) struct Descriptor {
    pub resource: Resource,
    pub access: Access,
    pub file_type: FileType,
    pub rights: u64,
    /// The rights that descriptors opened through this one may have.
    pub inheriting: u64,
    pub fdflags: u32,
}

pub(super) enum Resource {
    /// Something that the guest opened. The host's descriptor never blocks.
    File(OwnedFd),
    /// A standard stream of the host, whose flags belong to others too and are left alone.
    Inherited(BorrowedFd<'static>),
    Directory(Directory),
    Bytes(Cursor<Vec<u8>>),
    Captured(CapturedOutput),
    Discarded,
}

pub(super) struct Directory {
    pub dir: Arc<Dir>,
    /// The guest's name for a preopened directory.
    pub preopen: Option<String>,
    /// The entries as they were when `fd_readdir` last started. A cookie is an index into them.
    pub listing: Vec<rustix::fs::DirEntry>,
}

impl Descriptor {
    /// Keeps those of `wanted` that apply to a file of this type.
    fn new(resource: Resource, file_type: FileType, wanted: u64) -> Self {
        let access = Access::ReadWrite;
        let mut descriptor =
            Self { resource, access, file_type, rights: 0, inheriting: 0, fdflags: 0 };
        // A C library takes a character device without the rights to seek for a terminal.
        let is_terminal = || descriptor.host_fd().is_ok_and(|fd| fd.is_terminal());
        descriptor.rights = wanted
            & match file_type {
                FileType::Directory => rights::DIRECTORY,
                FileType::RegularFile | FileType::BlockDevice => rights::FILE,
                FileType::CharacterDevice if !is_terminal() => rights::FILE,
                FileType::Socket => (rights::FILE & !rights::SEEKING) | rights::SOCKET,
                _ => rights::FILE & !rights::SEEKING,
            };
        descriptor
    }

    pub fn file(fd: OwnedFd, file_type: FileType, rights: u64) -> Self {
        Self::new(Resource::File(fd), file_type, rights)
    }

    pub fn directory(dir: Arc<Dir>, preopen: Option<String>, rights: u64, inheriting: u64) -> Self {
        let directory = Resource::Directory(Directory { dir, preopen, listing: Vec::new() });
        Self { inheriting, ..Self::new(directory, FileType::Directory, rights) }
    }

    /// A standard stream, with `direction` the right to read or to write. Even when it is a
    /// regular file of the host's, the guest cannot resize it or change its times.
    pub fn standard_stream(resource: Resource, direction: u64) -> Self {
        let file_type = match resource {
            Resource::Inherited(fd) => {
                fstat(fd).map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode))
            }
            _ => FileType::Unknown,
        };
        let common = rights::STREAM | rights::SEEKING | rights::SYNCING | rights::SOCKET;
        Self::new(resource, file_type, direction | common)
    }

    pub fn require(&self, rights: u64) -> Outcome {
        if self.rights & rights != rights {
            return Err(Failure::NotCapable);
        }
        if rights & rights::CHANGING == 0 { Ok(()) } else { self.access.require_write() }
    }

    /// The host's descriptor. A stream in memory has none, and fails as a pipe would.
    pub fn host_fd(&self) -> Outcome<BorrowedFd<'_>> {
        match &self.resource {
            Resource::File(fd) => Ok(fd.as_fd()),
            Resource::Inherited(fd) => Ok(*fd),
            Resource::Directory(directory) => Ok(directory.dir.as_fd()),
            Resource::Bytes(_) | Resource::Captured(_) | Resource::Discarded => fail(Errno::INVAL),
        }
    }

    pub fn is_blocking(&self) -> bool {
        self.fdflags & fdflags::NONBLOCK == 0
    }

    /// Whether a transfer may have to wait for another process.
    pub fn may_wait(&self) -> bool {
        !matches!(self.file_type, FileType::RegularFile | FileType::BlockDevice)
    }
}

/// Descriptors by number. The getters check the kind of a descriptor first and then its rights,
/// so that a wrong kind gets the error that POSIX gives it.
pub(super) struct Table(Vec<Option<Descriptor>>);

impl FromIterator<Descriptor> for Table {
    fn from_iter<I: IntoIterator<Item = Descriptor>>(descriptors: I) -> Self {
        Self(descriptors.into_iter().map(Some).collect())
    }
}

impl Table {
    pub fn get(&self, fd: u32, rights: u64) -> Outcome<&Descriptor> {
        let descriptor = self.0.get(fd as usize).and_then(Option::as_ref).ok_or(Errno::BADF)?;
        descriptor.require(rights)?;
        Ok(descriptor)
    }

    pub fn get_mut(&mut self, fd: u32, rights: u64) -> Outcome<&mut Descriptor> {
        let descriptor = self.0.get_mut(fd as usize).and_then(Option::as_mut).ok_or(Errno::BADF)?;
        descriptor.require(rights)?;
        Ok(descriptor)
    }

    /// A descriptor that holds bytes: anything but a directory.
    pub fn stream(&mut self, fd: u32, rights: u64) -> Outcome<&mut Descriptor> {
        if self.get(fd, 0)?.file_type == FileType::Directory {
            return fail(Errno::ISDIR);
        }
        self.get_mut(fd, rights)
    }

    /// The host's descriptor for a file that has positions.
    pub fn seekable(&self, fd: u32, rights: u64) -> Outcome<BorrowedFd<'_>> {
        match self.get(fd, 0)?.file_type {
            FileType::Directory => fail(Errno::ISDIR),
            FileType::Fifo | FileType::Socket | FileType::Unknown => fail(Errno::SPIPE),
            _ => self.get(fd, rights)?.host_fd(),
        }
    }

    pub fn socket(&self, fd: u32, rights: u64) -> Outcome<&Descriptor> {
        if self.get(fd, 0)?.file_type != FileType::Socket {
            return fail(Errno::NOTSOCK);
        }
        self.get(fd, rights)
    }

    pub fn directory(&self, fd: u32, rights: u64) -> Outcome<&Dir> {
        let descriptor = self.get(fd, 0)?;
        let Resource::Directory(directory) = &descriptor.resource else {
            return fail(Errno::NOTDIR);
        };
        descriptor.require(rights)?;
        Ok(&directory.dir)
    }

    /// The lowest number that is not in use.
    pub fn vacancy(&self) -> Outcome<u32> {
        let fd = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        if fd < MAX_DESCRIPTORS { Ok(fd as u32) } else { fail(Errno::MFILE) }
    }

    /// Gives `descriptor` the number `fd`, closing what had it.
    pub fn place(&mut self, fd: u32, descriptor: Descriptor) {
        if self.0.len() <= fd as usize {
            self.0.resize_with(fd as usize + 1, || None);
        }
        self.0[fd as usize] = Some(descriptor);
    }

    pub fn remove(&mut self, fd: u32) -> Outcome<Descriptor> {
        Ok(self.0.get_mut(fd as usize).and_then(Option::take).ok_or(Errno::BADF)?)
    }

    /// `to` need not be open: programs close a standard stream and then move a file onto it.
    pub fn renumber(&mut self, from: u32, to: u32) -> Outcome {
        if to as usize >= MAX_DESCRIPTORS {
            return fail(Errno::BADF);
        }
        let descriptor = self.remove(from)?;
        self.place(to, descriptor);
        Ok(())
    }
}
