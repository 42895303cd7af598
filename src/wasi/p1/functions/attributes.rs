//! A descriptor's own state, and the attributes of the file behind it.

use std::num::NonZeroU64;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use rustix::fs::{self, Advice, FallocateFlags, OFlags};

use crate::wasi::failure::{Errno, Failure, Outcome, fail};
use crate::wasi::p1::abi::{self, FILESTAT_BYTES, Record, fdflags, rights};
use crate::wasi::p1::call::Call;
use crate::wasi::resource::{Kind, Resource};

/// The most that `fd_allocate` allocates between two checks for an interrupt.
const ALLOCATION_PIECE_BYTES: u64 = 16 << 20;
/// The unit of `st_blocks`.
const BLOCK_BYTES: u64 = 512;

impl Call<'_> {
    /// If another thread is in a call on the file, the file is closed when that call ends.
    pub fn fd_close(&mut self, fd: u32) -> Outcome {
        let descriptor = self.ctx.table.change(|slots| slots.remove(fd))?;
        Arc::into_inner(descriptor.resource).map_or(Ok(()), Resource::close)
    }

    pub fn fd_renumber(&mut self, from: u32, to: u32) -> Outcome {
        self.ctx.table.change(|slots| slots.renumber(from, to)).map(drop)
    }

    pub fn fd_fdstat_get(&mut self, fd: u32, out: u32) -> Outcome {
        let descriptor = self.ctx.table.get(fd, 0)?;
        let fdstat = Record::<24>::new()
            .field(0, [filetype(&descriptor.resource)])
            .field(2, (descriptor.fdflags as u16).to_le_bytes())
            .field(8, descriptor.rights.to_le_bytes())
            .field(16, descriptor.inheriting.to_le_bytes());
        self.memory.write(out, &fdstat.0)
    }

    /// `NONBLOCK` is only recorded. `APPEND` can change on a file that the guest opened, and
    /// Linux cannot change the others.
    pub fn fd_fdstat_set_flags(&mut self, fd: u32, flags: u32) -> Outcome {
        self.ctx.table.change(|slots| {
            let descriptor = slots.get_mut(fd)?;
            descriptor.require(rights::FD_FDSTAT_SET_FLAGS)?;
            abi::check_flags(flags, fdflags::ALL)?;
            match (&descriptor.resource.kind, (descriptor.fdflags ^ flags) & !fdflags::NONBLOCK) {
                (_, 0) => {}
                (Kind::File(host), fdflags::APPEND) => {
                    fs::fcntl_setfl(host, fs::fcntl_getfl(host)? ^ OFlags::APPEND)?;
                }
                _ => return fail(Errno::NOTSUP),
            }
            descriptor.fdflags = flags;
            Ok(())
        })
    }

    pub fn fd_fdstat_set_rights(&mut self, fd: u32, base: u64, inheriting: u64) -> Outcome {
        self.ctx.table.change(|slots| {
            let descriptor = slots.get_mut(fd)?;
            if (base & !descriptor.rights) | (inheriting & !descriptor.inheriting) != 0 {
                return Err(Failure::NotCapable);
            }
            (descriptor.rights, descriptor.inheriting) = (base, inheriting);
            Ok(())
        })
    }

    pub fn fd_filestat_get(&mut self, fd: u32, out: u32) -> Outcome {
        let resource = &self.ctx.table.get(fd, rights::FD_FILESTAT_GET)?.resource;
        let filestat = match resource.host_fd() {
            Ok(host) => abi::filestat(&fs::fstat(host)?).field(16, [filetype(resource)]),
            Err(_) => Record::<FILESTAT_BYTES>::new(),
        };
        self.memory.write(out, &filestat.0)
    }

    pub fn fd_filestat_set_size(&mut self, fd: u32, size: u64) -> Outcome {
        let file = self.ctx.table.stream(fd, rights::FD_FILESTAT_SET_SIZE)?;
        Ok(fs::ftruncate(file.resource.host_fd()?, size)?)
    }

    pub fn fd_filestat_set_times(
        &mut self,
        fd: u32,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Outcome {
        let file = self.ctx.table.get(fd, rights::FD_FILESTAT_SET_TIMES)?;
        Ok(fs::futimens(file.resource.host_fd()?, &abi::timestamps(accessed, modified, flags)?)?)
    }

    pub fn fd_advise(&mut self, fd: u32, offset: u64, length: u64, advice: u32) -> Outcome {
        use Advice::{DontNeed, NoReuse, Normal, Random, Sequential, WillNeed};
        let file = self.ctx.table.seekable(fd, rights::FD_ADVISE)?;
        let choices = [Normal, Sequential, Random, WillNeed, DontNeed, NoReuse];
        let advice = *choices.get(advice as usize).ok_or(Errno::INVAL)?;
        Ok(fs::fadvise(file.resource.host_fd()?, offset, NonZeroU64::new(length), advice)?)
    }

    pub fn fd_allocate(&mut self, fd: u32, offset: u64, length: u64) -> Outcome {
        let file = self.ctx.table.seekable(fd, rights::FD_ALLOCATE)?;
        let host = file.resource.host_fd()?;
        let allocate =
            |offset, length| fs::fallocate(host, FallocateFlags::empty(), offset, length);
        // Linux refuses these at once.
        if length == 0 || offset.saturating_add(length) > i64::MAX as u64 {
            return Ok(allocate(offset, length)?);
        }
        self.pay_for(length)?;
        if length > ALLOCATION_PIECE_BYTES && cannot_hold(host, length)? {
            return fail(Errno::NOSPC);
        }
        // From the end, so that a size which the file cannot have fails before anything is done.
        let mut left = length;
        while left != 0 {
            self.waiter.check()?;
            let piece = left.min(ALLOCATION_PIECE_BYTES);
            left -= piece;
            allocate(offset + left, piece)?;
        }
        Ok(())
    }

    pub fn fd_sync(&mut self, fd: u32) -> Outcome {
        Ok(fs::fsync(self.ctx.table.get(fd, rights::FD_SYNC)?.resource.host_fd()?)?)
    }

    pub fn fd_datasync(&mut self, fd: u32) -> Outcome {
        Ok(fs::fdatasync(self.ctx.table.get(fd, rights::FD_DATASYNC)?.resource.host_fd()?)?)
    }
}

fn filetype(resource: &Resource) -> u8 {
    if resource.has_datagrams { abi::DATAGRAM_SOCKET } else { abi::filetype(resource.file_type) }
}

/// Whether `length` bytes are sure not to fit. Piece by piece, we would fill the disk to find out.
fn cannot_hold(file: BorrowedFd<'_>, length: u64) -> Outcome<bool> {
    let (disk, allocated) = (fs::fstatvfs(file)?, fs::fstat(file)?.st_blocks as u64 * BLOCK_BYTES);
    // A file system without a limit reports no blocks at all.
    Ok(disk.f_blocks != 0
        && length.saturating_sub(allocated) > disk.f_bfree.saturating_mul(disk.f_frsize))
}
