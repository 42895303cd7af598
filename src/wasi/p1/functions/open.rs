//! `path_open`, which turns rights and flags into a descriptor.

use rustix::fs::OFlags;

use crate::wasi::failure::{Failure, Outcome};
use crate::wasi::p1::abi::{self, fdflags, oflags, rights};
use crate::wasi::p1::call::Call;
use crate::wasi::p1::descriptor::Descriptor;

/// Each of a guest's `oflags`, as Linux's flag and with the right that the directory needs for it.
const OPEN_FLAGS: [(u32, OFlags, u64); 4] = [
    (oflags::CREAT, OFlags::CREATE, rights::PATH_CREATE_FILE),
    (oflags::DIRECTORY, OFlags::DIRECTORY, 0),
    (oflags::EXCL, OFlags::EXCL, 0),
    (oflags::TRUNC, OFlags::TRUNC, rights::PATH_FILESTAT_SET_SIZE),
];

/// The same for `fdflags`. Where there are two rights, either will do.
const DESCRIPTOR_FLAGS: [(u32, OFlags, u64); 5] = [
    (fdflags::APPEND, OFlags::APPEND, 0),
    (fdflags::NONBLOCK, OFlags::NONBLOCK, 0),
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
        let parent = &self.ctx.table.directory(fd, rights::PATH_OPEN)?.into_owned();
        let (base, inheriting) = (base & rights::ALL, inheriting & rights::ALL);
        if (base | inheriting) & !parent.inheriting != 0 {
            return Err(Failure::NotCapable);
        }
        abi::check_flags(oflags, oflags::ALL)?;
        abi::check_flags(fdflags, fdflags::ALL)?;
        let flags = access_mode(base)
            | translate(oflags, &OPEN_FLAGS, parent)?
            | translate(fdflags, &DESCRIPTOR_FLAGS, parent)?;

        self.memory.check(out, 4)?;
        self.ctx.table.change(|slots| slots.vacancy())?;
        let (path, follow) = (self.memory.path(path, length)?, abi::follows(lookup)?);
        let resource = parent.resource.open(&self.waiter, &path, follow, flags)?;
        let inheriting = parent.inheriting;
        self.install(
            Descriptor::new(resource, granted(base) & inheriting, inheriting, fdflags),
            out,
        )
    }

    /// Gives `descriptor` the lowest free number, and writes that to `out`.
    pub(super) fn install(&mut self, descriptor: Descriptor, out: u32) -> Outcome {
        let number = self.ctx.table.change(|slots| slots.insert(descriptor))?;
        self.memory.write(out, &number.to_le_bytes())
    }
}

/// The rights that a guest asks for say whether it will read and write, and little else. Zig asks
/// for no file rights beneath a directory, and Go and Rust open one without the right to truncate
/// in it; all of them then use those. So the rest is granted unasked.
fn granted(asked: u64) -> u64 {
    const RESIZING: u64 = rights::FD_ALLOCATE | rights::FD_FILESTAT_SET_SIZE;
    let unasked = rights::ALL & !(rights::FD_READ | rights::FD_WRITE | RESIZING);
    asked | unasked | if asked & rights::FD_WRITE == 0 { 0 } else { RESIZING }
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
