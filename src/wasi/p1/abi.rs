//! The constants and record layouts of WASI preview 1.

use rustix::fs::{FileType, OFlags, Stat, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use rustix::time::ClockId;

use crate::wasi::failure::{Errno, Outcome, fail};

pub(super) mod rights {
    pub const FD_DATASYNC: u64 = 1 << 0;
    pub const FD_READ: u64 = 1 << 1;
    pub const FD_SEEK: u64 = 1 << 2;
    pub const FD_FDSTAT_SET_FLAGS: u64 = 1 << 3;
    pub const FD_SYNC: u64 = 1 << 4;
    pub const FD_TELL: u64 = 1 << 5;
    pub const FD_WRITE: u64 = 1 << 6;
    pub const FD_ADVISE: u64 = 1 << 7;
    pub const FD_ALLOCATE: u64 = 1 << 8;
    pub const PATH_CREATE_DIRECTORY: u64 = 1 << 9;
    pub const PATH_CREATE_FILE: u64 = 1 << 10;
    pub const PATH_LINK_SOURCE: u64 = 1 << 11;
    pub const PATH_LINK_TARGET: u64 = 1 << 12;
    pub const PATH_OPEN: u64 = 1 << 13;
    pub const FD_READDIR: u64 = 1 << 14;
    pub const PATH_READLINK: u64 = 1 << 15;
    pub const PATH_RENAME_SOURCE: u64 = 1 << 16;
    pub const PATH_RENAME_TARGET: u64 = 1 << 17;
    pub const PATH_FILESTAT_GET: u64 = 1 << 18;
    pub const PATH_FILESTAT_SET_SIZE: u64 = 1 << 19;
    pub const PATH_FILESTAT_SET_TIMES: u64 = 1 << 20;
    pub const FD_FILESTAT_GET: u64 = 1 << 21;
    pub const FD_FILESTAT_SET_SIZE: u64 = 1 << 22;
    pub const FD_FILESTAT_SET_TIMES: u64 = 1 << 23;
    pub const PATH_SYMLINK: u64 = 1 << 24;
    pub const PATH_REMOVE_DIRECTORY: u64 = 1 << 25;
    pub const PATH_UNLINK_FILE: u64 = 1 << 26;
    pub const POLL_FD_READWRITE: u64 = 1 << 27;
    pub const SOCK_SHUTDOWN: u64 = 1 << 28;
    pub const SOCK_ACCEPT: u64 = 1 << 29;

    pub const ALL: u64 = (1 << 30) - 1;
    pub const SEEKING: u64 = FD_SEEK | FD_TELL;
    pub const SYNCING: u64 = FD_SYNC | FD_DATASYNC;
    pub const SOCKET: u64 = SOCK_SHUTDOWN | SOCK_ACCEPT;
    /// What every standard stream has, whichever way its bytes go.
    pub const STREAM: u64 = FD_FDSTAT_SET_FLAGS | FD_FILESTAT_GET | POLL_FD_READWRITE;
    const FILE_ONLY: u64 = FD_READ
        | FD_WRITE
        | SEEKING
        | FD_ADVISE
        | FD_ALLOCATE
        | FD_FILESTAT_SET_SIZE
        | POLL_FD_READWRITE;
    /// What changes a file or a directory. A new link to a file would let it be changed.
    pub const CHANGING: u64 = FD_WRITE
        | FD_ALLOCATE
        | FD_FILESTAT_SET_SIZE
        | FD_FILESTAT_SET_TIMES
        | PATH_CREATE_DIRECTORY
        | PATH_CREATE_FILE
        | PATH_LINK_SOURCE
        | PATH_LINK_TARGET
        | PATH_RENAME_SOURCE
        | PATH_RENAME_TARGET
        | PATH_FILESTAT_SET_SIZE
        | PATH_FILESTAT_SET_TIMES
        | PATH_SYMLINK
        | PATH_REMOVE_DIRECTORY
        | PATH_UNLINK_FILE;
    /// The rights that apply to a file.
    pub const FILE: u64 = FILE_ONLY | STREAM | SYNCING | FD_FILESTAT_SET_TIMES;
    /// The rights that apply to a directory.
    pub const DIRECTORY: u64 = ALL & !(FILE_ONLY | SOCKET);
}

pub(super) mod fdflags {
    pub const APPEND: u32 = 1 << 0;
    pub const DSYNC: u32 = 1 << 1;
    pub const NONBLOCK: u32 = 1 << 2;
    pub const RSYNC: u32 = 1 << 3;
    pub const SYNC: u32 = 1 << 4;
    pub const ALL: u32 = (1 << 5) - 1;
}

pub(super) mod oflags {
    pub const CREAT: u32 = 1 << 0;
    pub const DIRECTORY: u32 = 1 << 1;
    pub const EXCL: u32 = 1 << 2;
    pub const TRUNC: u32 = 1 << 3;
    pub const ALL: u32 = (1 << 4) - 1;
}

const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;

/// A record of `N` bytes, filled field by field. Its padding is zero.
pub(super) struct Record<const N: usize>(pub [u8; N]);

impl<const N: usize> Record<N> {
    pub fn new() -> Self {
        Self([0; N])
    }

    pub fn field<const SIZE: usize>(mut self, offset: usize, bytes: [u8; SIZE]) -> Self {
        self.0[offset..offset + SIZE].copy_from_slice(&bytes);
        self
    }
}

/// The field of `record` at `offset`.
pub(super) fn field<const SIZE: usize>(record: &[u8], offset: usize) -> [u8; SIZE] {
    std::array::from_fn(|index| record[offset + index])
}

/// Refuses flags that the specification does not define.
pub(super) fn check_flags(flags: u32, defined: u32) -> Outcome {
    if flags & !defined == 0 { Ok(()) } else { fail(Errno::INVAL) }
}

/// Whether `lookupflags` ask to follow a symbolic link at the end of a path.
pub(super) fn follows(lookupflags: u32) -> Outcome<bool> {
    check_flags(lookupflags, 1)?;
    Ok(lookupflags == 1)
}

/// The flags of a host's stream that affect the guest. Whether it waits is the guest's own choice.
pub(super) fn inherited_fdflags(host: OFlags) -> u32 {
    let has = |flags: i32| host.bits() as i32 & flags == flags;
    // Linux's `O_SYNC` includes its `O_DSYNC`.
    let syncing = match (has(libc::O_SYNC), has(libc::O_DSYNC)) {
        (true, _) => fdflags::SYNC,
        (false, true) => fdflags::DSYNC,
        (false, false) => 0,
    };
    syncing | if has(libc::O_APPEND) { fdflags::APPEND } else { 0 }
}

pub(super) const DATAGRAM_SOCKET: u8 = 5;

pub(super) fn filetype(file_type: FileType) -> u8 {
    match file_type {
        FileType::Fifo | FileType::Unknown => 0,
        FileType::BlockDevice => 1,
        FileType::CharacterDevice => 2,
        FileType::Directory => 3,
        FileType::RegularFile => 4,
        FileType::Socket => 6,
        FileType::Symlink => 7,
    }
}

pub(super) const FILESTAT_BYTES: usize = 64;

pub(super) fn filestat(stat: &Stat) -> Record<FILESTAT_BYTES> {
    let time = |tv_sec, nsec| nanoseconds(Timespec { tv_sec, tv_nsec: nsec as i64 }).to_le_bytes();
    Record::new()
        .field(0, stat.st_dev.to_le_bytes())
        .field(8, stat.st_ino.to_le_bytes())
        .field(16, [filetype(FileType::from_raw_mode(stat.st_mode))])
        // 64 bits wide only on x86-64: the record's zeros fill the rest.
        .field(24, stat.st_nlink.to_le_bytes())
        .field(32, stat.st_size.to_le_bytes())
        .field(40, time(stat.st_atime, stat.st_atime_nsec))
        .field(48, time(stat.st_mtime, stat.st_mtime_nsec))
        .field(56, time(stat.st_ctime, stat.st_ctime_nsec))
}

pub(super) fn clock(id: u32) -> Outcome<ClockId> {
    match id {
        0 => Ok(ClockId::Realtime),
        1 => Ok(ClockId::Monotonic),
        2 => Ok(ClockId::ProcessCPUTime),
        3 => Ok(ClockId::ThreadCPUTime),
        _ => fail(Errno::INVAL),
    }
}

/// A time as WASI counts it. One that it cannot express becomes the nearest that it can.
pub(super) fn nanoseconds(time: Timespec) -> u64 {
    u64::try_from(time.tv_sec).map_or(0, |seconds| {
        seconds.saturating_mul(NANOSECONDS_PER_SECOND).saturating_add(time.tv_nsec as u64)
    })
}

fn timespec(nanoseconds: u64) -> Timespec {
    Timespec {
        tv_sec: (nanoseconds / NANOSECONDS_PER_SECOND) as i64,
        tv_nsec: (nanoseconds % NANOSECONDS_PER_SECOND) as i64,
    }
}

/// Decodes the arguments of the `filestat_set_times` functions. `fstflags` has two bits for each
/// time: set it to the argument, and set it to now.
pub(super) fn timestamps(accessed: u64, modified: u64, fstflags: u32) -> Outcome<Timestamps> {
    let decode = |time, bits| match bits {
        0 => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }),
        1 => Ok(timespec(time)),
        2 => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_NOW }),
        _ => fail(Errno::INVAL),
    };
    Ok(Timestamps {
        last_access: decode(accessed, fstflags & 3)?,
        last_modification: decode(modified, fstflags >> 2)?,
    })
}
