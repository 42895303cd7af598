//! Listing a directory, and the names of the preopened ones.

use crate::wasi::abi::{self, Record, rights};
use crate::wasi::call::Call;
use crate::wasi::descriptor::{Directory, Resource, Table};
use crate::wasi::failure::{Errno, Outcome, fail};
use crate::wasi::memory::copy_what_fits;

impl Call<'_> {
    pub fn fd_prestat_get(&mut self, fd: u32, out: u32) -> Outcome {
        let length = preopen_name(&self.ctx.table, fd)?.len() as u32;
        self.memory.write(out, &Record::<8>::new().field(4, length.to_le_bytes()).0)
    }

    pub fn fd_prestat_dir_name(&mut self, fd: u32, buffer: u32, length: u32) -> Outcome {
        let name = preopen_name(&self.ctx.table, fd)?;
        if name.len() > length as usize {
            return fail(Errno::NAMETOOLONG);
        }
        self.memory.write(buffer, name.as_bytes())
    }

    /// Cookie 0 reads the directory afresh, and later cookies continue in that listing. So they
    /// stay valid while entries are removed, and fit the 32 bits of a C library's `telldir`.
    pub fn fd_readdir(
        &mut self,
        fd: u32,
        buffer: u32,
        length: u32,
        cookie: u64,
        out: u32,
    ) -> Outcome {
        let descriptor = self.ctx.table.get_mut(fd, 0)?;
        let allowed = descriptor.require(rights::FD_READDIR);
        let Resource::Directory(Directory { dir, listing, .. }) = &mut descriptor.resource else {
            return fail(Errno::NOTDIR);
        };
        allowed?;
        if cookie == 0 || listing.is_empty() {
            *listing = rustix::fs::Dir::read_from(&**dir)?.collect::<Result<_, _>>()?;
        }

        let buffer = self.memory.bytes_mut(buffer, length as usize)?;
        let mut used = 0;
        for (index, entry) in listing.iter().enumerate().skip(cookie as usize) {
            if used == buffer.len() {
                break;
            }
            let name = entry.file_name().to_bytes();
            let dirent = Record::<24>::new()
                .field(0, (index as u64 + 1).to_le_bytes())
                .field(8, entry.ino().to_le_bytes())
                .field(16, (name.len() as u32).to_le_bytes())
                .field(20, [abi::filetype(entry.file_type())]);
            used += copy_what_fits(&mut buffer[used..], &dirent.0);
            used += copy_what_fits(&mut buffer[used..], name);
        }
        self.memory.write_size(out, used)
    }
}

/// `BADF` tells a guest that it has seen the last preopened directory.
fn preopen_name(table: &Table, fd: u32) -> Outcome<&str> {
    match &table.get(fd, 0)?.resource {
        Resource::Directory(Directory { preopen: Some(name), .. }) => Ok(name),
        _ => fail(Errno::BADF),
    }
}
