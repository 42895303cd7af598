//! The builtins for linear memories and data segments.
//!
//! Another thread may write a shared memory during a bulk operator. The bytes are only moved, never
//! looked at, so the guest gets some mixture of old and new ones, as the threads proposal allows.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use super::{Arguments, Outcome};
use crate::runtime::{Instance, LinearMemory, Store, Trap, range_within};

#[inline]
fn bytes(instance: &Instance, memory: u64, start: u64, length: u64) -> Result<*mut u8, Trap> {
    instance.memory_extent(memory as u32).bytes(start, length).ok_or(Trap::MemoryOutOfBounds)
}

fn memory_of<'a>(store: &'a Store, instance: &Instance, memory: u64) -> &'a LinearMemory {
    &store.memories[instance.memories[memory as usize] as usize]
}

pub fn grow(store: &mut Store, instance: &Instance, [delta, memory, ..]: Arguments) -> Outcome {
    let memory = &store.memories[instance.memories[memory as usize] as usize];
    // SAFETY: the host borrows a memory's bytes only together with the store.
    let old_pages = unsafe { memory.grow(delta, &mut store.budget) };
    store.growth_outcome(old_pages)
}

#[inline]
pub fn copy(
    store: &mut Store,
    instance: &Instance,
    [destination, source, length, destination_memory, source_memory]: Arguments,
) -> Outcome {
    let to = bytes(instance, destination_memory, destination, length)?;
    let from = bytes(instance, source_memory, source, length)?;
    store.charge_for_bytes(length)?;
    // SAFETY: both ranges are within their memories.
    unsafe { to.copy_from(from, length as usize) };
    Ok(0)
}

#[inline]
pub fn fill(
    store: &mut Store,
    instance: &Instance,
    [destination, byte, length, memory, _]: Arguments,
) -> Outcome {
    let to = bytes(instance, memory, destination, length)?;
    store.charge_for_bytes(length)?;
    // SAFETY: the range is within the memory.
    unsafe { to.write_bytes(byte as u8, length as usize) };
    Ok(0)
}

pub fn init(
    store: &mut Store,
    instance: &Instance,
    [destination, source, length, memory, segment]: Arguments,
) -> Outcome {
    let data = instance.data(segment as u32);
    let from = range_within(source, length, data.len()).ok_or(Trap::MemoryOutOfBounds)?;
    store.charge_for_bytes(length)?;
    instance.write_memory(memory as u32, destination, &data[from])?;
    Ok(0)
}

pub fn drop_segment(_: &mut Store, instance: &Instance, [segment, ..]: Arguments) -> Outcome {
    instance.drop_data(segment as u32);
    Ok(0)
}

pub fn notify(
    store: &mut Store,
    instance: &Instance,
    [index, count, offset, memory, _]: Arguments,
) -> Outcome {
    let address = index.checked_add(offset).ok_or(Trap::MemoryOutOfBounds)?;
    Ok(memory_of(store, instance, memory).notify(address, count as u32)?.into())
}

pub fn wait32(store: &mut Store, instance: &Instance, arguments: Arguments) -> Outcome {
    wait(store, instance, arguments, |value: &AtomicU32, x| value.load(SeqCst) == x as u32)
}

pub fn wait64(store: &mut Store, instance: &Instance, arguments: Arguments) -> Outcome {
    wait(store, instance, arguments, |value: &AtomicU64, x| value.load(SeqCst) == x)
}

fn wait<Atomic>(
    store: &Store,
    instance: &Instance,
    [index, expected, timeout, offset, memory]: Arguments,
    equals: fn(&Atomic, u64) -> bool,
) -> Outcome {
    let memory = memory_of(store, instance, memory);
    let address = index.checked_add(offset).ok_or(Trap::MemoryOutOfBounds)?;
    let place = memory.atomic(address, size_of::<Atomic>() as u64)?;
    if !memory.is_shared() {
        return Err(Trap::WaitOnUnsharedMemory.into());
    }
    // SAFETY: the place is aligned and within a memory that never moves.
    let is_expected = || equals(unsafe { &*place.cast() }, expected);
    let timeout = (timeout as i64 >= 0).then(|| Duration::from_nanos(timeout));
    Ok(memory.waiters.wait(place as usize, is_expected, timeout, &store.interrupt)? as u64)
}
