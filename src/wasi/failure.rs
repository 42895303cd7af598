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

impl Failure {
    /// The number that the guest sees, unless the failure is not for the guest.
    pub fn into_code(self) -> Outcome<u16> {
        match self {
            Self::Errno(errno) => Ok(code_of(errno)),
            Self::NotCapable => Ok(NOT_CAPABLE),
            Self::Stop(_) | Self::Unpaid(_) => Err(self),
        }
    }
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

pub(super) fn fail<T>(errno: Errno) -> Outcome<T> {
    Err(Failure::Errno(errno))
}

/// WASI's error numbers from 1 up, by their Linux names.
#[rustfmt::skip]
const ERRNOS: [Errno; 75] = {
    use Errno as E;
    [
        E::TOOBIG, E::ACCESS, E::ADDRINUSE, E::ADDRNOTAVAIL, E::AFNOSUPPORT,
        E::AGAIN, E::ALREADY, E::BADF, E::BADMSG, E::BUSY,
        E::CANCELED, E::CHILD, E::CONNABORTED, E::CONNREFUSED, E::CONNRESET,
        E::DEADLK, E::DESTADDRREQ, E::DOM, E::DQUOT, E::EXIST,
        E::FAULT, E::FBIG, E::HOSTUNREACH, E::IDRM, E::ILSEQ,
        E::INPROGRESS, E::INTR, E::INVAL, E::IO, E::ISCONN,
        E::ISDIR, E::LOOP, E::MFILE, E::MLINK, E::MSGSIZE,
        E::MULTIHOP, E::NAMETOOLONG, E::NETDOWN, E::NETRESET, E::NETUNREACH,
        E::NFILE, E::NOBUFS, E::NODEV, E::NOENT, E::NOEXEC,
        E::NOLCK, E::NOLINK, E::NOMEM, E::NOMSG, E::NOPROTOOPT,
        E::NOSPC, E::NOSYS, E::NOTCONN, E::NOTDIR, E::NOTEMPTY,
        E::NOTRECOVERABLE, E::NOTSOCK, E::NOTSUP, E::NOTTY, E::NXIO,
        E::OVERFLOW, E::OWNERDEAD, E::PERM, E::PIPE, E::PROTO,
        E::PROTONOSUPPORT, E::PROTOTYPE, E::RANGE, E::ROFS, E::SPIPE,
        E::SRCH, E::STALE, E::TIMEDOUT, E::TXTBSY, E::XDEV,
    ]
};

pub(super) const NOT_CAPABLE: u16 = 76;

pub(super) fn code_of(errno: Errno) -> u16 {
    match ERRNOS.iter().position(|&known| known == errno) {
        Some(index) => index as u16 + 1,
        None => code_of(Errno::IO),
    }
}
