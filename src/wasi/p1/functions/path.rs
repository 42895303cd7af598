//! The functions that make, inspect, move and remove entries by path.

use crate::wasi::confine::{self, Entry};
use crate::wasi::failure::Outcome;
use crate::wasi::p1::abi::{self, rights};
use crate::wasi::p1::call::Call;

impl Call<'_> {
    fn entry_to_change(&self, fd: u32, right: u64, path: u32, length: u32) -> Outcome<Entry> {
        Entry::to_change(self.ctx.table.start_of_path(fd, right)?, &self.memory.path(path, length)?)
    }

    fn entry_to_inspect(
        &self,
        fd: u32,
        right: u64,
        lookup: u32,
        path: u32,
        length: u32,
    ) -> Outcome<Entry> {
        let start = self.ctx.table.start_of_path(fd, right)?;
        Entry::to_inspect(start, &self.memory.path(path, length)?, abi::follows(lookup)?)
    }

    pub fn path_create_directory(&mut self, fd: u32, path: u32, length: u32) -> Outcome {
        self.entry_to_change(fd, rights::PATH_CREATE_DIRECTORY, path, length)?.create_directory()
    }

    pub fn path_remove_directory(&mut self, fd: u32, path: u32, length: u32) -> Outcome {
        self.entry_to_change(fd, rights::PATH_REMOVE_DIRECTORY, path, length)?.remove_directory()
    }

    pub fn path_unlink_file(&mut self, fd: u32, path: u32, length: u32) -> Outcome {
        self.entry_to_change(fd, rights::PATH_UNLINK_FILE, path, length)?.unlink_file()
    }

    pub fn path_rename(
        &mut self,
        old_fd: u32,
        old: u32,
        old_length: u32,
        new_fd: u32,
        new: u32,
        new_length: u32,
    ) -> Outcome {
        let old = self.entry_to_change(old_fd, rights::PATH_RENAME_SOURCE, old, old_length)?;
        let new = self.entry_to_change(new_fd, rights::PATH_RENAME_TARGET, new, new_length)?;
        old.rename(&new)
    }

    pub fn path_link(
        &mut self,
        old_fd: u32,
        lookup: u32,
        old: u32,
        old_length: u32,
        new_fd: u32,
        new: u32,
        new_length: u32,
    ) -> Outcome {
        let old =
            self.entry_to_inspect(old_fd, rights::PATH_LINK_SOURCE, lookup, old, old_length)?;
        let new = self.entry_to_change(new_fd, rights::PATH_LINK_TARGET, new, new_length)?;
        old.link(&new)
    }

    pub fn path_symlink(
        &mut self,
        target: u32,
        target_length: u32,
        fd: u32,
        path: u32,
        length: u32,
    ) -> Outcome {
        let entry = self.entry_to_change(fd, rights::PATH_SYMLINK, path, length)?;
        entry.symlink(&self.memory.path(target, target_length)?)
    }

    pub fn path_readlink(
        &mut self,
        fd: u32,
        path: u32,
        length: u32,
        buffer: u32,
        room: u32,
        out: u32,
    ) -> Outcome {
        let entry = self.entry_to_inspect(fd, rights::PATH_READLINK, 0, path, length)?;
        let target = entry.read_link()?;
        self.memory.check(buffer, room as usize)?;
        self.memory.check(out, 4)?;
        let copied = self.memory.write_what_fits(buffer, room as usize, &target)?;
        self.memory.write_size(out, copied)
    }

    pub fn path_filestat_get(
        &mut self,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        out: u32,
    ) -> Outcome {
        let start = self.ctx.table.start_of_path(fd, rights::PATH_FILESTAT_GET)?;
        let stat = confine::stat(&start, &self.memory.path(path, length)?, abi::follows(lookup)?)?;
        self.memory.write(out, &abi::filestat(&stat).0)
    }

    pub fn path_filestat_set_times(
        &mut self,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Outcome {
        let entry =
            self.entry_to_inspect(fd, rights::PATH_FILESTAT_SET_TIMES, lookup, path, length)?;
        entry.set_times(&abi::timestamps(accessed, modified, flags)?)
    }
}
