//! Preview 1's error numbers.

use crate::wasi::failure::{Errno, Failure, Outcome};

impl Failure {
    /// The number that the guest sees, unless the failure is not for the guest.
    pub(super) fn into_code(self) -> Outcome<u16> {
        match self {
            Self::Errno(errno) => Ok(code_of(errno)),
            Self::NotCapable => Ok(NOT_CAPABLE),
            Self::Stop(_) | Self::Unpaid(_) => Err(self),
        }
    }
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
