//! Listing a directory, and the names of the preopened ones.

use crate::wasi::failure::{Errno, Outcome, fail};
use crate::wasi::listing::Listing;
use crate::wasi::lock;
use crate::wasi::p1::abi::{self, Record, rights};
use crate::wasi::p1::call::Call;
use crate::wasi::p1::descriptor::Table;
use crate::wasi::resource::{Directory, Kind};

const DIRENT_BYTES: usize = 24;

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
        let descriptor = self.ctx.table.directory(fd, rights::FD_READDIR)?;
        let Directory { dir, listing, .. } = descriptor.resource.as_directory()?;
        let (length, first) = (length as usize, cookie.min(u32::MAX.into()) as usize);
        self.memory.check(buffer, length)?;
        self.memory.check(out, 4)?;
        let mut listing = lock(listing);
        let skipped = first.saturating_sub(listing.known());
        self.pay_for(length as u64 + skipped as u64 * DIRENT_BYTES as u64)?;
        if cookie == 0 {
            *listing = Listing::default();
        }

        let (mut index, mut used) = (first, 0);
        while used < length
            && let Some(entry) = listing.get(dir, index, &self.waiter)?
        {
            index += 1;
            let name = entry.file_name().to_bytes();
            let dirent = Record::<DIRENT_BYTES>::new()
                .field(0, (index as u64).to_le_bytes())
                .field(8, entry.ino().to_le_bytes())
                .field(16, (name.len() as u32).to_le_bytes())
                .field(20, [abi::filetype(entry.file_type())]);
            for part in [&dirent.0, name] {
                let address = buffer.wrapping_add(used as u32);
                used += self.memory.write_what_fits(address, length - used, part)?;
            }
        }
        self.memory.write_size(out, used)
    }
}

/// `BADF` tells a guest that it has seen the last preopened directory.
fn preopen_name(table: &Table, fd: u32) -> Outcome<String> {
    match &table.get(fd, 0)?.resource.kind {
        Kind::Directory(Directory { preopen: Some(name), .. }) => Ok(name.clone()),
        _ => fail(Errno::BADF),
    }
}
