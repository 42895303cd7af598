//! Components stored with their machine code. `docs/components.md` has the format.
//!
//! A file is the component's skeleton and its stored modules. Any release can get the binary out of
//! those, so this part of the format has nothing that depends on the build.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use twox_hash::XxHash3_64;

use super::error::ComponentError::Damaged;
use super::load::load;
use super::loaded::{Component, unreadable};
use crate::{Engine, Module, Result};

const MAGIC: &[u8; 8] = b"\0upcompo";
const FORMAT_VERSION: u64 = 1;
/// The magic, the checksum, the version, the skeleton's length and the number of modules.
const HEADER_WORDS: usize = 5;
/// A module at least this long starts at a multiple of it, so that its code can be mapped.
const LARGEST_PAGE: usize = 64 << 10;

impl Component {
    /// The component together with the machine code of all its functions, as [`Module::serialize`]
    /// gives it for a module.
    pub fn serialize(&self) -> Result<Vec<u8>> {
        let modules = self.0.modules.iter().map(Module::serialize).collect::<Result<Vec<_>>>()?;
        let skeleton = &self.0.skeleton;
        let head_bytes = 8 * (HEADER_WORDS + 2 * modules.len()) + skeleton.len();
        let mut words = vec![FORMAT_VERSION, skeleton.len() as u64, modules.len() as u64];
        let mut file = vec![0; head_bytes];
        for module in &modules {
            let alignment = if module.len() < LARGEST_PAGE { 1 } else { LARGEST_PAGE };
            file.resize(file.len().next_multiple_of(alignment), 0);
            words.extend([file.len() as u64, module.len() as u64]);
            file.extend(module);
        }
        let mut head: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        head.extend(skeleton);
        let checksum = XxHash3_64::oneshot(&head).to_le_bytes();
        file[..head_bytes].copy_from_slice(&[&MAGIC[..], &checksum, &head].concat());
        Ok(file)
    }

    /// Whether `bytes` start as those of [`Component::serialize`] do. Eight are enough to tell.
    pub fn is_serialized(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// Loads a copy of what [`Component::serialize`] gave, as [`Module::deserialize`] does.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn deserialize(engine: &Engine, bytes: impl AsRef<[u8]>) -> Result<Self> {
        let bytes = bytes.as_ref();
        // SAFETY: the caller's promise.
        open(engine, bytes, |range| unsafe { Module::deserialize(engine, &bytes[range]) })
    }

    /// As [`Component::deserialize`], but maps the file in place of copying it.
    ///
    /// # Safety
    /// As for [`Module::deserialize_file`].
    pub unsafe fn deserialize_file(engine: &Engine, path: impl AsRef<Path>) -> Result<Self> {
        let unreadable = |error| unreadable(path.as_ref(), &error);
        let file = File::open(&path).map_err(unreadable)?;
        // SAFETY: the caller's promise, and `open` gives only ranges that the file has.
        unsafe {
            let bytes = memmap2::Mmap::map(&file).map_err(unreadable)?;
            open(engine, &bytes, |range| Module::deserialize_file_range(engine, &file, range))
        }
    }

    /// Whether all of its modules [run code that was stored](Module::has_stored_code).
    pub fn has_stored_code(&self) -> bool {
        self.0.modules.iter().all(Module::has_stored_code)
    }
}

fn open(
    engine: &Engine,
    file: &[u8],
    module: impl Fn(Range<usize>) -> Result<Module>,
) -> Result<Component> {
    if !Component::is_serialized(file) {
        return Err(Damaged("no stored component, or its start is damaged").into());
    }
    let truncated = || Damaged("truncated or damaged");
    let word = |index: usize| {
        let bytes = file.as_chunks().0.get(index).ok_or_else(truncated)?;
        Ok::<_, super::ComponentError>(u64::from_le_bytes(*bytes))
    };
    let range = |start: u64, length: u64| {
        let offset = |number| usize::try_from(number).map_err(|_| truncated());
        let range = offset(start)?..offset(start.saturating_add(length))?;
        file.get(range.clone()).map(|_| range).ok_or_else(truncated)
    };
    let count = word(4)?.min(file.len() as u64) as usize;
    let skeleton = range(8 * (HEADER_WORDS as u64 + 2 * count as u64), word(3)?)?;
    if XxHash3_64::oneshot(&file[16..skeleton.end]) != word(1)? {
        return Err(Damaged("damaged: its checksum is wrong").into());
    }
    if word(2)? != FORMAT_VERSION {
        return Err(Damaged("of a later format than this release knows").into());
    }
    let mut rows = (HEADER_WORDS..).step_by(2).take(count);
    let loaded = load(engine, &file[skeleton], &mut |_| {
        let row = rows.next().ok_or_else(truncated)?;
        Ok((module(range(word(row)?, word(row + 1)?)?)?, 0))
    });
    Ok(Component(loaded?.into()))
}
