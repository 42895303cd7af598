//! Linear memories, in a store and between stores.
//!
//! Another thread can write a shared memory at any time, so its bytes are lent only as atomics.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::{fmt, ptr, slice};

use super::context::{Access, Stored};
use super::{AsContext, AsContextMut, Engine, Error, ErrorKind, Result};
use crate::runtime::{self, Budget, LinearMemory, MemoryType, push};

/// A linear memory in a store. It may be that store's view of a [`SharedMemory`].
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
        let memory = LinearMemory::new(ty, &store.engine.settings, &mut store.budget)?;
        Ok(Self::add(store, memory.into()))
    }

    /// Brings a shared memory into a store of the same engine. Its present size does not count
    /// against the store's limits, but growing it through this store does.
    pub fn from_shared(mut store: impl AsContextMut, shared: &SharedMemory) -> Result<Self> {
        if !Engine::same(&store.parts().engine, &shared.engine) {
            return Err(ErrorKind::WrongEngine.into());
        }
        Ok(Self::add(store.core_mut(), shared.memory.clone()))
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

    /// A handle that can go to other threads and stores, if the memory is shared.
    #[track_caller]
    pub fn shared(&self, store: impl AsContext) -> Option<SharedMemory> {
        let (memory, engine) = (self.expect(store.core()), &store.parts().engine);
        memory.is_shared().then(|| SharedMemory { memory: memory.clone(), engine: engine.clone() })
    }

    /// The size in pages.
    #[track_caller]
    pub fn size(&self, store: impl AsContext) -> u64 {
        self.expect(store.core()).pages()
    }

    /// The size in bytes.
    #[track_caller]
    pub fn data_size(&self, store: impl AsContext) -> usize {
        bytes(self.expect(store.core())).len()
    }

    /// Adds `delta` pages, and returns the old size.
    pub fn grow(&self, mut store: impl AsContextMut, delta: u64) -> Result<u64> {
        let store = store.core_mut();
        let memory = &store.memories[self.0.get(store)? as usize];
        // SAFETY: the bytes are lent only with the store, which we have to ourselves.
        Ok(unsafe { memory.grow(delta, &mut store.budget) }?)
    }

    /// Fills `buffer` from `offset`. If any of that range is out of bounds, nothing is read.
    #[inline]
    pub fn read(&self, store: impl AsContext, offset: usize, buffer: &mut [u8]) -> Result<()> {
        let memory = &store.core().memories[self.0.get(store.core())? as usize];
        if memory.is_shared() {
            return read_shared(memory, offset, buffer);
        }
        buffer.copy_from_slice(&self.data(&store)[range(memory, offset, buffer.len())?]);
        Ok(())
    }

    /// Copies `data` to `offset`. If any of that range is out of bounds, nothing is written.
    #[inline]
    pub fn write(&self, mut store: impl AsContextMut, offset: usize, data: &[u8]) -> Result<()> {
        let memory = &store.core().memories[self.0.get(store.core())? as usize];
        if memory.is_shared() {
            return write_shared(memory, offset, data);
        }
        let range = range(memory, offset, data.len())?;
        self.data_mut(&mut store)[range].copy_from_slice(data);
        Ok(())
    }

    /// All the bytes.
    ///
    /// # Panics
    /// If the memory is shared. A guest's module decides that, so ask [`Self::is_shared`] first, or
    /// use [`Self::read`].
    #[inline]
    #[track_caller]
    pub fn data<'a>(&self, store: &'a impl AsContext) -> &'a [u8] {
        // SAFETY: only the store's user can change or move the bytes, and it is borrowed.
        unsafe { &*self.unshared_bytes(store.core()) }
    }

    /// All the bytes.
    ///
    /// # Panics
    /// If the memory is shared.
    #[inline]
    #[track_caller]
    pub fn data_mut<'a>(&self, store: &'a mut impl AsContextMut) -> &'a mut [u8] {
        self.data_and_store_mut(store).0
    }

    /// All the bytes, and the host's data.
    ///
    /// # Panics
    /// If the memory is shared.
    #[inline]
    #[track_caller]
    pub fn data_and_store_mut<'a, T: 'static>(
        &self,
        store: &'a mut impl AsContextMut<Data = T>,
    ) -> (&'a mut [u8], &'a mut T) {
        // SAFETY: only the store's user can reach the bytes, and we have it to ourselves.
        (unsafe { &mut *self.unshared_bytes(store.core()) }, &mut store.parts_mut().data)
    }

    fn add(store: &mut runtime::Store, memory: Arc<LinearMemory>) -> Self {
        let index = push(&mut store.memories, memory);
        Self(Stored::new(store, index))
    }

    #[inline]
    #[track_caller]
    fn expect<'a>(&self, store: &'a runtime::Store) -> &'a Arc<LinearMemory> {
        &store.memories[self.0.expect(store) as usize]
    }

    #[inline]
    #[track_caller]
    fn unshared_bytes(&self, store: &runtime::Store) -> *mut [u8] {
        let memory = self.expect(store);
        assert!(!memory.is_shared(), "a shared memory cannot be borrowed as a slice");
        bytes(memory)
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
        let memory = LinearMemory::new(ty, &engine.core.settings, &mut Budget::default())?;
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
fn bytes(memory: &LinearMemory) -> *mut [u8] {
    let extent = memory.extent();
    ptr::slice_from_raw_parts_mut(extent.base.load(Relaxed) as *mut u8, extent.length.load(SeqCst))
}

#[inline]
fn range(memory: &LinearMemory, offset: usize, length: usize) -> Result<std::ops::Range<usize>> {
    runtime::range_within(offset as u64, length as u64, bytes(memory).len())
        .ok_or_else(|| ErrorKind::OutOfBounds.into())
}

fn shared_bytes(memory: &LinearMemory) -> &[AtomicU8] {
    assert!(memory.is_shared());
    let bytes = bytes(memory);
    // SAFETY: a shared memory neither moves nor shrinks, and is never lent as plain bytes.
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
