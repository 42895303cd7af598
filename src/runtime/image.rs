//! A module's memory as its data segments leave it, in a file that instances map copy-on-write.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::MmapMut;

use super::host::files;
use super::pool::{Pool, ZEROED_IN_PLACE_BYTES};
use super::{CompiledModule, range_within};
use crate::vm::{ConstExpr, SegmentMode};

/// Less data is copied in about the time that its page faults would take.
const LEAST_DATA_BYTES: usize = 8 << 10;

/// A page between segments takes memory once a guest has touched it, for as long as the module
/// lives. So an image spans at most this much more than its data.
const LARGEST_GAPS_BYTES: usize = 16 << 20;

/// Images take at most one in this many of the descriptors that the process may have.
const SHARE_OF_DESCRIPTORS: u64 = 8;

static OPEN_IMAGES: AtomicU64 = AtomicU64::new(0);

pub struct Image {
    /// Its offsets are the memory's.
    file: File,
    /// The pages that have data.
    range: Range<usize>,
    pool: Arc<Pool>,
}

/// Where each active segment goes in memory 0, if applying them all ahead of time cannot be told
/// from applying them in their turn.
fn placements(module: &CompiledModule) -> Option<Vec<(Range<usize>, &[u8])>> {
    let (declarations, info) = (&module.declarations, module.info.memories.first()?);
    let size = usize::try_from(declarations.memories[0].initial).ok()?.checked_mul(1 << 16)?;
    // Through an imported table, the functions of an instance that failed can still be called.
    let is_private = declarations.imported_memories + declarations.imported_tables == 0;
    if !is_private || !module.engine.settings.is_guarded(info) || size <= ZEROED_IN_PLACE_BYTES {
        return None;
    }
    let segments = module.data().iter();
    let active = segments.filter(|segment| matches!(segment.mode, SegmentMode::Active { .. }));
    let placed = active.map(|segment| match (segment.mode, module.bytes(segment.bytes)) {
        (SegmentMode::Active { target: 0, offset: ConstExpr::Bits(offset) }, data) => {
            Some((range_within(offset, data.len() as u64, size)?, data))
        }
        _ => None,
    });
    placed.collect()
}

impl Image {
    /// None if copying is as cheap, or the system has no room for the file.
    pub fn of(module: &CompiledModule) -> Option<Self> {
        let (placements, page) = (placements(module)?, region::page::size());
        let start = placements.iter().map(|(to, _)| to.start).min()? / page * page;
        let end = placements.iter().map(|(to, _)| to.end).max()?.next_multiple_of(page);
        let data_bytes: usize = placements.iter().map(|(to, _)| to.len()).sum();
        let pays = data_bytes >= LEAST_DATA_BYTES && end - start <= data_bytes + LARGEST_GAPS_BYTES;
        let is_allowed = end as u64 <= files::size_limit()
            && OPEN_IMAGES.load(Relaxed) < files::descriptor_limit() / SHARE_OF_DESCRIPTORS;
        let file = (pays && is_allowed).then(|| write(&placements, end))?.ok()?;
        OPEN_IMAGES.fetch_add(1, Relaxed);
        Some(Self { file, range: start..end, pool: module.engine.pool.clone() })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        self.pool.forget(self);
        OPEN_IMAGES.fetch_sub(1, Relaxed);
    }
}

fn write(placements: &[(Range<usize>, &[u8])], length: usize) -> io::Result<File> {
    let file = files::in_memory(c"updraft-image")?;
    file.set_len(length as u64)?;
    // SAFETY: nothing else has the file yet.
    let mut bytes = unsafe { MmapMut::map_mut(&file) }?;
    placements.iter().for_each(|(to, data)| bytes[to.clone()].copy_from_slice(data));
    Ok(file)
}
