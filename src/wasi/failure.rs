//! How a WASI call fails: with an error number for the guest, or by ending the guest.

use std::io;

pub(super) use rustix::io::Errno;

use crate::Error;

/// The error with which a call ends when the guest exits. It holds the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the guest exited with status {0}")]
pub struct I32Exit(pub i32);

/// The error with which a call ends when the guest writes to a standard stream that has lost its
/// reader. A native program would have been ended by `SIGPIPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the guest wrote to a closed pipe")]
pub struct BrokenPipe;

pub(super) type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub(super) enum Failure {
    /// An error that Linux has a name for too.
    Errno(Errno),
    /// The descriptor lacks a right, or the path leads out of its directory.
    NotCapable,
    /// The call does not return to the guest.
    Stop(Error),
    /// The call has done nothing, and is to be made again for this many more units of fuel.
    Unpaid(u64),
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match (Errno::from_io_error(&error), error.kind()) {
            (Some(errno), _) => Self::Errno(errno),
            // cap-std's report of a path that leads outside.
            (None, io::ErrorKind::PermissionDenied) => Self::NotCapable,
            (None, io::ErrorKind::InvalidInput) => Self::Errno(Errno::INVAL),
            (None, io::ErrorKind::BrokenPipe) => Self::Errno(Errno::PIPE),
            (None, _) => Self::Errno(Errno::IO),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Stop(error)
    }
}

pub(super) fn fail<T>(errno: Errno) -> Outcome<T> {
    Err(Failure::Errno(errno))
}
