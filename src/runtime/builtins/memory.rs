//! The builtins for linear memories and data segments.
//!
//! Another thread may write a shared memory during a bulk operator. The bytes are only moved, never
//! looked at, so the guest gets some mixture of old and new ones, as the threads proposal allows.

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicU32};
use std::time::Duration;

use super::Outcome;
use crate::runtime::interrupt::Pace;
use crate::runtime::{Instance, Store, Trap};

pub fn grow(store: &mut Store, instance: &Instance, delta: u64, memory: u32) -> Outcome<u64> {
    let old_pages = store.grow_memory(instance.memories[memory as usize], delta);
    store.growth_outcome(old_pages)
}

#[inline]
pub fn copy(
    store: &mut Store,
    instance: &Instance,
    to: u64,
    from: u64,
    length: u64,
    to_memory: u32,
    from_memory: u32,
) -> Outcome {
    let to = instance.bytes(to_memory, to, length)?;
    let from = instance.bytes(from_memory, from, length)?;
    store.charge_for_bytes(length)?;
    // SAFETY: both ranges are within their memories.
    Ok(unsafe { Pace::guest(&store.interrupt).copy(to, from, length as usize) }?)
}

#[inline]
pub fn fill(
    store: &mut Store,
    instance: &Instance,
    to: u64,
    byte: u8,
    length: u64,
    memory: u32,
) -> Outcome {
    let to = instance.bytes(memory, to, length)?;
    store.charge_for_bytes(length)?;
    // SAFETY: the range is within the memory.
    let write = |piece: Range<usize>| unsafe { to.add(piece.start).write_bytes(byte, piece.len()) };
    Ok(Pace::guest(&store.interrupt).run((length as usize, 1), write)?)
}

pub fn init(
    store: &mut Store,
    instance: &Instance,
    to: u64,
    from: u64,
    length: u64,
    memory: u32,
    segment: u32,
) -> Outcome {
    let data = instance.data_range(segment, from, length)?;
    let to = instance.bytes(memory, to, length)?;
    store.charge_for_bytes(length)?;
    // SAFETY: the range is within the memory.
    Ok(unsafe { Pace::guest(&store.interrupt).copy(to, data.as_ptr(), data.len()) }?)
}

pub fn drop_segment(_: &mut Store, instance: &Instance, segment: u32) -> Outcome {
    instance.drop_data(segment);
    Ok(())
}

pub fn notify(
    store: &mut Store,
    instance: &Instance,
    index: u64,
    count: u32,
    offset: u64,
    memory: u32,
) -> Outcome<u32> {
    let address = index.checked_add(offset).ok_or(Trap::MemoryOutOfBounds)?;
    Ok(store.items.memory(instance.memories[memory as usize]).notify(address, count)?)
}

pub fn wait32(
    store: &mut Store,
    instance: &Instance,
    index: u64,
    expected: u32,
    timeout: i64,
    offset: u64,
    memory: u32,
) -> Outcome<u32> {
    let is_expected = |value: &AtomicU32| value.load(SeqCst) == expected;
    wait(store, (instance.memories[memory as usize], index, offset), timeout, is_expected)
}

pub fn wait64(
    store: &mut Store,
    instance: &Instance,
    index: u64,
    expected: i64,
    timeout: i64,
    offset: u64,
    memory: u32,
) -> Outcome<u32> {
    let is_expected = |value: &AtomicI64| value.load(SeqCst) == expected;
    wait(store, (instance.memories[memory as usize], index, offset), timeout, is_expected)
}

fn wait<Atomic>(
    store: &Store,
    (memory, index, offset): (u32, u64, u64),
    timeout: i64,
    is_expected: impl FnOnce(&Atomic) -> bool,
) -> Outcome<u32> {
    let memory = store.items.memory(memory);
    let address = index.checked_add(offset).ok_or(Trap::MemoryOutOfBounds)?;
    let place = memory.atomic(address, size_of::<Atomic>() as u64)?;
    if !memory.is_shared() {
        return Err(Trap::WaitOnUnsharedMemory.into());
    }
    // SAFETY: the place is aligned and within a memory that does not move while a guest uses it.
    let is_expected = || is_expected(unsafe { &*place.cast() });
    let timeout = u64::try_from(timeout).ok().map(Duration::from_nanos);
    Ok(memory.waiters.wait(place as usize, is_expected, timeout, &store.interrupt)? as u32)
}
