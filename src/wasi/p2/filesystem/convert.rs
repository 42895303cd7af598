//! Between Linux's types and those of `wasi:filesystem`.

use rustix::fs::{FileType, OFlags, Stat, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};

use crate::Error;
use crate::wasi::failure::{Errno, Failure, Outcome, fail};
use crate::wasi::p2::bindings::wasi::filesystem::types::{
    DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp,
    OpenFlags,
};
use crate::wasi::p2::clocks::datetime;

impl TryFrom<Failure> for ErrorCode {
    type Error = Error;

    fn try_from(failure: Failure) -> Result<Self, Error> {
        match failure {
            Failure::Errno(errno) => Ok(error_code(errno)),
            Failure::NotCapable => Ok(Self::NotPermitted),
            other => Err(other.into_error()),
        }
    }
}

pub fn error_code(errno: Errno) -> ErrorCode {
    use ErrorCode::*;
    match errno {
        Errno::ACCESS => Access,
        Errno::AGAIN => WouldBlock,
        Errno::ALREADY => Already,
        Errno::BADF => BadDescriptor,
        Errno::BUSY => Busy,
        Errno::DEADLK => Deadlock,
        Errno::DQUOT => Quota,
        Errno::EXIST => Exist,
        Errno::FBIG => FileTooLarge,
        Errno::ILSEQ => IllegalByteSequence,
        Errno::INPROGRESS => InProgress,
        Errno::INTR => Interrupted,
        Errno::INVAL => Invalid,
        Errno::ISDIR => IsDirectory,
        Errno::LOOP => Loop,
        Errno::MLINK => TooManyLinks,
        Errno::MSGSIZE => MessageSize,
        Errno::NAMETOOLONG => NameTooLong,
        Errno::NODEV => NoDevice,
        Errno::NOENT => NoEntry,
        Errno::NOLCK => NoLock,
        Errno::NOMEM => InsufficientMemory,
        Errno::NOSPC => InsufficientSpace,
        Errno::NOTDIR => NotDirectory,
        Errno::NOTEMPTY => NotEmpty,
        Errno::NOTRECOVERABLE => NotRecoverable,
        Errno::NOTSUP => Unsupported,
        Errno::NOTTY => NoTty,
        Errno::NXIO => NoSuchDevice,
        Errno::OVERFLOW => Overflow,
        Errno::PERM => NotPermitted,
        Errno::PIPE => Pipe,
        Errno::ROFS => ReadOnly,
        Errno::SPIPE => InvalidSeek,
        Errno::TXTBSY => TextFileBusy,
        Errno::XDEV => CrossDevice,
        _ => Io,
    }
}

pub fn descriptor_type(file_type: FileType) -> DescriptorType {
    match file_type {
        FileType::Unknown => DescriptorType::Unknown,
        FileType::BlockDevice => DescriptorType::BlockDevice,
        FileType::CharacterDevice => DescriptorType::CharacterDevice,
        FileType::Directory => DescriptorType::Directory,
        FileType::Fifo => DescriptorType::Fifo,
        FileType::Symlink => DescriptorType::SymbolicLink,
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Socket => DescriptorType::Socket,
    }
}

pub fn descriptor_stat(stat: Stat) -> DescriptorStat {
    DescriptorStat {
        type_: descriptor_type(FileType::from_raw_mode(stat.st_mode)),
        link_count: stat.st_nlink as _,
        size: stat.st_size as u64,
        data_access_timestamp: datetime(stat.st_atime as _, stat.st_atime_nsec as _),
        data_modification_timestamp: datetime(stat.st_mtime as _, stat.st_mtime_nsec as _),
        status_change_timestamp: datetime(stat.st_ctime as _, stat.st_ctime_nsec as _),
    }
}

/// C libraries take the lower half for the inode, and give every file the same device.
pub fn identity(stat: Stat) -> MetadataHashValue {
    MetadataHashValue { lower: stat.st_ino ^ stat.st_dev.rotate_left(40), upper: stat.st_dev }
}

pub(in crate::wasi) fn timestamps(
    accessed: NewTimestamp,
    modified: NewTimestamp,
) -> Outcome<Timestamps> {
    let convert = |time| match time {
        NewTimestamp::NoChange => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }),
        NewTimestamp::Now => Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_NOW }),
        NewTimestamp::Timestamp(time) if time.nanoseconds >= 1_000_000_000 => fail(Errno::INVAL),
        NewTimestamp::Timestamp(time) => Ok(Timespec {
            tv_sec: time.seconds.try_into().or(Err(Errno::OVERFLOW))?,
            tv_nsec: time.nanoseconds.into(),
        }),
    };
    Ok(Timestamps { last_access: convert(accessed)?, last_modification: convert(modified)? })
}

pub fn open_flags(how: OpenFlags, flags: DescriptorFlags) -> OFlags {
    let (reads, writes) =
        (flags.contains(DescriptorFlags::READ), flags.contains(DescriptorFlags::WRITE));
    let choices = [
        (writes, if reads { OFlags::RDWR } else { OFlags::WRONLY }),
        (how.contains(OpenFlags::CREATE), OFlags::CREATE),
        (how.contains(OpenFlags::DIRECTORY), OFlags::DIRECTORY),
        (how.contains(OpenFlags::EXCLUSIVE), OFlags::EXCL),
        (how.contains(OpenFlags::TRUNCATE), OFlags::TRUNC),
        (flags.contains(DescriptorFlags::FILE_INTEGRITY_SYNC), OFlags::SYNC),
        (flags.contains(DescriptorFlags::DATA_INTEGRITY_SYNC), OFlags::DSYNC),
        (flags.contains(DescriptorFlags::REQUESTED_WRITE_SYNC), OFlags::RSYNC),
    ];
    choices.into_iter().filter_map(|(is_asked, flag)| is_asked.then_some(flag)).collect()
}
