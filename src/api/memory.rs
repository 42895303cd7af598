//! Linear memories, in a store and between stores.
//!
//! Once other threads can reach a memory they can write it at any time, so its bytes are then lent
//! only as atomics.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, slice};

use super::context::{Access, Stored};
use super::{AsContext, AsContextMut, Engine, Error, ErrorKind, Result, StoreContextMut};
use crate::runtime::{self, Budget, LinearMemory, MemoryType, Start, StoredMemory};

/// A linear memory in a store.
///
/// One of a shared type works like any other, until the host makes a [`SharedMemory`] of it. From then
/// on, and if it came from one, it has no slice to lend: use [`read`](Self::read) and
/// [`write`](Self::write).
///
/// ```
/// # use updraft::*;
/// # let mut store = Store::new(&Engine::default(), ());
/// let memory = Memory::new(&mut store, MemoryType::new(1, Some(2)))?;
/// memory.write(&mut store, 100, b"hello")?;
/// assert_eq!(&memory.data(&store)[100..105], b"hello");
/// assert_eq!(memory.grow(&mut store, 1)?, 1);
/// assert!(memory.grow(&mut store, 1).is_err());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory(pub(super) Stored<u32>);

impl Memory {
    /// A new memory of the type's minimum size, full of zeros.
    pub fn new(mut store: impl AsContextMut, ty: MemoryType) -> Result<Self> {
        let store = store.core_mut();
        validate(&ty)?;
        let place = store.new_memory(ty)?;
        Ok(Self(Stored::new(store, place)))
    }

    /// Brings a shared memory into a store of the same engine. Its present size does not count
    /// against the store's limits, but growing it through this store does.
    pub fn from_shared(mut store: impl AsContextMut, shared: &SharedMemory) -> Result<Self> {
        if !Engine::same(&store.parts().engine, &shared.engine) {
            return Err(ErrorKind::WrongEngine.into());
        }
        // SAFETY: the memory is shared, and of this engine.
        let place = unsafe { store.core_mut().add_shared_memory(shared.memory.clone()) };
        Ok(Self(Stored::new(store.core(), place)))
    }

    /// The memory's type, whose minimum is the current size.
    #[track_caller]
    pub fn ty(&self, store: impl AsContext) -> MemoryType {
        self.expect(store.core()).ty()
    }

    /// Whether the memory's type is shared.
    #[inline]
    #[track_caller]
    pub fn is_shared(&self, store: impl AsContext) -> bool {
        self.expect(store.core()).is_shared()
    }

    /// A handle that can go to other threads and stores, if the memory's type is shared.
    ///
    /// If [`Self::data`] has lent the bytes, that slice must stay as it is, so the first handle costs
    /// a copy of the memory.
    ///
    /// # Panics
    /// If the system refuses the pages for that copy.
    #[track_caller]
    pub fn shared(&self, store: impl AsContext) -> Option<SharedMemory> {
        let (memory, engine) = (self.expect(store.core()), &store.parts().engine);
        let shared = memory.is_shared().then(|| memory.share())?;
        let memory = shared.unwrap_or_else(|error| panic!("cannot copy the memory: {error}"));
        Some(SharedMemory { memory, engine: engine.clone() })
    }

    /// The size in pages.
    #[track_caller]
    pub fn size(&self, store: impl AsContext) -> u64 {
        self.expect(store.core()).pages()
    }

    /// The size in bytes.
    #[track_caller]
    pub fn data_size(&self, store: impl AsContext) -> usize {
        self.expect(store.core()).bytes().len()
    }

    /// Where the bytes are, until the memory grows or [`Self::shared`] copies it.
    #[track_caller]
    pub fn data_ptr(&self, store: impl AsContext) -> *mut u8 {
        self.expect(store.core()).bytes().cast()
    }

    /// Has [`StoreContextMut::take_grown_memory`] give this memory after the next time that the host
    /// or a guest of this store grows it, even by no pages.
    #[track_caller]
    pub fn watch_growth(&self, store: impl AsContextMut) {
        self.expect(store.core()).is_watched.set(true);
    }

    /// Adds `delta` pages, and returns the old size.
    pub fn grow(&self, mut store: impl AsContextMut, delta: u64) -> Result<u64> {
        let store = store.core_mut();
        Ok(store.grow_memory(self.0.get(store)?, delta)?)
    }

    /// Fills `buffer` from `offset`. If any of that range is out of bounds, nothing is read.
    #[inline]
    pub fn read(&self, store: impl AsContext, offset: usize, buffer: &mut [u8]) -> Result<()> {
        let memory = self.get(store.core())?;
        let Some(bytes) = memory.private_bytes() else {
            return read_shared(memory, offset, buffer);
        };
        // SAFETY: only the store's user can change or move the bytes, and it is borrowed.
        buffer.copy_from_slice(&unsafe { &*bytes }[range(memory, offset, buffer.len())?]);
        Ok(())
    }

    /// Copies `data` to `offset`. If any of that range is out of bounds, nothing is written.
    #[inline]
    pub fn write(&self, store: impl AsContextMut, offset: usize, data: &[u8]) -> Result<()> {
        let memory = self.get(store.core())?;
        let Some(bytes) = memory.private_bytes() else { return write_shared(memory, offset, data) };
        // SAFETY: only the store's user can reach the bytes, and we have it to ourselves.
        let bytes = unsafe { &mut *bytes };
        bytes[range(memory, offset, data.len())?].copy_from_slice(data);
        Ok(())
    }

    /// All the bytes.
    ///
    /// # Panics
    /// Where [`Self::try_data`] fails, which no module can bring about.
    #[inline]
    #[track_caller]
    pub fn data<'a>(&self, store: &'a impl AsContext) -> &'a [u8] {
        or_panic(self.try_data(store))
    }

    /// As [`Self::data`], to change them.
    #[inline]
    #[track_caller]
    pub fn data_mut<'a>(&self, store: &'a mut impl AsContextMut) -> &'a mut [u8] {
        or_panic(self.try_data_mut(store))
    }

    /// As [`Self::data_mut`], together with the host's data.
    #[inline]
    #[track_caller]
    pub fn data_and_store_mut<'a, T: 'static>(
        &self,
        store: &'a mut impl AsContextMut<Data = T>,
    ) -> (&'a mut [u8], &'a mut T) {
        or_panic(self.try_data_and_store_mut(store))
    }

    /// All the bytes. Fails with [`ErrorKind::MemoryIsShared`] if the host has let other threads have
    /// the memory, through [`Self::shared`] or [`Self::from_shared`].
    #[inline]
    pub fn try_data<'a>(&self, store: &'a impl AsContext) -> Result<&'a [u8]> {
        self.get(store.core())?.lend().ok_or_else(|| ErrorKind::MemoryIsShared.into())
    }

    /// As [`Self::try_data`], to change them.
    #[inline]
    pub fn try_data_mut<'a>(&self, store: &'a mut impl AsContextMut) -> Result<&'a mut [u8]> {
        Ok(self.try_data_and_store_mut(store)?.0)
    }

    /// As [`Self::try_data_mut`], together with the host's data.
    #[inline]
    pub fn try_data_and_store_mut<'a, T: 'static>(
        &self,
        store: &'a mut impl AsContextMut<Data = T>,
    ) -> Result<(&'a mut [u8], &'a mut T)> {
        let Some(bytes) = self.get(store.core())?.private_bytes() else {
            return Err(ErrorKind::MemoryIsShared.into());
        };
        // SAFETY: only the store's user can reach the bytes, and we have it to ourselves.
        Ok((unsafe { &mut *bytes }, &mut store.parts_mut().data))
    }

    #[inline]
    fn get<'a>(&self, store: &'a runtime::Store) -> Result<&'a StoredMemory> {
        Ok(store.items().memory(self.0.get(store)?))
    }

    #[inline]
    #[track_caller]
    fn expect<'a>(&self, store: &'a runtime::Store) -> &'a StoredMemory {
        store.items().memory(self.0.expect(store))
    }
}

impl<T> StoreContextMut<'_, T> {
    /// See [`Memory::watch_growth`]. This is cheap enough to ask whenever a guest has run.
    #[inline]
    pub fn take_grown_memory(&mut self) -> Option<Memory> {
        let place = self.core_mut().take_grown_memory()?;
        Some(Memory(Stored::new(self.core(), place)))
    }
}

#[inline]
#[track_caller]
fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// A memory that guests in several stores, on several threads, use at once.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// let module = Module::new(&engine, r#"(module (import "" "" (memory 1 1 shared))
///     (func $count (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))) (start $count))"#)?;
/// let shared = SharedMemory::new(&engine, MemoryType::shared(1, 1))?;
/// std::thread::scope(|scope| {
///     for _ in 0..4 {
///         scope.spawn(|| {
///             let mut store = Store::new(&engine, ());
///             let memory = Memory::from_shared(&mut store, &shared).unwrap();
///             Instance::new(&mut store, &module, &[memory.into()]).unwrap();
///         });
///     }
/// });
/// let mut count = [0];
/// shared.read(0, &mut count)?;
/// assert_eq!(count, [4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct SharedMemory {
    memory: Arc<LinearMemory>,
    engine: Engine,
}

impl SharedMemory {
    /// A new memory of the type's minimum size. Fails unless the type is shared.
    pub fn new(engine: &Engine, ty: MemoryType) -> Result<Self> {
        validate(&ty)?;
        if !ty.is_shared() {
            return Err(Error::mismatch(format_args!("the type {ty} is not shared")));
        }
        let memory = LinearMemory::new(ty, Start::First, &engine.0.core, &mut Budget::default())?;
        Ok(Self { memory: memory.into(), engine: engine.clone() })
    }

    /// The memory's type, whose minimum is the current size.
    pub fn ty(&self) -> MemoryType {
        self.memory.ty()
    }

    /// The size in pages.
    pub fn size(&self) -> u64 {
        self.memory.pages()
    }

    /// The size in bytes.
    pub fn data_size(&self) -> usize {
        self.data().len()
    }

    /// Adds `delta` pages, and returns the old size.
    pub fn grow(&self, delta: u64) -> Result<u64> {
        // SAFETY: the memory is shared.
        Ok(unsafe { self.memory.grow(delta, &mut Budget::default()) }?)
    }

    /// All the bytes that there are now. They stay valid when the memory grows.
    pub fn data(&self) -> &[AtomicU8] {
        shared_bytes(&self.memory)
    }

    /// As [`Memory::read`]. Each byte is read atomically, but not all of them together.
    pub fn read(&self, offset: usize, buffer: &mut [u8]) -> Result<()> {
        read_shared(&self.memory, offset, buffer)
    }

    /// As [`Memory::write`]. Each byte is written atomically, but not all of them together.
    pub fn write(&self, offset: usize, data: &[u8]) -> Result<()> {
        write_shared(&self.memory, offset, data)
    }

    /// `memory.atomic.notify`: wakes up to `count` guests that wait at `address`, and returns how
    /// many it woke.
    pub fn atomic_notify(&self, address: u64, count: u32) -> Result<u32> {
        Ok(self.memory.notify(address, count)?)
    }
}

impl fmt::Debug for SharedMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedMemory").field(&self.ty()).finish()
    }
}

/// Applies the rules that validation applies to a module's memories.
fn validate(ty: &MemoryType) -> Result<()> {
    let largest = ty.maximum().unwrap_or(ty.minimum());
    let problem = if !matches!(ty.page_size_log2(), 0 | 16) {
        "a page must be 1 or 65536 bytes"
    } else if largest < ty.minimum() {
        "its minimum size is above its maximum"
    } else if largest > LinearMemory::addressable_pages(ty) {
        "it has more pages than its addresses reach"
    } else if ty.is_shared() && ty.maximum().is_none() {
        "a shared memory needs a maximum size"
    } else {
        return Ok(());
    };
    Err(Error::mismatch(format_args!("invalid memory type: {problem}")))
}

#[inline]
fn range(memory: &LinearMemory, offset: usize, length: usize) -> Result<std::ops::Range<usize>> {
    runtime::range_within(offset as u64, length as u64, memory.bytes().len())
        .ok_or_else(|| ErrorKind::OutOfBounds.into())
}

fn shared_bytes(memory: &LinearMemory) -> &[AtomicU8] {
    assert!(memory.is_shared());
    let bytes = memory.bytes();
    // SAFETY: a memory that has been shared neither moves nor shrinks, and has no plain bytes lent.
    unsafe { slice::from_raw_parts(bytes.cast(), bytes.len()) }
}

fn read_shared(memory: &LinearMemory, offset: usize, buffer: &mut [u8]) -> Result<()> {
    let range = range(memory, offset, buffer.len())?;
    for (to, from) in buffer.iter_mut().zip(&shared_bytes(memory)[range]) {
        *to = from.load(Relaxed);
    }
    Ok(())
}

fn write_shared(memory: &LinearMemory, offset: usize, data: &[u8]) -> Result<()> {
    let range = range(memory, offset, data.len())?;
    for (to, &from) in shared_bytes(memory)[range].iter().zip(data) {
        to.store(from, Relaxed);
    }
    Ok(())
}
