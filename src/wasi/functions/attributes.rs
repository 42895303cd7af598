//! A descriptor's own state, and the attributes of the file behind it.

use std::num::NonZeroU64;

use rustix::fs::{self, Advice, FallocateFlags, OFlags};

use crate::wasi::abi::{self, FILESTAT_BYTES, Record, fdflags, rights};
use crate::wasi::call::Call;
use crate::wasi::descriptor::Resource;
use crate::wasi::failure::{Errno, Failure, Outcome, fail};

impl Call<'_> {
    pub fn fd_close(&mut self, fd: u32) -> Outcome {
        self.ctx.table.remove(fd).map(drop)
    }

    pub fn fd_renumber(&mut self, from: u32, to: u32) -> Outcome {
        self.ctx.table.renumber(from, to)
    }

    pub fn fd_fdstat_get(&mut self, fd: u32, out: u32) -> Outcome {
        let descriptor = self.ctx.table.get(fd, 0)?;
        let fdstat = Record::<24>::new()
            .field(0, [abi::filetype(descriptor.file_type)])
            .field(2, (descriptor.fdflags as u16).to_le_bytes())
            .field(8, descriptor.rights.to_le_bytes())
            .field(16, descriptor.inheriting.to_le_bytes());
        self.memory.write(out, &fdstat.0)
    }

    /// `NONBLOCK` is only recorded. `APPEND` can change on a file that the guest opened, and
    /// Linux cannot change the others.
    pub fn fd_fdstat_set_flags(&mut self, fd: u32, flags: u32) -> Outcome {
        let descriptor = self.ctx.table.get_mut(fd, rights::FD_FDSTAT_SET_FLAGS)?;
        abi::check_flags(flags, fdflags::ALL)?;
        match (&descriptor.resource, (descriptor.fdflags ^ flags) & !fdflags::NONBLOCK) {
            (_, 0) => {}
            (Resource::File(host), fdflags::APPEND) => {
                fs::fcntl_setfl(host, fs::fcntl_getfl(host)? ^ OFlags::APPEND)?;
            }
            _ => return fail(Errno::NOTSUP),
        }
        descriptor.fdflags = flags;
        Ok(())
    }

    pub fn fd_fdstat_set_rights(&mut self, fd: u32, base: u64, inheriting: u64) -> Outcome {
        let descriptor = self.ctx.table.get_mut(fd, 0)?;
        if (base & !descriptor.rights) | (inheriting & !descriptor.inheriting) != 0 {
            return Err(Failure::NotCapable);
        }
        (descriptor.rights, descriptor.inheriting) = (base, inheriting);
        Ok(())
    }

    pub fn fd_filestat_get(&mut self, fd: u32, out: u32) -> Outcome {
        let filestat = match self.ctx.table.get(fd, rights::FD_FILESTAT_GET)?.host_fd() {
            Ok(host) => abi::filestat(&fs::fstat(host)?),
            Err(_) => Record::<FILESTAT_BYTES>::new(),
        };
        self.memory.write(out, &filestat.0)
    }

    pub fn fd_filestat_set_size(&mut self, fd: u32, size: u64) -> Outcome {
        let host = self.ctx.table.stream(fd, rights::FD_FILESTAT_SET_SIZE)?.host_fd()?;
        Ok(fs::ftruncate(host, size)?)
    }

    pub fn fd_filestat_set_times(
        &mut self,
        fd: u32,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Outcome {
        let host = self.ctx.table.get(fd, rights::FD_FILESTAT_SET_TIMES)?.host_fd()?;
        Ok(fs::futimens(host, &abi::timestamps(accessed, modified, flags)?)?)
    }

    pub fn fd_advise(&mut self, fd: u32, offset: u64, length: u64, advice: u32) -> Outcome {
        use Advice::{DontNeed, NoReuse, Normal, Random, Sequential, WillNeed};
        let host = self.ctx.table.seekable(fd, rights::FD_ADVISE)?;
        let choices = [Normal, Sequential, Random, WillNeed, DontNeed, NoReuse];
        let advice = *choices.get(advice as usize).ok_or(Errno::INVAL)?;
        Ok(fs::fadvise(host, offset, NonZeroU64::new(length), advice)?)
    }

    pub fn fd_allocate(&mut self, fd: u32, offset: u64, length: u64) -> Outcome {
        let host = self.ctx.table.seekable(fd, rights::FD_ALLOCATE)?;
        Ok(fs::fallocate(host, FallocateFlags::empty(), offset, length)?)
    }

    pub fn fd_sync(&mut self, fd: u32) -> Outcome {
        Ok(fs::fsync(self.ctx.table.get(fd, rights::FD_SYNC)?.host_fd()?)?)
    }

    pub fn fd_datasync(&mut self, fd: u32) -> Outcome {
        Ok(fs::fdatasync(self.ctx.table.get(fd, rights::FD_DATASYNC)?.host_fd()?)?)
    }
}
