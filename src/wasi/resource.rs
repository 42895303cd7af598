//! What a guest has open, and the access that the host granted to it. Preview 1's rights and
//! descriptor numbers play no part here.

use std::io::{self, Cursor, Write};
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::sync::{Arc, Mutex};

use cap_std::fs::Dir;
use rustix::fs::{FileType, fstat};
use rustix::net::{SocketType, sockopt};

use super::capture::CapturedOutput;
use super::failure::{Errno, Outcome, fail};
use super::listing::Listing;
use super::relay::{Reader, Writer};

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

pub(super) struct Resource {
    pub kind: Kind,
    pub access: Access,
    pub file_type: FileType,
    /// A socket that keeps the bounds between messages.
    pub has_datagrams: bool,
    /// Held over several system calls that another thread must not come between, and never over
    /// a wait.
    pub turn: Mutex<()>,
}

pub(super) enum Kind {
    /// Something that the guest opened. The host's descriptor never blocks.
    File(OwnedFd),
    /// A standard stream of the host, whose flags belong to others too and are left alone. The
    /// writer is for when Linux cannot write to it without blocking.
    Inherited(BorrowedFd<'static>, Writer),
    Directory(Directory),
    Bytes(Mutex<Cursor<Vec<u8>>>),
    Captured(CapturedOutput),
    Reader(Arc<Reader>),
    Writer(Arc<Writer>),
    Discarded,
}

pub(super) enum Readiness<'a> {
    /// It is a file, or a stream in memory.
    Always,
    /// `poll` tells, of the host's descriptor.
    Polled,
    /// The reader has to be asked from time to time.
    Relayed(&'a Arc<Reader>),
}

pub(super) struct Directory {
    pub dir: Arc<Dir>,
    /// The guest's name for a preopened directory.
    pub preopen: Option<String>,
    pub listing: Mutex<Listing>,
}

impl Kind {
    pub fn inherited(fd: BorrowedFd<'static>) -> Self {
        Self::Inherited(fd, Writer::new(Unbuffered(fd)))
    }

    pub fn directory(dir: Arc<Dir>, preopen: Option<String>) -> Self {
        Self::Directory(Directory { dir, preopen, listing: Mutex::default() })
    }
}

impl Resource {
    pub fn new(kind: Kind, file_type: FileType, access: Access) -> Self {
        let mut new = Self { kind, access, file_type, has_datagrams: false, turn: Mutex::new(()) };
        let is_datagram = |fd| sockopt::socket_type(fd).is_ok_and(|ty| ty != SocketType::STREAM);
        new.has_datagrams = file_type == FileType::Socket && new.host_fd().is_ok_and(is_datagram);
        new
    }

    pub fn standard_stream(kind: Kind) -> Self {
        let file_type = match kind {
            Kind::Inherited(fd, _) => {
                fstat(fd).map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode))
            }
            _ => FileType::Unknown,
        };
        Self::new(kind, file_type, Access::ReadWrite)
    }

    /// The host's descriptor. A stream in memory has none, and fails as a pipe would.
    pub fn host_fd(&self) -> Outcome<BorrowedFd<'_>> {
        match &self.kind {
            Kind::File(fd) => Ok(fd.as_fd()),
            Kind::Inherited(fd, _) => Ok(*fd),
            Kind::Directory(directory) => Ok(directory.dir.as_fd()),
            _ => fail(Errno::INVAL),
        }
    }

    pub fn as_directory(&self) -> Outcome<&Directory> {
        match &self.kind {
            Kind::Directory(directory) => Ok(directory),
            _ => fail(Errno::NOTDIR),
        }
    }

    pub fn is_standard_stream(&self) -> bool {
        !matches!(self.kind, Kind::File(_) | Kind::Directory(_))
    }

    /// Whether a transfer may have to wait for another process.
    pub fn may_wait(&self) -> bool {
        !matches!(self.file_type, FileType::RegularFile | FileType::BlockDevice)
    }

    /// How to learn that a transfer would not wait.
    pub fn readiness(&self) -> Readiness<'_> {
        match &self.kind {
            Kind::Reader(reader) => Readiness::Relayed(reader),
            Kind::File(_) | Kind::Inherited(..) if self.may_wait() => Readiness::Polled,
            _ => Readiness::Always,
        }
    }

    /// Unlike a drop, reports what `close` does: some file systems tell only then that a write
    /// has failed.
    pub fn close(self) -> Outcome {
        let Kind::File(fd) = self.kind else { return Ok(()) };
        // SAFETY: we own the descriptor, and Linux frees it whatever `close` returns.
        match unsafe { libc::close(fd.into_raw_fd()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error().into()),
        }
    }
}

struct Unbuffered(BorrowedFd<'static>);

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(self.0, bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
