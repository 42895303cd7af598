//! `wasi:filesystem`. What may be changed depends on what the host granted, as in preview 1, and not
//! on `mutate-directory`, which C libraries do not ask for.

mod convert;
mod file_stream;

use std::num::NonZeroU64;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{self, FileType, Stat};

use self::file_stream::FileStream;
use super::bindings::wasi::filesystem::types::{
    Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode,
    HostDescriptor, HostDirectoryEntryStream, MetadataHashValue, NewTimestamp, OpenFlags,
    PathFlags,
};
use super::bindings::wasi::filesystem::{preopens, types};
use super::cli::Unbuffered;
use super::plain_drop;
use super::streams::{Cause, InputStream, OutputStream};
use crate::Result;
use crate::component::Resource as Handle;
use crate::wasi::WasiCtx;
use crate::wasi::confine::{self, Entry};
use crate::wasi::failure::{Errno, Failure, Outcome, fail};
use crate::wasi::resource::{Access, Resource};

pub struct Descriptor {
    file: Arc<Resource>,
    flags: DescriptorFlags,
}

pub struct Entries(fs::Dir);

type This = Handle<Descriptor>;

impl Descriptor {
    fn new(file: Arc<Resource>, asked: DescriptorFlags) -> Self {
        let flags = match (file.file_type, file.access) {
            (FileType::Directory, Access::ReadWrite) => {
                DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY
            }
            (FileType::Directory, Access::ReadOnly) => DescriptorFlags::READ,
            _ => asked & !DescriptorFlags::MUTATE_DIRECTORY,
        };
        Self { file, flags }
    }
}

fn checked(path: &str) -> Outcome<&Path> {
    if path.len() < libc::PATH_MAX as usize {
        Ok(Path::new(path))
    } else {
        fail(Errno::NAMETOOLONG)
    }
}

fn follows(lookup: PathFlags) -> bool {
    lookup.contains(PathFlags::SYMLINK_FOLLOW)
}

impl WasiCtx {
    fn file(&self, this: &This) -> Outcome<&Arc<Resource>> {
        Ok(&self.p2.table.get(this)?.file)
    }

    fn host_fd(&self, this: &This) -> Outcome<BorrowedFd<'_>> {
        self.file(this)?.host_fd()
    }

    fn file_to_change(&self, this: &This) -> Outcome<&Arc<Resource>> {
        self.file(this)?.access.require_write().and_then(|()| self.file(this))
    }

    /// A file that holds bytes, and is open for this.
    fn file_for(&self, this: &This, purpose: DescriptorFlags) -> Outcome<&Arc<Resource>> {
        match self.p2.table.get(this)? {
            Descriptor { file, .. } if file.file_type == FileType::Directory => fail(Errno::ISDIR),
            Descriptor { file, flags } if flags.contains(purpose) => Ok(file),
            _ => fail(Errno::BADF),
        }
    }

    fn output(&mut self, this: &This, position: Option<u64>) -> Outcome<Handle<OutputStream>> {
        let file = Arc::clone(self.file_for(this, DescriptorFlags::WRITE)?);
        let stream = match file.may_wait() {
            true => OutputStream::new(Unbuffered(file)),
            false => OutputStream::new(FileStream { file, position }),
        };
        Ok(self.p2.table.push(stream)?)
    }

    fn entry_to_change(&self, this: &This, path: &str) -> Outcome<Entry> {
        Entry::to_change(
            Arc::clone(&self.file_to_change(this)?.as_directory()?.dir),
            checked(path)?,
        )
    }

    fn stat_of(&self, this: &This, lookup: PathFlags, path: &str) -> Outcome<Stat> {
        confine::stat(&self.file(this)?.as_directory()?.dir, checked(path)?, follows(lookup))
    }
}

fn entry_to_inspect(start: &Resource, lookup: PathFlags, path: &str) -> Outcome<Entry> {
    Entry::to_inspect(Arc::clone(&start.as_directory()?.dir), checked(path)?, follows(lookup))
}

fn text(bytes: Vec<u8>) -> Outcome<String> {
    String::from_utf8(bytes).or(fail(Errno::ILSEQ))
}

impl preopens::Host for WasiCtx {
    fn get_directories(&mut self) -> Result<Vec<(This, String)>> {
        let mut directories = Vec::new();
        for file in self.table.resources().into_iter().flatten() {
            if let Some(name) =
                file.as_directory().ok().and_then(|directory| directory.preopen.clone())
            {
                directories.push((
                    self.p2.table.push(Descriptor::new(file, DescriptorFlags::READ))?,
                    name,
                ));
            }
        }
        Ok(directories)
    }
}

impl types::Host for WasiCtx {
    fn filesystem_error_code(&mut self, error: Handle<Cause>) -> Result<Option<ErrorCode>> {
        Ok(self.p2.table.get(&error)?.0.downcast_ref().copied().map(convert::error_code))
    }
}

impl HostDescriptor for WasiCtx {
    fn read(&mut self, this: This, most: u64, offset: u64) -> Outcome<(Vec<u8>, bool)> {
        let bytes =
            file_stream::read_at(self.file_for(&this, DescriptorFlags::READ)?, most, offset)?;
        let has_ended = bytes.is_empty() && most != 0;
        Ok((bytes, has_ended))
    }

    fn write(&mut self, this: This, bytes: Vec<u8>, offset: u64) -> Outcome<u64> {
        Ok(file_stream::write_at(
            self.file_for(&this, DescriptorFlags::WRITE)?,
            &bytes,
            Some(offset),
        )? as u64)
    }

    fn read_via_stream(&mut self, this: This, offset: u64) -> Outcome<Handle<InputStream>> {
        let file = Arc::clone(self.file_for(&this, DescriptorFlags::READ)?);
        let stream = match file.may_wait() {
            true => InputStream::new(file),
            false => InputStream::new(FileStream { file, position: Some(offset) }),
        };
        Ok(self.p2.table.push(stream)?)
    }

    fn write_via_stream(&mut self, this: This, offset: u64) -> Outcome<Handle<OutputStream>> {
        self.output(&this, Some(offset))
    }

    fn append_via_stream(&mut self, this: This) -> Outcome<Handle<OutputStream>> {
        self.output(&this, None)
    }

    fn advise(&mut self, this: This, offset: u64, length: u64, advice: Advice) -> Outcome {
        use fs::Advice::{DontNeed, NoReuse, Normal, Random, Sequential, WillNeed};
        let advice = [Normal, Sequential, Random, WillNeed, DontNeed, NoReuse][advice as usize];
        let file = self.file_for(&this, DescriptorFlags::empty())?;
        Ok(fs::fadvise(file.host_fd()?, offset, NonZeroU64::new(length), advice)?)
    }

    fn sync(&mut self, this: This) -> Outcome {
        Ok(fs::fsync(self.host_fd(&this)?)?)
    }

    fn sync_data(&mut self, this: This) -> Outcome {
        Ok(fs::fdatasync(self.host_fd(&this)?)?)
    }

    fn get_flags(&mut self, this: This) -> Outcome<DescriptorFlags> {
        Ok(self.p2.table.get(&this)?.flags)
    }

    fn get_type(&mut self, this: This) -> Outcome<DescriptorType> {
        Ok(convert::descriptor_type(self.file(&this)?.file_type))
    }

    fn stat(&mut self, this: This) -> Outcome<DescriptorStat> {
        Ok(convert::descriptor_stat(fs::fstat(self.host_fd(&this)?)?))
    }

    fn metadata_hash(&mut self, this: This) -> Outcome<MetadataHashValue> {
        Ok(convert::identity(fs::fstat(self.host_fd(&this)?)?))
    }

    fn is_same_object(&mut self, this: This, other: This) -> Result<bool> {
        let mut identity = |of| {
            self.metadata_hash(of).map(|hash| (hash.lower, hash.upper)).map_err(Failure::into_error)
        };
        Ok(identity(this)? == identity(other)?)
    }

    fn set_size(&mut self, this: This, size: u64) -> Outcome {
        Ok(fs::ftruncate(self.file_to_change(&this)?.host_fd()?, size)?)
    }

    fn set_times(&mut self, this: This, accessed: NewTimestamp, modified: NewTimestamp) -> Outcome {
        Ok(fs::futimens(
            self.file_to_change(&this)?.host_fd()?,
            &convert::timestamps(accessed, modified)?,
        )?)
    }

    fn read_directory(&mut self, this: This) -> Outcome<Handle<Entries>> {
        let entries = fs::Dir::read_from(&*self.file(&this)?.as_directory()?.dir)?;
        Ok(self.p2.table.push(Entries(entries))?)
    }

    fn open_at(
        &mut self,
        this: This,
        lookup: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> Outcome<This> {
        let (waiter, host_flags) = (self.p2.events.waiter(), convert::open_flags(how, flags));
        let file = self.file(&this)?.open(waiter, checked(&path)?, follows(lookup), host_flags)?;
        Ok(self.p2.table.push(Descriptor::new(file.into(), flags))?)
    }

    fn stat_at(&mut self, this: This, lookup: PathFlags, path: String) -> Outcome<DescriptorStat> {
        self.stat_of(&this, lookup, &path).map(convert::descriptor_stat)
    }

    fn metadata_hash_at(
        &mut self,
        this: This,
        lookup: PathFlags,
        path: String,
    ) -> Outcome<MetadataHashValue> {
        self.stat_of(&this, lookup, &path).map(convert::identity)
    }

    fn readlink_at(&mut self, this: This, path: String) -> Outcome<String> {
        text(entry_to_inspect(self.file(&this)?, PathFlags::empty(), &path)?.read_link()?)
    }

    fn set_times_at(
        &mut self,
        this: This,
        lookup: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> Outcome {
        entry_to_inspect(self.file_to_change(&this)?, lookup, &path)?
            .set_times(&convert::timestamps(accessed, modified)?)
    }

    fn create_directory_at(&mut self, this: This, path: String) -> Outcome {
        self.entry_to_change(&this, &path)?.create_directory()
    }

    fn remove_directory_at(&mut self, this: This, path: String) -> Outcome {
        self.entry_to_change(&this, &path)?.remove_directory()
    }

    fn unlink_file_at(&mut self, this: This, path: String) -> Outcome {
        self.entry_to_change(&this, &path)?.unlink_file()
    }

    fn symlink_at(&mut self, this: This, target: String, path: String) -> Outcome {
        self.entry_to_change(&this, &path)?.symlink(checked(&target)?)
    }

    /// A new link to a file would let it be changed.
    fn link_at(
        &mut self,
        this: This,
        lookup: PathFlags,
        old: String,
        to: This,
        new: String,
    ) -> Outcome {
        entry_to_inspect(self.file_to_change(&this)?, lookup, &old)?
            .link(&self.entry_to_change(&to, &new)?)
    }

    fn rename_at(&mut self, this: This, old: String, to: This, new: String) -> Outcome {
        self.entry_to_change(&this, &old)?.rename(&self.entry_to_change(&to, &new)?)
    }

    plain_drop!(Descriptor);
}

impl HostDirectoryEntryStream for WasiCtx {
    fn read_directory_entry(&mut self, this: Handle<Entries>) -> Outcome<Option<DirectoryEntry>> {
        let is_dots = |entry: &fs::DirEntry| matches!(entry.file_name().to_bytes(), b"." | b"..");
        let Some(entry) = self
            .p2
            .table
            .get_mut(&this)?
            .0
            .find(|entry| !entry.as_ref().is_ok_and(is_dots))
            .transpose()?
        else {
            return Ok(None);
        };
        let name = text(entry.file_name().to_bytes().into())?;
        Ok(Some(DirectoryEntry { type_: convert::descriptor_type(entry.file_type()), name }))
    }

    plain_drop!(Entries);
}
