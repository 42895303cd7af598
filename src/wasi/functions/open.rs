//! `path_open`, which turns rights and flags into a descriptor.

use std::sync::Arc;

use rustix::fs::{FileType, OFlags, fstat};

use crate::wasi::abi::{self, fdflags, oflags, rights};
use crate::wasi::call::Call;
use crate::wasi::confine;
use crate::wasi::descriptor::Descriptor;
use crate::wasi::failure::{Errno, Failure, Outcome, fail};

/// Each of a guest's `oflags`, as Linux's flag and with the right that the directory needs for it.
const OPEN_FLAGS: [(u32, OFlags, u64); 3] = [
    (oflags::CREAT, OFlags::CREATE, rights::PATH_CREATE_FILE),
    (oflags::EXCL, OFlags::EXCL, 0),
    (oflags::TRUNC, OFlags::TRUNC, rights::PATH_FILESTAT_SET_SIZE),
];

/// The same for `fdflags`. Where there are two rights, either will do.
const DESCRIPTOR_FLAGS: [(u32, OFlags, u64); 4] = [
    (fdflags::APPEND, OFlags::APPEND, 0),
    (fdflags::DSYNC, OFlags::DSYNC, rights::SYNCING),
    (fdflags::RSYNC, OFlags::RSYNC, rights::FD_SYNC),
    (fdflags::SYNC, OFlags::SYNC, rights::FD_SYNC),
];

impl Call<'_> {
    pub fn path_open(
        &mut self,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        oflags: u32,
        base: u64,
        inheriting: u64,
        fdflags: u32,
        out: u32,
    ) -> Outcome {
        let start = self.ctx.table.directory(fd, rights::PATH_OPEN)?;
        let parent = self.ctx.table.get(fd, 0)?;
        let (base, inheriting) = (base & rights::ALL, inheriting & rights::ALL);
        if (base | inheriting) & !parent.inheriting != 0 {
            return Err(Failure::NotCapable);
        }
        abi::check_flags(oflags, oflags::ALL)?;
        abi::check_flags(fdflags, fdflags::ALL)?;
        let only_directory = oflags & oflags::DIRECTORY != 0;
        if only_directory && oflags & (oflags::CREAT | oflags::TRUNC) != 0 {
            return fail(Errno::INVAL);
        }
        // Without `NONBLOCK`, opening a named pipe would wait beyond the reach of an interrupt.
        let flags = access_mode(base)
            | translate(oflags, &OPEN_FLAGS, parent)?
            | translate(fdflags, &DESCRIPTOR_FLAGS, parent)?
            | OFlags::NONBLOCK
            | OFlags::NOCTTY;
        let access = parent.access;
        if flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC) {
            access.require_write()?;
        }

        self.memory.check(out, 4)?;
        let number = self.ctx.table.vacancy()?;
        let file =
            confine::open(start, self.memory.path(path, length)?, abi::follows(lookup)?, flags)?;
        let descriptor = match FileType::from_raw_mode(fstat(&file)?.st_mode) {
            FileType::Directory => {
                Descriptor::directory(Arc::new(file.into()), None, base, inheriting)
            }
            _ if only_directory => return fail(Errno::NOTDIR),
            file_type => Descriptor::file(file, file_type, base),
        };
        self.ctx.table.place(number, Descriptor { access, fdflags, ..descriptor });
        self.memory.write(out, &number.to_le_bytes())
    }
}

/// Only `FD_WRITE` asks for write access: Go asks for the right to resize with every file.
fn access_mode(base: u64) -> OFlags {
    match (base & rights::FD_READ != 0, base & rights::FD_WRITE != 0) {
        (_, false) => OFlags::RDONLY,
        (false, true) => OFlags::WRONLY,
        (true, true) => OFlags::RDWR,
    }
}

fn translate(flags: u32, table: &[(u32, OFlags, u64)], parent: &Descriptor) -> Outcome<OFlags> {
    let mut host_flags = OFlags::empty();
    for &(_, host_flag, any_of) in table.iter().filter(|(flag, ..)| flags & flag != 0) {
        if any_of != 0 && parent.rights & any_of == 0 {
            return Err(Failure::NotCapable);
        }
        host_flags |= host_flag;
    }
    Ok(host_flags)
}
