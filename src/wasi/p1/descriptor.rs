//! Preview 1's file descriptors: a number for a [`Resource`], with the guest's rights and flags.

use std::borrow::Cow;
use std::io::IsTerminal;
use std::sync::{Arc, Mutex};

use cap_std::fs::Dir;
use rustix::fs::{FileType, fcntl_getfl};

use super::abi::{self, fdflags, rights};
use crate::wasi::failure::{Errno, Failure, Outcome, fail};
use crate::wasi::lock;
use crate::wasi::resource::Resource;

/// Descriptor numbers stay below this.
const MAX_DESCRIPTORS: usize = 1 << 14;

#[derive(Clone)]
pub(in crate::wasi) struct Descriptor {
    pub resource: Arc<Resource>,
    pub rights: u64,
    /// The rights that descriptors opened through this one may have.
    pub inheriting: u64,
    pub fdflags: u32,
}

impl Descriptor {
    /// Keeps those of the rights that apply to a file of this type.
    pub fn new(resource: Resource, rights: u64, inheriting: u64, fdflags: u32) -> Self {
        // A C library takes a character device without the rights to seek for a terminal.
        let is_terminal = || resource.host_fd().is_ok_and(|fd| fd.is_terminal());
        let (applicable, inheriting) = match resource.file_type {
            FileType::Directory => (rights::DIRECTORY, inheriting),
            FileType::RegularFile | FileType::BlockDevice => (rights::FILE, 0),
            FileType::CharacterDevice if !is_terminal() => (rights::FILE, 0),
            FileType::Socket => ((rights::FILE & !rights::SEEKING) | rights::SOCKET, 0),
            _ => (rights::FILE & !rights::SEEKING, 0),
        };
        Self { resource: Arc::new(resource), rights: rights & applicable, inheriting, fdflags }
    }

    /// A standard stream, with `direction` the right to read or to write. Even when it is a
    /// regular file of the host's, the guest cannot resize it or change its times.
    fn standard_stream(resource: Resource, direction: u64) -> Self {
        let common = rights::STREAM | rights::SEEKING | rights::SYNCING | rights::SOCKET;
        let host_flags = resource.host_fd().ok().and_then(|fd| fcntl_getfl(fd).ok());
        Self::new(resource, direction | common, 0, host_flags.map_or(0, abi::inherited_fdflags))
    }

    /// Checks the guest's rights, and then the access that the host granted.
    #[inline]
    pub fn require(&self, rights: u64) -> Outcome {
        if self.rights & rights != rights {
            return Err(Failure::NotCapable);
        }
        if rights & rights::CHANGING == 0 { Ok(()) } else { self.resource.access.require_write() }
    }

    pub fn is_blocking(&self) -> bool {
        self.fdflags & fdflags::NONBLOCK == 0
    }
}

/// Descriptors by number. The getters check the kind of a descriptor first and then its rights,
/// so that a wrong kind gets the error that POSIX gives it.
pub(in crate::wasi) enum Table {
    /// That of a guest with one thread, which pays for no lock.
    Own(Slots),
    /// A call works on a copy of the descriptor, so the lock is never held while it waits.
    Shared(Arc<Mutex<Slots>>),
}

#[derive(Default)]
pub(in crate::wasi) struct Slots(Vec<Option<Descriptor>>);

impl Table {
    /// Numbers the standard streams, and after them the preopened directories.
    pub fn new(streams: [Resource; 3], preopens: impl Iterator<Item = Resource>) -> Self {
        let streams =
            streams.into_iter().zip([rights::FD_READ, rights::FD_WRITE, rights::FD_WRITE]);
        let streams =
            streams.map(|(stream, direction)| Descriptor::standard_stream(stream, direction));
        let preopens = preopens.map(|dir| Descriptor::new(dir, rights::ALL, rights::ALL, 0));
        Self::Own(Slots(streams.chain(preopens).map(Some).collect()))
    }

    /// What is open, by number.
    #[cfg(feature = "component")]
    pub fn resources(&mut self) -> Vec<Option<Arc<Resource>>> {
        self.change(|slots| {
            slots.0.iter().map(|slot| Some(Arc::clone(&slot.as_ref()?.resource))).collect()
        })
    }

    /// The same table, for another thread.
    pub fn share(&mut self) -> Self {
        let shared = match self {
            Self::Own(slots) => Arc::new(Mutex::new(std::mem::take(slots))),
            Self::Shared(slots) => Arc::clone(slots),
        };
        *self = Self::Shared(Arc::clone(&shared));
        Self::Shared(shared)
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Shared(_))
    }

    /// Makes a change that other threads see whole.
    pub fn change<T>(&mut self, change: impl FnOnce(&mut Slots) -> T) -> T {
        match self {
            Self::Own(slots) => change(slots),
            Self::Shared(slots) => change(&mut lock(slots)),
        }
    }

    #[inline]
    fn find(
        &self,
        fd: u32,
        rights: u64,
        check_type: impl FnOnce(FileType) -> Outcome,
    ) -> Outcome<Cow<'_, Descriptor>> {
        let descriptor = match self {
            Self::Own(slots) => Cow::Borrowed(slots.get(fd)?),
            Self::Shared(slots) => Cow::Owned(lock(slots).get(fd)?.clone()),
        };
        check_type(descriptor.resource.file_type)?;
        descriptor.require(rights)?;
        Ok(descriptor)
    }

    pub fn get(&self, fd: u32, rights: u64) -> Outcome<Cow<'_, Descriptor>> {
        self.find(fd, rights, |_| Ok(()))
    }

    /// A descriptor that holds bytes: anything but a directory.
    #[inline]
    pub fn stream(&self, fd: u32, rights: u64) -> Outcome<Cow<'_, Descriptor>> {
        self.find(fd, rights, |file_type| match file_type {
            FileType::Directory => fail(Errno::ISDIR),
            _ => Ok(()),
        })
    }

    /// A file that has positions.
    pub fn seekable(&self, fd: u32, rights: u64) -> Outcome<Cow<'_, Descriptor>> {
        self.find(fd, rights, |file_type| match file_type {
            FileType::Directory => fail(Errno::ISDIR),
            FileType::Fifo | FileType::Socket | FileType::Unknown => fail(Errno::SPIPE),
            _ => Ok(()),
        })
    }

    pub fn socket(&self, fd: u32, rights: u64) -> Outcome<Cow<'_, Descriptor>> {
        self.find(fd, rights, |file_type| match file_type {
            FileType::Socket => Ok(()),
            _ => fail(Errno::NOTSOCK),
        })
    }

    pub fn directory(&self, fd: u32, rights: u64) -> Outcome<Cow<'_, Descriptor>> {
        self.find(fd, rights, |file_type| match file_type {
            FileType::Directory => Ok(()),
            _ => fail(Errno::NOTDIR),
        })
    }

    /// The directory beneath which a path is resolved.
    pub fn start_of_path(&self, fd: u32, rights: u64) -> Outcome<Arc<Dir>> {
        Ok(Arc::clone(&self.directory(fd, rights)?.resource.as_directory()?.dir))
    }
}

impl Slots {
    #[inline]
    fn get(&self, fd: u32) -> Outcome<&Descriptor> {
        Ok(self.0.get(fd as usize).and_then(Option::as_ref).ok_or(Errno::BADF)?)
    }

    pub fn get_mut(&mut self, fd: u32) -> Outcome<&mut Descriptor> {
        Ok(self.0.get_mut(fd as usize).and_then(Option::as_mut).ok_or(Errno::BADF)?)
    }

    /// The lowest number that is not in use.
    pub fn vacancy(&self) -> Outcome<usize> {
        let fd = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        if fd < MAX_DESCRIPTORS { Ok(fd) } else { fail(Errno::MFILE) }
    }

    pub fn insert(&mut self, descriptor: Descriptor) -> Outcome<u32> {
        let fd = self.vacancy()?;
        if fd == self.0.len() {
            self.0.push(None);
        }
        self.0[fd] = Some(descriptor);
        Ok(fd as u32)
    }

    pub fn remove(&mut self, fd: u32) -> Outcome<Descriptor> {
        Ok(self.0.get_mut(fd as usize).and_then(Option::take).ok_or(Errno::BADF)?)
    }

    /// Both must be open. Returns the descriptor that had the number `to`.
    pub fn renumber(&mut self, from: u32, to: u32) -> Outcome<Option<Descriptor>> {
        self.get(to)?;
        let descriptor = self.remove(from)?;
        Ok(self.0[to as usize].replace(descriptor))
    }
}
